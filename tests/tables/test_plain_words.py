"""The names and the findings are in a reader's words, and the page tells of no folder."""

import json
import re
from dataclasses import dataclass

import numpy as np
import openpyxl
import polars as pl
import pytest

import covey
from covey.cli.main import run
from covey.engine.methods.registry import METHODS
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.describe.joint import account
from covey.tables.describe.label_notes import ByKeywords
from covey.tables.describe.portraits import Portrait
from covey.tables.render.comparison import stability_shown
from covey.tables.render.conclusions import main_finding
from covey.tables.render.report import pictures
from covey.tables.render.report.drawing import draw_picture

pytestmark = pytest.mark.slow

SIDE = np.arange(300) < 180  # group 0
JARGON = re.compile(
    rf"_|(?<!\w)--?[a-z]|\w=|\b({'|'.join(METHODS)}|silhouette|BIC|variance|mixture|Rand)\b"
)


def apart(rng, first, second, spread=1):
    return rng.normal(np.where(SIDE, first, second), spread)


def names_by(**columns):
    frame = pl.DataFrame(columns)
    return covey.analyze(frame, 2, columns=frame.columns, report=False).names


def first_screen(page):
    return re.sub("<[^>]*>", "", re.search("<header>(.*)</header>", page, re.S)[1])


def accounts(rng):
    return pl.DataFrame(
        {
            "account_id": np.arange(300),
            "CASH_ADVANCE": apart(rng, 10, 30),
            "num_web_visits": apart(rng, 30, 10).round(),
            "total_spend": np.exp(apart(rng, 3, 6, 0.5)).round(2),
            "card_type": np.where(SIDE, "gold_plus", rng.choice(["pay_later", "no_fee"], 300)),
            "has_overdraft": SIDE.astype(int),
            "Year_Birth": rng.integers(1950, 2000, 300),
            "is_churned": (rng.random(300) < np.where(SIDE, 0.1, 0.6)).astype(int),
            "risk_band": np.where(SIDE, "very_low", "very_high"),
            "lifetime_value": apart(rng, 100, 300, 20),
        }
    )


@pytest.mark.parametrize(
    "options",
    [
        "",
        "-k 5",
        "-k 2-4",
        "-k 3 --columns card_type,has_overdraft",
        "-k 2 --compare is_churned",
        "-k 2 --compare risk_band",
        "-k 2 --compare lifetime_value --method gaussian-mixture",
        "--method hdbscan",
        "-k 2 --row-weight lifetime_value",
    ],
)
def test_no_underscore_flag_or_method_is_in_a_finding_or_a_name(rng, tmp_path, capsys, options):
    accounts(rng).write_csv(table := tmp_path / "t.csv")
    out = tmp_path / "out"
    assert run(["cluster", str(table), *options.split(), "-o", str(out), "--json"]) == 0
    told = json.loads(capsys.readouterr().out)
    assert told["finding"]
    for text in [*told["finding"], *told["names"]]:
        assert not JARGON.search(text), text
    assert not JARGON.search(first_screen((out / "report.html").read_text("utf-8")))
    # Programs get the names as they are.
    assert {line["column"] for line in told["profile"]} <= set(accounts(rng).columns)
    assert pl.read_csv(out / "labelled.csv").columns[:10] == accounts(rng).columns


def test_names_read_as_phrases(rng):
    assert names_by(petal_length=apart(rng, 20, 10), petal_width=apart(rng, 20, 10))[0] in (
        "High petal length and width",
        "High petal width and length",
    )
    assert names_by(num_visits=apart(rng, 20, 10)) == ["Many visits", "Few visits"]
    assert names_by(has_card=SIDE) == ["With card", "Without card"]
    assert names_by(is_active=SIDE) == ["Active", "Not active"]
    plans = names_by(Plan=np.where(SIDE, "monthly", "yearly"))
    assert plans == ["Monthly plan", "Yearly plan"]
    assert names_by(**{"Do you cycle?": SIDE}) == ["Do you cycle? yes", "Do you cycle? no"]


def test_a_number_that_a_whole_group_has_is_named(rng):
    classes = np.where(SIDE, rng.integers(2, 5, 300), 1)
    names = names_by(deck=classes, fare=apart(rng, 10, 50))
    assert set(names[1].lower().split(", ")) == {"deck 1", "high fare"}
    shares = np.where(SIDE, 0, rng.integers(15, 20, 300))
    assert names_by(num_shares=shares)[0] == "No shares"


def test_an_age_has_words_of_its_own(rng):
    assert names_by(Age=rng.normal(np.repeat([25, 60], [260, 40]))) == ["Younger", "Much older"]


def test_a_group_in_the_middle_is_named_for_that_and_not_for_a_slight_difference(rng):
    kind = np.arange(3000) % 3
    frame = pl.DataFrame(
        {
            "income": rng.normal(10 * kind, 1),
            "rent": rng.normal(10 * kind, 1),
            "height": rng.normal(-0.6 * (kind == 1), 1),
        }
    )
    result = covey.analyze(frame, 3, columns=frame.columns, report=False)
    assert result.names[result.labels[1]] in ("Medium income and rent", "Medium rent and income")


