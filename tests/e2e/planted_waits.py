"""Plays an MPI job on paper, and writes what its ranks would record. It knows the true waits."""
import random
from collections import Counter

from planted import (CPU, MAIN, MPI_CALLS, MPI_TIME, MS, START, Call, Enum, Job, S, code)

US = 1000
WAITS = 12
ADVANCE = code(("advance", "/src/step.c", 5))
REFINE = code(("refine", "/src/step.c", 15))
EXCHANGE = code(("exchange", "/src/halo.c", 25))
SIGHTINGS = 8


class Rank:
    def __init__(self, file, id, ahead, drift):
        self.file, self.id, self.ahead, self.drift = file, id, ahead, drift
        self.now = self.start = 0
        self.parts, self.doings, self.ends = [], [], {}
        self.sums = Counter()  # (second, metric, stack) -> value
        self.waited = 0

    def clock(self, time):
        """A true time, as this rank's file has it."""
        return round(time * (1 + self.drift))

    def spend(self, metric, stack, until):
        self.doings.append((self.now, until, stack))
        while self.now < until:
            end = min(until, (self.now // S + 1) * S)
            self.sums[self.now // S, metric, stack] += end - self.now
            self.now = end

    def work(self, ns, *stack):
        self.spend(CPU if stack[-1:] != ("[sleep]",) else WAITS, (MAIN, *(stack or [ADVANCE])),
                   self.now + ns)

    def seen_at(self, time):
        return next((stack for begin, _, stack in reversed(self.doings) if begin <= time), (MAIN,))

    def post(self, channel):
        """A channel is (direction, peer). Sightings go back to the last meeting with the peer."""
        since = self.ends.get(channel[1], self.start)
        step = (self.now - since) / SIGHTINGS
        seen = [self.seen_at(since + (i + 0.5) * step) for i in range(SIGHTINGS) if step > US]
        return {"channel": channel, "since": since, "posted": self.now, "seen": seen,
                "previous": self.ends.get(channel, self.start)}


class World:
    """`clocks` has each rank's (host, ahead, drift). A part is kept once in about `period`."""

    def __init__(self, job, size, period=1, clocks=None, abi=True, start=0, absent=()):
        self.period, self.random, self.keys, self.ranks = period, random.Random(1), 0, []
        for rank in range(size):
            host, ahead, drift = clocks[rank] if clocks else ("node", 0, 0)
            file = (Job(job.folder) if rank in absent else job).collector(
                rank=rank, rank_count=size, host=host, start_unix_ns=START + ahead, mpi=True)
            file.program(pid=100 + rank)
            file.add(mpi_world={"image": 1, "init_end_ns": start,
                                **({"rank": rank, "size": size} if abi else {})})
            self.ranks.append(Rank(file, rank, ahead, drift))
            self.ranks[-1].now = self.ranks[-1].start = start

    def operation(self):
        self.keys += 1
        return {"key": self.keys, "draw": self.random.random()}

    def call(self, rank, name, parts, needs, transfer):
        """It ends `transfer` after the last of `needs`. Parts are (operation, post, fields)."""
        begin, stack = rank.now, (MAIN, EXCHANGE, Call(name))
        last = max([begin, *needs])
        rank.waited += last - begin
        rank.sums[begin // S, MPI_CALLS, stack] += 1
        rank.spend(MPI_TIME, stack, last + transfer)
        for operation, post, fields in parts:
            chance = min((rank.now - post["previous"]) / self.period, 1)
            rank.ends[post["channel"]] = rank.ends[post["channel"][1]] = rank.now
            if operation["draw"] < chance:
                rank.parts.append({
                    "key": operation["key"], "chance": chance, "thread": 1,
                    "stack": rank.file.stack(stack), "operations": len(parts),
                    "posted_ns": rank.clock(post["posted"]), "since_ns": rank.clock(post["since"]),
                    "from_ns": rank.clock(begin), "to_ns": rank.clock(rank.now),
                    "doing_stacks": [rank.file.stack(seen) for seen in post["seen"]],
                    **fields, "kind": Enum(fields["kind"])})

    def collective(self, kind="ALL", transfer=5 * US, blocking=True):
        operation, posts = self.operation(), [rank.post(("in", "world")) for rank in self.ranks]
        times = [post["posted"] for post in posts]
        name = {"ALL": "MPI_Allreduce", "FROM_ROOT": "MPI_Bcast", "TO_ROOT": "MPI_Reduce"}[kind]
        for rank, post in zip(self.ranks, posts):
            is_root = kind != "ALL" and rank.id == 0
            needs = times[:1] if kind == "FROM_ROOT" else times if kind == "ALL" or is_root else []
            fields = {"kind": kind, "members": len(posts), "is_root": is_root}
            if not blocking:
                rank.work(10 * US)
            self.call(rank, name if blocking else "MPI_Wait", [(operation, post, fields)], needs,
                      transfer)

    def message(self, source, target, transfer=5 * US, buffered=True, received=8):
        sender, receiver, operation = self.ranks[source], self.ranks[target], self.operation()
        send, receive = sender.post(("to", target)), receiver.post(("from", source))
        self.call(sender, "MPI_Send", [(operation, send, {"kind": "SEND", "bytes": 8})],
                  [] if buffered else [receive["posted"]], US // 2 if buffered else transfer)
        self.call(receiver, "MPI_Recv",
                  [(operation, receive, {"kind": "RECEIVE", "bytes": received})], [send["posted"]],
                  transfer)

    def halo(self, work, transfer=5 * US):
        """Each rank posts receives from both neighbours, works, sends, and waits for all."""
        size = len(self.ranks)
        pairs = [(rank, (rank + side) % size) for rank in range(size) for side in (1, -1)]
        operations = {pair: self.operation() for pair in pairs}
        receives = {(a, b): self.ranks[b].post(("from", a)) for a, b in pairs}
        work()
        sends = {(a, b): self.ranks[a].post(("to", b)) for a, b in pairs}
        for rank in self.ranks:
            incoming = [pair for pair in pairs if pair[1] == rank.id]
            parts = [(operations[pair], receives[pair], {"kind": "RECEIVE"}) for pair in incoming]
            parts += [(operations[pair], sends[pair], {"kind": "SEND"}) for pair in pairs
                      if pair[0] == rank.id]
            self.call(rank, "MPI_Waitall", parts, [sends[pair]["posted"] for pair in incoming],
                      transfer)

    def step(self, late, work=2 * MS, extra=6 * MS, cause=(REFINE,)):
        """The extra work comes first, so that the wait ends during the common work."""
        for rank in self.ranks:
            if rank.id in late:
                rank.work(extra, *cause)
            rank.work(work)

    def finish(self):
        for rank in self.ranks:
            for (second, metric, stack), value in sorted(rank.sums.items(), key=lambda s: s[0][:2]):
                span = rank.clock(max(second * S, rank.start)), rank.clock(min((second + 1) * S,
                                                                               rank.now))
                if metric == CPU:
                    rank.file.flush(*span, CPU, {stack: value // MS}, total=value)
                else:
                    rank.file.flush(*span, metric, {stack: value})
                if metric == MPI_TIME:
                    rank.file.flush(*span, CPU, {stack: value // MS}, total=value)
            rank.file.add(image={"id": 1, "process": 1, "end_ns": rank.clock(rank.now)})
            rank.file.add(mpi_parts={"image": 1, "parts": rank.parts})
            rank.file.end(rank.clock(rank.now))
