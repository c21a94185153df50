"""assay run --calls: its counts are gprof's, and those that the programs plant."""
import functools
import re
import signal
from collections import Counter

import pytest
from harness import PROGRAMS, line_of, notes, wait_until

PG = ("-pg", "-fno-omit-frame-pointer")
FENTRY = (*PG, "-mfentry")
HOOKS = ("-finstrument-functions",)
KINDS = pytest.mark.parametrize("kind", [PG, FENTRY, HOOKS], ids=["pg", "fentry", "hooks"])
GRAPH = {
    ("main", "twice"): 1007, ("twice", "leaf"): 2014, ("main", "ping"): 1, ("ping", "pong"): 50,
    ("pong", "ping"): 50, ("pong", "leaf"): 50, ("farewell", "leaf"): 1, ("main", "spin"): 3,
    ("main", "fibonacci"): 1, ("fibonacci", "fibonacci"): 1972,
}


@pytest.fixture(scope="module")
def build(shared_work):
    """Compiles each program only once for each set of flags."""
    @functools.cache
    def compile_once(source, *flags, compiler=None):
        name = f"{source.split('.')[0]}{compile_once.cache_info().misses}"
        return shared_work.compile(f"calls/{source}", *flags, name=name, compiler=compiler)
    return compile_once


@pytest.fixture(scope="module")
def library(build):
    return lambda kind, name: build("library.c", *kind, "-shared", "-fPIC", f"-DHELPER={name}")


@pytest.fixture(scope="module")
def scenes(build, library):
    return lambda kind: build("scenes.c", *kind, library(kind, "linked"), "-ldl", "-lrt")


def count(work, *command, flags=(), **options):
    return work.record(*command, flags=["-q", "--calls", *flags], **options)


def pairs(work, *flags):
    """{(caller, callee): calls}"""
    found = Counter()
    for stack, calls in work.stacks("--metric", "calls", *flags).items():
        found[(None, *stack)[-2:]] += calls
    return found


def within(found, expected):
    return {pair: found[pair] for pair in expected}


def calls_of(found, callee):
    return sum(calls for pair, calls in found.items() if pair[1] == callee)


def gprof_pairs(work, program):
    """From the lines above each function's own in gprof's call graph, under the linker's names."""
    found = Counter()
    text = work.run("gprof", "-b", "-q", "--no-demangle", program).stdout
    for entry in text.split("Index by function name")[0].split("-----\n"):
        own = re.search(r"^\[\d+\][ \d.+]+ (\S+)", entry, re.M)
        if own and own[1] != "<cycle":
            for calls, caller in re.findall(r"(\d+)(?:/\d+)? +([A-Za-z_]\S*) .*\]$",
                                            entry[:own.start()], re.M):
                found[caller, own[1]] += int(calls)
    return found


@pytest.mark.parametrize("source, compiler, flags, names", [
    ("graph.c", "gcc", PG, {}),
    ("graph.c", "gcc", (*FENTRY, "-no-pie", "-fno-pie"), {}),
    ("graph.c", "clang", PG, {}),
    ("graph.c", "clang", FENTRY, {}),
    ("shapes.cpp", "g++", PG, {
        "_Z7measureRK5Shape": "measure", "_Z7checkedIiET_S0_": "checked",
        "_ZNK6Square7cornersEv": "Square::corners", "_ZNK8Triangle7cornersEv": "Triangle::corners",
    }),
], ids=["gcc", "gcc-fentry-no-pie", "clang", "clang-fentry", "c++"])
def test_counts_equal_gprofs(work, build, source, compiler, flags, names):
    # gprof rounds a caller's address down, and must still find it in its function.
    program = build(source, *flags, "-falign-functions=32", compiler=compiler)
    alone = work.run(program).stdout
    truth = gprof_pairs(work, program)
    (work.path / "gmon.out").unlink()
    assert count(work, program).stdout == alone
    assert gprof_pairs(work, program) == truth

    expected = {tuple(names.get(name, name) for name in pair): n for pair, n in truth.items()}
    assert len(expected) >= 4
    found = pairs(work)
    # gprof has no calls from outside the executable.
    assert {pair: n for pair, n in found.items() if pair[1] not in ("main", "farewell")} == expected
    assert calls_of(found, "main") == 1


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_instrumented_functions_have_the_planted_counts(work, build, compiler):
    count(work, build("graph.c", *HOOKS, compiler=compiler))
    found = pairs(work)
    assert within(found, GRAPH) == GRAPH
    assert sum(found.values()) == sum(GRAPH.values()) + 2


