"""Agglomerative clustering. The loss is a checksum of the merges: 1.0000 means the same tree."""

import functools
import zlib

import numpy as np

from benchmarks import data
from benchmarks.density import drawn, embeddings, table, ten_blobs
from benchmarks.runner import Case


def covey_tree(rows, seed, linkage):
    import covey

    return covey.AgglomerativeClustering(10, linkage=linkage).fit(rows).linkage_matrix_


def fastcluster_tree(rows, seed, linkage):
    import fastcluster

    in_linear_memory = linkage in ("ward", "single")
    return (fastcluster.linkage_vector if in_linear_memory else fastcluster.linkage)(rows, linkage)


CONTENDERS = {"covey": covey_tree, "fastcluster": fastcluster_tree}


def checksum(rows, matrix):
    return 1 + zlib.crc32(np.sort(matrix[:, :2]).astype(np.int64).tobytes()) / 2**32


def _distinct(make, folder):
    """Equal rows could merge in any order."""
    rows = make(folder).astype(np.float64)
    return rows[np.sort(np.unique(rows, axis=0, return_index=True)[1])]


def case(linkage, name, make, *arguments):
    return Case(
        f"{linkage} {name}",
        functools.partial(_distinct, functools.partial(make, *arguments)),
        CONTENDERS,
        checksum,
        {"linkage": linkage},
    )


SUITES = {
    "hierarchies": [
        case("ward", "htru2 5000x8", table, "htru2"),
        case("ward", "pendigits 5000x16", table, "pendigits"),
        case("ward", "ten blobs 100000x2", ten_blobs, 100_000, 2),
        case("ward", "ten blobs 100000x10", ten_blobs, 100_000, 10),
        case("ward", "ten blobs 20000x50", ten_blobs, 20_000, 50),
        case("ward", "overlapping 30000x10", drawn, data.blobs, 30_000, 10),
        case("ward", "overlapping 8000x128", drawn, data.blobs, 8000, 128),
        case("ward", "embeddings 6000x384", embeddings, 6000),
        *(
            case(linkage, "overlapping 10000x10", drawn, data.blobs, 10_000, 10)
            for linkage in ("single", "average", "complete")
        ),
    ]
}
