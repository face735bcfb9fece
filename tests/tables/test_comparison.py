"""A range for k compares its numbers of groups."""

import pickle
import re

import numpy as np
import polars as pl
import pytest

import covey
from covey.engine.sources.base import Collect
from covey.errors import InputError
from covey.tables.render.comparison import stability_shown
from tests.made_up import customers
from tests.samples import groups_around, overlapping, save
from tests.tables.test_page import HOSTILE, Page
from tests.tables.test_texts import texts

pytestmark = pytest.mark.filterwarnings("ignore:.*(got no group|far off from the fitted rows)")


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    frame = customers(rng)[0].with_columns(Stands=rng.choice([0, 1, 2, 9], 600))
    return frame.with_columns(pl.when(pl.int_range(600) > 2).then(pl.exclude("Stands")))


@pytest.fixture(scope="module")
def result(frame):
    return covey.analyze(frame, range(2, 6), compare="Response", ignore="Stands")


def told(findings):
    groups = [(g.name, g.size, g.share, g.stability, g.keywords) for g in findings.groups]
    values = [line.shown for line in findings.profile.lines]
    return groups, values, findings.outcomes, findings.verdict, findings.sse


def assert_as_if_alone(data, numbers, weights=None, **options):
    result = covey.analyze(data, numbers, **options)
    comparison = result.comparison
    alone = {k: covey.analyze(data, k, **options) for k in numbers}
    assert list(comparison) == list(numbers)
    for k in numbers:
        assert told(comparison[k]) == told(alone[k].findings)
        assert comparison.commands[k] == alone[k].findings.command
    np.testing.assert_array_equal(result.labels, alone[comparison.chosen].labels)
    np.testing.assert_array_equal(result.predict(data), result.labels)

    for k in numbers[1:]:
        placed = result.labels >= 0
        pairs = alone[k - 1].labels[placed], alone[k].labels[placed]
        rows, shares = np.zeros((2, k - 1, k))
        np.add.at(rows, pairs, 1)
        np.add.at(shares, pairs, 1 if weights is None else weights[placed])
        np.testing.assert_array_equal(comparison.flows[k].rows, rows)
        np.testing.assert_allclose(comparison.flows[k].shares, shares / shares.sum())
    return result


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "gaussian-mixture", "k-medoids", "agglomerative"])
def test_each_k_gives_what_it_gives_alone(method, frame):
    result = assert_as_if_alone(frame, range(3, 5), method=method, compare="Response", seed=4)
    assert result.findings.unplaced == 3


def test_with_row_weights(frame):
    weights = frame["Stands"].to_numpy()
    assert_as_if_alone(frame, range(1, 4), weights, row_weight="Stands", compare="Response")


@pytest.mark.slow
def test_with_texts():
    result = assert_as_if_alone(pl.DataFrame({"ticket": texts()}), range(2, 4))
    assert result.comparison.chosen == 3
    assert result.comparison[2].groups[0].name in Page(result._result.findings).text


@pytest.mark.slow
def test_with_streamed_rows(streaming, tmp_path, rng):
    save(overlapping(3000, 3, 4, rng), tmp_path / "a.parquet")
    assert assert_as_if_alone(tmp_path / "a.parquet", range(2, 4)).streamed


class BlockStarts(Collect):
    def visit(self, block):
        return [block.start]


@pytest.mark.parametrize("streamed", [False, True])
def test_each_k_adds_up_the_same_blocks_as_it_does_alone(streamed, request, tmp_path, rng):
    save(rng.normal(size=(12_000, 8)), tmp_path / "a.npy")
    if streamed:
        request.getfixturevalue("streaming")
    few, many = (covey.scan(tmp_path / "a.npy").source(k, None) for k in (2, 500))
    starts = BlockStarts()
    assert few.sized_for(500).apply(starts) == many.apply(starts) != few.apply(starts)


@pytest.mark.slow
def test_the_best_supported_k_is_kept_and_saved(result, frame, tmp_path):
    assert (result.comparison.chosen, len(result.groups)) == (3, 3)
    assert "Of 2 to 5 groups, the evidence favours 3." in result.findings.meaning
    assert "-k 2-5 " in result.findings.command
    assert f"k=5: sizes {result.comparison[5].sizes}" in repr(result)
    result.save(tmp_path / "out")
    model = covey.load(tmp_path / "out/model.json")
    np.testing.assert_array_equal(model.predict(frame), result.labels)
    assert pickle.loads(pickle.dumps(result)).to_html() == result.to_html()


def test_a_better_k_outside_the_range_is_told(frame):
    result = covey.analyze(frame, "5-6", columns="Income,Spend,Deals")
    assert "the best supported answer has 3 groups" in " ".join(result.findings.advice)


def test_one_k_has_no_comparison(frame):
    result = covey.analyze(frame, "3-3")
    assert result.comparison is None
    assert "side by side" not in result.to_html()


def test_a_k_with_too_small_a_group_is_shown_but_not_chosen(rng):
    rows, _ = groups_around([[0, 0], [20, 20], [20, 0]], [90, 90, 20], 1, rng)
    assert covey.analyze(rows, "2-4", method="k-medians").comparison.chosen == 3
    comparison = covey.analyze(rows, "2-4", method="k-medians", min_size="25%").comparison
    assert (comparison.chosen, comparison.too_small) == (2, (3, 4))
    assert comparison[3].sizes == [90, 90, 20]
    assert ["--min-size" in comparison.commands[k] for k in comparison] == [True, False, False]


