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
from covey.tables.render.report import write_workbook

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
    colour: str | None = None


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
            self._cell = Cell(colour=attrs.get("style", "").partition("#")[2] or None)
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
        column, _, level = label.partition(": ")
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


def holds(phrase, table, group):
    """Whether a part of a name is true of a group."""
    if said := re.fullmatch(r"(?i)(?:very )?(high|low|mid) (\w+)", phrase):
        means, medians = table.means(said[2]), table.medians(said[2])
        if said[1].lower() == "mid":
            return all(min(each[:-1]) < each[group] < max(each[:-1]) for each in (means, medians))
        side = 1 if said[1].lower() == "high" else -1
        return side * (means[group] - means[-1]) > 0 <= side * (medians[group] - medians[-1])
    if said := re.fullmatch(r"(\w+) (around|averaging) (\S+)", phrase):
        figures = table.medians if said[2] == "around" else table.means
        return reads_as(said[3], figures(said[1])[group])
    how = r"(?P<how>mostly |more often |\S+% |)"
    if said := re.fullmatch(rf"(?i){how}with(?P<out>out)? (?P<column>\w+)", phrase):
        shares = table.means(f"{said['column']}: {0 if said['out'] else 1}")
    else:
        said = re.fullmatch(rf"(?P<column>\w+): {how}(?P<level>\w+)", phrase)
        shares = table.means(f"{said['column']}: {said['level']}")
    how = said["how"].strip().lower()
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


@pytest.mark.slow
def test_the_profile_has_every_column_with_its_figures(case):
    result, page, table = case
    heading, *rows = page.rows["profile"]
    assert all(name in cell.text for name, cell in zip(result.names, heading[1:], strict=False))
    assert heading[-1].text.startswith("All rows")
    rows = {row[0].text: row[1:] for row in rows if row[1:] and "others" not in row[0].text}
    assert {label.partition(":")[0] for label in rows} == set(table.parts[0].columns[1:12])
    for column in ("plan", "sex", "region"):
        common = table.parts[-1][column].value_counts().filter(pl.col("count") > 15)[column]
        assert all(f"{column}: {level}" in rows for level in common)
    for label, cells in rows.items():
        means = table.means(label)
        for at, cell in enumerate(cells):
            if len(table.values(label)[at]) < 5:
                assert cell == Cell("n/a")
                continue
            assert reads_as(cell.text.split()[0], means[at])
            if not label.startswith(LEVELLED):
                assert reads_as(re.search(r"median (\S+)", cell.text)[1], table.medians(label)[at])
            if index := re.search(r"index (\S+)", cell.text):
                assert reads_as(index[1], 100 * means[at] / means[-1])
    assert "index" in rows["revenue"][0].text
    assert "index" not in rows["warmth"][0].text


@pytest.mark.slow
def test_colours_and_arrows_follow_the_figures(case):
    _, page, table = case
    for label, *cells in (row for row in page.rows["profile"][1:] if row[1:]):
        if "others" in label.text:
            continue
        means, coloured = table.means(label.text), []
        for at, cell in enumerate(cells):
            side = ("▲" in cell.text) - ("▼" in cell.text)
            assert bool(side) == bool(cell.colour)
            if side:
                red, green, blue = bytes.fromhex(cell.colour)
                assert side == np.sign(red - blue) == np.sign(means[at] - means[-1])
                assert cell.text.split()[0] != cells[-1].text.split()[0]
                assert "index 100" not in cell.text.replace("index 1,", "")
                coloured.append((side, abs(means[at] - means[-1]), -green))
            if side and not label.text.startswith(LEVELLED):
                assert side * (table.medians(label.text)[at] - table.medians(label.text)[-1]) >= 0
        for near, far in itertools.pairwise(sorted(coloured)):
            assert near[0] != far[0] or near[2] <= far[2]


def test_the_cards_agree(case):
    result, page, table = case
    rows = iter(page.rows["traits"])
    for group in (group for group in result.groups if group.traits and group.size >= 5):
        next(rows)
        for label, own, overall in itertools.islice(rows, len(group.traits)):
            means = table.means(label.text.partition(" (not")[0])
            assert reads_as(own.text.split()[0], means[group.number])
            assert reads_as(overall.text.split()[0], means[-1])
            assert ("▼" if means[group.number] > means[-1] else "▲") not in own.text


def test_names_are_true_and_tell_a_group_from_its_nearest_neighbour(case):
    result, _, table = case
    sample = result.findings.sample
    centres = np.array([sample.rows[sample.labels == g].mean(axis=0) for g in range(result.k)])
    for group, name in enumerate(result.names):
        if table.sizes[group] < 5:
            continue
        phrases = name.split(", ")
        assert all(holds(phrase, table, group) for phrase in phrases), name
        nearest = np.square(centres - centres[group]).sum(axis=1).argsort()[1]
        assert set(name.lower().split(", ")) - set(result.names[nearest].lower().split(", "))
        gaps = abs(centres[group] - centres[nearest]) / sample.rows.std(axis=0)
        parting = np.array(sample.features)[gaps >= 0.5 * gaps.max()]
        assert any(label.partition(":")[0] in name for label in parting), name


def test_the_opening_shares_out_the_totals(case):
    result, page, table = case
    heading, *rows = page.rows["shares"]
    labels = [cell.text.removeprefix("Share of ") for cell in heading[3:]]
    assert (labels[0], set(labels[1:])) == ("churned: 1", {"revenue", "fees"})
    for group, (name, size, share, *shares) in enumerate(rows):
        assert result.names[group] in name.text
        assert reads_as(size.text, table.sizes[group])
        assert reads_as(share.text, table.sizes[group] / table.sizes[-1])
        for label, cell in zip(labels, shares, strict=True):
            assert table.sizes[group] < 5 or reads_as(cell.text, table.shares(label)[group])

    said = re.findall(r"Group (\d) \(.*\) (?:has|is the largest, with) (.*)\.\n", page.text)
    assert said
    for group, claims in said:
        size, *shares = re.findall(r"(\S+%) of (?:those whose |the total of )?(\w+)", claims)
        assert size[1] == "customers"
        assert reads_as(size[0], table.sizes[int(group)] / table.sizes[-1])
        for share, column in shares:
            assert reads_as(share, table.shares(column)[int(group)])
    if ends := re.search(r"from (\S+) in group (\d) to (\S+) in group (\d)", page.text):
        rates = np.where(table.sizes < 5, np.nan, table.means("churned"))[:-1]
        assert (rates[int(ends[2])], rates[int(ends[4])]) == (np.nanmin(rates), np.nanmax(rates))
        assert reads_as(ends[1], np.nanmin(rates))
        assert reads_as(ends[3], np.nanmax(rates))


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
    revenue = [row[heading.index("Share of revenue")] for row in rows]
    assert table.sizes.min() < 5 or revenue == pytest.approx(table.shares("revenue").tolist())
