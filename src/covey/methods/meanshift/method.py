"""Mean shift from start to finish, at a given bandwidth or at the one that persists best."""

from dataclasses import dataclass, field

import numpy as np

from covey.kernels.tiles import Array
from covey.methods.meanshift.basins import Basins, binned_seeds, find_basins
from covey.methods.meanshift.climbing import Kernel
from covey.methods.meanshift.coreset import Summary, summarise, summarise_rows
from covey.methods.meanshift.hierarchy import Hierarchy, build_hierarchy
from covey.progress import SILENT, Progress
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
    def rival(self) -> int | None:
        """Another count of clusters that is nearly as well supported, if the count was chosen."""
        return self.hierarchy.rival if self.hierarchy else None

    @property
    def modes(self) -> Array:
        return self.basins.summary.frame.out_of(self.basins.modes)


def _sample_for_hierarchy(source: Source, settings: MeanShiftSettings) -> Summary:
    most = source.n_rows if settings.exact else _HIERARCHY_ROWS
    generator = np.random.default_rng(settings.seed)
    return summarise_rows(source, most, settings.kernel, None, 0.0, generator)


def hierarchy_after(summary: Summary, settings: MeanShiftSettings) -> Hierarchy:
    """The hierarchy of a fit whose rows are gone."""
    points = MemorySource(summary.frame.out_of(summary.points), summary.weights)
    return build_hierarchy(_sample_for_hierarchy(points, settings), settings.max_iter)


def fit_mean_shift(
    source: Source, settings: MeanShiftSettings, progress: Progress = SILENT
) -> MeanShiftResult:
    if source.in_memory:  # Other sources check their rows as they read them.
        require_all_usable(source)
    bandwidth, hierarchy, seeds = settings.bandwidth, None, settings.seeds
    if bandwidth is None:
        progress.stage("Sweeping the bandwidth")
        sample = _sample_for_hierarchy(source, settings)
        hierarchy = build_hierarchy(sample, settings.max_iter)
        cut, frame = hierarchy.best_cut(), sample.frame
        bandwidth = cut.bandwidth
        if seeds is None:
            labels, modes = sample.per_node(cut.point_labels), frame.into(cut.modes)
            basins = Basins(
                sample,
                frame.length(bandwidth),
                settings.max_iter,
                modes,
                labels,
                hierarchy.steps,
                new_rows_climb=False,
                # This bandwidth can be far less than a cluster's width.
                cores=sample.points[~hierarchy.outliers(bandwidth)],
            )
            return MeanShiftResult(basins, bandwidth, hierarchy)
    progress.stage("Climbing")
    generator = np.random.default_rng(settings.seed)
    summary = summarise(source, settings.kernel, bandwidth, settings.exact, generator)
    if seeds is None and settings.min_bin_freq is not None:
        seeds = binned_seeds(summary, bandwidth, settings.min_bin_freq)
    basins = find_basins(summary, bandwidth, settings.max_iter, seeds, settings.exact)
    return MeanShiftResult(basins, bandwidth, hierarchy)
