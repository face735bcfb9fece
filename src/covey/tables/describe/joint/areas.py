"""Naming groups of places after a column of towns or regions."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.sources.globe import to_places
from covey.tables import vocabulary
from covey.tables.columns.names import name_words
from covey.tables.columns.plan import Plan
from covey.tables.columns.words import as_words
from covey.tables.describe.joint.notes import InAreas
from covey.tables.describe.joint.rows import JointRows
from covey.tables.privacy import too_few
from covey.tables.read.arrow import is_text

_SIDES = ("north", "north-east", "east", "south-east", "south", "south-west", "west", "north-west")
_OF_PERSONS = vocabulary.NAMES["personal"] - {"name"} | vocabulary.NAMES["person"]
# Judgements.
_COMPACT = 0.25  # of the variance of the places, that may lie within a column's values
_MOST_NAMED = 3  # areas in a name
_ENOUGH = 0.8  # of a group, that the areas in its name should hold
_LEAST_SHARE = 0.1  # of a group, for an area to be named beyond those
_LONGEST_NAME = 40  # characters


@dataclass(frozen=True)
class _Areas:
    """A column of words, for the rows that have a place."""

    names: list[str]
    codes: Array  # (n,) the position of each row's name, or -1


def _is_compact(codes: Array, vectors: Array) -> bool:
    """Return whether rows that share a value lie near each other, as those of a town do."""
    known = codes >= 0
    counts = np.bincount(codes[known])
    freedom = np.count_nonzero(known) - np.count_nonzero(counts)
    if known.mean() < 0.5 or 2 * freedom < np.count_nonzero(known) or len(counts) < 2:
        return False
    sums = np.column_stack([np.bincount(codes[known], axis) for axis in vectors[known].T])
    means = sums / np.maximum(counts, 1)[:, None]
    within = np.square(vectors[known] - means[codes[known]]).sum() / freedom
    return bool(within <= _COMPACT * vectors.var(axis=0).sum())


def _columns_of_areas(plan: Plan, rows: JointRows, vectors: Array) -> Iterator[_Areas]:
    sample = plan.profile.sample
    for field in sample.schema:
        name = field.name
        role = plan.roles[name]
        is_set_aside = name in plan.ignored or role.name in ("id", "date") or role.use == "held out"
        is_numbers = name in plan.profile.ranges
        if is_set_aside or is_numbers or not is_text(field.type) or name.startswith("cluster"):
            continue
        if not _OF_PERSONS.isdisjoint(name_words(name)):
            continue
        words = as_words(sample[name]).gather(rows.positions)
        # A column that nobody asked for has no type, and may hold numbers or dates.
        words = words.set(~words.str.contains(r"\p{L}").fill_null(False), None)
        names = words.drop_nulls().unique().sort()
        codes = (words.rank("dense").cast(pl.Int64) - 1).fill_null(-1).to_numpy()
        if _is_compact(codes, vectors):
            yield _Areas([text[:_LONGEST_NAME] for text in names], codes)


def _name(areas: _Areas, rows: JointRows, group: int) -> tuple[InAreas | None, float]:
    """Return the group's main areas, and how well they fit it: their Jaccard overlap with it."""
    members = rows.members[group]
    codes = areas.codes[members]
    counts = np.bincount(codes[codes >= 0], minlength=len(areas.names))
    chosen: list[int] = []
    for code in np.argsort(-counts, kind="stable")[:_MOST_NAMED].tolist():
        has_enough = counts[chosen].sum() >= _ENOUGH * len(members)
        is_minor = counts[code] < _LEAST_SHARE * len(members)
        if (has_enough and is_minor) or too_few(rows.count(members[codes == code])):
            break
        chosen.append(code)
    if not chosen:
        return None, 0.0
    shared = counts[chosen].sum()
    in_either = len(members) + np.isin(areas.codes, chosen).sum() - shared
    names = tuple(areas.names[code] for code in chosen)
    return InAreas(names, bool(shared < _ENOUGH * len(members))), float(shared / in_either)


def _side(own: Array, middle: Array) -> str:
    """Return the point of the compass in which a mean of unit vectors (3,) lies from another."""
    (latitude, longitude), origin = to_places(np.array([own, middle]))
    east = math.remainder(longitude - origin[1], math.tau) * math.cos(origin[0])
    turns = math.atan2(east, latitude - origin[0]) / math.tau
    return _SIDES[round(turns * len(_SIDES)) % len(_SIDES)]


def _with_sides(
    names: dict[int, InAreas], areas: _Areas, rows: JointRows, vectors: Array
) -> dict[int, InAreas]:
    """Where groups lie in the same areas, say on which side of those each lies."""
    uses = Counter(frozenset(name.areas) for name in names.values())
    names = dict(names)
    for group, name in names.items():
        if uses[frozenset(name.areas)] > 1:
            is_in_areas = np.isin(areas.codes, list(map(areas.names.index, name.areas)))
            middle = vectors[is_in_areas].mean(axis=0)
            own = vectors[rows.members[group]].mean(axis=0)
            names[group] = replace(name, side=_side(own, middle))
    return names


def area_names(
    plan: Plan, rows: JointRows, vectors: Array, groups: list[int]
) -> dict[int, InAreas]:
    """Return names for these groups, from the column that fits them best. No two are the same.

    `vectors` (n, 3) are the rows on the globe.
    """
    best: dict[int, InAreas] = {}
    best_fit = 0.0
    for areas in _columns_of_areas(plan, rows, vectors):
        found = {group: _name(areas, rows, group) for group in groups}
        fit = sum(own * len(rows.members[group]) for group, (_, own) in found.items())
        if fit > best_fit:
            names = {group: name for group, (name, _) in found.items() if name}
            best = _with_sides(names, areas, rows, vectors)
            best_fit = fit
    uses = Counter(best.values())
    return {group: name for group, name in best.items() if uses[name] == 1}
