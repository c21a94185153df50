"""Code that is made at run time takes its names from /tmp/perf-PID.map."""
import os

import pytest
from harness import MIB

NAMES = {"JS:*first app.js:1", "void Second.run(int)"}


@pytest.fixture(scope="module")
def jit(shared_work):
    return shared_work.compile("run/jit.c")


def record(work, *command):
    """The stacks, as they read once the maps are gone."""
    for path in work.record(*command).stdout.split():
        os.unlink(path)
    return work.stacks()


def made_at_run_time(stacks):
    return {stack[1] for stack in stacks if len(stack) == 2 and stack[0] == "[cut]"}


def test_names_outlive_the_map(work, jit):
    assert made_at_run_time(record(work, jit)) == NAMES | {"[unknown]"}


def test_ranks_share_a_row_for_a_name(work, jit):
    for rank in "01":
        rank_of_two = {"PMI_RANK": rank, "PMI_SIZE": "2", "SLURM_JOB_ID": "7"}
        done = work.assay("run", "-q", "-o", "rec", "--", jit, env=rank_of_two)
        os.unlink(done.stdout.strip())
    for size in (None, 3 * MIB):  # large files are read apart, on threads
        for path in work.path.glob("rec/*.assay"):
            os.truncate(path, size or path.stat().st_size)
        rows = work.assay("report", "--view", "flat", "--by", "address", "rec").stdout
        assert rows.count("void Second.run(int)") == 1 and "[jit]+0x" not in rows


def test_program_without_an_agent(work, perf_events):
    static = work.compile("run/jit.c", "-static")
    assert made_at_run_time(record(work, static)) >= NAMES


@pytest.mark.parametrize("way", ["link", "fifo", "stale"])
def test_only_the_process_own_regular_file_is_read(work, jit, way):
    assert made_at_run_time(record(work, jit, way)) == {"[unknown]"}


@pytest.fixture(scope="module")
def jit_calls(shared_work):
    return shared_work.compile("run/jit_calls.c", "-fno-ipa-cp")


def callers(work, *command):
    stacks = [stack for stack in record(work, *command) if "called_back" in stack]
    return {stack[:stack.index("called_back")][-4:] for stack in stacks}


def test_frame_pointers_lead_through_it(work, jit_calls):
    assert callers(work, jit_calls, "frames", "direct") == {
        ("main", "enter", "[unknown]", "[unknown]")}


@pytest.mark.parametrize("call", ["direct", "by-pointer"])
def test_a_callers_frame_pointer_skips_nothing(work, jit_calls, call):
    assert callers(work, jit_calls, "none", call) == {("[cut]", "[unknown]")}
