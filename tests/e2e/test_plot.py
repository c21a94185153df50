"""`assay plot`, and prmon.txt in `assay report`. Figures are read back from the pictures."""
import gzip
import os
import pty
import re
import termios
from xml.etree import ElementTree

import pytest
from harness import MIB, notes
from pytest import approx

NAMES = ["Time", "wtime", "pss", "rss", "vmem", "rchar", "wchar", "stime", "utime", "nprocs"]
ROWS = [
    [1700000060, 60, 10240, 12288, 20480, 1 * MIB, 0, 0, 30, 1],
    [1700000120, 120, 51300, 61440, 102400, 3 * MIB, 512, 6, 150, 3],
    [1700000180, 180, 153600, 163840, 204800, 9 * MIB, 2048, 18, 330, 3],
    [1700000300, 300, 30720, 40960, 204800, 12 * MIB, 4096, 18, 390, 2],
]
SECOND = 10**9


def column(name, unit=1):
    return [row[NAMES.index(name)] / unit for row in ROWS]


def table(rows=ROWS, names=NAMES, separator="\t", spell=str, end="\n"):
    lines = [names, *([spell(cell) for cell in row] for row in rows)]
    return "".join(separator.join(line) + end for line in lines)


def write(work, name, content):
    (work.path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


@pytest.fixture
def job(work):
    write(work, "prmon.txt", table())
    return work


class Picture:
    """An SVG chart, read as a person does: against the ticks of its axes."""

    def __init__(self, text):
        self.root = ElementTree.fromstring(text)

    def part(self, name):
        return self.root.find(f"*[@id='{name}']")

    def texts(self, name):
        return [text.text for text in self.part(name).findall("{*}text")]

    def scale(self, axis):
        lines = self.part(f"{axis}-axis").findall("{*}line")
        places = [float(line.get(f"{axis}1")) for line in lines]
        try:
            ticks = [float(text.replace(",", "")) for text in self.texts(f"{axis}-axis")]
        except ValueError:
            ticks = range(len(places))
        slope = (ticks[-1] - ticks[0]) / (places[-1] - places[0])
        return lambda place: ticks[0] + (float(place) - places[0]) * slope

    def curves(self):
        """{name: (xs, ys)}; of an area, its upper edge."""
        x, y, found = self.scale("x"), self.scale("y"), {}
        for title, shape, *_ in self.root.findall("*[@class='curve']"):
            points = [point.split(",") for point in shape.get("points").split()]
            points = points[:len(points) // 2] if shape.get("class") == "area" else points
            found[title.text] = [x(p[0]) for p in points], [y(p[1]) for p in points]
        return found

    def shows(self, name, xs, ys):
        for axis, drawn, wanted in zip("xy", self.curves()[name], (xs, ys)):
            scale = self.scale(axis)
            assert drawn == approx(wanted, abs=abs(scale(0.3) - scale(0)))


def drawn(work, *flags, **options):
    return Picture(work.assay("plot", "--otype", "svg", "-o", "-", *flags, **options).stdout)


def refusal(work, *flags, status=1):
    done = work.assay("plot", *flags, status=status)
    assert done.stderr.count("\n") == 1 and not list(work.path.glob("*.png"))
    return done.stderr


def test_files_are_named_as_by_prmon_plot(job):
    for flags, name, start in [
        ("", "PrMon_wtime_vs_pss.png", b"\x89PNG"),
        ("--yvar utime,stime --diff --otype pdf", "PrMon_wtime_vs_diff_utime_stime.pdf", b"%PDF"),
        ("--xvar=utime --yvar rss --otype svg", "PrMon_utime_vs_rss.svg", b"<?xml"),
        ("--input prmon.txt --output mine --otype text", "mine.txt", b"Memory"),
        ("-o mine.svg", "mine.svg", b"<?xml"),
        ("-o mine.txt --otype svg", "mine.txt.svg", b"<?xml"),
    ]:
        done = job.assay("plot", *flags.split())
        assert (done.stdout, done.stderr) == (f"Saved {name}\n", "")
        assert (job.path / name).read_bytes().startswith(start)


def test_an_empty_folder_says_how_to_get_an_input(work):
    assert "'assay monitor'" in work.assay("plot", status=1).stderr


def test_figures_are_drawn_in_the_units_asked_for(job):
    plain = drawn(job)
    plain.shows("PSS", column("wtime"), column("pss"))
    assert plain.part("x-title").text == "Wall time (s)"
    assert plain.part("y-title").text == "Memory (KiB)"
    for unit in "MB", "auto":
        mixed = drawn(job, "--yvar", "vmem,rchar", "--yunit", unit, "--xunit", "MIN")
        mixed.shows("VSIZE", column("wtime", 60), column("vmem", 1024))
        mixed.shows("Read", column("wtime", 60), column("rchar", MIB))
        assert mixed.part("y-title").text.endswith("(MiB)")
    assert drawn(job, "--xvar", "Time").texts("x-axis")[:2] == ["22:14:30", "22:15:00"]


def test_a_unit_that_does_not_suit_is_replaced_with_a_warning(job):
    done = job.assay("plot", "--yvar", "nprocs,utime", "--yunit", "GB", "--otype", "svg", "-o", "-")
    assert "GB does not suit nprocs" in done.stderr and "different units" in done.stderr
    Picture(done.stdout).shows("User time (s)", column("wtime"), column("utime"))


def test_stacks_and_slopes(job):
    cores = drawn(job, "--yvar", "utime,stime", "--diff", "--stacked")
    cores.shows("User time", [120, 180, 300], [2, 3, 0.5])
    cores.shows("System time", [120, 180, 300], [2.1, 3.2, 0.5])
    assert cores.part("y-title").text.endswith("(cores)")
    slope = drawn(job, "--yvar", "rss", "--diff", "--yunit", "MB", "--xunit", "MIN")
    slope.shows("RSS", [2, 3, 5], [48, 100, -60])
    assert slope.part("y-title").text.endswith("(MiB/min)")


def test_rows_within_one_second_lose_no_change_and_no_peak(work):
    write(work, "prmon.txt", "wtime\tutime\tpss\n0\t0\t1\n1\t1\t900\n1\t2\t5\n2\t3\t5\n")
    drawn(work, "--yvar", "utime", "--diff").shows("User time", [1, 2], [2, 1])
    assert work.report("summary", of="prmon.txt")["peak_memory"] == 900 * 1024


def test_inputs_are_laid_over_each_other_in_styles_of_their_own(job):
    write(job, "b,c", gzip.compress(table(ROWS[:2]).encode()))
    both = drawn(job, "--input", "prmon.txt,-", "--yvar", "pss,rss", "b,c", input=table(ROWS[1:]))
    both.shows("RSS, b,c", [60, 120], [12288, 61440])
    both.shows("PSS, standard input", column("wtime")[1:], column("pss")[1:])
    lines = both.root.findall(".//{*}polyline")
    assert len({(line.get("stroke"), line.get("stroke-dasharray")) for line in lines}) == 6


def test_an_empty_cell_is_not_zero(work):
    write(work, "prmon.txt", "wtime\tpss\trss\n1\t10\t20\n2\t\t30\n3\t30\t\n4\t40\t50\n")
    lines = drawn(work, "--yvar", "pss,rss")
    lines.shows("PSS", [1, 3, 4], [10, 30, 40])
    lines.shows("RSS", [1, 2, 4], [20, 30, 50])
    drawn(work, "--yvar", "pss,rss", "--stacked").shows("RSS", [1, 4], [30, 90])


def test_one_row_is_a_dot(work):
    write(work, "prmon.txt", table(ROWS[:1]))
    picture = drawn(work)
    picture.shows("PSS", [60], [10240])
    assert picture.root.find(".//{*}circle") is not None
    assert "needs two rows" in refusal(work, "--diff")


def test_a_long_run_keeps_its_spike_in_a_small_picture(work):
    rows = [[i, 9000 if i == 31234 else 1000 + i % 7] for i in range(50000)]
    write(work, "prmon.txt", table(rows, ["wtime", "pss"]))
    xs, ys = drawn(work).curves()["PSS"]
    assert len(ys) < 5000 and max(ys) == approx(9000, abs=10)
    assert xs[ys.index(max(ys))] == approx(31234, abs=30)


def test_text_puts_each_figure_beside_its_tick(work):
    write(work, "prmon.txt", "wtime\tpss\trss\n0\t100\t400\n10\t100\t400\n20\t300\t400\n")
    text = work.assay("plot", "--otype", "text", "--yvar", "pss,rss").stdout
    rows = dict(re.findall(r"^ *(\d+) \|(.*)", text, re.M))
    rule = re.search(r"\+-[-+]+", text)[0]
    assert rows["400"] == "+" * len(rule) and rows["0"] == ""
    assert set(rows["100"]) == {"#"} and len(rows["100"]) == approx(len(rule) / 2, abs=5)
    assert rows["300"].index("#") > 0.9 * len(rule)
    assert "#  up to 300  PSS\n+  up to 400  RSS\n" in text
    assert text.isascii() and "\x1b" not in text and os.listdir(work.path) == ["prmon.txt"]

    text = work.assay("plot", "--otype", "text", "--yvar", "pss,rss", "--stacked").stdout
    first_column = dict(re.findall(r"^ *(\d+) \|(.)", text, re.M))
    assert [first_column[tick] for tick in ("0", "200", "400", "600")] == ["#", "+", "+", " "]


@pytest.mark.parametrize("no_color", ["", "1"])
def test_text_fits_the_terminal(job, no_color):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 50))
    job.assay("plot", "--otype", "text", stdout=theirs, env={"NO_COLOR": no_color})
    os.write(theirs, b"END")
    text = ""
    while not text.endswith("END"):
        text += os.read(ours, 1 << 16).decode()
    os.close(ours)
    os.close(theirs)
    assert ("\x1b[34m" in text) == (not no_color)
    assert max(map(len, re.sub(r"\x1b\[\d+m", "", text).splitlines())) == 49


