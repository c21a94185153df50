"""Memory is what a cgroup would charge and could not drop."""
import contextlib
import os
import signal
import subprocess
import tempfile

import pytest
from harness import MIB, under, wait_until
from planted import S, Job

RESIDENT = 9
SIZE = 64 * MIB
ONCE = pytest.approx(SIZE, abs=6 * MIB)


@pytest.fixture(scope="module")
def program(shared_work):
    return shared_work.compile("memory/shared.c", "-fno-builtin")


def is_in_ram(folder):
    return subprocess.getoutput(f"stat -f -c %T '{folder}'") == "tmpfs"


@pytest.fixture
def in_ram():
    """The path of a file that is not there yet."""
    if not is_in_ram("/dev/shm"):
        pytest.skip("/dev/shm is no tmpfs")
    with tempfile.TemporaryDirectory(dir="/dev/shm") as folder:
        os.chmod(folder, 0o777)
        yield os.path.join(folder, "data")


def resident(work):
    return work.report("flat", "--metric", "resident")["total"] or 0


def latest(work, series):
    rows = work.report("resources")["series"]
    return rows[-1][series] if rows else 0


def hold(work, *command, least, rss=0, flags=(), env=None):
    """Returns the summary of a program that was held until a scan and a poll found that much."""
    with work.start("assay", "run", "-o", "rec", *flags, "--", *command, stdin=-1,
                    env=env) as job:
        assert job.stdout.readline() == "ready\n"
        wait_until(lambda: resident(work) >= least and latest(work, "rss") >= rss)
        job.communicate("")
    assert job.returncode == 0
    summary = work.report("summary")
    assert summary["memory"]["resident"]["total"] <= summary["peak_memory"]
    return summary


@pytest.mark.parametrize("scene", ["memfd-written", "file-closed"])
def test_files_in_ram_count_without_a_mapping(work, program, in_ram, scene):
    env = {"TMPDIR": os.path.dirname(in_ram)}
    assert hold(work, program, scene, in_ram, least=0.98 * SIZE, env=env)["peak_memory"] == ONCE
    assert under(work.stacks("--metric", "resident"), "[shared memory and tmpfs]") == ONCE


def test_system_v_segment_counts_without_a_mapping(work, program):
    assert hold(work, program, "segment-detached", least=0.98 * SIZE)["peak_memory"] == ONCE


def test_file_that_is_open_and_mapped_twice_counts_once(work, program):
    summary = hold(work, program, "memfd-mapped-twice", least=0.98 * SIZE, rss=2 * SIZE)
    assert summary["peak_memory"] == ONCE
    assert summary["peak_rss"] > 1.9 * SIZE


def test_file_in_ram_passes_the_limit(work, program):
    command = ["assay", "run", "-o", "rec", "--limit-memory", "40M", program, "memfd-written"]
    with work.start(*command, stdin=-1) as job:
        wait_until(lambda: job.poll() is not None)
    assert job.returncode == -signal.SIGKILL
    assert work.report("summary")["memory"]["kill_cause"] == "limit-memory"


@pytest.mark.parametrize("place", ["disk", "tmpfs"])
def test_input_that_was_there_before_is_not_the_jobs(work, program, in_ram, place):
    path = in_ram if place == "tmpfs" else work.path / "data"
    if place == "disk" and is_in_ram(work.path):
        pytest.skip("the tests' folder is not on a disk")
    with open(path, "wb") as data:
        data.write(bytes(SIZE))
    os.chmod(path, 0o644)
    work.run("sleep", "0.05")
    summary = hold(work, program, "input-mapped", path, least=1, rss=SIZE,
                   flags=["--limit-memory", "40M"])
    assert summary["peak_memory"] < 0.4 * SIZE < SIZE < summary["peak_rss"]
    assert "memory-limit" not in str(summary["findings"])


@pytest.mark.parametrize("has_name", [True, False])
def test_window_of_separate_ranks_counts_once(work, program, in_ram, has_name):
    with open(in_ram, "wb") as window:
        window.truncate(SIZE)
    os.chmod(in_ram, 0o666)
    with contextlib.ExitStack() as stack:
        ranks = []
        for rank in range(2):
            env = {"SLURM_JOB_ID": str(os.getpid()), "SLURM_STEP_ID": "0", "SLURM_NTASKS": "2",
                   "SLURM_STEP_NUM_TASKS": "2", "SLURM_PROCID": str(rank)}
            ranks.append(stack.enter_context(work.start(
                "assay", "run", "-q", "-o", "rec", program, "window", in_ram, stdin=-1, env=env)))
            assert ranks[-1].stdout.readline() == "mapped\n"
        if not has_name:
            os.unlink(in_ram)
        for job in ranks:
            job.stdin.write("\n")
            job.stdin.flush()
            assert job.stdout.readline() == "ready\n"
        wait_until(lambda: latest(work, "rss") > 2 * SIZE and latest(work, "memory") == ONCE
                   and resident(work) == ONCE)
        for job in ranks:
            job.stdin.close()


