"""The findings for each number of groups in a range, side by side."""

import itertools
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

from covey.tables.model.flows import Flow, changes
from covey.wording import percent

if TYPE_CHECKING:
    from covey.tables.describe.findings import Findings, Outcome

_MAIN_OUTCOMES = 3  # that stand beside the groups of each k; a judgement of what fits across A4
_GAPS = {"separate": "yes", "slices": "no", "none": "no"}


@dataclass(frozen=True)
class Alternatives:
    """What was compared with a result. It leaves out the result, whose names may yet change."""

    chosen: int  # the k that gave the result
    others: "dict[int, Findings]"
    flows: dict[int, Flow]
    commands: dict[int, str]
    too_small: tuple[int, ...]


class Comparison(Mapping[int, "Findings"]):
    """For each k that was asked for, the findings that it gives alone.

    Attributes
    ----------
    chosen : int
        The best supported, which the result's labels and model are of.
    flows : dict of int to Flow
        For each k but the first: ``flows[k].rows[i, j]`` is how many rows are in group i of k - 1
        and in group j of k.
    commands : dict of int to str
        For each k, the command that keeps its groups.
    too_small : tuple of int
        Those with a group below `min_size`, which could not be chosen.
    """

    def __init__(self, result: "Findings", alternatives: Alternatives) -> None:
        self.chosen, self.flows = alternatives.chosen, alternatives.flows
        self.commands, self.too_small = alternatives.commands, alternatives.too_small
        self._findings = dict(sorted({**alternatives.others, self.chosen: result}.items()))

    def __getitem__(self, k: int) -> "Findings":
        return self._findings[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    def __repr__(self) -> str:
        return "\n".join(f"k={k}{self.remark(k)}: sizes {own.sizes}" for k, own in self.items())

    def remark(self, k: int) -> str:
        """To follow the number."""
        if k == self.chosen:
            return " (chosen)"
        return " (one is too small)" if k in self.too_small else ""

    def changes(self, k: int) -> list[str]:
        """In sentences, how its groups arise from those of k - 1."""
        if k not in self.flows:
            return []
        return list(changes(self.flows[k], [group.name for group in self[k - 1].groups]))

    def _entry(self, k: int) -> dict[str, Any]:
        findings, flow = self[k], self.flows.get(k)
        return {
            "k": k,
            "chosen": k == self.chosen,
            "too_small": k in self.too_small,
            "verdict": findings.verdict,
            "explained": findings.explained,
            "sse": findings.sse,
            "names": [group.name for group in findings.groups],
            "sizes": findings.sizes,
            "shares": [group.share for group in findings.groups],
            "stability": [group.stability for group in findings.groups],
            "amounts": list(map(asdict, findings.amounts)),
            "outcomes": list(map(asdict, findings.outcomes)),
            "matches": list(map(asdict, findings.matches)),
            "profile": [line.to_json() for line in findings.profile.lines],
            "flow": flow.rows.tolist() if flow else None,
            "changes": self.changes(k),
            "command": self.commands[k],
        }

    def to_json(self) -> list[dict[str, Any]]:
        """An entry for each k, of plain values."""
        return list(map(self._entry, self))


def main_outcomes(findings: "Findings") -> "list[Outcome]":
    """Each column has one before any has two. A column of many levels has its match instead."""
    matched = {match.column for match in findings.matches}
    outcomes = (outcome for outcome in findings.outcomes if outcome.column not in matched)
    columns = [list(own) for _, own in itertools.groupby(outcomes, lambda o: o.column)]
    in_turn = itertools.chain(*itertools.zip_longest(*columns))
    return list(filter(None, in_turn))[:_MAIN_OUTCOMES]


def _span(texts: Sequence[str]) -> str:
    """From the first to the last."""
    return " to ".join(dict.fromkeys([texts[0], texts[-1]])) if texts else "n/a"


def _outcome_span(outcome: "Outcome") -> str:
    known = [estimate for estimate in outcome.groups if math.isfinite(estimate.value)]
    return _span([estimate.shown for estimate in sorted(known, key=lambda e: e.value)])


def _score(value: float) -> str:
    return f"{value:z.2f}" if math.isfinite(value) else "n/a"


def main_figures(findings: "Findings") -> Iterator[tuple[str, str]]:
    """Each with its heading."""
    groups = findings.groups
    stabilities = [g.stability for g in groups if g.stability is not None and findings.k > 1]
    yield "Sizes", _span([percent(share) for share in sorted(g.share for g in groups)])
    yield "Explained", percent(findings.explained)
    yield "Lowest stability", _score(min(stabilities, default=math.nan))
    yield "Rows thin out", _GAPS[findings.verdict] if findings.verdict and findings.k > 1 else "n/a"


def held_out_figures(findings: "Findings") -> Iterator[tuple[str, str]]:
    """An outcome runs from its lowest group to its highest."""
    for outcome in main_outcomes(findings):
        yield outcome.label, _outcome_span(outcome)
    for match in findings.matches[:_MAIN_OUTCOMES]:
        yield f"Agreement with {match.column}", _score(match.agreement)


def side_by_side(
    figures: "Callable[[Findings], Iterator[tuple[str, str]]]", compared: "Iterable[Findings]"
) -> list[tuple[str, list[str]]]:
    """Each figure's heading, and its text for each of the findings."""
    lines = zip(*map(figures, compared), strict=True)
    return [(line[0][0], [text for _, text in line]) for line in lines]
