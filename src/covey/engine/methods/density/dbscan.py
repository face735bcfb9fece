"""DBSCAN (Ester et al., 1996), without ever listing a row's neighbours.

Each search stops as soon as it has its answer, so memory is linear at any radius.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.neighbours.walk import COPIES, NO_ROW
from covey.engine.methods.base import Fit
from covey.engine.methods.density import defaults
from covey.engine.methods.density.method import DensityMethod
from covey.engine.methods.density.rounding import rounding_steps
from covey.engine.methods.density.sampled_radius import average_weight, matching_radius
from covey.engine.methods.model import NOISE
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.row_method import count_in_sample
from covey.engine.neighbours.forests import join_groups
from covey.engine.neighbours.graph import from_euclidean, to_euclidean
from covey.engine.neighbours.index import NO_GROUP, Index, build_index, new_queries
from covey.engine.notes import RadiusBelowStep, RadiusChosen, RadiusScaled
from covey.engine.progress import Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.numbering import consecutive_labels, numbered_by_first_row
from covey.notes import Note
from covey.wording import brief

# Joining from every so-many-th row does most of the work, and makes the rest's searches short.
_STRIDES = (16, 1)
_BRANCHES = 16  # Nearby is one of about so many parts. Chosen by measurement on 2 to 384 columns.
_ROUNDED_DOWN = 1 - 1e-9  # so that the last digits of a sum of weights decide nothing


@dataclass(frozen=True, kw_only=True)
class DBSCANFit(Fit[NearestRow]):
    eps: float
    core: Array  # the numbers of the core rows, among those that were trained on
    core_rows: Array


def _count(
    index: Index, weights: Array, within: float, min_samples: float, progress: Progress
) -> tuple[Array, Array]:
    """For each position, the weight still lacking within the radius, and a row that lies in it.

    One query that finds too little keeps its whole tile searching. So all look nearby first, and
    those that are left share tiles.
    """
    n, targets = len(weights), index.targets(weights=weights)
    nearby = new_queries(np.arange(n), groups=NO_GROUP, within=within, lacking=min_samples)
    index.answer_all(targets, nearby._replace(roots=index.branches(n // _BRANCHES)), progress)
    left = np.flatnonzero(nearby.lacking > 0)
    anywhere = new_queries(left, groups=NO_GROUP, within=within, lacking=min_samples)
    index.answer_all(targets, anywhere, progress)
    nearby.lacking[left], nearby.found[left] = anywhere.lacking, anywhere.found
    return nearby.lacking, nearby.found[:, 0]


def _connect(index: Index, groups: Array, floors: Array, within: float, progress: Progress) -> None:
    """Join `groups` until no two core rows of different groups are within the radius."""
    core = np.flatnonzero(floors == 0).astype(np.int32)
    for stride in _STRIDES:
        rows = core[::stride]
        while len(rows):
            # The largest group need not search, since the others will reach it.
            own = groups[rows]
            waiting = own == np.bincount(own).argmax()
            asking = rows[~waiting]
            queries = new_queries(asking, groups=own[~waiting], within=within, lacking=1)
            index.answer_all(index.targets(groups=groups, floors=floors), queries, progress)
            met = queries.lacking <= 0
            if not met.any():
                break
            join_groups(groups, asking[met], queries.found[met, 0])
            waiting[~waiting] = met  # A row that finds no other group never will.
            rows = rows[waiting]


def dbscan(
    rows: Array, weights: Array | None, radius: float, min_samples: float, progress: Progress
) -> tuple[Array, Array, Array]:
    """Each row's label, whether enough weight lies within `radius` of it, and whether it links.

    A border row goes with its nearest core row. A row of weight 0 links nothing.
    """
    index, n = build_index(rows), len(rows)
    within = min(index.squared(radius), np.finfo(np.float64).max)
    weights = np.ones(n) if weights is None else weights[index.order]
    groups = np.arange(n, dtype=np.int32)

    progress.stage("Finding the core rows")
    lacking, met = _count(index, weights, within, min_samples, progress)
    dense = lacking <= 0
    core = dense & (weights > 0)
    # Searches read only the first few of many copies, so all copies must count alike.
    for start, stop in index.boxes.spans[index.boxes.children == COPIES].tolist():
        if core[start:stop].any():
            core[start:stop], groups[start:stop] = True, start
    floors = np.where(core, 0.0, np.inf)

    progress.stage("Joining the core rows")
    linked = np.flatnonzero(core & core[met]).astype(np.int32)
    join_groups(groups, linked, met[linked])
    _connect(index, groups, floors, within, progress)
    found = np.empty(n, np.int32)
    found[index.order] = np.where(core, groups, NOISE)
    labels = numbered_by_first_row(found, n)[0]

    progress.stage("Placing the border rows")
    alone = ~dense & (lacking == min_samples - weights)
    others = new_queries(np.flatnonzero(~core & ~alone), within=within)
    index.answer_all(index.targets(names=index.order, floors=floors), others, progress)
    placed = others.found[:, 0] != NO_ROW
    labels[index.order[others.rows[placed]]] = labels[others.found[placed, 0]]
    return labels, dense[index.positions()], found != NOISE


def _without_small_clusters(labels: Array) -> tuple[Array, int]:
    """Return the labels with small clusters as noise, and the least size that is kept.

    At any radius, the thin edge of a large cluster breaks into many small ones by chance.
    """
    sizes = np.bincount(labels - NOISE)[1:]
    least = min(defaults.least_cluster_size(len(labels)), int(sizes.max(initial=1)))
    kept = np.append(sizes >= least, False)[labels]  # The last place is for noise.
    large = np.full(len(labels), NOISE, np.int32)
    large[kept] = consecutive_labels(labels[kept])
    return large, least


@dataclass(frozen=True, kw_only=True)
class DBSCANMethod(DensityMethod[DBSCANFit]):
    eps: float | None = None  # None for one that is chosen from the rows
    row_weight: float | None = None  # what counts as one row, if a sample has settled that

    @property
    def undoes_rounding(self) -> bool:
        """A radius that was given is a statement about the values as they are."""
        return self.compact and self.eps is None

    def _weight_needed(self, source: Source) -> float:
        """The weight that makes a core row.

        On the command line weights have no unit, so `min_samples` counts rows of average weight.
        """
        count = self.min_samples or defaults.MIN_SAMPLES
        if self.row_weight:  # Sampled rows weigh only about that much.
            return (count - 0.5) * self.row_weight
        return count * average_weight(source) * _ROUNDED_DOWN if self.compact else count

    def for_sample(self, sample: MemorySource, source: Source) -> tuple[Self, tuple[Note, ...]]:
        asked = self.min_samples or defaults.MIN_SAMPLES
        sampled_weight = average_weight(sample)
        needed = self._weight_needed(source)
        count = count_in_sample(asked, needed / asked / sampled_weight, defaults.MIN_SAMPLES)
        method = replace(self, min_samples=count, row_weight=sampled_weight)
        if self.eps is None:
            return method, ()
        # Every row is a core row if one is enough. What matters then is whether it has a neighbour.
        extra = 2 if asked == 1 else 1
        radius = matching_radius(
            self.searched(source),
            self.prepared(sample),
            float(to_euclidean(self.eps, self.metric)),
            needed * extra,
            (count * extra - 0.5) * sampled_weight,
        )
        eps = float(from_euclidean(radius, self.metric))
        method = replace(method, eps=eps)
        if brief(eps) == brief(self.eps):
            return method, ()
        return method, (RadiusScaled(self.eps, eps),)

    def fit_rows(self, source: MemorySource, progress: Progress) -> DBSCANFit:
        rows = source.rows
        weights = source.weights if len(source.weights) else None
        needed = self._weight_needed(source)
        notes: list[Note] = []
        if self.eps is None:
            count = self.min_samples or defaults.MIN_SAMPLES
            radius = defaults.persistent_radius(rows, count, progress)
            eps = float(from_euclidean(radius, self.metric))
        else:
            eps = self.eps
            radius = float(to_euclidean(eps, self.metric))
            if self.compact and (step := rounding_steps(rows).max()) > radius:
                notes.append(RadiusBelowStep(float(step)))

        labels, dense, links = dbscan(rows, weights, radius, needed, progress)
        if self.eps is None:
            labels, least = _without_small_clusters(labels)
            notes.append(RadiusChosen(eps, least))
        core = np.flatnonzero(dense & (labels != NOISE))
        kept = np.flatnonzero(links & (labels != NOISE))
        core_rows = rows.take(core, axis=0)
        if len(kept):
            kept_rows = core_rows if len(kept) == len(core) else rows[kept]
            model = NearestRow(kept_rows, labels[kept], self.metric, np.full(len(kept), radius))
        else:
            model = NearestRow(rows[:1].copy(), labels[:1], self.metric, np.zeros(1))
        return DBSCANFit(
            model,
            len(rows),
            # Condensing, or dropping clumps, may change a border row's nearest core row.
            labels=None if self.compact or self.eps is None else labels,
            notes=tuple(notes),
            eps=eps,
            core=core,
            core_rows=core_rows,
        )
