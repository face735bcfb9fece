"""What figures need of a model, found by its attributes, and of the rows that it was fitted on."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from covey.errors import InputError
from covey.kernels.tiles import Array


@dataclass(frozen=True)
class Fitted:
    rows: Any  # (n, d), an array or a SciPy sparse matrix
    labels: Array  # (n,) from 0; negative for rows in no cluster
    columns: list[str]
    centres: Array | None = None
    covariances: Array | None = None  # (k, d, d), or (k, d) if they are diagonal
    names: list[str] | None = None  # of the clusters


def findings_of(result: Any) -> Any:
    """The record behind what `covey.analyze` returns; None for anything else."""
    findings = getattr(result, "findings", result)
    return findings if hasattr(findings, "groups") and hasattr(findings, "sample") else None


def as_rows(X: Any) -> Any:
    if X is None:
        raise InputError("Give the rows to draw, as X.")
    if hasattr(X, "tocsr"):
        return X.tocsr()
    if hasattr(X, "dask") or hasattr(X, "source"):
        raise InputError("Figures take rows that are in memory. Pass a sample of them as X.")
    rows = np.asarray(X)
    try:
        rows = rows if rows.dtype.kind == "f" else rows.astype(np.float64)
    except (TypeError, ValueError):
        raise InputError("X must hold only numbers: the rows as they were fitted on.") from None
    if rows.ndim != 2 or not rows.size:
        raise InputError(f"X must be a table of rows and columns, not of shape {rows.shape}.")
    return rows


def column_names(model: Any, X: Any, count: int) -> list[str]:
    names = getattr(X, "columns", getattr(model, "feature_names_in_", ()))
    return [str(name) for name in names] if len(names) == count else [f"x{n}" for n in range(count)]


def centres_of(model: Any) -> Array | None:
    for name in ("cluster_centers_", "means_", "centres"):
        if (centres := getattr(model, name, None)) is not None:
            return np.asarray(centres.toarray() if hasattr(centres, "toarray") else centres, float)
    return None


def metric_of(model: Any) -> str:
    return getattr(
        model, "metric", "manhattan" if type(model).__name__ == "KMedians" else "euclidean"
    )


def loss_of(model: Any) -> str:
    """What `inertia_` adds up."""
    means = type(model).__name__.endswith("KMeans") or hasattr(model, "within_ss_")
    return "SSE" if means and metric_of(model) == "euclidean" else "distance"


def covariances_of(covariances: Any, kind: str, k: int, columns: int) -> Array:
    """Any of a mixture's four types, as (k, d, d) or as diagonals (k, d)."""
    given = np.asarray(covariances, np.float64)
    if kind in ("full", "tied"):
        return np.broadcast_to(given, (k, columns, columns))
    return np.broadcast_to(given.reshape(k, -1), (k, columns))


def predict(model: Any, rows: Any) -> Array:
    """Labels for an array, from a model that may have been fitted on named columns."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        return np.asarray((model.predict if hasattr(model, "predict") else model.label)(rows))


def _numbered(labels: Array, count: int) -> tuple[Array, list[str] | None]:
    """Whole numbers stand for themselves. Text is numbered in order, and names the clusters."""
    if labels.shape == (count,):
        if labels.dtype.kind in "iub":
            return labels.astype(np.intp, copy=False), None
        if labels.dtype.kind == "f" and (np.isfinite(labels) & (labels == labels.round())).all():
            return labels.astype(np.intp), None
        if labels.dtype.kind in "UOT" and all(isinstance(text, str) for text in set(labels)):
            names, numbers = np.unique(labels, return_inverse=True)
            return numbers, names.tolist()
    raise InputError(
        f"Give a fitted model, or a whole-number label or a name for each of the {count} rows."
    )


def fitted(model: Any, X: Any) -> Fitted:
    """`model` is a fitted model, an analysis, a choice of k, or a label for each row of X."""
    if findings := findings_of(model):
        sample, titles = findings.sample, [group.name for group in findings.groups]
        return Fitted(sample.rows, sample.labels, sample.features, names=titles)
    rows, model = as_rows(X), model.model if hasattr(model, "models") else model
    columns, centres = column_names(model, X, rows.shape[1]), centres_of(model)
    precomputed = metric_of(model) == "precomputed"
    if hasattr(model, "label"):
        labels = model.label(rows)
    elif hasattr(model, "predict") and not precomputed:
        labels = model.predict(X)
    else:
        labels = getattr(model, "labels_", model)
    labels, names = _numbered(np.asarray(labels), rows.shape[0])
    if precomputed and hasattr(model, "medoid_indices_"):
        centres = rows[model.medoid_indices_]
    covariances = None
    if centres is not None and hasattr(model, "covariances_"):
        covariances = covariances_of(model.covariances_, model.covariance_type, *centres.shape)
    return Fitted(rows, labels, columns, centres, covariances, names)


def rows_to_show(labels: Array, most: int) -> Array:
    """About `most` row numbers, fairly drawn and shuffled; but a tiny cluster keeps a few."""
    generator = np.random.default_rng(0)
    if len(labels) <= most:
        return generator.permutation(len(labels))
    shifted = np.maximum(labels, -1) + 1
    sizes = np.maximum(np.bincount(shifted), 1)
    chances = np.maximum(most / len(labels), min(10, most / len(sizes)) / sizes)
    return generator.permutation(np.flatnonzero(generator.random(len(labels)) < chances[shifted]))
