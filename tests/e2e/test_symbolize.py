"""`assay symbolize` against llvm-symbolizer, binutils and answers planted in the sources."""
import os
import re
import shutil
import subprocess

import pytest
from harness import PROGRAMS, TIMEOUT

LINKERS = ["bfd", "gold", "lld", "mold"]
DISCARD = "-ffunction-sections -Wl,--gc-sections"


def tool(work, *command):
    return subprocess.run(
        command, cwd=work.path, check=True, stdout=subprocess.PIPE, text=True
    ).stdout


def build(work, source, flags="", **options):
    return work.compile(f"symbols/{source}", "-Wl,--build-id", *flags.split(), **options)


def line_of(source, mark):
    lines = (PROGRAMS / "symbols" / source).read_text().splitlines()
    return next(number for number, line in enumerate(lines, 1) if mark in line)


def functions(work, binary):
    """{symbol: range of addresses} for the functions that have a size."""
    rows = (line.split() for line in tool(work, "nm", "-S", binary).splitlines())
    return {
        row[3]: range(int(row[0], 16), int(row[0], 16) + int(row[1], 16))
        for row in rows if len(row) == 4 and row[2] in "tTW" and int(row[1], 16)
    }


def code(work, binary):
    """The address of every byte of the functions that the program itself runs."""
    left_out = re.compile(r"discarded|_start|_dl_reloc|.*\$plt|_PROCEDURE")
    return sorted({address for name, addresses in functions(work, binary).items()
                   for address in addresses if not left_out.match(name)})


def ask(work, command, addresses):
    """For each address its frames, as (function, "file:line"), innermost first."""
    output = work.run(*command, "-a", "-f", "-i", input="".join(f"{a:#x}\n" for a in addresses))
    answers = [block.splitlines() for block in re.split(r"(?m)^0x\w+\n", output.stdout)[1:]]
    assert len(answers) == len(addresses) > 0
    return [list(zip(lines[::2], lines[1::2])) for lines in answers]


def symbolize(work, binary, addresses, *flags):
    return ask(work, ["assay", "symbolize", "-e", binary, *flags], addresses)


def llvm_symbolize(work, binary, addresses):
    return ask(work, ["llvm-symbolizer", "--output-style=GNU", "--no-demangle", "-e", binary],
               addresses)


def names(work, binary, addresses=None, style="--short-names"):
    answers = symbolize(work, binary, addresses or code(work, binary), style)
    return {name for frames in answers for name, _ in frames}


def assert_agrees_with_llvm(work, binary):
    addresses = code(work, binary)
    symbols = functions(work, binary)

    def plain(frames):
        # llvm-symbolizer names clones by their symbols, and makes up a file for code without one.
        places = [re.sub(r" \(discriminator.*|^[^/]*:0$", "", place) for _, place in frames]
        return [(name.split(".")[0], os.path.normpath(place))
                for (name, _), place in zip(frames, places)]

    ours = symbolize(work, binary, addresses)
    for address, mine, theirs in zip(addresses, ours, llvm_symbolize(work, binary, addresses)):
        mine, theirs = plain(mine), plain(theirs)
        if address in symbols.get(mine[-1][0], ()):  # of aliases, either may be taken
            theirs[-1] = (mine[-1][0], theirs[-1][1])
        assert mine == theirs, hex(address)
    return ours


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("flags", ["-pie -fPIE -gdwarf-5", "-no-pie -fno-PIE -gdwarf-4"])
def test_c_agrees_with_llvm(work, compiler, linker, flags):
    binary = build(work, "inlines.c", f"-fuse-ld={linker} {flags}", compiler=compiler)
    source = PROGRAMS / "symbols" / "inlines.c"
    planted = [(name, f"{source}:{line_of('inlines.c', f'/* {name} */')}")
               for name in ("innermost", "middle", "outer")]
    assert planted in assert_agrees_with_llvm(work, binary)


@pytest.mark.parametrize("compiler, source, flags", [
    ("g++", "templates.cpp", "-fuse-ld=bfd -gdwarf-5 -gz"),
    ("g++", "templates.cpp", "-fuse-ld=lld -gdwarf-4 -no-pie"),
    ("g++", "templates.cpp", "-fuse-ld=gold -O0"),
    ("clang++", "templates.cpp", "-fuse-ld=bfd -gdwarf-4 -no-pie"),
    ("clang++", "templates.cpp", "-fuse-ld=lld -gdwarf-5 -gz"),
    ("clang++", "templates.cpp", "-fuse-ld=mold -gline-tables-only"),
    ("gfortran", "modules.f90", "-fuse-ld=bfd -gdwarf-5"),
    ("gfortran", "modules.f90", "-fuse-ld=lld -gdwarf-4 -no-pie"),
    ("gcc", "inlines.c", "-flto"),
    ("clang", "inlines.c", "-gdwarf64"),
])
def test_other_builds_agree_with_llvm(work, compiler, source, flags):
    assert_agrees_with_llvm(work, build(work, source, flags, compiler=compiler))


