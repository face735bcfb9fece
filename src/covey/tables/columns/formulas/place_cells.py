"""Deriving a latitude and a longitude from a column that has both in each cell."""

from collections.abc import Iterator
from dataclasses import replace

import polars as pl
import pyarrow as pa

from covey.tables import vocabulary
from covey.tables.columns.formulas.sql import COORDINATES, quoted
from covey.tables.columns.names import coordinates_named, matches, name_words
from covey.tables.read.arrow import as_text, is_text
from covey.tables.read.coordinates import MARKED, places_in
from covey.tables.read.numbers import is_missing
from covey.tables.read.table import Table
from covey.tables.spec import ColumnOptions

# Judgements.
_CELLS = 200  # that are looked at
_MOSTLY = 0.9  # of them
_FINE = r"\.\d{3}"  # Few other pairs of numbers are written so finely.
_TWO_PARTS = r"\d\.\d.*[,;\s].*\d\.\d|\d.*[NS].*\d.*[EW]|\d.*[EW].*\d.*[NS]|(?i:POINT)"


def _functions_for(name: str) -> tuple[str, ...]:
    """Return the functions that give the latitude and the longitude. In lon_lat they swap."""
    is_reversed = coordinates_named(name) == ["longitude", "latitude"]
    return COORDINATES[::-1] if is_reversed else COORDINATES


def _holds_places(name: str, cells: pl.Series) -> bool:
    """A pair of plain, short numbers may as well be a range, and so needs a name that tells."""
    cells = cells.filter(~is_missing(cells))
    is_named = coordinates_named(name) or vocabulary.NAMES["place"].intersection(name_words(name))
    is_telling = cells.str.contains(f"{MARKED}|{_FINE}") | bool(is_named)
    latitudes, longitudes = places_in(cells).select(_functions_for(name))
    is_place = (latitudes.abs() <= 90) & longitudes.is_between(-180, 360) & is_telling
    return bool(is_place.sum() > _MOSTLY * len(cells))


def _columns_of_places(table: Table) -> Iterator[str]:
    names = [field.name for field in table.schema if is_text(field.type)]
    if not names:
        return
    rows = table.first_rows(names)[:_CELLS]
    # One search of all the cells rules nearly every column out, however many there are.
    cells = pl.Series(pa.concat_arrays([as_text(column) for column in rows.columns]))
    has_pairs = cells.str.contains(_TWO_PARTS).reshape((len(names), -1)).arr.any()
    for name, is_possible in zip(names, has_pairs, strict=True):
        if is_possible and _holds_places(name, pl.Series(as_text(rows[name]))):
            yield name


def with_places_parted(table: Table, options: ColumnOptions) -> ColumnOptions:
    """Return the options with the coordinates derived, unless the table has them apart too."""
    found = list(_columns_of_places(table)) if options.scale else []
    if not found:
        return options
    others = {*table.schema.names, *options.derive}.difference(found)
    named = {coordinate for name in others for coordinate in coordinates_named(name)}
    if named == set(COORDINATES):
        return options

    derive = dict(options.derive)
    columns = list(options.columns)
    weights = dict(options.weights)
    for name in found:
        patterns = [*options.ignore, *options.compare, *options.roles]
        if any(matches(pattern, [name]) for pattern in patterns):
            continue
        stem = [word for word in name_words(name) if not coordinates_named(word)]
        parts = ["_".join([*stem, coordinate]) for coordinate in COORDINATES]
        if any(part in derive or part in table.schema.names for part in parts):
            continue
        for part, function in zip(parts, _functions_for(name), strict=True):
            derive[part] = f"{function}({quoted(name)})"
        if name in columns:
            columns.remove(name)
            columns += parts
        if name in weights:
            weights.update(dict.fromkeys(parts, weights.pop(name)))
    return replace(options, derive=derive, columns=tuple(columns), weights=weights)
