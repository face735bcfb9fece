"""Every option of a fit is obeyed or refused, by every registered method."""

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import calinski_harabasz_score, silhouette_score

import covey
from covey.engine.methods.base import make_method
from covey.engine.methods.options import FitOptions
from covey.engine.methods.registry import METHODS, METRICS
from covey.engine.sources.memory import MemorySource
from tests.samples import same_groups

PARAMETERS = {own.name: own for entry in METHODS.values() for own in entry.parameters}


@pytest.fixture
def frame(groups):
    return pl.DataFrame(groups[0], schema=list("abcd"))


def analyze(frame, entry, **options):
    return covey.analyze(frame, method=entry.name, report=False, **options)


def method_for(entry, rows, **options):
    k = 3 if entry.takes_k else None
    return make_method(FitOptions(entry.name, k, **options), MemorySource(rows))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("option", "value", "counts"),
    [("k", 2, [2]), ("k_min", 4, range(4, 99)), ("k_max", 2, [1, 2])],
)
def test_bounds_on_the_count(option, value, counts, entry, frame):
    try:
        found = analyze(frame, entry, **{option: value}).k
    except covey.InputError as error:
        found = str(error)
    if isinstance(found, str):
        assert not entry.takes_k
        assert f"{option}=" in found
    else:
        assert found in counts


def test_a_group_below_the_least_size_is_refused(entry, frame):
    options = {"k": 3} if entry.takes_k else {}
    try:
        smallest = min(analyze(frame[:-20], entry, min_size=50, **options).sizes)
    except covey.InputError as error:
        smallest = str(error)
    assert "min_size=" in smallest if isinstance(smallest, str) else smallest >= 50


@pytest.mark.parametrize("metric", METRICS)
def test_the_metric(metric, entry, groups):
    if metric in entry.metrics:
        method = method_for(entry, groups[0], metric=metric)
        assert getattr(method, "metric", "euclidean") == metric
    else:
        with pytest.raises(covey.InputError, match=metric):
            method_for(entry, groups[0], metric=metric)


def test_the_effort(entry, groups, frame):
    if entry.takes_effort:
        assert method_for(entry, groups[0], effort="best") != method_for(entry, groups[0])
    else:
        with pytest.raises(covey.InputError, match="effort="):
            analyze(frame, entry, effort="best")


def test_a_level_is_for_no_named_method(entry):
    with pytest.raises(covey.InputError, match="level="):
        FitOptions(entry.name, level=1)


def test_own_parameters_reach_the_method_and_others_are_refused(entry, groups):
    for name, parameter in PARAMETERS.items():
        values = parameter.values if isinstance(parameter.values, tuple) else (3, 7)
        if parameter in entry.parameters:
            methods = [method_for(entry, groups[0], parameters={name: value}) for value in values]
            assert len(set(map(repr, methods))) == len(values)
        else:
            with pytest.raises(covey.InputError, match=f"{name}="):
                method_for(entry, groups[0], parameters={name: values[0]})


def test_rows_without_weight_make_no_group(entry, groups, frame):
    far = frame[:60] + 60
    table = pl.concat([frame, far]).with_columns(
        w=np.repeat([1.0, 0.0], [180, 60]), flag=np.arange(240) % 90 == 0
    )
    options = {"row_weight": "w", "k": 3 if entry.takes_k else None}
    if not entry.weights:
        with pytest.raises(covey.InputError, match="row_weight="):
            analyze(table, entry, **options)
        return
    # A mixture leaves flags out, and so fits a copy of the rows, which must keep their weights.
    table = table if entry.name == "gaussian-mixture" else table.drop("flag")
    assert same_groups(analyze(table, entry, **options).labels[:180], groups[1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 5, "k_max": 3}, "k=5 is above k_max=3"),
        ({"effort": "best"}, "not the automatic answer"),
        ({"k": "2-3", "effort": "best", "method": "k-medians"}, "not k-medians"),
        ({"min_size": 50, "row_weight": "d"}, "as a share"),
    ],
)
def test_options_that_cannot_hold_together_are_refused(options, message, frame):
    with pytest.raises(covey.InputError, match=message):
        covey.analyze(frame, **options)


def test_choose_k_scores_the_models_that_it_returns(entry, rng):
    if not entry.takes_k:
        pytest.skip("It has no k to choose.")
    rows = rng.standard_exponential((150, 2))
    choice = covey.choose_k(rows, 4, method=entry.name)
    for k in (2, 4):
        labels = choice.models[k].predict(rows)
        line = {name: values[k - 1] for name, values in choice.table.items()}
        silhouette = silhouette_score(rows, labels, metric=entry.metrics[0])
        assert line["silhouette"] == pytest.approx(silhouette)
        ratio = calinski_harabasz_score(rows, labels)
        assert line["calinski_harabasz"] == pytest.approx(ratio, 0.01)


@pytest.mark.parametrize("method", ["k-means", "spectral"])
def test_a_range_scores_the_groups_that_it_compares(method, rng):
    rows = rng.standard_exponential((150, 2))
    result = covey.analyze(rows, "2-3", method=method, scale=False)
    table = result.findings.choice.table
    assert table["k"] == [2, 3]
    assert table["silhouette"][result.k - 2] == pytest.approx(silhouette_score(rows, result.labels))
    members = (rows[result.labels == group] for group in range(result.k))
    sse = sum(np.square(own - own.mean(axis=0)).sum() for own in members)
    assert table["sse"][result.k - 2] == pytest.approx(sse)
