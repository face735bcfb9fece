import pickle

import numpy as np
import pytest
import sklearn.cluster
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import MeanShift, estimate_bandwidth, scan, silhouette_score
from covey.engine.methods.meanshift.climbing import KernelDensity, WindowKernel
from covey.engine.methods.meanshift.coreset import coreset_for
from covey.engine.sources.memory import MemorySource
from tests.reference import meanshift as reference
from tests.samples import groups_around, overlapping, same_groups

BLOBS = [[1, 1, 1], [5, 5, 5], [3, 10, 10]]


@pytest.mark.slow
@parametrize_with_checks([MeanShift(), MeanShift(bandwidth=1.0, kernel="rings")])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


@pytest.mark.slow
@pytest.mark.parametrize(("columns", "bandwidth"), [(1, 0.4), (2, 0.9), (5, 2.4), (37, 9)])
@pytest.mark.parametrize(
    ("kernel", "shape"),
    [("flat", {}), ("gaussian", {}), ("rings", {}), ("rings", {"rings": 5, "falloff": 2})],
)
def test_it_matches_the_plain_algorithm(columns, bandwidth, kernel, shape, rng):
    rows = overlapping(250, columns, 2, rng)
    bandwidth /= 3 if kernel == "gaussian" else 1
    modes, labels = reference.mean_shift(rows, bandwidth, kernel, **shape)
    options = {"n_rings": shape.get("rings", 3), "falloff": shape.get("falloff", 1)}
    model = MeanShift(bandwidth=bandwidth, kernel=kernel, **options).fit(rows)
    assert same_groups(model.labels_, labels)
    np.testing.assert_allclose(
        model.cluster_centers_[model.labels_], modes[labels], atol=2e-3 * bandwidth
    )


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"bin_seeding": True}, {"cluster_all": False}])
def test_nearest_gives_scikit_learn_s_answer(options, rng):
    rows, _ = groups_around(BLOBS, [150, 100, 60], 1.5, rng)
    theirs = sklearn.cluster.MeanShift(bandwidth=2.5, **options).fit(rows)
    ours = MeanShift(bandwidth=2.5, assign="nearest", **options).fit(rows)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-8)
    assert np.array_equal(ours.labels_, theirs.labels_)


@pytest.mark.parametrize("cluster_all", [True, False])
def test_a_row_goes_to_the_mode_that_it_climbs_to(cluster_all):
    ramp, clump = 10 * np.sqrt(np.linspace(0.002, 1, 2000)), np.linspace(-1.6, -1.4, 80)
    rows = np.r_[ramp, clump][:, None]
    model = MeanShift(bandwidth=1, cluster_all=cluster_all).fit(rows)
    assert np.array_equal(model.predict(rows), model.labels_)
    assert set(model.labels_[2000:]) == {1}
    assert set(model.labels_[:2000]) == ({0} if cluster_all else {0, -1})
    assert model.predict([[1.2345]]) == [0 if cluster_all else -1]


def test_paths_are_the_plain_climbs(rng):
    rows, _ = groups_around(BLOBS, 100, 1.5, rng)
    for row, path in zip(rows, MeanShift(bandwidth=3).fit(rows).paths(rows[:20]), strict=False):
        np.testing.assert_allclose(path, reference.climb(rows, row, 3)[0], atol=1e-8)


@pytest.mark.slow
@pytest.mark.parametrize("size", [333, 40_000])
@pytest.mark.parametrize("kernel", ["flat", "gaussian", "rings"])
def test_it_finds_the_bandwidth_and_ignores_outliers(size, kernel, rng):
    rows, truth = groups_around(BLOBS, size, 1.5, rng)
    model = MeanShift(kernel=kernel).fit(np.vstack([rows, [[90, 0, 0], [0, -400, 0]]]))
    assert len(model.cluster_centers_) == 3
    assert adjusted_rand_score(truth, model.labels_[:-2]) > 0.93


def test_one_cloud_is_one_cluster(rng):
    assert len(MeanShift().fit(rng.standard_normal((1000, 3))).cluster_centers_) == 1


