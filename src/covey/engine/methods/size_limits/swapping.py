"""Moving centres from where they are least needed to where rows are most crowded.

Lloyd's algorithm cannot move a centre across empty space. So a group of rows that starts with too
few centres would keep sending rows to distant clusters.
"""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.size_limits.lloyd import LimitedLloyd, Limits
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sparse import dense_rows

# Judgements. A trial need only show where a run is heading.
_TRIAL_TOL = 3e-3
_TRIAL_ITERATIONS = 12
_FAILURES = 2  # of single swaps in a row, after which the search ends
_CLUSTERS_PER_SWAP = 16  # in the first trial


def best_after_swaps(
    source: MemorySource, start: Array, limits: Limits, trials: int, generator: np.random.Generator
) -> LimitedLloyd:
    """Return the best of the run from `start` and of up to so many trials with swapped centres."""
    best = LimitedLloyd(source, start, limits)
    if trials:
        best.settle(_TRIAL_TOL, _TRIAL_ITERATIONS)
    count = 1 + len(start) // _CLUSTERS_PER_SWAP
    failures = 0
    for _ in range(trials):
        trial = LimitedLloyd(source, _swapped(source, best, count, failures, generator), limits)
        trial.settle(_TRIAL_TOL, _TRIAL_ITERATIONS)
        is_clearly_better = trial.loss < (1 - _TRIAL_TOL) * best.loss
        if trial.loss < best.loss:
            best = trial
        if is_clearly_better:
            failures = 0
        elif count > 1:
            count //= 2
        else:
            failures += 1
            if failures == min(_FAILURES, len(start) - 1):
                break
    return best


def _swapped(
    source: MemorySource, run: LimitedLloyd, count: int, spared: int, generator: np.random.Generator
) -> Array:
    """Move `count` centres to rows of the dearest clusters. The least needed few are `spared`."""
    auction = run.auction
    k = len(run.centres)
    totals = np.bincount(run.labels, auction.costs + auction.prices[run.labels], k)
    dearest = np.argsort(-totals, kind="stable")[:count]
    # A row's leaving price is how much more it would pay in its next best cluster.
    needs = np.bincount(run.labels, auction.leaving_prices, k)
    needs[dearest] = np.inf
    least_needed = np.argsort(needs, kind="stable")[spared : spared + count]

    chosen = [generator.choice(np.flatnonzero(run.labels == cluster)) for cluster in dearest]
    centres = run.centres.copy()
    centres[least_needed] = dense_rows(source.rows, np.array(chosen))
    return centres
