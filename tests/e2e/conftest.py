import contextlib
import shutil
import tempfile
from pathlib import Path

import pytest
from harness import BUILD, Workspace


@contextlib.contextmanager
def open_folder():
    """A temporary folder that the ordinary user can write to, unlike pytest's own."""
    with tempfile.TemporaryDirectory(prefix="assay-test-") as name:
        path = Path(name)
        path.chmod(0o777)
        yield path


@pytest.fixture(scope="session")
def prefix():
    """A copy of the product, since the checkout may be closed to the ordinary user."""
    with open_folder() as path:
        for folder in ("bin", "lib", "include"):
            if (BUILD / folder).exists():
                shutil.copytree(BUILD / folder, path / folder)
        yield path


@pytest.fixture
def work(prefix):
    with open_folder() as path:
        yield Workspace(path, prefix)


@pytest.fixture(scope="module")
def shared_work(prefix):
    """For what the tests of one file build or record once."""
    with open_folder() as path:
        yield Workspace(path, prefix)


@pytest.fixture(scope="module")
def deny(shared_work):
    """`deny CALL COMMAND...` runs a command in which that system call fails."""
    return shared_work.compile("run/deny.c")


@pytest.fixture(scope="module")
def cpu(shared_work):
    return shared_work.compile("run/cpu.c")


@pytest.fixture(scope="module")
def family(shared_work):
    return shared_work.compile("run/family.c")


@pytest.fixture
def perf_events(work):
    """Skips a test on a machine that refuses perf events."""
    said = work.record("true", flags=["-q", "--event", "page-faults"], to="probe").stderr
    if "denied" in said:
        pytest.skip(said)