@pytest.mark.slow
@pytest.mark.parametrize("size", [150, 1000])
@pytest.mark.parametrize("shape", ["line", "slanted strip", "disc", "rod"])
def test_evenly_spread_rows_are_one_cluster(shape, size, rng):
    cube = rng.uniform(-1, 1, (size, 5))
    rows = {
        "line": cube[:, :1],
        "slanted strip": cube[:, :2] @ [[4, 3], [-1, 1]] + 1e6,
        "disc": cube[np.hypot(*cube.T[:2]) < 1, :2],
        "rod": cube * [50, 1, 1, 1, 0],
    }[shape]
    assert len(MeanShift().fit(rows).cluster_centers_) == 1


@pytest.mark.parametrize(("size", "columns"), [(300, 2), (100, 2), (150, 3)])
def test_groups_that_are_each_even_stay_apart(size, columns, rng):
    truth = rng.integers(2, size=size)
    rows = rng.random((size, columns)) + np.outer(1.5 * truth, np.eye(columns)[0])
    assert same_groups(MeanShift().fit_predict(rows), truth)


@pytest.mark.parametrize(("side", "size", "columns"), [(3, 63, 2), (2, 60, 3), (3, 90, 3)])
def test_a_grid_of_small_groups_is_not_an_even_spread(side, size, columns, rng):
    rows, truth = rng.standard_normal((size, columns)), np.arange(size) % side**2
    rows[:, :2] += 7 * np.c_[np.divmod(truth, side)]
    assert len(MeanShift().fit(rows).cluster_centers_) == side**2


def test_one_cloud_of_wide_rows_has_no_orphans(rng):
    assert not MeanShift(cluster_all=False).fit_predict(rng.standard_normal((100, 400))).any()


@pytest.mark.parametrize(("k", "columns"), [(3, 2), (3, 10), (1, 3)])
def test_with_no_bandwidth_only_outliers_are_orphans(k, columns, rng):
    rows, _ = groups_around(np.eye(k, columns) * 12, 300, 1, rng)
    rows = np.r_[rows, -40 * np.eye(2, columns)]
    model = MeanShift(cluster_all=False).fit(rows)
    assert model.labels_[-2:].tolist() == [-1, -1]
    assert np.mean(model.labels_[:-2] < 0) < 0.01
    assert np.array_equal(model.predict(rows + 1e-9), model.labels_)


def test_with_no_bandwidth_a_new_row_goes_with_the_nearest_row(rng):
    rows, _ = groups_around(BLOBS, 300, 1.5, rng)
    model, new = MeanShift().fit(rows), rng.uniform(-4, 14, (2000, 3))
    nearest = np.linalg.norm(new[:, None] - rows, axis=2).argmin(axis=1)
    assert np.array_equal(model.predict(new), model.labels_[nearest])


def test_very_many_modes_are_each_found_again(rng):
    rows = rng.permutation(5000)[:, None] * 1.0
    model = MeanShift(bandwidth=0.4, assign="nearest").fit(rows)
    np.testing.assert_allclose(model.cluster_centers_[model.predict(rows + 0.3)], rows, atol=1e-6)


def test_clumps_in_a_wide_scatter_are_not_clusters(rng):
    rows, truth = groups_around([[0, 0], [3, 0], [0, 3]], 500, 0.45, rng)
    model = MeanShift().fit(np.r_[rows, 60 * rng.standard_normal((250, 2))])
    assert adjusted_rand_score(truth, model.labels_[:1500]) > 0.95


def test_climbers_that_join_end_where_they_would_alone(rng):
    rows = overlapping(2000, 8, 2, rng) * 2
    quick, exact = (
        MeanShift(bandwidth=2, kernel="gaussian", exact=e).fit(rows) for e in (False, True)
    )
    np.testing.assert_allclose(quick.cluster_centers_, exact.cluster_centers_, atol=0.02)
    assert np.mean(quick.labels_ == exact.labels_) > 0.998


