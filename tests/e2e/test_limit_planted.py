"""What counts against a memory limit, and who is said to have been killed at it."""
import pytest
from harness import MIB
from planted import MAIN, SOLVE, WALK, Job, signalled
from test_findings_planted import S, WALL, spend, spread, start

RESIDENT = 9


def job_of(*ranks, source="cgroup"):
    """A rank has `mib`, its readings; `hugetlb`, a part of each; `held`, a scan; `end` or None."""
    def plant(job):
        for rank, plan in enumerate(ranks):
            file = start(job, memory_limit=1000 * MIB, memory_limit_source=source, rank=rank,
                         rank_count=len(ranks))
            spend(file, spread(WALL))
            for second, mib in enumerate(plan["mib"], 1):
                file.add(resources={"time_ns": second * S, "tree": {
                    "memory": mib * MIB, "peak_memory": MIB,
                    "outside_limit": plan.get("hugetlb", 0) * MIB}})
            if "held" in plan:
                file.add(scan={"time_ns": S, "memory": plan["mib"][0] * MIB, "values": [
                    {"metric": RESIDENT, "thread": 1, "stack_steps": file.stack(stack),
                     "values": mib * MIB} for stack, mib in plan["held"].items()]})
            if (end := plan.get("end", {})) is not None:
                file.end(**{"time_ns": WALL * S, **end})
    return plant


def limit_finding(work, plant):
    job = Job(work.path / "rec")
    plant(job)
    job.write()
    findings = work.report("summary")["findings"]
    return next((each for each in findings if each["code"] == "memory-limit"), None)


@pytest.mark.parametrize("plant, mib", [
    (job_of({"mib": [950], "hugetlb": 900}), None),
    (job_of({"mib": [2950], "hugetlb": 2000}), 950),
    (job_of({"mib": [950], "hugetlb": 900}, source="--limit-memory"), 950),
    (job_of(*[{"mib": [475], "hugetlb": 400}] * 2), None),
    (job_of(*[{"mib": [875], "hugetlb": 400}] * 2), 950),
])
def test_hugetlb_pages_count_only_against_a_limit_that_covers_them(work, plant, mib):
    found = limit_finding(work, plant)
    assert (found and found["cost_bytes"] / MIB) == mib


@pytest.mark.parametrize("huge, source, named", [
    ((MAIN, SOLVE, "[hugetlb]"), "cgroup", "walk"),
    ((MAIN, SOLVE, "[hugetlb]"), "--limit-memory", "solve"),
    (("[shared memory and tmpfs]",), "cgroup", "walk"),
])
def test_the_line_that_is_named_counts_against_the_limit(work, huge, source, named):
    plan = {"mib": [2950], "hugetlb": 2000, "held": {huge: 2000, (MAIN, WALK): 950}}
    assert f"starting with {named}" in limit_finding(work, job_of(plan, source=source))["advice"]
    assert work.report("summary")["memory"]["resident"]["sites"][0]["function"] != "[hugetlb]"


def test_the_summary_says_what_the_limit_leaves_out(work):
    limit_finding(work, job_of({"mib": [950], "hugetlb": 900}))
    assert "900 MiB of hugetlb pages do not count against it" in work.assay("report", "rec").stdout


@pytest.mark.parametrize("plan, is_suspected", [
    ({"mib": [500, 980], "end": None}, True),
    ({"mib": [980, 500], "end": None}, False),
    ({"mib": [500, 980]}, False),
])
def test_a_recording_that_stops_at_the_limit_may_be_of_a_kill(work, plan, is_suspected):
    assert ("may have been killed" in limit_finding(work, job_of(plan))["title"]) == is_suspected


@pytest.mark.parametrize("victim", [0, 1, 2])
def test_of_ranks_in_one_cgroup_the_kernel_took_the_first_to_end(work, victim):
    ranks = [{"mib": [330], "end": {"time_ns": (WALL + (rank != victim)) * S,
                                    "ending": signalled(9), "out_of_memory_kills": 1}}
             for rank in range(3)]
    assert limit_finding(work, job_of(*ranks))["rank"] == victim
