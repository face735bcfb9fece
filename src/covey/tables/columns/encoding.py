"""The encoders of a table's columns, side by side, and as a saved model names them."""

import itertools
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.tables.columns.answers import ChoicesEncoder, ScaleEncoder, TickBoxEncoder, YesNoEncoder
from covey.tables.columns.encoders import TYPES, Encoder, Feature
from covey.tables.columns.joint.cycle import CycleEncoder
from covey.tables.columns.joint.place import PlaceEncoder
from covey.tables.columns.joint.series import LevelEncoder, SeriesEncoder
from covey.tables.columns.level_encoders import CategoryEncoder, FlagEncoder, UsualOrNotEncoder
from covey.tables.columns.number_encoders import (
    BlankAsZeroEncoder,
    DateEncoder,
    DurationEncoder,
    NumberEncoder,
)
from covey.tables.columns.texts.text_encoders import SentenceEncoder, WordsEncoder
from covey.tables.columns.vector_encoders import CoordinateEncoder, VectorEncoder
from covey.tables.read.column_types import TypedBatch

# A column gets the first that applies to it. Texts and vectors are found by `subjects` instead,
# and places, cycles and series by `joint.joining`.
ENCODERS: list[type[Encoder]] = [
    DateEncoder,
    DurationEncoder,
    TickBoxEncoder,
    YesNoEncoder,
    FlagEncoder,
    ScaleEncoder,
    ChoicesEncoder,
    CategoryEncoder,
    NumberEncoder,
    BlankAsZeroEncoder,
    UsualOrNotEncoder,
    VectorEncoder,
    CoordinateEncoder,
    WordsEncoder,
    SentenceEncoder,
    PlaceEncoder,
    CycleEncoder,
    SeriesEncoder,
    LevelEncoder,
]


def encoder_from_json(saved: Any) -> Encoder:
    for encoder in ENCODERS:
        same_role = encoder.role == saved["role"] and encoder.variant == saved["variant"]
        if same_role and TYPES.get(saved["kind"]) in encoder.accepts:
            return encoder.from_json(saved)
    raise InputError("a column is not described in full")


@dataclass(frozen=True)
class Encoding:
    """The encoders of several columns, with their features side by side."""

    columns: tuple[Encoder, ...]

    @cached_property
    def parts(self) -> list[Encoder]:
        """An encoder for each of the table's columns that is read."""
        by_name = {part.name: part for column in self.columns for part in column.parts}
        return list(by_name.values())

    @cached_property
    def names(self) -> list[str]:
        """The table's columns that are read. A place or a series reads several."""
        return [part.name for part in self.parts]

    @cached_property
    def features(self) -> list[Feature]:
        return [feature for column in self.columns for feature in column.features]

    @cached_property
    def firsts(self) -> Array:
        """The position of each column's first feature."""
        return np.cumsum([0, *(len(column.features) for column in self.columns)])[:-1]

    def split(self, features: Array) -> list[tuple[Encoder, Array]]:
        """Return each encoder with its share of an array that has an entry for each feature."""
        borders = itertools.pairwise([*self.firsts.tolist(), len(features)])
        shares = (features[first:stop] for first, stop in borders)
        return list(zip(self.columns, shares, strict=True))

    def __call__(self, batch: TypedBatch) -> Array:
        """Return the features (n, f). One that is not finite is missing."""

        def is_plain(column: Encoder) -> bool:
            return column.unchanged and column.name not in batch.cells

        blocks = []
        # Neighbouring columns of plain numbers are taken together, which is far quicker.
        for unchanged, neighbours in itertools.groupby(self.columns, is_plain):
            if unchanged:
                blocks.append(batch.matrix([column.name for column in neighbours]))
            else:
                blocks += [column.encode(batch) for column in neighbours]
        if len(blocks) == 1:
            return blocks[0]
        return np.hstack([np.empty((len(batch), 0)), *blocks])
