"""covey rename, covey merge and covey split"""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from covey.cli import options as shared
from covey.errors import InputError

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


def rename(
    model: shared.ModelPath,
    names: Annotated[
        list[str], Argument(metavar="NUMBER=NAME...", help='Such as 0="Deal seekers".')
    ],
    report: Report = True,
    memory: shared.Memory = None,
) -> None:
    """Give groups names of your own."""
    given = {}
    for pair in names:
        number, equals, name = pair.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise InputError(f'Give a number and a name, as in 0="Deal seekers"; not {pair!r}.')
        given[int(number)] = name

    from covey.cli.edit_summary import print_names
    from covey.cli.model_change import changing

    with changing(model, None, False, report, memory) as change:
        result = change.save(change.saved.with_names(given))
    print_names(result, change)


def merge(
    model: shared.ModelPath,
    groups: Annotated[list[int], Argument(help="Two or more of their numbers, such as 1 3.")],
    out: Out = None,
    replace: shared.Replace = False,
    report: Report = True,
    json: shared.Json = False,
    memory: shared.Memory = None,
) -> None:
    """Make two or more groups one."""
    from covey.cli.edit_summary import print_edit
    from covey.cli.model_change import changing
    from covey.tables.model.editing import merged

    with changing(model, out, replace, report, memory) as change:
        edited = merged(change.saved, groups)
        change.require_no_stale_files()
        result = change.save(edited)
    lowest, *others = sorted(set(groups))
    staying = [group for group in range(len(change.saved.names)) if group not in others]
    moved = ", ".join(f"{was} is now {now}" for now, was in enumerate(staying) if was != now)
    news = f"The merged group is {lowest}." + f" Group {moved}." * bool(moved)
    print_edit(news, result, change, json)


def split(
    *,
    model: shared.ModelPath,
    files: Annotated[list[str], Argument(help="The table whose rows show where to divide it.")],
    group: Annotated[int, Argument(help="The number of the group.")],
    into: Annotated[int, Option(min=2, help="How many parts.")] = 2,
    out: Out = None,
    replace: shared.Replace = False,
    report: Report = True,
    text_model: shared.TextModel = None,
    json: shared.Json = False,
    memory: shared.Memory = None,
    reading: shared.Reading,
) -> None:
    """Divide a group in two or more."""
    from covey.cli.edit_summary import print_edit
    from covey.cli.model_change import changing
    from covey.tables.model.editing import require_split, split_group

    with changing(model, out, replace, report, memory) as change:
        saved = change.saved.with_text_model(text_model)
        require_split(saved, group, into)
        change.require_no_stale_files()
        given = change.open(files, reading)
        names, plan = change.names_for(given), change.plan(saved, given)
        edited = split_group(saved, group, into, plan)
        result = change.save_with(edited, plan, given, names) if names else change.save(edited)
    others = ", ".join(map(str, range(len(saved.names), len(result.model.names))))
    print_edit(f"Group {group} is now groups {group} and {others}.", result, change, json)
