"""Names from split DWARF, LTO, MiniDebugInfo and debuginfod, and from many units at once."""
import contextlib
import http.server
import lzma
import shutil
import socket
import threading

import pytest
from harness import PROGRAMS, notes
from test_symbolize import (
    assert_agrees_with_llvm, build, build_id_path, code, functions, names, split, symbolize, tool
)

OTHER_UNIT = str(PROGRAMS / "symbols" / "library.c")


def everything(work, binary, *flags):
    return symbolize(work, binary, code(work, binary), "-C", *flags)


def build_two_units(work, compiler, flags, source="inlines.c"):
    """The interesting unit comes second, so that none of its tables starts at 0."""
    command = [compiler, "-O2", "-g", "-w", "-DSMALL", *flags.split()]
    tool(work, *command, "-Dsink=other_sink", "-xc", "-c", OTHER_UNIT, "-o", "first.o")
    tool(work, *command, "-c", PROGRAMS / "symbols" / source, "-o", "second.o")
    tool(work, *command, "first.o", "second.o", "-o", "program")
    return work.path / "program"


@pytest.mark.parametrize("compiler, version, packer", [
    ("gcc", 4, "dwp"), ("gcc", 5, None), ("clang", 4, "llvm-dwp"), ("clang", 5, "llvm-dwp"),
])
def test_split_dwarf_reads_as_if_it_were_whole(work, compiler, version, packer):
    flags = f"-gdwarf-{version} -ffunction-sections"
    expected = everything(work, build_two_units(work, compiler, flags))
    assert max(map(len, expected)) == 3
    binary = build_two_units(work, compiler, f"{flags} -gsplit-dwarf")
    assert everything(work, binary) == expected

    (work.path / "store").mkdir()
    if packer:
        tool(work, packer, "first.dwo", "second.dwo", "-o", "store/program.dwp")
        (work.path / "second.dwo").unlink()
    else:
        (work.path / "second.dwo").rename(work.path / "store" / "second.dwo")
    assert everything(work, binary, "--debug-dir", "store") == expected
    done = work.assay("symbolize", "-fie", binary, hex(functions(work, binary)["outer"].start))
    assert "inlines.c:" in done.stdout and "second.dwo is missing" in done.stderr


def test_debug_information_that_was_of_no_use_is_tried_again(work):
    tool(work, "gcc", "-g", "-gsplit-dwarf", "-c", PROGRAMS / "run" / "modest.c")
    tool(work, "gcc", "modest.o", "-o", "modest")
    (work.path / "modest.dwo").rename(work.path / "away")
    work.run("assay", "run", "-o", "rec", "--", "./modest", status=3)
    assert "modest.dwo is missing" in notes(work.report("flat"))["bad-debug-info"]
    (work.path / "away").rename(work.path / "modest.dwo")
    assert "bad-debug-info" not in notes(work.report("flat"))
    (work.path / "modest.dwo").unlink()
    assert "bad-debug-info" not in notes(work.report("flat"))


def test_split_cxx_in_object_files(work):
    expected = everything(work, build_two_units(work, "clang++", "", "templates.cpp"))
    binary = build_two_units(work, "clang++", "-gsplit-dwarf=single", "templates.cpp")
    assert everything(work, binary) == expected


def test_split_dwarf_of_another_build_is_refused(work):
    binary = build_two_units(work, "gcc", "-gsplit-dwarf")
    build(work, "inlines.c", "-c -gsplit-dwarf -DSMALL -Dmiddle=renamed", name="second.o")
    done = work.assay("symbolize", "-fie", binary, *map(hex, functions(work, binary)["outer"]))
    assert "renamed" not in done.stdout and "another build" in done.stderr


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", "-flto -flto-partition=max"),
    ("clang", "-flto -fuse-ld=lld"),
    ("clang", "-flto=thin -fuse-ld=lld -gdwarf-4"),
])
def test_lto_inlines_across_units(work, compiler, flags):
    other = PROGRAMS / "symbols" / "lto_callee.c"
    binary = build(work, "lto_caller.c", f"{other} {flags}", compiler=compiler)
    assert [("callee", f"{other}:6"), ("main", f"{other.parent}/lto_caller.c:6")] in (
        assert_agrees_with_llvm(work, binary))


