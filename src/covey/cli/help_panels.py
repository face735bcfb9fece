"""A command's --help, with its options under a few headings."""

from typing import Any

from typer.core import TyperCommand

from covey.engine.methods.registry import METHODS

_MAIN = "Options"
_OF_METHODS = [parameter.name for entry in METHODS.values() for parameter in entry.parameters]
_PANELS = {
    "How many groups": ["k", "k_min", "k_max", "min_size", "level"],
    "Rows and columns": ["columns", "ignore", "compare", "weight", "role", "row_weight", "per"],
    "Preparation": ["scale", "pca", "whiten", "text_model"],
    "Method": ["method", "metric", "effort", "seed", *_OF_METHODS],
    "Reading the file": ["separator", "decimal", "encoding", "header", "sheet", "missing"],
    "Large tables": ["memory", "scheduler"],
}
_HEADINGS = {name: heading for heading, names in _PANELS.items() for name in names}


class CommandWithPanels(TyperCommand):
    """Typer draws panels only through Rich, which is slow to import."""

    def format_options(self, ctx: Any, formatter: Any) -> None:
        panels: dict[str, list[tuple[str, str]]] = {
            heading: [] for heading in ("Arguments", _MAIN, *_PANELS)
        }
        for parameter in self.get_params(ctx):
            usual = "Arguments" if parameter.param_type_name == "argument" else _MAIN
            if record := parameter.get_help_record(ctx):
                panels[_HEADINGS.get(parameter.name or "", usual)].append(record)
        for heading, records in panels.items():
            if records:
                with formatter.section(heading):
                    formatter.write_dl(records)
