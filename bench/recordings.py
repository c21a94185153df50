"""Generated recordings of large jobs, and the trials that read them."""
import functools
import json
import os
import re
import shutil
import subprocess
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from trials import Command, CommandFailed, Skipped, Trial, paired, timed

# Both tools must agree on a job of this size before they are compared.
CHECKED_RANKS = 4


def output_of(command: Command) -> str:
    with tempfile.TemporaryFile() as stderr:
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=stderr, text=True)
        if done.returncode:
            raise CommandFailed(command, done.returncode, stderr)
    return done.stdout


def find_go(build: Path) -> str:
    own = str(build / "go" / "bin" / "go")
    if found := shutil.which("go") or shutil.which(own):
        return found
    if not shutil.which("micromamba"):
        raise Skipped("pprof comes with Go, and neither go nor micromamba is on the PATH")
    timed(["micromamba", "create", "-y", "-p", str(build / "go"), "-c", "conda-forge", "go"])
    return own


def find_pprof(build: Path) -> str:
    """Compiled once, since `go tool pprof` would put the compiler's time on pprof's bill."""
    pprof = build / "pprof"
    if not pprof.exists():
        timed(["env", "CGO_ENABLED=0", "GOTOOLCHAIN=local", f"GOCACHE={build / 'go-cache'}",
               find_go(build), "build", "-o", str(pprof), "cmd/pprof"])
    return str(pprof)


class Recordings:
    """Each is made when it is first needed, off the clock. Its stacks are in Assay's own binary."""

    def __init__(self, build: Path) -> None:
        self.build = build
        self.assay = str(build / "bin" / "assay")
        self.scratch = tempfile.TemporaryDirectory(prefix="assay-bench-")

    def recording(self, ranks: int) -> Path:
        folder = Path(self.scratch.name, str(ranks))
        if not folder.exists():
            timed([str(self.build / "bench" / "generate"), self.assay, str(ranks), str(folder)])
            timed([self.assay, "report", str(folder)])  # leaves names.cache, as a finished job has
        return folder

    def report(self, ranks: int) -> Command:
        return [self.assay, "report", str(self.recording(ranks))]

    def exported(self, file: Path) -> str:
        path = file.with_suffix(".pb.gz")
        if not path.exists():
            labelled = str(file.with_suffix(".labelled"))
            timed([self.assay, "export", "--format", "pprof", "--metric", "cpu", "-o", labelled,
                   str(file)])
            # Our labels of rank and thread would keep pprof from merging equal stacks.
            timed([find_pprof(self.build), "-proto", "-symbolize=none", "-taghide=.",
                   f"-output={path}", labelled])
        return str(path)

    def pprof_top(self, ranks: int) -> Command:
        pprof = find_pprof(self.build)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            files = pool.map(self.exported, sorted(self.recording(ranks).glob("*.assay")))
        return [pprof, "-top", "-symbolize=none", "-nodecount=6", "-unit=ns", *files]

    def check_agreement(self) -> None:
        said = output_of(self.pprof_top(CHECKED_RANKS))
        total = re.findall(r"of (\d+)ns total", said)[0]
        own, name = re.findall(r"^ *(\d+)ns .*% +(\S+)", said, re.MULTILINE)[0]
        summary = json.loads(output_of([*self.report(CHECKED_RANKS), "--json"]))
        top = summary["functions"]["rows"][0]
        ours = top["name"], top["self"], summary["cpu"]["sampled_ns"]
        if ours != (name, int(own), int(total)):
            raise SystemExit(f"bench: Assay's top function and total are {ours}, but:\n{said}")

    def scaling(self, few: int, many: int) -> Trial:
        return prepared(lambda: paired(self.report(few), self.report(many)))

    def against_pprof(self, ranks: int) -> Trial:
        def prepare() -> Trial:
            self.check_agreement()
            return paired(self.pprof_top(ranks), self.report(ranks))

        return prepared(prepare)


def prepared(prepare: Callable[[], Trial]) -> Trial:
    """Puts off the preparation until the first trial, so that other cases do not pay for it."""
    once = functools.cache(prepare)
    return lambda number: once()(number)