def test_children_that_nobody_reaps_count_in_the_cpu_time(work, program):
    work.record(program, "ignored-children")
    assert work.report("summary")["cpu"]["accounted_ns"] >= 0.11e9


def plant_rank(job, rank, scans, **reading):
    """Each scan is a memory and what other ranks counted, in MiB. They are a second apart."""
    file = job.collector(rank=rank, rank_count=2, memory_limit=310 * MIB)
    file.program(rank=rank)
    for second, (memory, ceded) in enumerate(scans, 1):
        file.add(resources={"time_ns": second * S, "tree": {"memory": memory * MIB, **reading}})
        values = {"metric": RESIDENT, "thread": 1, "stack_steps": file.stack(("[other]",)),
                  "values": memory * MIB}
        file.add(scan={"time_ns": second * S, "memory": memory * MIB, "ceded": ceded * MIB,
                       "values": [values]})
    file.end(5 * S)


def test_scans_of_ranks_are_from_when_they_shared(work):
    """One rank fills a window, both map it, and then the first lets go of it."""
    job = Job(work.path / "rec")
    plant_rank(job, 0, [(100, 0), (50, 50), (1, 0)], peak_memory=0)
    plant_rank(job, 1, [(1, 0), (50, 50), (100, 0)], peak_memory=0)
    job.write()
    summary = work.report("summary")
    in_ram = summary["memory"]["resident"]
    assert (in_ram["total"], summary["peak_memory"]) == (100 * MIB, 101 * MIB)
    assert in_ram["share_of_peak"] == pytest.approx(100 / 101, abs=0.001)


@pytest.mark.parametrize("said, peak", [({"peak_memory": 20 * MIB}, 20), ({}, 300)])
def test_peak_rss_serves_only_where_the_recording_knows_no_better(work, said, peak):
    job = Job(work.path / "rec")
    plant_rank(job, 0, [(10, 0)], peak_rss=300 * MIB, **said)
    job.write()
    summary = work.report("summary")
    assert (summary["peak_memory"], summary["peak_rss"]) == (peak * MIB, 300 * MIB)
    assert ("memory-limit" in str(summary["findings"])) == (peak == 300)


def plant_holder(job, rank, held, scanned=None, first=1, limit=None):
    """`held` has its MiB in each second; `scanned` has the seconds with a scan, if not all."""
    file = job.collector(rank=rank, rank_count=2, memory_limit=limit and limit * MIB)
    file.program(rank=rank)
    for second, mib in enumerate(held, first):
        file.add(resources={"time_ns": second * S, "tree": {"memory": mib * MIB, "peak_memory": 0}})
        if scanned is None or second in scanned:
            values = {"metric": RESIDENT, "thread": 1, "values": mib * MIB,
                      "stack_steps": file.stack((f"rank{rank}_at{second}",))}
            file.add(scan={"time_ns": second * S, "memory": mib * MIB, "values": [values]})
    file.end((first + len(held)) * S)


@pytest.mark.parametrize("first, other, expected", [
    ({"held": [100, 10, 10]}, {"held": [20, 20, 90]}, {"rank0_at1": 100, "rank1_at1": 20}),
    # The scan after the peak is more like it than the one before.
    ({"held": [10, 100, 10, 10]}, {"held": [1, 20, 20, 90], "scanned": [1, 3, 4]},
     {"rank0_at2": 100, "rank1_at3": 20}),
    ({"held": [100, 90]}, {"held": [50, 52]}, {"rank0_at1": 100, "rank1_at2": 50}),
    ({"held": [100]}, {"held": [90], "first": 3}, {"rank0_at1": 100}),
    ({"held": [100, 10]}, {"held": [20, 90], "limit": 95}, {"rank0_at2": 10, "rank1_at2": 90}),
    ({"held": [10, 100]}, {"held": [20, 90]}, {"rank0_at2": 100, "rank1_at2": 90}),
], ids=["in-turn", "late-scan", "slightly-apart", "never-together", "own-limit", "together"])
def test_ranks_hold_no_more_than_the_jobs_peak(work, first, other, expected):
    job = Job(work.path / "rec")
    plant_holder(job, 0, **first)
    plant_holder(job, 1, **other)
    job.write()
    summary = work.report("summary")
    in_ram = summary["memory"]["resident"]
    assert {site["function"]: round(site["bytes"] / MIB) for site in in_ram["sites"]} == expected
    assert resident(work) == in_ram["total"] <= summary["peak_memory"]
    alone = work.report("flat", "--metric", "resident", "--rank", "1")
    assert alone["total"] == max(other["held"]) * MIB


def test_a_scan_from_before_a_range_holds_no_more_than_its_peak(work):
    job = Job(work.path / "rec")
    plant_holder(job, 0, [100, 92, 92], scanned=[1])
    job.write()
    summary = work.report("summary", "--time", "2.5s:")
    assert 91 * MIB < summary["memory"]["resident"]["total"] <= summary["peak_memory"] == 92 * MIB
