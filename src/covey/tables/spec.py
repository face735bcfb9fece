"""Every option of an analysis, once.

The command's flags and help, the keywords and docstring of `analyze`, the command that a report
shows and the record in model.json all come from here. `--help` reads this file, so it imports
nothing that is slow to load.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, Self

from covey.engine.methods.registry import METHODS, METRICS
from covey.errors import InputError
from covey.tables import option_values as values
from covey.tables.option import Option, OptionGroup, as_json, declare
from covey.tables.option_values import KnownNames
from covey.wording import command_line, flag_words, option

FileFormat = Literal["csv", "parquet", "xlsx"]

# The headings of --help, in order.
PANELS = (
    _COUNT := "How many groups",
    _COLUMNS := "Rows and columns",
    _PREPARATION := "Preparation",
    _METHOD := "Method",
    _READING := "Reading the file",
    _LARGE := "Large tables",
)

_SWITCH = {"flag_type": bool, "python_type": "bool"}
_WHOLE_NUMBER = {"flag_type": int, "python_type": "int", "least": 1}
_PATH = {"python_type": "str or path", "parse": values.parse_path}
_FROM_CODEBOOK = {"flag_type": None, "python_type": None, "repeated": False}
_NAMES = {
    "flag_type": list[str],
    "python_type": "str or list of str",
    "parse": values.parse_names,
    "panel": _COLUMNS,
}


@dataclass(frozen=True)
class ReadOptions(OptionGroup):
    """How a file was saved. What the user has not settled is worked out."""

    separator: str | None = declare(
        None,
        "The character between the cells of a text file, or 'tab'.",
        parse=values.parse_separator,
        spell=values.spell_separator,
        panel=_READING,
    )
    encoding: str | None = declare(
        None, "The encoding of the file's text, such as cp1252.", panel=_READING
    )
    decimal: Literal[".", ","] | None = declare(
        None,
        "The decimal mark of numbers that are written as text.",
        flag_type=(".", ","),
        python_type='"." or ","',
        parse=values.parse_decimal_mark,
        panel=_READING,
    )
    header: bool | None = declare(
        None, "Whether the file names its columns.", **_SWITCH, panel=_READING
    )
    sheet: str | None = declare(
        None,
        "The sheet to read, by name or by number from 1. For a zip, the file to read.",
        panel=_READING,
    )
    transpose: bool | None = declare(
        None,
        "Whether each column is a sample. The first column then names the features.",
        **_SWITCH,
        panel=_READING,
    )
    missing: tuple[str, ...] = declare(
        (),
        "Cells that stand for no value. 'Q*=8,9' gives codes for some columns only, and 'Age=none' "
        "says that a column has none.",
        flag_type=list[str],
        python_type="str, number, list or dict",
        python_help='So does ``{"Q*": [8, 9]}``.',
        metavar="99,999",
        parse=values.parse_missing_cells,
        spell=values.spell_missing_cells,
        panel=_READING,
    )
    # No option. A codebook is a table too, and its line for a column called Total is no total.
    has_totals: bool = True

    @classmethod
    def without_codes(cls, keywords: Mapping[str, Any]) -> Self:
        """Read the keywords of a job that gives no column missing codes of its own."""
        if ColumnOptions.of({"missing": keywords.get("missing")}).missing_codes:
            raise InputError(
                f"Only a fit takes missing codes by column. Give {option('missing')} no column."
            )
        return cls.of(keywords)


@dataclass(frozen=True)
class ColumnOptions(OptionGroup):
    """Which columns are fitted on, and how they are prepared."""

    columns: Sequence[str] = declare(
        (),
        "Fit on exactly these columns. Wherever columns are named, a pattern such as 'Mnt*' stands "
        "for all that match it.",
        **_NAMES,
        metavar="A,B",
    )
    ignore: Sequence[str] = declare(
        (), "Leave these columns out of both the fit and the report.", **_NAMES, metavar="A,B"
    )
    compare: Sequence[str] = declare(
        (),
        "Hold this outcome out of the fit, and show it for each group.",
        **_NAMES,
        metavar="A,B",
        later=True,
    )
    weights: Mapping[str, float] = declare(
        {},
        "How many times these columns count, as in 'Mnt*=0.2'. The usual weight is 1.",
        keyword="weight",
        flag_type=list[str],
        python_type="dict or str",
        python_help="A weight brings in a category that would only describe the groups, and 0 "
        "makes a column only describe them.",
        metavar="PATTERN=W",
        parse=values.parse_weights,
        spell=values.spell_weights,
        panel=_COLUMNS,
    )
    roles: Mapping[str, str] = declare(
        {},
        "A column's role: number, category, flag, scale, set, text, date, id, latitude, longitude "
        "or series. It may also be a cycle, as in 'wind=cycle:360', or the order of its levels, as "
        "in 'low<mid<high'.",
        keyword="role",
        flag_type=list[str],
        python_type="dict or str",
        python_help='Write ``{"Region": "category"}``, or give a list of levels from the lowest.',
        metavar="COLUMN=ROLE",
        parse=values.parse_roles,
        spell=values.spell_roles,
        panel=_COLUMNS,
    )
    codebook: str | None = declare(
        None,
        "Obey this codebook, as written by `covey columns -o` and edited by you. Other options win "
        "over it.",
        **_PATH,
        metavar="FILE",
        spell=values.spell_file_name,
        panel=_COLUMNS,
        recorded=False,
    )
    where: str | None = declare(
        None,
        "Group only the rows that meet this SQL condition, such as \"Country = 'UK'\".",
        python_help="The other rows get the label -1.",
        metavar="CONDITION",
        panel=_COLUMNS,
    )
    derive: Mapping[str, str] = declare(
        {},
        "Add a column by an SQL expression, as in 'spend=Quantity*UnitPrice'. In a log, it may "
        "aggregate each id's rows.",
        flag_type=list[str],
        python_type="dict, str or list of str",
        metavar="NAME=SQL",
        parse=values.parse_derived,
        spell=values.spell_derived,
        panel=_COLUMNS,
    )
    row_weight: str | None = declare(
        None, "Count each row as often as this column says.", metavar="COLUMN", panel=_COLUMNS
    )
    per: str | None = declare(
        None,
        "Roll a log up to one row for each value of this id.",
        python_help="The labels are then those of the ids, in the order that they first appear.",
        metavar="COLUMN",
        panel=_COLUMNS,
    )
    across: str | None = declare(
        None,
        "Give each id of a log a series, with a value for each date or period in this column.",
        metavar="COLUMN",
        panel=_COLUMNS,
    )
    with_level: bool = declare(
        False,
        "Group a series by its level as well as by the shape of its curve.",
        **_SWITCH,
        panel=_PREPARATION,
    )
    scale: bool = declare(
        True,
        "Fill, log, clip and standardise the numbers. Otherwise they are used exactly as given.",
        **_SWITCH,
        panel=_PREPARATION,
    )
    pca: float | None = declare(
        None,
        "Fit on this many principal components. A number below 1 is a share of the variance.",
        flag_type=float,
        python_type="int or float",
        metavar="N",
        parse=values.parse_components,
        spell=values.spell_components,
        panel=_PREPARATION,
    )
    whiten: bool = declare(
        False, "Give the principal components equal variance.", **_SWITCH, panel=_PREPARATION
    )
    text_model: str | None = declare(
        None,
        "Embed the text with this sentence model: a folder, or a name on the Hugging Face Hub.",
        **_PATH,
        python_help="It needs covey[text]. By default texts are compared by their own words.",
        metavar="NAME_OR_FOLDER",
        spell=values.spell_text_model,
        later=True,
        panel=_PREPARATION,
    )
    # The other half of `missing`, whose flag and keyword `ReadOptions` declares.
    missing_codes: Mapping[str, Sequence[float]] = declare(
        {},
        "",
        keyword="missing",
        flag_type=None,
        python_type=None,
        parse=values.parse_missing_codes,
        spell=values.spell_missing_codes,
    )
    # What the codebook changed: for each column, some of the fields of a `Declaration`.
    declared: Mapping[str, Mapping[str, Any]] = declare(
        {}, "", **_FROM_CODEBOOK, restore=values.restore_declared
    )
    # The columns whose role and use it gave, changed or not. No guess about them is pointed out.
    settled: Sequence[str] = declare((), "", **_FROM_CODEBOOK, parse=values.parse_names)
    # No option. A method's radius is a length, so distances between places must be exact.
    exact_distances: bool = False


def method_options(methods: Collection[str]) -> list[Option]:
    """Return the options that these methods have registered as their own."""
    entries = [METHODS[name] for name in methods]
    options = []
    for parameter in dict.fromkeys(each for entry in entries for each in entry.parameters):
        owners = " and ".join(entry.name for entry in entries if parameter in entry.parameters)
        help = f"For {owners}. {parameter.help}"
        own = Option(None, help, parameter.values, keyword=parameter.name, panel=_METHOD)
        if parameter.name in values.RADII:
            help += " For places it may be a length, such as 2km."
            own = replace(own, help=help, flag_type=str, metavar="RADIUS")
        options.append(own)
    return options


@dataclass(frozen=True)
class GroupOptions(OptionGroup):
    """How the groups are found. The engine's `FitOptions` takes these by their names."""

    k: int | range | None = declare(
        None,
        "The number of groups, or a range such as 3-7 to compare. By default it is chosen.",
        python_type="int, range or str",
        python_help="A range has at most 12 numbers. The best supported is kept, and the result's "
        "`comparison` has the findings of each.",
        metavar="N",
        parse=values.parse_k,
        restore=values.restore_k,
        spell=values.spell_k,
        panel=_COUNT,
    )
    k_min: int | None = declare(
        None, "The fewest groups to consider.", **_WHOLE_NUMBER, panel=_COUNT
    )
    k_max: int | None = declare(None, "The most groups to consider.", **_WHOLE_NUMBER, panel=_COUNT)
    min_size: float | None = declare(
        None,
        "The least size of a group: a share such as 5%, or a number of rows.",
        python_type="str, float or int",
        metavar="SIZE",
        parse=values.parse_size,
        spell=values.spell_size,
        panel=_COUNT,
    )
    level: int | None = declare(
        None,
        "The level of the automatic answer to keep, by its number of groups. 1 is the broadest.",
        **_WHOLE_NUMBER,
        panel=_COUNT,
    )
    method: str | None = declare(
        None,
        "The method. By default it is k-means if the number of groups is given, and is otherwise "
        "chosen.",
        flag_type=tuple(METHODS),
        panel=_METHOD,
    )
    metric: str | None = declare(
        None,
        "The distance. Given alone, it picks a method that suits it.",
        flag_type=METRICS,
        panel=_METHOD,
    )
    effort: str = declare(
        "balanced",
        "How hard k-means searches.",
        flag_type=("fast", "balanced", "best"),
        panel=_METHOD,
    )
    seed: int = declare(
        0,
        "The same seed gives the same answer.",
        flag_type=int,
        python_type="int",
        least=0,
        panel=_METHOD,
        repeated=False,  # `Spec.command` always ends with it, even at its default.
    )
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the method's own

    @property
    def has_length(self) -> bool:
        """Whether a method's radius is given as a length on the globe."""
        parameters = map(values.parameter_value, self.parameters.values())
        return any(isinstance(value, values.Kilometres) for value in parameters)

    @property
    def k_range(self) -> range | None:
        return self.k if isinstance(self.k, range) else None

    def arguments(self) -> Iterator[str]:
        yield from super().arguments()
        for name, value in self.parameters.items():
            yield from flag_words(name, value)

    def to_record(self) -> dict[str, Any]:
        if not self.parameters:
            return super().to_record()
        return super().to_record() | {"parameters": as_json(self.parameters)}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        return replace(super().from_record(record), parameters=dict(record.get("parameters", {})))


