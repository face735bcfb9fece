"""Noticing a long table that has a row for each id and period, and so could become a series."""

import itertools

import polars as pl

from covey.tables.columns.plan import Plan
from covey.tables.describe.joint.notes import LooksLikePanel

# Judgements.
_FEWEST_IDS = 10
_FEWEST_PERIODS = 6
_NEARLY_FULL = 0.8  # of the pairs of an id and a period
_MOST_TRIED = 10  # columns of either kind


def _counts(plan: Plan, roles: tuple[str, ...], fewest: int) -> dict[str, int]:
    """Return the number of different values in each column of these roles that has enough."""
    sample = plan.profile.sample
    names = [name for name in sample.schema.names if plan.roles[name].name in roles]
    counts = {name: pl.Series(sample[name]).n_unique() for name in names[:_MOST_TRIED]}
    return {name: count for name, count in counts.items() if count >= fewest}


def panel_in(plan: Plan) -> LooksLikePanel | None:
    """Return an id and a date that together tell the rows apart, if most pairs of them have one."""
    profile = plan.profile
    periods = _counts(plan, ("date",), _FEWEST_PERIODS)
    if not periods:
        return None
    ids = _counts(plan, ("id", "category", "text"), _FEWEST_IDS)
    for key, when in itertools.product(ids, periods):
        n_pairs = ids[key] * periods[when]
        if _NEARLY_FULL * n_pairs <= profile.n_rows <= n_pairs:
            pairs = pl.DataFrame(profile.sample.select([key, when]))
            if pairs.n_unique() == len(pairs):
                return LooksLikePanel(key, when)
    return None
