"""MiniBatchKMeans, on all rows at once and in chunks."""

from benchmarks import kmeans

_PAIR = ("covey", "scikit-learn")


def mini_batch(name, rows, seed, k):
    return (
        kmeans.estimator(name, "MiniBatchKMeans")(k, random_state=seed).fit(rows).cluster_centers_
    )


def in_chunks(name, rows, seed, k):
    model = kmeans.estimator(name, "MiniBatchKMeans")(k, random_state=seed)
    for at in range(0, len(rows), 1024):
        model.partial_fit(rows[at : at + 1024])
    return model.cluster_centers_


SUITES = {
    "mini-batch": kmeans.cases(kmeans.each(mini_batch, _PAIR), dtypes=["float32"]),
    "partial-fit": kmeans.cases(kmeans.each(in_chunks, _PAIR), dtypes=["float32"]),
}
