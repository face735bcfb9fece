import dask.array
import dask.dataframe
import numpy as np
import pandas as pd
import pytest

from covey import scan
from tests.samples import save

SOURCES = [
    "memory",
    *(
        f"{form} {place}"
        for form in ("parquet", "csv", "npy")
        for place in ("loaded", "streamed", "cluster")
    ),
    *(f"{form} {place}" for form in ("dask-array", "dask-frame") for place in ("local", "cluster")),
]


@pytest.fixture(params=SOURCES)
def spread(request, tmp_path):
    """Turns rows into X of one kind."""
    form, _, place = request.param.partition(" ")
    client = request.getfixturevalue("client") if place == "cluster" else None
    if place == "streamed":
        request.getfixturevalue("streaming")

    def make(rows):
        parts = np.split(rows, [0, 1, 1, 300, len(rows) - 1, len(rows)])
        if form == "memory":
            return rows
        if form == "dask-array":
            return dask.array.from_array(rows, chunks=(tuple(map(len, parts)), 2))
        if form == "dask-frame":
            frames = [pd.DataFrame(part).add_prefix("x") for part in parts]
            return dask.dataframe.from_delayed(list(map(dask.delayed, frames)), meta=frames[0])
        for number, part in enumerate(parts):
            save(part, tmp_path / f"part{number}.{form}")
        return scan(tmp_path / f"part*.{form}", client=client)

    return make
