"""The numbers of groups in a range, side by side, as text for people."""

from covey.analysis.comparison import MAIN_OUTCOMES, Comparison, overview
from covey.analysis.findings import Findings
from covey.cli.summary import print_groups, print_paragraphs, print_table
from covey.cli.terminal import plain
from covey.wording import counted


def _remarks(findings: Findings) -> list[str]:
    remarks = []
    for group in findings.groups:
        outcomes = findings.outcomes[:MAIN_OUTCOMES]
        parts = [f"{outcome.label} {outcome.groups[group.number].shown}" for outcome in outcomes]
        text = "; ".join(filter(None, [group.stability_reading, *parts]))
        remarks.append(f" ({plain(text)})" if text else "")
    return remarks


def print_comparison(comparison: Comparison) -> None:
    """Before the summary of the chosen groups, so that the answer is not scrolled away."""
    for k, findings in comparison.items():
        print_paragraphs(
            " ".join([f"{counted(k, 'group')}{comparison.remark(k)}.", *comparison.changes(k)])
        )
        names, shares = zip(*((g.name, g.share) for g in findings.groups), strict=True)
        shares += (findings.noise_share,)
        print_groups(names, findings.sizes, _remarks(findings), findings.noise, shares)
    heading = [f"{k}{'*' * (k == comparison.chosen)}" for k in comparison]
    print_table({"": [("Groups (* chosen)", heading), *overview(list(comparison.values()))]})
    print_paragraphs("To keep other groups than the chosen ones, give their number alone to -k.")
    print()
