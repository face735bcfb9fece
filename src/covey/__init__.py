"""Find the groups in data."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from covey.estimators.kmeans import KMeans as KMeans
    from covey.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from covey.tables.scan import scan as scan

# Names load on first use, so that the command line never pays for scikit-learn.
_HOMES = {
    "KMeans": "covey.estimators.kmeans",
    "MiniBatchKMeans": "covey.estimators.minibatch",
    "scan": "covey.tables.scan",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("covey")
    if name not in _HOMES:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
