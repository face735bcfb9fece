from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.datasets import make_circles, make_moons
from sklearn.metrics import adjusted_rand_score
from sklearn.utils.estimator_checks import parametrize_with_checks

from covey import AutoCluster, MeanShift, choose_k
from covey.engine.methods.candidates import SamplePoints
from covey.engine.methods.nearest_row import NearestRow
from covey.engine.methods.options import FitOptions
from covey.engine.methods.registry import METHODS
from covey.engine.scores.rand_index import rand_indices
from covey.engine.selection.borders import borders_of
from covey.engine.selection.ensemble import search_up_to
from covey.engine.selection.finding import find_groups
from covey.engine.selection.sample import draw_shared_sample
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.valleys import valley_between
from covey.tables.describe.caveats import advice
from covey.tables.render.sentences import sentence
from tests.samples import groups_around, same_groups


@pytest.mark.slow
@parametrize_with_checks([AutoCluster()])
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def stretched(rng):
    rows, truth = groups_around([[0, 0], [0, 8], [0, 16]], 300, 1, rng)
    return rows @ [[12, 12], [0, 1]], truth


def in_noise(rng):
    rows, truth = groups_around([[0, 0], [10, 0], [5, 9]], 600, 1, rng)
    return np.r_[rows, rng.uniform(-5, 15, (200, 2))], truth


SHAPES = {
    "moons": lambda rng: make_moons(800, noise=0.06, random_state=1),
    "circles": lambda rng: make_circles(1500, noise=0.04, factor=0.4, random_state=1),
    "stretched": stretched,
    "unequal": lambda rng: groups_around([[0, 0], [12, 0], [0, 12]], [2000, 200, 40], 1, rng),
    "in noise": in_noise,
    "wide": lambda rng: groups_around(rng.standard_normal((4, 300)), 60, 1, rng),
    "one column": lambda rng: groups_around([0, 8, 20], 100, 1, rng),
    "many rows": lambda rng: groups_around(8 * np.eye(5), 6000, 1, rng, np.float32),
}


@pytest.mark.slow
@pytest.mark.parametrize("shape", SHAPES)
def test_groups_come_out_whole(shape, rng):
    rows, truth = SHAPES[shape](rng)
    model = AutoCluster().fit(rows)
    assert (model.verdict_, model.n_clusters_) == ("separate", truth.max() + 1)
    assert adjusted_rand_score(truth, model.labels_[: len(truth)]) > 0.98
    assert np.array_equal(model.predict(rows), model.labels_)


@pytest.mark.slow
@pytest.mark.parametrize(("rows", "columns"), [(100, 1), (100, 50), (500, 2), (3000, 5)])
def test_clouds_have_no_groups(rows, columns, rng):
    normal = rng.standard_normal((rows, columns))
    for cloud in (normal, normal @ rng.random((columns, columns)), rng.random((rows, columns))):
        model = AutoCluster().fit(cloud)
        assert (model.verdict_, model.n_clusters_, model.labels_.max()) == ("none", 1, 0)
    for cloud in (np.exp(normal), rng.standard_t(2, normal.shape), normal.round(), normal > 0):
        assert AutoCluster().fit(cloud).verdict_ != "separate"


def test_one_bent_band_is_sliced(rng):
    along = rng.uniform(-1, 1, 1000)
    model = AutoCluster().fit(np.c_[along, 2 * along**2] + 0.08 * rng.standard_normal((1000, 2)))
    assert model.verdict_ == "slices"
    assert 2 <= model.n_clusters_ <= 8


def test_rounded_groups_are_still_separate(rng):
    rows, truth = groups_around([[0, 0], [14, 3]], 300, 1.5, rng)
    model = AutoCluster().fit(rows.round().astype(int))
    assert model.verdict_ == "separate"
    assert same_groups(model.labels_, truth)


@pytest.mark.parametrize(
    ("scale", "offset", "kind"),
    [(1e-3, 37, np.float32), (1, 1.8e9, float), (1e-5, 0, float), (1e20, 0, np.float32)],
)
def test_units_and_offsets_do_not_matter(scale, offset, kind, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 100, 1, rng)
    rows = np.c_[rows, rows.sum(axis=1), np.ones(300)]
    assert same_groups(AutoCluster().fit_predict((rows * scale + offset).astype(kind)), truth)


@pytest.mark.parametrize("rows", [[[1.0, 2.0]], [[1.0, 2.0]] * 40, [[0.0], [1.0], [3.0]]])
def test_too_little_to_go_on(rows):
    assert AutoCluster().fit(rows).verdict_ == "none"


