"""The options, exit status and output of `assay check`, alone and under a launcher."""
import re
import signal

import pytest
from harness import line_of, under
from launchers import LAUNCHERS

SOURCE = "command/faults.c"
LEAK = f"Definitely lost in lose at faults.c:{line_of(SOURCE, 'lose')}"


@pytest.fixture(scope="module")
def faults(shared_work):
    return shared_work.compile(SOURCE, "-w")


@pytest.fixture(scope="module", params=LAUNCHERS)
def mpi(request, shared_work):
    name = request.param
    return name, shared_work.compile(SOURCE, "-w", "-DWITH_MPI", name=name,
                                     compiler=f"mpicc.{name}")


def check(work, *words, status=1):
    return work.assay("check", "-o", "rec", "--force", *words, status=status)


def results(text):
    return re.findall(r"^Result +(.*)", text, re.M)


def kinds(work):
    return [error["kind"] for error in work.report("errors")["errors"]]


@pytest.mark.parametrize("flags, actions, status", [
    ([], ["keep"], 0),
    ([], ["lose"], 1),
    ([], ["twice"], 1),
    ([], ["fail"], 43),
    (["--error-exitcode", "9"], ["lose"], 9),
    (["--error-exitcode=0"], ["lose"], 0),
    (["--error-exitcode=9"], ["lose", "fail"], 43),
    (["--leak-check=no"], ["lose"], 0),
    (["--leak-check=full"], ["lose"], 1),
    (["--show-reachable"], ["keep"], 0),
    ([], ["open"], 0),
    (["--track-fds"], ["open"], 1),
    (["--track-fds=yes"], ["open"], 1),
    (["--track-fds=no"], ["open"], 0),
])
def test_exit_status(work, faults, flags, actions, status):
    assert len(results(check(work, *flags, faults, *actions, status=status).stderr)) == 1


def test_a_later_report_says_the_same(work, faults):
    done = check(work, "--", faults, "lose", "twice")
    assert LEAK in done.stderr and "sink = malloc(1000);" in done.stderr
    assert results(done.stderr) == ["2 errors"] and done.stdout == ""
    assert work.assay("report", "rec").stdout.strip() == done.stderr.strip()
    assert under(work.stacks(), "lose") == sum(work.stacks().values()) == 1000


def test_quiet_keeps_the_status(work, faults):
    assert check(work, "-q", faults, "lose").stderr == ""


def test_the_program_keeps_words_that_look_like_options(work):
    words = ["--track-fds", "-q", "--", "--gen-suppressions"]
    done = check(work, "--track-fds=no", "printf", "%s\n", *words, status=None)
    assert done.stdout.split() == words


def test_a_crash_leaves_leaks_not_checked(work, faults):
    said = check(work, faults, "twice", "lose", "crash", status=-signal.SIGSEGV).stderr
    assert "Double free" in said and "Segmentation fault" in said
    assert re.search("Not checked +leaks: faults was ended by a signal", said)
    assert "Definitely lost" not in said


def test_a_static_program_is_not_checked(work):
    program = work.compile(SOURCE, "-w", "-static")
    said = check(work, program, "lose", status=0).stderr
    assert results(said) == ["not checked"] and "lost" not in said
    assert work.report("errors")["error_count"] is None


def test_parent_and_child_share_an_error(work, faults):
    assert "2,000 bytes in 2 blocks, 2 processes" in check(work, faults, "fork", "lose").stderr


def test_reachable_blocks_are_listed_on_request(work, faults):
    assert "in keep" not in check(work, faults, "keep", status=0).stderr
    assert "Still reachable in keep" in work.assay("report", "--show-reachable", "rec").stdout
    assert "in keep" in check(work, "--show-reachable=yes", faults, "keep", status=0).stderr
    assert "reachable" in kinds(work)


def test_num_callers(work, faults):
    check(work, "--num-callers=1", faults, "lose")
    (error,) = work.report("errors")["errors"]
    assert [frame["function"] for frame in error["stacks"]["allocation"]["frames"]] == ["lose"]


def test_generated_suppressions_work_and_outlive_their_files(work, faults):
    said = check(work, "--gen-suppressions=all", faults, "lose", "twice").stderr
    blocks = re.findall(r"^\{$.*?^\}\n", said, re.M | re.S)
    files = [work.path / "free.supp", work.path / "leak.supp"]
    for file, block in zip(files, blocks, strict=True):
        file.write_text(re.sub("<.*>", file.stem, block))
    flags = [f"--suppressions={file}" for file in files]
    check(work, flags[0], faults, "lose", "twice")
    assert kinds(work) == ["definite_leak"]
    check(work, *flags, faults, "lose", "twice", status=0)
    for file in files:
        file.unlink()
    report = work.report("errors")
    assert report["errors"] == [] and work.stacks() == {}
    counts = {row["name"]: row["count"] for row in report["suppressed"]}
    assert (counts["free"], counts["leak"]) == (1, 1)


