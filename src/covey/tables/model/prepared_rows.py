"""A table's prepared rows as a source to fit on, and the options that suit them."""

import functools
import operator
from dataclasses import replace

import numpy as np

from covey.engine.arrays import Array
from covey.engine.methods.options import FitContext, FitOptions
from covey.engine.selection.settings import SETTINGS
from covey.engine.sources.base import Source
from covey.engine.sources.globe import EARTH_RADIUS_KM, arc_to_chord
from covey.engine.sources.sphere import at_unit_length
from covey.engine.stats.ties import merge_equal_directions
from covey.errors import InputError
from covey.tables.columns.joint.place import PlaceEncoder
from covey.tables.columns.joint.series import SeriesEncoder
from covey.tables.columns.plan import Plan
from covey.tables.columns.preparation import Preparation
from covey.tables.columns.row_weights import weights_in
from covey.tables.option_values import Kilometres
from covey.tables.read.column_types import TypedBatch
from covey.tables.read.typed_rows import Transform
from covey.wording import counted, option

# Stretching a column hardly changes a fit of these methods.
SCALE_FREE = ("gaussian-mixture", "latent-class")
_USUAL_K = 8  # centres that blocks are sized for when their number is not known; a judgement
_WEIGHT_BYTES = 16  # for each row: its weight, and the copy that its part of the source takes


def _batch_weights(name: str, placing: Preparation | None, batch: TypedBatch) -> list[Array]:
    weights = weights_in(name, batch)
    return [weights[placing.placed(placing.encoding(batch))[0]] if placing else weights]


def _row_weights(plan: Plan, name: str, placed_only: bool, k: int) -> Array:
    """One pass. The weights are held in memory, even if the rows are not."""
    profile, encoding = plan.profile, plan.preparation.encoding
    otherwise = f"leave {option('row_weight')} out"
    profile.resources.budget.require_room(_WEIGHT_BYTES * profile.n_rows, "Weighting", otherwise)
    rows = profile.rows([name, *encoding.names * placed_only], len(encoding.features))
    work = functools.partial(_batch_weights, name, plan.preparation if placed_only else None)
    weights = np.concatenate(rows.reduce(work, operator.iadd))
    if (count := int(np.count_nonzero(weights))) < k:
        raise InputError(
            f"{profile.table.name} has {counted(count, 'row')} with a weight above 0, "
            f"too few for {counted(k, 'cluster')}."
        )
    return weights