def grouped(mark, decimals=""):
    return lambda number: f"{number:,}".replace(",", mark) + decimals


SAVED = {
    "excel": "\ufeff" + table(separator=",", end="\r\n") + ",,,,\r\n\r\n",
    "quoted": re.sub(r"[^,\n]+", r'"\g<0>"', table(separator=",")),
    "german": "sep=;\n" + table(separator=";", spell=grouped(".", ",00"), end=";;\r\n;;;\r\n"),
    "three decimals": table(separator=";", spell=lambda number: f"{number},000"),
    "quoted commas": table(separator=",", spell=lambda number: f'"{number:,}"'),
    "french": table(separator=";", spell=grouped("\u202f")),
    "windows-1252": table(separator=";", spell=grouped("\xa0")).encode("cp1252"),
    "unicode text": table(end="\r\n").encode("utf-16"),
    "title and margin": "The wtime and pss of run 7\n\n" + re.sub(r"(?m)^(?=.)", "\t", table()),
    "own columns": table([[*row[:0:-1], "a; b", "1/2/24 10:00"] for row in ROWS],
                         [*map(str.upper, NAMES[:0:-1]), "note", "Time"]),
    "sorted by pss": table(sorted(ROWS, key=lambda row: row[2])),
    "aligned": table(separator="   ", end="\r").rstrip(),
    "only thousands": table([[r[1], r[2], r[3]] for r in ROWS], NAMES[1:4], ";", grouped(".")),
}