def test_without_a_method_each_k_is_made_to_fit_the_least_size(rng):
    rows, _ = groups_around([[0, 0], [20, 20], [20, 0]], [140, 140, 20], 1, rng)
    result = assert_as_if_alone(rows, range(2, 4), min_size="15%")
    assert min(g.share for own in result.comparison.values() for g in own.groups) >= 0.15


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": "2-14"}, "at most 12"),
        ({"k": "4-6", "min_size": "30%"}, "4 groups"),
        ({"k": "595-599"}, "too few for 599"),
        ({"k": "2-3", "method": "hdbscan"}, "finds the number"),
    ],
)
def test_an_impossible_range_writes_nothing(options, message, frame, tmp_path):
    with pytest.raises(InputError, match=message):
        covey.analyze(frame, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()


def test_rows_that_differ_too_little_for_the_later_k():
    result = covey.analyze(pl.DataFrame({"x": [1.5, 4.5, 20.5] * 20}), "2-4")
    assert [own.k for own in result.comparison.values()] == [2, 3, 3]
    assert result.comparison.changes(4) == ["Every group has much the same rows as before."]
    assert "differ enough for only 3 groups" in Page(result._result.findings).text


def test_the_page_tells_of_every_k(result):
    page, comparison = Page(result._result.findings), result.comparison
    parts = re.split(r"\n\d groups(?: \(chosen\))?\n(?=Group|\s*Group)", page.text)
    assert not re.search(r"\b(nan|None)\b", page.text)
    assert all(address.startswith(("data:", "#")) for address in page.addresses)
    for (k, own), part in zip(comparison.items(), parts[-4:], strict=True):
        assert all(sentence in part for sentence in comparison.changes(k))
        assert (comparison.commands[k] in part) == (k != comparison.chosen)
        for group, estimate in zip(own.groups, own.outcomes[0].groups, strict=True):
            assert f"{group.number} {group.name}" in part
            rate = estimate.shown if group.size > 4 else "n/a"
            assert re.search(rf"% {group.size}\s*{rate}", part)
            likely = estimate.interval_shown if group.size > 4 else "too few rows"
            assert re.search(rf"{stability_shown(group.stability)}\s*{likely}", part)
        counts = [int(count) for count in re.findall(r"(\d+) in group \d", part)]
        assert sum(counts) == (k > 2) * sum(own.sizes)


def test_an_outcome_of_several_levels_does_not_crowd_out_the_next(frame):
    result = covey.analyze(frame, "2-3", compare=["Education", "Response"])
    assert re.search(r"Separate\s*Education: \w+Response rate", Page(result._result.findings).text)


def test_a_new_name_shows_in_the_comparison(frame):
    result = covey.analyze(frame, "3-4", columns="Income,Spend,Deals")
    (parent,) = result.comparison.flows[4].splits
    result.rename({parent: "Regulars"})
    assert result.comparison[3].groups[parent].name == "Regulars"
    assert f"Group {parent} of 3 (Regulars) splits into" in Page(result._result.findings).text


def test_every_k_keeps_the_names_of_an_earlier_model(frame, tmp_path):
    earlier = covey.analyze(frame, 3, columns="Income,Spend,Deals")
    earlier.rename({2: "Wealthy"})
    earlier.save(tmp_path / "model.json")
    options = {"columns": "Income,Spend,Deals", "names_from": tmp_path / "model.json"}
    comparison = assert_as_if_alone(frame, range(3, 5), **options).comparison
    assert [own.groups[2].name for own in comparison.values()] == ["Wealthy"] * 2


def test_an_edit_ends_the_comparison(frame):
    result = covey.analyze(frame, "3-4", columns="Income,Spend,Deals")
    result.merge(0, 1)
    assert result.comparison is None
    assert "favours" not in result.to_html()


def test_users_words_stay_text(frame):
    names = {"Spend": HOSTILE, "Response": f"{HOSTILE}?"}
    page = Page(
        covey.analyze(frame.rename(names), "2-4", compare=[names["Response"]])._result.findings
    )
    assert HOSTILE in page.text
    assert not [tag for tag in page.tags if tag[0] == "script" or tag == ("img", "src")]


@pytest.mark.parametrize("show_rows", [False, True])
def test_a_group_of_one_shows_no_figures_for_any_k(show_rows, rng):
    side = np.arange(80) % 2
    frame = pl.DataFrame(
        {"x": [*rng.normal(9000 * side, 10), 14321.0], "paid": [*rng.random(80), 8765.0]}
    )
    result = covey.analyze(frame, "2-3", scale=False, compare="paid", show_rows=show_rows)
    assert (result.comparison.chosen, result.comparison[3].sizes) == (2, [40, 40, 1])
    assert bool(re.search(r"\b(14,?321|8,?765)\b", Page(result._result.findings).text)) == show_rows


def test_a_k_with_an_unstable_group_is_chosen_only_if_all_have_one(rng, monkeypatch):
    monkeypatch.setattr(
        "covey.engine.selection.assessment.Assessment.best_k", lambda _, ks, share=0: max(ks)
    )
    rows = rng.normal(size=(300, 30)) + 12 * rng.normal(size=(3, 30))[np.arange(300) % 3]
    result = covey.analyze(rows, "2-5", scale=False, report=False)
    assert min(group.stability for group in result.comparison[5].groups) < 0.75
    assert result.k == 3
    assert "among those with no group unstable" in result.findings.meaning[-1]
    assert covey.analyze(rows, "5-6", scale=False, report=False).k == 6
