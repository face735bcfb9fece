"""Labels of a Dask frame match its rows, or are refused."""

import dask.dataframe
import numpy as np
import pandas as pd
import pytest

from covey import InputError, KMeans


@pytest.fixture
def merged(rng):
    def half(name, parts):
        frame = pd.DataFrame({"key": rng.permutation(600), name: rng.normal(size=600)})
        return dask.dataframe.from_pandas(frame, npartitions=parts)

    return half("x", 3).merge(half("y", 2), on="key")[["x", "y"]]


@pytest.mark.slow
@pytest.mark.parametrize("place", ["local", "client"])
def test_rows_that_come_in_a_new_order_get_centres_but_no_labels(place, merged, request):
    if place == "client":
        request.getfixturevalue("client")
    # A merge reorders its rows as the threads happen to run. This makes sure of it.
    restless = merged.map_partitions(lambda part: part.sample(frac=1))
    model = KMeans(3, effort="fast").fit(restless)
    assert model.cluster_centers_.shape == (3, 2)
    with pytest.raises(InputError, match="persist"):
        model.labels_.compute()
    with pytest.raises(InputError, match="persist"):
        model.fit(restless, sample_weight=np.arange(600.0))


@pytest.mark.slow
@pytest.mark.parametrize(
    "settle", [lambda rows: rows.persist(), lambda rows: rows.sort_values("x")]
)
def test_rows_in_a_settled_order_get_their_labels(settle, merged):
    rows = settle(merged)
    model = KMeans(3, effort="fast").fit(rows)
    assert np.array_equal(model.labels_.compute(), model.predict(rows.compute()))
