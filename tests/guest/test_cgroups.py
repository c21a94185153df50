"""Holds the reports to the counters of real cgroups. No test here is about a duration."""
import signal

import pytest
from harness import MIB, line_of

SOURCE = "guest/job.c"
KILLED = -signal.SIGKILL


def of_jobs(*names):
    return pytest.mark.parametrize("outcome", names, indirect=True)


def of_jobs_at(**steps):
    """For jobs whose memory is taken in these steps."""
    pairs = [(name.replace("_", "-"), step) for name, step in steps.items()]
    return pytest.mark.parametrize("outcome, step", pairs, indirect=["outcome"])


def assert_peak_and_limit(outcome, true_peak):
    assert outcome.summary["peak_memory"] == pytest.approx(true_peak, rel=0.1)
    memory = outcome.summary["memory"]
    assert (memory["limit"], memory["limit_source"]) == (outcome.job.limit_mib * MIB, "cgroup")


def assert_at(site, step):
    assert (site["function"], site["line"]) == (step, line_of(SOURCE, step))


def assert_reached_limit(outcome):
    """Returns the finding."""
    assert_peak_and_limit(outcome, outcome.truth["peak"])
    finding = outcome.findings["memory-limit"]
    assert outcome.summary["memory"]["resident"]["total"] > outcome.truth["peak"] / 2
    assert finding["cost_bytes"] == pytest.approx(outcome.truth["peak"], rel=0.1)
    assert f"a limit of {outcome.job.limit_mib} MiB (cgroup)" in finding["evidence"]
    return finding


def assert_killed_by_kernel(outcome):
    assert outcome.truth["kills"] == 1
    assert outcome.summary["memory"]["kill_cause"] == "out-of-memory"
    finding = assert_reached_limit(outcome)
    assert finding["severity"] == "fatal"
    return finding


def assert_lived(outcome):
    assert (outcome.truth["status"], outcome.truth["kills"]) == (0, 0)
    assert outcome.summary["memory"]["kill_cause"] is None
    assert_peak_and_limit(outcome, outcome.truth["held"] + outcome.truth["hugetlb"])


@of_jobs_at(program="heap", one_block="block", after_calm="block", shared="shared")
def test_the_kernel_kills_the_program(outcome, step):
    assert outcome.truth["status"] == KILLED
    assert_at(assert_killed_by_kernel(outcome), step)


@of_jobs("rank")
def test_the_kernel_kills_one_rank_and_the_launcher_the_other(outcome):
    finding = assert_killed_by_kernel(outcome)
    assert (outcome.summary["rank_count"], finding["rank"]) == (2, 1)
    assert_at(finding, "block")


@of_jobs_at(group="heap", group_after_calm="block")
def test_the_kernel_kills_assay_too(outcome, step):
    assert outcome.truth["status"] == KILLED and outcome.truth["kills"] >= 2
    finding = assert_reached_limit(outcome)
    assert "may have been killed" in finding["title"]
    assert_at(finding, step)


@of_jobs("memfd", "tmpfs")
def test_a_file_in_ram_that_is_never_mapped_counts(outcome):
    finding = assert_killed_by_kernel(outcome)
    assert finding["function"] is None and "files in tmpfs" in finding["advice"]


@of_jobs("only-memfd")
def test_such_a_file_counts_if_assay_is_the_first_victim(outcome):
    assert outcome.truth["kills"] == 2
    assert "may have been killed" in assert_reached_limit(outcome)["title"]


@of_jobs("near")
def test_a_job_near_its_limit_is_warned(outcome):
    assert_lived(outcome)
    finding = assert_reached_limit(outcome)
    assert finding["severity"] == "warning"
    assert_at(finding, "heap")


@of_jobs("below")
def test_a_job_well_below_its_limit_is_not(outcome):
    assert_lived(outcome)
    assert "memory-limit" not in outcome.findings


@of_jobs("mapped")
def test_clean_pages_of_a_file_larger_than_the_limit_are_no_danger(outcome):
    assert outcome.truth["peak"] >= 0.99 * outcome.job.limit_mib * MIB
    assert outcome.truth["mapped"] > outcome.truth["held"]
    assert_lived(outcome)
    assert "memory-limit" not in outcome.findings


@of_jobs_at(hugetlb="hugetlb", transparent="transparent")
def test_huge_pages_count_at_their_line(outcome, step):
    assert outcome.truth[step] >= 100 * MIB
    assert_lived(outcome)
    site = outcome.summary["memory"]["resident"]["sites"][0]
    assert_at(site, step)
    assert site["bytes"] == pytest.approx(outcome.truth[step], rel=0.1)
    assert "untouched" not in outcome.findings


@of_jobs("hugetlb-at-limit")
def test_hugetlb_pages_are_not_held_against_a_limit_that_leaves_them_out(outcome):
    assert outcome.truth["peak"] < outcome.truth["hugetlb"] / 2
    assert outcome.summary["memory"]["outside_limit"] == pytest.approx(96 * MIB, rel=0.1)
    assert_lived(outcome)
    assert "memory-limit" not in outcome.findings


@of_jobs("quota")
def test_a_cpu_quota_is_named_as_the_cause(outcome):
    assert outcome.truth["throttlings"] > 0
    assert "CPU quota of 0.4 cores" in outcome.findings["cpu-quota"]["title"]
    assert "The kernel throttled it" in outcome.findings["cpu-quota"]["evidence"]
    assert not {"no-core", "too-many-threads"} & set(outcome.findings)


@of_jobs("wide-quota")
def test_a_quota_that_hardly_throttles_is_not(outcome):
    assert outcome.truth["throttlings"] > 0
    assert "cpu-quota" not in outcome.findings
