"""The names of groups, themes and figures, in words."""

from covey.tables.describe import notes
from covey.tables.model.labels import NOISE_GROUP, NOISE_NAME, UNPLACED
from covey.tables.model.names import ClaimKind
from covey.tables.units import Unit

_NO_GROUP = {NOISE_GROUP: NOISE_NAME, UNPLACED: "No group"}
_NO_INTERVAL = {"no rows": "no rows", "few rows": "too few rows", "few people": "too few people"}
_HOW_OFTEN = {"nearly all": "", "most": "mostly ", "commoner": "more often "}
_SIDES = {"date": ("early", "late"), "duration": ("short", "long")}  # by unit


def _adjective(kind: ClaimKind, unit: Unit) -> str:
    below, above = _SIDES.get(unit.name, ("low", "high"))
    side = above if kind in ("above", "far above") else below
    return f"very {side}" if kind in ("far above", "far below") else side


def _asking(column: str) -> str:
    """Return a column's title as it stands before an answer."""
    return column if column.endswith(("?", ":")) else f"{column}:"


def _phrase(phrase: notes.Phrase) -> tuple[str, str]:
    """Return covey's own words before the column's name, and then the rest."""
    claim = phrase.claim
    column = phrase.column
    ends = phrase.encoder.captions.ends
    match claim.kind:
        # "High" would mislead where 1 is "Strongly agree".
        case "far above" | "above" if ends:
            return "", f"{_asking(column)} nearer \u201c{ends.last.text}\u201d"
        case "far below" | "below" if ends:
            return "", f"{_asking(column)} nearer \u201c{ends.first.text}\u201d"
        case "far above" | "above" | "below" | "far below":
            return f"{_adjective(claim.kind, phrase.encoder.unit)} ", column
        case "between":
            return "mid ", column
        case "median":
            return "", f"{column} around {claim.figure}"
        case "mean":
            return "", f"{column} averaging {claim.figure}"
    how_often = f"{claim.figure} " if claim.kind == "share" else _HOW_OFTEN[claim.kind]
    if phrase.encoder.levels == ("0", "1"):
        return f"{how_often}{'with' if claim.level == '1' else 'without'} ", column
    return "", f"{_asking(column)} {how_often}{claim.level}"


def _by_claims(name: notes.ByClaims) -> str:
    """Start with a capital, unless that would change the spelling of a column."""
    (opening, rest), *others = (_phrase(phrase) for phrase in name.phrases)
    has_titles = any(phrase.encoder.captions.title for phrase in name.phrases)
    separator = "; " if has_titles else ", "  # A question's wording has commas of its own.
    text = separator.join([opening.capitalize() + rest, *map("".join, others)])
    return " ".join(text.split())


def label_words(label: notes.Label) -> str:
    match label:
        case notes.ByClaims():
            return _by_claims(label)
        case notes.ByKeywords(keywords):
            return ", ".join(keywords)
        case notes.ByNumber(group):
            return _NO_GROUP.get(group, f"Group {group}")
        case notes.LikeGroup(group):
            return f"like group {group}"
        case notes.NearAverage():
            return "Near the average"
        case notes.AllRows():
            return "All rows"
        case notes.Numbered(name, number):
            return f"{label_words(name)} ({number})"
        case notes.ColumnLabel(column, level):
            return column if level is None else f"{column}: {level}"
        case notes.ColumnFamily(word, columns):
            return f"all {columns} {word} columns"
        case notes.Interval(low, high):
            return f"{low} to {high}"
        case notes.NoInterval(cause):
            return _NO_INTERVAL[cause]
    raise TypeError(f"Nothing words {label!r}.")
