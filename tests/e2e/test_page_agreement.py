"""The page agrees with the text, claims no more than was measured, and says what it cannot do."""
import json
import os
import random
import re
import shlex
import shutil

import pytest
from harness import ROOT
from planted import (
    ALLOCATED, ALLOCATIONS, CPU, HEAP_LIVE, HEAP_PEAK, MAIN, MIB, MS, S, SOLVE, WALK, Job, code,
    exited, plant_job, signalled,
)

pytest_plugins = ["page_fixtures"]

WAITS = 12


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    for name in ("recording", "syscalls", "check"):
        shutil.copytree(ROOT / "tests/recordings/version-1" / name, shared_work.path / name)
    return shared_work


def plant(job, name, fill, end=4 * S, **process):
    planted = Job(job.path / name)
    file = planted.collector()
    file.program(end_ns=end, ending=exited(0), **process)
    fill(file)
    file.end(end)
    planted.write()
    return name


def assert_same_costs(page, document, case=None, slack=8):
    """The command rounds each stack's part of a cut interval, and the page only their sum."""
    expected = {row["name"]: (row["self"], row["total"]) for row in document["rows"]}
    page.each("#content .more", "e.click()")
    shown = page.costs()
    for name in shown.keys() | expected.keys():
        assert shown.get(name, (0, 0)) == pytest.approx(expected.get(name, (0, 0)), abs=slack), case


@pytest.mark.parametrize("name, ranks, count, least_narrowed", [
    ("recording", ["", "0", "1", "0-1"], 24, 12), ("syscalls", [""], 4, 0)])
def test_random_ranges_ranks_and_metrics(job, show, name, ranks, count, least_narrowed):
    chance = random.Random(16)
    page = show(name, at="#view=functions")
    metrics = page.each("select[name=metric] option", "e.value")
    wall = job.report("summary", of=name)["wall_ns"] // 1000
    narrowed = 0
    for _ in range(count):
        metric, rank = chance.choice(metrics), chance.choice(ranks)
        start, end = (f"{us}us" for us in sorted(chance.sample(range(1, wall), 2)))
        page.follow(view="functions", metric=metric, rank=rank, to=end, **{"from": start})
        flags = ["--metric", metric, *(["--rank", rank] if rank else [])]
        if "Not narrowed to the range" not in page.text():
            flags += ["--time", f"{start}:{end}"]
            narrowed += 1
        document = job.report("flat", *flags, "--limit", "0", of=name)
        stacks = 2 * len(job.stacks("--metric", metric, of=name))
        assert_same_costs(page, document, flags, slack=stacks if "--time" in flags else 0)
    assert narrowed >= least_narrowed


def test_the_timeline_of_a_range(job, show):
    def readings(file):
        for second, memory in enumerate([10, 900, 20, 20, 20]):
            file.add(resources={"time_ns": second * S, "tree": {
                "memory": memory * MIB, "rss": memory * MIB, "user_ns": 0, "system_ns": second * S,
                "pss": 9 * MIB if second == 0 else None}})

    page = show(plant(job, "system", readings), at="#view=timeline&from=1&to=3")
    assert (page.figures()["CPU time"], page.figures()["Peak memory"]) == ("~2.00 s", "900 MiB")
    page.follow(view="timeline", to=2.9, **{"from": 2.1})
    assert (page.figures()["CPU time"], page.figures()["Peak memory"]) == ("~800 ms", "20.0 MiB")
    text = job.assay("report", "--time", "2.1s:2.9s", "system").stdout
    assert re.search("^CPU time +800 ms", text, re.MULTILINE)
    assert "up to 1.00 s apart" in page.text()
    page.follow(view="timeline", to=3, **{"from": 1.5})
    assert page.figures()["Peak memory"] == "900 MiB or less" and "20.0 MiB in it" in page.text()
    assert page.each(".plot .dots", "e.getAttribute('d').split('M').length - 1") == [1]


def test_times_are_read_as_the_command_line_reads_them(job, show):
    page = show("rec", at="#view=functions")
    for text in ("500ms", "0.05min", "00:00:01.5"):
        page.follow(view="functions", to=text)
        assert_same_costs(page, job.report("flat", "--time", f":{text}"), text)
    for text, said in [("3,5", "is not a time"), ("1 parsec", "is not a time"), ("0", "is empty")]:
        page.follow(view="functions", to=text)
        assert said in page.text() and page.each("[aria-invalid=true]", "e.name") == ["to"]
        assert_same_costs(page, job.report("flat"), text)


