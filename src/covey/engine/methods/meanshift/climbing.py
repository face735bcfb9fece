"""Climbing a density to its modes (Fukunaga and Hostetler, 1975; Comaniciu and Meer, 2002)."""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.meanshift import LEAF_SIZE, Window, new_shift_space, shift
from covey.engine.kernels.nearest.tree import build_tree, find_leaves
from covey.engine.kernels.tiles import padded
from covey.engine.sources.distinct_rows import first_copies
from covey.engine.sources.threads import reduce_in_order

KERNELS = ("flat", "gaussian", "rings")
# A judgement: among so many climbers under a Gaussian, those this many bandwidths apart join.
_MANY_CLIMBERS, _JOINING_DISTANCE = 512, 1 / 128
_SETTLED = 1e-3  # A climb ends with a step of this many bandwidths, as in scikit-learn.
MAX_ITER = 300  # steps in a climb; likewise


@dataclass(frozen=True)
class WindowKernel:
    name: str = "flat"
    rings: int = 3
    falloff: float = 1.0  # from the outside in, bands weigh 1, 2, 3... to this power

    @property
    def flat_equivalent(self) -> float:
        """The bandwidth that smooths about as much as a flat window of radius 1."""
        return 0.5 if self.name == "gaussian" else 1.0

    def window(self, bandwidth: float) -> Window:
        bands = {"flat": 1, "gaussian": 0, "rings": self.rings}[self.name]
        inwards = np.arange(bands, dtype=np.float64)
        edges = bandwidth * ((bands - inwards) / max(bands, 1))
        return Window(edges * edges, (inwards + 1) ** self.falloff, bandwidth * bandwidth)


@dataclass(frozen=True)
class EndPoints:
    """Where some climbs ended."""

    positions: Array  # (end_points, d)
    densities: Array  # the weight in each one's last window; 0 if it never saw a row
    reached: Array  # (climbers,) each one's end point
    steps: int  # of the longest climb


class KernelDensity:
    """Weighted float64 rows, all different and rescaled, ready to be climbed."""

    def __init__(self, rows: Array, weights: Array, kernel: WindowKernel) -> None:
        self.rows, self.weights, self.kernel = rows.copy(), weights.copy(), kernel
        self._tree = build_tree(self.rows, self.weights, LEAF_SIZE, 0.0)

    def step(self, positions: Array, window: Window) -> tuple[Array, Array, int]:
        """Each window's mean and weight, and the work that it took."""
        means, densities = np.empty_like(positions), np.empty(len(positions))
        # Enough positions at a time to be worth a thread, and few enough to answer Ctrl-C.
        wanted = max(len(positions) // 8, 2**21 // self.rows.size)
        size = padded(max(8, min(wanted, 2**30 // (self.rows.size + 1024))), 8)
        fixed = self.rows, self.weights, self._tree, window

        def shift_some(at: int) -> int:
            some, space = slice(at, at + size), new_shift_space(positions.shape[1])
            return shift(*fixed, positions[some], means[some], densities[some], space)

        compared = reduce_in_order(shift_some, range(0, len(positions), size), operator.add)
        return means, densities, 8 * compared * (positions.shape[1] + 2)

    def work_per_step(self, bandwidth: float) -> float:
        """The work of one step from one row, judged from runs of neighbours across the rows."""
        firsts = np.linspace(0, max(0, len(self.rows) - 8), 16).astype(np.intp)
        probes = self.rows.take((firsts[:, None] + np.arange(8)).ravel(), axis=0, mode="clip")
        return self.step(probes, self.kernel.window(bandwidth))[2] / len(probes)

    def climb(
        self,
        starts: Array,
        bandwidth: float,
        max_iter: int,
        trail: list[Array] | None = None,
        exact: bool = True,
        captured: Callable[[Array], Array] | None = None,
    ) -> EndPoints:
        """Climb from each of `starts`, which is quickest with neighbours side by side.

        `trail` is given every climber's position after each step, NaN once it has stopped.
        `captured` says at which of some positions a climb need go no further.
        """
        window, positions = self.kernel.window(bandwidth), np.array(starts, np.float64, order="C")
        # Windows that hold the same rows have means that differ only in their last bits. Rounding
        # those off lets their paths merge, to be climbed only once.
        quantum = math.ldexp(1.0, math.frexp(min(bandwidth, 2.0**31))[1] - 36)
        # The starts that are still climbing, and which of `positions` each is at.
        climbers, places = np.arange(len(starts)), np.arange(len(starts))
        reached, ends, heights = np.empty(len(starts), np.intp), [], []
        # Under a Gaussian paths draw together without ever meeting.
        slack = 0 if exact or self.kernel.name != "gaussian" else _JOINING_DISTANCE * bandwidth
        found = steps = 0
        while len(positions):
            means, densities, _ = self.step(positions, window)
            means = np.round(means / quantum) * quantum
            steps += 1
            if trail is not None:
                trail.append(np.full(starts.shape, np.nan))
                trail[-1][climbers] = means[places]
            moves = means - positions
            moving = np.einsum("ij,ij->i", moves, moves) > (_SETTLED * bandwidth) ** 2
            moving &= (densities > 0) & (steps <= max_iter)
            if captured:
                moving &= ~captured(means)
            ends.append(means[~moving])
            heights.append(densities[~moving])
            crowded = slack > 0 and np.count_nonzero(moving) > _MANY_CLIMBERS
            positions, new_places = (
                _merge_close(means[moving], slack) if crowded else first_copies(means[moving])
            )
            renumbered = np.empty(len(moving), np.intp)
            renumbered[moving], renumbered[~moving] = new_places, found + np.arange(len(ends[-1]))
            found += len(ends[-1])
            reached[climbers], going = renumbered[places], moving[places]
            climbers, places = climbers[going], renumbered[places[going]]
        return EndPoints(np.concatenate(ends), np.concatenate(heights), reached, steps)


def _merge_close(positions: Array, radius: float) -> tuple[Array, Array]:
    """Like `first_copies`, with positions replaced by means that are within `radius` of them."""
    tree = build_tree(positions.copy(), np.ones(len(positions)), 1, radius)
    nodes = np.empty(len(positions), np.intp)
    find_leaves(tree, positions, math.inf, nodes)
    return tree.means[tree.leaves], tree.leaves.searchsorted(nodes)