@KINDS
def test_fortran_and_its_contained_procedures(work, build, kind):
    assert count(work, build("nested.f90", *kind, "-O0")).stdout == " 300.0\n"
    found = {tuple(name.split("::")[-1] for name in pair): n for pair, n in pairs(work).items()}
    planted = {("nested", "step"): 20, ("step", "kick"): 100, ("kick", "force"): 100}
    assert within(found, planted) == planted


def test_exceptions_leave_the_callers_right(work, build):
    count(work, build("shapes.cpp", *HOOKS))
    planted = {("main", "measure"): 30, ("measure", "checked"): 30,
               ("measure", "Square::corners"): 20, ("measure", "Triangle::corners"): 10}
    assert within(pairs(work), planted) == planted


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_an_inlined_function_is_called_by_the_one_around_it(work, build, compiler):
    count(work, build("inlined.c", *HOOKS, "-O3", compiler=compiler))
    planted = {("main", "outer"): 10, ("outer", "middle"): 10, ("middle", "inner"): 20,
               ("inner", "leaf"): 20, ("main", "descend"): 10, ("descend", "descend"): 90,
               ("main", "guarded"): 12}
    assert within(pairs(work), planted) == planted


def test_inlined_functions_are_counted_without_debug_information(work, build):
    count(work, build("inlined.c", *HOOKS, "-O3", "-g0"))
    planted = {("main", "outer"): 10, ("outer", "middle"): 10, ("outer", "inner"): 20,
               ("outer", "leaf"): 20, ("main", "descend"): 10, ("descend", "descend"): 90}
    assert within(pairs(work), planted) == planted


@pytest.mark.parametrize("debug", ["-g", "-g0"])
def test_a_function_that_gcc_split_is_not_counted_twice(work, build, debug):
    program = build("inlined.c", *PG, debug)
    assert "guarded.part." in work.run("nm", program).stdout
    count(work, program)
    found = pairs(work)
    assert (calls_of(found, "guarded"), calls_of(found, "guarded [part]")) == (10, 5)


