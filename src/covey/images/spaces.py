"""Colours as points, between which Euclidean distance is the error that is minimised.

A translucent colour is placed where it appears on mid-grey, with a fourth coordinate for its
alpha. In RGB, the squared distance is then the mean of the errors seen on black and on white.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from covey.engine.arrays import Array

SpaceName = Literal["rgb", "oklab"]

_GREY = 127.5
# Oklab's two matrices (Ottosson, 2020). The second is scaled so that black is as far from white
# as it is in RGB, which gives alpha and bandwidths the same meaning in both spaces.
_TO_CONES = np.array(
    [
        [0.4122214708, 0.5363325363, 0.0514459929],
        [0.2119034982, 0.6806995451, 0.1073969566],
        [0.0883024619, 0.2817188376, 0.6299787005],
    ]
)
_TO_LAB = (255 * 3**0.5) * np.array(
    [
        [0.2104542553, 0.7936177850, -0.0040720468],
        [1.9779984951, -2.4285922050, 0.4505937099],
        [0.0259040371, 0.7827717662, -0.8086757660],
    ]
)
_ALPHA_SCALE = 3**0.5 / 2


def _mix(matrix: Array, points: Array) -> Array:
    """points @ matrix.T, without BLAS, whose last bits vary with its threads."""
    channels, weights = np.ascontiguousarray(points.T), matrix.astype(points.dtype)
    return np.einsum("ij,jn->in", weights, channels).T


def _to_oklab(rgb: Array) -> Array:
    level = rgb / 255
    light = np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)
    return _mix(_TO_LAB, np.cbrt(_mix(_TO_CONES, light)))


def _from_oklab(points: Array) -> Array:
    cones = _mix(np.linalg.inv(_TO_LAB), points) ** 3
    light = _mix(np.linalg.inv(_TO_CONES), cones).clip(0, 1)
    return 255 * np.where(light <= 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)


@dataclass(frozen=True)
class ColourSpace:
    name: SpaceName
    with_alpha: bool

    def points(self, colours: Array) -> Array:
        """(n, 4) uint8 RGBA as (n, 3 or 4) float32."""
        points = np.empty((len(colours), 3 + self.with_alpha), np.float32)
        if self.with_alpha:
            alpha, grey = colours[:, 3].astype(np.float32), np.float32(_GREY)
            points[:, 3], opacity = alpha * _ALPHA_SCALE, alpha / 255
        for channel, values in enumerate(colours.T[:3]):  # NumPy is slow along so short an axis.
            points[:, channel] = (values - grey) * opacity + grey if self.with_alpha else values
        if self.name == "oklab":
            points[:, :3] = _to_oklab(points[:, :3])
        return points

    def colours(self, points: Array) -> Array:
        """The nearest (n, 4) uint8 RGBA."""
        seen = _from_oklab(points[:, :3]) if self.name == "oklab" else points[:, :3]
        alpha = np.full((len(points), 1), 255.0)
        if self.with_alpha:
            alpha = np.rint(points[:, 3:] / _ALPHA_SCALE).clip(1, 255)
        rgb = (seen - _GREY) * (255 / alpha) + _GREY
        return np.rint(np.hstack([rgb, alpha])).clip(0, 255).astype(np.uint8)
