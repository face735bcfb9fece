"""A result is one thing, and no run loses another's."""

import errno
import json
import os
import shutil
import stat
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import covey as library
from covey.cli.main import run
from covey.tables.store.fit_output import fit_output
from covey.tables.store.locks import locked
from covey.tables.store.model_file import read_model
from tests.made_up import customers
from tests.samples import run_python

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs fork, or modes")
FIT = "a.csv -k 3 -o out --no-report"


@pytest.fixture(autouse=True)
def frame(rng, _in_a_folder_of_its_own):
    customers(rng, 90)[0].write_csv("b.csv")
    (frame := customers(rng, 60)[0]).write_csv("a.csv")
    return frame


@pytest.fixture
def _plain_report(monkeypatch):
    monkeypatch.setattr("covey.tables.render.report.render_html", lambda found: repr(found.sizes))


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("[!.]*")}


def hidden(*folders):
    return sorted(path.name for folder in folders for path in Path(folder).glob(".*"))


# For each n, a child saves over a copy of the old result, and dies before its nth call that
# changes the disk. It is forked from a process that has made its bytes already.
KILLING = """
    import itertools, os, shutil, sys
    from pathlib import Path
    import filelock
    from covey.tables.store.fit_output import fit_output
    from covey.tables.store.model_file import read_model

    new = {path.name: path.read_bytes() for path in Path("new").glob("[!.]*")}
    model = read_model(Path("new"))
    calls = {"open", "os.rename", "os.mkdir", "os.remove", "os.rmdir"}
    for n in itertools.count():
        shutil.copytree("old", f"{n}/out")
        if not (child := os.fork()):
            count = itertools.count()
            sys.addaudithook(lambda call, _: call in calls and next(count) == n and os._exit(9))
            with fit_output(Path(f"{n}/out"), None, replace=True) as output:
                for name in new.keys() - {"model.json"}:
                    with output.writing(name) as file:
                        file.write(new[name])
                output.commit(model, list(new))
            os._exit(0)
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) != 9:
            break
    print(code, n)
"""


def assert_keeps_a_file_made_after_the_kill(folder):
    copy = shutil.copytree(folder, folder.with_name("copy"))
    for name in ("labelled.csv", "labelled.parquet", "report.html"):
        (copy / name).write_text("mine")
    library.load(copy)
    assert list(contents(copy).values()).count(b"mine") == 4  # with notes.txt
    assert "profile.xlsx" in contents(copy)


@pytest.mark.slow
@posix
@pytest.mark.usefixtures("_plain_report")
def test_a_kill_at_any_step_leaves_one_whole_result(covey):
    covey("a.csv -k 2 -o old")
    covey("a.csv -k 3 -o new --format parquet")
    Path("old/notes.txt").write_text("mine")
    old, new = contents("old"), contents("new") | {"notes.txt": b"mine"}
    code, steps = map(int, run_python(KILLING).split())
    assert code == 0
    ends = []
    for folder in (Path(str(n), "out") for n in range(steps + 1)):
        seen = contents(folder)
        assert seen.items() <= old.items() or seen.items() <= new.items()
        assert "model.json" in seen
        if seen not in (old, new):
            assert_keeps_a_file_made_after_the_kill(folder)
        ends.append(library.load(folder).k)
        assert contents(folder) == {2: old, 3: new}[ends[-1]]
        with fit_output(folder, None, False) as output:
            output.claim([name for name in contents(folder) if name != "notes.txt"])
        assert hidden(folder, folder.parent) == [".covey-files.json"]
    assert ends == sorted(ends)
    assert min(ends.count(2), ends.count(3)) > 5


@pytest.mark.slow
@pytest.mark.usefixtures("_plain_report")
@pytest.mark.parametrize("failure", [OSError(errno.ENOSPC, "full"), KeyboardInterrupt()])
@pytest.mark.parametrize("call", ["fsync", "replace", "mkdir"])
def test_a_full_disk_or_ctrl_c_at_any_write_leaves_one_whole_result(call, failure, monkeypatch):
    before, after = (library.analyze("a.csv", k) for k in (2, 3))
    after.save("out", "parquet")
    new, usual, left = contents("out"), getattr(os, call), 0

    def failing(*arguments, **options):
        nonlocal left
        if (left := left - 1) == 0:
            raise failure
        return usual(*arguments, **options)

    monkeypatch.setattr(os, call, failing)
    for n in range(1, 20):
        before.save("out")
        old, left = contents("out"), n
        try:
            after.save("out", "parquet")
        except type(failure):
            assert contents("out") in (old, new)
        else:
            assert contents("out") == new
        assert hidden("out", ".") == [".covey-files.json"]
        if left > 0:
            break
    assert 1 < n < 19


