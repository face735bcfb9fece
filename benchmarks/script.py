"""What an analyst writes without covey, told how the file was saved and what its columns are."""

import pickle
import sys
from pathlib import Path

import numpy as np
import polars as pl

_LEFT_OUT, _WORDS = ("customer_id", "joined", "region", "plan"), ("member",)
_READERS = {
    ".csv": pl.read_csv,
    ".comma.csv": lambda path: pl.read_csv(path, separator=";", decimal_comma=True),
    ".parquet": pl.read_parquet,
    ".npy": np.load,
    ".jsonl": pl.read_ndjson,
    ".xlsx": pl.read_excel,
}


def read(table):
    return _READERS["".join(table.suffixes)](table) if isinstance(table, Path) else table


def preparer(frame):
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler

    words = [name for name in frame.columns if name in _WORDS]
    skewed = [name for name in frame.columns if name.startswith("amount")]
    others = [name for name in frame.columns if name not in (*_LEFT_OUT, *words, *skewed)]
    logged = make_pipeline(SimpleImputer(), FunctionTransformer(np.log1p), StandardScaler())
    return make_column_transformer(
        (OneHotEncoder(drop="if_binary", sparse_output=False), words),
        (logged, skewed),
        (make_pipeline(SimpleImputer(), StandardScaler()), others),
    )


def cluster(frame, k):
    """The pipeline, the labels, and each group's means."""
    from sklearn.cluster import KMeans
    from sklearn.pipeline import make_pipeline

    pipeline = make_pipeline(preparer(frame), KMeans(k, random_state=0))
    labels = pipeline.fit_predict(frame)
    numbers = frame.select(pl.selectors.numeric(), cluster=labels)
    return pipeline, labels, numbers.group_by("cluster").mean()


def choose_k(frame):
    from sklearn.cluster import KMeans
    from sklearn.metrics import silhouette_score

    rows = preparer(frame).fit_transform(frame)
    fits = {k: KMeans(k, random_state=0).fit(rows).labels_ for k in range(2, 11)}
    return max(fits, key=lambda k: silhouette_score(rows, fits[k], sample_size=2000))


def main(command, path, out, k):
    frame, model = read(Path(path)), Path(out, "model.pickle")
    if command == "choose-k":
        print(choose_k(frame))
        return
    if command == "cluster":
        pipeline, labels, _ = cluster(frame, int(k))
        model.write_bytes(pickle.dumps(pipeline))
    else:
        labels = pickle.loads(model.read_bytes()).predict(frame)
    frame.with_columns(cluster=labels).write_csv(Path(out, "labelled.csv"))


if __name__ == "__main__":
    main(*sys.argv[1:])