@pytest.mark.parametrize("kind", [PG, FENTRY], ids=["pg", "fentry"])
def test_arguments_and_errno_pass_the_hooks(work, build, kind):
    program = build("registers.c", *kind)
    # With these, libc's string functions clear the upper halves of the vector registers.
    older = {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX512VL,-AVX512F"}
    for width in "xyz":
        alone = work.run(program, width).stdout
        assert alone.endswith("33 1015\n11\n")
        counted = count(work, program, width, flags=["--cpu", "off", "--heap", "off"], env=older)
        assert counted.stdout == alone
    assert pairs(work)["main", "scalars"] == 3


@KINDS
def test_threads_and_libraries_are_exact(work, scenes, kind):
    count(work, scenes(kind), "threads")
    found = pairs(work)
    planted = {("repeat", "leaf"): 2000010, ("worker", "repeat"): 8, ("worker", "work"): 8,
               ("work", "linked"): 800, ("arrive", "linked"): 1, ("depart", "linked"): 1}
    assert within(found, planted) == planted
    assert calls_of(found, "worker") == 8
    if kind == PG:
        threads = work.report("threads")["rows"]
        each = [pairs(work, "--thread", row["tid"])["repeat", "leaf"] for row in threads]
        assert sorted(each) == [0, 1, 2, 3, 4, 200000, 400000, 600000, 800000]


def test_threads_that_share_a_record_are_exact(work, scenes):
    count(work, scenes(HOOKS), "crowd", flags=["--cpu", "off", "--heap", "off"])
    assert "many-threads" in notes(work.report("flat"))
    planted = {("repeat", "leaf"): 5000000, ("work", "linked"): 4101 * 400}
    assert within(pairs(work), planted) == planted


def test_a_thread_that_libc_started_is_counted(work, scenes):
    count(work, scenes(PG), "libc-thread")
    assert pairs(work)["repeat", "leaf"] == 33


def test_each_fork_has_its_own_counts(work, scenes):
    count(work, scenes(HOOKS), "forks")
    each = []
    for row in work.report("processes")["rows"]:
        flat = work.report("flat", "--metric", "calls", "--pid", row["pid"])
        each += [function["self"] for function in flat["rows"] if function["name"] == "leaf"]
    # The child of a raw system call has no agent, and must not add to its parent's counts.
    assert sorted(each) == [3, 10, 20, 30]


@KINDS
def test_a_handler_that_interrupts_the_counting_is_counted(work, scenes, kind):
    rounds, handled, _ = map(int, count(work, scenes(kind), "signals").stdout.split())
    found = pairs(work)
    assert found["repeat", "leaf"] == 100 * rounds + handled
    assert found["handler", "repeat"] == calls_of(found, "handler") == handled


def test_a_handler_may_fork_in_the_middle_of_a_count(work, scenes):
    rounds, _, failures = map(int, count(work, scenes(HOOKS), "forks-in-handler").stdout.split())
    assert failures == 0
    parent = next(row["pid"] for row in work.report("processes")["rows"] if not row["parent_pid"])
    assert pairs(work, "--pid", parent)["repeat", "leaf"] == 100 * rounds


def test_counts_survive_a_kill(work, scenes):
    count(work, scenes(PG), "killed", status=-signal.SIGKILL)
    assert pairs(work)["repeat", "leaf"] == 12345
    assert not (work.path / "gmon.out").exists()


def test_counts_show_while_the_program_runs_and_stay(work, scenes):
    def is_recorded():
        export = work.assay("export", "--format", "folded", "--metric", "calls", "rec", status=None)
        return "repeat;leaf 12345\n" in export.stdout

    with work.start("assay", "run", "-q", "--calls", "-o", "rec", scenes(HOOKS), "idle") as job:
        try:
            wait_until(is_recorded)
        finally:
            job.terminate()
    assert is_recorded()


@KINDS
def test_a_plugin_in_the_place_of_another_has_its_own_counts(work, scenes, library, kind):
    for name in ("first", "other"):
        (work.path / f"{name}.so").symlink_to(library(kind, name))
    assert "same place" in count(work, scenes(kind), "plugins").stdout
    planted = {("use_plugin", "work"): 7, ("work", "first"): 1030, ("work", "other"): 600,
               ("arrive", "first"): 4, ("depart", "first"): 4, ("depart", "other"): 3}
    assert within(pairs(work), planted) == planted


def test_many_places_of_call(work, scenes):
    count(work, scenes(PG), "many-sites")
    by_address = pairs(work, "--by", "address")
    assert [n for pair, n in by_address.items() if "(leaf)" in pair[1]] == [3] * 1000


@KINDS
def test_code_that_runs_before_the_agent_or_inside_it(work, build, kind):
    early = build("early.c", *kind, "-shared", "-fPIC", "-fno-plt")
    count(work, build("graph.c", *PG), env={"LD_PRELOAD": str(early)})
    found = pairs(work)
    assert found["arrive", "chosen"] == 1
    assert within(found, GRAPH) == GRAPH


def test_openmp_and_regions(work, build):
    lib = work.prefix / "lib"
    count(work, build("teams.c", *PG, "-fopenmp", f"-I{work.prefix}/include", f"-L{lib}",
                      f"-Wl,-rpath,{lib}", "-lassay"), env={"OMP_WAIT_POLICY": "passive"})
    assert calls_of(pairs(work), "leaf") == 633
    assert calls_of(pairs(work, "--region", "solve"), "leaf") == 600


def test_the_recording_grows_with_pairs_and_not_with_calls(work, scenes):
    count(work, scenes(PG), "threads", flags=["--cpu", "off", "--heap", "off"])
    assert sum(path.stat().st_size for path in (work.path / "rec").glob("*.assay")) < 20000


def test_without_the_option_gmon_out_is_as_ever(work, build):
    program = build("graph.c", *PG, "-falign-functions=32", compiler="gcc")
    work.record(program)
    assert gprof_pairs(work, program) == GRAPH
    assert "did not have --calls" in work.report("flat", "--metric", "calls")["not_measured"]
    assert work.report("summary")["calls"] is None
    exported = work.run("nm", "-D", work.prefix / "lib/assay/libassay-agent.so").stdout
    assert not re.search("mcount|fentry|cyg_profile", exported)


def test_hooks_of_the_programs_own_go_on_working(work, build):
    linked_in = build("graph.c", *HOOKS, PROGRAMS / "calls/tracer.c")
    in_library = build("graph.c", *HOOKS, build("tracer.c", "-shared", "-fPIC"))
    for program in (linked_in, in_library):
        alone = work.run(program).stdout
        assert "5151 entries" in alone
        assert work.record(program).stdout == count(work, program).stdout == alone
        if program == linked_in:
            flat = work.report("flat", "--metric", "calls")
            assert flat["total"] is None and "itself" in notes(flat)["own-hooks"]
    assert within(pairs(work), GRAPH) == GRAPH


@pytest.mark.parametrize("flags", [(), (*PG, "-static")], ids=["plain", "static"])
def test_other_programs_are_told_what_to_do(work, build, flags):
    said = " ".join(work.record(build("graph.c", *flags), flags=["--calls"]).stderr.split())
    assert re.search("Calls not measured: .*-pg or -finstrument-functions.*dynamically.*"
                     "valgrind --tool=callgrind.*callgrind.out", said)
    assert work.report("summary")["calls"]["total"] is None


def test_a_running_process_cannot_be_counted(work):
    said = work.assay("run", "--calls", "-p", 999999999, status=2).stderr
    assert "--calls does not work with -p" in said


@pytest.fixture(scope="module")
def counted(shared_work, build):
    count(shared_work, build("graph.c", *PG), 60000000)
    return shared_work


def test_the_summary_and_the_flat_view(counted):
    summary = counted.report("summary")
    assert summary["calls"]["total"] == 5151
    assert "--view callers" in summary["next"]
    flat = counted.report("flat", "--metric", "calls")
    assert [(row["name"], row["self"]) for row in flat["rows"][:3]] == [
        ("leaf", 2065), ("fibonacci", 1973), ("twice", 1007)]
    assert "calls-by-pair" in notes(flat)


def test_callers_have_counts_beside_their_time(counted):
    def callers(name):
        (row,) = counted.report("callers", "--focus", f"^{name}$")["functions"]
        return row["calls"], row["total"], {e["name"]: e["calls"] for e in row["callers"]}

    calls, time, edges = callers("spin")
    assert (calls, edges) == (3, {"main": 3}) and time > 0
    calls, _, edges = callers("leaf")
    assert (calls, edges) == (2065, {"twice": 2014, "pong": 50, "farewell": 1})


def test_listings_have_counts(counted):
    source = counted.report("source", "--metric", "calls", "--focus", "^twice$")
    (function,) = source["functions"]
    assert function["calls"] == 1007
    lines = {row["line"]: row["calls"] for row in function["files"][0]["lines"]}
    assert lines[line_of("calls/graph.c", "first leaf")] == 1007
    (function,) = counted.report("asm", "--focus", "^main$")["functions"]
    calls = [row["calls"] for part in function["parts"] for row in part["instructions"]]
    assert sorted(filter(None, calls)) == [1, 1, 3, 7, 1000]


def test_exports_have_counts(counted):
    def export(name, *flags):
        return counted.assay("export", "--format", name, *flags, "rec").stdout

    assert re.search(r'-> n\d+ \[label="[^"]*\\n 3×"', export("dot"))
    graph = export("dot", "--metric", "calls")
    assert re.search(r'-> n\d+ \[label="[^"]*\\n 2,014×"', graph)
    assert re.findall(r"callers not shown\)\\n(\w+)", graph) == ["main"]
    assert re.search(r'^"leaf",2065,', export("csv", "--metric", "calls"), re.M)
    assert "fibonacci" in export("flamegraph", "--metric", "calls")
    for name in ("callgrind", "pprof"):
        export(name, "-o", f"calls.{name}")
        graph = counted.report("callers", "--metric", "calls", "--limit", 0, of=f"calls.{name}")
        edges = {(edge["name"], row["name"]): edge["calls"]
                 for row in graph["functions"] for edge in row["callers"]}
        assert within(edges, GRAPH) == GRAPH
