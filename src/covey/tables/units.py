"""The units that a column's numbers can be in, and how a value of each is written."""

import math
from dataclasses import dataclass
from decimal import Decimal
from typing import ClassVar

import numpy as np

from covey.wording import figure


@dataclass(frozen=True)
class Unit:
    """A plain number. Each other unit is a subclass."""

    name: ClassVar[str] = "number"
    # The standard deviations from the overall mean at which a group is far from it; a judgement.
    far: ClassVar[float] = 1.5

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        """Return the value, rounded as `wording.figure` rounds."""
        return figure(value, spread, like)

    def exact(self, value: float) -> str:
        """Return a threshold with all of its digits."""
        if value and not 1e-6 < abs(value) < 1e15:
            return repr(value)
        digits = Decimal(repr(value)).normalize()
        return f"{digits:z,f}" if abs(value) >= 1e4 else f"{digits:zf}"


class _Date(Unit):
    """Days since 1970."""

    name = "date"
    far = math.inf

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        if not math.isfinite(value):
            return figure(value)
        return str(np.datetime64(math.floor(value), "D"))

    def exact(self, value: float) -> str:
        return self.show(value)


class _Duration(Unit):
    """Seconds, which are shown as hours, minutes and seconds."""

    name = "duration"
    far = math.inf

    def show(self, value: float, spread: float = 0.0, like: float | None = None) -> str:
        if not math.isfinite(value):
            return figure(value)
        if abs(value) < 60:
            return f"{figure(value, spread)} s"
        minutes, seconds = divmod(round(abs(value)), 60)
        hours, minutes = divmod(minutes, 60)
        sign = "-" if value < 0 else ""
        return f"{sign}{hours}:{minutes:02}:{seconds:02}"

    def exact(self, value: float) -> str:
        return self.show(value)


NUMBER = Unit()
DATE = _Date()
DURATION = _Duration()
