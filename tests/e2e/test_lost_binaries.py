"""Binaries give their names though they are deleted, written over, or only in a container."""
import fcntl
import os
import shutil
import signal

import pytest
from harness import notes, under, wait_until

# Each allocation has a stack, however loaded the machine is.
EXACT = ["-q", "--heap", "exact"]
NO_ID = "-Wl,--build-id=none"
# For the files that the test itself has made.
AS_TESTER = {"user": None, "group": None, "extra_groups": None}


@pytest.fixture(scope="module")
def host(shared_work):
    return shared_work.compile("symbols/plugin_host.c", "-ldl")


@pytest.fixture
def namespaces(work):
    if work.run("unshare", "-rm", "true", status=None).returncode:
        pytest.skip("no user namespaces")


def plugin(work, function, *flags, name=None):
    return work.compile("symbols/plugin.c", "-shared", "-fPIC", f"-DINNER={function}", *flags,
                        name=name or f"{function}.so")


def allocated(work, *flags, of="rec"):
    """{function that the plugins' entry calls: bytes}"""
    found = {}
    for stack, value in work.stacks("--metric", "allocated", *flags, of=of).items():
        if "entry" in stack:
            function = stack[stack.index("entry") + 1]
            found[function] = found.get(function, 0) + value
    return found


def extracts(work):
    return list(work.path.glob("rec/**/*.binary"))


def await_extracts(work, count):
    wait_until(lambda: sum(each.read_bytes().startswith(b"\x7fELF")
                           for each in extracts(work)) >= count)


def await_function(work, function, *flags):
    """Until the recording has it. The names that this look has stored are removed again."""
    wait_until(lambda: f";{function}" in work.assay("export", "--format", "folded", *flags, "rec",
                                                    status=None).stdout)
    (work.path / "rec" / "names.cache").unlink()


@pytest.mark.parametrize("flags", [[], [NO_ID]])
@pytest.mark.parametrize("way", ["unlink", "memfd"])
def test_plugins_that_live_for_a_moment_under_one_name(work, host, way, flags):
    plugins = [plugin(work, function, *flags) for function in ("first", "other")]
    work.record(host, way, 0, *plugins, flags=EXACT)
    assert allocated(work) == {"first": 1000, "other": 1000}
    assert not extracts(work)


def test_a_plugin_that_is_written_over(work, host):
    plugins = [plugin(work, function, NO_ID) for function in ("first", "other")]
    with work.start("assay", "run", "-o", "rec", *EXACT, "--", host, "cue", 0, *plugins,
                    stdin=-1) as job:
        await_extracts(work, 2)
        job.communicate("\n\n")
    assert allocated(work) == {"first": 1000, "other": 1000}
    assert not extracts(work)


def test_a_rank_that_ends_early_leaves_its_plugin_to_the_last(work, host):
    for rank, function in enumerate(("first", "other")):
        work.assay("run", "-o", "rec", *EXACT, "--", host, "unlink", 0, plugin(work, function),
                   env={"PMI_RANK": str(rank), "PMI_SIZE": "2", "SLURM_JOB_ID": "7"})
    assert allocated(work) == {"first": 1000, "other": 1000}
    assert not extracts(work)


def test_a_killed_job_keeps_one_private_extract_of_each_own_binary(work, host):
    library = plugin(work, "first", "-DLARGE")
    with work.start("assay", "run", "-o", "rec", *EXACT, "--", host, "cue", 0, library,
                    stdin=-1) as job:
        await_extracts(work, 2)
        await_function(work, "first", "--metric", "allocated")
        os.killpg(job.pid, signal.SIGKILL)
    plugin(work, "other", "-DLARGE", name="loaded.so")
    assert len(extracts(work)) == 2
    for extract in extracts(work):
        assert extract.stat().st_mode & 0o777 == 0o600
        assert b"dummy-constant" not in extract.read_bytes()

    shutil.copytree(work.path / "rec", work.path / "bare",
                    ignore=shutil.ignore_patterns("*.binary"))
    work.run("chmod", "-R", "a+rX", "bare", **AS_TESTER)
    assert "build ID" in notes(work.report("summary", of="bare"))["missing-binary"]
    assert not allocated(work, of="bare")
    assert allocated(work, "--binary", library, of="bare") == {"first": 1000}

    assert allocated(work) == {"first": 1000}
    work.record("true")
    assert not extracts(work)


