"""What a user can ask of a table's preparation."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True)
class PrepareOptions:
    """Columns are given by name or by pattern, except for `row_weight` and `per`.

    A model saves these fields as they are, so each is plain JSON and has a default.
    """

    columns: Sequence[str] = ()
    ignore: Sequence[str] = ()
    compare: Sequence[str] = ()
    scale: bool = True
    pca: float | None = None
    whiten: bool = False
    text_model: str | None = None  # a sentence model's name or folder
    subjects: bool = True  # whether a table that is mainly a text or a vector is fitted on it alone
    keep_order: bool = False  # Otherwise the prepared columns take one that their values decide.
    weights: Mapping[str, float] = field(default_factory=dict)  # 2 counts a column twice
    roles: Mapping[str, str] = field(default_factory=dict)  # or an order, as in "low<mid<high"
    missing_codes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    row_weight: str | None = None  # the column that says how many rows each stands for
    per: str | None = None  # the id that a log is rolled up by
