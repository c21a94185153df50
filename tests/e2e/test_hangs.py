"""`assay stacks`, --timeout and the scheduler's SIGTERM."""
import contextlib
import json
import os
import re
import signal
import subprocess
import threading
import time
from pathlib import Path

import pytest

from harness import line_of, places, wait_until
from launchers import LAUNCHERS, launch

SOURCE, MPI_SOURCE = "parallel/blocked.c", "parallel/trouble.c"


@pytest.fixture(scope="module")
def blocked(shared_work):
    return shared_work.compile(SOURCE)


@pytest.fixture(scope="module", params=LAUNCHERS)
def trouble(request, shared_work):
    mpi = request.param
    return mpi, shared_work.compile(MPI_SOURCE, name=mpi, compiler=f"mpicc.{mpi}")


@pytest.fixture
def may_trace():
    scope = Path("/proc/sys/kernel/yama/ptrace_scope")
    if scope.exists() and int(scope.read_text()):
        pytest.skip("Yama lets a user trace only descendants")


def stacks(work, *words):
    return json.loads(work.assay("stacks", "--json", *words).stdout)["stacks"]


@contextlib.contextmanager
def counting_delays():
    """Lists the seconds by which a busy machine holds up a thread that only sleeps."""
    delays, done = [], threading.Event()

    def sleep():
        while not done.is_set():
            start = time.monotonic()
            time.sleep(0.05)
            delays.append(time.monotonic() - start - 0.05)

    sleeper = threading.Thread(target=sleep)
    sleeper.start()
    try:
        yield delays
    finally:
        done.set()
        sleeper.join()


def threads_at(groups, function, mark):
    place = (function, line_of(SOURCE, mark))
    return [len(group["threads"]) for group in groups if place in places(group["frames"])]


def shows_hang(groups):
    return (threads_at(groups, "wait_for_lock", "lock") == [3]
            and threads_at(groups, "wait_for_input", "input") == [1]
            and any(group["frames"][0]["function"] == "keep_busy"
                    for group in groups if group["frames"]))


def shows_stuck_rank(groups):
    return [(group["ranks"], places(group["frames"])[:2]) for group in groups[:2]] == [
        ("1", [("MPI_Recv", None), ("await_halo", line_of(MPI_SOURCE, "stuck"))]),
        ("0,2-3", [("MPI_Barrier", None), ("main", line_of(MPI_SOURCE, "others"))]),
    ]


def test_a_process_tree_is_read_and_runs_on_undisturbed(work, blocked, may_trace):
    job = work.start("sh", "-c", f"{blocked} hang; true", stdin=subprocess.PIPE)
    assert job.stdout.readline() == "ready\n"
    wait_until(lambda: shows_hang(stacks(work, job.pid)))
    for _ in range(20):
        groups = stacks(work, job.pid)
        assert shows_hang(groups) and [len(group["threads"]) for group in groups[-2:]] == [3, 1]
    assert job.communicate("\n")[0] == "done\n"
    assert not list(work.path.glob("assay-*"))


def test_no_write_is_cut_short(work, blocked, may_trace):
    job = work.start(blocked, "stream")
    assert job.stdout.readline() == "ready\n"
    for _ in range(15):
        assert sum(len(group["threads"]) for group in stacks(work, job.pid)) == 2
    job.terminate()
    assert job.communicate()[0] == "" and job.returncode == -signal.SIGTERM


@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["program", "job"])
def test_time_that_a_job_is_stopped_is_not_blocked_time(work, send):
    script = "echo $$; while ! test -e done; do :; done"
    job = work.start("assay", "run", "-o", "rec", "--off-cpu", "sh", "-c", script)
    program = int(job.stdout.readline())
    wait_until(lambda: list(work.path.glob("rec/*")) and stacks(work, "rec"))
    target = program if send is os.kill else job.pid
    send(target, signal.SIGSTOP)
    time.sleep(1)
    if send is os.kill:
        wait_until(lambda: ": stopped" in work.assay("stacks", "rec").stdout)
    send(target, signal.SIGCONT)
    time.sleep(0.2)
    (work.path / "done").touch()
    job.communicate()
    assert work.report("summary")["off_cpu"]["total"] < 3e8


def test_a_recording_in_progress(work, blocked):
    job = work.start("assay", "run", "-o", "rec", blocked, "hang", stdin=subprocess.PIPE)
    assert job.stdout.readline() == "ready\n"
    wait_until(lambda: list(work.path.glob("rec/*")) and shows_hang(stacks(work, "rec")))
    assert "still running" in work.assay("stacks", "rec").stdout
    job.communicate("\n")


