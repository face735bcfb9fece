"""A sentence model gives the vectors that its configuration describes, or is refused by name.

The model here only looks up a vector for each token, so the right answer is a line of NumPy.
"""

import hashlib
import json
import shutil

import numpy as np
import polars as pl
import pytest

import covey
from covey.errors import InputError
from covey.tables.columns.texts.model_files import find_model
from covey.tables.columns.texts.sentence_model import load_model

onnx = pytest.importorskip("onnx")
hub = pytest.importorskip("huggingface_hub")
safetensors = pytest.importorskip("safetensors.numpy")
pytest.importorskip("onnxruntime")
pytest.importorskip("tokenizers")

WORDS = ["[UNK]", "[CLS]", "[SEP]", "query", "refund", "parcel", "login", "late"]
TABLE = np.random.default_rng(0).normal(size=(len(WORDS), 6)).astype(np.float32)
TEXT = "refund late parcel"
TOKENS = TABLE[[1, 4, 7, 5, 2]]
POOLING, MODEL = "1_Pooling/config.json", "config_sentence_transformers.json"
TRANSFORMER, TOKENISER = "sentence_bert_config.json", "tokenizer_config.json"
PROMPT = {"prompts": {"ask": "query "}, "default_prompt_name": "ask"}


def tokeniser():
    flags = dict.fromkeys(["single_word", "lstrip", "rstrip", "normalized"], False)
    return {
        "version": "1.0",
        "truncation": None,
        "padding": None,
        "added_tokens": [
            {"id": at, "content": word, "special": True} | flags
            for at, word in enumerate(WORDS[:3])
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": False,
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 1], "sep": ["[SEP]", 2]},
        "decoder": None,
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": {word: at for at, word in enumerate(WORDS)},
        },
    }


def write_model(folder, configs=None, table=TABLE, external=None, output="last_hidden_state"):
    make = onnx.helper
    graph = make.make_graph(
        [make.make_node("Gather", ["table", "input_ids"], [output])],
        "lookup",
        [make.make_tensor_value_info("input_ids", onnx.TensorProto.INT64, ["texts", "tokens"])],
        [make.make_tensor_value_info(output, onnx.TensorProto.FLOAT, ["texts", "tokens", 6])],
        [onnx.numpy_helper.from_array(table, "table")],
    )
    (folder / "onnx").mkdir(parents=True)
    onnx.save(
        make.make_model(graph, ir_version=8, opset_imports=[make.make_opsetid("", 13)]),
        folder / "onnx/model.onnx",
        save_as_external_data=bool(external),
        location=external,
        size_threshold=0,
    )
    for name, content in {"tokenizer.json": tokeniser(), **(configs or {})}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return folder


def modules(*kinds):
    listed = [
        {"path": f"{at}_{kind}" if at else "", "type": f"sentence_transformers.models.{kind}"}
        for at, kind in enumerate(["Transformer", *kinds])
    ]
    return {"modules.json": listed, POOLING: {"pooling_mode": "mean"}}


def loaded(name):
    return load_model(find_model(str(name), None, download=True))


def vector(name, text=TEXT):
    """A longer text is embedded beside it, so that it is padded."""
    return loaded(name).embed([text, f"{text} login login"])[0]


@pytest.mark.parametrize(
    ("configs", "expected"),
    [
        ({}, TOKENS.mean(axis=0)),
        ({POOLING: {"pooling_mode": "cls"}}, TOKENS[0]),
        ({POOLING: {"pooling_mode_cls_token": True}}, TOKENS[0]),
        ({POOLING: {"pooling_mode_lasttoken": True}}, TOKENS[-1]),
        ({POOLING: {"pooling_mode": "max"}}, TOKENS.max(axis=0)),
        ({POOLING: {"pooling_mode": "mean_sqrt_len_tokens"}}, TOKENS.sum(axis=0) / 5**0.5),
        ({POOLING: {"pooling_mode": "weightedmean"}}, [1, 2, 3, 4, 5] @ TOKENS / 15),
        ({POOLING: {"pooling_mode": ["lasttoken", "cls"]}}, [*TOKENS[-1], *TOKENS[0]]),
        (
            {POOLING: {"pooling_mode_mean_tokens": True, "pooling_mode_cls_token": True}},
            [*TOKENS[0], *TOKENS.mean(axis=0)],
        ),
        ({"config.json": {"architectures": ["Qwen3ForCausalLM"]}}, TOKENS[-1]),
        ({MODEL: {"truncate_dim": 2}}, TOKENS.mean(axis=0)[:2]),
        ({MODEL: PROMPT}, TABLE[[1, 3, 4, 7, 5, 2]].mean(axis=0)),
        ({MODEL: PROMPT | {"default_prompt_name": None}}, TOKENS.mean(axis=0)),
        ({MODEL: PROMPT, POOLING: {"include_prompt": False}}, TOKENS[1:].mean(axis=0)),
        (
            {TOKENISER: {"model_max_length": 3, "truncation_side": "left"}},
            TABLE[[1, 5, 2]].mean(axis=0),
        ),
    ],
)
def test_the_configuration_is_followed(configs, expected, tmp_path):
    np.testing.assert_allclose(vector(write_model(tmp_path, configs)), expected, atol=1e-6)


