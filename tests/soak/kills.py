"""Kills the program, the collector or both, at random moments from the start to the summary."""
import contextlib
import math
import os
import random
import signal
import time
from pathlib import Path
from typing import NamedTuple

from harness import notes, state_of
from rounds import command_of
from seclusion import children_of, descendants
from trial import RECORDING, name_of_status, require

# Of several kinds. None has a child that would wait for ever for its killed parent.
COMMANDS = {
    "aborts", "busy_threads", "close_fds", "cross_thread_free", "cxx_new", "dlopen_loop",
    "exec_chain", "exec_unusual thread", "fork_threads", "fortran_jacobi", "loader_threads",
    "no_eintr", "raw_fork syscall", "shell_pipeline", "short_threads", "spawn", "stack_overflow",
    "static_binary", "stdin_filter", "thread_endings main-exits",
}
MODES = [
    "run",
    "run --rate 10000 --heap exact",
    "run --off-cpu -i 0.01",
    "run --limit-memory 4G --timeout 1h",
    "run --syscalls",
    "run --syscalls=%process,%file,futex",
    "check --error-exitcode=0",
    "check --error-exitcode=0 --guard --track-fds",
]
# How often each is drawn. The group lacks the tracer of system calls, which a scheduler kills too.
BLOWS = {
    ("program", signal.SIGKILL): 5,
    ("collector", signal.SIGKILL): 6,
    ("group", signal.SIGKILL): 3,
    ("whole tree", signal.SIGKILL): 3,
    ("collector", signal.SIGTERM): 1,
    ("group", signal.SIGTERM): 1,
}
OUR_NAMES = {"assay", "signal-witness", "syscall-tracer"}
FIRST_MOMENT = 0.001
MOST_TRIES_FOR_A_KILL = 5


class Kill(NamedTuple):
    case: tuple
    mode: str
    victim: str
    signal: signal.Signals
    lateness: float  # from 0, the first millisecond, to 1, the end of the summary
    is_logarithmic: bool  # so that the start, which is short and eventful, gets its share

    def delay(self, duration):
        if self.is_logarithmic:
            return FIRST_MOMENT * math.pow(duration / FIRST_MOMENT, self.lateness)
        return FIRST_MOMENT + duration * self.lateness


def draw(chance, cases):
    (blow,) = chance.choices(list(BLOWS), BLOWS.values())
    return Kill(chance.choice(cases), chance.choice(MODES), *blow, chance.random(),
                chance.random() < 1 / 3)


def start(trial, kill, programs):
    command, stdin = command_of(kill.case, programs)
    return trial.start("assay", *kill.mode.split(), "-o", RECORDING, "--", *command, stdin=stdin)


def program_under(collector):
    """Its pid, from its exec until its end."""
    for pid in children_of(collector):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text().strip() not in OUR_NAMES:
                return pid
    return None


def send(pid, number):
    """Only to a descendant: the handle keeps its number from passing to a stranger meanwhile."""
    with contextlib.suppress(ProcessLookupError):
        handle = os.pidfd_open(pid)
        try:
            if pid in descendants(os.getpid()):
                signal.pidfd_send_signal(handle, number)
        finally:
            os.close(handle)


def strike(kill, collector, program):
    if kill.victim == "group":
        os.killpg(collector, kill.signal)
    elif kill.victim == "collector":
        os.kill(collector, kill.signal)
    elif kill.victim == "program":
        send(program, kill.signal)
    else:
        os.killpg(collector, signal.SIGSTOP)
        for pid in reversed(descendants(os.getpid())):
            send(pid, kill.signal)
        os.killpg(collector, kill.signal)


def has_begun(trial):
    return any(path.stat().st_size for path in trial.recording.glob("*.assay"))


def check_output(trial, kill, program, outcome, alone):
    require(outcome.status in (-kill.signal, alone.status),
            f"{name_of_status(outcome.status)}: {outcome.stderr!r}")
    if (kill.victim, kill.signal) != ("collector", signal.SIGKILL):
        require(alone.stdout.startswith(outcome.stdout), f"changed output: {outcome.stdout!r}")
    elif program or outcome.stdout or has_begun(trial):
        require(outcome.stdout == alone.stdout, f"changed output: {outcome.stdout!r}")
        status = trial.orphans.get(program, alone.status)
        require(status == alone.status, f"without its collector: {name_of_status(status)}")


def check_recording(trial, kill, outcome):
    is_whole = kill.victim == "program"
    if not is_whole and not has_begun(trial):
        if any(trial.recording.glob("*.assay")):
            done = trial.run("assay", "report", RECORDING)
            require(done.status == 0 and "no intact record" in " ".join(done.stderr.split()),
                    f"an empty recording is not explained: {done!r}")
        return
    summary = trial.report("summary", may_be_torn=not is_whole)
    require("still-running" not in notes(summary), "the recording says that the job still runs")
    if is_whole:
        require("unfinished" not in notes(summary), "the recording has no end")
        signals = [ending["signal"] for ending in summary["endings"]]
        require(outcome.status != -kill.signal or kill.signal in signals,
                f"the recording lacks the kill: {summary['endings']}")
    if kill.mode.startswith("check"):
        trial.report("errors", may_be_torn=not is_whole)
    elif "--syscalls" in kill.mode:
        trial.report("syscalls", may_be_torn=not is_whole)


def try_kill(soak, trial, kill, programs, delay, alone):
    """Counts it, unless it came too late to end anything."""
    job = start(trial, kill, programs)
    time.sleep(delay)
    while not (program := program_under(job.pid)) and kill.victim == "program":
        if has_begun(trial) or state_of(job.pid) == "Z":
            break
        time.sleep(FIRST_MOMENT / 10)
    moment = ("while the program ran" if program else
              "after the program's end" if has_begun(trial) else "before the program's start")
    if program or kill.victim != "program":
        strike(kill, job.pid, program)
    outcome = trial.finish(job)
    if outcome.status == -kill.signal:
        for what in ("", f" by {kill.signal.name} to the {kill.victim}", f" {moment}",
                     f" under {kill.mode}"):
            soak.done[f"kills{what}"] += 1
    check_output(trial, kill, program, outcome, alone)
    check_recording(trial, kill, outcome)


def time_of_whole_run(trial, kill, programs):
    started = time.monotonic()
    trial.finish(start(trial, kill, programs))
    return time.monotonic() - started


def soak_kills(soak, outcomes, programs, count, seed):
    """The seed fixes what is killed, and how far into its run; the scheduler adds the rest."""
    chance = random.Random(seed)
    cases = [case for case in outcomes if case.command in COMMANDS]
    for number in range(1, MOST_TRIES_FOR_A_KILL * count + 1 if cases else 0):
        if soak.done["kills"] == count:
            return
        kill = draw(chance, cases)
        title = f"try {number}: {kill.mode} -- {kill.case.command}"
        duration = None
        with soak.trial(f"{title}, left alone") as trial:
            duration = time_of_whole_run(trial, kill, programs)
        if duration:
            delay = kill.delay(duration)
            title += f", {kill.signal.name} to the {kill.victim} at {1000 * delay:.1f} ms"
            with soak.trial(title) as trial:
                try_kill(soak, trial, kill, programs, delay, outcomes[kill.case])
        if number % 50 == 0:
            print(f"{soak.done['kills']} of {count} kills in {number} tries; "
                  f"{len(soak.failures)} failures so far", flush=True)
    if soak.done["kills"] < count:
        soak.fail(f"only {soak.done['kills']} of {count} kills came in time")
