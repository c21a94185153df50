"""What a package manager installed is not the user's to rebuild, nor to check."""
import pytest


@pytest.mark.parametrize("records, is_own", [("conda-meta", False), ("data", True)])
def test_package_without_lines_is_not_the_users(work, records, is_own):
    for folder in (records, "bin"):
        (work.path / "env" / folder).mkdir(parents=True)
    work.record(work.compile("run/jit_calls.c", "-g0", name="env/bin/tool"), "frames", "direct",
                flags=["--rate", "5000"])
    summary = work.report("summary")
    if summary["cpu"]["samples"] < 100:
        pytest.skip("perf events are denied, so there are too few samples")
    assert ("no-debug-info" in [each["code"] for each in summary["findings"]]) == is_own


def test_a_compiler_that_the_program_starts_is_not_checked(work):
    (work.path / "empty.c").write_text("int nothing;\n")
    work.assay("check", "--", "gcc", "-c", "empty.c")