@pytest.mark.parametrize("file", [TRANSFORMER, TOKENISER, "sentence_roberta_config.json"])
def test_capitals_are_lowered_on_request(file, tmp_path):
    asked = write_model(tmp_path / "asked", {file: {"do_lower_case": True}})
    cased = write_model(tmp_path / "cased")
    np.testing.assert_array_equal(vector(asked, TEXT.upper()), vector(cased))
    assert not np.allclose(vector(cased, TEXT.upper()), vector(cased))


@pytest.mark.parametrize(
    ("own", "tokenisers", "positions", "limit"),
    [
        (None, None, None, 256),
        (None, 512, 514, 512),
        (None, 10**30, 300, 300),
        (128, 512, 512, 128),
        (None, 9000, None, 9000),
    ],
)
def test_texts_are_cut_at_the_models_limit(own, tokenisers, positions, limit, tmp_path):
    configs = {
        TRANSFORMER: {"max_seq_length": own},
        TOKENISER: {"model_max_length": tokenisers},
        "config.json": {"max_position_embeddings": positions},
        POOLING: {"pooling_mode": "mean_sqrt_len_tokens"},
    }
    expected = (TABLE[1] + (limit - 2) * TABLE[7] + TABLE[2]) / limit**0.5
    found = vector(write_model(tmp_path, configs), "late " * 10_000)
    np.testing.assert_allclose(found, expected, rtol=5e-4)


def test_later_modules_run_in_their_order_and_count_in_the_checksum(tmp_path, rng):
    weight, bias = rng.normal(size=(3, 6)), rng.normal(size=3)
    configs = modules("Pooling", "Normalize", "Dense")
    configs["3_Dense/config.json"] = {"activation_function": "torch.nn.modules.activation.Tanh"}
    path = write_model(tmp_path, configs) / "3_Dense/model.safetensors"
    safetensors.save_file({"linear.weight": weight, "linear.bias": bias}, path)
    mean = TOKENS.mean(axis=0)
    expected = np.tanh(weight @ mean / np.linalg.norm(mean) + bias)
    np.testing.assert_allclose(vector(tmp_path), expected, atol=1e-6)
    checksum = loaded(tmp_path).checksum
    safetensors.save_file({"linear.weight": weight}, path)
    assert loaded(tmp_path).checksum != checksum


@pytest.mark.parametrize(
    ("configs", "named"),
    [
        ({POOLING: {"pooling_mode": "median"}}, "median"),
        (modules("Pooling", "LayerNorm"), "LayerNorm"),
        (modules("WeightedLayerPooling", "Pooling"), "WeightedLayerPooling"),
        ({"modules.json": modules("Pooling")["modules.json"]}, POOLING),
        (modules("Pooling", "Dense") | {"2_Dense/config.json": {}}, "2_Dense/model.safetensors"),
        (modules("Pooling", "Dense") | {"2_Dense/config.json": {"use_residual": True}}, "residual"),
        (
            modules("Pooling", "Dense") | {"2_Dense/config.json": {"activation_function": "a.Elu"}},
            "a.Elu",
        ),
        ({MODEL: {"model_type": "SparseEncoder"}}, "SparseEncoder"),
        ({MODEL: {"default_prompt_name": "absent"}}, "absent"),
        ({TRANSFORMER: {"transformer_task": "fill-mask"}}, "fill-mask"),
        ({TRANSFORMER: {"modality_config": {"message": {}}}}, "message"),
        ({"tokenizer.json": []}, "no usable sentence model"),
    ],
)
def test_what_cannot_be_followed_is_refused_by_name(configs, named, tmp_path):
    with pytest.raises(InputError, match=named):
        loaded(write_model(tmp_path, configs))


