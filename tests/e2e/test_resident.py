"""What filled the memory: `resident`, `growth`, the heap over time, and limits."""
import os
import re
import signal
import subprocess

import pytest
from harness import MIB, ROOT, notes, share, under, wait_until

WORKLOADS = ROOT / "bench" / "workloads"
GIB = 1024 * MIB
JEMALLOC = ["-Wl,--no-as-needed", "-ljemalloc"]
UCX = ["-Wl,--no-as-needed", "-l:libucm.so.0", "-l:libucs.so.0"]


@pytest.fixture(scope="module")
def grow(shared_work):
    return shared_work.compile(WORKLOADS / "grow.cpp")


@pytest.fixture(scope="module")
def creep(shared_work):
    """The summary; the recording is in shared_work."""
    return shared_work.record(shared_work.compile(WORKLOADS / "creep.cpp")).stderr


def resident_mib(work, *flags, of="rec"):
    rows = work.report("flat", "--metric", "resident", *flags, of=of)["rows"]
    return {row["name"]: row["total"] / MIB for row in rows}


def check_grow(work):
    stacks = work.stacks("--metric", "resident")
    assert share(stacks, "map_conditions") == pytest.approx(0.6, abs=0.03)
    assert share(stacks, "cache_hits") == pytest.approx(0.4, abs=0.03)
    assert share(stacks, "reserve_pool") < 0.01
    said = " ".join(work.assay("report", "rec").stdout.split())
    assert re.search(r"map_conditions \(grow.cpp:\d+\) held ~(5[7-9]|6[0-3])%, cache_hits", said)
    assert re.search(r"reserve_pool \S+ reserved 3.00 GiB that it had not yet filled", said)
    return sum(stacks.values())


def test_killed_at_the_limit(work, grow):
    done = work.record(grow, flags=["--limit-memory", "2GB"], status=-signal.SIGKILL)
    assert done.stdout == "" and "passed --limit-memory" in done.stderr
    assert 2 * GIB < check_grow(work) < 2.2 * GIB
    memory = work.report("summary")["memory"]
    assert (memory["limit"], memory["kill_cause"]) == (2 * GIB, "limit-memory")
    assert memory["resident"]["share_of_peak"] > 0.98


def test_killed_with_its_whole_group(work, grow):
    def rss():
        children = open(f"/proc/{job.pid}/task/{job.pid}/children").read().split()
        return sum(int(open(f"/proc/{pid}/statm").read().split()[1]) for pid in children) * 4096

    with work.start("assay", "run", "-o", "rec", "--", grow) as job:
        wait_until(lambda: rss() > 2 * GIB)
        os.killpg(job.pid, signal.SIGKILL)
    assert check_grow(work) > GIB


def hold(work, *command, processes=1, env=None):
    """Records a program until a scan has seen it at rest. Returns its memory then."""
    with work.start("assay", "run", "-o", "rec", "--", *command, stdin=-1, env=env) as job:
        for _ in range(processes):
            assert job.stdout.readline() in ("ready\n", "child\n")
        children = open(f"/proc/{job.pid}/task/{job.pid}/children").read().split()
        status = open(f"/proc/{children[0]}/status").read()
        memory = sum(int(re.search(rf"{name}:\s*(\d+)", status)[1]) * 1024
                     for name in ("RssAnon", "RssShmem", "VmPTE"))
        least = memory * 0.989 if processes == 1 else memory + 14.5 * MIB
        wait_until(lambda: (work.report("flat", "--metric", "resident")["total"] or 0) >= least)
        job.communicate("")
    return memory


