"""`assay report --view mpi`, and MPI's metrics in the other views and the exports."""
import re

import pytest
from harness import notes
from planted import CPU, MAIN, MS, S, Call, Job, code
from planted_mpi_job import RECEIVE, WORK, add_rank, count, plant_late, plant_ring


@pytest.fixture(scope="module")
def ring(shared_work):
    plant_ring(shared_work.path / "rec")
    return shared_work


def columns(rows, *keys):
    return [tuple(row[key] for key in keys) for row in rows]


def test_totals_keep_start_up_apart(ring):
    document = ring.report("mpi")
    assert columns([document["total"], document["setup"]], "calls", "messages", "bytes",
                   "time_ns") == [(343, 183, 400_160, 1286 * MS), (4, 0, 0, 400 * MS)]
    assert columns([document], "library", "world_size", "ranks") == [("Some MPI 1.0", 4, "0-3")]


def test_calls_and_their_lines(ring):
    document = ring.report("mpi")
    assert columns(document["calls"], "call", "calls", "bytes", "min_ns", "max_ns", "max_rank") == [
        ("MPI_Recv", 160, 0, 200 * MS, 200 * MS, 0),
        ("MPI_Send", 163, 400_000, 40 * MS, 163 * MS, 3),
        ("MPI_Allreduce", 20, 160, 20 * MS, 20 * MS, 0)]
    assert columns(document["lines"], "call", "function", "line", "min_ns", "mean_ns") == [
        ("MPI_Recv", "exchange", 14, 200 * MS, 200 * MS),
        ("MPI_Send", "exchange", 12, 40 * MS, 100 * MS),
        ("MPI_Allreduce", "norm", 30, 20 * MS, 20 * MS),
        ("MPI_Send", "report", 7, 0, 1.5 * MS)]


def test_sizes_have_collectives_and_pairs_do_not(ring):
    document = ring.report("mpi")
    assert columns(document["sizes"], "size", "messages", "bytes") == [
        (0, 3, 0), (8, 20, 160), (512, 40, 40_000), (1024, 40, 80_000), (2048, 80, 280_000)]
    assert columns(document["pairs"], "from", "to", "messages", "bytes") == [
        (3, 0, 41, 160_000), (2, 3, 40, 120_000), (1, 2, 40, 80_000), (0, 1, 40, 40_000),
        (1, 0, 1, 0), (2, 0, 1, 0)]
    few = ring.report("mpi", "--limit", 2)
    assert (few["pairs"], few["omitted_pairs"]) == (document["pairs"][:2], 4)
    assert (few["omitted_calls"], few["omitted_lines"], few["total"]) == (1, 2, document["total"])


@pytest.mark.parametrize("flags, calls, pairs", [
    ("--rank 2", 86, [(2, 3, 120_000), (2, 0, 0)]),
    ("--rank 0 --time 1s:3s", 40, [(0, 1, 20_000)]),
    ("--label peer=^1$", 80, [(0, 1, 40_000)]),
    ("--label size=^8$", 20, []),
    ("--region check", 20, []),
    ("--focus report", 3, [(1, 0, 0), (2, 0, 0), (3, 0, 0)]),
    ("--hide MPI_ --focus norm", 20, []),
])
def test_filters(ring, flags, calls, pairs):
    document = ring.report("mpi", *flags.split())
    assert document["total"]["calls"] == calls == sum(row["calls"] for row in document["lines"])
    assert columns(document["pairs"], "from", "to", "bytes") == pairs


def test_the_text(ring):
    text = ring.assay("report", "--view", "mpi", "rec").stdout
    for line in [r"Sent +391 KiB in 183 messages",
                 r"Init\+Final +400 ms, or 100 ms for each rank.*",
                 r" *400 ms .* MPI_Send +halo.f90:12 exchange", r" *2-4 KiB +80 +#{9} +273 KiB +#+",
                 r"0 \|  \+     \|", r"3 \|#       \|", r" *3 +0 +156 KiB +41"]:
        assert re.search(f"^{line}$", text, re.MULTILINE), line


@pytest.mark.parametrize("option, reason", [
    (True, "no call of MPI_Init was seen"), (False, "the run had --mpi off"),
    (None, "the version of Assay that made the recording did not count it")])
