"""Find the groups in data."""

import importlib
from typing import TYPE_CHECKING, Any

import threadpoolctl

from covey import forks as _forks  # noqa: F401  It must be there to see a fork.
from covey.engine.methods.registry import METHODS as _METHODS
from covey.errors import InputError as InputError
from covey.thread_limit import ThreadController as _ThreadController

if TYPE_CHECKING:
    from covey import plot as plot
    from covey.estimators.agglomerative import AgglomerativeClustering as AgglomerativeClustering
    from covey.estimators.auto import AutoCluster as AutoCluster
    from covey.estimators.choose_k import choose_k as choose_k
    from covey.estimators.dbscan import DBSCAN as DBSCAN
    from covey.estimators.hdbscan import HDBSCAN as HDBSCAN
    from covey.estimators.kmeans import KMeans as KMeans
    from covey.estimators.kmedians import KMedians as KMedians
    from covey.estimators.kmedoids import KMedoids as KMedoids
    from covey.estimators.kneighbors_graph import kneighbors_graph as kneighbors_graph
    from covey.estimators.latent_class import LatentClass as LatentClass
    from covey.estimators.leiden import Leiden as Leiden
    from covey.estimators.meanshift import MeanShift as MeanShift
    from covey.estimators.meanshift import estimate_bandwidth as estimate_bandwidth
    from covey.estimators.minibatch import MiniBatchKMeans as MiniBatchKMeans
    from covey.estimators.mixture import GaussianMixture as GaussianMixture
    from covey.estimators.preparer import TablePreparer as TablePreparer
    from covey.estimators.scores import calinski_harabasz_score as calinski_harabasz_score
    from covey.estimators.scores import davies_bouldin_score as davies_bouldin_score
    from covey.estimators.scores import silhouette_samples as silhouette_samples
    from covey.estimators.scores import silhouette_score as silhouette_score
    from covey.estimators.spectral import SpectralClustering as SpectralClustering
    from covey.estimators.stability import stability as stability
    from covey.images.quantize import quantize as quantize
    from covey.tables.analyze import analyze as analyze
    from covey.tables.analyze import report as report
    from covey.tables.group_model import load as load
    from covey.tables.scan import scan as scan

threadpoolctl.register(_ThreadController)

# Names load on first use, so that the command line never pays for scikit-learn.
_HOMES = {
    **dict(entry.estimator.split(":")[::-1] for entry in _METHODS.values()),
    "AutoCluster": "covey.estimators.auto",
    "analyze": "covey.tables.analyze",
    "calinski_harabasz_score": "covey.estimators.scores",
    "choose_k": "covey.estimators.choose_k",
    "davies_bouldin_score": "covey.estimators.scores",
    "estimate_bandwidth": "covey.estimators.meanshift",
    "kneighbors_graph": "covey.estimators.kneighbors_graph",
    "load": "covey.tables.group_model",
    "quantize": "covey.images.quantize",
    "report": "covey.tables.analyze",
    "scan": "covey.tables.scan",
    "silhouette_samples": "covey.estimators.scores",
    "silhouette_score": "covey.estimators.scores",
    "stability": "covey.estimators.stability",
    "TablePreparer": "covey.estimators.preparer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version("covey")
    if name == "plot":
        return importlib.import_module("covey.plot")
    if name not in _HOMES:
        raise AttributeError(f"module 'covey' has no attribute {name!r}")
    globals()[name] = value = getattr(importlib.import_module(_HOMES[name]), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES, "plot"})
