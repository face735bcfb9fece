"""Every method, with what it accepts.

The command's choices and help, the estimators' names, saved models and the conformance tests all
come from here. `--help` reads this file, so it imports no method until that is needed.
"""

import pkgutil
from dataclasses import dataclass
from typing import Any

METRICS = ("euclidean", "manhattan", "chebyshev", "cosine")


@dataclass(frozen=True)
class Parameter:
    """A method's own option of `covey cluster` and `analyze`. None leaves it to the method."""

    name: str
    values: type[int] | type[float] | tuple[str, ...]  # Numbers are above 0.
    help: str


@dataclass(frozen=True)
class EnsembleRole:
    """The part that a method's `candidates` play in the automatic answer."""

    starts_from: str | None = None  # the method whose candidates it improves on
    in_consensus: bool = True  # whether other candidates gain support by agreeing with its own
    follows_shapes: bool = False  # whether its groups end at valleys, whatever their shape


@dataclass(frozen=True)
class Registration:
    name: str
    method: str  # where its `Method` is, as "module:Class"
    estimator: str  # likewise
    model_kind: str  # what its model is called in model.json
    takes_k: bool = True
    metrics: tuple[str, ...] = ("euclidean",)  # the default first
    parameters: tuple[Parameter, ...] = ()
    takes_effort: bool = False
    weights: bool = True
    missing_values: bool = False
    sparse: bool = False
    shows_steps: bool = False  # whether its method has `snapshots`
    ensemble: EnsembleRole | None = None  # if its method has `candidates`

    def method_type(self) -> Any:
        return pkgutil.resolve_name(self.method)

    def estimator_type(self) -> Any:
        return pkgutil.resolve_name(self.estimator)


_BANDWIDTH = Parameter("bandwidth", float, "In standard deviations. By default it is chosen.")
_KERNEL = Parameter("kernel", ("flat", "gaussian", "rings"), "The shape of the window.")
_MIN_CLUSTER_SIZE = Parameter("min_cluster_size", int, "In rows. By default it is chosen.")
_MIN_SAMPLES = Parameter("min_samples", int, "How many rows nearby make a row's place dense.")
_EPS = Parameter("eps", float, "The radius, in standard deviations. By default it is chosen.")
_LINKAGE = Parameter(
    "linkage", ("ward", "average", "complete", "single"), "How far apart two clusters are."
)
_NEIGHBOURS = Parameter("neighbours", int, "How many of its nearest rows each row is linked to.")
_RESOLUTION = Parameter("resolution", float, "Higher gives more clusters. By default it is 1.")

# Options that name no method get the first one that accepts them.
_REGISTERED = [
    Registration(
        "k-means",
        "covey.engine.methods.kmeans.method:KMeansMethod",
        "covey.estimators.kmeans:KMeans",
        "centres",
        metrics=("euclidean", "cosine"),
        takes_effort=True,
        sparse=True,
        shows_steps=True,
        ensemble=EnsembleRole(),
    ),
    Registration(
        "mini-batch",
        "covey.engine.methods.kmeans.minibatch:MiniBatchMethod",
        "covey.estimators.minibatch:MiniBatchKMeans",
        "centres",
        sparse=True,
    ),
    Registration(
        "gaussian-mixture",
        "covey.engine.methods.mixture.method:MixtureMethod",
        "covey.estimators.mixture:GaussianMixture",
        "components",
        missing_values=True,
        shows_steps=True,
        ensemble=EnsembleRole(starts_from="k-means"),
    ),
    Registration(
        "latent-class",
        "covey.engine.methods.latent_class.method:LatentClassMethod",
        "covey.estimators.latent_class:LatentClass",
        "classes",
        missing_values=True,
    ),
    Registration(
        "k-medians",
        "covey.engine.methods.kmedians:KMediansMethod",
        "covey.estimators.kmedians:KMedians",
        "centres",
        metrics=("manhattan",),
    ),
    Registration(
        "k-medoids",
        "covey.engine.methods.kmedoids.method:KMedoidsMethod",
        "covey.estimators.kmedoids:KMedoids",
        "medoids",
        metrics=METRICS,
    ),
    Registration(
        "mean-shift",
        "covey.engine.methods.meanshift.method:MeanShiftMethod",
        "covey.estimators.meanshift:MeanShift",
        "modes",
        takes_k=False,
        parameters=(_BANDWIDTH, _KERNEL),
        shows_steps=True,
    ),
    Registration(
        "hdbscan",
        "covey.engine.methods.density.hdbscan:HDBSCANMethod",
        "covey.estimators.hdbscan:HDBSCAN",
        "rows",
        takes_k=False,
        metrics=("euclidean", "cosine"),
        parameters=(_MIN_CLUSTER_SIZE, _MIN_SAMPLES),
        weights=False,
        ensemble=EnsembleRole(in_consensus=False, follows_shapes=True),
    ),
    Registration(
        "dbscan",
        "covey.engine.methods.density.dbscan:DBSCANMethod",
        "covey.estimators.dbscan:DBSCAN",
        "rows",
        takes_k=False,
        metrics=("euclidean", "cosine"),
        parameters=(_EPS, _MIN_SAMPLES),
    ),
    Registration(
        "agglomerative",
        "covey.engine.methods.agglomerative.method:AgglomerativeMethod",
        "covey.estimators.agglomerative:AgglomerativeClustering",
        "rows",
        metrics=("euclidean", "cosine"),
        parameters=(_LINKAGE,),
        ensemble=EnsembleRole(),
    ),
    Registration(
        "spectral",
        "covey.engine.methods.spectral.method:SpectralMethod",
        "covey.estimators.spectral:SpectralClustering",
        "rows",
        metrics=("euclidean", "cosine"),
        parameters=(_NEIGHBOURS,),
        ensemble=EnsembleRole(),
    ),
    Registration(
        "leiden",
        "covey.engine.methods.leiden.method:LeidenMethod",
        "covey.estimators.leiden:Leiden",
        "rows",
        takes_k=False,
        metrics=("euclidean", "cosine"),
        parameters=(_RESOLUTION, _NEIGHBOURS),
        ensemble=EnsembleRole(follows_shapes=True),
    ),
]
METHODS = {entry.name: entry for entry in _REGISTERED}
# The kinds of model that no one method owns.
SHARED_MODELS = {
    "prototypes": "covey.engine.methods.prototypes:Prototypes",
    "priced-centres": "covey.engine.methods.size_limits.model:PricedCentres",
    "edited": "covey.engine.methods.edited:Edited",
    "far-groups": "covey.engine.methods.far_groups:WithFarGroups",
}