@pytest.mark.parametrize("compiler", ["gcc", "clang"])
@pytest.mark.parametrize("linker", LINKERS)
def test_discarded_code_names_nothing(work, compiler, linker):
    flags = f"-fuse-ld={linker} -pie -fPIE"
    whole = build(work, "inlines.c", f"{flags} -ffunction-sections", compiler=compiler, name="all")
    binary = build(work, "inlines.c", f"{flags} {DISCARD}", compiler=compiler)
    before, after = functions(work, whole), functions(work, binary)
    assert "discarded" not in after and len(before["discarded"]) > after["outer"].stop
    for name in ("outer", "main"):
        assert symbolize(work, binary, after[name]) == symbolize(work, whole, before[name])


@pytest.mark.parametrize("flags", ["-g", "-g0"])
def test_clones_carry_the_plain_name(work, flags):
    binary = build(work, "inlines.c", flags)
    symbols = functions(work, binary)
    for symbol in ("outer.cold", "cloned.constprop.0"):
        for frames in symbolize(work, binary, symbols[symbol], "--short-names"):
            assert frames[-1][0] == symbol.split(".")[0]


@pytest.mark.parametrize("compiler", ["g++", "clang++"])
def test_cxx_names(work, compiler):
    binary = build(work, "templates.cpp", compiler=compiler)
    closure = f"{{lambda:{line_of('templates.cpp', '/* lambda')}}}" if compiler == "g++" else "$_0"
    short = names(work, binary)
    assert short >= {
        "std::vector::push_back", "std::sort", "physics::label", "physics::Grid::operator<",
        "physics::Grid::operator<<", "physics::Grid::operator()", f"main::{closure}::operator()",
        "physics::(anonymous namespace)::hidden", "physics::(anonymous namespace)::Local::add",
    }
    assert not [name for name in short if "<" in name.replace("operator<<", "").replace(
        "operator<", "")]
    full = {name.replace("long int", "long") for name in names(work, binary, style="-C")}
    assert full >= {
        "main", "physics::label[abi:cxx11](int)", "physics::(anonymous namespace)::hidden(long)",
        "physics::(anonymous namespace)::Local<long>::add(long const*, unsigned long) const",
        f"main::{closure}::operator()(double, double) const",
    }


def test_fortran_names(work):
    assert names(work, build(work, "modules.f90", "-fopenmp")) == {
        "main", "simulation", "show", "heat::diffuse", "heat::diffuse::damp",
        f"heat::diffuse [omp region modules.f90:{line_of('modules.f90', '! in diffuse')}]",
        f"simulation [omp region modules.f90:{line_of('modules.f90', '! in simulation')}]",
    }
    assert "heat::diffuse" in names(work, build(work, "modules.f90", "-g0"))


@pytest.mark.parametrize("compiler", ["gcc", "g++", "clang", "clang++"])
@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_omp_regions(work, compiler, level):
    binary = build(work, "regions.c", f"-w -fopenmp {level}", compiler=compiler)
    assert names(work, binary) == {"main", "step"} | {
        f"{function} [omp region regions.c:{line_of('regions.c', f'/* {mark}')}]"
        for function, mark in [("step", "first"), ("step", "second"), ("main", "third")]
    }


def test_omp_regions_without_lines(work):
    binary = build(work, "regions.c", "-fopenmp -g0")
    assert names(work, binary) >= {"step [omp region #0]", "step [omp region #1]"}
    binary = build(work, "regions.c", "-fopenmp -g0", compiler="clang")
    assert len([name for name in names(work, binary) if " [omp region" in name]) == 3


