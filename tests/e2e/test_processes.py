"""`--view processes` of a script whose every process is known."""
import re

import pytest
from harness import MIB

SCRIPT = """
i=0; while [ $i -lt 300 ]; do i=$((i + 1)); /bin/echo "word $i" >/dev/null; done
yes | head -1 >/dev/null
( (exit 5); exit 6 )
./static 0 0 'two words'
./static 30 0.05
./part 40 0.05 die
./part 0 0 spawn ./static 0 0 spawned
./part 0 0 vfork ./static 0 0 vforked
./part 0 0.02 spawn-and-die ./part 90 0.15
./part 60 0 exec /bin/true after-exec
./part 50 0 spawn ./static 1 0 small
./static 0 0 long $(seq 1000)
printf '\\033[31m' | xargs /bin/true
"""


@pytest.fixture(scope="module")
def job(shared_work):
    shared_work.compile("run/part.c")
    shared_work.compile("run/part.c", "-static", name="static")
    (shared_work.path / "job.sh").write_text(SCRIPT)
    shared_work.record("sh", "job.sh", flags=["-q"])
    return shared_work


@pytest.fixture(scope="module")
def rows(job):
    return job.report("processes")["rows"]


def row_of(rows, command):
    (row,) = [row for row in rows if " ".join(row["command"]) == command]
    return row


def test_every_short_child_has_a_row(rows):
    echoes = [row for row in rows if row["command"][0] == "/bin/echo"]
    assert [row["command"][1] for row in echoes] == [f"word {i}" for i in range(1, 301)]
    for row, later in zip(echoes, echoes[1:]):
        assert row["start_ns"] < row["end_ns"] < later["start_ns"]
        assert row["wall_ns"] == row["end_ns"] - row["start_ns"]
        assert row["cpu_ns"] > 0 and 0 < row["peak_rss"] < 8 * MIB
        assert (row["parent_id"], row["exit_status"]) == (rows[0]["id"], 0)
    assert len(rows) == 322


def test_pipeline_and_subshells(rows):
    assert row_of(rows, "yes")["signal"] == 13 and row_of(rows, "yes")["cpu_ns"] > 0
    outer, inner = [row for row in rows if row["exit_status"] in (5, 6)]
    assert outer["fork"] and inner["fork"] and inner["parent_id"] == outer["id"]
    assert (outer["exit_status"], inner["command"]) == (6, ["sh", "job.sh"])
    assert not row_of(rows, "head -1")["fork"]


def test_static_children_have_arguments_and_figures(rows):
    assert row_of(rows, "./static 0 0 two words")["command"][3] == "two words"
    for word in ("spawned", "vforked"):
        child = row_of(rows, f"./static 0 0 {word}")
        assert child["exit_status"] == 0 and child["cpu_ns"] > 0
        assert [row["command"][-1] for row in rows if row["id"] == child["parent_id"]] == [word]
    large = row_of(rows, "./static 30 0.05")
    assert 29 * MIB < large["peak_rss"] < 33 * MIB and large["cpu_ns"] >= 0.05e9
    (long,) = [row["command"] for row in rows if "long" in row["command"]]
    assert long[4:-1] == [str(i) for i in range(1, len(long) - 4)] and long[-1] in ("...", "1000")


def test_killed_child_has_its_final_figures(rows):
    killed = row_of(rows, "./part 40 0.05 die")
    assert killed["signal"] == 9 and killed["peak_rss_at_most"] is None
    assert 39 * MIB < killed["peak_rss"] < 45 * MIB and killed["cpu_ns"] >= 0.05e9


def test_memory_of_a_relative_is_not_taken_for_its_own(rows):
    parent = row_of(rows, "./part 0 0.02 spawn-and-die ./part 90 0.15")
    assert (parent["peak_rss"] or 0) < 8 * MIB and parent["peak_rss_at_most"] > 89 * MIB
    assert 0.019e9 < parent["cpu_ns"] < 0.12e9
    assert (row_of(rows, "./static 1 0 small")["peak_rss"] or 0) < 8 * MIB


def test_peak_before_an_exec_counts(rows):
    assert 59 * MIB < row_of(rows, "/bin/true after-exec")["peak_rss"] < 65 * MIB


def test_programs_add_up(job, rows):
    programs = {row["name"]: row for row in job.report("processes", "-n", "3")["programs"]}
    assert next(iter(programs)) == "part" and programs["echo"]["count"] == 300
    assert programs["part"]["peak_pid"] == row_of(rows, "./part 90 0.15")["pid"]
    assert (programs["part"]["failures"], programs["yes"]["failures"]) == (2, 0)
    accounted = job.report("summary")["cpu"]["accounted_ns"]
    assert 0.5 * accounted < sum(row["cpu_ns"] for row in programs.values()) < 1.02 * accounted


def test_text_keeps_what_stands_out(job):
    text = job.assay("report", "--view", "processes", "rec").stdout
    assert len(text.splitlines()) < 60 and "\033" not in text
    assert re.search(r"^ +300 .* echo$", text, re.M) and "more of 322 processes" in text
    parent, child = re.search(r"(.*)\./part 0 0.02 spawn-and-die.*\n(.*)\./part 90", text).groups()
    assert "signal 9" in parent and "MiB" in child and len(child) == len(parent) + 2
    whole = job.assay("report", "--view", "processes", "--limit", "0", "rec").stdout
    assert whole.count("/bin/echo 'word ") == 300 and " 399 400 " in whole
    assert "(fork) sh job.sh" in whole and "\033" not in whole


def test_limit_follows_the_metric(job):
    document = job.report("processes", "-n", "1", "--metric", "cpu")
    most = max(row["value"] or 0 for row in job.report("processes")["rows"])
    assert [row["value"] for row in document["rows"]] == [most] and document["omitted_rows"] == 321
