"""Working out the lines of the profile, from sums over the table and from a sample of its rows."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.engine.arrays import Array
from covey.tables.columns.encoders import Encoder
from covey.tables.columns.encoding import Encoding
from covey.tables.columns.level_encoders import CategoryEncoder
from covey.tables.describe.group_means import GroupMeans
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.profile import OTHER_LEVELS, Line, Profile, Use
from covey.tables.describe.spare_columns import spare_columns
from covey.tables.describe.totals import Totals
from covey.tables.model.fitting import TableFit
from covey.tables.model.labelled_sample import LabelledSample, weights_at
from covey.tables.model.labels import noise_last
from covey.tables.privacy import may_name, too_few

_LEEWAY = 2  # times the gap between two means, for a score; a judgement
_TAIL = 0.01  # of the rows at each end, which do not count in full towards a score; a judgement


def medians_of(values: Array, weights: Array) -> Array:
    """Return (f,) the medians of the finite `values` (n, f). A weight counts as repeats."""
    if not len(values):
        return np.full(values.shape[1], np.nan)
    values = np.where(np.isfinite(values), values, np.nan).T.astype(np.float64, "C")
    if len(weights):
        order = values.argsort(axis=1)
        ordered = np.take_along_axis(values, order, axis=1)
        passed = np.where(np.isnan(ordered), 0, weights[order]).cumsum(axis=1)
        half = passed[:, -1:] / 2
        low = (passed >= half).argmax(axis=1)
        high = (passed > half).argmax(axis=1)
    else:
        ordered = np.sort(values, axis=1)
        known = (~np.isnan(values)).sum(axis=1)
        low = (known - 1) // 2
        high = known // 2
    every = np.arange(len(ordered))
    return (ordered[every, low] + ordered[every, high]) / 2


def _without_outliers(values: Array) -> Array:
    """Clip each feature to the range of most rows, unless those all have one value."""
    if not values.size:
        return values
    ordered = np.sort(values, axis=0)
    every = np.arange(values.shape[1])
    last = (~np.isnan(values)).sum(axis=0) - 1
    tail = np.round(_TAIL * last).astype(np.intp)
    low, high = ordered[tail, every], ordered[last - tail, every]
    return np.where(low < high, values.clip(low, high), values)


def _sd(sample: GroupMeans) -> Array:
    """Return (f,) the standard deviations of all rows, with infinity for a constant."""
    pooled = sample.moments.pooled()
    sd = np.sqrt(pooled.squares / np.where(pooled.counts, pooled.counts, 1))
    return np.where(sd > 1e-12 * np.abs(pooled.means), sd, np.inf)[0]


def _scores(sample: GroupMeans) -> Array:
    """Return (k, f) each group's mean, in standard deviations from the overall mean."""
    moments = sample.moments
    gaps = moments.means - moments.pooled().means
    return (np.where(moments.counts > 0, gaps, 0) / _sd(sample))[:-1]


def _agreeing(scores: Array, means: Array, medians: Array, sd: Array) -> Array:
    """Make scores, which come from logged or clipped values, agree with the figures shown.

    One is kept only if the mean lies on its side of the overall mean, and the median is not on the
    other. It is then raised to that of any group whose mean is nearer to the overall one, but not
    far beyond what the gap between the means bears out.
    """
    gaps = np.nan_to_num(means[:-1] - means[-1])
    sides = np.sign(gaps)
    agrees = (sides * scores > 0) & ~(sides * (medians[:-1] - medians[-1]) < 0)
    order = np.abs(gaps).argsort(axis=0)
    agreeing = np.zeros(scores.shape)
    for side in (-1, 1):
        own = agrees & (sides == side)
        outwards = np.take_along_axis(np.where(own, np.abs(scores), 0), order, axis=0)
        raised = np.maximum.accumulate(outwards, axis=0)
        by_group = np.take_along_axis(raised, order.argsort(axis=0), axis=0)
        agreeing[own] += side * by_group[own]
    # With a long tail the standard deviation dwarfs gaps that are large beside the mean.
    unit = np.fmin(sd, np.abs(means[-1]))
    most = _LEEWAY * np.abs(gaps) / np.where(unit > 0, unit, sd)
    return agreeing.clip(-most, most)


def _shares(column: Encoder, means: Array) -> dict[str, Array]:
    """Return each level's share, from rows or means (n, f) of the column's features."""
    off, on = column.off_and_on
    shares = ((means - off) / (on - off)).clip(0, 1).T
    if column.one_hot:
        return dict(zip(column.levels, shares, strict=True))
    no, yes = column.levels
    return {yes: shares[0]} if column.yes_or_no else {no: 1 - shares[0], yes: shares[0]}


