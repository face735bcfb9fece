"""What groups of texts or vectors are about: keywords, names, central texts and broad themes."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.stats.moments import Moments
from covey.tables.columns.planning import Plan
from covey.tables.columns.texts.corpus import Corpus
from covey.tables.columns.texts.markup import without_markup
from covey.tables.describe.findings import Findings, Group, Keyword, Row, Theme
from covey.tables.describe.keywords import SharedTerms
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.read.arrow import as_cells

# Judgements of what is short enough to read.
_MANY_GROUPS = 20
_NAME_KEYWORDS, _CENTRAL_TEXTS, _LONGEST_QUOTE = 3, 3, 300
_WEAK = 1 / 4  # of the rows that the first keyword is in. A rarer one stays out of the name.


def _name(keywords: list[Keyword], count: int) -> str:
    return ", ".join(k.text for k in keywords[:count] if k.share >= _WEAK * keywords[0].share)


def _names(keywords: list[list[Keyword]], otherwise: list[str]) -> list[str]:
    """Where two would be the same: a keyword more, and then the number."""
    names = [
        _name(own, _NAME_KEYWORDS) or plain for own, plain in zip(keywords, otherwise, strict=True)
    ]
    uses = Counter(names)
    names = [
        (uses[name] > 1 and _name(own, _NAME_KEYWORDS + 1)) or name
        for own, name in zip(keywords, names, strict=True)
    ]
    uses = Counter(names)
    return [f"{name} ({at})" if uses[name] > 1 else name for at, name in enumerate(names)]


def _central(plan: Plan, examples: LabelledSample, texts: pl.Series, members: Array) -> list[Row]:
    """Different texts, the nearest to the group's mean first."""
    if not len(members):
        return []
    rows, found = examples.rows[members], dict[str, int]()
    for at in members[np.square(rows - rows.mean(axis=0)).sum(axis=1).argsort(stable=True)]:
        if text := " ".join((texts[int(at)] or "").split()):
            found.setdefault(text[:_LONGEST_QUOTE] + "\u2026" * (len(text) > _LONGEST_QUOTE), at)
        if len(found) == _CENTRAL_TEXTS:
            break
    numbers = plan.profile.sample_rows[examples.positions]
    return [Row(int(numbers[at]) + 1, {texts.name: text}) for text, at in found.items()]


def _themes(
    groups: list[Group], examples: LabelledSample, terms: SharedTerms | None
) -> list[Theme]:
    """Ward's method on the groups' means, so that each group lies wholly in one theme."""
    from scipy.cluster.hierarchy import fcluster, ward  # Slow to import.

    means = Moments.of(examples.rows, examples.labels, len(groups)).means
    # With the root of their number, the list of themes is as long as the list in each.
    owners = fcluster(ward(means), round(math.sqrt(len(groups))), "maxclust")
    parts = [np.flatnonzero(owners == owner).tolist() for owner in np.unique(owners)]
    parts.sort(key=lambda part: -sum(groups[at].size for at in part))
    keywords = [
        terms.keywords(np.flatnonzero(np.isin(examples.labels, part))) if terms else []
        for part in parts
    ]
    names = _names(keywords, [f"like group {part[0]}" for part in parts])
    return [
        Theme(name, part, sum(groups[at].size for at in part), own)
        for name, part, own in zip(names, parts, keywords, strict=True)
    ]


def with_topics(findings: Findings, plan: Plan, examples: LabelledSample) -> Findings:
    """Unchanged, unless a text or a vector was fitted on."""
    if not any(column.embedded for column in plan.preparation.encoding.columns):
        return findings
    groups, terms = findings.groups, None
    members = [np.flatnonzero(examples.labels == group.number) for group in groups]
    if plan.text:
        cells = plan.profile.sample[plan.text].take(as_cells(examples.positions))
        texts = without_markup(pl.Series(plan.text, cells).cast(pl.String))
        terms = SharedTerms.of(Corpus.of(plan.people, plan.text), examples.positions)
        groups = [
            replace(
                group, keywords=terms.keywords(own), central=_central(plan, examples, texts, own)
            )
            for group, own in zip(groups, members, strict=True)
        ]
    if len(groups) > 1:
        # Columns that describe the groups name one only if it stands out in them.
        plain = [group.name if group.traits else f"Group {group.number}" for group in groups]
        names = _names([group.keywords for group in groups], plain)
        groups = [replace(group, name=name) for group, name in zip(groups, names, strict=True)]
    themes = _themes(groups, examples, terms) if len(groups) > _MANY_GROUPS else []
    return replace(findings, groups=groups, themes=themes, text=plan.text)
