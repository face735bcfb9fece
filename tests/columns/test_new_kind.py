"""A new kind of column is one encoder, and its line in the list."""

import json

import numpy as np
import polars as pl
import pytest

import covey
from covey.tables.columns import encoding, notes
from covey.tables.columns.encoders import Encoder, Feature
from covey.tables.columns.scaling import fit_scaler
from covey.tables.read.column_types import Verbatim


class StarsEncoder(Encoder):
    """A kind that covey lacks: a rating that is drawn, as ***."""

    role = "stars"
    accepts = (Verbatim,)

    @classmethod
    def applies(cls, column):
        return not column.numeric and column.words.str.contains(r"^\*+$").all()

    @classmethod
    def fit(cls, column, people):
        return cls(column.name, Verbatim)

    @property
    def features(self):
        return [Feature(self, None)]

    def encode(self, batch):
        cells = pl.Series(batch.cells[self.name]).cast(pl.String)
        return cells.str.len_chars().cast(pl.Float64).to_numpy()[:, None]

    def scalers(self, features, profile):
        return [fit_scaler(features[np.isfinite(features)], np.array([1, 5]))]

    def centre(self, means):
        return float(means[0])

    def filling(self, scaler, imputed):
        return notes.Filled("donors")

    def condition(self, level, bounds, lowest):
        return notes.InRange(self.name, self.unit, bounds.get(True), bounds.get(False))


@pytest.mark.slow
def test_a_new_kind_is_fitted_reported_saved_loaded_and_predicted(tmp_path, monkeypatch, rng):
    monkeypatch.setattr(encoding, "ENCODERS", [StarsEncoder, *encoding.ENCODERS])
    stars = rng.choice([1, 2, 5, 6], 300)
    age = rng.normal(40 + 8 * (stars > 3), 1.5)
    frame = pl.DataFrame({"age": age, "rating": ["*" * count for count in stars]})

    result = covey.analyze(frame, k=2, out=tmp_path)

    assert {tuple(np.unique(stars[result.labels == group])) for group in (0, 1)} == {(1, 2), (5, 6)}
    assert "rating &gt; " in (tmp_path / "report.html").read_text()
    saved = json.loads((tmp_path / "model.json").read_text())["preparation"]["columns"]
    assert {column["role"] for column in saved} == {"number", "stars"}
    assert np.array_equal(covey.load(tmp_path).predict(frame), result.labels)
