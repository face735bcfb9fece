"""Running a sentence model that has ONNX weights, to the vectors of sentence-transformers."""

import functools
import hashlib
import json
import threading
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.progress import SILENT, Progress
from covey.errors import InputError
from covey.tables.columns.texts.cache import EmbeddingCache
from covey.tables.columns.texts.model_files import TOKENISER, ModelFiles, external_data, find_model
from covey.tables.columns.texts.model_layers import Dense, pool
from covey.tables.columns.texts.model_settings import Settings, basic_settings, full_settings
from covey.thread_limit import thread_count

__all__ = ["SentenceModel", "find_model", "load_model"]

_BATCH = 32  # texts, as in sentence-transformers
_BATCH_TOKENS = 8192  # Long texts go in smaller batches, since attention takes much memory.
_POOLED_OUTPUT = "sentence_embedding"


def _tokeniser(described: dict[str, Any], settings: Settings) -> Any:
    """Settings go into the JSON, since tokenizers 1.0 changed the calls that set them."""
    from tokenizers import Tokenizer

    normaliser = described.get("normalizer")
    if normaliser and normaliser["type"] == "BertNormalizer":
        normaliser = normaliser | settings.bert_normaliser
    if settings.lower_case:
        steps = [{"type": "Lowercase"}, normaliser] if normaliser else [{"type": "Lowercase"}]
        normaliser = {"type": "Sequence", "normalizers": steps}
    truncation = {
        "max_length": settings.most_tokens,
        "direction": settings.truncation_side.title(),
        "strategy": "LongestFirst",
        "stride": 0,
    }
    changes = {"normalizer": normaliser, "truncation": truncation, "padding": None}
    tokeniser = Tokenizer.from_str(json.dumps(described | changes))
    # From 1.0 on, only a compiled tokenizer encodes. transformers requires an earlier version.
    return tokeniser.compile() if hasattr(tokeniser, "compile") else tokeniser


def _session(weights: Path) -> Any:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count()
    return onnxruntime.InferenceSession(str(weights), options, providers=["CPUExecutionProvider"])


def _checksum(settings: str, paths: list[Path]) -> str:
    digest = hashlib.sha256(settings.encode())
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


