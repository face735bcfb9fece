"""model.json: all that labelling new rows takes, as plain data."""

import importlib.metadata
import json
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from covey.analysis.baseline import Baseline
from covey.analysis.table_model import NOISE_GROUP, TableModel
from covey.errors import InputError
from covey.io.folder import recover
from covey.methods.model import model_from_json
from covey.prepare.preparation import Preparation, from_format_1
from covey.stored import numbers

MODEL_FILE = "model.json"
_FORMAT, _VERSION = "covey-model", 2
_LONGEST_NAME = 200  # characters; a judgement


@dataclass(frozen=True)
class SavedModel:
    table_model: TableModel
    names: tuple[str, ...]
    renamed: tuple[int, ...]  # the groups that a person has named
    baseline: Baseline
    method: str
    command: str

    def with_names(self, given: Mapping[int, str]) -> "SavedModel":
        names = list(self.names)
        for number, name in given.items():
            if number not in range(len(names)):
                raise InputError(f"There is no group {number!r}. They are 0 to {len(names) - 1}.")
            if not (0 < len(name.strip()) <= _LONGEST_NAME and name.isprintable()):
                raise InputError(
                    f"A name is one line of 1 to {_LONGEST_NAME} characters, not {name[:40]!r}."
                )
            names[number] = name.strip()
        if twice := [name for name in map(names.__getitem__, given) if names.count(name) > 1]:
            raise InputError(f"Two groups would be called {twice[0]!r}.")
        renamed = tuple(sorted({*self.renamed, *map(int, given)}))
        return replace(self, names=tuple(names), renamed=renamed)

    def with_text_model(self, model: str | None) -> "SavedModel":
        preparation = self.table_model.preparation.with_text_model(model)
        return replace(self, table_model=replace(self.table_model, preparation=preparation))

    def _groups(self) -> dict[str, Any]:
        table_model = self.table_model
        return {
            "preparation": table_model.preparation.to_json(),
            "clusters": table_model.model.to_json(),
            "numbers": table_model.numbers.tolist(),
        }

    def same_groups(self, other: "SavedModel") -> bool:
        ours, theirs = self._groups(), other._groups()
        ours["clusters"]["kind"] = theirs["clusters"]["kind"]  # Medoids may be saved as centres.
        for groups in (ours, theirs):  # Format 1 said less about how cells are read.
            groups["preparation"] |= {"as_shown": True}
            columns = groups["preparation"]["columns"]
            columns[:] = [[column[key] for key in ("name", "role", "levels")] for column in columns]
        return ours == theirs

    def to_bytes(self) -> bytes:
        saved = {
            "format": _FORMAT,
            "format_version": _VERSION,
            "covey_version": importlib.metadata.version("covey"),
            "command": self.command,
            "method": self.method,
            "names": self.names,
            "renamed": self.renamed,
            **self._groups(),
            "baseline": self.baseline.to_json(),
        }
        return _as_lines(saved)

    def names_in(self, content: bytes) -> bytes:
        """A model's file with these names, and all else as it was."""
        return _as_lines(json.loads(content) | {"names": self.names, "renamed": self.renamed})

    @property
    def rows_held(self) -> int:
        """The middle of a group of one is a row too."""
        return max(self.table_model.model.rows_held, int((self.baseline.sizes == 1).sum()))


def _as_lines(saved: dict[str, Any]) -> bytes:
    lines = (f"{json.dumps(k)}: {json.dumps(v, allow_nan=False)}" for k, v in saved.items())
    return ("{\n" + ",\n".join(lines) + "\n}\n").encode()


def model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def _from_json(saved: Any) -> SavedModel:
    preparation, model = (
        Preparation.from_json(saved["preparation"]),
        model_from_json(saved["clusters"]),
    )
    names, order = saved["names"], numbers(saved["numbers"], model.n_clusters)
    texts = [*names, saved["method"], saved["command"]]
    if not (
        isinstance(names, list)
        and all(isinstance(text, str) and text.encode() for text in texts)
        and set(order) - {NOISE_GROUP} == set(range(len(names)))
        and all(type(number) is int and number in range(len(names)) for number in saved["renamed"])
        and model.n_columns == len(preparation.names)
    ):
        raise InputError("its groups, names and columns do not match")
    return SavedModel(
        TableModel(preparation, model, order.astype(np.int32)),
        tuple(names),
        tuple(saved["renamed"]),
        Baseline.from_json(saved["baseline"], preparation, len(names)),
        saved["method"],
        saved["command"],
    )


def read_model(path: Path) -> SavedModel:
    """From the file, or from the folder that holds it."""
    path = model_path(path)
    try:
        with path.open("rb") as file:
            # A large table, named by mistake, should not be read in full.
            saved = json.load(file) if b"{" in file.peek()[:64] else None
    except FileNotFoundError:
        raise FileNotFoundError(f"No such model: {path}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a covey model: it is not JSON.") from None
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise InputError(f"{path} is not a covey model. Name the {MODEL_FILE} that covey wrote.")
    version = saved.get("format_version")
    if isinstance(version, int) and version > _VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this covey reads "
            f"({_VERSION}). Upgrade covey."
        )
    try:
        if version == 1:
            saved["preparation"] = from_format_1(saved["preparation"])
        elif version != _VERSION:
            raise InputError("its format version is unknown")
        return _from_json(saved)
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}.") from None


def load_model(path: Path) -> SavedModel:
    """For a reader that does not hold the folder, which a killed run may have left half changed."""
    recover(model_path(path).parent)
    return read_model(path)
