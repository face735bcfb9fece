"""Asking every family that suits the rows for its groupings."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from covey.engine.methods.mixture.em import EMRun
from covey.engine.selection import constants, families
from covey.engine.selection.families import Candidate
from covey.engine.selection.joining import joined, mixture_series
from covey.engine.selection.sample import Sample, SamplePoints
from covey.engine.selection.support import Ballot
from covey.engine.sources.threads import reduce_in_order


@dataclass(frozen=True)
class Candidates:
    found: list[Candidate]
    most: int  # groups that were tried
    by_bic: Candidate | None = None  # of flat rows, the mixture with the best BIC


def _merged(candidates: Iterable[Candidate]) -> list[Candidate]:
    """Those that one family gave several times become one, with all their votes."""
    found: dict[object, list[Candidate]] = {}
    for candidate in candidates:
        found.setdefault((candidate.witness, candidate.labels.tobytes()), []).append(candidate)
    return [replace(same[len(same) // 2], votes=len(same)) for same in found.values()]


def _from_tree(points: SamplePoints, counts: list[int]) -> Iterable[Candidate]:
    yield from (starts := list(families.ward(points, counts)))
    yield from families.discriminants(points, starts)


def _from_every_family(
    points: SamplePoints, most: int, from_kmeans: Callable[[list[Candidate]], Iterable[Candidate]]
) -> list[Candidate]:
    counts = families.spaced_counts(most)

    def from_centres() -> Iterable[Candidate]:
        yield from (starts := list(families.kmeans(points, counts)))
        yield from from_kmeans(starts)

    points.graph, points.source  # noqa: B018 (Threads share them.)
    tasks: list[Callable[[], Iterable[Candidate]]] = [
        from_centres,
        partial(families.leiden, points, most),
        partial(_from_tree, points, counts),
        partial(families.spectral, points, counts),
        *[partial(families.density, points)] * bool(points.flat_dimensions),
    ]
    return _merged(reduce_in_order(lambda task: list(task()), tasks, operator.iadd))


def _flat_candidates(sample: Sample, most: int) -> Candidates:
    """In few dimensions, where density can be measured, families that follow shapes join in."""
    points, runs = sample.points, list[EMRun]()
    spread = np.ascontiguousarray(sample.spread[:, : points.flat_dimensions])

    def from_kmeans(starts: list[Candidate]) -> Iterable[Candidate]:
        yield from _latent_classes(sample, starts)
        runs.extend(mixture_series(spread, starts))
        yield from (families.mixture_candidate(run.mixture, points) for run in runs)

    found = _from_every_family(points, most, from_kmeans)
    by_bic = families.mixture_candidate(min(runs, key=lambda run: run.bic).mixture, points)
    # A flag makes every group a thin sheet, which says nothing of curves.
    communities = [each for each in found if each.family == "leiden" and not sample.has_flags]
    return Candidates(found + _merged(joined(runs, communities, spread, points)), most, by_bic)


def _latent_classes(sample: Sample, starts: list[Candidate]) -> Iterable[Candidate]:
    columns = sample.varying_columns
    return () if columns is None else families.latent_classes(columns, starts)


def _evened_witnesses(sample: Sample, found: list[Candidate]) -> list[Candidate]:
    """Every family is asked again, in the evened points, up to twice any well-supported count."""
    ballot, evened = Ballot(found, sample.points), sample.evened()
    likely = ballot.counts[ballot.support >= constants.LEVEL_SUPPORT * ballot.support.max()]
    most = min(2 * likely.max(), ballot.counts.max(), len(evened.distinct))
    again = _from_every_family(evened, int(most), partial(families.mixtures, evened))
    return [replace(each, evened=True) for each in again]


def candidates_of(sample: Sample, wanted: int = 0) -> Candidates:
    """With up to the usual number of groups, or the number `wanted` if that is more."""
    points = sample.points
    most = min(constants.MOST_GROUPS, max(3, len(points.rows) // constants.ROWS_PER_GROUP))
    most = int(min(max(most, min(wanted, len(points.rows) // 2)), len(points.distinct)))
    if most < 2:
        return Candidates([], most)
    if points.flat_dimensions:
        return _flat_candidates(sample, most)

    def from_kmeans(starts: list[Candidate]) -> Iterable[Candidate]:
        return (*_latent_classes(sample, starts), *families.mixtures(points, starts))

    found = _from_every_family(points, most, from_kmeans)
    return Candidates(found + _evened_witnesses(sample, found), most)
