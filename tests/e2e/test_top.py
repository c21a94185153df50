"""`assay top` without a terminal: what its one frame says."""
import os
import re
import time
from pathlib import Path

import planted
import pytest
from harness import MIB, state_of, wait_until
from planted import CPU, MAIN, SOLVE, START, WALK, S
from pytest import approx
from topping import is_thread, processes, running, seconds, size, table


@pytest.fixture(scope="module")
def tenants(shared_work):
    return shared_work.compile("top/tenants.c", "-D_GNU_SOURCE")


def kernel_says(file, label):
    return 1024 * int(re.search(rf"^{label}:\s*(\d+)", Path("/proc", file).read_text(),
                                re.MULTILINE)[1])


def test_a_tree_has_the_kernels_figures(work, tenants):
    with running(work, tenants, "family", env={"PMI_RANK": "7"}) as job:
        said = work.assay("top", job.pid).stdout
        rows = processes(said)
        main, spike, large, grandchild = (
            job.pids[name] for name in ("main", "spike", "large", "grandchild"))
        assert sorted(rows) == sorted([main, spike, large, grandchild])
        for pid, row in rows.items():
            for title, label in {"VIRT": "VmSize", "RES": "VmRSS", "PEAK": "VmHWM"}.items():
                assert size(row[title]) == approx(kernel_says(f"{pid}/status", label), rel=0.01)
            assert size(row["SHR"]) == approx(kernel_says(f"{pid}/status", "RssFile"), rel=0.01)
            share = size(row["RES"]) / kernel_says("meminfo", "MemTotal")
            assert float(row["MEM%"]) == approx(100 * share, abs=0.1)
            assert (row["RANK"], row["S"], row["CPU%"]) == ("7", "S", "0.0")
    assert size(rows[main]["PSS"]) == approx(16 * MIB, abs=MIB)
    assert size(rows[large]["PSS"]) == approx(48 * MIB, abs=MIB)
    assert float(re.search(r"Memory ~?(\S+) MiB", said)[1]) == approx(96, abs=2)
    assert size(rows[spike]["PEAK"]) > 160 * MIB > 2 * size(rows[spike]["RES"])
    assert (rows[spike]["PRI"], rows[spike]["NI"]) == ("39", "19")

    threads = {int(row["PID"]): row for row in table(said, "PID") if is_thread(row)}
    worker = threads[job.pids["worker"]]
    assert sorted(threads) == sorted([main, job.pids["worker"]])
    assert worker["COMMAND"] == r"├─ {a) \x1b[2J\x0a(b}" and worker["RES"] == ""
    assert seconds(worker["TIME"]) == approx(0.2, abs=0.05)
    assert list(rows.values())[-1]["COMMAND"] == f"└─ {tenants} family"


def test_cpu_is_that_between_two_looks(work):
    with work.start("sh", "-c", "while :; do :; done") as job:
        try:
            began, before = time.monotonic(), Path(f"/proc/{job.pid}/schedstat").read_text()
            said = work.assay("top", job.pid).stdout
            took, after = time.monotonic() - began, Path(f"/proc/{job.pid}/schedstat").read_text()
        finally:
            job.kill()
    used = (int(after.split()[0]) - int(before.split()[0])) / 1e9
    # The looks are half a second or more apart, somewhere in the time that we measured.
    least, most = (used - (took - 0.5) - 0.03) / took, min(1.05, (used + 0.03) / 0.5)
    row = processes(said)[job.pid]
    assert max(least, 0.001) <= float(row["CPU%"]) / 100 <= most and row["S"] == "R"


def test_pss_that_would_stall_the_program_waits_for_its_budget(work, tenants):
    with running(work, tenants, "alias", 9) as job:
        said = work.assay("top", job.pid).stdout
    row = processes(said)[job.pid]
    assert (row["RES"], row["PSS"]) == ("9.00G", "-")
    assert "Memory at most 9.00 GiB" in said


