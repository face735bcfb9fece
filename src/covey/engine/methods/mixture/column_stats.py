"""Each column's mean, scale and share of missing values. Bad values are refused on the way."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.mixture.em import CovarianceFloor
from covey.engine.methods.mixture.expectation import require_usable_or_missing
from covey.engine.sources.bad_values import require_usable
from covey.engine.sources.base import Block, Source, Step, read_only
from covey.engine.sources.sampling import Sampler
from covey.errors import InputError

FLOOR_SHARE = 1e-6  # of a column's squared scale; scikit-learn's `reg_covar`, if that is 1
# A judgement: the scales need only be roughly right.
_SAMPLE_VALUES, _LEAST_SAMPLE, _AMPLE_SAMPLE = 2**16, 256, 1024
_SMALLEST_SCALE = 1e-140  # The floor under its square is still well inside float64.


@dataclass
class ColumnSample:
    """A weighted sample that keeps its missing values, and what all the rows had to tell."""

    rows: list[Array]
    weights: list[Array]
    observed: Array  # (d,) the weight of the rows that have a value in each column
    complete: bool
    names: Sequence[str] | None


@dataclass
class _SampleColumns(Step[ColumnSample]):
    sampler: Sampler
    observed_shares: Array | None

    def visit(self, block: Block) -> ColumnSample:
        n, columns = block.rows.shape
        weights, favour = block.weights if len(block.weights) else np.ones(n), np.ones(n)
        if complete := not np.isnan(block.rows.max()):
            require_usable(block)
            present, observed = np.broadcast_to(True, (n, columns)), np.full(columns, weights.sum())
        else:
            require_usable_or_missing(block)
            present = ~np.isnan(block.rows)
            observed = np.einsum("ij,i->j", present, weights)
        if self.observed_shares is not None:
            favour = (1 + np.einsum("ij,j->i", present, 1 / self.observed_shares) / columns) / 2
        chosen, drawn = self.sampler.draw(replace(block, weights=read_only(weights * favour)))
        rows, drawn = block.rows[chosen], drawn / favour[chosen]
        return ColumnSample([rows], [drawn], observed, complete, block.naming.columns)

    def merge(self, earlier: ColumnSample, later: ColumnSample) -> ColumnSample:
        earlier.rows += later.rows
        earlier.weights += later.weights
        earlier.observed += later.observed
        earlier.complete &= later.complete
        return earlier


def sample_columns(
    source: Source, size: int, seed: int, observed_shares: Array | None = None
) -> ColumnSample:
    """About `size` rows; all that have weight, if there are no more.

    Given the share of each column that is observed, half the sample is dealt evenly among the
    columns, so that a seldom observed one is not missed.
    """
    return source.apply(_SampleColumns(Sampler.of(source, size, seed), observed_shares))


@dataclass(frozen=True)
class ColumnStats:
    complete: bool  # whether no value is missing
    observed: Array  # (d,) the share of each column that is not
    means: Array  # (d,)
    deviations: Array  # (d,) standard deviations; for a constant column, its scale
    scales: Array  # (d,) like `deviations`, but not inflated by far-apart groups

    def floor(self, covariance_type: str, reg_covar: float | None = None) -> CovarianceFloor:
        """By default a share of each column's scale; else `reg_covar` is added to variances."""
        variances = FLOOR_SHARE * self.scales**2
        if covariance_type == "spherical":
            variances = np.full_like(variances, variances.min())
        if reg_covar is None:
            return CovarianceFloor(variances)
        return CovarianceFloor(variances * (0 if reg_covar else FLOOR_SHARE), reg_covar)


def _spacing_scales(columns: Array) -> Array:
    """From the gaps between a column's distinct values: about one deviation, if it is normal.

    The ninth decile ignores the few gaps between groups, and the many tiny ones between
    different roundings of one number.
    """
    ordered = np.sort(columns, axis=1)
    gaps = np.zeros_like(ordered)
    np.fmax(ordered[:, 1:] - ordered[:, :-1], 0, out=gaps[:, 1:])  # NaN becomes 0.
    gaps.sort(axis=1)
    counts = (gaps > 0).sum(axis=1)
    places = np.minimum((counts - 1) * 9 // 10 - counts, -1)
    return gaps[np.arange(len(gaps)), places] * (counts + 1) / 10


def measure_columns(source: Source) -> ColumnStats:
    """No seed enters, so every fit of the same rows has the same floor."""
    size = min(max(_SAMPLE_VALUES // source.n_columns, _LEAST_SAMPLE), _AMPLE_SAMPLE)
    seen = sample_columns(source, size, 0)
    if not seen.observed.all():
        column = int(seen.observed.argmin())
        name = column if seen.names is None else repr(str(seen.names[column]))
        raise InputError(f"Column {name} has no observed value: it is all NaN. Leave it out.")
    observed = np.minimum(seen.observed / source.total_weight, 1)
    if observed.min() < 1 / 2 and source.n_rows > size:
        seen = sample_columns(source, size, 0, observed)
    columns = np.array(np.concatenate(seen.rows).T, np.float64, order="C")
    weights, origin = np.concatenate(seen.weights), np.fmax.reduce(columns, axis=1, keepdims=True)
    shares, offsets = (weights / weights.max())[None], columns - origin
    if not seen.complete:
        shares = shares * ~np.isnan(offsets)
        offsets, origin = np.nan_to_num(offsets), np.nan_to_num(origin)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    shift = np.einsum("ij,ij->i", shares, offsets)
    offsets -= shift[:, None]
    deviations = np.sqrt(np.einsum("ij,ij,ij->i", shares, offsets, offsets))
    spacings = _spacing_scales(columns)
    varied, scales = spacings > 0, np.fmin(deviations, spacings)
    if (scales[varied] < _SMALLEST_SCALE).any():
        raise InputError(
            "Input is too small: the squares of its differences underflow float64. Rescale it."
        )
    scales[~varied] = deviations[~varied] = scales[varied].min() if varied.any() else 1.0
    return ColumnStats(seen.complete, observed, origin[:, 0] + shift, deviations, scales)
