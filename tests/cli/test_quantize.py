import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from covey import quantize
from covey.cli.main import run
from tests.pictures import cut_out, scene


def covey(arguments):
    return run(["quantize", *arguments.split()])


@pytest.fixture(autouse=True)
def photo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(scene()).save("photo.png")


def test_it_writes_what_the_library_finds(capsys):
    assert covey("photo.png -k 5 --dither --space oklab --palette -o out.png") == 0
    expected, printed = quantize(scene(), 5, dither=True, space="oklab"), capsys.readouterr().out
    with Image.open("out.png") as saved:
        assert np.array_equal(saved, expected.indices)
    assert f"5 colours, PSNR {expected.psnr:.2f} dB" in printed
    assert f"{expected.hex[0]} {expected.shares[0]:7.2%}" in printed


def test_a_range_gives_a_contact_sheet(capsys):
    assert covey("photo.png -k 3..5 -o sheet.png --json") == 0
    results = json.loads(capsys.readouterr().out)["results"]
    assert [result["colours"] for result in results] == [3, 4, 5]
    with Image.open("sheet.png") as sheet:
        colours = {"#" + bytes(rgb).hex() for _, rgb in sheet.convert("RGB").getcolors(10**6)}
    assert all(colours.issuperset(result["palette"]) for result in results)


def test_a_gif_spends_no_colour_on_soft_edges(capsys):
    Image.fromarray(cut_out()).save("logo.png")
    assert covey("logo.png --method mean-shift -o out.gif --json") == 0
    facts = json.loads(capsys.readouterr().out)
    assert {code[-2:] for code in facts["palette"]} == {"00", "ff"}
    assert "partial transparency" in facts["notes"][0]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("photo.png -o photo.png", "is the input"),
        ("link.png -o ./photo.png", "is the input"),
        ("photo.png -o out.jpg", ".png or .gif"),
        ("photo.png -o nowhere/out.png", "Cannot write"),
        ("photo.png -k 300", "1 to 256"),
        ("photo.png -k 9..4", "empty"),
        ("photo.png -k 2..200", "at most 36"),
        ("photo.png -k many", "4..12"),
        ("photo.png -k 4 --method mean-shift", "itself"),
        ("absent.png -o out.png", "No such file"),
        (". -o out.png", "Cannot read"),
    ],
)
def test_mistakes_get_one_line_and_change_no_file(capsys, arguments, cause):
    Path("link.png").symlink_to("photo.png")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert covey(arguments) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert cause in line
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.slow
def test_slow_libraries_stay_unloaded():
    script = (
        "import sys; from covey.cli.main import run; run(['quantize', 'photo.png', '-o', 'a.png']);"
        "print({'sklearn', 'matplotlib', 'pyarrow', 'scipy.spatial'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout.splitlines()[-2:] == ["Wrote a.png", "set()"]
