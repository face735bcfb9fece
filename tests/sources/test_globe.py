"""Places as unit vectors."""

import numpy as np
from numpy.testing import assert_allclose
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import haversine_distances

from covey.engine.sources.globe import arc_to_chord, chord_to_arc, to_places, to_unit_vectors

PLACES = np.random.default_rng(0).uniform(-1, 1, (50, 2)) * [np.pi / 2, np.pi]


def test_chords_and_haversine_distances_give_each_other():
    vectors = to_unit_vectors(PLACES)
    chords, arcs = cdist(vectors, vectors), haversine_distances(PLACES)
    assert_allclose(chord_to_arc(chords), arcs, atol=1e-12)
    assert_allclose(arc_to_chord(arcs), chords, atol=1e-12)


def test_vectors_of_any_length_lead_back_to_their_places():
    assert_allclose(to_places(0.3 * to_unit_vectors(PLACES)), PLACES, atol=1e-14)


def test_the_mean_of_places_across_the_date_line_is_between_them():
    vectors = to_unit_vectors(np.radians([[0, 178], [0, -176]]))
    assert_allclose(np.degrees(to_places(vectors.mean(axis=0, keepdims=True))), [[0, -179]])


def test_a_radius_beyond_half_the_circle_reaches_every_place():
    assert arc_to_chord(4.0) > 2
    assert arc_to_chord(np.inf) == np.inf
    assert chord_to_arc(2 + 1e-15) == np.pi
