import matplotlib
import pytest
from matplotlib import pyplot

from covey import KMeans
from tests.samples import groups_around

matplotlib.use("Agg")


@pytest.fixture(autouse=True)
def _closing_figures():
    yield
    pyplot.close("all")


@pytest.fixture
def rows(rng):
    return groups_around([[0, 0], [8, 1], [3, 7]], 50, 0.8, rng)[0]


@pytest.fixture
def model(rows):
    return KMeans(3, random_state=0).fit(rows)