@pytest.mark.slow
@pytest.mark.usefixtures("_plain_report")
@pytest.mark.parametrize("name", ["labelled.csv", "profile.xlsx", "model.json"])
def test_a_file_that_is_open_in_excel_leaves_the_old_result(name, covey, refusal, monkeypatch):
    covey("a.csv -k 2 -o out")
    before = contents("out")
    usual = os.replace

    def as_on_windows(source, target):
        if Path("out", name).resolve() in (Path(source).resolve(), Path(target).resolve()):
            raise OSError(errno.EACCES, "in use")
        usual(source, target)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", as_on_windows)
        assert f"Cannot write {Path('out', name)}" in refusal("a.csv -k 3 -o out")
    assert contents("out") == before
    assert hidden("out") == [".covey-files.json"]
    assert covey("a.csv -k 3 -o out")["k"] == 3


@posix
@pytest.mark.parametrize("cause", ["ENOLCK", "ENOSYS", "ENOTSUP"])
def test_without_locks_a_folder_is_written_and_two_runs_do_not_mix(cause, covey, monkeypatch):
    def no_lock(*_):
        raise OSError(getattr(errno, cause), "no locks")

    monkeypatch.setattr("fcntl.flock", no_lock)
    covey(FIT)
    model = read_model(Path("out"))
    with fit_output(Path("out"), None, replace=True) as first:
        covey(FIT.replace("-k 3", "-k 2"))
        second = contents("out")
        with pytest.raises(OSError, match="Cannot write"):
            first.commit(model, ["model.json"])
    assert contents("out") == second
    assert hidden("out") == [".covey-files.json"]


def test_a_lock_has_one_holder_at_a_time_though_its_file_is_removed():
    holders = []

    def hold(_):
        with locked(Path()):
            holders.append(1)
            os.listdir()  # It lets another thread run.
            count = len(holders)
            holders.pop()
        return count

    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(hold, range(200))) == {1}
    assert hidden(".") == []


@pytest.mark.parametrize("text", ["", "[1]", '{"model.json": [1]}', '{"model.json": 3}'])
def test_with_a_damaged_manifest_no_file_is_replaced(text, covey, refusal):
    covey(FIT)
    Path("out/.covey-files.json").write_text(text)
    assert "not as covey left it" in refusal(FIT)


def test_a_model_that_was_saved_without_its_table_is_known_by_its_inputs(covey, refusal):
    covey(FIT)
    library.load("out").save("copy")
    assert "another input" in refusal("b.csv -k 2 -o copy --no-report")
    assert covey("a.csv -k 2 -o copy --no-report")["k"] == 2


@pytest.mark.slow
@pytest.mark.usefixtures("_plain_report")
def test_each_input_gets_a_folder_of_its_own(capsys):
    os.mkdir("north")
    files = ["sales.2023.csv", "sales.2024.csv", "north/sales.2024.csv"]
    for file in files:
        shutil.copy("a.csv", file)
    for file in [*files, "./north/../sales.2024.csv", files[2]]:
        assert run(["cluster", file, "-k", "3"]) == 0
    folders = ["sales-2023-groups", "sales-2024-groups", "sales-2024-groups-2"]
    assert sorted(map(str, Path().glob("*groups*"))) == folders


def test_the_result_of_another_input_goes_only_on_request(covey, refusal, frame):
    covey(FIT)
    before = contents("out")
    assert "--replace" in refusal("b.csv -k 3 -o out")
    with pytest.raises(library.InputError, match="replace=True"):
        library.analyze(frame, 3, out="out")
    assert contents("out") == before
    assert covey("b.csv -k 3 -o out --no-report --replace")["rows"] == 90
    with pytest.raises(library.InputError, match="replace=True"):
        library.analyze("a.csv", 2, report=False).save("out/model.json")


