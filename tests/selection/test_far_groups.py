"""Small groups that lie far from everything, which an even sample would miss."""

import json

import numpy as np
import pytest

import covey
from covey.engine.methods.model import model_from_json
from covey.engine.methods.options import FitOptions
from covey.engine.selection.far_groups import find_far_groups
from covey.engine.selection.finding import find_groups
from covey.engine.sources.memory import MemorySource
from tests.samples import groups_around, same_groups


def three_and_two_far(rng, dtype=np.float64):
    centres = [[0, 0, 0, 0], [9, 0, 0, 0], [0, 9, 0, 0], [0, 0, 60, 0], [0, 0, 0, -90]]
    return groups_around(centres, [9000, 8000, 7000, 40, 25], 1, rng, dtype)


@pytest.mark.slow
def test_one_is_found_beside_a_cloud(rng):
    rows = rng.normal(size=(50_000, 6))
    rows[:50] += 30
    model = covey.AutoCluster().fit(rows)
    assert model.verdict_ == "separate"
    assert np.array_equal(model.labels_, np.arange(50_000) < 50)


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_they_hide_no_other_group_and_are_saved(dtype, rng):
    rows, truth = three_and_two_far(rng, dtype)
    grouping = find_groups(MemorySource(rows), FitOptions(), with_evidence=True)
    labels = grouping.model.label(rows)
    assert same_groups(labels, truth)
    assert grouping.verdict == "separate"
    assert grouping.stability.jaccard.min() > 0.9
    assert [level.n_clusters for level in grouping.levels if level.shown] == [5]
    assert np.array_equal(grouping.model.log_affinities(rows).argmax(axis=1), labels)

    saved = json.loads(json.dumps(grouping.model.to_json()))
    assert np.array_equal(model_from_json(saved).label(rows), labels)
    for name in ("rest", "means", "radii"):
        with pytest.raises(ValueError, match="damaged"):
            model_from_json(saved | {name: [1.0]})


@pytest.mark.slow
@pytest.mark.parametrize(("options", "k"), [({"k_max": 4}, 4), ({"min_size": 0.05}, 3)])
def test_they_keep_within_the_bounds(options, k, rng):
    rows, _ = three_and_two_far(rng)
    assert find_groups(MemorySource(rows), FitOptions(**options)).n_clusters == k


@pytest.mark.slow
def test_a_table_describes_them(rng):
    rows, truth = three_and_two_far(rng)
    result = covey.analyze(rows, scale=False)
    assert same_groups(result.labels, truth)
    assert result.verdict == "separate"


@pytest.mark.parametrize("columns", [1, 2, 8])
def test_a_long_tail_is_no_group(columns, rng):
    shape = (100_000, columns)
    for rows in (rng.lognormal(0, 1.5, shape), rng.standard_cauchy(shape), rng.pareto(2, shape)):
        assert find_far_groups(MemorySource(rows), rows[:4000]) is None
        assert find_far_groups(MemorySource(rows.round()), rows[:4000].round()) is None


@pytest.mark.slow
@pytest.mark.parametrize("shift", [30, -30])
def test_the_preparation_of_a_table_leaves_a_far_group_far(shift, rng):
    rows = rng.normal(size=(20_000, 6))
    rows[:30] += shift
    result = covey.analyze(rows, report=False)
    assert (result.sizes, result.verdict) == ([19_970, 30], "separate")
    assert (result.labels[:30] == 1).all()


@pytest.mark.slow
def test_long_tails_in_a_table_are_no_far_group(rng):
    result = covey.analyze(rng.standard_cauchy(size=(20_000, 3)), 3, report=False)
    scalers = result._table_model.preparation.scaling.scalers
    assert max(max(scaler.high, -scaler.low) for scaler in scalers) < 80  # twice the 1% quantile
