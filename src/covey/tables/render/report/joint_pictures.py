"""The picture of each kind of joint column: a map of places, curves of a series, a cycle's dial."""

import math
from typing import Any

import matplotlib.dates
import numpy as np
from matplotlib.ticker import MaxNLocator, PercentFormatter

from covey.plot.canvas import LITERAL, caption, hide_top_and_right
from covey.plot.colours import FAINT_INK, INK, NO_CLUSTER
from covey.plot.marks import draw_centres
from covey.plot.places import draw_places
from covey.tables.columns.titles import name_in_words
from covey.tables.describe.findings import Findings
from covey.tables.describe.joint.curves import Curves
from covey.tables.describe.joint.cycles import Dial
from covey.tables.describe.joint.places import Atlas
from covey.tables.privacy import FEW_PEOPLE
from covey.tables.render.joint_notes import on_cycle
from covey.tables.render.report.drawing import Picture, draw_picture
from covey.tables.render.report.layout import group_colours
from covey.wording import capitalised, plural

# Judged by eye.
_MOST_GROUPS = 12  # that have a curve or an arc
_MOST_STACKED = 4  # curves, one below the other
_CURVE_INCHES = 1.15
_TITLE_LETTERS = 64  # across the whole picture


def _shown_groups(values: Any) -> list[int]:
    """Return the first groups whose figures (k, ...) are known and have not been withheld."""
    return [at for at, own in enumerate(values) if np.isfinite(own).all()][:_MOST_GROUPS]


def _left_out(shown: list[int], findings: Findings[str]) -> str:
    if len(shown) == findings.k:
        return ""
    if len(shown) == _MOST_GROUPS:
        return f" Only {_MOST_GROUPS} of the groups are drawn."
    return f" A group of fewer than {FEW_PEOPLE} {plural(findings.noun)} is not drawn."


def atlas_picture(atlas: Atlas, findings: Findings[str]) -> Picture | None:
    dots = atlas.rows or atlas.pooled
    if not len(dots.labels):
        return None
    nouns = plural(findings.noun)

    def draw(ax: Any) -> str:
        shape = draw_places(ax, dots.places, dots.labels, atlas.centres, group_colours(findings))
        ax.figure.set_figheight(0.9 * shape * ax.figure.get_figwidth() + 0.3)
        opening = f"{capitalised(atlas.title)}. " if atlas.title else ""
        if atlas.rows:
            return f"{opening}Each dot is one {findings.noun}, coloured by its group."
        noise = " Those in no group are not drawn." if findings.noise else ""
        return (
            f"{opening}Each dot lies amid {FEW_PEOPLE} or more neighbouring {nouns} of one group, "
            f"so that the place of none is given away.{noise}"
        )

    return draw_picture(f"A map of where the groups of {nouns} lie.", 4.2, draw)


def _label_periods(ax: Any, curves: Curves, most_ticks: int) -> None:
    if curves.days:
        locator = matplotlib.dates.AutoDateLocator(
            minticks=most_ticks // 2 + 1, maxticks=most_ticks + 2
        )  # type: ignore[no-untyped-call]
        ax.xaxis.set_major_locator(locator)
        ax.xaxis.set_major_formatter(matplotlib.dates.ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return
    labels = [caption(period, 12) for period in curves.periods]
    most_ticks = min(2 * most_ticks, 9 * most_ticks // (max(map(len, labels)) + 2))
    ticks = range(0, len(labels), math.ceil(len(labels) / most_ticks))
    ax.set_xticks(ticks, [labels[at] for at in ticks], **LITERAL)


def _draw_curve(ax: Any, curves: Curves, group: int, colour: str) -> None:
    times = curves.days or range(len(curves.periods))
    ax.fill_between(times, curves.lows[group], curves.highs[group], color=colour, alpha=0.25, lw=0)
    ax.plot(times, curves.means[-1], color=NO_CLUSTER, linewidth=0.9)
    ax.plot(times, curves.means[group], color=colour, linewidth=1.4)
    ax.margins(x=0)
    ax.yaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 5, 10]))
    if not curves.signed:
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
    ax.tick_params(labelsize=8, colors=FAINT_INK)
    hide_top_and_right(ax)


def curves_picture(curves: Curves, findings: Findings[str]) -> Picture | None:
    shown = _shown_groups(curves.means[:-1])
    if not shown:
        return None
    across = 1 if len(shown) <= _MOST_STACKED else 2
    down = math.ceil(len(shown) / across)
    colours = group_colours(findings)
    noun = findings.noun

    def draw(whole: Any) -> str:
        figure = whole.figure
        whole.remove()
        axes = np.ravel(figure.subplots(down, across, sharex=True, sharey=True))
        for ax, group in zip(axes, shown, strict=False):
            _draw_curve(ax, curves, group, colours[group])
            title = caption(f"{group}  {findings.groups[group].name}", _TITLE_LETTERS // across + 4)
            ax.set_title(title, loc="left", size=9, color=INK, pad=3, **LITERAL)
            _label_periods(ax, curves, 6 // across)
        if len(axes) > len(shown):
            axes[-1].remove()
            axes[-1 - across].tick_params(labelbottom=True)
        unit = "in standard deviations from" if curves.signed else "as a share of"
        what = capitalised(name_in_words(curves.title)) if curves.title else "Each period"
        return (
            f"{what}, {unit} each {noun}'s own average. The line is the group's mean, half of its "
            f"{plural(noun)} lie in the band, and grey is the mean of all."
        ) + _left_out(shown, findings)

    return draw_picture("The curve of each group.", 0.35 + _CURVE_INCHES * down, draw)


def _on_dial(values: Any, period: float, radius: float) -> Any:
    """Return points (n, 2) that run clockwise from the top, as on a compass or a clock."""
    angles = np.atleast_1d(values) * math.tau / period
    return radius * np.column_stack([np.sin(angles), np.cos(angles)])


def dial_picture(dial: Dial, findings: Findings[str]) -> Picture | None:
    shown = _shown_groups(dial.means)
    if not shown:
        return None
    colours = group_colours(findings)
    period = dial.period
    n_marks = int(period) if period in (7, 12) else 8

    def draw(ax: Any) -> str:
        for mark in np.arange(1, n_marks + 1) * period / n_marks:
            (end,) = _on_dial(mark, period, 1)
            ax.plot([0, end[0]], [0, end[1]], color="#e8e8e8", linewidth=0.6)
            words = f"{mark:g}" if n_marks == period else on_cycle(mark, period)
            ax.text(*(1.17 * end), words, ha="center", va="center", size=8, color=FAINT_INK)
        ax.plot(*_on_dial(np.linspace(0, period, 181), period, 1).T, color="#d0d0d0", linewidth=0.8)
        centres = np.full((findings.k, 2), np.nan)
        radii = 0.88 - min(0.14, 0.7 / len(shown)) * np.arange(len(shown))
        for group, radius in zip(shown, radii, strict=True):
            arc = _on_dial(np.linspace(dial.starts[group], dial.ends[group], 60), period, radius)
            ax.plot(*arc.T, color=colours[group], linewidth=6, alpha=0.6, solid_capstyle="round")
            centres[group] = _on_dial(dial.means[group], period, radius)[0]
        draw_centres(ax, centres, colours, small=True)
        ax.set(xlim=(-1.3, 1.3), ylim=(-1.25, 1.25), aspect="equal")
        ax.set_axis_off()
        return (
            f"{capitalised(dial.title)}. Each number stands at its group's average, and half of "
            f"the group lies on its arc."
        ) + _left_out(shown, findings)

    return draw_picture(f"Where each group lies on the circle of {dial.title}.", 3.2, draw)
