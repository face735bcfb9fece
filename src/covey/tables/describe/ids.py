"""What a table's ids say of its rows: what one row is, what names it, and whether it is a log's."""

import polars as pl

from covey.tables import vocabulary
from covey.tables.columns.names import name_words
from covey.tables.columns.plan import Plan
from covey.tables.option_values import file_name
from covey.tables.read.numbers import is_missing
from covey.wording import plural

# Judgements, all of them.
_REPEATS = 0.1  # of the rows, for a table to look like a log
_LEAST_IDS = 30  # Fewer are more likely shops or regions than those who are to be grouped.
_OWN_TEXTS = 0.2  # different texts for each row, above which they are no catalogue's
_PEOPLE = vocabulary.NAMES["person"]
_THINGS = vocabulary.NAMES["thing"] | vocabulary.NAMES["named"]
_NOUNS = _PEOPLE | _THINGS
_NAMING_ROLES = ("id", "text", "not read")
_MOST_NAMED = 5000  # rows. Nobody reads a longer list of members.
_LONGEST_NAME = 40  # characters, on average


def _tells_rows_apart(plan: Plan, name: str) -> bool:
    if plan.roles[name].name not in _NAMING_ROLES:
        return False
    cells = pl.Series(plan.profile.sample[name])
    return cells.n_unique() == len(cells)


def _noun_in(name: str) -> str | None:
    """Return "customer" for a column such as customer, customer_id or customer_name."""
    words = name_words(name)
    nouns = [word for word in words if word in _NOUNS]
    names_them = words[-1] in ("id", "no", "number", "#", "name", *nouns)
    return nouns[0] if nouns and names_them else None


def noun_for_rows(plan: Plan) -> str:
    """Return "customer" if each row has its own customer_id, or the table is mall_customers.csv."""
    for name in plan.profile.sample.schema.names:
        if (noun := _noun_in(name)) and _tells_rows_apart(plan, name):
            return noun
    stem = file_name(plan.profile.table.name).partition(".")[0]
    last_words = name_words(stem)[-1:]
    nouns = [noun for noun in _NOUNS if plural(noun) in last_words]
    return nouns[0] if nouns and not repeated_id(plan) else "row"


def _holds_names(cells: pl.Series) -> bool:
    """Return whether most cells are a few words, and so neither codes nor sentences."""
    if cells.dtype != pl.String:
        return False
    are_words = cells.str.contains(r"^\p{L}[^\d@]*$").to_numpy()
    lengths = cells.str.len_chars().fill_null(0).to_numpy()
    return bool((are_words == 1).mean() > 0.5 and lengths.mean() <= _LONGEST_NAME)


def naming_column(plan: Plan, noun: str) -> str | None:
    """Return a column that has a name for each row, unless the rows are many or are people."""
    if noun in _PEOPLE or plan.profile.n_rows > _MOST_NAMED:
        return None
    sample = plan.profile.sample
    unused = set(sample.schema.names).difference(plan.fitted, plan.ignored)
    unique = [name for name in plan.roles if name in unused and _tells_rows_apart(plan, name)]
    worded = (name for name in unique if _holds_names(pl.Series(sample[name])))
    numbered = (name for name in unique if _noun_in(name) in _THINGS)
    return next(worded, None) or next(numbered, None)


def _ids(plan: Plan) -> list[str]:
    """Return the ids of people, or else all. An order's or a product's may repeat beside them."""
    sampled = plan.profile.sample.schema.names
    words = {n: name_words(n) for n in sampled if plan.roles[n].name in _NAMING_ROLES}
    ids = [name for name, own in words.items() if own[-1] == "id" or own[0] == "id"]
    people = [
        name
        for name, own in words.items()
        if {*_PEOPLE, "cust"}.intersection(word.removesuffix("id") for word in own)
        and (len(own) == 1 or name in ids or plan.roles[name].name == "id")
    ]
    return people or ids


def _rows_have_own_texts(plan: Plan) -> bool:
    """Return whether the rows are texts or vectors to be grouped, and not a log's product names."""
    if not plan.preparation.directional:
        return False
    if plan.text not in plan.fitted:
        return True
    texts = pl.Series(plan.profile.sample[plan.text])
    return texts.n_unique() > _OWN_TEXTS * len(texts)


def repeated_id(plan: Plan) -> str | None:
    """Return the id to roll up by, if no id tells the table's rows apart, and one repeats."""
    profile = plan.profile
    distinct = {}
    if plan.preparation.roll_up or _rows_have_own_texts(plan):
        return None
    for name in _ids(plan):
        cells = pl.Series(profile.sample[name]).cast(pl.String).drop_nulls()
        cells = cells.filter(~is_missing(cells))
        # A sample of the rows shows about that share of the repeats.
        repeats = len(cells) - cells.n_unique()
        if repeats <= _REPEATS * len(cells) * profile.sample.num_rows / profile.n_rows:
            return None
        distinct[name] = cells.n_unique()
    if max(distinct.values(), default=0) < _LEAST_IDS:
        return None
    return max(distinct, key=distinct.__getitem__)
