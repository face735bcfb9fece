import numpy as np
import pytest

from covey.engine.scores.silhouettes import silhouettes
from tests.reference import distances as plain
from tests.samples import overlapping


def test_several_labellings_share_one_pass(rng):
    rows = overlapping(300, 3, 4, rng)
    labellings = [rows[:, :k].argmax(axis=1) for k in (2, 3)] + [rng.integers(-3, 30, 300)]
    distances = plain.table(rows, rows, "manhattan")
    found = silhouettes(rows, [*labellings, np.zeros(300, int)], "manhattan")
    expected = [plain.silhouettes(distances, labels) for labels in labellings]
    np.testing.assert_allclose(found, [*expected, np.zeros(300)], atol=1e-12)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("columns", [3, 130])
def test_a_weight_is_a_repeat_count(columns, metric, rng):
    rows, labels = overlapping(400, columns, 4, rng), rng.integers(5, size=400)
    repeats = rng.integers(4, size=400) * (labels != 2)
    repeated, weights = (rows.repeat(repeats, axis=0), labels.repeat(repeats)), repeats * 1.0
    np.testing.assert_allclose(
        silhouettes(rows, [labels], metric, weights)[0].repeat(repeats),
        silhouettes(repeated[0], repeated[1:], metric)[0],
        atol=1e-12,
    )
