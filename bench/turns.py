"""Times two jobs that take short turns on the machine.

A shared machine changes its speed from second to second, by far more than the effect that is looked
for. With turns of 50 ms both jobs meet the same changes. What stopping and continuing costs the
collector counts against Assay, as do its timers, which run on during the other job's turns.
"""
import contextlib
import os
import select
import signal
import subprocess
import tempfile
import time
from collections.abc import Iterable
from pathlib import Path

from trials import Command, CommandFailed, Figure, Trial

TURN_SECONDS = 0.05


def signal_tree(pid: int, number: int) -> list[int]:
    """Parents first, so that none forks behind our back. Returns those that it reached."""
    reached = [pid]
    for parent in reached:
        with contextlib.suppress(OSError):
            os.kill(parent, number)
            for thread in Path(f"/proc/{parent}/task").iterdir():
                reached += map(int, (thread / "children").read_text().split())
    return reached


def send(pids: Iterable[int], number: int) -> None:
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Job:
    def __init__(self, command: Command) -> None:
        self.command = command
        self.stderr = tempfile.TemporaryFile()
        self.process: subprocess.Popen[bytes] | None = None
        self.members: list[int] = []
        self.seconds = 0.0
        self.last_output = 0.0
        self.ended = False

    def resume(self) -> int:
        """Returns the job's stdout."""
        if not self.process:
            self.process = subprocess.Popen(
                self.command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=self.stderr
            )
        send(reversed(self.members), signal.SIGCONT)
        assert self.process.stdout
        return self.process.stdout.fileno()

    def take_turn(self) -> None:
        start = time.perf_counter()
        stdout = self.resume()
        assert self.process
        while not self.ended and (left := start + TURN_SECONDS - time.perf_counter()) > 0:
            if select.select([stdout], [], [], left)[0]:
                self.ended = not os.read(stdout, 1 << 16)
                if not self.ended:
                    self.last_output = self.seconds + time.perf_counter() - start
        if self.ended and self.process.wait():
            raise CommandFailed(self.command, self.process.returncode, self.stderr)
        send(self.members, signal.SIGSTOP)
        self.seconds += time.perf_counter() - start
        # The search for new members takes longer for more of them, so it is off the clock.
        self.members = [] if self.ended else signal_tree(self.process.pid, signal.SIGSTOP)


def in_turns(baseline: Command, candidate: Command) -> Trial:
    """Compares the time of their own turns, up to the last byte on stdout."""

    def trial(number: int) -> dict[Figure, float]:
        base, new = Job(baseline), Job(candidate)
        jobs = [new, base] if number % 2 else [base, new]
        try:
            while running := [job for job in jobs if not job.ended]:
                for job in running:
                    job.take_turn()
        finally:
            for job in jobs:
                if job.process and not job.ended:
                    signal_tree(job.process.pid, signal.SIGKILL)
        return {
            Figure.BASELINE: base.seconds,
            Figure.SLOWDOWN: new.last_output / base.last_output,
            Figure.ADDED_AFTER: new.seconds - new.last_output - base.seconds + base.last_output,
        }

    return trial
