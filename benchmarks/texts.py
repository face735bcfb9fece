"""Texts and their embeddings, through the command: agreement with known topics, time and memory."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import polars as pl
import pyarrow.parquet as pq

from benchmarks.density import embeddings
from benchmarks.scaling import run_command

_PEER = """
import sys, hdbscan, polars, umap
rows = polars.read_parquet(sys.argv[1])["embedding"].to_numpy()
hdbscan.HDBSCAN(10).fit(umap.UMAP(15, 5, metric="cosine", min_dist=0.0).fit_transform(rows))
"""  # with the settings of BERTopic
_ROW_GROUP = 20_000


def _agreement(truth, table, scratch, *options):
    from sklearn.metrics import adjusted_rand_score

    out = Path(scratch, "out")
    run_command(table, *options, "--no-report", "--format", "parquet", "--out", out, "--replace")
    labels = pl.read_parquet(out / "labelled.parquet")["cluster"].fill_null(-1)
    return adjusted_rand_score(truth, labels), labels.n_unique()


def topics(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for path in sorted(Path(folder, "texts").glob("*.npz")):
            known, table = np.load(path), Path(scratch, "vectors.npy")
            np.save(table, known["X"])
            score, k = _agreement(known["y"], table, scratch)
            print(f"{path.stem}, vectors, k not given: ARI {score:.2f}, k={k}", flush=True)
        for path in sorted(Path(folder, "texts").glob("*.csv")):
            truth = pl.read_csv(path)["label"]
            score, _ = _agreement(truth, path, scratch, "--columns", "text", "-k", truth.n_unique())
            print(f"{path.stem}, words, told k: ARI {score:.2f}", flush=True)


def write_vectors(path, count, folder):
    """Beyond the first row group, the same embeddings again with a little noise."""
    rows, rng = embeddings(_ROW_GROUP, folder), np.random.default_rng(0)
    schema = pl.DataFrame({"embedding": rows}).to_arrow().schema
    with pq.ParquetWriter(path, schema, use_dictionary=False, compression="none") as writer:
        for start in range(0, count, _ROW_GROUP):
            noise = 0.01 * rng.standard_normal(rows.shape, np.float32) if start else 0
            writer.write_table(pl.DataFrame({"embedding": rows + noise}).to_arrow())


def against_umap(folder):
    """Both are whole processes. UMAP compiles on every run, and writes nothing."""
    with tempfile.TemporaryDirectory() as scratch:
        write_vectors(table := Path(scratch, "vectors.parquet"), _ROW_GROUP, folder)
        out = Path(scratch, "out")
        ours = min(run_command(table, "--out", out)[0] for _ in range(2))
        print(f"20,000 x 384 to a report: {ours:.1f} s", flush=True)
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", _PEER, table], check=True)
        theirs = time.perf_counter() - start
        print(f"UMAP with HDBSCAN: {theirs:.1f} s, {theirs / ours:.1f}x")


def many_vectors(folder):
    with tempfile.TemporaryDirectory() as scratch:
        for count in (100_000, 1_000_000):
            write_vectors(table := Path(scratch, "vectors.parquet"), count, folder)
            seconds, peak, found = run_command(table, "--out", Path(scratch, "out"))
            print(f"{count:,} x 384: {seconds:.1f} s, {peak:.0f} MB, k={found['k']}", flush=True)


REPORTS = {"topics": topics, "against-umap": against_umap, "many-vectors": many_vectors}
