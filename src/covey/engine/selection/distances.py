"""The automatic answer and the choice of k, from a matrix of distances.

The rows are given coordinates, in which groups are found and judged as usual. Only the test for
structure differs. Null models cannot be drawn without the columns, and a distance that is not
Euclidean bends even a plain cloud. So the rows have structure only if some group stands apart.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit
from covey.engine.methods.kmedoids.method import KMedoidsMethod
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitOptions
from covey.engine.neighbours.metrics import require_distances, require_matrix
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.scores.silhouettes import silhouettes
from covey.engine.selection.assessment import Assessment
from covey.engine.selection.borders import borders_of
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.choice import COLUMNS, Choice
from covey.engine.selection.finding import fit_and_judge
from covey.engine.selection.grouping import Grouping
from covey.engine.selection.levels import Supported
from covey.engine.selection.ranges import largest_shown
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.base import Block, RowFunction, Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import repeats
from covey.engine.stats.principal_coordinates import PrincipalCoordinates, principal_coordinates
from covey.errors import InputError

_NOT_SAVED = "Groups that were found from a matrix of distances cannot be saved as JSON."
_COMPARED_PAIRS = 100  # of neighbours in a group: enough for a median


@dataclass(frozen=True)
class ByCoordinates(Model):
    """It labels a row by the coordinates that its distances to the fitted rows give it."""

    coordinates: PrincipalCoordinates
    inner: Model  # of those coordinates
    fitted_rows: int
    metric = "precomputed"

    @property
    def n_clusters(self) -> int:
        return self.inner.n_clusters

    @property
    def n_columns(self) -> int:
        return self.fitted_rows

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    def _write_labels(self, block: Block, labels: Array) -> None:
        require_distances(block)
        labels[:] = self.inner.label(self.coordinates.place(block.rows))

    def fields(self) -> dict[str, Any]:
        raise InputError(_NOT_SAVED)

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        raise InputError(_NOT_SAVED)


def _write_coordinates(coordinates: PrincipalCoordinates, block: Block, placed: Array) -> None:
    placed[:] = coordinates.place(block.rows)


def _landmarks(matrix: MemorySource, seed: int) -> Array:
    """Return all rows or, of a large matrix, a sample. Each comes as often as it weighs."""
    order = np.random.default_rng(seed).permutation(matrix.n_rows)
    weights = matrix.weights[order] if len(matrix.weights) else np.ones(matrix.n_rows)
    return np.sort(order[repeats(weights, SETTINGS.sample_rows)])


class DistanceAssessment(Assessment):
    """What a matrix of distances shows. Its sample and its models are of `placed`."""

    def __init__(self, source: Source, options: FitOptions) -> None:
        self.matrix = require_matrix(source)
        self.weights = self.matrix.weights if len(self.matrix.weights) else None
        landmarks = _landmarks(self.matrix, options.seed)
        self.coordinates = principal_coordinates(self.matrix.rows, landmarks, SETTINGS.dimensions)
        write = partial(_write_coordinates, self.coordinates)
        rows = source.map_rows(write, np.float64, self.coordinates.dimensions)
        self.placed = MemorySource(rows, self.weights)
        super().__init__(self.placed, bounds=Bounds.of(options, source.n_rows))

    def _if_structured(self, ranked: list[Supported]) -> list[Supported]:
        """Return the candidates, led by the best in which a group stands apart, or else none."""
        if len(self.sample.points.distinct) <= SETTINGS.broad_groups:
            return super()._if_structured(ranked)  # They may well be the groups themselves.
        # The best grouping may cut too finely to show a gap, so broader ones are tried too.
        best_of_count: dict[int, Supported] = {}
        for each in ranked:
            if each is ranked[0] or each.k <= SETTINGS.broad_groups:
                best_of_count.setdefault(each.k, each)
        for best in best_of_count.values():
            if self._sets_apart(best.candidate.labels):
                return [best, *(each for each in ranked if each is not best)]
        return []

    def _sets_apart(self, labels: Array) -> bool:
        """Return whether some group has a gap at every border, and that gap means something."""
        of_point = self.sample.points.per_point(labels)
        parted = np.flatnonzero(borders_of(self.sample, labels).is_parted)
        groups = (of_point == group for group in parted)
        return any(self._keeps_neighbours(own) and not self._is_a_category(own) for own in groups)

    def _keeps_neighbours(self, inside: Array) -> bool:
        """Return whether few links leave the group. Many cross the gap between two ratings."""
        graph = self.sample.points.graph
        leaving = graph @ ~inside
        by_chance = graph[inside].sum() * np.mean(~inside)
        return bool(leaving[inside].sum() < SETTINGS.leaving_links * by_chance)

    def _is_a_category(self, inside: Array) -> bool:
        """Return whether the gap is that of a category which is unrelated to the other columns.

        Gower's distance adds up the columns. So a step between two neighbours in such a group
        changes the distances to the group's rows just as it changes those to the rest.
        """
        nearest = self.sample.points.neighbours.indices[:, 0]
        starts = np.flatnonzero(inside & inside[nearest])[:_COMPARED_PAIRS]
        steps = self._changes(starts, nearest[starts])
        leaps = self._changes(starts, np.roll(starts, 1))  # The points are in random order.
        between_neighbours = np.nanvar(steps, axis=1).sum()
        between_any_two = np.nanvar(leaps, axis=1).sum()
        if between_neighbours >= SETTINGS.alike_neighbours * between_any_two:
            return False  # Neighbours are no more alike than any two, so no other column shows.
        own, rest = steps[:, inside], steps[:, ~inside]
        differences = np.nanmean(own, axis=1) - rest.mean(axis=1)
        errors = np.sqrt(np.nanvar(own, axis=1) / own.shape[1] + rest.var(axis=1) / rest.shape[1])
        return bool(np.mean(abs(differences) > SETTINGS.related_errors * errors) <= 1 / 2)

    def _changes(self, starts: Array, ends: Array) -> Array:
        """Return how the distance to each point changes from a start to its end. NaN for those."""
        rows = self._row_of_point
        before = self.matrix.rows[np.ix_(rows[starts], rows)]
        after = self.matrix.rows[np.ix_(rows[ends], rows)]
        changes = (after - before) / np.float64(self.coordinates.unit)
        pairs = np.arange(len(starts))
        changes[pairs, starts] = changes[pairs, ends] = np.nan
        return changes

    @cached_property
    def _row_of_point(self) -> Array:
        """Return the row of the matrix that each of the sample's distinct points is."""
        return self.sample.points.per_point(nearest_labels(self.sample.source, self.placed.rows))


