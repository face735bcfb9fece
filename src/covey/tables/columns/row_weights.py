"""Rows that each stand for several, as a survey's respondents do."""

import numpy as np

from covey.engine.arrays import Array
from covey.engine.sources.base import UNWEIGHTED
from covey.engine.sources.distinct_rows import positions_along_a_line
from covey.engine.sources.sampling import repeats
from covey.errors import InputError
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.profiling import SAMPLE_CELLS, SAMPLE_ROWS, TableProfile
from covey.wording import option

_HEAVIEST = 1e15  # Sums of whole numbers stay exact up to about here.


def weights_in(name: str | None, batch: TypedBatch) -> Array:
    """Return the weights of a batch's rows. A row without one counts for nothing."""
    if name is None:
        return UNWEIGHTED
    weights = batch.column(name).astype(np.float64)
    return np.where(np.isfinite(weights), weights, 0.0)


def require_row_weights(profile: TableProfile, name: str) -> None:
    if name not in profile.ranges:
        problem = "holds no numbers"
    elif (extent := profile.ranges[name]).low < 0:
        problem = f"has {extent.low:g}, and no weight can be negative"
    elif extent.high <= 0:
        problem = "has no weight above 0"
    elif extent.high > _HEAVIEST:
        problem = f"has {extent.high:g}, and no weight can be over {_HEAVIEST:g}"
    else:
        profile.require_only_numbers(name)
        profile.require_clear_mark(name)
        return
    raise InputError(f"{option('row_weight', name)}: that column {problem}.")


def repeated(features: Array, weights: Array) -> Array:
    """Return each row as often as its weight says or, if that is not whole, in proportion."""
    if not weights.any():
        return features
    # Along a line through the rows, their order in the table does not decide how counts round.
    order = positions_along_a_line(np.nan_to_num(features, posinf=0, neginf=0)).argsort()
    order = order[weights[order] > 0]
    weights = weights[order]
    most = min(SAMPLE_ROWS, SAMPLE_CELLS // features.shape[1])
    if (weights % 1).any():
        weights = weights / weights.sum() * most
    return features[order[repeats(weights, max(most, len(order)))]]
