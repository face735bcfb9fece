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

    The weightiest few open the caveats. One whose columns a codebook has settled is not told.
    """

    columns: tuple[str, ...]
    stake: float  # how much of the answer hangs on it, from 0 to 1
    remedy: tuple[str, str]  # the keyword and the value of the option that decides the other way
