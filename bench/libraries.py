"""gperftools profiles of many libraries, each a real file with as many addresses as the others."""
import functools
import random
import shutil
import struct
import subprocess
from pathlib import Path

from trials import Figure, Trial, paired, timed

FUNCTIONS = 50
STACKS_FOR_EACH = 100
DEPTH = 10
SPACING = 1 << 24


def compile_library(folder: Path) -> tuple[Path, list[int]]:
    """The library, and an offset inside each of its functions."""
    source, library = folder / "library.c", folder / "library.so"
    source.write_text("".join(f"int f{n}(int x) {{ return x * {n} + 1; }}\n"
                              for n in range(FUNCTIONS)))
    timed(["cc", "-O1", "-g", "-shared", "-fPIC", "-o", str(library), str(source)])
    listing = subprocess.run(["nm", library], capture_output=True, text=True, check=True).stdout
    return library, [int(line.split()[0], 16) + 1 for line in listing.splitlines()
                     if " T f" in line]


def write_profile(folder: Path, count: int) -> Path:
    folder.mkdir(exist_ok=True)
    library, offsets = compile_library(folder)
    starts = [(n + 1) * SPACING for n in range(count)]
    rng = random.Random(1)
    profile = folder / "cpu.prof"
    with profile.open("wb") as file:
        file.write(struct.pack("<5Q", 0, 3, 0, 10000, 0))
        for _ in range(count * STACKS_FOR_EACH):
            stack = [rng.choice(starts) + rng.choice(offsets) for _ in range(DEPTH)]
            file.write(struct.pack(f"<{DEPTH + 2}Q", 1, DEPTH, *stack))
        file.write(struct.pack("<3Q", 0, 1, 0))
        for start in starts:
            path = shutil.copy2(library, folder / f"lib{start:x}.so")
            file.write(f"{start:x}-{start + SPACING:x} r-xp 00000000 00:00 1 {path}\n".encode())
    return profile


def scaling(build: Path, few: int, many: int) -> Trial:
    @functools.cache
    def report(count: int) -> list[str]:
        profile = write_profile(build / f"libraries-{count}", count)
        return [str(build / "bin" / "assay"), "report", "--by", "line", str(profile)]

    def trial(number: int) -> dict[Figure, float]:
        return paired(report(few), report(many))(number)

    return trial