@pytest.mark.parametrize("form", SAVED)
def test_a_spreadsheet_changes_nothing(job, form):
    def results():
        done = job.assay("plot", "--otype", "svg", "-o", "-", "--yvar", "pss,rss")
        return done.stdout, done.stderr, job.report("summary", of="prmon.txt")["levels"]["pss"]

    expected = results()
    write(job, "prmon.txt", SAVED[form])
    assert results() == expected


@pytest.mark.parametrize("text", [
    "wtime\tpss\n0.500\t7\n1.250\t8\n", "wtime\tpss\n0,5\t7\n1,250\t8\n",
    'wtime,pss\n"0,5",7\n"1,25",8\n', "wtime;pss\n5,0E-01;7\n1,250E+00;8\n"])
def test_fractions_of_a_second(work, text):
    drawn(work, "-", input=text).shows("PSS", [0.5, 1.25], [7, 8])


@pytest.mark.parametrize("text, cause", [
    ("wtime\tpss\n5\t1\n2\t1\n", "line 3: wtime falls from 5 to 2"),
    (table(separator=",", spell=grouped(",")), "line 2: the row has 18 cells"),
    ("wtime;pss\n1;900\n2;1,000\n", "line 3: pss is '1,000', where ',' may mark decimals"),
    ("wtime;pss\n1,5;900\n2.5;900\n", "line 3: wtime is '2.5', but in line 2"),
    (table([]), "no reading follows the header"),
    ("PK\3\4", "save it as CSV"),
])
def test_a_bad_table_gets_its_cause(work, text, cause):
    write(work, "prmon.txt", text)
    assert cause in refusal(work)
    assert cause in work.assay("report", "prmon.txt", status=1).stderr


