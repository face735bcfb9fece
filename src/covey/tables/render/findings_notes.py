"""The notes of a description, in words. `inner` words a note that is held within another."""

from collections.abc import Callable, Sequence

from covey.notes import Note
from covey.tables.describe import notes
from covey.tables.model.notes import GroupsMerged, PersonsEdit
from covey.wording import counted, figure, listed, option, percent, plural

Wording = Callable[[Note], str]

# Judgements of what can be read.
MOST_LISTED = 12  # groups or columns in a sentence
_MOST_SHIFTS = 8  # in a warning
_REPEATING = "Repeating the analysis on other samples of the"
_VERDICTS = {
    "separate": "The groups are separate: few {nouns} lie between them.",
    "slices": "The groups are slices, and not all are distinct kinds. They serve to compare "
    "{nouns}, but those in between could go either way.",
    "none": "There is no evidence of groups: the {nouns} form one cloud.",
}


def some_groups(numbers: Sequence[int]) -> str:
    """Return "group 1", "groups 1 and 2" or, if they are many, "20 of the groups"."""
    if len(numbers) > MOST_LISTED:
        return f"{len(numbers)} of the groups"
    if len(numbers) == 1:
        return f"group {numbers[0]}"
    return f"groups {listed(list(map(str, numbers)))}"


def _unstable(note: notes.UnstableGroups) -> str:
    which = "every group" if len(note.groups) == note.k else some_groups(note.groups)
    them = "them" if len(note.groups) > 1 else "it"
    return f"{_REPEATING} {plural(note.noun)} changed {which}, so do not rely on {them}."


def _chosen_from_range(note: notes.ChosenFromRange) -> str:
    compared = f"Of {note.compared[0]} to {note.compared[-1]} groups"
    if note.chosen is None:
        return f"{compared}, the evidence favours none, so another number would do as well."
    faults = []
    if note.some_too_small:
        faults.append("too small")
    if note.best_is_unstable:
        faults.append("unstable")
    among = f", among those with no group {' or '.join(faults)}" if faults else ""
    return f"{compared}, the evidence favours {note.chosen}{among}."


def _runner_up(note: notes.RunnerUp) -> str:
    other = counted(note.k, "group")
    if note.by_level:
        level = option("level", note.k)
        return f"Also worth a look: {other} ({level} in place of {option('k')})."
    if note.by_k:
        return f"Also worth a look: {other} ({option('k', note.k)})."
    return f"Other methods find {other}."


def _unplaced(note: notes.RowsUnplaced, inner: Wording) -> str:
    why = inner(note.reason) if note.reason else "too many values are missing"
    return f"{counted(note.rows, note.noun)} got no group: {why}."


def caveat_sentence(note: notes.Caveat, inner: Wording) -> str:
    match note:
        case notes.Headline(k, rows, noun):
            within = "in" if noun == "row" else "among"
            return f"{counted(k, 'group')} {within} {counted(rows, noun)}."
        case notes.Verdict(verdict, noun):
            return _VERDICTS[verdict].format(nouns=plural(noun))
        case notes.CutsOnRequest():
            return "These groups are cuts through that cloud, made because they were asked for."
        case notes.LimitsMattered(k):
            return f"Without the limits that were set, the best supported answer has {k} groups."
        case notes.CloseRunnerUp(k):
            return f"The number of groups was a close call: {k} would fit about as well."
        case notes.StableGroups(noun):
            return f"{_REPEATING} {plural(noun)} gave much the same groups."
        case notes.RowsUnplaced():
            return _unplaced(note, inner)
        case notes.MembersPossible(column, noun):
            return f"To list the {plural(noun)} in each group, add {option('members', column)}."
        case notes.UnstableGroups():
            return _unstable(note)
        case notes.ChosenFromRange():
            return _chosen_from_range(note)
        case notes.StandingInRange(chosen=True):
            return " (chosen)"
        case notes.StandingInRange(too_small=too_small):
            return " (one is too small)" if too_small else ""
        case notes.SlicesPossible():
            return f"To cut the rows into slices anyway, give their number, as in {option('k', 3)}."
        case notes.UnstableLevel(k):
            return (
                f"A finer answer, with {k} groups ({option('level', k)}), is better supported, "
                "but many of its groups change with another sample."
            )
        case notes.OtherLevels(counts):
            each = (f"{counted(k, 'group')} ({option('level', k)})" for k in counts)
            return f"Also well supported: {', '.join(each)}."
        case notes.RunnerUp():
            return _runner_up(note)
    raise TypeError(f"Nothing words {note!r}.")


