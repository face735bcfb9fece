"""The path of a table through the stages: read, columns, model, describe, render and store."""

from dataclasses import dataclass, replace
from pathlib import Path

from covey.engine.arrays import Array
from covey.engine.selection.choice import Choice
from covey.engine.selection.ranges import choose
from covey.errors import InputError
from covey.notes import Note
from covey.tables.columns.codebook.obeying import plan_as_asked
from covey.tables.columns.plan import Plan
from covey.tables.describe.caveats import note_on_kept_names, notes_on_saved_groups, why_chosen
from covey.tables.describe.comparison import Alternatives, changes_in
from covey.tables.describe.describing import describe
from covey.tables.describe.findings import Findings
from covey.tables.describe.name_check import under_names
from covey.tables.describe.names import claims_of
from covey.tables.describe.notes import StandingInRange
from covey.tables.describe.result import Result
from covey.tables.model.earlier_names import with_earlier_names
from covey.tables.model.fitting import Job, TableFit, fit_groups, require_sensible
from covey.tables.model.k_range import RangeFit, fit_range
from covey.tables.model.later_tables import LaterTable, read_later
from covey.tables.model.names import GroupName
from covey.tables.model.prepared_rows import SCALE_FREE, context_for_table, prepared_source
from covey.tables.model.saved_groups import judge_saved_groups
from covey.tables.model.table_model import TableModel
from covey.tables.read.column_types import Vectors
from covey.tables.read.table import Table
from covey.tables.read.typed_rows import Resources
from covey.tables.render.labelled_table import usual_format
from covey.tables.render.sentences import sentence
from covey.tables.spec import FileFormat, RunOptions, Spec
from covey.tables.store.checkpoint import checkpoint_watcher, remove_checkpoint
from covey.tables.store.fit_output import FitOutput, fit_output
from covey.tables.store.folder import OutputFolder
from covey.tables.store.model_file import load_model
from covey.tables.store.origins import Input
from covey.tables.store.saving import save_result
from covey.wording import option


def prepare(given: Input, spec: Spec, resources: Resources) -> Job:
    """Read the table, choose its columns, and prepare its rows to be fitted on."""
    progress = resources.progress
    progress.stage("Reading")
    scale_free = spec.groups.method in SCALE_FREE
    plan, columns = plan_as_asked(given.table, spec.columns, resources, scale_free=scale_free)
    row_weight = columns.row_weight or plan.row_weight
    spec = replace(spec, columns=replace(columns, row_weight=row_weight))
    require_sensible(spec)  # The codebook or the file may have weighted the rows.
    if spec.reporting.members:  # Now, since a misspelt name would waste the fit.
        plan.profile.table.require_columns([spec.reporting.members])
    progress.expect(plan.profile.n_rows)
    progress.stage("Preparing")
    k = spec.groups.k
    most_groups = k[-1] if isinstance(k, range) else k
    return Job(spec, tuple(given.arguments), plan, prepared_source(plan, most_groups))


def choose_k(given: Input, spec: Spec, resources: Resources) -> tuple[Choice, Plan]:
    require_sensible(spec)
    job = prepare(given, spec, resources)
    resources.progress.stage("Fitting a range of k")
    context = context_for_table(job.plan)
    return choose(job.source, job.options, context=context), job.plan


def _read_for_names(path: str, table: Table, resources: Resources) -> LaterTable:
    model = load_model(Path(path))
    try:
        return read_later(model, table, resources)
    except InputError as error:
        raise InputError(f"{option('names_from', path)} cannot be used: {error}") from None


def _with_first_notes(findings: Findings[Note], *notes: Note) -> Findings[Note]:
    return replace(findings, notes=[*notes, *findings.notes])


def _named(result: Result, reserved: list[str]) -> Result:
    """Name the model's groups that lack a name, and show the findings under the model's names."""
    found = [
        GroupName(sentence(group.name), claims=claims_of(group.name))
        for group in result.findings.groups
    ]
    names = result.model.names.completed(found, reserved)
    model = replace(result.model, names=names)
    return replace(result, model=model, findings=under_names(result.findings, names))


def describe_fit(fit: TableFit, earlier: LaterTable | None = None) -> Result:
    """Describe new groups. Those that match an `earlier` model's get its numbers and names."""
    if earlier is None:
        return _named(describe(fit), [])
    fit, kept = with_earlier_names(fit, earlier)
    result = _named(describe(fit), kept.earlier)
    note = note_on_kept_names(kept, fit.model.k)
    return replace(result, findings=_with_first_notes(result.findings, note))


def describe_saved(model: TableModel, plan: Plan, report: bool) -> Result:
    """Describe and judge a saved model's groups in the plan's table, with no new fit."""
    result = _named(describe(judge_saved_groups(model, plan, report)), [])
    notes = notes_on_saved_groups(model, plan, result.model.fitted_rows)
    # Only the names change. The model goes on describing the rows that it was fitted on.
    model = replace(model, names=result.model.names)
    return replace(result, model=model, findings=_with_first_notes(result.findings, *notes))


