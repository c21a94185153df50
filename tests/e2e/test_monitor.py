"""`assay monitor`: prmon's files, against prmon itself and against what the kernel says."""
import contextlib
import json
import os
import re
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest
from harness import BUILD, TIMEOUT, state_of, wait_until

BLOCK_KB = 48 << 10
WRITTEN = 1000
LEVELS = ["pss", "rss", "swap", "vmem", "nprocs", "nthreads"]
IO = ["rchar", "read_bytes", "wchar", "write_bytes"]
NETWORK = ["rx_bytes", "rx_packets", "tx_bytes", "tx_packets"]
COLUMNS = ["Time", "wtime", *LEVELS[:4], *IO, *NETWORK, "stime", "utime", *LEVELS[4:]]
MONITOR = ["assay", "monitor"]


def table(work, name="prmon.txt"):
    """The rows that are complete."""
    path = work.path / name
    text = path.read_text() if path.exists() else ""
    lines = [line.split("\t") for line in text.split("\n")[:-1]]
    return [dict(zip(lines[0], map(float, line), strict=True)) for line in lines[1:]]


def summary(work, name="prmon.json"):
    return json.loads((work.path / name).read_text())


def log(work):
    return (work.path / "prmon.log").read_text()


def next_row(work, name="prmon.txt"):
    """The first row that is begun after now."""
    count = len(table(work, name)) + 2
    wait_until(lambda: len(table(work, name)) >= count)
    return table(work, name)[count - 1]


def next_measured_row(work):
    """The first one whose PSS the log does not call an estimate."""
    since, found = next_row(work)["wtime"], []

    def look():
        rows = table(work)
        turns = [(float(at), word) for at, word in re.findall(r"wtime (\S+) on, pss is (\w+)",
                                                              log(work))]
        for row in rows:
            words = [word for at, word in turns if at < row["wtime"] + 0.0015]
            if row["wtime"] >= since and words[-1:] != ["estimated"]:
                found.append(row)
        return found

    wait_until(look)
    return found[0]


def true_pss(pids):
    texts = [Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids]
    return sum(int(re.search(r"^Pss: +(\d+)", text, re.MULTILINE)[1]) for text in texts)


def tell(job, letters):
    """Has a puppet act, and returns its pid and its children's."""
    for letter in letters:
        job.stdin.write(letter)
        job.stdin.flush()
        answer = job.stdout.readline()
    return [int(word) for word in answer.split()]


def finish(process):
    said = process.communicate(timeout=TIMEOUT)[1]
    return process.returncode, said


@pytest.fixture(scope="module")
def puppet(shared_work):
    """Static, so that no other process shares its pages."""
    return shared_work.compile("monitor/puppet.c", "-static")


@pytest.fixture
def start(work):
    """Starts a command, whose process group does not outlive the test."""
    started = []

    def start(*command):
        started.append(work.start(*command, stdin=subprocess.PIPE))
        return started[-1]

    yield start
    for process in started:
        with contextlib.suppress(ProcessLookupError), process:
            os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
def watched(start, puppet):
    return start(*MONITOR, "-i", "0.02", "-l", "memmon:debug", "--", puppet)


def shape(document):
    if isinstance(document, dict):
        return {key: shape(value) for key, value in document.items()}
    return type(document)


