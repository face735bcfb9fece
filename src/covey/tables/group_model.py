"""A fitted model as its users hold it."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.describe.moves import Moves, labelled_table_of
from covey.tables.describe.prediction import Predictor
from covey.tables.model.editing import merged, require_split, split_group
from covey.tables.model.file import SavedModel, load_model
from covey.tables.read.opening import reading_options, table_of
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.redescribing import plan_saved
from covey.tables.store.fit_output import fit_output
from covey.tables.store.saving import save_model


class GroupModel:
    """Labels new rows with the preparation and the groups of an earlier analysis."""

    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved

    def __repr__(self) -> str:
        return f"<{self._saved.method} model: {self.k} groups on {len(self.columns)} columns>"

    @property
    def k(self) -> int:
        """The number of groups."""
        return len(self._saved.names)

    @property
    def names(self) -> list[str]:
        """Each group's name, by its number."""
        return list(self._saved.names)

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have in order to be labelled."""
        return self._saved.table_model.preparation.needed_columns

    @property
    def rows_held(self) -> int:
        """How many of the table's rows could be worked out from the saved model."""
        return self._saved.rows_held

    def predict(self, data: Any, **text_options: Any) -> Array:
        """Each row's group; -1 for a row too incomplete to place, and -2 for noise.

        Columns are matched by name, and a missing one raises ValueError. Unseen categories,
        far-off rows and drift each give a warning. A model that was fitted with `per` gives a label
        for each id, in the order that they first appear.

        Parameters
        ----------
        data : path, list of paths, pandas or Polars frame, or array
        **text_options
            `separator`, `encoding`, `decimal`, `header`, `sheet` or `missing`, as for `covey.scan`.
        """
        return self._predict(self._table_of(data, text_options))[0]

    def moves(self, data: Any, since: Any, id: str | None = None, **text_options: Any) -> Moves:
        """Label new rows as `predict` does, and count who moved from which group to which.

        Parameters
        ----------
        data : path, list of paths, pandas or Polars frame
        since : path, or pandas or Polars frame
            The earlier labelled table, or the folder that holds it. It needs the columns `cluster`
            and `id`.
        id : str, optional
            The column that tells who is who, in both tables. By default that of `per`.
        """
        moves = self._predict(self._table_of(data, text_options), labelled_table_of(since), id)[1]
        assert moves
        return moves

    def _table_of(self, data: Any, text_options: Mapping[str, Any]) -> Table:
        return table_of(data, reading_options(self._saved.table_model.preparation, **text_options))

    def _predict(
        self, table: Table, since: Table | None = None, id: str | None = None
    ) -> tuple[Array, Moves | None]:
        predictor = Predictor(self._saved, table, Resources(Budget.of(None)), since, id)
        labels, moves = predictor.labels(), predictor.moves()
        for warning in [*predictor.prediction().warnings, *(moves.warnings if moves else ())]:
            warnings.warn(warning, stacklevel=3)
        return labels, moves

    def rename(self, names: Mapping[int, str]) -> None:
        """Give groups names of your own, as in ``rename({0: "Deal seekers"})``."""
        self._saved = self._saved.with_names(names)

    def merge(self, *groups: int) -> None:
        """Make these groups one, as in ``merge(1, 3)``.

        It takes the lowest of their numbers, and later groups move down to leave no gap.
        """
        self._saved = merged(self._saved, groups)

    def split(self, group: int, data: Any = None, *, into: int = 2, **text_options: Any) -> None:
        """Divide a group by its rows in a table, as in ``split(2, "customers.csv")``.

        The largest part keeps its number, and the others are numbered after the last group.
        """
        if data is None:
            raise InputError("A saved model holds no table. Give the one to split the group by.")
        self._saved = self._split_by(data, group, into, text_options)

    def _split_by(self, data: Any, group: int, into: int, options: Mapping[str, Any]) -> SavedModel:
        require_split(self._saved, group, into)
        plan = plan_saved(self._saved, self._table_of(data, options), Resources(Budget.of(None)))
        return split_group(self._saved, group, into, plan)

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> list[Path]:
        """Write the model to a file whose name ends in .json, or as model.json in a folder.

        A model of other groups that is there already is kept, unless `replace` is True.
        After a rename, a merge or a split, the folder's report and labels get "outdated-" before
        their names. `covey.report` makes them again.
        """
        with fit_output(Path(path), None, replace) as output:
            result = save_model(output, self._saved)
        self._saved = result.model
        return result.written


def load(
    path: str | os.PathLike[str], text_model: str | os.PathLike[str] | None = None
) -> GroupModel:
    """Read a model back. The file is plain data: loading it runs no code.

    Parameters
    ----------
    path : str or path
        A model.json, or the folder that holds it.
    text_model : str or path, optional
        Where to get the sentence model that it was fitted with, if that is not on this machine or
        has moved. Any other model is refused.

    Examples
    --------
    >>> import covey
    >>> model = covey.load("groups/model.json")  # doctest: +SKIP
    >>> labels = model.predict("next_month.csv")  # doctest: +SKIP
    """
    return GroupModel(load_model(Path(path)).with_text_model(text_model))
