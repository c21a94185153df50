"""Calls, messages, bytes, peers, sizes and lines of MPI equal those that a program has planted."""
import re
import subprocess
from collections import Counter
from pathlib import Path

import pytest

import ledger
from conftest import open_folder
from harness import ROOT, Workspace, line_of
from ledger import SOURCES
from mpis import MPIS

FAMILIES = ["point_to_point", "collectives", "one_sided", "files", "version_4", "crowds",
            "outliving", "errors"]
PARTS = [*FAMILIES, "statuses", "threads", "switching", "timed", "killed"]


class Build:
    """A folder in which programs are built for one MPI, and run."""

    def __init__(self, work, name):
        self.work, self.name, self.mpi = work, name, MPIS[name]
        # Open MPI names a semaphore after the file, so no other job may use that name.
        work.environment.update(self.mpi.environment, DATA=work.path.name)
        # Without optimisation, no two lines share a call.
        self.compile(self.mpi.c, "-c", *(SOURCES / f"{part}.c" for part in ["ledger", *PARTS]))
        self.compile(self.mpi.c, "-c", "-O2", "-fno-plt", SOURCES / "wrapper.c")
        self.objects = sorted(work.path.glob("*.o"))
        self.link("ledger")

    def compile(self, compiler, *words):
        subprocess.run([*compiler, "-w", "-g", "-O0", "-pthread", *words, *self.mpi.libraries],
                       cwd=self.work.path, check=True)

    def link(self, name, *words):
        self.compile(self.mpi.c, "-o", name, *self.objects, *words)

    def record(self, ranks, *command, before=(), **options):
        """The planted entries, and the recorded ones."""
        self.latest = name = f"rec{len(list(self.work.path.glob('rec*')))}"
        self.work.run(*self.mpi.launcher, ranks, *before, "assay", "run", "-q", "-o", name, "--",
                      *command, **options)
        truth = ledger.planted(self.work)
        assert {entry.site.rank for entry in truth} == set(range(ranks))
        return truth, ledger.recorded(self.work, name)

    def take(self, pattern):
        texts = {path.name: path.read_text() for path in self.work.path.glob(pattern)}
        for name in texts:
            (self.work.path / name).unlink()
        return texts


@pytest.fixture(scope="module", params=MPIS)
def build(request, prefix):
    with open_folder() as path:
        yield Build(Workspace(path, prefix), request.param)


def assert_exact(truth, found):
    wrong = ledger.differences(truth, found)
    assert not wrong, "\n".join(wrong)


def assert_view_is_exact(view, truth):
    def sums(keyed_rows):
        totals = Counter()
        for key, row in keyed_rows:
            totals.update({(key, what): row[what] for what in ("messages", "bytes")})
        return +totals

    sent = [entry for entry in truth if entry.messages]
    assert sums(((row["from"], row["to"]), row) for row in view["pairs"]) == sums(
        ((entry.site.rank, entry.peer), entry._asdict()) for entry in sent if entry.peer >= 0)
    assert sums((row["size"], row) for row in view["sizes"]) == sums(
        (entry.size, entry._asdict()) for entry in sent)
    lines = [((Path(row["file"]).name, row["line"], row["call"]), row) for row in view["lines"]]
    assert sums(line for line in lines if line[0][0] != "wrapper.c") == sums(
        (entry.site[:3], entry._asdict()) for entry in sent
        if "SWAP(" not in ledger.lines_of(entry.site.file)[entry.site.line - 1])


@pytest.fixture(scope="module")
def families(build):
    parts = [part for part in FAMILIES if part not in build.mpi.crashes_in]
    truth, found = build.record(3, "./ledger", *parts)
    return truth, found, build.latest


@pytest.mark.parametrize("part", ["ledger", *FAMILIES])
def test_each_family(build, families, part):
    if part in build.mpi.crashes_in:
        pytest.skip("this MPI crashes in it by itself")
    truth, found = ([entry for entry in entries if entry.site.file == f"{part}.c"]
                    for entries in families[:2])
    if part == "version_4" and not truth:
        pytest.skip("this MPI is of version 3")
    assert truth
    assert_exact(truth, found)


def test_every_call_is_the_programs(families):
    assert [entry for entry in families[1] if entry.site.file == "-"] == []


def test_view(build, families):
    truth, _, recording = families
    assert_view_is_exact(build.work.report("mpi", of=recording), truth)


@pytest.mark.parametrize("metric, label", [("bytes", "peer"), ("messages", "size")])
def test_matrix_and_histogram_of_a_rank(build, families, metric, label):
    truth, _, recording = families
    wanted = Counter()
    for entry in truth:
        if entry.site.rank == 1:
            value = getattr(entry, label)
            wanted[str(value) if value >= 0 else "[none]"] += getattr(entry, metric)
    view = build.work.report("flat", "--metric", f"mpi-{metric}", "--by", label, "--rank", 1,
                             of=recording)
    assert not view["estimated"]
    assert {row["name"]: row["self"] for row in view["rows"]} == +wanted


def test_threads(build):
    """Open MPI loads ROMIO late, and only if asked."""
    assert_exact(*build.record(2, "./ledger", "threads", "files", env={"OMPI_MCA_io": "^ompio"}))


