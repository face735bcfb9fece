"""What a result is the result of, so that a run replaces only its own earlier one."""

import contextlib
import hashlib
import os
import re
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from covey.engine.sources.budget import Budget
from covey.tables.model.table_model import TableModel
from covey.tables.read.examples import write_iris
from covey.tables.read.locations import Location
from covey.tables.read.table import Table, open_table
from covey.tables.read.versions import TableVersion
from covey.tables.spec import ReadOptions
from covey.wording import split_url, without_credentials

# The parts of a signed URL's query that change with each signing, at Amazon, Google and Azure.
_SIGNATURE = re.compile(
    r"(?i)(?<=[?&])(x-amz-[^=]*|x-goog-[^=]*|signature|expires|sig|s[et])=[^&]*"
)
EXAMPLE = ["--example", "iris"]  # the arguments that name the built-in table


def _digest(*parts: object) -> str:
    """A manifest may be handed on with its folder, so an origin spells out no path."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]


def seen_from(folder: Path, path: str | Path) -> str:
    """Return the path relative to the folder, so that a project can be moved whole."""
    try:
        return Path(os.path.relpath(os.path.realpath(path), folder.resolve())).as_posix()
    except ValueError:  # On Windows, it is on another drive.
        return os.path.realpath(path)


def _is_pipe(argument: str) -> bool:
    return argument == "-" or (os.path.exists(argument) and Path(argument).is_fifo())


def _name(argument: str, folder: Path) -> str:
    if "://" in argument:
        place, query = split_url(argument)
        return _SIGNATURE.sub("", f"{place}?{query}") if query else place
    return seen_from(folder, argument)


def _content_digest(location: Location) -> str:
    content: Any
    with location.open(seekable=False) as content:
        return hashlib.file_digest(content, "sha256").hexdigest()


@dataclass(frozen=True)
class Input:
    """A table that a command was given, as it was when it was opened."""

    arguments: Sequence[str]  # that name the table
    version: TableVersion

    @classmethod
    def of(cls, arguments: Sequence[str], table: Table) -> "Input":
        """A frame has no arguments, and commands show a placeholder for it."""
        return cls(arguments or ["FILE"], TableVersion.of(table))

    @property
    def table(self) -> Table:
        return self.version.table

    @property
    def locations(self) -> list[Location]:
        return [file.location for file in self.table.files]

    def origin(self, folder: Path, *more: object) -> str:
        """Return the digest by which the folder's manifest knows this input.

        A file is known by its path, even after an edit. A frame or a pipe is known by its content.
        """
        table = self.table
        if table.format == "frame":
            return _digest(table.schema.names, self.version.marks, *more)
        if any(map(_is_pipe, self.arguments)):
            names = list(map(_content_digest, self.locations))
        else:
            names = sorted(_name(argument, folder) for argument in self.arguments)
        return _digest(names, table.options.sheet, *more)

    def recorded_in(self, model: TableModel) -> TableModel:
        """Return the model with this as the table that its later edits are to read again."""
        inputs = tuple(map(without_credentials, self.arguments))
        spec = replace(model.spec, reading=self.table.options)
        return replace(model, provenance=replace(model.provenance, spec=spec, inputs=inputs))

    def is_named_by(self, named: Sequence[str]) -> bool:
        """Return whether these arguments, typed in an unknown folder, may name this input."""
        given = list(map(without_credentials, self.arguments))
        return len(named) == len(given) and all(map(_same_path, named, given))


@contextlib.contextmanager
def opened(arguments: list[str], options: ReadOptions, budget: Budget) -> Iterator[Input]:
    """Open the table that a command's arguments name."""
    if arguments != EXAMPLE:
        yield Input.of(arguments, open_table(arguments, options, budget=budget))
        return
    with tempfile.TemporaryDirectory() as folder:
        table = open_table(write_iris(Path(folder)), options)
        (file,) = table.files
        named = replace(file, location=replace(file.location, name="iris.csv"))
        yield Input.of(arguments, replace(table, files=[named]))


def _same_path(then: str, now: str) -> bool:
    if os.path.exists(then) and os.path.exists(now):
        return os.path.samefile(then, now)
    parts = Path(then).parts
    return then == now or Path(now).absolute().parts[-len(parts) :] == parts
