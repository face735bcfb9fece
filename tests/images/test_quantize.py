import numpy as np
import pytest
from PIL import Image
from sklearn.cluster import KMeans

from covey import quantize
from covey.images.histogram import CHUNK_PIXELS, count_colours
from covey.images.spaces import ColourSpace
from tests.pictures import cut_out, scene
from tests.reference import images as reference


def restored(result):
    return result.palette[result.indices]


def test_colours_are_counted_as_numpy_counts_them(rng):
    pixels = rng.integers(0, 6, (5000, 4), np.uint8) * np.uint8(51)
    found = count_colours(pixels)
    colours, counts = np.unique(pixels, axis=0, return_counts=True)
    order = np.lexsort(found.colours.T[::-1])
    assert np.array_equal(found.colours[order], colours)
    assert np.array_equal(found.counts[order], counts)
    assert np.array_equal(found.colours[found.numbers], pixels)


@pytest.mark.parametrize("k", [1, 2, 16, 256])
def test_every_pixel_gets_its_nearest_colour_and_the_figures_are_true(k):
    image = scene()
    result = quantize(image, k)
    assert (result.palette.shape, result.palette.dtype) == ((k, 3), np.uint8)
    squares = ((image[:, :, None].astype(int) - result.palette) ** 2).sum(axis=-1)
    assert result.sse == squares.min(axis=-1).sum()
    assert result.psnr == pytest.approx(reference.psnr(image, restored(result)))
    assert np.array_equal(result.image.convert("RGB"), restored(result))
    assert np.allclose(result.shares, np.bincount(result.indices.ravel()) / result.indices.size)
    assert (np.diff(result.shares) <= 0).all()
    assert result.hex[0] == "#{:02x}{:02x}{:02x}".format(*result.palette[0])


def test_the_error_is_as_low_as_that_of_k_means_on_every_pixel():
    image = scene()
    for k, result in zip(range(4, 9), quantize(image, range(4, 9)), strict=True):
        peer = KMeans(k, random_state=0).fit(image.reshape(-1, 3).astype(float))
        # Whole numbers cost a palette a twelfth of a level squared in each channel.
        assert result.sse <= (peer.inertia_ + image.size / 12) * 1.001
        assert np.array_equal(result.indices, quantize(image, k).indices)


@pytest.mark.parametrize("options", [{}, {"dither": True}, {"space": "oklab"}])
@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("k", [1, 5, 256])
def test_an_image_with_few_colours_comes_back_exact(rng, k, channels, options):
    colours = rng.integers(0, 9, (k, channels), np.uint8)
    image = colours[rng.integers(k, size=(30, 40))]
    result = quantize(image, k, **options)
    assert np.array_equal(restored(result), image)
    assert result.psnr == np.inf


