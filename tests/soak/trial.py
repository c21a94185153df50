"""One run under watch: it must end, and leave neither a process nor a file behind."""
import contextlib
import json
import shutil
import signal
import subprocess
from collections import Counter
from typing import NamedTuple

import seclusion
from harness import Workspace, notes

RECORDING = "rec"


class Fault(Exception):
    """What the soak is there to find."""


def require(condition, complaint):
    if not condition:
        raise Fault(complaint)


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


class Trial:
    def __init__(self, folder, prefix, patience):
        self.work, self.patience = Workspace(folder, prefix), patience
        del self.work.environment["TMPDIR"]
        self.recording = folder / RECORDING
        self.orphans = {}  # the statuses, by pid, of those that the last job left to us

    def start(self, *command, stdin=None, **options):
        # A group, but no session: Linux would give that its own share of the CPU, despite `nice`.
        with open(stdin or "/dev/null") as source:
            return self.work.start(*command, stdin=source, start_new_session=False,
                                   process_group=0, **options)

    def finish(self, job):
        """Waits for the job and for all that it started."""
        try:
            stdout, stderr = job.communicate(timeout=self.patience)
        except subprocess.TimeoutExpired:
            raise Fault(f"hang: {'; '.join(seclusion.end_descendants())}") from None
        self.orphans = seclusion.reap(self.patience)
        if self.orphans is None:
            raise Fault(f"processes left: {'; '.join(seclusion.end_descendants())}")
        return Outcome(job.returncode, stdout, stderr)

    def run(self, *command, **options):
        return self.finish(self.start(*command, **options))

    def report(self, view, *flags, may_be_torn=False):
        done = self.run("assay", "report", "--view", view, "--json", *flags, RECORDING)
        require(done.status == 0, f"unreadable recording: {view}: {done.status}, {done.stderr}")
        document = json.loads(done.stdout)
        damage = notes(document).get("damaged")
        require(not damage or may_be_torn and "cut short" in damage,
                f"unreadable recording: {damage}")
        return document


class Soak:
    """Hands out trials, and keeps the folders of those that fail. Its parts count in `done`."""

    def __init__(self, home, prefix, patience):
        self.home, self.prefix, self.patience = home, prefix, patience
        self.seclusion = seclusion.Seclusion(home)
        self.done, self.failures = Counter(), []

    @contextlib.contextmanager
    def trial(self, title):
        folder = self.home / "trial"
        folder.mkdir()
        try:
            yield Trial(folder, self.prefix, self.patience)
            files = self.seclusion.new_files()
            require(not files, f"files left: {', '.join(files)}")
            shutil.rmtree(folder)
        except Fault as fault:
            seclusion.end_descendants()
            self.seclusion.new_files()
            kept = folder.rename(self.home / f"failure-{len(self.failures) + 1}")
            self.fail(f"{title}: {fault} (kept in {kept})")

    def fail(self, complaint):
        self.failures.append(complaint)
        print(f"FAILED {complaint}", flush=True)


def name_of_status(status):
    return signal.Signals(-status).name if status < 0 else f"exit {status}"


def require_same(outcome, alone):
    require(outcome.status == alone.status,
            f"{name_of_status(outcome.status)} in place of {name_of_status(alone.status)}: "
            f"{outcome.stdout!r}, {outcome.stderr!r}")
    require(outcome == alone, f"changed output: {outcome!r} in place of {alone!r}")
