"""Every awkward program, again and again, at the highest rate and with the exact heap."""
import time

from harness import notes
from trial import RECORDING, require, require_same

RECORD = ["assay", "run", "-q", "-o", RECORDING, "--rate", "10000", "--heap", "exact", "--"]


def command_of(case, programs):
    """Its words, and the file for its input or None."""
    name, *arguments = case.command.split()
    stdin = programs / f"{name}.in"
    return [programs / name, *arguments], stdin if stdin.exists() else None


def run_alone(soak, cases, programs):
    """{case: outcome}, for those that end as they should."""
    outcomes = {}
    for case in cases:
        with soak.trial(f"{case.command}, alone") as trial:
            command, stdin = command_of(case, programs)
            outcome = trial.run(*command, stdin=stdin)
            require(outcome.status == case.returncode, f"it fails by itself: {outcome!r}")
            outcomes[case] = outcome
    return outcomes


def record(trial, case, programs, alone):
    command, stdin = command_of(case, programs)
    require_same(trial.run(*RECORD, *command, stdin=stdin), alone)
    flat = trial.report("flat", "--metric", "allocated", "--limit", "0")
    require("unfinished" not in notes(flat), "the recording has no end")
    functions = {(row["function"] or "").split("::")[-1] for row in flat["rows"]}
    require(case.heap in functions | {"-"}, f"the recording lacks {case.heap}: {notes(flat)}")


def soak_rounds(soak, outcomes, programs, count):
    """Round by round, so that a soak that is cut short has covered all cases alike."""
    for number in range(1, count + 1):
        start = time.monotonic()
        for case, alone in outcomes.items():
            with soak.trial(f"{case.command}, round {number}") as trial:
                record(trial, case, programs, alone)
            soak.done["runs at 10,000 Hz with the exact heap"] += 1
        print(f"round {number} of {count}: {len(outcomes)} cases in "
              f"{time.monotonic() - start:.0f} s; {len(soak.failures)} failures so far", flush=True)
