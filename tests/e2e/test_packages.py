"""What a package manager installed is not the user's to rebuild, nor to check."""
import pytest
from checking import check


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


def leak_through(work, records, library, status=1):
    """Checks a program that leaks in a stripped library of a prefix, called from its header."""
    for folder in (records, "lib", "include"):
        (work.path / "env" / folder).mkdir(parents=True)
    (work.path / "env/include/package.h").write_text(
        "void *make(void);\nstatic inline int is_made(void)\n{\n    return make() != 0;\n}\n")
    built = work.compile("check/package.c", "-DLIBRARY", "-O0", "-s", "-shared", "-fPIC",
                         name=f"env/lib/{library}")
    program = work.compile("check/package.c", "-I", work.path / "env/lib/../include", built)
    return check(work, program, status=status)[1]


@pytest.mark.parametrize("records, blamed", [("conda-meta", "main"), ("data", "libpackage.so+0x")])
def test_blame_passes_a_packages_header(work, records, blamed):
    leak_through(work, records, "libpackage.so")
    assert f"lost in {blamed}" in work.assay("report", "rec").stdout


def test_frames_without_names_are_folded(work):
    leak_through(work, "conda-meta", "libpackage.so")
    usual = work.assay("report", "rec").stdout
    assert usual.count("libpackage.so+0x") == 3 and "7 more there without names" in usual
    assert "#10  make" in usual
    assert work.assay("report", "--limit", "0", "rec").stdout.count("libpackage.so+0x") == 10


def test_roots_interpreter_keeps_its_memory(work):
    view = leak_through(work, "conda-meta", "libCling.so", status=0)
    assert "the interpreter's own memory" in str(view)


def test_summary_names_the_programs_that_a_script_starts(work):
    program = work.compile("run/jit_calls.c")
    work.record("sh", "-c", f"for i in 1 2; do '{program}' frames direct; done")
    first = work.report("summary")["busiest_programs"][0]
    assert (first["name"], first["count"]) == ("jit_calls", 2) and first["cpu_share"] > 0.5
    assert "jit_calls (2 processes) took" in work.assay("report", "rec").stdout
