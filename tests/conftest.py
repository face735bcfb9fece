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


@pytest.fixture(scope="session")
def cluster():
    """Two worker processes on loopback."""
    from distributed import LocalCluster

    with LocalCluster(
        n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None
    ) as local:
        yield local


@pytest.fixture
def client(cluster):
    from distributed import Client

    with Client(cluster) as connected:
        connected.wait_for_workers(2)
        yield connected


@pytest.fixture
def streaming(monkeypatch):
    """Have files of any size read once per pass, in small pieces."""
    monkeypatch.setattr("covey.engine.sources.budget.Budget.holds", lambda *_: False)
    monkeypatch.setattr("covey.engine.sources.budget._CACHE", 0)
    monkeypatch.setattr("covey.tables.read.formats.parquet.segment_bytes", lambda _: 1)
