"""The few guesses that are worth a reader's attention. Their stakes are judgements."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np
import polars as pl

from covey.notes import Guess, Note
from covey.tables import vocabulary
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.joint.place import PlaceEncoder, may_be_lateral
from covey.tables.columns.names import has_id_name, name_words
from covey.tables.columns.notes import (
    AskedOfSome,
    Because,
    BlankIsZero,
    Cause,
    FileWeight,
    GivesAway,
    SurveyWeight,
    Unrelated,
)
from covey.tables.columns.plan import Plan
from covey.tables.columns.texts.text_encoders import WordsEncoder
from covey.tables.describe import guess_notes as notes
from covey.tables.describe.ids import repeated_id
from covey.tables.describe.remedies import remedy
from covey.tables.spec import ColumnOptions

_MOST_GUESSES = 3
_LEAST_STAKE = 0.1
# The stakes of those that bear on the whole answer. That of any other is a share of the columns.
_LOG = 1.0
_LEAK = 0.9
_ROW_WEIGHT = 0.8
_OUTCOME = 0.7
_MIXED_UNITS = 0.6
_WRITERS = 0.5
_BIRTH = 0.2  # at the least, since most readers expect age to count
_MANY_YEARS = 20  # Fewer are more often those in which the rows were recorded.
_MANY_CODES = 0.1  # of a column's cells, for its missing codes to matter as much as the column

# The values alone made ids of these. A name such as customer_id leaves no doubt.
_ID_BY_VALUES = (
    Because(Cause.UNIQUE_WHOLE_NUMBERS),
    Because(Cause.NUMBERS_ROWS),
    Because(Cause.ORDER_TELLS_NOTHING),
)


def _share(plan: Plan, names: list[str]) -> float:
    """Return the part of the fit that these columns have, or would have."""
    return len(names) / len({*plan.fitted, *names})


def _having(plan: Plan, kind: type[Note]) -> list[str]:
    return [name for name, role in plan.roles.items() if isinstance(role.reason, kind)]


def _has_outcome_name(plan: Plan, name: str) -> bool:
    """A response is an outcome if it is yes or no, but a response time is not."""
    words = name_words(name)
    if plan.roles[name].name not in ("flag", "category") and len(words) > 1:
        return False
    return not vocabulary.NAMES["outcome"].isdisjoint([words[0], words[-1]])


def _outcomes(plan: Plan, options: ColumnOptions) -> Iterator[Guess]:
    for name in _having(plan, GivesAway):
        role = plan.roles[name]
        if role.use == "fitted" and isinstance(role.reason, GivesAway):
            yield notes.LeakFitted(
                (name,), _LEAK, remedy(plan, "ignore", [name]), role.reason.outcome
            )
    if options.columns or len(plan.fitted) == 1:
        return
    unweighted = [name for name in plan.fitted if plan.roles[name].weight is None]
    names = [name for name in unweighted if _has_outcome_name(plan, name)]
    if 0 < len(names) <= 2:  # More are answers to a row of questions.
        yield notes.LikelyOutcome(tuple(names), _OUTCOME, remedy(plan, "compare", names))


def _row_weights(plan: Plan) -> Iterator[Guess]:
    if not plan.row_weight:
        for name in _having(plan, SurveyWeight)[:1]:
            yield notes.WeightNotApplied((name,), _ROW_WEIGHT, ("row_weight", name))
    elif plan.roles[plan.row_weight].reason == FileWeight(plan.row_weight, is_named=False):
        yield notes.WeightApplied((plan.row_weight,), _ROW_WEIGHT, ("ignore", plan.row_weight))


def _mixed_units(plan: Plan) -> Iterator[Guess]:
    for name in [*plan.fitted, *plan.outcomes.names, *plan.describing.names]:
        if lost := [other for other in plan.profile.other_units(name) if not other.converted]:
            others = tuple(other.unit for other in lost)
            cells = sum(other.cells for other in lost)
            ignored = remedy(plan, "ignore", [name])
            yield notes.MixedUnits((name,), _MIXED_UNITS, ignored, lost[0].usual, others, cells)


def _labels(plan: Plan) -> Iterator[Guess]:
    by_role = defaultdict(list)
    for name, role in plan.roles.items():
        is_declared = name in plan.declared and plan.declared[name].role
        is_code = role.name == "category" and name in plan.profile.ranges and role.encoder
        is_id = role.reason in _ID_BY_VALUES and not has_id_name(name)
        if not is_declared and role.use != "held out" and (is_code or is_id):
            by_role[role.name].append(name)
    for kind, names in by_role.items():
        as_numbers = remedy(plan, "role", names, "number")
        blanks = min(plan.profile.ranges[name].missing for name in names) / plan.profile.n_rows
        stake = _share(plan, names) * (1 - blanks)
        yield notes.NumbersAsLabels(tuple(names), stake, as_numbers, kind)


def _has_birth_name(name: str) -> bool:
    return not vocabulary.NAMES["birth"].isdisjoint(name_words(name))


def _years(plan: Plan) -> Iterator[Guess]:
    ranges = plan.profile.ranges
    years = [name for name, reason in plan.left_out.items() if reason == Because(Cause.YEARS)]
    births = list(filter(_has_birth_name, years))
    spread = [name for name in years if ranges[name].high - ranges[name].low >= _MANY_YEARS]
    if names := births or spread:
        stake = max(_share(plan, names), _BIRTH) if births else _share(plan, names)
        yield notes.YearsLeftOut(tuple(names), stake, remedy(plan, "role", names, "number"))


def _missing_codes(plan: Plan) -> Iterator[Guess]:
    encoders = {encoder.name: encoder for encoder in plan.preparation.encoding.parts}
    affected = {}
    for name in plan.fitted:
        codes = encoders[name].missing_codes
        if codes and plan.declared.get(name, Declaration()).missing_codes is None:
            share = np.isin(plan.profile.typed_sample.column(name), codes).mean()
            affected[name] = min(1.0, float(share) / _MANY_CODES)
    if affected:
        codes = tuple(sorted({code for name in affected for code in encoders[name].missing_codes}))
        stake = sum(affected.values()) / len(plan.fitted)
        as_values = remedy(plan, "missing", list(affected), "none")
        yield notes.CodesAsMissing(tuple(affected), stake, as_values, codes)


def _categories(plan: Plan) -> Iterator[Guess]:
    names = [
        name
        for name, reason in plan.left_out.items()
        if reason == Because(Cause.CATEGORY_DESCRIBES) and name not in plan.profile.ranges
    ]
    if len(names) > 1 and plan.preparation.scaling and _share(plan, names) >= 1 / 3:
        stake = _share(plan, names) / 2
        yield notes.CategoriesUnused(tuple(names), stake, remedy(plan, "weight", names, "1"))


def _unrelated(plan: Plan) -> Iterator[Guess]:
    names = [
        name
        for name, role in plan.roles.items()
        if Unrelated() in (role.reason, plan.why_weighted(name))
    ]
    if names:
        stake = _share(plan, names) / 2
        yield notes.LittleSay(tuple(names), stake, remedy(plan, "weight", names, "1"))


def _blanks(plan: Plan) -> Iterator[Guess]:
    if names := _having(plan, AskedOfSome):
        brought_in = remedy(plan, "weight", names, "1")
        yield notes.NotAskedOfAll(tuple(names), _share(plan, names), brought_in)
    encoders = {encoder.name: encoder for encoder in plan.preparation.encoding.parts}
    if names := [name for name in plan.fitted if BlankIsZero() in encoders[name].remarks()]:
        as_missing = remedy(plan, "role", names, "number")
        yield notes.BlanksAsZeros(tuple(names), _share(plan, names), as_missing)


def _joints(plan: Plan) -> Iterator[Guess]:
    for column in plan.preparation.encoding.columns:
        names = [part.name for part in column.parts]
        if any(plan.declared.get(name, Declaration()).role for name in names):
            continue
        if isinstance(column, CycleEncoder):
            as_number = remedy(plan, "role", names, "number")
            yield notes.TakenForCycle(tuple(names), _share(plan, names), as_number, column.period)
        elif isinstance(column, PlaceEncoder) and may_be_lateral(names[0]):
            as_numbers = remedy(plan, "role", names, "number")
            yield notes.TakenForPlace(tuple(names), _share(plan, names), as_numbers)


def _writers(plan: Plan) -> Iterator[Guess]:
    if not any(isinstance(part, WordsEncoder) for part in plan.preparation.encoding.parts):
        return
    names = [
        name
        for name in plan.people.ids
        if not has_id_name(name) and not plan.declared.get(name, Declaration()).role
    ]
    if names:
        yield notes.TakenForWriters(tuple(names), _WRITERS, remedy(plan, "role", names, "text"))


def _log(plan: Plan) -> Iterator[Guess]:
    """An id that has under two rows on average may just be used again, as in another year."""
    if key := repeated_id(plan):
        ids = pl.Series(plan.profile.sample[key]).drop_nulls()
        sampled_share = plan.profile.sample.num_rows / plan.profile.n_rows
        is_plain = len(ids) - ids.n_unique() >= sampled_share * len(ids) / 2
        yield notes.LooksLikeLog((key,), _LOG if is_plain else 0.0, ("per", key))


def _guesses(plan: Plan, options: ColumnOptions) -> Iterator[Guess]:
    """Yield the guesses that the columns' roles and treatments tell of as well."""
    yield from _outcomes(plan, options)
    yield from _row_weights(plan)
    yield from _mixed_units(plan)
    yield from _missing_codes(plan)
    yield from _writers(plan)
    # Beside places or series that are fitted on alone, these columns would only describe anyway.
    if not all(each.role in ("place", "series") for each in plan.preparation.encoding.columns):
        yield from _labels(plan)
        yield from _years(plan)
        yield from _categories(plan)


def _is_open(note: Note, settled: set[str]) -> bool:
    # A codebook cannot ask for a log to be rolled up, and a leak is what it did ask for.
    if not isinstance(note, Guess) or isinstance(note, notes.LooksLikeLog | notes.LeakFitted):
        return True
    return not settled.issuperset(note.columns)


def sorted_out(
    plan: Plan, options: ColumnOptions, remarks: Iterable[Note]
) -> tuple[list[Note], list[Note]]:
    """Return the weightiest guesses that are still open, and the remarks that are left to tell."""
    settled = set(options.settled)
    always_told = [*remarks, *_unrelated(plan), *_blanks(plan), *_joints(plan), *_log(plan)]
    remarks = [note for note in always_told if _is_open(note, settled)]
    found = [*(guess for guess in _guesses(plan, options) if _is_open(guess, settled)), *remarks]
    weighty = [note for note in found if isinstance(note, Guess) and note.stake >= _LEAST_STAKE]
    first = sorted(weighty, key=lambda guess: -guess.stake)[:_MOST_GUESSES]
    return list(first), [note for note in remarks if note not in first]
