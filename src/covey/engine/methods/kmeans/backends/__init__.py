"""The assignment step of Lloyd's algorithm, for each way in which rows are held."""

from covey.engine.methods.kmeans.backends.base import Backend
from covey.engine.methods.kmeans.backends.dense import ManyBlocks, OneBlock
from covey.engine.methods.kmeans.backends.sparse import SparseBackend
from covey.engine.sources.base import Source


def backend_for(source: Source) -> type[Backend]:
    if source.sparse:
        return SparseBackend
    return OneBlock if source.only_block else ManyBlocks
