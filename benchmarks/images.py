"""Colour quantisation of photographs that are already decoded. Losses are squared RGB errors."""

import functools
import math
from pathlib import Path

import numpy as np
from PIL import Image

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


def with_covey(image, seed, k):
    import covey

    result = covey.quantize(image, k, random_state=seed)
    return result.palette, result.indices


def with_imagequant(image, seed, k):
    """By its raw entry point: the one for Pillow images spends its time in Python."""
    import imagequant

    rgba = Image.fromarray(image).convert("RGBA")
    indices, palette = imagequant.quantize_raw_rgba_bytes(rgba.tobytes(), *rgba.size, 0.0, k)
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


def case(name, make, k, **peers):
    contenders = {"covey": with_covey, "libimagequant": with_imagequant, **peers}
    return Case(f"{name}, {k} colours", make, contenders, sse, {"k": k})


# A loss of 1.047 is 0.2 dB of PSNR.
SUITES = {
    "images": [
        case(name, functools.partial(photograph, name), k, Pillow=with_pillow)
        for k in (8, 16, 256)
        for name in PHOTOGRAPHS + BUNDLED
    ],
    "large-images": [
        case(f"{megapixels} megapixels", functools.partial(enlarged, megapixels), k)
        for k in (16, 256)
        for megapixels in (1.5, 6, 24)
    ],
}
REPORTS = {"image-sweep": sweep}
