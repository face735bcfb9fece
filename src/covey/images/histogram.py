"""An image's distinct colours and how often each occurs: the weighted rows that are clustered."""

from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.colours import number_colours
from covey.engine.sources.base import read_only
from covey.engine.sources.threads import side_by_side

CHUNK_PIXELS = 2**19  # counted at once, and the size of the sample; a judgement
_FEW_COLOURS = 2**14  # An image with no more is taken for a drawing; a judgement.


@dataclass(frozen=True)
class Histogram:
    colours: Array  # (m, 4) uint8
    counts: Array  # (m,) float64
    numbers: Array | None  # each pixel's row in `colours`, if the pixels were one chunk


def chunks(n_pixels: int) -> list[slice]:
    return [slice(at, at + CHUNK_PIXELS) for at in range(0, n_pixels, CHUNK_PIXELS)]


def count_colours(pixels: Array, weights: Array | None = None) -> Histogram:
    """Of (n, 4) uint8 pixels, all at once."""
    n = len(pixels)
    slots = np.zeros(1 << (n + n // 4).bit_length(), np.uint32)
    colours, counts, numbers = (np.empty(n, np.uint32) for _ in range(3))
    found = number_colours(read_only(pixels.view(np.uint32)[:, 0]), slots, colours, counts, numbers)
    totals = counts[:found].astype(np.float64) if weights is None else np.bincount(numbers, weights)
    return Histogram(colours[:found, None].view(np.uint8).copy(), totals, numbers)


def colour_histogram(pixels: Array, seed: int) -> Histogram:
    """Of all (n, 4) pixels; or of a sample, if they are many and so are their colours."""
    if len(pixels) <= CHUNK_PIXELS:
        return count_colours(pixels)
    # One pixel from each of many equal runs: they come in order, and cover the picture evenly.
    drawn = np.random.default_rng(seed).random(CHUNK_PIXELS) + np.arange(CHUNK_PIXELS)
    drawn *= len(pixels) / CHUNK_PIXELS
    whole = count_colours(pixels.take(drawn.astype(np.intp), axis=0, mode="clip"))
    if len(whole.colours) <= _FEW_COLOURS:  # A drawing, in which a single pixel may matter.

        def count(chunk: slice) -> tuple[Array, Array]:
            part = count_colours(pixels[chunk])
            return part.colours, part.counts

        parts = side_by_side(count, chunks(len(pixels)))
        whole = count_colours(*map(np.concatenate, zip(*parts, strict=True)))
    return Histogram(whole.colours, whole.counts, None)
