"""From a file or a raw table to labels, against a script of Polars and scikit-learn."""

import functools
import pickle
import string
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import data, script
from benchmarks.analysis import raw_table
from benchmarks.runner import Case

_K, _VOCABULARY = 5, 5000
_WRITERS = {
    "csv": pl.DataFrame.write_csv,
    "comma.csv": functools.partial(pl.DataFrame.write_csv, separator=";", decimal_comma=True),
    "parquet": pl.DataFrame.write_parquet,
    "npy": lambda frame, path: np.save(path, frame.to_numpy(order="c")),
    "jsonl": pl.DataFrame.write_ndjson,
    "xlsx": pl.DataFrame.write_excel,
}
_scratch = functools.cache(tempfile.TemporaryDirectory)


def _numbers(rows, columns):
    values = data.blobs(rows, columns, _K, None, np.random.default_rng([rows, columns]))
    return pl.DataFrame(values.astype(float).round(5), [f"x{j}" for j in range(columns)])


def _numbers_or_raw(rows, columns):
    return _numbers(rows, columns) if columns else raw_table(rows)


def _texts(rows, words):
    """Made-up words by Zipf's law, of which each topic ranks a third in its own order."""
    rng = np.random.default_rng([rows, words])
    vocabulary = rng.choice(list(string.ascii_lowercase), (_VOCABULARY, 6)).view("U6").ravel()
    chances = 1 / np.arange(1, _VOCABULARY + 1)
    ranks = rng.choice(_VOCABULARY, (rows, words), p=chances / chances.sum())
    orders = np.array([rng.permutation(_VOCABULARY) for _ in range(_K)])
    on_topic = orders[rng.integers(_K, size=(rows, 1)), ranks]
    chosen = vocabulary[np.where(rng.random((rows, words)) < 1 / 3, on_topic, ranks)]
    return pl.DataFrame({"id": np.arange(rows), "text": list(map(" ".join, chosen.tolist()))})


def _vectors(rows, width):
    values = data.blobs(rows, width, _K, None, np.random.default_rng([rows, width]))
    return pl.DataFrame({"id": np.arange(rows), "embedding": values.astype(np.float32)})


