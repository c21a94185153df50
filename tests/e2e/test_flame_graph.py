"""Flame graphs, as XML and in a browser."""
import re
from xml.etree import ElementTree

import pytest
from planted import APP, CPU, HOSTILE, Job, S, code, plant_hostile, plant_job
from web_page import WebPage

pytest_plugins = ["page_fixtures"]

SVG = {"": "http://www.w3.org/2000/svg"}
MARGIN, SPAN, HEAD, ROW = 12, 1176, 100, 18
BOXES = """[...document.querySelectorAll("#boxes g")].map((group) => [
    group.firstChild.textContent, group.getAttribute("class"),
    ...["x", "y", "width"].map((key) => +group.children[1].getAttribute(key)),
    group.children[2]?.textContent ?? null])"""


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    plant_hostile(shared_work.path / "hostile")
    return shared_work


class Picture:
    def __init__(self, path):
        self.path = path
        self.root = ElementTree.parse(path).getroot()
        self.boxes = [
            [group[0].text, group.get("class"),
             *(float(group[1].get(key)) for key in ("x", "y", "width")),
             group.findtext("text", None, SVG)]
            for group in self.root.find("g[@id='boxes']", SVG)]

    def text(self, id):
        return " ".join("".join(self.root.find(f".//*[@id='{id}']").itertext()).split())

    def layout(self, whole):
        """(row, start, width, classes, title), in units of which the root has `whole`."""
        return [((y - HEAD) / ROW, round((x - MARGIN) / SPAN * whole),
                 round((width + 1) / SPAN * whole), classes, title)
                for title, classes, x, y, width, _ in self.boxes]


def draw(work, source, *flags):
    work.assay("export", "--format", "flamegraph", "-o", f"{source}.svg", *flags, source)
    return Picture(work.path / f"{source}.svg")


def draw_folded(work, name, text):
    (work.path / name).write_text(text)
    return draw(work, name)


def test_boxes_have_the_planted_widths(job):
    picture = draw(job, "rec")
    assert picture.text("title") == "./app 'in put'"
    assert picture.text("subtitle") == "CPU time: 6.00 s in 1,000 samples, over 2 processes"
    assert picture.text("legend") == "your code system [marker] inlined not drawn"
    assert picture.layout(60) == [
        (0, 0, 60, "root", "all (6.00 s, 100.0%)"),
        (1, 0, 54, "user", "main (5.40 s, 90.0%, in app)"),
        (2, 0, 35, "user", "solve (3.50 s, 58.3%, self 2.00 s, in app)"),
        (3, 0, 15, "user inlined", "dot (1.50 s, 25.0%, self 1.50 s, inlined, in app)"),
        (2, 35, 19, "user", "walk (1.90 s, 31.7%, in app)"),
        (3, 35, 15, "user", "walk (1.50 s, 25.0%, in app)"),
        (4, 35, 15, "user", "walk (1.50 s, 25.0%, self 1.50 s, in app)"),
        (3, 50, 4, "system", "memcpy (400 ms, 6.7%, self 400 ms, in libc.so.6)"),
        (1, 54, 5, "user", "start_thread (500 ms, 8.3%, in app)"),
        (2, 54, 5, "user", "solve (500 ms, 8.3%, in app)"),
        (3, 54, 5, "user inlined", "dot (500 ms, 8.3%, self 500 ms, inlined, in app)"),
        (1, 59, 1, "marker", "[cut] (100 ms, 1.7%)"),
        (2, 59, 1, "system", "memcpy (100 ms, 1.7%, self 100 ms, in libc.so.6)"),
    ]


def test_filters_and_caveats_are_in_the_picture(job):
    picture = draw(job, "rec", "--metric", "heap-peak", "--focus", "load")
    assert picture.text("subtitle").endswith("with --focus load")
    assert "not simultaneous" in picture.text("notes")
    assert "nothing to draw" in draw(job, "rec", "--focus", "absent").text("status")


