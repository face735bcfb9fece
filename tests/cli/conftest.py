import json

import pytest

from covey.cli.main import run


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def covey(capsys):
    """Runs a command, which must succeed, and gives its JSON."""

    def call(line, command="cluster"):
        code = run([command, *line.split(), "--json"])
        out, err = capsys.readouterr()
        assert code == 0, err
        return json.loads(out)

    return call


@pytest.fixture
def refusal(capsys):
    def call(line, command="cluster"):
        assert run([command, *line.split()]) != 0
        out, err = capsys.readouterr()
        (message,) = (text for text in err.splitlines() if not text.startswith("Compiling"))
        assert out == ""
        return message

    return call
