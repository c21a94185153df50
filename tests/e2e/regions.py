"""Builds programs with libassay, and reads what they write."""
import json
from collections import defaultdict


def build(work, source, *flags, mpi=None, **options):
    library = work.prefix / "lib"
    return work.compile(
        f"regions/{source}", f"-I{work.prefix}/include", *flags, f"-L{library}",
        f"-Wl,-rpath,{library}", *(["-lassay-mpi"] if mpi else []), "-lassay", **options)


def read(work, name="assay-timers.json"):
    return json.loads((work.path / name).read_text())


def by_path(document):
    """The rows of timers: {"step/solve": row}."""
    rows, names = {}, []
    for row in document["timers"]:
        names[row["depth"]:] = [row["name"]]
        rows["/".join(names)] = row
    return rows


def calls(document):
    return {path: row["calls"] for path, row in by_path(document).items()}


def warnings(stderr):
    return [line for line in stderr.splitlines() if line.startswith("assay: ")]


def paje_states(work, name):
    """As pj_dump reads them: {lane: [(name, depth, start, end)]}."""
    lanes = defaultdict(list)
    for line in work.run("pj_dump", "-l", 9, name).stdout.splitlines():
        if line.startswith("State"):
            _, lane, _, start, end, _, depth, state = line.split(", ", 7)
            lanes[lane].append((state, int(float(depth)), float(start), float(end)))
    return lanes


def chrome_slices(text):
    """[(name, pid, tid, start, end)] in nanoseconds, once it has seen that they nest."""
    slices = [(event["name"], event["pid"], event["tid"], round(event["ts"] * 1000),
               round(event["ts"] * 1000) + round(event["dur"] * 1000))
              for event in json.loads(text)["traceEvents"] if event["ph"] == "X"]
    ends = defaultdict(list)
    for _, pid, tid, start, end in sorted(slices, key=lambda row: (row[3], -row[4])):
        around = ends[pid, tid] = [later for later in ends[pid, tid] if later > start]
        assert not around or end <= around[-1]
        around.append(end)
    return slices
