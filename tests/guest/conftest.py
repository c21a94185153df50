import functools
import json
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, ROOT, Workspace
from jobs import JOBS


class Outcome:
    """A job that ran in the guest: what the kernel counted, and what Assay reports."""

    def __init__(self, work, folder):
        self.job = JOBS[folder.name]
        self.truth = json.loads((folder / "truth.json").read_text())
        self.summary = work.report("summary", of=folder / "rec")
        self.findings = {each["code"]: each for each in self.summary["findings"]}
        print(work.assay("report", folder / "rec").stdout, (folder / "stderr").read_text())
        print("The cgroup counted", self.truth)


@pytest.fixture(scope="session")
def work():
    """The guest has this folder under the same path, so its recordings can be read out here."""
    with tempfile.TemporaryDirectory(prefix="assay-test-") as name:
        path = Path(name)
        path.chmod(0o777)
        for folder in ("bin", "lib"):
            shutil.copytree(BUILD / folder, path / folder)
        work = Workspace(path, path)
        work.compile("guest/job.c", name="bin/job")
        yield work


@pytest.fixture(scope="session")
def boot(work, request):
    """Runs the jobs of all chosen tests, in one guest for each version of cgroups."""

    @functools.cache
    def boot(version):
        chosen = [getattr(item, "callspec", None) for item in request.session.items]
        names = {each.params["outcome"]: None for each in chosen
                 if each and each.params.get("version") == version}
        return subprocess.run(
            [ROOT / "scripts/in-guest", BUILD / "guest", "/usr/bin/python3", "-B",
             Path(__file__).with_name("inside.py"), version, *names], cwd=work.path,
        )

    return boot


@pytest.fixture(params=["v1", "v2"])
def version(request):
    return request.param


@pytest.fixture
def outcome(request, work, boot, version):
    """Takes the name of a job as its parameter."""
    if boot(version).returncode:
        pytest.fail("the guest failed; its messages are with the first such test", pytrace=False)
    return Outcome(work, work.path / version / request.param)