def _describe_range(
    fitted: RangeFit, spec: Spec, given: Input, earlier: LaterTable | None
) -> Result:
    kept = describe_fit(fitted.fits[fitted.chosen], earlier)
    others, numbers = {}, {}
    for k, fit in fitted.fits.items():
        result = kept if k == fitted.chosen else describe_fit(fit, earlier)
        numbers[k] = result.model.numbers
        # Every k has the same sample of rows, so one copy will do.
        sample = replace(result.findings.sample, rows=kept.findings.sample.rows)
        others[k] = replace(result.findings, sample=sample)
    commands = {k: findings.command for k, findings in others.items()}
    del others[fitted.chosen]
    flows = {k: flow.renumbered(numbers[k - 1], numbers[k]) for k, flow in fitted.flows.items()}

    alternatives: Alternatives[Note] = Alternatives(
        chosen=fitted.chosen,
        others=others,
        flows=flows,
        changes={k: list(changes_in(flow)) for k, flow in flows.items()},
        remarks={k: StandingInRange(k == fitted.chosen, k in fitted.too_small) for k in commands},
        commands=commands,
        too_small=fitted.too_small,
    )

    spec = replace(spec, columns=kept.model.spec.columns)  # with what a codebook said
    command = spec.command(given.arguments)
    findings = replace(
        kept.findings,
        meaning=[*kept.findings.meaning, why_chosen(kept.findings, fitted)],
        command=command,
        alternatives=alternatives,
    )
    provenance = replace(kept.model.provenance, spec=spec, command=command)
    return replace(kept, model=replace(kept.model, provenance=provenance), findings=findings)


@dataclass(frozen=True)
class Undescribed:
    """A fit and its labels, which are all that many callers read."""

    fit: TableFit
    labels: list[Array]


def _description_can_wait(fit: TableFit) -> bool:
    """The labels must follow from the fit alone, and describing must need only covey's own copy.

    The table may have changed or gone by then, and vectors may share a caller's memory.
    """
    profile = fit.plan.profile
    has_vectors = any(isinstance(kind, Vectors) for kind in profile.types.values())
    is_copied = bool(profile.kept) and not has_vectors
    return is_copied and not fit.streamed and fit.placed == profile.n_rows


def _fit(
    given: Input, spec: Spec, resources: Resources, folder: OutputFolder | None
) -> TableFit | RangeFit:
    """The prepared rows are freed on return, since the description needs their memory."""
    job = prepare(given, spec, resources)
    watcher = checkpoint_watcher(job, folder)
    if numbers := spec.groups.k_range:
        return fit_range(job, numbers, watcher)
    return fit_groups(job, watcher)


def _require_unchanged(given: Input) -> None:
    if given.table.format != "frame":  # Whoever could change a frame is waiting for the result.
        given.version.require_current()


def find_groups(
    given: Input, spec: Spec, resources: Resources, folder: OutputFolder | None = None
) -> Result:
    """Fit a table and describe its groups. A fit that streams keeps a checkpoint in `folder`."""
    require_sensible(spec)
    earlier = None
    if path := spec.reporting.names_from:  # First, since a model that cannot be used wastes a fit.
        earlier = _read_for_names(path, given.table, resources)
    fitted = _fit(given, spec, resources, folder)
    if isinstance(fitted, RangeFit):
        result = _describe_range(fitted, spec, given, earlier)
    else:
        result = describe_fit(fitted, earlier)
    _require_unchanged(given)
    return result


def find_labels(given: Input, spec: Spec, resources: Resources) -> Result | Undescribed:
    """Do as `find_groups` does, but put the description off if nothing needs it yet."""
    if spec.reporting.report or spec.reporting.names_from or spec.groups.k_range:
        return find_groups(given, spec, resources)
    require_sensible(spec)
    job = prepare(given, spec, resources)
    fit = fit_groups(job, checkpoint_watcher(job, None))
    found: Result | Undescribed
    if _description_can_wait(fit):
        clusters = fit.model.clusters.predict(job.source)
        found = Undescribed(fit, [fit.model.groups_of(clusters)])
    else:
        del job  # The description needs the memory of its rows.
        found = describe_fit(fit)
    _require_unchanged(given)
    return found


def save(
    output: FitOutput, result: Result, report: bool, form: FileFormat | None, labelled: bool
) -> tuple[Result, list[Path]]:
    """Return the result as it was saved, and its files."""
    form = form or usual_format(result.profile.table)
    saved = save_result(output, result, output.names(report, form if labelled else None))
    remove_checkpoint(output.folder)
    assert saved.findings
    return replace(result, model=saved.model, findings=saved.findings), saved.written


def find_and_save(
    given: Input, spec: Spec, resources: Resources, run: RunOptions, always_label: bool = True
) -> tuple[Result, list[Path]]:
    """Find the groups and save them in `run.out`, which is checked and held before any work.

    Without `always_label`, a table that is too large for memory is not copied with its labels.
    """
    assert run.out is not None
    report = spec.reporting.report
    with fit_output(Path(run.out), given, run.replace) as output:
        output.claim(output.names(report, run.format or usual_format(given.table)))
        output.require_no_edits()
        result = find_groups(given, spec, resources, output.folder)
        resources.progress.stage("Writing")
        return save(output, result, report, run.format, always_label or not result.streamed)
