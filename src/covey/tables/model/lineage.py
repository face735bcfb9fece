"""The groups that a model had before each edit, so that older labels can still be understood."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

from covey.errors import InputError

Successors = Sequence[Sequence[int]]  # for each group before an edit, the groups that it became


def name_digest(name: str) -> str:
    """A name may have been changed to keep it private, so only a digest of it is saved."""
    return hashlib.sha256(name.strip().encode()).hexdigest()[:16]


@dataclass(frozen=True)
class Generation:
    """The groups of a model at one time, and which of its present groups each has become."""

    digests: tuple[str, ...]  # of their names
    successors: tuple[tuple[int, ...], ...]

    @classmethod
    def of(cls, names: Sequence[str]) -> Self:
        """Return the generation of the present groups, each of which is its own successor."""
        return cls(tuple(map(name_digest, names)), tuple((at,) for at in range(len(names))))

    def followed_by(self, edit: Successors) -> Self:
        successors = ({new for group in own for new in edit[group]} for own in self.successors)
        return replace(self, successors=tuple(tuple(sorted(own)) for own in successors))

    def to_json(self) -> dict[str, Any]:
        return {"name_digests": self.digests, "successors": self.successors}

    @classmethod
    def from_json(cls, saved: Any, k: int) -> Self:
        """`k` is the number of present groups."""
        digests = tuple(map(str, saved["name_digests"]))
        successors = tuple(tuple(map(int, own)) for own in saved["successors"])
        known = all(0 <= group < k for own in successors for group in own)
        if not known or len(digests) != len(successors):
            raise InputError("its earlier groups do not match its groups")
        return cls(digests, successors)
