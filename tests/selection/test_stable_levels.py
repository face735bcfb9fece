"""When an unstable grouping gives way to a broader one."""

from dataclasses import dataclass

import pytest

from covey.engine.selection.levels import _stable_replacement


@dataclass
class Level:
    k: int
    support: float
    unstable_share: float

    def agreement_with(self, other):
        return 0.3


@pytest.mark.parametrize(
    ("others", "k"),
    [
        ([Level(18, 0.8, 0.0)], 18),
        ([Level(40, 0.95, 0.5), Level(18, 0.8, 0.0)], 18),
        ([Level(18, 0.6, 0.0)], None),
        ([Level(18, 0.8, 0.3)], None),
        ([Level(18, 0.8, 0.3), Level(4, 0.75, 0.0)], None),
        ([Level(90, 0.95, 0.0)], None),
    ],
    ids=["stable", "the first stable", "weak", "hardly more stable", "no second try", "finer"],
)
def test_a_replacement_must_be_stable_and_keep_more_support(others, k):
    best = Level(75, 1.0, 0.4)
    found = _stable_replacement([best, *others], lambda level: level.unstable_share)
    assert (found and found.k) == k
