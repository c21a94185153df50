"""The hooks of MPI do no harm, and say what they could not count. The MPI here is a toy."""
import signal

from harness import notes, under

SUM = "8191\n"
CALLS = {("run", "MPI_Init"): 1, ("first", "MPI_Send"): 1, ("second", "MPI_Send"): 1,
         ("run", "MPI_Rget_accumulate"): 1, ("run", "MPI_Finalize"): 1}


def build(work, *flags, name="caller"):
    toy = work.compile("hooks/toy_mpi.c", "-shared", "-fPIC", name="libtoy.so")
    return work.compile("hooks/caller.cpp", toy, "-fno-optimize-sibling-calls", *flags, name=name)


def calls(work):
    return {stack[-2:]: count for stack, count in work.stacks("--metric", "mpi-calls").items()}


def refusal(work, metric):
    document = work.report("flat", "--metric", metric)
    assert document["total"] is None
    return document["not_measured"]


def test_every_way_out_of_a_call(work):
    program = build(work)
    for way in ["return", "jump", "throw", "within", "fork"]:
        assert work.record(program, way, flags=["-q"]).stdout == SUM
        assert calls(work) == CALLS, way
    assert "none of the ABIs" in refusal(work, "mpi-bytes")
    assert "uncounted-mpi" not in notes(work.report("summary"))


def test_a_crash_shows_the_call_and_no_hook(work):
    work.record(build(work), "crash", status=-signal.SIGSEGV)
    (crash,) = work.report("crash")["crashes"]
    functions = [frame["function"] for frame in crash["frames"]]
    assert functions[functions.index("MPI_Send") + 1] == "first"
    assert calls(work) == {("run", "MPI_Init"): 1, ("first", "MPI_Send"): 1}


def test_a_plugins_own_mpi(work):
    build(work, "-shared", "-fPIC", "-Wl,-z,lazy", name="plugin.so")
    assert work.record(work.compile("hooks/host.c", "-ldl")).stdout == SUM
    assert calls(work) == CALLS


def test_a_plugin_keeps_its_stubs_beside_the_programs_mpi(work):
    toy = work.compile("hooks/toy_mpi.c", "-shared", "-fPIC", name="libtoy.so")
    stubs = work.compile("hooks/stub_mpi.c", "-shared", "-fPIC", name="libstubs.so")
    work.compile("hooks/caller.cpp", stubs, "-shared", "-fPIC", "-Wl,-z,lazy", name="plugin.so")
    host = work.compile("hooks/host.c", "-ldl", "-Wl,--no-as-needed", toy)
    assert work.record(host, "deep", status=42).stdout == SUM


def test_more_threads_than_have_a_record(work):
    assert work.record(build(work, "-pthread"), "threads").stdout == SUM
    assert work.report("flat", "--metric", "mpi-calls")["total"] == 4 + 10
    assert "many-threads" in notes(work.report("summary"))


def test_calls_past_the_hooks_get_a_note(work):
    program = build(work, "-ldl")
    work.record(program, "dlsym")
    assert under(work.stacks(), "MPI_Barrier")
    assert "dlsym" in notes(work.report("summary"))["uncounted-mpi"]
    work.record(program, "dlsym", flags=["--mpi", "off"])
    assert "uncounted-mpi" not in notes(work.report("summary"))


def test_off(work):
    program = build(work)
    assert work.record(program, "return", flags=["--mpi", "off"]).stdout == SUM
    assert "--mpi off" in refusal(work, "mpi-calls")
    assert "--mpi" in work.record(program, flags=["--mpi", "no"], status=2).stderr


def test_a_sanitizer_is_left_alone(work):
    program = build(work, "-fsanitize=address")
    assert work.record(program, "throw", env={"ASAN_OPTIONS": "detect_leaks=0"}).stdout == SUM
    assert "sanitizer-mpi" in notes(work.report("summary"))
