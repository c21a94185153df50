"""The web page, in a browser. Its figures must be those of --json."""
import json
import os
import random
import re
import shutil

import pytest
import regions
from harness import PROGRAMS, line_of
from planted import (
    ALLOCATED, CPU, HEAP_PEAK, HOSTILE, MAIN, MIB, MS, S, SOLVE, WALK, Job, code, plant_hostile,
    plant_job,
)

pytest_plugins = ["page_fixtures"]

MARKUP = "</script><img src=x onerror=alert(1)><!--<script>"
PAIRS = """# callgrind format
events: Ir
fl=a.c
fn=main
1 10
cfn=solve
calls=3 5
2 90
fn=solve
5 90
"""


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    return shared_work


def flat(work, *flags, of="rec"):
    return {row["name"]: (row["self"], row["total"])
            for row in work.report("flat", *flags, of=of)["rows"] if row["total"]}


def assert_close(shown, expected):
    """The command rounds each part of a cut interval, and the page only their sum."""
    assert shown.keys() == expected.keys()
    for name, costs in expected.items():
        assert shown[name] == pytest.approx(costs, abs=8), name


def time_of(page):
    state = page.state()
    return f"{state.get('from', 0)}s:" + (f"{state['to']}s" if "to" in state else "")


def test_the_overview_has_the_summary(job, show):
    page = show("rec")
    assert page.sections() == [
        "Overview", "Timeline", "Flame graph", "Functions", "Ranks", "Processes"]
    text = job.assay("report", "rec").stdout
    assert "rank 1: signal 9" in page.text("#ended").lower()
    for name in ("Wall time", "CPU time", "Peak memory"):
        assert re.search(rf"^{name} +{re.escape(page.figures()[name])}", text, re.MULTILINE)
    assert "the same note in each rank" in page.text("#notes")


def test_the_overview_names_the_batch_job(job, show):
    job.record("true", to="batch", env={"SLURM_JOB_ID": "12", "SLURM_JOB_USER": "ada",
                                        "SLURM_JOB_NAME": "<b>melt"})
    assert "job 12 (<b>melt) of ada" in show("batch").text(".heading")


def test_findings_lead_to_their_evidence(job, show):
    planted = Job(job.path / "hot")
    file = planted.collector()
    file.program(end_ns=10 * S, user_ns=10 * S, system_ns=0)
    file.flush(0, 10 * S, CPU, {(MAIN, SOLVE): 2400, (MAIN, WALK): 100}, total=10 * S)
    file.end(10 * S, usage={"user_ns": 10 * S, "system_ns": 0})
    planted.write()
    findings = job.report("summary", of="hot")["findings"]
    page = show("hot")
    assert page.each(".finding h3") == [finding["title"] for finding in findings]
    page.click(".finding .evidence")
    assert page.text("#detail h2") == findings[0]["function"] == "solve"


def test_every_metric_and_filter_agrees_with_json(job, show):
    page = show("rec", at="#view=functions")
    metrics = page.each("select[name=metric] option", "e.value")
    assert metrics[:5] == ["cpu", "heap-peak", "heap-live", "allocated", "allocations"]
    for metric in metrics[::-1]:
        page.pick("metric", metric)
        assert page.costs() == flat(job, "--metric", metric)
    text = job.assay("report", "--view", "flat", "rec").stdout
    for name, *figures, _ in page.rows("#functions"):
        assert re.search(" +".join(map(re.escape, figures)) + f" .*{re.escape(name)}$", text, re.M)
    page.type("rank", "1")
    assert page.costs() == flat(job, "--rank", "1")
    page.pick("thread", "worker")
    assert page.costs() == flat(job, "--thread", "worker")
    page.type("rank", "0")
    assert "No thread matches" in page.text()
    page.click("#clear")
    assert page.costs() == flat(job)


@pytest.mark.parametrize("ends", [(0.1, 0.27), (0.45, 0.25), (0.5, 0.7), (0.65, 1.01)])
def test_a_dragged_range_narrows_flows_and_levels(job, show, ends):
    page = show("rec", at="#view=timeline")
    page.drag(*ends)
    assert float(page.state()["from"]) == pytest.approx(5 * min(ends), abs=0.02)
    peak = job.report("summary", "--time", time_of(page))["peak_memory"]
    assert float(page.figures()["Peak memory"].split()[0]) == peak / MIB
    page.go("Functions")
    assert "count in proportion" in page.text()
    for metric in ("heap-peak", "heap-live", "allocated", "cpu"):
        page.pick("metric", metric)
        assert_close(page.costs(), flat(job, "--metric", metric, "--time", time_of(page)))
    rows = job.report("processes", "--time", time_of(page))["rows"]
    page.go("Ranks")
    assert [row[0] for row in page.values("#times").values()] == pytest.approx(
        [row["value"] for row in rows], abs=8)


