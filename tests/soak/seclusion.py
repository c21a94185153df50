"""Makes this process an ordinary user's, and the one place where a run's leftovers can land."""
import contextlib
import ctypes
import os
import signal
import time
from pathlib import Path

from harness import as_ordinary_user

SHARED_FOLDERS = [Path("/tmp"), Path("/dev/shm")]
SYSTEM_DEBUG_INFO = Path("/usr/lib/debug")
CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
MS_BIND = 0x1000
PR_SET_DUMPABLE, PR_SET_CHILD_SUBREAPER = 4, 36
LIBC = ctypes.CDLL(None, use_errno=True)


def call(function, *arguments):
    if getattr(LIBC, function)(*arguments) != 0:
        raise OSError(ctypes.get_errno(), f"{function}: {os.strerror(ctypes.get_errno())}")


def give_up_root(home):
    if user := as_ordinary_user():
        os.chown(home, user["user"], user["group"])
        os.setgroups([])
        os.setgid(user["group"])
        os.setuid(user["user"])
        call("prctl", PR_SET_DUMPABLE, 1, 0, 0, 0)


def enter_own_namespace():
    user, group = os.getuid(), os.getgid()
    call("unshare", CLONE_NEWUSER | CLONE_NEWNS)
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def cover(folder):
    call("mount", b"none", bytes(folder), b"tmpfs", 0, None)


def children_of(pid):
    children = []
    for listing in Path(f"/proc/{pid}/task").glob("*/children"):
        with contextlib.suppress(OSError):
            children += map(int, listing.read_text().split())
    return children


def descendants(pid):
    return [each for child in children_of(pid) for each in [child, *descendants(child)]]


def describe(pid):
    """The process's name, and where each of its threads waits."""
    try:
        threads = Path(f"/proc/{pid}/task").iterdir()
        waits = sorted({(thread / "wchan").read_text() for thread in threads})
        return f"{Path(f'/proc/{pid}/stat').read_text().rpartition(')')[0]}) in {', '.join(waits)}"
    except OSError:
        return f"{pid}, which has just ended"


def reap(patience):
    """Waits for every descendant. Returns {pid: status}, or None if some did not end in time."""
    statuses, deadline = {}, time.monotonic() + patience
    while time.monotonic() < deadline:
        try:
            pid, status = os.waitpid(-1, os.WNOHANG)
        except ChildProcessError:
            return statuses
        if pid:
            statuses[pid] = os.waitstatus_to_exitcode(status)
        else:
            time.sleep(0.002)
    return None


def end_descendants():
    """Kills them, and returns a description of each."""
    described = [describe(pid) for pid in descendants(os.getpid())]
    while True:
        for pid in children_of(os.getpid()):
            os.kill(pid, signal.SIGKILL)
        if reap(0.1) is not None:
            return described


class Seclusion:
    """Gives this process an empty /tmp and /dev/shm of its own, where the kernel allows that.

    Elsewhere it watches the shared ones for new files of this user. `home` stays in sight.
    """

    def __init__(self, home):
        give_up_root(home)
        call("prctl", PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        self.refusal = None
        try:
            enter_own_namespace()
            self._cover_all_but(home)
        except OSError as error:
            self.refusal = error.strerror
        self.known = self._files()

    @staticmethod
    def _cover_all_but(home):
        handle = os.open(home, os.O_PATH)
        for folder in SHARED_FOLDERS:
            cover(folder)
        home.mkdir(parents=True, exist_ok=True)
        call("mount", f"/proc/self/fd/{handle}".encode(), bytes(home), None, MS_BIND, None)
        os.close(handle)

    def hide_system_debug_info(self):
        """Unpacking libc's costs more than a brief program's whole run."""
        if not self.refusal and SYSTEM_DEBUG_INFO.exists():
            cover(SYSTEM_DEBUG_INFO)

    @staticmethod
    def _files():
        files = set()
        for path in (path for folder in SHARED_FOLDERS for path in folder.iterdir()):
            with contextlib.suppress(FileNotFoundError):
                if path.lstat().st_uid == os.getuid():
                    files.add(path)
        return files

    def new_files(self):
        """Those that have appeared since the last call."""
        before, self.known = self.known, self._files()
        return sorted(map(str, self.known - before))
