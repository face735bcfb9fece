"""From a table's prepared rows to a table model, with the evidence for its groups."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.model import NOISE, Model
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.progress import Progress
from covey.engine.selection.finding import find_groups
from covey.engine.selection.grouping import Grouping
from covey.engine.sources.base import Block, Source, Step
from covey.errors import InputError
from covey.tables.columns.plan import Plan
from covey.tables.model.labels import NOISE_GROUP
from covey.tables.model.names import Names
from covey.tables.model.prepared_rows import options_for_table
from covey.tables.model.table_model import Provenance, TableModel
from covey.tables.option_values import parameter_value, range_text
from covey.tables.spec import GroupOptions, Spec
from covey.wording import option, without_credentials

_MOST_COMPARED = 12  # numbers of groups in one report; a judgement of what can be read

# Given a fit's options, it returns the context to fit in, and what is to hear of the progress.
Watcher = Callable[[FitOptions], tuple[FitContext, Progress]]


@dataclass(frozen=True)
class TableFit:
    """What the model stage hands on: a model, and what is known of the rows that it labelled."""

    plan: Plan
    model: TableModel
    options: FitOptions  # as the engine was given them
    grouping: Grouping  # the verdict and the other evidence
    counts: Array  # the rows in each of the model's clusters
    placed: int  # rows that were given to the model
    streamed: bool
    for_report: bool  # whether the work that only a report needs is wanted

    def by_group(self, figures: Array) -> Array:
        """Reorder an array with an entry for each cluster to have one for each group."""
        used = np.flatnonzero(self.counts)
        return figures[used[self.model.numbers[used].argsort()]]


def fit_options(groups: GroupOptions) -> FitOptions:
    """Return the engine's options of the same names. Of a range, it takes the first k."""
    if groups.k_range:
        groups = replace(groups, k=groups.k_range[0])
    parameters = {name: parameter_value(value) for name, value in groups.parameters.items()}
    groups = replace(groups, parameters=parameters)
    return FitOptions(**{field.name: getattr(groups, field.name) for field in fields(groups)})


def require_sensible(spec: Spec) -> None:
    """Refuse, before any row is read, options that clash or that the fit would ignore."""
    groups = spec.groups
    if numbers := groups.k_range:
        given = option("k", range_text(numbers))
        if len(numbers) > _MOST_COMPARED:
            raise InputError(
                f"{given} has {len(numbers):,} numbers of groups, and a report compares at most "
                f"{_MOST_COMPARED}. Narrow it, or let covey choose with {option('k_min')} and "
                f"{option('k_max')}."
            )
        if groups.k_min or groups.k_max:
            raise InputError(
                f"{given} already bounds the number of groups. "
                f"Leave {option('k_min')} and {option('k_max')} out."
            )
    fit_options(groups).refuse_unused()
    if spec.columns.row_weight and (groups.min_size or 0) >= 1:
        raise InputError(
            f"With {option('row_weight')}, a group's size is its share of the total weight, "
            f"not a number of rows. Give {option('min_size')} as a share, such as 5%."
        )


@dataclass
class _WeighClusters(Step[Array]):
    model: Model

    def visit(self, block: Block) -> Array:
        labels = self.model.label(block.rows) - NOISE
        size = self.model.n_clusters + 1
        return np.array([np.bincount(labels, each, size)[1:] for each in (None, block.weights)])

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def _cluster_sizes(plan: Plan, source: Source, grouping: Grouping) -> tuple[Array, Array]:
    """Return each cluster's rows and its weight, which is above 0 wherever there are rows."""
    if not plan.row_weight:
        counts = grouping.partition.counts if grouping.partition else grouping.model.count(source)
        return counts, counts
    counts, weights = source.apply(_WeighClusters(grouping.model))
    return counts.astype(np.int64), weights + np.finfo(np.float64).tiny * counts


def _numbers_by_size(centres: Array | None, weights: Array) -> Array:
    """Number the clusters from the largest.

    One with no rows joins its nearest neighbour or, without centres, the noise.
    """
    tie_breakers = () if centres is None else centres.T[::-1]
    order = np.lexsort((*tie_breakers, -weights))[: np.count_nonzero(weights)]
    numbers = np.full(len(weights), NOISE_GROUP, np.int32)
    numbers[order] = np.arange(len(order))
    if centres is not None:
        for empty in np.flatnonzero(weights == 0):
            numbers[empty] = np.square(centres[order] - centres[empty]).sum(axis=1).argmin()
    return numbers


def _only_noise(method: str) -> InputError:
    if method == "dbscan":
        wider = f"a larger {option('eps')}"
    else:
        wider = f"a smaller {option('min_cluster_size')}"
    return InputError(
        f"{method} found no groups: it takes every row for noise. "
        f"Try {wider} or a smaller {option('min_samples')}."
    )


@dataclass(frozen=True)
class Job:
    """A table that is ready to be fitted on."""

    spec: Spec
    inputs: tuple[str, ...]  # the arguments that name the table
    plan: Plan
    source: Source

    @property
    def options(self) -> FitOptions:
        return options_for_table(fit_options(self.spec.groups), self.plan)

    def fitted(self, options: FitOptions, grouping: Grouping) -> TableFit:
        """Make a table model of what the engine found, with its groups numbered by size."""
        counts, weights = _cluster_sizes(self.plan, self.source, grouping)
        if not counts.any():
            raise _only_noise(grouping.method)
        numbers = _numbers_by_size(grouping.model.centres, weights)
        provenance = Provenance(
            self.spec,
            tuple(map(without_credentials, self.inputs)),
            self.spec.command(self.inputs),
            grouping.method,
            int(grouping.fit.trained_rows),
            grouping.fit.notes,
        )
        names = Names.pending(int(numbers.max()) + 1)
        return TableFit(
            self.plan,
            TableModel(self.plan.preparation, grouping.model, numbers, names, provenance),
            options,
            grouping,
            counts,
            placed=self.source.n_rows,
            streamed=not self.source.in_memory,
            for_report=self.spec.reporting.report,
        )


def fit_groups(job: Job, watcher: Watcher) -> TableFit:
    options = job.options
    context, progress = watcher(options)
    grouping = find_groups(job.source, options, progress, job.spec.reporting.report, context)
    return job.fitted(options, grouping)
