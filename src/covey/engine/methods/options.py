"""What a user asks of a method, and what the caller knows besides."""

import math
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from numbers import Integral, Real
from typing import Any

from covey.engine.methods.model import Model
from covey.engine.methods.registry import METHODS, METRICS, Registration
from covey.engine.progress import Iteration
from covey.errors import InputError
from covey.wording import option

_EFFORTS = ("fast", "balanced", "best")


def _require(name: str, value: Any, values: type | Collection[str], least: int = 1) -> None:
    """Refuse a value that is set, but is not a number of that type or one of those words."""
    if value is None:
        return
    if values is int:
        valid = isinstance(value, Integral) and int(value) >= least
        expected = f"a whole number of at least {least}"
    elif isinstance(values, type):
        valid = isinstance(value, Real) and 0 < float(value) < math.inf
        expected = "a number above 0"
    else:
        valid = value in values
        expected = f"one of {', '.join(values)}"
    if not valid:
        raise InputError(f"{option(name)} must be {expected}, not {value!r}.")


@dataclass(frozen=True)
class FitContext:
    """What the caller knows about the rows and earlier work on them. A method may ignore it."""

    discrete: tuple[int, ...] = ()  # the positions of flags and dummies
    resume: Iteration | None = None  # the last that an interrupted fit reported to its `Progress`
    expected: Model | None = None  # the automatic answer, for a method to set its scale by


NO_CONTEXT = FitContext()


@dataclass(frozen=True)
class FitOptions:
    """What the user asks for, under the names of `analyze`'s keywords.

    With neither a method nor k, clustering is automatic.
    """

    method: str | None = None
    k: int | None = None
    metric: str | None = None
    effort: str = "balanced"
    seed: int = 0
    k_max: int | None = None
    parameters: Mapping[str, Any] = field(default_factory=dict)  # the method's own; None is unset
    level: int | None = None  # of automatic clustering, from 1
    k_min: int | None = None
    min_size: float | None = None  # of the smallest cluster: a share below 1, and otherwise rows

    def __post_init__(self) -> None:
        _require("method", self.method, METHODS)
        _require("metric", self.metric, METRICS)
        _require("effort", self.effort, _EFFORTS)
        _require("k", self.k, int)
        _require("k_max", self.k_max, int)
        _require("k_min", self.k_min, int)
        _require("min_size", self.min_size, float)
        _require("seed", self.seed, int, least=0)
        _require("level", self.level, int)
        most = self.k or self.k_max
        if self.k_min and most and self.k_min > most:
            other = option("k" if self.k else "k_max", most)
            raise InputError(f"{option('k_min', self.k_min)} is above {other}.")
        if self.level and not self.automatic:
            raise InputError(f"{option('level')} is for the automatic answer: give no method or k.")
        self._require_method_takes_options()

    def _require_method_takes_options(self) -> None:
        entry = self.registration
        own = {parameter.name: parameter.values for parameter in entry.parameters}
        for name, value in self.given.items():
            if name in own:
                _require(name, value, own[name])
            elif owners := [other.name for other in METHODS.values() if _has(other, name)]:
                raise InputError(f"{option(name)} is for {' or '.join(owners)}, not {entry.name}.")
            else:
                raise InputError(f"No method has a parameter called {name!r}.")
        if self.distance not in entry.metrics:
            able = [other.name for other in METHODS.values() if self.metric in other.metrics]
            raise InputError(
                f"{entry.name} cannot use the {self.metric} distance. {' or '.join(able)} can."
            )
        if (self.k or self.k_min) and not entry.takes_k:
            given = option("k" if self.k else "k_min")
            raise InputError(
                f"{entry.name} finds the number of clusters itself. Leave {given} out."
            )

    def refuse_unused(self) -> None:
        """Refuse an option that the fit would ignore.

        This is for a new request. The options in a saved model must load, whatever they are.
        """
        if self.k and self.k_max and self.k > self.k_max:
            raise InputError(f"{option('k', self.k)} is above {option('k_max', self.k_max)}.")
        if self.effort == FitOptions.effort:
            return
        able = " or ".join(entry.name for entry in METHODS.values() if entry.takes_effort)
        if self.automatic:
            raise InputError(
                f"{option('effort')} is for {able}, not the automatic answer. "
                f"Give {option('k')} or {option('method')}, or leave it out."
            )
        if not self.registration.takes_effort:
            raise InputError(f"{option('effort')} is for {able}, not {self.registration.name}.")

    def require_few_enough(self, found: int) -> None:
        """Refuse the fit of a method that found more clusters than `k_max` allows."""
        if self.k_max and found > self.k_max:
            entry = self.registration
            own = " or ".join(option(parameter.name) for parameter in entry.parameters)
            raise InputError(
                f"{entry.name} finds the number of clusters itself, and found {found:,}, which is "
                f"above {option('k_max', self.k_max)}. Change {own}, or name no method."
            )

    @property
    def given(self) -> dict[str, Any]:
        """Return those of the method's own parameters that are set."""
        return {name: value for name, value in self.parameters.items() if value is not None}

    @property
    def registration(self) -> Registration:
        """Return the named method, or else the first that takes the parameters and the metric."""
        if self.method:
            return METHODS[self.method]
        return max(
            METHODS.values(),
            key=lambda entry: (
                sum(_has(entry, name) for name in self.given),
                self.metric in (None, *entry.metrics),
            ),
        )

    @property
    def distance(self) -> str:
        return self.metric or self.registration.metrics[0]

    @property
    def automatic(self) -> bool:
        asked = self.method or self.k or self.given
        return not asked and self.distance in ("euclidean", "cosine")


def _has(entry: Registration, name: str) -> bool:
    return any(parameter.name == name for parameter in entry.parameters)
