"""Wrote format_2/ with the release that defined the format, commit 73ea5d0.

    PYTHONPATH=CHECKOUT_OF_THAT_RELEASE/src python write_format_2.py NEW_FOLDER

The files stand for those that users hold, so never write them again with a later covey.
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import numpy as np
import polars as pl
from write_format_1 import NAMED, NUMBERS, covey, customers, prediction, rings

FORMAT_1 = Path(__file__).resolve().parent / "format_1"
FITTED_ROWS, NEW_ROWS = 120, 40
ANSWERS = "--columns Q1,Q2,Q3,travel,newsletter,member"

# Each model's table, its options, and the edits that follow the fit.
MODELS = {
    "k-means": ("customers", "-k 3 --title Customers --compare complained --ignore fax"),
    "k-means-cosine": ("customers", f"-k 3 --metric cosine --effort best --seed 7 {NUMBERS}"),
    "mini-batch": ("customers", f"-k 3 --method mini-batch {NUMBERS}"),
    "k-medians": ("customers", f"-k 3 --method k-medians {NUMBERS}"),
    "k-medoids": ("customers", f"-k 3 --method k-medoids --metric manhattan {NUMBERS}"),
    "mixture": ("customers", f"-k 3 --method gaussian-mixture {NAMED}"),
    "latent-class": ("survey", f"-k 3 --method latent-class {ANSWERS}"),
    "mean-shift": ("rings", "--method mean-shift --kernel flat --bandwidth 0.7"),
    "hdbscan": ("rings", "--method hdbscan --min-cluster-size 10 --min-samples 4"),
    "dbscan": ("rings", "--method dbscan --eps 0.3"),
    "agglomerative": ("rings", "-k 2 --method agglomerative --linkage single"),
    "spectral": ("rings", "-k 2 --method spectral --neighbours 8"),
    "leiden": ("rings", "--method leiden --resolution 0.5"),
    "automatic-rings": ("more_rings", ""),
    "automatic-level": ("customers", f"--k-min 2 --k-max 5 --level 1 --min-size 5% {NUMBERS}"),
    "dates-and-categories": ("customers", f"-k 4 {NAMED},discount"),
    "pca-whitened": ("customers", "-k 3 --pca 3 --whiten"),
    "unscaled": ("rings", "-k 4 --no-scale"),
    "survey": ("survey", "-k 3 --separator ; --decimal , --encoding utf-8 --missing refused"),
    "duration": ("survey", "-k 3 --columns call,saved"),
    "roles": ("survey", "-k 3 --role 'school=Basic<Master<PhD' --role Q3=category"),
    "missing-codes": ("survey", "-k 3 --missing 'mark*=8,9'"),
    "row-weights": ("survey", f"-k 3 --row-weight survey_weight {ANSWERS}"),
    "column-weights": ("survey", "-k 3 --weight 'Q*=0.5' --weight school=2 --weight member=0"),
    "per": ("purchases", "-k 3 --per customer_id"),
    "vectors": ("vectors", "-k 3"),
    "words": ("tickets", "-k 3"),
    "words-and-numbers": ("tickets", "-k 3 --columns body,hours"),
    "range": ("customers", f"-k 2-4 {NUMBERS}"),
    "renamed": ("customers", f"-k 3 {NUMBERS}", "rename {model} '1=Café regulars'"),
    "merged": ("customers", f"-k 5 {NUMBERS}", "rename {model} 1=Loyal", "merge {model} 1 2 4"),
    "split": ("customers", f"-k 2 {NUMBERS}", "split {model} {table} 0 --into 3"),
    "split-and-merged": (
        "rings",
        "--method dbscan --eps 0.3",
        "split {model} {table} 0 --no-report",
        "merge {model} 0 1 --no-report",
    ),
}

# Models of format 1 that this release edited and saved again.
EARLIER_MODELS = {
    "format-1-renamed": ("k-means-decimal-commas", "commas", "rename {model} 0=Loyal"),
    "format-1-merged": ("k-means-date-and-categories", "customers", "merge {model} 0 1"),
}

TOPICS = [
    ["password", "login", "locked", "username", "reset", "account"],
    ["refund", "invoice", "charged", "payment", "card", "receipt"],
    ["parcel", "courier", "delivery", "tracking", "address", "delayed"],
]


def survey(rng, rows, new):
    """Scales, a set, a tick box, yes or no, a duration, a percentage and missing codes."""
    group = rng.integers(3, size=rows)

    def answers(levels, usual):
        places = np.rint(rng.normal(np.array(usual)[group], 0.6)).astype(int)
        return np.array(levels, object)[places.clip(0, len(levels) - 1)]

    agreement = ["Strongly disagree", "Disagree", "Neutral", "Agree", "Strongly agree"]
    seconds = rng.normal(np.array([200, 500, 900])[group], 60).astype(int)
    columns = {
        "Q1": answers(agreement, [0.5, 2, 3.5]),
        "Q2": answers(agreement, [3.5, 0.5, 2]),
        "Q3": answers(["Never", "Rarely", "Sometimes", "Often", "Always"], [2, 3.5, 0.5]),
        "travel": answers(["Bus", "Bus;Tram", "Tram;Bike", "Bike", "Car;Bike", "Car"], [0, 2, 5]),
        "newsletter": answers([None, "Yes"], [0, 0.5, 1]),
        "member": answers(["no", "yes"], [1, 0, 0.5]),
        "school": answers(["Basic", "Master", "PhD"], [0, 1, 2]),
        "mark_1": answers(range(1, 8), [1, 3, 5]),
        "mark_2": answers(range(1, 8), [5, 1, 3]),
        "call": np.array([f"0:{s // 60:02}:{s % 60:02}" for s in seconds]),
        "saved": np.array([f"{share}%" for share in rng.poisson(10 + 15 * group)]),
        "survey_weight": rng.uniform(0.5, 1.5, rows).round(2),
    }
    columns["Q1"][[3, 14]] = "Don't know"
    columns["Q2"][5] = None
    columns["mark_1"][[1, 8, 22]] = 8
    columns["mark_2"][[2, 9, 23]] = 9
    if new:
        columns["travel"][4] = "Ferry;Bus"
        columns["member"][6] = "TRUE"
    return pl.DataFrame({name: cells.tolist() for name, cells in columns.items()})


def purchases(rng, rows, new):
    """A log, with about four rows for each customer."""
    customer = rng.integers(rows // 2, size=2 * rows)
    group = customer % 3
    return pl.DataFrame(
        {
            "customer_id": customer + 100,
            "day": np.datetime64("2024-01-01") + rng.integers(100 + 100 * group),
            "amount": rng.normal(20 + 40 * group, 5).round(),
            "channel": np.where(rng.random(2 * rows) < 0.1 + 0.4 * group, "web", "shop"),
            "country": np.array(["DK", "SE", "NO", "FI"])[customer % 4],
        }
    )


def vectors(rng, rows, new):
    means = np.random.default_rng(0).normal(0, 2, (3, 16))
    points = rng.normal(means[rng.integers(3, size=rows // 2)]).round(1)
    return pl.DataFrame({"embedding": [json.dumps(point) for point in points.tolist()]})


def tickets(rng, rows, new):
    """New rows have HTML whose tags and attributes hold the words of another topic."""
    group = rng.integers(3, size=rows)
    texts = [f"Please help with my {' '.join(rng.choice(TOPICS[g], 4))}" for g in group]
    if new:
        for row in range(0, rows, 2):
            other = " ".join(TOPICS[group[row] - 1])
            texts[row] = f'<div class="{other}"><p>{texts[row]}&nbsp;<br></p></div>'
        texts[1] = None
    return pl.DataFrame({"body": texts, "hours": rng.normal(10 + 5 * group).round(1)})


def earlier_tables(name):
    return [f"../format_1/tables/{name}.csv", f"../format_1/tables/{name}-new.csv"]


def write_tables():
    """Return the paths of each table's fitted rows and new rows."""
    Path("tables").mkdir()
    paths = {"more_rings": earlier_tables("rings")}
    for seed, make in enumerate([customers, rings, survey, purchases, vectors, tickets]):
        rng = np.random.default_rng(seed)
        name = make.__name__
        paths[name] = [f"tables/{name}.csv", f"tables/{name}-new.csv"]
        tables = make(rng, FITTED_ROWS, new=False), make(rng, NEW_ROWS, new=True)
        for path, table in zip(paths[name], tables, strict=True):
            if make is survey:
                table.write_csv(path, separator=";", decimal_comma=True)
            else:
                table.write_csv(path)
    return paths


