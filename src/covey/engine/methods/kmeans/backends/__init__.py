"""The back ends that do k-means' arithmetic. A source gets the first that can reach its rows."""

from covey.engine.methods.kmeans.backends.base import Backend
from covey.engine.methods.kmeans.backends.cpu import CpuBackend
from covey.engine.sources.base import Source

BACKENDS: list[type[Backend]] = [CpuBackend]


def backend_for(source: Source) -> Backend:
    return next(backend for backend in BACKENDS if backend.accepts(source))(source)
