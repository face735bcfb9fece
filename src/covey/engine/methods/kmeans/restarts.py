"""The search for a good optimum: sample, seed, settle each restart, and breathe."""

import math
from dataclasses import dataclass, field

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.kmeans.backends import backend_for
from covey.engine.methods.kmeans.breathing import breathe
from covey.engine.methods.kmeans.efforts import Effort
from covey.engine.methods.kmeans.lloyd import Stopping, lloyd
from covey.engine.methods.kmeans.many_centres import many_centres
from covey.engine.methods.kmeans.seeding import SEEDINGS, Seeder
from covey.engine.progress import SILENT, Iteration, Progress
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.engine.sources.sampling import draw_sample

# A judgement. Breathing on the full sample can find a group that seeding on so few rows misses.
_SEEDING_ROWS, _SEEDING_ROWS_PER_CENTRE = 2048, 4
# Judgements too. On overlapping groups with 3 to 8 centres, trial runs took no longer in all, and
# cut the worst excess over the best known SSE from 1.7% to 0.1%.
_MOST_TRIALS, _MOST_TRIAL_CENTRES, _TRIAL_ITERATIONS = 8, 32, 50
# For many centres, passes over all rows are too dear to make up for a smaller sample.
_ROWS_PER_CENTRE = 256


@dataclass
class Restart:
    """One start's centres so far, and the steps on all rows that led to them."""

    centres: Array
    history: list[Iteration] = field(default_factory=list)
    iterations: int = 0  # in its latest run


@dataclass(frozen=True)
class TrainingSample:
    """The rows that are searched on."""

    rows: Source
    input_rows: int  # the number of rows in the input
    whole: bool  # whether it is all of them, perhaps with equal ones merged


def training_sample(
    source: Source, k: int, effort: Effort, generator: np.random.Generator
) -> TrainingSample:
    size = effort.sample_size(source, k)
    affordable = _affordable_rows(source, k)
    if size > affordable and source.in_memory and source.n_rows <= 2 * size:
        return TrainingSample(source, source.n_rows, whole=True)
    size = min(size, affordable)
    rows = draw_sample(source, size, k, generator, favour_far=effort.favours_far)
    return TrainingSample(rows, source.n_rows, whole=source.n_rows <= size)


def _affordable_rows(source: Source, k: int) -> int:
    return max(4 * k, source.spare_bytes // (2 * source.row_length * source.dtype.itemsize))


def search_for_many(
    source: Source, k: int, effort: Effort, count: int, generator: np.random.Generator
) -> tuple[TrainingSample, list[Restart]]:
    """Return the rows that were searched on, and `count` sets of many centres.

    That search needs one array. It is a sample if there is room for one that is large enough.
    """
    size = min(source.n_rows, max(effort.rows_per_centre, _ROWS_PER_CENTRE) * k)
    affordable = _affordable_rows(source, k)
    if size > affordable and isinstance(source, MemorySource):
        rows, size = source, source.n_rows
    else:
        size = min(size, affordable)
        rows = draw_sample(source, size, k, generator, favour_far=effort.favours_far)
    rounds = effort.rounds_for(k, source.n_columns)
    found = [many_centres(rows, k, rounds, generator) for _ in range(count)]
    restarts = [Restart(centres, iterations=rounds) for centres in found]
    return TrainingSample(rows, source.n_rows, whole=size == source.n_rows), restarts


def _seeding_rows(
    rows: Source, k: int, effort: Effort, generator: np.random.Generator
) -> MemorySource:
    """Seeding takes k passes, so it gets a smaller sample still."""
    size = max(_SEEDING_ROWS, _SEEDING_ROWS_PER_CENTRE * k) * (2 if effort.finishes else 1)
    if isinstance(rows, MemorySource) and rows.n_rows <= size:
        return rows
    return draw_sample(rows, size, k, generator, favour_far=True)


def _seeder(rows: MemorySource, k: int, seeding: str) -> Seeder:
    """Only k-means++ measures distances, and so needs the back end."""
    return backend_for(rows).seeder(k) if seeding == "k-means++" else SEEDINGS[seeding](rows, k)


def draw_starts(
    rows: Source, k: int, seeding: str, count: int, effort: Effort, generator: np.random.Generator
) -> list[Array]:
    seeder = _seeder(_seeding_rows(rows, k, effort, generator), k, seeding)
    return [seeder(generator) for _ in range(count)]


def starts_after_trials(
    rows: Source, k: int, seeding: str, count: int, effort: Effort, generator: np.random.Generator
) -> list[Array]:
    """Starts, of which the first is the best of several trial runs on a small sample.

    Among few centres, breathing cannot reach every optimum.
    """
    few = _seeding_rows(rows, k, effort, generator)
    seeder = _seeder(few, k, seeding)
    trials = min(_MOST_TRIALS, rows.n_rows // (2 * few.n_rows))
    if trials < 2 or k > _MOST_TRIAL_CENTRES or rows.sparse or not effort.finishes:
        return [seeder(generator) for _ in range(count)]
    rough = Stopping(_TRIAL_ITERATIONS, least_gain=effort.least_gain)
    runs = few.run_together([lloyd(few, seeder(generator), rough) for _ in range(trials)])
    best = min(runs, key=lambda run: backend_for(rows).loss(run.centres))
    return [best.centres, *(seeder(generator) for _ in range(count - 1))]


def improve_starts(
    sample: TrainingSample,
    starts: list[Array],
    effort: Effort,
    max_iter: int,
    seed: int,
    keep_history: bool = False,
    progress: Progress = SILENT,
) -> list[Restart]:
    """The starts worth finishing on all rows, each improved as far as `effort` allows."""
    rows, rough = sample.rows, Stopping(max_iter, least_gain=effort.least_gain)
    restarts = [Restart(start) for start in starts]
    reports = [c.history.append if keep_history and sample.whole else None for c in restarts]
    settled = rows.run_together(
        [
            lloyd(rows, start, rough, on_iteration=on)
            for start, on in zip(starts, reports, strict=True)
        ]
    )

    # Only a restart that beats all before it goes on. That is about ln(restarts) of them, and
    # more restarts can only add to them, so they never give a worse result.
    progress.stage("Escaping local optima")
    records, escapes, record = [], [], math.inf
    for number, run in enumerate(settled):
        if run.loss < record * (1 - effort.least_gain):
            record = run.loss
            records.append(restarts[number])
            breaths = effort.breaths(sample.input_rows, rows, run)
            generator = np.random.default_rng([seed, number])
            escapes.append(
                breathe(rows, run, breaths, effort.patience, rough, generator, reports[number])
            )
    for restart, escaped in zip(records, rows.run_together(escapes), strict=True):
        restart.centres, restart.iterations = escaped.centres, escaped.iterations
        del restart.history[-1:]  # The run on all rows starts by recording this again.
    return records
