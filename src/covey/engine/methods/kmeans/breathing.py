"""Escaping local optima by breathing (Fritzke, 2020).

Add centres where the error is high, settle, take away as many of the least useful, settle again,
and keep the outcome if it is better. Breaths get shallower as they stop helping.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.backends import backend_for
from covey.engine.methods.kmeans.backends.base import TwoNearest
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.partition import Partition
from covey.engine.progress import Iteration
from covey.engine.sources.base import UNWEIGHTED, Block, Driver, Naming, Source, Step, read_only

# The method is Fritzke's, but these figures are judgements, except where a reason is given.
_LEAST_GAIN = 1e-4  # A breath counts as a success if it saves this share of the SSE.
_SETBACK = 0.3  # Go on from an outcome that is worse by this share of an average cluster's error.
# Joining two neighbouring cells of evenly spread rows costs up to 6 times the error of one.
_CLEARLY_APART = 10
_HASTE = 15  # Added centres need only settle roughly: so many times the usual gain ends their run.
_AT_ONCE = 4  # tries after a failure; fixed, so that the result does not depend on the cores
# The same clusters in another order differ by rounding, which must not decide anything.
_ROUNDING = 1e-10


@dataclass
class _Utility(Step[Array]):
    """For each centre, how much the SSE would rise without it."""

    search: TwoNearest
    k: int

    def visit(self, block: Block) -> Array:
        labels, nearest, second = self.search.find(block)
        rise = np.square(second) - np.square(nearest)
        if len(block.weights):
            rise *= block.weights
        return np.bincount(labels, rise, self.k)

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def _clearly_apart(partition: Partition, source: Source) -> bool:
    """Whether giving up any centre would cost far more than splitting any cluster could save."""
    if source.sparse:  # Comparing wide centres would cost more than it saves.
        return False
    needed = _CLEARLY_APART * float(partition.within.max()) * source.squares_per_error
    # Joining all the clusters takes k - 1 joins, and the cheapest costs no more than their mean.
    all_joins = (partition.total_squares - partition.loss) * source.squares_per_error
    if all_joins <= needed * (len(partition.centres) - 1):
        return False
    lightest = partition.weights.min()
    if lightest == 0:
        return False
    search = backend_for(source).two_nearest(partition.centres)
    centres = read_only(partition.centres.astype(source.dtype))
    gaps = search.find(Block(centres, UNWEIGHTED, 0, Naming()))[2] / search.scale
    cheapest_join = (gaps * gaps / (1 / partition.weights + 1 / lightest)).min()
    return bool(cheapest_join > needed)


def split(current: Partition, chosen: Array, generator: np.random.Generator) -> Array:
    """The centres, with each chosen one replaced by a close pair."""
    columns = current.centres.shape[1]
    variance = current.within[chosen] / np.maximum(current.weights[chosen], 1e-300) / columns
    offsets = generator.standard_normal((len(chosen), columns))
    offsets *= (0.1 * np.sqrt(variance))[:, None]
    parents = current.centres.take(chosen, axis=0)
    centres = np.concatenate([current.centres, parents + offsets])
    centres[chosen] = parents - offsets
    return centres


def _drop_least_useful(centres: Array, scale: float, utility: Array, count: int) -> Array:
    """Two close centres both look useless, so dropping one protects its nearest neighbour."""
    keep = [True] * len(centres)
    protected = set()
    by_column = np.multiply(centres.T, scale, order="C")
    for label in utility.argsort().tolist():
        if label not in protected:
            keep[label] = False
            count -= 1
            if not count:
                break
            gaps = by_column - by_column[:, label, None]
            squares = np.einsum("ij,ij->j", gaps, gaps)
            squares[label] = np.inf
            protected.add(int(squares.argmin()))
    return centres.compress(keep, axis=0)


def _breath(source: Source, start: Array, k: int, stopping: Stopping) -> Driver[Partition]:
    """From more than k centres down to k."""
    hasty = Stopping(stopping.max_iter, stopping.tol, stopping.least_gain * _HASTE)
    grown = yield from lloyd(source, start, hasty)
    search = backend_for(source).two_nearest(grown.centres)
    utility = yield _Utility(search, len(start))
    kept = _drop_least_useful(grown.centres, search.scale, utility, len(start) - k)
    return (yield from lloyd(source, kept, stopping))


def breathe(
    source: Source,
    best: Partition,
    breaths: int,
    patience: int,
    stopping: Stopping,
    generator: np.random.Generator,
    on_improvement: Callable[[Iteration], None] | None = None,
) -> Driver[Partition]:
    """Take up to `breaths`, halving their depth after `patience` failures in a row."""
    k = len(best.centres)
    # More centres, or more breaths to spend, allow deeper breaths. Each depth must get its turn.
    depth = min(k // 2, max(2, min(k // 4, k * breaths // 32)))
    patience = max(
        1, min(patience, k // 2, patience // 2 + k // 25, breaths // (depth.bit_length() + 1))
    )
    current, failures, improved = best, 0, True
    while breaths > 0 and depth and best.loss and not (improved and _clearly_apart(best, source)):
        if failures:
            # The same choice would fail again, so it is made partly at random. Most tries
            # now fail, so little is lost by making several at once, on as many cores.
            factors = generator.uniform(0.2, 1, (min(patience - failures, breaths, _AT_ONCE), k))
            choices = (current.within * factors).argsort()[:, -depth:]
            starts = [split(current, chosen, generator) for chosen in choices]
            tries = source.run_together([_breath(source, start, k, stopping) for start in starts])
        else:
            start = split(current, current.within.argsort()[-depth:], generator)
            tries = [(yield from _breath(source, start, k, stopping))]
        least, breaths = min(run.loss for run in tries), breaths - len(tries)
        tried = next(run for run in tries if run.loss <= least * (1 + _ROUNDING))

        failures = 0 if tried.loss < best.loss * (1 - _LEAST_GAIN) else failures + len(tries)
        if failures == patience:
            depth, failures = depth // 2, 0
        if tried.loss < best.loss * (1 + _SETBACK / k):
            current = tried
        if improved := tried.loss < best.loss * (1 - _ROUNDING):
            best = tried
            if on_improvement:
                on_improvement(Iteration(best.centres, best.loss))
    return best
