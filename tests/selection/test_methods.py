import json

import numpy as np
import pytest

from covey.engine.methods.model import model_from_json
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.selection.finding import find_groups
from covey.engine.sources.memory import MemorySource
from tests.samples import groups_around, same_groups

METHODS = [
    FitOptions(),
    FitOptions(k=3),
    FitOptions("mini-batch"),
    FitOptions(metric="cosine"),
    FitOptions(metric="manhattan"),
    FitOptions(k=3, metric="chebyshev"),
    FitOptions("gaussian-mixture"),
    FitOptions("gaussian-mixture", k=3),
    FitOptions("mean-shift"),
    FitOptions(parameters={"bandwidth": 12, "kernel": "rings"}),
]


@pytest.fixture
def groups(rng):
    return groups_around(30 * np.eye(30)[:3], 100, 1, rng)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_each_method_finds_judges_and_saves_the_groups(method, groups, rng):
    rows, truth = groups
    context = FitContext(discrete=(29,) if method.k else ())
    grouping = find_groups(MemorySource(rows), method, with_evidence=True, context=context)
    assert same_groups(grouping.model.label(rows), truth)
    assert (grouping.verdict, grouping.model.count(MemorySource(rows)).tolist()) == (
        "separate",
        [100] * 3,
    )
    assert grouping.stability.jaccard.min() > 0.85
    loaded = model_from_json(json.loads(json.dumps(grouping.model.to_json(), allow_nan=False)))
    both = np.r_[rows, rows + 8 * rng.standard_normal(rows.shape)]
    assert np.array_equal(loaded.label(both), grouping.model.label(both))


@pytest.mark.slow
@pytest.mark.parametrize("method", [METHODS[0], METHODS[1], METHODS[-1]])
@pytest.mark.parametrize("damage", [None, "x", [], [[1e999]], [10**6], -1])
def test_a_damaged_model_is_refused(method, damage, groups):
    saved = find_groups(MemorySource(groups[0]), method).model.to_json()
    for name in (
        set(saved) - {"new_rows_climb", "stops_inside"} - ({"axes"} if damage is None else set())
    ):
        with pytest.raises(ValueError, match="damaged"):
            model_from_json(saved | {name: damage})


def test_more_clusters_than_groups_are_slices(groups):
    grouping = find_groups(MemorySource(groups[0]), FitOptions(k=5), with_evidence=True)
    assert (grouping.verdict, grouping.runner_up) == ("slices", 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "k-means", "metric": "manhattan"}, "cannot use the manhattan"),
        ({"method": "k-means", "parameters": {"bandwidth": 1}}, "for mean-shift"),
        ({"method": "mean-shift", "k": 3}, "itself"),
        ({"parameters": {"bandwidth": 0}}, "above 0"),
        ({"k": 0}, "at least 1"),
        ({"metric": "hamming"}, "must be one of"),
    ],
)
def test_options_that_do_not_fit_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        FitOptions(**options)


def test_the_verdict_is_about_the_groups_shown(groups):
    source = MemorySource(groups[0])
    assert find_groups(source, FitOptions(k=1), with_evidence=True).verdict is None
    limited = find_groups(source, FitOptions(k_max=2))
    assert limited.n_clusters == 2
    assert limited.verdict in ("separate", "slices")
