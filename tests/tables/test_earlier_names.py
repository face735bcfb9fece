"""Names and numbers that outlive a refit."""

import numpy as np
import pytest

import covey
from covey.errors import InputError
from tests.tables.test_editing import blobs


def test_a_refit_keeps_the_names_and_numbers_of_the_groups_that_it_finds_again(tmp_path):
    earlier = covey.analyze(blobs(sizes=(90, 70, 50)), 3, report=False)
    earlier.rename({0: "North", 2: "South"})
    earlier.save(tmp_path)
    sizes = (40, 60, 100, 20)
    result = covey.analyze(blobs(1, sizes), 4, report=False, names_from=tmp_path)
    assert np.array_equal(result.labels, np.repeat(range(4), sizes))
    assert result.sizes == list(sizes)
    assert result.names[:3] == earlier.names
    assert result.names[3] not in earlier.names
    result.save(tmp_path, replace=True)
    assert covey.load(tmp_path).names == [group.name for group in result.groups]


def test_a_new_group_does_not_pass_for_one_that_is_gone(tmp_path):
    later = covey.analyze(blobs(), 4, report=False)
    earlier = covey.analyze(blobs(), 1, report=False)
    earlier.rename({0: later.names[1]})
    earlier.save(tmp_path)
    result = covey.analyze(blobs(), 4, report=False, names_from=tmp_path)
    assert result.names[1] == f"{later.names[1]} (new)"


def test_a_name_whose_group_is_gone_is_neither_given_away_nor_lost(tmp_path):
    earlier = covey.analyze(blobs(), 4, report=False)
    earlier.rename(dict(enumerate("NESW")))
    earlier.save(tmp_path)
    result = covey.analyze(blobs(1, (30, 0, 50, 70)), 3, report=False, names_from=tmp_path)
    assert (result.names, result.sizes) == (["N", "W", "S"], [30, 70, 50])
    assert "Not found again: E." in " ".join(result.findings.notes)
    with pytest.raises(InputError, match="names that you gave"):
        result.save(tmp_path, replace=True)
    with pytest.raises(InputError, match=r"names_from.*no column 'c'"):
        covey.analyze(blobs().drop("c"), 3, names_from=tmp_path)