class SentenceModel:
    """Turns texts into vectors. Its checksum covers the settings and files that decide them."""

    def __init__(self, files: ModelFiles, full_configuration: bool) -> None:
        assert files.weights
        self._settings = full_settings(files) if full_configuration else basic_settings(files)
        settings = self._settings
        described = files.read(TOKENISER)
        self._tokeniser = _tokeniser(described, settings)
        self._skipped = self._unpooled_tokens(described)
        self._session = _session(files.weights)
        self._output = self._wanted_output()
        self._steps = [layer.load(files.folder) for layer in settings.layers]
        self._dense = [layer for layer in settings.layers if isinstance(layer, Dense)]

        external = external_data(files.weights)
        paths = [files.weights, files.folder / TOKENISER, *external]
        paths += [files.folder / layer.file for layer in self._dense]
        if full_configuration:
            self.checksum = _checksum(json.dumps(asdict(settings), sort_keys=True), paths)
        elif external:
            raise InputError(
                f"the saved checksum does not cover {external[0].name}, so fit the groups again"
            )
        else:
            first_token = settings.pooling == ("cls",)
            self.checksum = _checksum(repr((settings.most_tokens, first_token)), paths)
        self.width: int = self._run([self._tokens("text")]).shape[1]
        self._lock = threading.Lock()
        self._cache = EmbeddingCache(self.width)

    def _tokens(self, text: str) -> list[int]:
        return list(self._tokeniser.encode(self._settings.prompt + text).ids)

    def _unpooled_tokens(self, described: dict[str, Any]) -> int:
        """Return how many tokens at the start of each text are left out of the pooling."""
        if self._settings.pools_prompt or not self._settings.prompt:
            return 0
        prompt = self._tokens("")
        special = {token["id"] for token in described["added_tokens"] if token["special"]}
        # A closing token, such as [SEP], comes after the text and not after the prompt.
        return len(prompt) - 1 if prompt[-1] in special else len(prompt)

    def _wanted_output(self) -> str:
        outputs: list[str] = [output.name for output in self._session.get_outputs()]
        if _POOLED_OUTPUT in outputs and self._settings.prefers_own_pooling:
            return _POOLED_OUTPUT
        wanted = next((name for name in outputs if name != _POOLED_OUTPUT), _POOLED_OUTPUT)
        if wanted == "logits":
            raise InputError("it gives logits, as a classifier does, and no embeddings")
        return wanted

    def _transform(self, texts: list[list[int]]) -> Array:
        """Return the graph's output. Padding is on the right, where it moves no token."""
        ids = np.zeros((len(texts), max(1, *map(len, texts))), np.int64)
        mask = np.zeros_like(ids)
        for at, tokens in enumerate(texts):
            ids[at, : len(tokens)] = tokens
            mask[at, : len(tokens)] = 1
        offered = {
            "input_ids": ids,
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(ids),
            "position_ids": np.indices(ids.shape, np.int64)[1],
        }
        taken = {each.name for each in self._session.get_inputs()}
        if unknown := taken - offered.keys():
            raise InputError(f"it takes the input {min(unknown)}, which no text gives")
        try:
            (states,) = self._session.run([self._output], {name: offered[name] for name in taken})
        except Exception as error:  # ONNX Runtime's errors have no class in common.
            raise InputError(
                f"The sentence model failed on a text of {ids.shape[1]} tokens: {error}"
            ) from None
        return np.asarray(states, np.float32)

    def _run(self, texts: list[list[int]]) -> Array:
        states = self._transform(texts)
        if states.ndim == 2:
            if self._dense or self._skipped:
                raise InputError(
                    "its ONNX graph pools by itself, so covey cannot follow a Dense module or "
                    "include_prompt"
                )
            vectors = states
        else:
            unpadded = [own[: len(tokens)] for own, tokens in zip(states, texts, strict=True)]
            pooled = [pool(own, self._settings.pooling, self._skipped) for own in unpadded]
            vectors = np.stack(pooled)
        for step in self._steps:
            vectors = step(vectors)
        return vectors[:, : self._settings.width]

    def _embed_batch(self, texts: list[str]) -> Array:
        tokens = list(map(self._tokens, texts))
        size = max(1, _BATCH_TOKENS // max(1, *map(len, tokens)))
        starts = range(0, len(tokens), size)
        return np.concatenate([self._run(tokens[start : start + size]) for start in starts])

    def embed(self, texts: list[str], progress: Progress = SILENT) -> Array:
        shown = 0

        def embed_new(new: list[str]) -> Array:
            nonlocal shown
            shown = len(new)
            vectors = np.empty((len(new), self.width), np.float32)
            # Texts of like length need little padding.
            order = sorted(range(len(new)), key=lambda at: len(new[at]))
            for first in range(0, len(new), _BATCH):
                batch = order[first : first + _BATCH]
                vectors[batch] = self._embed_batch([new[at] for at in batch])
                progress.rows(len(batch))
            return vectors

        with self._lock:  # The model uses every core by itself.
            vectors = self._cache.vectors(texts, embed_new)
        progress.rows(len(texts) - shown)
        return vectors


@functools.lru_cache(2)
def _loaded(files: ModelFiles, full_configuration: bool, stamp: object) -> SentenceModel:
    try:
        return SentenceModel(files, full_configuration)
    except Exception as error:  # None of the libraries has a narrower class for a damaged file.
        raise InputError(f"{files.folder} holds no usable sentence model: {error}") from None


def load_model(files: ModelFiles, full_configuration: bool = True) -> SentenceModel:
    """Load the model once for each process, unless its files change."""
    return _loaded(files, full_configuration, files.stamp())