def test_beside_prmon(work, start, puppet):
    prmon = shutil.which("prmon") or shutil.which(BUILD / "prmon" / "bin" / "prmon")
    if not prmon:
        pytest.skip("prmon is neither on PATH nor in the build folder; see scripts/fetch-prmon")
    job = start(puppet)
    pid = tell(job, "amfMWa")[0]
    variants = {"plain": ["-u"], "fast": ["-m", "-s", "-d", "netmon", "-d", "cpumon"]}
    monitors = []
    for name, flags in variants.items():
        flags = [*flags, "-d", "nvidiamon", "-i", "1", "-p", str(pid)]
        monitors.append(start(*MONITOR, *flags, "-f", f"{name}.txt", "-j", f"{name}.json"))
        # As ourselves, since the build folder may be closed to the ordinary user.
        monitors.append(subprocess.Popen(
            [prmon, *flags, "-f", f"real-{name}.txt", "-j", f"real-{name}.json", "-o", "real.log"],
            cwd=work.path))
    wait_until(lambda: len(list(work.path.glob("*.json_snapshot"))) == len(monitors))
    for monitor in monitors:
        monitor.send_signal(signal.SIGUSR1)
    assert [monitor.wait(TIMEOUT) for monitor in monitors] == [0] * len(monitors)

    for name in variants:
        assert sorted(table(work, f"{name}.txt")[0]) == sorted(table(work, f"real-{name}.txt")[0])
        ours, real = summary(work, f"{name}.json"), summary(work, f"real-{name}.json")
        assert shape(ours) == shape(real)
        assert ours.get("HW") == real.get("HW") and ours.get("Units") == real.get("Units")
        assert ours["Max"]["pss"] > 3 * BLOCK_KB
        for column in set(LEVELS) & set(real["Max"]):
            for part in ("Max", "Avg"):
                assert ours[part][column] == pytest.approx(real[part][column], rel=0.02), column
        assert [ours["Max"][column] for column in IO] == [real["Max"][column] for column in IO]


def test_files_of_a_short_job(work):
    done = work.run(*MONITOR, "--", "sh", "-c", "cat; echo $LD_PRELOAD; ls /proc/$$/fd", input="in")
    assert (done.stdout, done.stderr) == ("in\n0\n1\n2\n", "")
    header, *rows = (work.path / "prmon.txt").read_text().splitlines()
    assert header.split("\t") == COLUMNS
    assert rows and all(re.fullmatch(r"\d+(\t\d+){17}", row) for row in rows)
    assert table(work)[-1]["Time"] == pytest.approx(time.time(), abs=TIMEOUT)
    assert list(summary(work)) == ["Avg", "HW", "Max", "prmon"]
    assert summary(work)["Max"]["wchar"] == len(done.stdout)
    assert sorted(os.listdir(work.path)) == ["prmon.json", "prmon.log", "prmon.txt"]


def test_summary_follows_from_the_rows(work, watched):
    for letter in "awd":
        tell(watched, letter)
        next_row(work)
    assert finish(watched)[0] == 0
    rows, found = table(work), summary(work)
    for column in COLUMNS[1:]:
        assert found["Max"][column] == int(max(row[column] for row in rows))
    for column in LEVELS:
        mean = sum(row[column] for row in rows) / len(rows)
        assert found["Avg"][column] == pytest.approx(mean, abs=1)
    assert found["Avg"]["wchar"] == pytest.approx(rows[-1]["wchar"] / rows[-1]["wtime"], rel=0.02)
    assert len(rows) <= rows[-1]["wtime"] / 0.02 + 2
    assert min(b["wtime"] - a["wtime"] for a, b in zip(rows, rows[1:-1])) < 1


def test_totals_are_exact_with_500_short_children(work, start, puppet):
    job = start(*MONITOR, "-i", "0.01", "--", puppet)
    tell(job, ".")
    before = next_row(work)
    answer = f"{tell(job, 'b')[0]}\n"
    wait_until(lambda: next_row(work)["nprocs"] == 1)
    job.stdin.close()
    # The monitor has reaped all of them, and the kernel has added them up.
    wait_until(lambda: state_of(job.pid) == "Z")
    fields = Path(f"/proc/{job.pid}/stat").read_text().rpartition(")")[2].split()
    rows = table(work)
    assert rows[-1]["wchar"] - before["wchar"] == 500 * WRITTEN + len(answer)
    assert rows[-1]["rchar"] - before["rchar"] == 1
    for column, ticks in (("utime", fields[13]), ("stime", fields[14])):
        assert rows[-1][column] == pytest.approx(int(ticks) / 100 + 0.005, abs=0.012)
    assert rows[-1]["utime"] + rows[-1]["stime"] > 0.1
    for column in ["wtime", "utime", "stime", *IO, *NETWORK]:
        values = [row[column] for row in rows]
        assert values == sorted(values), column


