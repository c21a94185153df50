"""`assay top` on a terminal, which is that of a tmux server of the test's own."""
import os
import re
import signal
import time
from pathlib import Path

import pytest
from harness import TIMEOUT, line_of, state_of, wait_until
from topping import is_thread, processes, running, table

PROMPT = "prompt>"


class Terminal:
    """An interactive shell that edits no lines, and so leaves the terminal's modes alone."""

    def __init__(self, work):
        self.work = work
        self.tmux("new-session", "-d", "-x", 130, "-y", 50, f"exec env PS1='{PROMPT}' dash -i")
        self.shell = int(self.variable("pane_pid"))
        self.shows(PROMPT)

    def tmux(self, *words, **options):
        return self.work.run("tmux", "-u", "-S", "socket", "-f", "/dev/null", *words,
                             env={"SHELL": "/bin/sh"}, **options).stdout

    def variable(self, name):
        return self.tmux("display-message", "-p", f"#{{{name}}}").strip()

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def until(self, condition, *flags):
        """Returns the first screen that meets the condition. One that is half drawn does not."""
        deadline = time.monotonic() + TIMEOUT
        while True:
            screen = self.tmux("capture-pane", "-p", *flags)
            try:
                if condition(screen):
                    return screen
            except (ValueError, KeyError, IndexError):
                pass
            assert time.monotonic() < deadline, screen
            time.sleep(0.05)

    def shows(self, text):
        return self.until(lambda screen: text in screen)

    def top(self, *words, env=""):
        """Starts it, and returns its pid."""
        self.press(f"{env} assay top -i 0.4 {' '.join(map(str, words))}", "Enter")
        self.until(lambda screen: "assay top (" in screen and "q quit" in screen)
        return int(Path(f"/proc/{self.shell}/task/{self.shell}/children").read_text())

    def resize(self, width, height):
        self.tmux("resize-window", "-x", width, "-y", height)

    def modes(self):
        flags = "alternate_on}#{cursor_flag}#{keypad_flag}#{keypad_cursor_flag"
        settings = self.work.run("stty", "-g", "-F", self.variable("pane_tty")).stdout
        return self.variable(flags), settings

    def status(self):
        self.press("echo status $?.", "Enter")
        said = re.compile(r"status (\d+)\.")
        return int(said.search(self.until(said.search))[1])


@pytest.fixture
def terminal(work):
    opened = Terminal(work)
    yield opened
    opened.tmux("kill-server", status=None)


@pytest.fixture(scope="module")
def tenants(shared_work):
    return shared_work.compile("top/tenants.c", "-D_GNU_SOURCE")


@pytest.fixture(scope="module")
def job(shared_work, tenants):
    awkward = "\x1b[2J\udcff" + "漢" * 80 + "end"
    with running(shared_work, "./tenants", "family", awkward) as started:
        yield started


def test_keys_sort_filter_and_fold(terminal, job):
    main, spike, large = (job.pids[name] for name in ("main", "spike", "large"))
    terminal.top(job.pid)
    terminal.until(lambda s: sum(map(is_thread, table(s, "PID"))) == 2 and "└─ ./tenants" in s)
    terminal.press("M")
    terminal.until(lambda s: list(processes(s))[:2] == [main, large] and "by RES, falling" in s)
    terminal.press("t", "H")
    terminal.until(lambda s: list(processes(s))[0] == large and "─" not in s and "{" not in s)
    terminal.press("r")
    terminal.until(lambda s: list(processes(s))[-1] == large and "by RES, rising" in s)
    terminal.press("T", ">")
    terminal.until(lambda s: list(processes(s))[0] == spike and "by PEAK" in s)
    terminal.press("N", ">", ">", "r")
    terminal.until(lambda s: list(processes(s))[0] == spike and "by NI" in s)
    terminal.press("H", "/", "(", "b", "q", "BSpace", "Enter")
    terminal.until(lambda s: [int(row["PID"]) for row in table(s, "PID")] == [
        main, job.pids["worker"]] and "only '(b'" in s)
    terminal.press("Escape")
    terminal.until(lambda s: len(processes(s)) == 4)
    terminal.press("?")
    terminal.shows("with its share of each shared page")
    terminal.press("q")
    terminal.until(lambda s: len(processes(s)) == 4)


def test_any_size_will_do_and_rows_scroll(terminal, job):
    top = terminal.top(job.pid)
    screen = terminal.until(lambda s: len(table(s, "PID")) == 6 and "memory over time" in s)
    assert "█" in screen and r"\x1b[2J\xff漢漢" in screen
    terminal.press(*["Right"] * 12)
    terminal.shows("漢end")
    terminal.press(*["Left"] * 12)

    terminal.resize(60, 7)
    terminal.until(lambda s: "VIRT" not in s and table(s, "PID")[0]["PID"] == str(job.pid)
                   and len(table(s, "PID")) == 3 and "./tenants" in table(s, "PID")[0]["COMMAND"])
    terminal.press("Down")
    terminal.until(lambda s: is_thread(table(s, "PID")[0]))
    terminal.press("End")
    terminal.until(lambda s: sorted(processes(s)) == sorted(
        job.pids[name] for name in ("spike", "large", "grandchild")))
    terminal.press("PPage")
    terminal.until(lambda s: job.pid in processes(s))

    terminal.resize(9, 2)
    terminal.until(lambda s: s.split()[:1] == ["PID"] and str(job.pid) in s)
    terminal.resize(1, 1)
    terminal.press("h", "End", "x", "End", "/", "x", "BSpace", "Enter")
    terminal.resize(130, 50)
    terminal.until(lambda s: len(table(s, "PID")) == 6 and "VIRT" in s and "q quit" in s)
    assert state_of(top) != "Z"


