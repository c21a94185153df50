"""What the counting of MPI costs. The program times its own calls, without the job's start."""
import json
import re
import subprocess
import tempfile
from pathlib import Path

from trials import Command, CommandFailed, Figure, Trial

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n"],
    "mpich": ["mpirun.mpich", "-bind-to", "core", "-n"],
}


def output_of(command: Command) -> str:
    with tempfile.TemporaryFile() as stderr:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                              stderr=stderr, text=True)
        if done.returncode:
            raise CommandFailed(command, done.returncode, stderr)
    return done.stdout


def recorder(build: Path) -> Command:
    return [str(build / "bin" / "assay"), "run", "-q", "--"]


def nanoseconds(number: int, launcher: Command, tools: list[Command],
                program: Command) -> list[float]:
    """Under each tool. Which of them runs first moves on from trial to trial."""
    figures = [0.0] * len(tools)
    for turn in range(len(tools)):
        index = (number + turn) % len(tools)
        (figure,) = re.findall(r"^ns: (.*)", output_of(launcher + tools[index] + program), re.M)
        figures[index] = float(figure)
    return figures


def call_cost(build: Path, mode: str) -> Trial:
    def trial(number: int) -> dict[Figure, float]:
        alone, ours, theirs = nanoseconds(
            number, [*LAUNCHERS["openmpi"], "1"],
            [[], recorder(build), ["eztrace", "-t", "openmpi"]],
            [str(build / "mpi_cost.openmpi"), mode, "500000"])
        return {
            Figure.MPI_ALONE: alone,
            Figure.MPI_ADDED: ours - alone,
            Figure.EZTRACE_ADDED: theirs - alone,
            Figure.OF_EZTRACE: (ours - alone) / (theirs - alone),
        }

    return trial


def ping_pong(build: Path, library: str) -> Trial:
    """A round trip is four calls."""

    def trial(number: int) -> dict[Figure, float]:
        alone, ours = nanoseconds(number, [*LAUNCHERS[library], "2"], [[], recorder(build)],
                                  [str(build / f"mpi_cost.{library}"), "ping-pong", "200000"])
        return {Figure.MPI_ALONE: alone, Figure.MPI_ADDED: (ours - alone) / 4,
                Figure.LATENCY: ours / alone}

    return trial


def scaled(build: Path, few: int, many: int, seconds: int) -> Trial:
    """Both runs last equally long, since a recording also grows with time."""
    assay = str(build / "bin" / "assay")
    # The shell's parent is the collector.
    shell = ["sh", "-c", '"$@" && grep VmHWM /proc/$PPID/status', "sh"]

    def figures(count: int) -> dict[Figure, int]:
        folder = Path(f"recording-{count}")
        said = output_of([*LAUNCHERS["openmpi"], "2", assay, "run", "-q", "-o", str(folder), "--",
                          *shell, str(build / "mpi_cost.openmpi"), "exchange", str(count),
                          str(seconds)])
        summary = json.loads(output_of([assay, "report", "--json", str(folder)]))
        return {
            Figure.RECORDING_SIZE: sum(path.stat().st_size for path in folder.iterdir()),
            Figure.PEAK_RSS: summary["peak_rss"],
            Figure.COLLECTOR_GROWTH: max(map(int, re.findall(r"VmHWM:\s*(\d+)", said))),
        }

    def trial(_: int) -> dict[Figure, float]:
        before, after = figures(few), figures(many)
        return {figure: after[figure] / before[figure] for figure in before}

    return trial
