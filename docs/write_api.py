"""Writes docs/api.md from the docstrings: python docs/write_api.py"""

import functools
import inspect
import textwrap
from pathlib import Path

import covey
from covey.analysis.group_model import GroupModel
from covey.analysis.result import Analysis
from covey.images.quantized import Quantized
from covey.selection.choice import Choice
from covey.selection.stability import Stability

PAGE = Path(__file__).with_name("api.md")
RESULTS = [Analysis, GroupModel, Choice, Stability, Quantized]
OPENING = """\
# API reference

Every public name, in brief. `help(covey.KMeans)`, and so on, explains each parameter and
attribute and gives an example. `python docs/write_api.py` writes this page from the docstrings."""
_PROPERTIES = (property, functools.cached_property)


def summary(item):
    return " ".join((inspect.getdoc(item) or "").split("\n\n")[0].split())


def call(name, item):
    """How it is called, without the types."""
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(item).parameters.values()
        if parameter.name != "self"
    ]
    return f"{name}{inspect.Signature(parameters)}"


def attributes(kind):
    """Fields, and the names in the docstring's Attributes section."""
    section = (inspect.getdoc(kind) or "").partition("Attributes\n----------\n")[2].split("\n\n")[0]
    heads = [line.partition(" :")[0] for line in section.splitlines() if not line.startswith(" ")]
    names = [name for head in heads for name in head.split(", ")]
    names += getattr(kind, "__dataclass_fields__", [])
    return [name for name in dict.fromkeys(names) if not name.startswith("_")]


def members(kind):
    """A line for each method and property, but those that scikit-learn adds to any estimator."""
    own = [base for base in kind.__mro__ if base.__module__.startswith("covey.")]
    for name in dict.fromkeys(name for base in own for name in vars(base) if name[0] != "_"):
        member = getattr(kind, name, None)
        if inspect.isfunction(member) and member.__module__.startswith("covey."):
            yield f"- `{call(name, member)}`: {summary(member)}".rstrip(": ")
        elif isinstance(member, _PROPERTIES):
            yield f"- `{name}`: {summary(member)}".rstrip(": ")


def entry(name, item, called=True):
    blocks = [f"### {name}", summary(item)]
    if called:
        lines = textwrap.fill(
            call(name, item), 100, subsequent_indent="    ", break_on_hyphens=False
        )
        blocks.append(f"```text\n{lines}\n```")
    if inspect.isclass(item):
        blocks.append("\n".join(members(item)))
        if names := attributes(item):
            blocks.append(textwrap.fill(f"Attributes: `{'`, `'.join(names)}`.", 100))
    return "\n\n".join(filter(None, blocks))


def page():
    public = {f"covey.{name}": getattr(covey, name) for name in sorted(covey.__all__)}
    blocks = [OPENING, "## Estimators"]
    blocks += [entry(name, item) for name, item in public.items() if inspect.isclass(item)]
    blocks.append("## Functions")
    blocks += [entry(name, item) for name, item in public.items() if not inspect.isclass(item)]
    blocks.append("## Plots")
    blocks += [
        entry(f"covey.plot.{name}", getattr(covey.plot, name)) for name in covey.plot.__all__
    ]
    blocks.append("## Results")
    blocks += [entry(kind.__name__, kind, called=False) for kind in RESULTS]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
