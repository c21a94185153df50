"""`assay export` on recordings whose contents are known."""
import collections
import csv
import gzip
import io
import os
import pty
import resource
import signal

import pytest
from planted import (HOSTILE, MIB, MS, START, S, Enum, Job, plant_hostile, plant_job, varint_at,
                     wire_fields)


@pytest.fixture(scope="module")
def job(shared_work):
    plant_job(shared_work.path / "rec")
    return shared_work


def packed(data):
    at = 0
    while at < len(data):
        value, at = varint_at(data, at)
        yield value


class Pprof:
    """Reads profile.proto by its field numbers, without our own schema."""

    def __init__(self, work, *flags, of="rec"):
        work.assay("export", "--format", "pprof", "-o", "out.pb.gz", *flags, of)
        self.fields = wire_fields(gzip.decompress((work.path / "out.pb.gz").read_bytes()))
        self.strings = [text.decode() for text in self.fields[6]]
        self.types = [(self.text(kind, 1), self.text(kind, 2)) for kind in self.messages(1)]
        functions = {message[1][0]: self.text(message, 2) for message in self.messages(5)}
        self.locations = {
            message[1][0]: [functions[wire_fields(line)[1][0]] for line in message[4]]
            for message in self.messages(4)
        }

    def messages(self, number):
        return [wire_fields(message) for message in self.fields.get(number, [])]

    def text(self, message, number):
        return self.strings[message.get(number, [0])[0]]

    def stacks(self, metric, **wanted):
        column = [name for name, _ in self.types].index(metric)
        stacks = collections.Counter()
        for sample in self.messages(2):
            labels = {self.text(label, 1): self.text(label, 2)
                      for label in map(wire_fields, sample.get(3, []))}
            names = [name for id in packed(sample[1][0]) for name in self.locations[id]]
            if wanted.items() <= labels.items():
                stacks[tuple(reversed(names))] += list(packed(sample[2][0]))[column]
        return +stacks


def test_folded(job):
    done = job.assay("export", "--format", "folded", "rec")
    assert done.stderr == ""
    assert done.stdout == """\
[cut];memcpy 100000000
main;solve 2000000000
main;solve;dot 1500000000
main;walk;memcpy 400000000
main;walk;walk;walk 1500000000
start_thread;solve;dot 500000000
"""


def test_folded_heap_ends_at_the_allocators_caller(job):
    assert job.stacks("--metric", "heap-peak") == {
        ("main", "load"): 48 * MIB, ("main", "label", "__strdup"): 2 * MIB}
    whole = job.stacks("--metric", "heap-peak", "--full-names")
    assert whole["main", "load", "std::vector::resize"] == 48 * MIB
    done = job.assay("export", "--format", "folded", "--metric", "heap-peak", "rec")
    assert "not simultaneous" in done.stderr


def test_folded_by_module_joins_runs_of_frames(job):
    assert job.stacks("--by", "module", "--focus", "walk") == {
        ("app",): 1500 * MS, ("app", "libc.so.6"): 400 * MS}


def test_pprof_holds_every_metric(job):
    profile = Pprof(job)
    assert profile.types == [("samples", "count"),
                             ("cpu", "nanoseconds"), ("heap-peak", "bytes"), ("heap-live", "bytes"),
                             ("allocated", "bytes"), ("allocations", "count"), ("growth", "bytes")]
    assert sum(profile.stacks("samples").values()) == job.report("flat")["samples"]
    for metric, _ in profile.types[1:]:
        assert profile.stacks(metric) == job.stacks("--metric", metric)
    assert profile.strings[0] == "" and profile.text(profile.fields, 14) == "cpu"
    assert (profile.fields[9], profile.fields[10]) == ([START], [5 * S])
    assert profile.text(profile.messages(3)[0], 5) == "/opt/gone/app"
    assert ["dot", "solve"] in profile.locations.values()


def test_pprof_labels(job):
    profile = Pprof(job)
    assert profile.stacks("cpu", rank="0", pid="100") == job.stacks("--rank", "0")
    assert profile.stacks("cpu", thread="worker", tid="201") == job.stacks("--thread", "worker")


def test_pprof_follows_the_filters(job):
    flags = ["--metric", "cpu", "--hide", "dot", "--ignore", "memcpy", "--full-names"]
    profile = Pprof(job, *flags)
    assert profile.types == [("samples", "count"), ("cpu", "nanoseconds")]
    assert profile.stacks("cpu") == job.stacks(*flags)


def test_pprof_of_an_import_invents_nothing(work):
    (work.path / "in").write_text("main;a 3\nmain;b 4\n")
    profile = Pprof(work, of="in")
    assert profile.stacks("samples") == {("main", "a"): 3, ("main", "b"): 4}
    assert not {3, 9, 10} & set(profile.fields)
    assert all(set(sample) == {1, 2} for sample in profile.messages(2))
    assert all(set(location) == {1, 4} for location in profile.messages(4))


def csv_rows(work, *arguments):
    work.assay("export", "--format", "csv", "-o", "out.csv", *arguments)
    text = (work.path / "out.csv").read_bytes().decode()
    assert text.count("\n") == text.count("\r\n")
    return list(csv.DictReader(io.StringIO(text), strict=True))


@pytest.mark.parametrize("flags", [
    [], ["--by", "address"], ["--by", "line", "--metric", "allocated"]])
