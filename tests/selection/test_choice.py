import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import calinski_harabasz_score, silhouette_score

from covey import choose_k
from tests.reference import kmeans as reference
from tests.samples import groups_around, overlapping, same_groups

CORNERS = [[9, 0, 0], [0, 9, 0], [0, 0, 9], [-9, -9, -9]]


@pytest.mark.slow
@pytest.mark.parametrize("k_max", [8, 10, 20, 40, None])
def test_the_range_does_not_change_the_answer(k_max, rng):
    assert choose_k(groups_around(np.arange(8) * 10, 50, 1, rng)[0], k_max).k == 8
    assert choose_k(rng.standard_normal((400, 2)), k_max).k == 1


def test_the_range_widens_past_groups_that_look_uniform_from_afar(rng):
    grid = [[i, j] for i in range(7) for j in range(6)]
    assert choose_k(groups_around(grid, 60, 0.12, rng)[0]).k == 42


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 2, 10, 50])
@pytest.mark.parametrize("shape", ["normal", "uniform", "lognormal"])
def test_one_cloud_is_one_cluster(shape, columns, rng):
    assert choose_k(getattr(rng, shape)(size=(500, columns))).k == 1


@pytest.mark.parametrize("columns", [1, 2, 30])
@pytest.mark.parametrize("sizes", [[100, 100], [300, 15]])
def test_two_groups_of_any_sizes(sizes, columns, rng):
    rows, _ = groups_around([[0] * columns, [12] * columns], sizes, 1, rng)
    assert choose_k(rows).k == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({}, "KMeans"),
        ({"metric": "cosine"}, "KMeans"),
        ({"method": "k-medians"}, "KMedians"),
        ({"metric": "chebyshev"}, "KMedoids"),
        ({"method": "gaussian-mixture"}, "GaussianMixture"),
    ],
)
@pytest.mark.parametrize("size", [60, 3000])
def test_every_method_gives_fitted_estimators(options, kind, size, rng):
    rows, truth = groups_around(CORNERS, size, 0.7, rng)
    frame = pd.DataFrame(rows, columns=["a", "b", "c"])
    choice = choose_k(frame, 6, **options)
    assert (choice.k, list(choice.models)) == (4, [1, 2, 3, 4, 5, 6])
    assert type(choice.model).__name__ == kind
    assert same_groups(choice.model.predict(frame), truth)
    assert (np.diff(choice.table["sse"]) <= 0).all()
    if kind != "GaussianMixture":
        assert np.array_equal(choice.models[5].labels_, choice.models[5].predict(frame))
        assert -choice.models[5].score(frame) == pytest.approx(choice.table["sse"][4])
    else:
        assert choice.models[5].bic(frame) == pytest.approx(choice.table["bic"][4])


def test_the_table_holds_the_usual_scores(rng):
    rows = overlapping(700, 4, 3, rng)
    choice = choose_k(rows, 12)
    table = pd.DataFrame(choice.table).set_index("k")
    assert (np.diff(table.sse) < 0).all()
    for k in (2, 7, 12):
        model = choice.models[k]
        assert table.sse[k] == pytest.approx(reference.sse(rows, model.cluster_centers_))
        assert table.silhouette[k] == pytest.approx(silhouette_score(rows, model.labels_))
        expected = calinski_harabasz_score(rows, model.labels_)
        assert table.calinski_harabasz[k] == pytest.approx(expected, 1e-2)
    assert str(choice).count("<- chosen") == 1


def test_a_weight_is_a_repeat_count(rng):
    rows, weights = groups_around(CORNERS, 50, 1, rng)[0], rng.integers(0, 4, 200)
    weighted = choose_k(rows, 6, sample_weight=weights).table
    for name, values in choose_k(rows.repeat(weights, axis=0), 6).table.items():
        np.testing.assert_allclose(weighted[name], values, 1e-6)


@pytest.mark.parametrize(("scale", "offset"), [(1e-5, 0), (1, 1.8e9), (1e60, 0)])
def test_units_and_offsets_do_not_matter(scale, offset, rng):
    assert choose_k(groups_around(CORNERS, 60, 1, rng)[0] * scale + offset).k == 4


