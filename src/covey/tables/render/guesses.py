"""The words for a guess: what was decided, and the option that decides the other way."""

from collections.abc import Sequence

from covey.notes import Guess
from covey.tables.describe import guess_notes as notes
from covey.wording import counted, listed, number_text, option

_MOST_LISTED = 6  # names or codes in a sentence; a judgement


def _some(items: Sequence[str]) -> str:
    if len(items) <= _MOST_LISTED:
        return listed(items)
    shown = _MOST_LISTED // 2
    return f"{', '.join(items[:shown])} and {len(items) - shown:,} more"


def _decision_and_doubt(guess: Guess) -> tuple[str, str]:
    """Return what was decided, and the words that lead to the option."""
    names = _some(guess.columns)
    is_one = len(guess.columns) == 1
    it = "it" if is_one else "them"
    match guess:
        case notes.LooksLikeLog():
            return (
                f"The same {names} is in several rows, and each row is grouped by itself",
                f"For one group for each {names}",
            )
        case notes.LikelyOutcome():
            looks = "looks like an outcome" if is_one else "look like outcomes"
            return (
                f"{names} {looks}, yet the groups rest on {it} too",
                f"To hold {it} out and compare the groups by {it}",
            )
        case notes.LeakFitted(outcome=outcome):
            return f"{names} is fitted on, but gives {outcome} away", "To leave it out"
        case notes.WeightNotApplied():
            return (
                f"{names} looks like a survey weight, yet every row counts once",
                "To weight the rows by it",
            )
        case notes.WeightApplied():
            return f"{names} is taken for the survey's weight", "To count every row once"
        case notes.MixedUnits(usual=usual, others=others, cells=cells):
            return (
                f"{names} mixes {usual} with {_some(others)}. Only {usual} counts, "
                f"which leaves {counted(cells, 'cell')} missing until you convert them",
                "To leave the column out",
            )
        case notes.NumbersAsLabels(role=role):
            labels = "ids, and left out" if role == "id" else "codes"
            return f"The numbers in {names} are taken for {labels}", "If they are amounts"
        case notes.YearsLeftOut():
            dates = "is left out as a date" if is_one else "are left out as dates"
            return f"{names} {dates}", f"To group by {it}, as by an age"
        case notes.CodesAsMissing(codes=codes):
            are = "is" if len(codes) == 1 else "are"
            return (
                f"In {names}, {_some(list(map(number_text, codes)))} {are} taken as missing",
                "If that is a real value" if len(codes) == 1 else "If those are real values",
            )
        case notes.LittleSay():
            has = "is unrelated to the other columns, and so has"
            have = "are unrelated to the other columns, and so have"
            return f"{names} {has if is_one else have} little or no say", f"To count {it} in full"
        case notes.NotAskedOfAll():
            return (
                f"{names} are blank in the same rows, so the groups come from the other columns",
                "To group by them too",
            )
        case notes.BlanksAsZeros():
            return f"In {names}, a blank is taken as 0", "If it is an unknown amount"
        case notes.TakenForCycle(period=period):
            return f"{names} is taken to wrap round at {number_text(period)}", "If it does not"
        case notes.TakenForPlace():
            return f"{names} are taken for a place on the globe", "If they are other numbers"
        case notes.TakenForWriters():
            return (
                f"{names} may say who wrote each text, so words that few writers use do not count",
                "If it names no people" if is_one else "If they name no people",
            )
        case notes.CategoriesUnused():
            return f"The categories {names} only describe the groups", "To group by them too"
    raise TypeError(f"Nothing words {guess!r}.")


def guess_sentence(guess: Guess) -> str:
    decision, doubt = _decision_and_doubt(guess)
    return f"{decision}. {doubt}, add {option(*guess.remedy)}."
