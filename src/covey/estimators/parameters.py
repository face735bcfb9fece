"""Checks on estimators' parameters, with messages that name the parameter and what it takes."""

import itertools
import math
import warnings
from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state

from covey.engine.progress import Iteration, Progress
from covey.errors import InputError


def _refuse(estimator: Any, name: str, expected: str) -> InputError:
    owner, value = type(estimator).__name__, getattr(estimator, name)
    return InputError(
        f"The {name!r} parameter of {owner} must be {expected}. Got {value!r} instead."
    )


def whole_number(estimator: Any, name: str, least: int = 1) -> int:
    value = getattr(estimator, name)
    if not isinstance(value, int | Integral) or not least <= int(value) < 2**63:
        raise _refuse(estimator, name, f"an int of at least {least}")
    return int(value)


def real_number(estimator: Any, name: str, *, positive: bool = False) -> float:
    value = getattr(estimator, name)
    number = float(value) if isinstance(value, float | Real) else math.nan
    if not 0 <= number < math.inf or (positive and number == 0):
        raise _refuse(estimator, name, "a number above 0" if positive else "a number of at least 0")
    return number


def one_of(estimator: Any, name: str, options: Collection[str], otherwise: str = "") -> str:
    value = getattr(estimator, name)
    if not isinstance(value, str) or value not in options:
        raise _refuse(estimator, name, f"one of {', '.join(map(repr, options))}{otherwise}")
    return value


def seed_from(random_state: Any) -> int:
    """One number for every random choice in a fit. None draws from NumPy's global state."""
    if isinstance(random_state, int | Integral) and int(random_state) >= 0:
        return int(random_state)
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31))
    return int(check_random_state(random_state).randint(2**31 - 1))


def warn_of_few_clusters(found: int, asked: int) -> None:
    if found < asked:
        warnings.warn(
            f"Number of distinct clusters ({found}) found smaller than n_clusters ({asked}). "
            "Possibly due to duplicate points in X.",
            ConvergenceWarning,
            stacklevel=6,
        )


class Printed(Progress):
    """For `verbose`: every `interval`th iteration's loss, times `sign`, is printed as `name`."""

    wants_iterations = True

    def __init__(self, name: str, sign: int = 1, interval: int = 1) -> None:
        self._name, self._sign, self._interval = name, sign, interval
        self._numbers = itertools.count()

    def stage(self, name: str) -> None:
        print(name, flush=True)

    def iteration(self, iteration: Iteration) -> None:
        if (number := next(self._numbers)) % self._interval == 0:
            print(f"Iteration {number}, {self._name} {self._sign * iteration.loss}.", flush=True)
