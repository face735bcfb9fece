"""Who moved from which group to which, between an earlier labelled table and a later table."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
import polars as pl
import pyarrow as pa

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns.names import respelt
from covey.tables.describe.label_notes import ByNumber
from covey.tables.describe.notes import NoSharedIds, Text, UnknownNames
from covey.tables.model.label_columns import FILTERED_OUT, latest_columns
from covey.tables.model.labels import NOISE_GROUP, UNPLACED
from covey.tables.model.names import Generation, GroupName, name_digest
from covey.tables.read.dialect import DISARMED
from covey.tables.read.stored_types import printable
from covey.tables.read.table import Table
from covey.wording import option

_NO_ID = 0  # in place of the hash of an empty cell
_ROW_BYTES = 48  # a hash, a label and a position, and the copies that sorting makes of them


@dataclass(frozen=True)
class Moves(Generic[Text]):
    """Who moved from which group to which. `GroupModel.moves` returns it.

    Attributes
    ----------
    id : str
        The column that rows were matched by.
    stayed, moved, new, gone : int
        Numbers of rows. One is new if its id is empty or not in the earlier table, and gone if it
        is empty or not in the later one. A merge, a split or a new name moves no row.
    earlier_groups, groups : list of int
        Among them, -2 is noise and -1 is rows that were too incomplete, if there are any.
    counts : list of lists
        ``counts[i][j]`` rows went from ``earlier_groups[i]`` to ``groups[j]``.
    new_by_group, gone_by_group : list of int
        For each of `groups`, and for each of `earlier_groups`.
    labels, earlier_labels : array
        Of the later table's rows, now and before. A new row was in -1.
    """

    id: str
    stayed: int
    moved: int
    new: int
    gone: int
    earlier_groups: list[int]
    earlier_names: list[Text]
    groups: list[int]
    counts: list[list[int]]
    new_by_group: list[int]
    gone_by_group: list[int]
    warnings: list[Text]
    labels: Array = field(repr=False)
    earlier_labels: Array = field(repr=False)

    def to_json(self) -> dict[str, Any]:
        """Return the counts as plain values.

        Returns
        -------
        dict
            What ``json.dumps`` can write.
        """
        return {name: value for name, value in vars(self).items() if not name.endswith("labels")}


def _texts(cells: pa.Array) -> pl.Series:
    """Return cells as text that is alike in any format, though a frame may hold 17 as 17.0."""
    texts = printable(cells).cast(pl.String).str.replace(DISARMED, "$1").str.strip_chars()
    return texts.str.replace(r"^(-?\d+)\.0$", "$1").replace("", None)


def _hashes(ids: pl.Series) -> Array:
    """Return 64 bits for each id. Among ten million, the chance of a clash is 3 in a million."""
    return np.where(ids.is_null().to_numpy(), np.uint64(_NO_ID), ids.hash().to_numpy())


def _read_ids(
    table: Table, column: str, budget: Budget, filtered_out: Array | None = None
) -> Array:
    column = respelt([column], table.schema.names).get(column, column)
    table.require_columns([column])
    parts = [np.empty(0, np.uint64)]
    rows = 0
    for batch in table.batches([column]):
        parts.append(_hashes(_texts(batch[column])))
        rows += len(batch)
        budget.require_room(
            rows * _ROW_BYTES, f"Matching the ids of {table.name}", f"leave {option('since')} out"
        )
    ids = np.concatenate(parts)
    if filtered_out is not None:
        ids[filtered_out] = _NO_ID
    filled = np.sort(ids[ids != _NO_ID])
    if len(twice := filled[1:][filled[1:] == filled[:-1]]):
        first, second = np.flatnonzero(ids == twice[0])[:2] + 1
        raise InputError(
            f"{column!r} does not tell the rows of {table.name} apart: "
            f"rows {first:,} and {second:,} have the same."
        )
    return ids


def _read_labels(table: Table) -> tuple[Array, Array, dict[int, str]]:
    """Return each row's group, whether it was filtered out, and any names of the groups."""
    retyped = respelt(["cluster", "cluster_name", "cluster_note"], table.schema.names)
    latest = latest_columns([*table.schema.names, *retyped])
    columns = {name: retyped.get(own, own) for name, own in latest.items()}
    if not columns:
        raise InputError(f"{table.name} has no column 'cluster'. Name a table that covey labelled.")
    parts = [np.empty(0, np.int32)]
    filtered_out = [np.empty(0, np.bool_)]
    names: dict[int, str] = {}
    for batch in table.batches(list(columns.values())):
        texts = {name: _texts(batch[own]) for name, own in columns.items()}
        cells = texts["cluster"]
        numbers = cells.cast(pl.Int32, strict=False)
        if len(odd := cells.filter(numbers.is_null() | (numbers < NOISE_GROUP)).drop_nulls()):
            raise InputError(f"{table.name} has {odd[0][:40]!r} for the number of a group.")
        parts.append(numbers.fill_null(UNPLACED).to_numpy())
        if "cluster_note" in texts:
            filtered_out.append(texts["cluster_note"].eq_missing(FILTERED_OUT).to_numpy())
        else:
            filtered_out.append(np.zeros(len(batch), np.bool_))
        if "cluster_name" in texts:
            pairs = pl.DataFrame({"number": numbers, "name": texts["cluster_name"]})
            names |= dict(pairs.drop_nulls().unique(maintain_order=True).iter_rows())
    return np.concatenate(parts), np.concatenate(filtered_out), names


