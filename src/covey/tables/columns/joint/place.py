"""A latitude and a longitude as one place, with distances on the globe."""

import functools
import operator
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.globe import EARTH_RADIUS_KM, to_places, to_unit_vectors
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables import vocabulary
from covey.tables.columns.column_sample import ColumnSample
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.joint.encoder import JointEncoder, part_for
from covey.tables.columns.names import name_words
from covey.tables.read.column_types import Numbers, TypedBatch
from covey.tables.read.coordinates import DEGREE
from covey.tables.read.profiling import TableProfile
from covey.wording import listed, number_text, option

# In degrees. Some maps count longitudes from 0 to 360.
_LIMITS = {"latitude": (-90, 90), "longitude": (-180, 360)}
# Judgements.
_MOSTLY = 0.8  # of the rows
_NEARLY_ALL = 0.95
_REGION = 30  # degrees from its middle, where laying it flat stretches it by 5% one way
_OPEN_SEA = 4  # degrees around 0, 0, within which there is no land
_CENTRED = 0.2  # of the rows, by which those above 0 and those below it differ


def on_globe(degrees: Array) -> Array:
    """Return the unit vectors (n, 3) of latitudes and longitudes (n, 2)."""
    return to_unit_vectors(np.radians(degrees))


def mean_place(degrees: Array, weights: Array | None = None) -> Array:
    """Return the latitude and longitude (2,) of the mean of some places on the sphere."""
    mean = np.average(on_globe(degrees), axis=0, weights=weights)
    return np.degrees(to_places(mean[None]))[0]


def is_placeholder(degrees: Array) -> Array:
    """Return which rows are at exactly 0, 0, which programs write for a place that they lack."""
    return (degrees == 0).all(axis=1)


def _is_impossible(degrees: Array) -> Array:
    lowest, highest = np.array(list(_LIMITS.values())).T
    return (degrees < lowest) | (degrees > highest)


def _look_like_places(degrees: Array, is_doubtful: bool) -> bool:
    """Return whether most rows are on the globe, in either order, and away from 0, 0.

    What is lateral goes left as often as right, whereas few tables are centred on the equator.
    """
    degrees = degrees[np.isfinite(degrees).all(axis=1) & ~is_placeholder(degrees)]
    if len(np.unique(degrees[:, 0])) < 3:
        return False
    is_possible = ~_is_impossible(degrees).any(axis=1)
    is_possible |= ~_is_impossible(degrees[:, ::-1]).any(axis=1)
    is_at_sea = (np.abs(degrees) < _OPEN_SEA).all(axis=1)
    is_centred = abs(np.sign(degrees[:, 0]).mean()) < _CENTRED
    if is_doubtful and is_centred:
        return False
    return bool(is_possible.mean() >= _MOSTLY and is_at_sea.mean() < _MOSTLY)


def may_be_lateral(name: str) -> bool:
    """Return whether the name could be that of a sideways speed or force, as lat_accel is."""
    words = name_words(name)
    return "lat" in words and len(words) > 1


def _role_and_stem(column: ColumnSample) -> tuple[str | None, tuple[str, ...]]:
    """Return which coordinate a column may be, and its other words, as "pickup" in pickup_lat."""
    words = column.name_words
    role = column.declared.role
    stem = list(words)
    if not role and vocabulary.NAMES["not_degrees"].intersection(words):
        return None, ()
    for coordinate in _LIMITS:
        if own := vocabulary.NAMES[coordinate].intersection(words):
            stem = [word for word in stem if word not in own]
            role = role or coordinate
    return role, tuple(stem)


def _pairs(columns: Sequence[ColumnSample]) -> Iterator[tuple[ColumnSample, ColumnSample]]:
    """Pair the columns by their names' other words, and any declared ones left in their order."""
    by_stem: dict[tuple[str, ...], dict[str, ColumnSample]] = defaultdict(dict)
    for column in columns:
        role, stem = _role_and_stem(column)
        if role in _LIMITS and column.read_as is Numbers:
            by_stem[stem].setdefault(role, column)
    pairs = [(own["latitude"], own["longitude"]) for own in by_stem.values() if len(own) == 2]
    yield from pairs

    left = [column for column in columns if not any(column in pair for pair in pairs)]
    latitudes = [column for column in left if column.declared.role == "latitude"]
    longitudes = [column for column in left if column.declared.role == "longitude"]
    if len(latitudes) != len(longitudes):
        names = listed([repr(column.name) for column in latitudes + longitudes])
        raise InputError(
            f"A place needs both a latitude and a longitude, which {names} cannot give. "
            f"Name the other with {option('role')}, or give the role 'number'."
        )
    yield from zip(latitudes, longitudes, strict=True)


def _coordinate(column: ColumnSample) -> Encoder:
    """Return an encoder that also reads 74.0 W, as a later table may write it."""
    return replace(part_for(column), spelling=Numbers(unit=DEGREE))


@dataclass(frozen=True)
class _Impossible:
    """The first impossible coordinate in some consecutive rows, if they have one."""

    n_rows: int
    row: int | None = None
    degrees: Array | None = None  # (2,) of that row

    @classmethod
    def among(cls, place: "PlaceEncoder", batch: TypedBatch) -> Self:
        degrees = place.values(batch)
        rows = np.flatnonzero(_is_impossible(degrees).any(axis=1))
        return cls(len(batch), int(rows[0]), degrees[rows[0]]) if len(rows) else cls(len(batch))

    def __add__(self, later: Self) -> Self:
        n_rows = self.n_rows + later.n_rows
        if self.row is not None or later.row is None:
            return replace(self, n_rows=n_rows)
        return replace(later, n_rows=n_rows, row=self.n_rows + later.row)


