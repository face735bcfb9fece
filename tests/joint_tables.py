"""Made-up tables of places, cycles and series. In each, row i belongs to group i % 3."""

import datetime

import numpy as np
import polars as pl

import covey
from covey.engine.scores.rand_index import adjusted_rand_index

N = 150
GROUP = np.arange(N) % 3
ACROSS = {"per": "store", "across": "week"}


def is_planted(labels):
    return adjusted_rand_index(np.asarray(labels, np.intp), GROUP) == 1


def towns(seed=0):
    """Three towns 20 km apart, of which the second lies on the date line."""
    rng = np.random.default_rng(seed)
    east = 20 * (GROUP - 1) + rng.normal(size=N)
    latitudes = 48 + rng.normal(size=N) / 111.2
    return pl.DataFrame({"lat": latitudes, "lon": (east / 74.4) % 360 - 180})


def winds(seed=0):
    rng = np.random.default_rng(seed)
    directions = rng.normal(120 * GROUP, 10).round() % 360
    return pl.DataFrame({"wind_dir": directions, "speed": rng.normal(9 - 2 * GROUP, 0.5)})


def meters(seed=0):
    """Curves that peak at 7, 13 and 20 o'clock, and whose levels differ far more than that."""
    rng = np.random.default_rng(seed)
    hours = np.arange(24)
    shapes = 0.3 + np.exp(-((hours - np.array([7, 13, 20])[GROUP, None]) ** 2) / 8)
    curves = shapes * rng.lognormal(0, 1, (N, 1)) * rng.lognormal(0, 0.1, shapes.shape)
    return pl.DataFrame(curves, [f"{hour:02}:00" for hour in hours], orient="row")


def weekly_sales(seed=0):
    """A long table of two years, whose stores rise, fall, or peak in December."""
    rng = np.random.default_rng(seed)
    weeks = [datetime.date(2023, 1, 6) + datetime.timedelta(weeks=n) for n in range(104)]
    december = np.array([week.month == 12 for week in weeks])
    shapes = np.array([np.linspace(0.6, 1.4, 104), np.linspace(1.4, 0.6, 104), 1 + december])
    sales = shapes[GROUP] * rng.lognormal(8, 1, (N, 1)) * rng.lognormal(0, 0.05, (N, 104))
    stores = np.repeat([f"S{number}" for number in range(N)], 104)
    return pl.DataFrame({"store": stores, "week": weeks * N, "sales": sales.ravel().round(2)})


def fit(frame, k=3, **options):
    return covey.analyze(frame, k, report=False, **options)


def by_planted_group(result, values):
    return [values[result.labels[row]] for row in range(3)]


def names(result):
    return by_planted_group(result, [group.name for group in result.groups])


def with_cells(frame, row, **cells):
    return frame.with_columns(frame[name].clone().scatter(row, cells[name]) for name in cells)