def test_the_hierarchy_is_nested_and_cuts_anywhere(rng):
    rows, truth = groups_around([[0, 0], [4, 0], [0, 36], [4, 36]], 200, 0.3, rng)
    model = MeanShift().fit(rows)
    tree = model.hierarchy_
    assert model.fragile_
    assert {len(model.cluster_centers_), tree.rival} == {2, 4}
    assert same_groups(tree.cut(n_clusters=4).predict(rows), truth)
    assert same_groups(tree.cut(n_clusters=2).predict(rows), truth // 2)
    assert same_groups(tree.cut(2.0).predict(rows), truth)
    for k in range(1, 12):
        coarse, fine = (tree.cut(n_clusters=n).predict(rows) for n in (k, k + 1))
        assert len(set(coarse)) == k
        assert len(set(zip(coarse, fine, strict=True))) == k + 1
    firm = MeanShift().fit(rows[:400])
    assert not firm.fragile_
    assert firm.hierarchy_.rival is None
    later = pickle.loads(pickle.dumps(MeanShift(bandwidth=1).fit(rows))).hierarchy_
    assert np.array_equal(later.n_clusters, tree.n_clusters)


@pytest.mark.parametrize(("kernel", "bound"), [("flat", 1 / 8), ("gaussian", 1 / 4)])
def test_no_row_is_moved_further_than_the_stated_bound(kernel, bound, rng):
    rows, _ = groups_around(BLOBS, 10_000, 1.5, rng)
    coreset = coreset_for(MemorySource(rows), WindowKernel(kernel), 2.0, False, 0)
    stand_ins = coreset.tree.means[coreset.look_up(coreset.rescaling.into(rows))]
    assert len(coreset.points) < len(rows) == coreset.weights.sum()
    assert np.linalg.norm(coreset.rescaling.out_of(stand_ins) - rows, axis=1).max() <= bound * 2


def test_the_summary_gives_nearly_the_exact_answer(rng):
    rows, _ = groups_around(BLOBS, 7000, 1.5, rng)
    quick, exact = (MeanShift(bandwidth=3, exact=flag).fit(rows) for flag in (False, True))
    assert quick.summary_size_ < exact.summary_size_ == len(rows)
    np.testing.assert_allclose(quick.cluster_centers_, exact.cluster_centers_, atol=0.02 * 3)
    assert np.mean(quick.labels_ == exact.labels_) > 0.995


@pytest.mark.parametrize("bandwidth", [3, 3.5, 4, 4.25, 4.5])
def test_climbs_that_stall_on_a_saddle_make_no_mode(bandwidth, rng):
    rows, _ = groups_around(BLOBS, 100_000, 1.5, rng)
    modes = MeanShift(bandwidth=bandwidth).fit(rows).cluster_centers_
    np.testing.assert_allclose(modes[modes[:, 2].argsort()], BLOBS, atol=0.4)


def test_the_tree_spares_most_comparisons(rng):
    rows = rng.standard_normal((20_000, 2))
    assert (
        KernelDensity(rows, np.ones(len(rows)), WindowKernel()).work_per_step(1.0) < rows.size / 2
    )


@pytest.mark.parametrize("bandwidth", [None, 1.0])
def test_a_weight_is_a_repeat_count(bandwidth, rng):
    rows, weights = overlapping(300, 2, 2, rng) * 2, rng.integers(0, 4, 300)
    weighted = MeanShift(bandwidth=bandwidth).fit(rows, sample_weight=weights)
    repeated = MeanShift(bandwidth=bandwidth).fit(rows.repeat(weights, axis=0))
    np.testing.assert_allclose(weighted.cluster_centers_, repeated.cluster_centers_, atol=1e-9)
    assert np.array_equal(weighted.labels_, repeated.predict(rows))


@pytest.mark.parametrize(
    ("scale", "offset", "kind"),
    [
        (1e-3, 37.0, np.float32),
        (1, 1.8e9, np.float64),
        (1e-5, 0, np.float64),
        (1e20, 0, np.float32),
        (100, 0, np.int64),
        (1, 0, ">f8"),
    ],
)
def test_units_offsets_and_types_do_not_matter(scale, offset, kind, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 100, 1, rng)
    rows = np.asfortranarray((rows * scale + offset).astype(kind))
    model = MeanShift().fit(rows)
    assert same_groups(model.labels_, truth)
    assert np.array_equal(model.predict(rows.astype(np.float64)), model.labels_)


@pytest.mark.slow
def test_the_thread_count_changes_no_bit(rng, monkeypatch):
    rows, found = overlapping(30_000, 3, 2, rng) * 2, set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        model = MeanShift().fit(rows)
        found.add(model.cluster_centers_.tobytes() + model.labels_.tobytes())
    assert len(found) == 1


def test_repeated_values():
    rows = np.repeat([2.0, 7.0], 30)[:, None]
    for bandwidth in (None, estimate_bandwidth(rows)):
        assert sorted(MeanShift(bandwidth=bandwidth).fit(rows).cluster_centers_.ravel()) == [2, 7]


@pytest.mark.parametrize("rows", [[[3.0, 4.0]], [[3.0, 4.0]] * 50])
@pytest.mark.parametrize("bandwidth", [None, 1e-300, 1, 1e300])
def test_equal_rows_are_one_cluster(rows, bandwidth):
    model = MeanShift(bandwidth=bandwidth).fit(rows)
    assert model.cluster_centers_.tolist() == [[3, 4]]
    assert not model.labels_.any()


@pytest.mark.parametrize(("bandwidth", "k"), [(1e-300, 40), (1e-12, 40), (1e300, 1)])
@pytest.mark.parametrize("kernel", ["flat", "gaussian"])
def test_extreme_bandwidths(bandwidth, k, kernel, rng):
    model = MeanShift(bandwidth=bandwidth, kernel=kernel).fit(rng.random((40, 3)))
    assert len(set(model.labels_)) == k


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ({"bandwidth": 0}, [[1.0]], "bandwidth"),
        ({"bandwidth": -1}, [[1.0]], "bandwidth"),
        ({"bandwidth": np.nan}, [[1.0]], "bandwidth"),
        ({"kernel": "box"}, [[1.0]], "kernel"),
        ({}, [[1.0, 2.0], [3.0, np.nan]], "NaN at row 1, column 1"),
        ({}, np.empty((0, 2)), "0 sample"),
        ({"bandwidth": 1, "seeds": [[50.0]]}, [[1.0]], "No point was within"),
        ({"seeds": [[1.0, 2.0]]}, [[1.0]], "2 columns"),
    ],
)
def test_bad_input_is_named(options, rows, message):
    with pytest.raises(ValueError, match=message):
        MeanShift(**options).fit(rows)


