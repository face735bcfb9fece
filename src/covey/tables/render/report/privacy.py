"""Findings without anything that points to one person, for a page that will be handed on."""

import math
import re
from dataclasses import replace

import numpy as np

from covey.tables.describe.findings import Amount, Estimate, Findings, Group, Outcome
from covey.tables.describe.profile import Line, Profile
from covey.tables.privacy import FEW_PEOPLE

# Notes quote a cell as Python does.
_QUOTED = re.compile(r"""(?<!\w)('(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")""")


def _without_cells(note: str, columns: set[str]) -> str:
    """Names of columns stay, and so do marks such as a separator."""

    def shown(quoted: re.Match[str]) -> str:
        return quoted[0] if quoted[0] in columns or not re.search(r"\w", quoted[0]) else "'…'"

    return _QUOTED.sub(shown, note)


def _group(group: Group) -> Group:
    if group.size < FEW_PEOPLE:
        return replace(group, traits=[], typical=[], keywords=[], central=[])
    return replace(group, typical=[], central=[])


def _estimate(estimate: Estimate) -> Estimate:
    if not 0 < estimate.count < FEW_PEOPLE:
        return estimate
    return Estimate(estimate.count, math.nan, math.nan, math.nan, "n/a", "too few rows")


def _outcome(outcome: Outcome) -> Outcome:
    groups = list(map(_estimate, outcome.groups))
    return replace(outcome, groups=groups, overall=_estimate(outcome.overall))


def _line(line: Line) -> Line:
    few = (line.rows > 0) & (line.rows < FEW_PEOPLE)
    if not few.any():
        return line
    values = np.where(few, np.nan, line.values)
    scores, deviations = (np.where(few[:-1], 0, each) for each in (line.scores, line.deviations))
    return replace(line, values=values, scores=scores, deviations=deviations)


def _amount(amount: Amount) -> Amount:
    pairs = zip(amount.shares, amount.rows, strict=True)
    return replace(amount, shares=[math.nan if 0 < n < FEW_PEOPLE else share for share, n in pairs])


def without_rows(findings: Findings) -> Findings:
    """Unless they were asked for. The average of a handful of rows is as good as their cells."""
    if findings.show_rows:
        return findings
    columns, profile = {repr(use.name) for use in findings.columns}, findings.profile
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
        profile=Profile(
            profile.k, *(list(map(_line, own)) for own in (profile.lines, profile.answers))
        ),
        amounts=list(map(_amount, findings.amounts)),
    )
