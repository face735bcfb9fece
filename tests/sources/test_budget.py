import psutil
import pytest

from covey.engine.sources.budget import _FIXED, _READER, Budget, machine_memory


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/", {"memory.max": "700000000"}),
        ("0::/job/step", {"job/memory.max": "700000000", "job/step/memory.max": "max"}),
        ("0::/job", {"job/memory.max": "900000000", "job/memory.high": "700000000"}),
        ("0::/job/step", {"job/memory.high": "700000000", "job/step/memory.high": "max"}),
        ("4:memory:/docker/1f", {"memory/memory.limit_in_bytes": "700000000"}),
    ],
)
@pytest.mark.skipif("sys.platform == 'win32'", reason="has no control groups")
def test_a_containers_limit_is_found(group, files, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"1:cpu:/\n{group}"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    assert machine_memory(tmp_path) == 700_000_000


def test_without_control_groups_the_limit_is_the_machines_memory(tmp_path, monkeypatch):
    monkeypatch.delattr("os.sysconf", raising=False)  # as on Windows
    assert machine_memory(tmp_path) == psutil.virtual_memory().total


@pytest.mark.parametrize("limit", [None, "400MB", "499MB", "500MB", "1GB", "1.2GB", "8GB", "64GB"])
def test_the_thread_count_changes_only_the_number_of_readers(limit, monkeypatch):
    monkeypatch.setattr("covey.engine.sources.budget.machine_memory", lambda: 8 * 10**9)
    plans = set()
    for threads in (1, 2, 7, 256):
        monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
        budget = Budget.of(limit)
        plans.add((budget.spare, budget.cache, budget.planned_readers, budget.room_beside(0)))
        assert min(threads, budget.planned_readers) <= budget.readers <= threads
        assert _FIXED + budget.spare + budget.readers * _READER <= budget.ceiling
    assert len(plans) == 1


def test_the_default_plan_is_the_same_on_any_ordinary_machine(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    plans = set()
    for gigabytes in (2, 16, 512):
        monkeypatch.setattr(
            "covey.engine.sources.budget.machine_memory", lambda n=gigabytes: n * 10**9
        )
        budget = Budget.of(None)
        plans.add((budget.spare, budget.cache, budget.cramped))
    assert len(plans) == 1
    assert budget.readers == 64


def test_the_default_fits_a_small_container_on_a_large_machine(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    monkeypatch.setattr("covey.engine.sources.budget.machine_memory", lambda: 10**9)
    budget = Budget.of(None)
    assert budget.total < 10**9
    assert 1 <= budget.readers < 8
    assert not budget.holds(10**7, 100)
