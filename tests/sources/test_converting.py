import tracemalloc

import numpy as np
import pandas as pd
import polars as pl
import pytest

from covey import KMeans, MiniBatchKMeans
from covey.engine.sources.converting import Unconverted
from tests.samples import overlapping

FORMS = {
    "fortran": np.asfortranarray,
    "strided": lambda rows: rows.repeat(2, axis=0)[::2],
    "bytes": lambda rows: rows.astype(np.uint8),
    "big-endian": lambda rows: rows.astype(">f8"),
    "float16": lambda rows: rows.astype(np.float16),
    "pandas": lambda rows: pd.DataFrame(rows).astype({0: bool, 1: int}).add_prefix("x"),
    "polars": lambda rows: pl.DataFrame(rows).cast({"column_0": pl.Boolean, "column_1": pl.Int16}),
    "chunked": lambda rows: pl.concat(map(pl.DataFrame, np.array_split(rows, 3)), rechunk=False),
    "chunked float16": lambda rows: FORMS["chunked"](rows.astype(np.float16)),
    "int128": lambda rows: pl.DataFrame(rows).cast({"column_1": pl.Int128}),
    "one-block pandas": lambda rows: pd.DataFrame(rows).add_prefix("x"),
    "reversed columns": lambda rows: np.asfortranarray(rows[::-1, ::-1])[::-1, ::-1],
    "uneven chunks": lambda rows: pl.DataFrame(
        [
            pl.concat(map(pl.Series, np.array_split(column, 1 + j % 3)), rechunk=False).alias(
                f"x{j}"
            )
            for j, column in enumerate(rows.T)
        ]
    ),
}


def small_integers(n, d, rng):
    rows = (10 * overlapping(n, d, 6, rng)).round() + 100
    rows[:, 0] = rows[:, 0] > 100
    return rows


@pytest.fixture
def never_copied(monkeypatch):
    monkeypatch.setattr("covey.estimators.inputs._SMALL_COPY", 0)
    monkeypatch.setattr("covey.engine.sources.converting._KEPT_BYTES", 0)


@pytest.mark.slow
@pytest.mark.parametrize("n", [300, 40_000])
@pytest.mark.parametrize("form", FORMS)
def test_the_form_of_a_table_changes_no_bit(form, n, never_copied, rng):
    rows, weights = small_integers(n, 20, rng), rng.integers(0, 3, n)
    if form == "chunked float16" and not hasattr(pl, "Float16"):
        pytest.skip("This Polars holds float16 as float32, which is then fitted in float32.")
    X = FORMS[form](rows)
    for make in (
        lambda: KMeans(40, init=np.vstack([rows[:39], rows[:1]]), max_iter=15),
        lambda: KMeans(3, metric="cosine", effort="fast", random_state=0),
        lambda: MiniBatchKMeans(3, random_state=0),
    ):
        expected, found = (make().fit(x, sample_weight=weights) for x in (rows, X))
        assert np.array_equal(found.cluster_centers_, expected.cluster_centers_)
        assert np.array_equal(found.labels_, expected.labels_)
        assert np.array_equal(found.predict(X), expected.labels_)
        assert np.array_equal(found.transform(X), expected.transform(rows))
        assert found.score(X, sample_weight=weights) == pytest.approx(-expected.inertia_)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["fortran", "bytes", "pandas", "polars"])
def test_a_large_table_is_not_copied(form, never_copied, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    rows = small_integers(2000, 20, rng).repeat(300, axis=0)
    X, model = FORMS[form](rows), KMeans(4, init=rows[:1200:300], max_iter=2)
    model.fit(X)  # Compiling takes memory too.
    tracemalloc.start()
    model.fit(X).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 2


def test_later_passes_convert_only_the_rows_in_doubt(never_copied, rng, monkeypatch):
    counts, convert = [], Unconverted.converted

    def counting(self, chosen):
        counts.append(len(self if chosen is None else chosen))
        return convert(self, chosen)

    monkeypatch.setattr(Unconverted, "converted", counting)
    rows = small_integers(60_000, 10, rng)
    model = KMeans(6, init=rows[:6], tol=0).fit(np.asfortranarray(rows))
    assert sum(counts) < 0.4 * model.n_iter_ * len(rows)


@pytest.mark.parametrize("kind", [pl.Int64, pl.Boolean])
def test_names_are_checked_and_a_gap_is_located(kind, never_copied, rng):
    table = pl.DataFrame(small_integers(60_000, 10, rng).astype(int)).cast({"column_2": kind})
    model = KMeans(3, random_state=0).fit(table)
    with pytest.raises(ValueError, match="feature names"):
        model.predict(table[:, ::-1])
    table[50_000, "column_2"] = None
    with pytest.raises(ValueError, match=r"NaN at row 50000, column 2 \('column_2'\)"):
        model.fit(table)
