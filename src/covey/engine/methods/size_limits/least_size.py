"""A least size that holds for the model's own labels, which are the only ones that a table has."""

import math
from dataclasses import replace

from covey.engine.methods.base import Fit
from covey.engine.methods.kmeans.method import KMeansMethod
from covey.engine.methods.size_limits.method import SizeLimitedMethod
from covey.engine.methods.size_limits.model import PricedCentres
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.base import Source

_ATTEMPTS = 6  # each with twice the margin of the last
_TIE_BREAK = 1 + 1e-6  # Prices times this give a tied row to the cluster that has the greater need.


def fit_with_least_size(
    source: Source, kmeans: KMeansMethod, share: float, progress: Progress = SILENT
) -> Fit[PricedCentres]:
    """Return a model that gives each cluster this share of the rows, or the nearest that was found.

    The fit may part copies of a row, and a model cannot. So the fit may be asked for more rows.
    """
    most = source.n_rows // kmeans.k
    wanted = asked = min(math.ceil(round(share * source.n_rows, 6)), most)
    tried: list[tuple[int, PricedCentres]] = []
    for attempt in range(_ATTEMPTS):
        method = SizeLimitedMethod(kmeans, asked)
        fitted = method.fit(source, progress).model
        assert isinstance(fitted, PricedCentres)
        for model in (replace(fitted, prices=fitted.prices * _TIE_BREAK), fitted):
            tried.append((wanted - int(model.count(source).min()), model))
        lacking, best = min(tried, key=lambda each: max(each[0], 0))
        if lacking <= 0 or asked == most:
            break
        asked = min(asked + lacking * 2**attempt, most)
    return Fit(best, source.n_rows)
