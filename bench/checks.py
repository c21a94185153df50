"""What `assay check` costs: against memcheck, and as the heap grows."""
import re
import struct
import subprocess
from collections.abc import Iterator
from pathlib import Path

from trials import Command, Figure, Trial, paired, timed

SCHEMA = Path(__file__).resolve().parents[1] / "src" / "recording" / "recording.proto"
FILE_HEAD = 16
RECORD_HEAD = struct.Struct("<4xI8x")
CHECKED_TAG = b"\xaa\x01"  # Record.checked


def checker(assay: str) -> Command:
    """What a workload leaks must not end the case."""
    return [assay, "check", "--error-exitcode", "0"]


def against_memcheck(assay: str, launcher: Command, program: Command) -> Trial:
    """Memcheck runs as it does by default, but for the stacks of leaks, which both then print."""
    return paired([*launcher, "valgrind", "--leak-check=full", *program],
                  [*launcher, *checker(assay), "--", *program])


def records(file: bytes) -> Iterator[bytes]:
    end = FILE_HEAD
    while end < len(file):
        start = end + RECORD_HEAD.size
        end = start + RECORD_HEAD.unpack_from(file, end)[0]
        yield file[start:end]


def scan_seconds(assay: str, program: str, blocks: int) -> float:
    """By the checker's own clock, since the program's allocations take far longer."""
    timed([*checker(assay), "-q", "-o", "recording", "--force", "--", program, str(blocks)])
    (path,) = Path("recording").glob("*.assay")
    *_, last = (body for body in records(path.read_bytes()) if body.startswith(CHECKED_TAG))
    text = subprocess.check_output(
        ["protoc", "--decode=assay.Record", f"-I{SCHEMA.parent}", SCHEMA], input=last
    )
    figures = {name: int(value) for name, value in re.findall(r"(\w+): (\d+)", text.decode())}
    assert figures["scanned_blocks"] >= blocks
    return figures["scan_ns"] / 1e9


def scan_scaling(assay: str, program: str, few: int, many: int) -> Trial:
    def trial(number: int) -> dict[Figure, float]:
        order = (many, few) if number % 2 else (few, many)
        seconds = {blocks: scan_seconds(assay, program, blocks) for blocks in order}
        return {Figure.BASELINE: seconds[few], Figure.SCAN: seconds[many] / seconds[few]}

    return trial
