"""model.json: a table model as plain data. docs/formats.md lists its keys."""

import importlib.metadata
import io
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from covey.engine.methods.model import model_from_json
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation
from covey.tables.model.baseline import Baseline
from covey.tables.model.labels import NOISE_GROUP
from covey.tables.model.names import Names
from covey.tables.model.notes import GroupsMerged, GroupSplit, PersonsEdit, StoredNote
from covey.tables.model.table_model import Provenance, TableModel
from covey.tables.render.fit_notes import fit_sentence
from covey.tables.spec import Spec
from covey.tables.store.folder import recover
from covey.tables.store.migrations import FORMAT_VERSION, up_to_date
from covey.wording import redacted

MODEL_FILE = "model.json"
_FORMAT = "covey-model"


def _edit_to_json(edit: PersonsEdit) -> dict[str, Any]:
    if isinstance(edit, GroupsMerged):
        return {"merged": edit.groups}
    return {"split": edit.group, "into": edit.parts}


def _edit_from_json(saved: Any) -> PersonsEdit:
    if "merged" in saved:
        return GroupsMerged(tuple(map(int, saved["merged"])))
    return GroupSplit(int(saved["split"]), int(saved["into"]))


def _to_json(model: TableModel) -> dict[str, Any]:
    provenance = model.provenance
    return {
        "format": _FORMAT,
        "format_version": FORMAT_VERSION,
        "covey_version": importlib.metadata.version("covey"),
        "command": provenance.command,
        "inputs": provenance.inputs,
        "options": provenance.spec.to_record(),
        "method": provenance.method,
        "trained_rows": provenance.trained_rows,
        "notes": [fit_sentence(note) for note in provenance.notes],
        "history": [_edit_to_json(edit) for edit in model.history],
        "merged_singles": model.merged_singles,
        **model.names.to_json(),
        "preparation": model.preparation.to_json(),
        "clusters": model.clusters.to_json(),
        "numbers": model.numbers.tolist(),
        "baseline": model.fitted_rows.to_json(),
    }


def _text(saved: Any) -> str:
    if not (isinstance(saved, str) and saved.encode()):
        raise InputError("its record of the fit is not text")
    return saved


def _provenance_from_json(saved: Any) -> Provenance:
    trained_rows = saved["trained_rows"]
    return Provenance(
        Spec.from_record(dict(saved["options"])),
        tuple(map(str, saved["inputs"])),
        _text(saved["command"]),
        _text(saved["method"]),
        None if trained_rows is None else int(trained_rows),
        tuple(StoredNote(_text(words)) for words in saved["notes"]),
    )


def _from_json(saved: Any) -> TableModel:
    preparation = Preparation.from_json(saved["preparation"])
    clusters = model_from_json(saved["clusters"])
    names = Names.from_json(saved)
    k = len(names.groups)
    group_numbers = numbers(saved["numbers"], clusters.n_clusters)
    has_every_group = set(group_numbers) - {NOISE_GROUP} == set(range(k))
    if not has_every_group or clusters.n_columns != len(preparation.names):
        raise InputError("its groups, names and columns do not match")
    return TableModel(
        preparation,
        clusters,
        group_numbers.astype(np.int32),
        names,
        _provenance_from_json(saved),
        Baseline.from_json(saved["baseline"], preparation, k),
        tuple(map(_edit_from_json, saved["history"])),
        int(saved["merged_singles"]),
    )


def _json_pieces(value: Any) -> Iterator[str]:
    """`json.dumps` of a whole wide model would take several times the size of its text."""
    if isinstance(value, dict) and value:
        for at, (key, item) in enumerate(value.items()):
            yield ", " if at else "{"
            yield f"{json.dumps(key)}: "
            yield from _json_pieces(item)
        yield "}"
    elif isinstance(value, list) and value and isinstance(value[0], list):
        for at, row in enumerate(value):
            yield ", " if at else "["
            yield json.dumps(row, allow_nan=False)
        yield "]"
    else:
        yield json.dumps(value, allow_nan=False)


def model_bytes(model: TableModel, earlier: bytes | None = None) -> bytes:
    """Return the file, with a line for each key. Keys that a person added to `earlier` are kept."""
    saved = _to_json(model)
    if earlier:
        saved = json.loads(earlier) | saved
    text = io.BytesIO()
    for at, (key, value) in enumerate(saved.items()):
        text.write(b",\n" if at else b"{\n")
        text.write(f"{json.dumps(key)}: ".encode())
        text.writelines(piece.encode() for piece in _json_pieces(value))
    text.write(b"\n}\n")
    return text.getvalue()


def model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def _read_json(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            # A large table, named by mistake, should not be read in full.
            saved = json.load(file) if b"{" in file.peek()[:64] else None
    except FileNotFoundError:
        raise FileNotFoundError(redacted(f"No such model: {path}")) from None
    except (ValueError, RecursionError):
        raise InputError(f"{path} is damaged, or is not a covey model: it is not JSON.") from None
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise InputError(f"{path} is not a covey model. Name the {MODEL_FILE} that covey wrote.")
    return saved


def read_model(path: Path) -> TableModel:
    """Read a model from its file, or from the folder that holds it."""
    path = model_path(path)
    saved = _read_json(path)
    version = saved.get("format_version")
    if not isinstance(version, int) or version < 1:
        raise InputError(f"{path} is damaged: its format version is unknown.")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path} has format version {version}, which is newer than this covey reads "
            f"({FORMAT_VERSION}). Upgrade covey."
        )
    try:
        return _from_json(up_to_date(saved, version))
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
        raise InputError(f"{path} is damaged: {cause}.") from None


def load_model(path: Path) -> TableModel:
    """Read a model, after making its folder whole in case a run was killed there."""
    recover(model_path(path).parent)
    return read_model(path)
