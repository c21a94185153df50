"""CPU and heap samples against planted answers."""
import statistics

import pytest
from harness import MIB, notes, share, under

SECOND = 1e9


@pytest.fixture(scope="module")
def heap(shared_work):
    return shared_work.compile("run/heap.c")


def check_shares(stacks, tolerance=0.03):
    for function, seconds in {"major_part": 0.4, "minor_part": 0.2, "worker_part": 0.4}.items():
        assert under(stacks, function) / SECOND == pytest.approx(seconds, abs=tolerance)
    assert share(stacks, "[cut]") < 0.01


def test_shares_of_functions_and_threads(work, cpu):
    work.record(cpu, "shares")
    check_shares(work.stacks())
    assert share(work.stacks("--thread", "planted worker"), "worker_part") > 0.97
    clocks = [row["cpu_ns"] / SECOND for row in work.report("threads")["rows"]]
    assert clocks == pytest.approx([0.6, 0.4], abs=0.03)


def test_long_system_calls_weigh_what_they_took(work, cpu):
    seconds = float(work.record(cpu, "system-time").stdout)
    stacks = work.stacks()
    assert under(stacks, "long_calls") / SECOND == pytest.approx(seconds, abs=0.03)
    assert under(stacks, "major_part") / SECOND == pytest.approx(0.3, abs=0.03)


def test_work_that_no_tick_meets(work, perf_events):
    said = work.record(work.compile("run/in_step.c")).stdout
    worked, waited, in_kernel = map(float, said.split())
    if "tick-bias" in notes(work.report("summary")):
        pytest.skip("a seccomp filter or ulimit -l keeps the agent from perf events")
    stacks = work.stacks()
    # The tick alone finds under a quarter of it.
    assert 0.55 * worked < under(stacks, "take_turn") / SECOND < 1.45 * worked
    assert under(stacks, "wait_for_turn") / SECOND == pytest.approx(waited, rel=0.3)
    assert under(stacks, "long_calls") / SECOND > 0.5 * in_kernel


def test_shares_that_the_tick_may_bend_are_called_uncertain(work, deny):
    work.record(deny, "perf_event_open", work.compile("run/in_step.c"))
    assert "uncertain" in notes(work.report("summary"))["tick-bias"]


def test_low_rate(work, cpu):
    work.record(cpu, "shares", flags=["--rate", "50"])
    assert work.report("summary")["cpu"]["samples"] == pytest.approx(50, abs=4)
    check_shares(work.stacks(), tolerance=0.06)


def test_rate_above_the_tick(work, cpu, perf_events):
    work.record(cpu, "shares", flags=["--rate", "4000"])
    assert work.report("summary")["cpu"]["samples"] == pytest.approx(4000, rel=0.05)
    check_shares(work.stacks(), tolerance=0.08)


def test_system_time_is_not_charged_to_the_next_function(work, cpu, perf_events):
    work.record(cpu, "system-time", flags=["--rate", "4000"])
    stacks = work.stacks()
    assert under(stacks, "major_part") / SECOND < 0.33
    assert (under(stacks, "[kernel]") + under(stacks, "long_calls")) / SECOND > 0.27


@pytest.mark.parametrize("linking", [[], ["-static"]])
def test_event(work, perf_events, linking):
    program = work.compile("run/cpu.c", *linking)
    work.record(program, "faults", flags=["--event", "page-faults"])
    faults = under(work.stacks("--metric", "page-faults"), "touch_pages")
    # From outside, sampling starts a moment after the program.
    assert 40000 * (0.2 if linking else 0.99) < faults < 40000 * 1.01
    assert under(work.stacks(), "major_part") / SECOND == pytest.approx(0.1, abs=0.03)


def test_perf_events_denied(work, cpu, deny):
    flags = ["--rate", "5000", "--event", "page-faults", "-o", "rec"]
    said = work.run(deny, "perf_event_open", "assay", "run", "-q", *flags, "--", cpu, "shares")
    assert said.stderr.count("perf events are denied") == 2
    assert {"rate-denied", "event-denied"} <= set(notes(work.report("summary")))
    check_shares(work.stacks())


@pytest.mark.parametrize("linking", ["-static", "-static-pie"])
@pytest.mark.parametrize("wrapper", [[], ["sh", "-c", '"$0" "$1"; true']])
def test_static_executable_is_sampled_from_outside(work, perf_events, linking, wrapper):
    work.record(*wrapper, work.compile("run/cpu.c", linking), "shares")
    stacks = work.stacks()
    check_shares(stacks, tolerance=0.1)
    assert all("main" in stack for stack in stacks if "minor_part" in stack)
    assert "heap was not measured" in notes(work.report("summary"))["static-executable"]


def test_static_executable_where_perf_events_are_denied(work, deny):
    program = work.compile("run/cpu.c", "-static")
    work.run(deny, "perf_event_open", "assay", "run", "-o", "rec", "--", program, "faults")
    summary = work.report("summary")
    assert summary["cpu"]["sampled_ns"] is None and summary["cpu"]["accounted_ns"] > 0
    assert "denied" in notes(summary)["static-executable"]


@pytest.mark.parametrize(
    "call, code", [("memfd_create", "no-shared-memory"), ("timer_create", "no-timer")]
)
def test_agent_that_is_refused_says_so(work, cpu, deny, call, code):
    work.record(deny, call, cpu, "faults")
    assert code in notes(work.report("summary"))


@pytest.mark.parametrize("off, other", [("--cpu", "allocated"), ("--heap", "cpu")])
def test_what_is_off_is_not_zero(work, heap, off, other):
    work.record(heap, "mixed", flags=[off, "off"])
    summary = work.report("summary")
    assert f"{off} off" in summary[off[2:]]["not_measured"]
    assert under(work.stacks("--metric", other), "mixed_sizes") > 0


def test_heap_levels(work, heap):
    said = work.record(heap, "levels").stderr

    def leaves(metric):
        return {stack[-1]: value / MIB for stack, value in work.stacks("--metric", metric).items()}

    assert leaves("heap-peak") == {"kept_to_the_end": 10, "at_peak_only": 50}
    assert leaves("heap-live") == {"kept_to_the_end": 10, "after_the_peak": 20}
    assert sum(leaves("allocated").values()) == 80
    assert "heap.c:" in said and "at_peak_only" in said and "malloc" not in said


@pytest.mark.parametrize("seed", ["1", "2", "3"])
def test_small_heap_with_much_churn(work, shared_work, seed):
    work.record(shared_work.compile("run/small_heap.c"), env={"ASSAY_SEED": seed})
    for metric in "heap-peak", "heap-live":
        stacks = work.stacks("--metric", metric)
        assert under(stacks, "keep") == pytest.approx(400000, rel=0.35)
        assert under(stacks, "churn") < 60000
    assert work.report("summary")["heap"]["allocated"] == pytest.approx(300e6, rel=0.15)


def test_sampled_heap_is_unbiased_and_follows_its_seed(work, heap):
    def estimate(seed, mode="sampled"):
        flags = ["-q", "--cpu", "off", "--heap", mode]
        work.record(heap, "mixed", flags=flags, env={"ASSAY_SEED": str(seed)})
        found = work.report("summary")["heap"]
        return found["allocated"], found["allocations"]

    estimates = [estimate(seed) for seed in range(100)]
    assert estimate(0) == estimates[0] and len(set(estimates)) > 90
    assert estimate(0, "exact") == (128e6, 4000160)
    sizes, counts = zip(*estimates)
    assert statistics.mean(sizes) == pytest.approx(128e6, rel=0.02)
    assert statistics.mean(counts) == pytest.approx(4000160, rel=0.02)
