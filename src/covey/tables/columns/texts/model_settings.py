"""Reading a sentence model's configuration as sentence-transformers does.

Whatever changes the vectors is either followed or refused by name.
"""

from dataclasses import dataclass, field
from typing import Any, NoReturn

from covey.errors import InputError
from covey.tables.columns.texts.model_files import ModelFiles
from covey.tables.columns.texts.model_layers import ACTIVATIONS, POOLINGS, Dense, Normalize

_MOST_TOKENS = 256  # if the model does not say: the limit that all-MiniLM-L6-v2 states
_NO_LIMIT = 10**20  # transformers writes a larger number for a tokenizer that has no limit
_USUAL_POOLING = "1_Pooling"
# The older way to name the modes. Their vectors are joined in this order.
_POOLING_FLAGS = {
    "pooling_mode_cls_token": "cls",
    "pooling_mode_max_tokens": "max",
    "pooling_mode_mean_tokens": "mean",
    "pooling_mode_mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "pooling_mode_weightedmean_tokens": "weightedmean",
    "pooling_mode_lasttoken": "lasttoken",
}
# Settings that are followed only if they are empty or have the value given here.
_PLAIN_MODEL = {"model_type": "SentenceTransformer"}
_PLAIN_TRANSFORMER = {
    "transformer_task": "feature-extraction",
    "module_output_name": "token_embeddings",
    "modality_config": {"text": {"method": "forward", "method_output_name": "last_hidden_state"}},
    "processing_kwargs": None,
    "processor_kwargs": None,
    "tokenizer_args": None,
    "tokenizer_name_or_path": None,
    "query_expansion": None,
}
_PLAIN_LAYER = {
    "module_input_name": "sentence_embedding",
    "module_output_name": "sentence_embedding",
    "use_residual": None,
}
# BERT's tokenizer takes these from tokenizer_config.json, whatever tokenizer.json says.
_BERT_NORMALISER = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}


@dataclass(frozen=True)
class Settings:
    """Everything but the files that decides a text's vector."""

    most_tokens: int
    pooling: tuple[str, ...]
    prefers_own_pooling: bool = True  # Use the graph's output "sentence_embedding" if it has one.
    truncation_side: str = "right"
    lower_case: bool = False
    bert_normaliser: dict[str, Any] = field(default_factory=dict)
    prompt: str = ""
    pools_prompt: bool = True
    layers: tuple[Dense | Normalize, ...] = ()
    width: int | None = None  # Vectors are cut to this many numbers.


def _refuse(what: str) -> NoReturn:
    raise InputError(f"its configuration asks for {what}, which covey cannot follow")


def _require_plain(config: dict[str, Any], plain: dict[str, Any]) -> None:
    for key, value in plain.items():
        if config.get(key) and config[key] != value:
            _refuse(f"{key} = {config[key]!r}")


def _required(files: ModelFiles, name: str) -> str:
    if not (files.folder / name).exists():
        raise InputError(f"modules.json calls for {name}, which is missing")
    return name


def _kind(module: dict[str, Any]) -> str:
    """Return the class's name. sentence-transformers has moved its classes between versions."""
    name: str = module["type"]
    return name.rpartition(".")[2] if name.startswith("sentence_transformers.") else name


def _layer(files: ModelFiles, module: dict[str, Any]) -> Dense | Normalize:
    config_name = f"{module['path']}/config.json"
    config = files.read(config_name)
    _require_plain(config, _PLAIN_LAYER)
    if _kind(module) == "Normalize":
        return Normalize()
    if _kind(module) != "Dense":
        _refuse(f"the module {module['type']} after pooling")
    _required(files, config_name)
    activation = config.get("activation_function", "torch.nn.Tanh")
    name = activation.rpartition(".")[2]
    if not activation.startswith("torch.") or name not in ACTIVATIONS:
        _refuse(f"the activation {activation}")
    return Dense(_required(files, f"{module['path']}/model.safetensors"), name)


def _pooling_config(files: ModelFiles, modules: list[dict[str, Any]]) -> Any:
    if not modules:
        return files.read(f"{_USUAL_POOLING}/config.json")
    if list(map(_kind, modules[:2])) != ["Transformer", "Pooling"]:
        _refuse("the modules " + ", ".join(map(_kind, modules)))
    if modules[0]["path"]:
        _refuse(f"a transformer in the subfolder {modules[0]['path']}")
    return files.read(_required(files, f"{modules[1]['path']}/config.json"))


def _pooling_modes(pooling: dict[str, Any], architecture: dict[str, Any]) -> tuple[str, ...]:
    if not pooling:
        name = (architecture.get("architectures") or [""])[0]
        is_causal = name.endswith("ForCausalLM") and architecture.get("is_causal", True)
        return ("lasttoken",) if is_causal else ("mean",)
    flagged = [mode for flag, mode in _POOLING_FLAGS.items() if pooling.get(flag)]
    named = pooling.get("pooling_mode") or flagged or "mean"
    modes = (named,) if isinstance(named, str) else tuple(named)
    for mode in modes:
        if mode not in POOLINGS:
            _refuse(f"the pooling mode {mode!r}")
    return modes


def _transformer_config(files: ModelFiles) -> Any:
    """Early models named this file after their architecture."""
    others = sorted(path.name for path in files.folder.glob("sentence_*_config.json"))
    configs = map(files.read, ["sentence_bert_config.json", *others])
    return next(filter(None, configs), {})


def _most_tokens(tokeniser: dict[str, Any], architecture: dict[str, Any]) -> int:
    limits = tokeniser.get("model_max_length"), architecture.get("max_position_embeddings")
    stated = [int(limit) for limit in limits if limit and 0 < limit < _NO_LIMIT]
    return min(stated, default=_MOST_TOKENS)


def _default_prompt(model: dict[str, Any]) -> str:
    name, prompts = model.get("default_prompt_name"), model.get("prompts") or {}
    if name is None:
        return ""
    if name not in prompts:
        raise InputError(f"its default prompt {name!r} is not among its prompts")
    return prompts[name] or ""


def full_settings(files: ModelFiles) -> Settings:
    """Return the settings under which sentence-transformers would encode a text."""
    model = files.read("config_sentence_transformers.json")
    transformer = _transformer_config(files)
    tokeniser = files.read("tokenizer_config.json")
    architecture = files.read("config.json")
    modules = files.read("modules.json") or []
    _require_plain(model, _PLAIN_MODEL)
    _require_plain(transformer, _PLAIN_TRANSFORMER)
    pooling = _pooling_config(files, modules)
    return Settings(
        most_tokens=transformer.get("max_seq_length") or _most_tokens(tokeniser, architecture),
        pooling=_pooling_modes(pooling, architecture),
        prefers_own_pooling=not modules,
        truncation_side=tokeniser.get("truncation_side", "right"),
        lower_case=bool(transformer.get("do_lower_case")),
        bert_normaliser={
            name: tokeniser[key] for key, name in _BERT_NORMALISER.items() if key in tokeniser
        },
        prompt=_default_prompt(model),
        pools_prompt=pooling.get("include_prompt", True),
        layers=tuple(_layer(files, module) for module in modules[2:]),
        width=model.get("truncate_dim"),
    )


def basic_settings(files: ModelFiles) -> Settings:
    """Return only a limit and first-token or mean pooling, for groups that were fitted so."""
    most_tokens = files.read("sentence_bert_config.json").get("max_seq_length") or _MOST_TOKENS
    first_token = files.read(f"{_USUAL_POOLING}/config.json").get("pooling_mode_cls_token")
    return Settings(most_tokens, ("cls",) if first_token else ("mean",))
