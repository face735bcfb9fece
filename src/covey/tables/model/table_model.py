"""The table model: the only thing that gives a table's rows their groups."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.affinities import Confidence, pieces
from covey.engine.methods.edited import Edit, Edited, Merge
from covey.engine.methods.model import NOISE, Model
from covey.notes import Note
from covey.tables.columns.names import respelt
from covey.tables.columns.preparation import Preparation
from covey.tables.model.baseline import Baseline
from covey.tables.model.labels import NOISE_GROUP, UNPLACED, LabelledRows, Placing
from covey.tables.model.names import Names
from covey.tables.model.notes import PersonsEdit
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.spec import ReadOptions, Spec


@dataclass(frozen=True)
class Provenance:
    """How a model was fitted, so that its report can be made again."""

    spec: Spec
    inputs: tuple[str, ...]  # the arguments that name its table, without credentials
    command: str  # that repeats the fit
    method: str
    trained_rows: int | None  # fewer than all if the fit was made on a sample
    notes: tuple[Note, ...]


@dataclass(frozen=True)
class TableModel:
    preparation: Preparation  # from cells to rows of numbers
    clusters: Model  # from those rows to clusters
    numbers: Array  # the group number of each cluster
    names: Names
    provenance: Provenance
    baseline: Baseline | None = None  # A new fit has none until it is described.
    history: tuple[PersonsEdit, ...] = ()
    merged_singles: int = 0  # merged groups of one person; the fit still has their centres

    @property
    def k(self) -> int:
        return len(self.names.groups)

    @property
    def spec(self) -> Spec:
        return self.provenance.spec

    @property
    def fitted_rows(self) -> Baseline:
        """What the fitted rows were like."""
        assert self.baseline is not None
        return self.baseline

    @property
    def rows_held(self) -> int:
        """How many rows could be worked out from the model. One person's group counts as one."""
        singles = int(self.fitted_rows.singles.sum()) + self.merged_singles
        return max(self.clusters.rows_held, singles)

    def groups_of(self, clusters: Array) -> Array:
        groups = np.append(self.numbers, np.int32(NOISE_GROUP))  # A model's noise, -1, is the last.
        return groups[clusters]

    def label(self, batch: TypedBatch) -> LabelledRows:
        preparation = self.preparation
        positions, features = preparation.placed(preparation.encoding(batch))
        scaled = preparation.scaled(features)
        rows = preparation.projected(scaled)
        labels = self.groups_of(self.clusters.label(rows))
        return LabelledRows(len(batch), positions, features, scaled, rows, labels)

    def place(self, labelled: LabelledRows) -> Placing:
        """Work out how clearly each of the rows belongs to its group."""
        confidence = np.full(labelled.length, np.nan)
        second = np.full(labelled.length, UNPLACED, np.int32)
        model = self.as_groups
        start = 0
        for rows in pieces(labelled.rows, max(model.counts)):
            piece = slice(start, start + len(rows))
            found = Confidence.of(model.log_affinities(rows), labelled.labels[piece])
            confidence[labelled.positions[piece]] = found.values
            second[labelled.positions[piece]] = found.second
            start = piece.stop
        return Placing(labelled.every_label, confidence, second)

    @property
    def as_groups(self) -> Edited:
        """The engine's model, with the groups' numbers in place of its clusters'."""
        model = self.clusters if isinstance(self.clusters, Edited) else Edited(self.clusters)
        if np.array_equal(self.numbers, np.arange(len(self.numbers))):
            return model
        return model.then(Merge(np.maximum(self.numbers, NOISE)))

    def edited(self, edit: Edit, told: PersonsEdit, names: Names, baseline: Baseline) -> Self:
        clusters = self.as_groups.then(edit)
        return replace(
            self,
            clusters=clusters,
            numbers=np.arange(clusters.n_clusters, dtype=np.int32),
            names=names,
            baseline=baseline,
            history=(*self.history, told),
        )

    def renamed(self, given: Mapping[int, str]) -> Self:
        return replace(self, names=self.names.renamed(given))

    def with_spec(self, spec: Spec) -> Self:
        return replace(self, provenance=replace(self.provenance, spec=spec))

    def with_text_model(self, model: str | os.PathLike[str] | None) -> Self:
        if model is None:
            return self
        return replace(self, preparation=self.preparation.with_text_model(os.fspath(model)))

    def reading(self, keywords: Mapping[str, Any]) -> ReadOptions:
        """Return the options that read a later table's cells as the fitted ones were read."""
        return self.preparation.reading(ReadOptions.without_codes(keywords))

    def with_columns_of(self, table: Table) -> Self:
        """Return the model for a table that may spell its columns' names in another way."""
        names = self.preparation.encoding.names
        spellings = table.by_header_row(names) or respelt(names, table.schema.names)
        return replace(self, preparation=self.preparation.renamed(spellings))

    def adapted_to(self, profile: TableProfile) -> Self:
        """Return the model for a table that may also write the same values in another way."""
        preparation = self.with_columns_of(profile.table).preparation
        return replace(self, preparation=preparation.adapted(profile))
