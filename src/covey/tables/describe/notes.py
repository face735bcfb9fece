"""Notes on how a table was read, prepared and fitted."""

from collections.abc import Iterator

from covey.tables.columns.planning import Plan
from covey.tables.describe.findings import Findings
from covey.tables.describe.ids import repeated_id
from covey.tables.describe.totals import Totals
from covey.tables.describe.weight_notes import notes_on_weights
from covey.tables.model.baseline import Baseline
from covey.tables.model.earlier_names import KeptNames
from covey.tables.model.fitting import TableFit
from covey.tables.model.k_range import RangeFit
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.notes import GroupsMerged, PersonsEdit
from covey.tables.model.table_model import TableModel
from covey.tables.render.fit_notes import fit_sentence
from covey.tables.render.sentences import sentence
from covey.wording import counted, listed


def notes_on(fit: TableFit, examples: LabelledSample, totals: Totals) -> Iterator[str]:
    plan, grouping, asked = fit.plan, fit.grouping, fit.options
    k, unplaced = fit.model.k, plan.profile.n_rows - fit.placed
    profile, projection = plan.profile, plan.preparation.projection
    yield from map(sentence, profile.table.notes)
    if unplaced and plan.preparation.directional:
        yield f"{counted(unplaced, 'row')} got no group: {sentence(plan.preparation.why_unplaced)}."
    elif unplaced:
        yield (
            f"{counted(unplaced, 'row')} got no group, "
            "with over half of the fitted columns missing."
        )
    if projection:
        yield (
            f"Fitted on {counted(projection.axes.shape[1], 'principal component')}, "
            f"holding {projection.share:.0%} of the variance."
        )
    if (trained := grouping.fit.trained_rows) < fit.placed:
        yield f"The clusters come from a sample of {trained:,} rows."
    yield from map(fit_sentence, grouping.fit.notes)
    if k < (asked.k or 0):
        yield f"The rows differ enough for only {k} of the {asked.k} clusters."
    if totals.rows < profile.n_rows:
        yield f"The descriptions come from a sample of {totals.rows:,} rows."
    yield from repeated_id(plan)
    yield from notes_on_weights(plan, examples.scaled, asked.method)


def _edit_in_words(edit: PersonsEdit) -> str:
    if isinstance(edit, GroupsMerged):
        return f"merged groups {listed(list(map(str, edit.groups)))}"
    return f"split group {edit.group} into {edit.parts}"


def comparison_left_out(compared: range) -> str:
    return (
        f"The fit compared {compared[0]} to {compared[-1]} groups. That comparison is not in this "
        "report, since it takes all those fits; the same covey cluster makes it again."
    )


def notes_on_saved_groups(model: TableModel, plan: Plan, now: Baseline) -> Iterator[str]:
    if model.history:
        edits = ", then ".join(map(_edit_in_words, model.history))
        yield f"After the fit, the analyst {edits}, as they were numbered at the time."
    if not model.fitted_rows.is_of_same_rows(now):
        yield "The groups and their names come from a model that was fitted on other rows."
    if (weight := model.spec.columns.row_weight) and not plan.row_weight:
        yield f"The fit was weighted by {weight}. This table lacks that, so no figure is weighted."
    if compared := model.spec.groups.k_range:
        yield comparison_left_out(compared)


def kept_names_note(kept: KeptNames, k: int) -> str:
    note = f"Groups that match the earlier model's keep its names: {len(kept.matches)} of {k}."
    if new := [str(group) for group in range(k) if group not in kept.matches]:
        note += f" New: group {', '.join(new)}."
    if lost := [n for group, n in enumerate(kept.earlier) if group not in kept.matches.values()]:
        note += f" Not found again: {'; '.join(lost)}."
    return note


def why_chosen(findings: Findings, fitted: RangeFit) -> str:
    compared = f"Of {min(fitted.fits)} to {max(fitted.fits)} groups"
    if findings.verdict == "none" and findings.k > 1:
        return f"{compared}, the evidence favours none, so another number would do as well."
    faults = " or ".join(
        ["too small"] * bool(fitted.too_small) + ["unstable"] * fitted.best_is_unstable
    )
    among = f", among those with no group {faults}" if faults else ""
    return f"{compared}, the evidence favours {fitted.chosen}{among}."
