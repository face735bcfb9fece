"""How many threads covey uses. It takes its limit wherever OpenMP would."""

import functools
import os

import threadpoolctl

_limit: int | None = None  # from threadpoolctl


def thread_count() -> int:
    return _limit or _usual_count()


def _usual_count() -> int:
    """OMP_NUM_THREADS if it is set, as joblib and Dask do for their workers; else every core."""
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    return int(limit) if limit.isdecimal() and int(limit) > 0 else _usable_cores()


@functools.cache
def _usable_cores() -> int:
    import joblib  # It knows about affinity masks and container quotas.

    return joblib.cpu_count()


class ThreadController(threadpoolctl.LibController):
    """threadpoolctl finds pools by their shared libraries. covey has none, so it names NumPy's."""

    user_api, internal_api = "openmp", "covey"
    filename_prefixes = ("_multiarray_umath",)

    def get_num_threads(self) -> int:
        return thread_count()

    def set_num_threads(self, num_threads: int) -> None:
        global _limit
        _limit = None if num_threads == _usual_count() else max(1, num_threads)

    def get_version(self) -> None:
        return None
