"""The web page of a large job against that of a small one, in headless Chromium."""
import importlib
import sys
from pathlib import Path

from recordings import Recordings, prepared
from trials import Command, Figure, Trial, timed

TESTS = Path(__file__).resolve().parents[1] / "tests" / "e2e"


def load_times(pages: list[Path], fragment: str, proof: str) -> dict[Path, float]:
    """Seconds from asking for each page until it is painted. The browser's start is left out."""
    if str(TESTS) not in sys.path:
        sys.path.append(str(TESTS))
    times = {}
    with importlib.import_module("browser").chromium() as tab:
        blank = pages[0].with_name("blank.html")
        blank.write_text("")
        # The first round warms the browser up, which would otherwise flatter the ratio.
        for page in pages * 2:
            tab.open(blank)
            tab.open(page, fragment, proof)
            times[page] = tab.evaluate("performance.now()") / 1000
            if tab.errors:
                raise SystemExit(f"bench: {page.name} does not work: {tab.errors}")
    return times


def against_small_page(recordings: Recordings, ranks: int, launcher: Command,
                       program: Command) -> Trial:
    """The small page is that of `program`."""

    def prepare() -> Trial:
        folder, assay = Path(recordings.scratch.name), recordings.assay
        small, large = folder / "small.html", folder / "large.html"
        timed([*launcher, assay, "run", "-q", "-o", str(folder / "small"), "--", *program])
        timed([assay, "report", "--html", str(small), str(folder / "small")])
        timed([*recordings.report(ranks), "--html", str(large)])

        def trial(number: int) -> dict[Figure, float]:
            pages = [small, large] if number % 2 else [large, small]
            overview = load_times(pages, "", "#top-cpu")
            flame_graph = load_times(pages, "#view=flame", "#flame")
            return {
                Figure.BASELINE: overview[small],
                Figure.SMALL_PAGE: small.stat().st_size / 1e6,
                Figure.LARGE_PAGE: large.stat().st_size / 1e6,
                Figure.PAGE_LOAD: overview[large] / overview[small],
                Figure.FLAME_LOAD: flame_graph[large] / flame_graph[small],
            }

        return trial

    return prepared(prepare)
