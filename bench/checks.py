"""What `assay check` costs: against memcheck, and as the heap grows."""
import json
import subprocess

from trials import Command, Figure, Trial, paired, timed


def checker(assay: str) -> Command:
    """What a workload leaks must not end the case."""
    return [assay, "check", "--error-exitcode", "0"]


def against_memcheck(assay: str, launcher: Command, program: Command) -> Trial:
    """Memcheck runs as it does by default, but for the stacks of leaks, which both then print."""
    return paired([*launcher, "valgrind", "--leak-check=full", *program],
                  [*launcher, *checker(assay), "--", *program])


def scan_seconds(assay: str, program: str, blocks: int) -> float:
    """By the checker's own clock, since the program's allocations take far longer."""
    timed([*checker(assay), "-q", "-o", "recording", "--force", "--", program, str(blocks)])
    view = subprocess.check_output([assay, "report", "--view", "errors", "--json", "recording"])
    return float(json.loads(view)["leak_search_ns"]) / 1e9


def scan_scaling(assay: str, program: str, few: int, many: int) -> Trial:
    def trial(number: int) -> dict[Figure, float]:
        order = (many, few) if number % 2 else (few, many)
        seconds = {blocks: scan_seconds(assay, program, blocks) for blocks in order}
        return {Figure.BASELINE: seconds[few], Figure.SCAN: seconds[many] / seconds[few]}

    return trial
