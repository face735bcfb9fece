"""All that turns a table's cells into the rows that are fitted on, frozen for later tables."""

import functools
import operator
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.memory import as_plain
from covey.engine.sources.threads import reduce_in_order
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns import notes
from covey.tables.columns.encoding import Encoding, encoder_from_json
from covey.tables.columns.formulas.formulas import Formulas
from covey.tables.columns.imputation import find_donors
from covey.tables.columns.logs.roll_up import RollUp
from covey.tables.columns.row_weights import repeated, weights_in
from covey.tables.columns.scaling import Clipping, ComponentProjection, Scaler, Scaling, fit_pca
from covey.tables.columns.texts.text_encoders import SentenceEncoder
from covey.tables.columns.vector_encoders import directions
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile, decoded_as_wanted
from covey.tables.read.table import Table
from covey.tables.read.type_choice import WantedTypes
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ColumnOptions, ReadOptions
from covey.wording import option

_MANY_ROWS = 2**15  # for the work on a column to be worth a thread; a judgement


@dataclass(frozen=True)
class FoundWeight:
    """The weight of a column that repeats some others or, if it repeats none, is unrelated.

    A column whose weight is 0 is not fitted on, and only describes the groups.
    """

    value: float
    repeats: tuple[str, ...] = ()

    @property
    def reason(self) -> Note:
        return notes.Repeats(self.repeats) if self.repeats else notes.Unrelated()


