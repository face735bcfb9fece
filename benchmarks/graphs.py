"""Spectral clustering and Leiden. The loss is the normalised cut, or 1 / modularity."""

import functools
import importlib
import warnings

import numpy as np

from benchmarks import data, kmeans
from benchmarks.density import drawn, embeddings, growth, table, ten_blobs
from benchmarks.runner import Case


def neighbour_graph(rows, neighbours):
    from covey.engine.neighbours.affinity_graph import affinity_graph
    from covey.engine.neighbours.graph import nearest_neighbours

    return affinity_graph(nearest_neighbours(rows, neighbours, exact=True).indices)


def _graph_of(make, neighbours, folder):
    return neighbour_graph(make(folder), neighbours)


def spectral(module, solver, given, seed, k, affinity):
    warnings.simplefilter("ignore")  # of graphs in several pieces, and of LOBPCG's accuracy
    kind = importlib.import_module(module).SpectralClustering
    model = kind(k, affinity=affinity, eigen_solver=solver, random_state=seed, n_jobs=-1)
    return model.fit_predict(given)


def normalised_cut(given, labels):
    graph = neighbour_graph(given, 9) if isinstance(given, np.ndarray) else given
    owners = labels.repeat(np.diff(graph.indptr))
    cuts = np.bincount(owners, graph.data * (owners != labels[graph.indices]))
    return float((cuts / np.bincount(owners, graph.data)).sum())


def spectral_contenders(solver):
    """`solver` is scikit-learn's quicker one: ARPACK's factors fill in beyond two columns."""
    return {
        "covey": functools.partial(spectral, "covey", None),
        f"scikit-learn {solver}": functools.partial(spectral, "sklearn.cluster", solver),
    }


def spectral_cases(name, k, solver, make, *arguments):
    rows, contenders = functools.partial(make, *arguments), spectral_contenders(solver)
    for start, given, affinity in [
        ("graph", functools.partial(_graph_of, rows, 9), "precomputed"),
        ("rows", rows, "nearest_neighbors"),
    ]:
        options = {"k": k, "affinity": affinity}
        yield Case(f"{name} k={k} from the {start}", given, contenders, normalised_cut, options)


def moons(rows, folder):
    from sklearn.datasets import make_moons

    return make_moons(rows, noise=0.1, random_state=1)[0]


def covey_leiden(graph, seed):
    import covey

    return lambda: covey.Leiden(metric="precomputed", random_state=0).fit_predict(graph)


def _as_igraph(graph):
    import igraph
    from scipy.sparse import triu

    upper = triu(graph).tocoo()
    edges = np.column_stack([upper.row, upper.col])
    return igraph.Graph(graph.shape[0], edges, edge_attrs={"weight": upper.data.tolist()})


def igraph_leiden(graph, seed):
    find = _as_igraph(graph).community_leiden
    return lambda: np.array(find("modularity", weights="weight", n_iterations=2).membership)


def leidenalg_leiden(graph, seed):
    import leidenalg

    arguments = _as_igraph(graph), leidenalg.ModularityVertexPartition
    return lambda: np.array(leidenalg.find_partition(*arguments, weights="weight").membership)


def graspologic_leiden(graph, seed):
    from graspologic_native import leiden_csr

    def job():
        n, starts = graph.shape[0], graph.indptr.astype(np.int64)
        labels = leiden_csr(starts, graph.indices, graph.data, n, iterations=2)[1]
        return np.array([labels[node] for node in range(n)])

    return job


def inverse_modularity(graph, labels):
    from covey.engine.methods.leiden.communities import modularity

    return 1 / modularity(graph, labels)


def leiden_case(name, make, *arguments):
    """Two iterations each. Turning the graph into a peer's own type is not timed."""
    contenders = {
        "covey": covey_leiden,
        "igraph": igraph_leiden,
        "leidenalg": leidenalg_leiden,
        "graspologic-native": graspologic_leiden,
    }
    graph = functools.partial(_graph_of, functools.partial(make, *arguments), 30)
    return Case(name, graph, contenders, inverse_modularity, staged=True)


def leiden_growth(folder):
    """The whole fit, the search for neighbours included."""
    import covey

    growth(
        "Leiden, blobs of 500 rows x128",
        lambda rows: kmeans.make(data.blobs, rows, 128, rows // 1000, np.float32, folder),
        lambda rows: f"{covey.Leiden(random_state=0).fit(rows).n_clusters_} clusters",
    )


SUITES = {
    "spectral": [
        *spectral_cases("pendigits 5000x16", 10, "lobpcg", table, "pendigits"),
        *spectral_cases("moons 20000x2", 2, "arpack", moons, 20_000),
        *spectral_cases("overlapping 20000x2", 10, "arpack", drawn, data.blobs, 20_000, 2),
        *spectral_cases("overlapping 20000x10", 10, "lobpcg", drawn, data.blobs, 20_000, 10),
        *spectral_cases("embeddings 20000x384", 20, "lobpcg", embeddings, 20_000),
    ],
    "leiden": [
        leiden_case("pendigits 5000x16", table, "pendigits"),
        leiden_case("embeddings 20000x384", embeddings, 20_000),
        leiden_case("ten blobs 50000x2", ten_blobs, 50_000, 2),
    ],
}
REPORTS = {"leiden-growth": leiden_growth}
