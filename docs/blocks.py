"""Finds the examples on a page, and its links to the reference, for the tests and the site."""

import re
from dataclasses import dataclass
from pathlib import Path

import covey

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
_EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\(figures/(?P<picture>[\w-]+)\.png\))?",
    re.DOTALL | re.MULTILINE,
)
REFERENCE_LINK = re.compile(r"\[`(?P<name>[\w.]+)`\]\(\.\./src/(?P<module>[\w/]+)\.py\)")


def name_behind(link: re.Match[str]) -> str:
    """Return the full name under which the reference lists what a `REFERENCE_LINK` names."""
    name = link["name"]
    if hasattr(covey, name.partition(".")[0]):
        return f"covey.{name}"
    return f"{link['module'].replace('/', '.')}.{name}"


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    printed: str | None  # from a text block right after it: part of its output, with ... for gaps
    picture: str | None  # the name of a figure right after those


def examples(page: Path) -> list[Example]:
    """In order. Each may use the names and files that those before it have made."""
    return [Example(**found.groupdict()) for found in _EXAMPLE.finditer(page.read_text("utf-8"))]
