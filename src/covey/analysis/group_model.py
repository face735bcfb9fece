"""A fitted model as its users hold it."""

import os
import warnings
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from covey.analysis.opening import table_of
from covey.analysis.output import fit_output
from covey.analysis.predicting import Predictor
from covey.analysis.saved import SavedModel, load_model
from covey.io import dialect
from covey.io.typed_rows import Resources
from covey.kernels.tiles import Array
from covey.sources.budget import Budget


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
        return list(self._saved.table_model.preparation.encoding.names)

    @property
    def rows_held(self) -> int:
        """How many of the table's rows could be worked out from the saved model."""
        return self._saved.rows_held

    def predict(self, data: Any, **text_options: Any) -> Array:
        """Each row's group; -1 for a row too incomplete to place, and -2 for noise.

        Columns are matched by name, and a missing one raises ValueError. Unseen categories,
        far-off rows and drift each give a warning.

        Parameters
        ----------
        data : path, list of paths, pandas or Polars frame, or array
        **text_options
            `separator`, `encoding`, `decimal`, `header`, `sheet` or `missing`, as for `covey.scan`.
        """
        options = dialect.text_options(**text_options)
        table = table_of(data, self._saved.table_model.preparation.reading(options))
        predictor = Predictor(self._saved, table, Resources(Budget.of(None)))
        labels = predictor.labels()
        for warning in predictor.prediction().warnings:
            warnings.warn(warning, stacklevel=2)
        return labels

    def rename(self, names: Mapping[int, str]) -> None:
        """Give groups names of your own, as in ``rename({0: "Deal seekers"})``."""
        self._saved = self._saved.with_names(names)

    def save(self, path: str | os.PathLike[str], *, replace: bool = False) -> list[Path]:
        """Write the model to a file whose name ends in .json, or as model.json in a folder.

        A model of other groups that is there already is kept, unless `replace` is True.
        """
        with fit_output(Path(path), None, replace) as output:
            output.claim([output.model_name])
            self.rename(output.earlier_names(self._saved))
            output.commit(self._saved, [output.model_name])
        return [output.folder.path / output.model_name]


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
    name = None if text_model is None else os.fspath(text_model)
    return GroupModel(load_model(Path(path)).with_text_model(name))
