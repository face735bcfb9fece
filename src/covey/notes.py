"""Notes: facts that a reader should be told, kept as data until `tables/render` words them."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(frozen_default=True)
class Note:
    """Each kind of note is a subclass, which becomes a frozen dataclass of its facts."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)


class Guess(Note):
    """A note on something that covey decided unasked, and that could change the answer.

    It is a second base of a stage's note. Its sentence says what was decided and no more: where
    the weightiest guesses open the caveats, each is followed by the option that settles it.
    """

    @property
    def about(self) -> tuple[str, ...]:
        """The columns that it concerns. It is dropped once a codebook has settled them all."""
        raise NotImplementedError

    @property
    def remedy(self) -> tuple[str, str | bool]:
        """The keyword and the value of the option that decides the other way."""
        raise NotImplementedError

    @property
    def stake(self) -> float:
        """How much of the answer hangs on it, from 0 to 1."""
        return 0.5
