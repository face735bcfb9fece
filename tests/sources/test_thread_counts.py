"""Near the sizes where the plan changes, the number of threads still changes no bit."""

import numpy as np
import pytest
import threadpoolctl

import covey
from covey.engine.sources import budget
from tests.samples import overlapping, save

THREADS = (1, 2, 24)
COLUMNS = 24


@pytest.fixture(autouse=True)
def _small_budget(monkeypatch):
    """The default budget, with a two-hundredth of its room for readers and rows."""
    monkeypatch.setattr(budget, "_READER", budget._READER // 200)
    monkeypatch.setattr(budget, "_USUAL", budget._FIXED + (budget._USUAL - budget._FIXED) // 200)
    monkeypatch.setattr(budget, "machine_memory", lambda: 16 * 10**9)


def most_rows_held(limit):
    plan = budget.Budget.of(limit)
    return max(rows for rows in range(30_000) if plan.holds(rows, 8 * COLUMNS))


def write_parts(rows, folder, form):
    for number, part in enumerate(np.array_split(rows, 5)):
        save(part, folder / f"part{number}.{form}")
    return folder / f"part*.{form}"


@pytest.mark.slow
@pytest.mark.parametrize("limit", [None, budget._FIXED + 7 * 10**6])
@pytest.mark.parametrize(("extra_rows", "streams"), [(0, False), (1, True), (20_000, True)])
@pytest.mark.parametrize("kind", [covey.KMeans, covey.GaussianMixture])
def test_a_scan_gives_the_same_fit(kind, extra_rows, streams, limit, rng, tmp_path):
    rows = overlapping(most_rows_held(limit) + extra_rows, COLUMNS, 8, rng)
    files = write_parts(rows, tmp_path, "npy")
    results = set()
    for threads in THREADS:
        with threadpoolctl.threadpool_limits(threads, "openmp"):
            scanned = covey.scan(files, memory=limit)
            assert scanned.streams == streams
            model = kind(5, random_state=0).fit(scanned)
            results.add((np.asarray(model.predict(rows)).tobytes(), model.score(rows)))
    assert len(results) == 1


@pytest.mark.slow
@pytest.mark.parametrize("form", ["csv", "parquet"])
@pytest.mark.parametrize("extra_rows", [0, 1])
def test_a_table_gives_the_same_model_and_labelled_table(form, extra_rows, rng, tmp_path):
    rows = overlapping(most_rows_held(None) + extra_rows, COLUMNS, 8, rng)
    files = write_parts(rows, tmp_path, form)
    results = set()
    for threads in THREADS:
        folder = tmp_path / f"out{threads}"
        with threadpoolctl.threadpool_limits(threads, "openmp"):
            covey.analyze(files, 5, report=False).save(folder)
        results.add(tuple((folder / n).read_bytes() for n in ("model.json", f"labelled.{form}")))
    assert len(results) == 1
