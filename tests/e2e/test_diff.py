"""`assay diff` on planted changes."""
import json
import math
from xml.etree import ElementTree

import pytest
from harness import PROGRAMS, line_of, notes
from planted import (ALLOCATED, ALLOCATIONS, CPU, HEAP_PEAK, MIB, MS, S, Enum, Job, code, exited,
                     plant_hostile, plant_job)

SOURCE = "views/listed.c"
RENAMED = {"path": "/opt/gone/app2", "build_id": "bb03" * 10}


def plant(work, name, values, peak_rss=10 * MIB, status=0, **run):
    """`values` is {metric: {stack: value}}. A CPU sample weighs 4 ms, unless `run` says else."""
    job = Job(work.path / name)
    file = job.collector(**run)
    file.program(peak_rss=peak_rss)
    for metric, stacks in values.items():
        file.flush(0, S, metric, stacks)
    file.end(S + 4 * MS * sum(values.get(CPU, {}).values()), exited(status))
    job.write()


def plant_cpu(work, name, **samples):
    plant(work, name, {CPU: {("main", function): count for function, count in samples.items()}})


def diff(work, *arguments, **options):
    return json.loads(work.assay("diff", "--json", *arguments, **options).stdout)


def changes(document, key="change", of="self"):
    return {row["name"]: row[of][key] for row in document["rows"] if row[of]["change"]}


@pytest.fixture(scope="module")
def pair(shared_work):
    plant(shared_work, "base", {CPU: {("main", "solve", "solve"): 1000, ("main", "steady"): 500,
                                      ("main", "old"): 100, ("main", "same"): 400}})
    plant(shared_work, "new", {CPU: {("main", "solve", "solve"): 1500, ("main", "steady"): 480,
                                     ("main", "fresh"): 5, ("main", "same"): 400}}, 15 * MIB)
    return shared_work


def test_text(pair):
    assert pair.assay("diff", "base", "new").stdout == """\
Base  base: ./app 'in put'
New   new: ./app 'in put'

                 Base       New     Change       %
Wall time      9.00 s    10.5 s    +1.54 s  +17.1%
Peak memory  10.0 MiB  15.0 MiB  +5.00 MiB  +50.0%
CPU time       8.00 s    9.54 s    +1.54 s  +19.2%

Self: base      New    Change         Total: base      New    Change         Function
    4.00 s   6.00 s   +2.00 s              4.00 s   6.00 s   +2.00 s         solve
    400 ms      0 s   -400 ms              400 ms      0 s   -400 ms         old (only in base)
    2.00 s   1.92 s  -80.0 ms  noise       2.00 s   1.92 s  -80.0 ms  noise  steady
       0 s  20.0 ms  +20.0 ms  noise          0 s  20.0 ms  +20.0 ms  noise  fresh (only in new)
       0 s      0 s         0              8.00 s   9.54 s   +1.54 s         main
"""


def test_json(pair):
    report = diff(pair, "base", "new")
    assert report["rows"][0]["self"] == {
        "base": 4 * S, "new": 6 * S, "change": 2 * S, "change_share": 0.5,
        "noise": 3 * math.isqrt(1000 + 1500) * 4 * MS, "within_noise": False}
    assert (report["rows"][-1]["name"], report["failed"]) == ("same", None)
    limited = diff(pair, "base", "new", "-n", 2)
    assert (len(limited["rows"]), limited["omitted_rows"]) == (2, 3)


@pytest.mark.parametrize("arguments, status, said", [
    ("base new --fail-above 19%", 3, "above 19%"),
    ("base new --fail-above 19.5%", 0, ""),
    ("new base --fail-above 0%", 0, ""),
    ("base base --fail-above 0%", 0, ""),
    ("new base --fail-above 1% --focus steady", 0, "within sampling noise"),
    ("base new --fail-above 40% --focus solve", 3, "+50.0%"),
    ("base new --fail-above 5% --focus misspelt", 1, "nothing to compare"),
    ("base new --fail-above 5% --metric off-cpu", 1, "not measured in BASE"),
    ("base new --fail-above 0.05", 2, "such as 5%"),
    ("base new --fail-above nan%", 2, "such as 5%"),
    ("base new --thread 7", 1, "base: no thread"),
    ("base", 2, "BASE NEW"),
])
def test_exit_status(pair, arguments, status, said):
    stderr = pair.assay("diff", *arguments.split(), status=status).stderr
    assert said in stderr and bool(said) == bool(stderr)


def test_flame_graph_of_a_failed_check(pair):
    pair.assay("diff", "base", "new", "--flamegraph", "diff.svg", "--fail-above", "5%", status=3)
    drawn = "".join(ElementTree.parse(pair.path / "diff.svg").getroot().itertext())
    assert "old" in drawn and "fresh" in drawn


def test_a_plain_rise_is_not_drowned_by_the_noise_of_the_rest(work):
    plant_cpu(work, "base", rest=400)
    plant_cpu(work, "new", rest=400, added=40)
    report = diff(work, "base", "new", "--fail-above", "5%", status=3)
    assert report["total"]["within_noise"] and report["failed"]


def test_what_was_not_measured_is_not_zero(pair):
    report = diff(pair, "base", "new", "--metric", "off-cpu")
    assert (report["total"]["base"], report["total"]["change"], report["rows"]) == (None, None, [])
    assert "not measured" in pair.assay("diff", "base", "new", "--metric", "off-cpu").stdout


