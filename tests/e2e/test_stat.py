"""`assay stat`, against planted work, GNU time and perf stat."""
import json
import os
import re
import signal
import statistics
import subprocess

import pytest
from harness import MIB, TIMEOUT, notes, state_of, wait_until

# Counts its runs in a file.
COUNTING = "echo >>runs; run=$(wc -l <runs); "


@pytest.fixture(scope="module")
def part(shared_work):
    return shared_work.compile("run/part.c")


@pytest.fixture(scope="module")
def shim(shared_work):
    return {"LD_PRELOAD": str(shared_work.compile("run/counter_shim.c", "-shared", "-fPIC"))}


def stat(work, *arguments, wrapper=(), **options):
    work.run(*wrapper, "assay", "stat", "--json", "-o", "out", *arguments, **options)
    return json.loads((work.path / "out").read_text())


def quantities(document, side=0):
    return document["commands"][side]["quantities"]


def perf_stat(work, events, *command):
    said = work.run("perf", "stat", "-x,", "-e", events, *command).stderr
    return [line.split(",")[0] for line in said.splitlines()]


def test_mean_and_spread_of_planted_runs(work, part):
    document = stat(work, "-r", 3, "--warmup", 1, "--", "sh", "-c",
                    COUNTING + f"{part} $((run * 10)) 0.05; sleep 0.05")
    figures = quantities(document)
    peak = figures["peak_rss"]
    assert peak["values"] == pytest.approx([21.5 * MIB, 31.5 * MIB, 41.5 * MIB], abs=2 * MIB)
    assert peak["mean"] == pytest.approx(statistics.mean(peak["values"]))
    assert peak["deviation"] == pytest.approx(statistics.stdev(peak["values"]))
    assert peak["standard_error"] == pytest.approx(peak["deviation"] / 3 ** 0.5, abs=1)
    assert (peak["min"], peak["max"]) == (peak["values"][0], peak["values"][2])
    for wall, cpu in zip(figures["wall_ns"]["values"], figures["cpu_ns"]["values"]):
        assert cpu >= 0.05e9 and wall >= 0.1e9
    assert "l1_loads" not in figures and document["cut_short"] is None


@pytest.mark.parametrize("megabytes", [0, 50])
def test_figures_are_those_of_gnu_time(work, megabytes):
    command = [work.compile("run/part.c", "-static"), megabytes, 0]
    theirs = [work.run("/usr/bin/time", "-f", "%M %R", *command).stderr.split() for _ in range(3)]
    ours = quantities(stat(work, "-r", 3, *command))
    peak, faults = (min(int(row[column]) for row in theirs) for column in (0, 1))
    # Theirs also hold the fork of `time`.
    assert peak - 1024 < ours["peak_rss"]["min"] / 1024 < peak + 384
    assert faults - 600 < ours["minor_faults"]["min"] < faults + 600


def test_counters_are_there_where_perf_has_them(work, part, perf_events):
    ours = quantities(stat(work, "-d", part, 0, 0.05))
    theirs = perf_stat(work, "cycles,L1-dcache-loads", part, 0, 0.05)
    for key, value in zip(("cycles", "l1_loads"), theirs):
        assert (ours[key]["not_measured"] == "not supported") == (value == "<not supported>")
        assert (ours[key]["mean"] is None) == (ours[key]["not_measured"] is not None)


def test_counters_follow_children_from_the_exec_on(work, part, shim, perf_events):
    command = ["sh", "-c", f"{part} 1 0.05; {part} 1 0.05"]
    document = stat(work, "-d", "-r", 2, *command, env=shim)
    ours = quantities(document)
    (theirs,) = perf_stat(work, "page-faults", "env", f"LD_PRELOAD={shim['LD_PRELOAD']}", *command)
    assert int(theirs) - 150 < ours["instructions"]["mean"] < int(theirs)
    assert ours["cycles"]["min"] > 0.099e9 and ours["llc_misses"]["share"] == 1
    assert ours["ipc"]["values"][0] == pytest.approx(
        ours["instructions"]["values"][0] / ours["cycles"]["values"][0], rel=1e-4)
    assert ours["branches"]["not_measured"] == "not supported"
    text = work.assay("stat", *command, env=shim).stderr
    assert re.search(r"^Branches +not supported$", text, re.M)
    assert re.search(r"^Cycles +[\d,]{10,}$", text, re.M)


def test_denied_counters_are_explained(work, deny):
    document = stat(work, "true", wrapper=[deny, "perf_event_open"])
    assert "perf events are denied" in notes(document)["counters-denied"]
    assert quantities(document)["ipc"]["not_measured"] == "not allowed"
    assert quantities(document)["wall_ns"]["mean"] > 0


