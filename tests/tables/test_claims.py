"""Every figure, word, colour and arrow of a report, worked out again from the labelled table."""

import io
import itertools
import re
from dataclasses import dataclass
from html.parser import HTMLParser

import numpy as np
import openpyxl
import polars as pl
import pytest

import covey
from covey.tables.render.conclusions import main_finding
from covey.tables.render.findings_in_words import to_hand_on
from covey.tables.render.report import write_workbook
from covey.tables.render.report.differences import difference_panels

LEVELLED = ("plan", "sex", "member", "region", "churned")


def awkward_table(rng, n):
    """Long tails, wild values, zeros and gaps, which set means against medians."""
    kind = rng.choice(4, n, p=rng.dirichlet([4] * 4))

    def by_kind(low, high):
        return rng.uniform(low, high, 4)[kind]

    def level(names):
        odds = rng.dirichlet([0.7] * len(names), 4).cumsum(axis=1)[kind]
        return np.array(names)[(rng.random((n, 1)) > odds[:, :-1]).sum(axis=1)]

    income = rng.normal(by_kind(3e4, 6e4), 5e3).round()
    income[rng.integers(n)] = 10 ** rng.uniform(5, 8)
    return pl.DataFrame(
        {
            "customer_id": rng.permutation(n) + 1000,
            "revenue": rng.lognormal(by_kind(2, 6), by_kind(0.2, 1.8)).round(2),
            "orders": rng.poisson(by_kind(0.05, 4)),
            "income": pl.Series(np.where(rng.random(n) < 0.1, np.nan, income)).fill_nan(None),
            "born": rng.normal(by_kind(1960, 1990), 6).round(),
            "warmth": rng.normal(by_kind(-8, 8), 3).round(1),
            "member": (rng.random(n) < by_kind(0, 1)).astype(int),
            "sex": level(["female", "male"]),
            "plan": level(["basic", "plus", "pro"]),
            "region": level(["north", "south", "east", "west"]),
            "fees": rng.lognormal(by_kind(0, 3), 1.5).round(2),
            "churned": (rng.random(n) < by_kind(0.05, 0.9)).astype(int),
        }
    )


@dataclass
class Cell:
    text: str = ""
    shade: str | None = None


class Tables(HTMLParser):
    """The rows of the page's tables, by their class."""

    def __init__(self, page):
        super().__init__()
        self.rows, self.text, self._kind, self._cell = {}, "", None, Cell()
        self.feed(page.partition("<body>")[2])

    def handle_starttag(self, tag, attrs):
        attrs = dict(attrs)
        if tag == "table":
            self._kind = attrs.get("class")
        elif tag == "tr":
            self.rows.setdefault(self._kind, []).append([])
        elif tag in ("th", "td"):
            self._cell = Cell(shade=attrs.get("class") if "data-group" in attrs else None)
            self.rows[self._kind][-1].append(self._cell)

    def handle_endtag(self, tag):
        if tag in ("th", "td"):
            self._cell.text, self._cell = self._cell.text.strip(), Cell()

    def handle_data(self, data):
        self._cell.text += "" if data.endswith("with a value") else data
        self.text += data


class Labelled:
    """Plain figures of each group, and last of all rows."""

    def __init__(self, frame, k):
        frame = frame.filter(pl.col("cluster").is_not_null())
        self.parts = [*(frame.filter(cluster=group) for group in range(k)), frame]

    def values(self, label):
        column, _, level = label.lower().partition(": ")
        level = "1" if level == "yes" else level
        cells = [part[column].drop_nulls() for part in self.parts]
        return [own.cast(pl.String) == level if level else own for own in cells]

    def means(self, label):
        return np.array([own.mean() for own in self.values(label)], float)

    def medians(self, label):
        return np.array([own.median() for own in self.values(label)], float)

    def shares(self, label):
        sums = np.array([own.sum() for own in self.values(label)], float)
        return sums / sums[-1]

    @property
    def sizes(self):
        return np.array([len(part) for part in self.parts])


def reads_as(text, value):
    if text in ("<1%", ">99%"):
        return 0 < (value if text == "<1%" else 1 - value) <= 0.00501
    digits, value = text.rstrip("%").replace(",", ""), value * (100 if "%" in text else 1)
    return abs(float(digits) - value) <= 0.5001 * 10.0 ** -len(digits.partition(".")[2])


def phrases_in(name):
    """The parts of a name, with "high a and b" as two."""
    return re.sub(r"((?:very )?\w+) (\w+) and ", r"\1 \2, \1 ", name.lower()).split(", ")


