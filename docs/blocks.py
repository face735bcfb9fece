"""Finds the examples on a page, for the tests that run them and the script that draws them."""

import re
from dataclasses import dataclass
from pathlib import Path

DOCS = Path(__file__).parent
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]
_EXAMPLE = re.compile(
    r"^```(?P<language>python|sh)\n(?P<code>.*?)^```\n"
    r"(?:\n```text\n(?P<printed>.*?)^```\n)?"
    r"(?:\n!\[[^\]]*\]\(figures/(?P<picture>[\w-]+)\.png\))?",
    re.DOTALL | re.MULTILINE,
)


@dataclass(frozen=True)
class Example:
    language: str
    code: str
    printed: str | None  # from a text block right after it: part of its output, with ... for gaps
    picture: str | None  # the name of a figure right after those


def examples(page: Path) -> list[Example]:
    """In order. Each may use the names and files that those before it have made."""
    return [Example(**found.groupdict()) for found in _EXAMPLE.finditer(page.read_text("utf-8"))]