def prepared_source(plan: Plan, k: int | None) -> Source:
    """The rows that are complete enough to be fitted on."""
    preparation, profile = plan.preparation, plan.profile
    columns = preparation.encoding.columns
    names = preparation.encoding.names
    typed = profile.rows(names, len(preparation.encoding.features))
    transform: Transform | None = preparation.every_row
    lengths = None
    incomplete = sum(
        not column.unchanged or profile.ranges[column.name].missing > 0 for column in columns
    )
    # Numbers used as given are never filled in or left out: the source names a missing one.
    if preparation.directional or (preparation.scaling and incomplete > len(columns) // 2):
        transform = preparation.placeable_rows
        # Counting the rows takes as long as making them, so they are kept if two copies fit.
        if not typed.streams(2 * len(preparation.names), preparation.dtype):
            typed = typed.transformed(transform, preparation.names)
            transform = None
            lengths = [span.n_rows for span in typed.ranges]
        else:
            lengths = typed.lengths_after(transform)
    rows = profile.n_rows if lengths is None else sum(lengths)
    if rows < (k or 1):
        complete = "" if rows == profile.n_rows else " with enough values"
        raise InputError(
            f"{profile.table.name} has {counted(rows, 'row')}{complete}, "
            f"too few for {counted(k or 1, 'cluster')}."
        )
    weights = None
    if plan.row_weight:
        weights = _row_weights(plan, plan.row_weight, lengths is not None, k or 1)
    source = typed.source(
        k or _USUAL_K, weights, transform, preparation.names, lengths, preparation.dtype
    )
    source.circles = preparation.circles
    # Clipping bounds how far off a row can be, so a uniform sample misses none that matters.
    # Nor is any row far off among those of length 1.
    bounded = preparation.scaling or preparation.directional
    sampled = profile.sample.num_rows < profile.n_rows
    if bounded and sampled and weights is None and not source.in_memory:
        source.fair_sample = preparation.placeable_rows(profile.typed_sample)
    return source


def _require_directions(plan: Plan, k: int) -> None:
    """Rows that point the same way differ in their last digits, which a method would split by."""
    profile = plan.profile
    if profile.sample.num_rows < profile.n_rows:
        return
    unit_rows, lengths = at_unit_length(plan.preparation.placeable_rows(profile.typed_sample))
    count = len(np.unique(merge_equal_directions(unit_rows), axis=0))
    if count < k and lengths.all():  # The fit names a row that has no direction.
        raise InputError(
            f"The rows of {profile.table.name} point in {counted(count, 'direction')}, "
            f"too few for {counted(k, 'cluster')} by the cosine distance."
        )


def _as_fitted(name: str, km: Kilometres, plan: Plan) -> float:
    """Return a length on the globe as a distance between the prepared rows."""
    preparation = plan.preparation
    columns = preparation.encoding.columns
    places = [
        each for each in (*columns, *plan.describing.columns) if isinstance(each, PlaceEncoder)
    ]
    if not places or preparation.scaling is None:
        raise InputError(
            f"{option(name)} can be a length only for places, and none is fitted on. "
            f"Name their columns, as in {option('role', 'y=latitude,x=longitude')}."
        )
    if columns != (places[0],) or preparation.projection:
        alone = option("columns", ",".join(part.name for part in places[0].parts))
        raise InputError(
            f"{option(name)} can be a length only if rows are compared by their places alone. "
            f"Give {alone}, and no {option('pca')}."
        )
    chord = EARTH_RADIUS_KM * arc_to_chord(km / EARTH_RADIUS_KM)
    return float(chord / preparation.scaling.scalers[0].scale)


def with_radii_as_fitted(options: FitOptions, plan: Plan) -> FitOptions:
    """Return the options with any radius in km put in the units of the prepared rows."""
    parameters = {
        name: _as_fitted(name, value, plan) if isinstance(value, Kilometres) else value
        for name, value in options.parameters.items()
    }
    return replace(options, parameters=parameters)


def intermittent_series(plan: Plan) -> list[SeriesEncoder]:
    """Return the fitted series that are mostly zeros, as the purchases of rare customers are."""
    return [
        column
        for column in plan.preparation.encoding.columns
        if isinstance(column, SeriesEncoder)
        if column.share_of_zeros(plan.profile.typed_sample) > 1 / 2
    ]


def _with_limit_for_zeros(options: FitOptions, plan: Plan) -> FitOptions:
    """Allow an intermittent series a group for each period, and one for the steady rows.

    Rows that are active in the same few periods lie close together, with empty space around them.
    So each mix of periods would pass for a group of its own.
    """
    if not options.automatic or options.k_max or options.k_min or options.min_size:
        return options
    n_periods = sum(series.width for series in intermittent_series(plan))
    if not 0 < n_periods < SETTINGS.most_groups:
        return options
    return replace(options, k_max=n_periods + 1)


def options_for_table(options: FitOptions, plan: Plan) -> FitOptions:
    """Texts and vectors are compared by cosine, unless the user or the method rules it out."""
    preparation, method = plan.preparation, options.registration
    if plan.row_weight and not method.weights:
        raise InputError(f"{method.name} cannot weight the rows. Leave {option('row_weight')} out.")
    if method.name in SCALE_FREE and {*plan.given_weights.values()} - {1}:
        raise InputError(
            f"{method.name} fits each column's spread itself, so it takes no weight but 0 or 1."
        )
    if options.metric == "cosine" and options.k and not preparation.directional:
        _require_directions(plan, options.k)
    cosine = preparation.directional and "cosine" in options.registration.metrics
    metric = options.metric or ("cosine" if cosine and not preparation.projection else None)
    options = _with_limit_for_zeros(options, plan)
    return replace(with_radii_as_fitted(options, plan), metric=metric)


def context_for_table(plan: Plan) -> FitContext:
    """Return what the engine must know about the table's prepared rows."""
    return FitContext(plan.preparation.discrete)