def holds(phrase, table, group):
    """Whether a part of a name is true of a group."""
    if said := re.fullmatch(r"(?:very )?(high|low|medium) (\w+)", phrase):
        means, medians = table.means(said[2]), table.medians(said[2])
        if said[1] == "medium":
            return all(min(each[:-1]) < each[group] < max(each[:-1]) for each in (means, medians))
        side = 1 if said[1] == "high" else -1
        return side * (means[group] - means[-1]) > 0 <= side * (medians[group] - medians[-1])
    if said := re.fullmatch(r"(\w+) averaging (\S+)", phrase):
        return reads_as(said[2], table.means(said[1])[group])
    if said := re.fullmatch(r"(\w+) (\d+)", phrase):
        return (table.values(said[1])[group] == int(said[2])).mean() >= 0.9
    how = r"(?P<how>mostly |more often |\S+% |)"
    if said := re.fullmatch(rf"{how}with(?P<out>out)? (?P<column>\w+)", phrase):
        shares = table.means(f"{said['column']}: {0 if said['out'] else 1}")
    else:
        said = re.fullmatch(rf"{how}(?P<level>\w+)( (?P<column>\w+))?", phrase)
        shares = table.means(f"{said['column'] or 'sex'}: {said['level']}")
    how = said["how"].strip()
    least = {"": 0.8999, "mostly": 0.5, "more often": shares[-1]}
    return shares[group] > least[how] if how in least else reads_as(how, shares[group])


@pytest.fixture(scope="module", params=range(12))
def case(request, tmp_path_factory):
    rng = np.random.default_rng(request.param)
    frame, k = awkward_table(rng, int(rng.integers(300, 1500))), int(rng.integers(2, 8))
    fitted = rng.permutation(frame.columns[1:-3])[: rng.integers(1, 9)].tolist()
    result = covey.analyze(frame, k, columns=fitted, compare="churned", report=False)
    folder = tmp_path_factory.mktemp("claims")
    result.save(folder)
    table = Labelled(pl.read_csv(folder / "labelled.csv", infer_schema_length=None), result.k)
    return result, Tables(result.to_html()), table


def profile_rows(page):
    """Yield the groups that a row has cells for, with -1 for all, and then its label and cells."""
    for label, *cells in page.rows["profile"]:
        if label.text == "Measure":
            groups = [*(int(cell.text.split()[0]) for cell in cells[:-1]), -1]
        elif cells and "others" not in label.text:
            yield groups, label.text.lower(), cells


@pytest.mark.slow
def test_the_profile_has_every_column_with_its_figures(case):
    result, page, table = case
    seen = {}
    for groups, label, cells in profile_rows(page):
        means = table.means(label)
        for at, cell in zip(groups, cells, strict=True):
            seen.setdefault(label, set()).add(at)
            if len(table.values(label)[at]) < 5:
                assert cell == Cell("n/a")
            else:
                assert reads_as(cell.text.split()[0], means[at])
    assert all(groups == {*range(result.k), -1} for groups in seen.values())
    assert {label.partition(":")[0] for label in seen} == set(table.parts[0].columns[1:11])
    for column in ("plan", "sex", "region"):
        common = table.parts[-1][column].value_counts().filter(pl.col("count") > 15)[column]
        assert all(f"{column}: {level}" in seen for level in common)
    assert all(f"{at} {name}" in page.text for at, name in enumerate(result.names))


@pytest.mark.slow
def test_colours_and_arrows_follow_the_figures(case):
    _, page, table = case
    for groups, label, cells in profile_rows(page):
        means, coloured = table.means(label), []
        for at, cell in zip(groups, cells, strict=True):
            side = ("▲" in cell.text) - ("▼" in cell.text)
            assert bool(side) == bool(cell.shade)
            if side:
                direction, depth = cell.shade.split("-")
                assert (
                    side == {"above": 1, "below": -1}[direction] == np.sign(means[at] - means[-1])
                )
                assert cell.text.split()[0] != cells[-1].text.split()[0]
                coloured.append((side, abs(means[at] - means[-1]), depth))
            if side and not label.startswith(LEVELLED):
                assert side * (table.medians(label)[at] - table.medians(label)[-1]) >= 0
        for near, far in itertools.pairwise(sorted(coloured)):
            assert near[0] != far[0] or near[2] <= far[2]


def test_the_picture_and_the_traits_agree(case):
    result, page, table = case
    panels = difference_panels(to_hand_on(result._result.findings))
    assert panels
    for panel in panels:
        means = table.means(panel.heading)
        assert f"{panel.heading} {panel.overall}" in page.text
        assert reads_as(panel.overall.split()[0], means[-1])
        gaps = np.where([bar.shown == "n/a" for bar in panel.bars], 0, means[:-1] - means[-1])
        lengths = [bar.width * (-1 if bar.left < panel.origin else 1) for bar in panel.bars]
        assert lengths == pytest.approx(gaps * max(map(abs, lengths)) / abs(gaps).max(), abs=0.3)
        for bar, mean in zip(panel.bars, means, strict=False):
            assert bar.shown == "n/a" or reads_as(bar.shown, mean)
    for group in result.groups:
        for trait in group.traits:
            means = table.means(trait.label)
            assert trait.shown == "n/a" or reads_as(trait.shown, means[group.number])
            assert trait.mark * (means[group.number] - means[-1]) >= 0