def in_container(script):
    """Runs it where the folder `inside` is the host's `image`."""
    return ["unshare", "-rm", "sh", "-c", f"mount --bind image inside && {script}"]


def make_image(work, *flags):
    """The host has another library under the same path."""
    for folder, function in (("image", "first"), ("inside", "other")):
        (work.path / folder).mkdir()
        plugin(work, function, *flags, name=f"{folder}/libkernel.so")
    (work.path / "main.c").write_text(
        "#include <stdio.h>\n#include <stdlib.h>\nint entry(long);\n"
        "int main(int n, char **v) { entry(atol(v[1])); return getchar() > 255; }\n")
    work.compile(work.path / "main.c", "-Limage", "-lkernel", f"-Wl,-rpath,{work.path}/inside",
                 name="image/app")


@pytest.mark.parametrize("flags", [[], [NO_ID]])
def test_a_path_that_is_another_file_on_the_host(work, namespaces, flags):
    make_image(work, *flags)
    work.record(*in_container("exec inside/app 0"), flags=EXACT)
    assert allocated(work) == {"first": 1000}


def test_a_debug_file_inside_the_container(work, namespaces):
    make_image(work)
    work.run("sh", "-c", "cd image; objcopy --only-keep-debug libkernel.so kernel.debug; "
             "objcopy -S --add-gnu-debuglink=kernel.debug libkernel.so", **AS_TESTER)
    with work.start("assay", "run", "-o", "rec", *EXACT, "--", *in_container("exec inside/app 0"),
                    stdin=-1) as job:
        wait_until(lambda: any(".debug" in each.name for each in extracts(work)))
        job.communicate("\n")
    assert allocated(work) == {"first": 1000}


def test_a_container_that_is_sampled_from_outside(work, namespaces, perf_events):
    make_image(work)
    with work.start(*in_container("echo; exec inside/app 100000000")) as target:
        target.stdout.readline()
        wait_until(lambda: "libkernel" in open(f"/proc/{target.pid}/maps").read())
        with work.start("assay", "run", "-q", "-o", "rec", "-p", target.pid) as job:
            await_function(work, "first")
            job.terminate()
        target.kill()
    stacks = work.stacks()
    assert under(stacks, "first") and not under(stacks, "other")


def test_samples_that_wait_while_a_plugin_takes_anothers_place(work, perf_events):
    plugins = [plugin(work, function) for function in ("first", "other")]
    with work.start(work.compile("symbols/swap_host.c", "-ldl"), *plugins, stdin=-1) as target:
        target.stdout.readline()
        with work.start("assay", "run", "-q", "-o", "rec", "-p", target.pid) as job:
            wait_until(lambda: "perf_event" in open(f"/proc/{job.pid}/maps").read())
            job.send_signal(signal.SIGSTOP)
            print(file=target.stdin, flush=True)
            target.stdout.readline()
            job.send_signal(signal.SIGCONT)
            print(file=target.stdin, flush=True)
            wait_until(lambda: "run_other;entry;other" in work.assay(
                "export", "--format", "folded", "rec", status=None).stdout)
            job.terminate()
        target.kill()
    assert not [stack for stack in work.stacks() if "other" in stack and "run_first" in stack]


def test_a_perf_map_in_the_containers_own_tmp(work, namespaces):
    work.compile("run/jit.c")
    # The agent may lie below /tmp, and must stay in reach.
    script = (f"mkdir -p own/tmp own{work.prefix}; mount --rbind {work.prefix} own{work.prefix}; "
              "mount --rbind own/tmp /tmp && exec ./jit")
    # The program lives until its output is read.
    read_end, write_end = os.pipe()
    os.write(write_end, bytes(fcntl.fcntl(write_end, fcntl.F_SETPIPE_SZ, 4096)))
    with work.start("assay", "run", "-q", "-o", "rec", "--", "unshare", "-rmpf", "--mount-proc",
                    "sh", "-c", script, stdout=write_end), open(read_end, "rb") as output:
        os.close(write_end)
        wait_until(lambda: any(b"JS:*first" in each.read_bytes()
                               for each in work.path.glob("rec/*.assay")))
        assert output.read().endswith(b"/tmp/perf-1.map\n")
    assert under(work.stacks(), "void Second.run(int)")