def test_threads_change_no_answer(work):
    """Needs megabytes of DWARF, which libc has."""
    libc = tool(work, "gcc", "-print-file-name=libc.so.6").strip()
    addresses = "".join(f"{address:x}\n" for address in range(0x30000, 0x130000, 211))
    command = ["assay", "symbolize", "-fiCe", libc]
    shared = work.run(*command, input=addresses).stdout
    assert "malloc.c:" in shared
    assert work.run("prlimit", "--nproc=1", *command, input=addresses).stdout == shared


def test_mini_debug_info(work):
    library = build(work, "library.c", "-shared -fPIC -g0")
    hidden, exported = (functions(work, library)[name] for name in ("hidden", "after"))
    split(work, library, "mini", "--strip-all", "--keep-symbol=hidden")
    packed = lzma.compress((work.path / "mini").read_bytes())
    for name, content in [("whole", packed), ("cut", packed[:-40])]:
        (work.path / "mini.xz").write_bytes(content)
        tool(work, "objcopy", "--add-section", ".gnu_debugdata=mini.xz", library, name)
    assert names(work, "whole", [*hidden, *exported]) == {"hidden", "after"}
    done = work.assay("symbolize", "-fe", "cut", hex(hidden.start), hex(exported.start))
    assert done.stdout.split()[::2] == [f"cut+{hidden.start:#x}", "after"]
    assert "MiniDebugInfo in cut is damaged" in done.stderr


@contextlib.contextmanager
def debuginfod(work):
    """Serves the folder `served`, and yields the list of the paths that were asked for."""
    asked = []

    class Handler(http.server.SimpleHTTPRequestHandler):
        def __init__(self, *arguments):
            super().__init__(*arguments, directory=work.path / "served")

        def log_message(self, *_):
            asked.append(self.path)

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        work.environment["DEBUGINFOD_URLS"] = f"http://127.0.0.1:{server.server_port}"
        yield asked
        server.shutdown()


def served_path(work, binary):
    build_id = build_id_path(work, binary).removeprefix(".build-id/").removesuffix(".debug")
    return f"served/buildid/{build_id.replace('/', '')}/debuginfo"


def test_debuginfod_gives_debug_file_and_dwz_file(work):
    binary = build(work, "inlines.c", "-DSMALL -gdwarf-4")
    addresses = functions(work, binary)["outer"]
    expected = symbolize(work, binary, addresses)
    shutil.copy(binary, work.path / "twin")
    tool(work, "dwz", "-m", "common", binary, "twin")
    split(work, binary, served_path(work, binary))
    common = work.path / served_path(work, "common")
    common.parent.mkdir()
    (work.path / "common").rename(common)
    assert symbolize(work, binary, addresses) != expected
    with debuginfod(work) as asked:
        assert symbolize(work, binary, addresses) == expected
        assert symbolize(work, binary, addresses) == expected
    assert len(asked) == 2


def test_report_asks_debuginfod_and_run_does_not(work):
    binary = work.compile("symbols/allocates.c", "-Wl,--build-id")
    split(work, binary, served_path(work, binary))
    with debuginfod(work) as asked:
        work.record(binary, flags=["--heap", "exact"])
        assert not asked
        assert any("allocate" in stack for stack in work.stacks("--metric", "allocated"))
    del work.environment["DEBUGINFOD_URLS"]
    assert any("allocate" in stack for stack in work.stacks("--metric", "allocated"))


def test_debuginfod_that_fails_leaves_symbols(work):
    binary = build(work, "inlines.c", "-DSMALL -g0")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        server = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{silent.getsockname()[1]}",
                  "DEBUGINFOD_TIMEOUT": "1", "DEBUGINFOD_RETRY_LIMIT": "0"}
        done = work.assay("symbolize", "-fe", binary, hex(functions(work, binary)["outer"].start),
                          env=server)
    assert done.stdout == "outer\n??:0\n" and "no answer in time" in done.stderr
