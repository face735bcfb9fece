"""Loops over pixels: finding the distinct colours, and dithering."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import kernel
from covey.engine.kernels.simd import LANES, fma, lanes, load, lowest_bit, minimum, not_above, store

_ALL_LANES = -1 if LANES == 64 else 2**LANES - 1


@kernel
def number_colours(
    pixels: Array, slots: Array, colours: Array, counts: Array, numbers: Array
) -> int:
    """Number the distinct values of `pixels` (n,) as they appear, and return how many there are.

    All arrays are uint32. `slots` is a hash table of zeros, whose length is a power of two above
    n; it comes to hold each colour's number plus one. Then colours[numbers] equals `pixels`.
    """
    found, mask = 0, np.uint64(slots.shape[0] - 1)
    for at in range(pixels.shape[0]):
        pixel = pixels[at]
        slot = (np.uint64(pixel) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(40)) & mask
        while slots[slot] and colours[np.uint32(slots[slot] - 1)] != pixel:
            slot = (slot + np.uint64(1)) & mask
        if not slots[slot]:
            colours[found], counts[found] = pixel, 0
            found += 1
            slots[slot] = found
        number = np.uint32(slots[slot] - 1)
        counts[number] += 1
        numbers[at] = number
    return found


@kernel
def diffuse(
    points: Array,
    kinds: Array,
    top: int,
    palette: Array,
    barred: Array,
    box: Array,
    owed: Array,
    squares: Array,
    indices: Array,
) -> None:
    """Floyd and Steinberg's error diffusion (1976), turning round at the end of each row.

    `points` (rows, width, d) start at row `top` of the image. `palette` is (d, k padded), and
    `barred` (kinds, k padded) is infinite where a kind of pixel may not take an entry. Pixels of
    kind 0 are invisible, and pass no error on. `owed` (2, width + 2, d) is the error handed to
    this row and the next. It is clipped to `box` (2, d), or it would grow without end wherever
    the palette cannot reach. `squares` (k padded + LANES,) is working space.
    """
    (rows, width, channels), entries = points.shape, palette.shape[1]
    for y in range(rows):
        this = (top + y) % 2
        step, below = 1 - 2 * this, 1 - this
        for x in range(width + 2):
            for c in range(channels):
                owed[below, x, c] = 0
        for along in range(width):
            x = width - 1 - along if this else along
            kind = kinds[y, x]
            for c in range(channels):
                wanted = points[y, x, c] + owed[this, x + 1, c]
                wanted = wanted if wanted > box[0, c] else box[0, c]
                owed[this, x + 1, c] = wanted if wanted < box[1, c] else box[1, c]
            least = lanes(np.inf)
            for start in range(0, entries, LANES):
                squared = load(barred, (kind, start))
                for c in range(channels):
                    gap = load(palette, (c, start)) - owed[this, x + 1, c]
                    squared = fma(gap, gap, squared)
                store(squares, start, squared)
                least = minimum(squared, least)
            store(squares, entries, least)
            lane, closer = 0, np.int64(1)
            while closer:
                lane = lowest_bit(closer)
                closer = ~not_above(lanes(squares[entries + lane]), least) & _ALL_LANES
            entry = lane
            while squares[entry] > squares[entries + lane]:
                entry += LANES
            indices[y, x] = entry
            for c in range(channels if kind else 0):
                sixteenth = (owed[this, x + 1, c] - palette[c, entry]) * np.float32(1 / 16)
                owed[this, x + 1 + step, c] += np.float32(7) * sixteenth
                owed[below, x + 1 - step, c] += np.float32(3) * sixteenth
                owed[below, x + 1, c] += np.float32(5) * sixteenth
                owed[below, x + 1 + step, c] += sixteenth
