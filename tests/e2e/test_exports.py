"""Pins what our libraries put into a user's program. exports/ has the lists.

A line of libassay's may never change or go: programs are linked against it. A new function takes a
new version in libassay.map. Each line of the agent's takes a function over from the program.
"""
import re
from pathlib import Path

import pytest

# Each library's lists of exports, and its soname.
LIBRARIES = {
    "libassay.so": (["libassay"], ["libassay.so.1"]),
    "libassay-mpi.so": (["libassay-mpi"], ["libassay-mpi.so.1"]),
    "assay/libassay-agent.so": (["agent"], []),
    "assay/calls/libassay-agent.so": (["agent", "calls"], []),
    "assay/check/libassay-agent.so": (["agent", "check"], []),
}
GLIBC = re.compile(r"(libc|libdl|libpthread|librt|ld-linux.*)\.so\.\d")


@pytest.mark.parametrize("library", LIBRARIES)
def test_exports_and_needs(work, library):
    path, (lists, soname) = work.prefix / "lib" / library, LIBRARIES[library]
    folder = Path(__file__).with_name("exports")
    pinned = {name for part in lists for name in (folder / f"{part}.txt").read_text().split()}
    lines = work.run("nm", "--dynamic", "--defined-only", path).stdout.splitlines()
    assert {name for _, kind, name in map(str.split, lines) if kind != "A"} == pinned

    dynamic = work.run("readelf", "--dynamic", path).stdout
    assert re.findall(r"\(SONAME\).*\[(.*)\]", dynamic) == soname
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", dynamic)
    others = [name for name in needed if not GLIBC.fullmatch(name)]
    assert others == (["libassay.so.1"] if "mpi" in library else [])