def test_a_filter_applies_or_the_page_says_that_it_does_not(job, show):
    def freed(file):
        file.flush(0, 4 * S, CPU, {(MAIN, SOLVE): 10})
        file.flush(0, S, HEAP_LIVE, {(MAIN, WALK): 8 * MIB})
        file.flush(0, S, HEAP_PEAK, {(MAIN, WALK): 8 * MIB})
        file.flush(2 * S, 3 * S, HEAP_LIVE, {(MAIN, WALK): 0})

    page = show(plant(job, "freed", freed), at="#view=functions&metric=heap-live&to=2")
    assert page.costs() == {"walk": (8 * MIB, 8 * MIB), "main": (0, 8 * MIB)}
    page.follow(view="functions", metric="off-cpu")
    assert "has no metric off-cpu" in page.text() and not page.costs()
    page = show("syscalls", at="#view=syscalls&from=1us")
    assert "Not narrowed to the range" in page.text()
    page = show("recording", at="#view=timers&rank=1&from=1ms")
    command = shlex.split(page.text(".remark .command"))
    assert json.loads(job.assay(*command[1:], "--json").stdout)["rank_count"] == 1
    page.follow(view="ranks", rank=7)
    assert "has no rank 7" in page.text()
    page.follow(view="ranks", thread=7)
    assert "no thread 7" in page.text()


def test_the_options_that_wrote_a_page_are_stated(show):
    assert not show("rec").each("#written-with")
    for page in (show("--focus", "solve", "--rank", "1", "rec", at="#view=flame"),
                 show("--focus", "solve", "--rank", "1", "rec", "rec", command="diff")):
        assert page.text("#written-with code") == "--rank 1 --focus solve"


def test_processes_have_the_texts_figures(job, show):
    def steps(file):
        file.flush(0, S, CPU, {(MAIN,): 1})
        reaped = {"inherited_rss": 50 * MIB, "usage": {"user_ns": MS, "max_rss": 50 * MIB}}
        for id, ending, more in [(2, signalled(13), {"peak_rss": 3 * MIB}), (3, exited(2), {})]:
            file.program(id=id, pid=100 + id, parent=1, start_ns=id, end_ns=S, ending=ending,
                         command=["step", str(id)], **reaped, **more)

    page = show(plant(job, "script", steps, peak_rss=60 * MIB, user_ns=S), at="#view=processes")
    assert [row[3:5] for row in page.rows("#processes")] == [
        ["1.00 s", "60.0 MiB"], ["1.00 ms", ">3.00 MiB"], ["1.00 ms", "<50.0 MiB"]]
    assert page.each("#processes .bad") == ["exit status 2"]
    assert page.rows("#programs")[1][:3] == ["step", "2", "1"]
    page.click("#programs a", "step")
    page.click("#processes th button", "Ended")
    assert [row[0] for row in page.rows("#processes")] == ["step 3", "step 2"]


def test_threads_have_the_time_off_a_core_too(job, show):
    def threads(file):
        file.add(thread={"id": 2, "image": 1, "tid": 101, "name": "worker"})
        file.flush(0, 4 * S, CPU, {(MAIN, SOLVE): 1000})
        file.flush(0, 4 * S, CPU, {(MAIN, SOLVE): 750}, thread=2)
        file.flush(0, 4 * S, WAITS, {(MAIN, WALK, "[I/O]"): S}, thread=2)

    page = show(plant(job, "threads", threads), at="#view=ranks")
    (rank,) = job.report("ranks", of="threads")["rows"]
    assert page.values("#times") == {"100 app": [4 * S, 0], "101 worker": [3 * S, rank["io_ns"]]}
    assert rank["io_ns"] == S
    page.type("to", "2")
    assert "time off a core, which this table leaves out" in page.text()


def test_one_ranks_mpi_calls(job, show):
    planted, mpi = Job(job.path / "mpi"), {"path": "/opt/gone/libmpi.so.40", "build_id": "ee" * 20}
    for rank, call in enumerate(["PMPI_Send", "PMPI_Recv"]):
        file = planted.collector(rank=rank, rank_count=2)
        file.program(end_ns=4 * S)
        stack = (MAIN, code((call, None, 0), module=mpi))
        file.flush(0, 4 * S, CPU, {(MAIN, SOLVE): 500, stack: 250})
        file.flush(0, 4 * S, WAITS, {(*stack, "[sleep]"): rank * S})
        file.end(4 * S)
    planted.write()
    page = show("mpi", at="#view=ranks&rank=1")
    (call,) = job.report("ranks", "--rank", "1", of="mpi")["mpi_calls"]
    assert page.values("#chosen-calls") == {"MPI_Recv": [2 * S]}
    assert (call["call"], call["mean_ns"]) == ("MPI_Recv", 2 * S)


