"""What makes a grouping usable: how many groups it has, and how small they may be."""

import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitOptions
from covey.engine.sources.base import Block, Source
from covey.errors import InputError
from covey.wording import counted

_FIRST_COUNTS = 12  # of those allowed, which are all tried; a judgement
_BATCH = 2**20  # rows


@dataclass(frozen=True)
class Bounds:
    counts: Sequence[int] = range(1, sys.maxsize)  # of groups, in rising order
    share: float = 0.0  # of the rows, or of their weight, in the smallest group

    @classmethod
    def of(cls, options: FitOptions, rows: int) -> Self:
        size = options.min_size or 0
        share = size if size < 1 else size / rows
        least = options.k or options.k_min or 1
        most = options.k or options.k_max
        if least * share > 1:
            each = f"{size:,.0f} rows" if size >= 1 else f"{100 * size:g}% of the rows"
            raise InputError(f"{rows:,} rows cannot make {counted(least, 'group')} of {each}.")
        return cls(range(least, most + 1 if most else sys.maxsize), share)

    @property
    def most(self) -> int | None:
        return None if self.counts[-1] == sys.maxsize - 1 else self.counts[-1]

    def worth_trying(self, usual: list[int], most: int) -> list[int]:
        """Return the usual counts that are allowed, and the ends, up to `most`."""
        counts = {*self.counts[:_FIRST_COUNTS], *usual, self.most or 2}
        return sorted(k for k in counts if k in self.counts and 1 < k <= most)

    def allow(self, sizes: Array) -> bool:
        return len(sizes) in self.counts and not self.shortfall(sizes)

    def shortfall(self, sizes: Array) -> float:
        """Return the share that the smallest group lacks. Rounding makes none."""
        return max(0.0, round(self.share - float(sizes.min() / sizes.sum()), 12))

    def unmet(self) -> InputError:
        each = f" of at least {100 * self.share:.3g}% each" if self.share else ""
        return InputError(f"These rows do not part into {counted(self.counts[0], 'group')}{each}.")


def _write_weights(block: Block, weights: Array) -> None:
    weights[:] = block.weights if len(block.weights) else 1


def group_sizes(model: Model, source: Source) -> Array:
    """Return each group's rows or, if they have weights, its weight."""
    labels = model.predict(source)
    weights = source.map_rows(_write_weights, np.float64)
    sizes = np.zeros(model.n_clusters + 1)
    for start in range(0, source.n_rows, _BATCH):  # Both may be on disk, or on a cluster.
        part = slice(start, start + _BATCH)
        sizes += np.bincount(np.asarray(labels[part]) + 1, np.asarray(weights[part]), len(sizes))
    return sizes[1:]
