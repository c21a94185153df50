"""`assay symbolize` against llvm-symbolizer, on the debug file of a large C++ library."""
import functools
import os
import random
import re
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

from trials import Command, Figure, Skipped, Trial, timed

PACKAGE = "librados2-dbg"
PEER = "llvm-symbolizer-19"


def fetch_debug_file(target: Path) -> None:
    """The package names its files by build ID; the library's is by far the largest."""
    if not shutil.which("apt-get"):
        raise Skipped(f"put the decompressed debug file of libceph-common.so.2 at {target}")
    with tempfile.TemporaryDirectory(dir=target.parent) as name:
        folder = Path(name)
        if subprocess.run(["apt-get", "download", PACKAGE], cwd=folder,
                          capture_output=True).returncode:
            raise Skipped(f"`apt-get download {PACKAGE}` fails; try `apt-get update`")
        timed(["dpkg-deb", "-x", str(next(folder.glob("*.deb"))), name])
        largest = max(folder.rglob("*.debug"), key=lambda path: path.stat().st_size)
        timed(["objcopy", "--decompress-debug-sections", str(largest), str(folder / "whole")])
        (folder / "whole").rename(target)


def write_addresses(debug_file: Path, count: int, target: Path) -> None:
    sections = subprocess.run(["readelf", "-SW", debug_file], capture_output=True, text=True).stdout
    ((start, size),) = re.findall(r" \.text +\w+ +(\w+) \w+ (\w+)", sections)
    code = range(int(start, 16), int(start, 16) + int(size, 16))
    chosen = random.Random(1).sample(code, count)
    target.write_text("".join(f"{address:#x}\n" for address in chosen))


def innermost_places(command: Command, addresses: Path) -> Iterator[tuple[str, str]]:
    """(file, line) for each address. It streams: our own peak RSS would count as a child's."""
    with addresses.open() as stdin, subprocess.Popen(
        command, stdin=stdin, stdout=subprocess.PIPE, text=True
    ) as process:
        assert process.stdout
        for line in process.stdout:
            if line.startswith("0x"):
                next(process.stdout)  # the function
                file, _, number = next(process.stdout).split(" (discr")[0].strip().rpartition(":")
                # For code without a line, llvm-symbolizer may give the file of a symbol.
                yield (os.path.normpath(file) if number != "0" else ""), number


def against_llvm(build: Path, count: int) -> Trial:
    debug_file, addresses = build / "libceph-common.debug", build / "libceph-common.addresses"
    flags = ["-a", "-f", "-i", "-C", "-e", str(debug_file)]
    ours = [str(build / "bin" / "assay"), "symbolize", *flags]
    theirs = [PEER, "--output-style=GNU", *flags]

    @functools.cache
    def share_that_differs() -> float:
        if not shutil.which(PEER):
            raise Skipped(f"{PEER} is missing; install llvm-19")
        if not debug_file.exists():
            fetch_debug_file(debug_file)
        write_addresses(debug_file, count, addresses)
        pairs = zip(innermost_places(ours, addresses), innermost_places(theirs, addresses))
        return 1 - sum(mine == other for mine, other in list(pairs)) / count

    def trial(number: int) -> dict[Figure, float]:
        differs = share_that_differs()
        feed = ["sh", "-c", 'exec "$@" <"$0" >/dev/null', str(addresses)]
        order = [0, 1] if number % 2 else [1, 0]
        runs = {side: timed(feed + (theirs, ours)[side]) for side in order}
        return {
            Figure.BASELINE: runs[0].wall,
            Figure.WHOLE_RUN: runs[1].wall / runs[0].wall,
            Figure.MEMORY: runs[1].peak_rss / runs[0].peak_rss,
            Figure.OTHER_LINES: differs,
        }

    return trial