def test_comparison_takes_turns(work, part):
    document = stat(work, "-r", 4, "--vs", f"sh -c 'echo B >>order; exec {part} 10 0'", "--",
                    "sh", "-c", f"echo A >>order; exec {part} 30 0")
    assert (work.path / "order").read_text().split() == list("ABABABAB")
    ratio = document["ratios"]["peak_rss"]
    means = [quantities(document, side)["peak_rss"]["mean"] for side in (0, 1)]
    assert ratio["ratio"] == pytest.approx(means[0] / means[1], rel=1e-4)
    assert 2.3 < ratio["low"] <= ratio["ratio"] <= ratio["high"] < 3.1
    text = work.assay("stat", "--vs", "true", "true").stderr
    assert "true (10 runs)" in text and re.search(r"^Peak RSS .* \d\.\d+ to \d\.\d+$", text, re.M)


def test_program_has_its_own_surroundings(work):
    (work.path / "input").write_text("skipped\nline\n")
    script = "cat; ls /proc/$$/fd; grep Sig[BI] /proc/self/status; env"
    alone = work.run("sh", "-c", '(read x; "$@") <input', "sh", "sh", "-c", script).stdout
    done = work.run("sh", "-c", '(read x; "$@") <input', "sh",
                    "assay", "stat", "-r", 2, "-o", "out", "sh", "-c", script)
    assert alone.startswith("line\n") and (done.stdout, done.stderr) == (2 * alone, "")


@pytest.mark.parametrize("action, status", [("exit 43", 43), ("kill -SEGV $$", -11)])
def test_failing_run_ends_the_series(work, action, status):
    script = COUNTING + f"[ $run != 3 ] || {action}"
    document = stat(work, "-r", 5, "sh", "-c", script, status=status)
    assert document["commands"][0]["runs"] == 2 and document["cut_short"].startswith("Run 3 of 5")
    (work.path / "runs").unlink()
    document = stat(work, "-r", 5, "--ignore-failure", "sh", "-c", script, status=status)
    assert (document["commands"][0]["runs"], document["commands"][0]["failures"]) == (5, 1)


def test_results_follow_the_programs_output_in_one_file(work):
    work.run("sh", "-c", "assay stat -o log echo first >log")
    assert (work.path / "log").read_text().startswith("first\nCommand")


def test_only_run_is_shown_though_it_fails(work):
    said = work.assay("stat", "false", status=1).stderr
    assert "(1 run, 1 failed)" in said and "Wall time" in said


@pytest.mark.parametrize("send, number", [(os.killpg, signal.SIGINT), (os.kill, signal.SIGTERM)])
def test_interrupt_keeps_the_finished_runs(work, send, number):
    script = COUNTING + "[ $run != 3 ] || { echo third; exec sleep 100; }"
    with work.start("assay", "stat", "--json", "-r", 9, "sh", "-c", script,
                    preexec_fn=lambda: signal.signal(number, signal.SIG_DFL)) as assay:
        assert assay.stdout.readline() == "third\n"
        send(assay.pid, number)
        document = json.loads(assay.communicate(timeout=TIMEOUT)[1])
    assert assay.returncode == -number
    assert document["commands"][0]["runs"] == 2 and "interrupted" in document["cut_short"]


def test_stopped_run_is_named(work):
    with work.start("assay", "stat", "--json", "sh", "-c", "echo $$; kill -STOP $$; read x; :",
                    stdin=subprocess.PIPE) as assay:
        pid = int(assay.stdout.readline())
        wait_until(lambda: state_of(pid) == "T" and state_of(assay.pid) == "S")
        os.kill(pid, signal.SIGCONT)
        wait_until(lambda: state_of(pid) == state_of(assay.pid) == "S")
        assert "stopped" in notes(json.loads(assay.communicate("\n", TIMEOUT)[1]))


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "give a program"),
    (["-r", "0", "true"], 2, "whole number"),
    (["-r", "1", "--vs", "true", "true"], 2, "-r 2"),
    (["--vs", "cat a | wc", "true"], 2, "'|'"),
    (["--vs", "echo 'a", "true"], 2, "quotes"),
    (["--vs", "", "true"], 2, "takes a command"),
    (["-o", "no/such/folder", "touch", "ran"], 125, "cannot write"),
    (["-o", "/dev/full", "true"], 1, "cannot write"),
    (["-o", "kept", "no-such-program"], 127, "not found"),
    (["/etc/passwd"], 126, "denied"),
])
def test_bad_input(work, arguments, status, words):
    work.run("sh", "-c", "echo earlier >kept")
    said = work.assay("stat", *arguments, status=status).stderr
    assert words in said and said.count("\n") == 1
    assert (work.path / "kept").read_text() == "earlier\n" and not (work.path / "ran").exists()
