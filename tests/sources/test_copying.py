import numpy as np
import pytest

from covey.engine.sources.copying import concatenated, taken


@pytest.mark.parametrize("shape", [(7, 3), (300_000,), (9000, 50)])
def test_copies_in_pieces_are_numpys(shape, rng):
    rows = rng.standard_normal(shape)
    chosen = rng.integers(len(rows), size=len(rows))
    np.testing.assert_array_equal(taken(rows, chosen), rows[chosen])
    parts = [rows[:2].astype(np.float32), rows[:0], rows[2:]]
    np.testing.assert_array_equal(concatenated(parts), np.concatenate(parts), strict=True)
