"""covey rename, covey merge and covey split"""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from covey.cli import options as shared
from covey.cli.signatures import with_flags
from covey.errors import InputError
from covey.tables.spec import ReadOptions

Out = Annotated[
    Path | None,
    Option(
        "--out", "-o", metavar="DIR", help="Save the result here, and leave the model as it is."
    ),
]
Report = Annotated[
    bool,
    Option(help="Bring the report and labels up to date, or only mark them as outdated."),
]


def _numbers_and_names(pairs: list[str]) -> dict[int, str]:
    given = {}
    for pair in pairs:
        number, equals, name = pair.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise InputError(f'Give a number and a name, as in 0="Deal seekers"; not {pair!r}.')
        given[int(number)] = name
    return given


@with_flags(["memory"])
def rename(
    model: shared.ModelPath,
    names: Annotated[
        list[str], Argument(metavar="NUMBER=NAME...", help='Such as 0="Deal seekers".')
    ],
    report: Report = True,
    **options: Any,
) -> None:
    """Give groups names of your own."""
    given = _numbers_and_names(names)

    from covey.cli.opening import changing_model
    from covey.tables.render.terminal.edits import print_names

    with changing_model(model, None, report, options) as change:
        saved = change.save(change.model.renamed(given))
    print_names(change.outcome(saved))


@with_flags(["replace", "memory"])
def merge(
    model: shared.ModelPath,
    groups: Annotated[list[int], Argument(help="Two or more of their numbers, such as 1 3.")],
    out: Out = None,
    report: Report = True,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Make two or more groups one."""
    from covey.cli.opening import changing_model
    from covey.tables.model.editing import merged
    from covey.tables.render.terminal.edits import print_edit

    with changing_model(model, out, report, options) as change:
        edited = merged(change.model, groups)
        change.require_no_stale_files()
        saved = change.save(edited)
    print_edit(change.outcome(saved), json)


@with_flags(["replace", "text_model", "memory", *ReadOptions.keywords()])
def split(
    *,
    model: shared.ModelPath,
    files: Annotated[list[str], Argument(help="The table whose rows show where to divide it.")],
    group: Annotated[int, Argument(help="The number of the group.")],
    into: Annotated[int, Option(min=2, help="The number of parts.")] = 2,
    out: Out = None,
    report: Report = True,
    json: shared.Json = False,
    **options: Any,
) -> None:
    """Divide a group in two or more."""
    from covey.cli.opening import changing_model
    from covey.tables.model.editing import require_split, split_group
    from covey.tables.render.terminal.edits import print_edit

    with changing_model(model, out, report, options) as change:
        whole = change.model.with_text_model(options["text_model"])
        require_split(whole, group, into)
        change.require_no_stale_files()
        given = change.open(files, options)
        names = change.names_for(given)
        plan = change.plan(whole, given)
        edited = split_group(whole, group, into, plan)
        saved = change.save_with(edited, plan, given, names) if names else change.save(edited)
    print_edit(change.outcome(saved), json)
