from pathlib import Path

import pytest
from PIL import Image

from covey.cli.main import run
from tests.samples import groups_around, save


@pytest.fixture(autouse=True)
def _table(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    save(groups_around([[0, 0, 0], [9, 1, 4], [3, 8, 9]], 40, 0.6, rng)[0], Path("rows.csv"))


def covey(arguments):
    return run(["steps", "rows.csv", *arguments.split()])


@pytest.mark.slow
@pytest.mark.parametrize(
    "options", ["--start random-partition", "--method gaussian-mixture", "--method mean-shift"]
)
def test_each_method_is_drawn_from_start_to_end(capsys, options):
    assert covey(f"{options} -o fit.svg") == 0
    assert "found 3 groups in 120 rows" in capsys.readouterr().out
    drawn = Path("fit.svg").read_text()
    assert drawn.index(">Start") < drawn.index(">End: ")


@pytest.mark.slow
def test_a_gif_is_animated_and_repeats_to_the_byte():
    assert covey("-k 2 -o a.gif") == covey("-k 2 -o b.gif") == 0
    assert Path("a.gif").read_bytes() == Path("b.gif").read_bytes()
    with Image.open("a.gif") as gif:
        assert gif.n_frames >= 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("-o rows.csv", ".gif or"),
        ("-o a.gif -k 500", "too few"),
        ("-o a.gif -k 3 --method mean-shift", "Leave -k out"),
        ("-o a.gif --bandwidth 1", "mean-shift"),
        ("-o a.gif --columns absent", "absent"),
    ],
)
def test_mistakes_get_one_line_and_no_file(capsys, arguments, cause):
    assert covey(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert [path.name for path in Path().iterdir()] == ["rows.csv"]


def test_missing_codes_of_one_column_are_not_drawn(capsys):
    Path("rows.csv").write_text("a,b\n" + "".join(f"{n % 7},{n % 5}\n" for n in range(70)))
    assert covey("-k 2 --columns a --missing a=3 -o fit.svg") == 0
    assert "in 60 of the 70 rows" in capsys.readouterr().out
