"""Files larger than the memory limit, and Dask."""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import data, kmeans
from benchmarks.timing import quickest


def dask_workers(folder):
    import dask.array
    import dask_ml.cluster
    from distributed import Client, wait

    import covey

    rows = kmeans.make(data.blobs, 2_000_000, 16, 32, "float64", folder)
    options = {"init": kmeans.given_start(rows, 32), "max_iter": 20, "tol": 0}
    with Client(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None, silence_logs=50
    ) as client:
        for chunks in (2, 8):
            parts = [client.scatter(part) for part in np.split(rows, chunks)]
            X = dask.array.concatenate(
                [dask.array.from_delayed(p, (len(rows) // chunks, 16), float) for p in parts]
            ).persist()
            wait(X)

            def fit(kind, X=X):
                model = kind(n_clusters=32, **options).fit(X)
                np.asarray(model.labels_)
                return model.cluster_centers_

            ours, found = quickest(fit, covey.KMeans, rounds=4)
            theirs, expected = quickest(fit, dask_ml.cluster.KMeans, rounds=2)
            loss = kmeans.sse(rows, expected) / kmeans.sse(rows, found)
            print(
                f"{chunks} chunks: covey {ours:.2f} s | "
                f"dask-ml {theirs / ours:.1f}x, loss {loss:.4f}"
            )


def _write_parquet(path, gigabytes, by_group):
    import pyarrow as pa
    import pyarrow.parquet as pq

    rng, rows = np.random.default_rng(0), int(gigabytes * 1e9 / (24 * 8))
    centres, names = rng.standard_normal((24, 32)), [f"x{j}" for j in range(24)]
    with pq.ParquetWriter(
        path, pa.schema((name, pa.float64()) for name in names), use_dictionary=False
    ) as writer:
        for start in range(0, rows, 2**20):
            numbers = np.arange(start, min(rows, start + 2**20))
            groups = numbers * 32 // rows if by_group else rng.integers(32, size=len(numbers))
            writer.write_table(
                pa.table([c[groups] + rng.standard_normal(len(groups)) for c in centres], names)
            )


def run_command(*arguments):
    """Seconds, peak resident megabytes (on Linux) and the JSON of one `covey cluster`."""
    # A child's peak starts from its parent's, so a small go-between starts and measures it.
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-m", "covey", "cluster", *map(str, arguments), "--json"]
    seconds, done = quickest(
        lambda: subprocess.run(
            [sys.executable, "-c", measure, *command], capture_output=True, check=True
        ),
        rounds=1,
    )
    report, kilobytes = done.stdout.splitlines()
    return seconds, int(kilobytes) * 1024 / 1e6, json.loads(report)


def _command(*arguments):
    return run_command(*arguments, "-k", 16)


def _decode(path):
    """Every value, through the reader that covey uses."""
    import pyarrow.parquet as pq

    return sum(batch.num_rows for batch in pq.ParquetFile(path, pre_buffer=False).iter_batches())


def large_files(folder):
    """Needs 15 GB of temporary disk, and 10 GB of memory for the fit that is compared with."""
    import polars as pl

    import covey

    for gigabytes, by_group in [(0.7, False), (7, False), (7, True)]:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch, "rows.parquet")
            _write_parquet(path, gigabytes, by_group)
            os.sync()
            read, _ = quickest(
                lambda path=path: pl.scan_parquet(path).sum().collect(engine="streaming")
            )
            decode, _ = quickest(_decode, path, rounds=2)
            library, _ = quickest(
                lambda path=path: covey.KMeans(16, random_state=0).fit(covey.scan(path)), rounds=2
            )
            fit, _, found = min((_command(path) for _ in range(2)), key=lambda run: run[0])
            limited = _command(path, "--memory", "500MB")[1]
            whole, peak, _ = _command(path, "--out", Path(scratch, "out"))
            in_memory = _command(path, "--memory", "20GB")[2]
        print(
            f"{gigabytes} GB{' sorted' * by_group}: one read {read:.2f} s, "
            f"by PyArrow {decode:.2f} s | "
            f"library {library:.1f} s, "
            f"{library / read:.1f} reads | command {fit:.1f} s, {fit / read:.1f} reads | "
            f"with --out {whole:.1f} s, {peak:.0f} MB | under --memory 500MB {limited:.0f} MB | "
            f"SSE over in-memory {found['sse'] / in_memory['sse']:.4f}",
            flush=True,
        )


REPORTS = {"dask": dask_workers, "files": large_files}
