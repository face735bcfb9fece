"""Any image as upright 8-bit RGBA pixels."""

import io
import os
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias

import numpy as np
from PIL import ExifTags, Image, ImageCms, UnidentifiedImageError

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.wording import without_credentials

ImageLike: TypeAlias = str | os.PathLike[str] | Image.Image | Array

_MOST_PIXELS = 175 * 10**6  # Pillow itself stops just above.
_STRIP_PIXELS = 2**18  # a megabyte of RGBA, which stays in cache
_CHANNELS = ((), (2,), (3,), (4,))  # what may follow the height and width in an array's shape
# Not all that Pillow opens: for EPS it would run another program on the file.
_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "PPM", "TIFF", "WEBP", "AVIF", "JPEG2000", "ICO", "TGA")
# For each EXIF orientation: whether to swap the axes, and then the steps down and across.
_ORIENTATIONS = {
    2: (False, 1, -1),
    3: (False, -1, -1),
    4: (False, -1, 1),
    5: (True, 1, 1),
    6: (True, 1, -1),
    7: (True, -1, -1),
    8: (True, -1, 1),
}


@dataclass(frozen=True)
class RgbaImage:
    pixels: Array  # (height, width, 4) uint8, in C order
    notes: tuple[str, ...] = ()  # what was left out in reading it
    # A PNG's gamma and chromaticity. Viewers differ on whether to heed them, so they are passed on.
    hints: dict[str, Any] = field(default_factory=dict)


def strips(height: int, width: int) -> Iterator[slice]:
    """Runs of rows, short enough that working copies of them are cheap."""
    rows = max(1, _STRIP_PIXELS // width)
    return (slice(top, min(top + rows, height)) for top in range(0, height, rows))


def read_picture(image: ImageLike) -> RgbaImage:
    if isinstance(image, str | os.PathLike):
        return _from_file(os.fspath(image))
    try:
        if isinstance(image, Image.Image):
            return _from_pillow(image)
        return RgbaImage(_from_array(np.asarray(image)))
    except InputError:
        raise
    except (ValueError, SyntaxError, EOFError) as error:  # a closed or damaged image, ragged rows
        raise InputError(f"Cannot read the image: {error}") from None


def _too_large() -> InputError:
    return InputError(f"The image is over the limit of {_MOST_PIXELS // 10**6} megapixels.")


def _require_size(height: int, width: int) -> None:
    if not height * width:
        raise InputError("The image has no pixels.")
    if height * width > _MOST_PIXELS:
        raise _too_large()


def _from_file(path: str) -> RgbaImage:
    name, file = without_credentials(path), None
    if path.lower().startswith(("http://", "https://")):
        from covey.images.download import download

        file = download(path, name)
    elif "://" in path:
        raise InputError(f"Cannot read {name}: only http and https URLs are fetched.")
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="PIL")  # on size, and on damaged metadata
            with Image.open(file or path, formats=_FORMATS) as image:
                return _from_pillow(image)
    except FileNotFoundError:
        raise FileNotFoundError(f"No such file: {name}") from None
    except UnidentifiedImageError:
        reason = "It is not an image of a known format, or it is damaged."
    except Image.DecompressionBombError:
        reason = str(_too_large())
    except MemoryError:
        raise
    except Exception as error:  # Decoders raise all manner of errors.
        if isinstance(error, OSError) and error.errno:
            raise OSError(f"Cannot read {name}: {error.strerror}.") from None
        reason = str(error) if isinstance(error, ValueError) else f"It is damaged ({error})."
    raise InputError(f"Cannot read {name}. {reason}")


def _white(values: Array) -> float:
    """The value of full brightness: by the type if it tells, or else by the largest value."""
    if values.dtype.kind == "b":
        return 1
    if values.dtype.kind == "u" and values.itemsize <= 2:
        return float(np.iinfo(values.dtype).max)
    low, high = float(values.min()), float(values.max())
    # Resampling overshoots a little, and that must not turn a picture black.
    whites = (1, 255, 65535) if values.dtype.kind == "f" else (255, 65535)
    for white in whites:
        if -white / 4 <= low <= high <= white * 1.25:
            return white
    raise InputError(
        f"Pixel values must run from 0 to 1, 255 or 65535, not from {low:g} to {high:g}."
    )


