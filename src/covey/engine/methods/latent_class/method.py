"""Fitting latent classes (Goodman, 1974): many short runs of EM on a sample, then one long one."""

import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import EMFit, Method, require_enough_rows
from covey.engine.methods.kmeans.seeding import SEEDINGS
from covey.engine.methods.latent_class.model import Classes, ExpectClasses, expect
from covey.engine.methods.latent_class.variables import (
    MAX_LEVELS,
    SummariseColumns,
    Variables,
    find_variables,
)
from covey.engine.methods.mixture.column_stats import measure_columns, sample_columns
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.distinct_rows import merge_equal_rows
from covey.engine.sources.memory import MemorySource

# Judgements, which trade the time of a fit against its likelihood.
STARTS, MAX_ITER, TOL = 8, 1000, 1e-5
_SAMPLE, _SAMPLE_ROWS_PER_CLASS = 4096, 256
_ROUND = 6  # iterations, after which the less likely half of the runs is dropped
_STRETCHING = 1.4  # of each step over the last; chosen by measurement on generated surveys

# Of a column's squared scale; a judgement. Much less, and classes form on its repeated values.
_FLOOR_SHARE = 1e-2
_CANCELLED = 1e-10  # of a mean square: a smaller variance is mostly rounding
_TRACE = 1e-12  # of a row, which gives a class that has no values the column's mean and spread


@dataclass(frozen=True)
class Maximiser:
    """The M step. Every class has one more row, spread evenly over each variable's levels."""

    variables: Variables
    floors: Array  # (m,) of the standardised variances
    row_weight: float

    @classmethod
    def of(cls, source: Source, max_levels: int = MAX_LEVELS) -> "Maximiser":
        stats, summary = measure_columns(source), source.apply(SummariseColumns(max_levels))
        rows = max(source.total_weight, summary.rows)  # Weights may be fractions.
        # In a handful of rows even measurements have few values, but they do not repeat.
        variables = find_variables(summary, stats, min(max_levels, max(2, int(rows / 2))))
        floors = _FLOOR_SHARE * (stats.scales[variables.numeric] / variables.units) ** 2
        return cls(variables, floors, source.total_weight / rows)

    @cached_property
    def prior(self) -> Array:
        """That row of the design."""
        sizes, gaussian = self.variables.sizes, np.repeat([_TRACE, 0, _TRACE], len(self.floors))
        return self.row_weight * np.r_[1, (1 / sizes).repeat(sizes), gaussian]

    def __call__(self, sums: Array) -> Classes:
        variables, sizes = self.variables, self.variables.sizes
        rows, levels, present, values, squares = variables.parts(sums + self.prior)
        answered = np.add.reduceat(levels, sizes.cumsum() - sizes, axis=1).repeat(sizes, axis=1)
        means, squares = values / present, squares / present
        variances = np.maximum(squares - means**2, np.maximum(self.floors, _CANCELLED * squares))
        return Classes(variables, rows[:, 0] / rows.sum(), levels / answered, means, variances)


@dataclass(frozen=True)
class EncodedRows:
    design: Array  # (n, terms)
    weights: Array  # (n,)
    maximise: Maximiser

    def classes_of(self, labels: Array, k: int) -> Classes:
        members = (labels == np.arange(k)[:, None]) * self.weights
        return self.maximise(members @ self.design)

    def in_float32(self) -> "EncodedRows":
        """For speed, if all variables are categorical: variances would cancel in it."""
        if len(self.maximise.variables.numeric):
            return self
        unit = self.weights.max()
        weights = (self.weights / unit).astype(np.float32)
        maximise = replace(self.maximise, row_weight=self.maximise.row_weight / unit)
        return EncodedRows(self.design.astype(np.float32), weights, maximise)

    def expect(self, classes: Classes) -> tuple[Array, Array]:
        return expect(classes.coefficients, self.design, self.weights)


def encode_rows(rows: Array) -> EncodedRows:
    """For any number of calls of `refine_labels`. A category's dummies must be side by side."""
    maximise = Maximiser.of(MemorySource(rows))
    with one_blas_thread():
        return EncodedRows(
            maximise.variables.design(rows), np.ones(len(rows)), maximise
        ).in_float32()


@one_blas_thread()
def refine_labels(rows: EncodedRows, labels: Array, iterations: int = 3) -> Array:
    """The likeliest classes after a few iterations from `labels`. A class may end with no rows.

    Rows whose label is negative start in no class.
    """
    classes = rows.classes_of(labels, int(labels.max()) + 1)
    for _ in range(iterations - 1):
        classes = rows.maximise(rows.expect(classes)[1])
    return (rows.design @ classes.coefficients.T.astype(rows.design.dtype)).argmax(axis=1)


