"""From a table to its groups: prepare the rows, fit, and describe what was found."""

import functools
import hashlib
import operator
from dataclasses import dataclass, replace

import numpy as np

from covey.analysis.description.describing import describe
from covey.analysis.description.labelled_sample import LabelledSample
from covey.analysis.description.topics import with_topics
from covey.analysis.description.totals import totals_of
from covey.analysis.description.weight_notes import notes_on_weights, repeated_id
from covey.analysis.findings import Findings
from covey.analysis.fitting.checkpoint import Checkpoint
from covey.analysis.fitting.earlier_names import EarlierGroups
from covey.analysis.model.baseline import Baseline
from covey.analysis.model.saved import SavedModel
from covey.analysis.request import Request
from covey.analysis.table_model import TableModel
from covey.errors import InputError
from covey.io.column_types import TypedBatch
from covey.io.folder import OutputFolder
from covey.io.profiling import TableProfile
from covey.io.table import Table
from covey.io.typed_rows import Resources
from covey.kernels.tiles import Array
from covey.methods.base import Fit
from covey.methods.model import NOISE, Model
from covey.methods.options import FitOptions
from covey.prepare.planning import Plan, PrepareOptions, plan_table
from covey.prepare.preparation import Preparation
from covey.prepare.row_weights import weights_in
from covey.progress import Progress
from covey.selection.choice import Choice
from covey.selection.finding import find_groups
from covey.selection.grouping import Grouping
from covey.selection.ranges import choose
from covey.sources.base import Block, Source, Step
from covey.wording import counted, option

_USUAL_K = 8  # centres that blocks are sized for when their number is not known; a judgement
_WEIGHT_BYTES = 16  # for each row: its weight, and the copy that its part of the source takes
# Stretching a column hardly changes a fit of these methods.
_SCALE_FREE = ("gaussian-mixture", "latent-class")


@dataclass(frozen=True)
class Clustering:
    findings: Findings
    model: SavedModel
    profile: TableProfile
    streamed: bool
    labels: list[Array]  # in batches; none if they were streamed


def _batch_weights(name: str, placing: Preparation | None, batch: TypedBatch) -> list[Array]:
    weights = weights_in(name, batch)
    return [weights[placing.placed(placing.encoding(batch))[0]] if placing else weights]


def _row_weights(plan: Plan, name: str, placed_only: bool, k: int) -> Array:
    """One pass. The weights are held in memory, even if the rows are not."""
    profile, encoding = plan.profile, plan.preparation.encoding
    otherwise = f"leave {option('row_weight')} out"
    profile.resources.budget.require_room(_WEIGHT_BYTES * profile.n_rows, "Weighting", otherwise)
    rows = profile.rows([name, *encoding.names * placed_only], len(encoding.features))
    work = functools.partial(_batch_weights, name, plan.preparation if placed_only else None)
    weights = np.concatenate(rows.reduce(work, operator.iadd))
    if (count := int(np.count_nonzero(weights))) < k:
        raise InputError(
            f"{profile.table.name} has {counted(count, 'row')} with a weight above 0, "
            f"too few for {counted(k, 'cluster')}."
        )
    return weights


