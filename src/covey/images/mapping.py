"""Giving each pixel an entry of the palette. Opaque pixels stay opaque, and clear ones clear."""

import operator
from dataclasses import dataclass

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.colours import diffuse
from covey.engine.kernels.simd import LANES
from covey.engine.kernels.tiles import padded
from covey.engine.neighbours.nearest_centre import nearest_labels
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.threads import reduce_in_order
from covey.images.histogram import Histogram, chunks, count_colours
from covey.images.palettes import CLEAR, OPAQUE
from covey.images.picture import strips
from covey.images.spaces import ColourSpace


@dataclass(frozen=True)
class IndexedImage:
    palette: Array  # (k, 4) uint8
    indices: Array  # (height, width) uint8
    counts: Array  # (k,) pixels
    sse: float  # in RGB, as `spaces` measures it


def _opacities(alpha: Array) -> Array:
    """0 for clear, 1 for translucent, 2 for opaque."""
    return (alpha != CLEAR).view(np.uint8) + (alpha == OPAQUE).view(np.uint8)


def _allowed(palette: Array) -> Array:
    """(3, k): the entries open to each kind of pixel."""
    kinds = _opacities(palette[:, 3])
    allowed = np.stack([kinds == 0, kinds >= 0, kinds == 2])
    return allowed | ~allowed.any(axis=1, keepdims=True)  # A sample can miss a rare kind.


def _nearest(colours: Array, palette: Array, space: ColourSpace) -> Array:
    def among(rows: Array, entries: Array) -> Array:
        centres = space.points(palette[entries]).astype(np.float64)
        return entries.take(
            nearest_labels(MemorySource(space.points(rows), k=len(entries)), centres)
        )

    entries = np.arange(len(palette), dtype=np.uint8)
    if len(colours) <= len(palette):
        # Some colours differ too little for float32, or only under an alpha of zero.
        same = colours.view(np.uint32) == palette.view(np.uint32).T
        if same.any(axis=1).all():
            return entries[same.argmax(axis=1)]
    if not space.with_alpha:
        return among(colours, entries)
    labels, kinds = np.empty(len(colours), np.uint8), _opacities(colours[:, 3])
    for kind, allowed in enumerate(_allowed(palette)):
        if (chosen := kinds == kind).any():
            labels[chosen] = among(colours.compress(chosen, 0), entries[allowed])
    return labels


def _squared_errors(colours: Array, palette: Array, labels: Array, space: ColourSpace) -> Array:
    rgb = ColourSpace("rgb", space.with_alpha)
    gaps = rgb.points(colours) - rgb.points(palette).take(labels, axis=0)
    return np.einsum("ij,ij->i", gaps, gaps)


def map_nearest(
    pixels: Array, histogram: Histogram, palette: Array, space: ColourSpace
) -> IndexedImage:
    """Each distinct colour of each chunk of `pixels` (height, width, 4) is looked up once."""
    flat, indices = pixels.reshape(-1, 4), np.empty(pixels.shape[:2], np.uint8)

    def fill(chunk: slice) -> Array:
        part = count_colours(flat[chunk]) if histogram.numbers is None else histogram
        assert part.numbers is not None
        labels = _nearest(part.colours, palette, space)
        labels.take(part.numbers, out=indices.ravel()[chunk], mode="clip")
        errors = _squared_errors(part.colours, palette, labels, space) * part.counts
        return np.append(np.bincount(labels, part.counts, len(palette)), errors.sum())

    totals = reduce_in_order(fill, chunks(len(flat)), operator.add)
    return IndexedImage(palette, indices, totals[:-1], float(totals[-1]))


def map_dithered(pixels: Array, palette: Array, space: ColourSpace) -> IndexedImage:
    (height, width), k = pixels.shape[:2], len(palette)
    entries = space.points(palette)
    by_channel = np.zeros((entries.shape[1], padded(k)), np.float32)
    penalties = np.full((3, padded(k)), np.inf, np.float32)
    by_channel[:, :k], penalties[:, :k] = entries.T, np.where(_allowed(palette), 0, np.inf)
    # Error is carried as far as half a step between entries beyond the outermost ones.
    margin = np.ptp(entries, axis=0) / (2 * max(k - 1, 1) ** (1 / 3))
    box = np.stack([entries.min(axis=0) - margin, entries.max(axis=0) + margin])
    errors = np.zeros((2, width + 2, entries.shape[1]), np.float32)
    squares = np.empty(padded(k) + LANES, np.float32)
    indices, counts, sse = np.empty((height, width), np.uint8), np.zeros(k), 0.0
    for rows in strips(height, width):
        colours, labels = pixels[rows].reshape(-1, 4), indices[rows]
        points = space.points(colours).reshape(*labels.shape, -1)
        kinds = _opacities(pixels[rows, :, 3])
        diffuse(points, kinds, rows.start, by_channel, penalties, box, errors, squares, labels)
        counts += np.bincount(labels.ravel(), minlength=k)
        sse += float(_squared_errors(colours, palette, labels.ravel(), space).sum(dtype=np.float64))
    return IndexedImage(palette, indices, counts, sse)
