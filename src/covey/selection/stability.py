"""Whether clusters come back when the rows are drawn again (Hennig, 2007)."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.kernels.tiles import Array

_READINGS = [(0.85, "highly stable"), (0.75, "stable"), (0.6, "doubtful"), (0, "not to be trusted")]
# Given how often each row was drawn, and a seed: labels for all the rows.
Refit = Callable[[Array, int], Array]


@dataclass(frozen=True)
class Stability:
    """Stable clusters are repeatable. That alone does not make them separate."""

    jaccard: Array  # (k,) each cluster's mean overlap with its best match in a refit
    confidence: Array  # (n,) the share of refits that put a row in the match of its cluster
    labels: Array  # (n,) of the fit that was tested

    @property
    def readings(self) -> list[str]:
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


def bootstrap_stability(labels: Array, k: int, refit: Refit, rounds: int, seed: int) -> Stability:
    """`labels` are from 0 to k - 1, or -1 for rows in no cluster, which match only each other."""
    generator, n = np.random.default_rng(seed), len(labels)
    jaccard, agreed = np.zeros(k), np.zeros(n)
    for _ in range(rounds):
        counts = np.bincount(generator.integers(n, size=n), minlength=n)
        again = np.asarray(refit(counts, int(generator.integers(2**31)))) + 1
        width = max(2, int(again.max()) + 1)
        shared = np.bincount((labels + 1) * width + again, minlength=(k + 1) * width)
        shared = shared.reshape(k + 1, width)
        either = shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared
        overlap = (shared / np.maximum(either, 1))[1:, 1:]
        jaccard += overlap.max(axis=1)
        agreed += np.r_[0, overlap.argmax(axis=1) + 1][labels + 1] == again
    return Stability(jaccard / rounds, agreed / rounds, labels)
