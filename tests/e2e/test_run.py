"""`assay run` as a wrapper: status, signals, descriptors, options and the recording's folder."""
import os
import pty
import shutil
import signal

import pytest
from harness import notes, state_of, wait_until


@pytest.mark.parametrize(
    "script, status", [("exit 43", 43), ("kill -TERM $$", -15), ("kill -SEGV $$", -11)]
)
def test_status_passes_through(work, script, status):
    work.record("sh", "-c", script, status=status)
    (ending,) = work.report("summary")["endings"]
    assert (ending["exit_status"] or -ending["signal"]) == status


def test_program_that_cannot_run_leaves_nothing_and_destroys_nothing(work):
    (work.path / "data").write_text("")
    assert "not found" in work.assay("run", "--", "no-such-program", status=127).stderr
    assert "denied" in work.assay("run", "--", "./data", status=126).stderr
    assert [path.name for path in work.path.iterdir()] == ["data"]
    work.record("true")
    work.record("no-such-program", status=127)
    assert work.report("summary")["command"] == ["true"]


@pytest.mark.parametrize(
    "flags, word",
    [
        (["--rate", "0"], "--rate"),
        (["--rate", "fast"], "--rate"),
        (["--rate", "500", "--cpu", "off"], "--cpu off"),
        (["--cpu", "yes"], "on"),
        (["--heap", "all"], "sampled"),
        (["-i", "0"], "seconds"),
        (["--event", "luck"], "cycles"),
        (["--event-period", "5"], "--event"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_bad_usage_is_one_line_and_runs_nothing(work, flags, word):
    done = work.assay("run", *flags, "--", "touch", "ran", status=2)
    assert word in done.stderr and done.stderr.count("\n") == 1
    assert not list(work.path.iterdir())


@pytest.mark.parametrize("separator", [["--"], []])
def test_arguments_are_the_programs(work, separator):
    words = ["-o", "--", "--help", "a b", "\udcff\n", ""]
    done = work.assay("run", "-q", *separator, "printf", "<%s>", *words)
    assert (done.stdout, done.stderr) == ("".join(f"<{word}>" for word in words), "")


@pytest.mark.parametrize("redirection", ["", "<&-", "2>&-", "7</dev/null"])
def test_descriptors_are_the_callers(work, redirection):
    def listed(wrapper):
        return work.run("sh", "-c", f"{wrapper} ls /proc/self/fd {redirection}").stdout

    assert listed("assay run --") == listed("")


def test_ignored_and_blocked_signals_are_inherited(work):
    def prepare():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    alone = work.run(*command, preexec_fn=prepare).stdout
    assert work.record(*command, preexec_fn=prepare).stdout == alone


def test_each_signal_arrives_once(work, family):
    with work.start("assay", "run", "-q", "--", family, "listen") as job:
        program = int(job.stdout.readline())

        def to_each(_, number):
            children = open(f"/proc/{job.pid}/task/{job.pid}/children").read().split()
            assert str(program) in children
            for pid in [job.pid, *children]:
                os.kill(int(pid), number)

        for send in (os.kill, os.killpg, to_each):
            for number in (signal.SIGUSR1, signal.SIGINT, signal.SIGRTMIN + 3):
                send(job.pid, number)
                assert int(job.stdout.readline()) == number
                # It is passed on after any duplicate would have been, and is taken after it.
                os.kill(job.pid, signal.SIGRTMAX)
                assert int(job.stdout.readline()) == signal.SIGRTMAX
        os.kill(job.pid, signal.SIGTERM)
        assert job.stdout.read() == f"{int(signal.SIGTERM)}\n"
    assert job.returncode == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_stop_and_continue(work, family, send):
    options = {"start_new_session": False, "preexec_fn": os.setpgrp}
    with work.start("assay", "run", "-q", "--", family, "listen", **options) as job:
        program = int(job.stdout.readline())
        send(job.pid, signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(job.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        assert state_of(program) == "T"
        send(job.pid, signal.SIGCONT)
        assert int(job.stdout.readline()) == signal.SIGCONT
        os.kill(job.pid, signal.SIGTERM)
    assert job.returncode == 0


def test_terminal_is_the_programs(work):
    keyboard, terminal = pty.openpty()
    script = "test -t 0 && read -r line && echo $line && exec sleep 100"
    # A shell makes its background jobs, such as these tests, ignore SIGINT.
    command = ["env", "--default-signal=INT", "setsid", "--ctty", "assay", "run", "-o", "rec",
               "--", "sh", "-c", script]
    with work.start(*command, stdin=terminal, start_new_session=False) as job:
        os.write(keyboard, b"typed\n")
        assert job.stdout.readline() == "typed\n"
        os.write(keyboard, b"\x03")
        assert "signal 2" in job.stderr.read()
    assert job.returncode == -signal.SIGINT


def test_closed_stdout_is_seen_at_once(work):
    with work.start("assay", "run", "--", "sh", "-c", "exec >&-; read -r _", stdin=-1) as job:
        assert job.stdout.read() == ""
        job.communicate("\n")
    assert job.returncode == 0


def test_descendants_that_live_on_are_named_and_left_alone(work):
    done = work.record("sh", "-c", "sleep 100 >/dev/null 2>&1 & echo $!; sleep 0.1")
    pid = int(done.stdout)
    wait_until(lambda: state_of(pid) == "S")
    os.kill(pid, signal.SIGKILL)
    assert f"(pid {pid})" in notes(work.report("summary"))["left-running"]


def test_folder_of_another_run(work):
    work.record("true")
    (work.path / "rec" / "notes.txt").write_text("mine")
    refused = work.assay("run", "-o", "rec", "--", "touch", "ran", status=125)
    assert "--force" in refused.stderr and not (work.path / "ran").exists()
    work.record("false", status=1)
    assert len(list(work.path.glob("rec/*.assay"))) == 1
    assert work.report("summary")["command"] == ["false"]
    assert (work.path / "rec" / "notes.txt").read_text() == "mine"


def test_default_folder_never_refuses(work):
    step = {"SLURM_PROCID": "0", "SLURM_NTASKS": "2", "SLURM_JOB_ID": "7", "SLURM_STEP_ID": "1"}
    for _ in range(2):
        work.assay("run", "--", "true", env=step)
    assert sorted(p.name for p in work.path.iterdir()) == ["assay-true-7-1", "assay-true-7-1-2"]


def test_environment_is_not_recorded(work):
    work.record("true", env={"SECRET": "hunter2", "OMP_NUM_THREADS": "3"})
    stored = b"".join(path.read_bytes() for path in work.path.glob("rec/*"))
    assert b"OMP_NUM_THREADS=3" in stored and b"hunter2" not in stored


def test_installed_under_a_path_with_spaces(work, prefix):
    shutil.copytree(prefix, work.path / "my tools")
    done = work.run(work.path / "my tools/bin/assay", "run", "-q", "-o", "rec", "--", "true")
    assert done.stderr == ""
    assert work.report("processes")["rows"][0]["images"][0]["watch"] == "agent"
