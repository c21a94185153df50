"""Compares a recording with the account that the programs of tests/programs/mpi keep themselves."""
import functools
from collections import Counter
from pathlib import Path
from typing import NamedTuple

from harness import PROGRAMS
from planted import wire_fields
from test_export import Pprof, packed

NOBODY, UNCHECKED, NOTHING = -1, -2, -1
SOURCES = PROGRAMS / "mpi"
LAYERS = "tool.c", "wrapper.c"  # between a planted line and MPI


class Site(NamedTuple):
    file: str
    line: int
    call: str
    rank: int


class Entry(NamedTuple):
    site: Site
    peer: int
    size: int
    calls: int
    messages: int
    bytes: int
    time: int = 0


def planted(work):
    """Takes the ledgers out of the folder."""
    entries = []
    for path in work.path.glob("ledger.[0-9]*"):
        for file, line, call, *numbers in map(str.split, path.read_text().splitlines()):
            peer, each, calls, messages = map(int, numbers)
            site = Site(file, int(line), call.removesuffix("_c"), int(path.suffix[1:]))
            size = each if each <= 0 else 1 << each.bit_length() - 1
            entries.append(Entry(site, peer, size, calls, messages, each * messages))
        path.unlink()
    return entries


def recorded(work, of="rec"):
    """By way of pprof's format, which has all lines and labels of a sample together."""
    profile = Pprof(work, of=of)
    functions = {message[1][0]: (profile.text(message, 2), Path(profile.text(message, 4)))
                 for message in profile.messages(5)}
    locations = {message[1][0]: [(*functions[line[1][0]], line.get(2, [0])[0])
                                 for line in map(wire_fields, message[4])]
                 for message in profile.messages(4)}
    entries = []
    for sample in profile.messages(2):
        values = dict(zip((name for name, _ in profile.types), packed(sample[2][0])))
        figures = [values.get(f"mpi-{name}", 0) for name in ("calls", "messages", "bytes", "time")]
        if not any(figures):
            continue
        labels = {profile.text(label, 1): profile.text(label, 2)
                  for label in map(wire_fields, sample[3])}
        frames = [frame for id in packed(sample[1][0]) for frame in locations[id]]
        file, line = next(((path.name, line) for _, path, line in frames
                           if path.parent == SOURCES and path.name not in LAYERS), ("-", 0))
        site = Site(file, line, frames[0][0], int(labels["rank"]))
        entries.append(Entry(site, int(labels.get("peer", NOBODY)),
                             int(labels.get("size", NOTHING)), *figures))
    return entries


@functools.cache
def lines_of(file):
    return (SOURCES / file).read_text().splitlines()


def differences(truth, found):
    """One line for each figure that is not the planted one."""
    sites = {entry.site for entry in truth}
    any_peer = {entry.site for entry in truth if entry.peer == UNCHECKED}
    any_size = {entry.site for entry in truth if entry.calls and entry.size == NOTHING}

    def is_incidental(site):
        """The program makes that call there, but does not ask that it be counted."""
        return site not in sites and (
            site.file == "-" or f"{site.call}(" in lines_of(site.file)[site.line - 1])

    def figures(entries):
        sums = Counter()
        for site, peer, size, calls, messages, bytes, _ in entries:
            sums[site, "messages", peer, size] += messages
            sums[site, "bytes", peer, size] += bytes
            if not is_incidental(site):
                sums[site, "calls", UNCHECKED if site in any_peer else peer,
                     UNCHECKED if site in any_size else size] += calls
        return sums

    wanted, got = figures(truth), figures(found)
    wrong = [f"{site.file}:{site.line} {site.call} on rank {site.rank}, peer {peer}, size {size}: "
             f"{got[key]} {what}, not {wanted[key]}"
             for key in sorted(wanted.keys() | got.keys()) if wanted[key] != got[key]
             for site, what, peer, size in [key]]
    timed = {entry.site for entry in found if entry.time}
    return wrong + [f"{site} took no time" for site in sorted(sites - timed)]
