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

    from covey.analysis.saved import model_path, read_model
    from covey.io.folder import OutputFolder

    path = model_path(model)
    saved = read_model(path).with_names(given)
    saved.write(OutputFolder(path.parent), path.name)
    for number_, name in enumerate(saved.names):
        print(f"{number_:3}  {plain(name)}")
    print(
        "\ncovey predict now uses these names. To put them in the report and labels, run the same "
        "covey cluster again."
    )