def test_a_few_kinds_of_row(rng):
    assert choose_k(np.repeat([[2], [7]], 30, axis=0)).k == 2
    assert choose_k(rng.integers(256, size=(5, 3)).repeat(200, axis=0)).k == 5
    assert choose_k(np.round(2 * rng.standard_normal((900, 1)))).k == 1
    assert choose_k(np.ones((50, 2))).k == 1


@pytest.mark.parametrize("method", ["k-means", "k-medians", "k-medoids", "gaussian-mixture"])
@pytest.mark.parametrize("rows", [1, 2, 3, 9])
def test_too_few_rows_shorten_the_range(rows, method, rng):
    choice = choose_k(rng.random((rows, 2)), 20, method=method)
    assert choice.table["k"] == list(range(1, max(1, rows // 2) + 1))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k_max": 0}, "k_max"),
        ({"k_max": 2.5}, "k_max"),
        ({"method": "ward"}, "method"),
        ({"method": "k-means", "metric": "manhattan"}, "cannot use"),
        ({}, "NaN at row 1, column 0"),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        choose_k([[0.0], [np.nan], [2.0]], **options)


@pytest.mark.parametrize("method", ["k-means", "gaussian-mixture"])
def test_weights_that_sum_to_one_give_the_unweighted_evidence(method, rng):
    rows = groups_around(CORNERS, 50, 1, rng)[0]
    plain, shares = (choose_k(rows, 4, method=method, sample_weight=w) for w in (None, 1 / 200))
    assert shares.k == 4
    for name in ("calinski_harabasz", "bic"):
        assert shares.table[name][-1] == pytest.approx(plain.table[name][-1], rel=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("count", [200, 10_000])
def test_large_weights_do_not_add_components(count, rng):
    rows, weights = rng.normal(size=(count, 2)), rng.uniform(500, 1500, count)
    assert choose_k(rows, 4, method="gaussian-mixture", sample_weight=weights).k == 1


def test_the_chosen_model_is_of_the_rows_as_they_were(rng):
    rows, truth = groups_around(CORNERS, 50, 1, rng)
    choice = choose_k(rows, 6)
    rows[:] = 0
    assert same_groups(choice.model.labels_, truth)


@pytest.mark.parametrize("method", ["k-means", "k-medians", "k-medoids", "gaussian-mixture"])
def test_one_far_outlier_does_not_hide_the_groups(method, rng):
    rows, truth = groups_around(CORNERS, 80, 1, rng)
    choice = choose_k(np.r_[rows, [[99999, 0, 0]]], 7, method=method)
    assert choice.k == 4
    assert same_groups(choice.model.predict(rows), truth)


@pytest.mark.slow
@pytest.mark.parametrize("size", [80, 2500])
def test_a_mixture_is_chosen_with_values_missing(size, rng):
    rows, truth = groups_around(CORNERS, size, 0.7, rng)
    holed = np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    choice = choose_k(holed, 6, method="gaussian-mixture")
    assert same_groups(choice.model.predict(rows), truth)
    assert choice.model.bic(holed) == pytest.approx(choice.table["bic"][3])
    assert np.isnan(choice.table["sse"]).all()
    assert "<- chosen" in str(choice)


def test_latent_classes_are_compared_by_their_own_bic(rng):
    rows = groups_around(CORNERS, 60, 0.7, rng)[0]
    holed = np.where(rng.random(rows.shape) < 0.1, np.nan, rows)
    choice = choose_k(holed, 4, method="latent-class")
    assert choice.models[3].bic(holed) == pytest.approx(choice.table["bic"][2])


def test_cosine_scores_are_of_directions(rng):
    rows = groups_around(np.add(CORNERS, 1), 60, 0.7, rng)[0]
    lengths = rng.uniform(1, 9, (len(rows), 1))
    tables = [
        choose_k(each, 4, method="agglomerative", metric="cosine").table
        for each in (rows, rows * lengths)
    ]
    assert tables[0]["sse"] == pytest.approx(tables[1]["sse"])


def test_groups_in_bunches_are_not_lumped(rng):
    bunches = [[60 * i + 9 * j, 0] for i in range(3) for j in range(2)]
    choice = choose_k(groups_around(bunches, 100, 1, rng)[0])
    assert (choice.k, choice.runner_up) == (6, 3)
