"""Usage, in a guest only: inside.py VERSION NAME...

Runs each named job of jobs.py in a cgroup of that version. The current folder then has a folder for
each, with the recording `rec` and with the kernel's own counts in `truth.json`.
"""
import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

from jobs import JOBS, MIB, TABLE_MIB

NOBODY = 65534
PERIOD_US = 100000
CONTROLLERS = ("memory", "cpu", "hugetlb")
LAUNCHER = ("/usr/bin/mpiexec.mpich", "/usr/bin/hydra_pmi_proxy")
CGROUPS = Path("/sys/fs/cgroup")
DISK = Path("/run/disk")
HUGE_PAGES = Path("/proc/sys/vm/nr_hugepages")


def write(path, value):
    path.write_text(str(value))


def counters(path):
    return {name: int(value) for name, value in map(str.split, path.read_text().splitlines())}


class GroupV1:
    """As under Slurm, the limits are on the job's group, and its processes in one below that."""

    @staticmethod
    def mount():
        subprocess.run(["mount", "-t", "tmpfs", "cgroups", CGROUPS], check=True)
        for name in CONTROLLERS:
            (CGROUPS / name).mkdir()
            subprocess.run(["mount", "-t", "cgroup", "-o", name, name, CGROUPS / name], check=True)

    def __init__(self, name, job):
        self.memory, self.cpu, self.hugetlb = (CGROUPS / each / name for each in CONTROLLERS)
        self.leaves = [each / "task" for each in (self.memory, self.cpu, self.hugetlb)]
        for leaf in self.leaves:
            leaf.mkdir(parents=True)
        write(self.memory / "memory.limit_in_bytes", job.limit_mib * MIB)
        write(self.cpu / "cpu.cfs_quota_us", round(job.cores * PERIOD_US) or -1)

    def doom(self, assay):
        """This version kills one process at a time, so make `assay` its first choice."""
        children = Path(f"/proc/{assay}/task/{assay}/children")
        while not children.read_text():
            time.sleep(0.005)
        write(Path(f"/proc/{assay}/oom_score_adj"), 1000)

    def read(self):
        stat = counters(self.memory / "memory.stat")
        return {
            "peak": int((self.memory / "memory.max_usage_in_bytes").read_text()),
            "held": stat["total_rss"] + stat["total_shmem"],
            "mapped": stat["total_mapped_file"],
            "transparent": stat["total_rss_huge"],
            "hugetlb": int((self.hugetlb / "hugetlb.2MB.usage_in_bytes").read_text()),
            "kills": counters(self.memory / "task/memory.oom_control")["oom_kill"],
            "throttlings": counters(self.cpu / "cpu.stat")["nr_throttled"],
        }


class GroupV2:
    ENABLE = " ".join(f"+{name}" for name in CONTROLLERS)

    @classmethod
    def mount(cls):
        subprocess.run(["mount", "-t", "cgroup2", "cgroups", CGROUPS], check=True)
        write(CGROUPS / "cgroup.subtree_control", cls.ENABLE)

    def __init__(self, name, job):
        self.path = CGROUPS / name
        self.leaves = [self.path / "task"]
        self.leaves[0].mkdir(parents=True)
        write(self.path / "cgroup.subtree_control", self.ENABLE)
        write(self.path / "memory.max", job.limit_mib * MIB)
        write(self.path / "cpu.max", f"{round(job.cores * PERIOD_US) or 'max'} {PERIOD_US}")

    def doom(self, _assay):
        write(self.path / "memory.oom.group", 1)

    def read(self):
        stat = counters(self.path / "memory.stat")
        return {
            "peak": int((self.path / "memory.peak").read_text()),
            "held": stat["anon"] + stat["shmem"],
            "mapped": stat["file_mapped"],
            "transparent": stat["anon_thp"],
            "hugetlb": int((self.path / "hugetlb.2MB.current").read_text()),
            "kills": counters(self.path / "memory.events")["oom_kill"],
            "throttlings": counters(self.path / "cpu.stat")["nr_throttled"],
        }


def enter(group):
    for leaf in group.leaves:
        write(leaf / "cgroup.procs", 0)
    os.setgroups([])
    os.setgid(NOBODY)
    os.setuid(NOBODY)


def run(job, group, folder):
    """Returns the kernel's counts: of when the job holds its memory, or else of its end."""
    environment = {"PATH": f"{Path.cwd()}/bin:/usr/bin:/bin", "LANG": "C.UTF-8", "ASSAY_SEED": "1"}
    with open(folder / "stderr", "w") as stderr:
        process = subprocess.Popen(
            job.command.split(), cwd=folder, env=environment, preexec_fn=lambda: enter(group),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=stderr,
        )
    if job.with_assay:
        group.doom(process.pid)
    held = group.read() if b"holding\n" in process.stdout else None
    process.communicate()
    while (group.leaves[0] / "cgroup.procs").read_text():
        time.sleep(0.05)
    return {**(held or group.read()), "status": process.returncode}


def preload():
    """Charges all code to our own group. A full one would drop it and read it again for minutes."""
    files = [*Path("bin").iterdir(), *Path("lib").rglob("*.so"), *LAUNCHER]
    needs = subprocess.check_output(["ldd", *files], text=True)
    for path in {*files, *re.findall(r"=> (/\S+)", needs)}:
        Path(path).read_bytes()


def main(version, *names):
    if "assay.guest" not in Path("/proc/cmdline").read_text().split():
        sys.exit("inside.py changes the kernel's settings, so it runs only under scripts/in-guest")
    kind = {"v1": GroupV1, "v2": GroupV2}[version]
    kind.mount()
    preload()
    write(Path("/sys/kernel/mm/transparent_hugepage/enabled"), "madvise")
    with open(DISK / "table", "wb") as table:
        table.truncate(TABLE_MIB * MIB)
    for name in names:
        print("Running", name, flush=True)
        job, folder = JOBS[name], DISK / name
        folder.mkdir()
        os.chown(folder, NOBODY, NOBODY)
        write(HUGE_PAGES, job.hugetlb_mib // 2)
        truth = run(job, kind(name, job), folder)
        write(folder / "truth.json", json.dumps(truth))
        Path("/dev/shm/scratch").unlink(missing_ok=True)
        # Pages stay charged to the group that read them first.
        with open(DISK / "table", "rb") as table:
            os.posix_fadvise(table.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
        shutil.copytree(folder, Path(version) / name)
    subprocess.run(["chmod", "-R", "a+rwX", version], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
