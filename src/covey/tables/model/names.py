"""The names of a model's groups, who gave them, and what the groups were before each edit."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Integral
from typing import Any, Literal, Self, get_args

from covey.errors import InputError
from covey.notes import Note

Successors = Sequence[Sequence[int]]  # for each group before an edit, the groups that it became
ClaimKind = Literal[
    # A group's mean, beside that of all rows or between those of other groups:
    "far above",
    "above",
    "between",
    "below",
    "far below",
    # How many of its rows have a level:
    "nearly all",
    "most",
    "commoner",
    # A figure:
    "median",
    "mean",
    "share",
]


@dataclass(frozen=True)
class Claim:
    """One thing that a name says of its group, which the figures of any table can check."""

    column: str
    kind: ClaimKind
    level: str | None = None
    figure: str | None = None  # as it is shown, since a name claims no more digits than that

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        claim = cls(**saved)
        texts = (claim.column, claim.level or "", claim.figure or "")
        if claim.kind not in get_args(ClaimKind) or not all(isinstance(t, str) for t in texts):
            raise InputError("the claims of its names cannot be read")
        return claim


def name_digest(name: str) -> str:
    """Return what is saved of an earlier name, which may have been changed to keep it private."""
    return hashlib.sha256(name.strip().encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Generation:
    """The groups of a model at one time, and which of its present groups each has become.

    With these, a table that was labelled before an edit can still be understood.
    """

    digests: tuple[str, ...]  # of their names
    successors: tuple[tuple[int, ...], ...]

    def followed_by(self, edit: Successors) -> Self:
        successors = ({new for group in own for new in edit[group]} for own in self.successors)
        return replace(self, successors=tuple(tuple(sorted(own)) for own in successors))

    def to_json(self) -> dict[str, Any]:
        return {"name_digests": self.digests, "successors": self.successors}

    @classmethod
    def from_json(cls, saved: Any, k: int) -> Self:
        """Read a generation of a model that now has `k` groups."""
        digests = tuple(map(str, saved["name_digests"]))
        successors = tuple(tuple(map(int, own)) for own in saved["successors"])
        known = all(0 <= group < k for own in successors for group in own)
        if not known or len(digests) != len(successors):
            raise InputError("its earlier groups do not match its groups")
        return cls(digests, successors)


class GroupName(Note):
    """A group's name, in the words that the model keeps."""

    text: str = ""
    by_person: bool = False
    provisional: bool = False  # whether the next description of the groups is to replace it
    claims: tuple[Claim, ...] = ()  # of a name that covey gave


