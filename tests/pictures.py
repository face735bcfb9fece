"""Images for the tests, all generated."""

import struct
import zlib

import numpy as np


def scene(height=60, width=80, seed=0):
    """Smooth waves of colour, with grain."""
    rng = np.random.default_rng(seed)
    y, x = np.mgrid[: 1 : height * 1j, : 1 : width * 1j][..., None]
    waves = np.sin(x * rng.uniform(2, 7, 3) + y * rng.uniform(-6, 6, 3) + rng.uniform(0, 6, 3))
    return (128 + 100 * waves + rng.normal(0, 4, waves.shape)).clip(0, 255).astype(np.uint8)


def cut_out():
    """A solid disc with a soft edge, on a clear ground that hides colours."""
    y, x = np.mgrid[-30:30, -40:40]
    alpha = ((26 - np.hypot(y, x)) * 40).clip(0, 255).astype(np.uint8)
    return np.dstack([scene(), alpha])


def png(width, height, depth, colour_type, rows, **chunks):
    """A PNG of any kind, including those that Pillow does not write."""
    header = struct.pack(">IIBBBBB", width, height, depth, colour_type, 0, 0, 0)
    data = zlib.compress(b"".join(b"\0" + row for row in rows))
    parts = {"IHDR": header, **chunks, "IDAT": data, "IEND": b""}
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(body))
        + name.encode()
        + body
        + struct.pack(">I", zlib.crc32(name.encode() + body))
        for name, body in parts.items()
    )
