"""Each plot of a fitted model, drawn to PNG, against plain Matplotlib and scikit-learn.

The peer is a careful user, who samples large inputs as covey does and reuses `labels_`.
"""

import functools
import io

import numpy as np

from benchmarks import data
from benchmarks.interfaces import rows_in_form
from benchmarks.runner import Case


def _pyplot():
    from matplotlib import pyplot

    pyplot.switch_backend("Agg")
    return pyplot


def _saving(draw):
    def job():
        figure = np.ravel(draw())[0].figure
        figure.savefig(io.BytesIO(), format="png")
        pyplot.close(figure)

    pyplot = _pyplot()
    return job


def _fitted(library, plot, rows, k):
    """What the plot is of. Every start is given, so that both libraries draw the same fit."""

    def fit(k):
        return library.KMeans(k, init=rows[:k], max_iter=20).fit(rows)

    if plot in ("compare", "elbow"):
        return [fit(count) for count in range(2, 6 if plot == "compare" else 11)]
    return library.MeanShift().fit(rows) if plot == "hierarchy" else fit(k)


def with_covey(rows, seed, plot, k):
    import covey

    model, draw = _fitted(covey, plot, rows, k), getattr(covey.plot, plot)
    return _saving(functools.partial(draw, model, *[rows] * (plot not in ("elbow", "hierarchy"))))


def by_hand(rows, seed, plot, k):
    from sklearn import cluster

    return _saving(functools.partial(_BY_HAND[plot], _fitted(cluster, plot, rows, k), rows))


def _sample(rows, most):
    return np.random.default_rng(0).choice(len(rows), min(len(rows), most), replace=False)


def _flattening(rows):
    from sklearn.decomposition import PCA

    return PCA(2).fit(rows).transform if rows.shape[1] > 2 else np.asarray


def _scatter(ax, places, labels, centres):
    ax.scatter(*places.T, c=labels, s=8, cmap="tab10")
    ax.scatter(*centres.T, c="black", s=120, marker="X")
    ax.set(xlabel="x0", ylabel="x1")
    return ax


def _clusters(model, rows, ax=None):
    chosen = _sample(rows, 10_000)
    flat = _flattening(rows[chosen])
    ax = ax or _pyplot().subplots()[1]
    return _scatter(ax, flat(rows[chosen]), model.labels_[chosen], flat(model.cluster_centers_))


def _voronoi(model, rows):
    (left, low), (right, high) = rows.min(axis=0), rows.max(axis=0)
    grid = np.stack(np.meshgrid(np.linspace(left, right, 600), np.linspace(low, high, 600)), -1)
    cells = model.predict(grid.reshape(-1, 2)).reshape(600, 600)
    ax = _pyplot().subplots(figsize=(5.6, 4.8))[1]
    ax.imshow(cells, origin="lower", extent=(left, right, low, high), cmap="tab10", alpha=0.3)
    return _clusters(model, rows, ax)


def _elbow(models, rows):
    ax = _pyplot().subplots(figsize=(5.6, 4))[1]
    ax.plot([model.n_clusters for model in models], [model.inertia_ for model in models], "o-")
    ax.set(xlabel="k", ylabel="SSE")
    return ax


def _compare(models, rows):
    chosen, down = _sample(rows, 3000), len(models) // 4
    flat = _flattening(rows[chosen])
    axes = _pyplot().subplots(down, 4, figsize=(11.9, 0.3 + 2.5 * down), layout="tight")[1].ravel()
    for ax, model in zip(axes, models, strict=True):
        _scatter(ax, flat(rows[chosen]), model.labels_[chosen], flat(model.cluster_centers_))
        ax.set_title(f"k = {model.n_clusters}, SSE {model.inertia_:.4g}")
    return axes


def _steps(model, rows):
    from sklearn.base import clone

    fits = [clone(model).set_params(max_iter=1).fit(rows)]
    while len(fits) < 7:
        fits.append(clone(fits[-1]).set_params(init=fits[-1].cluster_centers_).fit(rows))
    return _compare([*fits, model], rows)


def _silhouette(model, rows):
    from sklearn.metrics import silhouette_samples

    chosen, top = _sample(rows, 5000), 0
    labels = model.labels_[chosen]
    values, ax = silhouette_samples(rows[chosen], labels), _pyplot().subplots(figsize=(6.8, 4.8))[1]
    for label in range(model.n_clusters):
        band = np.sort(values[labels == label])
        ax.fill_betweenx(top + np.arange(len(band)), band)
        top += len(band) + 10
    ax.axvline(values.mean(), color="black", linestyle="--")
    ax.set(xlabel="silhouette", ylabel="cluster", title=f"mean {values.mean():.2f}")
    return ax


def _profile(model, rows):
    import pandas as pd

    frame = pd.DataFrame(rows)
    means = frame.groupby(model.labels_).mean()
    deviations = (means - frame.mean()) / frame.std()
    telling = deviations.var().nlargest(20).index
    figure, ax = _pyplot().subplots(figsize=(7.5, 1.2 + 0.3 * len(telling)))
    figure.colorbar(ax.imshow(deviations[telling].T, cmap="RdBu_r", aspect="auto"), label="SDs")
    for (label, trait), mean in np.ndenumerate(means[telling]):
        ax.text(label, trait, f"{mean:.2f}", ha="center", va="center", size=8)
    ax.set_yticks(range(len(telling)), telling)
    ax.set_xlabel("cluster")
    return ax


_BY_HAND = {
    "clusters": _clusters,
    "compare": _compare,
    "elbow": _elbow,
    "profile": _profile,
    "silhouette": _silhouette,
    "steps": _steps,
    "voronoi": _voronoi,
}


def case(plot, rows, columns, k=5):
    return Case(
        f"{plot} {rows}x{columns} k={k}",
        functools.partial(rows_in_form, data.blobs, rows, columns, k, "float64"),
        {"covey": with_covey} | ({"Matplotlib": by_hand} if plot in _BY_HAND else {}),
        options={"plot": plot, "k": k},
        staged=True,
    )


SUITES = {
    "every-plot": [
        *(
            case(plot, rows, 2 if plot == "voronoi" else 9)
            for plot in ("clusters", "voronoi", "compare", "silhouette", "profile", "steps")
            for rows in (150, 10_000, 1_000_000)
        ),
        case("clusters", 5000, 1500),
        case("clusters", 50_000, 2, k=1000),
        case("elbow", 150, 9),
        case("hierarchy", 10_000, 3),
    ]
}