def test_options_choose_what_the_page_holds(job, show):
    flags = ["--rank", "0", "--time", "1s:3s", "--hide", "dot", "--ignore", "cut", "--by", "line"]
    page = show(*flags, "rec", at="#view=functions")
    assert page.costs() == flat(job, *flags)
    assert "Processes" not in page.sections()
    page.drag(0.25, 0.75)
    assert_close(page.costs(), flat(job, *flags, "--time", time_of(page)))


def test_flame_graph(job, show, browser):
    page = show("rec", at="#view=flame")
    tree = job.report("tree")["rows"]
    whole = sorted([(0, "all", 6 * S), *((r["depth"] + 1, r["name"], r["total"]) for r in tree)])
    assert sorted(page.boxes()) == whole
    assert page.place_of("#flame button", "main")[2] == pytest.approx(
        0.9 * page.place_of("#flame")[2], abs=1)
    page.click("#flame button", "walk")
    assert page.place_of("#flame button", "walk")[2] == page.place_of("#flame")[2]
    assert "solve" not in [name for _, name, _ in page.boxes()]
    browser.press("Escape", "/", *"^walk|dot")
    assert sorted(page.boxes()) == whole
    assert {name for _, name, _ in page.boxes(".match")} == {"walk", "dot"}
    assert page.text("#matched") == "Matched: 3.90 s (65.0%)"
    page.click(".switcher button", "Inverted")
    assert {name: value for row, name, value in page.boxes() if row == 1} == {
        name: own for name, (own, _) in flat(job).items() if own}


def test_keys_reach_what_the_flame_graph_does_not_draw(job, show, browser):
    narrow = "".join(f"main;many;tiny{i} 1\n" for i in range(1000))
    (job.path / "narrow").write_text(f"{narrow}main;solve;kernel 9000\n")
    page = show("narrow", at="#view=flame&search=tiny7$")
    assert page.each("#flame .rest.match", "e.offsetTop / 20") == [3]
    page.click("#flame button", "all")
    browser.press("ArrowDown", "ArrowDown", "ArrowRight")
    assert page.each(":focus") == ["many"] and "zoom" not in page.state()
    browser.press("n")
    assert page.each(":focus") == ["tiny7"]
    assert [name for _, name, _ in page.boxes()] == ["all", "main", "many", "tiny7"]
    browser.press("ArrowUp", "Enter")
    assert page.each(":focus") == ["many"] and "1,000 (10.0%) on this path" in page.text()


def test_callers_callees_and_sorting(job, show):
    page = show("rec", at="#view=functions")
    page.click("#functions a", "walk")
    (walk,) = job.report("callers", "--focus", "^walk$")["functions"]
    for side in ("callers", "callees"):
        assert {name: row[0] for name, row in page.values(f"#{side}").items()} == {
            row["name"]: row["value"] for row in walk[side]}
    page.click("#callers a", "main")
    assert page.text("#detail h2") == "main"
    page.click("#functions th button", "Total")
    totals = [total for _, total in page.costs().values()]
    assert totals == sorted(totals, reverse=True)
    page.click("#functions th button", "Total")
    assert [total for _, total in page.costs().values()] == sorted(totals)
    page.click("#functions th button", "Function")
    assert list(page.costs()) == sorted(flat(job))
    page.type("search", "[cut]")
    assert list(page.costs()) == ["[cut]"]


