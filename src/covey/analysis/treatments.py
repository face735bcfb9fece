"""An account of every column: its role, and what was filled, logged or clipped in it."""

from collections.abc import Iterator

import numpy as np

from covey.analysis.findings import ColumnUse, amount
from covey.analysis.totals import Totals
from covey.io.survey import Survey
from covey.prepare.features import Column
from covey.prepare.planning import Plan
from covey.prepare.roles import number_text
from covey.prepare.scaling import Recipe, Scaling
from covey.wording import counted


def misread(survey: Survey, name: str) -> Iterator[str]:
    if (misfits := survey.misfits(name)).count:
        cells = counted(misfits.count, "cell")
        yield f"{cells} without a number taken as missing, such as {misfits.first}"


def _reading(survey: Survey, column: Column) -> Iterator[str]:
    yield from misread(survey, column.name)
    holed = column.plain and survey.ranges[column.name].missing
    if holed and np.isinf(survey.sampled([column.name])).any():
        yield "infinite values taken as missing"
    if column.sentinel is not None:
        yield f"{number_text(column.sentinel)} taken as missing: it stands apart, as such codes do"


def _filling(column: Column, recipe: Recipe, scaling: Scaling) -> str:
    if column.role == "category":
        return "given no level"
    if column.role == "flag":
        return f"filled with {column.levels[recipe.fill > recipe.low]}"
    if scaling.donors is not None:
        return "filled from similar rows"
    return f"filled with the median, {amount(column, recipe.original(recipe.fill), recipe.scale)}"


def _treatment(plan: Plan, totals: Totals, at: int) -> Iterator[str]:
    preparation, survey = plan.preparation, plan.survey
    column, first = preparation.encoding.columns[at], preparation.encoding.firsts[at]
    yield from _reading(survey, column)
    if preparation.scaling is None:
        return

    def how_many(count: int) -> str:
        if totals.rows == survey.n_rows:
            return f"{count:,}"
        return f"about {float(f'{count * survey.n_rows / totals.rows:.2g}'):,.0f}"

    recipe = preparation.scaling.recipes[first]
    filling = _filling(column, recipe, preparation.scaling)
    if missing := totals.missing[at]:
        yield f"{how_many(missing)} missing, {filling}"
    elif totals.rows < survey.n_rows and column.plain and survey.ranges[column.name].missing:
        yield f"{survey.ranges[column.name].missing:,} missing, {filling}"
    if recipe.offset is not None:
        yield "logged, being skewed"
    if clipped := totals.clipped[first]:
        low, high = recipe.original(recipe.low), recipe.original(recipe.high)
        extent = survey.ranges[column.name]
        sides = [f"below {amount(column, low, high - low)}"] * (
            extent.low < low and extent.low != column.sentinel
        )
        sides += [f"above {amount(column, high, high - low)}"] * (
            extent.high > high and extent.high != column.sentinel
        )
        yield f"{how_many(clipped)} clipped, being {' or '.join(sides) or 'far off'}"
    if column.rare:
        yield f"{counted(len(column.rare), 'rare level')} pooled"


def column_uses(plan: Plan, totals: Totals) -> list[ColumnUse]:
    fitted = plan.preparation.encoding.names
    treatments = {name: list(_treatment(plan, totals, at)) for at, name in enumerate(fitted)}
    held_out = {
        column.name: list(_reading(plan.survey, column)) for column in plan.outcomes.columns
    }
    return [
        ColumnUse(
            name,
            role.name,
            name in treatments,
            role.reason,
            treatments.get(name) or held_out.get(name, []),
        )
        for name, role in plan.roles.items()
    ]
