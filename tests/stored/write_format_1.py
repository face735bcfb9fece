"""Wrote format_1/ with the release that defined the format, commit d9fc234.

    PYTHONPATH=CHECKOUT_OF_THAT_RELEASE/src python write_format_1.py NEW_FOLDER

The files stand for those that users hold, so never write them again with a later covey.
"""

import contextlib
import importlib
import io
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

FITTED_ROWS, NEW_ROWS = 180, 60
NUMBERS = "--columns age,income,score"
NAMED = "--columns joined,age,income,member,plan,region"

# Each model's table and options.
MODELS = {
    "k-means": ("customers", "-k 3"),
    "k-means-cosine": ("customers", f"-k 3 --method k-means --metric cosine {NUMBERS}"),
    "k-means-date-and-categories": ("customers", f"-k 4 {NAMED}"),
    "k-means-decimal-commas": ("commas", "-k 3"),
    "k-means-float32": ("singles", "-k 3"),
    "mini-batch": ("customers", f"-k 3 --method mini-batch {NUMBERS}"),
    "k-medians": ("customers", f"-k 3 --method k-medians {NUMBERS}"),
    **{
        f"k-medoids-{metric}": ("customers", f"-k 4 --method k-medoids --metric {metric} {NUMBERS}")
        for metric in ("euclidean", "manhattan", "chebyshev", "cosine")
    },
    "mixture": ("customers", f"-k 3 --method gaussian-mixture {NUMBERS}"),
    "mixture-categories": ("customers", f"-k 3 --method gaussian-mixture {NAMED}"),
    "mean-shift": ("few_rings", "--method mean-shift"),
    "mean-shift-customers": ("customers", f"--method mean-shift {NUMBERS}"),
    **{
        f"mean-shift-{kernel}": (
            "few_rings",
            f"--method mean-shift --kernel {kernel} --bandwidth {h}",
        )
        for kernel, h in [("flat", 0.7), ("gaussian", 0.3), ("rings", 0.7)]
    },
    "automatic-joined": ("rings", ""),
    "automatic-categories": ("customers", NAMED),
    "automatic-flags": ("customers", ""),
    "automatic-projected": ("wide", ""),
    "pca-whitened": ("customers", "-k 3 --pca 3 --whiten"),
    "unscaled": ("rings", "-k 4 --no-scale"),
    "renamed": ("customers", f"-k 3 {NUMBERS}"),
}


def customers(rng, rows, new):
    """A column for every role and treatment. New rows are older, and have unseen categories."""
    group = rng.integers(3, size=rows)

    def measured(means, spread):
        return rng.normal(np.array(means)[group], spread)

    def blanked(values, share):
        return np.where(rng.random(rows) < share, np.nan, values)

    score = measured([20, 80, 50], 7).round(1)
    score[rng.choice(rows, 6, replace=False)] = -999
    balance = measured([-300, 100, 500], 90).round(2)
    balance[5] = 90_000
    plan = np.array(["free", "basic", "plus"], object)[(group + (rng.random(rows) < 0.2)) % 3]
    plan[7], plan[8], plan[9] = "legacy", None, " PLUS"
    member = np.where(rng.random(rows) < 0.15 + 0.35 * group, "yes", "no").astype(object)
    member[11] = None
    region = rng.integers(1, 4, rows)
    if new:
        plan[12:16], member[16], region[17] = "gold", "maybe", 9
    table = pl.DataFrame(
        {
            "customer_id": np.arange(rows) + (5000 if new else 1000),
            "joined": np.datetime64("2020-01-01") + measured([200, 700, 1200], 120).astype(int),
            "age": blanked(measured([28, 45, 63], 4).round() + 8 * new, 0.08),
            "income": blanked(np.exp(measured([8, 10, 12], 0.6)).round(), 0.05),
            "score": score,
            "balance": balance,
            "discount": [f"{share:.1f}%" for share in measured([10, 30, 18], 3)],
            "member": member.tolist(),
            "complained": (rng.random(rows) < 0.2).astype(int),
            "plan": plan.tolist(),
            "region": region,
            "remark": [f"call {n} back" for n in rng.integers(400, size=rows)],
            "currency": ["EUR"] * rows,
            "fax": blanked(rng.integers(100, size=rows), 0.8),
        }
    ).fill_nan(None)
    complete = ~pl.int_range(rows).is_in([20, 40])
    return table.with_columns(pl.when(complete).then(pl.exclude("customer_id", "balance")))


