"""From a mixture's moments to its covariances, and from those to whiteners.

Shapes are as in `sweep`; `covariances` is (k, d, d) or (k, 1, d), with k = 1 if shared.
"""

import math
from typing import Any

from covey.engine.arrays import Array
from covey.engine.kernels.compiler import inlined, kernel, routine
from covey.engine.kernels.simd import DOUBLES, doubles, fma, load, load_doubles, store, total

# Float64 cannot factorise a covariance much thinner than this share of its own diagonal.
THINNEST = 1e-12
_FARTHEST = 1e7  # a mean's squared move, in variances, that cancels 7 of a variance's 16 digits


@inlined
def dot(left: Array, i: Any, right: Array, j: Any, count: int) -> float:
    """Of the first `count` values of two rows, each named by a tuple of indices."""
    terms = doubles(0.0)
    for at in range(0, count, DOUBLES):
        values = load_doubles(left, i + (at,), count - at)  # noqa: RUF005
        terms = fma(values, load_doubles(right, j + (at,), count - at), terms)  # noqa: RUF005
    return total(terms)


@routine
def invert_factor(matrix: Array, size: int, inverses: Array, number: int) -> float:
    """Overwrite the lower triangle of `matrix` with its Cholesky factor, and invert that.

    Returns the log determinant of inverses[number], which is not finite if there is no factor.
    """
    log_determinant = 0.0
    for i in range(size):
        for j in range(i):
            rest = matrix[i, j] - dot(matrix, (i,), matrix, (j,), j)
            matrix[i, j] = rest * inverses[number, j, j]
        scale = 1 / math.sqrt(matrix[i, i] - dot(matrix, (i,), matrix, (i,), i))
        for at in range(0, i + 1, DOUBLES):
            terms = doubles(0.0)
            for j in range(at, i):
                terms = fma(load(inverses, (number, j, at)), matrix[i, j], terms)
            store(inverses, (number, i, at), terms * -scale)
        inverses[number, i, i] = scale
        log_determinant += math.log(scale)
    return log_determinant


@kernel
def factorise(
    covariances: Array, floor: Array, work: Array, whiteners: Array, log_peaks: Array, thin: Array
) -> int:
    """Fill `whiteners`, which start as zeros, and the log density at each mean.

    Marks in `thin`, and counts, the covariances that might be below the floor (d,) in some
    direction, judged by the trace of floor x precision. `work` is (d, d).
    """
    columns, count = covariances.shape[2], 0
    for own in range(len(covariances)):
        log_peak, trace = -0.5 * math.log(2 * math.pi) * columns, 0.0
        if whiteners.shape[1] == 1:
            for j in range(columns):
                whiteners[own, 0, j] = 1 / math.sqrt(covariances[own, 0, j])
                log_peak += math.log(whiteners[own, 0, j])
        else:
            for i in range(columns):
                for j in range(i + 1):
                    work[i, j] = covariances[own, i, j]
            log_peak += invert_factor(work, columns, whiteners, own)
            for i in range(columns):
                least = THINNEST * covariances[own, i, i]
                work[0, i] = least if least > floor[i] else floor[i]
                for j in range(i + 1):
                    trace += whiteners[own, i, j] * work[0, j] * whiteners[own, i, j]
        log_peaks[own], thin[own] = log_peak, not trace <= 1
        count += thin[own]
    return count


@kernel
def maximise(
    moments: Array,
    anchors: Array,
    spherical: bool,
    added: float,
    floor: Array,
    weights: Array,
    means: Array,
    covariances: Array,
) -> tuple[int, bool]:
    """Fill the likeliest `weights`, `means` and `covariances`, which start as zeros.

    Variances get `added`, and diagonal covariances are raised to `floor`. Returns how many
    components have no weight, and whether a mean is too far from its anchor to trust the result.
    """
    (k, columns), diagonal = anchors.shape, moments.shape[1] == 3
    whole, empty, far = 0.0, 0, False
    for component in range(k):
        whole += moments[component, -1, 0]
    for component in range(k):
        weight, own = moments[component, -1, 0], component if len(covariances) > 1 else 0
        weights[component] = weight / whole
        empty += not weight > 0
        per_weight = 1 / weight if weight > 0 else 0.0
        scale = per_weight if len(covariances) > 1 else 1 / whole
        for i in range(columns):
            move, row = moments[component, 0, i] * per_weight, 0 if diagonal else i
            means[component, i] = anchors[component, i] + move
            for j in range(i if diagonal else 0, i + 1):
                products = moments[component, 1 + row, j] - move * moments[component, 0, j]
                covariances[own, row, j] += products * scale
            variance = moments[component, 1 + row, i] * per_weight - move * move
            far |= move * move > _FARTHEST * (variance + added + floor[i])
    for own in range(len(covariances)):
        average = 0.0
        for i in range(columns):
            average += covariances[own, 0, i] / columns
        for i in range(columns):
            if diagonal:
                variance = average if spherical else covariances[own, 0, i]
                covariances[own, 0, i] = (variance if variance > floor[i] else floor[i]) + added
            else:
                covariances[own, i, i] += added
                for j in range(i):
                    covariances[own, j, i] = covariances[own, i, j]
    return empty, far