@pytest.mark.parametrize("linker", LINKERS)
def test_hidden_function_is_not_named_after_its_neighbour(work, linker):
    flags = f"-shared -fPIC -fno-toplevel-reorder -fuse-ld={linker} -Wl,-soname,libx.so.1"
    library = build(work, "library.c", flags)
    symbols = functions(work, library)
    assert symbols["before"].start < symbols["hidden"].start < symbols["after"].start
    tool(work, "strip", library)
    assert names(work, library, symbols["hidden"]) == {f"libx.so.1+{symbols['hidden'].start:#x}"}
    assert names(work, library, symbols["before"]) == {"before"}
    tool(work, "objcopy", "-R", ".eh_frame", "-R", ".eh_frame_hdr", library)
    inside = symbols["hidden"][3]
    assert names(work, library, [inside]) == {f"libx.so.1+{inside:#x}"}


@pytest.mark.parametrize("flags", ["-g", "-g0"])
def test_public_alias_is_preferred(work, flags):
    library = build(work, "library.c", f"-shared -fPIC {flags}")
    assert names(work, library, functions(work, library)["reserve"]) == {"reserve"}


def test_libc_has_its_public_names(work):
    libc = tool(work, "gcc", "-print-file-name=libc.so.6").strip()
    exported = tool(work, "nm", "-D", libc)
    for name in ("malloc", "free", "puts", "read", "pthread_create"):
        address = int(re.search(rf"(\w+) . {name}@@", exported)[1], 16)
        assert symbolize(work, libc, [address], "-C")[0][-1][0] == name


@pytest.mark.parametrize("flags", [
    *(f"-fuse-ld={linker} {binding}" for linker in LINKERS for binding in ("", "-Wl,-z,now")),
    "-fuse-ld=bfd -fcf-protection -Wl,-z,ibtplt",
    "-fuse-ld=lld -fcf-protection -Wl,-z,force-ibt",
])
def test_plt_stubs(work, flags):
    binary = build(work, "inlines.c", f"{flags} -Wl,--emit-relocs")
    # The relocation that the linker kept for each call says whom the source calls there.
    listing = tool(work, "objdump", "-dr", "--disassemble=main", binary)
    calls = re.findall(r"call +(\w+) .*\n.*R_X86_64_PLT32\s+(malloc|memcpy|free|strlen)", listing)
    assert {"memcpy", "free"} <= {callee for _, callee in calls}
    for stub, callee in calls:
        start = int(stub, 16)
        assert names(work, binary, range(start, start + 6)) == {f"{callee}@plt"}


def split(work, binary, debug_file, *flags):
    (work.path / debug_file).parent.mkdir(parents=True, exist_ok=True)
    tool(work, "objcopy", "--only-keep-debug", *flags, binary, debug_file)
    tool(work, "strip", binary)


def build_id_path(work, binary):
    return ".build-id/{}/{}.debug".format(
        *re.search(r"Build ID: (..)(\w+)", tool(work, "readelf", "-n", binary)).groups())


@pytest.mark.parametrize("place, linked, flags", [
    ("inlines.dbg", True, ""),
    ("inlines.dbg", True, "-Wl,--build-id=none"),
    (".debug/inlines.dbg", True, ""),
    ("store/inlines.dbg", True, "-Wl,--build-id=none"),
    ("store{folder}/inlines.dbg", True, ""),
    ("store/{build_id}", False, ""),
    ("store/any-name", False, ""),
])
@pytest.mark.parametrize("compression", ["none", "zlib-gabi", "zlib-gnu"])
def test_separate_debug_file(work, place, linked, flags, compression):
    binary = build(work, "inlines.c", flags)
    addresses = functions(work, binary)["outer"]
    expected = symbolize(work, binary, addresses)
    place = place.format(folder=work.path, build_id=flags or build_id_path(work, binary))
    (work.path / "store").mkdir()
    split(work, binary, place, f"--compress-debug-sections={compression}")
    assert symbolize(work, binary, addresses) != expected
    if linked:
        tool(work, "objcopy", f"--add-gnu-debuglink={place}", binary)
    assert symbolize(work, binary, addresses, "--debug-dir", "store") == expected
    assert symbolize(work, place, addresses) == expected


@pytest.mark.parametrize("flags, reason", [("", "build ID"), ("-Wl,--build-id=none", "checksum")])
def test_debug_file_of_another_build_is_refused(work, flags, reason):
    binary = build(work, "inlines.c", flags)
    start = functions(work, binary)["outer"].start
    split(work, binary, "inlines.dbg")
    tool(work, "objcopy", "--add-gnu-debuglink=inlines.dbg", binary)
    split(work, build(work, "inlines.c", f"{flags} -O1", name="rebuilt"), "inlines.dbg")
    done = work.assay("symbolize", "-fe", binary, hex(start))
    assert done.stdout == f"inlines+{start:#x}\n??:0\n"
    assert reason in done.stderr


