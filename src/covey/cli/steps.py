"""covey steps"""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.render.terminal.escaping import plain
from covey.tables.spec import ReadOptions, RunOptions, Spec
from covey.wording import counted

if TYPE_CHECKING:
    from covey.plot.recording import Recording

_GRID_SUFFIXES = (".png", ".svg")


def _write(recording: "Recording", out: Path) -> None:
    from matplotlib.figure import Figure

    from covey.files.single_file import write_whole
    from covey.plot.canvas import encode, grid_inches, grid_on, own_settings
    from covey.plot.storyboard import MOST_PANELS, animate_steps, draw_steps

    with own_settings():
        if out.suffix.lower() not in _GRID_SUFFIXES:
            animate_steps(recording).save(out)
            return
        count = min(len(recording.frames), MOST_PANELS)
        figure = Figure(grid_inches(count))
        draw_steps(grid_on(figure, count), recording)
        write_whole(out, encode(figure, out.suffix.lower()[1:]))


@with_flags(
    ["columns", "ignore", "codebook", "scale", "seed", *ReadOptions.keywords()],
    methods=lambda entry: entry.shows_steps,
)
def steps(
    *,
    out: Annotated[
        Path,
        Option(
            "--out", "-o", metavar="FILE", help="An animation, .gif or .html; a grid, .png or .svg."
        ),
    ],
    files: shared.Files = None,
    k: Annotated[
        int | None, Option("-k", min=1, help="The number of groups. By default it is chosen.")
    ] = None,
    start: Annotated[
        Literal["random", "random-partition", "k-means++"],
        Option(help="Random rows, the means of random groups, or rows that are far apart."),
    ] = "random",
    example: shared.Example = None,
    **keywords: Any,
) -> None:
    """Draw one run of a method, step by step.

    The table is prepared as cluster prepares it. The method is k-means, unless another is named.
    """
    from covey.cli.opening import table_arguments, working_on
    from covey.engine.methods.base import make_method
    from covey.engine.methods.options import NO_CONTEXT
    from covey.engine.selection.finding import assess, completed
    from covey.engine.sources.memory import MemorySource
    from covey.files.single_file import claim_file
    from covey.plot.animation import SUFFIXES
    from covey.plot.recording import record_method
    from covey.tables.columns.codebook.obeying import plan_as_asked
    from covey.tables.model.fitting import fit_options
    from covey.tables.model.prepared_rows import SCALE_FREE, with_radii_as_fitted

    method = keywords["method"] or "k-means"
    options = fit_options(Spec.of(keywords | {"method": method, "k": k}).groups)
    claim_file(out, SUFFIXES + _GRID_SUFFIXES, files or ())
    arguments = table_arguments(files, example)
    with working_on(arguments, ReadOptions.of(keywords), RunOptions()) as (given, resources):
        table, progress = given.table, resources.progress
        progress.stage("Reading")
        column_options = Spec.of(keywords, table.schema.names).columns
        plan, _ = plan_as_asked(
            table, column_options, resources, keep_order=True, scale_free=method in SCALE_FREE
        )
        options = with_radii_as_fitted(options, plan)
        profile, preparation = plan.profile, plan.preparation
        rows = preparation.placeable_rows(profile.typed_sample)
        if len(rows) < (k or 1):
            raise InputError(f"There are {len(rows):,} rows to draw, too few for {k or 1} groups.")
        source = MemorySource(rows, None, k or 1, preparation.names)
        source.circles = preparation.circles
        progress.stage("Fitting")
        context = NO_CONTEXT
        if not k:
            options, context = completed(options, context, assess(source, options, progress))
        recording = record_method(source, make_method(options, source, context), start)
        progress.stage("Drawing")
        names = [f"{name} (scaled)" if column_options.scale else name for name in preparation.names]
        _write(replace(recording, columns=names), out)
    found = counted(len(recording.frames[-1].centres), "group")
    of_all = f" of the {profile.n_rows:,}" if len(rows) < profile.n_rows else ""
    print(f"{method} found {found} in {len(rows):,}{of_all} rows.")
    print(plain(f"Wrote {out}"))