def test_keyboard_fragment_and_theme(job, show, browser):
    page = show("rec")
    browser.press("3")
    for _ in range(30):
        browser.press("Tab")
        if page.each(".plot:focus"):
            break
    browser.press(*["ArrowLeft"] * 8)
    browser.press(*["ArrowRight"] * 8, shift=True)
    assert page.state() == {"view": "flame", "from": "1", "to": "4"}
    browser.press("Tab", "Tab", "Tab", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert page.each(":focus") == ["walk"] and "zoom" in page.state()
    light = page.each("html", "getComputedStyle(e).backgroundColor")
    page.click("#theme")
    dark = page.each("html", "getComputedStyle(e).backgroundColor")
    again = show("rec", at=browser.evaluate("location.hash"))
    assert again.each("html", "getComputedStyle(e).backgroundColor") == dark != light
    assert again.boxes()[2] == (2, "walk", 1900 * MS)
    again.go("Ranks")
    again.click(".band")
    assert again.state()["rank"] == "0"
    again.back()
    assert "rank" not in again.state() and list(again.values("#times")) == ["rank 0", "rank 1"]


def test_a_real_crash_and_its_source(job, show):
    source = "parallel/crashes.cpp"
    shutil.copy(PROGRAMS / source, job.path)
    program = job.compile(source, f"-fdebug-prefix-map={(PROGRAMS / source).parent}={job.path}")
    job.record(program, "null_store", to="crash", status=-11)
    (crash,) = job.report("crash", of="crash")["crashes"]
    assert crash["frames"][0]["line"] == line_of(source, "store")
    page = show("crash")
    page.click(".finding.crash .evidence")
    assert page.each(".backtrace .routine") == [frame["function"] for frame in crash["frames"]]
    assert "a null pointer" in page.text() and "value=-7" in page.text()
    assert crash["frames"][0]["source"] in page.text()
    assert "*cell = " not in show("--no-source", "crash").path.read_text()


def test_annotated_source(job, show):
    path = job.path / "sum.c"
    path.write_text(f"int sum(void)\n{{\n    hot(); // {MARKUP}\n    cold();\n}}\n" + "\n" * 9 +
                    "int secret;\n")
    os.utime(path, (0, 0))
    planted = Job(job.path / "lines")
    file = planted.collector()
    file.program(end_ns=2 * S)
    hot, cold = (code(("sum", str(path), line)) for line in (3, 4))
    file.flush(0, S, CPU, {(MAIN, hot): 3, (MAIN, cold, WALK): 1}, total=S)
    file.flush(S, 2 * S, CPU, {(MAIN, cold): 1}, total=S // 2)
    file.end(2 * S)
    planted.write()

    def costs(*flags):
        listed = job.report("source", *flags, of="lines")["functions"]
        (own,) = [function for function in listed if function["name"] == "sum"]
        return [[line["self"], line["total"], line["text"]]
                for line in own["files"][0]["lines"] if line["total"]]

    def shown():
        return [row for row in page.each(".source tbody tr", """[+e.cells[0].dataset.value,
            +e.cells[1].dataset.value, e.cells[4].textContent]""") if row[1]]

    page = show("lines", at="#view=functions&function=sum")
    assert shown() == costs() and MARKUP in shown()[0][2]
    assert "secret" not in page.path.read_text()
    page.type("from", "1")
    assert shown() == costs("--time", "1s:")
    page = show("--no-source", "lines", at="#view=functions&function=sum")
    assert shown() == [[own, total, ""] for own, total, _ in costs()]
    assert "cold()" not in page.path.read_text()
    path.touch()
    page = show("lines", at="#view=functions&function=sum")
    assert "No text: Newer than the run" in page.text() and "cold()" not in page.path.read_text()
    assert {text for _, _, text in shown()} == {""}


def test_timers_regions_and_marks_of_a_real_run(job, show):
    job.record(regions.build(job, "phases.c", name="phased"), to="phases")
    page = show("phases", at="#view=timers")
    timers = job.report("timers", of="phases")["timers"]
    assert {name: (row[0], row[3]) for name, row in page.values("#timers").items()} == {
        timer["name"]: (timer["wall_ns"], timer["calls"]) for timer in timers}
    page.click(".fold")
    assert list(page.values("#timers")) == ["step"]
    page.click("#timers a", "step")
    page.go("Functions")
    assert page.costs() == flat(job, "--region", "step", of="phases")
    page.pick("region", "solve")
    assert page.costs() == flat(job, "--region", "solve", of="phases")
    page.pick("metric", "timers")
    page.drag(0.2, 0.6)
    assert "Not narrowed to the range" in page.text()
    page.go("Timeline")
    assert page.each(".pin") == ["ready"] and list(page.values("#marks")) == ["ready"]
    page = show("--region", "solve", "phases")
    assert "Timeline" not in page.sections() and "no timeline" in page.text("#notes")
    flags = ["--by", "region", "--metric", "timers"]
    page = show(*flags, "phases", at="#view=functions&function=solve")
    assert page.costs() == flat(job, *flags, of="phases")
    assert page.each("#callers th")[0] == "Within" and list(page.values("#callers")) == ["step"]


def test_markup_stays_text(job, show):
    planted = Job(job.path / "markup")
    for rank in range(2):
        file = planted.collector(command=[MARKUP], host=MARKUP, rank=rank, rank_count=2)
        file.program(command=[MARKUP], end_ns=S)
        file.add(thread={"id": 1, "image": 1, "tid": 100, "name": MARKUP})
        for metric in (CPU, HEAP_PEAK):
            file.flush(0, S, metric, {(MAIN, code((MARKUP.replace("(1)", ""), MARKUP, 1))): 200})
        file.add(note={"code": "markup", "text": MARKUP})
        file.end(S)
    planted.write()
    plant_hostile(job.path / "hostile")
    for page in (show("markup"), show("rec", "markup", command="diff")):
        for section in page.sections():
            page.go(section)
            assert not page.each("img, main script")
            assert "<img src=x" in page.text() or section == "Timeline"
    page = show("hostile", at="#view=functions&function=%3Cimg%3E&rank=x&from=y&zoom=z&metric=no")
    page.click("#clear")
    assert {"a;b", HOSTILE[1], r"new\x0aline", r"bad\xff"} < set(page.costs())
    assert page.browser.evaluate("document.body.scrollWidth <= innerWidth")


def test_the_policy_refuses_requests_and_scripts(show, browser):
    show("rec")
    refused = browser.evaluate("""new Promise((done) => {
        onsecuritypolicyviolation = (event) => done(event.effectiveDirective);
        new Image().src = "beside.png";
    })""")
    assert refused == "img-src"
    browser.settle()
    browser.errors, browser.requests = [], []


def test_imports_and_bare_pairs(job, show):
    (job.path / "folded").write_text("main;solve 30\nmain;load;read 10\n")
    page = show("folded", at="#view=functions")
    assert page.sections() == ["Overview", "Flame graph", "Functions"]
    assert page.costs() == flat(job, of="folded")
    (job.path / "pairs").write_text(PAIRS)
    page = show("pairs", at="#view=functions&function=main")
    assert page.sections() == ["Overview", "Functions"]
    assert page.costs() == flat(job, of="pairs") == {"solve": (90, 90), "main": (10, 100)}
    assert page.rows("#callees") == [["solve", "3", "90", "90.0%"]]
    assert [row[:2] for row in page.rows(".source")] == [["10", "10"], ["", "90"]]


def test_counted_calls_stand_beside_the_time(job, show):
    program = job.compile("calls/graph.c", "-finstrument-functions")
    job.record(program, 60000000, flags=["-q", "--calls"], to="counted")
    page = show("counted", at="#view=functions&function=main")
    assert page.values("#functions")["spin"][-1] == 3
    assert {row[0]: row[1] for row in page.rows("#callees") if row[1].strip("–-")} == {
        "spin": "3", "twice": "1,007", "ping": "1", "fibonacci": "1"}


def test_system_calls_by_name_and_file(job, show):
    job.record("sh", "-c", "printf 12345 >'<b>.txt'; ! cd absent",
               flags=["-q", "--syscalls=write,chdir"], to="traced")
    page = show("traced", at="#view=syscalls")
    assert "ENOENT" in next(row for row in page.rows("#syscalls") if row[0] == "chdir")
    assert next(row for row in page.rows("#files") if row[0].endswith("/<b>.txt"))[-1] == "5 B"


@pytest.fixture(scope="module")
def labelled(job):
    job.record("sh", "-c", "printf 1 >'<b>.txt'; printf 2 >>'<b>.txt'; cd absent || ! cd /dev/null",
               flags=["-q", "--syscalls=write,chdir"], to="labelled")
    return ["--metric", "syscalls", "labelled"]


def test_labels_have_tables_beside_the_functions(job, show, labelled):
    page = show(*labelled, at="#view=functions")
    for label in ("path", "errno"):
        assert {name: row[0] for name, row in page.values(f"#label-{label}").items()} == {
            name: own for name, (own, _) in flat(job, *labelled[:2], "--by", label,
                                                 of="labelled").items()}
    assert page.values("#label-path")[f"{job.path}/<b>.txt"][0] == 2
    assert set(page.values("#label-errno")) == {"[none]", "ENOENT", "ENOTDIR"}
    assert "do not narrow" not in page.text()
    page.type("search", "chdir")
    assert page.text().count("The filters do not narrow this table.") == 2
    page = show(*labelled, at="#view=functions&region=solve")
    assert "it is not kept by region" in page.text()
    assert not show("rec", at="#view=functions").each("[id^=label-]")


def test_a_page_by_label_and_of_one_label(job, show, labelled):
    page = show("--by", "path", *labelled, at="#view=functions")
    assert "By path" in page.sections() and "Functions" not in page.sections()
    assert page.each("#functions th")[0] == "Path"
    assert page.costs()[f"{job.path}/<b>.txt"] == (2, 2)
    assert page.each("[id^=label-]", "e.id") == ["label-errno"]
    page = show("--label", "errno=ENOENT", *labelled, at="#view=functions")
    assert page.rows("#label-errno") == [["ENOENT", page.text("#total"), "100.0%"]]
    assert "[chdir]" in page.costs() and "[write]" not in page.costs()


def test_a_prmon_file_has_its_timeline(job, show):
    (job.path / "prmon.txt").write_text(
        "wtime\tpss\tutime\tstime\n0\t1024\t0\t0\n10\t4096\t15\t1\n20\t2048\t28\t2\n")
    page = show("prmon.txt")
    assert page.sections() == ["Overview", "Timeline"]
    figures = {"Wall time": "20.0 s", "CPU time": "30.0 s", "Peak memory": "4.00 MiB"}
    assert page.figures() == figures
    assert len(page.each(".plot")) == 1 and "Nothing stands out" not in page.text()
    assert "not measured" not in page.text()
    page.go("Timeline")
    assert page.figures() == {**figures, "Read": "not measured", "Written": "not measured"}
    assert len(page.each(".plot")) == 2


def test_a_comparison(job, show):
    (job.path / "before").write_text("main;solve 300\nmain;old 100\n")
    (job.path / "after").write_text("main;solve 900\nmain;fresh 50\n")
    rows = json.loads(job.assay("diff", "--json", "before", "after").stdout)["rows"]
    page = show("before", "after", command="diff")
    assert list(page.figures().values()) == ["+550 (+137.5%)"]
    page.go("Functions")
    assert list(page.values("#changes").items()) == [
        (row["name"], [*(row["self"][key] for key in ("base", "new", "change")),
                       row["total"]["change"]]) for row in rows]
    page.go("Flame graph")
    assert page.boxes(".gone") == [(2, "old", 100)] and page.boxes(".new") == [(2, "fresh", 50)]
    assert page.boxes(".more5")[-1] == (2, "solve", 900)


def test_a_large_job_is_pruned_and_its_totals_stay(job, show):
    """Each flush of a long run is an interval, until they are too many."""
    planted, chance = Job(job.path / "large"), random.Random(1)
    stacks = [(MAIN, f"outer{i // 40}", f"inner{i % 40}") for i in range(1800)]
    for rank in range(2):
        file = planted.collector(rank=rank, rank_count=2)
        file.program(end_ns=200 * S)
        for second in range(200):
            chosen = chance.sample(stacks, 1200) if second % 2 else stacks[:1]
            file.flush(second * S, (second + 1) * S, CPU, dict.fromkeys(chosen[:1000], 1))
            file.flush(second * S, (second + 1) * S, ALLOCATED, dict.fromkeys(chosen, 1 + rank))
        file.end(200 * S)
    planted.write()
    page = show("large")
    assert "call paths of allocated are joined as [pruned]" in page.text("#notes")
    page.go("Functions")
    page.pick("metric", "allocated")
    assert page.costs().items() <= flat(job, "--metric", "allocated", of="large").items()
    page.go("Flame graph")
    page.type("rank", "1")
    page.type("from", "100")
    flags = ["--metric", "allocated", "--rank", "1", "--time", "100s:"]
    assert page.boxes()[0] == (0, "all", job.report("flat", *flags, of="large")["total"])
    assert page.boxes(".pruned") and "joined as [pruned]" in page.text()


@pytest.mark.parametrize("arguments, status, said", [
    (["report", "--html", "rec"], 2, "takes the page's name"),
    (["report", "--html", "a.html", "--json", "rec"], 2, "drop --json"),
    (["report", "--no-source", "rec"], 2, "add --html"),
    (["report", "--html", "nowhere/a.html", "rec"], 1, "nowhere/a.html"),
    (["diff", "--html", "-", "rec", "rec"], 2, "needs a file"),
])
def test_mistakes(job, arguments, status, said):
    (line,) = job.assay(*arguments, status=status).stderr.splitlines()
    assert said in line


def test_the_colours_are_those_of_the_svg(job, show):
    job.assay("export", "--format", "flamegraph", "-o", "one.svg", "rec")
    job.assay("diff", "rec", "rec", "--flamegraph", "two.svg")
    text = (job.path / "one.svg").read_text() + (job.path / "two.svg").read_text()
    colours = dict(re.findall(r"^\.(?!root)(\w+) rect{fill:(#\w+)}", text, re.MULTILINE))
    assert {"user", "system", "marker", "less1", "same", "more5"} <= set(colours)
    page = show("rec", at="#theme=light")
    for name, colour in colours.items():
        assert page.each("html", f"getComputedStyle(e).getPropertyValue('--{name}')") == [colour]