@pytest.mark.parametrize("text, warning, rows", [
    (table()[:-9], "line 5: the last row is cut", [0, 1, 2]),
    (table() + "Total" + "\t1" * 9 + "\n", "line 6: Time is 'Total'", range(4)),
    (table() + "\t\t245860" + "\t" * 7 + "\n", "line 6: wtime is ''", range(4)),
    (table() + table().replace("17000", "17009"), "line 7: wtime falls from 300 to 60", range(4)),
    (table() + table([[400, 1, 2]], ["wtime", "rss", "pss"]), "line 6: a table with", range(4)),
    (table().replace("\t51300", ""), "line 3: the row has 9 of the 10 cells", [0, 2, 3]),
    (table().replace("51300", "#REF!"), "line 3: pss is '#REF!'", [0, 2, 3]),
    (table().replace("51300", "-5"), "never negative", [0, 2, 3]),
    (table().replace("51300", "1e99"), "too large", [0, 2, 3]),
    (table().replace("51300", '"5'), "line 3: a quote is not closed", [0, 2, 3]),
    (table().replace("rss", "pss"), "two columns are called pss", range(4)),
    (table().replace("rss", ""), "column 4 has no name", range(4)),
    (table().replace("1048576", "1.05E+06"), "may have lost digits", range(4))])
def test_what_is_lost_is_said(work, text, warning, rows):
    done = work.assay("plot", write(work, "t", text), "--otype", "svg", "-o", "-")
    Picture(done.stdout).shows("PSS", *([column(name)[row] for row in rows]
                                        for name in ("wtime", "pss")))
    assert warning in done.stderr and warning in notes(work.report("summary", of="t"))["damaged"]


