"""`assay run -p`: programs with a known past and a known present."""
import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest
from harness import MIB, TIMEOUT, notes, state_of, under, wait_until


@pytest.fixture(scope="module")
def joined(shared_work):
    return shared_work.compile("run/joined.c")


@contextlib.contextmanager
def running(work, *command, **options):
    with work.start(*command, stdin=subprocess.PIPE, **options) as process:
        try:
            yield process
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


@contextlib.contextmanager
def ready(work, *command, **options):
    with running(work, *command, **options) as target:
        assert target.stdout.readline() == "ready\n"
        yield target


@contextlib.contextmanager
def watching(work, pid, *flags, wrapper=()):
    with running(work, *wrapper, "assay", "run", "-o", "rec", *flags, "-p", pid) as assay:
        assert f"(pid {pid})" in assay.stderr.readline()
        yield assay


def go_on(target, answer=None):
    target.stdin.write("\n")
    target.stdin.flush()
    assert answer is None or target.stdout.readline() == answer + "\n"


def summary_of(assay, dismissal=None):
    if dismissal:
        assay.send_signal(dismissal)
    said = assay.communicate(timeout=TIMEOUT)[1]
    assert assay.returncode == 0, said
    return said


def test_figures_cover_the_joined_time(work, joined, perf_events):
    with ready(work, joined, "family") as target, watching(work, target.pid) as assay:
        go_on(target, "done")
        said = summary_of(assay, signal.SIGINT)
    assert "left running" in said and "joined with -p" in said
    summary = work.report("summary")
    assert 0.46e9 < summary["cpu"]["accounted_ns"] < 0.7e9
    assert 20 * MIB < summary["peak_rss"] < 30 * MIB
    assert "status-unknown" not in notes(summary)
    assert summary["heap"]["peak"] is None and summary["command"] == [str(joined), "family"]
    assert " 10" in notes(summary)["joined"].rpartition("up to")[2]
    assert 20000 <= work.report("resources")["series"][-1]["written_chars"] < 20100

    stacks = work.stacks()
    assert under(stacks, "past_part") == 0
    assert under(stacks, "present_part") == pytest.approx(0.3e9, rel=0.25)
    assert under(stacks, "child_part") == pytest.approx(0.2e9, rel=0.25)
    parent, child = work.report("processes")["rows"]
    assert 0.27e9 < parent["user_ns"] + parent["system_ns"] < 0.45e9
    assert child["from_last_look"] and not parent["from_last_look"]
    assert child["user_ns"] < 0.3e9 and child["exit_status"] in (7, None)
    assert (parent["ending"], parent["exit_status"]) == ("left-running", None)


def test_brief_children_are_in_the_totals(work, joined):
    with ready(work, joined, "brief-children") as target, watching(work, target.pid) as assay:
        go_on(target, "done")
        summary_of(assay, signal.SIGINT)
    summary = work.report("summary")
    assert summary["cpu"]["accounted_ns"] > 0.27e9 and "brief-children" in notes(summary)
    assert 1000000 <= work.report("resources")["series"][-1]["written_chars"] < 1000100


@pytest.mark.parametrize("dismissal", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL, None])
def test_target_is_left_as_it_was(work, joined, dismissal):
    flags = ["--off-cpu", "--timeout", "1h" if dismissal else "0.3s"]
    with ready(work, joined, "touchy") as target:
        wait_until(lambda: state_of(target.pid) == "S")
        with watching(work, target.pid, *flags) as assay:
            if dismissal:
                assay.send_signal(dismissal)
            assert assay.wait(TIMEOUT) == {signal.SIGKILL: -9, None: 124}.get(dismissal, 0)
        assert state_of(target.pid) == "S"
        go_on(target)
        assert target.wait(TIMEOUT) == 0
    if not dismissal:
        assert work.report("summary")["wall_ns"] >= 0.3e9
        if "watch-denied" not in notes(work.report("summary")):
            assert under(work.stacks("--metric", "off-cpu"), "touchy") > 0


@pytest.mark.parametrize("denied", [None, "pidfd_open"])
@pytest.mark.parametrize("script, ending", [("exit 43", (43, None)), ("exit 0", (0, None)),
                                            ("kill -TERM $$", (None, 15))])
def test_ending_of_one_that_is_not_yet_reaped(work, deny, denied, script, ending):
    with ready(work, "sh", "-c", f"echo ready; read line; {script}") as target:
        with watching(work, target.pid, wrapper=[deny, denied] if denied else []) as assay:
            go_on(target)
            summary_of(assay)
    (row,) = work.report("summary")["endings"]
    assert (row["exit_status"], row["signal"]) == ending