def test_a_frame_is_known_by_its_cells(frame):
    for k in (2, 3):
        library.analyze(frame.clone(), k, report=False, out="out")
    with pytest.raises(library.InputError, match="another input"):
        library.analyze(frame[1:], 3, report=False, out="out")


def test_a_project_can_be_moved_whole(covey, monkeypatch):
    covey(FIT)
    os.mkdir("moved")
    for name in ("a.csv", "out"):
        shutil.move(name, "moved")
    assert covey("moved/a.csv -k 2 -o moved/out --no-report")["k"] == 2


def test_predictions_and_fitted_labels_keep_each_other(covey, refusal):
    covey(FIT)
    fitted = contents("out")
    assert Path(covey("out b.csv -o out", "predict")["labelled"]).name == "b-labelled.csv"
    assert "another input" in refusal("out b.csv -o out/labelled.csv", "predict")
    for _ in range(2):
        covey("out b.csv -o out/labelled.xlsx", "predict")
    assert "another input" in refusal("out a.csv -o out/labelled.xlsx", "predict")
    predicted = contents("out").items() - fitted.items()
    assert fitted.items() <= contents("out").items()
    assert "another input" in refusal(f"{FIT} --format xlsx")
    covey(FIT.replace("-k 3", "-k 2"))
    assert len(predicted) == 2
    assert predicted <= contents("out").items()


def test_an_edited_model_survives_a_rename_and_a_rerun(covey, refusal, capsys):
    covey(FIT)
    model = json.loads(Path("out/model.json").read_text())
    model["names"][0], model["remark"] = "By hand", "checked"
    Path("out/model.json").write_text(json.dumps(model))
    assert run(["rename", "out", "1=By command"]) == 0
    assert "edited" in capsys.readouterr().out
    assert "not as covey left it" in refusal(FIT)
    assert library.load("out").names[:2] == ["By hand", "By command"]
    assert "checked" in Path("out/model.json").read_text()


def test_a_second_run_is_told_to_wait_and_other_files_are_not(covey, refusal):
    covey(FIT)
    with fit_output(Path("out"), None, False) as first:
        with first.writing("report.html") as file:
            file.write(b"first")
        assert "Wait until it ends" in refusal(FIT)
        covey("out b.csv -o out/next.csv", "predict")
        first.commit(read_model(Path("out")), ["report.html", "model.json"])
    assert Path("out/report.html").read_text() == "first"
    covey("out b.csv -o out/next.csv", "predict")


@posix
def test_permissions_are_kept(covey):
    covey(FIT)
    modes = {"out": 0o750, "out/labelled.csv": 0o600, "out/model.json": 0o440}
    for name, mode in modes.items():
        os.chmod(name, mode)
    folder = os.stat("out")
    covey(FIT.replace("-k 3", "-k 2"))
    assert {name: stat.S_IMODE(os.stat(name).st_mode) for name in modes} == modes
    assert os.path.samestat(folder, os.stat("out"))
    assert stat.S_IMODE(os.stat(covey(f"{FIT} --format parquet")["labelled"]).st_mode) == 0o600


@pytest.mark.parametrize("ending", ["csv", "parquet"])
def test_a_file_rewritten_before_the_save_is_noticed(ending, rng):
    large = pl.DataFrame(rng.normal(size=(80_000, 3)), list("abc"))
    getattr(large, f"write_{ending}")(file := f"large.{ending}")
    result, then = library.analyze(file, 2, report=False), os.stat(file)
    getattr(large[:, ::-1], f"write_{ending}")(file)
    if ending == "csv":  # As in a store that tells no time.
        os.utime(file, ns=(then.st_atime_ns, then.st_mtime_ns))
    with pytest.raises(library.InputError, match="changed while it was being read"):
        result.save("out")
    assert not Path("out").exists()


def test_an_array_changed_in_place_is_noticed(rng):
    rows = np.asfortranarray(rng.normal(size=(200, 2)))
    result = library.analyze(rows, 2, report=False)
    rng.shuffle(rows)
    with pytest.raises(library.InputError, match="changed while it was being read"):
        result.save("out")


def test_the_json_names_a_model_that_is_written_alone(covey):
    found = covey("a.csv -k 3 -o report.json --no-report")
    assert (found["model"], found["report"]) == ("report.json", None)
