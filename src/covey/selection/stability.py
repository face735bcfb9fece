"""Whether clusters come back when the rows are drawn again (Hennig, 2007)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array

_READINGS = [(0.85, "highly stable"), (0.75, "stable"), (0.6, "doubtful"), (0, "not to be trusted")]
UNJUDGED = -2
# Given the rows to fit on and a seed: labels for all rows, or UNJUDGED where there can be none.
Refit = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Stability:
    """Stable clusters are repeatable. That alone does not make them separate."""

    jaccard: Array  # (k,) each cluster's mean overlap with its best match in a refit
    confidence: Array  # (n,) the share of refits that put a row in the match of its cluster
    labels: Array  # (n,) of the fit that was tested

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


def resampled_stability(
    labels: Array, k: int, refit: Refit, rounds: int, seed: int, pool: int = 0, most: int = 2**62
) -> Stability:
    """`labels` are from 0 to k - 1, or -1 for rows in no cluster, which match only each other.

    Each round draws from `pool` rows, by default all, at most `most` times. Repeats are dropped:
    methods that look at density would take them for structure.
    """
    generator, pool = np.random.default_rng(seed), pool or len(labels)
    jaccard, agreed, judged = np.zeros(k), np.zeros(len(labels)), np.zeros(len(labels))
    met = np.zeros(k)  # the rounds that judged some of a cluster's rows
    for _ in range(rounds):
        chosen = np.unique(generator.integers(pool, size=min(pool, most)))
        if len(chosen) < k:  # too few to make that many clusters of
            chosen = np.sort(generator.permutation(pool)[:k])
        again = refit(chosen, int(generator.integers(2**31)))
        seen = again != UNJUDGED
        own, again = labels[seen].astype(np.intp) + 1, again[seen] + 1
        width = max(2, int(again.max()) + 1)
        shared = np.bincount(own * width + again, minlength=(k + 1) * width).reshape(k + 1, width)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlap = (shared / np.maximum(either, 1))[1:, 1:]
        jaccard += overlap.max(axis=1)
        met += shared[1:].any(axis=1)
        agreed[seen] += np.r_[0, overlap.argmax(axis=1) + 1][own] == again
        judged += seen
    return Stability(jaccard / np.maximum(met, 1), agreed / np.maximum(judged, 1), labels)
