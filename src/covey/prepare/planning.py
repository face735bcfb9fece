"""Deciding which columns are fitted on, which describe the groups, and which are left out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.io.column_types import Numbers, Verbatim
from covey.io.profiling import TableProfile, profile_table
from covey.io.table import Table
from covey.io.type_choice import WantedType
from covey.io.typed_rows import Resources
from covey.io.vectors import is_number_list
from covey.prepare.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder
from covey.prepare.column_sample import ColumnSample
from covey.prepare.encoding import Encoding
from covey.prepare.leaks import leak
from covey.prepare.level_encoders import CategoryEncoder
from covey.prepare.platforms import platform_columns
from covey.prepare.preparation import Preparation, fit_preparation
from covey.prepare.roles import CODE_WORDS, NUMBER, Role, objection, usable_role
from covey.prepare.subjects import (
    TEXT,
    choose_subject,
    fit_role,
    is_free_text,
    main_text,
    measurements,
    roles_beside,
    vector_roles,
)
from covey.wording import option

_ANSWERS = ChoicesEncoder, ScaleEncoder, TickBoxEncoder  # as telling as numbers
_LARGEST = 1e150  # Squares of larger values overflow.
MOST_OUTCOME_LEVELS = 12  # that are shown one by one; a judgement
_FEW_OUTCOMES = 5  # An outcome with no more whole numbers is shown one by one; a judgement.


@dataclass(frozen=True)
class PrepareOptions:
    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    compare: Sequence[str] = ()
    scale: bool = True
    pca: float | None = None
    whiten: bool = False
    text_model: str | None = None  # a sentence model's name or folder
    subjects: bool = True  # whether a table that is mainly a text or a vector is fitted on it alone
    keep_order: bool = False  # Otherwise the prepared columns take one that their values decide.


@dataclass(frozen=True)
class Plan:
    profile: TableProfile
    roles: dict[str, Role]  # of every column; the reason says why, if it is left out
    fitted: list[str]  # in the order that the user knows, which need not be the preparation's
    preparation: Preparation
    outcomes: Encoding
    describing: Encoding  # columns that are not fitted on
    text: str | None = None  # the column whose words name the groups
    matched: Sequence[str] = ()  # held-out columns of many levels

    @property
    def left_out(self) -> dict[str, str]:
        fitted = set(self.fitted)
        return {name: role.reason for name, role in self.roles.items() if name not in fitted}


@dataclass(frozen=True)
class _Columns:
    profile: TableProfile
    roles: dict[str, Role]
    names: list[str]
    fitted: Encoding
    outcomes: Encoding
    describing: Encoding
    text: str | None
    matched: list[str]


def plan_table(table: Table, preparing: PrepareOptions, resources: Resources) -> Plan:
    chosen = _choose_columns(table, preparing, resources)
    encodings = chosen.fitted, chosen.outcomes, chosen.describing
    profile = chosen.profile.thinned(sum(len(each.features) for each in encodings))
    directional = preparing.subjects and all(column.embedded for column in chosen.fitted.columns)
    scale = preparing.scale and not directional
    preparation = fit_preparation(profile, chosen.fitted, scale, preparing.pca, preparing.whiten)
    return Plan(
        profile,
        chosen.roles,
        chosen.names,
        preparation,
        *encodings[1:],
        chosen.text,
        chosen.matched,
    )


def _choose_columns(table: Table, preparing: PrepareOptions, resources: Resources) -> _Columns:
    table.require_columns([*preparing.columns, *preparing.ignore, *preparing.compare])
    named = [name for name in dict.fromkeys(preparing.columns) if name not in preparing.ignore]
    compare = list(dict.fromkeys(preparing.compare))
    if both := [name for name in compare if name in named]:
        raise InputError(f"{both[0]!r} cannot be both fitted on and held out to compare.")
    candidates = named if preparing.columns else table.schema.names
    candidates = [name for name in candidates if name not in (*preparing.ignore, *compare)]
    wanted: dict[str, WantedType] = dict.fromkeys([*candidates, *compare])
    look = bool(named) or preparing.subjects
    profile = profile_table(table, wanted, resources, {*named, *compare}, find_vectors=look)
    vectors = vector_roles(profile, candidates, preparing.scale and preparing.subjects)
    samples: dict[str, ColumnSample] = {}
    for name in profile.sample.schema.names:
        if name not in vectors and not is_number_list(table.schema.field(name).type):
            samples[name] = ColumnSample(profile, name, not preparing.scale, samples)
    texts = [c for c in map(samples.get, candidates) if c and is_free_text(c, bool(named))]
    matched = [name for name in compare if _has_many_levels(samples.get(name))]
    compare = [name for name in compare if name not in matched or _few_are_common(samples[name])]
    for name in (*named, *compare):
        if name not in vectors and not (named and samples.get(name) in texts):
            _require_usable(profile, name, samples.get(name), preparing.scale or name in compare)

    roles = {name: _unread_role(table, name, preparing) for name in table.schema.names}
    roles |= dict.fromkeys(matched, Role("category", f"held out with {option('compare')}"))
    outcomes = [samples[name] for name in compare]
    for outcome in outcomes:
        roles[outcome.name] = replace(
            _outcome_role(outcome), reason=f"held out with {option('compare')}"
        )
    offered = [samples[name] for name in candidates if name in samples]
    if named:
        fitted, describing = offered, list[ColumnSample]()
        roles |= {c.name: TEXT if c in texts else _fitted_role(c, preparing.scale) for c in offered}
    else:
        held = [samples[name] for name in dict.fromkeys([*compare, *matched])]
        fitted, describing = _sort_columns(table, offered, held, roles, preparing.scale)
    roles |= vectors
    text = main_text(texts) or (texts[0] if named and texts else None)
    subject = list(vectors) if named else []
    if preparing.subjects and not named:
        others = measurements([roles[c.name] for c in (*fitted, *describing) if c not in texts])
        subject = choose_subject(profile, vectors, text, others)
    if not named:
        unused = [c for c in texts if roles[c.name] == objection(c) and c.filled.mean() >= 0.5]
        roles |= roles_beside(subject, vectors, unused, text)
    embedded = [samples.get(name) or ColumnSample(profile, name, True, {}) for name in subject]
    if named:
        fitted = sorted([*fitted, *embedded], key=_position_in(named))
    elif subject:
        for column in (column for column in fitted if column is not text):
            roles[column.name] = replace(roles[column.name], reason="used to describe the groups")
        fitted, describing = embedded, [c for c in (*fitted, *describing) if c is not text]
    if preparing.text_model and not any(roles[column.name] is TEXT for column in fitted):
        raise InputError(
            f"{option('text_model')} embeds a text, but none is fitted on. "
            f"Name the text's column with {option('columns')}."
        )
    if not fitted:
        listed = ", ".join(f"{name} ({role.reason})" for name, role in list(roles.items())[:6])
        raise InputError(
            f"{table.name} has no usable column{' of numbers' * (not preparing.scale)}: {listed}. "
            f"Name some with {option('columns')} to fit on them all the same."
        )
    for column in (column for column in (*fitted, *outcomes) if column.name not in vectors):
        _require_sound(column, strict=not preparing.scale and column not in outcomes)

    def encoding(chosen: list[ColumnSample]) -> Encoding:
        return Encoding(
            tuple(fit_role(roles[c.name], c, vectors, preparing.text_model) for c in chosen)
        )

    names = [column.name for column in fitted]
    if not preparing.keep_order:
        # Random draws fall column by column, so moving a column could change the groups found.
        fitted.sort(key=lambda c: (0.0 if c.name in vectors else c.fingerprint, c.name))
    used, held_out, shown = map(encoding, (fitted, outcomes, describing))
    samples.clear()  # Each refers to the others, which would keep them all in memory.
    if text and text.name in names and text.name not in profile.types:
        # Free text is not kept on the first pass, since few tables are fitted on it.
        wanted[text.name] = Verbatim
        profile = profile_table(table, wanted, resources, {*compare, *matched}, find_vectors=True)
    explains = text.name if text and (named or subject) else None
    return _Columns(profile, roles, names, used, held_out, shown, explains, matched)


def _sort_columns(
    table: Table,
    offered: list[ColumnSample],
    outcomes: list[ColumnSample],
    roles: dict[str, Role],
    scale: bool,
) -> tuple[list[ColumnSample], list[ColumnSample]]:
    """Those to fit on, and those that describe the groups. Each gets its entry in `roles`."""
    usable = []
    for column in offered:
        excluded = _exclusion(column, outcomes, scale)
        roles[column.name] = excluded or _fitted_role(column, scale)
        if not excluded:
            usable.append(column)
    added = platform_columns(table.schema.names)
    answers = [column for column in usable if column.name not in added]
    describing = _describing(answers, roles, scale)
    for column in describing:
        roles[column.name] = replace(
            roles[column.name], reason="a category, used to describe the groups"
        )
    fitted = [column for column in answers if column not in describing]
    for column in (column for column in usable if column.name in added):
        reason = f"added by {added[column.name]}, and no answer"
        roles[column.name] = replace(roles[column.name], reason=reason)
        describing += [column] * (roles[column.name].name in ("flag", "category"))
    return fitted, describing


def _position_in(names: list[str]) -> Callable[[ColumnSample], int]:
    positions = {name: at for at, name in enumerate(names)}
    return lambda column: positions[column.name]


def _has_many_levels(column: ColumnSample | None) -> bool:
    """Whole numbers are levels only if their name says so."""
    if column is None or column.name not in column.profile.types or column.choice_separator:
        return False
    levelled = not column.numeric or (column.whole and column.name_words[-1] in CODE_WORDS)
    return levelled and MOST_OUTCOME_LEVELS < column.n_distinct <= column.filled.sum() / 2


def _few_are_common(column: ColumnSample) -> bool:
    """Whether the levels that are shown one by one hold most of the rows."""
    shown = sum(level.count for level in column.common_levels[:MOST_OUTCOME_LEVELS])
    return bool(2 * shown > column.filled.sum())


def _require_usable(
    profile: TableProfile, name: str, column: ColumnSample | None, words_will_do: bool
) -> None:
    if column is None or name not in profile.types:
        problem = f"holds {profile.table.schema.field(name).type}, neither numbers nor categories"
    elif not column.filled.any():
        problem = "is empty"
    elif not (column.numeric or words_will_do):
        problem = f"is text, and {option('scale', False)} takes only numbers"
    elif not column.numeric and not (
        column.choice_separator or any(level.count > 1 for level in column.common_levels)
    ):
        problem = "is text in which no value is common, so it says nothing about groups"
    else:
        return
    raise InputError(f"Column {name!r} of {profile.table.name} {problem}.")


def _require_sound(column: ColumnSample, strict: bool) -> None:
    if not column.numeric:
        return
    profile, largest = column.profile, max(column.numbers[[0, -1]], key=abs)
    if column.read_as is Numbers:
        profile.require_clear_mark(column.name)
    if strict:
        profile.require_only_numbers(column.name)
    if abs(largest) > _LARGEST:
        raise InputError(
            f"Column {column.name!r} of {profile.table.name} has {largest:g}, which is too large: "
            "its square overflows."
        )


def _unread_role(table: Table, name: str, preparing: PrepareOptions) -> Role:
    if name in preparing.ignore:
        return Role("not read", f"named in {option('ignore')}")
    if preparing.columns:
        return Role("not read", f"not among {option('columns')}")
    return Role("text", f"holds {table.schema.field(name).type}")


def _outcome_role(column: ColumnSample) -> Role:
    few = column.whole and 2 < column.n_distinct <= _FEW_OUTCOMES
    return Role.of(CategoryEncoder, "few values") if few else usable_role(column)


def _exclusion(column: ColumnSample, outcomes: list[ColumnSample], scale: bool) -> Role | None:
    against = objection(column)
    if against and against.name == "constant" and column.numeric and not scale:
        return None  # It changes no Euclidean distance, but it does change a cosine.
    if against is None or against.name in ("mostly empty", "text"):
        for outcome in outcomes:
            if reason := leak(column, outcome):
                return Role((against or usable_role(column)).name, reason)
    return against


def _fitted_role(column: ColumnSample, scale: bool) -> Role:
    role = usable_role(column)
    # Any two numbers are a flag only if they may be made 0 and 1.
    as_given = column.numeric and not scale and column.numbers[:3].tolist() != [0, 1]
    return NUMBER if as_given and column.read_as is Numbers else role


def _describing(
    usable: list[ColumnSample], roles: dict[str, Role], scale: bool
) -> list[ColumnSample]:
    """Beside enough numbers a category describes the groups. Fitted on, it would dictate them."""
    if not scale:
        return [column for column in usable if not column.numeric]
    categories = [column for column in usable if roles[column.name].encoder is CategoryEncoder]
    answers = {c for c in usable if roles[c.name].encoder in _ANSWERS}
    words = {*categories, *(column for column in usable if not column.numeric)} - answers
    measurements = len(answers) + sum(roles[column.name].name == "number" for column in usable)
    return categories if len(words) <= measurements else []
