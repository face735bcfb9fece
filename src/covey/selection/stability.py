"""Whether clusters come back when the rows are drawn again (Hennig, 2007)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array

_READINGS = [(0.85, "highly stable"), (0.75, "stable"), (0.6, "doubtful"), (0, "not to be trusted")]
UNJUDGED = -2
# From rows to fit on, their weights and a seed: all rows' labels, or UNJUDGED where there are none.
WeightedRefit = Callable[[Array, Array | None, int], Array]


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
        return [next(text for least, text in _READINGS if score >= least) for score in self.jaccard]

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


def _resample(
    repeats: Array, k: int, most: int, generator: np.random.Generator
) -> tuple[Array, Array]:
    """The rows that a bootstrap sample meets, at least k of them, and what share of their repeats.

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


def resampled_stability(
    labels: Array,
    k: int,
    refit: WeightedRefit,
    rounds: int,
    seed: int,
    weights: Array | None = None,
    pool: int = 0,
    most: int = 2**62,
) -> Stability:
    """`labels` are from 0 to k - 1, or -1 for rows in no cluster, which match only each other.

    Each round draws at most `most` of the labelled rows, or of `pool` others that have no weights.
    """
    generator, drawn = np.random.default_rng(seed), None if pool else weights
    repeats = np.ones(pool or len(labels)) if drawn is None else np.ceil(np.minimum(drawn, 2**40))
    jaccard, agreed, judged = np.zeros(k), np.zeros(len(labels)), np.zeros(len(labels))
    met = np.zeros(k)  # the rounds that judged some of a cluster's rows
    for _ in range(rounds):
        chosen, shares = _resample(repeats.astype(np.int64), k, most, generator)
        kept = None if drawn is None else drawn[chosen] * shares
        again = refit(chosen, kept, int(generator.integers(2**31)))
        seen = again != UNJUDGED
        own, again = labels[seen].astype(np.intp) + 1, again[seen] + 1
        width = max(2, int(again.max()) + 1)
        counted = None if weights is None else weights[seen]
        shared = np.bincount(own * width + again, counted, (k + 1) * width).reshape(k + 1, width)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlap = (shared / np.where(either > 0, either, 1))[1:, 1:]
        jaccard += overlap.max(axis=1)
        met += shared[1:].any(axis=1)
        agreed[seen] += np.r_[0, overlap.argmax(axis=1) + 1][own] == again
        judged += seen
    return Stability(jaccard / np.maximum(met, 1), agreed / np.maximum(judged, 1), labels)
