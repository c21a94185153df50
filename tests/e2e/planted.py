"""Writes recordings with known contents, from protobuf's text format and without Assay's code."""
import struct
import subprocess
import tempfile
import zlib
from pathlib import Path

from harness import ROOT

MS = 10**6
S = 10**9
MIB = 2**20
START = 1_700_000_000 * S
CPU, EVENT, ALLOCATED, ALLOCATIONS, HEAP_LIVE, HEAP_PEAK = range(6)
MPI_TIME, MPI_CALLS, MPI_BYTES, MPI_MESSAGES = range(20, 24)
LABEL_KEYS = ["region", "path", "peer", "errno", "device", "size"]
MARKER_CALL = 32768
MARKERS = ["[unknown]", "[cut]", "[gap]", "[dropped]", "[assay]", "[kernel]",
           "[static data and stacks]", "[file-backed]", "[inherited]", "[other]", "[team]",
           "[between regions]", "[I/O]", "[lock]", "[sleep]", "[no core]"]
MARKER_NUMBERS = {**{name: number for number, name in enumerate(MARKERS)},
                  "[shared memory and tmpfs]": 100, "[hugetlb]": 102}
APP = {"path": "/opt/gone/app", "build_id": "aa01" * 10}
LIBC = {"path": "/opt/gone/libc.so.6", "build_id": "cc02" * 10}


class Enum(str):
    pass


class Call(str):
    """The leaf of a stack that names a counted call, as Call("MPI_Send")."""


def text_format(fields):
    def value_of(value):
        if isinstance(value, dict):
            return "{" + text_format(value) + "}"
        if isinstance(value, str) and not isinstance(value, Enum):
            raw = value.encode(errors="surrogateescape")
            return '"' + "".join(f"\\{byte:03o}" for byte in raw) + '"'
        return str(value)

    return " ".join(
        f"{name}: {value_of(value)}"
        for name, values in fields.items() if values is not None
        for value in (values if isinstance(values, list) else [values])
    )


def varint_at(data, at):
    value = shift = 0
    while data[at] & 0x80:
        value, shift, at = value | (data[at] & 0x7F) << shift, shift + 7, at + 1
    return value | data[at] << shift, at + 1


def wire_fields(data):
    """A protobuf message as {field number: [integers or bytes]}."""
    fields, at = {}, 0
    while at < len(data):
        key, at = varint_at(data, at)
        value, at = varint_at(data, at)
        if key & 7 == 2:
            value, at = data[at:at + value], at + value
        fields.setdefault(key >> 3, []).append(value)
    return fields


def field_of(path, kind, number):
    """The values of one field in a file's records of one kind, both by their numbers."""
    data, at, values = path.read_bytes(), 16, []
    while at < len(data):
        (length,) = struct.unpack_from("<I", data, at + 4)
        for body in wire_fields(data[at + 16:at + 16 + length]).get(kind, []):
            values += wire_fields(body).get(number, [])
        at += 16 + length
    return values


def write_records(path, records):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "list.proto").write_text(
            'syntax = "proto2"; import "recording.proto";'
            "message List { repeated assay.Record records = 1; }"
        )
        encoded = subprocess.run(
            ["protoc", "-I", folder, "-I", ROOT / "src/recording", "--encode=List", "list.proto"],
            input=text_format({"records": records}).encode(), capture_output=True, check=True,
        ).stdout
    header = b"ASSAYREC" + struct.pack("<I", 1)
    data = header + struct.pack("<I", zlib.crc32(header))
    for body in wire_fields(encoded).get(1, []):
        length = struct.pack("<I", len(body))
        checksums = struct.pack("<II", zlib.crc32(length), zlib.crc32(body))
        data += b"\xa5\x5a\xc3\x1e" + length + checksums + body
    path.write_bytes(data)


def code(*frames, module=APP):
    """One address. Its frames are (function, file, line), the outermost first."""
    return (module["path"], module["build_id"]), frames


