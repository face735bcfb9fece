"""Sorting a table's columns by the rules, and by what the user asks, and encoding them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from covey.errors import InputError
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.column_uses import (
    few_are_common,
    fitted_role,
    has_many_levels,
    outcome_role,
    require_sound,
    require_usable,
    sort_columns,
    unread_role,
)
from covey.tables.columns.declarations import Declaration
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.later_tables import require_as_fitted
from covey.tables.columns.names import by_column, columns_in
from covey.tables.columns.people import People
from covey.tables.columns.preparation import Preparation
from covey.tables.columns.roles import Role, objection, require_declared_role, usable_role
from covey.tables.columns.row_weights import require_row_weights
from covey.tables.columns.subjects import (
    TEXT,
    choose_subject,
    fit_role,
    is_free_text,
    main_text,
    measurements,
    roles_beside,
    vector_roles,
)
from covey.tables.read.column_types import Verbatim
from covey.tables.read.profiling import TableProfile, profile_table
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedType
from covey.tables.read.typed_rows import Resources
from covey.tables.read.vectors import is_number_list
from covey.tables.spec import ColumnOptions
from covey.wording import option

_LIGHTEST, _HEAVIEST = 1e-6, 1e6  # Beyond them, float32 would lose the lighter columns.


@dataclass(frozen=True)
class ChosenColumns:
    profile: TableProfile
    roles: dict[str, Role]
    names: list[str]  # of those that are fitted on, in the order that the user knows
    fitted: Encoding
    weights: dict[str, float]  # that the user gave
    outcomes: Encoding
    describing: Encoding
    text: str | None
    matched: list[str]
    ignored: Sequence[str]
    people: People


def choose_columns(
    table: Table,
    preparing: ColumnOptions,
    resources: Resources,
    declared: Mapping[str, Declaration],
    frozen: Preparation | None,
) -> ChosenColumns:
    """`frozen`, a saved model's preparation, settles which are fitted on."""
    chooser = _Chooser(table, _by_name(table, preparing), declared, frozen)
    chooser.read(resources)
    chooser.hold_out()
    chooser.sort()
    if frozen:
        chooser.keep_to(frozen)
    else:
        chooser.weigh()
        chooser.require_something_to_fit()
    return chooser.encoded()


def _by_name(table: Table, preparing: ColumnOptions) -> ColumnOptions:
    """With each pattern's columns. One that is fitted on gives way to those set aside by name."""
    columns, ignore, compare = (
        columns_in(table, given)
        for given in (preparing.columns, preparing.ignore, preparing.compare)
    )
    aside = dict.fromkeys(compare, "held out to compare")
    if weight := preparing.row_weight:
        table.require_columns([weight])
        aside[weight] = "the weight of the rows"
    for name in (name for name in preparing.columns if name in aside and name not in ignore):
        raise InputError(f"{name!r} cannot be both fitted on and {aside[name]}.")
    return replace(preparing, columns=columns, ignore=ignore, compare=compare)


