"""What is measured, and the limits that Assay must stay within. A new case is one more entry."""
from pathlib import Path
from typing import NamedTuple

from trials import Figure, Trial, collector_memory, paired

WORKLOADS = Path(__file__).resolve().parent / "workloads"


class Case(NamedTuple):
    title: str
    trial: Trial
    limits: dict[Figure, float]
    cap: int = 80  # trials, after which an open question is called undecided


def all_cases(build: Path) -> dict[str, Case]:
    assay = str(build / "bin" / "assay")
    record = [assay, "run", "--"]
    mpirun = ["mpirun.openmpi", "--allow-run-as-root", "--oversubscribe", "-n", "2"]
    lammps = ["lmp", "-in", str(WORKLOADS / "in.imbalanced"), "-log", "none"]
    lammps_limits = {Figure.SLOWDOWN: 1.02, Figure.ADDED_AFTER: 1.0}
    churn = [str(build / "churn"), "50000"]
    return {
        "lammps-ranks": Case(
            "mpirun -n 2 assay run -- lmp, against the bare job",
            paired(mpirun + lammps, mpirun + record + lammps),
            lammps_limits,
        ),
        "lammps-launcher": Case(
            "assay run -- mpirun -n 2 lmp, against the bare job",
            paired(mpirun + lammps, record + mpirun + lammps),
            lammps_limits,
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
            collector_memory(record, mpirun + lammps),
            {Figure.COLLECTOR_RSS: 20},
            cap=20,
        ),
    }
