"""Generated tables with the traps of real ones. Each comes with its rows' true groups."""

import numpy as np
import polars as pl


def _some_missing(values, share, rng):
    return pl.Series(np.where(rng.random(len(values)) < share, np.nan, values)).fill_nan(None)


def customers(rng, n=600):
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    income = rng.normal(np.array([30_000, 55_000, 85_000])[kind], 4000).round()
    income[7] = 666_666
    return pl.DataFrame(
        {
            "CustomerID": [f"{number:05}" for number in rng.permutation(9000)[:n]],
            "Joined": (np.datetime64("2020-01-01") + rng.integers(900, size=n)).astype(str),
            "Education": rng.choice(["Basic", "Graduate", "PhD"], n),
            "Income": _some_missing(income, 0.02 * (np.arange(n) != 7), rng),
            "Spend": rng.lognormal(np.array([3.0, 5.0, 7.0])[kind], 0.3).round(2),
            "Deals": rng.normal(np.array([12, 30, 6])[kind], 1.5).round(),
            "Complained": (rng.random(n) < 0.02).astype(int),
            "Plan": ["standard"] * n,
            "Response": (rng.random(n) < np.array([0.05, 0.2, 0.7])[kind]).astype(int),
        }
    ), kind


def teenagers(rng, n=900):
    kind = rng.integers(3, size=n)
    topics = [("football", "soccer"), ("band", "music"), ("mall", "clothes")]
    mentions = {
        word: rng.poisson(np.where(kind == number, 9, 0.2))
        for number, words in enumerate(topics)
        for word in words
    }
    people = {
        "gradyear": rng.integers(2006, 2010, n),
        "gender": rng.choice(["F", "M", "NA"], n, p=[0.6, 0.3, 0.1]),
        "age": _some_missing(rng.normal(17, 1, n).round(1), 0.15, rng),
    }
    return pl.DataFrame(people | mentions), kind


def connections(rng, n=800):
    kind = rng.choice(3, n, p=[0.6, 0.3, 0.1])
    return pl.DataFrame(
        {
            "protocol": np.array(["tcp", "tcp", "icmp"])[kind],
            "bytes_sent": (rng.lognormal(7, 0.5, n) * np.array([1, 0, 0.02])[kind]).round(),
            "bytes_received": (rng.lognormal(8, 0.5, n) * (kind == 0)).round(),
            "recent_connections": rng.poisson(np.array([8, 200, 60])[kind]),
            "error_rate": rng.beta(*np.array([[1, 40], [40, 1], [1, 40]])[kind].T).round(2),
            "attack": np.array(["normal", "flood", "probe"])[kind],
        }
    ), kind


def passengers(rng, n=900):
    kind = rng.choice(3, n, p=[0.5, 0.3, 0.2])
    survived = rng.random(n) < np.array([0.12, 0.5, 0.9])[kind]
    return pl.DataFrame(
        {
            "pclass": 3 - kind,
            "survived": survived.astype(int),
            "name": [f"Traveller, No. {number}" for number in range(n)],
            "sex": np.where(rng.random(n) < np.array([0.1, 0.5, 0.9])[kind], "female", "male"),
            "age": _some_missing(rng.normal(np.array([25, 10, 50])[kind], 3).round(), 0.03, rng),
            "fare": rng.lognormal(np.array([2.0, 3.2, 4.6])[kind], 0.15).round(2),
            "boat": np.where(survived, rng.choice(list("ABCDEFG"), n), ""),
            "body": np.where(~survived & (rng.random(n) < 0.2), rng.permutation(n).astype(str), ""),
        }
    ), kind
