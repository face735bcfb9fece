"""A quantised image, and writing it as a palette PNG or GIF."""

import io
import math
import os
import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, PngImagePlugin

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.files.single_file import claim_file, write_whole

SUFFIXES = (".png", ".gif")
_LEAST_GIF_ALPHA = 128  # A GIF's pixels are opaque or clear, and nothing between.
_LONGEST_GIF_SIDE = 65535  # the format has 16 bits for it


def harden_for_gif(pixels: Array) -> bool:
    """Round RGBA pixels' alpha in place, so that no colour is spent on it. True if any was."""
    alpha = pixels[..., 3]
    hard = (alpha >= _LEAST_GIF_ALPHA).view(np.uint8) * np.uint8(255)
    changed = not np.array_equal(alpha, hard)
    alpha[:] = hard
    return changed


@dataclass(frozen=True, eq=False)
class Quantized:
    """An image in few colours.

    Attributes
    ----------
    palette : ndarray of uint8, shape (colours, 3), or (colours, 4) if the image has transparency
        The colours, the commonest first.
    indices : ndarray of uint8, shape (height, width)
        Each pixel's row in `palette`.
    shares : ndarray of shape (colours,)
        The share of the pixels that has each colour.
    sse : float
        The sum of squared RGB errors, on a scale of 0 to 255. With transparency it is the mean
        of what is seen on black and on white.
    """

    palette: Array = field(repr=False)
    indices: Array = field(repr=False)
    shares: Array = field(repr=False)
    sse: float
    _hints: dict[str, Any] = field(repr=False)

    @property
    def psnr(self) -> float:
        """Peak signal-to-noise ratio in decibels; infinite for an exact copy."""
        return 10 * math.log10(255**2 * 3 * self.indices.size / self.sse) if self.sse else math.inf

    @property
    def hex(self) -> list[str]:
        """The palette as "#rrggbb", or "#rrggbbaa" with transparency."""
        return ["#" + colour.tobytes().hex() for colour in self.palette]

    @property
    def image(self) -> Image.Image:
        """A new Pillow image of mode "P"."""
        image = Image.fromarray(self.indices).copy()
        image.putpalette(self.palette[:, :3].tobytes())
        if self.palette.shape[1] == 4:
            alphas = self.palette[:, 3]
            partly = np.flatnonzero(alphas != 255)
            one_clear = len(partly) == 1 and alphas[partly[0]] == 0
            image.info["transparency"] = int(partly[0]) if one_clear else alphas.tobytes()
        return image

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a palette PNG or GIF. In a GIF, each colour is made either opaque or clear.

        Parameters
        ----------
        path : str or path
            The file, whose name ends in .png or .gif.
        """
        target = Path(path)
        claim_file(target, SUFFIXES)
        write_whole(target, self._as_gif() if target.suffix.lower() == ".gif" else self._as_png())

    def _as_png(self) -> bytes:
        chunks, file = PngImagePlugin.PngInfo(), io.BytesIO()
        for key, chunk in (("gamma", b"gAMA"), ("chromaticity", b"cHRM")):
            if key in self._hints:
                values = [round(value * 100_000) for value in np.ravel(self._hints[key])]
                chunks.add(chunk, struct.pack(f">{len(values)}I", *values))
        self.image.save(file, "PNG", pnginfo=chunks)
        return file.getvalue()

    def _as_gif(self) -> bytes:
        if max(self.indices.shape) > _LONGEST_GIF_SIDE:
            raise InputError(f"A GIF is at most {_LONGEST_GIF_SIDE:,} pixels a side. Write a PNG.")
        image, file = self.image, io.BytesIO()
        if image.info.pop("transparency", None) is not None:
            clear = self.palette[:, 3] < _LEAST_GIF_ALPHA
            if clear.any():
                joined = np.where(clear, clear.argmax(), np.arange(len(clear)))
                image = image.point(np.resize(joined, 256).tolist())
                image.info["transparency"] = int(clear.argmax())
        image.save(file, "GIF")
        return file.getvalue()

    def _repr_png_(self) -> bytes:
        return self._as_png()

    def __repr__(self) -> str:
        height, width = self.indices.shape
        return f"Quantized({width} x {height}, {len(self.palette)} colours, {self.psnr:.1f} dB)"
