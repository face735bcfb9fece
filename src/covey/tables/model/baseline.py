"""What the fitted rows were like, so that later rows can be told to be different."""

import math
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stats.moments import Moments
from covey.engine.stored import numbers
from covey.errors import InputError
from covey.tables.columns.preparation import Preparation
from covey.tables.model.labels import LabelledRows

_BEYOND = 1.5  # times the distance within which nearly all of a group's rows lie; a judgement


@dataclass(frozen=True)
class Spread:
    """How each feature is distributed over some rows. Every array is (f,)."""

    missing: Array  # the share of rows without a value
    means: Array
    scaled_means: Array
    scaled_sds: Array
    kurtoses: Array  # once scaled, and 0 where unknown

    @classmethod
    def of(cls, features: Array, scaled: Array) -> Self:
        one_group = np.zeros(len(features), np.intp)
        known = np.isfinite(features)
        plain = Moments.of(features, one_group, 1)
        moments = Moments.of(np.where(known, scaled, np.nan), one_group, 1)
        counts = np.maximum(moments.counts[0], 1)
        sds = np.sqrt(moments.squares[0] / counts)
        squares = np.where(known, (scaled - moments.means) / np.where(sds > 0, sds, np.inf), 0) ** 2
        return cls(
            missing=1 - plain.counts[0] / len(features),
            means=plain.means[0],
            scaled_means=moments.means[0],
            scaled_sds=sds,
            kurtoses=np.einsum("ij,ij->j", squares, squares) / counts,
        )


def _distances(rows: Array, middles: Array, labels: Array) -> Array:
    offsets = middles.take(labels, axis=0)
    offsets -= rows
    return np.sqrt(np.einsum("ij,ij->i", offsets, offsets))


def _extents(rows: Array, labels: Array, middles: Array) -> Array:
    """Return the distance from each group's middle within which nearly all of its rows lie."""
    distances = _distances(rows, middles, labels)
    # A small group shows too little of its extent, so it reaches as far as most rows do.
    extents = np.full(len(middles), np.quantile(distances, 0.9) if len(distances) else 0.0)
    for group in np.unique(labels):
        extents[group] = max(extents[group], np.quantile(distances[labels == group], 0.995))
    return extents


def _reaches_on_sphere(rows: Array, labels: Array, middles: Array, extents: Array) -> Array:
    """End each group halfway to the other rows, since no row of length 1 is far from another."""
    reaches = _BEYOND * extents
    with one_blas_thread():
        squares = np.square(rows).sum(axis=1) - 2 * middles @ rows.T
    for group, middle in enumerate(middles):
        to_others = squares[group, labels != group]
        if len(to_others):
            usual = math.sqrt(max(0, np.median(to_others) + middle @ middle))
            reaches[group] = np.clip((extents[group] + usual) / 2, extents[group], reaches[group])
    return reaches


@dataclass(frozen=True)
class Baseline:
    rows: int  # that the middles, the reaches and the spread come from
    sizes: Array  # (k,)
    middles: Array  # (k, d), as fitted on
    reaches: Array  # (k,) how far from its group's middle a row may be
    spread: Spread
    singles: Array  # (k,) whether a group is one person's, so that its middle is theirs

    @classmethod
    def of(
        cls,
        examples: LabelledRows,
        centres: Array | None,
        sizes: list[int],
        directional: bool = False,
    ) -> Self:
        grouped = examples.labels >= 0
        rows = examples.rows[grouped]
        labels = examples.labels[grouped]
        middles = Moments.of(rows, labels, len(sizes)).known_means
        unseen = np.isnan(middles[:, 0])
        middles[unseen] = 0 if centres is None else centres[unseen]
        extents = _extents(rows, labels, middles)
        if directional:
            reaches = _reaches_on_sphere(rows, labels, middles, extents)
        else:
            reaches = _BEYOND * extents
        if centres is None:  # Nothing says where such a group lies, so no row is far from it.
            reaches[unseen] = np.finfo(np.float32).max
        spread = Spread.of(examples.features, examples.scaled)
        counts = np.array(sizes)
        return cls(len(examples.labels), counts, middles, reaches, spread, singles=counts == 1)

    def to_json(self) -> dict[str, Any]:
        arrays = {"sizes": self.sizes, "middles": self.middles, "reaches": self.reaches}
        arrays |= vars(self.spread)
        arrays["singles"] = self.singles.astype(np.int64)
        return {"rows": self.rows} | {name: array.tolist() for name, array in arrays.items()}

    @classmethod
    def from_json(cls, saved: Any, preparation: Preparation, k: int) -> Self:
        width = len(preparation.encoding.features)
        sizes = numbers(saved["sizes"], k)
        rows = int(numbers(saved["rows"]))
        if rows < 1 or sizes.min() < 1:
            raise InputError("it has no rows")
        return cls(
            rows,
            sizes.astype(np.int64),
            numbers(saved["middles"], k, len(preparation.names)),
            numbers(saved["reaches"], k),
            Spread(*(numbers(saved[field.name], width) for field in fields(Spread))),
            numbers(saved["singles"], k) > 0,
        )

    def merged(self, new_numbers: Array) -> Self:
        """Return the baseline after a merge. A row that was near its group stays near."""
        sizes = np.bincount(new_numbers, self.sizes)
        shares = self.sizes / sizes[new_numbers]
        middles = np.zeros((len(sizes), self.middles.shape[1]))
        np.add.at(middles, new_numbers, self.middles * shares[:, None])
        moved = _distances(self.middles, middles, new_numbers)
        reaches = np.zeros(len(sizes))
        np.maximum.at(reaches, new_numbers, self.reaches + moved)
        is_unmerged = np.bincount(new_numbers) == 1
        singles = is_unmerged & (np.bincount(new_numbers, self.singles) > 0)
        return replace(
            self, sizes=sizes.astype(np.int64), middles=middles, reaches=reaches, singles=singles
        )

    def split(self, group: int, parts: "Baseline") -> Self:
        """Return the baseline with the first part in the group's place, and the others last."""

        def placed(whole: Array, own: Array) -> Array:
            return np.concatenate([whole[:group], own[:1], whole[group + 1 :], own[1:]])

        ends = np.rint(self.sizes[group] * parts.sizes.cumsum() / parts.sizes.sum())
        sizes = np.diff(ends, prepend=0).clip(1).astype(np.int64)
        return replace(
            self,
            sizes=placed(self.sizes, sizes),
            middles=placed(self.middles, parts.middles),
            reaches=placed(self.reaches, parts.reaches),
            singles=placed(self.singles, (sizes == 1) | self.singles[group]),
        )

    def is_of_same_rows(self, other: "Baseline") -> bool:
        """Return whether nothing tells the tables apart. Next month's may have as many rows."""
        if self.sizes.sum() != other.sizes.sum():
            return False
        # Under another memory limit the sample may have another size, and so other means.
        if self.rows != other.rows:
            return True
        return np.allclose(self.spread.means, other.spread.means, rtol=1e-6)

    def far_off(self, rows: Array, labels: Array) -> Array:
        """Return which rows are beyond their group's reach. Noise has no group to be far from."""
        groups = np.maximum(labels, 0)
        is_far = _distances(rows, self.middles, groups) > self.reaches[groups] * (1 + 1e-6)
        return is_far & (labels >= 0)
