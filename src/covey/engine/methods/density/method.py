"""What DBSCAN and HDBSCAN share: how many rows they can afford, and how they treat rounding."""

import math
from dataclasses import dataclass, replace

from covey.engine.methods.density import defaults
from covey.engine.methods.density.rounding import Jittered
from covey.engine.methods.row_method import RowFitType, RowMethod, rows_for_all_pairs
from covey.engine.neighbours.exact import rows_met
from covey.engine.neighbours.index import build_index
from covey.engine.notes import RoundingUndone
from covey.engine.progress import Progress
from covey.engine.sources.memory import MemorySource

_MOST_VALUES = 2**25  # in rows that prove easy to search; a judgement


@dataclass(frozen=True, kw_only=True)
class DensityMethod(RowMethod[RowFitType]):
    min_samples: int | None = None

    zeros_are_noise = True

    def sample_size(self, n_columns: int) -> int:
        return defaults.sample_size(n_columns)

    def affordable_rows(self, trial: MemorySource) -> int:
        """The work is the pairs that the tree cannot rule out, whose share falls as rows grow."""
        most = min(defaults.MOST_ROWS, _MOST_VALUES // trial.n_columns)
        if most <= self.sample_size(trial.n_columns):
            return 0
        rows = self.prepared(trial).rows
        count = min(self.min_samples or defaults.MIN_SAMPLES, len(rows))
        share_met = max(rows_met(build_index(rows), count), 1) / len(rows)
        return min(int(rows_for_all_pairs(trial.n_columns) / math.sqrt(share_met)), most)

    @property
    def undoes_rounding(self) -> bool:
        """The estimators keep scikit-learn's meaning, and take the rows as they are."""
        return self.compact

    def fit_training(self, training: MemorySource, progress: Progress) -> RowFitType:
        jittered = Jittered.of(training) if self.undoes_rounding else None
        if jittered is None:
            return super().fit_training(training, progress)
        fit = super().fit_training(jittered.source, progress)
        originals = self.prepared(MemorySource(jittered.originals)).rows
        model = jittered.model_of_originals(fit.model, originals)
        notes = (*fit.notes, RoundingUndone())
        # The labels, like all that the method adds to its fit, are those of the jittered rows.
        return replace(fit, model=model, trained_rows=training.n_rows, labels=None, notes=notes)
