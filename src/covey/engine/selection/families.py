"""Candidate groupings, from coarse to fine, by methods that are as unlike as can be."""

import functools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.agglomerative.linkage import cuts, ward_linkage
from covey.engine.methods.density.condensed_tree import condensed_tree, flat_clusters
from covey.engine.methods.kmeans.efforts import EFFORTS
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.latent_class.method import encode_rows, refine_labels
from covey.engine.methods.latent_class.variables import MAX_LEVELS
from covey.engine.methods.leiden.communities import leiden_labels, network_of
from covey.engine.methods.mixture.em import CovarianceFloor, EMRun, expectation_maximisation
from covey.engine.methods.mixture.gaussians import Mixture, comparisons
from covey.engine.methods.mixture.model import Components
from covey.engine.methods.partition import Partition
from covey.engine.neighbours.graph import nearest_among
from covey.engine.neighbours.spanning_tree import spanning_tree
from covey.engine.selection import constants
from covey.engine.selection.sample import SamplePoints
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.moments import Moments
from covey.engine.stats.numbering import numbered_by_first_row
from covey.engine.stats.ties import distinct_counts

BOUNDED_KMEANS = "bounded k-means"  # with its borders moved, so that no cluster is too small
# A family that starts from another's groups is no witness for it.
_STARTED_FROM = {
    "gaussian-mixture": "k-means",
    "latent-class": "k-means",
    "joined mixture": "k-means",
    BOUNDED_KMEANS: "k-means",
    "tied mixture": "agglomerative",
}
# Runs need only show where a method is heading.
_EM_ITERATIONS, _EM_TOL, _EIGEN_TOL, _DISCRIMINANT_ROUNDS = 30, 3e-3, 0.05, 3


@dataclass(frozen=True)
class Candidate:
    family: str  # the name of its method
    labels: Array  # of the sample's rows, from 0 with no gaps
    refit: Callable[[SamplePoints], Array] = field(repr=False)  # labels other rows in the same way
    votes: int = 1  # how many of its family's settings gave it
    # If a mixture gave it: that, on the leading dimensions, and the label of each component.
    mixture: tuple[Mixture, Array] | None = field(default=None, repr=False)
    evened: bool = False  # whether it was found in rescaled points, and so is only a witness

    @property
    def witness(self) -> tuple[str, bool]:
        return self.family, self.evened

    @property
    def origin(self) -> tuple[str, bool]:
        return _STARTED_FROM.get(self.family, self.family), self.evened

    @property
    def k(self) -> int:
        return int(self.labels.max()) + 1


def numbered(labels: Array) -> Array:
    """From 0, in the order in which they first come, so that equal groupings are equal arrays."""
    return numbered_by_first_row(labels, int(labels.max()) + 1)[0]


def spaced_counts(most: int) -> list[int]:
    """2, 3, 4... spreading out, up to `most`."""
    counts = [2]
    while (following := max(counts[-1] + 1, int(counts[-1] * constants.K_GROWTH))) <= most:
        counts.append(following)
    return counts if most > 1 else []


def grown_partitions(source: MemorySource, counts: list[int]) -> list[Partition]:
    """K-means with one centre and then with each count, every fit grown from the last."""
    method, generator = KMeansMethod(1), np.random.default_rng(0)
    partitions = [method.grow(source, None, 1, generator)]
    for count in counts:
        while len(last := partitions[-1].centres) < count and len(last) < source.n_rows:
            step = method.grow(source, partitions[-1], min(count, 2 * len(last)), generator)
            partitions[len(partitions) - (len(last) not in (1, *counts)) :] = [step]
    return partitions


def kmeans_labels(points: SamplePoints, k: int) -> Array:
    method = KMeansMethod(min(k, len(points.distinct)), effort=EFFORTS["fast"])
    return method.fit(points.source).model.predict(points.source)[points.of_row]


def kmeans(points: SamplePoints, counts: list[int]) -> Iterator[Candidate]:
    for partition in grown_partitions(points.source, counts)[1:]:
        labels = KMeansMethod(1).model_of(partition).predict(points.source)[points.of_row]
        refit = functools.partial(kmeans_labels, k=len(partition.centres))
        yield Candidate("k-means", numbered(labels), refit)


