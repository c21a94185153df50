"""Real MPI and OpenMP programs."""
import pytest
from harness import ROOT, notes, under

LAUNCHERS = {
    "openmpi": ["mpirun.openmpi", "--oversubscribe", "-n"],
    "mpich": ["mpirun.mpich", "-n"],
}


def launch(work, mpi, ranks, style, *command, **options):
    """Returns what was said on stderr, and the one recording."""
    launcher, assay = [*LAUNCHERS[mpi], ranks], ["assay", "run", "--"]
    before = set(work.path.glob("assay-*"))
    words = launcher + assay if style == "outside" else assay + launcher
    said = work.run(*words, *command, **options).stderr
    (recording,) = set(work.path.glob("assay-*")) - before
    return said, recording


@pytest.fixture(scope="module", params=LAUNCHERS)
def mpi(request, shared_work):
    name = request.param
    return name, shared_work.compile("run/ranks.c", name=name, compiler=f"mpicc.{name}")


@pytest.mark.parametrize("style", ["outside", "inside"])
def test_one_recording_with_ranks_and_one_summary(work, mpi, style):
    name, program = mpi
    for _ in range(2):
        said, recording = launch(work, name, 3, style, program)
        assert said.count("Wall time") == 1 and "ranks 0-2: exit status 0" in said
    for rank in range(3):
        stacks = work.stacks("--rank", rank, of=recording)
        assert under(stacks, "rank_part") == pytest.approx(1e8 * (rank + 1), abs=3e7)


def test_rank_that_dies_is_named_before_the_launcher_ends_the_job(work, mpi):
    name, program = mpi
    said, recording = launch(work, name, 2, "outside", program, "die", status=None)
    assert "rank 1 was ended by signal 9" in said or "rank 1: signal 9" in said
    stacks = work.stacks("--rank", 1, of=recording)
    assert under(stacks, "rank_part") == pytest.approx(2e8, abs=3e7)


def test_ranks_on_other_nodes_are_said_to_be_missing(work):
    work.record("env", "PMI_RANK=0", "PMI_SIZE=4", "true")
    assert "1 of 4" in notes(work.report("summary"))["launcher-inside"]


@pytest.mark.parametrize("style", ["outside", "inside"])
def test_lammps(work, style):
    deck = work.path / "in.imbalanced"
    deck.write_text((ROOT / "bench/workloads/in.imbalanced").read_text())
    said, recording = launch(work, "openmpi", 2, style, "lmp", "-in", deck, "-log", "none")
    assert "LAMMPS_NS::PairLJCut::compute" in said
    assert len(said.splitlines()) <= 32 and max(map(len, said.splitlines())) <= 100
    cpu = work.report("summary", of=recording)["cpu"]
    assert cpu["complete_share"] >= 0.99
    assert cpu["sampled_ns"] == pytest.approx(cpu["accounted_ns"], rel=0.05)


def test_stripped_libgomp_shows_no_function_that_it_did_not_run(work):
    program = work.compile("run/openmp.c", "-fopenmp")
    work.record(program, env={"GOMP_SPINCOUNT": "300000"})
    rows = work.report("flat")["rows"]
    runtime = {row["name"]: row for row in rows if "libgomp" in (row["module"] or "")}
    unnamed = {name for name in runtime if name.startswith("libgomp.so.1+0x")}
    assert set(runtime) - unnamed <= {"GOMP_parallel", "omp_get_thread_num"} | {
        name for name in runtime if name.endswith("@plt")
    }
    assert sum(runtime[name]["self"] for name in unnamed) > 0
    assert any(row["name"].startswith("main [omp region openmp.c:") for row in rows)
