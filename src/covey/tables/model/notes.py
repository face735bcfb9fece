"""What a model has to tell of how its groups came about."""

from covey.notes import Note


class GroupsMerged(Note):
    """A person merged these groups, as they were numbered at the time."""

    groups: tuple[int, ...]


class GroupSplit(Note):
    """A person split this group, as it was numbered at the time."""

    group: int
    parts: int


class StoredNote(Note):
    """A note on the fit, of which model.json keeps only the words."""

    words: str


PersonsEdit = GroupsMerged | GroupSplit
