"""KMeans with its defaults, through every method and form of rows, from tiny to large."""

from dataclasses import replace

from benchmarks import data
from benchmarks.interfaces import FORMS, method_case
from benchmarks.kmeans import MODULES, cases, each, own_start

_CLASSES = {name: f"{module}.KMeans" for name, module in MODULES.items()}


def _case(method, shape, form="float64", **variation):
    parameters = {"n_clusters": shape[2], "random_state": 0}
    case = method_case(_CLASSES, method, shape, form, parameters, **variation)
    return replace(case, loss=lambda _, sse: sse) if method == "fit" else case


_SIZES = [(150, 5, 4), (1_000, 12, 8), (10_000, 12, 8), (50_000, 12, 8), (1_200_000, 12, 8)]
_COLUMNS = [
    (200_000, 1, 6),
    (200_000, 2, 6),
    (60_000, 31, 12),
    (60_000, 33, 12),
    (8_000, 1_500, 12),
]
_CLUSTERS = [(300_000, 10, 2), (40_000, 60, 120), (40_000, 60, 150), (10_000, 16, 1_000)]
_SHAPES = _SIZES + _COLUMNS + _CLUSTERS
_FRAMES = [(150, 5, 4), (10_000, 12, 8), (20_000, 600, 10)]

_FITS = [
    *(_case("fit", shape) for shape in [*_SHAPES, (12_000, 6, 4_000)]),
    *(_case("fit", (600_000, 20, 10), form) for form in FORMS),
    *(_case("fit", shape, form) for shape in _FRAMES for form in ["pandas", "Polars"]),
    *(_case("fit", shape, weighted=True) for shape in [(150, 5, 4), (400_000, 9, 14)]),
    *(
        _case("fit", (400_000, 9, 14), kind=kind)
        for kind in [data.duplicates, data.ordered, data.lognormal]
    ),
]
_USES = [
    case
    for method in ["predict", "transform", "score"]
    for case in [
        *(_case(method, shape) for shape in _SHAPES),
        *(_case(method, shape, "float32") for shape in _COLUMNS[2:] + _CLUSTERS[1:]),
        *(_case(method, (600_000, 20, 10), form) for form in FORMS),
        *(_case(method, shape, form) for shape in _FRAMES for form in ["pandas", "Polars"]),
    ]
]
# The default answer is about that of ten runs, so on small inputs those are the like for like.
_TEN_RUNS = each(own_start, ["covey"]) | each(own_start, ["scikit-learn", "intelex"], n_init=10)
_SMALL = [(data.blobs, *shape) for shape in _SIZES[:4]] + [(data.patches, 10_000, 48, 16)]
SUITES = {
    "every-kmeans-fit": _FITS,
    "every-kmeans-use": _USES,
    "ten-runs": cases(_TEN_RUNS, shapes=_SMALL, dtypes=["float64"]),
}