@dataclass(frozen=True)
class Preparation:
    """Deriving, filtering, rolling up, encoding, scaling and projecting, in that order."""

    encoding: Encoding
    scaling: Scaling | None  # None for numbers exactly as given
    projection: ComponentProjection | None
    dtype: np.dtype[Any]
    # As in the ReadOptions that the fitted table was read with.
    missing_cells: tuple[str, ...] = ()
    transposed: bool = False
    roll_up: RollUp | None = None  # if the table is a log
    formulas: Formulas = field(default_factory=Formulas)
    # They are part of the scaling already, and are kept so that a later report can tell of them.
    found_weights: Mapping[str, FoundWeight] = field(default_factory=dict)

    @property
    def per(self) -> str | None:
        """The id that a log is rolled up by."""
        return self.roll_up.key if self.roll_up else None

    @property
    def _before_roll_up(self) -> list[str]:
        names = self.encoding.names
        return self.roll_up.needed_for(names) if self.roll_up else list(names)

    @property
    def needed_columns(self) -> list[str]:
        """The columns that a later table must have as it is given."""
        return self.formulas.needed_for(self._before_roll_up)

    def with_formulas(self, table: Table, resources: Resources) -> Table:
        """Return a later table with its columns derived and its rows filtered."""
        table = decoded_as_wanted(table, self.wanted_types)  # A view of it could no longer be.
        return self.formulas.of(table, self._before_roll_up, resources)

    def rolled_up(self, table: Table, resources: Resources) -> Table:
        """Return the rows that get a group: the table itself, unless it is a log."""
        return self.roll_up.of(table, self.encoding.names, resources) if self.roll_up else table

    @cached_property
    def directional(self) -> bool:
        """Whether the rows are embeddings and nothing else, and so have length 1."""
        return not self.scaling and all(column.directional for column in self.encoding.columns)

    @property
    def why_unplaced(self) -> Note:
        """What keeps a text or a vector from having a direction."""
        reasons = dict.fromkeys(column.why_missing for column in self.encoding.columns)
        return notes.AnyOf(tuple(reasons))

    def with_text_model(self, model: str | None) -> "Preparation":
        """Return it with its sentence model taken from there. Any other model is refused."""
        columns = self.encoding.columns
        if model is None:
            return self
        if not any(isinstance(column, SentenceEncoder) for column in columns):
            raise InputError(f"The groups rest on no sentence model: drop {option('text_model')}.")
        found = (c.found_at(model) if isinstance(c, SentenceEncoder) else c for c in columns)
        return replace(self, encoding=Encoding(tuple(found)))

    @property
    def wanted_types(self) -> WantedTypes:
        return {part.name: part.wanted_type for part in self.encoding.parts}

    def reading(self, options: ReadOptions) -> ReadOptions:
        """Return the options that read a later table's cells as the fitted ones were."""
        missing = tuple(dict.fromkeys([*self.missing_cells, *options.missing]))
        if self.transposed and options.transpose is None:
            options = replace(options, transpose=True)
        return replace(options, missing=missing)

    def adapted(self, profile: TableProfile) -> "Preparation":
        columns = tuple(column.adapted(profile) for column in self.encoding.columns)
        return replace(self, encoding=Encoding(columns))

    @property
    def names(self) -> list[str]:
        if self.projection:
            return [f"PC{number + 1}" for number in range(self.projection.axes.shape[1])]
        return [
            feature.column.name if feature.column.keeps_numbers else feature.label
            for feature in self.encoding.features
        ]

    @property
    def discrete(self) -> tuple[int, ...]:
        """The positions of flags and levels."""
        features = () if self.projection else self.encoding.features
        return tuple(at for at, feature in enumerate(features) if feature.level is not None)

    @property
    def circles(self) -> tuple[tuple[int, int], ...]:
        """The positions of each cycle's two features."""
        columns = () if self.projection else self.encoding.columns
        pairs = zip(columns, self.encoding.firsts.tolist(), strict=False)
        return tuple((first, first + 1) for column, first in pairs if column.on_circle)

    def renamed(self, names: Mapping[str, str]) -> "Preparation":
        """Return it for a table that has other names for some of the columns."""
        columns = (column.renamed(names) for column in self.encoding.columns)
        weights = {names.get(name, name): weight for name, weight in self.found_weights.items()}
        return replace(self, encoding=Encoding(tuple(columns)), found_weights=weights)

    def missing(self, features: Array) -> Array:
        """Return a mask (n, columns) of where a column has no value."""
        return ~np.isfinite(features[:, self.encoding.firsts])

    def placed(self, features: Array) -> tuple[Array, Array]:
        """Return the positions and features of the rows that have at least half of their values.

        They need all of them, if none may be filled in.
        """
        if self.directional:
            kept = np.flatnonzero(np.isfinite(features).all(axis=1) & features.any(axis=1))
            return kept, features if len(kept) == len(features) else features[kept]
        positions = np.arange(len(features))
        holes = ~np.isfinite(features)
        if not holes.any():
            return positions, features
        n_columns = len(self.encoding.columns)
        if n_columns < holes.shape[1]:
            holes = holes.take(self.encoding.firsts, axis=1)
        # Holes are few, so this is quicker than a sum along each row.
        n_holes = np.bincount(np.flatnonzero(holes) // n_columns, minlength=len(features))
        most_holes = n_columns // 2 if self.scaling else 0
        enough = n_holes <= most_holes
        if enough.all():
            return positions, features
        return positions[enough], features[enough]

    def scaled(self, features: Array) -> Array:
        if self.scaling:
            return self.scaling(features, self.dtype)
        features = directions(features) if self.directional else features
        return as_plain(features, self.dtype, threads=1)

    def excess(self, features: Array) -> Clipping:
        return self.scaling.excess(features) if self.scaling else Clipping.none(*features.shape)

    def projected(self, scaled: Array) -> Array:
        return self.projection(scaled).astype(self.dtype) if self.projection else scaled

    def rows(self, features: Array) -> Array:
        return self.projected(self.scaled(features))

    def every_row(self, batch: TypedBatch) -> Array:
        return self.rows(self.encoding(batch))

    def placeable_rows(self, batch: TypedBatch) -> Array:
        return self.rows(self.placed(self.encoding(batch))[1])

    def to_json(self) -> dict[str, Any]:
        donors = self.scaling.donors if self.scaling else None
        projection = self.projection and {
            "mean": self.projection.origin.tolist(),
            "axes": self.projection.axes.tolist(),
            "share": self.projection.share,
        }
        return {
            "columns": [column.to_json() for column in self.encoding.columns],
            "scaling": self.scaling and list(map(asdict, self.scaling.scalers)),
            "donors": None if donors is None else donors.tolist(),
            "projection": projection,
            "dtype": self.dtype.name,
            "missing_cells": self.missing_cells,
            "transposed": self.transposed,
            "roll_up": self.roll_up and self.roll_up.to_json(),
            "formulas": self.formulas.to_json(),
            "found_weights": {name: asdict(own) for name, own in self.found_weights.items()},
        }

    @classmethod
    def from_json(cls, saved: Any) -> "Preparation":
        """Read a saved preparation. Damage raises KeyError, TypeError or ValueError."""
        encoding = Encoding(tuple(map(encoder_from_json, saved["columns"])))
        width = len(encoding.features)
        distinct = {column.name for column in encoding.columns}
        if not width or len(distinct) < len(encoding.columns):
            raise InputError("its columns are missing or repeated")
        scaling = None
        if saved["scaling"] is not None:
            donors = None if saved["donors"] is None else numbers(saved["donors"], None, width)
            scaling = Scaling(tuple(map(_scaler, saved["scaling"])), donors)
            if len(scaling.scalers) != width:
                raise InputError("its scaling does not match its columns")
        projection = None
        if (components := saved["projection"]) is not None:
            mean = numbers(components["mean"], width)
            axes = numbers(components["axes"], width, None)
            projection = ComponentProjection(mean, axes, float(components["share"]))
        dtype = {"float32": np.float32, "float64": np.float64}[saved["dtype"]]
        missing = tuple(map(str, saved["missing_cells"]))
        roll_up = RollUp.from_json(saved["roll_up"]) if saved["roll_up"] else None
        if roll_up and not roll_up.sources.keys() >= set(encoding.names):
            raise InputError("its columns are not those that its log gives")
        formulas = Formulas.from_json(saved["formulas"])
        transposed = bool(saved["transposed"])
        weights = {name: _found_weight(own) for name, own in dict(saved["found_weights"]).items()}
        return cls(
            encoding,
            scaling,
            projection,
            np.dtype(dtype),
            missing,
            transposed,
            roll_up,
            formulas,
            weights,
        )


def _found_weight(saved: Any) -> FoundWeight:
    return FoundWeight(float(numbers(saved["value"])), tuple(map(str, saved["repeats"])))


def _scaler(saved: Any) -> Scaler:
    given = numbers([saved[key] for key in ("fill", "low", "high", "shift", "scale")], 5)
    fill, low, high, shift, scale = given.tolist()
    if scale <= 0 or low > high:
        raise InputError("a column's scale or range is impossible")
    offset = None if saved["offset"] is None else float(numbers(saved["offset"]))
    return Scaler(fill, low, high, shift, scale, offset, bool(saved["from_donors"]))


def _fit_scaling(
    profile: TableProfile,
    encoding: Encoding,
    features: Array,
    counted: Array,
    column_weights: Mapping[str, float],
) -> Scaling:
    """Learn from the `counted` rows or, for a column that none of those has, from all rows."""
    by_column = encoding.split(as_plain(counted.T, counted.dtype))
    columns = list(zip(by_column, encoding.firsts, strict=True))

    def scalers(at: int) -> list[Scaler]:
        (column, own), first = columns[at]
        if not np.isfinite(own[0]).any():
            own = features.T[first : first + len(own)]
        fitted = column.scalers(own, profile)
        if weight := column_weights.get(column.parts[0].name):
            fitted = [each.weighted(weight) for each in fitted]
        return list(fitted)

    threads = profile.resources.budget.readers if len(counted) >= _MANY_ROWS else 1
    every = reduce_in_order(scalers, range(len(columns)), operator.iadd, threads=threads)
    return Scaling(tuple(every))


def _encoded(
    encoding: Encoding, row_weight: str | None, batch: TypedBatch
) -> list[tuple[Array, Array]]:
    return [(encoding(batch), weights_in(row_weight, batch))]


def _rows_to_learn_from(
    profile: TableProfile, encoding: Encoding, row_weight: str | None
) -> tuple[Array, Array]:
    """Return the features and the weights of all rows if they fit, and else of the sample.

    Texts are slow to embed, so a table that has texts or vectors keeps to its sample.
    """
    width = len(encoding.features)
    embeds = any(column.directional for column in encoding.columns)
    if profile.sample.num_rows == profile.n_rows or embeds or not profile.fits_whole(width):
        return encoding(profile.typed_sample), weights_in(row_weight, profile.typed_sample)
    names = [*encoding.names, row_weight] if row_weight else encoding.names
    work = functools.partial(_encoded, encoding, row_weight)
    batches = profile.rows(names, width).reduce(work, operator.iadd)
    features, weights = zip(*batches, strict=True)
    return np.concatenate(features), np.concatenate(weights)


def fit_preparation(
    profile: TableProfile,
    encoding: Encoding,
    options: ColumnOptions,
    column_weights: Mapping[str, float],
) -> Preparation:
    """Learn how to scale, fill and project the rows."""
    pca = options.pca
    if options.whiten and pca is None:
        raise InputError(
            f"{option('whiten', True)} applies to principal components. Add {option('pca', 0.95)}."
        )
    preparation = Preparation(encoding, None, None, profile.rows(encoding.names).dtype)
    if not options.scale and preparation.directional:
        preparation = replace(preparation, dtype=np.dtype(np.float32))
    if not options.scale and pca is None:
        return preparation
    features, weights = _rows_to_learn_from(profile, encoding, options.row_weight)
    counted = repeated(features, weights)
    scaling = None
    if options.scale:
        scaling = _fit_scaling(profile, encoding, features, counted, column_weights)
        preparation = replace(preparation, scaling=scaling)
    # A row that lacks its only column gets no group, so nothing would be filled in.
    has_several = len(encoding.columns) > 1
    if scaling and has_several and any(scaler.from_donors for scaler in scaling.scalers):
        # Not from repeated rows: the mean of five copies would put a row in the model.
        features = preparation.placed(features)[1]
        donors = find_donors(preparation.scaled(features), np.isfinite(features))
        preparation = replace(preparation, scaling=replace(scaling, donors=donors))
    if pca is None:
        return preparation
    counted = preparation.placed(counted)[1]
    if not len(counted):
        return preparation
    projection = fit_pca(preparation.scaled(counted), pca, options.whiten)
    return replace(preparation, projection=projection)
