"""Starts MPI jobs under `assay run`."""

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "--bind-to", "none", "-n"],
    "mpich": ["mpirun.mpich", "-n"],
}

# For ranks in different namespaces. Over UCX's TCP, MPICH 4.0 can hang in MPI_Finalize, with or
# without Assay: one rank waits in the launcher's barrier, and the other for that rank's socket.
UCX_WITHOUT_TCP = ["-genv", "UCX_TLS", "sysv,self"]


def launch(work, mpi, ranks, style, *command, flags=(), **options):
    """Returns what was said on stderr, and the one recording."""
    launcher, assay = [*LAUNCHERS[mpi], ranks], ["assay", "run", *flags, "--"]
    before = set(work.path.glob("assay-*"))
    words = launcher + assay if style == "outside" else assay + launcher
    said = work.run(*words, *command, **options).stderr
    (recording,) = set(work.path.glob("assay-*")) - before
    return said, recording