@pytest.mark.parametrize("flags, status, cause", [
    ("--yvar pss,gpufbmem", 1, "no variable 'gpufbmem': choose from wtime, Time, pss"),
    ("--yvar pss,", 2, "single commas"),
    ("--yvar Time", 2, "--xvar only"),
    ("--yunit TB", 2, "--yunit takes SEC"),
    ("--otype gif", 2, "png, pdf, svg or text"),
    ("--stacked --input prmon.txt,prmon.txt", 2, "one input"),
    ("--stacked --yvar pss,utime", 2, "different units"),
    ("--stacked --xvar rss", 1, "rss falls"),
    ("--otype text --output prmon", 2, "prmon.txt is an input"),
    ("--output no/such", 1, "cannot write to no/such.png"),
    ("--input gone", 1, "cannot read gone"),
    ("prmon.json", 1, "is JSON"),
    ("headless", 1, "names prmon's columns"),
    ("folded", 1, "names prmon's columns"),
    ("prmon.txt a.mem", 1, "share no axis"),
    ("ragged", 1, "names prmon's columns"),
    ("commas.mem", 1, "line 1: skipped, as it is not a label or an index"),
])
def test_refusals(job, flags, status, cause):
    for name, text in {
        "prmon.json": '{\n"Max": 1\n}\n', "headless": "1700000060\t60\t5\n1700000120\t120\t6\n",
        "folded": "main;time;swap;f 3\n", "a.mem": "0 5\n", "ragged": "0 1 2\n1 3\n",
        "commas.mem": "a, 4, 2, 2, 2\n",
    }.items():
        write(job, name, text)
    assert cause in refusal(job, *flags.split(), status=status)
    assert (job.path / "prmon.txt").read_text() == table()


def test_without_rsvg_convert_the_message_names_it(job):
    said = job.assay("plot", env={"PATH": f"{job.prefix}/bin"}, status=1).stderr
    assert "rsvg-convert" in said and os.listdir(job.path) == ["prmon.txt"]


@pytest.mark.parametrize("text, curves, labels", [
    ("0 1000\n1 3000\n", {"All ranks": [1000, 3000]}, ["0", "1"]),
    ("Start_step 1 1000\nEnd 3000\n", {"All ranks": [1000, 3000]}, ["Start_step 1", "End"]),
    ("a 7 2469130 1234560 1234570 1.23456e+06\nb 4000001 1500000 2500001 2e+06\n",
     {"All ranks": [2469130, 4e6], "Smallest rank": [1234560, 1.5e6],
      "Largest rank": [1234570, 2.5e6], "Mean of ranks": [1234565, 2e6]}, ["a 7", "b"]),
    ("0 10 10 10 10 \n1 40 20 30 25 \n",
     {"Rank 0": [10, 40], "Rank 1": [10, 20], "Rank 2": [10, 30], "Rank 3": [10, 25]}, ["0", "1"]),
])
def test_each_layout_of_matools(work, text, curves, labels):
    picture = drawn(work, write(work, "points.mem", text))
    assert picture.texts("legend") == list(curves) and picture.texts("x-axis") == labels
    for name, values in curves.items():
        picture.shows(name, [0, 1], values)
    assert drawn(work, "-", input=text).curves() == picture.curves()


def test_a_bad_row_of_matools_is_skipped(work):
    write(work, "ragged.mem", "0 1 2\n1 3\n2 5 6\nKilled\n")
    done = work.assay("plot", "ragged.mem", "--otype", "svg", "-o", "-")
    assert Picture(done.stdout).curves()["Rank 1"][1] == approx([2, 6], abs=0.1)
    assert "line 2: skipped" in done.stderr and "line 4: skipped" in done.stderr


def test_report_names_the_columns_that_it_leaves_out(work):
    write(work, "t", "wtime\tRead Bytes\twrite-bytes\tpss (kB)\trx_bytes\n1\t7\t8\t9\t1\n")
    summary = work.report("summary", of="t")
    assert (summary["io"]["read_bytes"], summary["io"]["written_bytes"]) == (7, 8)
    assert [(note["text"].split(": ")[-1], note["warning"]) for note in summary["notes"]
            if note["code"] == "left-out"] == [("'pss (kB)'", True), ("'rx_bytes'", False)]


