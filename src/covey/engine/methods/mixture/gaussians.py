"""A mixture as people read it, and as the kernels do."""

import functools
import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.kernels.mixture.covariances import THINNEST, factorise
from covey.engine.kernels.simd import DOUBLES
from covey.engine.kernels.tiles import padded
from covey.engine.sources.blas import one_blas_thread
from covey.engine.sources.threads import reduce_in_order
from covey.errors import InputError

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
CALL_WORK = 2**30  # multiply-adds in one call of a kernel: Ctrl-C waits a fraction of a second
_DRAWN_AT_ONCE = 2**15  # values: 256 kB, which stay in cache


def is_diagonal(covariance_type: str) -> bool:
    return covariance_type in ("diag", "spherical")


def covariance_shape(covariance_type: str, k: int, columns: int) -> tuple[int, ...]:
    return {
        "full": (k, columns, columns),
        "tied": (columns, columns),
        "diag": (k, columns),
        "spherical": (k,),
    }[covariance_type]


def comparisons(covariance_type: str, k: int) -> int:
    """The `k` to make a source with: a component costs about as much as several centres."""
    return 4 * k if is_diagonal(covariance_type) else 12 * k


def stacked(values: Array, covariance_type: str, columns: int) -> Array:
    """Covariances, or anything of their shape, as (k or 1, d or 1, d)."""
    if covariance_type == "spherical":
        values = values.repeat(columns)
    return values.reshape(-1, 1 if is_diagonal(covariance_type) else columns, columns)


def unstacked(stack: Array, covariance_type: str) -> Array:
    shapes = {"full": stack, "tied": stack[0], "diag": stack[:, 0], "spherical": stack[:, 0, 0]}
    return np.ascontiguousarray(shapes[covariance_type])


def _no_whiteners(count: int, columns: int, diagonal: bool) -> Array:
    width = padded(columns, DOUBLES)
    return np.zeros((count, 1 if diagonal else width, width))


@dataclass
class MixtureDensity:
    """What rows are compared with. `kernels.mixture.sweep` describes the arrays."""

    constants: Array
    means: Array
    whiteners: Array

    @classmethod
    def from_whiteners(cls, weights: Array, means: Array, stack: Array, diagonal: bool) -> Self:
        """From a stack of lower triangles, or of diagonals."""
        columns = means.shape[1]
        whiteners = _no_whiteners(len(stack), columns, diagonal)
        whiteners[:, : stack.shape[1], :columns] = stack
        scales = stack[:, 0] if diagonal else stack.diagonal(axis1=1, axis2=2)
        log_peaks = np.log(scales).sum(axis=1) - 0.5 * math.log(2 * math.pi) * columns
        return cls(_logs(weights) + log_peaks, np.array(means, np.float64, order="C"), whiteners)

    @property
    def diagonal(self) -> bool:
        return self.whiteners.shape[1] == 1

    @functools.cached_property
    def precisions(self) -> Array:
        """The inverse covariances, padded like the whiteners."""
        if self.diagonal:
            return self.whiteners**2
        with one_blas_thread():
            return self.whiteners.mT @ self.whiteners

    def unpadded(self, values: Array) -> Array:
        return values[:, : self.means.shape[1], : self.means.shape[1]]


def _logs(weights: Array) -> Array:
    return np.log(np.maximum(weights, 5e-324))  # A weight may be zero.


def _raise_to_floor(covariance: Array, floor: Array) -> None:
    """Clip the eigenvalues in units of the floor: the likeliest covariance that respects it."""
    unit = np.sqrt(np.maximum(floor, THINNEST * covariance.diagonal()))
    values, vectors = np.linalg.eigh(covariance / unit / unit[:, None])
    lifts = vectors[:, values < 1] * np.sqrt(1 - values[values < 1]) * unit[:, None]
    covariance += lifts @ lifts.T


class Factoriser:
    """Turns mixtures of one shape into densities. Each overwrites the last one's whiteners.

    With a `floor` (d,), matrices that fall below it are first raised, in place.
    """

    def __init__(self, shape: tuple[int, ...], diagonal: bool, floor: Array | None = None) -> None:
        count, rows, columns = shape
        self._floor, self._least = floor, np.zeros(columns) if floor is None else floor
        self._whiteners, self._log_peaks = _no_whiteners(count, columns, diagonal), np.empty(count)
        self._work, thin = np.empty((rows, columns)), np.empty(count, np.bool_)
        size = 1 + CALL_WORK // (rows * rows * columns)
        self._batches = [
            (some, self._whiteners[some], self._log_peaks[some], thin[some])
            for some in (slice(at, at + size) for at in range(0, count, size))
        ]

    def __call__(self, log_weights: Array, means: Array, stack: Array) -> MixtureDensity:
        for some, whiteners, log_peaks, thin in self._batches:
            too_thin = factorise(stack[some], self._least, self._work, whiteners, log_peaks, thin)
            if too_thin and self._floor is not None:
                with one_blas_thread():
                    for own in np.flatnonzero(thin):
                        _raise_to_floor(stack[some][own], self._floor)
                whiteners[:] = 0
                factorise(stack[some], self._least, self._work, whiteners, log_peaks, thin)
        return MixtureDensity(log_weights + self._log_peaks, means, self._whiteners)


