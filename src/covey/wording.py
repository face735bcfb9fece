"""Numbers, URLs and the names of options, as messages, reports and figures spell them."""

import contextlib
import math
import re
import shlex
import sys
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from urllib.parse import urlsplit

_URL_IN_TEXT = re.compile(r"(?<![\w+.-])[\w+.-]+://\S+")
_URL_AS_PATH = re.compile(r"(?i)\b(https?):[/\\](?![/\\])")  # pathlib leaves one slash of two
_CHAIN_MARK = re.compile(r"::(?=[\w:]+://)")  # as in fsspec's zip://a.csv::s3://bucket/a.zip
_CONTAINER_SCHEMES = ("abfs", "abfss", "az", "wasb", "wasbs")  # abfs://container@account
_PLAIN_WORD = re.compile(r"[\w\-+=:./\\]+")  # to cmd.exe and PowerShell alike
# Figures up to this size and spread may be years, which have no separator. Both are judgements.
_LAST_YEAR = 2100
_SPREAD_OF_YEARS = 200
_on_command_line = False


@contextlib.contextmanager
def naming_flags() -> Iterator[None]:
    """Inside, `option` spells flags. That holds for the process, so that threads follow it."""
    global _on_command_line
    before, _on_command_line = _on_command_line, True
    try:
        yield
    finally:
        _on_command_line = before


def flag_words(name: str, value: object = None) -> list[str]:
    """The arguments of the command line that give a parameter this value."""
    flag = "-k" if name == "k" else f"--{'no-' * (value is False)}{name.replace('_', '-')}"
    return [flag] if value is None or isinstance(value, bool) else [flag, str(value)]


def command_line(words: Sequence[str]) -> str:
    """As it is typed in this system's shell. cmd.exe knows no single quotes."""
    if sys.platform != "win32":
        return shlex.join(words)
    return " ".join(word if _PLAIN_WORD.fullmatch(word) else _in_quotes(word) for word in words)


def _in_quotes(word: str) -> str:
    """Backslashes before a quotation mark are doubled, as Windows programs expect."""
    escaped = re.sub(r'(\\+)(?="|$)', r"\1\1", word).replace('"', '""')
    return f'"{escaped}"'


def option(name: str, value: object = None) -> str:
    """A parameter as the caller would type it: k_max=5, or --k-max 5."""
    if _on_command_line:
        return command_line(flag_words(name, value))
    return f"{name}={'...' if value is None else repr(value)}"


def plural(noun: str) -> str:
    if re.search("[^aeiou]y$", noun):
        return f"{noun[:-1]}ies"
    return f"{noun}es" if noun.endswith(("s", "x", "ch", "sh")) else f"{noun}s"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun if count == 1 else plural(noun)}"


def capitalised(text: str) -> str:
    """Start with a capital, unless that would change a word such as pH or a tag such as x1."""
    if re.match(r"[^\W_][A-Z\d]", text):
        return text
    return text[:1].upper() + text[1:]


def within_sentence(text: str) -> str:
    """Drop the capital of "Yearly income". A text with any other capital stays as it is."""
    return text.lower() if text[1:].islower() else text


def listed(items: Sequence[str]) -> str:
    """As in a sentence: a, b and c."""
    return " and ".join(filter(None, [", ".join(items[:-1]), *items[-1:]]))


def span(texts: Sequence[str]) -> str:
    """Return the range from the first figure to the last."""
    if not texts:
        return "n/a"
    return texts[0] if texts[0] == texts[-1] else f"{texts[0]} to {texts[-1]}"


def percent(share: float) -> str:
    """Never 0% for some, or 100% for not quite all."""
    if math.isnan(share):
        return "n/a"
    if 1e-12 < share < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= share < 1 - 1e-12 else f"{share:.0%}"


def _decimals(value: float, spread: float) -> int:
    size = min(filter(None, (abs(value), 10 * spread)), default=100)
    return min(12, max(0, 2 - math.floor(math.log10(size))))


class Notation(NamedTuple):
    """How figures of some size are written."""

    decimals: int
    has_separators: bool  # between thousands
    is_scientific: bool


def notation(largest: float, spread: float) -> Notation:
    """Return the notation that gives about three digits, or more if `spread` takes more to show."""
    size = abs(float(largest))
    if size and not 1e-5 <= size < 1e15:
        return Notation(0, has_separators=False, is_scientific=True)
    may_be_years = size <= _LAST_YEAR and spread <= _SPREAD_OF_YEARS
    return Notation(_decimals(size, spread), has_separators=not may_be_years, is_scientific=False)


def figure(value: float, spread: float = 0.0, like: float | None = None) -> str:
    """A number to about three digits, or to more if it takes more to show `spread`.

    With `like`, the largest of a row of numbers, they all get the same number of decimals.
    """
    if not math.isfinite(value):
        return "n/a"
    written = notation(value if like is None else like, spread)
    if written.is_scientific:
        return f"{value:.3g}"
    separator = "," if written.has_separators else ""
    text = f"{value:z{separator}.{written.decimals}f}"
    return text.rstrip("0").rstrip(".") if "." in text and like is None else text


def number_text(value: float) -> str:
    """Return the shortest text that reads back as exactly this number."""
    return repr(float(value)).removesuffix(".0")


def brief(value: float) -> str:
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e7 else f"{value:.4g}"


def is_web_url(url: str) -> bool:
    return url.lower().startswith(("http://", "https://"))


def _split_link(url: str) -> tuple[str, str]:
    """Return a single URL without its login, query and fragment, and then its query."""
    scheme, mark, rest = url.partition("://")
    if not mark:
        return url, ""
    try:
        parts = urlsplit(f"//{rest}", allow_fragments=is_web_url(url))
        _ = parts.port  # This raises if a slash in the password has cut the host short.
    except ValueError:
        # There is no telling where a secret would end.
        return (f"{scheme}://..." if re.search("[@?#]", rest) else url), ""
    names_container = scheme.lower() in _CONTAINER_SCHEMES and parts.password is None
    host = parts.netloc if names_container else parts.netloc.rpartition("@")[2]
    place = f"{scheme}://{host}{parts.path}"
    if is_web_url(url) or re.match(r"[\w.-]+=", parts.query):
        return place, parts.query
    # In the path of a store, a question mark is a wildcard.
    return (f"{place}?{parts.query}" if "?" in rest else place), ""


def split_url(url: str) -> tuple[str, str]:
    """Return what is safe to show of a path, a URL or a chain of URLs, and then its query."""
    links = [url] if is_web_url(url) else _CHAIN_MARK.split(url)
    places, queries = zip(*map(_split_link, links), strict=True)
    return "::".join(places), "&".join(filter(None, queries))


def without_credentials(url: str) -> str:
    """Drop the user, password, query and fragment from a URL. A path stays as it is."""
    return split_url(url)[0]


def redacted(text: str) -> str:
    """Drop the credentials from every URL in a message."""
    text = _URL_AS_PATH.sub(r"\1://", text)
    return _URL_IN_TEXT.sub(lambda url: without_credentials(url[0]), text)