def _log(rows, rows_per_id):
    """Purchases by customers of five kinds."""
    rng = np.random.default_rng([rows, rows_per_id])
    ids = rng.integers(rows // rows_per_id, size=rows)
    kinds = ids % _K
    channels = np.array(["app", "web", "shop"])
    return pl.DataFrame(
        {
            "customer_id": ids,
            "date": np.datetime64("2024-01-01") + rng.integers(100 + 60 * kinds),
            "amount": rng.lognormal(2 + kinds / 2, 0.5).round(2),
            "items": 1 + rng.poisson(1 + kinds % 3),
            "channel": channels[(kinds + rng.integers(2, size=rows)) % 3],
        }
    )


def _table(make, rows, columns, form, _):
    """A frame or a file."""
    frame = make(rows, columns)
    if form in ("Polars", "pandas"):
        return frame if form == "Polars" else frame.to_pandas()
    path = Path(_scratch().name, f"{make.__name__}{rows}x{columns}.{form}")
    if not path.exists():
        _WRITERS[form](frame, path)
    return path


def _scan(method, ours, path, _):
    from sklearn.cluster import KMeans

    import covey

    model, read = (covey.KMeans, covey.scan) if ours else (KMeans, script.read)
    model = model(_K, random_state=0).fit(read(path))

    def job():
        getattr(model, method)(read(path))

    return job


def _read(ours, path, _):
    import covey

    read = covey.scan if ours else script.read
    return lambda: read(path).shape


def _analyze(plain, ours, table, _, k=_K, **options):
    import covey

    if ours:
        return lambda: covey.analyze(table, k, report=False, **options).labels
    return lambda: plain(script.read(table), k)


def _load_and_predict(ours, table, _):
    import covey

    warnings.simplefilter("ignore")
    path = Path(tempfile.mkdtemp(dir=_scratch().name), "model.json")
    if ours:
        covey.analyze(table, _K, report=False).save(path)
        return lambda: covey.load(path).predict(table)
    path.write_bytes(pickle.dumps(script.cluster(script.read(table), _K)[0]))
    return lambda: pickle.loads(path.read_bytes()).predict(script.read(table))


def _prepare(method, ours, table, _):
    import covey

    preparer = (covey.TablePreparer() if ours else script.preparer(table)).fit(table)

    def job():
        getattr(preparer, method)(table)

    return job


def _command(name, ours, path, _):
    out = Path(tempfile.mkdtemp(dir=_scratch().name))
    arguments = {
        "cluster": [path, "-k", _K, "--no-report", "-o", out],
        "choose-k": [path],
        "predict": [out, path, "-o", out / "new.csv"],
        "predict --since": [out, "--id", "customer_id", out, path, "-o", out / "new.csv"],
        "split": [out, path, 0, "--no-report", "-o", out / "split"],
    }

    def run(name):
        command = ["covey", *name.split(), *arguments[name]]
        given = command if ours else [script.__name__, name, path, out, _K]
        subprocess.run([sys.executable, "-m", *map(str, given)], check=True, capture_output=True)

    if name not in ("cluster", "choose-k"):
        run("cluster")
    return functools.partial(run, name)


def _cases(title, stage, tables, make=_numbers_or_raw):
    return [
        Case(
            f"{title} {form} {rows}x{columns or 'raw'}",
            functools.partial(_table, make, rows, columns, form),
            {"covey": functools.partial(stage, True), "script": functools.partial(stage, False)},
            staged=True,
        )
        for form, *shape in tables
        for rows, columns in [data.varied(shape[0], shape[1] or 0)]
    ]


_LONG = [(form, 300_000, 16) for form in ("csv", "parquet", "npy", "comma.csv", "jsonl")]
_OTHERS = [
    *((form, 2000, 8) for form in ("csv", "parquet")),
    *((form, 3000, 1000) for form in ("csv", "parquet")),
    ("parquet", 3_000_000, 2),
    ("xlsx", 10_000, 16),
]
_RAW = [
    *(("csv", rows, None) for rows in (150, 10_000, 300_000)),
    *((form, 300_000, None) for form in ("parquet", "Polars")),
    ("jsonl", 100_000, None),
    ("csv", 3000, 1000),
]
_FRAMES = [
    *(("Polars", rows, None) for rows in (150, 10_000, 300_000)),
    ("pandas", 300_000, None),
    ("Polars", 3000, 1000),
]
_SCAN = {method: functools.partial(_scan, method) for method in ("fit", "predict")}

_LARGE = [("csv", 1_000_000, 20), ("comma.csv", 1_000_000, 20), ("jsonl", 400_000, 20)]

SUITES = {
    "reading": [
        *_cases("scan", _read, [*_LARGE, ("csv", 6000, 2000)]),
        *_cases("cluster", functools.partial(_command, "cluster"), _LARGE[:1]),
    ],
    "every-files": [
        *_cases("scan, fit", _SCAN["fit"], _LONG + _OTHERS),
        *_cases("scan, predict", _SCAN["predict"], [*_LONG[:3], _LONG[4], _OTHERS[0]]),
        *_cases("analyze", functools.partial(_analyze, script.cluster), _RAW),
        *_cases("load, predict", _load_and_predict, _RAW[:5]),
        *(
            case
            for method in ("fit_transform", "transform")
            for case in _cases(
                f"TablePreparer.{method}", functools.partial(_prepare, method), _FRAMES
            )
        ),
    ],
    "every-role": [
        *_cases(
            "analyze texts",
            functools.partial(_analyze, script.cluster_texts),
            [("csv", 20_000, 12), ("csv", 4000, 300)],
            _texts,
        ),
        *_cases(
            "analyze vectors",
            functools.partial(_analyze, script.cluster_vectors),
            [("parquet", 50_000, 384)],
            _vectors,
        ),
        *_cases(
            "analyze --per",
            functools.partial(_analyze, script.cluster_log, per="customer_id"),
            [("csv", 1_000_000, 20), ("parquet", 1_000_000, 20)],
            _log,
        ),
        *_cases(
            "analyze -k 3-7",
            functools.partial(_analyze, script.compare_range, k=range(3, 8)),
            [("csv", 10_000, None), ("csv", 100_000, None)],
        ),
    ],
    "every-command": [
        case
        for name in ("cluster", "choose-k", "predict", "predict --since", "split")
        for case in _cases(
            name, functools.partial(_command, name), [("csv", 2000, None), ("csv", 300_000, None)]
        )
    ],
}