def test_the_host_has_every_process_and_a_zombie_no_memory(work, tenants):
    with running(work, tenants, "family") as job:
        zombie = job.pids["spike"]
        os.kill(zombie, 9)
        wait_until(lambda: state_of(zombie) == "Z")
        rows = processes(work.assay("top", "--sort", "RES").stdout)
    assert {1, os.getpid(), job.pid} <= set(rows)
    assert rows[os.getpid()]["USER"] in (Path("/proc/self").owner(), str(os.geteuid()))
    assert [rows[zombie][title] for title in ("S", "VIRT", "RES", "PSS", "MEM%")] == ["Z", *"----"]
    sizes = [size(row["RES"]) if row["RES"] != "-" else -1 for row in rows.values()]
    assert sizes == sorted(sizes, reverse=True)


@pytest.mark.parametrize("locale, shown", [("C.UTF-8", "漢字"), ("C", r"\u6f22\u5b57")])
def test_a_command_stays_text(work, tenants, locale, shown):
    with running(work, tenants, "idle", "\x1b]0;x\x07\x9b\u202e\udcff漢字", "y" * 100000) as job:
        said = work.assay("top", job.pid, env={"LANG": locale}).stdout
    command = processes(said)[job.pid]["COMMAND"]
    assert rf"idle \x1b]0;x\x07\u009b\u202e\xff{shown} yyy" in command and len(command) < 5000
    assert said.replace("\n", "").isprintable()


def plant_cluster(folder):
    """Ranks 0 and 1 run on one node, 2 on another, and 3 has ended there. 30 s are recorded."""
    job = planted.Job(folder)
    for rank, host in enumerate(["n2", "n2", "n10", "n10"]):
        file = job.collector(rank=rank, rank_count=4, host=host, start_unix_ns=START,
                             host_memory=1000 * MIB if host == "n2" else None)
        file.program(pid=100 + rank)
        file.add(thread={"id": 2, "image": 1, "tid": 200 + rank, "name": "helper"})
        file.flush(0, 15 * S, CPU, {(MAIN, WALK): 10}, total=15 * S)
        file.flush(15 * S, 30 * S, CPU, {(MAIN, SOLVE): 10}, total=3 * S)
        for moment, cpu in ((15 * S, 15 * S), (30 * S, 18 * S)):
            reading = {"rss": 150 * MIB, "memory": 100 * MIB, "user_ns": cpu, "system_ns": 0}
            file.add(resources={"time_ns": moment, "processes": {"process": 1, **reading},
                                "tree": {"process_count": 1, "threads": 2, **reading}})
    file.add(process={"id": 1, "pid": 103, "command": ["./app"], "ending": planted.signalled(11)})
    file.end(30 * S, planted.signalled(11))
    job.write()


@pytest.mark.parametrize("memory", [0, MIB])
def test_a_job_that_ended_before_any_reading_has_no_chart(work, memory):
    job = planted.Job(work.path / "rec")
    file = job.collector(start_unix_ns=START)
    file.program(pid=100)
    file.add(resources={"time_ns": S, "tree": {"rss": memory, "memory": memory}})
    file.end(2 * S, planted.signalled(11))
    job.write()
    assert ("memory over time" in work.assay("top", "rec").stdout) == bool(memory)


def test_a_recording_shows_every_node_and_what_is_hot_of_late(work):
    plant_cluster(work.path / "rec")
    said = work.assay("top", "rec").stdout
    assert "(3 running, 1 ended; recorded up to 30.0 s) ./app in put" in said
    assert "CPU 60%   Memory 300 MiB   Processes 3   Threads 6" in said
    assert [list(row.values()) for row in table(said, "NODE")] == [
        ["n2", "2", "4", "40.0", "200M", "20.0", "0:36.00", "running", "0-1"],
        ["n10", "1", "2", "20.0", "100M", "-", "0:36.00", "1 running, 1 ended", "2-3"],
    ]
    rows = processes(said)
    assert list(rows[101].values()) == [
        "101", "n2", "1", *"---", "150M", "~100M", *"--", "20.0", "15.0", "0:18.00", "-", "./app"]
    assert (rows[103]["S"], rows[103]["RES"]) == ("signal 11", "-")
    assert [(row["PID"], row["CPU%"]) for row in table(said, "PID") if is_thread(row)][:2] == [
        ("100", "~20.0"), ("200", "~0.0")]
    assert "Hottest functions, from 20.0 s to 30.0 s" in said
    assert [(row["FUNCTION"], row["SELF%"], row["SELF"]) for row in table(said, "SELF%")] == [
        ("solve", "100.0", "0:08.00"), ("main", "0.0", "0:00.00")]


