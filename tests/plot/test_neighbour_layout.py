import numpy as np
import pytest
from scipy.spatial import KDTree

import covey
from covey.errors import InputError


def test_wide_groups_that_components_smear_are_drawn_apart():
    generator, labels = np.random.default_rng(0), np.arange(600) % 30
    rows = generator.normal(size=(30, 64))[labels] + 0.7 * generator.normal(size=(600, 64))

    def beside_their_own(**options):
        dots = covey.plot.clusters(labels, rows, **options).collections[0]
        places, colours = np.asarray(dots.get_offsets()), dots.get_facecolor()
        nearest = KDTree(places).query(places, 2)[1][:, 1]
        return (colours == colours[nearest]).all(axis=1).mean()

    assert beside_their_own() > 0.95
    assert beside_their_own(layout="components") < 0.6
    with pytest.raises(InputError, match="flat"):
        covey.plot.clusters(labels, rows, layout="neighbours", dimensions=3)
