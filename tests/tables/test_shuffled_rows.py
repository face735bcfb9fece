"""A table that fits is prepared from all its rows, so shuffling them changes no automatic group."""

import numpy as np
import pytest

import covey
from covey.engine.sources.budget import Budget
from covey.tables.read import profiling
from covey.tables.read.table import open_table
from covey.tables.read.typed_rows import Resources
from tests.samples import save


@pytest.fixture
def small_samples(monkeypatch):
    """A table of 600 rows and 40 columns is then sampled, as one of 3,000 by 784 would be."""
    monkeypatch.setattr(profiling, "SAMPLE_CELLS", 500 * 40)
    monkeypatch.setattr(profiling, "_LEAST_SAMPLE", 100)


def pixels(rng):
    """Five overlapping kinds of image. The last pixels are dark in nearly all of them."""
    rows = 30 * rng.normal(size=(5, 40))[rng.integers(5, size=600)]
    rows = (rows + rng.normal(80, 70, rows.shape)).clip(0, 255).round()
    rows[:, 30:] *= rng.random((600, 10)) < 0.005
    return rows


def assert_order_is_irrelevant(rows, form, rng, folder):
    order = rng.permutation(len(rows))
    labels = []
    for name, table in (("given", rows), ("shuffled", rows[order])):
        save(table, folder / f"{name}.{form}")
        labels.append(np.asarray(covey.analyze(folder / f"{name}.{form}", report=False).labels))
    assert labels[0].max() > 0
    assert np.array_equal(labels[0][order], labels[1])


@pytest.mark.slow
@pytest.mark.usefixtures("small_samples")
@pytest.mark.parametrize("form", ["csv", "parquet", "npy"])
def test_a_wide_table(form, rng, tmp_path):
    assert_order_is_irrelevant(pixels(rng), form, rng, tmp_path)


@pytest.mark.slow
def test_a_long_table(rng, tmp_path):
    kinds = rng.integers(4, size=2 * profiling.SAMPLE_ROWS)
    rows = np.exp(3 * np.eye(4)[kinds] + rng.normal(size=(len(kinds), 4)))
    assert_order_is_irrelevant(rows, "parquet", rng, tmp_path)


@pytest.mark.parametrize(("limit", "whole"), [(None, True), ("400MB", False)])
def test_a_tight_limit_still_samples(limit, whole, tmp_path):
    save(np.zeros((3000, 784), np.float32), tmp_path / "images.npy")
    table = open_table(tmp_path / "images.npy")
    wanted = dict.fromkeys(table.schema.names)
    profile = profiling.profile_table(table, wanted, Resources(Budget.of(limit)))
    assert (profile.sample.num_rows == 3000) == whole