@dataclass(frozen=True)
class PlaceEncoder(JointEncoder):
    """The features are km to the east and to the north of the `origin` and, in space, above it.

    In space, two rows are as far apart as the straight line through the globe is long, which grows
    with their distance over its surface. Most tables cover one region, which is laid flat instead,
    since methods that look at shapes would cut a slightly curved sheet into flat pieces. The
    projection is the azimuthal equidistant one, and stretches nothing by over 0.5% within 1,000 km.
    """

    origin: tuple[float, float] = (0.0, 0.0)  # near the mean place, in degrees
    in_space: bool = False

    role = "place"

    @classmethod
    def find(cls, columns: Sequence[ColumnSample]) -> Iterator[Self]:
        for latitude, longitude in _pairs(columns):
            degrees = np.column_stack([latitude.values, longitude.values])
            is_declared = latitude.declared.role or longitude.declared.role
            if not (is_declared or _look_like_places(degrees, may_be_lateral(latitude.name))):
                continue
            members = (_coordinate(latitude), _coordinate(longitude))
            place = cls(f"{latitude.name}, {longitude.name}", Numbers, members=members)
            place.require_possible(latitude.profile)
            known = place.places(latitude.profile.typed_sample)
            known = known[np.isfinite(known[:, 0])]
            if len(known):
                origin = mean_place(known).round(2)
                is_near = on_globe(known) @ on_globe(origin[None])[0] > np.cos(np.radians(_REGION))
                in_space = bool(is_near.mean() < _NEARLY_ALL)
                place = replace(place, origin=tuple(origin.tolist()), in_space=in_space)
            yield place

    def _first_impossible(self, profile: TableProfile) -> _Impossible:
        """Only a table whose extremes are out of range is searched, which takes one pass."""
        names = [part.name for part in self.members]
        extents = [profile.ranges[name] for name in names]
        extremes = np.array([(each.low, each.high) for each in extents]).T
        if not _is_impossible(extremes).any():
            return _Impossible(profile.n_rows)
        search = functools.partial(_Impossible.among, self)
        return profile.rows(names).reduce(search, operator.add)

    def require_possible(self, profile: TableProfile) -> None:
        """Refuse a table with a coordinate that is not on the globe, and name its cell."""
        found = self._first_impossible(profile)
        if found.row is None or found.degrees is None:
            return
        latitude, longitude = (part.name for part in self.members)
        at = int(_is_impossible(found.degrees).argmax())
        name = self.members[at].name
        value = number_text(found.degrees[at])
        role = self.part_roles[at]
        lowest, highest = _LIMITS[role]
        advice = f"Mend it, or take it for missing with {option('missing', f'{name}={value}')}."
        if not _is_impossible(found.degrees[::-1]).any():
            advice = f"Are {latitude!r} and {longitude!r} swapped there?"
            if _is_impossible(self.values(profile.typed_sample))[:, 0].mean() > 1 - _MOSTLY:
                swapped = option("role", f"{latitude}=longitude,{longitude}=latitude")
                advice = f"If the columns are swapped, exchange their names, or fit with {swapped}."
        raise InputError(
            f"Row {profile.table.row_in_files(found.row) + 1:,} of {profile.table.name} has "
            f"{value} in {name!r}, but a {role} lies from {lowest} to {highest}. {advice}"
        )

    def adapted(self, profile: TableProfile) -> Self:
        adapted = super().adapted(profile)
        adapted.require_possible(profile)
        return adapted

    @property
    def stem(self) -> str:
        """What tells it from a row's other places, as "pickup" does."""
        words = name_words(self.members[0].name)
        others = [word for word in words if word not in vocabulary.NAMES["latitude"]]
        return " ".join(others) or self.name

    @property
    def part_roles(self) -> list[str]:
        return list(_LIMITS)

    @property
    def width(self) -> int:
        return 3 if self.in_space else 2

    @property
    def bound(self) -> float:
        return 3.2 * EARTH_RADIUS_KM

    @cached_property
    def _axes(self) -> Array:
        """The unit vectors (3, 3) that point east, north and up at the origin."""
        latitude, longitude = self.origin
        return on_globe(np.array([(0, longitude + 90), (latitude + 90, longitude), self.origin]))

    def places(self, batch: TypedBatch) -> Array:
        """Return the latitudes and longitudes (n, 2), with NaN for both where a row has none."""
        degrees = self.values(batch)
        degrees[np.isnan(degrees).any(axis=1) | is_placeholder(degrees)] = np.nan
        return degrees

    def encode(self, batch: TypedBatch) -> Array:
        vectors = on_globe(self.places(batch))
        # Unlike a matrix product, this rounds a row alike in a batch of any length.
        east, north, up = np.einsum("ij,kj->ki", vectors, self._axes)
        if self.in_space:
            return EARTH_RADIUS_KM * np.column_stack([east, north, up - 1])
        distances = EARTH_RADIUS_KM * np.arctan2(np.hypot(east, north), up)
        bearings = np.arctan2(east, north)
        return np.column_stack([distances * np.sin(bearings), distances * np.cos(bearings)])

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"origin": self.origin, "in_space": self.in_space}

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        latitude, longitude = numbers(saved["origin"], 2).tolist()
        encoder = super().from_json(saved)
        return replace(encoder, origin=(latitude, longitude), in_space=bool(saved["in_space"]))
