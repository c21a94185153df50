"""What `assay monitor` costs. All the monitors of a trial watch the same job, at the same time."""
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path
from typing import NamedTuple

from trials import Command, Figure, Skipped, Trial

SECONDS = 20


class Cost(NamedTuple):
    cpu: float
    rows: int

    @property
    def per_row(self) -> float:
        return self.cpu / self.rows


def watch(job: Command, monitors: list[Command]) -> list[Cost]:
    """The cost is all that a monitor takes, from its start to its summary."""
    with subprocess.Popen(job, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as running:
        assert running.stdout
        running.stdout.readline()
        pids = [
            os.posix_spawn(monitor[0], [*monitor, "-s", "-d", "nvidiamon", "-p", str(running.pid),
                                        "-f", f"{n}.txt", "-j", f"{n}.json"], os.environ)
            for n, monitor in enumerate(monitors)
        ]
        time.sleep(SECONDS)
        costs = []
        for n, pid in enumerate(pids):
            os.kill(pid, signal.SIGUSR1)
            usage = os.wait4(pid, 0)[2]
            rows = len(Path(f"{n}.txt").read_text().splitlines()) - 1
            costs.append(Cost(usage.ru_utime + usage.ru_stime, rows))
    return costs


def against_prmon(build: Path) -> Trial:
    def trial(_: int) -> dict[Figure, float]:
        prmon = shutil.which("prmon") or shutil.which("prmon", path=build / "prmon" / "bin")
        if not prmon:
            raise Skipped("prmon is not on PATH, and scripts/fetch-prmon did not bring it")
        # prmon's rows are one second further apart than it is told.
        ours, plain, fast = watch([str(build / "sharers")], [
            [str(build / "bin" / "assay"), "monitor", "-i", "2"],
            [str(prmon), "-i", "1"],
            [str(prmon), "-i", "1", "--fast-memmon"],
        ])
        return {
            Figure.ROW_CPU: ours.per_row / plain.per_row,
            Figure.ROW_CPU_FAST: ours.per_row / fast.per_row,
            Figure.COLLECTOR_CPU: ours.cpu / SECONDS,
        }

    return trial


def restless(build: Path) -> Trial:
    def trial(_: int) -> dict[Figure, float]:
        (ours,) = watch([str(build / "sharers"), "restless"],
                        [[str(build / "bin" / "assay"), "monitor", "-i", "0.1"]])
        return {Figure.COLLECTOR_CPU: ours.cpu / SECONDS}

    return trial
