"""Mean shift from start to finish, at a given bandwidth or at the one that persists best."""

from dataclasses import dataclass, field

import numpy as np

from covey.algorithms.meanshift.basins import Basins, binned_seeds, find_basins
from covey.algorithms.meanshift.climbing import Kernel
from covey.algorithms.meanshift.hierarchy import Hierarchy, build_hierarchy
from covey.algorithms.meanshift.summary import Summary, summarise, summarise_rows
from covey.algorithms.progress import SILENT, Progress
from covey.kernels.tiles import Array
from covey.sources.bad_values import require_all_usable
from covey.sources.base import Source
from covey.sources.memory import MemorySource

_HIERARCHY_ROWS = 4096


@dataclass(frozen=True)
class MeanShiftSettings:
    bandwidth: float | None = None
    kernel: Kernel = field(default_factory=Kernel)
    max_iter: int = 300
    seeds: Array | None = None
    min_bin_freq: float | None = None  # if set, seeds come from a grid
    exact: bool = False
    seed: int = 0


@dataclass(frozen=True)
class MeanShiftResult:
    basins: Basins
    bandwidth: float
    hierarchy: Hierarchy | None  # if the bandwidth came from it

    @property
    def modes(self) -> Array:
        return self.basins.summary.frame.out_of(self.basins.modes)


def hierarchy_of(source: Source, settings: MeanShiftSettings) -> Hierarchy:
    generator = np.random.default_rng(settings.seed)
    sample = summarise_rows(source, _HIERARCHY_ROWS, settings.kernel, None, 0.0, generator)
    return build_hierarchy(sample, settings.max_iter)


def hierarchy_after(summary: Summary, settings: MeanShiftSettings) -> Hierarchy:
    """The hierarchy of a fit whose rows are gone."""
    points = MemorySource(summary.frame.out_of(summary.points), summary.weights)
    return hierarchy_of(points, settings)


def fit_mean_shift(
    source: Source, settings: MeanShiftSettings, progress: Progress = SILENT
) -> MeanShiftResult:
    if source.in_memory:  # Other sources check their rows as they read them.
        require_all_usable(source)
    bandwidth, hierarchy, seeds = settings.bandwidth, None, settings.seeds
    if bandwidth is None:
        progress.stage("Choosing the bandwidth")
        hierarchy = hierarchy_of(source, settings)
        cut = hierarchy.best_cut()
        bandwidth, seeds = cut.bandwidth, cut.modes if seeds is None else seeds
    progress.stage("Climbing")
    generator = np.random.default_rng(settings.seed)
    summary = summarise(source, settings.kernel, bandwidth, settings.exact, generator)
    if seeds is None and settings.min_bin_freq is not None:
        seeds = binned_seeds(summary, bandwidth, settings.min_bin_freq)
    basins = find_basins(summary, bandwidth, settings.max_iter, seeds)
    return MeanShiftResult(basins, bandwidth, hierarchy)
