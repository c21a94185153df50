"""Measures what Assay costs, and says whether each limit is met. Use an otherwise idle machine."""
import argparse
import os
import sys
import tempfile
from pathlib import Path

from cases import Case, all_cases
from trials import CommandFailed, Figure, Skipped
from verdict import RISK, UNDECIDED, Estimate, estimate, looks


def run_trial(case: Case, number: int) -> dict[Figure, float]:
    """In a new folder, so that no trial meets the recordings of another."""
    with tempfile.TemporaryDirectory(prefix="assay-bench-") as folder:
        os.chdir(folder)
        try:
            return case.trial(number)
        finally:
            os.chdir("/")


def measure(case: Case, cap: int) -> tuple[int, dict[Figure, Estimate]]:
    """Adds trials until every limit is decided or the cap is reached."""
    if not case.is_slow:
        run_trial(case, 0)  # fills the file cache
    results: list[dict[Figure, float]] = []
    schedule = looks(cap)
    for count in schedule:
        results += [run_trial(case, number) for number in range(len(results), count)]
        estimates = {
            figure: estimate([result[figure] for result in results], RISK / len(schedule))
            for figure in results[0]
        }
        verdicts = [estimates[figure].verdict(limit) for figure, limit in case.limits.items()]
        if UNDECIDED not in verdicts:
            break
    return len(results), estimates


def report(name: str, case: Case, cap: int) -> None:
    print(f"\n{name}: {case.title}", flush=True)
    try:
        count, estimates = measure(case, cap)
    except Skipped as reason:
        print(f"  skipped: {reason}", flush=True)
        return
    for figure, found in estimates.items():
        median, low, high = map(figure.show, found)
        line = f"  {figure.label:<29}{median:>10}  {f'[{low}, {high}]':<26}"
        if figure in case.limits:
            limit = case.limits[figure]
            print(f"{line}limit {figure.show(limit)}: {found.verdict(limit)}")
        elif figure in (Figure.BASELINE, *case.parts):
            print(line.rstrip())
    print(f"  {count} trials, of at most {cap}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="bench", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CASE", help="default: all but the slow ones")
    parser.add_argument("--build", type=Path, default="build", help="as left by `make bench`")
    parser.add_argument("--cap", type=int, help="the most trials for a case; default: its own")
    options = parser.parse_args()
    cases = all_cases(options.build.resolve())
    for name in options.names:
        if name not in cases:
            parser.error(f"there is no case {name!r}; choose from: {', '.join(cases)}")
    if options.cap is not None and options.cap < 1:
        parser.error("--cap must be at least 1")

    print(f"Medians, with distribution-free {1 - RISK:.0%} confidence intervals that allow for")
    print("stopping early. A timing trial is one pair of runs; their order alternates.")
    try:
        for name in options.names or [name for name in cases if not cases[name].is_slow]:
            report(name, cases[name], options.cap or cases[name].cap)
    except (CommandFailed, OSError) as error:
        sys.exit(f"bench: {error}")


if __name__ == "__main__":
    main()