@pytest.mark.parametrize("how, status", [("q", 0), ("C-c", 130), (signal.SIGTERM, 143)])
def test_the_terminal_is_restored(terminal, job, how, status):
    before = terminal.modes()
    top = terminal.top(job.pid)
    assert all(now != then for now, then in zip(terminal.modes(), before))
    if isinstance(how, str):
        terminal.press(how)
    else:
        os.kill(top, how)
    wait_until(lambda: not Path(f"/proc/{top}").exists())
    assert terminal.status() == status and terminal.modes() == before
    assert state_of(job.pid) == "S"


def test_it_is_suspended_and_comes_back_at_the_new_size(terminal, job):
    before = terminal.modes()
    top = terminal.top(job.pid)
    during = terminal.modes()
    terminal.press("C-z")
    terminal.shows("Stopped")
    assert terminal.modes() == before
    terminal.resize(70, 20)
    terminal.press("fg", "Enter")
    terminal.until(lambda s: len(processes(s)) == 4 and "q quit" in s.splitlines()[19])
    terminal.press("M")
    terminal.shows("by RES")
    assert terminal.modes() == during

    # As a shell's `kill %1` does.
    terminal.press("C-z")
    terminal.until(lambda s: s.count("Stopped") == 2)
    os.kill(top, signal.SIGTERM)
    os.kill(top, signal.SIGCONT)
    wait_until(lambda: not Path(f"/proc/{top}").exists() or state_of(top) == "Z")
    assert terminal.modes() == before


def test_it_ends_with_its_terminal_even_under_nohup(terminal, job):
    top = terminal.top(job.pid, env="env --ignore-signal=HUP")
    terminal.tmux("kill-server")
    wait_until(lambda: not Path(f"/proc/{top}").exists() or state_of(top) == "Z")


def test_colour_and_what_is_no_screen(terminal, job):
    coloured = re.compile(r"\x1b\[(\d+;)*3[0-7]m")
    terminal.top(job.pid)
    terminal.until(coloured.search, "-e")
    terminal.press("q")
    terminal.shows(PROMPT)
    terminal.top(job.pid, env="NO_COLOR=1 LC_ALL=C")
    assert not coloured.search(terminal.until(lambda s: r"`- " in s and r"\u6f22" in s, "-e"))
    terminal.press("q")
    terminal.shows(PROMPT)
    terminal.press(f"TERM=dumb assay top {job.pid}", "Enter")
    assert terminal.status() == 0 and "COMMAND" in terminal.shows("Processes 4")


def test_orphans_stay_in_the_job_until_it_ends(terminal, work, tenants):
    with running(work, tenants, "family") as job:
        terminal.top(job.pid)
        terminal.until(lambda s: len(processes(s)) == 4)
        job.kill()
        job.wait()
        terminal.until(lambda s: len(processes(s)) == 3 and job.pid not in processes(s))
    screen = terminal.until(lambda s: "the job has ended" in s and "as last seen" in s
                            and {row["S"] for row in table(s, "PID")} == {"ended"})
    assert "CPU%" not in screen
    terminal.press("q")
    assert terminal.status() == 0


def test_a_recording_is_followed_to_its_end_and_left_alone(terminal, work, tenants):
    def leads(screen, name):
        site = table(screen, "LIVE")[0]
        return (site["FUNCTION"], site["PLACE"]) == (
            f"{name}_phase", f"tenants.c:{line_of('top/tenants.c', name)}")

    with running(work, "assay", "run", "-q", "-o", "rec", "--", tenants, "phases") as job:
        wait_until(lambda: work.assay("top", "rec", status=None).returncode == 0)
        terminal.top("rec")
        terminal.until(lambda s: leads(s, "first"))
        terminal.until(lambda s: processes(s)[job.pids["main"]]["S"] == "S"
                       and table(s, "NODE")[0]["MEM%"] != "-")
        job.stdin.write("\n")
        job.stdin.flush()
        terminal.until(lambda s: leads(s, "second"))
        assert not (work.path / "rec" / "names.cache").exists()
    terminal.until(lambda s: "the job has ended after" in s
                   and table(s, "SELF%")[0]["FUNCTION"] == "burn"
                   and processes(s)[job.pids["main"]]["S"] == "exit 43")

    terminal.press("Tab", "Tab", "z", ">", ">", "r")
    terminal.until(lambda s: "PID" not in s and "by TOTAL%, rising" in s and [
        row["FUNCTION"] for row in table(s, "SELF%") if row["FUNCTION"].endswith("_phase")
    ] == ["first_phase", "second_phase"])
    terminal.press("r", "z", "BTab", "BTab")
    terminal.resize(80, 24)
    terminal.until(lambda s: leads(s, "second") and table(s, "SELF%") and processes(s))

    work.record("sh", "-c", "exit 7", flags=["-q"], status=7)
    terminal.until(lambda s: [row["S"] for row in table(s, "PID")] == ["exit 7"])
