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
    return pipeline, labels, _means(frame, labels)


def _means(frame, labels):
    return frame.select(pl.selectors.numeric(), cluster=labels).group_by("cluster").mean()


def _kmeans(rows, k):
    from sklearn.cluster import KMeans

    return KMeans(k, random_state=0).fit(rows).labels_


def cluster_texts(frame, k):
    """The labels, and each group's ten weightiest words."""
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.preprocessing import normalize

    words = TfidfVectorizer(min_df=5, sublinear_tf=True, dtype=np.float32)
    weights = words.fit_transform(frame["text"])
    labels = _kmeans(normalize(TruncatedSVD(64, random_state=0).fit_transform(weights)), k)
    means = (np.asarray(weights[labels == group].mean(axis=0)).ravel() for group in range(k))
    names = words.get_feature_names_out()
    return labels, [names[mean.argsort()[-10:]] for mean in means]


def cluster_vectors(frame, k):
    from sklearn.preprocessing import normalize

    return _kmeans(normalize(frame["embedding"].to_numpy()), k)


def cluster_log(log, k):
    """A row for each customer, with the same columns as covey makes."""
    date, summed = pl.col("date"), pl.col("amount", "items")
    if log["date"].dtype == pl.String:
        log = log.with_columns(date.str.to_date())
    last = log["date"].max()
    customers = log.group_by("customer_id").agg(
        pl.len(),
        summed.sum().name.suffix("_sum"),
        summed.mean().name.suffix("_mean"),
        *((pl.col("channel") == name).mean().alias(name) for name in log["channel"].unique()),
        recency=(last - date.max()).dt.total_days(),
        tenure=(last - date.min()).dt.total_days(),
    )
    return cluster(customers, k)


def compare_range(frame, counts):
    """For each k its silhouette, and each group's means."""
    from sklearn.metrics import silhouette_score

    rows, found = preparer(frame).fit_transform(frame), {}
    for k in counts:
        labels = _kmeans(rows, k)
        found[k] = silhouette_score(rows, labels, sample_size=2000), _means(frame, labels)
    return found


def choose_k(frame):
    from sklearn.metrics import silhouette_score

    rows = preparer(frame).fit_transform(frame)
    fits = {k: _kmeans(rows, k) for k in range(2, 11)}
    return max(fits, key=lambda k: silhouette_score(rows, fits[k], sample_size=2000))


def split_first_group(pipeline, frame):
    from sklearn.cluster import KMeans

    rows, kmeans = pipeline[0].transform(frame), pipeline[-1]
    halves = KMeans(2, random_state=0).fit(rows[kmeans.predict(rows) == 0]).cluster_centers_
    kmeans.cluster_centers_ = np.vstack([halves[:1], kmeans.cluster_centers_[1:], halves[1:]])
    return kmeans.predict(rows)


def main(command, path, out, k):
    frame, model, earlier = read(Path(path)), Path(out, "model.pickle"), Path(out, "labelled.csv")
    if command == "choose-k":
        print(choose_k(frame))
        return
    if command == "cluster":
        pipeline, labels, _ = cluster(frame, int(k))
        model.write_bytes(pickle.dumps(pipeline))
        frame.with_columns(cluster=labels).write_csv(earlier)
        return
    pipeline = pickle.loads(model.read_bytes())
    if command == "split":
        labels = split_first_group(pipeline, frame)
        Path(out, "split.pickle").write_bytes(pickle.dumps(pipeline))
    else:
        labels = pipeline.predict(frame)
    frame = frame.with_columns(cluster=labels)
    if command == "predict --since":
        before = pl.read_csv(earlier, columns=["customer_id", "cluster"])
        frame = frame.join(before, "customer_id", "left", suffix="_earlier")
        print(frame.group_by("cluster_earlier", "cluster").len())
    frame.write_csv(Path(out, "new.csv"))


if __name__ == "__main__":
    main(*sys.argv[1:])
