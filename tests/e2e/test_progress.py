"""The line that shows how far reading is. Leases hold the reader up, so nothing here is timed."""
import contextlib
import fcntl
import os
import pty
import select
import signal
import time

import pytest
from harness import TIMEOUT, wait_until
from planted import CPU, MAIN, MS, S, Job


@pytest.fixture
def files(work):
    """Those of a job of two ranks, with the names last."""
    job = Job(work.path / "rec")
    for rank in range(2):
        collector = job.collector(rank=rank, rank_count=2)
        collector.program()
        collector.flush(0, S, CPU, {(MAIN,): 250}, total=1000 * MS)
        collector.end(S)
    job.write()
    # The kernel announces each wait for a lease with this signal.
    before = signal.signal(signal.SIGIO, signal.SIG_IGN)
    yield [*sorted(job.folder.glob("*.assay")), job.folder / "names.cache"]
    signal.signal(signal.SIGIO, before)


def hold(path):
    """Until the result is closed, whoever opens the file waits."""
    file = path.open("rb")
    try:
        fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_WRLCK)
    except OSError as error:
        file.close()
        pytest.skip(f"no leases here: {error}")
    return file


class Terminal:
    def __init__(self):
        self.ours, self.theirs = pty.openpty()
        self.text = ""

    def read_until(self, wanted):
        while wanted not in self.text:
            assert select.select([self.ours], [], [], TIMEOUT)[0], self.text
            self.text += os.read(self.ours, 4096).decode()

    def read_the_rest(self):
        os.close(self.theirs)
        with contextlib.suppress(OSError):
            self.read_until("\0")
        os.close(self.ours)

    def visible(self):
        line = ""
        for piece in self.text.split("\r"):
            line = piece + line[len(piece):]
        return line.strip()


def test_a_terminal_shows_each_stage_and_is_left_clean(work, files):
    first, second, names = files
    expected = work.assay("report", "rec").stdout
    terminal = Terminal()
    with hold(second) as opening, hold(names) as resolving:
        process = work.start("assay", "report", "rec", stderr=terminal.theirs)
        terminal.read_until("opening files: 1 of 2")
        with hold(first):
            opening.close()
            terminal.read_until("reading files: 0 of 2")
        terminal.read_until("resolving names")
        assert terminal.visible() == "assay: resolving names"
        resolving.close()
    assert process.communicate(timeout=TIMEOUT)[0] == expected
    terminal.read_the_rest()
    assert "\n" not in terminal.text and terminal.visible() == ""


def test_an_error_starts_on_a_clean_line(work, files):
    terminal = Terminal()
    with hold(files[0]):
        process = work.start("assay", "report", "--time", "1h:", "rec", stderr=terminal.theirs)
        terminal.read_until("opening files")
    process.communicate(timeout=TIMEOUT)
    terminal.read_the_rest()
    assert " \rassay: the recording covers only" in terminal.text


def test_a_pipe_gets_no_progress(work, files):
    with hold(files[0]) as held:
        process = work.start("assay", "report", "rec")
        wait_until(lambda: fcntl.fcntl(held, fcntl.F_GETLEASE) != fcntl.F_WRLCK)
        time.sleep(0.8)  # past the delay
    assert process.communicate(timeout=TIMEOUT)[1] == ""
