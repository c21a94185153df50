"""What programs do to libassay, and what a recording makes of their regions."""
import signal

import pytest

from harness import MIB, line_of, share, under
from regions import build, by_path, calls, chrome_slices, paje_states, read, warnings


@pytest.fixture(scope="module")
def program(shared_work):
    return build(shared_work, "mistakes.cpp", "-fopenmp")


@pytest.mark.parametrize("scene, expected, culprit", [
    ("missing_end", {"outer": 3, "outer/forgotten": 3, "after": 1}, "forgotten"),
    ("extra_end", {"outer": 3, "outer/after": 3}, "never begun"),
    ("crossed_ends", {"outer": 1, "outer/crossed": 1, "after": 1}, "crossed"),
    ("longjmp", {"outer": 1, "outer/jumper": 1, "after": 1}, "jumper"),
    ("longjmp_then_call", {"outer": 1, "outer/jumper": 1, "after": 1}, "jumper"),
    ("fibre", {"outer": 1, "outer/after": 1}, None),
    ("two_leaders", {"main": 1, "other": 1, "other/after": 1, "after": 1}, None),
    ("exception", {"outer": 1, "outer/thrower": 1, "after": 1}, None),
    ("exit", {"outer": 1, "outer/leaver": 1}, None),
    ("threads", {"leaver": 1, "after": 1500}, "leaver"),
    ("free_timers", {"outer": 1, "outer/first": 1, "outer/second": 1, "outer/after": 1}, None),
])
def test_mistakes_give_a_sensible_table_and_one_warning(work, program, scene, expected, culprit):
    said = work.run(program, scene).stderr
    assert calls(read(work)) == expected
    assert [culprit in line for line in warnings(said)] == [True] * bool(culprit)
    for path, row in by_path(read(work)).items():
        assert row["open"] == (scene == "exit") and row["wall_ns"] <= read(work)["wall_ns"], path

    work.record(program, scene, flags=["--trace"], env={"ASSAY_TRACE": "own.paje"})
    assert calls(work.report("timers")) == expected
    work.assay("export", "--format", "paje", "-o", "exported.paje", "rec")
    for name in "own.paje", "exported.paje":
        states = [state for lane in paje_states(work, name).values() for state in lane]
        assert len(states) == sum(expected.values()) + (scene == "free_timers")


def test_recursion(work, program):
    said = work.run(program, "recursion").stderr
    rows = by_path(read(work))
    assert rows["descend"]["calls"] == 1000 and 0.05e9 < rows["descend"]["wall_ns"] < 1e9
    assert max(row["depth"] for row in rows.values()) == 63 and "after" in rows
    assert ["64 deep" in line for line in warnings(said)] == [True]


def test_a_jump_within_a_recursion(work, program):
    said = work.run(program, "longjmp_in_recursion").stderr
    assert calls(read(work)) == {"parse": 4, "after": 1} and len(warnings(said)) == 1


def test_a_trace_of_one_phase(work, program):
    work.run(program, "partly_traced")
    slices = chrome_slices((work.path / "assay-trace.json").read_text())
    assert [row[0] for row in slices] == ["outer"]


def test_a_fork_reports_what_it_did_itself(work, program):
    for command in [program], ["assay", "run", "-o", "rec", program]:
        said = work.run(*command, "forks").stderr
        assert calls(read(work)) == {"after": 1, "outer": 1} and not warnings(said)
        children = list(work.path.glob("assay-timers.pid*.json"))
        assert len(children) == said.count("of the forked process") == 2
        for child in children:
            assert calls(read(work, child)) == {"outer": 1, "outer/child": 1, "free": 1}
            child.unlink()
    assert calls(work.report("timers")) == {"after": 1, "outer": 3, "outer/child": 2, "free": 2}


def test_odd_names_and_a_decimal_comma(work, program):
    work.run("localedef", "-i", "de_DE", "-f", "UTF-8", "./de_DE.UTF-8")
    env = {"LOCPATH": str(work.path), "LC_ALL": "de_DE.UTF-8", "ASSAY_TRACE": "own.paje"}
    names = {'say "hi" \\', "two words #1", "Größe 波", "a\\x0a\\x1b[2J\\xff", "[unnamed]"}
    said = work.record(program, "odd_names", flags=["-q", "--trace"], env=env).stderr
    assert all(name in said for name in names) and "\x1b" not in said and "," not in said
    for document in read(work), {**work.report("timers"), **work.report("marks")}:
        assert set(calls(document)) == {mark["name"] for mark in document["marks"]} == names

    work.assay("export", "--format", "paje", "-o", "exported.paje", "rec", env=env)
    for name in "own.paje", "exported.paje":
        (lane,) = paje_states(work, name).values()
        assert {state[0] for state in lane} == {name.replace('"', "'") for name in names}
    work.run(program, "odd_names", env={**env, "ASSAY_TRACE": "own.json"})
    exported = work.assay("export", "--format", "chrome", "rec", env=env).stdout
    for text in (work.path / "own.json").read_text(), exported:
        assert {row[0] for row in chrome_slices(text)} == names


