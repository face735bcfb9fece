"""Colour quantisation of photographs that are already decoded. Losses are squared RGB errors."""

import functools
import math
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

from benchmarks.runner import Case
from benchmarks.timing import quickest

PHOTOGRAPHS = ["kodim03.png", "kodim23.png", "coffee.png", "rocket.jpg"]
BUNDLED = ["china.jpg", "flower.jpg"]  # with scikit-learn
SWEEP = range(4, 12)


def photograph(name, folder):
    if name in BUNDLED:
        from sklearn.datasets import load_sample_image

        return load_sample_image(name)
    return np.asarray(Image.open(Path(folder, "images", name)).convert("RGB"))


def enlarged(megapixels, folder):
    """With grain, so that it has as many different colours as a camera gives."""
    height = round(math.sqrt(megapixels * 1e6 / 1.5))
    small = Image.fromarray(photograph("kodim23.png", folder))
    image = np.asarray(small.resize((height * 3 // 2, height), Image.Resampling.BICUBIC))
    grain = np.random.default_rng(0).integers(-4, 5, image.shape, np.int16)
    return (image + grain).clip(0, 255).astype(np.uint8)


def thumbnail(side, folder):
    return np.asarray(Image.fromarray(photograph("coffee.png", folder)).resize((side, side)))


def grey(folder):
    return photograph("kodim03.png", folder)[..., [1, 1, 1]]


def chart(folder):
    """A drawing of 2 megapixels: a few flat colours, with soft edges."""
    tiles = np.random.default_rng(0).integers(9, size=(12, 18))
    inks = np.random.default_rng(1).integers(256, size=(9, 3), dtype=np.uint8)
    sharp = Image.fromarray(inks[tiles].repeat(96, axis=0).repeat(96, axis=1))
    return np.asarray(sharp.filter(ImageFilter.BoxBlur(1)))


def faded(folder):
    image = photograph("rocket.jpg", folder)
    alpha = np.linspace(-100, 500, image.shape[1]).clip(0, 255).astype(np.uint8)
    return np.dstack([image, np.broadcast_to(alpha, image.shape[:2])])


def with_covey(image, seed, k, dither=False):
    import covey

    result = covey.quantize(image, k, dither=dither, random_state=seed)
    return result.palette, result.indices


def with_imagequant(image, seed, k, dither=False):
    """By its raw entry point: the one for Pillow images spends its time in Python."""
    import imagequant

    rgba = Image.fromarray(image).convert("RGBA")
    indices, palette = imagequant.quantize_raw_rgba_bytes(
        rgba.tobytes(), *rgba.size, float(dither), k
    )
    return np.reshape(palette, (-1, 4))[:, :3], np.frombuffer(indices, np.uint8)


def with_pillow(image, seed, k):
    result = Image.fromarray(image).quantize(k, dither=Image.Dither.NONE)
    return np.reshape(result.getpalette(), (-1, 3)), np.asarray(result)


def with_scikit_learn(image, seed, k):
    from sklearn.cluster import KMeans

    model = KMeans(k, random_state=seed).fit(image.reshape(-1, 3).astype(np.float32))
    return np.rint(model.cluster_centers_), model.labels_


def sse(image, answer):
    palette, indices = answer
    gaps = palette.astype(np.int16)[indices.ravel()] - image.reshape(-1, 3)
    return float(np.einsum("ij,ij->", gaps, gaps, dtype=np.int64))


def sweep(folder):
    """k = 4 to 11, against a scikit-learn loop. Both palettes are in whole numbers."""
    import covey

    for name in PHOTOGRAPHS + BUNDLED:
        image = photograph(name, folder)
        seconds, results = quickest(covey.quantize, image, SWEEP)
        with_scikit_learn(image[:9], 0, 2)
        turns = [quickest(with_scikit_learn, image, 0, k, rounds=1) for k in SWEEP]
        ratio, answers = sum(turn[0] for turn in turns) / seconds, [turn[1] for turn in turns]
        losses = [sse(image, a) / ours.sse for a, ours in zip(answers, results, strict=True)]
        print(
            f"{name:14} covey {seconds:.3g} s | scikit-learn {ratio:.1f}x, "
            f"loss {min(losses):.4f} to {max(losses):.4f}"
        )


_SCRIPT = """
import imagequant
from PIL import Image
imagequant.quantize_pil_image(Image.open("in.jpg"), dithering_level=0, max_colors=16).save("b.png")
"""


def command(folder):
    """From a JPEG to a PNG of 16 colours, whole process, against a script that does the same."""
    ours = [sys.executable, "-m", "covey", "quantize", "in.jpg", "-o", "a.png"]
    for megapixels in (0.4, 6):
        with tempfile.TemporaryDirectory() as scratch:
            Image.fromarray(enlarged(megapixels, folder)).save(Path(scratch, "in.jpg"), quality=90)
            run = functools.partial(subprocess.run, cwd=scratch, check=True, capture_output=True)
            seconds = quickest(run, ours)[0]
            ratio = quickest(run, [sys.executable, "-c", _SCRIPT], rounds=2)[0] / seconds
        print(f"{megapixels} megapixels: covey {seconds:.2f} s | libimagequant {ratio:.1f}x")


def case(name, make, k, loss=sse, dither=False, **peers):
    contenders = {"covey": with_covey, "libimagequant": with_imagequant, **peers}
    options = {"k": k} | ({"dither": True} if dither else {})
    return Case(f"{name}, {k} colours", make, contenders, loss, options)


_COFFEE = functools.partial(photograph, "coffee.png")
# A loss of 1.047 is 0.2 dB of PSNR.
SUITES = {
    "images": [
        case(name, functools.partial(photograph, name), k, Pillow=with_pillow)
        for k in (8, 16, 256)
        for name in PHOTOGRAPHS + BUNDLED
    ],
    "every-image": [
        *(case("coffee.png", _COFFEE, k, Pillow=with_pillow) for k in (2, 12, 13, 64)),
        *(
            case(f"{side} x {side}", functools.partial(thumbnail, side), k, Pillow=with_pillow)
            for side in (12, 100, 720, 730)  # Past 724, a palette is fitted to a sample.
            for k in (8, 32)
        ),
        *(case("grey", grey, k, Pillow=with_pillow) for k in (8, 32)),
        *(case("chart", chart, k, Pillow=with_pillow) for k in (8, 256)),
        *(case("translucent", faded, k, loss=None) for k in (8, 256)),
        *(case("dithered", _COFFEE, k, loss=None, dither=True) for k in (8, 256)),
    ],
    "large-images": [
        case(f"{megapixels} megapixels", functools.partial(enlarged, megapixels), k)
        for k in (16, 256)
        for megapixels in (1.5, 6, 24)
    ],
}
REPORTS = {"image-sweep": sweep, "image-command": command}
