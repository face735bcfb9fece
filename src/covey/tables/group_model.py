"""A table model as its users hold it. Its methods open their tables, and change it in place."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.errors import InputError
from covey.tables.describe.moves import Moves
from covey.tables.keywords import with_keywords
from covey.tables.model.editing import merged, require_split, split_group
from covey.tables.model.saved_groups import plan_saved
from covey.tables.model.table_model import TableModel
from covey.tables.predicting import Predicted, labelled_table_of, predict
from covey.tables.read.opening import table_of
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.spec import ReadOptions
from covey.tables.store.fit_output import fit_output
from covey.tables.store.model_file import load_model
from covey.tables.store.saving import save_model

_CALLER = 4  # the level in the stack, above `_predict`, a public method and its keywords' check


class GroupModel:
    """Labels new rows with the preparation and the groups of an earlier analysis."""

    def __init__(self, model: TableModel) -> None:
        self._table_model = model

    def __repr__(self) -> str:
        method = self._table_model.provenance.method
        return f"<{method} model: {self.k} groups on {len(self.columns)} columns>"

    @property
    def k(self) -> int:
        """The number of groups."""
        return self._table_model.k

    @property
    def names(self) -> list[str]:
        """Each group's name, by its number."""
        return self._table_model.names.texts

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have in order to be labelled."""
        return self._table_model.preparation.needed_columns

    @property
    def rows_held(self) -> int:
        """How many of the table's rows could be worked out from the saved model."""
        return self._table_model.rows_held

    @with_keywords(ReadOptions.keywords())
    def predict(self, data: Any, **options: Any) -> Array:
        """Return each row's group: -1 for a row too incomplete to place, and -2 for noise.

        Columns are matched by name, and a missing one raises ValueError. Unseen categories,
        far-off rows and drift each give a warning. A model that was fitted with `per` gives a label
        for each id, in the order that they first appear.

        Parameters
        ----------
        data : path, list of paths, pandas or Polars frame, or array
            The table to label.
        {options}

        Returns
        -------
        ndarray of shape (n_samples,)
            The groups' numbers, in the order of the table.
        """
        labels = self._predict(self._table_of(data, options)).labels
        assert labels is not None
        return labels

    @with_keywords(ReadOptions.keywords())
    def moves(self, data: Any, since: Any, id: str | None = None, **options: Any) -> Moves[str]:
        """Label new rows as `predict` does, and count who moved from which group to which.

        Parameters
        ----------
        data : path, list of paths, pandas or Polars frame
            The later table.
        since : path, or pandas or Polars frame
            The earlier labelled table, or the folder that holds it. It needs the columns `cluster`
            and `id`.
        id : str, optional
            The column that tells who is who, in both tables. By default that of `per`.
        {options}

        Returns
        -------
        Moves
            The counts, and each row's group now and before.
        """
        moves = self._predict(self._table_of(data, options), labelled_table_of(since), id).moves
        assert moves
        return moves

    def _table_of(self, data: Any, options: Mapping[str, Any]) -> Table:
        return table_of(data, self._table_model.reading(options))

    def _predict(
        self, table: Table, since: Table | None = None, id: str | None = None
    ) -> Predicted:
        resources = Resources(Budget.of(None))
        predicted = predict(self._table_model, table, resources, since, id, keep_labels=True)
        for warning in predicted.warnings:
            warnings.warn(warning, stacklevel=_CALLER)
        return predicted

    def rename(self, names: Mapping[int, str]) -> None:
        """Give groups names of your own, as in ``rename({0: "Deal seekers"})``.

        Parameters
        ----------
        names : dict of int to str
            A name for each group's number. Other groups keep theirs.
        """
        self._table_model = self._table_model.renamed(names)

    def merge(self, *groups: int) -> None:
        """Make these groups one, as in ``merge(1, 3)``.

        It takes the lowest of their numbers, and later groups move down to leave no gap.

        Parameters
        ----------
        *groups : int
            The numbers of two or more groups.
        """
        self._table_model = merged(self._table_model, groups)

    @with_keywords(ReadOptions.keywords())
    def split(self, group: int, data: Any = None, *, into: int = 2, **options: Any) -> None:
        """Divide a group by its rows in a table, as in ``split(2, "customers.csv")``.

        The largest part keeps its number, and the others are numbered after the last group.

        Parameters
        ----------
        group : int
            The number of the group to divide.
        data : path, list of paths, pandas or Polars frame, or array, optional
            The table in which the parts are found. A loaded model needs one.
        into : int, default=2
            The number of parts.
        {options}
        """
        if data is None:
            raise InputError("A saved model holds no table. Give the one to split the group by.")
        self._table_model = self._split_by(data, group, into, options)

    def _split_by(self, data: Any, group: int, into: int, options: Mapping[str, Any]) -> TableModel:
        require_split(self._table_model, group, into)
        plan = plan_saved(
            self._table_model, self._table_of(data, options), Resources(Budget.of(None))
        )
        return split_group(self._table_model, group, into, plan)

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> list[Path]:
        """Write the model to a file whose name ends in .json, or as model.json in a folder.

        A model of other groups that is there already is kept, unless `replace` is True.
        After a rename, a merge or a split, the folder's report and labels get "outdated-" before
        their names. `covey.report` makes them again.

        Parameters
        ----------
        path : str or path
            The file or the folder.
        replace : bool, default=False
            Whether to replace a model of other groups.

        Returns
        -------
        list of Path
            The files that were written.
        """
        with fit_output(Path(path), None, replace) as output:
            saved = save_model(output, self._table_model)
        self._table_model = saved.model
        return saved.written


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

    Returns
    -------
    GroupModel
        The preparation and the groups, ready to label new rows.

    See Also
    --------
    analyze : Fits a model, and saves it.
    report : Describes a saved model's groups in a table.

    Examples
    --------
    >>> import covey
    >>> model = covey.load("groups/model.json")  # doctest: +SKIP
    >>> labels = model.predict("next_month.csv")  # doctest: +SKIP
    """
    return GroupModel(load_model(Path(path)).with_text_model(text_model))