def test_a_team_shares_an_error_and_its_suppressions(work):
    program = work.compile(SOURCE, "-w", "-fopenmp")
    check(work, program, "team")
    (error,) = work.report("errors", "--gen-suppressions")["errors"]
    assert (error["count"], error["bytes"]) == (3, 3000)
    (work.path / "team.supp").write_text(error["suppression"])
    check(work, "--suppressions=team.supp", program, "team", status=0)


def test_log_file(work, faults):
    done = check(work, "--log-file=log.%p.%q{LANG}.%%", faults, "pid", "lose")
    assert done.stderr == ""
    assert LEAK in (work.path / f"log.{done.stdout.strip()}.C.UTF-8.%").read_text()


def test_a_log_that_cannot_be_written_goes_to_stderr(work, faults):
    said = check(work, "--log-file=/dev/full", faults, "lose").stderr
    assert "cannot write /dev/full" in said and LEAK in said


def test_a_switch_takes_its_value_after_a_space_too(work, faults):
    check(work, "--track-fds", "yes", "--show-leak-kinds=all", "--trace-children=yes",
          faults, "lose")
    assert "open descriptors" not in str(work.report("errors")["not_looked_for"])


def test_track_origins_selects_memcheck(work, faults):
    check(work, "--track-origins=yes", faults, "lose")
    report = work.report("errors")
    assert [row["faults"] for row in report["not_looked_for"]] == [
        "open descriptors", "races and lock misuse"]
    assert report["leaks"]["definite_leak"] == {"bytes": 1000, "blocks": 1}


@pytest.mark.parametrize("flags, cause", [
    (["--log-file=gone/log"], "cannot write in gone"),
    (["--trace-children=no"], "--trace-children"),
    (["--errors-for-leak-kinds=all"], "--engine-arg"),
    (["--engine", "asan"], "native|memcheck|drd|helgrind"),
    (["--tool=drd", "--leak-check=full"], "drd finds no leaks"),
    (["--tool=drd", "--track-origins=yes"], "needs memcheck"),
    (["--engine=memcheck", "--guard"], "native"),
    (["--engine-arg=-v"], "add --engine"),
    (["--leak-check=no", "--show-reachable"], "drop --leak-check=no"),
    (["--error-exitcode=256"], "0 to 255"),
    (["--num-callers=0"], "from 1 to"),
    (["--log-file=log.%"], "knows %p"),
    (["--log-file=%q{UNSET}"], "UNSET"),
    (["--log-file="], "empty"),
    (["--suppressions=gone.supp"], "gone.supp"),
    (["--suppressions=bad.supp"], "bad.supp"),
    (["--suppressions=/dev/zero"], "/dev/zero"),
])
def test_bad_usage_runs_nothing(work, flags, cause):
    (work.path / "bad.supp").write_text("{\n  unfinished\n")
    done = check(work, *flags, "echo", "ran", status=2)
    assert cause in done.stderr and done.stderr.count("\n") == 1
    assert done.stdout == "" and not (work.path / "rec").exists()


def test_no_program_or_a_missing_one(work):
    assert "give a program" in check(work, "--", status=2).stderr
    assert "command not found" in check(work, "no-such-program", status=127).stderr


def launch(work, mpi, *actions, flags=()):
    name, program = mpi
    return work.run(*LAUNCHERS[name], 3, "assay", "check", "-o", "rec", *flags, program, *actions,
                    status=None)


def test_ranks_with_errors_wait_for_a_late_one(work, mpi):
    done = launch(work, mpi, "lose", "2:nap", "2:twice")
    assert done.returncode == 1 and results(done.stderr) == ["2 errors"]
    assert "3 blocks, ranks 0-2" in done.stderr and "Once, rank 2" in done.stderr


def test_ranks_that_all_fail_give_one_report(work, mpi):
    done = launch(work, mpi, "lose", "fail")
    assert done.returncode == 43 and results(done.stderr) == ["1 error"]


def test_a_crashed_rank_reports_while_its_peers_hang(work, mpi):
    done = launch(work, mpi, "1:twice", "1:crash", "hang")
    assert done.returncode != 0 and results(done.stderr) == ["1 error"]
    assert "Segmentation fault" in done.stderr


def test_a_log_for_each_rank(work, mpi):
    done = launch(work, mpi, "0:lose", flags=["--log-file=log.%p"])
    assert done.returncode == 1 and results(done.stderr) == []
    assert sorted(LEAK in log.read_text() for log in work.path.glob("log.*")) == [
        False, False, True]
