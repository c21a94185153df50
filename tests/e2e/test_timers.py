"""libassay gives planted durations, alone and in a recording, in every language and setting."""
from collections import Counter

import pytest

from launchers import LAUNCHERS, UCX_WITHOUT_TCP
from regions import build, by_path, calls, chrome_slices, paje_states, read, warnings

LANGUAGES = {
    "c": ("durations.c", "gcc", "mpicc"),
    "c++": ("durations.c", "g++", "mpicxx"),
    "clang": ("durations.c", "clang", None),
    "fortran": ("durations.F90", "gfortran", "mpif90"),
}
# What may pass between the program's reading of the clock and ours, on a busy machine.
SLACK = 0.03e9


def durations(work, language, openmp, mpi=None, reduces=True):
    source, serial, wrapper = LANGUAGES[language]
    flags = ["-fopenmp"] * openmp + ["-DWITH_MPI", "-DOMPI_SKIP_MPICXX"] * bool(mpi)
    return build(work, source, *flags, compiler=f"{wrapper}.{mpi}" if mpi else serial,
                 mpi=mpi and reduces)


def check(document, stdout, ranks, threads):
    planted = Counter()
    for path, who, seconds in map(str.split, stdout.splitlines()):
        planted[path, *divmod(int(who), 100)] += float(seconds) * 1e9
    rows = by_path(document)
    assert set(rows) - {"together"} == {path for path, _, _ in planted}

    def near(measured, truth):
        return truth * 0.999 - 1e4 < measured < truth + SLACK

    for path in "step/solve", "step/kernel", "only0":
        row = rows[path]
        own = {key[1:]: ns for key, ns in planted.items() if key[0] == path}
        walls = [max(ns for (who, _), ns in own.items() if who == rank)
                 for rank in {who for who, _ in own}]
        assert near(row["wall_ns"], sum(walls) / len(walls))
        assert near(row["min_ns"], min(walls)) and near(row["max_ns"], max(walls))
        assert near(row["thread_sum_ns"], sum(own.values()) / len(walls))
        assert (row["ranks"], row["threads"]) == (len(walls), len(own) // len(walls))
    assert calls(document)["step/kernel"] == 2 * ranks * threads
    assert list(rows)[0] == "step" and rows["step"]["self_ns"] > 0.04e9
    if ranks > 1:
        solve = rows["step/solve"]
        assert (solve["min_rank"], solve["max_rank"]) == (0, ranks - 1)
        assert solve["imbalance"] == pytest.approx(solve["max_ns"] / solve["wall_ns"] - 1, 1e-4)
        assert rows[f"only{ranks - 1}"]["max_rank"] == ranks - 1


@pytest.mark.parametrize("openmp", [False, True], ids=["serial", "openmp"])
@pytest.mark.parametrize("language", LANGUAGES)
def test_one_process(work, language, openmp):
    program = durations(work, language, openmp)
    done = work.run(program)
    check(read(work), done.stdout, 1, 1 + openmp)
    assert ("Thread sum" in done.stderr) == openmp and not warnings(done.stderr)
    done = work.record(program)
    check(work.report("timers"), done.stdout, 1, 1 + openmp)


@pytest.mark.parametrize("language, openmp", [("c", False), ("c++", True), ("fortran", True)])
@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_ranks_with_different_trees(work, mpi, language, openmp):
    program = durations(work, language, openmp, mpi)
    done = work.run(*LAUNCHERS[mpi], 3, program, env={"ASSAY_TRACE": "trace.paje"})
    check(read(work), done.stdout, 3, 1 + openmp)
    assert done.stderr.count("Timers of 3 ranks") == 1 and not warnings(done.stderr)
    states = [state for lane in paje_states(work, "trace.paje").values() for state in lane]
    assert sum(name == "kernel" for name, *_ in states) == 6 * (1 + openmp)
    (mark,) = read(work)["marks"]
    assert (mark["count"], mark["ranks"]) == (3, 3)
    if language != "fortran":
        highest = mark["highest_rss"]
        assert highest["max"] - highest["min"] == pytest.approx(40 << 20, rel=0.1)
        assert highest["max_rank"] == 2 and highest["sum"] // 3 == highest["mean"]


def test_a_recording_needs_no_mpi_library(work):
    program = durations(work, "c", True, "mpich", reduces=False)
    done = work.run(*LAUNCHERS["mpich"], 2, "assay", "run", "-o", "rec", "--trace", program)
    check(work.report("timers"), done.stdout, 2, 2)
    assert done.stderr.count("Timers of rank 0 alone") == 1
    assert "only1" in calls(read(work, "assay-timers.rank1.json"))
    assert work.report("marks")["marks"][0]["highest_rss"]["max_rank"] == 1

    work.assay("export", "--format", "paje", "-o", "trace.paje", "rec")
    assert sum(map(len, paje_states(work, "trace.paje").values())) == 2 * 10
    slices = chrome_slices(work.assay("export", "--format", "chrome", "rec").stdout)
    first, second = (start for name, _, _, start, _ in slices if name == "together")
    assert abs(first - second) < 3 * SLACK


def test_clocks_of_other_hosts_are_aligned(work):
    program = durations(work, "c", False, "mpich")
    shifted = ["unshare", "-UrT", "--monotonic", 5000, "--fork"]
    if work.run(*shifted, "true", status=None).returncode:
        pytest.skip("there are no time namespaces here")
    work.run("mpirun.mpich", *UCX_WITHOUT_TCP, "-n", 1, program, ":", "-n", 1,
             *shifted, program, env={"ASSAY_TRACE": "on", "MPIR_CVAR_NOLOCAL": "1"})
    slices = chrome_slices((work.path / "assay-trace.json").read_text())
    first, second = (start for name, _, _, start, _ in slices if name == "together")
    assert abs(first - second) < 3 * SLACK and first < 60e9


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_rank_that_aborts_leaves_its_own_report(work, mpi):
    work.run(*LAUNCHERS[mpi], 2, durations(work, "c", False, mpi), "abort", status=3)
    assert calls(read(work, "assay-timers.rank0.json"))["step"] == 2


@pytest.mark.parametrize("language", ["c", "c++", "fortran"])
def test_disabled_it_needs_no_library(work, language):
    source, compiler, _ = LANGUAGES[language]
    flags = ["-DASSAY_DISABLE", f"-I{work.prefix}/include", "-Wall", "-Werror", "-fopenmp"]
    if language == "fortran":
        work.run("gfortran", "-c", flags[0], work.prefix / "include/assay.F90")
        flags = [flags[0], "assay.o"]
    assert work.run(work.compile(f"regions/{source}", *flags, compiler=compiler)).stderr == ""


def test_the_library_exports_only_its_interface_and_needs_only_libc(work):
    library = work.prefix / "lib/libassay.so"
    names = work.run("nm", "-D", "--defined-only", "-j", library).stdout.split()
    assert names and all(name.lower().startswith("assay_") for name in names)
    needed = [line for line in work.run("readelf", "-d", library).stdout.splitlines()
              if "NEEDED" in line]
    assert all("libc.so" in line or "ld-" in line or "pthread" in line for line in needed)
