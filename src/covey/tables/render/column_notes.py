"""The words for what the choice and the encoding of columns have to tell the reader."""

from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.notes import Cause
from covey.tables.privacy import Value
from covey.tables.render.reading_notes import reading_sentence
from covey.wording import counted, listed, number_text, option

_CAUSES = {
    Cause.IGNORED: "named in {ignore}",
    Cause.NOT_NAMED: "not among {columns}",
    Cause.HELD_OUT: "held out with {compare}",
    Cause.ROW_WEIGHT: "named in {row_weight}",
    Cause.DECLARED: "set with {role}",
    Cause.IN_CODEBOOK: "as the codebook says",
    Cause.AS_IN_MODEL: "as in the model",
    Cause.DESCRIBES: "used to describe the groups",
    Cause.CATEGORY_DESCRIBES: "a category, used to describe the groups",
    Cause.WEIGHTED: "set with {weight}",
    Cause.WEIGHTLESS: "given a weight of 0, and used to describe the groups",
    Cause.EARLIER_LABELS: "earlier labels",
    Cause.INDEX: "the table's index",
    Cause.CONSTANT: "the same in every row",
    Cause.DATE: "a date or time",
    Cause.DATE_BY_NAME: "a part of a date, by its name and range",
    Cause.DATE_AS_NUMBER: "a date written as a number",
    Cause.YEARS: "years, by their range",
    Cause.ID_BY_NAME: "an id, by its name",
    Cause.COUNTS_ROWS: "an id: it counts the rows",
    Cause.NUMBERS_ROWS: "an id: the rows are listed by it, from about 1",
    Cause.ORDER_TELLS_NOTHING: "an id: rows that share it are alike, but its order tells nothing",
    Cause.LEADING_ZEROS: "an id: it has leading zeros",
    Cause.UNIQUE_WHOLE_NUMBERS: "an id: whole numbers that never repeat",
    Cause.UNIQUE_LONG_NUMBERS: "an id: long numbers of one length that never repeat",
    Cause.UNIQUE_WORDS: "a name or id: no two are alike",
    Cause.TOO_MANY_VALUES: "text with too many different values",
    Cause.NO_COMMON_LEVEL: "too few people have any one of its values",
    Cause.FEW_VALUES: "few values",
    Cause.SPARE_VECTOR: "a vector; name it in {columns} to group by it",
    Cause.SPARE_TEXT: "free text; name it in {columns} to group by its words",
    Cause.TEXT_NAMES_GROUPS: "free text, whose words name the groups",
}
_OPTIONS = ("columns", "compare", "ignore", "role", "row_weight", "weight")  # that the causes name
# By an encoder's variant, or else by its role.
_KINDS = {
    "number": "numbers",
    "blank is 0": "amounts, with blanks in place of zeros",
    "flag": "two values",
    "tick box": "a tick box",
    "usual or not": "one number for nearly everyone, so fitted as that number or not",
    "scale": "answers on a scale",
    "set": "several choices",
    "text": "free text",
    "vector": "a vector",
    "coordinate": "part of a vector",
}
_UNITS = {"date": "dates, counted in days", "duration": "lengths of time"}
_SET_ASIDE = {"id": "an id", "date": "a date", "text": "free text"}
_LEAKS = {
    "presence": "nearly all rows that have it share one outcome",
    "value": "its value all but settles it",
    "zero": "whether it is zero all but settles it",
    "order": "it puts the rows in nearly the same order",
}
_FILLINGS = {
    "donors": "filled from similar rows",
    "mean": "filled with the average",
    "no level": "given no level",
    "no choice": "given no choice",
}
_LACKS = {
    "value": "is missing",
    "vector": "is missing, zero or not all numbers",
    "text": "is empty",
    "known words": "is empty, or has no telling word that others use",
}


def _text(value: Value) -> str:
    return "\u2026" if value.text is None else value.text


def _codes(codes: tuple[float, ...]) -> str:
    return " and ".join(map(number_text, codes))


def _kind(note: notes.Recognised) -> str:
    known = _UNITS.get(note.unit.name) or _KINDS.get(note.variant) or _KINDS.get(note.role)
    return known or f"read as {note.role}"


def _emptiness(note: notes.MostlyEmpty) -> str:
    if note.share == 1:
        return "empty"
    words = f"{min(note.share, 0.99):.0%} empty"
    if note.missing_codes:
        words += f", counting {_codes(note.missing_codes)} as missing"
    return words


def _range(note: notes.InRange) -> str:
    exact = note.unit.exact
    if note.at_most is None:
        assert note.above is not None
        return f"{note.column} > {exact(note.above)}"
    upper = f"{note.column} \u2264 {exact(note.at_most)}"
    return upper if note.above is None else f"{exact(note.above)} < {upper}"


def _pivoted(note: notes.Pivoted) -> str:
    how = "added up" if note.is_summed else "averaged"
    period = note.across if note.step == "none" else f"{note.step} of {note.across}"
    words = f"Made a series of {note.measure}, {how} for each {period}."
    if note.rows_outside:
        words += f" It leaves out {counted(note.rows_outside, 'row')} in other periods."
    return words


def _with_reason(name: str, reason: Note | None) -> str:
    return name if reason is None else f"{name} ({column_sentence(reason)})"


