"""What a codebook's lines ask for, where they disagree with another option or with themselves."""

from collections.abc import Iterable, Mapping

from covey.tables.columns.codebook.cells import CELLS, written
from covey.tables.columns.codebook.lines import Line, Said
from covey.tables.columns.declarations import ROLES, Declaration, known_role
from covey.tables.columns.names import matches
from covey.tables.spec import ColumnOptions
from covey.wording import option

_ONLY_FOUND = ("constant", "mostly empty", "not read", "vector", "weight")  # roles
_SET_ASIDE = ("id", "date", "text")  # roles
_IN_USE = ("fitted", "describing", "held out")


def differing(said: Said, decided: Declaration) -> Said:
    """Return the cells that do not hold."""
    moot = set()
    if decided.role == "not read" or decided.use == "row weight":
        moot.update(["order", "missing_codes"])
        if said.get("role") != "id":  # An id is kept out of the report, even if it is not read.
            moot.add("role")
    if (said.get("role"), decided.role) == ("scale", "number"):  # Numbers are their own scale.
        moot.add("role")
    return {
        field: value
        for field, value in said.items()
        if field not in moot and CELLS[field].write(value) != written(decided, field)
    }


def _with_cleared(line: Line, guessed: Declaration) -> Said:
    """Return the values of a line. Where covey would have filled a cell, an empty one says no."""
    said = line.said()
    if said.get("role", "not read") != "not read":
        if "missing_codes" in line.cleared and guessed.missing_codes:
            said["missing_codes"] = ()
        if "label" in line.cleared and guessed.label:
            said["label"] = ""
    return said


def _drop_overruled(
    said: dict[str, Said], guessed: Mapping[str, Declaration], options: ColumnOptions
) -> None:
    """Drop the cells that another option sets. The guesses have followed those options."""

    def named_in(patterns: Iterable[str]) -> set[str]:
        return {name for pattern in patterns for name in matches(pattern, said)}

    def having(field: str, *values: str) -> set[str]:
        return {name for name, own in said.items() if own.get(field) in values}

    def drop(names: Iterable[str], *fields: str) -> None:
        for name in names:
            for field in fields:
                said[name].pop(field, None)

    set_aside = having("role", *_SET_ASIDE)
    with_role = named_in(options.roles)
    newly_set_aside = {name for name in with_role if guessed[name].role in _SET_ASIDE}
    drop((with_role & set_aside) | newly_set_aside, "use", "weight")
    drop(with_role, "role", "order")
    drop(named_in(options.missing_codes), "missing_codes")
    drop(named_in([*options.weights, *options.compare, *options.ignore]), "use", "weight")
    if options.row_weight:
        drop(named_in([options.row_weight]) | having("use", "row weight"), "role", "use", "weight")
    chosen = named_in(options.columns)
    drop((chosen | named_in(options.compare)) & set_aside, "role")
    if options.columns:
        drop(chosen | having("use", "fitted", "describing"), "use")
        drop(said.keys() - chosen, "weight")
    if not options.scale:
        drop(said, "weight")


def _settle_role(line: Line, said: Said, edited: Said, guessed: Declaration) -> None:
    """Drop what an edit has outdated: a role, or the order or the use that went with it."""
    role = said.get("role")
    if role and not known_role(role):
        is_fitted = said.get("use", guessed.use) == "fitted"
        if "role" in edited and (is_fitted or role not in _ONLY_FOUND):
            raise line.refusal(["role"], f"Write one of: {', '.join(ROLES)}.")
        del said["role"]

    if "order" in said and said.get("role", "scale") != "scale":
        if "role" in edited and "order" in edited:
            raise line.refusal(["role", "order"], "Only a scale has an order. Change one of them.")
        del said["role" if "order" in edited else "order"]

    role = said.get("role")
    use = said.get("use")
    if role not in _SET_ASIDE or use not in _IN_USE:
        return
    if "role" not in edited:
        del said["role"]
    elif "use" not in edited and (role, use) != ("text", "fitted"):
        said["use"] = "left out"
    elif role == "id":
        raise line.refusal(["role", "use"], "An id is always left out. Change one of them.")


def _settle_weight(line: Line, said: Said, edited: Said, guessed: Declaration) -> None:
    """Only a fitted column has a weight. One that is left over from that use is dropped."""
    if "weight" in said:
        said.setdefault("use", "fitted")
    if said.get("use") != "fitted":
        if said.pop("weight", 0) not in (0, 1) and said["use"] == guessed.use:
            raise line.refusal(["weight"], "Make the use 'fitted', or clear the weight.")
    elif said.get("weight") == 0:
        said["use"] = "describing"
        del said["weight"]
    elif "use" in edited:  # Whoever brings a column in wants it to count.
        said.setdefault("weight", 1.0)


def _require_one_row_weight(said: Mapping[str, Said], lines: Mapping[str, Line]) -> None:
    names = [name for name, own in said.items() if own.get("use") == "row weight"]
    if len(names) > 1:
        raise lines[names[1]].refusal(["use"], f"{names[0]!r} has that use too. Keep one of them.")


def asked_for(
    lines: Mapping[str, Line], guessed: Mapping[str, Declaration], options: ColumnOptions
) -> dict[str, Said]:
    """Return the cells that must hold. One that differs from covey's guess counts as edited."""
    said = {name: _with_cleared(line, guessed[name]) for name, line in lines.items()}
    _drop_overruled(said, guessed, options)
    for name, line in lines.items():
        edited = differing(said[name], guessed[name])
        _settle_role(line, said[name], edited, guessed[name])
        _settle_weight(line, said[name], edited, guessed[name])
    _require_one_row_weight(said, lines)
    return said


def asked_of_log(line: Line, edits: Said) -> Said:
    """Return what the edits mean for a column that is rolled up into others."""
    if "weight" in edits or edits.get("use") in ("fitted", "describing", "row weight"):
        raise line.refusal(
            [field for field in ("use", "weight") if field in edits and field in line.texts],
            f"With {option('per')}, that is set for the columns that are made of this one. "
            "Write the codebook with that option too.",
        )
    return edits | {"use": "ignored"} if edits.get("use") == "left out" else edits
