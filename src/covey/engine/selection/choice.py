"""The chosen number of clusters, with the table of evidence that prints beside it."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

_HEADINGS = {
    "sse": ("SSE", ",.6g"),
    "silhouette": ("silhouette", ".3f"),
    "calinski_harabasz": ("Calinski-Harabasz", ",.1f"),
    "gap": ("gap", "z.3f"),
    "bic": ("BIC", ",.0f"),
}
COLUMNS = ("k", "reference_sse", *_HEADINGS)


@dataclass(frozen=True)
class Choice:
    """The chosen number of clusters and the evidence for it. Printing it gives the table.

    Attributes
    ----------
    k : int
        1 if the rows are like data with no groups.
    runner_up : int or None
        The next best supported k.
    table : dict of str to list of float
        The columns "k", "sse", "reference_sse" (on data with no groups), "silhouette",
        "calinski_harabasz", "gap" and "bic". NaN where a score is undefined, as for k = 1.
    models : mapping of int to estimator
        A fitted estimator for each k in the table.
    loss : str
        What the column "sse" holds: "SSE", or "distance" where distances are summed unsquared.
    method : str
        The method whose fits the table scores.
    """

    k: int
    runner_up: int | None
    table: dict[str, list[float]]
    models: Mapping[int, Any] = field(repr=False)
    loss: str = "SSE"
    method: str = "k-means"

    @property
    def model(self) -> Any:
        """The model with the chosen k."""
        return self.models[self.k]

    def _cells(self, name: str) -> list[str]:
        """Return a column of the table as text, under its heading."""
        heading, form = _HEADINGS[name]
        values = self.table[name]
        if name == "sse":
            heading = self.loss
            usual = values[len(values) // 2]
            if 1e-3 < usual < 1e9:  # As many decimals on every line keep the points aligned.
                form = f",.{max(0, 4 - math.floor(math.log10(usual)))}f"
        return [heading, *("-" if math.isnan(value) else format(value, form) for value in values)]

    def __str__(self) -> str:
        ks = [int(k) for k in self.table["k"]]
        columns = [["k", *map(str, ks)], *map(self._cells, _HEADINGS)]
        padded = [[cell.rjust(max(map(len, column))) for cell in column] for column in columns]
        mark_of = {self.k: "<- chosen", self.runner_up: "<- runner-up"}
        marks = ["", *(mark_of.get(k, "") for k in ks)]
        lines = ["  ".join(cells).rstrip() for cells in zip(*padded, marks, strict=True)]
        if self.k == 1 < len(ks):
            lines.append("The rows are like data with no groups.")
        elif self.k == ks[-1] > 1 and self.table["sse"][-1] != 0:
            lines.append("The choice is at the end of the range: a larger k may be better still.")
        return "\n".join(lines)
