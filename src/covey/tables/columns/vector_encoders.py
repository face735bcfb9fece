"""Embeddings: features that mean something only together, as a direction."""

import re
from abc import abstractmethod
from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.base import read_only
from covey.engine.sources.memory import as_plain, working_dtype
from covey.engine.sources.sphere import at_unit_length
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.number_encoders import NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler
from covey.tables.read.column_types import ColumnType, Numbers, TypedBatch, Vectors
from covey.tables.read.limits import MAX_COLUMNS
from covey.tables.read.profiling import TableProfile
from covey.tables.read.type_choice import WantedType
from covey.tables.read.vectors import LEAST_WIDTH, VECTOR_NAME, vector_rows

_ROUNDING = 0.01  # of a length of 1: more than float16 or three decimals lose
# Models give 300 numbers (word2vec, GloVe), or a multiple of 128 from 384 up.
_WORD_VECTOR_WIDTH, _WIDTH_STEP, _LEAST_MODEL_WIDTH = 300, 128, 384
_LOOKED_AT, _LEAST_OF_A_SIGN, _MOST_CORRELATION = 1000, 1 / 3, 0.1  # judgements
_NUMBERED = re.compile(r"(.*?)\d+")


def directions(rows: Array) -> Array:
    """Return the rows at length 1, as float32. One that is zero or not all finite becomes NaN."""
    unit, lengths = at_unit_length(read_only(as_plain(rows, working_dtype(rows.dtype), threads=1)))
    if not lengths.all():
        unit = np.where(lengths[:, None] > 0, unit, np.nan)
    return unit.astype(np.float32, copy=False)


@dataclass(frozen=True)
class EmbeddingEncoder(Encoder):
    """Gives each cell a point of length 1."""

    width: int = 0

    embedded = True
    directional = True
    needs: ClassVar[Literal["vector", "text", "known words"]]  # for a cell to have a point

    @abstractmethod
    def embed(self, batch: TypedBatch) -> Array:
        """Return the points (n, width), of any length."""

    def encode(self, batch: TypedBatch) -> Array:
        return directions(self.embed(batch))

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(self, None, part) for part in range(self.width)]

    @property
    def keeps_numbers(self) -> bool:
        return False

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Beside other columns, the features together vary as much as one standardised number."""
        known = features[:, np.isfinite(features[0])].astype(np.float64)
        if not known.size:
            raise InputError(
                f"No row of {profile.table.name} has a usable {self.role} in {self.name!r}."
            )
        spread = float(np.sqrt(known.var(axis=1).sum())) or 1.0
        return [Scaler(mean, -2.0, 2.0, mean, spread) for mean in known.mean(axis=1).tolist()]

    @property
    def why_missing(self) -> Note:
        return notes.NoValue(self.name, self.needs)

    def centre(self, means: Array) -> None:
        return None

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        return notes.Filled("mean")

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        raise TypeError("No rule is made of an embedding's features.")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"width": self.width}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        if not 0 < (width := int(saved["width"])) <= MAX_COLUMNS:
            raise InputError("a column is not described in full")
        return replace(super().from_json(saved), width=width)


class VectorEncoder(EmbeddingEncoder):
    role = "vector"
    accepts = (Vectors,)
    needs = "vector"

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        read_as = column.profile.types[column.name]
        assert isinstance(read_as, Vectors)
        return cls(column.name, Vectors, width=read_as.width)

    @property
    def wanted_type(self) -> WantedType:
        return Vectors(self.width)

    def embed(self, batch: TypedBatch) -> Array:
        return vector_rows(batch.cells[self.name])

    def is_empty(self, batch: TypedBatch) -> bool:
        return bool(np.isnan(self.embed(batch)).all())


@dataclass(frozen=True)
class CoordinateEncoder(NumberEncoder):
    """One of the columns that a vector is spread over."""

    among: int = 1  # so many columns

    role = "vector"
    variant = "coordinate"
    embedded = True
    directional = True
    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers,)

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        return cls(column.name, Numbers)

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Beside other columns, they together vary as much as one standardised number."""
        (alone,) = super().scalers(features, profile)
        return [replace(alone, scale=alone.scale * self.among**0.5)]

    @property
    def why_missing(self) -> Note:
        return notes.NoValue(None, "vector")


def _is_from_a_model(rows: Array) -> bool:
    """Return whether rows have a model's width, and signs in no order, unlike a signal."""
    width = rows.shape[1]
    if width != _WORD_VECTOR_WIDTH and (width % _WIDTH_STEP or width < _LEAST_MODEL_WIDTH):
        return False
    signs = np.sign(rows)
    rarer_sign = np.minimum((signs > 0).mean(axis=1), (signs < 0).mean(axis=1))
    with_next = (signs[:, 1:] * signs[:, :-1]).mean()
    return bool(np.median(rarer_sign) > _LEAST_OF_A_SIGN and abs(with_next) < _MOST_CORRELATION)


def vector_columns(profile: TableProfile, names: list[str]) -> list[str]:
    """Return the numbered columns whose rows are embeddings, by their name, length or look."""
    by_stem = defaultdict(list)
    for name in names:
        if isinstance(profile.types.get(name), Numbers) and (match := _NUMBERED.fullmatch(name)):
            by_stem[match[1]].append(name)
    block: list[str] = max(by_stem.values(), key=len, default=[])
    if len(block) < LEAST_WIDTH:
        return []
    if VECTOR_NAME.search(block[0]):
        return block
    rows = profile.typed_sample.matrix(block)
    with np.errstate(over="ignore"):
        lengths = np.linalg.norm(rows, axis=1)
    rows = rows[lengths > 0]
    lengths = lengths[lengths > 0]
    if len(rows) and _is_from_a_model(rows[:: 1 + len(rows) // _LOOKED_AT]):
        return block
    # Rows of a single 1 among zeros have that length too, and are a category.
    dense = 2 * np.count_nonzero(rows) > len(lengths) * len(block)
    at_length_one = (abs(lengths - 1) < _ROUNDING).all()
    return block if dense and at_length_one else []