def write_models(tables):
    """Return the paths of each model's tables."""
    Path("models").mkdir()
    used = {}
    for name, (table, options, *edits) in MODELS.items():
        covey(f"cluster {tables[table][0]} {options} --no-report -o scratch")
        for edit in edits:
            covey(edit.format(model="scratch", table=tables[table][0]))
        shutil.move("scratch/model.json", f"models/{name}.json")
        shutil.rmtree("scratch")
        used[name] = tables[table]
    for name, (earlier, table, edit) in EARLIER_MODELS.items():
        model = shutil.copy(FORMAT_1 / "models" / f"{earlier}.json", f"models/{name}.json")
        covey(edit.format(model=model))
        Path("models/.covey-files.json").unlink()
        used[name] = earlier_tables(table)
    return used


def write_folder():
    """Write a whole result, and a prediction beside it."""
    covey("cluster tables/rings.csv -k 3 -o rings-groups")
    covey("predict rings-groups tables/rings-new.csv -o rings-groups")


def main(folder):
    """`folder` must be beside a format_1, whose tables it names."""
    folder.mkdir()
    with contextlib.chdir(folder):
        predictions = {
            name: {path: prediction(f"models/{name}.json", path) for path in paths}
            for name, paths in write_models(write_tables()).items()
        }
        Path("predictions.json").write_text(json.dumps(predictions, indent=1) + "\n")
        write_folder()


if __name__ == "__main__":
    main(Path(sys.argv[1]))
