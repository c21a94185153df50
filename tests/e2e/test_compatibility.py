"""A recording of format version 1 must open and give the same figures for good.

Never record it anew. A file in its reports/ is the output of `report --view VIEW --metric METRIC
--json --limit 6`, and is named VIEW.METRIC.json. None of the recorded binaries is at hand.
"""
import json
import shutil

import pytest
from harness import MIB, ROOT, under

KEPT = ROOT / "tests" / "recordings" / "version-1"
# Wording and advice may improve.
PROSE = {"findings", "next", "notes", "title"}


@pytest.fixture(scope="module")
def old(shared_work):
    shutil.copytree(KEPT / "recording", shared_work.path / "rec")
    shared_work.path.joinpath("rec").chmod(0o755)
    for file in shared_work.path.glob("rec/*"):
        file.chmod(0o644)
    return shared_work


def leaves(value, path=()):
    """{path: value} of a JSON document. A list counts by its length too, so that none can grow."""
    if isinstance(value, dict):
        found, parts = {}, [(key, part) for key, part in value.items() if key not in PROSE]
    elif isinstance(value, list):
        found, parts = {path: len(value)}, enumerate(value)
    else:
        return {path: bool(value) if path[-1] == "not_measured" else value}
    for key, part in parts:
        found.update(leaves(part, (*path, key)))
    return found


@pytest.mark.parametrize("name", [
    "summary.cpu", "tree.cpu", "flat.heap-peak", "processes.cpu", "threads.cpu", "ranks.cpu",
    "resources.cpu", "timers.cpu", "marks.cpu"])
def test_report_has_the_same_values(old, name):
    view, metric = name.split(".")
    expected = leaves(json.loads((KEPT / "reports" / f"{name}.json").read_text()))
    document = old.report(view, "--metric", metric, "--limit", 6)
    found = leaves(document)
    assert {path: found.get(path, "absent") for path in expected} == expected
    assert not [note for note in document["notes"] if note["warning"]]


@pytest.mark.parametrize("rank", [0, 1])
def test_it_holds_what_the_program_did(old, rank):
    def stacks(*flags):
        return old.stacks("--rank", rank, *flags)

    assert under(stacks(), "relax") == pytest.approx(2e8 * (rank + 1), rel=0.05)
    assert under(stacks("--region", "solve"), "relax") == pytest.approx(1e8 * (rank + 1), rel=0.1)
    assert under(stacks("--metric", "heap-live"), "make_grid") == 3 * MIB
    assert stacks("--metric", "heap-peak")["_start", "__libc_start_main", "main", "solve"] == MIB
