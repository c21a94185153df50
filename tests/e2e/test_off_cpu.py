"""Time that threads spend blocked."""
import pytest

from harness import notes, under


@pytest.fixture(scope="module")
def blocked(shared_work):
    return shared_work.compile("parallel/blocked.c")


def off_cpu(work, *command, **options):
    done = work.record(*command, flags=["--off-cpu"], **options)
    return done, work.stacks("--metric", "off-cpu")


@pytest.mark.parametrize("linking", [[], ["-static"]], ids=["dynamic", "static"])
def test_lock_input_and_sleep(work, linking):
    done, stacks = off_cpu(work, work.compile("parallel/blocked.c", *linking), "timed")
    assert "--metric off-cpu" in done.stderr
    for function, marker, seconds in [
        ("wait_for_lock", "[lock]", 0.5), ("wait_for_input", "[I/O]", 1), ("nap", "[sleep]", 1)
    ]:
        own = {stack: ns for stack, ns in stacks.items() if function in stack}
        assert under(own, marker) == pytest.approx(seconds * 1e9, rel=0.15)
    assert not under(stacks, "[cut]")


def test_naps_shorter_than_the_time_between_looks(work, blocked):
    done, stacks = off_cpu(work, blocked, "naps")
    short, long = (float(word) * 1e9 for word in done.stdout.split())
    # The program's own figures also hold its waits for a core.
    queued = work.report("ranks")["rows"][0]["no_core_ns"]
    assert 0.9 * (short + long) - queued < sum(stacks.values()) < 1.05 * (short + long)
    assert under(stacks, "long_nap") / sum(stacks.values()) == pytest.approx(0.8, abs=0.15)


@pytest.mark.parametrize("flags", [["-O0"], ["-O2"], ["-O2", "-fno-omit-frame-pointer"]], ids=str)
def test_callers_that_only_the_frame_pointer_leads_to(work, flags):
    _, stacks = off_cpu(work, work.compile("parallel/blocked.c", *flags), "large_frame")
    stack = max(stacks, key=stacks.get)
    assert stack[stack.index("main"):][:4] == ("main", "large_frame", "nap_in_large_frame", "nap")


def test_it_is_not_measured_unless_asked_for(work):
    work.record("sleep", 0.3)
    view = work.report("flat", "--metric", "off-cpu")
    assert "--off-cpu" in view["not_measured"] and view["total"] is None


def test_a_process_that_we_may_not_trace_is_named(work):
    script = "import ctypes, time; ctypes.CDLL(None).prctl(4, 0); time.sleep(1)"
    work.record("/usr/bin/python3", "-c", script, flags=["--off-cpu"])
    assert "may not trace" in notes(work.report("summary"))["watch-denied"]


def test_where_reading_memory_is_denied_stacks_are_cut(work, deny):
    work.run(deny, "process_vm_readv", "assay", "run", "-o", "rec", "--off-cpu", "sleep", 0.5)
    stacks = work.stacks("--metric", "off-cpu")
    assert under(stacks, "[cut]") == sum(stacks.values()) == pytest.approx(5e8, rel=0.15)