@pytest.mark.parametrize("denied", [None, "pidfd_open"])
def test_ending_of_one_that_was_reaped_unseen(work, deny, denied):
    with ready(work, "sh", "-c", "echo ready; read line; exit 43") as target:
        with watching(work, target.pid, wrapper=[deny, denied] if denied else []) as assay:
            assay.send_signal(signal.SIGSTOP)
            wait_until(lambda: state_of(assay.pid) == "T")
            go_on(target)
            target.wait(TIMEOUT)
            summary_of(assay, signal.SIGCONT)
    summary = work.report("summary")
    (row,) = summary["endings"]
    kernel = tuple(int(part) for part in os.uname().release.split(".")[:2])
    if denied or kernel < (6, 15):
        assert (row["ending"], row["exit_status"]) == ("last-seen", None)
        assert "status-unknown" in notes(summary)
    else:
        assert row["exit_status"] == 43


REUSE = """
sleep 100 & first=$!
mkfifo said
$1 $2 assay run -o rec -p $first 2>said & assay=$!
exec 3<said; read line <&3
kill -STOP $assay; sleep 0.05; kill $first; wait $first
echo $((first - 1)) >/proc/sys/kernel/ns_last_pid
tail -f /dev/null & [ $! = $first ] || exit 9
kill -CONT $assay; cat <&3; wait $assay
"""


def test_later_process_with_the_same_pid_is_not_taken_for_it(work, deny):
    alone = ["unshare", "--map-root-user", "--pid", "--fork", "--kill-child", "--mount-proc"]
    if work.run(*alone, "true", status=None).returncode:
        pytest.skip("this machine allows no user namespace")
    work.run(*alone, "sh", "-c", REUSE, "sh", deny, "pidfd_open")
    (row,) = work.report("processes")["rows"]
    assert row["ending"] == "last-seen" and "tail" not in row["command"]


def test_exec_is_followed_and_we_are_no_part_of_the_tree(work):
    script = ("mkfifo said; assay run -o rec -p $$ 2>said & echo $!; exec 3<said; read line <&3;"
              "cat <&3 >&2 & exec sed -u -n p")
    with running(work, "sh", "-c", script) as target:
        assay = int(target.stdout.readline())
        go_on(target, "")
        os.kill(assay, signal.SIGINT)
        assert any(line.startswith("Next") for line in target.stderr)
    rows = work.report("processes")["rows"]
    assert rows[0]["command"] == ["sed", "-u", "-n", "p"]
    assert "assay" not in [row["command"][0] for row in rows]


def test_main_thread_has_exited(work, joined, perf_events):
    with ready(work, joined, "headless") as target:
        wait_until(lambda: state_of(target.pid) == "Z")
        (tid,) = set(os.listdir(f"/proc/{target.pid}/task")) - {str(target.pid)}
        said = work.assay("run", "-p", tid, status=125).stderr
        assert f"is a thread of process {target.pid}" in said
        with watching(work, target.pid) as assay:
            go_on(target, "done")
            summary_of(assay, signal.SIGINT)
    assert under(work.stacks(), "present_part") == pytest.approx(0.2e9, rel=0.25)


def test_without_perf_events_there_are_resources(work, joined, deny):
    with ready(work, joined, "headless") as target:
        with watching(work, target.pid, wrapper=[deny, "perf_event_open"]) as assay:
            go_on(target, "done")
            summary_of(assay, signal.SIGINT)
    summary = work.report("summary")
    assert summary["cpu"]["sampled_ns"] is None and summary["cpu"]["accounted_ns"] > 0.17e9
    assert "perf events are denied" in notes(summary)["not-sampled"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can start another user's process")
def test_another_users_process(work, joined, deny):
    with ready(work, joined, "family", user=0) as target:
        with watching(work, target.pid, "--off-cpu", wrapper=[deny, "pidfd_open"]) as assay:
            go_on(target, "done")
            go_on(target)
            summary_of(assay)
    summary = work.report("summary")
    assert "another user's" in notes(summary)["target-closed"]
    assert summary["cpu"]["sampled_ns"] is None and summary["cpu"]["accounted_ns"] > 0.46e9
    assert summary["off_cpu"]["total"] is None
    # To us, /proc shows its status as 0.
    assert summary["endings"][0]["exit_status"] is None
    assert {row["written_chars"] for row in work.report("resources")["series"]} == {None}


def test_pids_that_cannot_be_joined(work):
    too_high = int(Path("/proc/sys/kernel/pid_max").read_text())
    assert "no process" in work.assay("run", "-p", too_high, status=125).stderr
    assert "this very" in work.run("sh", "-c", "exec assay run -p $$", status=125).stderr
    with running(work, "true") as zombie:
        wait_until(lambda: state_of(zombie.pid) == "Z")
        assert "has ended" in work.assay("run", "-p", zombie.pid, status=125).stderr
    for text in ("0", "-1", "solver", "", "1,2"):
        assert "whole number" in work.assay("run", "-p", text, status=2).stderr
    assert not list(work.path.iterdir())


@pytest.mark.parametrize("words", ["--heap exact", "--trace", "--limit-memory 1G", "true"])
def test_options_that_cannot_work(work, words):
    with running(work, "cat") as target:
        said = work.assay("run", "-p", target.pid, *words.split(), status=2).stderr
    assert words.split()[0] in said and "-p" in said and said.count("\n") == 1
