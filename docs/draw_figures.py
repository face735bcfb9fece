"""Draws the pictures in docs/figures, from generated data and Iris: python docs/draw_figures.py"""

import io
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.datasets import load_iris, make_circles, make_moons

import covey
from covey import plot
from covey.images.picture import read_picture
from covey.methods.base import make_method
from covey.methods.density.condensed_tree import numbered_by_first_row
from covey.methods.options import FitOptions
from covey.methods.registry import METHODS
from covey.plot.canvas import encode, new_figure
from covey.plot.colours import cluster_colour
from covey.plot.contact_sheet import Panel, draw_contact_sheet
from covey.sources.memory import MemorySource

FOLDER = Path(__file__).with_name("figures")


def save(name, figure, dpi=80):
    drawn = Image.open(io.BytesIO(encode(figure, "png", dpi)))
    covey.quantize(drawn, 256 if name == "contact-sheet" else 128).save(FOLDER / f"{name}.png")


def groups(seed, *shapes):
    """Each shape is a number of rows, a centre, and a spread as a number or a matrix."""
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [np.dot(rng.standard_normal((n, 2)), spread) + centre for n, centre, spread in shapes]
    )


ROUND = groups(1, (120, (0, 0), 0.8), (120, (5, 1), 0.8), (90, (2, 4.5), 0.7), (70, (7, 5), 0.6))
UNEQUAL = groups(2, (700, (0, 0), 1.5), (60, (5.2, 1.6), 0.35), (60, (5.2, -1.6), 0.35))
STRETCHED = groups(3, *((200, (0, y), [[2.2, 1.1], [-0.12, 0.24]]) for y in (-2.2, 0, 2.2)))
OUTLIERS = groups(4, *((130, at, 0.5) for at in ((0, 0), (3, 0), (1.5, 4))), (7, (16, 9), 1.6))


def gallery():
    iris = load_iris(as_frame=True).data
    three = covey.KMeans(3, random_state=0).fit(iris)
    mixture = covey.GaussianMixture(3, random_state=0).fit(iris)
    figure = new_figure(11, 4.4)
    plot.clusters(mixture, iris, ax=figure.add_subplot(121))
    plot.clusters(three, iris, ax=figure.add_subplot(122, projection="3d"))
    save("clusters", figure)
    save("profile", plot.profile(three, iris).figure)
    save("silhouette", plot.silhouette(three, iris).figure)

    figure = new_figure(11, 3.4)
    for ax, metric in zip(
        figure.subplots(1, 3), ("euclidean", "manhattan", "chebyshev"), strict=True
    ):
        model = covey.KMedoids(4, metric=metric, random_state=0).fit(ROUND)
        plot.voronoi(model, ROUND, ax=ax).set_title(metric)
    save("voronoi", figure)

    save("elbow", plot.elbow(covey.choose_k(ROUND)).figure)
    fits = [covey.KMeans(k, random_state=0).fit(ROUND) for k in range(2, 6)]
    save("compare", plot.compare(fits, ROUND)[0].figure)
    save("hierarchy", plot.hierarchy(covey.MeanShift().fit(ROUND)).figure)
    save("dendrogram", plot.dendrogram(covey.AgglomerativeClustering(4).fit(ROUND)).figure)

    kmeans = covey.KMeans(4, init="random-partition", n_init=1, random_state=0).fit(ROUND)
    save("steps-k-means", plot.steps(kmeans, ROUND)[0].figure)
    shift = covey.MeanShift(bandwidth=1.6).fit(ROUND)
    save("steps-mean-shift", plot.steps(shift, ROUND)[0].figure)
    mixture = covey.GaussianMixture(3, means_init=[[-2, 0], [1, 2], [1, -2]], tol=1e-4).fit(UNEQUAL)
    save("steps-mixture", plot.steps(mixture, UNEQUAL)[0].figure)


def hard_shapes():
    """Each with its number of groups."""
    rng = np.random.default_rng(5)
    moons = make_moons(600, noise=0.06, random_state=0)[0]
    return {
        "unequal sizes": (UNEQUAL, 3),
        "stretched": (STRETCHED, 3),
        "outliers": (OUTLIERS, 3),
        "rings": (make_circles(700, factor=0.45, noise=0.05, random_state=0)[0], 2),
        "moons in noise": (np.r_[moons, rng.uniform((-1.5, -1), (2.5, 1.5), (60, 2))], 2),
        "no groups": (rng.uniform(size=(600, 2)), 3),
    }


def which_method():
    """As `covey cluster --no-scale --seed 1` runs each method, with k for those that take it."""
    methods = {name: {"name": name} for name in METHODS if name != "agglomerative"}
    for linkage in ("ward", "average", "single"):
        methods[f"{linkage} linkage"] = {
            "name": "agglomerative",
            "parameters": {"linkage": linkage},
        }
    shapes = hard_shapes()
    figure = new_figure(1.55 * len(shapes) + 1.3, 1.05 * len(methods))
    grid = figure.subplots(len(methods), len(shapes), subplot_kw={"xticks": [], "yticks": []})
    for line, (method, settings) in zip(grid, methods.items(), strict=True):
        line[0].set_ylabel(method, rotation=0, ha="right", va="center")
        for ax, (rows, k) in zip(line, shapes.values(), strict=True):
            count = k if METHODS[settings["name"]].takes_k else None
            options = FitOptions(k=count, seed=1, **settings)
            source = MemorySource(rows)
            labels = make_method(options, source).fit(source).model.label(rows)
            labels = numbered_by_first_row(labels, len(rows))[0]
            ax.scatter(*rows.T, s=3, c=[cluster_colour(label) for label in labels], linewidths=0)
            ax.spines[:].set_color("#dddddd")
    for ax, shape in zip(grid[0], shapes, strict=True):
        ax.set_title(shape, size=10)
    save("which-method", figure, dpi=90)


def contact_sheet():
    """A ball on a table at dusk."""
    y, x = np.mgrid[-1:1:200j, -1.5:1.5:300j][..., None]
    sky = [40, 60, 140] + (y + 1) / 1.3 * [210, 110, -50]
    image = np.where(y < 0.3, sky, np.array([50, 120, 70]) * (1.3 - 0.7 * y))
    inside = 0.55**2 - (x - 0.3) ** 2 - (y - 0.2) ** 2
    light = (np.sqrt(inside.clip(0)) - 0.6 * (x - 0.3) - 0.6 * (y - 0.2)).clip(0) / 0.72
    image = np.where(inside > 0, [40, 5, 10] + light * [200, 30, 30] + 150 * light**20, image)
    image = image.clip(0, 255).astype(np.uint8)
    panels = [Panel.of(result) for result in covey.quantize(image, range(4, 8))]
    save("contact-sheet", draw_contact_sheet(read_picture(image).pixels, panels))


if __name__ == "__main__":
    FOLDER.mkdir(exist_ok=True)
    gallery()
    which_method()
    contact_sheet()