@pytest.fixture(scope="module")
def vast(job):
    narrow = "".join(f"main;many;tiny{i} 1\n" for i in range(2000))
    deep = ";".join(f"deep{i}" for i in range(300))
    return draw_folded(job, "vast", f"{narrow}main;{deep} 8000\n")


def test_what_is_not_drawn_is_said(vast):
    assert vast.text("status") == "2,302 call paths, 2,000 too narrow to draw, 46 too deep to draw"
    assert [box[:3] for box in vast.layout(10) if box[3] == "rest"] == [(256, 0, 8), (3, 8, 2)]


@pytest.fixture(scope="module")
def difference(job):
    (job.path / "base").write_text("main;same 20\nmain;slower 10\nmain;faster 30\nmain;old 10\n")
    (job.path / "new").write_text("main;same 20\nmain;slower 50\nmain;faster 20\nmain;fresh 5\n")
    job.assay("diff", "base", "new", "--flamegraph", "diff.svg")
    return Picture(job.path / "diff.svg")


def test_difference_keeps_what_is_gone(difference):
    assert "+25, from 70 to 95" in difference.text("subtitle")
    assert difference.layout(115)[2:] == [
        (2, 0, 50, "more5", "slower (+40, from 10 to 50, self +40)"),
        (2, 50, 30, "less3", "faster (-10, from 30 to 20, self -10)"),
        (2, 80, 20, "same", "same (no change, from 20 to 20)"),
        (2, 100, 10, "less3 gone", "old (-10, gone, self -10)"),
        (2, 110, 5, "more2 new", "fresh (+5, new, self +5)"),
    ]
    style = difference.root.find("style", SVG).text
    shades = re.findall(r"\.(more|less)\d rect{fill:#(..)..(..)}", style)
    assert {(way, red > blue) for way, red, blue in shades} == {("more", True), ("less", False)}


def test_difference_leaves_noise_grey(work):
    for name, (noisy, grown) in {"old": (10000, 10), "new": (9800, 110)}.items():
        job = Job(work.path / name)
        file = job.collector()
        file.program()
        file.flush(0, S, CPU, {("noisy",): noisy, ("grown",): grown})
        file.end(S)
        job.write()
    work.assay("diff", "old", "new", "--flamegraph", "diff.svg")
    assert [box[1] for box in Picture(work.path / "diff.svg").boxes] == ["same", "same", "more5"]


def test_difference_sees_through_a_renamed_binary(work):
    for name in ("old", "new"):
        job = Job(work.path / name)
        file = job.collector()
        file.program()
        module = {**APP, "path": f"/opt/gone/{name}"}
        file.flush(0, S, CPU, {(code((f"{name}+0x1240", None, 0), module=module),): 1}, total=S)
        file.end(S)
        job.write()
    work.assay("diff", "old", "new", "--flamegraph", "diff.svg")
    assert [box[1] for box in Picture(work.path / "diff.svg").boxes] == ["same", "same"]


def names(browser, selector):
    return browser.evaluate(f"""[...document.querySelectorAll("#boxes {selector} > title")]
        .map((title) => title.textContent.replace(/ \\([^(]*$/, ""))""")


def test_script_draws_the_same_boxes(job, vast, difference, browser):
    scoped = draw_folded(job, "scoped", "a::Outer::Inner::run 10\n/src/deep/file.c 5\nrest 85\n")
    assert [box[-1] for box in scoped.boxes] == ["all", "rest", "Inner::run", "file.c"]
    for picture in (draw(job, "rec"), draw(job, "hostile"), vast, difference, scoped):
        browser.open(picture.path)
        browser.evaluate("""document.documentElement.setAttribute("width", 1200);
                            dispatchEvent(new Event("resize"))""")
        boxes = browser.evaluate(BOXES)
        assert len(boxes) == len(picture.boxes)
        for drawn, written in zip(boxes, picture.boxes):
            assert drawn[1:] == pytest.approx(written[1:], abs=0.01)
            assert drawn[0].startswith(written[0])
    assert browser.errors == []


