"""Texts and vectors, from the table to named groups and a saved model."""

import json
import shutil

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from sklearn.metrics import adjusted_rand_score, homogeneity_score

import covey
from covey.errors import InputError

TOPICS = [
    ["refund", "invoice", "charged", "payment", "billing", "receipt"],
    ["password", "login", "locked", "account", "username", "reset"],
    ["parcel", "delivery", "courier", "tracking", "shipped", "warehouse"],
]
CHINESE = [
    ["退款", "发票", "收费", "付款", "账单", "收据"],
    ["密码", "登录", "锁定", "用户", "重置", "验证"],
    ["包裹", "快递", "物流", "仓库", "送货", "运输"],
]
JAPANESE = [
    ["返金", "請求", "料金", "支払い", "領収書", "カード"],
    ["パスワード", "ログイン", "認証", "設定", "アカウント", "再発行"],
    ["荷物", "配達", "倉庫", "追跡", "発送", "到着"],
]
TRUTH = np.arange(240) % 3
MINILM = "Xenova/all-MiniLM-L6-v2"


def texts(topics=TOPICS, between=" ", start="please help with my "):
    generator = np.random.default_rng(0)
    return [start + between.join(generator.choice(topics[t], 4, replace=False)) for t in TRUTH]


def vectors(width=32):
    """Their lengths vary so widely that only the direction shows the groups."""
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(3, width))[TRUTH] + 0.4 * generator.normal(size=(240, width))
    return (rows * generator.lognormal(size=(240, 1))).astype(np.float32)


def unit_vectors():
    return vectors() / np.linalg.norm(vectors(), axis=1, keepdims=True)


def fit(data, **options):
    return covey.analyze(data, **{"k": 3, "report": False} | options)


def finds_the_topics(labels):
    return adjusted_rand_score(TRUTH, labels) == 1


def saved_as(form, folder):
    frame = pl.DataFrame({"id": range(240), "values": vectors().tolist()})
    path = folder / f"table.{form.split()[0]}"
    if form == "parquet":
        frame.write_parquet(path)
    elif form == "parquet float16":
        halves = pa.FixedSizeListArray.from_arrays(vectors().astype(np.float16).ravel(), 32)
        pq.write_table(pa.table({"values": halves}), path)
    elif form == "jsonl":
        frame.write_ndjson(path)
    elif form.startswith("csv"):
        spell = str if form == "csv numpy" else lambda row: json.dumps(row.tolist())
        pl.DataFrame({"id": range(240), "values": list(map(spell, vectors()))}).write_csv(path)
    elif form == "npy":
        np.save(path, unit_vectors().astype(np.float16))
    elif form == "columns":
        return pl.DataFrame(vectors(), [f"emb_{at}" for at in range(32)])
    else:
        return pd.DataFrame({"values": list(vectors())})
    return path


@pytest.mark.slow
@pytest.mark.parametrize(
    "form", ["parquet", "parquet float16", "jsonl", "csv", "csv numpy", "npy", "columns", "pandas"]
)
def test_vectors_are_grouped_by_direction_in_any_form(form, tmp_path):
    data = saved_as(form, tmp_path)
    result = fit(data, out=tmp_path / "out")
    assert finds_the_topics(result.labels)
    assert result.names == ["Group 0", "Group 1", "Group 2"]
    assert (covey.load(tmp_path / "out").predict(data) == result.labels).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "spell",
    [
        str,  # many lines for each row
        lambda row: str(list(row)),  # with NumPy's names for its numbers
        lambda row: str(tuple(row.tolist())),
        lambda row: "{" + ",".join(map(str, row)) + "}",
    ],
)
def test_wide_vectors_are_read_as_programs_print_them(spell, tmp_path):
    cells = [*map(spell, vectors(384)), "error: rate limit"]
    pl.DataFrame({"id": range(241), "values": cells}).write_csv(tmp_path / "table.csv")
    labels = fit(tmp_path / "table.csv").labels
    assert finds_the_topics(labels[:-1])
    assert labels[-1] == -1


def test_unnamed_columns_are_a_vector_if_they_look_like_a_models():
    assert fit(vectors(384)).names == ["Group 0", "Group 1", "Group 2"]
    for measurements in (vectors(384).cumsum(axis=1), abs(vectors(384)), vectors(200)):
        assert "Group 0" not in fit(measurements).names


def test_vectors_without_a_direction_get_a_reason(tmp_path):
    rows = [None, [0.0] * 32, [np.nan] + [1.0] * 31, [], *vectors().tolist()]
    result = fit(pl.DataFrame({"embedding": rows}), out=tmp_path)
    assert (result.labels[:4] == -1).all()
    assert finds_the_topics(result.labels[4:])
    notes = pl.read_csv(tmp_path / "labelled.csv")["cluster_note"]
    assert set(notes[:4]) == {"embedding is missing, zero or not all numbers"}


