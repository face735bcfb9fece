"""Latent classes as a model, and the E step that labels, scores and refits them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.latent_class.variables import NO_DUMMY, Categorical, Variables
from covey.engine.methods.mixture.expectation import require_usable_or_missing
from covey.engine.methods.model import Model
from covey.engine.neighbours.metrics import as_block
from covey.engine.sources.base import Block, RowFunction, Source, Step
from covey.engine.sources.blas import one_blas_thread
from covey.engine.stored import indices, numbers
from covey.errors import InputError

_PIECE_VALUES, _LEAST_PIECE = 2**17, 256  # A judgement: a piece of a design should stay in cache.


def normalise(logs: Array) -> Array:
    """Turn log joint densities (..., k, n) into responsibilities; return the rows' log density."""
    top = logs.max(axis=-2, keepdims=True)
    logs -= top
    least = math.log(np.finfo(logs.dtype).tiny) / 2  # Subnormal numbers are slow to multiply.
    np.exp(np.maximum(logs, least, out=logs), out=logs)
    total = logs.sum(axis=-2, keepdims=True)
    logs *= 1 / total
    return (top + np.log(total))[..., 0, :]


@dataclass(frozen=True)
class Classes(Model):
    """A row goes to its likeliest class."""

    kind = "classes"
    variables: Variables
    weights: Array  # (k,)
    probabilities: Array  # (k, levels) of every categorical variable, side by side
    means: Array  # (k, m) of the numeric columns, standardised
    variances: Array  # (k, m) likewise

    @property
    def n_clusters(self) -> int:
        return len(self.weights)

    @property
    def n_columns(self) -> int:
        return len(self.variables.numeric) + sum(v.width for v in self.variables.categorical)

    def by_variable(self) -> list[tuple[Categorical, Array]]:
        """Each categorical variable with its probabilities (k, levels)."""
        tables = np.split(self.probabilities, self.variables.sizes.cumsum(), axis=1)
        return list(zip(self.variables.categorical, tables[:-1], strict=True))

    @property
    def centres(self) -> Array:
        variables, centres = self.variables, np.empty((self.n_clusters, self.n_columns))
        centres[:, variables.numeric] = variables.origins + variables.units * self.means
        for own, table in self.by_variable():
            centres[:, own.first : own.first + own.width] = (
                table[:, own.levels != NO_DUMMY]
                if own.width > 1
                else (table * own.levels).sum(axis=1, keepdims=True)
            )
        return centres

    @cached_property
    def coefficients(self) -> Array:
        """(k, terms): times a row of the design, its log joint density with each class."""
        slopes = self.means / self.variances
        spreads = np.log(2 * math.pi * self.variances) + 2 * np.log(self.variables.units)
        gaussian = -(spreads + self.means * slopes) / 2, slopes, -0.5 / self.variances
        return np.hstack([np.log(self.weights)[:, None], np.log(self.probabilities), *gaussian])

    def bic(self, log_likelihood: float, rows: float) -> float:
        """From the rows' mean log-likelihood."""
        each = 1 + int((self.variables.sizes - 1).sum()) + 2 * len(self.variables.numeric)
        return -2 * rows * log_likelihood + (self.n_clusters * each - 1) * math.log(rows)

    def pieces(self, block: Block, cache_key: str | None = None) -> Iterator[tuple[slice, Array]]:
        """The block's design, a few rows at a time.

        Finding the levels is most of a pass, so under a `cache_key` they are kept, at a bit each.
        """
        if not (packed := block.cache.get(cache_key or "", {})):
            require_usable_or_missing(block)
        size = max(_PIECE_VALUES // max(self.coefficients.shape), _LEAST_PIECE)
        for start in range(0, len(block.rows), size):
            rows = block.rows[start : start + size]
            if start not in packed:
                packed[start] = np.packbits(self.variables.indicators(rows))
            shape = int(self.variables.sizes.sum()), len(rows)
            indicators = np.unpackbits(packed[start], count=math.prod(shape)).reshape(shape)
            yield slice(start, start + size), self.variables.design(rows, indicators)
        if cache_key:
            block.cache[cache_key] = packed

    @one_blas_thread()
    def write_probabilities(self, block: Block, table: Array) -> None:
        for piece, design in self.pieces(block):
            normalise(shares := self.coefficients @ design.T)
            table[piece] = shares.T

    @one_blas_thread()
    def _write_labels(self, block: Block, labels: Array) -> None:
        for piece, design in self.pieces(block):
            labels[piece] = (design @ self.coefficients.T).argmax(axis=1)

    def _labeller(self, source: Source) -> RowFunction:
        return self._write_labels

    @one_blas_thread()
    def log_affinities(self, rows: Array) -> Array:
        pieces = self.pieces(as_block(rows))
        return np.concatenate([design @ self.coefficients.T for _, design in pieces])

    def fields(self) -> dict[str, Any]:
        variables = self.variables
        categorical = [
            {"first": v.first, "width": v.width, "levels": v.levels.tolist(), "table": t.tolist()}
            for v, t in self.by_variable()
        ]
        numeric = {"columns": variables.numeric, "origins": variables.origins}
        numeric |= {"units": variables.units, "means": self.means, "variances": self.variances}
        return {"weights": self.weights, "categorical": categorical, **numeric}

    @classmethod
    def from_fields(cls, fields: dict[str, Any]) -> Self:
        weights, m = numbers(fields["weights"], None), len(fields["columns"])
        k, categorical, tables = len(weights), [], [np.empty((len(weights), 0))]
        for saved in fields["categorical"]:
            levels, width = numbers(saved["levels"], None), int(saved["width"])
            dummies = levels[levels != NO_DUMMY]
            numbered = len(dummies) == width and (dummies == np.arange(width)).all()
            if not (width == 1 or (width and numbered)) or (np.diff(levels) <= 0).any():
                raise InputError("a variable's levels are impossible")
            categorical.append(Categorical(int(saved["first"]), width, levels))
            tables.append(numbers(saved["table"], k, len(levels)))

        def numeric(name: str, *shape: int) -> Array:
            return numbers(fields[name], *shape) if m else np.empty(shape)

        covered = [at for own in categorical for at in range(own.first, own.first + own.width)]
        columns = indices(fields["columns"], m, m + len(covered)) if m else np.empty(0, np.intp)
        if sorted([*covered, *columns]) != list(range(m + len(covered))):
            raise InputError("its columns are missing or repeated")
        units, variances, table = numeric("units", m), numeric("variances", k, m), np.hstack(tables)
        if any((values <= 0).any() for values in (weights, table, units, variances)):
            raise InputError("a probability or a spread is not above 0")
        variables = Variables(tuple(categorical), columns, numeric("origins", m), units)
        return cls(variables, weights, table, numeric("means", k, m), variances)


def expect(coefficients: Array, design: Array, weights: Array) -> tuple[Array, Array]:
    """The E step, for one model (k, terms) or several: log-likelihood, and each class's sums."""
    shape, flat = coefficients.shape, coefficients.reshape(-1, design.shape[1])
    shares = flat.astype(design.dtype) @ design.T
    logs = normalise(shares.reshape(*shape[:-1], -1))
    shares *= weights
    return logs @ weights, (shares @ design).reshape(shape)


@dataclass
class ExpectClasses(Step[tuple[Array, Array]]):
    classes: Classes
    cache_key: str | None = None  # for many passes with the same variables

    @one_blas_thread()
    def visit(self, block: Block) -> tuple[Array, Array]:
        weights = block.weights if len(block.weights) else np.ones(len(block.rows))
        coefficients = self.classes.coefficients
        total = np.zeros(()), np.zeros_like(coefficients)
        for piece, design in self.classes.pieces(block, self.cache_key):
            total = self.merge(total, expect(coefficients, design, weights[piece]))
        return total

    def merge(
        self, earlier: tuple[Array, Array], later: tuple[Array, Array]
    ) -> tuple[Array, Array]:
        return earlier[0] + later[0], earlier[1] + later[1]