def test_a_timers_link_leads_to_that_row_alone(job, show):
    def regions(file):
        for id, name, parent in [(1, "a", None), (2, "solve", 1), (3, "b", None), (4, "solve", 3)]:
            file.add(region={"id": id, "name": name, "parent": parent})
        file.add(timers={"to_ns": S, "threads": [1] * 4, "regions": [1, 2, 3, 4], "calls": [1] * 4,
                         "ns": [100 * MS] * 2 + [400 * MS] * 2, "open": [0] * 4})
        for region, samples in [(2, 25), (4, 100)]:
            file.flush(0, S, CPU, {(MAIN, SOLVE): samples})
            file.records[-1]["flush"]["values"]["context"] = region

    page = show(plant(job, "twice", regions), at="#view=timers")
    cpu = next(row[-1] for row in page.rows("#timers") if row[0] == "solve")
    page.click("#timers a", "solve")
    assert page.text("#total") == cpu and cpu in ("100 ms", "400 ms")
    page.pick("region", "solve")
    assert page.text("#total") == "500 ms"


def test_the_overview_is_no_false_all_clear(job, show):
    page = show("check")
    assert page.each("#ended.bad") and page.text("#ended").startswith("The check found")
    page = show(plant(job, "small", lambda file: file.flush(0, S, CPU, {(MAIN,): 1})))
    assert page.each("#ended.good") and page.figures()["Heap peak"] == "not measured"
    assert "too little was allocated for sampling to see it" in page.text()


def test_noise_in_a_sampled_heap_stays_grey(job, show):
    def small_blocks(file, noisy, grown):
        for metric in (HEAP_PEAK, ALLOCATED, ALLOCATIONS):
            unit = 1000 if metric == ALLOCATIONS else MIB
            file.flush(0, S, metric, {("noisy",): noisy * unit, ("grown",): grown * unit})

    plant(job, "before", lambda file: small_blocks(file, 4000, 1))
    plant(job, "after", lambda file: small_blocks(file, 3940, 41))
    page = show("--metric", "heap-peak", "before", "after", command="diff", at="#view=flame")
    for order in ("Callers first", "Inverted"):
        page.click(".switcher button", order)
        assert [name for _, name, _ in page.boxes(".same")] == ["all", "noisy"]
        assert [name for _, name, _ in page.boxes(".more5")] == ["grown"]


def test_an_operator_is_found_by_its_name(job, show):
    names = ["operator()", "operator--", "operator[]", "operator*", "operator||", "operator+"]
    (job.path / "operators").write_text("".join(f"main;A::{name} 1\n" for name in names))
    page = show("operators", at="#view=functions&function=main")
    page.type("search", names[0])
    assert page.text("#detail h2") == "A::operator()"
    for text, found in [*((name, [name]) for name in names), ("operator()|--", names[:2])]:
        page.follow(view="functions", search=text)
        assert sorted(page.costs()) == [f"A::{name}" for name in found]


def test_a_crash_folds_recursion_and_says_why_it_has_no_source(job, show):
    def overflow(file):
        file.add(crash={"thread": 1, "signal": 11, "time_ns": S,
                        "stack": file.stack((MAIN, *[WALK] * 50))})

    page = show(plant(job, "overflow", overflow), at="#view=crashes")
    assert page.each(".backtrace .routine") == ["walk", "main"]
    assert "that frame 49 more times" in page.text()
    assert "that frame 49 more times" in job.assay("report", "--view", "crash", "overflow").stdout
    assert page.each(".backtrace .remark") == ["No source: No such file or directory."] * 2


def test_the_source_opens_at_its_hottest_line(job, show, browser):
    path = job.path / "long.c"
    path.write_text("step();\n" * 200)
    os.utime(path, (0, 0))
    lines = {(MAIN, code(("long", str(path), line))): line for line in range(1, 200, 10)}
    page = show(plant(job, "long", lambda file: file.flush(0, S, CPU, lines)))
    for width in (1280, 700):
        browser.resize(width, 800)
        page.follow(view="functions")
        page.click("#functions a", "long")
        ((line, bottom),) = page.each(
            ".hottest", "[e.cells[3].textContent, e.getBoundingClientRect().bottom]")
        assert line == "191" and 0 < bottom <= 800


def test_no_click_is_lost_and_back_keeps_the_theme_and_the_place(show, browser):
    page = show("rec", at="#view=functions&theme=light")
    page.click("input[name=rank]")
    browser.press("1")
    page.click("#functions a", "main")
    assert (page.state()["rank"], page.state()["function"]) == ("1", "main")
    page.go("Timeline")
    browser.resize(1280, 400)
    browser.evaluate("scrollTo(0, 150)")
    page.follow(**{**page.state(), "view": "flame"})
    page.click("#theme")
    page.back()
    assert page.each("html", "[e.dataset.theme, scrollY]") == [["dark", 150]]