def test_vectors_of_another_length_name_the_row():
    rows = vectors().tolist()
    model = fit(pl.DataFrame({"embedding": rows}))
    with pytest.raises(InputError, match=r"Row 1 .* 31 numbers .* 32 are expected"):
        model.predict(pl.DataFrame({"embedding": [rows[0][1:]]}))
    rows[229].pop()
    with pytest.raises(InputError, match=r"Row 230 .* 31 numbers"):
        fit(pl.DataFrame({"embedding": rows}))


def test_a_short_list_does_not_take_over_a_table():
    frame = pl.DataFrame({"spend": TRUTH * 9.5, "basket": [[1.5] * (1 + t) for t in TRUTH]})
    assert fit(frame).findings.fitted == ["spend"]


def test_random_directions_have_no_groups():
    rows = np.random.default_rng(0).normal(size=(400, 64))
    assert covey.analyze(pl.DataFrame({"embedding": rows}), report=False).verdict == "none"


@pytest.mark.parametrize(
    ("topics", "between", "start"),
    [(TOPICS, " ", "please help with my "), (CHINESE, "", "请帮我"), (JAPANESE, "の", "")],
)
def test_texts_are_grouped_and_named_by_their_words(topics, between, start):
    result = fit(pl.DataFrame({"id": range(240), "text": texts(topics, between, start)}))
    assert finds_the_topics(result.labels)
    for topic, words in enumerate(topics):
        name = result.names[result.labels[topic]]
        assert any(word in name for word in words)
        assert not any(word in name for other in topics if other is not words for word in other)


@pytest.mark.slow
@pytest.mark.parametrize("column", ["text", "embedding"])
def test_a_cluster_groups_texts_and_vectors(column, client, tmp_path):
    frame = pl.DataFrame({"text": [*texts(), None], "embedding": [*vectors().tolist(), None]})
    frame.write_parquet(tmp_path / "table.parquet", row_group_size=100)
    labels = fit(tmp_path / "table.parquet", columns=[column], client=client).labels
    assert finds_the_topics(labels[:-1])
    assert labels[-1] == -1


def test_other_columns_describe_the_tickets(tmp_path):
    hours = TRUTH * 10 + np.random.default_rng(0).random(240)
    pl.DataFrame({"body": texts(), "hours": hours}).write_csv(tmp_path / "tickets.csv")
    result = fit(tmp_path / "tickets.csv")
    assert result.findings.fitted == ["body"]
    trait = result.groups[result.labels[2]].traits[0]
    assert (trait.column, trait.fitted, round(trait.value, -1)) == ("hours", False, 20)


def test_with_both_the_vector_is_fitted_and_the_text_explains():
    result = fit(pl.DataFrame({"text": [None, "?", *texts()[2:]], "embedding": vectors()}))
    assert result.findings.fitted == ["embedding"]
    for topic, words in enumerate(TOPICS):
        assert {word.text for word in result.groups[result.labels[topic]].keywords} == set(words)


def test_notes_stay_out_until_they_are_named_and_then_weigh_as_one_column():
    numbers = np.random.default_rng(0).normal(size=(2, 240))
    frame = pl.DataFrame({"age": numbers[0], "spend": numbers[1], "notes": texts()})
    assert "name it in columns" in fit(frame).findings.left_out["notes"]
    sample = fit(frame, columns=["age", "notes"]).findings.sample
    assert sample.features[:2] == ["age", "notes[0]"]
    assert sample.rows[:, 1:].var(axis=0).sum() == pytest.approx(1)


@pytest.mark.slow
def test_copies_are_one_group_and_empty_texts_get_none():
    frame = pl.DataFrame({"text": [*texts(), None, " ", *["Thanks!"] * 3000]})
    result = fit(frame, k=4)
    assert (result.names[0], result.sizes[0]) == ("thanks", 3000)
    assert finds_the_topics(result.labels[:240])
    assert result.labels[240:242].tolist() == [-1, -1]
    chosen = fit(frame, k=None)
    assert (chosen.names[0], chosen.sizes[0]) == ("thanks", 3000)
    assert homogeneity_score(TRUTH, chosen.labels[:240]) == pytest.approx(1)


@pytest.mark.slow
def test_rows_are_quoted_only_on_request_and_stay_text(tmp_path):
    rows = [f"<script>{text}" for text in texts()]
    rows[0] += " Zbigniew Kowalczyk"
    frame = pl.DataFrame({"text": rows})
    result = fit(frame, report=True, out=tmp_path)
    for name in ("report.html", "model.json"):
        written = (tmp_path / name).read_text().lower()
        assert not any(part in written for part in ("zbig", "owal", "please help with my"))
    page = fit(frame, report=True, show_rows=True).to_html()
    assert "<script>" not in page
    assert page.index("quotes texts") < page.index("&lt;script&gt;please help with my")
    assert result.groups[0].keywords[0].text in page


