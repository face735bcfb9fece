"""The SQL that a formula may hold, and its translation for Polars.

Polars' SQL can also read files, and can give a row a value that depends on the rest of its batch.
A model may come from anyone, so only known tokens and functions reach Polars' parser.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from covey.errors import InputError

_LONGEST = 10_000  # characters; a judgement
# No comments, and no strings with a prefix or an escaped quote: Polars might end those elsewhere.
_TOKEN = re.compile(
    r"""\s*(
        (?<!\w)'(?:[^'\\]|\\(?!')|'')*'
        | "(?:[^"\\]|\\(?!")|"")+" | `[^`\\]+`
        | (?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.])
        | [^\W\d]\w*
        | <> | [<>=!]= | :: | \|\| | -(?!-) | /(?!\*) | [+*%<>=~(),]
    )""",
    re.VERBOSE,
)
_DAY = re.compile(r"'\d{4}-\d\d-\d\d'")
_MOMENT = re.compile(r"'(\d{4}-\d\d-\d\d)[ T](\d\d:\d\d)(:\d\d)?'")

COORDINATES = ("latitude", "longitude")  # functions of a column that has both in each cell
_ROW_FUNCTIONS = {
    *("abs", "ceil", "exp", "floor", "greatest", "least", "ln", "log10", "log1p", "log2", "mod"),
    *("pow", "power", "round", "sign", "sqrt", "cos", "radians", "sin", "tan"),
    *("concat", "ends_with", "left", "length", "lower", "replace", "right", "split_part"),
    *("starts_with", "substr", "substring", "trim", "upper", "date_part", "extract", "strftime"),
    *("cast", "coalesce", "if", "ifnull", "nullif"),
    *COORDINATES,
}
_AGGREGATES = {"avg", "count", "first", "last", "max", "median", "min", "stddev", "sum"}
_JOINERS = {"and", "or", "not", "case", "when", "then", "else", ","}
_BEFORE_BRACKETS = _JOINERS | {"between", "distinct", "from", "in", "like", "ilike"}
_BY_SIZE = {"<", "<=", ">", ">=", "between"}
_BY_EQUALITY = {"=", "==", "<>", "!="}
_COMPARISONS = _BY_SIZE | _BY_EQUALITY


def quoted(name: str) -> str:
    """Return a column's name as SQL writes it."""
    return '"' + name.replace('"', '""') + '"'


def _unquoted(token: str) -> str:
    return token[1:-1].replace('""', '"') if token[0] in '"`' else token


def _is_name(token: str) -> bool:
    return token[0] in '"`' or token.isidentifier()


def _is_constant(token: str) -> bool:
    return not _is_name(token) or token.lower() in ("date", "timestamp", "true", "false", "null")


def _texts_among(tokens: list[str]) -> list[str]:
    return [token[1:-1].replace("''", "'") for token in tokens if token[0] == "'"]


def _as_date(token: str) -> str:
    if _DAY.fullmatch(token):
        return f"DATE {token}"
    if found := _MOMENT.fullmatch(token):
        return f"TIMESTAMP '{found[1]} {found[2]}{found[3] or ':00'}'"
    return token