def commas(rng, rows, new):
    table = customers(rng, rows, new).select("age", "balance", "discount", "member")
    return table.with_columns(pl.col("discount").str.replace(".", ",", literal=True))


def rings(rng, rows, new):
    """A ring round a blob, which no single Gaussian covers. New rows also lie between them."""
    angle = rng.uniform(0, 2 * np.pi, rows)
    radius = rng.uniform(0, 12, rows) if new else np.where(np.arange(rows) % 4, 10, 0)
    points = radius[:, None] * np.c_[np.cos(angle), np.sin(angle)] + rng.normal(0, 0.5, (rows, 2))
    if new:
        points[3, 0] = np.nan
    return pl.DataFrame(points.round(2), ["east", "north"]).fill_nan(None)


def few_rings(rng, rows, new):
    """For mean shift, whose models hold every row."""
    return rings(rng, rows, new).head(80)


def wide(rng, rows, new):
    """Over 24 columns, so that automatic clustering projects them."""
    means = np.random.default_rng(0).normal(0, 3, (3, 26))
    shares = rng.dirichlet([1, 1, 1], rows) if new else np.eye(3)[rng.integers(3, size=rows)]
    return pl.DataFrame(rng.normal(shares @ means).round(1), [f"m{j}" for j in range(26)]).head(72)


def singles(rng, rows, new):
    return wide(rng, rows, new).select("m0", "m1", "m2").cast(pl.Float32)


def write_tables():
    """The paths of each table's fitted rows and new rows."""
    Path("tables").mkdir()
    paths = {}
    for seed, make in enumerate([customers, commas, rings, wide, singles, few_rings]):
        rng, name = np.random.default_rng(seed), make.__name__
        suffix = "parquet" if make is singles else "csv"
        paths[name] = [f"tables/{name}.{suffix}", f"tables/{name}-new.{suffix}"]
        tables = make(rng, FITTED_ROWS, new=False), make(rng, NEW_ROWS, new=True)
        for path, table in zip(paths[name], tables, strict=True):
            if make is singles:
                table.write_parquet(path)
            else:
                table.write_csv(
                    path, separator=";" if make is commas else ",", decimal_comma=make is commas
                )
    return paths


def covey(line):
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert importlib.import_module("covey.cli.main").run(shlex.split(line)) == 0
    return printed.getvalue()


def prediction(model, table):
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "labelled.csv")
        summary = json.loads(covey(f"predict {model} {table} -o {shlex.quote(str(out))} --json"))
        separator = ";" if ";" in out.read_text().splitlines()[0] else ","
        labelled = pl.read_csv(out, separator=separator, infer_schema=False)
    kept = {
        key: summary[key] for key in ("names", "sizes", "unplaced", "far_off", "unseen", "drifted")
    }
    return kept | {"labels": " ".join(labelled["cluster"].fill_null("-1"))}


def main(folder):
    folder.mkdir()
    with contextlib.chdir(folder):
        tables, predictions = write_tables(), {}
        Path("models").mkdir()
        for name, (table, options) in MODELS.items():
            covey(f"cluster {tables[table][0]} {options} --no-report -o scratch")
            if name == "renamed":
                covey("rename scratch '1=Café regulars'")
            model = shutil.move("scratch/model.json", f"models/{name}.json")
            shutil.rmtree("scratch")
            predictions[name] = {path: prediction(model, path) for path in tables[table]}
        Path("predictions.json").write_text(json.dumps(predictions, indent=1) + "\n")
        covey("cluster tables/rings.csv -k 2 --no-report -o rings-groups")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
