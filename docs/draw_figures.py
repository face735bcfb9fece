"""Draws the pictures in docs/figures, with no outside data: python -m docs.draw_figures

Give names, such as `kmeans report`, to draw only those. Those of the report need Chromium.
"""

import contextlib
import io
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from matplotlib import pyplot
from PIL import Image, ImageOps
from sklearn.datasets import make_circles, make_moons

import covey
from covey.engine.methods.options import FitOptions
from covey.engine.methods.registry import METHODS
from covey.engine.selection.finding import find_groups
from covey.engine.sources.memory import MemorySource
from covey.engine.stats.numbering import numbered_by_first_row
from covey.images.picture import read_picture
from covey.plot.canvas import encode, new_figure
from covey.plot.colours import cluster_colour
from covey.plot.contact_sheet import Panel, draw_contact_sheet
from docs.blocks import DOCS, PAGES, examples
from docs.make_customers import write_tables


def drawn(figure, dpi=80):
    return Image.open(io.BytesIO(encode(figure, "png", dpi)))


def save(name, picture, colours=128):
    covey.quantize(picture, colours).save(DOCS / "figures" / f"{name}.png")


def draw_examples(page):
    """The figure that each of its examples leaves open."""
    names = {}
    for example in examples(page):
        if example.language == "python":
            exec(example.code, names)
            if example.picture:
                save(example.picture, drawn(pyplot.gcf()))
            pyplot.close("all")


def groups(seed, *shapes):
    """Each shape is a number of rows, a centre, and a spread as a number or a matrix."""
    rng = np.random.default_rng(seed)
    return np.concatenate(
        [np.dot(rng.standard_normal((n, 2)), spread) + centre for n, centre, spread in shapes]
    )


# These would repeat k-means, or are not for measurements. Each linkage gets its own line.
_NOT_SHOWN = {"mini-batch", "latent-class", "agglomerative"}


def hard_shapes():
    """Each with its number of groups."""
    rng = np.random.default_rng(5)
    moons = make_moons(600, noise=0.06, random_state=0)[0]
    unequal = groups(2, (700, (0, 0), 1.5), (60, (5.2, 1.6), 0.35), (60, (5.2, -1.6), 0.35))
    stretched = groups(3, *((200, (0, y), [[2.2, 1.1], [-0.12, 0.24]]) for y in (-2.2, 0, 2.2)))
    outliers = groups(4, *((130, at, 0.5) for at in ((0, 0), (3, 0), (1.5, 4))), (7, (16, 9), 1.6))
    return {
        "unequal sizes": (unequal, 3),
        "stretched": (stretched, 3),
        "outliers": (outliers, 3),
        "rings": (make_circles(700, factor=0.45, noise=0.05, random_state=0)[0], 2),
        "moons in noise": (np.r_[moons, rng.uniform((-1.5, -1), (2.5, 1.5), (60, 2))], 2),
        "no groups": (rng.uniform(size=(600, 2)), 3),
    }


def which_method():
    """As `covey cluster --no-scale --seed 1` runs each method, with k for those that take it."""
    methods = {name: {"method": name} for name in METHODS if name not in _NOT_SHOWN}
    for linkage in ("ward", "average", "single"):
        methods[f"{linkage} linkage"] = {
            "method": "agglomerative",
            "parameters": {"linkage": linkage},
        }
    shapes = hard_shapes()
    figure = new_figure(1.55 * len(shapes) + 1.3, 1.05 * len(methods))
    grid = figure.subplots(len(methods), len(shapes), subplot_kw={"xticks": [], "yticks": []})
    for line, (method, settings) in zip(grid, methods.items(), strict=True):
        line[0].set_ylabel(method, rotation=0, ha="right", va="center")
        for ax, (rows, k) in zip(line, shapes.values(), strict=True):
            count = k if METHODS[settings["method"]].takes_k else None
            options = FitOptions(k=count, seed=1, **settings)
            source = MemorySource(rows)
            labels = find_groups(source, options).model.label(rows)
            labels = numbered_by_first_row(labels, len(rows))[0]
            ax.scatter(*rows.T, s=3, c=[cluster_colour(label) for label in labels], linewidths=0)
            ax.spines[:].set_color("#dddddd")
    for ax, shape in zip(grid[0], shapes, strict=True):
        ax.set_title(shape, size=10)
    save("which-method", drawn(figure), 48)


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
    save("contact-sheet", drawn(draw_contact_sheet(read_picture(image).pixels, panels)), 256)


