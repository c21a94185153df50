"""The awkward programs, with less work, behave under `check` and --syscalls as they do alone."""
import subprocess

import pytest
from checking import check, unchecked
from test_awkward import CASES, REPEAT, SOURCES

# They ask their allocator whether a free has reached it, which the quarantine delays.
SEE_THE_QUARANTINE = {"with_jemalloc", "with_tcmalloc"}
# The image that comes to the exit has no checker in it.
OUT_OF_REACH = {"static_binary", "static_malloc", "exec_unusual clearenv", "exec_unusual empty"}


@pytest.fixture(scope="module")
def built(shared_work):
    subprocess.run(["make", "-s", "-j2", "-C", SOURCES, f"O={shared_work.path}", "BREVITY=20"],
                   check=True, umask=0o022)
    return shared_work.path


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.command.replace(" ", "-"))
def test_behaves_as_alone(work, built, case):
    name, *arguments = case.command.split()
    stdin = built / f"{name}.in"
    options = {"status": case.returncode, "input": stdin.read_text() if stdin.exists() else ""}
    alone = work.run(built / name, *arguments, **options)

    for option in ["--syscalls"] * REPEAT + ["--syscalls=%process,%file,futex"] * (REPEAT > 1):
        traced = work.record(built / name, *arguments, flags=["-q", option], **options)
        assert (traced.stdout, traced.stderr) == (alone.stdout, alone.stderr)
        assert work.report("syscalls", "--limit", "1")["total"]["calls"] > 0
    if case.command in SEE_THE_QUARANTINE:
        return

    # Many of them leak, but none misuses the heap.
    for flags in [[]] * REPEAT + [["--guard", "--track-fds"]] * (REPEAT > 1):
        done, view = check(work, built / name, *arguments, flags=["--error-exitcode=0", *flags],
                           **options)
        assert done.stdout == alone.stdout, done.stderr
        kinds = {error["kind"] for error in view["errors"]}
        assert kinds <= {"definite_leak", "possible_leak", "open_descriptor"}, done.stderr
        is_searched = view["leaks"]["definite_leak"]["bytes"] is not None
        if case.command in OUT_OF_REACH:
            assert unchecked(view) and not is_searched, done.stderr
        else:
            assert view["error_count"] is not None, done.stderr
            assert is_searched or unchecked(view), done.stderr