def test_children_that_nobody_waits_for_keep_their_counts(work, watched):
    tell(watched, "iW")
    before = next_row(work)["wchar"]
    tell(watched, "xw")
    assert WRITTEN < before and WRITTEN < next_row(work)["wchar"] - before < WRITTEN + 50


def test_threads_children_orphans_and_odd_names(work, watched):
    tell(watched, "tGx")
    row = next_row(work)
    assert (row["nprocs"], row["nthreads"], row["wchar"] // WRITTEN) == (3, 4, 1)


def test_joined_job_keeps_its_orphans_and_its_last_counts(work, start, puppet):
    job = start(puppet)
    pid, child = tell(job, "G")
    orphan = int(Path(f"/proc/{child}/task/{child}/children").read_text())
    monitor = start(*MONITOR, "-i", "0.02", "-p", pid)
    assert next_row(work)["nprocs"] == 3
    tell(job, "x")
    assert next_row(work)["nprocs"] == 2
    os.kill(orphan, signal.SIGKILL)
    wait_until(lambda: next_row(work)["nprocs"] == 1)
    job.stdin.write("ww")
    job.stdin.close()
    assert finish(monitor) == (0, "")
    assert summary(work)["Max"]["wchar"] // WRITTEN == 3
    assert table(work)[-1]["nprocs"] == 1


@pytest.mark.parametrize("before, change, blocks", [
    pytest.param("a", "f", 1, id="fork"),
    pytest.param("af", "c", 2, id="copy-on-write"),
    pytest.param("aff", "x", 1, id="sharer-exits"),
    pytest.param("afd", "x", 0, id="last-holder-exits"),
    pytest.param("af", "d", 1, id="sharer-unmaps"),
    pytest.param("af", "da", 2, id="shared-pages-give-way-to-private"),
    pytest.param("M", "m", 1, id="new-mapping-of-shared-pages"),
    pytest.param("Mm", "u", 1, id="mapping-ends"),
    pytest.param("a", "a", 2, id="private-growth"),
])
def test_pss_follows_at_once(work, watched, before, change, blocks):
    tell(watched, before)
    next_measured_row(work)
    pids = tell(watched, change)
    pss = next_measured_row(work)["pss"]
    assert pss == pytest.approx(true_pss(pids), rel=0.02)
    assert pss == pytest.approx(blocks * BLOCK_KB, abs=2000)


def test_pss_follows_a_sharer_outside_the_job(work, start, watched, puppet):
    tell(watched, "m")
    outsider = start(puppet)
    for letter, share in ((".", 1), ("m", 1 / 2), ("u", 1)):
        tell(outsider, letter)
        wait_until(lambda: abs(next_row(work)["pss"] - share * BLOCK_KB) < 2000)


def test_pss_is_not_read_while_it_cannot_change(work, watched):
    tell(watched, "afff")
    next_measured_row(work)
    walks, rows = log(work).count("read PSS"), len(table(work))
    wait_until(lambda: len(table(work)) > rows + 20)
    assert walks and log(work).count("read PSS") - walks < 5
    assert "estimated" not in log(work).splitlines()[-1]


def test_estimates_are_marked_and_count_shared_pages_once(work, watched):
    tell(watched, "amfff")
    next_measured_row(work)
    since = len(table(work))
    wait_until(lambda: tell(watched, "Mx" * 4) and "estimated" in log(work))
    for row in table(work)[since:]:
        assert BLOCK_KB < row["pss"] < 2.3 * BLOCK_KB


def test_vfork_child_adds_no_memory(work, watched):
    tell(watched, "av")
    row = next_measured_row(work)
    assert row["nprocs"] == 2 and BLOCK_KB < row["pss"] <= row["rss"] < 1.1 * BLOCK_KB


def test_spike_between_rows_is_logged(work, start, puppet):
    job = start(*MONITOR, "--", puppet)
    wait_until(lambda: table(work))
    tell(job, "ad")
    finish(job)
    assert int(re.search(r"had an RSS of (\d+) kB", log(work))[1]) > 0.95 * BLOCK_KB


def test_closed_process_has_no_made_up_columns(work, start, puppet):
    monitor = start(*MONITOR, "-i", "0.02", "-p", tell(start(puppet), "an")[0])
    row = next_row(work)
    monitor.send_signal(signal.SIGUSR1)
    assert "left out: pss rchar" in finish(monitor)[1]
    assert row["rss"] > BLOCK_KB and set(COLUMNS) - set(row) == {"pss", *IO}


def test_snapshot_and_sigusr1(work, start, puppet):
    (work.path / "s.json").write_text("an earlier job's")
    job = start(*MONITOR, "-i.02", "--json", "s.json", "--", puppet)
    wait_until((work.path / "s.json_snapshot").exists)
    assert summary(work, "s.json_snapshot")["Max"]["nprocs"] == 1
    assert not (work.path / "s.json").exists()
    tell(job, "w")
    job.send_signal(signal.SIGUSR1)
    assert job.wait(TIMEOUT) == 0
    assert summary(work, "s.json")["Max"]["wchar"] > WRITTEN
    assert not list(work.path.glob("s.json_*"))
    assert tell(job, ".")


@pytest.mark.parametrize("script, status", [("exit 43", 43), ("kill -KILL $$", -signal.SIGKILL)])
def test_status_is_the_jobs(work, script, status):
    work.run(*MONITOR, "--", "sh", "-c", script, status=status)
    assert summary(work)["Max"]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_signals_reach_the_job_once(work, start, send):
    job = start(*MONITOR, "--", "/usr/bin/python3", "-Sc", """if 1:
        import signal as s
        wanted = {s.SIGRTMIN, s.SIGRTMIN + 1}
        s.pthread_sigmask(s.SIG_BLOCK, wanted)
        print(flush=True)
        while True:
            print(s.sigwait(wanted) - s.SIGRTMIN, flush=True)""")
    job.stdout.readline()
    wait_until(lambda: table(work))
    # Real-time signals are queued, so a second one would show.
    send(job.pid, signal.SIGRTMIN)
    os.kill(job.pid, signal.SIGRTMIN + 1)
    assert job.stdout.readline() + job.stdout.readline() == "0\n1\n"
    send(job.pid, signal.SIGTERM)
    assert finish(job)[0] == -signal.SIGTERM
    assert "ended by signal 15" in log(work) and summary(work)["Max"]["nprocs"] == 1


def test_job_outlives_the_monitor(work, watched):
    next_row(work)
    watched.kill()
    watched.wait()
    assert tell(watched, "w") and summary(work, "prmon.json_snapshot")


def test_joined_job_is_not_signalled(work, start, puppet):
    job = start(puppet)
    monitor = start(*MONITOR, "-p", job.pid)
    wait_until(lambda: table(work))
    monitor.terminate()
    assert finish(monitor) == (-signal.SIGTERM, "")
    assert tell(job, ".") and summary(work)["Max"]["nprocs"] == 1


def test_end_is_seen_without_pidfd(work, start, puppet, deny):
    job = start(puppet)
    monitor = start(deny, "pidfd_open", *MONITOR, "-p", job.pid)
    wait_until(lambda: table(work))
    finish(job)
    assert finish(monitor) == (0, "")


def test_network_traffic(work):
    if work.run("unshare", "-rn", "true", status=None).returncode:
        pytest.skip("user namespaces are denied")
    send = ("import socket as s; a = s.socket(type=s.SOCK_DGRAM); a.bind(('127.0.0.1', 0)); "
            "[a.sendto(bytes(1000), a.getsockname()) for _ in range(7)]")
    script = 'ip link set lo up && python3 -Sc "$0" && assay monitor -n lo -- python3 -Sc "$0"'
    work.run("unshare", "-rn", "sh", "-c", script, send)
    found = summary(work)["Max"]
    assert found["rx_packets"] == found["tx_packets"] == 7
    assert 7000 < found["rx_bytes"] == found["tx_bytes"] < 7500


@pytest.mark.parametrize("flags, variable, gone, said", [
    (["-d", "iomon"], "netmon,countmon", [*IO, *NETWORK, "nprocs", "nthreads"], ""),
    (["-d", "~cpumon", "--disable=all"], "", [*LEVELS, *IO, *NETWORK], ""),
    (["-sm"], "", ["vmem"], ""),
    (["-d", "wallmon"], "", [], "'wallmon' is ignored"),
    (["-l", "loud"], "", [], "'loud' is ignored"),
    (["-n", "nonesuch"], "", NETWORK, "no network device 'nonesuch'"),
])
def test_choice_of_columns(work, flags, variable, gone, said):
    done = work.run(*MONITOR, *flags, "--", "true", env={"PRMON_DISABLE_MONITOR": variable})
    assert said in done.stderr and bool(said) == bool(done.stderr)
    assert set(COLUMNS) - set(table(work)[0]) == set(gone)
    assert set(COLUMNS) - set(summary(work)["Max"]) == {"Time", *gone}


@pytest.mark.parametrize("words, status, said", [
    ([], 2, "either a program or --pid"),
    (["-p", "2", "--", "touch", "ran"], 2, "either a program or --pid"),
    (["-p", "1"], 2, "from 2 up"),
    (["-p", "2147483647"], 1, "no process 2147483647"),
    (["-i", "0", "--", "touch", "ran"], 2, "-i takes seconds"),
    (["-u", "--gpu", "--", "touch", "ran"], 2, "no option --gpu"),
    (["--f", "x", "--", "touch", "ran"], 2, "--f is short for more than one option"),
    (["-i"], 2, "-i needs a value"),
    (["--", "nonesuch"], 127, "command not found"),
    (["--", "/dev/null"], 126, "Permission denied"),
    *[([f"-{flag}", "no/file", "--", "touch", "ran"], 125, f"with -{flag}") for flag in "fjo"],
    *[([f"-{one}", "x", f"-{two}", "./x", "--", "touch", "ran"], 125, f"-{one} and -{two} both")
      for one, two in ["fj", "fo", "jo"]],
])
def test_refusals(work, words, status, said):
    done = work.run(*MONITOR, *words, status=status)
    assert said in done.stderr and done.stderr.count("\n") == 1
    assert not (work.path / "ran").exists()


def test_full_disk_does_not_cost_the_job(work):
    done = work.run(*MONITOR, "-i", "0.01", "-f", "/dev/full", "--", "sh", "-c", "sleep .1; exit 5",
                    status=5)
    assert done.stderr.count("No space left") == 1 and summary(work)["Max"]


def test_summary_through_a_link(work):
    (work.path / "link").symlink_to("target")
    work.run(*MONITOR, "-j", "link", "--", "true")
    assert (work.path / "link").is_symlink() and summary(work, "target")["Max"]


@pytest.mark.parametrize("command, written", [
    ("monitor -f /dev/stdout -- true", "wtime"),
    ("monitor -j log -- true", '"Max"'),
    ("monitor -o /dev/stderr -f /dev/stderr -l info -- true", "[info]"),
    ("check -o rec --log-file=/dev/stderr -- true", "Result"),
    ("monitor -- true; assay plot --otype text -o log.txt", "Memory"),
])
def test_output_into_the_jobs_own_log_keeps_the_rest(work, command, written):
    (work.path / "log.txt").symlink_to("/dev/stdout")
    work.run("sh", "-c", f"exec >log 2>&1; echo before; assay {command}; echo after")
    text = (work.path / "log").read_text()
    assert text.startswith("before\n") and written in text and text.endswith("\nafter\n")
