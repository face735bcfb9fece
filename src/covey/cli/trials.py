"""Filling the compile cache, by doing on made-up rows what users do on theirs.

A kernel is compiled for the types of its arguments, so only a real call is sure to ask for the
right ones.
"""

import contextlib
import io
import tempfile
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

import covey
from covey.engine.arrays import Array
from covey.engine.kernels import cache
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.registry import METHODS, Registration
from covey.engine.sources.converting import ConvertingSource, Patch, Unconverted
from covey.errors import InputError

Command = Callable[[list[str]], int]

_ROWS, _COLUMNS = 5000, 20  # enough to be sampled, and to count as wide
# The neighbour search has kernels for few columns and for many, and k-medoids for very many.
_SHAPES = [(300, 2), (700, _COLUMNS), (700, 100)]
# The types that columns are gathered from, where a table is too large to be converted whole.
_COLUMN_TYPES = "?bhiqBHIQfd"  # NumPy's codes, from bool to float64


def _made_up(rows: int, columns: int, dtype: Any = np.float64) -> Array:
    noise = np.random.default_rng(0).normal(size=(rows, columns))
    return (noise + 3 * (np.arange(rows) % 3)[:, None]).astype(dtype)


def run_trial(run: Command, options: list[str], dtype: Any = np.float64, rows: int = _ROWS) -> int:
    """Run `covey cluster` on a small table, and return its exit code."""
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(io.StringIO()):
        np.save(table := Path(folder, "trial.npy"), _made_up(rows, _COLUMNS, dtype))
        return run(["cluster", str(table), "-o", str(Path(folder, "groups")), *options])


def _with_gaps(rows: Array) -> Array:
    rows = rows.copy()
    rows[::5, 0] = np.nan
    return rows


def _use(estimator: Any, rows: Any) -> None:
    estimator.fit(rows)
    for name in ("predict", "predict_proba", "transform", "score", "partial_fit"):
        if hasattr(estimator, name):
            getattr(estimator, name)(rows)


def _try_method(entry: Registration, dtype: Any) -> None:
    from scipy.sparse import csr_array

    kind = entry.estimator_type()
    choices = {"metric": entry.metrics, "covariance_type": ("full", "diag")}
    choices |= {p.name: p.values for p in entry.parameters if isinstance(p.values, tuple)}
    taken = kind().get_params()
    settings: list[dict[str, str]] = [{}]
    settings += [{n: value} for n in choices if n in taken for value in choices[n][1:]]
    for shape in _SHAPES:
        rows = _made_up(*shape, dtype)
        forms = [rows]
        if entry.missing_values:
            forms.append(_with_gaps(rows))
        if entry.sparse:
            forms.append(csr_array(rows))
        for setting in settings:
            for form in forms:
                with contextlib.suppress(InputError):  # Not every pair goes together.
                    _use(kind(**setting), form)


def _try_many_blocks(dtype: Any) -> None:
    """Run k-means as on a file or a large frame, whose rows are not in one array."""
    rows = _made_up(20 * _ROWS, _COLUMNS, dtype)
    table = Unconverted([Patch(rows)], (len(rows), _COLUMNS), rows.dtype)
    KMeansMethod(3, start=[rows[:3]]).fit(ConvertingSource(table, None, 3, None))


def _try_large_inputs(dtype: Any) -> None:
    """Reach the kernels that only large inputs need."""
    rows = _made_up(_ROWS, 128, dtype)
    _use(covey.KMeans(64, effort="fast"), rows)
    _use(covey.KMeans(64, effort="fast", size_min=_ROWS // 64), rows)
    _use(covey.KMeans(1000, effort="fast"), _made_up(8 * _ROWS, 2, dtype))
    _try_many_blocks(dtype)
    covey.kneighbors_graph(rows, 5, exact=False)
    covey.kneighbors_graph(np.random.default_rng(0).random((12_000, 128), dtype), 5, exact=True)
    _use(covey.MeanShift(bandwidth=1.0, kernel="gaussian"), _made_up(_ROWS, 2, dtype))
    for code in _COLUMN_TYPES:
        Unconverted([Patch(np.zeros(2, code))], (2, 1), np.dtype(dtype)).converted(None)


def _try_scores(dtype: Any) -> None:
    from scipy.sparse import csr_array

    rows, labels = _made_up(300, _COLUMNS, dtype), np.arange(300) % 3
    covey.silhouette_score(csr_array(rows), labels)
    for score in (covey.silhouette_score, covey.davies_bouldin_score):
        score(rows, labels)
    covey.silhouette_score(1 - np.eye(300, dtype=dtype), labels, metric="precomputed")


def _try_preparing(dtype: Any) -> None:
    """Prepare missing cells, and skewed columns, whose logs are float64 in any table."""
    rows = _with_gaps(_made_up(300, 4, dtype))
    for table in (rows, np.exp(rows)):
        covey.analyze(table, 3)


def _try_images() -> None:
    image = np.random.default_rng(0).integers(256, size=(64, 64, 3), dtype=np.uint8)
    covey.quantize(image, dither=True)
    covey.quantize(image, method="mean-shift")


def try_later_kernels() -> None:
    """Compile the kernels that a fit needs last, after k-means' loop and the neighbour graph."""
    from covey.engine.methods.candidates import SamplePoints
    from covey.engine.neighbours.nearest_centre import distance_table
    from covey.engine.scores.rand_index import rand_indices
    from covey.engine.scores.silhouettes import silhouettes
    from covey.engine.selection.ensemble import search_up_to

    points = SamplePoints.of(_made_up(300, 4))
    distance_table(points.source, points.rows[:3])

    search = search_up_to(points, 3)
    candidates = list(METHODS["agglomerative"].method_type().candidates(search))
    labellings = [candidate.labels for candidate in candidates]
    silhouettes(points.rows, labellings)
    rand_indices(labellings)
    for name in ("gaussian-mixture", "leiden", "hdbscan"):
        list(METHODS[name].method_type().candidates(search))


def compile_everything(run: Command) -> Path:
    """Compile every kernel for both float types, and return the cache's folder."""
    folder = cache.writable_folder()
    if folder is None:
        raise InputError("No cache folder is writable. Set NUMBA_CACHE_DIR to one that is.")
    with warnings.catch_warnings(action="ignore"):  # They would be about the made-up rows.
        for dtype in (np.float64, np.float32):
            for entry in METHODS.values():
                _try_method(entry, dtype)
            _try_large_inputs(dtype)
            _try_scores(dtype)
            _try_preparing(dtype)
            for options in ([], ["-k3", "--no-scale", "--no-report"]):
                if run_trial(run, options, dtype):
                    raise InputError("A trial run failed, so not everything is compiled.")
        _try_images()
    return folder