@dataclass(frozen=True)
class LatentClassMethod(Method[EMFit[Classes]]):
    k: int
    max_levels: int = MAX_LEVELS
    starts: int = STARTS
    max_iter: int = MAX_ITER
    tol: float = TOL
    seed: int = 0
    model_type = Classes

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        return cls(options.k or 1, seed=options.seed)

    @one_blas_thread()
    def fit(self, source: Source, progress: Progress = SILENT) -> EMFit[Classes]:
        require_enough_rows(source.n_rows, self.k)
        progress.stage("Sampling")
        maximise = Maximiser.of(source, self.max_levels)
        size = max(_SAMPLE, _SAMPLE_ROWS_PER_CLASS * self.k)
        size = min(size, max(4 * self.k, source.spare_bytes // (32 * len(maximise.prior))))
        drawn = sample_columns(source, size, self.seed)
        design = np.ascontiguousarray(maximise.variables.design(np.concatenate(drawn.rows)))
        merged = merge_equal_rows(source, design, np.concatenate(drawn.weights), self.k)
        sample = EncodedRows(merged.rows, merged.weights, maximise)
        progress.stage("Seeding")
        fit = self._converge(source, self._best_start(sample.in_float32()), sample.expect, maximise)
        if source.n_rows <= size:
            return fit
        progress.stage("Fitting all rows")
        key = f"levels-{uuid.uuid4()}"
        try:
            return self._converge(
                source, fit.model, lambda now: source.apply(ExpectClasses(now, key)), maximise
            )
        finally:
            source.forget(key)

    def _starting_labels(self, sample: EncodedRows) -> Iterator[Array]:
        """Random partitions, which did better than k-means++ on generated surveys.

        They part measurements only slowly, so with those half of the starts are from k-means++.
        """
        generator, count = np.random.default_rng(self.seed), self.starts if self.k > 1 else 1
        _, levels, _, values, _ = sample.maximise.variables.parts(sample.design)
        seeded = (count + 1) // 2 if values.size else 0
        for _ in range(count - seeded):
            yield generator.permutation(len(values)) % self.k
        if seeded:
            points = np.hstack([levels, values])
            seeder = SEEDINGS["k-means++"](MemorySource(points, sample.weights, self.k), self.k)
            for seeds in (seeder(generator) for _ in range(seeded)):
                yield (np.square(seeds).sum(axis=1) - points @ (2 * seeds.T)).argmin(axis=1)

    def _best_start(self, sample: EncodedRows) -> Classes:
        """Many runs, halved in number until one is left."""
        runs = [sample.classes_of(labels, self.k) for labels in self._starting_labels(sample)]
        while len(runs) > 1:
            for _ in range(_ROUND):
                coefficients = np.array([run.coefficients for run in runs])
                likelihoods, sums = expect(coefficients, sample.design, sample.weights)
                runs = list(map(sample.maximise, sums))
            runs = [runs[at] for at in np.argsort(-likelihoods, kind="stable")[: len(runs) // 2]]
        return runs[0]

    def _converge(
        self,
        source: Source,
        classes: Classes,
        e_step: Callable[[Classes], tuple[Array, Array]],
        maximise: Maximiser,
    ) -> EMFit[Classes]:
        """Over-relaxed EM (Salakhutdinov and Roweis, 2003), whose steps lengthen while they help.

        The loss counts the smoothing's rows too: only then does a plain step never raise it.
        """

        def measure(classes: Classes) -> tuple[float, Array]:
            likelihood, sums = e_step(classes)
            smoothed = likelihood + (classes.coefficients * maximise.prior).sum()
            return -float(smoothed) / source.total_weight, sums

        loss, sums = measure(classes)
        losses, used, stretch, converged = [loss], sums, 1.0, False
        while not converged and len(losses) < self.max_iter:
            tried = _stretched(used, sums, stretch)
            loss, found = measure(maximise(tried))
            gain = losses[-1] - loss
            if gain >= 0 or stretch == 1:
                losses.append(loss)
                used, sums = tried, found
            converged = stretch == 1 and gain < self.tol
            stretch = stretch * _STRETCHING if gain > stretch * self.tol else 1.0
        return EMFit(
            maximise(sums),
            source.n_rows,
            iterations=len(losses),
            converged=converged,
            losses=tuple(losses),
        )


def _stretched(before: Array, after: Array, factor: float) -> Array:
    """Sums that have moved `factor` times as far. No count may fall below half of `after`."""
    further = after + (factor - 1) * (after - before)
    return np.where(after >= 0, np.maximum(further, after / 2), further)
