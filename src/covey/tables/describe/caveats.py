"""Which notes go with an answer: its caveats, other answers to try, and remarks on the fit."""

from collections.abc import Iterator

from covey.engine.methods.options import FitOptions
from covey.engine.selection.grouping import Grouping
from covey.engine.selection.settings import SETTINGS
from covey.notes import Note
from covey.tables.columns.plan import Plan
from covey.tables.describe import notes
from covey.tables.describe.findings import Findings, Group
from covey.tables.describe.joint.notes import HeldToPeriods, MostlyZeros
from covey.tables.describe.profile import Profile
from covey.tables.describe.totals import Totals
from covey.tables.describe.weight_notes import notes_on_weights
from covey.tables.model.baseline import Baseline
from covey.tables.model.earlier_names import KeptNames
from covey.tables.model.fitting import TableFit
from covey.tables.model.k_range import RangeFit
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.model.prepared_rows import intermittent_series
from covey.tables.model.table_model import TableModel
from covey.tables.privacy import too_few


def _stability(grouping: Grouping, groups: list[Group[Note]], noun: str) -> Iterator[Note]:
    judged = {group.number: group.stability for group in groups if group.stability is not None}
    unstable = tuple(number for number in judged if judged[number] < SETTINGS.stable_overlap)
    if unstable:
        yield notes.UnstableGroups(unstable, len(groups), noun)
    # Cuts through one cloud come back too, and that is no reason to trust them.
    elif len(judged) == len(groups) > 1 and grouping.verdict != "none":
        yield notes.StableGroups(noun)


def caveats(fit: TableFit, groups: list[Group[Note]], noun: str) -> Iterator[Note]:
    """Yield the verdict, and the other reasons for trust or doubt."""
    grouping = fit.grouping
    if grouping.verdict:
        yield notes.Verdict(grouping.verdict, noun)
    if grouping.verdict == "none" and len(groups) > 1:
        yield notes.CutsOnRequest()
    yield from _stability(grouping, groups, noun)
    for series in intermittent_series(fit.plan)[:1]:
        yield MostlyZeros(series.share_of_zeros(fit.plan.profile.typed_sample))
    if unplaced := fit.plan.profile.n_rows - fit.placed:
        preparation = fit.plan.preparation
        reason = preparation.why_unplaced if preparation.directional else None
        yield notes.RowsUnplaced(unplaced, reason, noun)


def _runner_up(k: int, asked: FitOptions) -> Note:
    """Prefer the level: its groups may have any shape, which k-means would not find."""
    gave_only_k = asked.k and not asked.method and not asked.given
    if gave_only_k and asked.distance in ("euclidean", "cosine"):
        return notes.RunnerUp(k, by_level=True)
    return notes.RunnerUp(k, by_k=asked.registration.takes_k)


def limits_that_mattered(fit: TableFit) -> Iterator[Note]:
    """Yield the better supported answer that a limit ruled out, if there is one."""
    unbounded_k = fit.grouping.unbounded_k
    if not unbounded_k or unbounded_k == 1:
        return
    if fit.options.k_max and not fit.model.spec.groups.k_max:
        yield HeldToPeriods(fit.options.k_max, unbounded_k)
    else:
        yield notes.LimitsMattered(unbounded_k)


def advice(grouping: Grouping, k: int, asked: FitOptions) -> Iterator[Note]:
    """Yield the other answers that a change to the command's options would give."""
    if grouping.verdict == "none" and k == 1 and asked.registration.takes_k:
        yield notes.SlicesPossible()
    if grouping.close and grouping.runner_up:
        yield notes.CloseRunnerUp(grouping.runner_up)
    hidden = [level.n_clusters for level in grouping.levels if not level.shown]
    if grouping.unstable_k and grouping.unstable_k in hidden:
        yield notes.UnstableLevel(grouping.unstable_k)
    if others := tuple(count for count in hidden if count != grouping.unstable_k):
        yield notes.OtherLevels(others)
    if not hidden and grouping.runner_up and grouping.runner_up != k:
        yield _runner_up(grouping.runner_up, asked)


def why_chosen(findings: Findings[Note], fitted: RangeFit) -> Note:
    favours_none = findings.verdict == "none" and findings.k > 1
    return notes.ChosenFromRange(
        compared=range(min(fitted.fits), max(fitted.fits) + 1),
        chosen=None if favours_none else fitted.chosen,
        some_too_small=bool(fitted.too_small),
        best_is_unstable=fitted.best_is_unstable,
    )


def notes_on_fit(fit: TableFit, examples: LabelledSample, totals: Totals) -> Iterator[Note]:
    """Yield the notes on how the table was read, prepared and fitted."""
    plan = fit.plan
    preparation = plan.preparation
    asked = fit.options
    yield from plan.profile.table.notes
    if projection := preparation.projection:
        yield notes.Projected(projection.axes.shape[1], projection.share)
    if fit.grouping.fit.trained_rows < fit.placed:
        yield notes.FromSample("clusters", fit.grouping.fit.trained_rows)
    yield from fit.grouping.fit.notes
    if asked.k and fit.model.k < asked.k:
        yield notes.FewerClusters(fit.model.k, asked.k)
    if totals.rows < plan.profile.n_rows:
        yield notes.FromSample("descriptions", totals.rows)
    yield from notes_on_weights(plan, examples.scaled, asked.method)


def notes_on_people(plan: Plan, profile: Profile) -> Iterator[Note]:
    """Yield a note if a level, a figure or a word is withheld because rows share people."""
    if not plan.people.share_rows:
        return
    loses_figures = any(
        (too_few(line.people[: profile.k]) & ~too_few(line.rows[: profile.k])).any()
        for line in profile.lines
    )
    if plan.loses_levels or loses_figures or plan.text:
        yield notes.PeopleCounted(plan.people.ids)


def notes_on_saved_groups(model: TableModel, plan: Plan, now: Baseline) -> Iterator[Note]:
    """Yield the ways in which a later report differs from that of the fit."""
    if model.history:
        yield notes.EditsMade(model.history)
    if not model.fitted_rows.is_of_same_rows(now):
        yield notes.FittedOnOtherRows()
    row_weight = model.spec.columns.row_weight
    if row_weight and not plan.row_weight:
        yield notes.RowWeightsAbsent(row_weight)
    if compared := model.spec.groups.k_range:
        yield notes.ComparisonLeftOut(compared)


def note_on_kept_names(kept: KeptNames, k: int) -> Note:
    found_again = set(kept.matches.values())
    new = tuple(group for group in range(k) if group not in kept.matches)
    lost = tuple(name for group, name in enumerate(kept.earlier) if group not in found_again)
    return notes.NamesKept(k, new, lost)
