"""--heap exact, against known totals and against massif."""
import re

import pytest
from harness import PROGRAMS, ROOT, under

EXACT = ["--heap", "exact"]
FLAGS = ["-std=c++17", "-fno-builtin", "-w"]
METRICS = ["allocated", "allocations", "temporary", "heap-live"]


@pytest.fixture(scope="module")
def exact(shared_work):
    return shared_work.compile("memory/exact.cpp", *FLAGS)


def figures(work):
    stacks = [work.stacks("--metric", metric) for metric in METRICS]
    return lambda function: [under(each, function) for each in stacks]


@pytest.mark.parametrize("allocator", [None, "jemalloc", ":libtcmalloc_minimal.so.4"])
def test_every_entry_point_to_the_byte(work, exact, allocator):
    names = re.findall(r"^ENTRY\((\w+)", (PROGRAMS / "memory/exact.cpp").read_text(), re.MULTILINE)
    if allocator:
        # jemalloc has none, and cannot free glibc's.
        names.remove("pvalloc")
        exact = work.compile("memory/exact.cpp", *FLAGS, "-DNO_PVALLOC", f"-l{allocator}")
    work.record(exact, "failures", flags=EXACT)
    of = figures(work)
    for name in names:
        assert of(f"by_{name}") == [1100, 2, 1, 1000], name
    assert of("failures") == [7, 2, 0, 7]
    flat = work.report("flat", "--metric", "allocated")
    assert not flat["estimated"]
    assert {row["largest_block"] for row in flat["rows"] if row["name"][:3] == "by_"} == {1000}


def test_block_of_more_than_32_bits(work, exact):
    work.record(exact, "huge", flags=EXACT)
    allocated, _, _, live = figures(work)("beyond_32_bits")
    if not allocated:
        pytest.skip("this machine refuses to reserve 5 GiB")
    assert (allocated, live) == (5 << 30, 0)


def test_eight_threads_reallocating(work, exact):
    work.record(exact, "threads", flags=EXACT)
    of = figures(work)
    allocated, allocations, _, live = of("reallocating")
    assert (allocated, allocations, live) == (8 * 80 * sum(range(1, 501)), 8 * 40000, 0)
    assert of("together_at_peak") == [8 * 5000 * 200, 8 * 5000, 8, 0]
    peak = work.stacks("--metric", "heap-peak")
    assert (under(peak, "together_at_peak"), under(peak, "reallocating")) == (8 * 5000 * 200, 0)


def test_remembered_stacks_are_told_apart(work, exact):
    work.record(exact, "paths", flags=EXACT)
    counts = work.stacks("--metric", "allocations")
    assert (under(counts, "left_path"), under(counts, "right_path")) == (2000, 1000)


def test_temporary_needs_exact(work, exact):
    work.record(exact, "paths")
    assert "--heap exact" in work.report("flat", "--metric", "temporary")["not_measured"]


def test_peak_of_lammps_is_massifs(work):
    deck = (ROOT / "bench/workloads/in.imbalanced").read_text()
    (work.path / "deck").write_text(deck.replace("run 200", "run 2"))
    mpirun = ["mpirun.openmpi", "--oversubscribe", "-n", "2"]
    lammps = ["lmp", "-in", "deck", "-log", "none"]
    work.run(*mpirun, "assay", "run", *EXACT, "-o", "rec", "--", *lammps)
    work.run(*mpirun, "valgrind", "--tool=massif", "--peak-inaccuracy=0", "--depth=1",
             "--massif-out-file=massif.%q{OMPI_COMM_WORLD_RANK}", *lammps)
    for rank in range(2):
        sizes = re.findall(r"mem_heap_B=(\d+)", (work.path / f"massif.{rank}").read_text())
        ours = work.report("summary", "--rank", rank)["heap"]["peak"]
        assert ours == pytest.approx(max(map(int, sizes)), rel=0.01)
