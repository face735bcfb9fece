"""The findings for each number of groups in a range, side by side."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Generic

from covey.notes import Note
from covey.tables.describe.notes import GroupDivided, GroupsRedrawn, GroupsUnchanged, Text
from covey.tables.model.flows import Flow

if TYPE_CHECKING:
    from covey.tables.describe.findings import Findings


def plain_record(record: Any) -> dict[str, Any]:
    """Return a record as plain values, without the counts of people that only the gate needs."""

    def without_people(fields: list[tuple[str, Any]]) -> dict[str, Any]:
        return {name: value for name, value in fields if name != "people"}

    return asdict(record, dict_factory=without_people)


def changes_in(flow: Flow) -> Iterator[Note]:
    """Yield a note for each split, one for the groups that are redrawn, and one for the rest."""
    for group, parts in flow.splits.items():
        yield GroupDivided(group, tuple(parts))
    if redrawn := flow.redrawn:
        yield GroupsRedrawn(tuple(redrawn), tuple(flow.main_sources(redrawn)))
    if unchanged := flow.unchanged:
        yield GroupsUnchanged(tuple(unchanged))


@dataclass(frozen=True)
class Alternatives(Generic[Text]):
    """What was compared with a result. It leaves out the result, whose names may yet change."""

    chosen: int  # the k that gave the result
    others: "dict[int, Findings[Text]]"
    flows: dict[int, Flow]
    changes: dict[int, list[Text]]  # what each flow shows
    remarks: dict[int, Text]
    commands: dict[int, str]
    too_small: tuple[int, ...]


class Comparison(Mapping[int, "Findings[Text]"], Generic[Text]):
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

    def __init__(self, result: "Findings[Text]", alternatives: Alternatives[Text]) -> None:
        self.chosen = alternatives.chosen
        self.flows = alternatives.flows
        self.commands = alternatives.commands
        self.too_small = alternatives.too_small
        self._alternatives: Alternatives[Text] = alternatives
        compared = alternatives.others | {self.chosen: result}
        self._findings: dict[int, Findings[Text]] = dict(sorted(compared.items()))

    def __getitem__(self, k: int) -> "Findings[Text]":
        return self._findings[k]

    def __iter__(self) -> Iterator[int]:
        return iter(self._findings)

    def __len__(self) -> int:
        return len(self._findings)

    def __repr__(self) -> str:
        return "\n".join(f"k={k}{self.remark(k)}: sizes {own.sizes}" for k, own in self.items())

    def remark(self, k: int) -> Text:
        """Return the words that follow a number of groups in a table.

        Parameters
        ----------
        k : int
            One of the numbers of groups that were asked for.

        Returns
        -------
        str
            Such as " (chosen)", or else nothing.
        """
        return self._alternatives.remarks[k]

    def changes(self, k: int) -> list[Text]:
        """Return how the groups of one k arise from those of k - 1.

        Parameters
        ----------
        k : int
            One of the numbers of groups that were asked for.

        Returns
        -------
        list of str
            The changes, in sentences.
        """
        return self._alternatives.changes.get(k, [])

    def _entry(self, k: int) -> dict[str, Any]:
        findings = self[k]
        flow = self.flows.get(k)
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
            "amounts": list(map(plain_record, findings.amounts)),
            "outcomes": list(map(plain_record, findings.outcomes)),
            "matches": list(map(plain_record, findings.matches)),
            "profile": [line.to_json() for line in findings.profile.lines],
            "flow": flow.rows.tolist() if flow else None,
            "changes": self.changes(k),
            "command": self.commands[k],
        }

    def to_json(self) -> list[dict[str, Any]]:
        """Return the comparison as plain values.

        Returns
        -------
        list of dict
            An entry for each k.
        """
        return list(map(self._entry, self))
