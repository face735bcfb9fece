"""model.json: all that labelling new rows takes, as plain data."""

import importlib.metadata
import io
import json
import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from covey.engine.methods.model import model_from_json
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation, from_format_1
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.names import NameCheck
from covey.tables.model.baseline import Baseline
from covey.tables.model.lineage import Generation, Successors
from covey.tables.model.recipe import Recipe
from covey.tables.model.table_model import NOISE_GROUP, TableModel
from covey.tables.store.folder import recover
from covey.wording import redacted

MODEL_FILE = "model.json"
_FORMAT, _VERSION = "covey-model", 2


@dataclass(frozen=True)
class SavedModel:
    table_model: TableModel
    names: tuple[str, ...]
    renamed: tuple[int, ...]  # the groups that a person has named
    baseline: Baseline
    method: str
    command: str
    trained_rows: int | None = None  # that the fit was made on, which may be a sample
    notes: tuple[str, ...] = ()  # of the fit
    options: Recipe | None = None  # Earlier models have only their command.
    history: tuple[str, ...] = ()  # each merge and split, in words
    unnamed: tuple[int, ...] = ()  # groups that those made, until they are described
    merged_singles: int = 0  # groups of one row that were merged; the fit still has their centres
    lineage: tuple[Generation, ...] = ()  # the groups before each edit or renaming, oldest first
    # Not saved: a person's names in the models that this one was made from, and so may replace.
    former_names: frozenset[str] = frozenset()

    @property
    def recipe(self) -> Recipe:
        return self.options or Recipe.from_command(self.command)

    @property
    def given_names(self) -> frozenset[str]:
        return frozenset(self.names[number] for number in self.renamed)

    def group(self, number: object) -> int:
        if not (isinstance(number, Integral) and 0 <= int(number) < len(self.names)):
            raise InputError(f"There is no group {number!r}. They are 0 to {len(self.names) - 1}.")
        return int(number)

    @property
    def generations(self) -> tuple[Generation, ...]:
        """Every set of groups that the model has had. The present one is last."""
        return (*self.lineage, Generation.of(self.names))

    def lineage_after(self, edit: Successors) -> tuple[Generation, ...]:
        return tuple(generation.followed_by(edit) for generation in self.generations)

    def _called(self, names: Sequence[str]) -> "SavedModel":
        """Return the model with other names, and with a record of those that tables may hold."""
        if tuple(names) == self.names or not all(self.names):
            return replace(self, names=tuple(names))
        return replace(self, names=tuple(names), lineage=self.generations)

    def with_names(self, given: Mapping[int, str]) -> "SavedModel":
        names = list(self.names)
        for number, name in given.items():
            self.group(number)
            if not (name.strip() and name.isprintable()):
                raise InputError(f"A name is one line of text, not {name[:40]!r}.")
            names[number] = name.strip()
        if twice := [name for name in map(names.__getitem__, given) if names.count(name) > 1]:
            raise InputError(f"Two groups would be called {twice[0]!r}.")
        renamed = tuple(sorted({*self.renamed, *map(int, given)}))
        return replace(
            self._called(names),
            renamed=renamed,
            unnamed=tuple(number for number in self.unnamed if number not in given),
            former_names=self.former_names | self.given_names,
        )

    def with_found_names(self, found: Sequence[str]) -> "SavedModel":
        """Of the names that a description found, those of the groups that have none yet."""
        names = list(self.names)
        for number in self.unnamed:
            taken = found[number] in names[:number] + names[number + 1 :]
            names[number] = f"{found[number]} ({number})" if taken else found[number]
        return replace(self._called(names), unnamed=())

    def naming(self, findings: Findings) -> Findings:
        """A name that covey gave to other rows, or beside other groups, is checked anew."""
        check = NameCheck(findings.profile)

        def named(group: Group, name: str) -> Group:
            if group.number in self.renamed or findings.text:  # Keywords claim no figure.
                return replace(group, name=name, name_fits=True)
            if name == group.name:
                return group
            return replace(group, name=name, name_fits=check.fits(name, group.number))

        groups = zip(findings.groups, self.names, strict=True)
        return replace(findings, groups=[named(group, name) for group, name in groups])

    def preparing_by(self, preparation: Preparation) -> "SavedModel":
        return replace(self, table_model=replace(self.table_model, preparation=preparation))

    def with_text_model(self, model: str | os.PathLike[str] | None) -> "SavedModel":
        name = None if model is None else os.fspath(model)
        return self.preparing_by(self.table_model.preparation.with_text_model(name))

    def _steps(self) -> list[Any]:
        """What makes the groups: the preparation, the fit, and each edit."""
        preparation, model = self.table_model.preparation.to_json(), self.table_model.editable
        keys = ("name", "role", "levels")  # Format 1 said less about how cells are read.
        columns = [[column[key] for key in keys] for column in preparation["columns"]]
        return [
            preparation | {"as_shown": True, "columns": columns},
            model.fitted.to_json() | {"kind": None},  # Medoids may be saved as centres.
            *(edit.to_json() for edit in model.edits),
        ]

    def same_groups(self, other: "SavedModel") -> bool:
        return self._steps() == other._steps()

    def is_edit_of(self, other: "SavedModel") -> bool:
        """Whether merges and splits led from that model to this one."""
        theirs = other._steps()
        return len(self.history) > len(other.history) and self._steps()[: len(theirs)] == theirs

    def _names(self) -> dict[str, Any]:
        names = {"names": self.names, "renamed": self.renamed, "unnamed": self.unnamed}
        lineage = [generation.to_json() for generation in self.lineage]
        return names | ({"lineage": lineage} if lineage else {})

    def _to_json(self) -> dict[str, Any]:
        table_model = self.table_model
        return {
            "format": _FORMAT,
            "format_version": _VERSION,
            "covey_version": importlib.metadata.version("covey"),
            "command": self.command,
            "options": self.options and self.options.to_json(),
            "method": self.method,
            "trained_rows": self.trained_rows,
            "notes": self.notes,
            "history": self.history,
            "merged_singles": self.merged_singles,
            **self._names(),
            "preparation": table_model.preparation.to_json(),
            "clusters": table_model.model.to_json(),
            "numbers": table_model.numbers.tolist(),
            "baseline": self.baseline.to_json(),
        }

    def to_bytes(self) -> bytes:
        return _as_lines(self._to_json())

    def written_into(self, content: bytes) -> bytes:
        """The file that this model was made from, with all that did not change as it was."""
        earlier = json.loads(content)
        if len(earlier.get("history", ())) < len(self.history):
            return _as_lines(earlier | self._to_json())
        options = {"options": self.options.to_json()} if self.options else {}
        return _as_lines(earlier | self._names() | options)

    @property
    def rows_held(self) -> int:
        """The middle of a group of one is a row too."""
        singles = int((self.baseline.sizes == 1).sum()) + self.merged_singles
        return max(self.table_model.model.rows_held, singles)


