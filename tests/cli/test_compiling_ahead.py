import os
import select

import pytest

from tests.samples import run_python

# A command that compiles one kernel. Then: whether another process filled the cache, and lives on.
CODE = """
    import contextlib, os, pathlib, time
    import numpy as np
    from covey.cli.memory_limit import within_limit

    def has_child():
        with contextlib.suppress(ChildProcessError):
            return os.waitpid(-1, os.WNOHANG) == (0, 0)
        return False

    def command():
        from covey.engine.kernels.sampling import project
        project(np.ones((1, 3)), np.ones(3), np.empty(1))
        cache = pathlib.Path(os.environ["NUMBA_CACHE_DIR"])
        while has_child() and not any(cache.rglob("*distances_to_all*.nbc")):
            time.sleep(0.1)
        print(any(cache.rglob("*distances_to_all*.nbc")))

    with within_limit("cluster", dict(memory="{memory}")):
        command()
    print(has_child())
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="looks for child processes with waitpid")
@pytest.mark.parametrize(
    ("threads", "memory", "helped"), [("2", "4GB", True), ("1", "4GB", False), ("2", "2GB", False)]
)
def test_a_second_process_compiles_only_where_there_is_room(threads, memory, helped, tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": threads}
    assert run_python(CODE.format(memory=memory), env).split() == [str(helped), "False"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="watches a named pipe")
def test_the_second_process_ends_with_a_command_that_is_killed(tmp_path):
    """Each process holds a pipe open, so that it closes once both have ended."""
    os.mkfifo(pipe := tmp_path / "pipe")
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    code = f"""
        import os, subprocess
        import numpy as np
        from covey.cli.compiling_ahead import compiling_ahead
        from covey.engine.kernels.sampling import project

        subprocess.DEVNULL = os.open({str(pipe)!r}, os.O_RDWR)
        with compiling_ahead():
            project(np.ones((1, 3)), np.ones(3), np.empty(1))
            os._exit(0)
    """
    run_python(code, os.environ | {"NUMBA_CACHE_DIR": str(tmp_path), "OMP_NUM_THREADS": "2"})
    while select.select([reader], [], [])[0] and os.read(reader, 2**16):
        pass
    os.close(reader)
    assert not any(tmp_path.rglob("*move_nodes*.nbc"))


@pytest.mark.slow
def test_the_second_process_runs_to_its_end():
    """Its errors are shown nowhere."""
    code = """
        from covey.cli.trials import try_later_kernels
        from covey.engine.kernels.leiden import move_nodes
        try_later_kernels()
        print(len(move_nodes.signatures))
    """
    assert run_python(code) == "1"