@pytest.mark.parametrize("version", [4, 5])
def test_dwz(work, version):
    binary = build(work, "templates.cpp", f"-gdwarf-{version}")
    addresses = code(work, binary)
    expected = symbolize(work, binary, addresses, "-C")
    shutil.copy(binary, work.path / "twin")
    tool(work, "dwz", "-m", "common.debug", binary, "twin")
    assert symbolize(work, binary, addresses, "-C") == expected

    moved = work.path / "store" / build_id_path(work, "common.debug")
    moved.parent.mkdir(parents=True)
    (work.path / "common.debug").rename(moved)
    os.mkfifo(work.path / "common.debug")
    assert symbolize(work, binary, addresses, "-C", "--debug-dir", "store") == expected
    done = work.assay("symbolize", "-fie", binary, hex(functions(work, binary)["main"].start))
    assert done.stdout.startswith("main\n") and "dwz" in done.stderr


def test_relative_source_gets_its_folder(work):
    (work.path / "src").mkdir()
    shutil.copy(PROGRAMS / "symbols" / "library.c", work.path / "src")
    for compiler in ("gcc", "clang"):
        for version in ("-gdwarf-4", "-gdwarf-5"):
            tool(work, compiler, version, "-shared", "-fPIC", "./src/library.c", "-o", "x.so")
            [[(_, place)]] = symbolize(work, "x.so", functions(work, "x.so")["after"][:1])
            assert place.rsplit(":", 1)[0] == f"{work.path}/src/library.c"


@pytest.mark.parametrize("name, shown", [
    ("x" * 65536, "x" * 65536),
    (b"a\"<b>&;\n\x1b[31m\xff", r'a"<b>&;\x0a\x1b[31m\xff'),
], ids=["long", "hostile"])
def test_any_name_stays_one_line_of_text(work, name, shown):
    library = build(work, "library.c", "-shared -fPIC -g0")
    addresses = functions(work, library)["hidden"]
    tool(work, "objcopy", "--redefine-sym", b"hidden=" + os.fsencode(name), library)
    assert names(work, library, addresses) == {shown}


def test_layout_is_addr2lines(work):
    binary = build(work, "library.c", "-shared -fPIC")
    symbols = functions(work, binary)
    words = [hex(symbols["after"].start), "0", f"{symbols['before'].start:X}"] * 2
    for flags in ([], ["-f"], ["-a"], ["-afiC"]):
        expected = tool(work, "addr2line", *flags, "-e", binary, *words)
        assert work.assay("symbolize", *flags, "-e", binary, *words).stdout == expected
        assert work.assay("symbolize", *flags, "-e", binary, input="\n".join(words)).stdout == (
            expected)


def test_answers_each_line_as_it_comes(work):
    binary = build(work, "library.c", "-shared -fPIC")
    symbols = functions(work, binary)
    command = ["timeout", TIMEOUT, "assay", "symbolize", "-fe", binary]
    with work.start(*command, stdin=subprocess.PIPE) as process:
        for name in ("after", "before"):
            print(hex(symbols[name].start), file=process.stdin, flush=True)
            assert process.stdout.readline() == f"{name}\n"
            assert "library.c:" in process.stdout.readline()
    assert process.returncode == 0


def test_bad_input_gets_one_line(work):
    binary = build(work, "library.c", "-shared -fPIC")
    build(work, "library.c", "-c", name="object")
    os.mkfifo(work.path / "fifo")
    content = binary.read_bytes()
    for name, size in [("empty", 0), ("header", 64), ("half", len(content) // 2), ("most", -1)]:
        (work.path / name).write_bytes(content[:size])
    for arguments, status, cause in [
        ("-e missing 0", 1, "No such file"), ("-e . 0", 1, "folder"),
        ("-e fifo 0", 1, "not a regular file"), ("-e empty 0", 1, "not an ELF file"),
        ("-e header 0", 1, "truncated"), ("-e half 0", 1, "truncated"),
        ("-e most 0", 1, "truncated"), ("-e object 0", 1, "object file"),
        ("0", 2, "-e BINARY"), ("-e library main", 2, "not an address"),
        ("-e library --debug-dir nowhere 0", 2, "folder"),
    ]:
        done = work.assay("symbolize", *arguments.split(), status=status)
        assert cause in done.stderr and done.stderr.count("\n") == 1 and not done.stdout
