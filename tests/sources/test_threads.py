import operator
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from covey import KMeans
from covey.engine.sources.pool import give_up_if_stopped
from covey.engine.sources.threads import at_once, reduce_in_order, side_by_side, until
from tests.samples import overlapping, run_python


@pytest.mark.slow
@pytest.mark.parametrize(("n", "d", "k"), [(150_000, 6, 9), (12_000, 100, 40), (3000, 8, 20)])
def test_the_thread_count_changes_no_bit(n, d, k, dtype, rng, monkeypatch):
    rows, weights, results = overlapping(n, d, k, rng, dtype), rng.random(n), set()
    for threads in "123":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        model = KMeans(k, n_init=3, random_state=1).fit(rows, sample_weight=weights)
        results.add((model.cluster_centers_.tobytes(), model.labels_.tobytes(), model.inertia_))
    assert len(results) == 1


def test_fits_in_the_callers_threads_do_not_disturb_each_other(rng):
    rows = overlapping(100_000, 8, 9, rng)
    with ThreadPoolExecutor(4) as pool:
        sses = set(pool.map(lambda _: KMeans(9, random_state=0).fit(rows).inertia_, range(8)))
    assert len(sses) == 1


@pytest.mark.slow
def test_a_limit_of_one_thread_starts_none():
    code = """
        import threading, numpy as np
        from covey import KMeans
        KMeans(9, n_init=3).fit(np.random.rand(200_000, 8))
        print(threading.active_count())
    """
    assert run_python(code, os.environ | {"OMP_NUM_THREADS": "1"}) == "1"


@pytest.mark.slow
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_can_fit():
    code = """
        import os, numpy as np
        from covey import KMeans
        rows = np.random.rand(200_000, 8)
        sse = KMeans(9, random_state=0).fit(rows).inertia_
        if (child := os.fork()) == 0:
            os._exit(7 if KMeans(9, random_state=0).fit(rows).inertia_ == sse else 1)
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_python(code, os.environ | {"OMP_NUM_THREADS": "2"}) == "7"


@pytest.fixture
def _hearing_ctrl_c():
    """A shell starts background jobs deaf to it."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.slow
@pytest.mark.usefixtures("_hearing_ctrl_c")
@pytest.mark.parametrize("n", [4000, 400_000])
def test_ctrl_c_ends_a_fit_that_would_run_for_hours(n, rng):
    rows = overlapping(n, 30, 50, rng)
    KMeans(50, effort="fast").fit(rows)
    threading.Timer(0.3, signal.raise_signal, [signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        KMeans(500, n_init=2000, effort="best").fit(rows)


def test_results_merge_in_order_and_failures_surface(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    assert reduce_in_order(lambda i: [i], range(500), operator.add) == list(range(500))
    with pytest.raises(ZeroDivisionError):
        reduce_in_order(lambda i: 1 / (i - 250), range(500), operator.add)


def test_nested_work_runs_on_no_more_threads_than_the_limit(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    seen = set()

    def leaf(number):
        seen.add(threading.get_ident())
        time.sleep(0.001)
        return number

    sums = side_by_side(lambda _: sum(side_by_side(leaf, range(10))), range(10))
    assert sums == [45] * 10
    assert len(seen) <= 3


def test_a_thread_that_waits_helps_with_the_work_of_its_items(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    started, meeting = threading.Event(), threading.Barrier(2, timeout=30)

    def needing_two_threads():
        started.set()
        return sorted(side_by_side(lambda _: meeting.wait(), range(2)))

    assert at_once(lambda: started.wait(30), needing_two_threads) == [True, [0, 1]]


def test_a_long_item_gives_up_when_another_has_failed(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "2")

    def endless():
        while True:
            give_up_if_stopped()
            time.sleep(0.001)

    with pytest.raises(ZeroDivisionError):
        at_once(endless, lambda: 1 / 0)


@pytest.mark.parametrize("threads", "15")
@pytest.mark.parametrize("needed", [1, 7, 20, 99])
def test_work_that_was_not_needed_is_dropped(threads, needed, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    results = until(lambda item: -item, range(20), lambda found: len(found) >= needed)
    assert results == [-item for item in range(min(needed, 20))]


@pytest.mark.slow
@pytest.mark.parametrize("threads", ["1", "2", "16"])
def test_a_team_of_threads_gives_the_bits_of_blocks_that_are_visited(threads, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    rows, weights = overlapping(200_001, 9, 30, rng), rng.random(200_001)
    in_columns = pd.DataFrame(np.asfortranarray(rows))
    one, other = (
        KMeans(30, init=rows[:30], max_iter=20).fit(given, sample_weight=weights)
        for given in (rows, in_columns)
    )
    assert one.cluster_centers_.tobytes() == other.cluster_centers_.tobytes()
    assert one.inertia_ == other.inertia_
