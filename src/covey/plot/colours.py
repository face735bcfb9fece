"""The colour of each cluster, the same in every figure and in the report. Needs no Matplotlib."""

import colorsys
import functools

# Okabe and Ito's colours, then some of Paul Tol's: both sets are made for colour-blind readers.
_SAFE = (
    "#0072b2",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#56b4e9",
    "#d55e00",
    "#332288",
    "#f0e442",
    "#882255",
    "#999933",
)
NO_CLUSTER = "#b4b4b4"
INK, FAINT_INK = "#222222", "#777777"


@functools.cache
def cluster_colour(label: int) -> str:
    """As "#rrggbb". Past ten, colours still differ, but only the numbers tell them all apart."""
    if label < 0:
        return NO_CLUSTER
    if label < len(_SAFE):
        return _SAFE[label]
    # Hues are a golden angle apart.
    rgb = colorsys.hls_to_rgb(label * 0.381966 % 1, (0.35, 0.5, 0.68)[label % 3], 0.55)
    return "#" + bytes(round(255 * channel) for channel in rgb).hex()


def cluster_colours(k: int) -> list[str]:
    return [cluster_colour(label) for label in range(k)]


def ink_on(colour: str) -> str:
    """Return black or white, whichever has more contrast with "#rrggbb" as WCAG 2 measures it."""
    channels = (value / 255 for value in bytes.fromhex(colour[1:7]))
    red, green, blue = (
        c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in channels
    )
    luminance = 0.2126 * red + 0.7152 * green + 0.0722 * blue
    return "#000000" if (luminance + 0.05) / 0.05 > 1.05 / (luminance + 0.05) else "#ffffff"
