"""Running a sentence model that has ONNX weights, from a folder or from the Hugging Face Hub."""

import functools
import hashlib
import json
import threading
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array
from covey.prepare.texts.cache import EmbeddingCache
from covey.progress import SILENT, Progress
from covey.thread_limit import thread_count
from covey.wording import option

_WEIGHTS = "onnx/model.onnx", "model.onnx"
_TOKENISER, _POOLING, _SETTINGS = (
    "tokenizer.json",
    "1_Pooling/config.json",
    "sentence_bert_config.json",
)
_MOST_TOKENS = 256  # if the model does not say: the limit that all-MiniLM-L6-v2 states
_BATCH = 32  # texts, as in sentence-transformers


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    revision: str | None  # the Hub's commit; None for a folder of the user's own

    @property
    def weights(self) -> Path | None:
        return next(
            (self.folder / name for name in _WEIGHTS if (self.folder / name).exists()), None
        )

    def settings(self, name: str) -> dict[str, Any]:
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}


def _require_runtime() -> None:
    try:
        import huggingface_hub  # noqa: F401
        import onnxruntime  # noqa: F401
        import tokenizers  # noqa: F401
    except ImportError:
        raise ImportError(
            f"{option('text_model')} needs ONNX Runtime. Install covey with its [text] extra."
        ) from None


def _from_hub(name: str, revision: str | None, download: bool) -> ModelFiles:
    from huggingface_hub import hf_hub_download

    def fetch(file: str) -> Path:
        return Path(hf_hub_download(name, file, revision=revision, local_files_only=not download))

    try:
        folder = fetch(_TOKENISER).parent
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        if not download:
            cause = f"To download it, or to say where it is, give {option('text_model')}."
        raise InputError(f"The sentence model {name!r} is not to be had. {cause}") from None
    files, revision = ModelFiles(folder, folder.name), folder.name
    for file in (_POOLING, _SETTINGS, *_WEIGHTS):
        try:
            fetch(file)
        except OSError:
            continue  # Each is optional, and missing weights are reported later.
        if file in _WEIGHTS:
            break
    return files


def find_model(name: str, revision: str | None, download: bool) -> ModelFiles:
    _require_runtime()
    is_folder = Path(name).is_dir()
    files = ModelFiles(Path(name), None) if is_folder else _from_hub(name, revision, download)
    if files.weights is None or not (files.folder / _TOKENISER).exists():
        raise InputError(
            f"The sentence model {name!r} needs {_WEIGHTS[0]} and {_TOKENISER}, and one was not "
            "found. Name a model with ONNX weights, such as Xenova/all-MiniLM-L6-v2."
        )
    return files


class SentenceModel:
    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        assert files.weights
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = thread_count()
        try:
            self._tokeniser = Tokenizer.from_file(str(files.folder / _TOKENISER)).compile()
            self._session = onnxruntime.InferenceSession(
                str(files.weights), options, providers=["CPUExecutionProvider"]
            )
            longest = files.settings(_SETTINGS).get("max_seq_length") or _MOST_TOKENS
            self._first_token = bool(files.settings(_POOLING).get("pooling_mode_cls_token"))
        except Exception as error:  # Neither library has a narrower class for a damaged file.
            raise InputError(f"{files.folder} holds no usable sentence model: {error}") from None
        self._truncation = Truncation(longest)
        digest = hashlib.sha256(repr((longest, self._first_token)).encode())
        for path in (files.weights, files.folder / _TOKENISER):
            with path.open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        self.checksum = digest.hexdigest()
        self.width = self._run(["text"]).shape[1]
        self._lock, self._cache = threading.Lock(), EmbeddingCache(self.width)

    def _run(self, texts: list[str]) -> Array:
        tokens = [
            self._tokeniser.encode(text, padding=None, truncation=self._truncation).ids
            for text in texts
        ]
        ids, mask = np.zeros((2, len(texts), max(map(len, tokens))), np.int64)
        for at, own in enumerate(tokens):
            ids[at, : len(own)], mask[at, : len(own)] = own, 1
        offered = {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}
        taken = {each.name for each in self._session.get_inputs()}
        if not taken <= offered.keys():
            raise InputError(
                f"The model is no sentence model: it takes {', '.join(sorted(taken))}."
            )
        outputs = [each.name for each in self._session.get_outputs()]
        wanted = "sentence_embedding" if "sentence_embedding" in outputs else outputs[0]
        (states,) = self._session.run([wanted], {name: offered[name] for name in taken})
        if states.ndim == 2:
            return states
        if self._first_token:
            return states[:, 0]
        return (states * mask[:, :, None]).sum(axis=1) / mask.sum(axis=1, keepdims=True)

    def embed(self, texts: list[str], progress: Progress = SILENT) -> Array:
        shown = 0

        def embed_new(new: list[str]) -> Array:
            nonlocal shown
            vectors, shown = np.empty((len(new), self.width), np.float32), len(new)
            # Texts of like length need little padding.
            order = sorted(range(len(new)), key=lambda at: len(new[at]))
            for first in range(0, len(new), _BATCH):
                batch = order[first : first + _BATCH]
                vectors[batch] = self._run([new[at] for at in batch])
                progress.rows(len(batch))
            return vectors

        with self._lock:  # The model uses every core by itself.
            vectors = self._cache.vectors(texts, embed_new)
        progress.rows(len(texts) - shown)
        return vectors


@functools.lru_cache(2)
def _loaded(files: ModelFiles, stamp: object) -> SentenceModel:
    return SentenceModel(files)


def load_model(files: ModelFiles) -> SentenceModel:
    """Once for each process, unless the files change."""
    paths = (files.folder / name for name in (*_WEIGHTS, _TOKENISER, _POOLING, _SETTINGS))
    stamps = (path.stat() for path in paths if path.exists())
    return _loaded(files, tuple((stamp.st_size, stamp.st_mtime_ns) for stamp in stamps))