@dataclass(frozen=True)
class Names:
    groups: tuple[GroupName, ...]  # by their numbers
    lineage: tuple[Generation, ...] = ()  # the groups before each edit or renaming, oldest first
    # Not saved: a person's names in the models that this one was made from, and so may replace.
    former: frozenset[str] = frozenset()

    @classmethod
    def pending(cls, k: int) -> Self:
        """Return the names of groups that have been fitted but not yet described."""
        return cls((GroupName(provisional=True),) * k)

    @property
    def texts(self) -> list[str]:
        return [name.text for name in self.groups]

    @property
    def given(self) -> dict[int, str]:
        """The names that a person gave, by the numbers of their groups."""
        return {number: name.text for number, name in enumerate(self.groups) if name.by_person}

    @property
    def generations(self) -> tuple[Generation, ...]:
        """Every set of groups that the model has had. The present one is last."""
        themselves = tuple((number,) for number in range(len(self.groups)))
        return (*self.lineage, Generation(tuple(map(name_digest, self.texts)), themselves))

    def group(self, number: object) -> int:
        """Return a caller's number of a group, once it is known to be one."""
        k = len(self.groups)
        if not (isinstance(number, Integral) and 0 <= int(number) < k):
            raise InputError(f"There is no group {number!r}. They are 0 to {k - 1}.")
        return int(number)

    def _followed_by(self, groups: Sequence[GroupName], edit: Successors | None = None) -> Self:
        """Return new names, with a record of the present ones if a labelled table may have them."""
        lineage = self.lineage
        if edit is not None:
            lineage = tuple(generation.followed_by(edit) for generation in self.generations)
        elif all(self.texts) and self.texts != [name.text for name in groups]:
            lineage = self.generations
        former = self.former.union(self.given.values())
        return replace(self, groups=tuple(groups), lineage=lineage, former=former)

    def renamed(self, given: Mapping[int, str]) -> Self:
        """Return these names with some that a person has given."""
        groups = list(self.groups)
        for number, text in given.items():
            self.group(number)
            if not (text.strip() and text.isprintable()):
                raise InputError(f"A name is one line of text, not {text[:40]!r}.")
            groups[number] = GroupName(text.strip(), by_person=True)
        texts = [name.text for name in groups]
        for number in given:
            if texts.count(texts[number]) > 1:
                raise InputError(f"Two groups would be called {texts[number]!r}.")
        return self._followed_by(groups)

    def completed(self, found: Sequence[GroupName], reserved: Collection[str] = ()) -> Self:
        """Replace each provisional name with the one that a description found.

        A `reserved` name belongs to a group of an earlier model, which is not this one.
        """
        groups = list(self.groups)
        taken = {name.text for name in groups if not name.provisional}
        for number, name in enumerate(self.groups):
            if not name.provisional:
                continue
            text = found[number].text
            if text in reserved:
                text = f"{text} (new)"
            if text in taken:
                text = f"{text} ({number})"
            taken.add(text)
            groups[number] = replace(found[number], text=text)
        return self._followed_by(groups)

    def merged(self, chosen: Sequence[int], new_numbers: Sequence[int]) -> Self:
        """Join the names that a person gave. Without any, the merged group's is provisional."""
        parts = [self.groups[number] for number in chosen]
        given = [name for name in parts if name.by_person]
        text = " + ".join(name.text for name in given or parts)
        groups = [name for number, name in enumerate(self.groups) if number not in chosen[1:]]
        groups[chosen[0]] = GroupName(text, by_person=bool(given), provisional=not given)
        return self._followed_by(groups, [[number] for number in new_numbers])

    def split(self, group: int, parts: Sequence[int]) -> Self:
        """Number the parts after their group. If a person named it, they keep those names."""
        whole = self.groups[group]
        first, *others = (
            replace(whole, text=f"{whole.text} ({part})", provisional=not whole.by_person)
            for part in range(1, len(parts) + 1)
        )
        groups = [*self.groups[:group], first, *self.groups[group + 1 :], *others]
        successors = [parts if number == group else [number] for number in range(len(self.groups))]
        return self._followed_by(groups, successors)

    def to_json(self) -> dict[str, Any]:
        # By digest, so that a name which is changed in the file is not held to the old claims.
        claims = {name_digest(name.text): list(map(asdict, name.claims)) for name in self.groups}
        return {
            "names": self.texts,
            "claims": claims,
            "renamed": list(self.given),
            "unnamed": [number for number, name in enumerate(self.groups) if name.provisional],
            "lineage": [generation.to_json() for generation in self.lineage],
        }

    @classmethod
    def from_json(cls, saved: Any) -> Self:
        texts = saved["names"]
        renamed = saved["renamed"]
        unnamed = saved["unnamed"]
        are_texts = isinstance(texts, list) and all(isinstance(text, str) for text in texts)
        are_groups = all(type(n) is int and 0 <= n < len(texts) for n in (*renamed, *unnamed))
        # A name that is empty, or that cannot be encoded, is damaged.
        if not (are_texts and are_groups and all(text.encode() for text in texts)):
            raise InputError("its groups, names and columns do not match")
        claims = dict(saved["claims"])
        groups = []
        for number, text in enumerate(texts):
            own = tuple(map(Claim.from_json, claims.get(name_digest(text), ())))
            groups.append(GroupName(text, number in renamed, number in unnamed, own))
        lineage = (Generation.from_json(each, len(texts)) for each in saved["lineage"])
        return cls(tuple(groups), tuple(lineage))