class Job:
    """A recording's folder. A stack is a tuple of code(), markers, or bare function names."""

    def __init__(self, folder):
        self.folder = folder
        self.files = []
        self.addresses = {}

    def collector(self, **run):
        self.files.append(Collector(self, run))
        return self.files[-1]

    def address_of(self, place):
        return self.addresses.setdefault(place, 0x1000 + 16 * len(self.addresses))

    def _names(self, place):
        (path, build_id), frames = place
        frames = frames[::-1]
        return {"names": {
            "module": {"path": path, "build_id": build_id},
            "files": [file or "" for _, file, _ in frames],
            "functions": [{"name": name.split("(")[0], "full_name": name} for name, _, _ in frames],
            "addresses": self.addresses[place],
            "frame_counts": len(frames),
            "frame_functions": list(range(len(frames))),
            "frame_files": [i + 1 if frame[1] else 0 for i, frame in enumerate(frames)],
            "frame_lines": [line for _, _, line in frames],
        }}

    def write(self, names=True):
        self.folder.mkdir(exist_ok=True)
        self.folder.chmod(0o777)
        for i, file in enumerate(self.files):
            write_records(self.folder / f"run.node.{i}.9.assay", file.records)
        if names:
            write_records(self.folder / "names.cache", [self._names(at) for at in self.addresses])


class Collector:
    def __init__(self, job, run):
        self.job = job
        self.modules, self.nodes, self.texts, self.label_sets = {}, {}, {}, {}
        self.records = [{"run": {
            "run_id": job.folder.name, "command": ["./app", "in put"], "host": "node",
            "start_unix_ns": START, "page_size": 4096, "cpu_period_ns": 4 * MS,
            "heap_mode": Enum("HEAP_SAMPLED"), **run,
        }}]

    def add(self, **record):
        self.records.append(record)

    def program(self, id=1, pid=100, heap_peak_ns=None, heap_measured=True, **process):
        """A process with one image and one thread, all of the same id."""
        self.add(process={"id": id, "pid": pid, "command": ["./app"], **process})
        self.add(image={"id": id, "process": id, "executable": APP["path"],
                        "start_ns": process.get("start_ns"), "heap_measured": heap_measured,
                        "heap_peak_ns": heap_peak_ns})
        self.add(thread={"id": id, "image": id, "tid": pid, "name": "app"})

    def text(self, text):
        if text not in self.texts:
            self.texts[text] = len(self.texts) + 1
            self.add(text={"id": self.texts[text], "text": str(text)})
        return self.texts[text]

    def labels(self, **values):
        """The id of a set, as labels(peer=1, size=8); None for the empty one."""
        parent = None
        for name, value in values.items():
            key = parent, name, value
            if key not in self.label_sets:
                self.label_sets[key] = len(self.label_sets) + 1
                self.add(labels={"id": self.label_sets[key], "parent": parent,
                                 "key": LABEL_KEYS.index(name), "value": str(value)})
            parent = self.label_sets[key]
        return parent

    def _module_and_address(self, place):
        if isinstance(place, Call):
            return 0, MARKER_CALL + self.text(place)
        if place in MARKER_NUMBERS:
            return 0, MARKER_NUMBERS[place]
        place = code((place, None, 0)) if isinstance(place, str) else place
        if place[0] not in self.modules:
            self.modules[place[0]] = len(self.modules) + 1
            self.add(module={"id": len(self.modules), "path": place[0][0], "build_id": place[0][1]})
        return self.modules[place[0]], self.job.address_of(place)

    def stack(self, stack):
        if stack and stack not in self.nodes:
            parent = self.stack(stack[:-1])
            module, address = self._module_and_address(stack[-1])
            self.nodes[stack] = len(self.nodes) + 1
            self.add(stacks={"first_id": len(self.nodes), "parents": parent, "modules": module,
                             "addresses": address})
        return self.nodes.get(stack, 0)

    def flush(self, begin, end, metric, values, thread=1, total=None, **labels):
        by_id = sorted((self.stack(stack), value) for stack, value in values.items())
        ids = [0] + [id for id, _ in by_id]
        self.add(flush={"from_ns": begin, "to_ns": end, "values": {
            "metric": metric, "thread": thread, "total": total, "labels": self.labels(**labels),
            "stack_steps": [b - a for a, b in zip(ids, ids[1:])],
            "values": [value for _, value in by_id],
        }})

    def end(self, time_ns, ending=None, **end):
        self.add(end={"time_ns": time_ns, "ending": ending or exited(0), **end})


def exited(status):
    return {"kind": Enum("EXITED"), "code": status}


def signalled(number):
    return {"kind": Enum("SIGNALLED"), "code": number}


MAIN = code(("main", "/src/main.c", 10))
SOLVE = code(("solve(int)", "/src/solve.c", 20))
DOT = code(("solve(int)", "/src/solve.c", 21), ("dot", "/src/dot.h", 5))
WALK = code(("walk", "/src/main.c", 30))
COPY = code(("memcpy", None, 0), module=LIBC)
GROW = code(("load", "/src/load.cpp", 7),
            ("std::vector::resize", "/usr/include/c++/12/bits/vector.tcc", 600))
