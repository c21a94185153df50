"""Writes other tools' formats, for inputs whose right answer is known."""
import gzip
import struct


def number(value):
    value &= (1 << 64) - 1
    out = bytearray()
    while value > 127:
        out.append(value & 127 | 128)
        value >>= 7
    return bytes(out + bytes([value]))


def message(*fields):
    """Protobuf, from pairs of a field's number and an integer, a text or bytes."""
    out = b""
    for key, value in fields:
        value = value.encode() if isinstance(value, str) else value
        out += (number(key << 3) + number(value) if isinstance(value, int)
                else number(key << 3 | 2) + number(len(value)) + value)
    return out


def pprof(types, samples, *extra, strings=(), packed=True):
    """`samples` maps stacks, root first, to values. The strings come last, the given ones first."""
    table = ["", *strings]

    def index(text):
        if text not in table:
            table.append(text)
        return table.index(text)

    def repeated(key, values):
        return [(key, b"".join(map(number, values)))] if packed else [(key, v) for v in values]

    ids = {name: 7 * n for n, name in enumerate(sorted({f for s in samples for f in s}), 1)}
    fields = [(1, message((1, index(name)), (2, index(unit)))) for name, unit in types]
    fields += [(2, message(*repeated(1, [ids[f] for f in reversed(stack)]), *repeated(2, values)))
               for stack, values in samples.items()]
    for name, key in ids.items():
        fields += [(4, message((1, key), (4, message((1, key), (2, 3))))),
                   (5, message((1, key), (2, index(name))))]
    return message(*fields, *extra, *[(6, text) for text in table])


def gperftools(records, maps="", layout="<Q", period=1000):
    """`records` is a list of a count and its addresses, leaf first."""
    words = [0, 3, 0, period, 0]
    for count, addresses in records:
        words += [count, len(addresses), *addresses]
    return b"".join(struct.pack(layout, word) for word in [*words, 0, 1, 0]) + maps.encode()


def mapping(start, end, path, offset=0):
    return f"{start:x}-{end:x} r-xp {offset:08x} 00:00 1   {path}\n"


def perf_script(stacks):
    """Each stack is one sample, whose period is its value."""
    return "".join(
        f"my app 7 12/13 [001] 5.{n:06}: {value} cycles:u: \n"
        + "".join(f"\t  {depth:x} {frame}+0x1 (/my bin (2)/app)\n"
                  for depth, frame in enumerate(reversed(stack), 1)) + "\n"
        for n, (stack, value) in enumerate(stacks.items()))


def massif(stacks):
    def tree(text, members, depth):
        callers = {}
        for stack, value in members.items():
            if stack:
                callers.setdefault(stack[-1], {})[stack[:-1]] = value
        return f"{' ' * depth}n{len(callers)}: {sum(members.values())} {text}\n" + "".join(
            tree(f"0x10: {name} (my dir/a.c:3)", rest, depth + 1) for name, rest in callers.items())

    return (f"desc: (none)\ncmd: ./app\ntime_unit: i\n#---\nsnapshot=0\n#---\ntime=1\n"
            f"mem_heap_B={sum(stacks.values())}\nmem_heap_extra_B=0\nmem_stacks_B=0\n"
            "heap_tree=peak\n" + tree("(heap allocation functions) malloc, etc.", stacks, 0))


def folded(stacks):
    return "".join(f"{';'.join(stack)} {value}\n" for stack, value in stacks.items())


def save(work, name, content, packed=False):
    content = content.encode() if isinstance(content, str) else content
    (work.path / name).write_bytes(gzip.compress(content) if packed else content)
    return name
