"""The spectral estimator."""

import warnings
from typing import Any, Self

from sklearn.base import ClusterMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import kernel_metrics
from sklearn.neighbors import NearestNeighbors

from covey.engine.methods.spectral.embedding import TOLERANCE
from covey.engine.methods.spectral.method import USUAL_NEIGHBOURS, SpectralFit, SpectralMethod
from covey.engine.neighbours.affinity_graph import affinity_graph
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.sphere import SEARCH_METRICS
from covey.errors import InputError
from covey.estimators.affinities import KernelMethod, as_graph, square_matrix
from covey.estimators.base import Estimator, unchanged_on_failure
from covey.estimators.fallback_models import LabelsOnly
from covey.estimators.inputs import symmetric_table
from covey.estimators.parameters import (
    Printed,
    one_of,
    real_number,
    seed_from,
    warn_of_few_clusters,
    whole_number,
)

_PRECOMPUTED = ("precomputed", "precomputed_nearest_neighbors")


class SpectralClustering(ClusterMixin, Estimator[SpectralFit[Any]]):
    """Clusters that cut few links of a graph, found from the eigenvectors of its Laplacian.

    They may have any shape. A new row gets the label of the nearest fitted row.

    Parameters
    ----------
    n_clusters : int, default=8
        At most 1,000.
    eigen_solver : str or None, default=None
        Has no effect.
    n_components : int or None, default=None
        Eigenvectors to use. None is `n_clusters`.
    random_state : int, RandomState, Generator or None, default=None
        An int gives the same result on every run, with any number of threads.
    n_init : int, default=1
        Restarts of k-means in the embedding.
    gamma : float or None, default=None
        The coefficient of a kernel such as "rbf". None is 1.
    affinity : str or callable, default="auto"
        "auto" is "nearest_neighbors", or "rbf" if `gamma` is given. Also "precomputed",
        "precomputed_nearest_neighbors", or any of scikit-learn's kernels, for up to 10,000 rows.
    n_neighbors : int or None, default=None
        The row itself is one of them. None is 10, or fewer for under 81 rows. Equal rows count
        as one.
    metric : {"euclidean", "cosine", "haversine"}, default="euclidean"
        By which neighbours are found. "haversine" takes latitude and longitude in radians.
    eigen_tol : float or "auto", default="auto"
        The residual that is small enough, as a share of the eigenvalues. "auto" is 0.01.
    assign_labels : {"kmeans", "discretize", "cluster_qr"}, default="kmeans"
        How the eigenvectors are turned into labels.
    degree : float, default=3
        The degree of the polynomial kernel.
    coef0 : float, default=1
        The constant in the polynomial and sigmoid kernels.
    kernel_params : dict or None, default=None
        Keywords for a kernel that is a callable.
    n_jobs : int or None, default=None
        Has no effect: all cores are used, unless OMP_NUM_THREADS says otherwise.
    verbose : bool, default=False
        Print each stage.

    Attributes
    ----------
    labels_ : ndarray of shape (n_samples,)
        Equal to ``predict(X)``.
    affinity_matrix_ : sparse array of shape (n_samples_trained_, n_samples_trained_)
        The graph that was cut, without its diagonal.
    n_samples_trained_ : int
        Fewer than all if X was a `scan` or a Dask input, of which a sample is fitted.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X has column names.

    See Also
    --------
    Leiden : Clusters of the same graph, with no k given.
    kneighbors_graph : Makes a graph of neighbours.

    References
    ----------
    von Luxburg (2007). A tutorial on spectral clustering. Statistics and Computing 17(4).

    Examples
    --------
    >>> from sklearn.datasets import make_moons
    >>> from sklearn.metrics import adjusted_rand_score
    >>> from covey import SpectralClustering
    >>> X, moon = make_moons(500, noise=0.06, random_state=0)
    >>> adjusted_rand_score(moon, SpectralClustering(2, random_state=0).fit_predict(X))
    1.0
    """

    _registered_as = "spectral"

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        eigen_solver: str | None = None,
        n_components: int | None = None,
        random_state: Any = None,
        n_init: int = 1,
        gamma: float | None = None,
        affinity: Any = "auto",
        n_neighbors: int | None = None,
        metric: str = "euclidean",
        eigen_tol: float | str = "auto",
        assign_labels: str = "kmeans",
        degree: float = 3,
        coef0: float = 1,
        kernel_params: dict[str, Any] | None = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters = n_clusters
        self.eigen_solver = eigen_solver
        self.n_components = n_components
        self.random_state = random_state
        self.n_init = n_init
        self.gamma = gamma
        self.affinity = affinity
        self.n_neighbors = n_neighbors
        self.metric = metric
        self.eigen_tol = eigen_tol
        self.assign_labels = assign_labels
        self.degree = degree
        self.coef0 = coef0
        self.kernel_params = kernel_params
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find the clusters.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The rows or, with a precomputed affinity, the square matrix.
        y : None
            Ignored. It is there for scikit-learn's pipelines.
        sample_weight : array-like of shape (n_samples,), optional
            Rows of weight 0 are left out, and other weights change nothing. A precomputed matrix
            takes none.

        Returns
        -------
        self
            The fitted estimator.
        """
        if self.affinity not in _PRECOMPUTED:
            return super().fit(X, y, sample_weight)
        if sample_weight is not None:
            raise InputError("A precomputed affinity takes no sample_weight.")
        with unchanged_on_failure(self):
            self._fit_matrix(square_matrix(self, X))
        return self

    def _fit_source(self, source: Source, weighted: bool) -> None:
        if symmetric_table(source) is not None:
            warnings.warn(
                "X is square and symmetric, but its rows are clustered as points. If it holds "
                "affinities, pass affinity='precomputed'.",
                stacklevel=4,
            )
        super()._fit_source(source, weighted)

    def _fit_matrix(self, matrix: Any) -> None:
        n = matrix.shape[0]
        method = SpectralMethod(**self._settings())
        method.require_feasible(n)
        if self.affinity == "precomputed":
            graph = as_graph(matrix)
        else:
            count = method.neighbours or USUAL_NEIGHBOURS
            search = NearestNeighbors(n_neighbors=count, metric="precomputed").fit(matrix)
            graph = affinity_graph(search.kneighbors(return_distance=False))
        labels, converged = method.cut(graph, None, self._progress())
        model = LabelsOnly(int(labels.max()) + 1, n)
        self._method = method
        self._fit = SpectralFit(model, n, graph=graph, converged=converged)
        self.labels_ = labels
        self._store_graph(self._fit)

    def _settings(self) -> dict[str, Any]:
        usual = self.n_neighbors is None
        return {
            "k": whole_number(self, "n_clusters"),
            "neighbours": None if usual else whole_number(self, "n_neighbors", least=2) - 1,
            "vectors": None if self.n_components is None else whole_number(self, "n_components"),
            "assign_labels": one_of(self, "assign_labels", ["kmeans", "discretize", "cluster_qr"]),
            "restarts": whole_number(self, "n_init"),
            "tolerance": TOLERANCE if self.eigen_tol == "auto" else real_number(self, "eigen_tol"),
            "metric": one_of(self, "metric", SEARCH_METRICS),
            "seed": seed_from(self.random_state),
        }

    def _make_method(self, source: Source) -> SpectralMethod:
        kernel, parameters = self.affinity, dict(self.kernel_params or {})
        if not callable(kernel):
            names = ["auto", "nearest_neighbors", *_PRECOMPUTED, *kernel_metrics()]
            if one_of(self, "affinity", names, " or a callable") == "auto":
                kernel = "nearest_neighbors" if self.gamma is None else "rbf"
            if kernel == "nearest_neighbors":
                return SpectralMethod(**self._settings())
            gamma = 1.0 if self.gamma is None else real_number(self, "gamma")
            parameters |= {"gamma": gamma, "degree": self.degree, "coef0": self.coef0}
        return KernelMethod(**self._settings(), kernel=kernel, parameters=parameters)

    def _progress(self) -> Progress:
        return Printed("inertia") if self.verbose else SILENT

    def _store(self, fit: SpectralFit[Any], source: Source, weighted: bool) -> None:
        super()._store(fit, source, weighted)
        self._store_graph(fit)

    def _store_graph(self, fit: SpectralFit[Any]) -> None:
        self.affinity_matrix_ = fit.graph
        self.n_samples_trained_ = fit.trained_rows
        warn_of_few_clusters(fit.model.n_clusters, self.n_clusters)
        if not fit.converged:
            message = "The eigenvectors did not converge. Raise n_neighbors or eigen_tol."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.sparse = self.affinity in _PRECOMPUTED
        return tags
