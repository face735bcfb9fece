"""What each main job could gain from more cores, inferred from its CPU time on one thread.

Time counts as parallel while the pool has more than one block to hand out. That flatters blocks
which are mostly the interpreter, and ignores the limit that memory's bandwidth sets.
"""

import contextlib
import sys
import time
from collections import Counter
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks import data

_SHAPES = [(100_000, 12), (1_000_000, 12), (100_000, 96), (1_000_000, 96)]
_GROUPS = 20
_CORES = (8, 64)


class Timeline:
    """Stands in for `reduce_in_order`, and times the blocks that it is given."""

    def __init__(self, reduce_in_order):
        self._reduce, self._inside, self._mark = reduce_in_order, False, time.process_time()
        self.rounds = []  # for each call, the seconds that each block took
        self.serial = Counter()  # seconds, by the function whose call of the pool came next

    def __call__(self, work, items, merge, stopping=None, threads=None):
        if self._inside or len(items) == 1 or threads == 1:
            return self._reduce(work, items, merge, stopping, threads)
        seconds = []

        def timed(item):
            start = time.process_time()
            result = work(item)
            seconds.append(time.process_time() - start)
            return result

        self._inside = True
        result = self._reduce(timed, items, merge, stopping, threads)
        self._inside = False
        self.rounds.append(seconds)
        self.close_stretch(_caller(), sum(seconds))
        return result

    def close_stretch(self, name, parallel=0.0):
        now = time.process_time()
        self.serial[name] += now - self._mark - parallel
        self._mark = now

    def seconds_on(self, cores):
        parallel = sum(max(sum(blocks) / cores, *blocks) for blocks in self.rounds)
        return self.serial.total() + parallel

    def usual_blocks(self):
        """The median over the parallel time."""
        if not self.rounds:
            return 1
        counts, seconds = [*map(len, self.rounds)], [*map(sum, self.rounds)]
        return np.quantile(counts, 0.5, weights=seconds, method="inverted_cdf")


def _caller():
    frame = sys._getframe(2)
    while frame.f_globals["__name__"].startswith("covey.engine.sources"):
        frame = frame.f_back
    return frame.f_code.co_qualname


def timeline_of(job):
    from covey.engine.sources.threads import reduce_in_order

    with contextlib.ExitStack() as patches, threadpool_limits(1):
        modules = [m for name, m in sys.modules.items() if name.startswith("covey.")]
        timeline = Timeline(reduce_in_order)
        for module in modules:
            if vars(module).get("reduce_in_order") is reduce_in_order:
                patches.enter_context(mock.patch.object(module, "reduce_in_order", timeline))
        job()
        timeline.close_stretch("the end")
    return timeline


def jobs():
    """Each with the most values that it is given, so that the whole report takes minutes."""
    import covey

    def fit(kind, *arguments, **options):
        return lambda rows: kind(*arguments, **options).fit(rows)

    def same_start(rows):
        covey.KMeans(_GROUPS, init=rows[:_GROUPS], max_iter=30, tol=0).fit(rows)

    seeded = {"random_state": 0}
    return {
        "k-means": (fit(covey.KMeans, _GROUPS, **seeded), np.inf),
        "k-means, k=200": (fit(covey.KMeans, 200, **seeded), 2e7),
        "k-means, given start": (same_start, np.inf),
        "k-means, fast": (fit(covey.KMeans, _GROUPS, effort="fast", **seeded), np.inf),
        "mini-batch": (fit(covey.MiniBatchKMeans, _GROUPS, **seeded), np.inf),
        "mixture": (fit(covey.GaussianMixture, _GROUPS, **seeded), 2e7),
        "k-medians": (fit(covey.KMedians, _GROUPS, **seeded), 2e7),
        "k-medoids": (fit(covey.KMedoids, _GROUPS, **seeded), 2e7),
        "mean shift": (fit(covey.MeanShift, **seeded), 2e7),
        "automatic": (fit(covey.AutoCluster), 2e7),
        "HDBSCAN": (fit(covey.HDBSCAN), 2e6),
    }


def report(name, job, rows):
    job(rows[:60_000])  # imports and compiles, on enough rows for several blocks
    timeline = timeline_of(lambda: job(rows))
    total, (place, longest) = timeline.seconds_on(1), timeline.serial.most_common(1)[0]
    gains = ", ".join(f"{total / timeline.seconds_on(n):.1f}x on {n}" for n in _CORES)
    print(
        f"{name:20} {len(rows):>9,} x {rows.shape[1]:<3} {total:5.2f} s | "
        f"serial {timeline.serial.total() / total:5.1%} ({longest / total:.0%} before {place}) | "
        f"{timeline.usual_blocks()} blocks | at best {gains}",
        flush=True,
    )


def cores(folder):
    for shape in _SHAPES:
        rows = data.blobs(*shape, _GROUPS, folder, np.random.default_rng(0))
        for name, (job, most_values) in jobs().items():
            if rows.size <= most_values:
                report(name, job, rows)


REPORTS = {"cores": cores}
