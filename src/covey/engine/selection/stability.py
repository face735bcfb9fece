"""Whether clusters come back when the rows are drawn again (Hennig, 2007)."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.threads import reduce_in_order

_READINGS = [(0.85, "highly stable"), (0.75, "stable"), (0.6, "doubtful"), (0, "not to be trusted")]
UNJUDGED = -2
# From rows to fit on, their weights and a seed: all rows' labels, or UNJUDGED where there are none.
WeightedRefit = Callable[[Array, Array | None, int], Array]


def reading_of(jaccard: float) -> str:
    """Return a cluster's stability in words, from "highly stable" to "not to be trusted"."""
    return next(text for least, text in _READINGS if jaccard >= least)


@dataclass(frozen=True)
class Stability:
    """Stable clusters are repeatable. That alone does not make them separate.

    Attributes
    ----------
    jaccard : ndarray of shape (n_clusters,)
        Each cluster's mean overlap with its best match in a refit.
    confidence : ndarray of shape (n_rows,)
        The share of refits that put a row in the match of its cluster.
    labels : ndarray of shape (n_rows,)
        Those of the fit that was tested.
    """

    jaccard: Array
    confidence: Array
    labels: Array

    @property
    def readings(self) -> list[str]:
        """Each cluster's `jaccard` in words, from "highly stable" to "not to be trusted"."""
        return list(map(reading_of, self.jaccard))

    def __str__(self) -> str:
        sizes = np.bincount(self.labels[self.labels >= 0], minlength=len(self.jaccard))
        lines = zip(sizes, self.jaccard, self.readings, strict=True)
        return "\n".join(
            ["cluster      rows  Jaccard"]
            + [
                f"{j:7} {size:9,} {score:8.2f}  {text}"
                for j, (size, score, text) in enumerate(lines)
            ]
        )


class _Rounds(NamedTuple):
    """Sums over some rounds of resampling."""

    jaccard: Array  # (k,)
    met: Array  # (k,) the rounds that judged some of a cluster's rows
    agreed: Array  # (n,) those that put a row in the match of its cluster
    judged: Array  # (n,) those that labelled it

    def merge(self, later: "_Rounds") -> "_Rounds":
        return _Rounds(*map(np.add, self, later))


def _resample(
    repeats: Array, k: int, most: int, generator: np.random.Generator
) -> tuple[Array, Array]:
    """Return the rows that a bootstrap sample meets, at least k, and what share of their repeats.

    Each counts once: methods that look at density would take further copies for structure.
    """
    chance = -math.expm1(-min(1, most / len(repeats)))
    met = generator.binomial(repeats, chance)
    if np.count_nonzero(met) < k:
        met[generator.permutation(np.flatnonzero(repeats))[:k]] = 1
    chosen = np.flatnonzero(met)
    if len(chosen) > most:
        chosen = np.sort(generator.choice(chosen, most, replace=False))
    return chosen, met[chosen] / repeats[chosen]


def _best_matches(own: Array, again: Array, weights: Array, k: int) -> tuple[Array, Array]:
    """Return each cluster's greatest Jaccard index with a refitted one, and that one's label.

    Labels count from 1, and 0 is noise. Only pairs that share rows are listed, to save memory.
    """
    width = int(again.max()) + 1
    pairs, pair_of_row = np.unique(own * width + again, return_inverse=True)
    ones, others = np.divmod(pairs, width)
    shared = np.bincount(pair_of_row, weights)
    either = np.bincount(own, weights)[ones] + np.bincount(again, weights)[others] - shared
    real = (ones > 0) & (others > 0) & (shared > 0)
    ones, others, indices = ones[real], others[real], shared[real] / either[real]
    order = np.argsort(-indices, kind="stable")
    best = order[np.unique(ones[order], return_index=True)[1]]
    scores = np.zeros(k + 1)
    scores[ones[best]] = indices[best]
    matches = np.ones(k + 1, np.intp)
    matches[ones[best]] = others[best]
    matches[0] = 0
    return scores, matches


def overlaps(labels: Array, again: Array) -> Array:
    """Return each cluster's Jaccard index with its best match in another labelling of the rows."""
    own = labels.astype(np.intp) + 1
    return _best_matches(own, again + 1, np.ones(len(own)), int(own.max()))[0][1:]


def resampled_stability(
    labels: Array,
    k: int,
    refit: WeightedRefit,
    rounds: int,
    seed: int,
    weights: Array | None = None,
    pool: int = 0,
    most: int = 2**62,
    threads: int | None = None,
) -> Stability:
    """`labels` are from 0 to k - 1, or -1 for rows in no cluster, which match only each other.

    Each round draws at most `most` of the labelled rows, or of `pool` others that have no weights.
    At most `threads` refits run at once.
    """
    drawn = None if pool else weights
    repeats = np.ones(pool or len(labels)) if drawn is None else np.ceil(np.minimum(drawn, 2**40))
    repeats = repeats.astype(np.int64)

    def judge(number: int) -> _Rounds:
        generator = np.random.default_rng([seed, number])
        chosen, shares = _resample(repeats, k, most, generator)
        kept = None if drawn is None else drawn[chosen] * shares
        again = refit(chosen, kept, int(generator.integers(2**31)))
        seen = again != UNJUDGED
        own = labels[seen].astype(np.intp) + 1
        again = again[seen] + 1
        counted = np.ones(len(own)) if weights is None else weights[seen]
        scores, matches = _best_matches(own, again, counted, k)
        met = np.bincount(own, counted, k + 1)[1:] > 0
        agreed = np.zeros(len(labels), np.int32)
        agreed[seen] = matches[own] == again
        return _Rounds(scores[1:], met.astype(np.int32), agreed, seen.astype(np.int32))

    total = reduce_in_order(judge, range(rounds), _Rounds.merge, threads)
    jaccard = total.jaccard / np.maximum(total.met, 1)
    return Stability(jaccard, total.agreed / np.maximum(total.judged, 1), labels)