@dataclass(frozen=True)
class _Columns:
    """Some columns of one use, as features (n, f) of the sampled rows."""

    encoding: Encoding
    use: Use
    headcount: Headcount
    features: Array
    whole: GroupMeans  # of the table, or else of the sample
    sizes: Array  # (k + 1,) the weight of each group in the table, and last of the noise
    scaled: Array | None = None  # the features as they were fitted on
    better_means: Array | None = None  # (k, f), if `whole` is of a sample

    @property
    def examples(self) -> LabelledSample:
        return self.headcount.examples

    @cached_property
    def _weights(self) -> Array:
        """(k + 1, f), with a sample's rows standing for the whole of their group."""
        seen = self.whole.sizes
        return self.whole.moments.counts * (self.sizes / np.where(seen, seen, 1))[:, None]

    @cached_property
    def _means(self) -> Array:
        """(k + 1, f), the last being of all rows."""
        means = self.whole.moments.known_means
        weights = self._weights
        if self.better_means is not None:
            means = np.vstack([self.better_means, means[-1]])
        # About one of the means, so that an offset in the data costs no precision.
        anchors = np.take_along_axis(means, weights.argmax(axis=0)[None], axis=0)[0]
        gaps = np.nansum((means - anchors) * weights, axis=0)
        total = weights.sum(axis=0)
        return np.vstack([means[:-1], anchors + gaps / np.where(total, total, 1)])

    def _counts(self, at: int) -> tuple[Array, Array, Array]:
        """Return a feature's `rows`, `people` and `weights`, as a line has them."""
        rows = self.whole.rows[:, at]
        people = self.headcount.behind(rows, self.features[:, at])
        weights = self._weights[:, at]
        return np.append(rows[:-1], rows.sum()), people, np.append(weights[:-1], weights.sum())

    def _known(self, at: int) -> float:
        return float(self._weights[:, at].sum() / self.sizes.sum())

    @cached_property
    def _sampled(self) -> bool:
        return not np.allclose(self.whole.sizes, self.sizes, rtol=1e-9, atol=0)

    def _medians(self, values: Array) -> Array:
        """Return (k + 1, f) the medians of each group, and last of all rows."""
        labels = self.examples.labels
        weights = self.examples.weights
        members = (labels == group for group in range(len(self.sizes) - 1))
        own = [medians_of(values[rows], weights_at(weights, rows)) for rows in members]
        return np.array([*own, medians_of(values, weights)])

    def _shares_at(self, medians: Array, values: Array) -> Array:
        """Return (k, f) the share of each group whose `values` (n, f) are its median."""
        k = len(self.sizes) - 1
        own_medians = medians[noise_last(self.examples.labels, k)]
        is_at = np.where(np.isnan(values), np.nan, values == own_medians)
        return GroupMeans.of_sample(self.examples, is_at, k).moments.known_means[:-1]

    def _numbers(self, positions: list[int]) -> Iterator[Line]:
        values = self.features.take(positions, axis=1)
        known = np.isfinite(values)
        values = np.where(known, values, np.nan)
        robust = _without_outliers(values) if self.scaled is None else self.scaled[:, positions]
        k = len(self.sizes) - 1
        sample = GroupMeans.of_sample(self.examples, np.where(known, robust, np.nan), k)
        means = self._means[:, positions]
        medians = self._medians(values)
        scores = _scores(sample)
        sds = _sd(GroupMeans.of_sample(self.examples, values, k))
        deviations = _agreeing(scores, means, medians, sds)
        # The median of a handful of rows is as good as their cells.
        sampled_rows = np.vstack([sample.rows[:-1], sample.rows.sum(axis=0)])
        medians[too_few(sampled_rows)] = np.nan
        at_medians = self._shares_at(medians, values)
        # Differences worth showing are those between the groups, unless they are slight.
        widest = np.fmax.reduce(np.abs(means - means[-1]), axis=0, initial=0)
        spreads = widest / np.clip(2 * np.abs(scores).max(axis=0), 1e-3, 1)
        negative = np.fmin(np.fmin.reduce(values), np.fmin.reduce(means)) < 0
        for j, at in enumerate(positions):
            column = self.encoding.features[at].column
            yield Line(
                column,
                None,
                self.use,
                means[:, j],
                medians[:, j],
                *self._counts(at),
                scores[:, j],
                deviations[:, j],
                self._known(at),
                float(spreads[j]),
                not (negative[j] or column.unit.name == "date"),
                self._sampled,
                at_medians=at_medians[:, j],
            )

    def _common_levels(self, column: Encoder, own: slice) -> set[str]:
        """Return the levels that enough people have for them to be named."""
        known = np.flatnonzero(np.isfinite(self.features[:, own.start]))
        everybody = self.headcount.people.count()
        return {
            level
            for level, at_level in _shares(column, self.features[known, own]).items()
            if may_name(self.headcount.among(known[at_level > 0.5]), everybody)
        }

    def _people_by_level(self, column: Encoder, own: slice, shown: Iterable[str]) -> dict[str, int]:
        """Return the people at each level that is shown, if they are not simply its rows."""
        if not self.headcount.people.share_rows:
            return {}
        known = np.flatnonzero(np.isfinite(self.features[:, own.start]))
        shares = _shares(column, self.features[known, own])
        members = {level: shares[level] > 0.5 for level in shown if level in shares}
        at_any = np.zeros(len(known), bool)
        for at_level in members.values():
            at_any |= at_level
        members[OTHER_LEVELS] = ~at_any
        return {level: self.headcount.among(known[rows]) for level, rows in members.items()}

    def _levels(self, column: Encoder, first: int) -> Iterator[Line]:
        """Yield a crosstab, with the rare levels in one line."""
        own = slice(first, first + len(column.features))
        shares = _shares(column, self._means[:, own])
        rows, people, weights = self._counts(first)
        if not column.yes_or_no:
            common = self._common_levels(column, own)
            shares = {level: share for level, share in shares.items() if level in common}
            others = (1 - sum(shares.values(), np.where(rows, 0.0, np.nan))).round(12)
            if others[-1] > 0 and not column.multiple_choice:
                shares[OTHER_LEVELS] = others.clip(0, 1)
        people_by_level = self._people_by_level(column, own, shares)
        for level, share in shares.items():
            sd = np.sqrt(share[-1] * (1 - share[-1]))
            scores = np.nan_to_num((share[:-1] - share[-1]) / (sd or np.inf))
            figures = share, np.full(len(share), np.nan), rows, people, weights, scores, scores
            yield Line(
                column,
                level,
                self.use,
                *figures,
                self._known(first),
                sampled=self._sampled,
                people_at_level=people_by_level.get(level, np.inf),
            )

    def answers(self) -> Iterator[Line]:
        """Yield the crosstabs of the scales, from the sample."""
        for column, first in zip(self.encoding.columns, self.encoding.firsts, strict=True):
            if column.steps:
                texts = column.steps
                places = self.features[:, [first]]
                given = np.where(np.isnan(places), np.nan, places == list(texts))
                levels = CategoryEncoder(
                    column.name, column.reads, tuple(texts.values()), captions=column.captions
                )
                whole = GroupMeans.of_sample(self.examples, given, len(self.sizes) - 1)
                own = _Columns(
                    Encoding((levels,)), self.use, self.headcount, given, whole, self.sizes
                )
                yield from own._levels(levels, 0)

    def by_column(self) -> list[list[Line]]:
        features = self.encoding.features
        numbers = [at for at, f in enumerate(features) if f.level is None and not f.column.embedded]
        columns = [[line] for line in self._numbers(numbers)] if numbers else []
        for column, first in zip(self.encoding.columns, self.encoding.firsts, strict=True):
            if column.features and features[first].level is not None:
                columns.append(list(self._levels(column, first)))
        return [lines for lines in columns if lines]


