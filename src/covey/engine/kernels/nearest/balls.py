"""A first filter for narrow rows and many centres: each group of centres lies within a ball.

No centre of a group is nearer to a row than the ball's middle is, less its radius. Those are the
sure bounds that `relabel` starts from, so a row meets only the groups around it.
"""

from typing import NamedTuple

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.nearest.layout import Centres
from covey.engine.kernels.nearest.search import DistanceBounds, Workspace, rank
from covey.engine.kernels.simd import LANES, lanes, load, store
from covey.engine.kernels.tiles import (
    CENTRES_AT_ONCE,
    ROUND_DOWN,
    ROUND_UP,
    UNDERFLOWED,
    at_least,
    at_most,
    four_squared_distances,
    framing_error,
    index_all,
    pack,
    padded,
)


class Balls(NamedTuple):
    """A ball round each group. Its middle is one of the group's centres."""

    labels: Array  # (groups,) of the middles
    framed: Array  # (groups padded, d) float32 middles; the padding is infinite
    radii: Array  # (groups,) float32, in frame units


@np.errstate(all="ignore")  # A radius that overflows proves nothing.
def balls_of(centres: Centres) -> Balls:
    k, columns = centres.exact.shape
    groups = len(centres.group_drift)
    slots = np.minimum(np.arange(groups * centres.group_size), k - 1).reshape(groups, -1)
    members = centres.exact[centres.label_at[slots]]
    from_mean = (members - members.mean(axis=1, keepdims=True)) * centres.scale
    middle = np.linalg.norm(from_mean, axis=2).argmin(axis=1)
    from_middle = (members - members[np.arange(groups), middle, None]) * centres.scale
    radii = np.linalg.norm(from_middle, axis=2).max(axis=1) * ROUND_UP + UNDERFLOWED
    middle_slots = slots[np.arange(groups), middle]
    framed = np.full((padded(groups, CENTRES_AT_ONCE), columns), np.inf, np.float32)
    framed[:groups] = centres.framed[middle_slots]
    return Balls(centres.label_at[middle_slots], framed, radii.astype(np.float32))


@kernel
def bound_by_balls(
    rows: Array, centres: Centres, balls: Balls, bounds: DistanceBounds, workspace: Workspace
) -> None:
    """Fill `bounds` with sure bounds, and with the label of the nearest ball's middle."""
    count, columns = rows.shape
    tile, found = workspace.tile, workspace.found
    index_all(workspace.pending, count)
    for start in range(0, count, LANES):
        pack(rows, workspace.pending, start, count, centres.origin, centres.scale, tile)
        framing = framing_error(tile, columns)
        for first in range(0, balls.framed.shape[0], CENTRES_AT_ONCE):
            a, b, c, d = four_squared_distances(tile, balls.framed, first)
            store(found, (first, 0), a)
            store(found, (first + 1, 0), b)
            store(found, (first + 2, 0), c)
            store(found, (first + 3, 0), d)
        best = second = lanes(np.inf)
        nearest = lanes(0.0)
        for group in range(balls.radii.shape[0]):
            squared = load(found, (group, 0))
            best, second, nearest = rank(squared, group, best, second, nearest)
            lower = (at_least(squared, columns, framing) - balls.radii[group]) * ROUND_DOWN
            store(bounds.lower, (start // LANES, group, 0), lower)
        store(bounds.upper, start, at_most(best, columns, framing))
        store(found, (0, 0), nearest)
        for lane in range(min(LANES, count - start)):
            bounds.labels[start + lane] = balls.labels[np.uint32(found[0, lane])]