def test_a_node_that_stopped_writing_has_no_present_figures(work):
    plant_cluster(work.path / "rec")
    os.utime(work.path / "rec" / "run.node.0.9.assay", (0, time.time() - 3600))
    said = work.assay("top", "rec").stdout
    assert table(said, "NODE")[0]["STATE"] == "1 running, 1 silent"
    assert [processes(said)[100][title] for title in ("S", "CPU%", "RES")] == ["silent", "-", "-"]


def test_a_finished_recording_shows_the_whole_run(work):
    planted.plant_job(work.path / "rec")
    said = work.assay("top", "rec").stdout
    assert "the job has ended after 5.00 s" in said
    assert [(row["S"], row["TIME"], row["PEAK"]) for row in processes(said).values()] == [
        ("exit 0", "0:04.00", "90.0M"), ("signal 9", "0:02.00", "55.0M")]
    # The ranks' peaks, 80 and 55 MiB, came at different times.
    assert re.search(r"^ *110 MiB [ ▁-█]+$", said, re.MULTILINE)
    assert [(row["FUNCTION"], row["PLACE"], row["LIVE"], row["ALLOCATED"])
            for row in table(said, "LIVE")] == [("load", "load.cpp:7", "~8.00M", "~80.0M"),
                                                ("label", "load.cpp:40", "~5.00M", "~20.0M")]
    assert "Note: the same note in each rank" in said


def test_what_was_switched_off_is_not_measured(work):
    work.record("true", flags=["-q", "--cpu", "off", "--heap", "off"])
    said = work.assay("top", "rec").stdout
    assert "Hottest functions, not measured: the run had --cpu off" in said
    assert "Allocation sites, not measured: the run had --heap off" in said


def test_a_program_that_allocates_nothing(work):
    work.record("true", flags=["-q"])
    assert "Allocation sites, none seen from the start" in work.assay("top", "rec").stdout


def test_hostile_and_damaged_recordings_stay_text(work):
    planted.plant_hostile(work.path / "hostile")
    job = planted.Job(work.path / "cycle")
    file = job.collector(host="\x1b[2J")
    file.program(id=1, pid=1, parent=2)
    file.program(id=2, pid=2, parent=1, user_ns=2**64 - 1, system_ns=1, peak_rss=2**64 - 2)
    file.add(resources={"time_ns": 2**64 - 1, "tree": {"memory": 2**64 - 1}})
    job.write()
    for name in ("hostile", "cycle"):
        said = work.assay("top", name).stdout
        assert said.replace("\n", "").isprintable()
    assert sorted(processes(said)) == [1, 2]


@pytest.mark.parametrize("words, status, message", [
    (["2147483647"], 1, "there is no process 2147483647"),
    (["absent"], 1, "cannot read absent"),
    (["."], 1, "holds no .assay file"),
    (["1", "2"], 2, "one PID or recording"),
    (["--sort", "colour"], 2, "--sort takes a column's title"),
    (["-i", "0.1"], 2, "raise -i"),
    (["--tree", "--list"], 2, "only one of --tree and --list"),
    (["--filter", "x" * 200], 2, "at most 127 bytes"),
])
def test_bad_input_gets_one_line(work, words, status, message):
    said = work.assay("top", *words, status=status).stderr
    assert message in said and said.count("\n") == 1


def test_a_thread_is_not_taken_for_a_job(work, tenants):
    with running(work, tenants, "family") as job:
        said = work.assay("top", job.pids["worker"], status=1).stderr
    assert f"is a thread: name its process, {job.pid}" in said
