"""Showing findings under the names that a model's groups have."""

from dataclasses import replace

from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.names import NameCheck
from covey.tables.model.names import GroupName, Names


def under_names(findings: Findings, names: Names) -> Findings:
    """A name that covey gave to other rows, or beside other groups, is checked anew."""
    check = NameCheck(findings.profile)

    def named(group: Group, name: GroupName) -> Group:
        if name.by_person or findings.text:  # Keywords claim no figure.
            return replace(group, name=name.text, name_fits=True)
        if name.text == group.name:
            return group
        return replace(group, name=name.text, name_fits=check.fits(name.text, group.number))

    pairs = zip(findings.groups, names.groups, strict=True)
    return replace(findings, groups=[named(group, name) for group, name in pairs])
