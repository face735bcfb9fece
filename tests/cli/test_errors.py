import pytest

import covey
from covey.cli.main import run


def test_the_library_names_parameters_and_the_command_flags(capsys):
    with pytest.raises(covey.InputError, match=r"Leave k=\.\.\. out"):
        covey.analyze([[0.0], [1.0], [2.0]], 2, method="mean-shift")
    assert run(["cluster", "--example", "iris", "-k", "2", "--method", "mean-shift"]) == 1
    assert "Leave -k out" in capsys.readouterr().err


def test_any_other_error_is_shown_as_a_bug_without_secrets(capsys, monkeypatch):
    def broken(*_):
        raise ValueError("https://me:" + "hunter2@example.com/t.csv")

    monkeypatch.setattr("covey.tables.pipeline.find_and_save", broken)
    assert run(["cluster", "--example", "iris"]) == 70
    shown = capsys.readouterr().err
    assert "Traceback" in shown
    assert "a bug in covey" in shown
    assert "me:hunter2" not in shown