@pytest.mark.parametrize("options", [{}, {"quantile": 0.02}, {"n_samples": 200}])
def test_the_estimate_is_scikit_learn_s(options, rng):
    rows = overlapping(700, 4, 3, rng)
    expected = sklearn.cluster.estimate_bandwidth(rows, **options)
    assert estimate_bandwidth(rows, **options) == pytest.approx(expected, 1e-9)


def test_the_sampled_estimate_is_close(rng):
    rows = overlapping(30_000, 3, 3, rng)
    assert estimate_bandwidth(rows) == pytest.approx(estimate_bandwidth(rows[:6000]), 0.02)


@pytest.mark.parametrize("limit", [0, 1, 2])
def test_no_more_iterations_are_reported_than_allowed(limit, rng):
    assert MeanShift(bandwidth=1, max_iter=limit).fit(rng.normal(size=(200, 2))).n_iter_ == limit


def test_a_scan_has_a_bandwidth_but_no_score(tmp_path, rng):
    rows, truth = groups_around(BLOBS, 100, 1, rng)
    np.save(tmp_path / "rows.npy", rows)
    scanned = scan(tmp_path / "rows.npy")
    assert estimate_bandwidth(scanned) == pytest.approx(estimate_bandwidth(rows))
    with pytest.raises(ValueError, match="in memory"):
        silhouette_score(scanned, truth)


@pytest.mark.parametrize("assign", ["climb", "nearest"])
def test_a_row_whose_distance_overflows_still_gets_a_real_label(assign):
    model = MeanShift(bandwidth=2, assign=assign).fit([[0], [1], [10], [11]])
    assert model.predict([[1e149]])[0] in (0, 1)


