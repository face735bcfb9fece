"""The entry point. Commands import what they need only when they run, to keep --help quick."""

import gc
import sys
import traceback
import warnings
from typing import Annotated, Any

import typer

import covey
from covey.cli.choose_k import choose_k
from covey.cli.cluster import cluster
from covey.cli.columns import columns
from covey.cli.editing import merge, rename, split
from covey.cli.interrupts import no_lost_interrupts, stop_soon_after_signals
from covey.cli.memory_limit import within_limit
from covey.cli.predict import predict
from covey.cli.quantize import quantize
from covey.cli.report import report
from covey.cli.signatures import CommandWithPanels
from covey.cli.steps import steps
from covey.errors import InputError
from covey.tables.render.terminal.escaping import plain
from covey.wording import naming_flags, redacted

_BUG = "covey: this is a bug in covey, not a fault in your input. Please report the lines above."


class _Command(CommandWithPanels):
    def invoke(self, ctx: Any) -> Any:
        owns_process = ctx.obj
        if owns_process:
            ctx.with_resource(within_limit(ctx.info_name, ctx.params))
        return super().invoke(ctx)


def _covey(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """Find the groups in data. Try: covey cluster --example iris"""
    if version or not context.invoked_subcommand:
        print(covey.__version__ if version else context.get_help())
        raise typer.Exit


def _compile() -> None:
    """Compile everything now, as when building a container."""
    from covey.cli.trials import compile_everything

    print(f"Compiled into {compile_everything(run)}")


def _app() -> typer.Typer:
    app = typer.Typer(rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False)
    app.callback(invoke_without_command=True)(_covey)
    commands = (cluster, columns, choose_k, predict, rename, merge, split, report, steps, quantize)
    for command in commands:
        app.command(cls=_Command)(command.for_typer())
    app.command("compile")(_compile)
    return app


def run(arguments: list[str], owns_process: bool = False) -> int:
    """Run a command and return its exit code. What went wrong is one line on standard error.

    Only a command that owns its process may set allocators and start a child that compiles.
    """
    try:
        with naming_flags():
            return _app()(arguments, "covey", standalone_mode=False, obj=owns_process) or 0
    except (InputError, OSError, MemoryError, ImportError) as error:
        message, code = str(error) or "Out of memory. Set a lower limit with --memory.", 1
    except Exception as error:
        if not hasattr(error, "format_message"):  # Typer does not export its errors' base class.
            print(redacted(traceback.format_exc()), _BUG, sep="", file=sys.stderr)
            return 70  # EX_SOFTWARE
        message, code = error.format_message(), 2
    print("covey:", plain(" ".join(redacted(message).split())), file=sys.stderr)
    return code


def main() -> None:
    stop_soon_after_signals()
    sys.stdout.reconfigure(errors="replace")  # type: ignore[union-attr]
    # Imports make many objects and no garbage. Searching them would take a fifth of a short run.
    gc.set_threshold(200_000)
    warnings.formatwarning = lambda message, *_, **__: f"covey: {plain(str(message))}\n"
    with no_lost_interrupts():
        code = run(sys.argv[1:], owns_process=True)
    if code:
        gc.collect()  # Tracebacks keep readers open, whose threads must end before Python does.
    gc.freeze()
    sys.exit(code)
