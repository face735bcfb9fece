"""Findings as text for people, or as JSON."""

import json
import math
import shutil
import textwrap

from rich.cells import cell_len

from covey.analysis.clustering import Findings, Request
from covey.cli.terminal import plain
from covey.kernels.tiles import Array

_MOST_SHOWN = 40  # columns, and clusters


def print_json(findings: Findings, request: Request) -> None:
    report = {
        "k": len(findings.sizes),
        "rows": findings.rows,
        "sizes": findings.sizes,
        "columns": findings.columns,
        "centres": findings.centres.tolist(),
        "sse": findings.sse,
        "explained": findings.explained,
        "method": request.method,
        "scaled": request.scale,
        "seed": request.seed,
        "left_out": findings.left_out,
        "notes": findings.notes,
        "labelled": findings.labelled and str(findings.labelled),
    }
    print(json.dumps(report))


def _numbers(values: Array) -> list[str]:
    """With enough digits to tell the values apart, however large an offset they share."""
    largest = float(abs(values).max())
    spread = float(values.max() - values.min()) or largest or 1.0
    if largest >= 1e15 or 0 < largest < 1e-5:
        digits = 2 + max(0, math.floor(math.log10(largest / spread)))
        return [f"{value:.{digits}e}" for value in values]
    decimals = min(12, max(0, 2 - math.floor(math.log10(spread))))
    return [f"{value:z,.{decimals}f}" for value in values]


def _table(findings: Findings, width: int) -> list[str]:
    """A line per column and a column per cluster, in as many bands as the width needs."""
    sizes = findings.sizes[:_MOST_SHOWN]
    lines = {
        "cluster": [str(number) for number in range(len(sizes))],
        "rows": [f"{size:,}" for size in sizes],
        "share": [f"{size / findings.rows:.1%}" for size in sizes],
    }
    names = [*lines, *(f"  {plain(name)[:32]}" for name in findings.columns[:_MOST_SHOWN])]
    cells = [*lines.values(), *map(_numbers, findings.centres[:_MOST_SHOWN, :_MOST_SHOWN].T)]
    margin, cell = max(map(cell_len, names)), 2 + max(len(text) for row in cells for text in row)
    across, text = max(1, (width - margin) // cell), []
    for first in range(0, len(sizes), across):
        for name, row in zip(names, cells, strict=True):
            band = "".join(value.rjust(cell) for value in row[first : first + across])
            text.append(name + " " * (margin - cell_len(name)) + band)
        text.insert(len(text) - len(names) + len(lines), "centre")
        text.append("")
    return text


def print_summary(findings: Findings, request: Request) -> None:
    width, k, columns = (
        shutil.get_terminal_size().columns,
        len(findings.sizes),
        len(findings.columns),
    )
    scaled = "standardised" if request.scale else "unscaled"
    before = [
        f"{k} cluster{'s' * (k > 1)} in {findings.rows:,} rows, on {columns} {scaled} "
        f"column{'s' * (columns > 1)}, explaining {findings.explained:.0%} of the variance."
    ]
    after = []
    if max(k, columns) > _MOST_SHOWN:
        after.append(f"Only {_MOST_SHOWN} columns and clusters are shown; --json gives them all.")
    if findings.left_out:
        listed = [f"{name} ({why})" for name, why in findings.left_out.items()]
        after.append(
            f"Left out: {', '.join(listed[:_MOST_SHOWN])}{', ...' * (len(listed) > _MOST_SHOWN)}."
        )
    after += findings.notes
    saved = (
        f"Wrote {findings.labelled}" if findings.labelled else "Add --out DIR to save the labels."
    )
    head, foot = ([textwrap.fill(plain(line), width) for line in part] for part in (before, after))
    print(*head, "", *_table(findings, width), *foot, plain(saved), sep="\n")