def _json_pieces(value: Any) -> Iterator[str]:
    """`json.dumps` of a whole wide model would take several times the size of its text."""
    if isinstance(value, dict):
        for at, (key, item) in enumerate(value.items()):
            yield f"{', ' if at else '{'}{json.dumps(key)}: "
            yield from _json_pieces(item)
        yield "}" if value else "{}"
    elif isinstance(value, list) and value and isinstance(value[0], list):
        for at, row in enumerate(value):
            yield (", " if at else "[") + json.dumps(row, allow_nan=False)
        yield "]"
    else:
        yield json.dumps(value, allow_nan=False)


def _as_lines(saved: dict[str, Any]) -> bytes:
    text = io.BytesIO()
    for at, (key, value) in enumerate(saved.items()):
        text.write(((",\n" if at else "{\n") + f"{json.dumps(key)}: ").encode())
        text.writelines(map(str.encode, _json_pieces(value)))
    text.write(b"\n}\n")
    return text.getvalue()


def model_path(path: Path) -> Path:
    return path / MODEL_FILE if path.is_dir() else path


def _from_json(saved: Any) -> SavedModel:
    preparation = Preparation.from_json(saved["preparation"])
    model = model_from_json(saved["clusters"])
    names, order = saved["names"], numbers(saved["numbers"], model.n_clusters)
    history, unnamed = tuple(saved.get("history", ())), tuple(saved.get("unnamed", ()))
    notes, trained = tuple(saved.get("notes", ())), saved.get("trained_rows")
    texts = [*names, *history, *notes, saved["method"], saved["command"]]
    listed = [*saved["renamed"], *unnamed]
    if not (
        isinstance(names, list)
        and all(isinstance(text, str) and text.encode() for text in texts)
        and set(order) - {NOISE_GROUP} == set(range(len(names)))
        and all(type(number) is int and number in range(len(names)) for number in listed)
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
        None if trained is None else int(trained),
        notes,
        Recipe.from_json(saved["options"]) if saved.get("options") else None,
        history,
        unnamed,
        int(saved.get("merged_singles", 0)),
        tuple(Generation.from_json(each, len(names)) for each in saved.get("lineage", ())),
    )


def read_model(path: Path) -> SavedModel:
    """From the file, or from the folder that holds it."""
    path = model_path(path)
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