def test_of_many_ranks_the_highest_are_named(work):
    ranks = [9000 if rank == 17 else 1000 + rank for rank in range(100)]
    write(work, "par.mem", "".join(f"{i} {' '.join(map(str, ranks))} \n" for i in range(3)))
    picture = drawn(work, "par.mem")
    assert picture.texts("legend") == [*(f"Rank {r}" for r in (17, *range(95, 100))), "94 others"]
    assert len(picture.curves()) == 100
    assert list(drawn(work, "par.mem", "--yvar", "rank3").curves()) == ["Rank 3"]


def test_names_stay_text(work):
    hostile = "</text><script>&'\x1b[2J"
    name = write(work, "<a>\n&.mem", f"{hostile} 5\n{'W' * 5000} 6\n".encode() + b"\xff 7\n")
    picture = drawn(work, name)
    first, long, stray = picture.texts("x-axis")
    assert first.startswith("</text><script>&'") and stray == "\\xff" and len(long) < 30
    assert picture.part("subtitle").text == "<a>\\x0a&.mem"
    text = work.assay("plot", "--otype", "text", name).stdout
    assert "\\x1b[2J" in text and "\x1b" not in text and max(map(len, text.splitlines())) <= 100


def test_a_recording_is_drawn_as_its_report_lists_it(work):
    holder = "import time; held = b'x' * (64 << 20); time.sleep(0.3)"
    work.record("/usr/bin/python3", "-c", holder, flags=["-q", "-i", "0.05"])
    series = work.report("resources")["series"]
    done = work.assay("plot", "--otype", "svg", "-o", "-", "--yvar", "pss,rchar", "--yunit", "MB")
    assert "reading rec, the newest" in done.stderr
    curves = Picture(done.stdout).curves()
    highest = {key: max(row[key] or 0 for row in series) / MIB for key in ("pss", "rss")}
    assert max(64, highest["pss"]) - 0.1 < max(curves["PSS"][1]) < highest["rss"] + 0.1
    assert curves["Read"][0][-1] == approx(series[-1]["time_ns"] / SECOND, rel=0.01)
    assert curves["Read"][1][-1] == approx(series[-1]["read_chars"] / MIB, abs=0.1)
    assert "no variable 'rx_bytes'" in refusal(work, "rec", "--yvar", "rx_bytes")


def test_report_sums_up_a_prmon_file(job):
    summary = job.report("summary", of="prmon.txt")
    assert (summary["wall_ns"], summary["peak_memory"]) == (300 * SECOND, 150 * MIB)
    assert summary["cpu"]["accounted_ns"] == 408 * SECOND
    assert summary["recordings"][0]["start_unix_ns"] == 1700000000 * SECOND
    assert summary["levels"]["rss"] == {
        "peak": 160 * MIB, "peak_ns": 180 * SECOND, "mean": 68 * MIB, "last": 40 * MIB}
    assert summary["levels"]["swap"]["peak"] is None and summary["io"]["read_bytes"] is None
    text = job.assay("report", "prmon.txt").stdout
    assert "1.36 cores" in text and re.search("Swap +not measured", text)
    assert text.endswith("assay plot prmon.txt\n")

    part = job.report("summary", "--time", "2min:3min", of="prmon.txt")
    assert (part["cpu"]["user_ns"], part["io"]["read_chars"]) == (180 * SECOND, 6 * MIB)
    series = job.report("resources", of="prmon.txt")["series"]
    assert [row["vsize"] / 1024 for row in series] == column("vmem")
    assert "no stacks" in job.assay("report", "--view", "flat", "prmon.txt").stdout


def test_report_keeps_prmon_files_and_stacks_apart(job):
    write(job, "folded", "main;time;swap;f 3\n")
    assert job.stacks(of="folded") == {("main", "time", "swap", "f"): 3}
    assert "cannot be merged" in job.assay("report", "prmon.txt", "folded", status=1).stderr
    refused = job.assay("report", "--view", "resources", "folded", status=1)
    assert "needs a recording" in refused.stderr
