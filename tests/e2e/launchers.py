"""Starts MPI jobs under `assay run`."""

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n"],
    "mpich": ["mpirun.mpich", "-n"],
}


def launch(work, mpi, ranks, style, *command, flags=(), **options):
    """Returns what was said on stderr, and the one recording."""
    launcher, assay = [*LAUNCHERS[mpi], ranks], ["assay", "run", *flags, "--"]
    before = set(work.path.glob("assay-*"))
    words = launcher + assay if style == "outside" else assay + launcher
    said = work.run(*words, *command, **options).stderr
    (recording,) = set(work.path.glob("assay-*")) - before
    return said, recording
