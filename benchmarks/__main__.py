import argparse
import importlib
import math
import pkgutil
import re
import statistics

import benchmarks
from benchmarks import blas
from benchmarks.runner import Runner

_GOAL = 2
_NOTICED = 0.05  # seconds


def find_suites(shape_seed):
    """A module offers SUITES of cases for the runner, or REPORTS that print for themselves."""
    importlib.import_module("benchmarks.data").shape_seed = shape_seed
    suites, reports = {}, {}
    for found in pkgutil.iter_modules(benchmarks.__path__):
        if found.name != "__main__":
            module = importlib.import_module(f"benchmarks.{found.name}")
            suites |= getattr(module, "SUITES", {})
            reports |= getattr(module, "REPORTS", {})
    return suites, reports


def parse_arguments():
    """The suites' cases depend on --shapes, and the help on the suites."""
    first = argparse.ArgumentParser(add_help=False)
    first.add_argument(
        "--shapes", type=int, default=0, help="a seed that moves the cases' rows and columns"
    )
    suites, reports = find_suites(first.parse_known_args()[0].shapes)
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Each peer's time and loss are printed over covey's: above 1, covey is ahead.",
        parents=[first],
    )
    parser.add_argument("data", help="a folder laid out as docs/performance.md describes")
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(suites | reports)}; default all")
    parser.add_argument("--match", default="", help="only cases whose names match this pattern")
    parser.add_argument("--rounds", type=int, default=3)
    return parser.parse_args(), suites, reports


def run_suite(suite, cases, given):
    with Runner(given.data, given.rounds) as runner:
        matching = (case for case in cases if re.search(given.match, case.name))
        timings = {f"{suite}: {case.name}": runner.run(case) for case in matching}
        runner.print_libraries()
    timings = {name: timing for name, timing in timings.items() if not math.isnan(timing.ratio)}
    if ratios := [timing.ratio for timing in timings.values()]:
        worst, mean = min(ratios), statistics.geometric_mean(ratios)
        print(f"Against the fastest peer: {worst:.1f}x at worst, {mean:.1f}x geometric mean")
    return timings


def print_shortfalls(timings):
    short = sorted((t.ratio, t.seconds, name) for name, t in timings.items() if t.ratio < _GOAL)
    noticed = sum(ratio < 1 and seconds > _NOTICED for ratio, seconds, _ in short)
    print(f"== {len(short)} of {len(timings)} cases are under {_GOAL}x")
    print(f"In {noticed}, a peer is quicker and covey takes over {_NOTICED} s")
    for ratio, seconds, name in short:
        print(f"{ratio:.2f}x {seconds:8.3g} s {name}")


def main():
    blas.use_widest_kernels()
    given, suites, reports = parse_arguments()
    timings = {}
    for suite in given.suites or suites | reports:
        print(f"== {suite}", flush=True)
        if suite in reports:
            reports[suite](given.data)
            print(f"Libraries: {blas.loaded_libraries()}")
        else:
            timings |= run_suite(suite, suites[suite], given)
    print_shortfalls(timings)


if __name__ == "__main__":
    main()
