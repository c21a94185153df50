"""Resources of process trees whose figures are known."""
import os
import re
import shutil

import pytest
from harness import MIB, notes, under


def test_hundreds_of_short_children(work, family):
    work.record(family, "many-children", flags=["-i", "0.01"])
    resources = work.report("resources")
    series = resources["series"]
    assert len(series) > 5
    for key in ("user_ns", "system_ns", "written_chars"):
        values = [row[key] for row in series if row[key] is not None]
        assert values == sorted(values)
    assert series[-1]["written_chars"] == 300 * 10000
    total = resources["user_ns"] + resources["system_ns"]
    assert series[-1]["user_ns"] + series[-1]["system_ns"] == pytest.approx(total, rel=0.05)

    parent, *children = work.report("processes")["rows"]
    assert sorted(child["exit_status"] for child in children) == sorted(list(range(100)) * 3)
    assert {child["parent_pid"] for child in children} == {parent["pid"]}
    assert all(child["user_ns"] + child["system_ns"] >= 0.99e6 for child in children)


@pytest.mark.parametrize(
    "scene, denied", [("idle-forks", None), ("vfork-child", None), ("vfork-child", "kcmp")]
)
def test_shared_memory_counts_once(work, family, deny, scene, denied):
    wrapper = [deny, denied] if denied else []
    work.run(*wrapper, "assay", "run", "-o", "rec", "--", family, scene)
    resources = work.report("resources")
    assert max(row["processes"] for row in resources["series"]) > 1
    assert 200 * MIB < resources["peak_memory"] < 215 * MIB


def test_pages_that_a_fork_copies_later_count_twice(work, family):
    work.record(family, "late-copy")
    assert 200 * MIB < work.report("resources")["peak_memory"] < 215 * MIB


def test_peak_of_the_tree_and_of_the_largest_process(work, family):
    said = work.record(family, "two-large").stderr
    resources = work.report("resources")
    assert 100 * MIB < resources["peak_rss"] < 110 * MIB
    assert 200 * MIB < resources["peak_memory"] < 215 * MIB
    assert re.search(r"20\d MiB in all processes at once; the largest had an RSS of 10\d MiB", said)


def test_spike_between_looks(work, family):
    work.record(family, "spike")
    parent, child = work.report("processes")["rows"]
    assert parent["peak_rss"] < 10 * MIB
    assert 59 * MIB < child["peak_rss"] < 70 * MIB


def test_orphan_of_a_fork_from_a_thread_with_an_odd_name(work, family):
    work.record(family, "orphan")
    program, child, grandchild = work.report("processes")["rows"]
    assert (child["parent_pid"], grandchild["parent_pid"]) == (program["pid"], child["pid"])
    assert child["exit_status"] == grandchild["exit_status"] == 7
    assert under(work.stacks("--pid", grandchild["pid"]), "child_part") == pytest.approx(2e8, 0.1)
    assert work.report("summary")["cpu"]["accounted_ns"] >= 3e8
    assert "a) R (b\n c" in [row["name"] for row in work.report("threads")["rows"]]


def test_child_that_a_signal_ends(work, family):
    work.record(family, "killed-child")
    assert [row["signal"] for row in work.report("processes")["rows"]] == [None, 9]


def test_figures_are_those_of_gnu_time(work, family):
    said = work.record("/usr/bin/time", "-v", family, "spike", flags=["-q"]).stderr
    theirs = dict(line.strip().rsplit(": ", 1) for line in said.splitlines())
    ours = work.report("resources")
    assert ours["peak_rss"] == pytest.approx(
        int(theirs["Maximum resident set size (kbytes)"]) * 1024, abs=MIB
    )
    assert ours["page_size"] == int(theirs["Page size (bytes)"])
    # Ours also hold what `time` itself took.
    assert 0 < ours["minor_faults"] - int(theirs["Minor (reclaiming a frame) page faults"]) < 500


def test_image_too_short_to_be_seen_is_named(work):
    work.record("sh", "-c", "env -i /bin/true; echo")
    assert notes(work.report("summary"))["environment-cleared"].startswith("true ")


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a setuid program for another")
def test_setuid_program_runs_and_is_named(work):
    for name in ("id", "sleep"):
        shutil.copy(shutil.which(name), work.path)
        (work.path / name).chmod(0o4755)
    if work.run("./id", "-u").stdout != "0\n":
        pytest.skip("this file system ignores setuid")
    assert work.record("./id", "-u").stdout == "0\n"
    work.record("./sleep", "0.3")
    assert "setuid" in notes(work.report("summary"))["privileged-executable"]
