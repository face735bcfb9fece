"""Notes: facts that a reader should be told, kept as data until `tables/render` words them."""

from dataclasses import dataclass
from typing import dataclass_transform


@dataclass_transform(frozen_default=True)
class Note:
    """Each kind of note is a subclass, which becomes a frozen dataclass of its facts."""

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)
