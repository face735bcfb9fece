"""How many clusters: fit a range of k, and weigh each against data that has no groups."""

from dataclasses import dataclass, field
from typing import Any


@dataclass(frozen=True)
class Choice:
    """The chosen `k` and the evidence for it."""

    k: int
    runner_up: int | None
    # Columns of equal length: k, sse, reference_sse (on data with no groups), silhouette,
    # calinski_harabasz, gap and bic. NaN where a score is undefined, as for k = 1.
    table: dict[str, list[float]]
    models: dict[int, Any] = field(repr=False)
