"""What clusters and containers deny, limit or add. Assay works, or says what it did not measure.

Perf events are denied in test_sampling.py and test_stat.py, and ptrace in test_syscalls.py.
"""
import shutil

import pytest
from harness import MIB, notes, under

RUN = ["assay", "run", "-o", "rec", "--force"]
CHECK = ["assay", "check", "-o", "rec", "--force"]


@pytest.fixture(scope="module")
def modest(shared_work):
    return shared_work.compile("run/modest.c")


def as_alone(work, *command, says="done\n", **options):
    """Returns what was said on stderr, on one line."""
    done = work.run(*command, status=3, **options)
    assert done.stdout == says
    return " ".join(done.stderr.split())


def assert_measured(work, of="rec"):
    assert under(work.stacks(of=of), "compute") > 0
    assert under(work.stacks("--metric", "allocated", of=of), "leak") == MIB


def assert_checked(work, of="rec"):
    assert under(work.stacks("--metric", "leaked", of=of), "leak") == MIB


def assert_all_works(work, modest, wrapper, **options):
    as_alone(work, *wrapper, *RUN, modest, **options)
    assert_measured(work)
    as_alone(work, *wrapper, *CHECK, modest, **options)
    assert_checked(work)


@pytest.mark.parametrize("call", ["ptrace", "perf_event_open"])
def test_defaults_need_neither_ptrace_nor_perf_events(work, modest, deny, call):
    assert_all_works(work, modest, [deny, call])


@pytest.mark.parametrize("setting", [
    "mount -t tmpfs -o size=4k,nr_inodes=1 none /dev/shm", "mount -t tmpfs none /dev"])
def test_tiny_or_missing_dev_shm(work, modest, setting):
    if work.run("unshare", "-rm", "sh", "-c", setting, status=None).returncode:
        pytest.skip("no mount namespace can be made here")
    assert_all_works(work, modest, ["unshare", "-rm", "sh", "-c", setting + '; exec "$@"', "sh"])


def test_no_room_for_a_timer(work, modest):
    assert "raise ulimit -i" in as_alone(work, "prlimit", "--sigpending=0", *RUN, modest)
    assert "no-timer" in notes(work.report("summary"))
    assert under(work.stacks("--metric", "allocated"), "leak") == MIB


def test_few_descriptors(work, modest):
    assert_all_works(work, modest, ["prlimit", "--nofile=16"])
    assert "few-descriptors" not in notes(work.report("summary"))
    as_alone(work, "prlimit", "--nofile=11", *RUN, modest)
    assert "raise ulimit -n" in notes(work.report("summary"))["few-descriptors"]


@pytest.mark.parametrize("count", [4, 6])
def test_too_few_descriptors_to_start(work, modest, count):
    done = work.run("prlimit", f"--nofile={count}", *RUN, modest, status=125)
    assert "ulimit -n" in done.stderr and not done.stdout


def test_report_that_runs_out_of_memory_leaves_the_status_alone(work, modest):
    """What is left must do for the collector, but hardly for libc's debug information."""
    size = int(work.record("sh", "-c", "cut -d' ' -f1 /proc/$PPID/statm").stdout) * 4096
    for spare in range(4 * MIB, 36 * MIB, 4 * MIB):
        said = as_alone(work, "prlimit", f"--as={size + spare}", *RUN, modest)
        assert ("Wall time" in said or "kept: assay report rec" in said) and "damaged" not in said
        assert_measured(work)


def test_users_own_preload_keeps_its_place(work, modest):
    library = work.compile("run/own_preload.c", "-shared", "-fPIC", "-ldl")
    options = {"env": {"LD_PRELOAD": str(library)}, "says": "done\n1 large\n"}
    as_alone(work, modest, **options)
    as_alone(work, *RUN, modest, **options)
    assert_measured(work)


def test_sanitizer_linked_in_keeps_its_heap_and_has_cpu_stacks(work):
    program = work.compile("run/modest.c", "-fsanitize=address", "-static-libasan")
    said = as_alone(work, *RUN, program, env={"ASAN_OPTIONS": "detect_leaks=0"})
    assert notes(work.report("summary"))["own-allocator"] in said
    assert under(work.stacks(), "compute") > 0


def test_spaces_in_every_path(work, modest):
    for folder in ("bin", "lib"):
        shutil.copytree(work.prefix / folder, work.path / "my tools" / folder)
    program = shutil.copy(modest, work.path / "my tools" / "my solver")
    for command, verify in [("run", assert_measured), ("check", assert_checked)]:
        output = f"my {command}"
        said = as_alone(work, "my tools/bin/assay", command, "-o", output, "--", program)
        verify(work, of=output)
        assert command == "check" or f"'{output}'" in said


def test_outer_check_names_an_inner_run_among_the_causes(work, modest):
    said = as_alone(work, "assay", "check", "-o", "outer", "--", *RUN, "-q", modest)
    assert "under another Assay" in said.partition("modest ran without the checker")[2]


def test_inner_run_has_the_stacks_and_the_outer_one_says_so(work, modest):
    said = as_alone(work, "assay", "run", "-o", "outer", "--", *RUN, "-q", modest)
    assert_measured(work)
    note = notes(work.report("summary", of="outer"))["nested-run"]
    assert note.startswith("modest ") and note in said
    rows = work.report("processes", of="outer")["rows"]
    assert [row["exit_status"] for row in rows if row["command"] == [str(modest)]] == [3]
