import errno
import tempfile
import tracemalloc

import numpy as np
import pytest

from covey import KMeans, analyze, scan
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.sources.budget import Budget
from covey.engine.sources.stream import StreamSource
from covey.tables.read.formats.delimited import DelimitedSegment
from tests.samples import groups_around, overlapping, save

pytestmark = pytest.mark.usefixtures("streaming")


def count_calls(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: calls.append(1) or original(*arguments))
    return calls


def test_a_sorted_file_takes_few_passes_and_loses_nothing(tmp_path, monkeypatch, rng):
    rows, _ = groups_around(rng.standard_normal((12, 6)), 25_000, 1, rng)
    passes = count_calls(monkeypatch, StreamSource, "apply")
    model = KMeans(6, random_state=0).fit(scan(save(rows, tmp_path / "sorted.parquet")))
    assert len(passes) <= 4
    assert model.inertia_ < 1.005 * KMeans(6, random_state=0).fit(rows).inertia_


@pytest.mark.slow
def test_an_analysis_searches_on_the_sample_of_its_survey(tmp_path, monkeypatch, rng):
    rows, _ = groups_around(rng.standard_normal((12, 6)), 25_000, 1, rng)
    passes = count_calls(monkeypatch, StreamSource, "apply")
    found = analyze(save(rows, tmp_path / "sorted.parquet"), 6, report=False)
    assert len(passes) == 2
    monkeypatch.undo()
    assert found.findings.sse < 1.005 * analyze(rows, 6, report=False).findings.sse


def test_restarts_share_their_passes(tmp_path, monkeypatch, rng):
    rows = overlapping(5000, 3, 5, rng)
    starts = [rows[at : at + 5] for at in range(0, 40, 5)]
    passes = count_calls(monkeypatch, StreamSource, "apply")
    source = scan(save(rows, tmp_path / "rows.npy")).source(5, None)
    result = KMeansMethod(5, starts, max_iter=10, with_labels=False).fit(source)
    assert len(passes) == 11
    best = min(KMeans(5, init=start, max_iter=10).fit(rows).inertia_ for start in starts)
    assert result.partition.loss == pytest.approx(best)


def test_a_csv_is_parsed_once(tmp_path, monkeypatch, rng):
    rows = overlapping(5000, 3, 5, rng)
    X = scan(save(rows, tmp_path / "rows.csv"))
    parses = count_calls(monkeypatch, DelimitedSegment, "batches")
    assert KMeans(5, init=rows[:5]).fit(X).n_iter_ > 5
    assert not parses


def test_labels_too_many_for_memory_go_to_a_file(tmp_path, monkeypatch, rng):
    rows = overlapping(2_000_000, 2, 3, rng)
    X, model = scan(save(rows, tmp_path / "rows.npy")), KMeans(3, init=rows[:3], max_iter=2)
    expected = model.fit(rows).labels_
    monkeypatch.setattr(Budget, "spare", 2**20)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    model.fit(X)
    tracemalloc.start()
    labels = model.fit(X).labels_, model.predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < expected.nbytes
    assert all(isinstance(found, np.memmap) and np.array_equal(found, expected) for found in labels)


def test_a_full_temporary_folder_is_named(tmp_path, monkeypatch, rng):
    class Full:
        seek = close = lambda *_: None

        def write(self, _):
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: Full())
    with pytest.raises(OSError, match=r"No space left.*TMPDIR"):
        scan(save(rng.random((9, 2)), tmp_path / "rows.csv"))


def test_a_file_that_shrinks_between_passes_is_named(tmp_path, rng):
    X = scan(save(rng.random((900, 2)), tmp_path / "rows.npy"))
    save(rng.random((90, 2)), tmp_path / "rows.npy")
    with pytest.raises(ValueError, match=r"rows\.npy: the file is cut short"):
        KMeans(2).fit(X)


@pytest.mark.parametrize(
    ("limit", "total"),
    [("500MB", 5 * 10**8), ("1.5 gb", 15 * 10**8), ("1GiB", 2**30), (10**9, 10**9)],
)
def test_memory_limits(limit, total):
    assert Budget.of(limit).total == total


@pytest.mark.parametrize("limit", ["lots", "10MB", "-1GB"])
def test_bad_memory_limits(limit):
    with pytest.raises(ValueError, match="memory limit"):
        Budget.of(limit)