@dataclass(frozen=True)
class ReportOptions(OptionGroup):
    """What is told of the groups."""

    report: bool = declare(
        True,
        "Write the report. Without it, the work that only a report needs is skipped.",
        **_SWITCH,
        python_help="That is stability, rules and, with `k` given, the verdict. Describing the "
        "groups may then wait until more than `labels` is read.",
        recorded=False,
        repeated=False,
    )
    title: str | None = declare(None, "The report's title.", metavar="TEXT", later=True)
    noun: str | None = declare(
        None, "What the report calls one row, such as customer.", metavar="WORD", later=True
    )
    names_from: str | None = declare(
        None,
        "Keep this saved model's names and numbers for the groups that match its own.",
        **_PATH,
        metavar="MODEL",
        spell=values.spell_file_name,
        recorded=False,
    )
    members: str | None = declare(
        None,
        "List each group's members by this column, such as a country's name, most typical first.",
        metavar="COLUMN",
        later=True,
        inherited=False,
    )
    show_rows: bool = declare(
        False,
        "Quote typical rows, extreme values and stray cells in the report.",
        **_SWITCH,
        later=True,
        inherited=False,
    )

    def for_later_report(self, asked: "ReportOptions") -> Self:
        """Return a model's options with those that a later report has `asked` for."""
        given = {name for name, _, _ in asked.given()}
        changes = {
            name: getattr(asked, name)
            for name, each in self.options().items()
            if each.later and (name in given or not each.inherited)
        }
        return replace(self, **changes)