def test_zoom_and_search(job, browser):
    picture = draw(job, "rec")
    browser.requests.clear()
    browser.open(picture.path)
    everything = browser.evaluate(BOXES)
    walk = (MARGIN + SPAN * 0.75, HEAD + 2.5 * ROW)
    browser.hover(*walk)
    assert browser.text("#status") == "walk (1.90 s, 31.7%, in app)"
    browser.click(*walk)
    assert names(browser, "g") == ["all", "main", "walk", "walk", "walk", "memcpy"]
    widths = [box[4] + 1 for box in browser.evaluate(BOXES)]
    assert [19 * width / widths[0] for width in widths] == pytest.approx([19, 19, 19, 15, 15, 4])

    browser.press("/", *"walk")
    assert browser.text("#matched") == "Matched: 31.7%"
    assert names(browser, ".match") == ["walk"] * 3
    browser.press(*"|^dot")
    assert browser.text("#matched") == "Matched: 65.0%"
    browser.press("Escape", "/", *"[cut")
    assert browser.text("#matched") == "Matched: 1.7%"

    browser.press("Escape", "ArrowDown", "ArrowDown", "ArrowRight", "Enter")
    assert names(browser, "g") == ["all", "start_thread", "solve", "dot"]
    place = browser.evaluate("document.querySelector('button').getBoundingClientRect().toJSON()")
    browser.click(place["x"] + 5, place["y"] + 5)
    assert browser.evaluate(BOXES) == everything
    assert browser.errors == [] and browser.requests == [picture.path.as_uri()]


def test_search_reaches_what_is_not_drawn(vast, difference, browser):
    browser.open(vast.path)
    browser.press("/", *"tiny")
    assert browser.text("#matched") == "Matched: 20.0%" and len(names(browser, ".rest.match")) == 1
    browser.press("Escape", "/", *"deep299", "Enter")
    assert names(browser, ".chosen") == ["deep299"] and "291 more callers" in names(browser, "g")
    browser.open(difference.path)
    browser.press("/", *"slower")
    assert browser.text("#matched") == "Matched: 14.3% before, 52.6% after"


WAITS = """main;solve1;[OpenMP wait] 10
main;solve1;[OpenMP work] 20
main;Solve2;OpenMP wait 5
main;wait;[cut] 4
main;operator[];[omp operator[]] 1
main;rest 60
"""


def test_the_picture_and_the_page_search_alike(job, browser):
    """As a pattern, a marker would match every name that has one of its letters."""
    shares = {"[OpenMP wait]": 10, "[openmp wait]": 10, "[OpenMP wait": 10, "OpenMP wait": 15,
              "[OpenMP": 30, "[OpenMP wait]|[cut]": 14, "[omp operator[]]": 1, "operator[": 1,
              "[Ss]olve[0-9]": 35, "^wait$|wait]": 14, "[kernel]": 0, "all": 0}
    browser.open(draw_folded(job, "waits", WAITS).path)
    for text, share in shares.items():
        browser.press("Escape", "/")
        browser.paste(text)
        assert browser.text("#matched") == (f"Matched: {share}.0%" if share else "No match"), text
    job.assay("report", "--html", "waits.html", "waits")
    page = WebPage(browser, job.path / "waits.html", "#view=flame")
    for order in ("Callers first", "Inverted"):
        page.click(".switcher button", order)
        page.click("input[name=search]")
        for text, share in shares.items():
            browser.press("Escape")
            browser.paste(text)
            assert page.text("#matched") == (
                f"Matched: {share} ({share}.0%)" if share else "Nothing matches."), text
    browser.resize(1224, 800)
    assert browser.errors == []


def test_hostile_names_stay_text(job, browser):
    browser.open(draw(job, "hostile").path)
    assert set(names(browser, "g")) == {
        "all", "main", *HOSTILE[:2], "new\\x0aline", "\\x1b[31mred\\u009b", "bad\\xff",
        "x" * 997 + "..."}
    job.assay("export", "--format", "flamegraph", "-o", "hostile.png", "hostile")
