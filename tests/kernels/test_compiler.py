import os
import platform
import shutil
import stat
from pathlib import Path

import pytest

import covey
from tests.samples import run_python

PROJECT = """
    import numpy as np
    from covey.engine.kernels.sampling import project
    out = np.empty(1)
    project(np.ones((1, 3)), np.ones(3), out)
    print(out[0])
"""


@pytest.mark.slow
def test_an_edit_to_a_callee_is_never_served_from_the_cache(tmp_path):
    shutil.copytree(
        Path(covey.__file__).parent,
        tmp_path / "covey",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    assert run_python(PROJECT, env) == "3.0"
    simd = tmp_path / "covey/engine/kernels/simd.py"
    simd.write_text(simd.read_text().replace("e.builder.fadd)", "e.builder.fmul)"))
    assert run_python(PROJECT, env) == "0.0"


@pytest.mark.slow
def test_a_second_run_loads_the_cache_and_not_the_compiler(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    code = PROJECT + """    import sys; print("numba.np.arraymath" in sys.modules)"""
    assert run_python(code, env).split() == ["3.0", "True"]
    assert run_python(code, env).split() == ["3.0", "False"]


# What a program that forbids warnings prints, and then what it sends to standard error.
LISTENING = """
    import atexit, io, sys, warnings
    warnings.simplefilter("error")
    sys.stderr = io.StringIO()
    atexit.register(lambda: print("|", sys.stderr.getvalue()))
"""
# Permissions do not stop root, so writing is refused where covey tries whether it can.
READ_ONLY = """
    import tempfile
    def refuse(*_, **__):
        raise PermissionError
    tempfile.TemporaryFile = refuse
"""


@pytest.mark.slow
def test_compiling_is_announced_once_and_only_on_standard_error(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    code = LISTENING + PROJECT + "    project(np.ones((1, 3), 'f'), np.ones(3), out)"
    printed, said = run_python(code, env).split("|")
    assert printed == "3.0\n"
    assert said.count("first time only") == 1
    assert run_python(code, env) == "3.0\n|"


@pytest.mark.slow
def test_a_read_only_cache_is_used(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert "on every run" in run_python(LISTENING + READ_ONLY + PROJECT, env)
    run_python(PROJECT, env)
    assert run_python(LISTENING + READ_ONLY + PROJECT, env).split() == ["3.0", "|"]


@pytest.mark.slow
@pytest.mark.skipif(os.name != "posix", reason="reads POSIX permissions")
def test_other_users_can_read_the_cache(tmp_path):
    code = "\n    import os; os.umask(0o022)" + PROJECT
    run_python(code, os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)})
    assert next(tmp_path.rglob("*.nbc")).stat().st_mode & stat.S_IROTH


@pytest.mark.slow
def test_runs_when_no_cache_folder_can_be_written(tmp_path):
    shutil.copytree(
        Path(covey.__file__).parent,
        tmp_path / "covey",
        ignore=shutil.ignore_patterns("__pycache__"),
    )
    # A file in place of each folder stops even root from writing there.
    blocked = tmp_path / "covey/engine/kernels/__pycache__"
    blocked.touch()
    env = {**os.environ, "PYTHONPATH": str(tmp_path)}
    env |= dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run_python(PROJECT, env) == "3.0"


@pytest.mark.slow
@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="names x86 processors")
@pytest.mark.parametrize(("name", "features"), [("haswell", "+avx,+avx2,+fma"), ("x86-64", "")])
def test_narrower_vectors_give_the_nearest_centres_too(tmp_path, name, features):
    env = {"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features, "NUMBA_CACHE_DIR": str(tmp_path)}
    code = """
        import numpy as np
        from covey.engine.neighbours.nearest_centre import nearest_labels
        from covey.engine.kernels.simd import LANES
        from covey.engine.sources.memory import MemorySource
        rows = np.random.default_rng(0).standard_normal((999, 21))
        plain = ((rows[:, None] - rows[:13]) ** 2).sum(axis=2).argmin(axis=1)
        print(LANES, (nearest_labels(MemorySource(rows), rows[:13]) == plain).all())
    """
    assert run_python(code, os.environ | env) == "16 True"


@pytest.mark.slow
def test_a_damaged_cache_is_mended_and_a_full_one_is_done_without(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    if os.name == "posix":
        full = "\n    import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (9, 9))"
        assert run_python(full + PROJECT, env | {"PYTHONDONTWRITEBYTECODE": "1"}) == "3.0"
        assert not any(tmp_path.glob("*/*"))
    run_python(PROJECT, env)
    next(tmp_path.rglob("*.nbc")).write_bytes(b"")
    assert run_python(LISTENING + PROJECT, env).startswith("3.0\n| Compiling")
    assert run_python(LISTENING + PROJECT, env) == "3.0\n|"


@pytest.mark.slow
def test_without_the_compiler_it_says_why():
    code = """
        import sys, covey.cli.main
        sys.stderr = sys.stdout
        covey.cli.main.run(["cluster", "--example", "iris"])
    """
    assert "Unset NUMBA_DISABLE_JIT" in run_python(code, os.environ | {"NUMBA_DISABLE_JIT": "1"})


@pytest.mark.slow
def test_code_that_was_saved_under_another_signature_is_not_run(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    both = PROJECT + "    project(np.full((1, 3), 2, 'f'), np.ones(3), out); print(out[0])"
    run_python(both, env)
    shutil.copy(*sorted(tmp_path.rglob("*.nbc")))
    assert run_python(both, env).split() == ["3.0", "6.0"]


@pytest.mark.slow
def test_a_saved_kernel_can_be_called_by_one_that_is_compiled_later(tmp_path):
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    run_python(PROJECT, env)
    caller = """
    from covey.engine.kernels.compiler import kernel
    kernel(lambda rows, axis, out: project(rows, axis, out))(np.ones((1, 4)), np.ones(4), out)
    print(out[0])
    """
    assert run_python(PROJECT + caller, env).split() == ["3.0", "4.0"]