def _in_order(groups: Array) -> list[int]:
    return sorted(set(groups.tolist()), key=lambda group: (group < 0, abs(group)))


@dataclass(frozen=True)
class EarlierLabels:
    """An earlier table's labels, lined up with the rows of a later one."""

    id: str
    labels: Array  # for each later row; UNPLACED where it is new
    matched: Array  # whether each later row was there
    gone: Array  # the labels of the earlier rows that no later one matches
    names: dict[int, str]

    @classmethod
    def of(cls, earlier: Table, later: Table, id: str, budget: Budget) -> "EarlierLabels":
        labels, filtered_out, names = _read_labels(earlier)
        then = _read_ids(earlier, id, budget, filtered_out)[~filtered_out]
        labels = labels[~filtered_out]
        now = _read_ids(later, id, budget)
        _, rows_then, rows_now = np.intersect1d(then, now, return_indices=True)
        filled = now[rows_now] != _NO_ID
        rows_then, rows_now = rows_then[filled], rows_now[filled]
        lined_up = np.full(len(now), UNPLACED, np.int32)
        lined_up[rows_now] = labels[rows_then]
        matched = np.zeros(len(now), np.bool_)
        matched[rows_now] = True
        return cls(id, lined_up, matched, np.delete(labels, rows_then), names)

    def _known_names(self, generation: Generation) -> dict[int, int]:
        """Return the number in a generation of each earlier group whose name it has."""
        numbers = {digest: number for number, digest in enumerate(generation.digests)}
        digests = {group: name_digest(name) for group, name in self.names.items()}
        return {group: numbers[digest] for group, digest in digests.items() if digest in numbers}

    def _stayed(self, pairs: Counter[tuple[int, int]], generation: Generation) -> int:
        """Count the rows that stayed, if the earlier labels are of this generation's groups.

        Groups are matched by name, since a refit may have renumbered them, or else by number.
        """
        by_name = self._known_names(generation)
        unclaimed = set(range(len(generation.digests))) - set(by_name.values())
        numbers = {group: group for group in unclaimed} | by_name
        successors = {group: generation.successors[number] for group, number in numbers.items()}
        successors |= {group: (group,) for group in (NOISE_GROUP, UNPLACED)}
        return sum(rows for (then, now), rows in pairs.items() if now in successors.get(then, ()))

    def _likeliest(
        self, pairs: Counter[tuple[int, int]], generations: Sequence[Generation]
    ) -> Generation:
        """Return the generation that labelled the earlier table. Of equals, the latest is taken."""

        def likeness(generation: Generation) -> tuple[int, int]:
            return len(self._known_names(generation)), self._stayed(pairs, generation)

        return max(reversed(generations), key=likeness)

    def _warnings(self, generation: Generation) -> Iterator[Note]:
        if not self.matched.any():
            yield NoSharedIds(self.id)
        named = {group for group in self.names if group >= 0}
        if named - self._known_names(generation).keys():
            yield UnknownNames()

    def _name(self, group: int) -> Note:
        return GroupName(self.names[group]) if group in self.names else ByNumber(group)

    def moves(self, labels: Array, generations: Sequence[Generation]) -> Moves[Note]:
        """Count the moves, given the later rows' labels and the model's generations of groups."""
        if len(labels) != len(self.labels):
            raise InputError("The table changed while it was being read.")
        then, now = self.labels[self.matched], labels[self.matched]
        earlier = _in_order(np.unique(np.r_[then, self.gone]))
        groups = _in_order(np.union1d(labels, np.arange(len(generations[-1].digests))))
        tallies = pl.DataFrame({"then": then, "now": now}).group_by("then", "now").len()
        pairs = Counter({(one, other): rows for one, other, rows in tallies.iter_rows()})
        generation = self._likeliest(pairs, generations)
        stayed = self._stayed(pairs, generation)
        new = labels[~self.matched]
        return Moves(
            id=self.id,
            stayed=stayed,
            moved=len(then) - stayed,
            new=len(new),
            gone=len(self.gone),
            earlier_groups=earlier,
            earlier_names=list(map(self._name, earlier)),
            groups=groups,
            counts=[[pairs[one, other] for other in groups] for one in earlier],
            new_by_group=[int(np.count_nonzero(new == group)) for group in groups],
            gone_by_group=[int(np.count_nonzero(self.gone == group)) for group in earlier],
            warnings=list(self._warnings(generation)),
            labels=labels,
            earlier_labels=self.labels,
        )
