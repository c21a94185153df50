"""Jobs for `assay top` to watch, and a reader of its tables."""
import contextlib
import re
import subprocess

UNITS = {"B": 1, "K": 2**10, "M": 2**20, "G": 2**30}


@contextlib.contextmanager
def running(work, *command, **options):
    """Runs top/tenants.c, however wrapped. The job's `pids` are those of its parts, by name."""
    with work.start(*command, stdin=subprocess.PIPE, **options) as job:
        lines = iter(job.stdout.readline, "ready\n")
        job.pids = {name: int(pid) for name, pid in map(str.split, lines)}
        yield job


def table(text, first_title):
    """The rows under the heading that starts with `first_title`, each as {title: cell}."""
    lines = [*text.splitlines(), ""]
    (start,) = [n for n, line in enumerate(lines) if line.split()[:1] == [first_title]]
    titles = list(re.finditer(r"\S+", lines[start]))
    rows = []
    for line in lines[start + 1:lines.index("", start)]:
        if line.startswith("q quit"):
            break
        last = titles[-1]
        row = {title[0]: "" for title in titles} | {last[0]: line[last.start():]}
        for cell in re.finditer(r"\d+ running, \d+ \w+|(exit|signal) \d+|\S+", line[:last.start()]):
            (title,) = [t[0] for t in titles if t.start() < cell.end() and cell.start() < t.end()]
            row[title] = cell[0]
        rows.append(row)
    return rows


def is_thread(row):
    return row["COMMAND"].lstrip("│├└─|`- ").startswith("{")


def processes(text):
    """{pid: row}, in the order shown and without threads."""
    return {int(row["PID"]): row for row in table(text, "PID") if not is_thread(row)}


def size(cell):
    return float(cell.lstrip("~")[:-1]) * UNITS[cell[-1]]


def seconds(cell):
    minutes, rest = cell.lstrip("~").split(":")
    return 60 * int(minutes) + float(rest)
