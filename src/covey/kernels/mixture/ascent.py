"""Iterations of EM in one call, since small data would spend its time in the interpreter."""

import math
from typing import NamedTuple

from covey.kernels.compiler import inlined, kernel
from covey.kernels.mixture.covariances import factorise, maximise
from covey.kernels.mixture.gaussians import Scratch, sweep
from covey.kernels.tiles import Array


class Ascent(NamedTuple):
    """Shapes are as in `gaussians` and `covariances`."""

    # The density that the next iteration starts from:
    constants: Array
    anchors: Array
    whiteners: Array
    # What the last one found:
    weights: Array
    means: Array
    covariances: Array
    # Working space:
    moments: Array
    work: Array
    log_peaks: Array
    thin: Array
    log_densities: Array
    no_labels: Array
    no_probabilities: Array


@inlined
def _clear(values: Array) -> None:
    for at in range(values.size):
        values.flat[at] = 0.0


@kernel
def ascend(
    rows: Array,
    weights: Array,
    per_weight: float,
    scratch: Scratch,
    state: Ascent,
    spherical: bool,
    added: float,
    floor: Array,
    tol: float,
    previous: float,
    climb: Array,
) -> tuple[int, bool]:
    """Iterate until the likelihood changes by less than `tol`, or its record in `climb` is full.

    Stops early at a covariance that may be below the floor. Gives up on an iteration that meets a
    missing value, an empty component or a far move, and leaves the density as it was before that.
    Returns how many iterations were made, and whether it gave up on another.
    """
    constants, anchors, whiteners = state.constants, state.anchors, state.whiteners
    for number in range(len(climb)):
        _clear(state.moments)
        _clear(state.covariances)
        climb[number], skipped = sweep(
            rows,
            weights,
            per_weight,
            constants,
            anchors,
            whiteners,
            anchors,
            scratch,
            state.moments,
            state.log_densities,
            state.no_labels,
            state.no_probabilities,
        )
        empty, far = maximise(
            state.moments,
            anchors,
            spherical,
            added,
            floor,
            state.weights,
            state.means,
            state.covariances,
        )
        if skipped or empty or far:
            return number, True
        if number + 1 == len(climb) or abs(climb[number] - previous) < tol:
            return number + 1, False
        _clear(whiteners)
        if factorise(state.covariances, floor, state.work, whiteners, state.log_peaks, state.thin):
            return number + 1, False
        previous = climb[number]
        for component in range(len(anchors)):
            log_peak = state.log_peaks[component % len(whiteners)]
            constants[component] = math.log(state.weights[component]) + log_peak
            for column in range(anchors.shape[1]):
                anchors[component, column] = state.means[component, column]
    return 0, True
