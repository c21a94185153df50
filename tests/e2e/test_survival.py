"""The recording outlives the program, the job and the binaries; the program outlives Assay."""
import os
import shlex
import shutil
import signal

import pytest
from harness import notes, under, wait_until

SECOND = 1e9


def start_on_cue(work, cpu):
    job = work.start("assay", "run", "-o", "rec", "--", cpu, "on-cue", stdin=-1)
    assert job.stdout.readline() == "spun\n"
    return job


def test_a_recording_of_which_only_the_header_is_left_gets_no_clean_bill(work):
    work.record("true")
    os.truncate(next(work.path.glob("rec/*.assay")), 16)
    shown = work.assay("report", "rec").stdout
    assert "no intact record" in shown and "stands out" not in shown


def test_sigkill_of_the_program_loses_no_samples(work, cpu):
    work.record(cpu, "killed", status=-signal.SIGKILL)
    assert under(work.stacks(), "major_part") / SECOND == pytest.approx(0.3, abs=0.015)


def test_sigkill_of_the_group_loses_at_most_a_second(work, cpu):
    with start_on_cue(work, cpu) as job:
        os.killpg(job.pid, signal.SIGKILL)
    assert under(work.stacks(), "major_part") / SECOND >= 0.49
    summary = work.report("summary")
    assert "unfinished" in notes(summary) and summary["peak_rss"] > 0


def test_recording_is_read_while_the_job_runs(work, cpu):
    with start_on_cue(work, cpu) as job:
        wait_until(lambda: under(work.stacks(), "major_part") / SECOND > 1.48)
        assert "still-running" in notes(work.report("summary"))
        job.communicate("\n")
    assert under(work.stacks(), "minor_part") > 0


def test_program_runs_on_when_the_collector_is_killed(work, cpu):
    script = 'echo ready; read -r _; "$0" faults && echo done'
    with work.start("assay", "run", "--", "sh", "-c", script, cpu, stdin=-1) as job:
        job.stdout.readline()
        job.kill()
        job.wait()
        assert job.communicate("\n") == ("done\n", "")


def test_names_outlive_a_binary_that_is_replaced_during_the_run(work, cpu):
    program = shutil.copy(cpu, work.path)
    with start_on_cue(work, program) as job:
        os.unlink(program)
        shutil.copy("/bin/true", program)
        assert "%  spin" in job.communicate("\n")[1]
    os.unlink(program)
    assert under(work.stacks(), "minor_part") > 0


def test_names_outlive_a_kill_and_a_rebuild(work, cpu):
    program = shutil.copy(cpu, work.path)
    with start_on_cue(work, program) as job:
        wait_until(lambda: any(extract.read_bytes().startswith(b"\x7fELF")
                               for extract in work.path.glob("rec/*.binary")))
        wait_until(lambda: under(work.stacks(), "major_part"))
        os.killpg(job.pid, signal.SIGKILL)
    (work.path / "rec" / "names.cache").unlink()
    work.compile("run/cpu.c", "-Dmajor_part=other_name")
    assert "missing-binary" not in notes(work.report("summary"))
    assert under(work.stacks(), "major_part") and not under(work.stacks(), "other_name")


def test_unwritable_folder(work, cpu):
    closed = work.path / "closed"
    closed.mkdir(0o555)
    done = work.assay("run", "--", cpu, "faults", cwd=closed)
    assert "instead" in done.stderr and "%  spin" in done.stderr
    done = work.assay("run", "--", "echo", "hi", cwd=closed, env={"TMPDIR": str(closed)})
    assert done.stdout == "hi\n" and "nothing is recorded" in done.stderr
    assert "closed/rec" in work.record("true", to="closed/rec", status=125).stderr


@pytest.mark.parametrize("room_comes_back", [False, True])
def test_full_disk(work, cpu, room_comes_back):
    if work.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("no user namespace in which to mount a small disk")
    job = f"cat /dev/zero >disk/filler; for i in 1 2 3 4; do {cpu} shares; done;"
    job += "rm disk/filler;" * room_comes_back + "echo done; exit 3"
    script = f"""mkdir disk; mount -t tmpfs -o size=256k none disk
        assay run -o disk/rec -- sh -c {shlex.quote(job)}; echo $?; cp -r disk/rec ."""
    done = work.run("unshare", "-rm", "sh", "-c", script)
    assert done.stdout == "done\n3\n"
    assert ("the recording is incomplete" in done.stderr) != room_comes_back
    if room_comes_back:
        assert under(work.stacks(), "minor_part") / SECOND == pytest.approx(0.8, abs=0.08)


@pytest.mark.parametrize("limit", ["-f 1", "-f 1000", "-n 12", "-v 100000"])
def test_low_limits_do_not_harm_the_program(work, cpu, limit):
    script = f"ulimit {limit}; assay run -o rec -- sh -c '{cpu} faults >/dev/null; echo $?'"
    alone = work.run("sh", "-c", script.replace("assay run -o rec -- ", ""))
    assert work.run("sh", "-c", script).stdout == alone.stdout
