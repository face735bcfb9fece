import numpy as np
import pytest
from scipy.sparse import csr_array

from covey.engine.stats.sparse_products import ThreadedMatrix


@pytest.mark.parametrize("threads", ["1", "3"])
def test_threads_change_no_bit_of_a_product(threads, rng, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", threads)
    values = rng.random((2100, 1100), np.float32)
    matrix = csr_array(np.where(values < 0.02, values, 0))
    right, left = rng.random((1100, 5), np.float32), rng.random((5, 2100), np.float32)
    threaded = ThreadedMatrix(matrix)
    np.testing.assert_array_equal(threaded @ right, matrix @ right)
    np.testing.assert_array_equal(left @ threaded, left @ matrix)
