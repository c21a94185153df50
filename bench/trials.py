"""Ways to measure a command. Each trial runs in the current folder and yields some figures."""
import json
import os
import re
import shlex
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from enum import Enum
from pathlib import Path
from typing import IO, NamedTuple


class Figure(Enum):
    """What a trial can yield: a label and the format of a value."""

    BASELINE = ("baseline's wall time", "{:.4g} s")
    SLOWDOWN = ("time until the program ends", "{:.3f}x")
    ADDED_AFTER = ("time added after it ends", "{:.3f} s")
    WHOLE_RUN = ("time of the whole command", "{:#.3g}x")
    CPU = ("CPU time of all processes", "{:.3f}x")
    RECORDING_SIZE = ("size of the recording", "{:.2f}x")
    PEAK_RSS = ("program's peak RSS", "{:.2f}x")
    COMMAND_RSS = ("command's peak RSS", "{:.0f} MB")
    MEMORY = ("peak RSS of the command", "{:.3f}x")
    OTHER_LINES = ("innermost lines that differ", "{:.3%}")
    SMALL_PAGE = ("size of the small page", "{:.2f} MB")
    LARGE_PAGE = ("size of the large page", "{:.2f} MB")
    PAGE_LOAD = ("time until it is usable", "{:.2f}x")
    FLAME_LOAD = ("opened at its flame graph", "{:.2f}x")
    BYTES_A_BLOCK = ("memory added for each block", "{:.1f} B")
    SCAN = ("time of the search", "{:.2f}x")
    CLOCK_READS = ("two readings of the clock", "{:.1f} ns")
    REGION = ("a region, against those", "{:.2f}x")
    NAMED_REGION = ("with a run-time name", "{:.2f}x")
    AMONG_MANY = ("among 1,000, against 8", "{:.2f}x")
    MPI_ALONE = ("alone", "{:.1f} ns")
    MPI_ADDED = ("added to a call", "{:.1f} ns")
    EZTRACE_ADDED = ("added by EZTrace", "{:.1f} ns")
    OF_EZTRACE = ("added, against EZTrace's", "{:.2f}x")
    LATENCY = ("time of a round trip", "{:.3f}x")
    COLLECTOR_GROWTH = ("collectors' peak RSS", "{:.2f}x")
    COLLECTOR_CPU = ("collector's share of a core", "{:.2%}")
    ROW_CPU = ("CPU time for a row", "{:.3f}x")
    ROW_CPU_FAST = ("against --fast-memmon", "{:.3f}x")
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


class Skipped(Exception):
    """The machine lacks what a case needs."""


class Timing(NamedTuple):
    """Seconds up to the last byte on stdout, and from there to the command's end.

    The workloads print as the last thing that they do, and Assay prints on stderr only. So this
    tells the program's time from Assay's closing work without putting anything into either.
    """

    running: float
    after: float
    cpu: float
    peak_rss: int

    @property
    def wall(self) -> float:
        return self.running + self.after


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
        _, status, usage = os.wait4(pid, 0)
        end = time.perf_counter()
        if status:
            raise CommandFailed(command, os.waitstatus_to_exitcode(status), stderr)
    ended = last_output or end
    return Timing(ended - start, end - ended, usage.ru_utime + usage.ru_stime,
                  usage.ru_maxrss * 1024)


def paired(baseline: Command, candidate: Command) -> Trial:
    """Runs both, in an order that swaps from pair to pair so that drift favours neither."""

    def trial(number: int) -> dict[Figure, float]:
        if number % 2:
            new, base = timed(candidate), timed(baseline)
        else:
            base, new = timed(baseline), timed(candidate)
        return {
            Figure.BASELINE: base.wall,
            Figure.SLOWDOWN: new.running / base.running,
            Figure.ADDED_AFTER: new.after - base.after,
            Figure.WHOLE_RUN: new.wall / base.wall,
            Figure.CPU: new.cpu / base.cpu,
            Figure.COMMAND_RSS: new.peak_rss / 1e6,
        }

    return trial


def side_by_side(baseline: Command, candidate: Command) -> Trial:
    """Runs both at once on one core, so that both meet the same noise, and compares CPU time."""

    def trial(number: int) -> dict[Figure, float]:
        cores = sorted(os.sched_getaffinity(0))
        pin = ["taskset", "-c", str(cores[number % len(cores)])]
        order = [0, 1] if number // 2 % 2 else [1, 0]
        with ThreadPoolExecutor(2) as pool:
            runs = {side: pool.submit(timed, pin + (baseline, candidate)[side]) for side in order}
        return {Figure.CPU: runs[1].result().cpu / runs[0].result().cpu}

    return trial


def recorded(assay: str, flags: Command, program: Command) -> tuple[int, int]:
    """The bytes of the recording, and the program's peak RSS."""
    timed([assay, "run", "-q", "-o", "recording", "--force", *flags, "--", *program])
    report = subprocess.check_output([assay, "report", "--json", "recording"])
    size = sum(path.stat().st_size for path in Path("recording").iterdir())
    return size, json.loads(report)["peak_rss"]


def scaled(assay: str, flags: Command, small: Command, large: Command) -> Trial:
    def trial(_: int) -> dict[Figure, float]:
        before, after = recorded(assay, flags, small), recorded(assay, flags, large)
        return {Figure.RECORDING_SIZE: after[0] / before[0], Figure.PEAK_RSS: after[1] / before[1]}

    return trial


def memory_per_block(assay: str, flags: Command, program: Command, blocks: int) -> Trial:
    def trial(_: int) -> dict[Figure, float]:
        added = recorded(assay, flags, program)[1] - timed(program).peak_rss
        return {Figure.BYTES_A_BLOCK: added / blocks}

    return trial


def collector_cost(recorder: Command, program: Command) -> Trial:
    """Reads the recorder's own figures while a shell keeps the recording open."""
    script = '"$@" </dev/null >/dev/null && echo && read -r _'
    command = [*recorder, "sh", "-c", script, "sh", *program]

    def trial(_: int) -> dict[Figure, float]:
        with tempfile.TemporaryFile() as stderr, subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr
        ) as process:
            assert process.stdout
            start = time.perf_counter()
            process.stdout.readline()
            seconds = time.perf_counter() - start
            cpu_ns = int(Path(f"/proc/{process.pid}/schedstat").read_text().split()[0])
            status = Path(f"/proc/{process.pid}/status").read_text()
            process.communicate(b"\n")
            if process.returncode:
                raise CommandFailed(command, process.returncode, stderr)
        (kibibytes,) = re.findall(r"^VmHWM:\s*(\d+) kB$", status, re.MULTILINE)
        return {
            Figure.COLLECTOR_RSS: int(kibibytes) * 1024 / 1e6,
            Figure.COLLECTOR_CPU: cpu_ns / 1e9 / seconds,
        }

    return trial


def region_cost(command: Command) -> Trial:
    """The program times both the region and the clock, in turns."""

    def figures(siblings: int) -> list[float]:
        environment = {**os.environ, "ASSAY_TABLE": "off"}
        said = subprocess.check_output([*command, str(siblings)], env=environment)
        return [float(word) for word in said.split()]

    def trial(_: int) -> dict[Figure, float]:
        region, clock, named = figures(8)
        many, their_clock = figures(1000)[:2]
        return {
            Figure.CLOCK_READS: clock,
            Figure.REGION: region / clock,
            Figure.NAMED_REGION: named / clock,
            Figure.AMONG_MANY: many / their_clock / (region / clock),
        }

    return trial