@dataclass(frozen=True)
class RunOptions(OptionGroup):
    """Where one run works and writes. A model keeps none of this."""

    out: str | None = declare(
        None,
        "Save the report, the labels and the model in this folder.",
        **_PATH,
        python_help="A fit that streams keeps its checkpoint there.",
        metavar="DIR",
        short_flag="-o",
    )
    replace: bool = declare(False, "Allow another input's result to be replaced.", **_SWITCH)
    format: FileFormat | None = declare(
        None,
        "The format of the labelled table. By default it is CSV, or Parquet for Parquet.",
        flag_type=("csv", "parquet", "xlsx"),
        python_type=None,
    )
    memory: str | int | None = declare(
        None,
        "A limit such as 500MB. Larger input is streamed. As in a container, library code and "
        "other mapped files do not count.",
        python_type="str or int",
        metavar="SIZE",
        later=True,
        panel=_LARGE,
    )
    scheduler: str | None = declare(
        None, "Fit on this Dask cluster.", python_type=None, metavar="ADDRESS", panel=_LARGE
    )
    client: Any = declare(
        None,
        "Have this cluster's workers read the files, which they must be able to reach.",
        flag_type=None,
        python_type="dask.distributed.Client",
    )
    storage_options: Mapping[str, Any] | None = declare(
        None,
        "Settings for a remote store, such as credentials or an endpoint.",
        flag_type=None,
        python_type="dict",
    )


