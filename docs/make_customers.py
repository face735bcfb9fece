"""Writes the manual's made-up shop into the current folder: python docs/make_customers.py

customers.csv has a row for each customer, and next-month.csv is the same table a month later.
"""

import numpy as np
import polars as pl

# A kind of customer on each line, in these columns.
SHARE, INCOME, SPEND, DEAL_SHARE, WEB_VISITS, RESPONSE = range(6)
KINDS = np.array(
    [
        [0.40, 34_000, 90, 0.12, 4, 0.04],  # buys little
        [0.22, 46_000, 420, 0.65, 26, 0.30],  # waits for offers, online
        [0.16, 46_000, 420, 0.65, 3, 0.28],  # waits for offers, in the shop
        [0.19, 82_000, 1500, 0.08, 10, 0.12],  # spends freely
        [0.03, 30_000, 5200, 0.85, 70, 0.10],  # buys to resell
    ]
)
CUSTOMERS = 2000
TURNOVER = 100  # who leave in a month, and who join


def table(ids, kinds, rng):
    typical, count = KINDS[kinds].T, len(ids)
    income = rng.lognormal(np.log(typical[INCOME]), 0.18).round(-2)
    income[rng.random(count) < 0.02] = np.nan
    deal_share = rng.beta(30 * typical[DEAL_SHARE], 30 * (1 - typical[DEAL_SHARE]))
    return pl.DataFrame(
        {
            "CustomerID": [f"C{number:05}" for number in ids],
            "Joined": np.datetime64("2021-01-01") + ids * 2 // 3,
            "Region": np.array(["North", "South", "East", "West"])[ids % 4],
            "Income": pl.Series(income).fill_nan(None).cast(int),
            "Spend": rng.lognormal(np.log(typical[SPEND]), 0.4).round(2),
            "DealShare": deal_share.round(2),
            "WebVisits": rng.poisson(typical[WEB_VISITS]),
            "Response": np.where(rng.random(count) < typical[RESPONSE], "yes", "no"),
        }
    )


def write_tables():
    rng = np.random.default_rng(0)
    ids = np.arange(CUSTOMERS + TURNOVER)
    kinds, other_kinds = rng.choice(len(KINDS), (2, len(ids)), p=KINDS[:, SHARE])
    table(ids[:CUSTOMERS], kinds[:CUSTOMERS], rng).write_csv("customers.csv")
    later_kinds = np.where(rng.random(len(ids)) < 0.1, other_kinds, kinds)
    table(ids[TURNOVER:], later_kinds[TURNOVER:], rng).write_csv("next-month.csv")


if __name__ == "__main__":
    write_tables()
