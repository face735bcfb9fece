"""Density, hierarchies, graphs and latent classes through their estimators, from tiny to large.

The peers and the losses are those of each method's own suite.
"""

import functools

import numpy as np

from benchmarks import data, density, graphs, hierarchies, latent_class
from benchmarks.interfaces import FORMS, rows_in_form
from benchmarks.runner import Case

_GROUPS = 7
_GRID_COLUMNS = 3  # The dbscan package's grid is slow in more.
_LEIDEN_NEIGHBOURS = 30


def _rows(method, rows, columns, form, kind):
    """A case's name, and what makes its rows."""
    rows, columns = data.varied(rows, columns, kind)
    make = functools.partial(rows_in_form, kind, rows, columns, _GROUPS, form)
    return f"{method} {kind.__name__} {rows}x{columns} {form}", make


def hdbscan_case(rows, columns, form="float64", kind=data.blobs):
    contenders = density.installed(density.hdbscan, ("covey", "hdbscan", "fast_hdbscan"))
    return Case(*_rows("HDBSCAN", rows, columns, form, kind), contenders, density.cluster_count)


def dbscan_case(rows, columns, form="float64", kind=data.blobs):
    name, make = _rows("DBSCAN", rows, columns, form, kind)
    names = ["covey", "scikit-learn", "intelex", *["dbscan"] * (columns <= _GRID_COLUMNS)]
    contenders = density.installed(density.dbscan, names)
    return Case(name, functools.partial(density.with_radius, make), contenders, density.core_rows)


def linkage_case(linkage, rows, columns, form="float64", kind=data.blobs):
    name, make = _rows(f"{linkage} linkage", rows, columns, form, kind)
    return Case(name, make, hierarchies.CONTENDERS, hierarchies.checksum, {"linkage": linkage})


def _cut(rows, labels):
    return graphs.normalised_cut(np.asarray(rows), labels)


def spectral_case(solver, rows, columns, form="float64", kind=data.blobs):
    options = {"k": _GROUPS, "affinity": "nearest_neighbors"}
    name, make = _rows("spectral", rows, columns, form, kind)
    return Case(name, make, graphs.spectral_contenders(solver), _cut, options)


def covey_leiden(rows, seed):
    from covey import Leiden

    return Leiden(n_neighbors=_LEIDEN_NEIGHBOURS, random_state=seed).fit(rows).labels_


def igraph_leiden(rows, seed):
    from sklearn.neighbors import kneighbors_graph

    listed = kneighbors_graph(rows, _LEIDEN_NEIGHBOURS, n_jobs=-1)
    return graphs.igraph_leiden((listed + listed.T) / 2, seed)()


def _inverse_modularity(rows, labels):
    graph = graphs.neighbour_graph(np.asarray(rows), _LEIDEN_NEIGHBOURS)
    return graphs.inverse_modularity(graph, labels)


def leiden_case(rows, columns, form="float64", kind=data.blobs):
    contenders = {"covey": covey_leiden, "scikit-learn and igraph": igraph_leiden}
    return Case(*_rows("Leiden", rows, columns, form, kind), contenders, _inverse_modularity)


def _survey(rows, questions, answers, classes, form, folder):
    answered = latent_class.survey(rows, questions, answers, classes)
    return answered if form == "integers" else FORMS[form](answered)


def survey_case(rows, questions, answers, classes, k, form="integers"):
    """`classes` made the answers, and `k` are fitted. With one, the answers are noise."""
    rows, questions = data.varied(rows, questions)
    return Case(
        f"latent classes {rows}x{questions} {answers} answers, {classes} classes, k={k} {form}",
        functools.partial(_survey, rows, questions, answers, classes, form),
        {name: fit for name, fit in latent_class.CONTENDERS.items() if name != "StepMix"},
        latent_class.perplexity,
        {"k": k},
    )


SUITES = {
    "every-newer-method": [
        hdbscan_case(180, 4),
        hdbscan_case(2500, 11, "pandas"),
        hdbscan_case(40_000, 3, "float32", data.lognormal),
        hdbscan_case(3000, 90, "Fortran"),
        dbscan_case(150, 5),
        dbscan_case(60_000, 2),
        dbscan_case(25_000, 6, "Polars", data.duplicates),
        dbscan_case(7000, 40, "float32"),
        dbscan_case(4000, 300),
        linkage_case("ward", 160, 6),
        linkage_case("ward", 5000, 24, "pandas"),
        linkage_case("single", 300, 3, "float32"),
        linkage_case("single", 6000, 40, "Fortran"),
        linkage_case("average", 200, 5),
        linkage_case("average", 7000, 3, "float32"),
        linkage_case("average", 3000, 100),
        linkage_case("complete", 1200, 8, "Polars"),
        linkage_case("complete", 8000, 14, kind=data.lognormal),
        spectral_case("arpack", 170, 4),
        spectral_case("arpack", 9000, 2, "float32"),
        spectral_case("lobpcg", 6000, 60, "pandas"),
        leiden_case(190, 7),
        leiden_case(15_000, 3, "Fortran"),
        leiden_case(7000, 80, "float32"),
        survey_case(150, 6, 3, 2, k=2),
        survey_case(3000, 25, 2, 5, k=5, form="pandas"),
        survey_case(15_000, 30, 5, 1, k=4),
    ]
}