@dataclass(frozen=True)
class Sql:
    """One expression. Making one refuses whatever could reach beyond a row, or an id's rows."""

    text: str

    def __post_init__(self) -> None:
        words = self._words
        if "select" in words:
            raise self.error("it may read only the table's columns, and so cannot have a subquery")
        for at, word in enumerate(words):
            if word == "(" and words[at + 1] in ("from", "with"):
                raise self.error("it may read only the table's columns")
            if word == ")" and words[at + 1] == "over":
                raise self.error("a window would make a row's value depend on the other rows")
            if word == ")" and words[at + 1] == "filter":
                raise self.error("write CASE WHEN inside the aggregate, in place of FILTER")
            if word == "in":
                self._require_list_of_constants(at + 1)
        if unknown := sorted(self._functions - _ROW_FUNCTIONS - _AGGREGATES):
            known = ", ".join(sorted(_ROW_FUNCTIONS | _AGGREGATES))
            raise self.error(f"{unknown[0]} is not among the functions, which are {known}")

    def error(self, problem: str) -> InputError:
        return InputError(f"The expression {self.text[:200]!r} cannot be used: {problem}.")

    @cached_property
    def _tokens(self) -> list[str]:
        text = self.text.strip()
        if not 0 < len(text) <= _LONGEST:
            raise self.error(f"it must have from 1 to {_LONGEST:,} characters")
        tokens = []
        at = 0
        while at < len(text):
            found = _TOKEN.match(text, at)
            if not found:
                raise self.error(
                    f"it cannot be read from {text[at : at + 20].strip()!r} on. "
                    "Put text in single quotes, and unusual names in double quotes"
                )
            tokens.append(found[1])
            at = found.end()
        return tokens

    @cached_property
    def _words(self) -> list[str]:
        """The tokens in lower case, and then a space, which stands beyond either end."""
        return [*(token.lower() for token in self._tokens), " "]

    @cached_property
    def _closing(self) -> dict[int, int]:
        """For the position of each opening bracket, that of its closing one."""
        closing = {}
        still_open = []
        for at, word in enumerate(self._words):
            if word == "(":
                still_open.append(at)
            elif word == ")" and still_open:
                closing[still_open.pop()] = at
        if not len(closing) == self._words.count("(") == self._words.count(")"):
            raise self.error("its brackets do not match")
        return closing

    @cached_property
    def _functions(self) -> set[str]:
        before = {self._words[at - 1] for at in self._closing}
        return set(filter(_is_name, before - _BEFORE_BRACKETS))

    def _require_list_of_constants(self, start: int) -> None:
        """Given a column, Polars would search the whole batch."""
        end = self._closing.get(start)
        if end is None or not all(map(_is_constant, self._tokens[start:end])):
            raise self.error("IN takes a list of values in brackets, with text in single quotes")

    @property
    def aggregates(self) -> bool:
        """Whether it gives one value for several rows."""
        return not self._functions.isdisjoint(_AGGREGATES)

    @property
    def is_total(self) -> bool:
        """Whether it is one sum or one count, and no more."""
        return self._words[0] in ("sum", "count") and self._closing.get(1) == len(self._tokens) - 1

    @cached_property
    def columns(self) -> list[str]:
        return list(dict.fromkeys(self.expression().meta.root_names()))

    @cached_property
    def texts(self) -> list[str]:
        """The texts that it has in single quotes."""
        return _texts_among(self._tokens)

    def has_number(self, number: float) -> bool:
        """Return whether it is written in the expression, with either sign."""
        return any(float(token) == abs(number) for token in self._tokens if token[0].isdecimal())

    def _places_of(self, column: str) -> list[int]:
        return [at for at, token in enumerate(self._tokens) if _unquoted(token) == column]

    def texts_compared_with(self, column: str) -> list[str]:
        """Return the texts that the column is tested against with =, <> or IN."""
        words = self._words
        tokens = []
        for at in self._places_of(column):
            after = at + 2 if words[at + 1] == "not" else at + 1
            if words[after] == "in":
                tokens += self._tokens[after : self._closing[after + 1]]
            elif words[after] in _BY_EQUALITY:
                tokens += self._tokens[after + 1 : after + 2]
            elif words[at - 1] in _BY_EQUALITY:
                tokens.append(self._tokens[at - 2])
        return _texts_among(tokens)

    def only_counts(self, column: str) -> bool:
        """Return whether the column's cells are counted, and nothing is worked out from them."""
        words = self._words
        counts = [
            (start, end) for start, end in self._closing.items() if words[start - 1] == "count"
        ]
        return all(
            any(start < at < end for start, end in counts)
            and words[at - 1] in ("(", "distinct", "then", "else")
            and words[at + 1] in (")", "end", "else", "when")
            for at in self._places_of(column)
        )

    def takes_coordinate_of(self, column: str) -> bool:
        words = self._words
        places = self._places_of(column)
        return any(words[at - 1] == "(" and words[at - 2] in COORDINATES for at in places)

    def compares_size_of(self, column: str) -> bool:
        neighbours = {self._words[at + side] for at in self._places_of(column) for side in (-1, 1)}
        return not neighbours.isdisjoint(_BY_SIZE)

    def compared_with_numbers(self) -> Iterator["Sql"]:
        """Yield each part that stands to the left of a comparison with a bare number."""
        words = self._words
        opening = {end: start for start, end in self._closing.items()}
        for end, word in enumerate(words):
            if word not in _COMPARISONS or not words[end + 1][0].isdigit():
                continue
            start = end
            while start and words[start - 1] not in _JOINERS and words[start - 1] != "(":
                start = opening.get(start - 1, start - 1)
            if start < end:
                yield Sql(" ".join(self._tokens[start:end]))

    def expression(self, has_dates: bool = False) -> pl.Expr:
        """Return it for Polars. With `has_dates`, a text such as '2024-01-31' is a date."""
        words = self._words
        tokens = list(self._tokens)
        for at, word in enumerate(words):
            # Older versions of Polars divide whole numbers without a remainder, count in unsigned
            # ones, and take count(1) for 1.
            if word == "/":
                tokens[at] = "* CAST(1 AS DOUBLE) /"
            elif word == "count" and words[at + 1] == "(":
                tokens[at] = "CAST(count"
                tokens[self._closing[at + 1]] = ") AS DOUBLE)"
            elif word in COORDINATES and words[at + 1] == "(":
                tokens[at] = "array_get"  # Its operand is read as a list of the two.
                tokens[self._closing[at + 1]] = f", {COORDINATES.index(word) + 1})"
            elif word == "1" and words[at - 2 : at + 2] == ["count", "(", "1", ")"]:
                tokens[at] = "*"
            elif has_dates and word[0] == "'" and words[at - 1] not in ("date", "timestamp"):
                tokens[at] = _as_date(tokens[at])
        try:
            # In brackets, a stray last word is an error, and is not taken for an alias.
            return pl.sql_expr(f"({' '.join(tokens)})")
        except pl.exceptions.PolarsError:
            raise self.error(
                "it is not valid SQL. Put text in single quotes, and a name with spaces in double "
                "quotes"
            ) from None
