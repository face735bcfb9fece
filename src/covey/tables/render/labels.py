"""The names of groups, themes and figures, in words."""

from covey.tables.columns.titles import without_underscores
from covey.tables.describe import label_notes as notes
from covey.tables.describe.joint.notes import JointLabel
from covey.tables.model.labels import NOISE_GROUP, NOISE_NAME, UNPLACED
from covey.tables.render.group_names import name_by_claims, shared_start
from covey.tables.render.joint_notes import joint_label

_NO_GROUP = {NOISE_GROUP: NOISE_NAME, UNPLACED: "No group"}
_NO_INTERVAL = {"no rows": "no rows", "few rows": "too few rows", "few people": "too few people"}


def _family(titles: tuple[str, ...]) -> str:
    """Return "spend" for "spend on food" and "spend on fuel"."""
    start = shared_start(titles).removesuffix(" on").removesuffix(" of")
    return start or f"{titles[0]} and {len(titles) - 1} similar columns"


def label_words(label: notes.Label) -> str:
    match label:
        case notes.ByClaims():
            return name_by_claims(label, list(map(label_words, label.opening)))
        case JointLabel():
            return joint_label(label, label_words)
        case notes.ByKeywords(keywords):
            return without_underscores(", ".join(keywords))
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
        case notes.ColumnLabel(title, level):
            return title if level is None else f"{title}: {level}"
        case notes.ColumnFamily(titles):
            return _family(titles)
        case notes.Interval(low, high):
            return f"{low} to {high}"
        case notes.NoInterval(cause):
            return _NO_INTERVAL[cause]
    raise TypeError(f"Nothing words {label!r}.")
