import pytest

from covey.sources.budget import Budget, machine_memory


@pytest.mark.parametrize(
    ("group", "files"),
    [
        ("0::/", {"memory.max": "700000000"}),
        ("0::/job/step", {"job/memory.max": "700000000", "job/step/memory.max": "max"}),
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


def test_the_default_fits_a_small_container_on_a_large_machine(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    monkeypatch.setattr("covey.sources.budget.machine_memory", lambda: 10**9)
    budget = Budget.of(None)
    assert budget.total < 10**9
    assert 1 <= budget.readers < 8
    assert not budget.holds(10**7, 100)
