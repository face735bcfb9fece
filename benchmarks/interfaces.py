"""Cases for any estimator's methods, with the rows in any form that users hold them in."""

import functools
import importlib
import importlib.util

import numpy as np

from benchmarks import data
from benchmarks.runner import Case


def _frame(library, rows):
    columns = {f"x{j}": column for j, column in enumerate(np.array(rows.T, np.float64, order="C"))}
    return importlib.import_module(library).DataFrame(columns)


FORMS = {
    "float32": lambda rows: rows,
    "float64": lambda rows: rows.astype(np.float64),
    "Fortran": lambda rows: np.asfortranarray(rows, np.float64),
    "Fortran32": np.asfortranarray,
    "integers": lambda rows: (rows * 100).astype(np.int64),
    "bytes": lambda rows: (rows * 20 + 128).clip(0, 255).astype(np.uint8),
    "pandas": functools.partial(_frame, "pandas"),
    "Polars": functools.partial(_frame, "polars"),
}


def rows_in_form(kind, rows, columns, k, form, folder):
    """The seed follows from the shape, so a new shape is new data."""
    return FORMS[form](kind(rows, columns, k, folder, np.random.default_rng([rows, columns, k])))


def _stage(path, method, weighted, rows, seed, **parameters):
    module, name = path.rsplit(".", 1)
    model = getattr(importlib.import_module(module), name)(**parameters)
    weights = np.random.default_rng(1).uniform(0.5, 2, len(rows))
    extra = {"sample_weight": weights} if weighted else {}
    if method != "fit":
        model.fit(rows[:5000] if len(rows) > 10_000 else rows)

    def job():
        getattr(model, method)(rows, **extra)
        return getattr(model, "inertia_", None)

    return job


def method_case(classes, method, shape, form, parameters, kind=data.blobs, weighted=False):
    """One method of each of `classes`, which are import paths by contender, covey's first.

    `shape` is (rows, columns, k). Any method but `fit` is called on a model fitted beforehand.
    """
    (rows, columns), k = data.varied(*shape[:2], kind), shape[2]
    name = classes["covey"].rsplit(".", 1)[1]
    return Case(
        f"{name}.{method} {kind.__name__} {rows}x{columns} k={k} {form}" + " weighted" * weighted,
        functools.partial(rows_in_form, kind, rows, columns, k, form),
        {
            contender: functools.partial(_stage, path, method, weighted)
            for contender, path in classes.items()
            if importlib.util.find_spec(path.split(".")[0])
        },
        options=parameters,
        staged=True,
    )
