"""Notes on how a table was read, prepared and fitted."""

from collections.abc import Iterator

from covey.tables.describe.ids import repeated_id
from covey.tables.describe.totals import Totals
from covey.tables.describe.weight_notes import notes_on_weights
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.table_fit import TableFit
from covey.tables.render.fit_notes import fit_sentence
from covey.wording import counted


def notes_on(fit: TableFit, examples: LabelledSample, totals: Totals) -> Iterator[str]:
    plan, grouping, asked = fit.plan, fit.grouping, fit.request.method
    k, unplaced = fit.table_model.k, plan.profile.n_rows - fit.placed
    profile, projection = plan.profile, plan.preparation.projection
    yield from profile.table.notes
    if unplaced and plan.preparation.directional:
        yield f"{counted(unplaced, 'row')} got no group: {plan.preparation.why_unplaced}."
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