def test_a_classifier_is_refused(tmp_path):
    with pytest.raises(InputError, match="gives logits"):
        loaded(write_model(tmp_path, output="logits"))


@pytest.mark.parametrize("name", ["model.onnx_data", "Constant_7_attr__value", "long" * 40])
def test_weights_in_another_file_count_in_the_checksum(name, tmp_path):
    one = write_model(tmp_path / "one", external=name)
    other = write_model(tmp_path / "other", table=-TABLE, external=name)
    np.testing.assert_allclose(vector(one), TOKENS.mean(axis=0), atol=1e-6)
    assert loaded(one).checksum != loaded(other).checksum


@pytest.fixture
def failing(tmp_path, monkeypatch):
    """Stands in for the Hub's client. Requests for the names in the returned set fail."""
    configs = {POOLING: {"pooling_mode": "cls"}, "config.json": {}}
    source = write_model(tmp_path / "hub", configs, external="weights.bin")
    names = set()

    def download(model, file, **_):
        cached = tmp_path / "commit" / file
        if not cached.exists():
            if file in names:
                raise OSError("500 Server Error")
            cached.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(source / file, cached)
        return str(cached)

    def listing(model, **_):
        if "listing" in names:
            raise OSError("500 Server Error")
        return [path.relative_to(source).as_posix() for path in source.rglob("*.*")]

    monkeypatch.setattr(hub, "hf_hub_download", download)
    monkeypatch.setattr(hub, "list_repo_files", listing)
    return names


@pytest.mark.slow
@pytest.mark.parametrize("name", ["listing", POOLING, "onnx/weights.bin", "config.json"])
def test_only_a_whole_download_is_used_and_then_needs_no_network(name, failing):
    for failure in (name, "listing"):
        failing.add(failure)
        with pytest.raises(InputError, match="500 Server Error"):
            loaded("acme/model")
    failing.clear()
    np.testing.assert_array_equal(vector("acme/model"), TOKENS[0])
    failing.add("listing")
    np.testing.assert_array_equal(vector("acme/model"), TOKENS[0])


def digest(settings, folder):
    files = folder / "onnx/model.onnx", folder / "tokenizer.json"
    parts = [hashlib.sha256(path.read_bytes()).digest() for path in files]
    return hashlib.sha256(settings.encode() + b"".join(parts)).hexdigest()


def test_the_checksum_that_saved_models_hold_does_not_change(tmp_path):
    settings = (
        '{"bert_normaliser": {}, "layers": [], "lower_case": false, "most_tokens": 256, '
        '"pooling": ["mean"], "pools_prompt": true, "prefers_own_pooling": true, "prompt": "", '
        '"truncation_side": "right", "width": null}'
    )
    assert loaded(write_model(tmp_path)).checksum == digest(settings, tmp_path)


def test_groups_fitted_without_the_full_configuration_keep_their_labels(tmp_path, rng):
    folder, out = write_model(tmp_path / "model"), tmp_path / "out"
    frame = pl.DataFrame({"text": [" ".join(rng.choice(WORDS[3:], 5)) for _ in range(90)]})
    labels = covey.analyze(frame, k=3, text_model=folder, out=out, report=False).labels
    (folder / TOKENISER).write_text('{"model_max_length": 3}')
    with pytest.raises(InputError, match="holds another"):
        covey.load(out).predict(frame)

    saved = json.loads((out / "model.json").read_text())
    (column,) = saved["preparation"]["columns"]
    column["full_configuration"] = False
    column["checksum"] = digest("(256, False)", folder)
    (out / "model.json").write_text(json.dumps(saved))
    for place in (None, folder):
        assert (covey.load(out, text_model=place).predict(frame) == labels).all()
    external = write_model(tmp_path / "external", external="model.onnx_data")
    with pytest.raises(InputError, match=r"does not cover model\.onnx_data"):
        covey.load(out, text_model=external)


@pytest.mark.slow
def test_a_copy_of_the_model_is_used_for_one_run_and_not_saved(tmp_path, rng):
    folder = write_model(tmp_path / "model")
    frame = pl.DataFrame({"text": [" ".join(rng.choice(WORDS[3:], 5)) for _ in range(90)]})
    covey.analyze(frame, k=3, text_model=folder, out=tmp_path / "out", report=False)
    moved = folder.rename(tmp_path / "moved")
    covey.report(tmp_path / "out", frame, text_model=moved).save(tmp_path / "again.json")
    (column,) = json.loads((tmp_path / "again.json").read_text())["preparation"]["columns"]
    assert column["model"] == str(folder)
