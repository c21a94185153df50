"""Runs `assay check` and plain memcheck, and puts what each found in terms of marked lines."""
import re
from collections import Counter
from xml.etree import ElementTree

from harness import PROGRAMS

# So that each planted call is made, and from a frame and a line of its own.
AS_WRITTEN = ["-w", "-fno-builtin", "-fno-optimize-sibling-calls", "-fno-crossjumping",
              "-fno-tree-tail-merge"]
LEAK_KINDS = {
    "Leak_DefinitelyLost": "definite_leak",
    "Leak_IndirectlyLost": "indirect_leak",
    "Leak_PossiblyLost": "possible_leak",
    "Leak_StillReachable": "reachable",
}


def check(work, *command, flags=(), launcher=(), **options):
    """Returns the finished command, and the errors view."""
    done = work.run(*launcher, "assay", "check", "-o", "rec", "--force", *flags, "--", *command,
                    **options)
    return done, work.report("errors", "--limit", "0")


def unchecked(view):
    return {fault for gap in view["not_checked"] for fault in gap["faults"]}


class Marks:
    """The comments `line: MARK` of tests/programs/SOURCE."""

    def __init__(self, source):
        path = PROGRAMS / source
        lines = enumerate(path.read_text().splitlines(), 1)
        found = ((n, re.search(r"line: (.*?)( \*/)?$", line)) for n, line in lines)
        self.name, self.by_line = path.name, {n: match[1] for n, match in found if match}

    def innermost(self, places):
        """The first mark among (file, line) pairs, or None."""
        lines = (line for file, line in places if file and file.endswith(self.name))
        return next((self.by_line[line] for line in lines if line in self.by_line), None)

    def of_error(self, error):
        """{role: mark} for the stacks of one of the view's errors."""
        return {
            role: self.innermost((frame["file"], frame["line"]) for frame in stack["frames"])
            for role, stack in error["stacks"].items()
        }

    def of_xml(self, stack):
        return self.innermost(
            (frame.findtext("file"), int(frame.findtext("line", "0"))) for frame in stack
        )


def by_mark(leaks):
    """Sums (mark, kind, bytes, blocks) into {mark: {kind: (bytes, blocks)}}."""
    sizes, counts, table = Counter(), Counter(), {}
    for mark, kind, size, count in leaks:
        sizes[mark, kind] += size
        counts[mark, kind] += count
        table.setdefault(mark, {})[kind] = (sizes[mark, kind], counts[mark, kind])
    table.pop(None, None)
    return table


def leaks_of(view, marks):
    return by_mark(
        (marks.of_error(error).get("allocation"), error["kind"], error["bytes"], error["count"])
        for error in view["errors"] if error["kind"] in LEAK_KINDS.values()
    )


class Memcheck:
    """A run of Valgrind that Assay has no part in, neither in starting it nor in reading it."""

    def __init__(self, work, marks, *command):
        # In a low heap, the loader's count of cycles often passes for a pointer into a large block.
        work.run("valgrind", "--aspace-minaddr=0x200000000",
                 "--xml=yes", "--xml-file=memcheck.xml", "--leak-check=full",
                 "--show-leak-kinds=all", "--fair-sched=yes", "--num-callers=30", *command)
        self.marks = marks
        self.errors = ElementTree.parse(work.path / "memcheck.xml").findall("error")

    def leaks(self):
        def row(error):
            what = error.find("xwhat")
            direct = re.search(r"\(([\d,]+) direct", what.findtext("text"))
            size = direct[1].replace(",", "") if direct else what.findtext("leakedbytes")
            return (self.marks.of_xml(error.find("stack")), LEAK_KINDS[error.findtext("kind")],
                    int(size), int(what.findtext("leakedblocks")))

        return by_mark(row(error) for error in self.errors if error.findtext("kind") in LEAK_KINDS)

    def misuses(self):
        """{mark of the fault: (its kind, block size, offset, marks of all its stacks)}"""
        found = {}
        for error in self.errors:
            if error.findtext("kind") in LEAK_KINDS:
                continue
            size = offset = None
            where = re.search(r"is (\d+) bytes (\w+) a block of size (\d+)",
                              error.findtext("auxwhat", ""))
            if where:
                distance, size = int(where[1]), int(where[3])
                offset = {"inside": distance, "after": size + distance, "before": -distance}[
                    where[2]]
            stacks = [self.marks.of_xml(stack) for stack in error.findall("stack")]
            found[stacks[0]] = (error.findtext("kind"), size, offset, set(stacks))
        return found
