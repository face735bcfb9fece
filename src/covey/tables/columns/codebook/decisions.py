"""What a plan makes of each column, in the terms of a codebook."""

from covey.tables.columns import notes
from covey.tables.columns.declarations import Declaration, DeclaredUse
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.plan import Plan
from covey.tables.columns.roles import Role
from covey.tables.read.column_types import Dates


def _uses(plan: Plan) -> dict[str, DeclaredUse]:
    uses: dict[str, DeclaredUse] = {name: role.use for name, role in plan.roles.items()}
    uses |= {name: "ignored" for name in plan.ignored if uses[name] == "left out"}
    if plan.row_weight:
        uses[plan.row_weight] = "row weight"
    return uses


def _role(role: Role, encoder: Encoder | None, own: Declaration) -> str:
    if encoder and encoder.reads is Dates:  # It is fitted on as a number of days.
        return "date"
    return "id" if own.role == "id" and role.name == "not read" else role.name


def _missing_codes(role: Role, encoder: Encoder | None, own: Declaration) -> tuple[float, ...]:
    if own.value_labels and own.missing_codes is not None:  # Its cells may be read as labels.
        return own.missing_codes
    if encoder:
        return encoder.missing_codes
    if isinstance(role.reason, notes.MostlyEmpty):
        return role.reason.missing_codes
    return own.missing_codes or ()


def _total(role: Role, encoder: Encoder | None, own: Declaration) -> bool | None:
    """Return None where the question does not arise."""
    if encoder is None:
        return own.total
    is_amount = encoder.is_amount and role.name == "number"
    return bool(role.total) if is_amount or own.total is not None else None


def decisions(plan: Plan) -> dict[str, Declaration]:
    """Return all that was decided of each column, whether it was declared or guessed."""
    encodings = (plan.preparation.encoding, plan.outcomes, plan.describing)
    encoders = {part.name: part for each in encodings for part in each.parts}
    uses = _uses(plan)
    decided = {}
    for name, role in plan.roles.items():
        own = plan.declared.get(name, Declaration())
        encoder = encoders.get(name)
        found_order = encoder.levels if encoder and encoder.role == role.name == "scale" else ()
        decided[name] = Declaration(
            role=_role(role, encoder, own),
            order=own.order or found_order,
            missing_codes=tuple(sorted(_missing_codes(role, encoder, own))),
            label=own.label or "",
            total=_total(role, encoder, own),
            use=uses[name],
            weight=plan.column_weights.get(name, 1.0) if role.use == "fitted" else None,
        )
    return decided