@pytest.mark.parametrize(
    "flags",
    [[], ["-fno-plt", "-Wl,-z,now"], ["-no-pie", "-fuse-ld=lld"], JEMALLOC],
    ids=["plain", "no-plt", "no-pie", "jemalloc"],
)
def test_every_kind_of_memory_counts_once(work, flags):
    work.compile("memory/mapper.c", "-shared", "-fPIC", name="mapper.so")
    memory = hold(work, work.compile("memory/owners.c", "-fno-builtin", *flags), "every-kind")
    found = resident_mib(work)
    planted = {
        "whole_block": 30, "partly_touched": 100, "trimmed": 24, "mapped_over": 2, "remapped": 18,
        "by_sbrk": 9, "committed_later": 16, "[static data and stacks]": 18,
        "only_read": 0, "given_back": 0, "before_remap": 0,
    }
    for name, size in planted.items():
        assert found.get(name, 0) == pytest.approx(size, rel=0.08, abs=2.1), name
    assert 6 < found["plugin_maps"] < 11.1  # the scan may be 1% short of the whole
    assert found["small_blocks"] == pytest.approx(191, rel=0.2)
    assert 0 < found["[assay]"] < 8
    is_on_disk = subprocess.getoutput("stat -f -c %T /tmp") != "tmpfs"
    assert found.get("mapped_file", 0) == pytest.approx(0 if is_on_disk else 7, abs=1)
    assert sum(work.stacks("--metric", "resident").values()) == pytest.approx(memory, rel=0.011)
    untouched = work.stacks("--metric", "untouched")
    assert under(untouched, "partly_touched") / MIB == pytest.approx(900, rel=0.02)
    assert under(untouched, "only_read") / MIB == pytest.approx(200, rel=0.02)
    assert under(untouched, "committed_later") == 0
    assert under(work.stacks("--metric", "allocated"), "trimmed") == 0


def test_pages_shared_with_a_fork(work):
    hold(work, work.compile("memory/owners.c", "-fno-builtin"), "with-fork", processes=2)
    found = resident_mib(work)
    for name, size in {"whole_block": 30, "committed_later": 16}.items():
        assert found[name] == pytest.approx(size, abs=2.1), name
    summary = work.report("summary")
    assert summary["memory"]["resident"]["total"] <= summary["peak_memory"] < 52 * MIB


@pytest.mark.parametrize("hook_mode", ["bistro", "reloc"])
@pytest.mark.parametrize("mpi", ["openmpi", "mpich"])
def test_mappings_under_mpi_and_ucx(work, mpi, hook_mode):
    program = work.compile("memory/mpi_maps.c", *UCX, compiler=f"mpicc.{mpi}")
    launcher = [f"mpirun.{mpi}", *(["--oversubscribe"] if mpi == "openmpi" else []), "-n", "2"]
    env = {"UCX_MEM_MMAP_HOOK_MODE": hook_mode}
    work.run(*launcher, "assay", "run", "-o", "rec", "--", program, env=env)
    for rank in range(2):
        found = resident_mib(work, "--rank", rank)
        assert found["kept_mapping"] == pytest.approx(50, abs=1)
        assert "dropped_mapping" not in found


def test_run_too_short_for_a_scan_is_not_zero(work):
    work.record("true", flags=["--heap", "off"])
    assert "--heap off" in work.report("flat", "--metric", "resident")["not_measured"]
    work.record("sleep", "0.3")
    early = work.report("flat", "--metric", "resident", "--time", "1ms")
    assert early["total"] is None and "no scan" in early["not_measured"]


def test_container_that_is_freed_at_exit_ranks_first_by_growth(shared_work, creep):
    rows = shared_work.report("flat", "--metric", "growth")["rows"]
    assert rows[0]["name"] == "keep_history"
    assert rows[0]["self"] == pytest.approx(82e6, rel=0.25)
    assert not {"load_geometry", "fit_track"} & {row["name"] for row in rows}
    assert re.search(r"Growth +keep_history \S+ keeps growing by ~[\d.]+ MiB/s", creep)


@pytest.mark.parametrize("heap", ["sampled", "exact"])
def test_what_is_growth_and_what_is_not(work, heap):
    work.record(work.compile("memory/trends.c"), flags=["--heap", heap])
    growth = {stack[-1]: value / MIB for stack, value in work.stacks("--metric", "growth").items()}
    assert growth == pytest.approx({"mapping_more": 100, "resizing": 50}, rel=0.15)


