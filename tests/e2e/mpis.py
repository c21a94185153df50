"""The MPIs under which the exact counts are tested: Debian's, or those in the folder ASSAY_MPIS."""
import os
import shlex
import subprocess
from pathlib import Path
from typing import NamedTuple

from launchers import LAUNCHERS


class Mpi(NamedTuple):
    launcher: list
    c: list  # the commands that compile
    fortran: list
    libraries: list = []
    bindings: tuple = (77, 90, 2008)
    environment: dict = {}
    crashes_in: tuple = ()  # parts of the ledger's program, also without Assay


def debian(name):
    return Mpi(LAUNCHERS[name], [f"mpicc.{name}"], [f"mpif90.{name}"])


def from_conda(folder):
    def wrapped(name, launcher_options=(), c="mpicc", **more):
        """Fortran's modules need the compiler that made them, if the prefix has that."""
        prefix = folder / name
        fortran = next(prefix.glob("bin/*-gfortran"), "gfortran")
        compilers = ["env", "OMPI_CC=gcc", "MPICH_CC=gcc", f"OMPI_FC={fortran}",
                     f"MPICH_FC={fortran}"]
        return Mpi([prefix / "bin/mpiexec", *launcher_options, "-n"],
                   [*compilers, prefix / "bin" / c], [*compilers, prefix / "bin/mpif90"],
                   [f"-Wl,-rpath,{prefix}/lib"], **more)

    # Intel's package has no headers, and its ABI is MPICH's.
    intel = folder / "impi"
    shown = subprocess.check_output(["mpicc.mpich", "-show"], text=True)
    headers = [word for word in shlex.split(shown) if word.startswith("-I")]
    return {
        "openmpi5": wrapped("ompi5", ["--oversubscribe", "--bind-to", "none"], environment={
            "OMPI_MCA_pml": "ob1", "OMPI_MCA_btl": "self,sm", "OMPI_MCA_osc": "^ucx"}),
        "mpich5": wrapped("mpich5"),
        "mpich5-abi": wrapped("mpich5", c="mpicc_abi", bindings=()),
        "intel": Mpi([intel / "bin/mpiexec.hydra", "-launcher", "fork", "-n"],
                     ["gcc", *headers], ["gfortran", *headers],
                     [f"-L{intel}/lib", f"-Wl,-rpath,{intel}/lib", "-lmpifort", "-lmpi"], (77,),
                     {"I_MPI_ROOT": str(intel), "I_MPI_FABRICS": "shm", "I_MPI_PIN": "0",
                      "FI_PROVIDER_PATH": f"{intel}/lib"}, crashes_in=("outliving",)),
    }


MPIS = (from_conda(Path(os.environ["ASSAY_MPIS"])) if "ASSAY_MPIS" in os.environ
        else {name: debian(name) for name in LAUNCHERS})