def test_a_large_drawing_keeps_its_single_pixels():
    image = np.zeros((3 * CHUNK_PIXELS // 1000, 1000, 3), np.uint8)
    image[np.arange(1, 16) * 100, 7] = np.arange(1, 16)[:, None]
    assert np.array_equal(restored(quantize(image, 16)), image)


def test_a_large_photograph_is_as_good_as_its_tile_at_any_thread_count(monkeypatch):
    tile, results = scene(200, 250), []
    image = np.tile(tile, (4, 3, 1))
    for threads in "13":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        results.append(quantize(image, 32))
    assert np.array_equal(restored(results[0]), restored(results[1]))
    assert results[0].psnr == pytest.approx(reference.psnr(image, restored(results[0])))
    assert results[0].psnr > quantize(tile, 32).psnr - 0.1


@pytest.mark.parametrize(
    "options",
    [{"colors": 2}, {"colors": 12, "dither": True, "space": "oklab"}, {"method": "mean-shift"}],
)
def test_solid_stays_solid_and_clear_stays_clear(options):
    image = cut_out()
    result = quantize(image, **options)
    copy = restored(result)
    for alpha in (0, 255):
        assert (copy[image[..., 3] == alpha, 3] == alpha).all()
    assert (result.palette[:, 3] == 0).sum() == 1
    seen = [[reference.on_background(rgba, level) for level in (0, 255)] for rgba in (image, copy)]
    assert result.psnr == pytest.approx(reference.psnr(*seen), abs=1e-3)


def test_soft_edges_stay_soft():
    image = cut_out()
    gaps = restored(quantize(image, 128))[..., 3].astype(int) - image[..., 3]
    assert abs(gaps[image[..., 3] % 255 > 0]).mean() < 12


@pytest.mark.parametrize("k", [3, 100])
def test_dithering_is_floyd_and_steinbergs(monkeypatch, k):
    monkeypatch.setattr("covey.images.picture._STRIP_PIXELS", 90)
    image = scene(20, 30)
    result = quantize(image, k, dither=True)
    palette = result.palette.astype(float)
    margin = np.ptp(palette, axis=0) / (2 * (k - 1) ** (1 / 3))
    expected = reference.floyd_steinberg(
        image, palette, palette.min(axis=0) - margin, palette.max(axis=0) + margin
    )
    assert np.array_equal(result.indices, expected)
    assert result.psnr == pytest.approx(reference.psnr(image, restored(result)))


def test_oklab_has_its_published_red_and_goes_back(rng):
    space = ColourSpace("oklab", with_alpha=False)
    red = space.points(np.array([[255, 0, 0, 255]], np.uint8))[0] / (255 * 3**0.5)
    assert red == pytest.approx([0.628, 0.225, 0.126], abs=1e-3)
    colours = rng.integers(0, 256, (2000, 4), np.uint8) | np.array([0, 0, 0, 255], np.uint8)
    assert np.array_equal(space.colours(space.points(colours)), colours)


def test_each_space_gives_the_least_error_in_itself():
    image, space = scene(), ColourSpace("oklab", with_alpha=False)
    rgb, oklab = quantize(image, 8), quantize(image, 8, space="oklab")
    original, *copies = (
        space.points(p.reshape(-1, 3)) for p in (image, *map(restored, (rgb, oklab)))
    )
    assert rgb.psnr > oklab.psnr
    assert ((copies[0] - original) ** 2).sum() > ((copies[1] - original) ** 2).sum()


def test_mean_shift_counts_the_inks_of_a_noisy_print(rng):
    inks = np.array([[230, 225, 215], [30, 30, 40], [200, 40, 40], [40, 90, 180], [40, 150, 60]])
    image = inks[rng.choice(5, (80, 80), p=[0.5, 0.2, 0.15, 0.1, 0.05])]
    noisy = (image + rng.normal(0, 5, image.shape)).clip(0, 255).astype(np.uint8)
    result = quantize(noisy, method="mean-shift")
    assert abs(result.palette - inks).max() <= 2
    assert len(quantize(noisy, method="mean-shift", bandwidth=400).palette) == 1
    assert 240 < len(quantize(noisy, method="mean-shift", bandwidth=1).palette) <= 256


@pytest.mark.parametrize("suffix", [".png", ".gif"])
@pytest.mark.parametrize("image", [scene(), cut_out()], ids=["opaque", "cut-out"])
def test_files_hold_a_true_palette(tmp_path, image, suffix):
    result, path = quantize(image, 16), tmp_path / f"out{suffix}"
    result.save(path)
    with Image.open(path) as saved:
        assert saved.mode == "P"
        pixels = np.asarray(saved.convert("RGBA"))
    expected = np.array(result.image.convert("RGBA"))
    assert np.array_equal(expected[..., : image.shape[2]], restored(result))
    if suffix == ".gif":
        expected[..., 3] = np.where(expected[..., 3] < 128, 0, 255)
    assert np.array_equal(*(reference.on_background(rgba, 9) for rgba in (pixels, expected)))
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"colors": 0}, "from 1 to 256"),
        ({"colors": 257}, "from 1 to 256"),
        ({"colors": 2.5}, "whole number"),
        ({"colors": "16"}, "whole number"),
        ({"colors": []}, "empty"),
        ({"colors": 1}, "transparency needs"),
        ({"method": "octree"}, "method"),
        ({"space": "hsv"}, "space"),
        ({"method": "mean-shift", "colors": 4}, "itself"),
        ({"method": "mean-shift", "bandwidth": 0}, "bandwidth"),
        ({"bandwidth": 9}, "Only the method"),
        ({"random_state": -1}, "seed"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        quantize(cut_out(), **options)
