"""A day's recording stays small, and reads back whole."""
from trial import RECORDING, require

STACKS = 2000
DAY_NS = 24 * 3600 * 10**9
MOST_BYTES_FOR_A_THREAD = 20e6


def soak_day(soak, generator):
    for threads in (1, 4):
        with soak.trial(f"a day of {threads} threads") as trial:
            made = trial.run(generator, STACKS, threads, RECORDING)
            require(made.status == 0, made.stderr)
            size = sum(path.stat().st_size for path in trial.recording.iterdir()) / threads
            print(f"a day of {STACKS} stacks, threads: {threads}; {size / 1e6:.1f} MB for each",
                  flush=True)
            require(size < MOST_BYTES_FOR_A_THREAD, f"{size:.0f} bytes for each thread")
            total = trial.report("flat", "--metric", "cpu")["total"]
            require(total == threads * DAY_NS, f"it holds {total} ns of CPU time")
            count = len(trial.work.stacks("--metric", "cpu", of=RECORDING))
            require(count == STACKS, f"it holds {count} stacks")
        soak.done["generated days"] += 1