def test_without_counts_there_is_one_sentence(work, option, reason):
    job = Job(work.path / "rec")
    file = job.collector(mpi=option)
    file.program()
    file.flush(0, S, CPU, {WORK: 100})
    file.end(S)
    job.write()
    assert work.assay("report", "--view", "mpi", "rec").stdout == f"MPI: not measured: {reason}\n"
    assert set(work.report("mpi")["total"].values()) == {None}
    work.assay("report", "--html", "page.html", "rec")
    assert 'id="data-mpi"' not in (work.path / "page.html").read_text()


def test_an_unknown_abi_has_only_calls_and_times(work):
    job = Job(work.path / "rec")
    for rank in range(2):
        count(add_rank(job, rank, 2, knows_abi=False), 0, RECEIVE, 7, (rank + 1) * MS)
    job.write()
    document = work.report("mpi")
    assert columns(document["calls"], "calls", "bytes", "wait_ns", "max_rank") == [
        (14, None, None, 1)]
    text = work.assay("report", "--view", "mpi", "rec").stdout
    assert re.search("^Sent +not measured: .*ABI", text, re.MULTILINE) and "Pairs" not in text


def test_who_was_late_and_what_it_did(work):
    plant_late(work.path / "rec")
    document = work.report("mpi")
    assert document["total"]["wait_ns"] == pytest.approx(40 * 2 * 60 * MS, rel=0.01)
    for key in "late_ranks", "late_functions":
        assert columns(document[key], "rank", "function", "caller", "share") == [
            (2, "relax", "refine", pytest.approx(0.75, abs=0.01)),
            (1, "relax", "remesh", pytest.approx(0.25, abs=0.01))]
    assert not work.report("mpi", "--rank", 0)["late_ranks"]
    text = work.assay("report", "--view", "mpi", "rec").stdout
    assert re.search(r"^~3.60 s +75.0% +2 +relax.c:20 relax, under refine$", text, re.MULTILINE)
    text = work.assay("report", "--view", "flat", "--metric", "mpi-wait", "rec").stdout
    assert "~4.80 s (~ marks an estimate from sampled messages)" in text


def test_two_launches_are_added_up_and_say_so(ring):
    plant_ring(ring.path / "again")
    assert "several-worlds" not in notes(ring.report("mpi"))
    document = ring.report("mpi", "again")
    assert "several-worlds" in notes(document) and document["pairs"][0]["bytes"] == 320_000


def test_a_binding_does_not_show_the_call_twice(ring):
    assert ring.stacks("--metric", "mpi-messages") == {
        ("main", "exchange", "MPI_Send"): 160, ("main", "report", "MPI_Send"): 3,
        ("main", "norm", "MPI_Allreduce"): 20}


@pytest.mark.parametrize("by, rows", [
    ("peer", {"0": 160_000, "3": 120_000, "2": 80_000, "1": 40_000, "[none]": 160}),
    ("size", {"2048": 280_000, "1024": 80_000, "512": 40_000, "8": 160}),
    ("function", {"MPI_Send": 400_000, "MPI_Allreduce": 160}),
    ("module", {"[MPI]": 400_160}),
])
def test_bytes_by_label(ring, by, rows):
    document = ring.report("flat", "--metric", "mpi-bytes", "--by", by)
    assert {row["name"]: row["self"] for row in document["rows"] if row["self"]} == rows


def test_exports_keep_peers_and_sizes(ring):
    ring.assay("export", "--format", "pprof", "-o", "ring.pb.gz", "rec")
    for by in "peer", "size":
        ours, back = (ring.report("flat", "--metric", "mpi-bytes", "--by", by, of=name)["rows"]
                      for name in ("rec", "ring.pb.gz"))
        assert columns(back, "name", "self") == columns(ours, "name", "self")


def test_the_source_of_a_call_is_that_of_its_callers(ring):
    document = ring.report("source", "--metric", "mpi-time", "--focus", "^MPI_Send$")
    assert [(function["name"], line["line"], line["total"]) for function in document["functions"]
            for file in function["files"] for line in file["lines"]] == [
        ("exchange", 12, 400 * MS), ("report", 7, 6 * MS)]


def test_a_long_caller_keeps_its_end(work):
    job = Job(work.path / "rec")
    file = add_rank(job, 0, 1)
    for name in "Simulation::BrickExchange::reverse_comm", "Grid::sum":
        count(file, 0, (MAIN, code((name, "/src/comm.cpp", 612)), Call("MPI_Send")), 1, MS, 8)
    file.end(4 * S)
    job.write()
    text = work.assay("report", "--view", "mpi", "rec").stdout
    assert "comm.cpp:612 reverse_comm\n" in text and "comm.cpp:612 Grid::sum\n" in text
