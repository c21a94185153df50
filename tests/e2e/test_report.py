"""`assay report` on recordings whose contents are known."""
import json
import os
import pty
import shutil
import socket
import subprocess
from pathlib import Path

import pytest
from planted import (APP, CPU, EVENT, HEAP_LIVE, HEAP_PEAK, HOSTILE, MIB, MS, S, Enum, Job, exited,
                     plant_hostile, plant_job, signalled)

VIEWS = ["summary", "flat", "tree", "processes", "threads", "resources"]


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    return shared_work


def costs(work, *flags, key="self", of="rec"):
    rows = work.report("flat", *flags, of=of)["rows"]
    return {row["name"]: row[key] for row in rows if row[key]}


def codes(document):
    return [note["code"] for note in document["notes"]]


def plant_program(work, ended=True, **run):
    """One process that spends 1 s in `work`."""
    job = Job(work.path / "rec")
    file = job.collector(**run)
    file.program()
    file.flush(0, S, CPU, {("main", "work"): 250})
    if ended:
        file.end(S)
    return job, file


def test_summary_figures(job):
    summary = job.report("summary")
    assert summary["command"] == ["./app", "in put"]
    assert [(end["ranks"], end["exit_status"], end["signal"]) for end in summary["endings"]] == [
        ("0", 0, None), ("1", None, 9)]
    assert summary["wall_ns"] == 5 * S
    assert summary["cpu"] == {
        "user_ns": 5100 * MS, "system_ns": S, "accounted_ns": 6100 * MS, "sampled_ns": 6 * S,
        "samples": 1000, "complete_share": 0.99, "not_measured": None}
    assert (summary["peak_memory"], summary["peak_rss"]) == (110 * MIB, 90 * MIB)
    heap = summary["heap"]
    assert (heap["peak"], heap["live"], heap["allocations"]) == (50 * MIB, 13 * MIB, 1004)
    assert [(site["function"], site["line"], site["peak"], site["allocated"])
            for site in heap["sites"]] == [("load", 7, 48 * MIB, 80 * MIB),
                                           ("label", 40, 2 * MIB, 20 * MIB)]
    assert codes(summary) == ["planted", "not-simultaneous"]


def test_summary_text(job):
    done = job.assay("report", "rec")
    assert done.stderr == ""
    assert done.stdout == """\
1. Stopped   The job was stopped before it had finished.
             Signal 9 ended it. If you did not stop it, ask the scheduler's log why.

Command      ./app 'in put'
Ended        rank 0: exit status 0; rank 1: signal 9 (Killed)
Wall time    5.00 s
CPU time     6.10 s (user 5.10 s, system 1.00 s); on average 1.22 cores were busy
Peak memory  110 MiB in all processes at once; the largest had an RSS of 90.0 MiB
Heap         ~50.0 MiB summed over the processes' peaks; ~100 MiB allocated (~: estimated)

CPU time: 6.00 s in 1,000 samples
  Self      %  Top functions
2.00 s  33.3%  solve
2.00 s  33.3%  dot
1.50 s  25.0%  walk
500 ms   8.3%  memcpy

  At peak  Allocated  Where        Top allocation sites
~48.0 MiB  ~80.0 MiB  load.cpp:7   load
~2.00 MiB  ~20.0 MiB  load.cpp:40  label

Note         the same note in each rank
Note         heap-peak adds up each process's own peak; they are not simultaneous
Next         assay report --view tree rec
"""


def test_flat_counts_recursion_once(job):
    assert costs(job) == {"solve": 2 * S, "dot": 2 * S, "walk": 1500 * MS, "memcpy": 500 * MS}
    totals = costs(job, key="total")
    assert (totals["walk"], totals["solve"], totals["main"]) == (1900 * MS, 4 * S, 5400 * MS)