def test_what_cannot_be_read_is_an_error_with_a_cure(work):
    ended = work.start("true")
    ended.communicate()
    assert "there is no process" in work.assay("stacks", ended.pid, status=1).stderr
    script = "import ctypes; ctypes.CDLL(None).prctl(4, 0); print(flush=True); input()"
    closed = work.start("/usr/bin/python3", "-c", script, stdin=subprocess.PIPE)
    closed.stdout.readline()
    assert "under 'assay run'" in work.assay("stacks", closed.pid, status=1).stderr
    closed.communicate("\n")


@pytest.mark.parametrize("flags", [[], ["--cpu", "off"]], ids=["sampled", "unsampled"])
def test_timeout(work, blocked, flags):
    never, writer = os.pipe()
    with counting_delays() as delays:
        said = work.record(blocked, "hang", flags=["--timeout", "1s", *flags], status=124,
                           stdin=never).stderr
    os.close(never), os.close(writer)
    assert 1 <= float(re.search(r"by --timeout after ([\d.]+) s", said)[1]) < 2 + 10 * sum(delays)
    assert "Last stack" in said and "assay stacks rec" in said
    assert shows_hang(stacks(work, "rec")) and shows_hang(work.report("summary")["stacks"])


def test_timeout_kills_all_that_ignore_it(work, blocked):
    done = work.record(blocked, "stubborn", flags=["--timeout", "0.5s"], status=124)
    assert [Path("/proc", pid).exists() for pid in done.stdout.split()] == [False, False]
    assert "Killed  " not in done.stderr


def test_a_job_that_ends_in_time_keeps_its_status(work):
    said = work.record("sh", "-c", "exit 3", flags=["--timeout", "01:00:00"], status=3).stderr
    assert "Last stack" not in said
    for text in "0", "90", "soon":
        work.record("true", flags=["--timeout", text], status=2)


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_clean_up_after_sigterm_does_not_hide_the_hang(work, blocked, send):
    job = work.start("assay", "run", "-o", "rec", blocked, "clean_up")
    assert job.stdout.readline() == "ready\n"
    wait_until(lambda: list(work.path.glob("rec/*")) and stacks(work, "rec"))
    send(job.pid, signal.SIGTERM)
    said = job.communicate()[1]
    assert job.returncode == signal.SIGTERM and "by SIGTERM" in said
    assert threads_at(stacks(work, "rec"), "wait_for_input", "input") == [1]
    assert f"wait_for_input at blocked.c:{line_of(SOURCE, 'input')}" in said


@pytest.mark.parametrize("style", ["outside", "inside"])
def test_timeout_names_the_stuck_rank(work, trouble, style):
    mpi, program = trouble
    said, recording = launch(work, mpi, 4, style, program, "stuck", flags=["--timeout", "4s"],
                             status=124)
    assert shows_stuck_rank(stacks(work, recording))
    assert said.count("Wall time") == 1
    # The line on balance may name the same ranks.
    shown = said[said.index("Last stack"):]
    assert shown.index("rank 1 on ") < shown.index("await_halo at") < shown.index("ranks 0,2-3")


def test_the_stuck_rank_of_a_job_that_assay_did_not_start(work, trouble, may_trace):
    mpi, program = trouble
    job = work.start(*LAUNCHERS[mpi], 4, program, "stuck")
    try:
        assert job.stdout.readline().strip() == "stuck"
        wait_until(lambda: shows_stuck_rank(stacks(work, job.pid)))
        inside = stacks(work, "--all-frames", "--rank", 1, job.pid)[0]["frames"]
        assert inside[0]["function"] != "MPI_Recv" and inside[-1]["function"] == "_start"
    finally:
        job.terminate()
        job.communicate()


def test_the_stuck_rank_after_the_launcher_is_terminated(work, trouble):
    mpi, program = trouble
    job = work.start(*LAUNCHERS[mpi], 4, "assay", "run", "-o", "rec", program, "stuck")
    try:
        assert job.stdout.readline().strip() == "stuck"
        wait_until(lambda: shows_stuck_rank(stacks(work, "rec")))
    finally:
        job.terminate()
        job.communicate()
    assert shows_stuck_rank(work.report("summary")["stacks"])


@pytest.mark.parametrize("style", ["outside", "inside"])
def test_the_killed_rank_is_named(work, trouble, style):
    mpi, program = trouble
    _, recording = launch(work, mpi, 3, style, program, "kill", status=None)
    endings = work.report("summary", of=recording)["endings"]
    assert any(row["ranks"] == "1" and row["signal"] == signal.SIGKILL for row in endings)