def test_an_answer_that_two_columns_share_is_given_once(rng, tmp_path):
    party = np.where(SIDE, "Red", rng.choice(["Blue", "Green"], 300))
    frame = pl.DataFrame({"v1": party, "v2": party})
    (codebook := tmp_path / "codebook.csv").write_text(
        "column,label\nv1,Vote in 2017\nv2,Vote in 2019"
    )
    result = covey.analyze(frame, 3, columns=frame.columns, codebook=codebook, report=False)
    assert result.names[0] == "Vote in 2017 and 2019: Red"


def test_the_columns_of_a_log_have_words_of_their_own(rng):
    customer = np.repeat(np.arange(300), np.where(SIDE, 2, 12) + rng.integers(2, size=300))
    days = rng.integers(30, size=len(customer)) + np.where(SIDE[customer], 0, 300)
    log = pl.DataFrame({"customer_id": customer, "date": np.datetime64("2024-01-01") + days})
    log = log.with_columns(amount=rng.lognormal(3, 0.3, len(log)).round(2))
    result = covey.analyze(log, 2, per="customer_id", columns=["count", "recency_days"])
    words = [set(name.lower().replace(",", "").split()) for name in result.names]
    assert words == [{"lapsed", "occasional", "customers"}, {"recent", "frequent", "customers"}]
    (finding,) = main_finding(result.findings)
    assert re.search(r"customers” group has 40% of customers, but 7\d% of total amount", finding)


def test_an_outcomes_rate_comes_first_and_a_share_of_its_cases_says_so(rng):
    frame = accounts(rng).rename({"is_churned": "survived"})
    result = covey.analyze(frame, 2, compare="survived", report=False)
    survived = frame["survived"].to_numpy()
    rate = f"{survived[~SIDE].mean():.0%}"
    cases = f"{survived[~SIDE].sum() / survived.sum():.0%}"
    first, second = main_finding(result.findings)
    assert first.startswith(f"The survival rate reaches {rate} in")
    assert second.startswith(f"That group has 40% of accounts, but {cases} of all survivors")
    assert first_screen(result.to_html()).count(cases) == 1


def test_the_finding_is_of_the_level_that_sets_a_group_apart(rng):
    usual = rng.choice(["photo", "video", "link"], 300, p=[0.8, 0.1, 0.1])
    is_video = ~SIDE & (rng.random(300) < 0.6)
    frame = pl.DataFrame({"a": apart(rng, 0, 9), "post": np.where(is_video, "video", usual)})
    (finding,) = main_finding(covey.analyze(frame, 2, compare="post", report=False).findings)
    share = (frame["post"].to_numpy()[~SIDE] == "video").mean()
    assert finding.startswith(f"Post is “video” for {share:.0%} of")


def test_groups_that_are_an_outcomes_levels_are_said_to_match_it(rng):
    kind = np.arange(300) % 3
    species = np.array(["ash", "elm", "oak"])[kind]
    species[:2] = "oak"
    frame = pl.DataFrame({"a": rng.normal(9 * kind), "species": species})
    (finding,) = main_finding(covey.analyze(frame, 3, compare="species", report=False).findings)
    assert finding.startswith("The groups match species one for one, for 99% to 100% of")


def test_without_an_outcome_the_finding_is_the_widest_difference(rng):
    frame = pl.DataFrame({"depth": apart(rng, 20, 26, 2), "width": apart(rng, 80, 40)})
    result = covey.analyze(frame, 2, report=False)
    high, low = (frame["width"].filter(side).mean() for side in (SIDE, ~SIDE))
    assert main_finding(result.findings) == [
        f"The groups differ most in width: it averages {high:.1f} in the “{result.names[0]}” "
        f"group, and {low:.1f} in the “{result.names[1]}” group."
    ]


def test_rows_are_called_what_the_user_or_the_files_name_says(rng, tmp_path):
    pl.DataFrame({"a": apart(rng, 0, 9)}).write_csv(table := tmp_path / "mall_customers.csv")
    assert covey.analyze(table, 2, report=False).findings.noun == "customer"
    covey.analyze(table, 2, noun="visit", out=tmp_path / "out")
    assert covey.report(tmp_path / "out", table).findings.headline == "2 groups among 300 visits."


def test_a_level_that_another_column_counts_keeps_its_name(rng):
    internet = np.where(SIDE, rng.choice(["cable", "fibre"], 300), "none of it")
    backup = np.where(SIDE, rng.choice(["daily", "weekly"], 300), "no internet")
    frame = pl.DataFrame({"internet": internet, "backup": backup})
    lines = covey.analyze(frame, 2, report=False).findings.profile.lines
    assert {"backup: no internet or other", "internet: none of it or other"} & {
        line.label for line in lines
    }


