"""Refusing an object that holds a table but is not one, such as an AnnData."""

from collections.abc import Sequence
from typing import Any

from covey.errors import InputError

_ARRAY_PROTOCOLS = ("__array__", "__array_interface__", "__array_struct__")
_USUAL_PARTS = ("X", "data", "values")


def refuse_container(X: Any) -> None:
    """NumPy would read it item by item, and never finish if each item is a container again."""
    kind = type(X)
    has_items = hasattr(kind, "__getitem__") and hasattr(kind, "__len__")
    if not has_items or isinstance(X, Sequence) or not hasattr(X, "shape"):
        return
    if hasattr(X, "tocsr") or any(hasattr(X, protocol) for protocol in _ARRAY_PROTOCOLS):
        return
    parts = [f".{name}" for name in _USUAL_PARTS if name in dir(X)][:1]
    if "X_pca" in getattr(X, "obsm", ()):
        parts.append('.obsm["X_pca"]')
    example = f", such as its {' or '.join(parts)}" if parts else ""
    message = f"This {kind.__name__} is not an array or a data frame. "
    message += f"Pass the part of it that holds the rows{example}."
    if "connectivities" in getattr(X, "obsp", ()):
        message += ' Leiden(metric="precomputed") takes its graph, .obsp["connectivities"].'
    raise InputError(message)
