"""What only `make test-old-glibc` runs, with compilers on PATH that link against glibc 2.28."""
import re
import subprocess

from harness import under
from regions import build, calls, read

OLDEST = (2, 28)


def test_program_and_agent_run_on_the_old_glibc_alone(work):
    program = work.compile("run/own_libraries.c")
    version, *files = work.record(program).stdout.splitlines()
    assert version == "%d.%d" % OLDEST
    assert any(file.endswith("/libassay-agent.so") for file in files)
    assert not [file for file in files if file.startswith(("/lib", "/usr/lib"))]


def test_no_library_asks_for_a_later_glibc(prefix):
    libraries = [*prefix.glob("lib/assay/**/*.so"), *prefix.glob("lib/*.so.1")]
    assert len(libraries) >= 5
    for library in libraries:
        needs = subprocess.check_output(["readelf", "--version-info", library], text=True)
        assert max((2, int(minor)) for minor in re.findall(r"GLIBC_2\.(\d+)", needs)) <= OLDEST


def test_regions_alone_and_recorded(work):
    program = build(work, "phases.c")
    work.run(program)
    assert calls(read(work)).items() >= {"step": 1, "step/solve": 2}.items()
    work.record(program)
    assert 0 < under(work.stacks("--region", "solve"), "main") < under(work.stacks(), "main")
