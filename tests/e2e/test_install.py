"""An installation that has been moved. `make test-install` tries the packages."""
import re
import shlex
import shutil
import subprocess

import pytest
from harness import BUILD, PROGRAMS, ROOT, Workspace

LABELS = ["region", "path", "peer", "errno", "device", "size"]


@pytest.fixture(scope="module")
def user(shared_work):
    first, moved = shared_work.path / "first place", shared_work.path / "my tools"
    subprocess.run(["cmake", "--install", BUILD, "--prefix", first], check=True)
    first.rename(moved)
    shutil.copytree(PROGRAMS / "installed", shared_work.path / "project")
    return Workspace(shared_work.path, moved)


def test_no_file_names_where_it_was_built_or_installed(user):
    texts = user.run("grep", "-rIlF", "-e", "first place", "-e", f"{ROOT}/src", "-e",
                     f"{ROOT}/include", "-e", f"{BUILD}/lib", user.prefix, status=None)
    assert (texts.returncode, texts.stdout) == (1, "")


def test_a_cmake_project_links_and_profiles(user):
    user.run("cmake", "-S", "project", "-B", "build")
    user.run("cmake", "--build", "build", "--target", "profile")
    assert "in_c" in user.assay("report", "--view", "timers", "build/rec").stdout
    said = user.run("cmake", "-DPARTS=cobol", "build", status=1).stderr
    assert "built without the part 'cobol'" in said


@pytest.mark.parametrize("package, compiler, source, region", [
    ("assay", "gfortran", "fortran.f90", "in_fortran"), ("assay-mpi", "gcc", "serial.c", "in_c")])
def test_pkg_config(user, package, compiler, source, region):
    library = user.prefix / "lib"
    flags = user.run("pkg-config", "--cflags", "--libs", package,
                     env={"PKG_CONFIG_PATH": f"{library}/pkgconfig"}).stdout
    user.run(compiler, f"project/{source}", "-o", package, *shlex.split(flags))
    assert region in user.run(f"./{package}", env={"LD_LIBRARY_PATH": str(library)}).stderr


def complete(user, *words):
    """What Bash would offer for the last word."""
    script = ('source "$0"; COMP_WORDS=(assay "$@"); COMP_CWORD=$#; _assay assay; '
              'echo "${COMPREPLY[@]}"')
    done = user.run("bash", "-c", script, user.prefix / "share/bash-completion/completions/assay",
                    *words)
    assert done.stderr == ""
    return done.stdout.split()


def test_pages_and_completion_have_all_of_the_help(user):
    commands = [word for word in complete(user, "") if word[0] != "-"]
    assert {"run", "pprof", "symbolize"} < set(commands)
    for command in commands:
        said = user.assay(command, "--help").stdout
        assert "?]" not in said
        page = (user.prefix / f"share/man/man1/assay-{command}.1").read_text()
        page = re.sub(r"\\f.|\\&", "", page).replace("\\(aq", "'").replace("\\(ti", "~")
        words = [word for line in said.splitlines() if not line.endswith(":")
                 for word in line.removeprefix("Usage:").split()]
        assert set(words) <= set(page.replace("\\-", "-").split())

        terms = " ".join(re.findall(r"^  (-.*?)(?:  |$)", said, re.MULTILINE))
        assert complete(user, command, "-") == re.findall(r"--[\w-]+=?", terms)


@pytest.mark.parametrize("words, offered", [
    (["st"], ["stat", "stacks"]),
    (["scale", "--w"], ["--weak"]),
    (["run", "--heap", "="], ["sampled", "exact", "off"]),
    (["report", "--view", "=", "t"], ["tree", "threads", "timers"]),
    (["export", "--format", "f"], ["flamegraph", "folded"]),
    (["diff", "--metric", "heap"], ["heap-peak", "heap-live"]),
    (["report", "--by", ""], "function line file module address".split() + LABELS),
    (["check", "--engine", ""], ["native", "memcheck", "drd", "helgrind"]),
    (["plot", "--otype", ""], ["png", "pdf", "svg", "text"]),
    (["run", "--", "sha512s"], ["sha512sum"]),
    (["run", "--", "ls", "--he"], []),
    (["run", "-o", ""], []),
    (["report", "--json", ""], []),
    (["nonsense", "-"], []),
])
def test_completion_of_values(user, words, offered):
    assert list(dict.fromkeys(complete(user, *words))) == offered
