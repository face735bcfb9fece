"""Latent classes on generated surveys, each library with its defaults."""

import functools
import warnings

import numpy as np

from benchmarks.runner import Case

# Rows, questions, answers to each, classes.
SURVEYS = [
    (500, 8, 2, 3),
    (4_000, 20, 5, 4),
    (4_000, 40, 2, 10),
    (20_000, 12, 4, 6),
    (100_000, 20, 5, 5),
]


def survey(n, questions, answers, k, folder=None):
    generator = np.random.default_rng(0)
    classes = generator.choice(k, n, p=generator.dirichlet(np.full(k, 5)))
    chances = generator.dirichlet(np.ones(answers), (k, questions)).cumsum(axis=2)
    return (generator.random((n, questions, 1)) > chances[classes, :, :-1]).sum(axis=2)


def with_covey(rows, seed, k):
    from covey import LatentClass

    return LatentClass(k, random_state=seed).fit(rows)


def with_stepmix(rows, seed, k, **options):
    """Labels are timed too, since covey's `fit` always computes them."""
    from stepmix.stepmix import StepMix

    kind = "binary" if np.asarray(rows).max() == 1 else "categorical"
    model = StepMix(k, measurement=kind, random_state=seed, verbose=0, progress_bar=0, **options)
    with warnings.catch_warnings(action="ignore"):
        model.fit(rows).predict(rows)
    return model


def perplexity(rows, model):
    """One over the geometric mean likelihood."""
    return np.exp(-model.score(rows))


CONTENDERS = {
    "covey": with_covey,
    "StepMix": with_stepmix,
    "StepMix at covey's tolerance": functools.partial(with_stepmix, abs_tol=1e-5),
}
SUITES = {
    "latent-class": [
        Case(
            f"survey {n:,} x {questions}, {answers} answers, k={k}",
            functools.partial(survey, n, questions, answers, k),
            CONTENDERS,
            perplexity,
            {"k": k},
        )
        for n, questions, answers, k in SURVEYS
    ]
}
