"""covey rename"""

from typing import Annotated

from typer import Argument

from covey.cli import options as shared
from covey.cli.terminal import plain
from covey.errors import InputError


def rename(
    model: shared.ModelPath,
    names: Annotated[
        list[str], Argument(metavar="NUMBER=NAME...", help='Such as 0="Deal seekers".')
    ],
) -> None:
    """Give groups names of your own, for later labels and reports."""
    given = {}
    for pair in names:
        number, equals, name = pair.partition("=")
        if not (equals and number.strip().isdecimal()):
            raise InputError(f'Give a number and a name, as in 0="Deal seekers"; not {pair!r}.')
        given[int(number)] = name

    from covey.analysis.output import rename_groups
    from covey.analysis.saved import model_path

    saved, edited = rename_groups(model_path(model), given)
    for number_, name in enumerate(saved.names):
        print(f"{number_:3}  {plain(name)}")
    print(
        "\ncovey predict now uses these names.",
        "The model was edited or copied since covey wrote it, so covey cluster will not replace it."
        if edited
        else "To put them in the report and labels, run the same covey cluster again.",
    )
