"""Changes to a fitted estimator, and input that is not what it seems: obeyed, refused or noted."""

import warnings

import numpy as np
import pytest
import sklearn.cluster
from scipy.cluster.hierarchy import ClusterWarning
from scipy.spatial.distance import cdist

import covey
from covey.engine.methods.registry import METHODS
from tests.samples import groups_around


@pytest.fixture
def rows(rng):
    return groups_around(np.array([[0, 0], [20, 0]]), 40, 1, rng)[0]


@pytest.mark.parametrize("name", ["KMeans", "MiniBatchKMeans", "KMedians", "KMedoids", "MeanShift"])
def test_predict_follows_changed_centres(name, rows):
    options = {"bandwidth": 5} if name == "MeanShift" else {"n_clusters": 2}
    model = getattr(covey, name)(**options).fit(rows)
    model.cluster_centers_ = model.cluster_centers_[::-1].copy()
    assert np.array_equal(model.predict(rows), 1 - model.labels_)
    model.cluster_centers_[0] = 1000
    assert model.predict(rows).all()


def test_mean_shift_refuses_what_changed_centres_cannot_give(rows):
    model = covey.MeanShift(bandwidth=5, cluster_all=False).fit(rows)
    model.cluster_centers_ += 1
    for call in (model.predict, model.paths):
        with pytest.raises(covey.InputError, match="has been changed"):
            call(rows)


def test_attributes_that_predict_cannot_follow_are_read_only(rows):
    automatic = covey.AutoCluster().fit(rows)
    classes = covey.LatentClass(random_state=0).fit(np.c_[rows, rows[:, 0] > 10])
    with pytest.raises(AttributeError):
        automatic.cluster_centers_ = rows[:2]
    with pytest.raises(AttributeError):
        classes.probabilities_ = {}
    arrays = [classes.means_, classes.probabilities_[2], classes.variances_[0]]
    assert not any(array.flags.writeable for array in [automatic.cluster_centers_, *arrays])


@pytest.mark.parametrize("first", ["fit", "partial_fit"])
def test_partial_fit_refuses_another_number_of_clusters(first, rows):
    model = getattr(covey.MiniBatchKMeans(2, random_state=0), first)(rows)
    with pytest.raises(covey.InputError, match="from 2 to 3"):
        model.set_params(n_clusters=3).partial_fit(rows)
    assert len(model.fit(rows).partial_fit(rows).cluster_centers_) == 3


def test_partial_fit_goes_on_from_changed_centres(rows):
    model = covey.MiniBatchKMeans(2, random_state=0).partial_fit(rows)
    before = model.labels_
    model.cluster_centers_ = model.cluster_centers_[::-1]
    assert np.array_equal(model.partial_fit(rows).labels_, 1 - before)
    for order in (1, -1):
        new = covey.MiniBatchKMeans(2, random_state=0)
        new.cluster_centers_ = model.cluster_centers_[::order]
        assert np.array_equal(new.partial_fit(rows).labels_, model.labels_) == (order == 1)


def test_partial_fit_leaves_no_labels_of_an_earlier_chunk(rows):
    model = covey.MiniBatchKMeans(2, random_state=0).partial_fit(rows)
    assert not hasattr(model.set_params(compute_labels=False).partial_fit(rows[:5]), "labels_")


def test_a_warm_start_refuses_another_covariance_type_of_the_same_shape(rows):
    model = covey.GaussianMixture(2, covariance_type="tied", warm_start=True).fit(rows)
    with pytest.raises(covey.InputError, match="cannot change"):
        model.set_params(covariance_type="diag").fit(rows)


class Annotated:
    """Like an AnnData, whose items are AnnData again. Reading one fails here, and does not hang."""

    shape = (80, 2)
    X = np.zeros(shape)

    def __len__(self):
        return 80

    def __getitem__(self, index):
        pytest.fail("The container was read item by item.")


CALLS = {name: entry.estimator_type()().fit for name, entry in METHODS.items()} | {
    "automatic": covey.AutoCluster().fit,
    "partial_fit": covey.MiniBatchKMeans().partial_fit,
    "preparer": covey.TablePreparer().fit,
    "dbscan by scikit-learn": covey.DBSCAN(metric="precomputed").fit,
    "hdbscan by scikit-learn": covey.HDBSCAN(metric="manhattan").fit,
    "graph by scikit-learn": lambda X: covey.kneighbors_graph(X, 3, metric="manhattan"),
    "analyze": covey.analyze,
    "choose_k": covey.choose_k,
    "stability": lambda X: covey.stability(sklearn.cluster.KMeans(2), X),
    "silhouette": lambda X: covey.silhouette_score(X, np.arange(80) % 2),
}


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_a_container_is_refused_with_the_part_to_pass(call):
    with pytest.raises(covey.InputError, match=r"Annotated is not an array.* its \.X"):
        call(Annotated())


def test_an_embedding_and_a_graph_are_named_if_they_are_there():
    cells = Annotated()
    cells.obsm, cells.obsp = {"X_pca": None}, {"connectivities": None}
    with pytest.raises(covey.InputError, match=r"X_pca.*Leiden.*connectivities"):
        covey.Leiden(metric="precomputed").fit(cells)


def test_distances_given_as_rows_get_a_warning(rows):
    distances = cdist(rows, rows)
    with pytest.warns(ClusterWarning, match="precomputed") as caught:
        covey.AgglomerativeClustering().fit(distances)
    assert caught[0].filename == __file__
    with pytest.warns(UserWarning, match="precomputed") as caught:
        covey.SpectralClustering(2).fit(np.exp(-distances))
    assert caught[0].filename == __file__


def test_other_square_tables_get_none(rows, rng):
    with warnings.catch_warnings(action="error"):
        covey.AgglomerativeClustering(metric="precomputed", linkage="single").fit(cdist(rows, rows))
        covey.AgglomerativeClustering().fit(rng.random((20, 20)))
        covey.SpectralClustering(2).fit(rng.random((20, 20)))
