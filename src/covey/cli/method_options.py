"""The options that come from the registry: the choice of method, and each method's own."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args

from typer import Option

from covey.methods.registry import METHODS, Registration


def _one_of(values: Any) -> Any:
    return Literal[tuple(values)] if isinstance(values, tuple) else values


def with_methods(
    command: Callable[..., None], offered: Callable[[Registration], bool]
) -> Callable[..., None]:
    """The command with the choices of its `method` filled in, and its `**parameters` spelt out."""
    entries = [entry for entry in METHODS.values() if offered(entry)]
    signature = inspect.signature(command)
    own = dict(signature.parameters)
    del own["parameters"]
    choices = _one_of(tuple(entry.name for entry in entries))
    option = get_args(own["method"].annotation)[1]
    own["method"] = own["method"].replace(annotation=Annotated[choices | None, option])
    added = []
    for parameter in dict.fromkeys(p for entry in entries for p in entry.parameters):
        owners = " and ".join(entry.name for entry in entries if parameter in entry.parameters)
        option = Option(help=f"Of {owners}. {parameter.help}")
        annotation: Any = Annotated[_one_of(parameter.values) | None, option]
        added.append(
            own["method"].replace(name=parameter.name, default=None, annotation=annotation)
        )
    listed = list(own.values())
    after = listed.index(own["method"]) + 1
    listed[after:after] = added

    filled: Any = functools.wraps(command)(lambda **given: command(**given))
    filled.__signature__ = signature.replace(parameters=listed)
    filled.__annotations__ = {parameter.name: parameter.annotation for parameter in listed}
    return filled
