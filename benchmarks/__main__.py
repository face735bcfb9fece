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

blas.use_widest_kernels()

# A module offers SUITES of cases for the runner, or REPORTS that print for themselves.
SUITES, REPORTS = {}, {}
for found in pkgutil.iter_modules(benchmarks.__path__):
    if found.name != "__main__":
        module = importlib.import_module(f"benchmarks.{found.name}")
        SUITES |= getattr(module, "SUITES", {})
        REPORTS |= getattr(module, "REPORTS", {})


def main():
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description="Each peer's time and loss are printed over covey's: above 1, covey is ahead.",
    )
    parser.add_argument("data", help="a folder laid out as docs/performance.md describes")
    parser.add_argument("suites", nargs="*", help=f"of {', '.join(SUITES | REPORTS)}; default all")
    parser.add_argument("--match", default="", help="only cases whose names match this pattern")
    parser.add_argument("--rounds", type=int, default=3)
    given = parser.parse_args()
    ratios = {}
    for suite in given.suites or SUITES | REPORTS:
        print(f"== {suite}", flush=True)
        if suite in REPORTS:
            REPORTS[suite](given.data)
            print(f"Libraries: {blas.loaded_libraries()}")
            continue
        cases = [case for case in SUITES[suite] if re.search(given.match, case.name)]
        with Runner(given.data, given.rounds) as runner:
            found = {f"{suite}: {case.name}": runner.run(case) for case in cases}
            runner.print_libraries()
        found = {name: ratio for name, ratio in found.items() if not math.isnan(ratio)}
        if found:
            worst, mean = min(found.values()), statistics.geometric_mean(found.values())
            print(f"Against the fastest peer: {worst:.1f}x at worst, {mean:.1f}x geometric mean")
        ratios |= found
    short = sorted((ratio, name) for name, ratio in ratios.items() if ratio < _GOAL)
    print(f"== {len(short)} of {len(ratios)} cases are under {_GOAL}x")
    for ratio, name in short:
        print(f"{ratio:.2f}x {name}")


if __name__ == "__main__":
    main()
