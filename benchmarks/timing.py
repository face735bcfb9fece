"""The stopwatch."""

import time


def quickest(function, *arguments, rounds=3):
    """The seconds that the quickest of a few calls took, and the last one's answer."""
    seconds = []
    for _ in range(rounds):
        start = time.perf_counter()
        answer = function(*arguments)
        seconds.append(time.perf_counter() - start)
    return min(seconds), answer
