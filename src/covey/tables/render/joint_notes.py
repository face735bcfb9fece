"""The words for what places, cycles and series have to tell, and for the names that they give."""

import re
from collections.abc import Callable

from covey.tables.columns.joint.cycle import DEGREES, HOURS
from covey.tables.columns.joint.periods import MONTHS
from covey.tables.columns.titles import name_in_words
from covey.tables.describe.joint import notes
from covey.tables.describe.label_notes import Label
from covey.wording import counted, figure, listed, number_text, option

_TRENDS = {1: "rising", -1: "falling"}
_RANKS = {1: "strong ", 0: "", -1: "mild "}
_DAY = re.compile(r"(?i)(mon|tue|wed|thu|fri|sat|sun)[a-z]*(?<!month)|\d+\W\d+\W\d+")
_MONTH = re.compile(r"(\d{4})[-_/](0[1-9]|1[0-2])")
_TIME = re.compile(r"(?i).*(\d:\d\d|\d ?[ap]m).*")


def _rows(count: int, estimated: bool) -> str:
    return f"{'About ' if estimated else ''}{counted(count, 'row')}"


def joint_sentence(note: notes.JointNote) -> str:
    match note:
        case notes.Placeholders(place, rows, estimated):
            verb = "is" if rows == 1 else "are"
            return (
                f"{_rows(rows, estimated)} {verb} at exactly 0, 0 in {place}. That is in the sea, "
                "and was taken for a missing place."
            )
        case notes.LookSwapped(place, rows, estimated, example):
            which = f"{_rows(rows, estimated)}, such as row {example:,}, lie"
            if rows == 1:
                which = f"Row {example:,} lies"
            return f"{which} far from the others, as if the numbers in {place} were swapped."
        case notes.AllLookSwapped(latitude, longitude):
            return (
                f"Most rows lie in Antarctica, as if {latitude} and {longitude} were swapped. "
                "If they are, exchange their names."
            )
        case notes.BeyondOneTurn(column, period):
            return (
                f"Some values of {column} are beyond {number_text(period)}. They wrap round, "
                "though they may be codes for a missing value."
            )
        case notes.FittedAlone(kind, example):
            return (
                f"The groups rest on the {kind} alone. For another column to count as much, add "
                f"{option('weight', f'{example}=1')}."
            )
        case notes.RadiusWithoutUnit(parameter, value, km):
            given = number_text(value)
            return (
                f"A radius of {given} has no unit, and here comes to about {figure(km)} km. "
                f"For {given} km, give {option(parameter, f'{given}km')}."
            )
        case notes.LooksLikePanel(key, when):
            return (
                f"There is a row for each {key} and {when}. To group each {key} by its curve over "
                f"time, add {option('per', key)} {option('across', when)}."
            )
        case notes.LevelCounts():
            return "The curves differ in shape only by noise, so their level counts too."
        case notes.ByShapeAlone():
            return (
                "Curves are compared by their shape, however high they are. To group by their "
                f"level too, add {option('with_level', True)}."
            )
        case notes.MostlyZeros(share):
            return (
                f"In the series, {share:.0%} of the values are 0, so the groups mostly tell in "
                "which periods there was any activity. Longer periods would give fuller curves."
            )
        case notes.HeldToPeriods(most, unbounded):
            return (
                f"With so many zeros, each mix of periods would make a group, {unbounded:,} in "
                f"all. So at most {most} were allowed, one more than there are periods. For "
                f"another limit, give {option('k_max')}."
            )
    raise TypeError(f"Nothing words {note!r}.")


def on_cycle(value: float, period: float) -> str:
    """Return a direction in degrees, an hour as a time of day, or else a plain number."""
    if period == DEGREES:
        return f"{round(value) if value < 0 else round(value) % 360}\N{DEGREE SIGN}"
    if period == HOURS:
        hours, quarters = divmod(round(4 * value), 4)
        return f"{hours % 24:02}:{15 * quarters:02}"
    return figure(value, period, period)


def _coordinate(degrees: float, decimals: int, sides: str) -> str:
    return f"{abs(degrees):.{decimals}f}\N{DEGREE SIGN}{sides[degrees < 0]}"


def _when(period: str) -> str:
    if month := _MONTH.fullmatch(period):
        return f"in {MONTHS[int(month[2]) - 1]} {month[1]}"
    if _TIME.fullmatch(period):
        return f"at {period}"
    return f"{'on' if _DAY.fullmatch(period) else 'in'} {period}"


def _shape(shape: notes.Shape) -> str:
    parts = []
    if shape.trend:
        change = "" if shape.change is None else f" by {abs(shape.change):.0%}"
        parts.append(_TRENDS[shape.trend] + change)
    if shape.peak:
        size = _RANKS[shape.rank] if shape.height is None else f"{shape.height:.0%} "
        parts.append(f"{size}{'dip' if shape.is_dip else 'peak'} {_when(shape.peak)}")
    parts = parts or ["steady"]
    if shape.stronger:
        parts.append(f"relatively high {_when(shape.stronger)}")
    outline = ", ".join(parts)
    return f"{name_in_words(shape.stem)}: {outline}" if shape.stem else outline


def joint_label(label: notes.JointLabel, words_for: Callable[[Label], str]) -> str:
    match label:
        case notes.InAreas(areas, has_others, side):
            names = f"{', '.join(areas)} and nearby" if has_others else listed(areas)
            return f"{names} ({side})" if side else names
        case notes.AroundPlace(latitude, longitude, decimals):
            north = _coordinate(latitude, decimals, "NS")
            return f"around {north} {_coordinate(longitude, decimals, 'EW')}"
        case notes.OfPlace(title, where):
            return f"{title}: {words_for(where)}"
        case notes.AroundValue(title, value, period, word):
            return f"{title} around {word or on_cycle(value, period)}"
        case notes.Shape():
            return _shape(label)
    raise TypeError(f"Nothing words {label!r}.")
