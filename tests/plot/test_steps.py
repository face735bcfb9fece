import base64
import re

import numpy as np
import pytest
from PIL import Image
from scipy.spatial.distance import cdist

from covey import GaussianMixture, KMeans, MeanShift, choose_k, plot
from covey.engine.methods.base import make_method
from covey.engine.methods.options import FitOptions
from covey.engine.sources.memory import MemorySource
from covey.plot.canvas import new_figure
from covey.plot.recording import record_estimator, record_method
from covey.plot.storyboard import _abridged
from tests.samples import groups_around


@pytest.mark.parametrize("init", ["random", "random-partition"])
def test_k_means_assigns_and_moves_in_turn_and_ends_at_the_model(rows, init):
    model = KMeans(3, init=init, n_init=1, random_state=1).fit(rows)
    story = record_estimator(model, rows)
    assert model.history_ is None
    assert [frame.title[:4] for frame in story.frames[:3]] == ["Star", "Assi", "Move"]
    for frame in story.frames[1:]:
        if frame.title.startswith("Move"):
            for label in np.unique(frame.labels):
                assert np.allclose(frame.centres[label], story.rows[frame.labels == label].mean(0))
        else:
            assert np.array_equal(frame.labels, cdist(story.rows, frame.centres).argmin(axis=1))
    assert np.array_equal(story.frames[-1].centres, model.cluster_centers_)


@pytest.mark.parametrize(
    "options",
    [
        {"init_params": "random_from_data"},
        {"init_params": "random_from_data", "random_state": np.random.RandomState(2)},
        {"covariance_type": "spherical", "n_init": 2},
        {"covariance_type": "tied", "means_init": np.eye(3, 2), "precisions_init": np.eye(2) / 4},
    ],
)
def test_a_mixture_climbs_to_the_model(rows, options):
    model = GaussianMixture(3, **{"random_state": 2} | options).fit(rows)
    frames = record_estimator(model, rows).frames
    assert np.allclose(frames[-1].centres, model.means_)
    assert (np.diff([float(frame.title.split()[-1]) for frame in frames]) >= 0).all()
    assert len(plot.steps(model, rows)[-1].lines) == 3


def test_a_mixture_from_choose_k_has_steps(rows):
    model = choose_k(rows, 4, method="gaussian-mixture").models[3]
    means = record_estimator(model, rows).frames[-1].centres
    assert np.allclose(np.sort(means, axis=0), np.sort(model.means_, axis=0), atol=0.1)


def test_windows_move_to_the_mean_of_what_they_hold(rows):
    model = MeanShift(bandwidth=2).fit(rows)
    start, shifted, *_, end = record_estimator(model, rows).frames
    inside = cdist(start.centres, rows) <= 2
    assert np.allclose(shifted.centres, inside @ rows / inside.sum(axis=1, keepdims=True))
    assert np.array_equal(end.centres, model.cluster_centers_)


@pytest.mark.parametrize("most", [1, 2, 8, 60])
def test_a_long_fit_keeps_its_start_its_order_and_its_end(most):
    for length in range(most, most + 200):
        kept = _abridged(range(length), most)
        assert (len(kept), kept[-1], kept[: most // 2]) == (most, length - 1, [*range(most // 2)])
        assert (np.diff(kept) > 0).all()


def test_given_axes_are_filled(rows, model):
    axes = new_figure(6, 3).subplots(1, 2)
    assert [ax.get_title()[:3] for ax in plot.steps(model, rows, ax=axes)] == ["Sta", "End"]


def test_an_animation_is_a_gif_or_a_page(rows, model, tmp_path):
    animation = plot.steps(model, rows, animate=True)
    animation.save(tmp_path / "fit.gif")
    animation.save(tmp_path / "fit.html")
    with Image.open(tmp_path / "fit.gif") as gif:
        assert gif.n_frames == len(record_estimator(model, rows).frames)
    embedded = re.search('base64,(.*?)"', (tmp_path / "fit.html").read_text())[1]
    assert base64.b64decode(embedded) == (tmp_path / "fit.gif").read_bytes()


@pytest.mark.parametrize("method", ["k-means", "gaussian-mixture"])
def test_the_default_seed_is_not_left_with_one_unlucky_start(method, rng):
    source = MemorySource(groups_around([[0, 0], [8, 1], [3, 7]], 100, 1, rng)[0])
    story = record_method(source, make_method(FitOptions(method, 3), source), "random")
    assert story.frames[0].title.startswith("Start")
    np.testing.assert_allclose(np.sort(story.frames[-1].centres[:, 0]), [0, 3, 8], atol=0.4)