NEW = code(("operator new(unsigned long)", None, 0), module=LIBC)
LABEL = code(("label", "/src/load.cpp", 40))
STRDUP = code(("__strdup", None, 0), module=LIBC)
HOSTILE = ["a;b", 'quote" \\ </script>', "new\nline", "\x1b[31mred\x9b", "bad\udcff", "x" * 65536]


def plant_job(folder):
    """Two ranks. The second starts 1 s late, has a second thread and is killed."""
    job = Job(folder)
    first = job.collector(rank=0, rank_count=2)
    first.program(end_ns=4 * S, ending=exited(0), user_ns=3 * S, system_ns=S, peak_rss=90 * MIB,
                  heap_peak_ns=1500 * MS)
    first.flush(0, 2 * S, CPU, {(MAIN, SOLVE): 100, (MAIN, DOT): 300}, total=2 * S)
    first.flush(2 * S, 4 * S, CPU, {(MAIN, WALK, WALK, WALK): 150, (MAIN, WALK, COPY): 40,
                                    ("[cut]", COPY): 10}, total=2 * S)
    vector, string = (MAIN, GROW, NEW), (MAIN, LABEL, STRDUP)
    first.flush(0, S, HEAP_LIVE, {vector: 10 * MIB, string: 2 * MIB})
    first.flush(S, 2 * S, HEAP_LIVE, {vector: 30 * MIB})
    first.flush(S, 2 * S, HEAP_PEAK, {vector: 40 * MIB, string: 2 * MIB})
    first.flush(2 * S, 3 * S, HEAP_LIVE, {vector: 0, string: 5 * MIB})
    first.flush(0, 4 * S, ALLOCATED, {vector: 80 * MIB, string: 20 * MIB})
    first.flush(0, 4 * S, ALLOCATIONS, {vector: 4, string: 1000})
    for second, memory in enumerate([10, 80, 60, 20]):
        first.add(resources={"time_ns": second * S, "tree": {
            "memory": memory * MIB, "rss": memory * MIB, "vsize": 500 * MIB, "swap": 0,
            "pss": 70 * MIB if second == 1 else None, "user_ns": second * 750 * MS,
            "system_ns": second * 250 * MS, "read_chars": second * 1000, "threads": 1}})
    first.add(note={"code": "planted", "text": "the same note in each rank"})
    first.end(4 * S, orphans={"user_ns": 100 * MS, "minor_faults": 1}, usage={
        "user_ns": 3 * S, "system_ns": S, "max_rss": 90 * MIB, "minor_faults": 10,
        "major_faults": 2, "voluntary_switches": 3, "involuntary_switches": 4, "blocks_in": 5,
        "blocks_out": 6})

    second = job.collector(rank=1, rank_count=2, start_unix_ns=START + S)
    second.program(pid=200, end_ns=4 * S, ending=signalled(9), user_ns=2 * S, system_ns=0,
                   peak_rss=55 * MIB, heap_peak_ns=S)
    second.add(thread={"id": 2, "image": 1, "tid": 201, "name": "worker", "cpu_ns": 500 * MS})
    second.flush(0, 4 * S, CPU, {(MAIN, SOLVE): 300}, total=1500 * MS)
    second.flush(0, 4 * S, CPU, {("start_thread", DOT): 100}, total=500 * MS, thread=2)
    second.flush(0, S, HEAP_LIVE, {vector: 8 * MIB})
    second.flush(0, S, HEAP_PEAK, {vector: 8 * MIB})
    for time, memory in [(0, 5), (1500 * MS, 50), (3500 * MS, 55)]:
        second.add(resources={"time_ns": time, "tree": {"memory": memory * MIB}})
    second.add(note={"code": "planted", "text": "the same note in each rank"})
    second.end(4 * S, signalled(9), usage={"user_ns": 2 * S, "system_ns": 0, "max_rss": 55 * MIB})
    job.write()


def plant_hostile(folder):
    job = Job(folder)
    file = job.collector(command=HOSTILE, host=HOSTILE[3])
    file.program(command=HOSTILE)
    file.add(thread={"id": 1, "image": 1, "tid": 100, "name": HOSTILE[3]})
    stacks = {("main", code((name, name, 1))): 1 for name in HOSTILE}
    for metric in (CPU, HEAP_PEAK):
        file.flush(0, S, metric, stacks)
    file.add(note={"code": "hostile", "text": HOSTILE[3]})
    file.end(S)
    job.write()