def _eight_bits(values: Array, white: float) -> Array:
    if values.dtype == np.uint8:
        return values
    return np.rint(values.astype(np.float32) * (255 / white)).clip(0, 255).astype(np.uint8)


def _from_array(values: Array) -> Array:
    values = values[..., 0] if values.ndim == 3 and values.shape[2] == 1 else values
    if values.dtype.kind not in "buif" or values.ndim < 2 or values.shape[2:] not in _CHANNELS:
        raise InputError(
            "An image array holds numbers, as (height, width) or (height, width, 1 to 4 channels), "
            f"not {values.dtype} as {values.shape}."
        )
    height, width = values.shape[:2]
    _require_size(height, width)
    pixels, white = np.empty((height, width, 4), np.uint8), _white(values)
    for rows in strips(height, width):
        pixels[rows] = np.asarray(Image.fromarray(_eight_bits(values[rows], white)).convert("RGBA"))
    return pixels


def _transparent_value(image: Image.Image) -> Any:
    """What marks a pixel as clear. Pillow brings a PNG's pixels to 8 bits, but not this."""
    value = image.info.get("transparency")
    stored = image.tile[0].args if image.format == "PNG" and getattr(image, "tile", None) else None  # type: ignore[attr-defined]
    if value is not None and stored == "RGB;16B":
        return tuple(channel >> 8 for channel in value)
    if value is not None and stored in ("L;2", "L;4") and value < 16:
        return value * (85 if stored == "L;2" else 17)
    return value


def _to_srgb(image: Image.Image, notes: list[str]) -> ImageCms.ImageCmsTransform | None:
    if not (embedded := image.info.get("icc_profile")):
        return None
    try:
        profile = ImageCms.ImageCmsProfile(io.BytesIO(embedded))
        mode = {"GRAY": "L", "CMYK": "CMYK"}.get(profile.profile.xcolor_space.strip(), "RGB")
        if mode in ("RGB", image.mode, Image.getmodebase(image.mode)):
            return ImageCms.buildTransform(profile, ImageCms.createProfile("sRGB"), mode, "RGB")
    except (OSError, ImageCms.PyCMSError):
        notes.append(
            "The embedded colour profile cannot be used, so the colours are taken as sRGB."
        )
    return None


def _from_pillow(image: Image.Image) -> RgbaImage:
    width, height = image.size
    _require_size(height, width)
    notes, clear = list[str](), _transparent_value(image)
    if image.format != "MPO" and getattr(image, "is_animated", False):
        notes.append("The image has several frames, and only one is used.")
    image.load()
    width, height = image.size  # Loading turns a TIFF upright.
    transform = _to_srgb(image, notes)
    deep = np.asarray(image) if image.mode[0] in "IF" else None
    if deep is not None:
        white = 65535 if image.format == "PPM" and image.mode == "I" else _white(deep)

    pixels = np.empty((height, width, 4), np.uint8)
    for rows in strips(height, width):
        if deep is None:
            strip = image.crop((0, rows.start, width, rows.stop))
            strip.info = {} if clear is None else {"transparency": clear}
        else:
            strip = Image.fromarray(_eight_bits(deep[rows], white))
        plain = strip.convert({"La": "LA", "LAB": "RGB"}.get(strip.mode, "RGBA")).convert("RGBA")
        pixels[rows] = np.asarray(plain)
        if transform:
            inks = (strip if strip.mode == "CMYK" else plain).convert(transform.input_mode)
            pixels[rows, :, :3] = np.asarray(transform.apply(inks))
        if deep is not None and clear is not None:
            pixels[rows, :, 3][deep[rows] == clear] = 0

    orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    swap, down, across = _ORIENTATIONS.get(orientation, (False, 1, 1))
    packed = pixels.view(np.uint32)[..., 0]
    upright = np.ascontiguousarray((packed.T if swap else packed)[::down, ::across])
    hinted = () if transform or "srgb" in image.info else ("gamma", "chromaticity")
    hints = {key: image.info[key] for key in hinted if key in image.info}
    return RgbaImage(upright[..., None].view(np.uint8), tuple(notes), hints)
