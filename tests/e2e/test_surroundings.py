"""Namespaces, sanitizers and other surroundings in which a profiler can go astray."""
import pytest
from harness import notes, under


@pytest.fixture(scope="module")
def odd_ways(shared_work):
    return shared_work.compile("run/odd_ways.c")


@pytest.fixture
def sandbox(work):
    """A PID namespace with its own /proc, so that a mistaken pid can only be one of the test's."""
    words = ["unshare", "-rpf", "--mount-proc"]
    if work.run(*words, "true", status=None).returncode:
        pytest.skip("no PID namespace can be made here")
    return words


def test_pids_of_an_inner_namespace_are_not_taken_for_ours(work, cpu, sandbox):
    inner = f"unshare -pf sh -c '{cpu} faults; {cpu} faults; true'"
    work.run(*sandbox, "sh", "-c", f"sleep 100 & sleep 100 & assay run -o rec -- {inner}; true")
    names = [row["command"][0].split("/")[-1] for row in work.report("processes")["rows"]]
    assert names == ["unshare", "sh", "cpu", "cpu"]
    assert under(work.stacks(), "major_part") == pytest.approx(2e8, rel=0.2)


def test_proc_of_another_namespace_is_not_read(work, cpu, sandbox):
    work.run(*sandbox, "unshare", "-pf", "assay", "run", "-o", "rec", "--", cpu, "faults")
    assert "no-proc" in notes(work.report("summary"))
    assert len(work.report("processes")["rows"]) == 1
    assert under(work.stacks(), "major_part") == pytest.approx(1e8, rel=0.2)


def test_short_image_whose_agent_cannot_call_is_named(work, sandbox):
    work.record("unshare", "-rn", "true")
    assert notes(work.report("summary"))["no-agent"].startswith("true ")


def test_heap_of_a_wrapper_does_not_stand_for_the_programs(work, cpu):
    work.record("env", "-i", cpu, "faults")
    assert work.report("summary")["heap"]["not_measured"]


def test_address_sanitizer(work):
    work.record(work.compile("run/cpu.c", "-fsanitize=address"), "faults")
    assert under(work.stacks(), "major_part") > 0


def test_inherited_descriptor_is_the_programs_alone(work):
    script = "assay run -q -- sh -c 'exec 3>&-; read -r _' 3>&1 >/dev/null"
    with work.start("sh", "-c", "exec " + script, stdin=-1) as job:
        assert job.stdout.read() == ""
        job.communicate("\n")
    assert job.returncode == 0


def test_signal_to_the_parent_reaches_the_caller(work):
    script = "trap 'echo told' USR1; assay run -q -- sh -c 'kill -USR1 $PPID; sleep 0.3'; true"
    assert work.run("sh", "-c", script).stdout == "told\n"


def test_large_handler_in_a_program_without_a_signal_stack(work, odd_ways):
    work.record(odd_ways, "handler")


def test_time_with_the_signal_really_blocked_is_called_unknown(work, odd_ways):
    work.record(odd_ways, "raw-mask")
    stacks = work.stacks()
    assert under(stacks, "[unknown]") == pytest.approx(2e8, rel=0.2)
    assert "signal-blocked" in notes(work.report("summary"))


def test_relative_plugin_keeps_its_names_after_chdir(work, odd_ways):
    work.compile("memory/mapper.c", "-shared", "-fPIC", name="mapper.so")
    work.record(odd_ways, "relative-plugin")
    assert under(work.stacks("--metric", "resident"), "plugin_maps") > 0


def test_fork_never_copies_a_lock_that_the_agent_holds(work, odd_ways):
    work.record(odd_ways, "fork-during-dlsym")
