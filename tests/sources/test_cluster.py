import itertools
import os
import pickle

import dask.array
import numpy as np
import pytest

from covey import KMeans
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.progress import Progress
from covey.engine.sources.dask_rows import DaskRows
from tests.samples import overlapping


@pytest.mark.slow
def test_a_worker_killed_in_mid_fit_changes_no_bit(client, rng):
    rows = overlapping(40_000, 4, 8, rng)
    method = KMeansMethod(8, [rows[:8]], max_iter=12, with_labels=False)

    class Killer(Progress):
        wants_iterations, numbers = True, itertools.count()

        def iteration(self, iteration):
            if next(self.numbers) == 5:
                os.kill(min(before.values()), 9)

    def fit(progress):
        source = DaskRows(dask.array.from_array(rows, chunks=(5000, 4))).source(8, None)
        return method.fit(source, progress).partition

    before = client.run(os.getpid)
    calm, disturbed = fit(Progress()), fit(Killer())
    client.wait_for_workers(2)
    assert client.run(os.getpid) != before
    assert disturbed.distances > calm.distances
    assert (disturbed.centres.tobytes(), disturbed.loss) == (calm.centres.tobytes(), calm.loss)


@pytest.mark.slow
def test_rows_stay_on_the_workers_and_labels_are_lazy(client):
    home = os.getpid()

    def away_from_home(chunk):
        assert os.getpid() != home
        return chunk

    rows = dask.array.random.default_rng(0).random((40_000, 3), chunks=(1000, 3))
    X = rows.map_blocks(away_from_home, meta=np.empty((0, 3)))
    weights = dask.array.ones(40_000, chunks=7000)
    model = KMeans(4, random_state=0, tol=1e-2).fit(X, sample_weight=weights)
    assert isinstance(model.labels_, dask.array.Array)
    assert np.array_equal(model.labels_, model.predict(rows.compute()))


@pytest.mark.slow
def test_a_model_fitted_on_a_cluster_pickles(client, rng):
    rows = rng.random((500, 3))
    model = KMeans(4, random_state=0).fit(dask.array.from_array(rows, chunks=100))
    assert np.array_equal(pickle.loads(pickle.dumps(model)).predict(rows), model.labels_)


@pytest.mark.parametrize(
    ("X", "cause"),
    [
        (dask.array.ones(5), "2-D"),
        (dask.array.ones((0, 2)), "empty"),
        (dask.array.from_array(np.full((5, 2), "a")), "not numbers"),
    ],
)
def test_unusable_collections(X, cause):
    with pytest.raises(ValueError, match=cause):
        KMeans(2).fit(X)
