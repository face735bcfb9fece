"""What sets each group apart: its most telling traits, and a name made from them."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from covey.analysis.findings import Profile, Trait
from covey.analysis.table_model import noise_last
from covey.kernels.tiles import Array
from covey.prepare.encoders import Feature
from covey.stats.disclosure import FEW_ROWS
from covey.stats.moments import Moments
from covey.wording import percent

# Judgements of what is worth saying, and of what fits in a table or a name.
_NOTABLE = 0.25  # standard deviations from the overall mean
_MOST_PROFILED = 30
_LONGEST_WORD = 30
_UNIT = re.compile(r"(?<=\S) [(\[][^()\[\]]*[)\]]$")


def deviations(scaled: Array, labels: Array, k: int) -> Array:
    """(k, f): each group's mean, in standard deviations from the overall mean."""
    every = Moments.of(scaled, noise_last(labels, k), k + 1)
    moments, pooled = every.first(k), every.pooled()
    sd = np.sqrt(pooled.squares / np.maximum(pooled.counts, 1))
    varies = sd > 1e-12 * np.abs(pooled.means)
    return (moments.counts > 0) * (moments.means - pooled.means) / np.where(varies, sd, np.inf)


@dataclass(frozen=True)
class Contrasts:
    """How the groups differ from the whole, feature by feature."""

    features: list[Feature]
    deviations: Array  # (k, f)
    means: Array  # (k, f), in the table's own units
    overall: Array  # (f,)
    fitted: bool

    @cached_property
    def _spreads(self) -> Array:
        """Differences worth showing: those between the groups, unless they are slight."""
        widest = np.fmax.reduce(np.abs(self.means - self.overall), axis=0, initial=0)
        return widest / np.clip(2 * np.abs(self.deviations).max(axis=0), 1e-3, 1)

    @cached_property
    def short_names(self) -> dict[str, str]:
        """Each column's name without a unit in brackets, unless that is what tells it apart."""
        bare = {f.column.name: _UNIT.sub("", f.column.name) for f in self.features}
        uses = Counter(bare.values())
        return {name: _short(name if uses[short] > 1 else short) for name, short in bare.items()}

    @cached_property
    def _readable(self) -> Array:
        """The positions of the features that mean something by themselves."""
        return np.flatnonzero([not feature.column.embedded for feature in self.features])

    def _by_size(self, figures: Array) -> list[int]:
        order = np.argsort(-figures[self._readable].round(9), kind="stable")
        return self._readable[order].tolist()

    def shown(self, at: int, mean: float, like: float | None = None) -> str:
        feature = self.features[at]
        if feature.level is None or np.isnan(mean):
            return feature.column.show(mean, float(self._spreads[at]), like)
        return percent(feature.share(mean))

    def telling(self, group: int, most: int, least: float = 0.0) -> list[int]:
        """Features of different columns, the most telling first; of a category, a usual level."""
        chosen: dict[str, int] = {}
        for at in self._by_size(np.abs(self.deviations[group])):
            column, deviation = self.features[at].column, self.deviations[group, at]
            if len(chosen) == most or abs(deviation) < least:
                break
            if (deviation >= 0 or not column.one_hot) and not np.isnan(self.means[group, at]):
                chosen.setdefault(column.name, at)
        return list(chosen.values())

    def trait(self, group: int, at: int) -> Trait:
        feature, value, overall = self.features[at], self.means[group, at], self.overall[at]
        if feature.level is None:
            like = max(abs(value), abs(overall))
            texts = self.shown(at, value, like), self.shown(at, overall, like)
        else:
            value, overall = feature.share(value), feature.share(overall)
            if value < overall and (other := feature.column.opposite(feature.level)):
                feature = Feature(feature.column, other)
                value, overall = 1 - value, 1 - overall
            texts = percent(value), percent(overall)
        name, level = feature.column.name, feature.level
        return Trait(name, level, float(value), float(overall), feature.label, *texts, self.fitted)

    def traits(self, group: int, most: int, least: float = 0.0) -> list[Trait]:
        return [self.trait(group, at) for at in self.telling(group, most, least)]

    def ranked(self, sizes: Array) -> list[int]:
        """The features, by the share of their variance that lies between groups."""
        return self._by_size(sizes @ np.square(self.deviations))

    def profile(self, sizes: Array) -> Profile:
        chosen = self.ranked(sizes)[:_MOST_PROFILED]
        largest = np.fmax.reduce(np.abs(self.means), axis=0, initial=0)
        return Profile(
            [self.features[at].label for at in chosen],
            self.deviations[:, chosen],
            [[self.shown(at, means[at], largest[at]) for at in chosen] for means in self.means],
            [self.shown(at, self.overall[at], largest[at]) for at in chosen],
        )


def _short(text: str) -> str:
    text = " ".join(text.split())
    return text if len(text) <= _LONGEST_WORD else text[: _LONGEST_WORD - 1].rstrip() + "\u2026"


def _phrase(contrasts: Contrasts, group: int, at: int) -> str:
    trait, deviation = contrasts.trait(group, at), float(contrasts.deviations[group, at])
    column = contrasts.short_names[trait.column]
    if trait.level is None:
        return f"{contrasts.features[at].column.adjective(deviation)} {column}"
    often = "often " * (trait.value < 0.75)
    if contrasts.features[at].column.levels == ("0", "1"):
        return f"{often}{'with' if trait.level == '1' else 'without'} {column}"
    return f"{column}: {often}{_short(trait.level)}"


def _name(contrasts: Contrasts, group: int, length: int) -> str:
    chosen = contrasts.telling(group, length, _NOTABLE)
    name = ", ".join(_phrase(contrasts, group, at) for at in chosen) or "near the average"
    # A column's name keeps its spelling.
    first = chosen and contrasts.short_names[contrasts.features[chosen[0]].column.name]
    return (
        name
        if first and name.startswith((first + " ", first + ":"))
        else name[0].upper() + name[1:]
    )


def _name_with_values(contrasts: Contrasts, group: int) -> str:
    return ", ".join(
        _phrase(contrasts, group, at)
        if trait.level
        else f"{contrasts.short_names[trait.column]} around {contrasts.shown(at, trait.value)}"
        for at in contrasts.telling(group, 2)
        for trait in [contrasts.trait(group, at)]
    )


def name_groups(contrasts: Contrasts, sizes: Array) -> list[str]:
    """Two traits each. Where names would be the same: a third, or values, or the group's number."""
    k = len(contrasts.deviations)
    if k == 1:
        return ["All rows"]
    names = [_name(contrasts, group, 2) for group in range(k)]
    renamers: list[Callable[[int, str], str]] = [
        lambda group, _: _name(contrasts, group, 3),
        lambda group, name: (
            _name_with_values(contrasts, group) or name if sizes[group] >= FEW_ROWS else name
        ),
        lambda group, name: f"{name} ({group})",
    ]
    for rename in renamers:
        uses = Counter(names)
        names = [rename(g, name) if uses[name] > 1 else name for g, name in enumerate(names)]
    return names
