"""What groups of texts or vectors are about: keywords, names, central texts and broad themes."""

import math
from collections import Counter
from dataclasses import replace
from typing import cast

import numpy as np
import polars as pl

from covey.engine.arrays import Array
from covey.engine.stats.moments import Moments
from covey.notes import Note
from covey.tables.columns.plan import Plan
from covey.tables.columns.texts.corpus import Corpus
from covey.tables.columns.texts.markup import without_markup
from covey.tables.describe.findings import Findings, Group, Keyword, Row, Theme
from covey.tables.describe.headcount import Headcount
from covey.tables.describe.keywords import SharedTerms
from covey.tables.describe.label_notes import ByKeywords, ByNumber, Label, LikeGroup
from covey.tables.describe.names import numbered_if_alike
from covey.tables.model.labelled_sample import LabelledSample
from covey.tables.privacy import too_few
from covey.tables.read.arrow import as_cells

# Judgements of what is short enough to read.
_MANY_GROUPS = 20
_NAME_KEYWORDS = 3
_CENTRAL_TEXTS = 3
_LONGEST_QUOTE = 300  # characters
_WEAK = 1 / 4  # of the rows that the first keyword is in. A rarer one stays out of the name.


def _keywords(terms: SharedTerms | None, headcount: Headcount, members: Array) -> list[Keyword]:
    """Return none for a few people. Keywords make names, which are shown wherever a group is."""
    if terms is None or too_few(headcount.among(members)):
        return []
    return terms.keywords(members)


def _name(keywords: list[Keyword], count: int, otherwise: Label) -> Label:
    if not keywords:
        return otherwise
    least_share = _WEAK * keywords[0].share
    return ByKeywords(tuple(word.text for word in keywords[:count] if word.share >= least_share))


def _names(keywords: list[list[Keyword]], otherwise: list[Label]) -> list[Label]:
    """Return the names. Two that would be the same get a keyword more, and then their numbers."""
    pairs = list(zip(keywords, otherwise, strict=True))
    names = [_name(own, _NAME_KEYWORDS, plain) for own, plain in pairs]
    uses = Counter(names)
    for at, (own, plain) in enumerate(pairs):
        if uses[names[at]] > 1:
            names[at] = _name(own, _NAME_KEYWORDS + 1, plain)
    return numbered_if_alike(names)


def _central(plan: Plan, examples: LabelledSample, texts: pl.Series, members: Array) -> list[Row]:
    """Return a few different texts, from the one nearest to the group's mean."""
    if not len(members):
        return []
    rows = examples.rows[members]
    distances = np.square(rows - rows.mean(axis=0)).sum(axis=1)
    found: dict[str, int] = {}
    for at in members[distances.argsort(stable=True)]:
        text = " ".join((texts[int(at)] or "").split())
        if len(text) > _LONGEST_QUOTE:
            text = text[:_LONGEST_QUOTE] + "\u2026"
        if text:
            found.setdefault(text, at)
        if len(found) == _CENTRAL_TEXTS:
            break
    numbers = plan.profile.sample_rows[examples.positions]
    in_files = plan.profile.table.row_in_files
    return [Row(in_files(int(numbers[at])) + 1, {texts.name: text}) for text, at in found.items()]


def _themes(
    groups: list[Group[Note]], headcount: Headcount, terms: SharedTerms | None
) -> list[Theme[Note]]:
    """Gather the groups by Ward's method on their means, so that each lies wholly in one theme."""
    from scipy.cluster.hierarchy import fcluster, ward  # Slow to import.

    examples = headcount.examples
    means = Moments.of(examples.rows, examples.labels, len(groups)).means
    # With the root of their number, the list of themes is as long as the list in each.
    owners = fcluster(ward(means), round(math.sqrt(len(groups))), "maxclust")
    parts = [np.flatnonzero(owners == owner).tolist() for owner in np.unique(owners)]
    parts.sort(key=lambda part: -sum(groups[at].size for at in part))
    members = (np.flatnonzero(np.isin(examples.labels, part)) for part in parts)
    keywords = [_keywords(terms, headcount, own) for own in members]
    names = _names(keywords, [LikeGroup(part[0]) for part in parts])
    return [
        Theme(name, part, sum(groups[at].size for at in part), own)
        for name, part, own in zip(names, parts, keywords, strict=True)
    ]


def with_topics(findings: Findings[Note], plan: Plan, headcount: Headcount) -> Findings[Note]:
    """Add the topics, if a text or a vector was fitted on."""
    if not any(column.directional for column in plan.preparation.encoding.columns):
        return findings
    examples = headcount.examples
    groups = findings.groups
    terms = None
    members = [np.flatnonzero(examples.labels == group.number) for group in groups]
    if plan.text:
        cells = plan.profile.sample[plan.text].take(as_cells(examples.positions))
        texts = without_markup(pl.Series(plan.text, cells).cast(pl.String))
        terms = SharedTerms.of(Corpus.of(plan.people, plan.text), examples.positions)
        groups = [
            replace(
                group,
                keywords=_keywords(terms, headcount, own),
                central=_central(plan, examples, texts, own),
            )
            for group, own in zip(groups, members, strict=True)
        ]
    if len(groups) > 1:
        # Columns that describe the groups name one only if it stands out in them.
        plain = [cast(Label, g.name) if g.traits else ByNumber(g.number) for g in groups]
        names = _names([group.keywords for group in groups], plain)
        groups = [replace(group, name=name) for group, name in zip(groups, names, strict=True)]
    themes = _themes(groups, headcount, terms) if len(groups) > _MANY_GROUPS else []
    return replace(findings, groups=groups, themes=themes, text=plan.text)
