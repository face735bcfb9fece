"""The back ends that do k-means' arithmetic. A source gets the first that can reach its rows."""

from covey.engine.methods.kmeans.backends.base import Backend
from covey.engine.methods.kmeans.backends.cpu import CpuBackend
from covey.engine.sources.base import Source

BACKENDS: list[type[Backend]] = [CpuBackend]


def backend_for(source: Source) -> Backend:
    for backend in BACKENDS:
        if backend.accepts(source):
            return backend(source)
    raise AssertionError("the last back end accepts every source")