@pytest.mark.parametrize("flags, expected", [
    (["--by", "line"], {"solve (solve.c:20)": 2000, "dot (dot.h:5)": 2000,
                        "walk (main.c:30)": 1500, "memcpy": 500}),
    (["--by", "file", "--source-map", "/src/=/home/me", "--source-map", "/sr=/no"],
     {"/home/me/solve.c": 2000, "/home/me/dot.h": 2000, "/home/me/main.c": 1500,
      "[no source: libc.so.6]": 500}),
    (["--by", "module"], {"app": 5500, "libc.so.6": 500}),
    (["--by", "address", "--focus", "dot"], {"app+0x1020 (dot)": 2000}),
    (["--full-names", "--ignore", "walk|dot|cut"], {"solve(int)": 2000}),
    (["--focus", "walk"], {"walk": 1500, "memcpy": 400}),
    (["--focus", "dot", "--focus", "cut"], {"dot": 2000, "memcpy": 100}),
    (["--hide", "dot|memcpy"], {"solve": 4000, "walk": 1900, "[cut]": 100}),
    (["--hide", "libc", "--by", "module"], {"app": 5900, "[cut]": 100}),
    (["--hide", "."], {"[hidden]": 6000}),
    (["--rank", "1,5-9"], {"solve": 1500, "dot": 500}),
    (["--pid", "200"], {"solve": 1500, "dot": 500}),
    (["--thread", "worker"], {"dot": 500}),
    (["--thread", "200"], {"solve": 1500}),
    (["--time", ":1s"], {"solve": 250, "dot": 750}),
    (["--time", "00:00:03:"], {"walk": 750, "memcpy": 250, "solve": 750, "dot": 250}),
])
def test_filters(job, flags, expected):
    assert costs(job, *flags) == {name: ms * MS for name, ms in expected.items()}


@pytest.mark.parametrize("metric, time, vector, string", [
    ("heap-peak", "0:", 48, 2),
    ("heap-peak", "1s:1.6s", 40, 2),
    ("heap-peak", "0:1.2s", 10, 2),
    ("heap-peak", "2.5s:", 38, 2),
    ("heap-peak", "3.5s:", 8, 5),
    ("heap-live", "0:", 8, 5),
    ("heap-live", "0:1h", 8, 5),
    ("heap-live", "1.5s", 10, 2),
    ("heap-live", "0:2.5s", 38, 2),
    ("heap-live", "4.5s", 8, 0),
    ("allocated", "1s:2s", 20, 5),
])
def test_heap_over_time(job, metric, time, vector, string):
    found = costs(job, "--metric", metric, "--time", time)
    expected = {"load": vector * MIB, "__strdup": string * MIB}
    assert found == {name: size for name, size in expected.items() if size}


def test_levels_across_exec(work):
    job = Job(work.path / "rec")
    file = job.collector()
    file.program()
    file.add(image={"id": 1, "process": 1, "end_ns": 2 * S, "heap_measured": True})
    file.add(image={"id": 2, "process": 1, "start_ns": 2 * S, "heap_measured": True})
    file.add(thread={"id": 2, "image": 2, "tid": 100})
    for metric in (HEAP_LIVE, HEAP_PEAK):
        file.flush(0, S, metric, {("shell",): 900})
        file.flush(2 * S, 3 * S, metric, {("solver",): 700}, thread=2)
    file.end(4 * S)
    job.write()
    assert costs(work, "--metric", "heap-peak") == {"shell": 900}
    assert costs(work, "--metric", "heap-peak", "--time", "2.5s:") == {"solver": 700}
    assert costs(work, "--metric", "heap-live") == {"solver": 700}
    assert costs(work, "--metric", "heap-live", "--time", "1.5s") == {"shell": 900}
    assert codes(work.report("flat", "--metric", "heap-peak")) == []


