"""What an analysis is asked to do, and the command that asks for the same."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

from covey.engine.methods.options import FitOptions
from covey.errors import InputError
from covey.tables.columns.column_sample import number_text
from covey.tables.columns.options import PrepareOptions
from covey.tables.read.dialect import TextOptions
from covey.wording import command_line, flag_words, option, without_credentials

_MOST_COMPARED = 12  # numbers of groups in one report; a judgement of what can be read


@dataclass(frozen=True)
class Request:
    method: FitOptions
    preparing: PrepareOptions
    report: bool = True  # whether to do the work that only a report needs
    inputs: Sequence[str] = ("FILE",)  # the arguments that name the table
    show_rows: bool = False  # whether the report quotes cells
    title: str | None = None  # of the report
    names_from: str | None = None  # the path of a model whose names and numbers are kept
    k_range: range | None = None  # the numbers of groups to compare; `method.k` is then None

    def __post_init__(self) -> None:
        if not self.k_range:
            return
        if len(self.k_range) > _MOST_COMPARED:
            raise InputError(
                f"{option('k', range_text(self.k_range))} has {len(self.k_range):,} numbers of "
                f"groups, and a report compares at most {_MOST_COMPARED}. Narrow it, or let covey "
                f"choose with {option('k_min')} and {option('k_max')}."
            )
        if self.method.k_min or self.method.k_max:
            raise InputError(
                f"{option('k', range_text(self.k_range))} already bounds the number of groups. "
                f"Leave {option('k_min')} and {option('k_max')} out."
            )
        replace(self.method, k=self.k_range[0])  # Refuses whatever a single k rules out.

    def refuse_unused(self) -> None:
        """Refuse an option of a new request that would be ignored, or could mean two things."""
        method = replace(self.method, k=self.k_range[0]) if self.k_range else self.method
        method.refuse_unused()
        if self.preparing.row_weight and (method.min_size or 0) >= 1:
            raise InputError(
                f"With {option('row_weight')}, a group's size is its share of the total weight, "
                f"not a number of rows. Give {option('min_size')} as a share, such as 5%."
            )

    def command(self, options: TextOptions) -> str:
        inputs = map(without_credentials, self.inputs)
        return command_line(["covey", "cluster", *inputs, *self._arguments(options)])

    def _arguments(self, options: TextOptions) -> Iterator[str]:
        method, preparing = self.method, self.preparing
        codes = (
            f"{key}={','.join(map(number_text, own))}"
            for key, own in preparing.missing_codes.items()
        )
        given = {
            "k": range_text(self.k_range) if self.k_range else method.k,
            "k_min": method.k_min,
            "k_max": method.k_max,
            "min_size": _size_text(method.min_size) if method.min_size else None,
            "level": method.level,
            "method": method.method,
            "metric": method.metric,
            **method.given,
            "effort": None if method.effort == FitOptions.effort else method.effort,
            "columns": preparing.columns,
            "ignore": preparing.ignore,
            "compare": preparing.compare,
            "weight": [f"{key}={number_text(w)}" for key, w in preparing.weights.items()],
            "role": [f"{key}={role}" for key, role in preparing.roles.items()],
            "row_weight": preparing.row_weight,
            "per": preparing.per,
            "scale": preparing.scale and None,
            "pca": preparing.pca and f"{preparing.pca:.15g}",
            "whiten": preparing.whiten or None,
            "text_model": preparing.text_model,
            **asdict(options),
            "missing": [",".join(options.missing) or None, *codes],
            "as_shown": None,
            "title": self.title,
            "names_from": self.names_from,
            "show_rows": self.show_rows or None,
            "seed": method.seed,
        }
        for name, values in given.items():
            for value in values if isinstance(values, list | tuple) else [values]:
                if value is not None:
                    yield from flag_words(name, "tab" if value == "\t" else value)


def range_text(numbers: range) -> str:
    return f"{numbers[0]}-{numbers[-1]}"


def _size_text(size: float) -> str:
    return f"{100 * size:.12g}%" if size < 1 else f"{size:.0f}"