def test_a_group_with_little_of_a_total_is_told_of_if_none_has_much(rng):
    kind = np.arange(400) % 4
    spend = np.where(kind, 100, 40) * rng.lognormal(0, 0.1, 400)
    frame = pl.DataFrame({"a": rng.normal(9 * kind), "spend": [f"${each:.2f}" for each in spend]})
    (finding,) = main_finding(covey.analyze(frame, 4, columns="a", report=False).findings)
    share = spend[kind == 0].sum() / spend.sum()
    assert finding.endswith(f"has 25% of rows, but only {share:.0%} of total spend.")


def test_an_outcome_is_told_by_the_level_that_the_other_denies(rng):
    burnt = rng.random(300) < np.where(SIDE, 0.8, 0.1)
    frame = pl.DataFrame({"a": apart(rng, 0, 9), "day": np.where(burnt, "fire", "not fire")})
    findings = covey.analyze(frame, 2, compare="day", report=False).findings
    (outcome,) = findings.outcomes
    assert (outcome.level, outcome.overall.value) == ("fire", pytest.approx(burnt.mean()))
    assert main_finding(findings)[0].startswith(f"Day is “fire” for {burnt[SIDE].mean():.0%} of")


def test_a_difference_that_chance_explains_is_not_claimed(rng):
    frame = pl.DataFrame({"a": apart(rng, 0, 9), "won": np.arange(300) % 2})
    result = covey.analyze(frame, 2, compare="won", report=False)
    assert main_finding(result.findings) == ["The groups show no clear difference in won."]


def test_a_stability_is_never_rounded_up_to_a_better_reading():
    assert list(map(stability_shown, [0.7499, 0.75, 0.58, 1.0])) == ["0.74", "0.75", "0.58", "1.00"]


def test_one_answer_is_not_shown_as_a_whole_groups(rng):
    answers = [*rng.choice(["tea", "coffee"], 180), "tea", *[None] * 119]
    frame = pl.DataFrame({"a": apart(rng, 0, 9), "drink": answers})
    profile = covey.analyze(frame, 2, columns="a", report=False).findings.profile
    assert {line.shown[1] for line in profile.lines if line.column == "drink"} == {"n/a"}


def test_months_are_not_averaged(rng):
    frame = pl.DataFrame({"a": apart(rng, 0, 9), "MONTH": rng.integers(1, 13, 300)})
    profile = covey.analyze(frame, 2, report=False).findings.profile
    assert [line.column for line in profile.lines] == ["a"]


def test_no_folder_of_the_users_is_on_the_page_or_in_the_workbook(rng, tmp_path):
    (folder := tmp_path / "private-folder").mkdir()
    rows = accounts(rng).write_csv().replace("\n7,", "\n\n7,")
    (folder / "a.csv").write_text(rows)
    (folder / "b.csv").write_text(re.sub(r"\n9,[^,]*", "\n9,broken", rows))
    (folder / "notes.pdf").write_text("no table")
    assert run(["cluster", str(folder / "a.csv"), "-k", "2", "-o", str(folder / "old")]) == 0
    files = [str(folder / "a.csv"), str(folder / "b.csv")]
    options = ["-k", "2-3", "--show-rows", "--names-from", str(folder / "old")]
    assert run(["cluster", *files, *options, "-o", str(folder / "out")]) == 0
    book = openpyxl.load_workbook(folder / "out/profile.xlsx")
    cells = [str(cell) for sheet in book for row in sheet.values for cell in row]
    page = (folder / "out/report.html").read_text("utf-8")
    assert "covey cluster a.csv b.csv" in page
    assert "covey predict model.json" in page
    assert "private-folder" not in page + "".join(cells)


def test_the_terminal_gives_the_answer_then_the_checks_then_the_files(rng, tmp_path, capsys):
    accounts(rng).write_csv(table := tmp_path / "t.csv")
    command = ["cluster", str(table), "-k", "2", "-o", str(tmp_path / "out")]
    assert run(command) == 0
    brief = capsys.readouterr().out
    assert re.match(r"2 groups among 300 accounts.*\nTo check:\n- .*\nWrote ", brief, re.S)
    assert "k-means" not in brief
    assert "\nlifetime value " not in brief
    assert run([*command, "--profile"]) == 0
    assert re.search(r"\nlifetime value .*k-means.*To check", capsys.readouterr().out, re.S)


@dataclass(frozen=True)
class Ends(Portrait):
    def shareable(self):
        return self


def test_a_kind_of_column_brings_its_own_words_and_picture(rng, monkeypatch):
    def portray(plan, headcount, column):
        return Ends(column.name, [ByKeywords(("north",)), None])

    def draw(portrait, findings):
        return draw_picture("The ends.", 2, lambda ax: f"The ends of {portrait.column}.")

    monkeypatch.setitem(account.PORTRAYERS, NumberEncoder, portray)
    monkeypatch.setitem(pictures.PORTRAIT_PICTURES, Ends, draw)
    result = covey.analyze(pl.DataFrame({"height": apart(rng, 9, 0)}), 2, report=False)
    assert result.names == ["North, high height", "Low height"]
    assert "The ends of height." in first_screen(result.to_html())
