"""A program and its children find out the same about signals under Assay as they do alone."""
import pytest
from harness import notes, under

SCENES = ["actions", "errors", "stacks", "masks", "children", "merging", "resets",
          "pending-at-exec", "threads", "hidden-thread", "deaths", "full-queue", "small-stack"]
RECORD = ["-o", "rec", "--force"]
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
])
def test_programs_own_seccomp_filter_does_not_kill_it(work, own_filter, scene, note):
    assert output(work, own_filter, scene) == ["done"]
    assert work.record(own_filter, scene, flags=["-q"]).stdout == "done\n"
    codes = notes(work.report("summary")).keys() & {"signal-denied", "agent-not-visible"}
    assert codes == ({note} if note else set())
    assert note or under(work.stacks(), "filtered_burn") > 0
