"""The search for a good optimum: sample, seed, settle each restart, and breathe."""

import math
from dataclasses import dataclass, field

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.kmeans.breathing import breathe
from covey.methods.kmeans.efforts import Effort
from covey.methods.kmeans.lloyd import Stopping, lloyd
from covey.methods.kmeans.seeding import SEEDINGS
from covey.neighbours.nearest_centre import total_error
from covey.progress import SILENT, Iteration, Progress
from covey.sources.base import Source
from covey.sources.memory import MemorySource
from covey.sources.sampling import draw_sample

_POOL_ROWS, _POOL_ROWS_PER_CENTRE = 2048, 4
_MOST_SCOUTS, _MOST_SCOUTED_CENTRES = 8, 32


@dataclass
class Candidate:
    """One line of descent: where it stands, and the steps on all rows that led there."""

    centres: Array
    history: list[Iteration] = field(default_factory=list)
    iterations: int = 0  # in its latest run


@dataclass(frozen=True)
class Arena:
    """The rows that are searched on."""

    rows: Source
    stands_for: int  # the number of rows in the input
    whole: bool  # whether it is all of them, perhaps with equal ones merged


def choose_arena(source: Source, k: int, effort: Effort, generator: np.random.Generator) -> Arena:
    size = effort.sample_size(source, k)
    affordable = max(4 * k, source.spare_bytes // (2 * source.row_length * source.dtype.itemsize))
    if size > affordable and source.in_memory and source.n_rows <= 2 * size:
        return Arena(source, source.n_rows, whole=True)
    size = min(size, affordable)
    sample = draw_sample(source, size, k, generator, favour_far=effort.favours_far)
    return Arena(sample, source.n_rows, whole=source.n_rows <= size)


def _pool(rows: Source, k: int, effort: Effort, generator: np.random.Generator) -> MemorySource:
    """Seeding takes k passes, so it gets a smaller pool of rows still."""
    size = max(_POOL_ROWS, _POOL_ROWS_PER_CENTRE * k) * (2 if effort.finishes else 1)
    if isinstance(rows, MemorySource) and rows.n_rows <= size:
        return rows
    return draw_sample(rows, size, k, generator, favour_far=True)


def draw_starts(
    rows: Source, k: int, seeding: str, count: int, effort: Effort, generator: np.random.Generator
) -> list[Array]:
    seeder = SEEDINGS[seeding](_pool(rows, k, effort, generator), k)
    return [seeder(generator) for _ in range(count)]


def scouted_starts(
    arena: Arena, k: int, seeding: str, count: int, effort: Effort, generator: np.random.Generator
) -> list[Array]:
    """Starts, of which the first is the best of several that were settled on the pool.

    Among few centres a breath cannot reach every optimum, and on a pool such runs are cheap.
    """
    rows, pool = arena.rows, _pool(arena.rows, k, effort, generator)
    seeder = SEEDINGS[seeding](pool, k)
    scouts = min(_MOST_SCOUTS, rows.n_rows // (2 * pool.n_rows))
    if scouts < 2 or k > _MOST_SCOUTED_CENTRES or rows.sparse or not effort.finishes:
        return [seeder(generator) for _ in range(count)]
    rough = Stopping(max_iter=50, least_gain=effort.least_gain)
    runs = pool.run_together([lloyd(pool, seeder(generator), rough) for _ in range(scouts)])
    best = min(runs, key=lambda run: total_error(rows, run.centres))
    return [best.centres, *(seeder(generator) for _ in range(count - 1))]


def search(
    arena: Arena,
    starts: list[Array],
    effort: Effort,
    max_iter: int,
    seed: int,
    keep_history: bool = False,
    progress: Progress = SILENT,
) -> list[Candidate]:
    """The starts worth finishing on all rows, each improved as far as `effort` allows."""
    rows, rough = arena.rows, Stopping(max_iter, least_gain=effort.least_gain)
    candidates = [Candidate(start) for start in starts]
    reports = [c.history.append if keep_history and arena.whole else None for c in candidates]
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
            records.append(candidates[number])
            breaths = effort.breaths(arena.stands_for, rows, run)
            luck = np.random.default_rng([seed, number])
            escapes.append(
                breathe(rows, run, breaths, effort.patience, rough, luck, reports[number])
            )
    for candidate, escaped in zip(records, rows.run_together(escapes), strict=True):
        candidate.centres, candidate.iterations = escaped.centres, escaped.iterations
        del candidate.history[-1:]  # The run on all rows starts by recording this again.
    return records
