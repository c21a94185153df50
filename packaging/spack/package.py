"""Assay's recipe for Spack. It has no address to fetch from, so `spack dev-build` runs it."""
from spack.package import depends_on, license, requires, variant, version

try:
    from spack_repo.builtin.build_systems.cmake import CMakePackage
except ImportError:  # before Spack 1.0
    from spack.package import CMakePackage


class Assay(CMakePackage):
    """Tells where the time and the memory of a C, C++ or Fortran program went, with MPI or
    OpenMP, without a rebuild and without root. It also finds leaks and heap misuse."""

    has_code = False

    license("MIT")

    version("0.1.0")

    # libassay-mpi finds Open MPI or MPICH when it runs, so one build serves every MPI on a cluster.
    variant("mpi", default=True, description="Build libassay-mpi, to merge timers over ranks")
    variant("fortran", default=True, description="Build the Fortran module")

    requires("platform=linux target=x86_64:", msg="Assay runs on Linux, on x86-64")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("cmake@3.18:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("protobuf", type="build")

    depends_on("capstone")
    depends_on("elfutils+debuginfod")
    depends_on("glib@2.66:")
    depends_on("jansson")
    depends_on("libiberty+pic")
    depends_on("libseccomp@2.5:")
    depends_on("ncurses")
    depends_on("protobuf-c")
    depends_on("xz")
    depends_on("zlib-api")

    def cmake_args(self):
        return [
            self.define_from_variant("ASSAY_MPI", "mpi"),
            self.define_from_variant("ASSAY_FORTRAN", "fortran"),
        ]
