import numpy as np

from covey.engine.sources.distinct_rows import find_distinct_rows, first_copies, merge_equal_rows
from covey.engine.sources.memory import MemorySource


def test_every_order_finds_the_rows_that_numpy_does(rng):
    source = MemorySource(rng.integers(0, 4, (300, 3)).astype(float))
    expected, firsts, counts = np.unique(source.rows, axis=0, return_index=True, return_counts=True)

    distinct = find_distinct_rows(source)
    assert np.array_equal(distinct.rows, expected)
    assert np.array_equal(distinct.weights, counts)

    merged = merge_equal_rows(source, source.rows, source.weights, 1)
    order = np.lexsort(merged.rows.T[::-1])
    assert np.array_equal(merged.rows[order], expected)
    assert np.array_equal(merged.weights[order], counts)

    rows, owners = first_copies(source.rows)
    assert np.array_equal(rows, source.rows[np.sort(firsts)])
    assert np.array_equal(rows[owners], source.rows)


def test_dictionary_order_finds_copies_beside_a_column_that_swamps_the_others():
    rows = np.column_stack([np.full(6, 1e20), [1, 2, 1, 2, 1, 2]])
    assert find_distinct_rows(MemorySource(rows)).weights.tolist() == [3, 3]