def test_heap_over_time(shared_work, creep):
    resources = shared_work.report("resources")
    series = resources["heap_series"]
    geometry = next(site for site in series["sites"] if site["function"] == "load_geometry")
    assert set(geometry["bytes"][20:]) == {50 * MIB}
    assert series["totals"][20] < series["totals"][40] < series["totals"][60]
    chart = shared_work.assay("report", "--view", "resources", "rec").stdout
    assert "#" * 50 in chart and re.search(r"# +up to +50.0 MiB +load_geometry", chart)

    def history_at(metric, part):
        moment = f"{int(resources['wall_ns'] * part / 1e6)}ms"
        return under(shared_work.stacks("--metric", metric, "--time", moment), "keep_history")

    for metric in ("heap-live", "resident"):
        assert 0 < history_at(metric, 0.3) < history_at(metric, 0.8) < 100e6


def test_ms_print_reads_the_massif_export(shared_work, creep):
    shared_work.assay("export", "--format", "massif", "-o", "massif.out", "rec")
    printed = shared_work.run("ms_print", "massif.out")
    assert printed.stderr == "" and printed.stdout.count("(peak)") == 1
    assert "(52,428,800B) 0x" in printed.stdout and "keep_history (creep.cpp:" in printed.stdout
    sizes = re.findall(r"mem_heap_B=(\d+)", (shared_work.path / "massif.out").read_text())
    assert max(map(int, sizes)) == shared_work.report("summary")["heap"]["peak"]


def test_limit_counts_shared_memory_once_and_kills_the_whole_tree(work, family):
    work.record(family, "idle-forks", flags=["--limit-memory", "250M"])
    assert work.report("summary")["memory"]["kill_cause"] is None
    script = f"sleep 100 & while :; do {family} two-large; done"
    work.record("sh", "-c", script, flags=["--limit-memory", "150M"], status=-signal.SIGKILL)
    assert "left-running" not in notes(work.report("summary"))
    assert {row["signal"] for row in work.report("processes")["rows"]} == {signal.SIGKILL}
    assert work.report("summary")["memory"]["killed_at"] > 150 * MIB


@pytest.mark.parametrize("scene", ["after-forks", "separate-shared"])
def test_limit_in_a_family_of_processes(work, scene):
    program = work.compile("memory/owners.c", "-fno-builtin")
    work.record(program, scene, flags=["--limit-memory", "200M"], status=-signal.SIGKILL)
    assert share(work.stacks("--metric", "resident"), "culprit") > 0.6


def test_program_that_refuses_a_scan(work):
    work.record(work.compile("memory/owners.c", "-fno-builtin"), "undumpable")
    summary = work.report("summary")
    assert "scan-denied" in notes(summary)
    assert summary["heap"]["sites"][0]["resident"] is None


@pytest.mark.parametrize("size", ["2", "lots", "0", "-1G"])
def test_bad_limit(work, size):
    assert work.assay("run", "--limit-memory", size, "--", "true", status=2).stderr.count("\n") == 1


@pytest.mark.parametrize(
    "kills, ending, cause",
    [(4, "kill -9 $$", "out-of-memory"), (3, "kill -9 $$", "other"), (4, "exit 0", None)],
)
def test_limit_and_kills_of_the_cgroup(work, kills, ending, cause):
    """The kernel's files are replaced inside a mount namespace of the test's own."""
    mounts = subprocess.getoutput("findmnt -rnt cgroup,cgroup2 -o TARGET").split()
    if not mounts or work.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("no cgroup mount, or no user namespace in which to cover it")
    (work.path / "cgroup").mkdir()
    (work.path / "cgroup").chmod(0o777)

    def count(number):
        return f"printf 'oom 9\\noom_kill {number}\\n' | tee cgroup/memory.events " \
            ">cgroup/memory.oom_control"

    (work.path / "job").write_text(f"{count(kills)}; {ending}")
    script = "".join(f"mount --bind cgroup {mount}; " for mount in mounts)
    script += f"echo {GIB} | tee cgroup/memory.max >cgroup/memory.limit_in_bytes; {count(3)}; "
    said = work.run("unshare", "-rm", "sh", "-c", script + "assay run -o rec sh job", status=None)
    memory = work.report("summary")["memory"]
    assert (memory["limit"], memory["limit_source"], memory["kill_cause"]) == (GIB, "cgroup", cause)
    assert ("for lack of memory" in said.stderr) == (cause == "out-of-memory")