def test_a_few_kinds_of_row(rng):
    for kinds in ([[2], [7]], rng.integers(256, size=(5, 3))):
        labels = AutoCluster().fit_predict(np.repeat(kinds, 100, axis=0))
        assert same_groups(labels, np.arange(len(kinds)).repeat(100))


@pytest.mark.slow
def test_the_thread_count_changes_no_bit(rng, monkeypatch):
    rows, found = groups_around(5 * np.eye(4), 3000, 1, rng)[0], set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        model = AutoCluster().fit(rows)
        found.add(model.cluster_centers_.tobytes() + model.labels_.tobytes())
    assert len(found) == 1


def test_a_line_fitted_to_the_rows_makes_no_valley(rng):
    left, right = rng.standard_normal((2, 25, 40))
    assert valley_between(left, right).clearness < 3
    assert valley_between(left[:, :3], right[:, :3] + 6).clearness > 4.5


def test_agreement_is_the_adjusted_rand_index(rng):
    left = rng.integers(4, size=300)
    right = np.where(rng.random(300) < 0.3, rng.integers(6, size=300), left)
    assert rand_indices([left, right])[0, 1] == pytest.approx(adjusted_rand_score(left, right))


@pytest.mark.slow
@pytest.mark.parametrize("columns", [1, 2, 5])
@pytest.mark.parametrize("copies", [2, 5, 30])
def test_copies_of_rows_are_not_groups(columns, copies, rng):
    rows = rng.normal(size=(300, columns)).repeat(copies, axis=0)
    assert AutoCluster().fit(rows).verdict_ == "none"


@pytest.mark.parametrize("estimator", [AutoCluster(), MeanShift()])
@pytest.mark.parametrize("centres", [[[0, 0]], [[0, 0], [20, 0], [0, 20]]])
def test_survey_weights_do_not_make_each_row_a_group(estimator, centres, rng):
    rows, truth = groups_around(centres, 200, 1, rng)
    weights = rng.lognormal(6, 0.5, len(rows))
    assert same_groups(estimator.fit(rows, sample_weight=weights).labels_, truth)