def test_bin_seeding_finds_groups_that_no_node_of_the_grid_reaches(rng):
    rows = np.repeat([[0.7], [20.7]], 40, axis=0) + 0.01 * rng.standard_normal((80, 50))
    labels = MeanShift(bandwidth=2, bin_seeding=True).fit_predict(rows)
    assert sorted([set(labels[:40]), set(labels[40:])], key=min) == [{0}, {1}]


def test_groups_in_many_columns_are_found(rng):
    truth = rng.integers(6, size=1000)
    rows = rng.normal(rng.normal(0, 0.5, (6, 300))[truth])
    model = MeanShift(cluster_all=False).fit(rows[:600])
    assert same_groups(model.predict(rows), truth)
    assert model.predict(np.full((1, 300), 5.0)) == [-1]


@pytest.mark.slow
@pytest.mark.parametrize("seed", [2, 12, 20])
def test_the_cells_of_flags_and_counts_are_not_each_a_cluster(seed):
    rng = np.random.default_rng(seed)
    counts = np.log1p(rng.geometric(0.7, (1200, 2)) - 1)
    ticket = rng.choice(3, 1200, p=[0.25, 0.2, 0.55])
    rows = np.c_[counts, ticket, rng.normal(ticket, 0.3), rng.normal(size=1200)]
    rows = np.c_[rows / rows.std(axis=0), rng.random(1200) < 0.35]
    sizes = np.bincount(MeanShift().fit_predict(rows))
    assert len(sizes) > 1
    assert sizes.min() >= 0.05 * len(rows)


def test_small_groups_stay_apart_beside_a_flag(rng):
    rows, truth = groups_around(8 * np.c_[np.divmod(np.arange(25), 5)], 60, 1, rng)
    labels = MeanShift().fit_predict(np.c_[rows, 4 * (rng.random(len(rows)) < 0.3)])
    assert adjusted_rand_score(truth, labels) > 0.95


def test_the_bandwidth_is_well_inside_the_range_that_gives_its_groups(rng):
    model = MeanShift().fit(groups_around([[0, 0], [20, 0], [0, 20]], 200, 1, rng)[0])
    same = model.hierarchy_.bandwidths[model.hierarchy_.n_clusters == 3]
    assert 1.5 * same.min() < model.bandwidth_ < same.max() / 1.5


@pytest.mark.parametrize(("columns", "bandwidth"), [(2, 2), (3, 2.5), (8, 4)])
@pytest.mark.parametrize("kernel", ["flat", "rings"])
def test_captured_climbs_lose_no_mode_however_small(columns, bandwidth, kernel, rng):
    rows, _ = groups_around(6 * np.eye(4, columns, -1)[:3], [2500, 1000, 400], 1, rng)
    rows = np.r_[rows, rng.normal(-6, 0.1, (4, columns)), np.full((1, columns), 15.0)]
    quick, exact = (
        MeanShift(bandwidth=bandwidth, kernel=kernel, exact=e).fit(rows) for e in (False, True)
    )
    np.testing.assert_allclose(
        quick.cluster_centers_[quick.labels_[-5:]], exact.cluster_centers_[exact.labels_[-5:]]
    )
    assert len(quick.cluster_centers_) == len(exact.cluster_centers_)
    assert np.mean(quick.labels_ == exact.labels_) > 0.998


def test_a_bandwidth_is_not_estimated_from_masked_values():
    rows = np.ma.masked_equal([[0.0], [1.0], [-999.0], [3.0]], -999)
    with pytest.raises(ValueError, match="NaN at row 2"):
        estimate_bandwidth(rows)


@pytest.mark.parametrize(("columns", "bandwidth"), [(2, 0.6), (2, 2.0), (5, 3.0)])
def test_new_rows_that_stop_inside_a_cluster_get_the_label_of_the_whole_climb(
    columns, bandwidth, rng
):
    centres = 4 * np.eye(3, columns)
    rows = centres[rng.integers(3, size=4500)] + rng.standard_normal((4500, columns))
    quick, exact = (MeanShift(bandwidth=bandwidth, exact=e).fit(rows[:1500]) for e in (False, True))
    assert len(exact.cluster_centers_) > 1
    assert np.array_equal(quick.predict(rows), exact.predict(rows))
