"""Showing findings under a model's names, and checking that those are still true."""

from collections import defaultdict
from dataclasses import replace

from covey.notes import Note
from covey.tables.describe.findings import Findings
from covey.tables.describe.names import true_claims
from covey.tables.describe.profile import Line, Profile
from covey.tables.model.names import Claim, GroupName, Names


def _plain(text: str) -> str:
    return " ".join(text.casefold().split())


def _in_any_spelling(claim: Claim) -> Claim:
    """Return the claim without the case, spaces and commas that may be written otherwise later."""
    level = None if claim.level is None else _plain(claim.level)
    figure = claim.figure and claim.figure.replace(",", "")
    return replace(claim, column=_plain(claim.column), level=level, figure=figure)


class NameCheck:
    """Tells whether the claims of a name that was given earlier are still true of a group."""

    def __init__(self, profile: Profile) -> None:
        self._lines: dict[str, list[Line]] = defaultdict(list)
        for line in profile.lines:
            self._lines[_plain(line.column)].append(line)

    def _holds(self, claim: Claim, group: int) -> bool:
        """Return True also if the profile lacks the column, since then nothing belies the claim."""
        claim = _in_any_spelling(claim)
        lines = self._lines.get(claim.column)
        if not lines:
            return True
        true = (each for line in lines for each in true_claims(line, group))
        return claim in map(_in_any_spelling, true)

    def fits(self, name: GroupName, group: int) -> bool:
        return all(self._holds(claim, group) for claim in name.claims)


def under_names(findings: Findings[Note], names: Names) -> Findings[Note]:
    """Return the findings with these names, which may have been given to other rows."""
    check = NameCheck(findings.profile)
    groups = [
        replace(group, name=name, name_fits=check.fits(name, group.number))
        for group, name in zip(findings.groups, names.groups, strict=True)
    ]
    return replace(findings, groups=groups)