def mixture_from(rows: Array, labels: Array) -> EMRun:
    """Full covariances where each has the rows for one, and otherwise one that all share."""
    (n, width), k = rows.shape, int(labels.max()) + 1
    moments = Moments.of(rows, labels, k)
    residuals = rows - moments.means[labels]
    within = residuals.T @ residuals / n
    # A flat shape may be very thin, while in many dimensions thinness is mostly chance.
    share = constants.RIDGE ** (1 + (width <= constants.FLAT_DIMENSIONS))
    ridge = share * (within.trace() + constants.RIDGE * rows.var(axis=0).sum()) / width
    within += ridge * np.eye(width)
    kind = "full" if n >= k * width * (width + 3) / 2 else "tied"
    covariances = np.tile(within, (k, 1, 1)) if kind == "full" else within
    start = Mixture(moments.counts[:, 0] / n, moments.means, covariances, kind)
    source, floor = (
        MemorySource(rows, k=comparisons(kind, k)),
        CovarianceFloor(np.zeros(width), ridge),
    )
    return source.run(
        expectation_maximisation(source, start, floor, _EM_ITERATIONS, _EM_TOL, measure=False)
    )


def _leading(points: SamplePoints) -> Array:
    return np.ascontiguousarray(points.rows[:, : int(constants.MIXTURE_DIMENSIONS)])


def mixture_candidate(mixture: Mixture, points: SamplePoints) -> Candidate:
    rows = np.ascontiguousarray(points.rows[:, : mixture.means.shape[1]])
    components = Components.of(mixture).label(rows)
    labels, clusters = numbered(components), np.full(len(mixture.weights), -1)
    clusters[components] = labels
    refit = functools.partial(_mixture, k=len(clusters), width=rows.shape[1])
    return Candidate("gaussian-mixture", labels, refit, mixture=(mixture, clusters))


def _mixture(points: SamplePoints, k: int, width: int) -> Array:
    rows = np.ascontiguousarray(points.rows[:, :width])
    return Components.of(mixture_from(rows, numbered(kmeans_labels(points, k))).mixture).label(rows)


def mixtures(points: SamplePoints, starts: list[Candidate]) -> Iterator[Candidate]:
    """Clusters of more than there are dimensions are not all apart in those, so they stop soon."""
    rows = _leading(points)
    for start in starts:
        if start.k <= 2 * constants.MIXTURE_DIMENSIONS:
            yield mixture_candidate(mixture_from(rows, start.labels).mixture, points)


def _ward(points: SamplePoints, counts: list[int]) -> list[Array]:
    matrix = ward_linkage(points.distinct, points.source.weights)
    return [labels[points.of_row] for labels in cuts(matrix, counts)]


def ward(points: SamplePoints, counts: list[int]) -> Iterator[Candidate]:
    for k, labels in zip(counts, _ward(points, counts), strict=True):
        yield Candidate("agglomerative", numbered(labels), lambda p, k=k: _ward(p, [k])[0])  # type: ignore[misc]


def _discriminant(rows: Array, labels: Array) -> Array:
    """Linear discriminant analysis, trained again on its own labels (Fisher, 1936)."""
    total, identity = rows.T @ rows, np.eye(rows.shape[1])
    for _ in range(_DISCRIMINANT_ROUNDS):
        moments = Moments.of(rows, labels := numbered(labels), int(labels.max()) + 1)
        means, sizes = moments.means, moments.counts[:, 0]
        within = (total - (means.T * sizes) @ means) / len(rows)
        ridge = constants.RIDGE * (within.trace() + constants.RIDGE) / len(within)
        directions = np.linalg.solve(within + ridge * identity, means.T)
        scores = rows @ directions
        scores += np.log(sizes) - (means * directions.T).sum(axis=1) / 2
        labels = scores.argmax(axis=1)
    return numbered(labels)


