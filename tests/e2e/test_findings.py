"""Findings of real programs. What depends on the machine's load is in test_findings_planted.py."""
import os
import shlex
import signal

import pytest
from harness import PROGRAMS, line_of
from launchers import launch
from load import own_findings, own_lines
from planted import field_of

SOURCE = "findings/habits.c"
CORES = sorted(os.sched_getaffinity(0))


@pytest.fixture(scope="module")
def habits(shared_work):
    return shared_work.compile(SOURCE, "-fopenmp", "-fno-builtin")


def findings(work, *command, **options):
    """Checks that `assay run` said what the JSON has, and returns that by code."""
    said = work.record(*command, env={"OMP_WAIT_POLICY": "passive"}, **options).stderr
    found = own_findings(work.report("summary"))
    for finding in found:
        assert finding["title"] in " ".join(said.split())
    assert len(own_lines(said)) <= 40
    return {finding["code"]: finding for finding in found}


@pytest.mark.parametrize("code, scene, near_miss, function, mark", [
    ("hot-spot", "hot", "spread", "forces", "forces"),
    ("allocation", "scratch", "rare-scratch", "scratch", "scratch"),
    ("io", "dump", "format", "dump", "dump"),
    ("growth", "hoard", "tidy", "keep_step", "keep"),
    ("untouched", "reserve", "reserve-little", "reserve", "reserve"),
])
def test_habit_and_its_near_miss(work, habits, code, scene, near_miss, function, mark):
    found = findings(work, habits, scene)[code]
    assert (found["function"], found["line"]) == (function, line_of(SOURCE, mark))
    assert function in work.run(*shlex.split(found["command"])).stdout
    assert code not in findings(work, habits, near_miss)


def test_crash(work, habits):
    found = findings(work, habits, "crash", status=-signal.SIGSEGV)
    assert list(found) == ["crash"]
    assert found["crash"]["function"] == "keep_step" and "null" in found["crash"]["advice"]
    assert list(findings(work, habits, "fail", status=1)) == ["failure"]


def test_timeout(work):
    assert "timed-out" in findings(work, "sleep", 60, flags=["--timeout", "200ms"], status=124)
    assert "timed-out" not in findings(work, "true", flags=["--timeout", "60s"])


def test_runaway(work, habits):
    killed = {"flags": ["--limit-memory", "160M"], "status": -signal.SIGKILL}
    found = findings(work, habits, "endless", **killed)
    assert list(found)[:2] == ["memory-limit", "runaway"]
    assert found["memory-limit"]["function"] == "keep_step"
    assert found["runaway"]["function"] == "follow_track"
    assert "runaway" not in findings(work, habits, "many-tracks", **killed)
    assert "runaway" not in findings(work, habits, "fill", **killed)


def test_threads_on_one_core(work, habits):
    def on_one_core(scene):
        return findings(work, habits, scene, preexec_fn=lambda: os.sched_setaffinity(0, CORES[:1]))

    assert "4 threads on 1 core" in on_one_core("crowd")["too-many-threads"]["title"]
    assert set(on_one_core("alone")) == {"hot-spot"}


@pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
def test_openmp(work, habits):
    assert findings(work, habits, "uneven")["openmp-imbalance"]["function"] == "sweep"
    found = findings(work, habits, "serial")["serial-phase"]
    assert (found["function"], found["line"]) == ("read_mesh", line_of(SOURCE, "mesh"))
    assert "serial-phase" not in findings(work, habits, "even")


def test_stripped_program(work, habits):
    work.run("strip", "-o", "bare", habits)
    found = findings(work, "./bare", "hot")["no-debug-info"]
    assert found["module"].endswith("/bare") and "do not strip" in found["advice"]
    assert "no-debug-info" not in [
        finding["code"] for finding in work.report("summary", "--binary", habits)["findings"]]