def test_csv_is_the_flat_view(job, flags):
    flat = job.report("flat", *flags)
    rows = csv_rows(job, *flags, "rec")
    assert len(rows) == len(flat["rows"]) > 0
    for row, wanted in zip(rows, flat["rows"]):
        assert [row.pop(key) for key in ("metric", "unit", "estimated")] == [
            flat["metric"], flat["unit"], str(flat["estimated"]).lower()]
        for key in ("self_share", "total_share"):
            assert float(row.pop(key)) == pytest.approx(wanted[key], abs=1e-4)
        assert row == {key: "" if wanted[key] is None else str(wanted[key]) for key in row}


def test_csv_has_no_formulas(work):
    formulas, others = ["=1+1", "+1", "-2+3", "@SUM(A1)"], ['a,"b"', "operator="]
    (work.path / "in").write_text("".join(f"{name} 1\n" for name in formulas + others))
    assert {row["name"] for row in csv_rows(work, "in")} == {"'" + f for f in formulas} | {*others}


@pytest.mark.parametrize("format", ["flamegraph", "callgraph"])
def test_the_ending_chooses_the_picture(job, format):
    for name, start in (("a.png", b"\x89PNG"), ("a.PDF", b"%PDF"), ("a", b"<?xml")):
        job.assay("export", "--format", format, "-o", name, "rec")
        assert (job.path / name).read_bytes().startswith(start)


def limit_file_size():
    signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))


@pytest.mark.parametrize("format, program", [("flamegraph", "rsvg-convert"), ("callgraph", "dot")])
def test_a_failure_keeps_the_old_file(job, work, format, program):
    def fails(name, **options):
        work.run("/bin/sh", "-c", f"echo old > {name}")
        before = set(work.path.iterdir())
        done = work.assay("export", "--format", format if name == "out.png" else "csv",
                          "-o", name, job.path / "rec", status=1, **options)
        assert (work.path / name).read_text() == "old\n" and set(work.path.iterdir()) == before
        assert done.stderr.count("\n") == 1
        return done.stderr

    bare = {"PATH": f"{work.prefix}/bin:{work.path}"}
    assert f"'{program}', which is not on the PATH: install" in fails("out.png", env=bare)
    (work.path / program).write_text("#!/bin/sh\necho half; echo out of ink >&2; exit 1\n")
    (work.path / program).chmod(0o755)
    assert "out of ink" in fails("out.png", env=bare)
    assert "too large" in fails("out.csv", preexec_fn=limit_file_size)


def test_a_file_keeps_its_mode_and_a_link_its_target(job, work):
    work.run("sh", "-c", "touch out target; chmod 640 out; ln -s target link")
    for name in ("out", "link"):
        work.assay("export", "--format", "folded", "-o", name, job.path / "rec")
    assert (work.path / "out").stat().st_mode & 0o777 == 0o640
    assert (work.path / "target").read_text() == (work.path / "out").read_text() != ""


def test_hostile_names(work):
    plant_hostile(work.path / "rec")
    names = {'quote" \\ </script>', "new\\x0aline", "\\x1b[31mred\\u009b", "bad\\xff", HOSTILE[-1]}
    assert {stack[1] for stack in work.stacks()} == names | {"a:b"}
    assert {stack[1] for stack in Pprof(work).stacks("cpu")} == names | {"a;b"}


def test_unmeasured_metric_is_not_an_empty_file(work):
    job = Job(work.path / "rec")
    file = job.collector(heap_mode=Enum("HEAP_OFF"))
    file.program()
    file.end(S)
    job.write()
    done = work.assay("export", "--format", "folded", "--metric", "allocated", "-o", "out", "rec",
                      status=1)
    assert "--heap off" in done.stderr and not (work.path / "out").exists()
    assert Pprof(work).types == [("samples", "count"), ("cpu", "nanoseconds")]


def test_cut_recording_is_no_error(job, work):
    data = (job.path / "rec/run.node.0.9.assay").read_bytes()
    records = [at for at in range(len(data)) if data.startswith(b"\xa5\x5a\xc3\x1e", at)]
    for size in [0, *records[:8], *(at + 5 for at in records[:8])]:
        (work.path / "cut.assay").write_bytes(data[:size])
        for metric in ("cpu", "heap-live"):
            done = work.assay("export", "--format", "folded", "--metric", metric, "cut.assay")
            assert "warning: cut.assay" in done.stderr


def test_no_binary_on_a_terminal(job):
    screen, terminal = pty.openpty()
    done = job.assay("export", "--format", "pprof", "rec", stdout=terminal, status=2)
    assert "-o FILE" in done.stderr
    os.close(screen)
    os.close(terminal)


@pytest.mark.parametrize("arguments, status, words", [
    ([], 2, "--format"),
    (["--format", "gif"], 2, "no format 'gif'"),
    (["--format", "folded", "-o", "/dev/full"], 1, "No space left"),
    (["--format", "pprof", "-o", "/dev/full", "--rank", "0"], 1, "No space left"),
    (["--format", "folded", "-o", "absent/out"], 1, "No such file"),
    (["--format", "folded", "--metric", "cpu", "--time", "1s"], 1, "FROM:TO"),
    (["--format", "dot", "--node-threshold", "0.5"], 2, "such as 0.5%"),
    (["--format", "dot", "--edge-threshold", "200%"], 2, "0 to 100%"),
    (["--format", "dot", "--max-nodes", "-1"], 2, "takes a number"),
    (["--format", "flamegraph", "--max-nodes", "9"], 2, "only callgraph and dot"),
    (["--format", "flamegraph", "-o", "out.gif"], 2, "SVG, PDF or PNG"),
])
def test_bad_input_gets_one_line(job, arguments, status, words):
    done = job.assay("export", *arguments, "rec", status=status)
    assert done.stderr.count("\n") == 1 and words in done.stderr
