"""Centres laid out for the nearest-centre search: framed, and in groups of near neighbours."""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel
from covey.engine.kernels.tiles import CENTRES_AT_ONCE, choose_frame, padded


class Centres(NamedTuple):
    """The centres, and how far they have moved since the last search."""

    exact: Array  # (k, d) float64
    framed: Array  # (k padded, d) float32, group after group; the padding is infinite
    label_at: Array  # (k,) the label of each row of `framed`
    group_of: Array  # (k,)
    drift: Array  # (k,) float32, in frame units
    group_drift: Array  # (groups,) the greatest drift in each
    origin: Array  # (d,) float64
    scale: float
    group_size: int


def lay_out(centres: Array, single: bool, groups: int = 1, *, compact: bool = True) -> Centres:
    """Copy `centres` (k, d) into at most `groups` groups, for float32 (`single`) or other rows.

    Making the groups `compact` pays only over several passes.
    """
    exact = np.array(centres, np.float64, order="C")
    k, columns = exact.shape
    size = padded(-(-k // groups), CENTRES_AT_ONCE)
    label_at = np.arange(k, dtype=np.uint32)
    framed = np.empty((padded(k, CENTRES_AT_ONCE), columns), np.float32)
    group_of, origin = np.empty(k, np.uint32), np.empty(columns)
    scale = _frame_all(exact, single, origin, label_at, size, framed, group_of)
    if size < k and compact:
        _order_by_bisection(np.clip(framed[:k], -(2.0**31), 2.0**31), label_at, size)
        _frame_all(exact, single, origin, label_at, size, framed, group_of)
    drift, group_drift = np.zeros(k, np.float32), np.zeros(-(-k // size), np.float32)
    return Centres(exact, framed, label_at, group_of, drift, group_drift, origin, scale, size)


def without_tiles(centres: Array) -> Centres:
    """Copy `centres` (k, d) for sparse rows: one group, the origin at zero, and nothing framed."""
    exact = np.array(centres, np.float64, order="C")
    k, span = len(exact), np.array([[min(0.0, centres.min())], [max(0.0, centres.max())]], float)
    return Centres(
        exact,
        np.empty((k, 0), np.float32),
        np.arange(k, dtype=np.uint32),
        np.zeros(k, np.uint32),
        np.zeros(k, np.float32),
        np.zeros(1, np.float32),
        np.empty(0),
        choose_frame(span, False, np.empty(1)),
        k,
    )


def _order_by_bisection(points: Array, labels: Array, size: int) -> None:
    """Reorder `labels` so that each run of `size` is compact, halving along the longest axis."""
    if len(labels) <= size:
        return
    members = points[labels]
    members = (members - members.mean(axis=0)) * np.float32(2.0**-30)
    # einsum, not @: BLAS would wake its own threads, which then spin on our cores.
    position = np.einsum(
        "ij,j->i", members, members[np.einsum("ij,ij->i", members, members).argmax()]
    )
    position = np.einsum("ij,j->i", members, np.einsum("ij,i->j", members, position))
    labels[:] = labels[position.argsort()]
    middle = -(-len(labels) // size) // 2 * size
    _order_by_bisection(points, labels[:middle], size)
    _order_by_bisection(points, labels[middle:], size)


@inlined
def frame_centre(
    exact: Array, label: int, origin: Array, scale: float, framed: Array, slot: int
) -> None:
    for column in range(framed.shape[1]):
        framed[slot, column] = (exact[label, column] - origin[column]) * scale


@kernel
def _frame_all(
    exact: Array,
    single: bool,
    origin: Array,
    label_at: Array,
    size: int,
    framed: Array,
    group_of: Array,
) -> float:
    """Fill `origin`, `framed` and `group_of`, and return the scale."""
    scale = choose_frame(exact, single, origin)
    for slot in range(framed.shape[0]):
        if slot < exact.shape[0]:
            frame_centre(exact, label_at[slot], origin, scale, framed, slot)
            group_of[label_at[slot]] = slot // size
        else:
            for column in range(exact.shape[1]):
                framed[slot, column] = np.inf
    return scale