@dataclass(frozen=True, eq=False)
class Mixture:
    """Weighted normal distributions. The arrays may be given as lists."""

    weights: Array  # (k,) summing to 1
    means: Array  # (k, d)
    covariances: Array  # of `covariance_shape`
    covariance_type: str = "full"

    def __post_init__(self) -> None:
        for name in ("weights", "means", "covariances"):
            object.__setattr__(self, name, np.array(getattr(self, name), np.float64, order="C"))
        # The kernels check no index.
        if not (
            self.covariance_type in COVARIANCE_TYPES
            and self.means.ndim == 2
            and self.weights.shape == self.means.shape[:1]
            and self.covariances.shape == covariance_shape(self.covariance_type, *self.means.shape)
        ):
            raise InputError(
                f"Weights {self.weights.shape}, means {self.means.shape} and "
                f"{self.covariance_type} covariances {self.covariances.shape} do not fit together."
            )

    @property
    def stack(self) -> Array:
        return stacked(self.covariances, self.covariance_type, self.means.shape[1])

    @functools.cached_property
    def density(self) -> MixtureDensity:
        stack, diagonal = self.stack, is_diagonal(self.covariance_type)
        density = Factoriser(stack.shape, diagonal)(_logs(self.weights), self.means, stack)
        if not np.isfinite(density.constants).all():
            raise InputError("A mixture's covariances must be positive definite.")
        return density

    @property
    def matrices(self) -> Array:
        """Every component's covariance as a matrix, (k, d, d), whatever the type."""
        k, columns = self.means.shape
        stack = self.stack * np.eye(columns) if is_diagonal(self.covariance_type) else self.stack
        return np.broadcast_to(stack, (k, columns, columns))

    @property
    def n_parameters(self) -> int:
        k, columns = self.means.shape
        spreads = self.covariances.size
        if not is_diagonal(self.covariance_type):
            spreads = spreads // columns * (columns + 1) // 2
        return spreads + k * columns + k - 1

    @property
    def n_distinct(self) -> int:
        """How many components differ from all before them in mean or covariance."""
        stack = self.stack
        parts = enumerate(self.means)
        return len({(mean.tobytes(), stack[at % len(stack)].tobytes()) for at, mean in parts})

    def bic(self, log_likelihood: float, total_weight: float) -> float:
        """The Bayesian information criterion, from the mean log density of the rows."""
        return self.n_parameters * math.log(total_weight) - 2 * log_likelihood * total_weight

    def aic(self, log_likelihood: float, total_weight: float) -> float:
        return 2 * self.n_parameters - 2 * log_likelihood * total_weight

    def draw(self, count: int, seed: int) -> tuple[Array, Array]:
        """Random rows, sorted by component, and the component of each."""
        (k, columns), diagonal = self.means.shape, is_diagonal(self.covariance_type)
        sizes = np.random.default_rng(seed).multinomial(count, self.weights / self.weights.sum())
        rows, ends = np.empty((count, columns)), sizes.cumsum()
        size = 64 + _DRAWN_AT_ONCE // columns
        components = np.arange(k).repeat(sizes)

        def fill(at: int) -> None:
            stop = min(at + size, count)
            generator = np.random.Generator(np.random.SFC64([seed, at]))
            normal = generator.standard_normal((stop - at, columns))
            for own in range(components[at], components[stop - 1] + 1):
                low, high = max(ends[own] - sizes[own], at), min(ends[own], stop)
                scale = np.multiply if diagonal else np.matmul
                scale(normal[low - at : high - at], roots[own % len(roots)], out=rows[low:high])
                rows[low:high] += self.means[own]

        with one_blas_thread():
            roots = np.sqrt(self.stack) if diagonal else np.linalg.cholesky(self.stack).mT.copy()
            reduce_in_order(fill, range(0, count, size), lambda *_: None)
        return rows, components
