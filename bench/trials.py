"""Ways to measure a command. Each trial runs in the current folder and yields some figures."""
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import IO, NamedTuple


class Figure(Enum):
    """What a trial can yield: a label and the format of a value."""

    BASELINE = ("baseline's wall time", "{:.4g} s")
    SLOWDOWN = ("time until the program ends", "{:.3f}x")
    ADDED_AFTER = ("time added after it ends", "{:.3f} s")
    WHOLE_RUN = ("time of the whole command", "{:.2f}x")
    COLLECTOR_RSS = ("collector's peak RSS", "{:.1f} MB")

    def __init__(self, label: str, layout: str) -> None:
        self.label = label
        self.show = layout.format


Command = list[str]
# Takes the trial's number.
Trial = Callable[[int], dict[Figure, float]]


class CommandFailed(Exception):
    def __init__(self, command: Command, status: int, stderr: IO[bytes]) -> None:
        stderr.seek(0)
        said = stderr.read().decode(errors="replace")
        super().__init__(f"`{shlex.join(command)}` ended with status {status}\n{said}".rstrip())


class Timing(NamedTuple):
    """Seconds up to the last byte on stdout, and from there to the command's end.

    The workloads print as the last thing that they do, and Assay prints on stderr only. So this
    tells the program's time from Assay's closing work without putting anything into either.
    """

    running: float
    after: float


def timed(command: Command) -> Timing:
    reader, writer = os.pipe()
    with tempfile.TemporaryFile() as stderr, open(reader, "rb", buffering=0) as stdout:
        # Not subprocess, whose own time would flatter the ratio of two very short commands.
        actions = [
            (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
            (os.POSIX_SPAWN_DUP2, writer, 1),
            (os.POSIX_SPAWN_DUP2, stderr.fileno(), 2),
        ]
        environment = dict(os.environb)
        start, last_output = time.perf_counter(), None
        pid = os.posix_spawnp(command[0], command, environment, file_actions=actions)
        os.close(writer)
        while stdout.read(1 << 16):
            last_output = time.perf_counter()
        _, status = os.waitpid(pid, 0)
        end = time.perf_counter()
        if status:
            raise CommandFailed(command, os.waitstatus_to_exitcode(status), stderr)
    ended = last_output or end
    return Timing(ended - start, end - ended)


def paired(baseline: Command, candidate: Command) -> Trial:
    """Runs both, in an order that swaps from pair to pair so that drift favours neither."""

    def trial(number: int) -> dict[Figure, float]:
        if number % 2:
            new, base = timed(candidate), timed(baseline)
        else:
            base, new = timed(baseline), timed(candidate)
        return {
            Figure.BASELINE: sum(base),
            Figure.SLOWDOWN: new.running / base.running,
            Figure.ADDED_AFTER: new.after - base.after,
            Figure.WHOLE_RUN: sum(new) / sum(base),
        }

    return trial


def collector_memory(recorder: Command, program: Command) -> Trial:
    """Reads the recorder's high-water mark while a shell keeps the recording open."""
    script = '"$@" </dev/null >/dev/null && echo && read -r _'
    command = [*recorder, "sh", "-c", script, "sh", *program]

    def trial(_: int) -> dict[Figure, float]:
        with tempfile.TemporaryFile() as stderr, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        ) as process:
            assert process.stdout
            process.stdout.readline()
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.communicate(b"\n")
            if process.returncode:
                raise CommandFailed(command, process.returncode, stderr)
        (kibibytes,) = re.findall(r"^VmHWM:\s*(\d+) kB$", status, re.MULTILINE)
        return {Figure.COLLECTOR_RSS: int(kibibytes) * 1024 / 1e6}

    return trial
