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
    """A colour for text that is legible on "#rrggbb", by its luma (ITU-R BT.601)."""
    red, green, blue = bytes.fromhex(colour[1:7])
    return "#000000" if 0.299 * red + 0.587 * green + 0.114 * blue > 125 else "#ffffff"
