import numpy as np
import pytest
from matplotlib import pyplot

from covey.engine.methods.registry import METHODS
from tests.contract import toy
from tests.samples import groups_around


@pytest.fixture(autouse=True)
def _with_the_toy_registered(monkeypatch, tmp_path):
    monkeypatch.setitem(METHODS, toy.REGISTRATION.name, toy.REGISTRATION)
    monkeypatch.chdir(tmp_path)
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


@pytest.fixture(params=[*METHODS, toy.REGISTRATION.name])
def entry(request):
    return METHODS.get(request.param, toy.REGISTRATION)


@pytest.fixture
def estimator(entry):
    """Set up to find three groups."""
    made = entry.estimator_type()()
    wanted = {"n_clusters": 3, "n_components": 3, "random_state": 0}
    return made.set_params(**{name: wanted[name] for name in wanted.keys() & made.get_params()})


@pytest.fixture
def groups(rng):
    """Rows and their true labels, which every method should find."""
    centres = np.array([[0, 0, 9, 0], [9, 9, 0, 9], [18, 0, 0, 18]])
    return groups_around(centres, 60, 0.1, rng)