def test_names_are_true_and_tell_a_group_from_its_nearest_neighbour(case):
    result, _, table = case
    sample = result.findings.sample
    centres = np.array([sample.rows[sample.labels == g].mean(axis=0) for g in range(result.k)])
    for group, name in enumerate(result.names):
        if table.sizes[group] < 5:
            continue
        phrases = phrases_in(name)
        assert all(holds(phrase, table, group) for phrase in phrases), name
        nearest = np.square(centres - centres[group]).sum(axis=1).argsort()[1]
        assert set(phrases) - set(phrases_in(result.names[nearest]))
        gaps = abs(centres[group] - centres[nearest]) / sample.rows.std(axis=0)
        parting = np.array(sample.features)[gaps >= 0.5 * gaps.max()]
        assert any(
            label.partition(":")[0].replace("sex", "male") in name.lower() for label in parting
        )


def test_the_first_table_has_the_sizes_the_rate_and_the_totals(case):
    result, page, table = case
    heading, *rows, everyone = page.rows["shares"]
    totals = [cell.text.removeprefix("Share of total ") for cell in heading[3:]]
    assert (heading[2].text, set(totals)) == ("Churn rate", {"revenue", "fees"})
    assert reads_as(everyone[2].text, table.means("churned")[-1])
    for group, (name, size, rate, *shares) in enumerate(rows):
        assert result.names[group] in name.text
        share, count = size.text.split()
        assert reads_as(count, table.sizes[group])
        assert reads_as(share, table.sizes[group] / table.sizes[-1])
        if table.sizes[group] >= 5:
            assert reads_as(rate.text, table.means("churned")[group])
            for total, cell in zip(totals, shares, strict=True):
                assert reads_as(cell.text, table.shares(total)[group])


def test_every_figure_of_the_finding_is_true(case):
    result, page, table = case
    rates = np.where(table.sizes < 5, np.nan, table.means("churned"))
    group = None
    for sentence in main_finding(result.findings):
        assert sentence in page.text
        if named := re.search(r"“(.*)” group|[Gg]roup (\d)", sentence):
            group = result.names.index(named[1]) if named[1] else int(named[2])
        if said := re.fullmatch(
            r"The churn rate reaches (\S+) .*, against (\S+) overall.", sentence
        ):
            assert rates[group] == np.nanmax(rates)
            assert reads_as(said[1], rates[group])
            assert reads_as(said[2], rates[-1])
        elif sentence != "The groups show no clear difference in churn.":
            size, holdings = re.search(r" has (\S+) of customers, but (.*)\.", sentence).groups()
            assert reads_as(size, table.sizes[group] / table.sizes[-1])
            for holding in holdings.split(" and "):
                share, *_, total = holding.removeprefix("only ").replace("churn", "churned").split()
                assert reads_as(share, table.shares(total)[group])
                lead = table.shares(total)[group] - table.sizes[group] / table.sizes[-1]
                assert lead < 0 if "only" in holding else lead > 0


def test_the_workbook_has_the_same_figures(case):
    result, _, table = case
    write_workbook(result._result.findings, file := io.BytesIO())
    book = openpyxl.load_workbook(file)
    expected = {
        "Profile": table.means,
        "Index": lambda label: 100 * table.means(label) / table.means(label)[-1],
        "Medians": table.medians,
    }
    if table.parts[-1]["income"].has_nulls():
        expected["Rows with a value"] = lambda label: list(map(len, table.values(label)))
    for name, figures in expected.items():
        heading, *rows = book[name].values
        assert heading[-result.k - 1 :] == (
            *(f"{g}. {n}" for g, n in enumerate(result.names)),
            "All rows",
        )
        for row in (row for row in rows if row[1] != "(all others)"):
            label = f"{row[0]}: {row[1]}" if heading[1] == "Level" and row[1] else row[0]
            if min(map(len, table.values(label))) >= 5:
                assert row[-result.k - 1 :] == pytest.approx(tuple(figures(label)))
    heading, *rows = book["Groups"].values
    assert [row[2] for row in rows] == table.sizes.tolist()
    revenue = [row[heading.index("Share of total revenue")] for row in rows]
    assert table.sizes.min() < 5 or revenue == pytest.approx(table.shares("revenue").tolist())