def _edit(edit: PersonsEdit) -> str:
    if isinstance(edit, GroupsMerged):
        return f"merged groups {listed(list(map(str, edit.groups)))}"
    return f"split group {edit.group} into {edit.parts}"


def _names_kept(note: notes.NamesKept) -> str:
    kept = note.k - len(note.new)
    text = f"Groups that match the earlier model's keep its names: {kept} of {note.k}."
    if note.new:
        text += f" New: group {', '.join(map(str, note.new))}."
    if note.lost:
        text += f" Not found again: {'; '.join(note.lost)}."
    return text


def _outvoting(note: notes.Outvoting) -> str:
    weight = option("weight", f"{','.join(note.patterns)}={note.weight:.2g}")
    return (
        f"{note.alike} of the {note.fitted} columns say much the same, and so outvote the "
        f"rest. To count them as one, add {weight}."
    )


def _shared_votes(sets: Sequence[Sequence[str]]) -> str:
    n_columns = len({name for columns in sets for name in columns})
    if n_columns > MOST_LISTED:
        return f"{n_columns} columns repeat others, and share a vote with those."
    return f"Counted as one, since they repeat each other: {'; '.join(map(listed, sets))}."


def remark_sentence(note: notes.Remark, inner: Wording) -> str:
    match note:
        case notes.Projected(components, share):
            fitted_on = counted(components, "principal component")
            return f"Fitted on {fitted_on}, holding {share:.0%} of the variance."
        case notes.FromSample("clusters", rows):
            return f"The groups were found in a sample of {rows:,} rows. All were then labelled."
        case notes.FromSample(what, rows):
            return f"The {what} come from a sample of {rows:,} rows."
        case notes.FewerClusters(found, asked):
            return f"The rows differ enough for only {found} of the {asked} clusters."
        case notes.ColumnWeights(patterns):
            each = (f"{weight:g} for {', '.join(columns)}" for weight, columns in patterns)
            return f"Column weights, where the usual one is 1: {'; '.join(each)}."
        case notes.SharedVote(sets):
            return _shared_votes(sets)
        case notes.CountedOnce(level, columns, counted_in):
            return (
                f'"{level.text}" in {len(columns)} columns repeats what {counted_in} says, '
                "and so counts once."
            )
        case notes.Outvoting():
            return _outvoting(note)
        case notes.RowWeightsMissing(column, rows):
            return f"{column} is missing in {counted(rows, 'row')}, which count for nothing."
        case notes.RowWeightsAbsent(column):
            return (
                f"The fit was weighted by {column}. "
                "This table lacks that, so no figure is weighted."
            )
        case notes.PeopleCounted(ids):
            remedies = listed([option("role", f"{key}=text") for key in ids])
            return (
                f"People are counted by {listed(list(ids))}, and what too few of them share is "
                f"withheld. For an id that is no person's, give {remedies}."
            )
        case notes.EditsMade(edits):
            done = ", then ".join(map(_edit, edits))
            return f"After the fit, the analyst {done}, as they were numbered at the time."
        case notes.FittedOnOtherRows():
            return "The groups and their names come from a model that was fitted on other rows."
        case notes.ComparisonLeftOut(compared):
            return (
                f"The fit compared {compared[0]} to {compared[-1]} groups. That comparison is not "
                "in this report, since it takes all those fits; the same covey cluster makes it "
                "again."
            )
        case notes.NamesKept():
            return _names_kept(note)
        case notes.LabelsFromBefore(column):
            return f"The table has labels from before, so the new ones are in {column}."
    raise TypeError(f"Nothing words {note!r}.")