def prepared_source(plan: Plan, k: int | None) -> Source:
    """The rows that are complete enough to be fitted on."""
    preparation, profile = plan.preparation, plan.profile
    columns = preparation.encoding.columns
    names = preparation.encoding.names
    typed = profile.rows(names, len(preparation.encoding.features))
    transform, lengths = preparation.every_row, None
    incomplete = sum(
        not column.unchanged or profile.ranges[column.name].missing > 0 for column in columns
    )
    # Numbers used as given are never filled in or left out: the source names a missing one.
    if preparation.directional or (preparation.scaling and incomplete > len(columns) // 2):
        transform = preparation.placeable_rows
        lengths = typed.lengths_after(transform)
    rows = typed.n_rows if lengths is None else sum(lengths)
    if rows < (k or 1):
        complete = "" if rows == typed.n_rows else " with enough values"
        raise InputError(
            f"{profile.table.name} has {counted(rows, 'row')}{complete}, "
            f"too few for {counted(k or 1, 'cluster')}."
        )
    weights = None
    if plan.row_weight:
        weights = _row_weights(plan, plan.row_weight, lengths is not None, k or 1)
    source = typed.source(
        k or _USUAL_K, weights, transform, preparation.names, lengths, preparation.dtype
    )
    # Clipping leaves no tiny, far-off group, so a uniform sample misses none that matters.
    # Nor is any row far off among those of length 1.
    bounded = preparation.scaling or preparation.directional
    sampled = profile.sample.num_rows < profile.n_rows
    if bounded and sampled and weights is None and not source.in_memory:
        source.fair_sample = preparation.placeable_rows(profile.typed_sample)
    return source


def prepare_table(
    table: Table, preparing: PrepareOptions, k: int | None, resources: Resources, progress: Progress
) -> tuple[Plan, Source]:
    progress.stage("Reading")
    plan = plan_table(table, preparing, resources)
    progress.expect(plan.profile.n_rows)
    progress.stage("Preparing")
    return plan, prepared_source(plan, k)


def suited(options: FitOptions, plan: Plan) -> FitOptions:
    """Texts and vectors are compared by cosine, unless the user or the method rules it out."""
    preparation, method = plan.preparation, options.registration
    if plan.row_weight and not method.weights:
        raise InputError(f"{method.name} cannot weight the rows. Leave {option('row_weight')} out.")
    if method.name in _SCALE_FREE and {*plan.column_weights.values()} - {1}:
        raise InputError(
            f"{method.name} fits each column's spread itself, so it takes no weight but 0 or 1."
        )
    cosine = preparation.directional and "cosine" in options.registration.metrics
    metric = options.metric or ("cosine" if cosine and not preparation.projection else None)
    return replace(options, metric=metric, discrete=preparation.discrete)


def choose_for_table(
    table: Table,
    method: FitOptions,
    preparing: PrepareOptions,
    resources: Resources,
    progress: Progress,
) -> tuple[Choice, Plan]:
    plan, source = prepare_table(table, preparing, None, resources, progress)
    progress.stage("Fitting a range of k")
    return choose(source, suited(method, plan)), plan


@dataclass
class _WeighClusters(Step[Array]):
    model: Model

    def visit(self, block: Block) -> Array:
        labels, size = self.model.label(block.rows) - NOISE, self.model.n_clusters + 1
        return np.array([np.bincount(labels, each, size)[1:] for each in (None, block.weights)])

    def merge(self, earlier: Array, later: Array) -> Array:
        return earlier + later


def cluster_sizes(plan: Plan, source: Source, fit: Fit[Model]) -> tuple[Array, Array]:
    """Each cluster's rows, and its weight, which is above 0 wherever there are rows."""
    if not plan.row_weight:
        counts = fit.partition.counts if fit.partition else fit.model.count(source)
        return counts, counts
    counts, weights = source.apply(_WeighClusters(fit.model))
    return counts.astype(np.int64), weights + np.finfo(np.float64).tiny * counts


def _job(plan: Plan, request: Request) -> str:
    """Changes with anything that would change the fit."""
    table = plan.profile.table
    versions = [file.location.version() for file in table.files if table.format != "frame"]
    rows = plan.profile.n_rows, plan.row_weight
    job = request.method, plan.preparation.to_json(), rows, table.options, versions
    return hashlib.sha256(repr(job).encode()).hexdigest()


def resumable(
    plan: Plan, request: Request, progress: Progress, folder: OutputFolder | None, part: str = ""
) -> tuple[FitOptions, Progress]:
    """What to fit with, to keep a checkpoint in `folder` and resume from one that is there."""
    options = suited(request.method, plan)
    if not folder:
        return options, progress
    checkpoint = Checkpoint(folder, _job(plan, request), progress, part)
    return replace(options, resume=checkpoint.resume), checkpoint


def cluster_table(
    table: Table,
    request: Request,
    resources: Resources,
    progress: Progress,
    folder: OutputFolder | None = None,
) -> Clustering:
    """A fit that streams keeps a checkpoint in `folder`, and resumes from one that it finds."""
    earlier = EarlierGroups.of(request.names_from, table, resources) if request.names_from else None
    plan, source = prepare_table(table, request.preparing, request.method.k, resources, progress)
    streamed = not source.in_memory
    options, fitting = resumable(plan, request, progress, folder if streamed else None)
    grouping = find_groups(source, options, fitting, request.report)
    placed = source.n_rows
    counts, weights = cluster_sizes(plan, source, grouping.fit)
    del source  # Its memory is needed for the descriptions.
    return number_and_describe(
        plan, grouping, counts, weights, placed, streamed, request, progress, earlier
    )


def number_and_describe(
    plan: Plan,
    grouping: Grouping,
    counts: Array,
    weights: Array,
    placed: int,
    streamed: bool,
    request: Request,
    progress: Progress,
    earlier: EarlierGroups | None = None,
) -> Clustering:
    """`counts` and `weights` are as `cluster_sizes` gives them."""
    if not counts.any():
        wider = f"a smaller {option('min_cluster_size')}"
        wider = f"a larger {option('eps')}" if grouping.method == "dbscan" else wider
        raise InputError(
            f"{grouping.method} found no groups: it takes every row for noise. "
            f"Try {wider} or a smaller {option('min_samples')}."
        )
    table_model, kept = TableModel.by_size(plan.preparation, grouping.model, weights), None
    if earlier:
        table_model, kept = earlier.renumber(table_model, plan.profile)
    found = describe_groups(
        plan, grouping, table_model, counts, placed, streamed, request, progress
    )
    if kept is None:
        return found
    model, findings = kept.named(found.model, found.findings)
    return replace(found, model=model, findings=findings)


def describe_groups(
    plan: Plan,
    grouping: Grouping,
    table_model: TableModel,
    counts: Array,
    placed: int,
    streamed: bool,
    request: Request,
    progress: Progress,
) -> Clustering:
    """`counts` are the rows in each of the model's clusters, out of those `placed`."""
    progress.stage("Describing")
    model = grouping.model
    examples, totals = LabelledSample.of(plan, table_model), totals_of(plan, table_model, streamed)
    findings = describe(plan, grouping, counts, placed, table_model, examples, totals, request)
    findings = with_topics(findings, plan, examples)
    advice = notes_on_weights(plan, examples.scaled, request.method.name not in _SCALE_FREE)
    notes = [*findings.notes, *repeated_id(plan), *advice]
    findings = replace(findings, notes=notes, command=request.command(plan.read_with))
    centres = None if model.centres is None else table_model.by_group(model.centres, counts)
    baseline = Baseline.of(examples, centres, findings.sizes, plan.preparation.directional)
    names = tuple(group.name for group in findings.groups)
    saved = SavedModel(
        table_model,
        names,
        (),
        baseline,
        findings.method,
        findings.command,
        int(grouping.fit.trained_rows),
        grouping.fit.notes,
    )
    return Clustering(findings, saved, plan.profile, streamed, totals.labels)
