"""Mean shift from start to finish, at a given bandwidth or at the one that is best supported."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.base import Fit, Method, Snapshot
from covey.engine.methods.meanshift.bandwidth_sweep import build_hierarchy
from covey.engine.methods.meanshift.basins import Basins, binned_seeds, find_basins
from covey.engine.methods.meanshift.climbing import MAX_ITER, WindowKernel
from covey.engine.methods.meanshift.coreset import Coreset, build_coreset, coreset_for
from covey.engine.methods.meanshift.hierarchy import MATCHING, Hierarchy
from covey.engine.methods.meanshift.model import Modes
from covey.engine.methods.meanshift.roughness import are_minor_cells, discrete_columns
from covey.engine.methods.model import Model
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.notes import BandwidthChosen
from covey.engine.progress import SILENT, Progress
from covey.engine.sources.bad_values import require_all_usable
from covey.engine.sources.base import Source
from covey.engine.sources.memory import MemorySource
from covey.wording import counted

_HIERARCHY_ROWS = 4096  # A sweep over so many takes a fraction of a second.
_WINDOWS = 24  # that are drawn climbing; more would hide the rows


@dataclass(frozen=True)
class MeanShiftMethod(Method[Fit[Modes]]):
    bandwidth: float | None = None
    kernel: WindowKernel = field(default_factory=WindowKernel)
    max_iter: int = MAX_ITER
    seeds: Array | None = None
    min_bin_freq: float | None = None  # if set, seeds come from a grid
    exact: bool = False
    seed: int = 0
    by_climbing: bool = True
    cluster_all: bool = True
    # With no bandwidth: the groups to come close to, and a count that is also well supported.
    expected: Model | None = None
    runner_up: int | None = None

    model_type = Modes

    @classmethod
    def from_options(cls, options: FitOptions, source: Source, context: FitContext) -> Self:
        given = options.given
        return cls(
            given.get("bandwidth"),
            WindowKernel(given.get("kernel", "flat")),
            seed=options.seed,
            expected=context.expected,
        )

    def fit(self, source: Source, progress: Progress = SILENT) -> Fit[Modes]:
        if source.in_memory:  # Other sources check their rows as they read them.
            require_all_usable(source)
        if self.bandwidth is not None:
            return self._fit_of(self._climb(source, self.bandwidth, progress))
        progress.stage("Sweeping the bandwidth")
        sample = self._sample_for_hierarchy(source)
        hierarchy = self._chosen_hierarchy(sample)
        cut, rescaling = hierarchy.best_cut(), sample.rescaling
        if self.seeds is None:
            basins = Basins(
                sample,
                rescaling.length(cut.bandwidth),
                self.max_iter,
                rescaling.into(cut.modes),
                sample.per_node(cut.point_labels),
                hierarchy.steps,
                new_rows_climb=False,
                # This bandwidth can be far less than a cluster's width.
                cores=sample.points[~hierarchy.outliers(cut.bandwidth)],
                margin=2 * hierarchy.blur * rescaling.scale,  # Two rows, each that far out.
            )
        else:
            basins = self._climb(source, cut.bandwidth, progress)
        note = BandwidthChosen(cut.bandwidth)
        return replace(self._fit_of(basins, hierarchy), notes=(note,))

    def _chosen_hierarchy(self, sample: Coreset) -> Hierarchy:
        """Where no level matches the expected groups, the density may be too rough."""
        plain = build_hierarchy(sample, self.max_iter)
        if not self.expected:
            return plain
        labels = self.expected.label(plain.points)
        plain = replace(plain, chosen=plain.closest_level(labels), rival=self.runner_up)
        # Seeds climb the rows' own density, which a bandwidth for smoothed rows would not suit.
        if self.seeds is not None:
            return plain
        # On a grid the expected groups can be its cells too, so likeness to them proves nothing.
        cut, discrete = plain.best_cut(), discrete_columns(sample.points)
        width = cut.bandwidth / self.kernel.flat_equivalent
        in_cells = are_minor_cells(cut.modes, cut.shares, width, discrete).any()
        if not in_cells and plain.rand_index(labels) >= MATCHING:
            return plain
        rough = build_hierarchy(sample, self.max_iter, rough=True)
        rough = replace(rough, chosen=rough.closest_level(labels), rival=self.runner_up)
        to_beat = 0 if in_cells else plain.match_score(labels)
        better = rough.rand_index(labels) >= MATCHING or rough.match_score(labels) > to_beat
        return rough if better else plain

    def _fit_of(self, basins: Basins, hierarchy: Hierarchy | None = None) -> Fit[Modes]:
        model = Modes(basins, self.by_climbing, self.cluster_all, hierarchy)
        return Fit(model, basins.coreset.rows_used)

    def _climb(self, source: Source, bandwidth: float, progress: Progress) -> Basins:
        progress.stage("Climbing")
        seeds = self.seeds
        coreset = coreset_for(source, self.kernel, bandwidth, self.exact, self.seed)
        if seeds is None and self.min_bin_freq is not None:
            seeds = binned_seeds(coreset, bandwidth, self.min_bin_freq)
        return find_basins(coreset, bandwidth, self.max_iter, seeds, self.exact)

    def _sample_for_hierarchy(self, source: Source) -> Coreset:
        most = source.n_rows if self.exact else _HIERARCHY_ROWS
        generator = np.random.default_rng(self.seed)
        return build_coreset(source, most, self.kernel, None, 0.0, generator)

    def hierarchy_of(self, model: Modes) -> Hierarchy:
        """Built from what the model holds, if the fit needed none."""
        if model.hierarchy:
            return model.hierarchy
        coreset = model.basins.coreset
        points = MemorySource(coreset.rescaling.out_of(coreset.points), coreset.weights)
        return build_hierarchy(self._sample_for_hierarchy(points), self.max_iter)

    def snapshots(self, source: MemorySource, fit: Fit[Modes], rows: Array) -> list[Snapshot]:
        """The first few rows climb. All get their labels at the end."""
        model = fit.model
        labels, paths, k = model.label(rows), model.paths(rows[:_WINDOWS]), model.n_clusters
        steps = np.arange(max(map(len, paths)))
        trail = np.stack([path[steps.clip(max=len(path) - 1)] for path in paths], axis=1)
        grey, climbers = np.full(len(labels), -1), labels[: len(paths)]
        radius = self.bandwidth or model.bandwidth
        shifts = [
            Snapshot(
                f"Shift {at}" if at else "Start", grey, now, climbers, trail[: at + 1], None, radius
            )
            for at, now in enumerate(trail)
        ]
        end = Snapshot(f"End: {counted(k, 'mode')}", labels, model.centres, np.arange(k))
        return [*shifts, end]
