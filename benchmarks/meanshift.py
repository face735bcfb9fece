"""Mean shift. The loss is the number of modes."""

import functools
import importlib

import numpy as np

from benchmarks import data, kmeans
from benchmarks.interfaces import FORMS
from benchmarks.runner import Case

_PAIR = ("covey", "scikit-learn")


def three_blobs(rows, columns, folder):
    """Past three columns the centres repeat their coordinates."""
    rng = np.random.default_rng(3)
    centres = np.array([[1, 1, 1], [5, 5, 5], [3, 10, 10]])[:, np.arange(columns) % 3]
    return centres[rng.integers(3, size=rows)] + 1.5 * rng.standard_normal((rows, columns))


def uneven_blobs(rows, columns, folder):
    """Five that differ in size and width, and overlap."""
    rng = np.random.default_rng([rows, columns])
    centres, widths = rng.normal(0, 9 / columns**0.5, (5, columns)), rng.uniform(0.6, 1.4, (5, 1))
    groups = rng.choice(5, rows, p=[0.4, 0.25, 0.2, 0.1, 0.05])
    return rng.normal(centres[groups], widths[groups])


def fit(name, rows, seed, bandwidth, **options):
    model = kmeans.estimator(name, "MeanShift")(bandwidth=bandwidth, **options)
    return model.fit(rows).cluster_centers_


def case(rows, columns, bandwidth, contenders, kind=three_blobs):
    return Case(
        f"{kind.__name__} {rows}x{columns} bandwidth={bandwidth}",
        functools.partial(kind, rows, columns),
        contenders,
        lambda rows, modes: len(modes),
        {"bandwidth": bandwidth},
    )


# scikit-learn's default climbs from every row. Anyone who cares about speed seeds from bins.
_AGAINST_BINS = kmeans.each(fit, _PAIR[:1]) | kmeans.each(fit, _PAIR[1:], bin_seeding=True)
_KERNELS = kmeans.each(fit, _PAIR[:1]) | {
    "rings": functools.partial(fit, "covey", kernel="rings"),
    "gaussian": functools.partial(fit, "covey", kernel="gaussian"),
}
_SHAPES = [(10_000, 3, 4), (5000, 10, 8.5), (5000, 50, 17)]
# No setting was chosen on these.
_UNSEEN = [
    *((rows, 2, 2.5) for rows in (300, 2000, 4000, 4200, 15_000, 18_000, 250_000)),
    *((rows, 4, 3.2) for rows in (2000, 4000, 15_000, 18_000, 100_000)),
    *((rows, 1, 1.5) for rows in (4000, 60_000)),
    (12_000, 7, 4.5),
]


def _stage(name, rows, seed, method, bandwidth=None, binned=True, **options):
    """Only scikit-learn seeds from bins: without them it takes minutes on 10,000 rows."""
    module = importlib.import_module({"covey": "covey", "scikit-learn": "sklearn.cluster"}[name])
    if method == "estimate_bandwidth":
        return functools.partial(module.estimate_bandwidth, rows, **options)
    model = module.MeanShift(
        bandwidth=bandwidth, **(options if name == "covey" else {"bin_seeding": binned})
    )
    if method == "predict":
        model.fit(rows[: min(len(rows) // 2, 3000)])

    def job():
        getattr(model, method)(rows)

    return job


def _in_form(kind, rows, columns, form, folder):
    if kind is three_blobs:
        return FORMS[form](three_blobs(rows, columns, folder).astype(np.float32))
    return FORMS[form](kind(rows, columns, 2, folder, np.random.default_rng([rows, columns])))


def timed(method, rows, columns, form="float64", kind=three_blobs, **options):
    rows = data.varied(rows, columns)[0]  # The bandwidths suit these columns.
    settings = "".join(f" {name}={value}" for name, value in options.items())
    return Case(
        f"{method} {kind.__name__} {rows}x{columns} {form}{settings}",
        functools.partial(_in_form, kind, rows, columns, form),
        kmeans.each(_stage, _PAIR),
        options={"method": method, **options},
        staged=True,
    )


EVERY = [
    *(timed("fit", *shape) for shape in [(150, 4), (500, 1), (500, 20), (300, 600)]),
    timed("fit", 150, 4, bandwidth=4),
    # Every row is its own mode. With bins, scikit-learn finds no row near any seed and fails.
    timed("fit", 1500, 50, bandwidth=5, binned=False),
    timed("fit", 3000, 2),
    timed("fit", 3000, 12),
    *(timed("fit", rows, 3, bandwidth=3.5) for rows in (1000, 4000, 4200, 100_000)),
    timed("fit", 20_000, 2, bandwidth=0.8),
    timed("fit", 10_000, 8, bandwidth=8),
    *(timed("fit", 30_000, 2, form, bandwidth=3.5) for form in ("float32", "Fortran", "pandas")),
    *(timed("fit", 10_000, 3, kind=kind, bandwidth=2) for kind in (data.duplicates, data.ordered)),
    timed("fit", 5000, 2, kind=data.lognormal, bandwidth=2),
    *(timed("predict", rows, 3, bandwidth=3.5) for rows in (150, 10_000, 500_000)),
    *(timed("predict", rows, 3) for rows in (150, 10_000, 500_000)),
    *(timed("predict", rows, 3, bandwidth=3.5, assign="nearest") for rows in (150, 500_000)),
    timed("predict", 500_000, 3, "pandas", bandwidth=3.5, assign="nearest"),
    timed("predict", 10_000, 10, bandwidth=9),
    *(timed("estimate_bandwidth", *shape) for shape in [(150, 4), (4000, 2), (2500, 200)]),
    *(timed("estimate_bandwidth", 13_000, d, quantile=q) for d, q in [(3, 0.002), (12, 0.02)]),
]
SUITES = {
    "every-mean-shift": EVERY,
    "mean-shift": [
        case(*shape, _AGAINST_BINS)
        for shape in [(2000, 3, 4), *_SHAPES, (100_000, 3, 4), (1_000_000, 3, 4)]
    ],
    "mean-shift-unseen": [case(*shape, _AGAINST_BINS, uneven_blobs) for shape in _UNSEEN],
    "mean-shift-kernels": [
        case(*shape, _KERNELS) for shape in [*_SHAPES, (10_000, 3, 1.5), (1_000_000, 3, 4)]
    ],
}
