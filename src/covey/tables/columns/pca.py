"""Principal components."""

from dataclasses import dataclass

from covey.engine.arrays import Array
from covey.engine.stats.projection import Projection, principal_components
from covey.errors import InputError
from covey.wording import option

_NOTHING = 1e-12  # a share of the variance that is only rounding


@dataclass(frozen=True)
class ComponentProjection(Projection):
    share: float  # of the variance that is kept


def fit_pca(rows: Array, keep: float, whiten: bool) -> ComponentProjection:
    """`keep` is a number of components or, below 1, the share of the variance that they hold."""
    if not (0 < keep < 1 or (keep >= 1 and float(keep).is_integer())):
        raise InputError(
            f"{option('pca')} takes a number of components, or a share of the variance below 1, "
            f"not {keep:g}."
        )
    if keep > rows.shape[1]:
        raise InputError(
            f"{option('pca', int(keep))} asks for more than the {rows.shape[1]} there can be."
        )
    found = principal_components(rows)
    if not found.shares[0] > 0:
        raise InputError("All the rows are the same, so they have no principal components.")
    shares = found.shares.cumsum()
    count = int(keep) if keep >= 1 else int(shares.searchsorted(keep)) + 1
    count = min(count, int((found.shares > _NOTHING * found.shares[0]).sum()))
    axes = found.leading(count).axes / (found.deviations[:count] if whiten else 1)
    return ComponentProjection(found.origin, axes, min(1.0, float(shares[count - 1])))
