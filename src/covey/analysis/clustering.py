"""From a table to its groups: prepare the rows, fit, and describe what was found."""

import hashlib
from dataclasses import dataclass, replace

from covey.analysis.baseline import Baseline
from covey.analysis.checkpoint import Checkpoint
from covey.analysis.describing import describe, totals_of
from covey.analysis.findings import Findings
from covey.analysis.members import LabelledSample
from covey.analysis.request import Request
from covey.analysis.saved import SavedModel
from covey.analysis.table_model import TableModel
from covey.analysis.topics import with_topics
from covey.errors import InputError
from covey.io.folder import OutputFolder
from covey.io.profiling import TableProfile
from covey.io.table import Table
from covey.io.typed_rows import Resources
from covey.kernels.tiles import Array
from covey.methods.options import FitOptions
from covey.prepare.planning import Plan, PrepareOptions, plan_table
from covey.progress import Progress
from covey.selection.choice import Choice
from covey.selection.finding import find_groups
from covey.selection.ranges import choose
from covey.sources.base import Source
from covey.wording import counted

_USUAL_K = 8  # centres that blocks are sized for when their number is not known; a judgement


@dataclass(frozen=True)
class Clustering:
    findings: Findings
    model: SavedModel
    profile: TableProfile
    streamed: bool
    labels: list[Array]  # in batches; none if they were streamed


def _source(plan: Plan, k: int | None) -> Source:
    """The rows that are complete enough to be fitted on."""
    preparation, profile = plan.preparation, plan.profile
    columns = preparation.encoding.columns
    typed = profile.rows(preparation.encoding.names, len(preparation.encoding.features))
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
    source = typed.source(
        k or _USUAL_K, None, transform, preparation.names, lengths, preparation.dtype
    )
    # Clipping leaves no tiny, far-off group, so a uniform sample misses none that matters.
    # Nor is any row far off among those of length 1.
    bounded = preparation.scaling or preparation.directional
    if bounded and not source.in_memory and profile.sample.num_rows < profile.n_rows:
        source.fair_sample = preparation.placeable_rows(profile.typed_sample)
    return source


def _prepare(
    table: Table, preparing: PrepareOptions, k: int | None, resources: Resources, progress: Progress
) -> tuple[Plan, Source]:
    progress.stage("Reading")
    plan = plan_table(table, preparing, resources)
    progress.expect(plan.profile.n_rows)
    progress.stage("Preparing")
    return plan, _source(plan, k)


def _suited(options: FitOptions, plan: Plan) -> FitOptions:
    """Texts and vectors are compared by cosine, unless the user or the method rules it out."""
    preparation = plan.preparation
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
    plan, source = _prepare(table, preparing, None, resources, progress)
    progress.stage("Fitting a range of k")
    return choose(source, _suited(method, plan)), plan


def _job(plan: Plan, request: Request) -> str:
    """Changes with anything that would change the fit."""
    table = plan.profile.table
    versions = [file.location.version() for file in table.files if table.format != "frame"]
    job = request.method, plan.preparation.to_json(), plan.profile.n_rows, table.options, versions
    return hashlib.sha256(repr(job).encode()).hexdigest()


def cluster_table(
    table: Table,
    request: Request,
    resources: Resources,
    progress: Progress,
    folder: OutputFolder | None = None,
) -> Clustering:
    """A fit that streams keeps a checkpoint in `folder`, and resumes from one that it finds."""
    plan, source = _prepare(table, request.preparing, request.method.k, resources, progress)
    streamed = not source.in_memory
    checkpoint = Checkpoint(folder, _job(plan, request), progress) if folder and streamed else None
    resume = checkpoint.resume if checkpoint else None
    options = replace(_suited(request.method, plan), resume=resume)
    grouping = find_groups(source, options, checkpoint or progress, request.report)
    model, partition, placed = grouping.model, grouping.fit.partition, source.n_rows
    counts = partition.counts if partition else model.count(source)
    del source  # Its memory is needed for the descriptions.
    if not counts.any():
        raise InputError(f"{grouping.method} found no groups: it takes every row for noise.")

    progress.stage("Describing")
    table_model = TableModel.by_size(plan.preparation, model, counts)
    examples, totals = LabelledSample.of(plan, table_model), totals_of(plan, table_model, streamed)
    findings = describe(plan, grouping, counts, placed, table_model, examples, totals, request)
    findings = with_topics(findings, plan, examples)
    centres = None if model.centres is None else table_model.by_group(model.centres, counts)
    baseline = Baseline.of(examples, centres, findings.sizes, plan.preparation.directional)
    names = tuple(group.name for group in findings.groups)
    saved = SavedModel(table_model, names, (), baseline, findings.method, findings.command)
    return Clustering(findings, saved, plan.profile, streamed, totals.labels)