def _discriminant_from(points: SamplePoints, start: Candidate) -> Array:
    return _discriminant(points.rows, start.refit(points))


def discriminants(points: SamplePoints, starts: list[Candidate]) -> Iterator[Candidate]:
    """A mixture whose components share one covariance, which it can learn in all dimensions."""
    for start in starts:
        refit = functools.partial(_discriminant_from, start=start)
        yield Candidate("tied mixture", _discriminant(points.rows, start.labels), refit)


def _spectral(points: SamplePoints, counts: list[int]) -> list[Array]:
    # SciPy's solvers take time and memory to load, which a plain fit should not pay.
    from covey.engine.methods.spectral.assignment import qr_labels
    from covey.engine.methods.spectral.embedding import spectral_embedding

    vectors = spectral_embedding(points.graph, counts[-1], tolerance=_EIGEN_TOL).vectors
    return [qr_labels(vectors[:, :k])[points.of_row] for k in counts]


def spectral(points: SamplePoints, counts: list[int]) -> Iterator[Candidate]:
    """Fewer groups than the graph has components would be an arbitrary choice among them."""
    from covey.engine.methods.spectral.embedding import graph_components

    least = graph_components(points.graph).max() + 1
    counts = [k for k in counts if least <= k <= constants.DIMENSIONS]
    for k, labels in zip(counts, _spectral(points, counts) if counts else [], strict=True):
        yield Candidate("spectral", numbered(labels), lambda p, k=k: _spectral(p, [k])[0])  # type: ignore[misc]


def _leiden(points: SamplePoints, resolution: float) -> Array:
    return leiden_labels(network_of(points.graph), resolution)[points.of_row]


def leiden(points: SamplePoints, most: int) -> Iterator[Candidate]:
    """From a resolution that parts almost nothing, until there are too many groups."""
    resolution, k = 1 / len(points.distinct) / 2, 0
    while k <= most and resolution < most:
        labels = numbered(_leiden(points, resolution))
        yield Candidate("leiden", labels, functools.partial(_leiden, resolution=resolution))
        # The number of groups grows more slowly while there are few.
        k = int(labels.max()) + 1
        resolution *= constants.K_GROWTH ** (2 if resolution > 1 / 4 else 5)


def _density(points: SamplePoints, settings: list[tuple[float, bool]]) -> Iterator[Array]:
    """For each least share of the rows and way to select; noise joins the nearest cluster."""
    rows, neighbours = points.distinct, points.neighbours
    tree = spanning_tree(rows, 1 + neighbours.indices.shape[1] // 2, neighbours=neighbours)
    linkage = tree.linkage()
    for share, leaves in settings:
        condensed = condensed_tree(linkage, round(share * len(rows)))
        labels = flat_clusters(condensed, leaves=leaves).labels.copy()
        if labels.max() > 0 and (noise := labels < 0).any():
            nearest = nearest_among(rows[~noise], rows[noise], 1).indices[:, 0]
            labels[noise] = labels[~noise][nearest]
        yield labels[points.of_row] * (labels.max() > 0)


def density(points: SamplePoints) -> Iterator[Candidate]:
    least = constants.ROWS_PER_GROUP / len(points.distinct)
    shares = least * 2.0 ** np.arange(max(1, round(-math.log2(4 * least))))
    settings = [(share, leaves) for share in shares for leaves in (False, True)]
    for setting, labels in zip(settings, _density(points, settings), strict=True):
        yield Candidate("hdbscan", numbered(labels), lambda p, s=setting: next(_density(p, [s])))  # type: ignore[misc]


def latent_classes(columns: Array, starts: list[Candidate]) -> Iterator[Candidate]:
    """From the columns themselves, if most are flags, categories or ratings.

    The points have lost those columns, so a refit falls back on the method that gave the start.
    """
    if np.median(distinct_counts(columns)) > MAX_LEVELS:
        return
    encoded = encode_rows(columns)
    for start in starts:
        if start.k <= constants.MIXTURE_DIMENSIONS:
            labels = numbered(refine_labels(encoded, start.labels))
            yield Candidate("latent-class", labels, start.refit)
