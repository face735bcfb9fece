"""What an analysis is asked to do, and the command that asks for the same."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass

from covey.io.dialect import TextOptions
from covey.io.table import Table
from covey.methods.options import FitOptions
from covey.prepare.planning import PrepareOptions
from covey.wording import command_line, flag_words, without_credentials

Names = str | Sequence[str] | None


@dataclass(frozen=True)
class Request:
    method: FitOptions
    preparing: PrepareOptions
    report: bool = True  # whether to do the work that only a report needs
    inputs: Sequence[str] = ("FILE",)  # the arguments that name the table
    show_rows: bool = False  # whether the report quotes cells

    def command(self, options: TextOptions) -> str:
        inputs = map(without_credentials, self.inputs)
        return command_line(["covey", "cluster", *inputs, *self._arguments(options)])

    def _arguments(self, options: TextOptions) -> Iterator[str]:
        method, preparing = self.method, self.preparing
        given = {
            "k": method.k,
            "k_max": method.k_max,
            "level": method.level,
            "method": method.name,
            "metric": method.metric,
            **method.given,
            "effort": None if method.effort == FitOptions.effort else method.effort,
            "columns": preparing.columns,
            "ignore": preparing.ignore,
            "compare": preparing.compare,
            "scale": preparing.scale and None,
            "pca": preparing.pca and f"{preparing.pca:.15g}",
            "whiten": preparing.whiten or None,
            "text_model": preparing.text_model,
            **asdict(options),
            "missing": ",".join(options.missing) or None,
            "as_shown": None,
            "show_rows": self.show_rows or None,
            "seed": method.seed,
        }
        for name, values in given.items():
            for value in values if isinstance(values, list | tuple) else [values]:
                if value is not None:
                    yield from flag_words(name, "tab" if value == "\t" else value)


def _split(given: Names, known: Sequence[str]) -> list[str]:
    texts = [given] if isinstance(given, str) else map(str, () if given is None else given)
    parts = ([text] if text in known else map(str.strip, text.split(",")) for text in texts)
    return [name for part in parts for name in part]


def prepare_options(
    table: Table,
    columns: Names,
    ignore: Names,
    compare: Names,
    scale: bool,
    pca: float | None,
    whiten: bool,
    text_model: str | None = None,
) -> PrepareOptions:
    """Names come one by one or with commas between, unless the comma is part of the name."""
    known = table.schema.names
    return PrepareOptions(
        _split(columns, known),
        _split(ignore, known),
        _split(compare, known),
        scale,
        pca,
        whiten,
        text_model,
    )
