"""How the groups line up with a held-out column of many levels, such as earlier labels."""

import numpy as np

from covey.engine.scores.rand_index import adjusted_rand_index
from covey.tables.columns.planning import Plan
from covey.tables.columns.words import as_words, word_codes
from covey.tables.describe.findings import Match
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.privacy import FEW_PEOPLE


def match_levels(plan: Plan, examples: LabelledSample, k: int, name: str) -> Match:
    cells = plan.profile.sample[name]
    codes = word_codes(cells)[examples.positions]
    known = np.flatnonzero(~np.isnan(codes) & (examples.labels >= 0))
    _, firsts, levels = np.unique(codes[known], return_index=True, return_inverse=True)
    spellings = as_words(cells).gather(examples.positions[known[firsts]])
    labels, commonest, shares = examples.labels[known], list[str | None](), list[float]()
    for group in range(k):
        counts = np.bincount(levels[labels == group], minlength=1)
        named = counts.max() >= FEW_PEOPLE
        commonest.append(spellings[int(counts.argmax())] if named else None)
        shares.append(float(counts.max() / counts.sum()) if named else np.nan)
    agreement = adjusted_rand_index(labels.astype(np.intp), levels) if len(known) else np.nan
    return Match(name, len(firsts), agreement, commonest, shares)
