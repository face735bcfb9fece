"""All that turns a table's values into the rows that are fitted on, frozen for later tables."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.io.survey import Kind, Survey
from covey.kernels.tiles import Array
from covey.prepare.features import Column, Encoding
from covey.prepare.filling import find_donors
from covey.prepare.pca import ComponentProjection, fit_pca
from covey.prepare.scaling import (
    LEVEL,
    Excess,
    Recipe,
    Scaling,
    recipe_for_flag,
    recipe_for_numbers,
)
from covey.sources.memory import as_plain
from covey.stored import numbers


@dataclass(frozen=True)
class Preparation:
    encoding: Encoding
    scaling: Scaling | None  # None for numbers exactly as given
    projection: ComponentProjection | None
    dtype: np.dtype[Any]

    @property
    def kinds(self) -> dict[str, Kind]:
        return {column.name: column.kind for column in self.encoding.columns}

    @property
    def names(self) -> list[str]:
        if self.projection:
            return [f"PC{number + 1}" for number in range(self.projection.axes.shape[1])]
        return [f.column.name if f.column.plain else f.label for f in self.encoding.features]

    @property
    def discrete(self) -> tuple[int, ...]:
        """The positions of flags and levels."""
        features = () if self.projection else self.encoding.features
        return tuple(at for at, feature in enumerate(features) if feature.level is not None)

    def renamed(self, names: Mapping[str, str]) -> "Preparation":
        """For a table that has other names for some of the columns."""
        columns = (replace(c, name=names.get(c.name, c.name)) for c in self.encoding.columns)
        return replace(self, encoding=Encoding(tuple(columns)))

    def missing(self, features: Array) -> Array:
        """(n, columns): where a column has no value."""
        return ~np.isfinite(features[:, self.encoding.firsts])

    def placed(self, features: Array) -> tuple[Array, Array]:
        """The positions and features of the rows that have at least half of their values.

        They need all of them, if none may be filled in.
        """
        holes, positions = ~np.isfinite(features), np.arange(len(features))
        if not holes.any():
            return positions, features
        firsts = self.encoding.firsts
        holes = holes if len(firsts) == holes.shape[1] else holes.take(firsts, axis=1)
        counts = np.bincount(np.flatnonzero(holes) // len(firsts), minlength=len(features))
        enough = counts <= (len(firsts) // 2 if self.scaling else 0)
        return (positions, features) if enough.all() else (positions[enough], features[enough])

    def scaled(self, features: Array) -> Array:
        if self.scaling:
            return self.scaling(features, self.dtype)
        return as_plain(features, self.dtype, threads=1)

    def excess(self, features: Array) -> Excess:
        return self.scaling.excess(features) if self.scaling else Excess.none(*features.shape)

    def projected(self, scaled: Array) -> Array:
        return self.projection(scaled).astype(self.dtype) if self.projection else scaled

    def rows(self, features: Array) -> Array:
        return self.projected(self.scaled(features))

    def every_row(self, values: Array) -> Array:
        return self.rows(self.encoding(values))

    def placeable_rows(self, values: Array) -> Array:
        return self.rows(self.placed(self.encoding(values))[1])

    def to_json(self) -> dict[str, Any]:
        donors = self.scaling.donors if self.scaling else None
        projection = self.projection and {
            "mean": self.projection.origin.tolist(),
            "axes": self.projection.axes.tolist(),
            "share": self.projection.share,
        }
        return {
            "columns": list(map(asdict, self.encoding.columns)),
            "scaling": self.scaling and list(map(asdict, self.scaling.recipes)),
            "donors": None if donors is None else donors.tolist(),
            "projection": projection,
            "dtype": self.dtype.name,
        }

    @classmethod
    def from_json(cls, saved: Any) -> "Preparation":
        """Damage raises KeyError, TypeError or ValueError."""
        encoding = Encoding(tuple(map(_column, saved["columns"])))
        width, scaling, projection = len(encoding.features), None, None
        if not width or len(set(encoding.names)) < len(encoding.names):
            raise InputError("its columns are missing or repeated")
        if saved["scaling"] is not None:
            donors = None if saved["donors"] is None else numbers(saved["donors"], None, width)
            scaling = Scaling(tuple(map(_recipe, saved["scaling"])), donors)
            if len(scaling.recipes) != width:
                raise InputError("its scaling does not match its columns")
        if (axes := saved["projection"]) is not None:
            mean, share = numbers(axes["mean"], width), float(axes["share"])
            projection = ComponentProjection(mean, numbers(axes["axes"], width, None), share)
        dtype = {"float32": np.float32, "float64": np.float64}[saved["dtype"]]
        return cls(encoding, scaling, projection, np.dtype(dtype))


def _optional(value: Any) -> float | None:
    return None if value is None else float(numbers(value))


def _column(saved: Any) -> Column:
    levels, rare = tuple(saved["levels"]), tuple(saved["rare"])
    sentinel = _optional(saved["sentinel"])
    column = Column(saved["name"], saved["role"], saved["kind"], levels, rare, sentinel)
    fits = {"number": column.plain and not levels, "flag": len(levels) == 2, "category": levels}
    if not (
        all(isinstance(text, str) for text in (column.name, *levels, *rare))
        and column.kind in ("number", "word", "date")
        and fits[column.role]
        and len(set(column.codes)) == len(column.codes)
    ):
        raise InputError("a column is not described in full")
    return column


def _recipe(saved: Any) -> Recipe:
    given = numbers([saved[key] for key in ("fill", "low", "high", "shift", "scale")], 5)
    fill, low, high, shift, scale = given.tolist()
    if scale <= 0 or low > high:
        raise InputError("a column's scale or range is impossible")
    return Recipe(
        fill, low, high, shift, scale, _optional(saved["offset"]), bool(saved["from_donors"])
    )


def fit_preparation(
    survey: Survey, encoding: Encoding, scale: bool, pca: float | None, whiten: bool
) -> Preparation:
    """Learnt from the survey's sample, so the same whether or not the table fits in memory."""
    if whiten and pca is None:
        raise InputError("--whiten applies to principal components. Add --pca, as in --pca 0.95.")
    features = encoding(survey.sampled(encoding.names))
    recipes = []
    for feature, values in zip(
        encoding.features, as_plain(features.T, features.dtype) if scale else (), strict=False
    ):
        column, known = feature.column, values[np.isfinite(values)]
        if column.role == "number":
            extent = survey.ranges[column.name]
            extremes = np.array(
                [end for end in {extent.low, extent.high} if end != column.sentinel]
            )
            recipes.append(recipe_for_numbers(known, extremes))
        elif column.role == "flag":
            off, on = column.codes.tolist() if column.plain else (0.0, 1.0)
            recipes.append(recipe_for_flag(known, off, on))
        else:
            recipes.append(LEVEL)
    scaling = Scaling(tuple(recipes)) if scale else None
    preparation = Preparation(encoding, scaling, None, survey.values(encoding.names).dtype)
    features = preparation.placed(features)[1]
    if scaling and any(recipe.from_donors for recipe in recipes):
        donors = find_donors(preparation.scaled(features), np.isfinite(features))
        preparation = replace(preparation, scaling=replace(scaling, donors=donors))
    if pca is None or not len(features):
        return preparation
    projection = fit_pca(preparation.scaled(features), pca, whiten)
    return replace(preparation, projection=projection)