def _how_many(note: notes.Filled | notes.Clipped) -> str:
    if not note.estimated:
        return f"{note.count:,.0f}"
    to_two_digits = float(f"{note.count:.2g}")
    return f"about {to_two_digits:,.0f}"


def treatment_words(note: notes.Treatment, inner: Wording) -> str:
    match note:
        case notes.NonNumbers(count, first):
            cells = counted(count, "cell")
            return f"{cells} without a number taken as missing, such as {inner(first)}"
        case notes.InfiniteValues():
            return "infinite values taken as missing"
        case notes.LimitsAsNumbers(count):
            return f"{counted(count, 'limit')} taken as numbers, with <1 as 0.5 and >1 as 1"
        case notes.Filled(filling=filling):
            return f"{_how_many(note)} missing, {inner(filling)}"
        case notes.Logged():
            return "logged, being skewed"
        case notes.Clipped(below=below, above=above):
            bounds = {"below": below, "above": above}
            sides = [f"{side} {bound}" for side, bound in bounds.items() if bound]
            return f"{_how_many(note)} clipped, being {' or '.join(sides) or 'far off'}"
    raise TypeError(f"Nothing words {note!r}.")


def _shift(shift: notes.Shift) -> str:
    subject = shift.subject
    match shift.figure:
        case "missing":
            return f"{subject} is {percent(shift.now)} empty (was {percent(shift.then)})"
        case "level":
            return f"{subject} is at {percent(shift.now)} (was {percent(shift.then)})"
        case "mean":
            gap = abs(shift.now - shift.then)
            return f"{subject} averages {figure(shift.now, gap)} (was {figure(shift.then, gap)})"
        case "spread":
            return f"{subject} varies much {'more' if shift.now > shift.then else 'less'}"
        case "group":
            shares = f"{percent(shift.now)} of the rows (had {percent(shift.then)})"
            return f"group {subject} has {shares}"


def _drift(shifts: Sequence[notes.Shift]) -> str:
    told = list(map(_shift, shifts[:_MOST_SHIFTS]))
    if others := shifts[_MOST_SHIFTS:]:
        told.append(f"and {counted(len(others), 'more change')}")
    return f"Drift: {'; '.join(told)}. The groups may no longer fit."


def alert_sentence(note: notes.Alert, inner: Wording) -> str:
    match note:
        case notes.InColumn(column, held):
            return f"{column}: {inner(held)}."
        case notes.Rescaled(factor) if factor > 1:
            return "read as fractions of the fitted percentages"
        case notes.Rescaled():
            return "read as fractions, as fitted"
        case notes.UnseenLevels(rows, examples):
            quoted = ", ".join(repr(example.text or "") for example in examples)
            unseen = "with a category unseen or very rare in fitting"
            return f"{counted(rows, 'row')} {unseen}, such as {quoted}"
        case notes.RowsIncomplete(rows):
            return f"{counted(rows, 'row')} got no group, being too incomplete."
        case notes.RowsFarOff(rows):
            far_off = counted(rows, "row")
            return f"{far_off} far off from the fitted rows, but labelled all the same."
        case notes.Drift(shifts):
            return _drift(shifts)
        case notes.NoSharedIds(column):
            return f"No {column} is in both tables. Check that they write it in the same way."
        case notes.UnknownNames():
            return (
                "Some earlier groups have names that the model lacks, so they are taken for the "
                "groups with the same numbers. If they are other groups, rows only seem to move."
            )
    raise TypeError(f"Nothing words {note!r}.")
