"""Every name in the reference, and each of its public members, follows the numpydoc standard."""

import inspect
import pkgutil
import re
from functools import cached_property

import pytest
from numpydoc.validate import validate

from docs.blocks import DOCS

# numpydoc's checks of what a docstring holds. Its checks of layout and of English are left out.
COMPLETE = {
    "GL06",  # Sections have the standard names,
    "GL07",  # and come in the standard order.
    "GL08",  # There is a docstring.
    "SS01",  # It has a summary,
    "SS03",  # which ends with a full stop,
    "SS06",  # on one line.
    "PR01",  # Every parameter is listed,
    "PR02",  # and no other,
    "PR03",  # in the order of the signature,
    "PR04",  # with a type
    "PR07",  # and a description.
    "PR10",  # A space comes before the colon.
    "RT01",  # What is returned is listed,
    "RT03",  # with a description.
}
LINKED = {"EX01", "SA01", "SA04"}  # There are examples, and a See Also whose entries say why.

LISTED = re.findall(r"^   (~?covey\.\S+)$", (DOCS / "api.md").read_text("utf-8"), re.MULTILINE)


def members(name):
    """Return the public methods and properties that covey defines on a class."""
    owner = pkgutil.resolve_name(name)
    for member_name, member in inspect.getmembers(owner) if inspect.isclass(owner) else ():
        function = member.func if isinstance(member, cached_property) else member
        function = getattr(function, "fget", function)
        is_own = (getattr(function, "__module__", None) or "").startswith("covey")
        if is_own and inspect.isroutine(function) and not member_name.startswith("_"):
            yield f"{name}.{member_name}", function is not member


def faults(name, checks):
    return [f"{name}: {text}" for code, text in validate(name)["errors"] if code in checks]


@pytest.mark.parametrize("listed", LISTED)
def test_the_docstrings_are_complete(listed):
    name = listed.removeprefix("~")
    is_result = listed != name or name == "covey.InputError"  # Users do not make these.
    without_parameters = {code for code in COMPLETE if not code.startswith(("PR", "RT"))}
    found = faults(name, without_parameters if is_result else COMPLETE | LINKED)
    for member, is_property in members(name):
        found += faults(member, without_parameters if is_property else COMPLETE)
    assert not found, "\n".join(found)