def test_marks_in_a_loop(work, program):
    work.record(program, "marks")
    for loop, end in read(work)["marks"], work.report("marks")["marks"]:
        assert loop["name"].endswith(f"mistakes.cpp:{line_of('regions/mistakes.cpp', 'mark')}")
        rss = loop["rss"]
        assert loop["count"] == 100 and rss["max"] - rss["min"] == pytest.approx(99 * MIB, rel=0.03)
        assert rss["mean"] == pytest.approx((rss["min"] + rss["max"]) / 2, rel=0.03)
        readings = [reading["rss"] for reading in loop["first"] + loop["last"]]
        assert len(readings) == 16 and readings == sorted(readings) and readings[-1] == rss["max"]
        assert end["peak_rss"]["max"] - end["rss"]["max"] == pytest.approx(50 * MIB, rel=0.05)
        assert end["vsize"]["max"] > end["rss"]["max"]
    assert "Last" in work.assay("report", "--view", "marks", "rec").stdout


def test_open_regions_survive_a_kill(work, program):
    said = work.record(program, "killed", flags=["--trace"], status=-signal.SIGKILL).stderr
    rows = by_path(work.report("timers"))
    assert {path: row["open"] for path, row in rows.items()} == {
        "outer": True, "outer/doomed": True, "outer/after": False}
    assert 0.2e9 < rows["outer/doomed"]["wall_ns"] <= work.report("summary")["wall_ns"]
    assert work.report("marks")["marks"][0]["name"] == "before the end" and "--view timers" in said
    slices = chrome_slices(work.assay("export", "--format", "chrome", "rec").stdout)
    assert sorted(row[0] for row in slices) == ["after", "doomed", "outer"]
    stacks = work.stacks("--metric", "timers")
    assert stacks["outer", "doomed"] == rows["outer/doomed"]["self_ns"]
    assert sum(stacks.values()) == rows["outer"]["wall_ns"]
    early = by_path(work.report("timers", "--time", ":0.1s"))["outer/doomed"]
    assert early["wall_ns"] <= 0.1e9


def test_samples_and_allocations_carry_their_region(work, program):
    work.record(program, "attributed")
    for region in "outer", "inner":
        stacks = work.stacks("--region", region)
        assert share(stacks, "inside_part") > 0.8 and not under(stacks, "outside_part")
        assert under(stacks, "inside_part") == under(work.stacks(), "inside_part")
    allocated = work.stacks("--region", "inner", "--metric", "allocated")
    assert max(allocated.values()) == 3 * MIB and MIB not in allocated.values()
    assert "no region" in work.assay("report", "--region", "none", "rec", status=1).stderr
    growth = work.report("flat", "--region", "inner", "--metric", "growth")
    assert "not kept by region" in growth["not_measured"]
    assert "--trace" in work.assay("export", "--format", "paje", "rec", status=1).stderr


def test_a_full_trace_keeps_the_latest_and_counts_the_rest(work, program):
    env = {"ASSAY_TRACE": "on", "ASSAY_TRACE_LIMIT": "100"}
    said = work.record(program, "many", flags=["-q", "--trace"], env=env).stderr
    assert ["lacks its 901 earliest" in line for line in warnings(said)] == [True]
    slices = chrome_slices((work.path / "assay-trace.json").read_text())
    assert len(slices) == 100 and slices[0][0] == "outer"
    done = work.assay("export", "--format", "chrome", "rec")
    assert f"lacks {1001 - len(chrome_slices(done.stdout))} slices" in done.stderr


def test_switches(work, program):
    assert work.run(program, "switched_off").stderr == "" and not list(work.path.iterdir())
    assert "after" in work.run(program, "switched_off", env={"ASSAY_TABLE": "on"}).stderr
    assert not work.run(program, "many", env={"ASSAY_TABLE": "off", "ASSAY_FILE": "my.out"}).stderr
    assert [path.name for path in work.path.iterdir()] == ["my.out"]
    said = work.run(program, "exception", env={"ASSAY_VERBOSE": "1", "ASSAY_FILE": "off"}).stderr
    assert [line.split("] ")[1] for line in warnings(said)] == ["> outer", "  > thrower", "> after"]
    said = work.run(program, "many", env={"ASSAY_TABLE": "maybe", "ASSAY_FILE": "no/dir"}).stderr
    first, second = warnings(said)
    assert "takes on or off" in first and "cannot write" in second


def test_a_program_without_regions_says_so(work):
    work.record("true")
    assert "no regions" in work.report("timers")["not_measured"]
