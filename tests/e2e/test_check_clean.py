"""Correct programs are clean, their own leaks are not, and suppressions excuse what they name."""
import functools
import re

import pytest
from harness import line_of
from launchers import LAUNCHERS

ENGINES = ["native", "memcheck"]
EVERYTHING = ["--track-fds=yes", "--show-reachable=yes"]
# name: source, compiler, flags
BUILDS = {
    "c": ("hello.c", "gcc", []),
    "c++": ("hello.cpp", "g++", []),
    "static-libstdc++": ("hello.cpp", "g++", ["-static-libstdc++"]),
    "fortran": ("hello.f90", "gfortran", []),
    "libgomp": ("team.c", "gcc", ["-fopenmp"]),
    "libomp": ("team.c", "clang", ["-fopenmp", "-gdwarf-4"]),
    "openmpi": ("ranks.c", "mpicc.openmpi", []),
    "mpich": ("ranks.c", "mpicc.mpich", []),
}
LOST, KEPT, OPEN = "definite_leak", "reachable", "open_descriptor"
PLANTED = {
    "c": [(LOST, "strdup"), (LOST, "twin"), (KEPT, "fopen"), (OPEN, "fopen")],
    "c++": [(LOST, "new")],
    "static-libstdc++": [(LOST, "new")],
    "fortran": [(LOST, "allocate")],
    "libgomp": [(LOST, "body"), (KEPT, "kept")],
    "libomp": [(LOST, "body"), (KEPT, "kept")],
}


@pytest.fixture(scope="module")
def program(shared_work):
    @functools.cache
    def build(name):
        source, compiler, flags = BUILDS[name]
        return shared_work.compile(f"clean/{source}", *flags, name=name, compiler=compiler)
    return build


def check(work, *command, flags=(), engine="native", launcher=(), status=1):
    """Returns what was said, and the errors view."""
    if engine != "native":
        flags = ["--engine", engine, "--engine-arg=--track-origins=no", *flags]
    before = set(work.path.glob("assay-*"))
    done = work.run(*launcher, "assay", "check", *flags, "--", *command, status=status)
    assert "hello" in done.stdout
    (recording,) = set(work.path.glob("assay-*")) - before
    return done.stderr, work.report("errors", "--gen-suppressions", of=recording)


def found(report):
    return {(error["kind"], error["site"]["line"]) for error in report["errors"]}


def marked(name, planted):
    return {(kind, line_of(f"clean/{BUILDS[name][0]}", mark)) for kind, mark in planted}


def suppressed(report):
    return {row["name"]: row["count"] for row in report["suppressed"]}


@pytest.mark.parametrize("name", PLANTED)
def test_hello_is_clean(work, program, name):
    _, report = check(work, program(name), flags=EVERYTHING, status=0)
    assert report["errors"] == [] and report["error_count"] == 0
    assert report["leaks"][LOST]["bytes"] == 0


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("name", PLANTED)
def test_only_the_programs_own_leftovers_are_reported(work, program, name, engine):
    _, report = check(work, program(name), "leak", flags=EVERYTHING, engine=engine)
    assert found(report) == marked(name, PLANTED[name])


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_mpi_is_clean_with_its_launcher(work, program, mpi):
    _, report = check(work, *LAUNCHERS[mpi], 2, program(mpi), flags=EVERYTHING, status=0)
    assert report["errors"] == [] and report["error_count"] == 0
    assert {"MPI: initialisation", "MPI: launchers and daemons"} <= set(suppressed(report))


@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_a_leak_on_four_ranks_is_one_error(work, program, mpi):
    launcher = [*LAUNCHERS[mpi], 4]
    said, report = check(work, program(mpi), "leak", flags=EVERYTHING, launcher=launcher)
    (error,) = report["errors"]
    assert found(report) == marked(mpi, [(LOST, "rank")])
    assert (error["bytes"], error["count"]) == (4000, 4)
    assert said.count("ranks 0-3") == 1


