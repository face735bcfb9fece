"""How hard k-means looks for a good optimum. Budgets count work, not time, so results repeat."""

import math
from dataclasses import dataclass
from typing import Literal

from covey.engine.methods.partition import Partition
from covey.engine.sources.base import Source
from covey.engine.sources.memory import row_work

EffortName = Literal["fast", "balanced", "best"]

_LEAST_POLISH = 2  # a judgement


def crowding(k: int, columns: int) -> float:
    """From 1 to 4: how much longer to work because many centres share few columns.

    They then settle slowly among many optima, while pruning makes each iteration cheap. Where
    that begins, at 8 centres a column, and the limit of 4 are judgements. On colours, and on
    uniform, log-normal and grouped rows, it saved up to 0.5% of the SSE in 2 to 3 times as long.
    """
    return min(max(k / (8 * columns), 1), 4)


@dataclass(frozen=True, kw_only=True)
class Effort:
    """Work is counted in multiply-adds, as `row_work` does."""

    # The sample that is searched:
    rows_per_centre: int
    least_rows: int
    sample_share: float = 0  # of all rows, where that is more, up to 8 times `least_rows`
    sample_work: float = math.inf  # a cap on a pass over it, down to an eighth of the rows
    favours_far: bool = True
    keeps_sample: bool = False  # for a later partial_fit; given starts then train on it too
    # The search:
    least_gain: float  # a run stops at an iteration that saves a smaller share of the SSE
    passes: float = 0  # breathing may cost as much as this many plain passes over all rows...
    least_work: float  # ...or this much, which is too little to notice
    most_work: float = math.inf
    patience: int  # failed breaths in a row before they get shallower
    rounds: float = 1  # of the search for many centres, which takes the place of breathing
    # After it:
    finishes: bool  # whether the centres converge on all rows
    polish_per_halving: float = 0  # if not, iterations there for each halving by `sample_work`

    def sample_size(self, source: Source, k: int) -> int:
        share = min(int(source.n_rows * self.sample_share), 8 * self.least_rows)
        wanted = max(self.rows_per_centre * k, self.least_rows, share)
        cap = max(8 * k, source.n_rows / 8, self.sample_work / row_work(source.row_length, k))
        return int(min(wanted, cap))

    def rounds_for(self, k: int, columns: int) -> int:
        longer = math.sqrt(crowding(k, columns)) if self.finishes else 1
        return int(self.rounds * longer)

    def polish(self, source: Source, k: int) -> int:
        """Iterations on all rows when not finishing: worth it only after too small a sample.

        Any sample of sparse rows is one, since it meets most columns a few times at best.
        """
        if source.sparse:
            return _LEAST_POLISH
        halvings = math.log2(
            min(self.rows_per_centre * k, source.n_rows) / self.sample_size(source, k)
        )
        return max(_LEAST_POLISH, round(self.polish_per_halving * halvings)) if halvings > 0 else 0

    def breaths(self, all_rows: int, sample: Source, run: Partition) -> int:
        """How many breaths are affordable, each costing about three times `run` on the sample.

        That is two runs and a pass for the centres' utility. The upkeep of bounds and sums is a
        rough estimate in multiply-adds: an error in it changes how long the search goes on.
        """
        k, columns = len(run.centres), sample.row_length
        upkeep = sample.n_rows * (64 + 4 * columns)
        if sample.sparse:  # Each entry misses the cache, and the dense centres are wide.
            upkeep += 128 * run.centres.size + 64 * sample.n_rows * columns
        cost = 3 * (run.distances * (columns + 8) + (run.iterations + 1) * upkeep)
        one_pass = min(all_rows, 16 * sample.n_rows) * row_work(columns, k)
        # Working longer is cheap only as far as the sample is smaller than the input.
        longer = min(crowding(k, columns), all_rows / sample.n_rows) if self.finishes else 1
        passes = self.passes * longer
        return int(min(max(self.least_work, passes * one_pass), self.most_work) / cost)


# The levels are judgements of what a user will wait for; docs/kmeans.md says what each gives.
# For scale, 2**25 multiply-adds take under a millisecond, 2**32 about 0.1 s and 2**36 over 1 s.
EFFORTS: dict[str, Effort] = {
    "fast": Effort(
        rows_per_centre=320,
        least_rows=8192,
        sample_work=2**29,
        favours_far=False,
        least_gain=5e-4,
        passes=2,
        least_work=2**25,
        most_work=2**28,
        patience=2,
        finishes=False,
        polish_per_halving=2,  # chosen by measurement on wide patches of photographs
    ),
    "balanced": Effort(
        rows_per_centre=128,
        least_rows=16384,
        sample_share=1 / 6,
        least_gain=1e-4,
        passes=32,
        least_work=2**32,
        patience=8,
        rounds=4.5,
        finishes=True,
    ),
    "best": Effort(
        rows_per_centre=1024,
        least_rows=131072,
        sample_share=1 / 2,
        least_gain=1e-5,
        passes=400,
        least_work=2**36,
        patience=32,
        rounds=24,
        finishes=True,
    ),
}
