"""Finding the files of a sentence model, in a folder or on the Hugging Face Hub."""

import json
import mmap
import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from covey.errors import InputError
from covey.wording import option

TOKENISER = "tokenizer.json"
_WEIGHTS = "onnx/model.onnx", "model.onnx"
_TRANSFORMER_CONFIG = "config.json"
_CONFIGURATION = (
    "modules.json",
    "config_sentence_transformers.json",
    "sentence_*_config.json",
    "tokenizer_config.json",
    "*/config.json",
    "*Dense*/model.safetensors",
)
# An ONNX file is a protocol buffer. A tensor that is stored in another file has an entry whose key
# (field 1) is "location". Its value (field 2) is a length of one or two bytes, and the file's name.
_LOCATION = re.compile(rb"\x0a\x08location\x12([\x80-\xff]?[\x00-\x7f])")


@dataclass(frozen=True)
class ModelFiles:
    folder: Path
    revision: str | None  # the Hub's commit; None for a folder of the user's own

    @property
    def weights(self) -> Path | None:
        paths = (self.folder / name for name in _WEIGHTS)
        return next((path for path in paths if path.exists()), None)

    def read(self, name: str) -> Any:
        """Return the content of a JSON file, or an empty dictionary if there is no such file."""
        path = self.folder / name
        return json.loads(path.read_bytes()) if path.exists() else {}

    def stamp(self) -> tuple[tuple[Path, int, int], ...]:
        """Return a value that changes when one of the model's files does."""
        patterns = TOKENISER, _TRANSFORMER_CONFIG, *_CONFIGURATION, "model.onnx*", "onnx/*"
        paths = sorted(path for pattern in patterns for path in self.folder.glob(pattern))
        stats = ((path, path.stat()) for path in paths if path.exists())
        return tuple((path, stat.st_size, stat.st_mtime_ns) for path, stat in stats)


def external_data(weights: Path) -> list[Path]:
    """Return the other files that an ONNX file keeps tensors in, as one over 2 GB must."""
    if not weights.stat().st_size:  # An empty file cannot be mapped.
        return []
    names = set()
    with weights.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as graph:
        for entry in _LOCATION.finditer(graph):
            length = sum((byte & 0x7F) << (7 * at) for at, byte in enumerate(entry[1]))
            names.add(graph[entry.end() : entry.end() + length].decode(errors="replace"))
    return [weights.parent / name for name in sorted(names)]


def _require_runtime() -> None:
    try:
        import huggingface_hub  # noqa: F401
        import onnxruntime  # noqa: F401
        import safetensors  # noqa: F401
        import tokenizers  # noqa: F401
    except ImportError as error:
        raise ImportError(
            f"{option('text_model')} needs {error.name}. Install covey with its [text] extra."
        ) from None


def _download_the_rest(name: str, files: ModelFiles) -> None:
    """Download what the Hub lists, so that a failed request never passes for an absent file."""
    from huggingface_hub import hf_hub_download, list_repo_files

    try:
        listed = list_repo_files(name, revision=files.revision)
    except Exception:
        # This file is downloaded last, so with it the cache holds the whole model.
        if (files.folder / _TRANSFORMER_CONFIG).exists() and files.weights:
            return
        raise

    def fetch(*patterns: str) -> None:
        for file in listed:
            if any(fnmatchcase(file, pattern) for pattern in patterns):
                hf_hub_download(name, file, revision=files.revision)

    weights = next((file for file in _WEIGHTS if file in listed), None)
    if weights is None:
        return
    fetch(*_CONFIGURATION)
    fetch(weights)
    external = external_data(files.folder / weights)
    fetch(*(file for file in listed if files.folder / file in external))
    fetch(_TRANSFORMER_CONFIG)


def _from_hub(name: str, revision: str | None, download: bool) -> ModelFiles:
    from huggingface_hub import hf_hub_download

    try:
        tokeniser = hf_hub_download(
            name, TOKENISER, revision=revision, local_files_only=not download
        )
        folder = Path(tokeniser).parent  # The cache names it after the commit.
        files = ModelFiles(folder, folder.name)
        if download:
            _download_the_rest(name, files)
    except Exception as error:  # Each version of the client raises its own HTTP library's errors.
        cause = str(error).strip().partition("\n")[0]
        if not download:
            cause = f"To download it, or to say where it is, give {option('text_model')}."
        raise InputError(f"The sentence model {name!r} is not to be had. {cause}") from None
    return files


def find_model(name: str, revision: str | None, download: bool) -> ModelFiles:
    """Return the files of the model in this folder, or of this name on the Hub."""
    _require_runtime()
    is_folder = Path(name).is_dir()
    files = ModelFiles(Path(name), None) if is_folder else _from_hub(name, revision, download)
    if files.weights is None or not (files.folder / TOKENISER).exists():
        raise InputError(
            f"The sentence model {name!r} needs {_WEIGHTS[0]} and {TOKENISER}, and one was not "
            "found. Name a model with ONNX weights, such as Xenova/all-MiniLM-L6-v2."
        )
    return files
