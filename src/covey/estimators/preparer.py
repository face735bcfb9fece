"""The preparation of `covey cluster`, as a scikit-learn transformer."""

import itertools
from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pyarrow as pa
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from covey.engine.arrays import Array
from covey.engine.sources.budget import Budget
from covey.engine.sources.threads import reduce_in_order
from covey.errors import InputError
from covey.estimators.base import unchanged_on_failure
from covey.estimators.validation import validate_data
from covey.tables.columns.later_tables import profile_for
from covey.tables.columns.planning import plan_table
from covey.tables.columns.preparation import Preparation
from covey.tables.read.arrow import is_numeric, is_text
from covey.tables.read.column_types import ColumnType, ColumnTypes, Numbers, Verbatim, parse_batch
from covey.tables.read.table import Table, table_from_frame
from covey.tables.read.typed_rows import Resources
from covey.tables.render.sentences import sentence
from covey.tables.spec import ColumnOptions


def _for_table(table: Table, preparation: Preparation) -> tuple[ColumnTypes, Preparation]:
    """Only dates, free text, percentages and numbers stored as text need a look at the rows."""
    stored = dict(zip(table.schema.names, table.schema.types, strict=True))
    types: dict[str, ColumnType] = {}
    for column in preparation.encoding.columns:
        kind = stored[column.name]
        if column.reads is Verbatim and is_text(kind) and not column.embedded:
            types[column.name] = Verbatim()
        elif column.reads is Numbers and is_numeric(kind) and not column.is_percentage:
            types[column.name] = Numbers()
        else:
            profile = profile_for(table, preparation.wanted_types, Resources(Budget.of(None)))
            return profile.types, preparation.adapted(profile)
    return types, preparation


class TablePreparer(TransformerMixin, BaseEstimator):
    """Turn a raw table into numbers that are fit to be clustered.

    Ids, dates, free text, and constant or mostly empty columns are left out. Numbers are filled,
    logged if skewed, clipped and standardised. Flags and the levels of categories become 0 or 1.
    All of it is learnt in `fit`, and `transform` gives one row for every row that it is given.

    Parameters
    ----------
    columns : list of str, optional
        Use exactly these columns. Those of an array are called x0, x1 and so on.
    ignore : list of str, optional
        Leave these out too.
    scale : bool, default=True
        False passes the columns of numbers through as they are.
    pca : int or float, optional
        Give so many principal components or, below 1, those with this share of the variance.
    whiten : bool, default=False
        Give those components equal variance.

    Attributes
    ----------
    columns_ : list of str
        The columns that are used.
    column_weights_ : dict
        The weight of each of those. It is below 1 if the column is unrelated to every other, or
        repeats another.
    roles_ : dict
        Every column's role, such as "number", "flag", "category" or "id".
    left_out_ : dict
        Each column that is not used, with the reason.
    n_features_in_, feature_names_in_
        As elsewhere in scikit-learn.

    See Also
    --------
    analyze : Prepares a table, finds its groups and describes them.

    Examples
    --------
    >>> import polars as pl
    >>> from covey import TablePreparer
    >>> frame = pl.DataFrame(
    ...     {"id": [1, 2, 3, 4], "age": [20, None, 40, 30], "member": ["yes", "no", "no", "yes"]}
    ... )
    >>> TablePreparer().fit(frame).get_feature_names_out().tolist()
    ['age', 'member: yes']
    """

    def __init__(
        self,
        columns: Sequence[str] | None = None,
        *,
        ignore: Sequence[str] | None = None,
        scale: bool = True,
        pca: float | None = None,
        whiten: bool = False,
    ) -> None:
        self.columns = columns
        self.ignore = ignore
        self.scale = scale
        self.pca = pca
        self.whiten = whiten

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _table(self, X: Any, *, reset: bool) -> Table:
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
            table = table_from_frame(X)
        else:
            least = 2 if reset else 1  # In one row, every column is constant.
            rows = validate_data(
                self, X, reset=reset, ensure_all_finite=False, ensure_min_samples=least
            )
            table = table_from_frame(rows)
        if reset or table.schema.names == self._names:
            return table
        # scikit-learn has checked the names, or warned that columns go by position.
        return table_from_frame(pa.Table.from_batches(table.batches()).rename_columns(self._names))

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the preparation.

        Parameters
        ----------
        X : pandas or Polars frame, or array of numbers
            The raw table.
        y : None
            Ignored. It is there for scikit-learn's pipelines.

        Returns
        -------
        self
            The fitted transformer.
        """
        with unchanged_on_failure(self):
            self._learn(self._table(X, reset=True))
        return self

    def _learn(self, table: Table) -> None:
        options = ColumnOptions.of(self.get_params(), table.schema.names)
        resources = Resources(Budget.of(None))
        plan = plan_table(table, options, resources, subjects=False, keep_order=True)
        self._preparation = plan.preparation
        self._names = table.schema.names
        self.columns_ = plan.fitted
        self.column_weights_ = plan.column_weights
        self.left_out_ = {name: sentence(reason) for name, reason in plan.left_out.items()}
        self.roles_ = {name: role.name for name, role in plan.roles.items()}

    def transform(self, X: Any) -> Array:
        """Return the prepared rows.

        Parameters
        ----------
        X : pandas or Polars frame, or array of numbers
            A table with the columns that were fitted.

        Returns
        -------
        ndarray of shape (n_samples, n_features_out)
            A row for each of X, with the columns of `get_feature_names_out`.
        """
        check_is_fitted(self)
        table = self._table(X, reset=False)
        types, preparation = _for_table(table, self._preparation)
        batches = list(table.batches())
        starts = [0, *itertools.accumulate(map(len, batches))]
        if not starts[-1]:
            raise InputError("The table has no rows.")
        rows = np.empty((starts[-1], len(preparation.names)), preparation.dtype)

        def fill(at: int) -> None:
            typed = parse_batch(batches[at], types)[0]
            rows[starts[at] : starts[at + 1]] = preparation.every_row(typed)

        reduce_in_order(fill, range(len(batches)), lambda *_: None)
        return rows

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Return the names of the prepared columns.

        Parameters
        ----------
        input_features : list of str, optional
            Names for the columns of an array. After a fit on a frame, they must be its own.

        Returns
        -------
        ndarray of str
            A number's name, "column: level" for a level, or PC1, PC2 and so on.
        """
        check_is_fitted(self)
        preparation = self._preparation
        if input_features is not None:
            given = list(input_features)
            if len(given) != self.n_features_in_:
                raise InputError(
                    f"input_features should have length equal to the {self.n_features_in_} "
                    f"columns that were fitted, not {len(given)}."
                )
            if given != list(getattr(self, "feature_names_in_", given)):
                raise InputError("input_features is not equal to feature_names_in_.")
            preparation = preparation.renamed(dict(zip(self._names, map(str, given), strict=True)))
        return np.array(preparation.names, object)