@pytest.mark.parametrize("engine", ENGINES)
@pytest.mark.parametrize("mpi", LAUNCHERS)
def test_leaks_through_mpi_are_the_programs(work, program, mpi, engine):
    _, report = check(work, program(mpi), "inside", flags=EVERYTHING, engine=engine,
                      launcher=[*LAUNCHERS[mpi], 1])
    # MPICH keeps a list of the blocks of MPI_Alloc_mem.
    kind = KEPT if mpi == "mpich" else LOST
    assert found(report) - marked(mpi, [("indirect_leak", "alloc_mem")]) == marked(
        mpi, [(LOST, "callback"), (kind, "alloc_mem")])


def test_a_job_script_adds_no_errors(work, program):
    script = f"""mkdir -p out; date >out/log; ls out | sort | sed s/a/b/ | awk 1 | grep -c log
                 df . >out/df; perl -e 1; cp out/log out/copy
                 sh -c '{program("c++")} leak' | tee out/log; rm -r out"""
    _, report = check(work, "bash", "-c", script, flags=EVERYTHING)
    assert found(report) == marked("c++", PLANTED["c++"])


def test_built_in_rules_are_counted_and_can_be_turned_off(work, program):
    said, report = check(work, program("libgomp"), flags=EVERYTHING, status=0)
    assert suppressed(report)["glibc: thread vectors"] == 2
    assert re.search(r"Suppressed.*glibc: thread vectors", said, re.S)
    _, bare = check(work, program("libgomp"), flags=[*EVERYTHING, "--no-default-suppressions"],
                    status=None)
    assert bare["suppressed"] == []
    assert sum(error["count"] for error in bare["errors"]) == sum(suppressed(report).values())


def test_files_in_both_syntaxes(work, program):
    line = line_of("clean/hello.c", "twin")
    (work.path / "valgrind.supp").write_text(
        f"{{\n the twin\n Memcheck:Leak\n fun:malloc\n fun:strdup\n src:hello.c:{line}\n}}\n")
    (work.path / "lsan.supp").write_text("# known\nleak:^lose$\n")
    flags = ["--suppressions=valgrind.supp"]
    _, report = check(work, program("c"), "leak", flags=flags)
    assert found(report) == marked("c", [(LOST, "strdup")])
    flags.append("--suppressions=lsan.supp")
    _, report = check(work, program("c"), "leak", flags=flags, status=0)
    # The second also covers the stream that is still reachable.
    assert suppressed(report)["the twin"] == 1 and suppressed(report)["leak:^lose$"] >= 1


def test_a_mistake_stops_the_check_before_it_starts(work):
    (work.path / "bad.supp").write_text("{\n name\n Memcheck:Leak\n func:malloc\n}\n")
    done = work.assay("check", "--suppressions=bad.supp", "--", "echo", "ran", status=2)
    assert done.stdout == "" and "bad.supp:4: expected fun:" in done.stderr


@pytest.mark.parametrize("name", PLANTED)
def test_a_generated_rule_hides_its_error_alone_here_and_in_valgrind(work, program, name):
    said, report = check(work, program(name), "leak", flags=["--gen-suppressions=all"])
    first, *others = report["errors"]
    (work.path / "first.supp").write_text(re.search(r"^\{$.*?^\}\n", said, re.M | re.S)[0])
    flags = ["--suppressions=first.supp"]
    _, again = check(work, program(name), "leak", flags=flags, status=1 if others else 0)
    assert found(again) == found({"errors": others})

    log = work.run("valgrind", "--leak-check=full", *flags, program(name), "leak").stderr
    assert f"definitely lost: {sum(error['bytes'] for error in others)} bytes" in log
    assert f"suppressed: {first['bytes']} bytes in 1 blocks" in log


@pytest.mark.parametrize("name", ["c", "c++", "static-libstdc++", "fortran"])
def test_rules_that_valgrind_generates_hold_here(work, program, name):
    work.run("valgrind", "--leak-check=full", "--gen-suppressions=all", "--log-file=log",
             program(name), "leak")
    _, report = check(work, program(name), "leak", flags=["--suppressions=log"], status=0)
    lost = [kind for kind, _ in PLANTED[name]].count(LOST)
    assert suppressed(report)["<insert_a_suppression_name_here>"] == lost
