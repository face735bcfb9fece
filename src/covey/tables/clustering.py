"""From a table to its groups: prepare the rows, fit, and describe what was found."""

from dataclasses import dataclass, replace

from covey.engine.arrays import Array
from covey.engine.methods.options import FitContext
from covey.engine.selection.choice import Choice
from covey.engine.selection.finding import find_groups
from covey.engine.selection.ranges import choose
from covey.forks import require_working_polars
from covey.tables.columns.planning import Plan
from covey.tables.describe.describing import describe
from covey.tables.describe.findings import Findings
from covey.tables.describe.totals import totals_of
from covey.tables.model.baseline import Baseline
from covey.tables.model.earlier_names import EarlierGroups
from covey.tables.model.file import SavedModel
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.prepared_rows import prepare_table, suited
from covey.tables.model.recipe import Recipe
from covey.tables.model.table_fit import TableFit
from covey.tables.read.column_types import Vectors
from covey.tables.read.profiling import TableProfile
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.render.fit_notes import fit_sentence
from covey.tables.request import Request
from covey.tables.store.checkpoint import resumable
from covey.tables.store.folder import OutputFolder
from covey.tables.store.origins import Input
from covey.wording import counted

# Peak bytes of describing and reporting, measured on 100 to 17,000 groups of 4 and 30 columns.
_REPORT_BYTES, _BYTES_PER_GROUP, _BYTES_PER_MEAN = 100_000_000, 12_000, 300


@dataclass(frozen=True)
class Clustering:
    findings: Findings
    model: SavedModel
    profile: TableProfile
    streamed: bool
    labels: list[Array]  # in batches; none if they were streamed


def choose_for_table(table: Table, request: Request, resources: Resources) -> tuple[Choice, Plan]:
    plan, source = prepare_table(table, request.preparing, None, resources)
    resources.progress.stage("Fitting a range of k")
    context = FitContext(plan.preparation.discrete)
    return choose(source, suited(request.method, plan), context=context), plan


@dataclass(frozen=True)
class Undescribed:
    """A fit and its labels, which are all that many callers read."""

    fit: TableFit
    labels: list[Array]

    def described(self, given: Input) -> Clustering:
        require_working_polars()
        return with_recipe(describe_groups(self.fit), self.fit.request, given)


def _can_wait(fit: TableFit) -> bool:
    """Whether the labels follow from the fit alone, and describing needs only covey's own copy.

    The table may have changed or gone by then, and vectors may share a caller's memory.
    """
    profile = fit.plan.profile
    copied = profile.kept and not any(isinstance(kind, Vectors) for kind in profile.types.values())
    return bool(copied) and not fit.streamed and fit.placed == profile.n_rows


def with_recipe(found: Clustering, request: Request, given: Input) -> Clustering:
    recipe = Recipe.of(request, given, found.findings.k)
    return replace(found, model=replace(found.model, options=recipe))


def cluster_table(
    given: Input, request: Request, resources: Resources, folder: OutputFolder | None, lazily: bool
) -> Clustering | Undescribed:
    """`folder` is for a checkpoint."""
    table = given.table
    earlier = EarlierGroups.of(request.names_from, table, resources) if request.names_from else None
    plan, source = prepare_table(table, request.preparing, request.method.k, resources)
    options, context, progress = resumable(plan, request, source, folder)
    grouping = find_groups(source, options, progress, request.report, context)
    fit = TableFit.of(plan, request, grouping, source)
    if lazily and not (request.report or earlier) and _can_wait(fit):
        return Undescribed(fit, [fit.table_model.groups_of(fit.grouping.model.predict(source))])
    del source  # Its memory is needed for the descriptions.
    return with_recipe(describe_groups(fit, earlier), request, given)


def _require_room_to_describe(fit: TableFit) -> None:
    k, features = fit.table_model.k, len(fit.plan.preparation.encoding.features)
    size = _REPORT_BYTES + k * (_BYTES_PER_GROUP + _BYTES_PER_MEAN * features)
    what, otherwise = f"Describing {counted(k, 'group')}", "use options that give fewer groups"
    fit.plan.profile.resources.budget.require_room(size, what, otherwise)


def describe_groups(fit: TableFit, earlier: EarlierGroups | None = None) -> Clustering:
    """Groups that match `earlier` ones get their numbers and names."""
    plan, grouping, kept = fit.plan, fit.grouping, None
    _require_room_to_describe(fit)
    plan.profile.resources.progress.stage("Describing")
    if earlier:
        table_model, kept = earlier.renumber(fit.table_model, plan.profile)
        fit = replace(fit, table_model=table_model)
    examples, totals = LabelledSample.of(plan, fit.table_model), totals_of(fit)
    findings = describe(fit, examples, totals)
    centres = None if grouping.model.centres is None else fit.by_group(grouping.model.centres)
    saved = SavedModel(
        fit.table_model,
        names=tuple(group.name for group in findings.groups),
        renamed=(),
        baseline=Baseline.of(examples, centres, findings.sizes, plan.preparation.directional),
        method=findings.method,
        command=findings.command,
        trained_rows=int(grouping.fit.trained_rows),
        notes=tuple(map(fit_sentence, grouping.fit.notes)),
    )
    if kept:
        saved, findings = kept.named(saved, findings)
    return Clustering(findings, saved, plan.profile, fit.streamed, totals.labels)
