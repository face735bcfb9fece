"""Colour quantisation, in the plainest way."""

import numpy as np


def psnr(original, copy):
    gaps = np.asarray(original, float) - np.asarray(copy, float)
    return 10 * np.log10(255**2 / np.mean(gaps**2))


def on_background(rgba, level):
    rgba = np.asarray(rgba, float)
    alpha = rgba[..., 3:] / 255
    return rgba[..., :3] * alpha + level * (1 - alpha)


def floyd_steinberg(image, palette, low, high):
    """Serpentine, with the wanted colour clipped to [low, high]."""
    (height, width), wanted = image.shape[:2], image.astype(float)
    indices = np.empty((height, width), int)
    for y in range(height):
        step = -1 if y % 2 else 1
        for x in range(width)[::step]:
            colour = wanted[y, x].clip(low, high)
            indices[y, x] = ((palette - colour) ** 2).sum(axis=1).argmin()
            for down, along, share in ((0, 1, 7), (1, -1, 3), (1, 0, 5), (1, 1, 1)):
                if y + down < height and 0 <= x + along * step < width:
                    wanted[y + down, x + along * step] += (
                        (colour - palette[indices[y, x]]) * share / 16
                    )
    return indices
