"""Figures of fitted models, on Matplotlib.

Each function takes a model or a result, accepts `ax` and returns the axes.
"""

import contextlib
import importlib
import os
import sys
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covey.plot.comparison import compare as compare
    from covey.plot.density_tree import condensed_tree as condensed_tree
    from covey.plot.evidence import elbow as elbow
    from covey.plot.heat_map import profile as profile
    from covey.plot.linkage_tree import dendrogram as dendrogram
    from covey.plot.merge_tree import hierarchy as hierarchy
    from covey.plot.regions import voronoi as voronoi
    from covey.plot.scatter import clusters as clusters
    from covey.plot.silhouette_bands import silhouette as silhouette
    from covey.plot.storyboard import steps as steps

# Loaded on first use, so that `colours` can be had without Matplotlib.
_HOMES = {
    "clusters": "scatter",
    "compare": "comparison",
    "condensed_tree": "density_tree",
    "dendrogram": "linkage_tree",
    "elbow": "evidence",
    "hierarchy": "merge_tree",
    "profile": "heat_map",
    "silhouette": "silhouette_bands",
    "steps": "storyboard",
    "voronoi": "regions",
}
__all__ = list(_HOMES)


def _import_matplotlib(backend: str) -> None:
    """Jupyter names its back end to programs that may lack it, and the import then fails."""
    del os.environ["MPLBACKEND"]
    try:
        import matplotlib
    finally:
        os.environ["MPLBACKEND"] = backend
    with contextlib.suppress(ValueError):
        matplotlib.rcParams["backend"] = backend


if os.environ.get("MPLBACKEND") and "matplotlib" not in sys.modules:
    _import_matplotlib(os.environ["MPLBACKEND"])


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'covey.plot' has no attribute {name!r}")
    return getattr(importlib.import_module(f"covey.plot.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