def column_sentence(note: Note) -> str:
    """Return the words for a `ColumnNote`. Most are a phrase, which follows a column's name."""
    match note:
        case notes.Because(cause=cause):
            return _CAUSES[cause].format_map({name: option(name) for name in _OPTIONS})
        case notes.Recognised():
            return _kind(note)
        case notes.PartOf(role="place"):
            return "half of a place on the globe"
        case notes.PartOf(role="cycle"):
            return "numbers that wrap round"
        case notes.PartOf(parts=parts):
            return f"one of the {parts:,} periods of a series"
        case notes.HasLevels(count=count, shown_by=None):
            return f"{count} different values"
        case notes.HasLevels(count=count, shown_by="name"):
            return f"{count} numbered kinds, by its name"
        case notes.HasLevels(count=count, shown_by="file"):
            return f"{count} numbered kinds, which the file calls nominal"
        case notes.HasLevels(count=count, shown_by="rows"):
            return f"{count} numbered kinds, by which the rows are listed"
        case notes.HasLevels(count=count):
            return f"{count} numbered kinds, whose order tells nothing"
        case notes.StoredAs(stored_type=stored_type):
            return f"holds {stored_type}"
        case notes.MostlyEmpty():
            return _emptiness(note)
        case notes.SetAside():
            return f"{_SET_ASIDE[note.role]}, set with {option(note.option)}"
        case notes.SurveyWeight(column=column):
            return f"a survey weight; {option('row_weight', column)} applies it"
        case notes.FileWeight(column=column, is_named=is_named):
            what = "the file's weight" if is_named else "taken for the survey's weight"
            return f"{what}; {option('ignore', column)} counts every row once"
        case notes.GivesAway(outcome=outcome, through=through):
            return f"gives away {outcome}: {_LEAKS[through]}"

        case notes.Unrelated():
            return "unrelated to the other columns"
        case notes.Repeats(others=others) if len(others) > 3:
            return f"repeats {len(others)} other columns"
        case notes.Repeats(others=others):
            return f"repeats {listed(others)}"
        case notes.RepeatedLevel(level=level, counted_in=other):
            return f"{_text(level)} counted once, in {other}"
        case notes.AskedOfSome():
            return "blank in the same rows as several others, as if asked of only some"
        case notes.BlankIsZero():
            return "blanks taken as 0"

        case notes.MissingCodes(codes=codes):
            return f"{_codes(codes)} taken as missing, as a code for no value"
        case notes.PooledLevels(count=count):
            return f"{counted(count, 'rare level')} pooled"
        case notes.ScaleEnds():
            return (
                f"counted from {_text(note.first)} as {note.first_place:g} "
                f"to {_text(note.last)} as {note.last_place:g}"
            )
        case notes.NonAnswer(answer=answer):
            return f"{_text(answer)} taken as missing"
        case notes.ComparedByWords():
            return "compared by its own words"
        case notes.EmbeddedBy(model=model):
            return f"embedded by {model}"

        case notes.Filled(using=using):
            return _FILLINGS[using]
        case notes.FilledWithMedian(median=median, spread=spread, unit=unit):
            return f"filled with the median, {unit.show(median, spread)}"
        case notes.FilledWithLevel(level=level):
            return f"filled with {_text(level)}"
        case notes.NoValue(column=column, needs=needs):
            return f"{'the vector' if column is None else column} {_LACKS[needs]}"
        case notes.AnyOf():
            return "; or ".join(map(column_sentence, note.notes))

        case notes.InRange():
            return _range(note)
        case notes.IsZero(column=column):
            return f"{column} is 0"
        case notes.AtLevel(column=column, level=level, holds=holds):
            return f"{column} {'is' if holds else 'is not'} {_text(level)}"
        case notes.HasChoice(column=column, choice=choice, holds=holds):
            return f"{column} {'includes' if holds else 'lacks'} {_text(choice)}"
        case notes.OnSteps(column=column, first=first, last=last) if first == last:
            return f"{column} is {_text(first)}"
        case notes.OnSteps(column=column, first=first, last=last):
            return f"{column} is {_text(first)} to {_text(last)}"

        case notes.Derived(column=column, sql=sql):
            return f"Derived {column} as {sql}."
        case notes.RowsKept(sql=sql, kept=kept, rows=rows):
            return f"Kept {kept:,} of {counted(rows, 'row')}, where {sql}."
        case notes.Refunds(column=column, rows=rows):
            return (
                f"Took {counted(rows, 'row')} with a negative {column} for refunds, which are "
                "subtracted from sums and are not purchases."
            )
        case notes.StrayDates(column=column, rows=rows):
            return f"Took {column} as missing in {counted(rows, 'row')}, far from all other dates."
        case notes.RolledUp(key=key, rows=rows, ids=ids):
            return f"Rolled {counted(rows, 'row')} up to {ids:,}: one for each {key}."
        case notes.Pivoted():
            return _pivoted(note)
        case notes.RowsWithoutId(key=key, rows=rows):
            return f"Passed over {counted(rows, 'row')} with no {key}."
        case notes.MissingInLog():
            gaps = ", ".join(f"{name} in {counted(rows, 'row')}" for name, rows in note.rows)
            return f"Missing in the log, and so not counted: {gaps}."
        case notes.UnitsInLog(column=column, other=other):
            return f"{column}: {reading_sentence(other)}."
        case notes.LogSpan(column=column, days=days):
            return (
                f"Recency and tenure count back from the last {column}, "
                f"in a log of {counted(days, 'day')}."
            )
        case notes.OtherLogSpan(fitted_days=days):
            return (
                f"The fitted log covered {counted(days, 'day')}, so counts and sums are not "
                "comparable. Give a log of about that length."
            )
        case notes.NotRolledUp(columns=columns):
            each = ", ".join(_with_reason(name, reason) for name, reason in columns)
            return f"Not rolled up: {each}."
    raise TypeError(f"{note!r} is not a note on columns.")
