"""Where the groups lie on the globe, as a map may show it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.globe import to_places
from covey.notes import Note
from covey.tables.columns.joint.place import PlaceEncoder, is_placeholder, on_globe
from covey.tables.columns.plan import Plan
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.joint import notes
from covey.tables.describe.joint.areas import area_names
from covey.tables.describe.joint.rows import JointRows
from covey.tables.describe.label_notes import Label
from covey.tables.describe.portraits import Portrait
from covey.tables.privacy import FEW_PEOPLE, shareable, too_few
from covey.tables.read.profiling import TableProfile

# Judgements.
_MOST_DOTS = 2000
_MOST_ROWS = 10_000  # that a map shows one by one
_LOCAL = 0.5  # of the variance of all places, below which a group is named by where it is
_MOST_DECIMALS = 3  # of a degree, which is about 100 m
_USUAL_REACHES = (0.6, 0.9)  # of the rows. The smaller holds even if many are swapped.
_FAR, _NEAR = 3, 1.5  # times such a reach
_ANTARCTIC = -60  # degrees of latitude


@dataclass(frozen=True)
class Dots:
    places: Array  # (n, 2) latitudes and longitudes
    labels: Array  # (n,) in which the noise is -1


@dataclass(frozen=True)
class Atlas(Portrait):
    """A row's place may be somebody's home, so a map that is handed on has only means."""

    title: str  # of one of several places, or empty
    centres: Array  # (k, 2)
    people: Array  # (k,)
    pooled: Dots  # each of which is the mean of a few neighbours in one group
    rows: Dots | None  # None once they have been withheld

    def shareable(self) -> Self:
        centres = np.where(too_few(self.people)[:, None], np.nan, self.centres)
        return replace(self, lines=shareable(self.lines), centres=centres, rows=None)


def _pools(rows: JointRows, vectors: Array, members: Array, size: int) -> Iterator[Array]:
    """Halve a group along its longest axis, for as long as both halves have enough people.

    This is microaggregation, as statistical offices use it. A pool has at least `size` rows.
    """
    order = members[np.lexsort(vectors[members].T)]  # so that the table's order changes nothing
    order = order[vectors[order, vectors[order].var(axis=0).argmax()].argsort(stable=True)]
    middle = len(order) // size // 2 * size
    halves = order[:middle], order[middle:]
    if not middle or any(too_few(rows.count(half)) for half in halves):
        yield order
        return
    for half in halves:
        yield from _pools(rows, vectors, half, size)


def _mean_of_people(rows: JointRows, vectors: Array, pool: Array) -> Array:
    """Count each person once, since one with many rows would pull the mean to their own place."""
    weights = np.ones(len(pool))
    for persons in rows.everybody.persons:
        _, which, counts = np.unique(persons[rows.positions[pool]], False, True, True)
        weights = np.minimum(weights, 1 / counts[which])
    mean: Array = np.average(vectors[pool], axis=0, weights=weights)
    return mean


def _pooled(rows: JointRows, vectors: Array) -> Dots:
    """The noise is left out, since the mean of scattered rows lies where none of them is."""
    size = max(FEW_PEOPLE, math.ceil(len(vectors) / _MOST_DOTS))
    means = []
    labels = []
    for group in np.flatnonzero(~too_few(rows.people[:-1])):
        for pool in _pools(rows, vectors, rows.members[group], size):
            means.append(_mean_of_people(rows, vectors, pool))
            labels.append(group)
    places = np.degrees(to_places(np.reshape(means, (-1, 3))))
    return Dots(places, np.array(labels, np.intp))


def _decimals(centres: Array) -> int:
    """Return the fewest decimals of a degree, from 1, that tell the centres apart."""
    for decimals in range(1, _MOST_DECIMALS):
        if len(np.unique(centres.round(decimals), axis=0)) == len(centres):
            return decimals
    return _MOST_DECIMALS


def _phrases(plan: Plan, rows: JointRows, centres: Array, title: str) -> list[Label | None]:
    if rows.use != "fitted":
        return [None] * rows.k
    vectors = on_globe(rows.values)
    whole = vectors.var(axis=0).sum()

    def is_named(group: int) -> bool:
        if too_few(rows.people[group]):
            return False
        return rows.is_alone or vectors[rows.members[group]].var(axis=0).sum() < _LOCAL * whole

    named = list(filter(is_named, range(rows.k)))
    areas = area_names(plan, rows, vectors, named)
    decimals = _decimals(centres[:-1])
    phrases = rows.without_phrases()
    for group in named:
        latitude, longitude = centres[group].round(decimals).tolist()
        where = areas.get(group) or notes.AroundPlace(latitude, longitude, decimals)
        phrases[group] = notes.OfPlace(title, where) if title else where
    return phrases


def atlas_of(plan: Plan, headcount: Headcount, place: PlaceEncoder) -> Atlas:
    rows = JointRows.of(plan, headcount, place, place.places(plan.profile.typed_sample))
    vectors = on_globe(rows.values)
    centres = np.degrees(to_places(rows.means(vectors)))
    used = (*plan.preparation.encoding.columns, *plan.describing.columns)
    title = place.stem if sum(column.role == place.role for column in used) > 1 else ""
    drawn = np.random.default_rng(0).permutation(len(vectors))[:_MOST_ROWS]
    labels = np.where(rows.labels == rows.k, -1, rows.labels)
    spread = 10.0 ** -_decimals(centres[:-1])
    return Atlas(
        column=place.name,
        phrases=_phrases(plan, rows, centres, title),
        lines=[rows.line(*each, spread) for each in zip(place.parts, centres.T, strict=True)],
        title=title,
        centres=centres[:-1],
        people=rows.people[:-1],
        pooled=_pooled(rows, vectors),
        rows=Dots(rows.values[drawn], labels[drawn]),
    )


def _look_swapped(degrees: Array) -> Array:
    """Return which places lie far from most, and would lie among them the other way round."""
    vectors = on_globe(degrees)
    middle = np.median(vectors, axis=0)
    distances = np.linalg.norm(vectors - middle, axis=1)
    reaches = np.quantile(distances, _USUAL_REACHES)[:, None]
    if_swapped = np.linalg.norm(on_globe(degrees[:, ::-1]) - middle, axis=1)
    return ((distances > _FAR * reaches) & (if_swapped < _NEAR * reaches)).any(axis=0)


def _all_look_swapped(degrees: Array) -> bool:
    """Without coasts, the only sign is that hardly any table is about Antarctica."""
    latitudes, longitudes = degrees.T
    return bool(np.mean((latitudes < _ANTARCTIC) & (np.abs(longitudes) < -_ANTARCTIC)) > 0.5)


def doubts_about_place(place: PlaceEncoder, profile: TableProfile) -> Iterator[Note]:
    """Yield a note on the rows at 0, 0, and one on those whose coordinates look swapped."""
    degrees = place.values(profile.typed_sample)
    per_sampled = profile.n_rows / len(degrees)
    at_zero = is_placeholder(degrees)
    if at_zero.any():
        yield notes.Placeholders(place.name, round(at_zero.sum() * per_sampled), per_sampled > 1)
    known = np.flatnonzero(np.isfinite(degrees).all(axis=1) & ~at_zero)
    if not len(known):
        return
    if _all_look_swapped(degrees[known]):
        yield notes.AllLookSwapped(*(part.name for part in place.parts))
    elif len(swapped := known[_look_swapped(degrees[known])]):
        example = profile.table.row_in_files(int(profile.sample_rows[swapped].min())) + 1
        count = round(len(swapped) * per_sampled)
        yield notes.LookSwapped(place.name, count, per_sampled > 1, example)