def nested(rng, columns):
    """Three broad groups of four fine ones."""
    fine = 9 * np.eye(columns)[:4] if columns > 2 else [[0, 0], [9, 0], [0, 9], [9, 9]]
    broad = 60 * np.eye(columns)[-3:] if columns > 2 else [[0, 0], [90, 0], [40, 80]]
    rows, truth = groups_around([np.add(b, f) for b in broad for f in fine], 60, 1, rng)
    return rows, {3: truth // 4, 12: truth}


@pytest.mark.slow
@pytest.mark.parametrize("columns", [2, 10])
def test_broad_and_fine_groups_are_levels(columns, rng):
    rows, truths = nested(rng, columns)
    model = AutoCluster().fit(rows)
    assert [level.n_clusters for level in model.levels_] == [3, 12]
    assert [level.n_clusters for level in model.levels_ if level.shown] == [model.n_clusters_]
    for level in model.levels_:
        labels = AutoCluster(level=level.level).fit_predict(rows)
        assert same_groups(labels, truths[level.n_clusters])
    assert [level.level for level in model.levels_] == [3, 12]
    assert AutoCluster(level=1).fit(rows).n_clusters_ == 3
    with pytest.raises(ValueError, match=r"no level=5. .* numbers of groups are 3, 12\."):
        AutoCluster(level=5).fit(rows)


@pytest.mark.slow
@pytest.mark.parametrize("size", [150, 2500])
def test_no_order_or_seed_changes_an_answer_that_is_in_doubt(size, rng):
    rows = groups_around(2.2 * np.eye(6)[:4], size, 1, rng)[0].round(1)
    first, order = AutoCluster().fit(rows), rng.permutation(len(rows))
    again = AutoCluster(random_state=5).fit(rows[order][:, ::-1])
    assert first.verdict_ == again.verdict_ != "none"
    assert np.array_equal(first.labels_[order], again.labels_)


def test_overlapping_classes_are_slices_and_not_nothing(rng):
    rows, truth = groups_around([[0] * 6, [1] * 6], 300, 1, rng)
    model = AutoCluster().fit(rows)
    assert (model.verdict_, model.n_clusters_) == ("slices", 2)
    assert adjusted_rand_score(truth, model.labels_) > 0.5


@pytest.mark.slow
def test_unrelated_ratings_and_categories_are_no_groups(rng):
    categories = np.hstack([np.eye(4)[rng.integers(4, size=500)] for _ in range(4)])
    for rows in (categories, rng.integers(1, 6, (500, 3)), rng.poisson(2, (500, 6))):
        assert AutoCluster().fit(rows).verdict_ == "none"
        assert choose_k(rows, method="gaussian-mixture").k == 1


@pytest.mark.slow
def test_a_tied_column_and_stock_rows_hide_nothing(rng):
    rows, truth = groups_around(rng.standard_normal((12, 60)), 50, 1, rng)
    rows = np.c_[rows, rng.random(len(rows)) < 0.5]
    stock = rows[:4].repeat(50, axis=0) + 0.5
    labels = AutoCluster().fit_predict(np.r_[rows, stock])[: len(truth)]
    assert adjusted_rand_score(truth, labels) > 0.95


@pytest.mark.slow
@pytest.mark.parametrize("wild", [1e9, 1e15, 9.97e36])
def test_one_wild_value_is_no_group(wild, rng):
    rows, truth = groups_around(10 * np.eye(3), 80, 1, rng)
    rows[0, 0] = wild
    choice = choose_k(rows)
    assert choice.k == 3
    for labels in (choice.model.labels_, AutoCluster().fit_predict(rows)):
        assert same_groups(labels[1:], truth[1:])


@pytest.mark.parametrize("form", [np.asarray, csr_array])
def test_the_verdict_is_in_the_metric_used(form, rng):
    rows, truth = groups_around(1 + np.eye(8)[:3], 100, 0.02, rng)
    model = AutoCluster(metric="cosine").fit(form(rows * rng.lognormal(0, 2, (300, 1))))
    assert model.verdict_ == "separate"
    assert same_groups(model.labels_, truth)
    assert np.array_equal(model.predict(form(5 * rows)), model.labels_)


def test_the_model_holds_no_row(rng):
    rows = make_moons(600, noise=0.06, random_state=0)[0]
    prototypes = AutoCluster(metric="cosine").fit(np.c_[rows, [3] * 600]).evidence_.model.points
    units = np.c_[rows, [3] * 600] / np.linalg.norm(np.c_[rows, [3] * 600], axis=1)[:, None]
    assert cdist(prototypes, units).min() > 1e-9


def test_mean_shift_finds_one_cluster_in_a_few_uniform_rows(rng):
    assert all(MeanShift().fit(rng.random((50, 2))).labels_.max() == 0 for _ in range(6))


def test_the_values_of_a_count_do_not_split_groups_that_it_follows(rng):
    rows, truth = groups_around(12 * np.eye(4)[:3], 400, 1, rng)
    rows = np.c_[rows[:, :3], np.log1p(rng.poisson(np.array([0.8, 4, 12])[truth]))]
    model = AutoCluster().fit(rows / rows.std(axis=0))
    assert same_groups(model.labels_, truth)


@pytest.mark.parametrize("shape", ["uniform", "exponential"])
def test_one_column_in_far_larger_units_makes_no_groups(shape, rng):
    rows = getattr(rng, shape)(size=(600, 5)) * [1000, 1, 1, 1, 1]
    assert AutoCluster().fit(rows).verdict_ == "none"


@pytest.mark.slow
def test_thousands_of_copies_of_one_row_change_no_other_group():
    generator = np.random.default_rng(0)
    topics = np.arange(6).repeat(150)
    rows = generator.normal(size=(6, 64))[topics] + 1.6 * generator.normal(size=(900, 64))
    copies = generator.normal(size=(1, 64)).repeat(3000, axis=0)
    labels = AutoCluster(metric="cosine").fit_predict(np.r_[rows, copies])
    assert len(set(labels[900:])) == 1
    assert adjusted_rand_score(topics, labels[:900]) > 0.9
    assert labels.max() == 6


@pytest.mark.slow
def test_combinations_of_flags_and_counts_are_not_dozens_of_groups():
    generator = np.random.default_rng(0)
    kind = generator.integers(3, size=900)
    flags = generator.random((900, 2)) < np.array([[0.2, 0.5], [0.5, 0.7], [0.8, 0.3]])[kind]
    counts = generator.poisson(0.4 + 0.2 * kind[:, None], (900, 2))
    rows = np.c_[flags, counts / 0.7, 2.0 * kind, kind + generator.normal(size=900) / 2]
    assert 2 <= AutoCluster().fit(rows).n_clusters_ <= 6


@pytest.mark.slow
@pytest.mark.parametrize("arms", [2, 3])
def test_thin_curves_that_wind_closely_are_separate(arms):
    generator = np.random.default_rng(0)
    arm, turn = np.arange(arms).repeat(700), np.tile(np.sqrt(np.linspace(9, 200, 700)), arms)
    angle = turn + 2 * np.pi * arm / arms
    rows = turn[:, None] * np.c_[np.cos(angle), np.sin(angle)]
    model = AutoCluster().fit(rows + generator.normal(scale=0.05, size=rows.shape))
    assert adjusted_rand_score(arm, model.labels_) > 0.99
    assert model.verdict_ == "separate"


@pytest.mark.slow
@pytest.mark.parametrize("broad", [1, 3])
def test_many_groups_in_many_columns_are_found(broad):
    generator = np.random.default_rng(0)
    centres = 4 * generator.normal(size=(48, 16))
    centres += 15 * generator.normal(size=(broad, 16)).repeat(48 // broad, axis=0)
    model = AutoCluster().fit(centres.repeat(30, axis=0) + generator.normal(size=(48 * 30, 16)))
    assert 48 in [level.n_clusters for level in model.levels_]


def test_a_few_dozen_rows_in_two_unequal_classes_are_not_one_cloud():
    generator = np.random.default_rng(0)
    classes = np.arange(80) < 18
    rows = generator.normal(size=(80, 8)) + 1.6 * classes[:, None]
    assert adjusted_rand_score(classes, AutoCluster().fit_predict(rows)) > 0.7


def test_a_valley_inside_a_group_is_no_gap_at_its_border(rng):
    rows, _ = groups_around([2, 5, 8], [1000, 600, 1000], 0.4, rng)
    left, right = rows[rows[:, 0] < 5], rows[rows[:, 0] >= 5]
    assert valley_between(left, right).density < 0.5
    assert valley_between(left, right, at_border=True).density > 0.5


@pytest.mark.slow
def test_a_group_is_parted_only_if_every_border_has_a_gap(rng):
    long, _ = groups_around([[0, 0]], 2000, 1, rng)
    rows = np.r_[long * [6, 1], groups_around([[-6, 7], [6, 7]], 500, 1, rng)[0]]
    labels = np.r_[long[:, 0] > 0, [2] * 500, [3] * 500]
    sample = draw_shared_sample(MemorySource(rows))
    model = NearestRow(rows, labels)
    assert borders_of(sample, model.label(sample.rows)).is_parted.tolist() == [0, 0, 1, 1]


@pytest.mark.slow
def test_an_unstable_answer_gives_way_to_a_stable_level():
    generator = np.random.default_rng(1)
    centres = generator.normal(size=(30, 8)) + 2.5 * (np.arange(30) < 15)[:, None] * np.eye(8)[0]
    rows = centres.repeat(10, axis=0) + 0.6 * generator.normal(size=(300, 8))
    grouping = find_groups(MemorySource(rows), FitOptions(), with_evidence=True)
    is_unstable = grouping.stability.jaccard[grouping.model.label(rows)] < 0.75
    assert is_unstable.mean() < 1 / 3
    assert grouping.unstable_k > grouping.n_clusters
    assert AutoCluster(level=grouping.unstable_k).fit(rows).n_clusters_ == grouping.unstable_k
    offers = [sentence(note) for note in advice(grouping, 3, FitOptions())]
    assert f"with {grouping.unstable_k} groups (level={grouping.unstable_k})" in offers[0]


def test_one_clear_valley_does_not_hide_the_groups_that_methods_agree_on():
    centres = [[0, 0], [3.6, 3.6], [-3.6, 3.6], [3.6, -3.6], [-5.1, -5.1]]
    rows, truth = groups_around(centres, [80, 22, 22, 30, 40], 1, np.random.default_rng(3))
    assert adjusted_rand_score(truth, AutoCluster().fit(rows).labels_) > 0.9


def test_a_sparse_curve_stays_whole_though_methods_cut_it_alike():
    rows, truth = make_moons(200, noise=0.05, random_state=1)
    assert same_groups(AutoCluster().fit(rows).labels_, truth)


def test_groups_that_restate_a_flag_give_way_to_finer_ones():
    centres = np.r_[2.5 * np.eye(6)[:3], [[0, 0, 0, 4, 4, 4]]]
    rows, truth = groups_around(centres, 150, 1, np.random.default_rng(0))
    flag = truth == 3
    rows = np.c_[rows, 2 * flag]
    assert AutoCluster().fit(rows).n_clusters_ == 4
    assert same_groups(AutoCluster(level=2).fit(rows).labels_, flag.astype(int))


@pytest.mark.parametrize("name", [name for name, entry in METHODS.items() if entry.ensemble])
def test_each_method_of_the_ensemble_proposes_plain_groups(name, rng):
    rows, truth = groups_around([[0, 0], [20, 0], [0, 20]], 60, 1, rng)
    search = search_up_to(SamplePoints.of(rows), 6)
    if first := METHODS[name].ensemble.starts_from:
        search = replace(search, starts=list(METHODS[first].method_type().candidates(search)))
    candidates = METHODS[name].method_type().candidates(search)
    right = [each for each in candidates if same_groups(each.labels, truth)]
    assert same_groups(right[0].refit(SamplePoints.of(rows[::2])), truth[::2])
