"""The commands and code in the manual, on generated tables."""

import re
import shlex
from pathlib import Path

import polars as pl
import pytest
from matplotlib import pyplot
from PIL import Image

from covey.cli.main import run
from tests import made_up

DOCS = Path(__file__).parents[2] / "docs"
TABLES = {
    "customers.csv": made_up.customers,
    "next-month.csv": made_up.customers,
    "teenagers.csv": made_up.teenagers,
    "connections.csv": made_up.connections,
    "today.csv": made_up.connections,
    "titanic.csv": made_up.passengers,
}
SECTIONS = (DOCS / "examples.md").read_text().split("\n## ")[1:]


def blocks(text, language):
    return "".join(re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL))


@pytest.fixture
def truths(rng):
    made = {name: make(rng) for name, make in TABLES.items()}
    for name, (frame, _) in made.items():
        frame.write_csv(name)
    return {name: truth for name, (_, truth) in made.items()}


@pytest.mark.parametrize("section", SECTIONS, ids=lambda text: text.split("\n")[0])
def test_examples(section, truths):
    for _, command, *arguments in map(shlex.split, blocks(section, "sh").splitlines()):
        assert run([command, *arguments]) == 0
        truth = next((truths[name] for name in arguments if name in truths), None)
        if truth is not None and command in ("cluster", "predict"):
            out = Path(arguments[-1], "labelled.csv" * (command == "cluster"))
            pairs = pl.read_csv(out).group_by("cluster", truth=pl.Series(truth)).len()
            assert pairs.group_by("cluster").max()["len"].sum() > 0.95 * len(truth)


@pytest.mark.parametrize("page", ["images", "plots", "texts"])
def test_the_python_on_a_page_stands_alone(page, rng):
    Image.fromarray(rng.integers(256, size=(20, 20, 3), dtype="u1")).save("photo.jpg")
    code = blocks((DOCS / f"{page}.md").read_text(), "python")
    pyplot.switch_backend("Agg")
    exec(code, {})
    pyplot.close("all")
    assert {path.name for path in Path().glob("*.png")} == set(re.findall(r"\w+\.png", code))


@pytest.mark.filterwarnings("ignore:.*far off")
def test_python_in_the_manual(truths):
    names = {}
    exec(blocks((DOCS / "analysis.md").read_text(), "python"), names)
    assert names["model"].names[0] == "Deal seekers"
    assert len(names["labels"]) == len(truths["customers.csv"])