def speed():
    """The ratios are those of the first table in performance.md."""
    page = (DOCS / "performance.md").read_text("utf-8")
    table = page.partition("\n## ")[0]
    lines = re.findall(r"^\| (.+?) \| ([\d.]+)x \| ([\d.]+)x \|", table, re.MULTILINE)
    figure = new_figure(8.5, 0.3 * len(lines) + 1)
    ax = figure.subplots()
    colour = cluster_colour(0)
    for job, typical, worst in lines:
        ax.plot([float(worst), float(typical)], [job, job], color=colour, linewidth=1.5)
        (ring,) = ax.plot(float(worst), job, "o", color=colour, markerfacecolor="white")
        (dot,) = ax.plot(float(typical), job, "o", color=colour, markersize=8)
        ax.annotate(f"  {typical}x", (float(typical), job), va="center")
    ax.axvline(1, color="grey", linewidth=1)
    ax.set_xscale("log")
    ticks = [1, 2, 5, 10, 20, 50]
    ax.set_xticks(ticks, [f"{tick}x" for tick in ticks])
    ax.minorticks_off()
    ax.set_xlabel("How many times as fast as the fastest peer")
    ax.invert_yaxis()
    ax.grid(axis="x", color="#eeeeee")
    ax.tick_params(length=0)
    ax.spines[:].set_visible(False)
    figure.legend([ring, dot], ["at worst", "typical"], loc="outside upper right", ncols=2)
    save("speed", drawn(figure, 96), 48)


def screenshot(page, width):
    Path("page.html").write_text(page, encoding="utf-8")
    offline = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
    fresh = ["--no-first-run", "--disable-sync", f"--user-data-dir={tempfile.mkdtemp(dir='.')}"]
    window = ["--disable-gpu", "--hide-scrollbars", f"--window-size={width},1200"]
    command = ["chromium", "--headless", "--no-sandbox", *offline, *fresh, *window]
    address = Path("page.html").resolve().as_uri()
    subprocess.run([*command, "--screenshot=page.png", address], check=True, capture_output=True)
    return Image.open("page.png")


def part_of_report(result, selector, width=900):
    """All else on the page is hidden, and the white around it is trimmed."""
    kept = f":has({selector}), {selector}, {selector} *"
    unfolded = result.to_html().replace("<details>", "<details open>")
    page = screenshot(f"{unfolded}<style>body :not({kept}) {{display: none}}</style>", width)
    ink = ImageOps.invert(page.convert("RGB")).getbbox()
    return ImageOps.expand(page.crop(ink), 10, "white")


def report():
    """As the tutorial leaves it."""
    result = covey.analyze("customers.csv", compare="Response", min_size="5%")
    result.merge(1, 3)
    result.rename({0: "Occasional", 1: "Deal seekers", 2: "Big spenders"})
    save("report", ImageOps.expand(part_of_report(result, "header", 1180), 1, "silver"), 256)


def report_range():
    result = covey.analyze("customers.csv", range(3, 8), compare="Response")
    save("report-range", part_of_report(result, ".flow"))


def report_profile():
    result = covey.analyze("customers.csv", 4, compare="Response", ignore="Joined,Region")
    save("report-profile", part_of_report(result, "table.profile"), 256)


def main(wanted):
    def is_wanted(name):
        return not wanted or name in wanted

    pyplot.switch_backend("Agg")
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_tables()
        for page in PAGES:
            pictures = [each.picture for each in examples(page) if each.language == "python"]
            if any(map(is_wanted, filter(None, pictures))):
                draw_examples(page)
        for draw in (which_method, contact_sheet, speed, report, report_range, report_profile):
            if is_wanted(draw.__name__.replace("_", "-")):
                draw()


if __name__ == "__main__":
    main(sys.argv[1:])
