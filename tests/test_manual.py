"""Every example in the README and the manual, page by page, on generated files."""

import importlib.util
import re
import runpy
import shlex
from pathlib import Path

import dask
import numpy as np
import polars as pl
import pytest
from matplotlib import pyplot
from PIL import Image

from covey.cli.main import run
from docs.blocks import DOCS, PAGES, examples
from docs.make_customers import write_tables
from tests import made_up
from tests.pictures import scene

# .ci/run does these itself, and the benchmarks need data that is not part of the project.
NOT_RUN = ("pip install ", "pytest", "sphinx-build ", "python -m benchmarks ")
# An example with one of these phrases runs only where that package is installed.
PEERS = {"bertopic": "topic_model", "faiss": "import faiss", "scanpy": "import scanpy"}
RECIPE_TABLES = {
    "teenagers.csv": made_up.teenagers,
    "connections.csv": made_up.connections,
    "today.csv": made_up.connections,
    "titanic.csv": made_up.passengers,
}


def write_purchases(name, rng):
    customer = rng.integers(150, size=900)
    pl.DataFrame(
        {
            "customer_id": [f"C{number:03}" for number in customer],
            "date": np.datetime64("2024-01-01") + rng.integers(365, size=900),
            "amount": rng.lognormal(2 + customer % 2 * 3, 0.3).round(2),
        }
    ).write_csv(name)


def write_events(name, rng):
    Path(name).parent.mkdir()
    pl.DataFrame(rng.random((500, 3)), ["x", "y", "z"]).write_parquet(name)


@pytest.fixture
def truths(tmp_path, monkeypatch, rng):
    """Fills a new folder with the files that the pages name. Gives the recipes' true groups."""
    monkeypatch.chdir(tmp_path)
    write_tables()
    write_purchases("purchases.csv", rng)
    write_purchases("next-year.csv", rng)
    write_events("events/part-0.parquet", rng)
    for name in ("photo.jpg", "scan.png"):
        Image.fromarray(scene()).save(name)
    made = {name: make(rng) for name, make in RECIPE_TABLES.items()}
    for name, (frame, _) in made.items():
        frame.write_csv(name)
    return {name: truth for name, (_, truth) in made.items()}


@pytest.fixture(autouse=True)
def _no_screen(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    pyplot.switch_backend("Agg")
    yield
    pyplot.close("all")


def check_labels(command, arguments, truths):
    truth = next((truths[name] for name in arguments if name in truths), None)
    if truth is not None and command in ("cluster", "predict"):
        out = Path(arguments[-1], "labelled.csv" * (command == "cluster"))
        pairs = pl.read_csv(out).group_by("cluster", truth=pl.Series(truth)).len()
        assert pairs.group_by("cluster").max()["len"].sum() > 0.95 * len(truth)


def run_command(line, truths, capsys):
    """Gives what it prints."""
    program, command, *arguments = shlex.split(line, comments=True)
    if program == "python":
        runpy.run_path(str(DOCS.parent / command), run_name="__main__")
        return ""
    assert program == "covey", line
    code = run([command, *arguments])
    printed, errors = capsys.readouterr()
    if "--text-model" in arguments and "is not to be had" in errors:
        pytest.skip(errors)
    assert code == 0, f"{line}\n{errors}"
    check_labels(command, arguments, truths)
    return printed


def lacks_a_peer(code):
    return any(sign in code and not importlib.util.find_spec(name) for name, sign in PEERS.items())


def shows(printed, excerpt):
    pieces = [re.escape(" ".join(piece.split())) for piece in excerpt.split("...")]
    return re.search(".*".join(pieces), " ".join(printed.split()))


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*far off")
@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda p: p.stem)
def test_the_examples_on_a_page(page, truths, capsys, request, monkeypatch):
    names = {}
    for example in examples(page):
        if lacks_a_peer(example.code):
            continue
        if "Client()" in example.code:  # It joins the tests' cluster, and starts none.
            address = request.getfixturevalue("cluster").scheduler_address
            monkeypatch.setitem(dask.config.config, "scheduler-address", address)
        if example.language == "python":
            exec(compile(example.code, page.name, "exec"), names)
            printed = capsys.readouterr().out
            assert pyplot.get_fignums() or not example.picture
            pyplot.close("all")
        else:
            lines = example.code.replace(" && ", "\n").splitlines()
            commands = [line for line in lines if not line.startswith(NOT_RUN)]
            printed = "".join(run_command(line, truths, capsys) for line in commands)
        if example.printed:
            assert shows(printed, example.printed), printed


@pytest.mark.slow
@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_no_example_hides_in_another_kind_of_block(page):
    fences = [line for line in page.read_text("utf-8").splitlines() if "```" in line]
    openings = [fence.removeprefix("```") for fence in fences[::2]]
    unrun = [kind for kind in openings if kind != "text" and not kind.startswith("{")]
    assert unrun == [example.language for example in examples(page)]