def build_profile(
    fit: TableFit, headcount: Headcount, totals: Totals, sizes: Array, fitted_means: Array
) -> Profile:
    """Return every line. `sizes` (k + 1,) are the weights of the groups, and last of the noise."""
    plan = fit.plan
    k = headcount.k
    examples = headcount.examples
    sample = plan.profile.typed_sample

    def unfitted(
        encoding: Encoding, use: Use, features: Array, whole: GroupMeans | None = None
    ) -> _Columns:
        features = features[examples.positions]
        whole = whole or GroupMeans.of_sample(examples, features, k)
        return _Columns(encoding, use, headcount, features, whole, sizes)

    def between_groups(lines: list[Line]) -> float:
        return max(line.between_groups for line in lines)

    fitted = _Columns(
        plan.preparation.encoding,
        "fitted",
        headcount,
        examples.features,
        totals.fitted,
        sizes,
        examples.scaled,
        fitted_means,
    )
    spare, spare_features, additive = spare_columns(plan, fit.for_report)
    held_out = unfitted(plan.outcomes, "held out", plan.outcomes(sample), totals.outcomes)
    describing = unfitted(plan.describing, "describing", plan.describing(sample), totals.describing)
    rest = unfitted(spare, "describing", spare_features)
    columns = [
        *held_out.by_column(),
        *sorted(fitted.by_column(), key=between_groups, reverse=True),
        *sorted(describing.by_column() + rest.by_column(), key=between_groups, reverse=True),
    ]
    answers = [line for each in (held_out, fitted, describing, rest) for line in each.answers()]
    additive |= {name: role.total for name, role in plan.roles.items() if role.total}
    return Profile(k, [line for lines in columns for line in lines], answers, additive)
