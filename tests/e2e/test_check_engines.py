"""`assay check --engine`: what only Valgrind finds comes with its source lines."""
import signal

import pytest
from checking import AS_WRITTEN, Marks, check, leaks_of, unchecked
from launchers import LAUNCHERS

SOURCES = {
    "memory": ("engines/memory.c", "-O0"),
    "threads": ("engines/threads.c",),
    "team": ("engines/team.c", "-fopenmp"),
    "objects": ("check/objects.cpp",),
    "arrays": ("check/arrays.f90", "-fopenmp"),
}


@pytest.fixture(scope="module")
def built(shared_work):
    for source, *flags in SOURCES.values():
        shared_work.compile(source, *AS_WRITTEN, *flags)
    for mpi in LAUNCHERS:
        shared_work.compile("engines/threads.c", "-w", "-DWITH_MPI", name=mpi,
                            compiler=f"mpicc.{mpi}")
    return shared_work


def stacks_of(name, error):
    return Marks(SOURCES[name][0]).of_error(error)


def under(engine, built, name, *arguments, flags=(), status=1, **options):
    return check(built, f"./{name}", *arguments, flags=["--engine", engine, *flags], status=status,
                 **options)


@pytest.mark.parametrize("name", ["memory", "objects", "arrays"])
def test_uninitialised_value_and_its_origin(built, name):
    done, view = check(built, f"./{name}", "uninitialised", flags=["--track-origins=yes"], status=1)
    (error,) = view["errors"]
    assert error["kind"] == "uninitialised"
    assert stacks_of(name, error) == {"fault": "decision", "origin": "origin"}
    assert "line: decision" in done.stderr and "line: origin" in done.stderr
    assert done.stdout == "done\n"


def test_memcheck_tells_of_leaks_and_misuse_as_the_native_engine_does(built):
    modes = ["list", "interior", "cookie", "twice", "array_delete"]
    marks, told = Marks("check/objects.cpp"), {}
    for engine in ("memcheck", "native"):
        _, view = under(engine, built, "objects", *modes, flags=["--show-reachable"])
        errors = [(error["kind"], error["block_size"], marks.of_error(error))
                  for error in view["errors"] if error["is_error"]]
        told[engine] = errors, leaks_of(view, marks)
    assert [len(part) for part in told["memcheck"]] == [4, 3]
    assert told["memcheck"] == told["native"]


def test_correct_program_is_clean_under_memcheck(built):
    _, view = under("memcheck", built, "arrays", "right", "uninitialised", "in_team", status=0)
    assert (view["error_count"], view["not_checked"]) == (0, [])


def test_memcheck_keeps_what_came_before_a_crash(built):
    _, view = under("memcheck", built, "memory", "uninitialised", "crash", status=-signal.SIGSEGV)
    assert {error["kind"]: stacks_of("memory", error)["fault"] for error in view["errors"]} == {
        "uninitialised": "decision", "invalid_access": "crash"
    }


@pytest.mark.parametrize(
    "engine, name, twin", [("drd", "threads", ["none"]), ("helgrind", "objects", ["right", "race"])]
)
def test_race(built, engine, name, twin):
    done, view = under(engine, built, name, "race")
    (error,) = view["errors"]
    stacks = stacks_of(name, error)
    assert (error["kind"], stacks["fault"]) == ("race", "race")
    assert "line: race" in done.stderr
    if engine == "helgrind":
        assert stacks["other"] == "race"
    if name == "threads":
        assert stacks["allocation"] == "counter"
    assert "leaks" in [row["faults"] for row in view["not_looked_for"]]
    assert under(engine, built, name, *twin, status=0)[1]["error_count"] == 0


@pytest.mark.parametrize(
    "mpi, engine, kind, mark",
    [
        ("openmpi", "memcheck", "uninitialised", "decision"),
        ("openmpi", "helgrind", "race", "race"),
        ("mpich", "drd", "race", "race"),
    ],
)
def test_ranks_share_one_error(built, mpi, engine, kind, mark):
    done, view = under(engine, built, mpi, kind, launcher=[*LAUNCHERS[mpi], 2])
    (error,) = view["errors"]
    assert (error["kind"], error["ranks"]) == (kind, "0-1")
    assert stacks_of("threads", error)["fault"] == mark
    assert done.stderr.count(f"line: {mark}") == 1 + (engine == "helgrind")


def test_races_of_openmp_are_not_trusted(built):
    done, view = under("helgrind", built, "team", status=0)
    assert (view["errors"], unchecked(view)) == ([], {"races and lock misuse"})
    assert "OpenMP" in done.stderr and "no errors" not in done.stderr


def test_sanitized_program_is_not_checked(work):
    work.compile("engines/memory.c", "-w", "-fsanitize=address")
    done, view = under("memcheck", work, "memory", "leak", status=None)
    assert "leaks" in unchecked(view) and view["leaks"]["definite_leak"]["bytes"] is None
    assert "no errors" not in done.stderr


def test_without_inotify_nothing_passes_for_checked(built):
    built.compile("engines/no_inotify.c", "-shared", "-fPIC", name="no_inotify.so")
    built.compile("engines/memory.c", "-w", "-static", name="static")
    env = {"LD_PRELOAD": "./no_inotify.so"}
    done, view = under("memcheck", built, "static", "leak", env=env, status=0)
    assert "leaks" in unchecked(view) and "no errors" not in done.stderr
    assert "linked statically" in view["not_checked"][0]["reason"]
    _, view = under("memcheck", built, "memory", "uninitialised", env=env)
    assert [error["kind"] for error in view["errors"]] == ["uninitialised"]
    assert ["before an exec" in gap["reason"] for gap in view["not_checked"]] == [True]


def test_engine_argument_reaches_valgrind(built):
    _, view = under("memcheck", built, "memory", "uninitialised",
                    flags=["--engine-arg=--track-origins=no"])
    (error,) = view["errors"]
    assert stacks_of("memory", error) == {"fault": "decision"}


def test_without_valgrind_the_message_says_what_to_install(built):
    done = built.assay("check", "--engine", "drd", "--", "./memory", status=125,
                       env={"PATH": f"{built.prefix}/bin"})
    (line,) = done.stderr.splitlines()
    assert "apt install valgrind" in line and done.stdout == ""
