"""Findings without anything that points to one person, for a page that will be handed on."""

import math
import re
from dataclasses import replace

from covey.analysis.findings import Estimate, Findings, Group, Outcome
from covey.stats.disclosure import FEW_ROWS

# Notes quote a cell as Python does.
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def _without_cells(note: str, columns: set[str]) -> str:
    """Names of columns stay, and so do marks such as a separator."""

    def shown(quoted: re.Match[str]) -> str:
        return quoted[0] if quoted[0] in columns or not re.search(r"\w", quoted[0]) else "'…'"

    return _QUOTED.sub(shown, note)


def _group(group: Group) -> Group:
    if group.size < FEW_ROWS:
        return replace(group, traits=[], medians={}, typical=[], keywords=[], central=[])
    return replace(group, typical=[], central=[])


def _estimate(estimate: Estimate) -> Estimate:
    if not 0 < estimate.count < FEW_ROWS:
        return estimate
    return Estimate(estimate.count, math.nan, math.nan, math.nan, "n/a", "too few rows")


def _outcome(outcome: Outcome) -> Outcome:
    groups = list(map(_estimate, outcome.groups))
    return replace(outcome, groups=groups, overall=_estimate(outcome.overall))


def without_rows(findings: Findings) -> Findings:
    """The average of a handful of rows is as good as their cells, so it goes too."""
    columns, profile = {repr(use.name) for use in findings.columns}, findings.profile
    shown = [
        figures if size >= FEW_ROWS else [""] * len(figures)
        for figures, size in zip(profile.shown, findings.sizes, strict=True)
    ]
    return replace(
        findings,
        groups=list(map(_group, findings.groups)),
        outcomes=list(map(_outcome, findings.outcomes)),
        outliers=[replace(outlier, shown="") for outlier in findings.outliers],
        notes=[_without_cells(note, columns) for note in findings.notes],
        columns=[
            replace(
                use,
                reason=_without_cells(use.reason, columns),
                treatment=[_without_cells(step, columns) for step in use.treatment],
            )
            for use in findings.columns
        ],
        profile=replace(profile, shown=shown),
    )