def find_groups_by_distances(source: Source, options: FitOptions) -> Grouping:
    """Return the automatic answer. Its model takes new rows' distances to the fitted ones."""
    assessment = DistanceAssessment(source, options)
    found = fit_and_judge(assessment.placed, options, assessment)
    model = ByCoordinates(assessment.coordinates, found.model, source.n_rows)
    labels = found.model.predict(assessment.placed)
    return replace(found, fit=Fit(model, found.fit.trained_rows, labels))


def choose_by_distances(source: Source, options: FitOptions) -> Choice:
    """Fit k-medoids for each k, and score those fits. The choice's models are the `Fit`s."""
    assessment = DistanceAssessment(source, options)
    matrix = assessment.matrix
    counts = range(1, largest_shown(assessment, options.k_max) + 1)
    fits = [KMedoidsMethod(k, "precomputed", seed=options.seed).fit(matrix) for k in counts]

    weights = assessment.weights
    labellings = [fit.model.predict(matrix) for fit in fits]
    scores = silhouettes(matrix.rows, labellings, "precomputed", weights)
    table = {name: [math.nan] * len(counts) for name in COLUMNS}
    table["k"] = list(counts)
    table["sse"] = [fit.partition.loss for fit in fits]
    table["silhouette"][1:] = np.average(scores, axis=1, weights=weights)[1:].tolist()
    runner_up = assessment.runner_up if assessment.runner_up in counts else None
    models = dict(zip(counts, fits, strict=True))
    return Choice(assessment.k, runner_up, table, models, "distance", "k-medoids")