OPTION_GROUPS = (GroupOptions, ColumnOptions, ReadOptions, ReportOptions, RunOptions)


def all_options() -> list[Option]:
    return [each for group in OPTION_GROUPS for each in group.options().values()]


def later_report_keywords() -> list[str]:
    """Return the options that a report of a saved model takes, as a command and in Python."""
    return [each.keyword for each in all_options() if each.later] + ReadOptions.keywords()


@dataclass(frozen=True)
class Spec:
    """All that is asked of an analysis."""

    groups: GroupOptions = field(default_factory=GroupOptions)
    columns: ColumnOptions = field(default_factory=ColumnOptions)
    reading: ReadOptions = field(default_factory=ReadOptions)
    reporting: ReportOptions = field(default_factory=ReportOptions)

    @classmethod
    def of(cls, keywords: Mapping[str, Any], known: KnownNames = ()) -> Self:
        """Read a caller's keywords. Any that is no option is taken for the method's own."""
        declared = {each.keyword for each in all_options()}
        parameters = {
            name: values.parse_parameter(name, value)
            for name, value in keywords.items()
            if name not in declared and value is not None
        }
        groups = replace(GroupOptions.of(keywords), parameters=parameters)
        return cls(
            groups,
            replace(ColumnOptions.of(keywords, known), exact_distances=groups.has_length),
            ReadOptions.of(keywords),
            ReportOptions.of(keywords),
        )

    def _parts(self) -> list[OptionGroup]:
        return [self.groups, self.columns, self.reading, self.reporting]

    def with_groups(self, **changes: Any) -> Self:
        return replace(self, groups=replace(self.groups, **changes))

    def with_reporting(self, **changes: Any) -> Self:
        return replace(self, reporting=replace(self.reporting, **changes))

    def command(self, inputs: Sequence[str]) -> str:
        """Return the command that asks for the same analysis, in the folder of these inputs."""
        words = ["covey", "cluster", *map(values.file_name, inputs)]
        for part in self._parts():
            words += part.arguments()
        words += flag_words("seed", self.groups.seed)
        return command_line(words)

    def to_record(self) -> dict[str, Any]:
        return {name: value for part in self._parts() for name, value in part.to_record().items()}

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """A damaged record raises TypeError or ValueError."""
        return cls(
            GroupOptions.from_record(record),
            ColumnOptions.from_record(record),
            ReadOptions.from_record(record),
            ReportOptions.from_record(record),
        )