class _Chooser:
    """The steps of `choose_columns`, which come in the order that they are written in."""

    def __init__(
        self,
        table: Table,
        preparing: ColumnOptions,
        declared: Mapping[str, Declaration],
        frozen: Preparation | None,
    ) -> None:
        self.table, self.preparing, self.declared, self.frozen = table, preparing, declared, frozen
        aside = {*preparing.ignore, *preparing.compare, preparing.row_weight}
        offered = preparing.columns or table.schema.names
        self.candidates = [name for name in offered if name not in aside]
        if frozen:
            self.candidates = list(dict.fromkeys([*self.candidates, *frozen.encoding.names]))
        self.named = self.candidates if preparing.columns else []
        self.roles = {name: unread_role(table, name, preparing) for name in table.schema.names}
        self.weights: dict[str, float] = {}

    def _role_of(self, name: str) -> str | None:
        return self.declared[name].role if name in self.declared else None

    def read(self, resources: Resources) -> None:
        table, preparing, weight = self.table, self.preparing, self.preparing.row_weight
        self.wanted: dict[str, WantedType] = {
            name: self.declared[name].wanted_type(table, name) if name in self.declared else None
            for name in [*self.candidates, *preparing.compare]
        }
        self.wanted |= {weight: None} if weight else {}
        as_fitted = self.frozen.wanted_types if self.frozen else {}
        self.wanted |= as_fitted
        asked_for = {*self.named, *preparing.compare, *as_fitted}
        # What is asked for is read as dates if it looks like them, unless its role says otherwise.
        asked_for = {name for name in asked_for if self._role_of(name) in (None, "date")}
        look = bool(self.named) or preparing.subjects
        self.profile = profile_table(table, self.wanted, resources, asked_for, find_vectors=look)
        require_as_fitted(self.profile, as_fitted)
        if weight:
            require_row_weights(self.profile, weight)
            self.roles[weight] = Role("weight", f"named in {option('row_weight')}")

        undeclared = [name for name in self.candidates if not self._role_of(name)]
        self.vectors = vector_roles(
            self.profile, undeclared, preparing.scale and preparing.subjects
        )
        self.samples: dict[str, ColumnSample] = {}
        for name in self.profile.sample.schema.names:
            if name not in self.vectors and not is_number_list(table.schema.field(name).type):
                about = not preparing.scale, self.samples, self.declared.get(name)
                self.samples[name] = ColumnSample(self.profile, name, *about)
        for name in filter(self.samples.__contains__, self.wanted):
            require_declared_role(self.samples[name])
        for pattern in preparing.missing_codes:
            names = [name for name in columns_in(table, [pattern]) if name in self.wanted]
            if names and self.profile.ranges.keys().isdisjoint(names):
                raise InputError(f"{names[0]!r} holds no numbers, so it has no missing codes.")
        self.offered = [self.samples[name] for name in self.candidates if name in self.samples]
        self.texts = list(filter(self._is_text, self.offered))

    def _is_text(self, column: ColumnSample) -> bool:
        role = column.declared.role
        return role == "text" if role else is_free_text(column, bool(self.named))

    def hold_out(self) -> None:
        samples, compare = self.samples, self.preparing.compare
        self.matched = [name for name in compare if has_many_levels(samples.get(name))]
        shown = [n for n in compare if n not in self.matched or few_are_common(samples[n])]
        for name in (name for name in shown if name not in self.vectors):
            require_usable(self.profile, name, samples.get(name), words_will_do=True)
        reason = f"held out with {option('compare')}"
        self.roles |= dict.fromkeys(self.matched, Role("category", reason))
        self.outcomes = [samples[name] for name in shown]
        for outcome in self.outcomes:
            self.roles[outcome.name] = replace(outcome_role(outcome), reason=reason)

    def sort(self) -> None:
        """Into those that are fitted on, and those that describe the groups."""
        self.text = main_text(self.texts)
        self.fitted: list[ColumnSample]
        self.describing: list[ColumnSample] = []
        if self.named:
            self._take_named()
        else:
            self._take_usable()

    def _embedded(self, names: Sequence[str]) -> list[ColumnSample]:
        return [self.samples.get(n) or ColumnSample(self.profile, n, True, {}) for n in names]

    def _take_named(self) -> None:
        scale, texts = self.preparing.scale, self.texts
        for name in self.named:
            if self._role_of(name) == "id":
                raise InputError(f"{name!r} cannot be both fitted on and an id.")
            if name not in self.vectors and self.samples.get(name) not in texts:
                require_usable(self.profile, name, self.samples.get(name), scale)
        self.roles |= {c.name: TEXT if c in texts else fitted_role(c, scale) for c in self.offered}
        self.roles |= self.vectors
        self.text = self.text or next(iter(texts), None)
        self.fitted = self._embedded(self.named)

    def _take_usable(self) -> None:
        roles, texts, text, preparing = self.roles, self.texts, self.text, self.preparing
        held = [self.samples[name] for name in preparing.compare]
        fitted, describing = sort_columns(self.table, self.offered, held, roles, preparing.scale)
        roles |= self.vectors
        subject = []
        if self.frozen:
            subject = self.frozen.encoding.names if self.frozen.directional else []
        elif preparing.subjects:
            others = measurements([roles[c.name] for c in (*fitted, *describing) if c not in texts])
            subject = choose_subject(self.profile, self.vectors, text, others)
        unused = [c for c in texts if roles[c.name] == objection(c) and c.filled.mean() >= 0.5]
        roles |= roles_beside(subject, self.vectors, unused, text)
        self.fitted, self.describing = fitted, describing
        if subject:
            self.fitted = [column for column in fitted if column is not text]
            self.describing = [column for column in describing if column is not text]
            self._only_describe(self.fitted, "used to describe the groups")
            self.fitted = self._embedded(subject)
        else:
            self.text = None

    def _only_describe(self, columns: list[ColumnSample], reason: str) -> None:
        for column in columns:
            self.roles[column.name] = replace(self.roles[column.name], reason=reason)
        words = {*self.vectors, *(column.name for column in self.texts)}
        self.describing = [*(c for c in columns if c.name not in words), *self.describing]
        moved = set(columns)
        self.fitted = [column for column in self.fitted if column not in moved]

    def _also_fit(self, columns: list[ColumnSample]) -> None:
        moved = set(columns)
        self.describing = [column for column in self.describing if column not in moved]
        positions = {name: at for at, name in enumerate(self.candidates)}
        self.fitted = sorted([*self.fitted, *columns], key=lambda column: positions[column.name])

    def _leave_out_weightless(self, weights: Mapping[str, float]) -> None:
        weightless = [column for column in self.fitted if weights.get(column.name) == 0]
        self._only_describe(weightless, "given a weight of 0, and used to describe the groups")

    def keep_to(self, frozen: Preparation) -> None:
        names = set(frozen.encoding.names)
        given = by_column(self.table, self.preparing.weights)
        self.weights = {name: weight for name, weight in given.items() if weight and name in names}
        self._leave_out_weightless(given)
        others = [column for column in self.fitted if column.name not in names]
        self._only_describe(others, "used to describe the groups")
        self.describing = [column for column in self.describing if column.name not in names]
        self.fitted = self._embedded([name for name in self.candidates if name in names])
        for column in frozen.encoding.columns:
            role = self.roles[column.name]
            if role.name != column.role or not role.encoder or "describe" in role.reason:
                self.roles[column.name] = Role.of(type(column), "as in the model")

    def weigh(self) -> None:
        """A weight brings in a column that would only describe the groups, and 0 takes one out."""
        reached = set[str]()
        for pattern, weight in self.preparing.weights.items():
            if weight != 0 and not _LIGHTEST <= weight <= _HEAVIEST:
                raise InputError(
                    f"The weight of {pattern!r} must be 0, or from {_LIGHTEST:f} to "
                    f"{_HEAVIEST:,.0f}; not {weight:g}."
                )
            reached |= self._reached_by(pattern)
        given = by_column(self.table, self.preparing.weights)
        given = {name: weight for name, weight in given.items() if name in reached}
        brought = [column for column in self.describing if given.get(column.name)]
        self.roles |= {column.name: usable_role(column) for column in brought}
        self._also_fit(brought)
        self._leave_out_weightless(given)
        self.weights = {name: weight for name, weight in given.items() if weight}
        if self.weights and not self.preparing.scale:
            raise InputError(
                f"{option('scale', False)} uses the numbers as given, so they cannot be weighted."
            )

    def _reached_by(self, pattern: str) -> set[str]:
        """Its fitted columns or, if it has none, those that describe the groups."""
        names = columns_in(self.table, [pattern])
        for columns in (self.fitted, self.describing):
            if found := {column.name for column in columns}.intersection(names):
                return found
        raise InputError(
            f"{names[0]!r} cannot be weighted, since it is not fitted on "
            f"({self.roles[names[0]].reason})."
        )

    def require_something_to_fit(self) -> None:
        preparing, roles = self.preparing, self.roles
        if preparing.text_model and not any(roles[column.name] is TEXT for column in self.fitted):
            raise InputError(
                f"{option('text_model')} embeds a text, but none is fitted on. "
                f"Name the text's column with {option('columns')}."
            )
        if not self.fitted:
            listed = ", ".join(f"{name} ({role.reason})" for name, role in list(roles.items())[:6])
            raise InputError(
                f"{self.table.name} has no usable column{' of numbers' * (not preparing.scale)}: "
                f"{listed}. Name some with {option('columns')} to fit on them all the same."
            )

    def _encoding(self, columns: list[ColumnSample]) -> Encoding:
        about = self.vectors, self.preparing.text_model, self.people
        return Encoding(tuple(fit_role(self.roles[c.name], c, *about) for c in columns))

    def encoded(self) -> ChosenColumns:
        fitted, vectors, profile, text = self.fitted, self.vectors, self.profile, self.text
        for column in (*([] if self.frozen else fitted), *self.outcomes):
            if column.name not in vectors:
                strict = not self.preparing.scale and column not in self.outcomes
                require_sound(column, strict)
        names = [column.name for column in fitted]
        if not (self.preparing.keep_order or self.frozen):
            # Random draws fall column by column, so moving a column could change the groups found.
            fitted.sort(key=lambda c: (0.0 if c.name in vectors else c.fingerprint, c.name))
        in_use = {c.name for c in (*fitted, *self.outcomes, *self.describing, *self.texts)}
        in_use |= {*self.matched, *(n for n, own in self.declared.items() if own.role)}
        ids = [name for name, role in self.roles.items() if role.name == "id"]
        unused = [
            name
            for name, role in self.roles.items()
            if role.name in ("text", "not read", "mostly empty") and name not in in_use
        ]
        self.people = People(profile, ids, unused)
        used = self.frozen.encoding if self.frozen else self._encoding(fitted)
        held_out, shown = self._encoding(self.outcomes), self._encoding(self.describing)
        self.samples.clear()  # Each refers to the others, which would keep them all in memory.
        if text and text.name in names and text.name not in profile.types:
            # Free text is not kept on the first pass, since few tables are fitted on it.
            wanted, compare = self.wanted | {text.name: Verbatim}, self.preparing.compare
            profile = profile_table(
                self.table, wanted, profile.resources, compare, find_vectors=True
            )
        explains = text.name if text else None
        return ChosenColumns(
            profile,
            self.roles,
            names,
            used,
            self.weights,
            held_out,
            shown,
            explains,
            self.matched,
            self.preparing.ignore,
            self.people,
        )
