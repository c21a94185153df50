"""A program and its children find out the same about signals under Assay as they do alone."""
import pytest
from checking import check
from harness import notes, under

SCENES = ["actions", "errors", "stacks", "masks", "children", "merging", "resets",
          "pending-at-exec", "threads", "hidden-thread", "deaths", "full-queue", "small-stack"]
RECORD = ["-o", "rec", "--force"]
# On x86-64.
CALLS = {"mmap": 9, "rt_sigaction": 13, "rt_sigprocmask": 14, "madvise": 28, "socket": 41,
         "clone": 56, "rt_sigpending": 127, "prctl": 157, "getdents64": 217, "faccessat": 269,
         "prlimit64": 302}
# Prints what a process can see of itself, when it was started with glibc's own signals ignored.
SPAWNED = """
import os
command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
os.waitpid(os.posix_spawnp("grep", command, os.environ), 0)
"""


@pytest.fixture(scope="module")
def probe(shared_work):
    return shared_work.compile("run/signal_probe.c", "-Wl,-z,now")


def output(work, *command):
    return work.run(*command).stdout.splitlines()


@pytest.mark.parametrize("scene", SCENES)
def test_scene_is_as_alone(work, probe, scene):
    alone = output(work, probe, scene)
    assert alone
    # A rate above the tick's takes perf events, where they are allowed.
    for tool in (["check", "--error-exitcode=0"], ["run", "--heap", "exact", "--rate", "5000"]):
        assert output(work, "assay", *tool, *RECORD, "--", probe, scene) == alone, tool

    assert output(work, "assay", "run", *RECORD, "--", probe, scene, "later") == alone
    assert under(work.stacks(), "later_work") > 0


@pytest.fixture(scope="module")
def waits(shared_work):
    return shared_work.compile("run/broken_waits.c")


@pytest.mark.parametrize("scene", [
    "sample", "twice", "urgent", "ahead", "ahead-of-blocked", "ahead-of-restart", "behind",
    "behind-on-stack", "behind-one-shot", "behind-one-shot-on-stack",
])
def test_sample_does_not_change_how_a_wait_ends(work, waits, scene):
    assert output(work, waits, scene) == ["done"]
    assert work.record(waits, scene, flags=["-q"]).stdout == "done\n"


@pytest.mark.parametrize("call", ["rt_sigpending", "rt_sigaction"])
def test_wait_still_ends_where_the_agent_cannot_ask_for_signals(work, waits, call):
    assert work.record(waits, "ahead-of-end", CALLS[call], flags=["-q"]).stdout == "done\n"


@pytest.mark.parametrize("flags", [[], ["--rate", "10000"]], ids=["timer", "perf"])
def test_sample_on_the_way_into_sigsuspend_does_not_take_its_signal(work, waits, flags):
    assert work.record(waits, "race", flags=["-q", *flags]).stdout == "done\n"


def test_spawned_child_sees_what_it_inherited(work):
    command = ["/usr/bin/python3", "-c", SPAWNED]
    assert work.record(*command).stdout == work.run(*command).stdout


def test_sample_that_comes_with_another_signal_goes_to_the_code_that_ran(work, probe):
    work.record(probe, "same-tick")
    stacks = work.stacks()
    assert under(stacks, "count") < under(stacks, "probe_work") / 2


def test_samples_that_find_no_room_in_the_queue_are_named(work, probe, perf_events):
    work.record(probe, "full-queue", flags=["--rate", "5000"])
    assert "signal-denied" in notes(work.report("summary"))


@pytest.fixture(scope="module")
def own_filter(shared_work):
    return shared_work.compile("run/own_filter.c")


@pytest.mark.parametrize("scene, note", [
    ("bare", "signal-denied"), ("trapping", "signal-denied"), ("threads", "signal-denied"),
    ("exec", "agent-not-visible"), ("sampled", None), ("refused", None), ("harmless-exec", None),
    ("no-local-sockets", "agent-not-visible"), ("only-local-sockets", None),
])
def test_programs_own_seccomp_filter_does_not_kill_it(work, own_filter, scene, note):
    assert output(work, own_filter, scene) == ["done"]
    assert work.record(own_filter, scene, flags=["-q"]).stdout == "done\n"
    codes = notes(work.report("summary")).keys() & {"signal-denied", "agent-not-visible"}
    assert codes == ({note} if note else set())
    assert note or under(work.stacks(), "filtered_burn") > 0


@pytest.mark.parametrize("scene, calls", [
    ("exec-without", ["faccessat", "socket"]), ("exec-without", ["rt_sigprocmask"]),
    ("bursts-without", ["prctl", "clone"]),
])
def test_filter_that_forbids_the_agents_own_questions(work, own_filter, scene, calls):
    command = [own_filter, scene, *(CALLS[call] for call in calls)]
    assert work.run(*command).stdout == "done\n"
    assert work.record(*command, flags=["-q"]).stdout == "done\n"


@pytest.mark.parametrize("scene, call", [
    ("without", "prlimit64"), ("large-without", "madvise"), ("exec-without", "getdents64"),
])
def test_filter_does_not_kill_a_checked_program(work, own_filter, scene, call):
    done, _ = check(work, own_filter, scene, CALLS[call], status=None)
    assert done.stdout == "done\n" and 0 <= done.returncode < 128


@pytest.mark.parametrize("command", [["bare"], ["without", CALLS["mmap"]]])
def test_memory_that_a_filter_denies_is_not_blamed_on_ulimit(work, own_filter, command):
    done, _ = check(work, own_filter, *command, status=None)
    assert "seccomp filter" in " ".join(done.stderr.split()) and "ulimit" not in done.stderr