def test_a_slow_rate_may_have_missed_what_a_fast_one_saw(work):
    plant_cpu(work, "base", rest=1000)
    plant(work, "new", {CPU: {("main", "rest"): 40000, ("main", "brief"): 40}},
          cpu_period_ns=MS // 10)
    assert changes(diff(work, "base", "new"), "within_noise") == {"brief": True}


@pytest.mark.parametrize("mode, metric, expected", [
    ("HEAP_SAMPLED", "heap-peak", {"small": True, "large": False, "doubled": False}),
    ("HEAP_SAMPLED", "allocations", {"small": True, "doubled": False}),
    ("HEAP_EXACT", "heap-peak", {"small": False, "large": False, "doubled": False}),
])
def test_heap_noise(work, mode, metric, expected):
    """Large blocks are always recorded, so a change in them is never noise."""
    for name, sizes in [("base", (100, 100, 100)), ("new", (105, 105, 200))]:
        size = dict(zip([("small",), ("large",), ("doubled",)], (n * MIB for n in sizes)))
        blocks = {**{stack: n // 64 for stack, n in size.items()}, ("large",): 1}
        plant(work, name, {HEAP_PEAK: size, ALLOCATED: size, ALLOCATIONS: blocks},
              heap_mode=Enum(mode))
    assert changes(diff(work, "base", "new", "--metric", metric), "within_noise") == expected


def test_notes_of_both_sides(work):
    plant_job(work.path / "ranks")
    plant(work, "failed", {HEAP_PEAK: {("main",): MIB}}, status=1)
    said = notes(diff(work, "ranks", "failed", "--metric", "heap-peak"))
    assert said["not-simultaneous"].startswith("BASE: ") and said["failed-run"].startswith("NEW: ")
    assert "2 in BASE and 1 in NEW" in said["different-processes"]


@pytest.mark.parametrize("by, expected", [
    ("function", {"f": 1, "g": 2, "step [omp region s.c:12]": 4, "app2+0x40": 8}),
    ("file", {"/new/a/util.c": 1, "/new/b/util.c": 2, "/new/s.c": 4, "[no source: app2]": 8}),
    ("module", {"app2": 15}),
])
def test_renamed_and_moved(work, by, expected):
    def stacks(folder, line, binary, **module):
        return [(code(frame, **module),) for frame in [
            ("f", f"{folder}/a/util.c", 1), ("g", f"{folder}/b/util.c", 1),
            (f"step [omp region s.c:{line}]", f"{folder}/s.c", line), (f"{binary}+0x40", None, 0)]]

    plant(work, "base", {CPU: dict.fromkeys(stacks("/old/src", 9, "app"), 100)})
    plant(work, "new",
          {CPU: dict(zip(stacks("/new", 12, "app2", module=RENAMED), (101, 102, 104, 108)))})
    assert changes(diff(work, "base", "new", "--by", by)) == {
        name: samples * 4 * MS for name, samples in expected.items()}


def test_lines_of_an_edited_program(work):
    text = (PROGRAMS / SOURCE).read_text()
    for name, source in [("base", text), ("new", "\n" * 7 + text.replace("20000", "20001"))]:
        (work.path / f"{name}-src").mkdir()
        path = work.path / f"{name}-src" / "listed.c"
        path.write_text(source)
        work.record(work.compile(path, name=f"{name}-app"), flags=["-q", "--heap", "exact"],
                    to=name)
    report = diff(work, "base", "new", "--by", "line", "--metric", "allocated",
                  "--fail-above", "0%", status=3)
    line = line_of(SOURCE, "in work")
    assert changes(report) == {f"work (listed.c:{line + 7})": 5}
    assert report["rows"][0]["base_name"] == f"work (listed.c:{line})"
    assert not any(row["only_in"] for row in report["rows"])


def test_timers(work):
    for name, inner in [("base", 100), ("new", 101)]:
        job = Job(work.path / name)
        file = job.collector()
        file.program()
        file.add(region={"id": 1, "name": "step"})
        file.add(region={"id": 2, "name": "solve", "parent": 1})
        file.add(timers={"from_ns": 0, "to_ns": S, "threads": [1, 1], "regions": [1, 2],
                         "calls": [1, 1], "ns": [(inner + 50) * MS, inner * MS], "open": [0, 0]})
        file.end(S)
        job.write()
    report = diff(work, "base", "new", "--metric", "timers")
    assert changes(report) == {"solve": MS}
    assert changes(report, "noise", of="total") == {"solve": 0, "step": 0}


def test_hostile_names_stay_text(work):
    plant_hostile(work.path / "base")
    plant_cpu(work, "new", other=1)
    text = work.assay("diff", "base", "new").stdout
    assert "\x1b" not in text and "new\\x0aline" in text
    assert "new\nline" in changes(diff(work, "base", "new"))


def test_imports(work):
    plant_cpu(work, "rec", solve=10)
    (work.path / "a.folded").write_text("main;solve 100\n")
    (work.path / "b.folded").write_text("main;solve 110\n")
    report = diff(work, "a.folded", "b.folded", "--fail-above", "5%", status=3)
    assert changes(report, "within_noise") == {"solve": None} and "noise-unknown" in notes(report)
    assert report["wall_ns"]["change"] is None
    assert "units cannot be compared" in work.assay("diff", "a.folded", "rec", status=1).stderr
    for name, cost in [("a.out", 100), ("b.out", 101)]:
        (work.path / name).write_text(f"# callgrind format\nevents: Ir\nfn=solve\n1 {cost}\n")
    assert changes(diff(work, "a.out", "b.out"), "noise") == {"solve": 0}
    assert "different-metrics" in notes(diff(work, "a.folded", "b.out"))
