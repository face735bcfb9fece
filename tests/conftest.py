import hypothesis
import numpy as np
import pytest

# The first example of a test may wait for the compiler, so there is no deadline.
hypothesis.settings.register_profile("covey", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("covey")


@pytest.fixture
def rng():
    return np.random.default_rng(20)


@pytest.fixture(params=[np.float32, np.float64], ids=["float32", "float64"])
def dtype(request):
    return request.param
