"""From a table to the groups for each k in a range, of which the best supported are kept."""

from dataclasses import dataclass, replace

from covey.engine.selection.assessment import Assessment
from covey.engine.selection.bounds import Bounds
from covey.engine.selection.constants import STABLE
from covey.engine.selection.finding import assess, fit_and_judge
from covey.engine.selection.ranges import choice_among
from covey.engine.sources.base import Source
from covey.errors import InputError
from covey.tables.clustering import Clustering, describe_groups, with_recipe
from covey.tables.columns.planning import Plan
from covey.tables.describe.comparison import Alternatives
from covey.tables.describe.findings import Findings
from covey.tables.describe.flows import Flow, flows_between
from covey.tables.model.earlier_names import EarlierGroups
from covey.tables.model.prepared_rows import prepare_table, suited
from covey.tables.model.table_fit import TableFit
from covey.tables.read.typed_rows import Resources
from covey.tables.request import Request
from covey.tables.store.checkpoint import resumable
from covey.tables.store.folder import OutputFolder
from covey.tables.store.origins import Input


def _alone(request: Request, k: int, min_size: float | None) -> Request:
    """Stability and the verdict are compared, so they are worked out even without a report."""
    method = replace(request.method, k=k, min_size=min_size)
    return replace(request, method=method, k_range=None, report=True)


@dataclass(frozen=True)
class _Fitter:
    plan: Plan
    source: Source
    assessment: Assessment
    folder: OutputFolder | None

    def fit(self, request: Request, k: int, min_size: float | None) -> TableFit:
        request, source = _alone(request, k, min_size), self.source.sized_for(k)
        options, context, progress = resumable(self.plan, request, source, self.folder, f"-{k}")
        grouping = fit_and_judge(
            source, options, self.assessment, progress, with_evidence=True, context=context
        )
        return TableFit.of(self.plan, request, grouping, source)

    def fit_each(self, request: Request, numbers: range) -> tuple[dict[int, TableFit], list[int]]:
        """Also those k for which the least size was refused, and so is left out."""
        fits, refusals = dict[int, TableFit](), dict[int, InputError]()
        for k in numbers:
            try:
                fits[k] = self.fit(request, k, request.method.min_size)
            except InputError as refusal:
                if not request.method.min_size:
                    raise
                refusals[k] = refusal
        if not fits:
            raise refusals[numbers[0]]
        return {k: fits.get(k) or self.fit(request, k, None) for k in numbers}, list(refusals)


def _unstable(fits: dict[int, TableFit]) -> list[int]:
    """Those k with a group that does not come back in refits, unless every k above 1 has one."""
    scores = {k: fit.grouping.stability for k, fit in fits.items() if k > 1}
    unstable = [k for k, own in scores.items() if own and (own.jaccard < STABLE).any()]
    return unstable if len(unstable) < len(scores) else []


def _why_chosen(
    findings: Findings, chosen: int, numbers: range, too_small: bool, unstable: bool
) -> str:
    compared = f"Of {numbers[0]} to {numbers[-1]} groups"
    if findings.verdict == "none" and findings.k > 1:
        return f"{compared}, the evidence favours none, so another number would do as well."
    faults = " or ".join(["too small"] * too_small + ["unstable"] * unstable)
    among = f", among those with no group {faults}" if faults else ""
    return f"{compared}, the evidence favours {chosen}{among}."


def _alternatives(
    results: dict[int, Clustering], chosen: int, flows: list[Flow], too_small: list[int]
) -> Alternatives:
    """`flows` are between the models' own clusters."""
    numbers = {k: result.model.table_model.numbers for k, result in results.items()}
    later = list(results)[1:]
    return Alternatives(
        chosen,
        {k: result.findings for k, result in results.items() if k != chosen},
        {k: f.renumbered(numbers[k - 1], numbers[k]) for k, f in zip(later, flows, strict=True)},
        {k: result.findings.command for k, result in results.items()},
        tuple(too_small),
    )


def _without_copies(other: Clustering, kept: Clustering) -> Clustering:
    """Its labels are not needed, and its sample has the same rows."""
    sample = replace(other.findings.sample, rows=kept.findings.sample.rows)
    return replace(other, labels=[], findings=replace(other.findings, sample=sample))


def compare_range(
    given: Input, request: Request, resources: Resources, folder: OutputFolder | None
) -> Clustering:
    """As `cluster_table`, for a request with a range. The table is prepared and assessed once."""
    table, numbers, progress = given.table, request.k_range, resources.progress
    assert numbers
    earlier = EarlierGroups.of(request.names_from, table, resources) if request.names_from else None
    plan, source = prepare_table(table, request.preparing, numbers[-1], resources)
    assessment = assess(source, suited(_alone(request, numbers[0], None).method, plan), progress)
    fits, too_small = _Fitter(plan, source, assessment, folder).fit_each(request, numbers)
    share = Bounds.of(request.method, source.n_rows).share
    usable = {k: fit for k, fit in fits.items() if k not in too_small}
    unstable = _unstable(usable)
    chosen = assessment.best_k([k for k in usable if k not in unstable], share)
    overruled = chosen != assessment.best_k(list(usable), share)
    progress.stage("Comparing")
    compared = {k: fit.grouping.fit for k, fit in fits.items()}
    choice = choice_among(assessment, source, compared, chosen, request.method.registration.name)
    best = assessment.unbounded_k
    flows = flows_between([fit.grouping.model for fit in fits.values()], source)
    del source, assessment  # Their memory is needed for the descriptions.

    def described(k: int) -> Clustering:
        fit = fits[k]
        grouping = replace(fit.grouping, choice=choice, unbounded_k=None if k == best else best)
        return describe_groups(replace(fit, grouping=grouping), earlier)

    kept = described(chosen)
    results = {k: kept if k == chosen else _without_copies(described(k), kept) for k in numbers}
    why = _why_chosen(kept.findings, chosen, numbers, bool(too_small), overruled)
    findings = replace(
        kept.findings,
        meaning=[*kept.findings.meaning, why],
        command=request.command(plan.read_with),
        alternatives=_alternatives(results, chosen, flows, too_small),
    )
    kept = replace(kept, findings=findings, model=replace(kept.model, command=findings.command))
    return with_recipe(kept, request, given)