def test_tree_and_its_limit(job):
    def outline(*flags):
        tree = job.report("tree", "--rank", "0", *flags)
        return [(row["depth"], row["name"], row["total"] // MS) for row in tree["rows"]]

    assert outline() == [
        (0, "main", 3900), (1, "solve", 2000), (2, "dot", 1500), (1, "walk", 1900),
        (2, "walk", 1500), (3, "walk", 1500), (2, "memcpy", 400), (0, "[cut]", 100),
        (1, "memcpy", 100)]
    assert outline("--limit", "5") == outline()[:5]
    text = job.assay("report", "--view", "tree", "--rank", "0", "-n", "3", "rec").stdout
    assert text.endswith("    walk\n... and 6 smaller rows; '--limit 0' shows all\n")


def test_processes_and_threads(job):
    assert [(row["rank"], row["pid"], row["start_ns"], row["signal"], row["peak_rss"], row["value"])
            for row in job.report("processes")["rows"]] == [
        (0, 100, 0, None, 90 * MIB, 4 * S), (1, 200, S, 9, 55 * MIB, 2 * S)]
    assert [(row["tid"], row["name"], row["cpu_ns"], row["value"], row["samples"])
            for row in job.report("threads", "--focus", "dot")["rows"]] == [
        (100, "app", None, 1500 * MS, 300), (200, "app", None, 0, 0),
        (201, "worker", 500 * MS, 500 * MS, 100)]


def test_resources(job):
    resources = job.report("resources")
    expected = {"minor_faults": 11, "major_faults": 2, "voluntary_switches": 3,
                "involuntary_switches": 4, "blocks_in": 5, "blocks_out": 6, "page_size": 4096,
                "cpu_share": 1.22, "peak_rss": 90 * MIB}
    assert {key: resources[key] for key in expected} == expected
    series = resources["series"]
    assert [(row["time_ns"] // MS, row["memory"] // MIB) for row in series] == [
        (0, 10), (1000, 85), (2000, 65), (2500, 110), (3000, 70), (4500, 55)]
    assert [row["pss"] for row in series[:3]] == [None, 70 * MIB, None]
    assert series[-1]["read_chars"] == 3000
    thinned = job.report("resources", "--limit", "2")["series"]
    assert [row["memory"] // MIB for row in thinned] == [110, 70]


def test_totals_follow_the_filter(job):
    rank = job.report("summary", "--rank", "1")
    assert (rank["wall_ns"], rank["cpu"]["accounted_ns"], rank["peak_memory"]) == (
        4 * S, 2 * S, 55 * MIB)
    part = job.report("summary", "--rank", "0", "--time", "2s:3s")
    assert (part["wall_ns"], part["cpu"]["accounted_ns"], part["peak_memory"]) == (S, S, 60 * MIB)
    assert part["next"] == "assay report --view tree --rank 0 --time 2s:3s rec"


def test_ranks_under_one_collector(work):
    job, file = plant_program(work)
    for rank, ending in enumerate([exited(0), signalled(11), exited(0)]):
        file.program(id=rank + 2, pid=rank + 101, parent=1, rank=rank, rank_count=6, end_ns=S,
                     ending=ending, user_ns=S, peak_rss=(rank + 1) * MIB)
    job.write()
    done = work.assay("report", "rec")
    assert ("the command: exit status 0; rank 1: signal 11 (Segmentation fault); "
            "ranks 0,2: exit status 0") in " ".join(done.stdout.split())
    assert "ranks 3-5: missing" in done.stderr
    rank = work.report("summary", "--rank", "1")
    assert (rank["peak_memory"], rank["cpu"]["accounted_ns"]) == (2 * MIB, S)


def test_inputs_merge_and_count_once(job, work):
    for name in ("a", "b"):
        shutil.copytree(job.path / "rec", work.path / name)
    summary = work.report("summary", "a", "a/run.node.0.9.assay", of="b")
    assert (summary["cpu"]["sampled_ns"], summary["wall_ns"]) == (12 * S, 10 * S)
    assert summary["peak_memory"] == 110 * MIB
    one = work.report("flat", of="a/run.node.1.9.assay")
    assert (one["total"], codes(one)) == (2 * S, ["missing-ranks", "planted"])


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
def test_newest_recording_and_next_command(job, work, locale):
    name = "-né w'\n\udcff"
    for age, folder in enumerate([name, "old"]):
        shutil.copytree(job.path / "rec", work.path / folder)
        for file in (work.path / folder).iterdir():
            os.utime(file, (0, 1000 - age))
    done = work.assay("report", "--ignore", "é", env={"LC_ALL": locale})
    assert done.stderr == "assay: reading ./-né w'\\x0a\\xff, the newest recording here\n"
    command = done.stdout.splitlines()[-1].split(maxsplit=1)[1]
    assert "start_thread" in work.run("bash", "-c", command, env={"LC_ALL": locale}).stdout


def test_what_was_switched_off_is_not_zero(work):
    job = Job(work.path / "rec")
    file = job.collector(cpu_period_ns=None, heap_mode=Enum("HEAP_OFF"), event="page-faults")
    file.program(heap_measured=False)
    file.flush(0, S, EVENT, {("main", "touch"): 3, ("main",): 1}, total=4000)
    file.end(S)
    job.write()
    summary = work.report("summary")
    assert summary["cpu"]["sampled_ns"] is None and "--cpu off" in summary["cpu"]["not_measured"]
    assert summary["heap"]["peak"] is None and summary["peak_memory"] is None
    assert work.report("processes", "--metric", "cpu")["rows"][0]["value"] is None
    text = work.assay("report", "--view", "flat", "--metric", "allocated", "rec").stdout
    assert text == "Bytes allocated: not measured: the run had --heap off\n"
    assert costs(work) == costs(work, "--metric", "page-faults") == {"touch": 3000, "main": 1000}


def test_heap_measured_in_some_processes(work):
    job, file = plant_program(work)
    file.program(id=2, pid=101, parent=1, heap_measured=False)
    job.write()
    processes = work.report("processes", "--metric", "heap-peak")
    assert [row["value"] for row in processes["rows"]] == [0, None]
    assert codes(processes) == ["partly-measured"]
    assert work.report("flat", "--metric", "heap-live", "--pid", "101")["total"] is None


def test_faults_of_the_measurement_are_noted(work):
    job = Job(work.path / "rec")
    file = job.collector()
    file.program()
    file.flush(0, S, CPU, {("[dropped]",): 1, ("[kernel]",): 1, ("main", "[gap]", "[assay]"): 2})
    file.end(S)
    job.write()
    summary = work.report("summary")
    assert (summary["cpu"]["complete_share"], codes(summary)) == (
        0.75, ["few-samples", "cut-stacks"])


@pytest.mark.parametrize("ticks_off, code", [(0, "still-running"), (1, "unfinished")])
def test_recording_without_an_end(work, ticks_off, code):
    ticks = int(Path("/proc/self/stat").read_text().rsplit(")")[-1].split()[19])
    job, file = plant_program(work, ended=False, host=socket.gethostname(),
                              collector_pid=os.getpid(), collector_start_ticks=ticks + ticks_off)
    file.add(resources={"time_ns": 2 * S, "tree": {"user_ns": S, "system_ns": 5}})
    job.write()
    done = work.assay("report", "--json", "rec")
    summary = json.loads(done.stdout)
    assert (codes(summary), summary["cpu"]["accounted_ns"]) == ([code], S + 5)
    assert "data up to 2.00 s" in done.stderr


def test_lost_definitions(work):
    job, file = plant_program(work)
    file.records = [record for record in file.records
                    if record.get("stacks", {}).get("first_id") != 1 and "thread" not in record]
    job.write()
    assert work.stacks() == {("[lost]", "work"): S}


def test_missing_binary(work):
    job, _ = plant_program(work)
    job.write(names=False)
    done = work.assay("export", "--format", "folded", "rec")
    assert done.stdout == "app+0x1000;app+0x1010 1000000000\n"
    assert "warning: no names for app" in done.stderr and "/opt/gone/app" in done.stderr
    assert not (work.path / "rec/names.cache").exists()


@pytest.fixture
def real_binary(work):
    """A recording of `main` in a real program, whose names are not yet resolved."""
    source = work.path / "app.c"
    source.write_text("int main(void) { return 0; }\n")
    binary = work.compile(source, "-Wl,--build-id=0x" + APP["build_id"])
    symbols = subprocess.run(["nm", binary], capture_output=True, text=True, check=True).stdout
    address = next(int(line.split()[0], 16) for line in symbols.splitlines() if " main" in line)
    job, file = plant_program(work)
    for record in file.records:
        record.get("module", {}).update(path=str(binary))
        record.get("stacks", {}).update(addresses=address)
    job.write(names=False)
    return binary


def test_names_outlive_the_binary(work, real_binary):
    cache = work.path / "rec/names.cache"
    assert costs(work, "--by", "line") == {"main (app.c:1)": S}
    written = cache.stat().st_ino
    assert costs(work) == {"main": S} and cache.stat().st_ino == written
    real_binary.unlink()
    assert costs(work, "--by", "line") == {"main (app.c:1)": S}
    assert codes(work.report("flat", "--debug-dir", ".")) == []


def test_better_binary_improves_names_and_worse_does_not(work, real_binary):
    shutil.copy(real_binary, work.path / "full")
    subprocess.run(["strip", real_binary], check=True)
    assert "main" not in costs(work)
    assert costs(work, "--binary", "full") == {"main": S}
    assert costs(work, "--binary", "app") == costs(work) == {"main": S}


def test_read_only_recording(work, real_binary):
    (work.path / "rec").chmod(0o555)
    flat = work.report("flat")
    assert (flat["rows"][0]["name"], flat["notes"]) == ("main", [])
    assert len(list((work.path / "rec").iterdir())) == 1


@pytest.mark.parametrize("view", VIEWS)
def test_hostile_text_stays_text(work, view):
    plant_hostile(work.path / "rec")
    for flags in ([], ["--by", "line"], ["--json"]):
        text = work.assay("report", "--view", view, *flags, "rec").stdout
        assert text.replace("\n", "").isprintable()
        if view == "summary" and "--json" not in flags:
            assert max(map(len, text.splitlines())) <= 100 and text.count("\n") <= 30
    assert set(costs(work)) == {name.replace("\udcff", "\\xff") for name in HOSTILE}


@pytest.mark.parametrize("env, coloured", [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(job, env, coloured):
    screen, terminal = pty.openpty()
    job.assay("report", "--view", "flat", "rec", stdout=terminal, env=env)
    assert (b"\x1b[" in os.read(screen, 4096)) == coloured
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("arguments, status, words", [
    (["--view", "pie", "rec"], 2, "no view 'pie'"),
    (["--metric", "joy", "rec"], 2, "heap-peak"),
    (["--by", "colour", "rec"], 2, "--by"),
    (["--focus", "(", "rec"], 2, "--focus"),
    (["--rank", "3-1", "rec"], 2, "--rank"),
    (["--pid", "0", "rec"], 2, "--pid"),
    (["--time", "1:2", "rec"], 2, "unit"),
    (["--limit", "-1", "rec"], 2, "--limit"),
    (["--source-map", "a", "rec"], 2, "FROM=TO"),
    (["--nonsense", "rec"], 2, "--help"),
    (["--rank", "7", "rec"], 1, "no process"),
    (["--thread", "idle", "rec"], 1, "no thread"),
    (["--time", "1h:", "rec"], 1, "only 5.00 s"),
    (["--binary", "absent", "rec"], 1, "absent"),
    (["absent"], 1, "No such file"),
    (["/etc/passwd"], 1, "not a recording"),
    (["/etc"], 1, "no .assay file"),
])
def test_bad_input_gets_one_line(job, arguments, status, words):
    done = job.assay("report", *arguments, status=status)
    assert done.stdout == "" and done.stderr.count("\n") == 1 and words in done.stderr


def test_no_recording_here(work):
    assert "assay run" in work.assay("report", status=1).stderr


def test_write_error(job):
    with open("/dev/full", "w") as full:
        assert "No space left" in job.assay("report", "rec", stdout=full, status=1).stderr
