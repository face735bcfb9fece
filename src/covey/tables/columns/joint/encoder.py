"""What the encoders of places, cycles and series share.

Each of the table's columns keeps its own role, and an encoder that reads its numbers. A joint
encoder has those as its parts, and gives the features that are fitted on in their place.
"""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from covey.engine.arrays import Array
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.answers import ScaleEncoder
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.number_encoders import BlankAsZeroEncoder, DurationEncoder, NumberEncoder
from covey.tables.columns.people import People
from covey.tables.columns.scaling import Scaler
from covey.tables.read.column_types import ColumnType, Durations, Numbers, TypedBatch
from covey.tables.read.profiling import TableProfile


def part_for(column: ColumnSample) -> Encoder:
    """Return the encoder that reads the numbers of one column of a joint."""
    if column.read_as is Durations:
        return DurationEncoder.fit(column, People(column.profile))
    part = NumberEncoder.fit(column, People(column.profile))
    assert isinstance(part, NumberEncoder)
    # In a period when only one person bought, the mean size would be that person's amount.
    return replace(part, magnitude=0.0)


def _part_from_json(saved: Any) -> Encoder:
    if saved["kind"] == "word":
        return ScaleEncoder.from_json(saved)
    if saved["kind"] == "duration":
        return DurationEncoder.from_json(saved)
    if saved["variant"] == BlankAsZeroEncoder.variant:
        return BlankAsZeroEncoder.from_json(saved)
    return NumberEncoder.from_json(saved)


@dataclass(frozen=True)
class JointEncoder(Encoder):
    """Gives each row a point, from its numbers in one or more of the table's columns."""

    members: tuple[Encoder, ...] = ()

    accepts: ClassVar[tuple[type[ColumnType], ...]] = (Numbers,)
    embedded = True

    @classmethod
    def find(cls, columns: Sequence[ColumnSample]) -> Iterator[Self]:
        """Yield those that are declared or recognised among these columns."""
        return iter(())

    @classmethod
    def fit(cls, column: ColumnSample, people: People) -> Encoder:
        raise TypeError("A joint encoder comes from `find`, which is given all the columns.")

    @property
    def parts(self) -> tuple[Encoder, ...]:
        return self.members

    @property
    def part_roles(self) -> list[str]:
        """The role of each part, as `--role` and a codebook spell it."""
        return [self.role] * len(self.members)

    @property
    @abstractmethod
    def width(self) -> int:
        """The number of features."""

    @property
    @abstractmethod
    def bound(self) -> float:
        """A size that no feature can exceed."""

    @cached_property
    def features(self) -> list[Feature]:
        return [Feature(self, None, at) for at in range(self.width)]

    def values(self, batch: TypedBatch) -> Array:
        """Return the numbers (n, parts) as the table has them. One that is missing is NaN."""
        if not all(part.unchanged for part in self.members):
            return np.hstack([part.encode(batch) for part in self.members], dtype=np.float64)
        # Plain numbers are taken together, which is far quicker.
        values = batch.matrix([part.name for part in self.members]).astype(np.float64)
        values[np.isinf(values)] = np.nan
        return values

    def scalers(self, features: Array, profile: TableProfile) -> list[Scaler]:
        """Together the features vary as much as one standardised number.

        They share one scale and are never clipped, since either would distort their distances.
        """
        known = features[:, np.isfinite(features[0])]
        if not known.size:
            raise InputError(f"No row of {profile.table.name} has a {self.role} in {self.name}.")
        spread = float(np.sqrt(known.var(axis=1).sum()))
        if spread < 1e-12 * self.bound:  # The rows differ only by rounding.
            spread = self.bound
        return [
            Scaler(mean, -self.bound, self.bound, mean, spread, from_donors=True)
            for mean in known.mean(axis=1).tolist()
        ]

    def adapted(self, profile: TableProfile) -> Self:
        return replace(self, members=tuple(part.adapted(profile) for part in self.members))

    def renamed(self, names: Mapping[str, str]) -> Self:
        members = tuple(part.renamed(names) for part in self.members)
        return replace(super().renamed(names), members=members)

    @property
    def keeps_numbers(self) -> bool:
        return False

    def is_empty(self, batch: TypedBatch) -> bool:
        return bool(np.isnan(self.encode(batch)).all())

    def centre(self, means: Array) -> float | None:
        return None

    def remarks(self) -> list[Note]:
        return list(dict.fromkeys(note for part in self.members for note in part.remarks()))

    def filling(self, scaler: Scaler, imputed: bool) -> Note:
        return notes.Filled("donors" if imputed else "mean")

    def condition(self, level: str | None, bounds: dict[bool, float], lowest: float) -> Note:
        raise TypeError("No rule is made of features that mean nothing one by one.")

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"parts": [part.to_json() for part in self.members]}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        members = tuple(map(_part_from_json, saved["parts"]))
        encoder = replace(super().from_json(saved), members=members)
        if not members or len(encoder.part_roles) != len(members):
            raise InputError("a column is not described in full")
        return encoder
