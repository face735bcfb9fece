"""Reducing an image to a few colours."""

import math
import numbers
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Literal, get_args, overload

import numpy as np

from covey.errors import InputError
from covey.images.histogram import colour_histogram
from covey.images.mapping import IndexedImage, map_dithered, map_nearest
from covey.images.palettes import MOST_COLOURS, OPAQUE, PaletteMaker
from covey.images.picture import ImageLike, RgbaImage, read_picture, strips
from covey.images.quantized import Quantized
from covey.images.spaces import ColourSpace, SpaceName

MethodName = Literal["k-means", "mean-shift"]
_USUAL_COLOURS = 16  # the documented default


@dataclass(frozen=True)
class QuantizeOptions:
    counts: Sequence[int] | None  # the numbers of colours wanted, each giving one result
    method: MethodName = "k-means"
    space: SpaceName = "rgb"
    dither: bool = False
    bandwidth: float | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name, known in (("method", get_args(MethodName)), ("space", get_args(SpaceName))):
            if (given := getattr(self, name)) not in known:
                raise InputError(f"The {name} must be {' or '.join(known)}, not {given!r}.")
        if self.method == "mean-shift" and self.counts is not None:
            raise InputError("Mean shift finds the number of colours itself, so do not give one.")
        if self.bandwidth is not None:
            if self.method != "mean-shift":
                raise InputError("Only the method mean-shift takes a bandwidth.")
            if not (isinstance(self.bandwidth, numbers.Real) and 1 <= self.bandwidth < math.inf):
                raise InputError(f"The bandwidth must be 1 or more, not {self.bandwidth!r}.")
        if not _is_whole(self.seed, 0, math.inf):
            raise InputError(f"The seed must be a whole number from 0 up, not {self.seed!r}.")
        if self.counts is not None and not self.counts:
            raise InputError("The range of colours is empty.")
        for count in self.counts or ():
            if not _is_whole(count, 1, MOST_COLOURS):
                raise InputError(
                    f"The number of colours must be a whole number from 1 to {MOST_COLOURS}, "
                    f"not {count!r}."
                )


def _is_whole(value: Any, least: float, most: float) -> bool:
    whole = isinstance(value, int | np.integer) and not isinstance(value, bool)
    return whole and least <= int(value) <= most


def quantize_picture(picture: RgbaImage, options: QuantizeOptions) -> Iterator[Quantized]:
    """One result for each number of colours. The colours are counted once for them all."""
    pixels = picture.pixels
    histogram = colour_histogram(pixels.reshape(-1, 4), options.seed)
    # Alpha is the high byte of a little-endian pixel.
    space = ColourSpace(options.space, bool(pixels.view("<u4").min() >> 24 != OPAQUE))
    maker = PaletteMaker(histogram, space, options.seed)
    if options.method == "mean-shift":
        palettes = [maker.by_mean_shift(options.bandwidth)]
    else:
        palettes = maker.by_kmeans(options.counts or [_USUAL_COLOURS])
    for palette in palettes:
        mapped = map_nearest(pixels, histogram, palette, space)
        if options.dither and mapped.sse:
            mapped = map_dithered(pixels, palette, space)
        yield _commonest_first(mapped, space, picture)


def _commonest_first(mapped: IndexedImage, space: ColourSpace, picture: RgbaImage) -> Quantized:
    order = np.argsort(-mapped.counts, kind="stable")[: np.count_nonzero(mapped.counts)]
    rank, indices = np.zeros(MOST_COLOURS, np.uint8), mapped.indices
    rank[order] = np.arange(len(order))
    for rows in strips(*indices.shape):
        indices[rows] = rank.take(indices[rows])
    palette = mapped.palette[order, : 3 + space.with_alpha]
    return Quantized(
        palette, indices, mapped.counts[order] / indices.size, mapped.sse, picture.hints
    )


@overload
def quantize(image: ImageLike, colors: int | None = None, **options: Any) -> Quantized: ...
@overload
def quantize(image: ImageLike, colors: Iterable[int], **options: Any) -> list[Quantized]: ...
def quantize(  # type: ignore[misc]
    image: ImageLike,
    colors: int | Iterable[int] | None = None,
    *,
    method: MethodName = "k-means",
    space: SpaceName = "rgb",
    dither: bool = False,
    bandwidth: float | None = None,
    random_state: int = 0,
) -> Quantized | list[Quantized]:
    """Reduce an image to a few colours.

    Parameters
    ----------
    image : path, http(s) URL, Pillow image or array
        Of at most 175 megapixels. It is turned upright and converted to 8-bit sRGB. An array is
        grey, grey and alpha, RGB or RGBA, with the channels last.
    colors : int from 1 to 256, or several, optional
        The most colours to use; 16 if left out. An image with no more comes back exact. Several,
        such as ``range(4, 12)``, give a list of results. Leave it out for mean shift.
    method : {"k-means", "mean-shift"}
        K-means gives the least error. Mean shift gives one colour for each peak of the image's
        colour density, however many there are.
    space : {"rgb", "oklab"}
        Where colours are compared. RGB gives the best PSNR; Oklab follows perception.
    dither : bool
        Whether to mix the colours so that gradients show no bands.
    bandwidth : float, optional
        For mean shift: colours about this close, on a scale of 0 to 255, become one.
    random_state : int
        The same seed gives the same result.

    Returns
    -------
    Quantized, or a list of them
        With ``palette``, ``indices``, ``image``, ``psnr``, ``hex``, ``shares`` and ``save``.

    See Also
    --------
    KMeans : The method that finds the colours by default.
    MeanShift : The method that finds their number too.

    Examples
    --------
    >>> import covey, numpy as np
    >>> ramp = np.arange(256, dtype=np.uint8).reshape(16, 16)
    >>> result = covey.quantize(ramp, 4)
    >>> result.palette.shape, result.indices.shape, round(result.psnr)
    ((4, 3), (16, 16), 23)
    """
    several = isinstance(colors, Iterable) and not isinstance(colors, str)
    counts: Any = None if colors is None else list(colors) if several else [colors]  # type: ignore[arg-type]
    options = QuantizeOptions(counts, method, space, dither, bandwidth, random_state)
    picture = read_picture(image)
    for note in picture.notes:
        warnings.warn(note, stacklevel=2)
    results = list(quantize_picture(picture, options))
    return results if several else results[0]
