"""Lets the peers' BLAS use the whole processor, and says what it then uses."""

import os

from llvmlite.binding import get_host_cpu_features
from threadpoolctl import threadpool_info

# OpenBLAS's name for the kernels of each instruction set, the widest first.
_CORE_TYPES = {"avx512f": "SkylakeX", "avx2": "Haswell"}


def use_widest_kernels():
    """Call this before NumPy is imported: OpenBLAS reads its settings once, as it loads.

    Unsetting the core type is not enough. The older OpenBLAS inside faiss does not recognise
    recent processors, and falls back on kernels that take three times as long.
    """
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    features = get_host_cpu_features()
    for feature, core_type in _CORE_TYPES.items():
        if features.get(feature):
            os.environ["OPENBLAS_CORETYPE"] = core_type
            return


def loaded_libraries():
    """Each BLAS and OpenMP library in this process, with its kernels and its threads."""
    details = "internal_api", "version", "architecture"
    described = {
        " ".join(filter(None, map(library.get, details))) + f" ({library['num_threads']} threads)"
        for library in threadpool_info()
    }
    return ", ".join(sorted(described))