@pytest.mark.parametrize("ranks", [1, 2][:len(CORES)])
def test_balanced_lammps_raises_no_alarm(work, ranks):
    deck = work.path / "in.balanced"
    deck.write_text((PROGRAMS / "findings/in.balanced").read_text())
    said, recording = launch(work, "openmpi", ranks, "outside", "lmp", "-in", deck, "-log", "none")
    summary = work.report("summary", of=recording)
    found = own_findings(summary)
    assert {finding["code"] for finding in found} <= {"hot-spot", "few-samples"}
    if found == summary["findings"]:
        assert "Nothing stands out" in said or "too few samples" in said


def test_idle_members_of_a_pool_do_no_io(work):
    """The parent waits for a result, and one child for a task. Another program waits for input."""
    script = """if True:
        import os, subprocess, time
        (tasks, _), (results, result), (data, feed) = os.pipe(), os.pipe(), os.pipe()
        cat = subprocess.Popen("cat", stdin=data)
        if not (idle := os.fork()):
            os.read(tasks, 1)
        if not os.fork():
            time.sleep(0.7)
            os._exit(os.write(result, b"."))
        os.read(results, 1)
        os.kill(idle, 15), cat.terminate()
        print(os.getpid(), idle, cat.pid)"""
    done = work.record("/usr/bin/python3", "-c", script, flags=["--off-cpu"])
    for pid, marker in zip(done.stdout.split(), ["[sleep]", "[sleep]", "[I/O]"]):
        stacks = work.stacks("--metric", "off-cpu", "--pid", pid)
        assert not stacks or max(stacks, key=stacks.get)[-1] == marker


def test_workers_that_read_standard_input_do_no_io(work):
    """One answers, two are alike, and one is a fork. The last only takes what it is fed."""
    script = """if True:
        import os, time
        from subprocess import PIPE, Popen
        workers = [Popen(command, stdin=PIPE, stdout=out) for command, out in
                   [("cat", PIPE), ("wc", None), ("wc", None), ("sort", None)]]
        tasks, _ = os.pipe()
        if not (fork := os.fork()):
            os.dup2(tasks, 0), os.read(0, 1)
        time.sleep(0.7)
        print(fork, *(worker.pid for worker in workers))
        os.kill(fork, 15), [worker.terminate() for worker in workers]"""
    done = work.record("/usr/bin/python3", "-c", script, flags=["--off-cpu"])
    for pid, marker in zip(done.stdout.split(), ["[sleep]"] * 4 + ["[I/O]"]):
        stacks = work.stacks("--metric", "off-cpu", "--pid", pid)
        reads = {stack: ns for stack, ns in stacks.items() if "read" in "".join(stack[-2:-1])}
        assert not reads or max(reads, key=reads.get)[-1] == marker


def test_quota_of_the_cgroup_is_recorded(work):
    """The kernel's files are covered inside a mount namespace of the test's own."""
    found = work.run("findmnt", "-rnt", "cgroup,cgroup2", "-o", "TARGET", status=None)
    if not found.stdout or work.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("no cgroup mount, or no user namespace in which to cover it")
    (work.path / "cgroup").mkdir()
    (work.path / "cgroup").chmod(0o777)

    def count(seconds):
        return f"printf 'nr_periods 9\\nthrottled_usec {seconds}000000\\n' >cgroup/cpu.stat"

    (work.path / "job").write_text(count(9))
    script = "".join(f"mount --bind cgroup {mount}; " for mount in found.stdout.split())
    script += "echo 1000 100000 | tee cgroup/cpu.max >cgroup/cpu.cfs_quota_us; "
    script += f"echo 100000 >cgroup/cpu.cfs_period_us; {count(2)}; "
    work.run("unshare", "-rm", "sh", "-c", script + "assay run -o rec sh job")
    (file,) = (work.path / "rec").glob("*.assay")
    # Run.cpu_quota and End.throttled_ns, since the finding depends on the machine's load.
    assert field_of(file, 1, 80) == [10**7] and field_of(file, 10, 80) == [7 * 10**9]