def test_a_switch_of_stacks_within_a_call(build):
    assert_exact(*build.record(1, "./ledger", "switching"))


def test_time_of_a_call_lies_between_the_programs_own_readings(build):
    truth, found = build.record(2, "./ledger", "timed")
    assert_exact(truth, found)
    inner, outer = (int(text) for _, text in sorted(build.take("nanoseconds.?").items()))
    time = sum(entry.time for entry in found if entry.site.call == "MPI_Sendrecv_replace")
    assert 0.99 * inner < time < 1.01 * outer


@pytest.mark.parametrize("binding", [77, 90, 2008])
def test_fortran(build, binding):
    if binding not in build.mpi.bindings:
        pytest.skip("this MPI comes without that binding")
    build.compile(build.mpi.fortran, "-fallow-argument-mismatch", "-ffree-line-length-none",
                  f"-DBINDING={binding}",
                  "-o", "bindings", SOURCES / "bindings.F90")
    truth, found = build.record(2, "./bindings")
    assert_exact(truth, found)
    assert_view_is_exact(build.work.report("mpi", of=build.latest), truth)


@pytest.fixture(scope="module")
def seen_alone(build):
    build.compile(build.mpi.c, "-shared", "-fPIC", "-o", "libtool.so", SOURCES / "tool.c")
    build.work.run(*build.mpi.launcher, 2, "env", "LD_PRELOAD=./libtool.so", "./ledger", "statuses")
    ledger.planted(build.work)
    seen = build.take("tool.[01]") | build.take("statuses.[01]")
    assert "Send 24 to 1, tag 6" in seen["tool.1"] and "Wait: cancelled" in seen["statuses.1"]
    return seen


@pytest.mark.parametrize("way", ["preloaded", "linked", "built-in"])
def test_a_users_tool_and_the_program_see_what_they_see_alone(build, seen_alone, way):
    build.link(way, *{"preloaded": ["-Wl,-z,now"], "linked": [build.work.path / "libtool.so"],
                      "built-in": [SOURCES / "tool.c"]}[way])
    before = ["env", "LD_PRELOAD=./libtool.so"] if way == "preloaded" else []
    counts = build.record(2, f"./{way}", "statuses", before=before)
    assert build.take("tool.[01]") | build.take("statuses.[01]") == seen_alone
    assert_exact(*counts)


def test_a_kill_loses_nothing(build):
    """Assay is outside the launcher, which would kill it with the ranks."""
    build.work.record(*build.mpi.launcher, 2, "./ledger", "killed", flags=["-q"], to="killed",
                      status=None)
    truth, found = ledger.planted(build.work), ledger.recorded(build.work, "killed")
    hang = ("killed.c", line_of("mpi/killed.c", "hang"), "MPI_Sendrecv_replace", 1)
    assert sum(entry.messages for entry in truth) == 1001
    assert_exact(truth, [entry for entry in found if entry.site != hang])
    assert sum(entry.time for entry in found if entry.site == hang) > 0.1e9


def test_mpi4py(build):
    if build.name not in ("openmpi", "openmpi5"):
        pytest.skip("Debian's mpi4py is built for Open MPI")
    libraries = [word.split(",")[2] for word in build.mpi.libraries]
    assert_exact(*build.record(2, "/usr/bin/python3", SOURCES / "objects.py",
                               env={"LD_LIBRARY_PATH": ":".join(libraries)}))


def test_a_serial_program_finds_no_mpi(work):
    assert work.record(work.compile("mpi/weak.c", "-D_GNU_SOURCE")).stdout == "serial\n"
    assert work.report("flat", "--metric", "mpi-calls")["total"] is None


@pytest.mark.skipif("openmpi" not in MPIS, reason="Debian's LAMMPS is built for its Open MPI")
def test_matrix_of_lammps_equals_open_mpis_own(work):
    """Its lines E count what the program sent, apart from what collectives send for it."""
    deck = (ROOT / "bench/workloads/in.imbalanced").read_text()
    deck = deck.replace("processors 2", "processors 3").replace("run 200", "run 5")
    (work.path / "deck").write_text(deck)
    monitoring = {"pml": "ob1,monitoring", "pml_monitoring_enable": "2",
                  "pml_monitoring_enable_output": "3", "pml_monitoring_filename": "sent"}
    work.run(*MPIS["openmpi"].launcher, 3, "assay", "run", "-q", "-o", "rec", "--",
             "lmp", "-in", "deck", "-log", "none",
             env={f"OMPI_MCA_{name}": value for name, value in monitoring.items()})
    text = "".join(path.read_text() for path in work.path.glob("sent.*.prof"))
    theirs, ours = Counter(), Counter()
    for rank, peer, size, count in re.findall(r"(?m)^E\t(\d)\t(\d)\t(\d+) bytes\t(\d+) msgs", text):
        theirs.update({(int(rank), int(peer), "bytes"): int(size),
                       (int(rank), int(peer), "messages"): int(count)})
    for entry in ledger.recorded(work):
        if entry.peer != ledger.NOBODY:
            ours.update({(entry.site.rank, entry.peer, "bytes"): entry.bytes,
                         (entry.site.rank, entry.peer, "messages"): entry.messages})
    assert len(theirs) >= 8 and +ours == +theirs
