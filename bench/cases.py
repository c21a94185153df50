"""What is measured, and the limits that Assay must stay within. A new case is one more entry."""
from pathlib import Path
from typing import NamedTuple

import libraries
import monitoring
import mpi
from checks import against_memcheck, scan_scaling
from page import against_small_page
from recordings import Recordings
from symbols import against_llvm
from trials import (
    Figure, Trial, collector_cost, memory_per_block, paired, region_cost, scaled, side_by_side
)
from turns import in_turns

WORKLOADS = Path(__file__).resolve().parent / "workloads"


class Case(NamedTuple):
    title: str
    trial: Trial
    limits: dict[Figure, float]
    cap: int = 80  # trials, after which an open question is called undecided
    is_slow: bool = False  # it runs only when it is named, and without a trial to warm up
    parts: tuple[Figure, ...] = ()  # shown without a limit, to explain one that has one


def all_cases(build: Path) -> dict[str, Case]:
    assay = str(build / "bin" / "assay")
    record = [assay, "run", "--"]
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    lammps = ["lmp", "-in", str(WORKLOADS / "in.imbalanced"), "-log", "none"]
    longer = ["lmp", "-in", str(WORKLOADS / "in.longer"), "-var", "deck", lammps[2], *lammps[3:]]
    shorter = ["lmp", "-in", str(build / "in.shorter"), *lammps[3:]]
    lammps_limits = {Figure.SLOWDOWN: 1.02, Figure.ADDED_AFTER: 1.0}
    churn = [str(build / "churn"), "50000"]
    exact = ["--heap", "exact"]
    record_exactly = [assay, "run", "-q", *exact, "--"]
    short_churn = [churn[0], "10000"]
    loop = ["sh", "-c", "for i in $(seq 1000); do /bin/true $i; done; echo"]
    copy = ["dd", "if=/dev/zero", "of=/dev/null", "bs=1", "count=10000"]
    recordings = Recordings(build)
    prefixes: dict[str, list[str]] = {"alone": [], "recorded": [assay, "run", "-q", "--"]}
    return {
        "lammps-ranks": Case(
            "mpirun -n 2 assay run -- lmp, against the bare job",
            in_turns(mpirun + lammps, mpirun + record + lammps),
            lammps_limits,
            cap=40,
        ),
        "lammps-launcher": Case(
            "assay run -- mpirun -n 2 lmp, against the bare job",
            in_turns(mpirun + lammps, record + mpirun + lammps),
            lammps_limits,
            cap=40,
        ),
        "lammps-longer": Case(
            "mpirun -n 2 assay run -- lmp with 1,000 steps, against the bare job",
            in_turns(mpirun + longer, mpirun + record + longer),
            lammps_limits,
            cap=20,
        ),
        **{
            f"mpi-{mode}": Case(
                f"{what}, under assay run, against alone and EZTrace",
                mpi.call_cost(build, mode),
                {Figure.MPI_ADDED: 100, Figure.OF_EZTRACE: 1 / 2},
                cap=20,
                parts=(Figure.MPI_ALONE, Figure.EZTRACE_ADDED),
            )
            for mode, what in {
                "call": "MPI_Send to MPI_PROC_NULL",
                "requests": "a call among Irecv, Isend and Waitall from a rank to itself",
            }.items()
        },
        **{
            f"mpi-ping-pong-{library}": Case(
                f"8 bytes there and back in {library}, under assay run, against the bare job",
                mpi.ping_pong(build, library),
                {Figure.LATENCY: 1.15},
                cap=40,
                parts=(Figure.MPI_ALONE, Figure.MPI_ADDED),
            )
            for library in mpi.LAUNCHERS
        },
        "mpi-scale": Case(
            "2 million exchanges of 8 bytes against 200,000, both in 2 seconds",
            mpi.scaled(build, 200000, 2000000, seconds=2),
            {Figure.RECORDING_SIZE: 1.5, Figure.PEAK_RSS: 1.1, Figure.COLLECTOR_GROWTH: 1.1},
            cap=10,
        ),
        "churn": Case(
            "assay run -- churn, against the bare program",
            paired(churn, record + churn),
            {Figure.SLOWDOWN: 1.10},
        ),
        "start-up": Case(
            "assay run -q -- true, against /usr/bin/time true",
            paired(["/usr/bin/time", "true"], [assay, "run", "-q", "--", "true"]),
            {Figure.WHOLE_RUN: 20},
            cap=640,
        ),
        "collector-memory": Case(
            "assay run -- mpirun -n 2 lmp, while recording",
            collector_cost(record, mpirun + lammps),
            {Figure.COLLECTOR_RSS: 20},
            cap=20,
        ),
        "collector-cpu": Case(
            "assay run -- grow, which takes 3 GB, with looks, PSS and scans of RAM",
            collector_cost(record, [str(build / "grow")]),
            {Figure.COLLECTOR_RSS: 20, Figure.COLLECTOR_CPU: 0.02},
            cap=10,
        ),
        "exact-heaptrack": Case(
            "assay run --heap exact -- churn, against heaptrack",
            paired(["heaptrack", *short_churn], record_exactly + short_churn),
            {Figure.CPU: 1 / 3},
        ),
        "exact-bare": Case(
            "assay run --heap exact -- churn, against the bare program",
            side_by_side(churn, record_exactly + churn),
            {Figure.CPU: 2},
            cap=20,
        ),
        "exact-scale": Case(
            "churn with --heap exact, ten times the allocations against once",
            scaled(assay, [*exact, "--cpu", "off"], [churn[0], "5000"], churn),
            {Figure.RECORDING_SIZE: 1.5, Figure.PEAK_RSS: 1.1},
            cap=10,
        ),
        "exact-blocks": Case(
            "10 million live blocks with --heap exact, against the bare program",
            memory_per_block(assay, exact, [str(build / "live_blocks"), "10000000"], 10000000),
            {Figure.BYTES_A_BLOCK: 40},
            cap=10,
        ),
        "calls": Case(
            "assay run --calls -- calls, which makes nothing else, against that -pg program alone",
            paired([str(build / "calls")], [assay, "run", "-q", "--calls", str(build / "calls")]),
            {Figure.CPU: 3},
            cap=20,
        ),
        "syscalls-execve": Case(
            "--syscalls=execve on a shell loop, against strace -f --seccomp-bpf",
            paired(["strace", "-f", "--seccomp-bpf", "-e", "trace=execve", "-o", "log", *loop],
                   [assay, "run", "--syscalls=execve", "--cpu", "off", "--heap", "off", *loop]),
            {Figure.WHOLE_RUN: 1},
            parts=(Figure.SLOWDOWN, Figure.ADDED_AFTER),
        ),
        "syscalls-all": Case(
            "--syscalls on dd of single bytes, against strace -f -y, which takes no stacks",
            paired(["strace", "-f", "-y", "-o", "log", *copy],
                   [assay, "run", "--syscalls", "--", *copy]),
            {Figure.WHOLE_RUN: 1},
            cap=20,
        ),
        "check-churn": Case(
            "assay check -- churn, against memcheck",
            against_memcheck(assay, [], [churn[0], "5000"]),
            {Figure.CPU: 1 / 5},
            cap=6,
        ),
        "check-lammps": Case(
            "mpirun -n 2 assay check -- lmp with 50 steps, against memcheck",
            against_memcheck(assay, mpirun, shorter),
            {Figure.CPU: 1 / 5},
            cap=6,
        ),
        "check-scan": Case(
            "assay check's search for leaks among 10 million live blocks, against 1 million",
            scan_scaling(assay, str(build / "live_blocks"), 1000000, 10000000),
            {Figure.SCAN: 12},
            cap=10,
        ),
        **{
            f"region-{where}-{threads}": Case(
                f"ASSAY_SCOPE among 8 siblings, {where}, threads: {threads}",
                region_cost([*prefix, str(build / "region_cost"), str(threads)]),
                {Figure.REGION: 1.5, Figure.AMONG_MANY: 2},
                cap=20,
                parts=(Figure.CLOCK_READS, Figure.NAMED_REGION),
            )
            for where, prefix in prefixes.items()
            for threads in (1, 2)
        },
        "monitor": Case(
            "assay monitor of 4 processes that share 1 GiB, against prmon",
            monitoring.against_prmon(build),
            {Figure.ROW_CPU: 1 / 2, Figure.ROW_CPU_FAST: 1 / 2, Figure.COLLECTOR_CPU: 0.01},
            cap=6,
        ),
        "monitor-restless": Case(
            "the same at 10 rows a second, while the sharing changes all the time",
            monitoring.restless(build),
            {Figure.COLLECTOR_CPU: 0.01},
            cap=6,
        ),
        "symbolize": Case(
            "assay symbolize of 20,000 addresses in libceph-common, against llvm-symbolizer 19",
            against_llvm(build, 20000),
            {Figure.WHOLE_RUN: 1 / 4, Figure.MEMORY: 1 / 2, Figure.OTHER_LINES: 0.001},
            cap=20,
        ),
        "libraries": Case(
            "assay report of a gperftools profile with 1,000 libraries, against one with 100",
            libraries.scaling(build, 100, 1000),
            {Figure.WHOLE_RUN: 12},
            cap=20,
        ),
        "report-scale": Case(
            "assay report of 1,024 ranks with 2,000 stacks each, against 102 ranks",
            recordings.scaling(102, 1024),
            {Figure.WHOLE_RUN: 12, Figure.COMMAND_RSS: 1000},
            cap=20,
        ),
        "page": Case(
            "the web page of 1,024 ranks, against that of LAMMPS",
            against_small_page(recordings, 1024, mpirun, lammps),
            {Figure.SMALL_PAGE: 2, Figure.LARGE_PAGE: 20, Figure.PAGE_LOAD: 5,
             Figure.FLAME_LOAD: 5},
            cap=20,
        ),
        "report-pprof": Case(
            "assay report of 102 ranks, against pprof -top of a file for each",
            recordings.against_pprof(102),
            {Figure.WHOLE_RUN: 1 / 5},
            cap=6,
        ),
        "report-pprof-large": Case(
            "the same of 1,024 ranks; pprof takes minutes, so an interval needs --cap 6",
            recordings.against_pprof(1024),
            {Figure.WHOLE_RUN: 1 / 5},
            cap=1,
            is_slow=True,
        ),
    }
