"""The page's section on MPI has the figures of `assay report --view mpi`, and stays small."""
import pytest
from planted import MPI_BYTES, MPI_MESSAGES, MS, S, Job
from planted_mpi_job import HALO, add_rank, count, plant_late, plant_ring

pytest_plugins = ["page_fixtures"]


@pytest.fixture(scope="module")
def job(shared_work):
    plant_ring(shared_work.path / "rec")
    return shared_work


def figures_in(page, table):
    """Each row's figures; one that is drawn as a dash is left out."""
    return sorted(page.each(f"#{table} tbody tr", """[...e.querySelectorAll("[data-value]")]
        .filter((cell) => !cell.querySelector(".bar")).map((cell) => +cell.dataset.value)"""))


def assert_same_figures(page, document, key="lines"):
    spread = ["min_ns", "max_ns", "max_rank"] * (document["rank_count"] > 1)
    assert figures_in(page, "mpi-calls") == sorted(
        [row[name] for name in ["time_ns", "wait_ns", "calls", "bytes", *spread]
         if row[name] or name in spread] for row in document[key])
    assert figures_in(page, "mpi-sizes") == sorted(
        [row["messages"], row["bytes"]] for row in document["sizes"])
    assert figures_in(page, "mpi-pairs") == sorted(
        [row["from"], row["to"], row["bytes"], row["messages"]] for row in document["pairs"])
    assert page.figures()["Calls"] == f"{document['total']['calls']:,}"


def tip_at(page, across, down):
    page.place_of(".matrix canvas")
    (box,) = page.each(".matrix canvas", "e.getBoundingClientRect().toJSON()")
    spot = box["left"] + across * box["width"], box["top"] + down * box["height"]
    page.browser.hover(*spot)
    return spot, page.each("#tip > *")


def test_it_agrees_with_the_text_under_its_filters(job, show):
    page = show("rec", at="#view=mpi")
    for state, flags in [({}, ""), ({"rank": 3}, "--rank 3"), ({"to": 2}, "--time :2s"),
                         ({"region": "check"}, "--region check"),
                         ({"rank": "0-1", "from": 2}, "--rank 0-1 --time 2s:")]:
        document = job.report("mpi", *flags.split())
        for calls, key in [("", "lines"), ("name", "calls")]:
            page.follow(view="mpi", calls=calls, **state)
            assert_same_figures(page, document, key)
            assert "Not narrowed" not in page.text()
    assert_same_figures(show("--focus", "exchange", "--rank", "1-2", "rec", at="#view=mpi"),
                        job.report("mpi", "--focus", "exchange", "--rank", "1-2"))


def test_a_cell_of_the_matrix_tells_its_figures_and_chooses_its_sender(show):
    page = show("rec", at="#view=mpi")
    spot, tip = tip_at(page, 0.1, 0.9)
    assert tip == ["From 3 to 0", "Bytes156 KiB", "Messages41"]
    painted = """[...e.getContext("2d").getImageData(0, 0, 4, 4).data]
        .flatMap((byte, i) => i % 4 == 3 && byte ? [i >> 2] : [])"""
    assert page.each(".matrix canvas", painted) == [[1, 6, 11, 12]]
    page.click("[data-key=matrix-messages]")
    assert page.each(".matrix canvas", painted) == [[1, 4, 6, 8, 11, 12]]
    page.browser.click(*tip_at(page, 0.1, 0.9)[0])
    assert page.state()["rank"] == "3"


def test_waiting_and_who_caused_it(job, show):
    plant_late(job.path / "late")
    page = show("late", at="#view=mpi")
    assert page.each("[aria-label='Waiting over time'] .band") == ["rank 0", "rank 1", "rank 2"]
    for state, flags in [({}, []), ({"rank": 1}, ["--rank", 1])]:
        page.follow(view="mpi", **state)
        document = job.report("mpi", *flags, of="late")
        assert_same_figures(page, document)
        for key in "late_ranks", "late_functions":
            assert figures_in(page, key.replace("_", "-")) == sorted(
                [row["delay_ns"]] for row in document[key])
    assert page.rows("#late-functions")[0][0] == "relax relax.c, under remesh"
    page.follow(view="mpi", to=1)
    assert [row[0] for row in page.rows("#late-ranks")] == ["rank 2"]


def test_the_flame_graph_names_the_call_once(show):
    page = show("rec", at="#view=flame&metric=mpi-bytes")
    assert [name for _, name, _ in page.boxes()][-3:] == ["main", "exchange", "MPI_Send"]


def test_many_pairs_become_blocks(job, show):
    """Two ranks of 40,000 send to all others."""
    size = 40_000
    planted = Job(job.path / "wide")
    for rank in (0, size - 1):
        file = add_rank(planted, rank, size)
        count(file, 0, HALO, 1, MS)
        stack = file.stack(HALO)
        for peer in range(size):
            file.add(labels={"id": peer + 1, "key": 2, "value": str(peer)})
        file.add(flush={"from_ns": 0, "to_ns": S, "values": [
            {"metric": metric, "thread": 1, "labels": peer + 1, "stack_steps": stack,
             "values": value}
            for metric, value in [(MPI_BYTES, 8), (MPI_MESSAGES, 1)] for peer in range(size)]})
        file.end(S)
    planted.write()
    page = show("wide", at="#view=mpi")
    assert page.path.stat().st_size < 400_000
    assert tip_at(page, 0.001, 0.001)[1] == ["From 0-255 to 0-255", "Bytes2.00 KiB", "Messages256"]
    assert "79,900 pairs with fewer bytes are left out" in page.text()