def test_a_saved_model_marks_what_is_unlike_any_group(tmp_path):
    fit(pl.DataFrame({"text": texts()}), out=tmp_path / "words")
    new = pl.DataFrame({"text": [texts()[0], "giraffes enjoy a custard parcel"]})
    with pytest.warns(UserWarning, match="^1 row far off"):
        covey.load(tmp_path / "words").predict(new)
    new = pl.DataFrame({"embedding": np.stack([vectors()[0], np.ones(32, np.float32)])})
    with pytest.warns(UserWarning, match="^1 row far off"):
        fit(pl.DataFrame({"embedding": vectors()})).predict(new)


def test_many_groups_are_gathered_in_themes_and_matched_with_many_levels():
    generator, fine = np.random.default_rng(0), np.arange(500) % 25
    broad, own = 2 * generator.normal(size=(5, 48)), generator.normal(size=(25, 48))
    rows = broad[fine // 5] + own[fine] + 0.1 * generator.normal(size=(500, 48))
    frame = pl.DataFrame({"embedding": rows, "queue": [f"queue {at}" for at in fine]})
    result = fit(frame, k=25, compare="queue")
    themes = {frozenset(theme.groups) for theme in result.findings.themes}
    assert themes == {frozenset(result.labels[at : at + 5]) for at in range(0, 25, 5)}
    (match,) = result.findings.matches
    assert (match.agreement, match.commonest[result.labels[7]]) == (1, "queue 7")
    assert result.to_html().count('<details class="theme"') == 5


@pytest.fixture(scope="module")
def minilm():
    from covey.tables.columns.texts.model_files import find_model

    try:
        return find_model(MINILM, None, download=True).folder
    except (ImportError, InputError) as error:
        pytest.skip(str(error))


@pytest.mark.slow
def test_a_sentence_model_reads_meaning_and_no_other_takes_its_place(minilm, tmp_path):
    result = fit(pl.DataFrame({"text": texts()}), text_model=MINILM, out=tmp_path / "out")
    assert finds_the_topics(result.labels)
    (column,) = json.loads((tmp_path / "out/model.json").read_text())["preparation"]["columns"]
    assert (column["model"], column["revision"]) == (MINILM, minilm.name)

    unshared = pl.DataFrame({"text": ["I want money back", "can't sign in", "package is late"]})
    copy = shutil.copytree(minilm, tmp_path / "copy")
    for place in (None, copy):
        with pytest.warns(UserWarning, match="far off"):
            labels = covey.load(tmp_path / "out", text_model=place).predict(unshared)
        assert (labels == result.labels[:3]).all()
    (copy / "sentence_bert_config.json").write_text('{"max_seq_length": 8}')
    with pytest.raises(InputError, match="holds another"):
        covey.load(tmp_path / "out", text_model=copy)


def test_a_sentence_model_needs_a_text_and_its_files(tmp_path):
    with pytest.raises(InputError, match="none is fitted on"):
        fit(pl.DataFrame({"embedding": vectors()}), text_model=tmp_path)
    pytest.importorskip("onnxruntime")
    with pytest.raises(InputError, match="ONNX weights"):
        fit(pl.DataFrame({"text": texts()}), text_model=tmp_path)


@pytest.mark.parametrize(("n_texts", "fitted"), [(240, ["about"]), (45, ["size", "price"])])
def test_a_text_that_keeps_repeating_names_things_and_is_not_the_subject(n_texts, fitted):
    generator = np.random.default_rng(0)
    about = generator.permutation(np.resize(texts()[:n_texts], 240))
    size = generator.normal(10, size=240)
    table = pl.DataFrame({"about": about, "size": size, "price": size + generator.normal(size=240)})
    assert sorted(covey.analyze(table, 2, report=False).columns) == sorted(fitted)


def tickets_with_a_word_for_each_kind(name):
    """Each of 70 kinds, in the column `name`, has a word that no other kind uses."""
    kinds = np.arange(len(TRUTH) * 2) % 70
    own = ["".join("bcdfghjklm"[int(digit)] + "o" for digit in f"{kind:02}") for kind in kinds]
    messages = [f"{word} {text}" for word, text in zip(own, texts() * 2, strict=True)]
    return pl.DataFrame({"message": messages, name: own})


@pytest.mark.slow
def test_an_ignored_column_of_many_labels_does_not_change_the_groups():
    tickets = tickets_with_a_word_for_each_kind("label")
    ignored = fit(tickets, k=40, ignore="label")
    np.testing.assert_array_equal(ignored.labels, fit(tickets.drop("label"), k=40).labels)
    assert ignored.findings.guesses == []


@pytest.mark.slow
def test_a_column_that_may_name_the_writers_is_pointed_out_with_an_option_that_settles_it():
    tickets = tickets_with_a_word_for_each_kind("x")
    (guess,) = fit(tickets, k=40, ignore="x").findings.guesses
    assert "x=text" in guess
    settled = fit(tickets, k=40, ignore="x", role="x=text")
    assert settled.findings.guesses == []
    np.testing.assert_array_equal(settled.labels, fit(tickets.drop("x"), k=40).labels)
