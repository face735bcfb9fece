"""Other people's notebooks, settings, threads, processes and shells."""

import json
import os
import pickle
import signal
import subprocess
import sys
import textwrap
import time
from concurrent.futures import ThreadPoolExecutor

import matplotlib
import numpy as np
import polars as pl
import pytest
import threadpoolctl

import covey
from covey.engine.sources.threads import thread_count
from covey.plot.canvas import encode, new_figure
from covey.wording import command_line
from tests.made_up import customers
from tests.samples import run_python

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, or signals")


@pytest.mark.slow
def test_a_report_is_the_same_under_any_matplotlib_settings(tmp_path, rng):
    customers(rng, 90)[0].write_csv(table := tmp_path / "a.csv")
    (settings := tmp_path / "matplotlibrc").write_text("text.usetex: True\nfont.size: 30\n")
    env = {"MPLBACKEND": "module://matplotlib_inline.backend_inline", "MATPLOTLIBRC": str(settings)}
    code = f"""
        import json, covey
        page = covey.analyze({str(table)!r}, 3).to_html()
        import matplotlib
        print(json.dumps([page, matplotlib.rcParams["font.size"]]))
    """
    assert json.loads(run_python(code, os.environ | env)) == [covey.analyze(table, 3).to_html(), 30]


@pytest.mark.slow
def test_reports_in_threads_agree_and_leave_the_settings_alone(rng):
    result, settings = covey.analyze(customers(rng, 90)[0], 3), dict(matplotlib.rcParams.copy())
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(lambda _: result.to_html(), range(4)))) == 1
    assert [
        key for key in ("svg.fonttype", "svg.hashsalt") if matplotlib.rcParams[key] != settings[key]
    ] == []


@pytest.mark.parametrize("ending", ["csv", "ndjson", "parquet"])
def test_a_result_survives_pickling(ending, tmp_path, rng):
    getattr(customers(rng, 90)[0], f"write_{ending}")(table := tmp_path / f"a.{ending}")
    result = covey.analyze(table, 3, report=False)
    copy = pickle.loads(pickle.dumps(result))
    assert np.array_equal(copy.labels, result.labels)
    saved = [each.save(tmp_path / name) for each, name in ((result, "one"), (copy, "two"))]
    assert [path.read_bytes() for path in saved[0]] == [path.read_bytes() for path in saved[1]]


def test_a_png_has_a_font_for_its_letters_or_says_so():
    def picture(text):
        (figure := new_figure(2, 1)).suptitle(text)
        return encode(figure, "png")

    # Of Matplotlib's own fonts, STIX has these and DejaVu Sans does not.
    assert picture("\u24b6") != picture("\u24b7")
    with pytest.warns(UserWarning, match="no font"):
        picture("\U00013400\U0010fffd")


def test_threadpoolctl_limits_the_threads(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "4")
    for kind, expected in ((None, 1), ("openmp", 1), ("blas", 4)):
        with threadpoolctl.threadpool_limits(1, kind):
            assert thread_count() == expected
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    assert thread_count() == 3


@pytest.mark.slow
@posix
def test_a_forked_child_reads_tables_or_says_to_spawn(tmp_path, rng):
    pl.DataFrame(rng.random((50, 2))).write_csv(table := tmp_path / "a.csv")
    code = f"""
        import multiprocessing, covey, polars

        def fit(_):
            try:
                return covey.analyze({str(table)!r}, 2, report=False).k
            except covey.InputError as error:
                return "spawn" in str(error)

        for _ in range(2):  # The parent has not used Polars the first time.
            with multiprocessing.get_context("fork").Pool(1) as pool:
                print(pool.apply_async(fit, [0]).get(120), fit(0))
    """
    assert run_python(code).split() == ["2", "2", "True", "2"]


@pytest.mark.slow
@posix
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_is_deep_in_a_library(number):
    code = """
        import hashlib, signal, covey.cli.main

        def endless(*_, **__):
            print(flush=True)
            hashlib.pbkdf2_hmac("sha256", b"", b"", 2**31 - 1)

        signal.signal(signal.SIGINT, signal.default_int_handler)
        covey.cli.main.run = endless
        covey.cli.main.main()
    """
    with subprocess.Popen(
        [sys.executable, "-c", textwrap.dedent(code)], stdout=subprocess.PIPE
    ) as child:
        try:
            child.stdout.readline()
            time.sleep(0.1)
            child.send_signal(number)
            assert child.wait(30) == 128 + number
        finally:
            child.kill()


@pytest.mark.slow
def test_commands_are_quoted_for_the_shell_at_hand(monkeypatch):
    words = ["covey", r"C:\data\a.csv", "my file.csv", 'a"b', "R&D", "old files\\"]
    monkeypatch.setattr("sys.platform", "win32")
    assert command_line(words) == r'covey C:\data\a.csv "my file.csv" "a""b" "R&D" "old files\\"'
    monkeypatch.setattr("sys.platform", "linux")
    assert command_line(words[2:3]) == "'my file.csv'"


@pytest.mark.slow
def test_an_input_on_another_drive_can_be_named(monkeypatch, tmp_path, rng):
    def across_drives(*_):
        raise ValueError("path is on mount 'D:', start on mount 'C:'")

    monkeypatch.chdir(tmp_path)
    pl.DataFrame(rng.random((50, 2))).write_csv("a.csv")
    monkeypatch.setattr("os.path.relpath", across_drives)
    for _ in range(2):
        assert covey.analyze("*.csv", 2, report=False, out="out").findings.rows == 50
