"""Our unwinder against glibc's backtrace, at the instructions where a timer finds real programs."""
import pytest
from harness import ROOT

UNWINDER = sorted((ROOT / "src" / "unwind").glob("*.c"))


@pytest.fixture(scope="module")
def checker(shared_work):
    return shared_work.compile(
        "run/unwind_check.c", "-shared", "-fPIC", "-D_GNU_SOURCE", f"-I{ROOT}/src", *UNWINDER
    )


@pytest.mark.parametrize(
    "source, arguments",
    [
        ("awkward/cxx_new.cpp", []),
        ("awkward/deep_recursion.c", []),
        ("awkward/malloc_family.c", []),
        ("awkward/signal_handler.c", ["return"]),
        ("awkward/vdso_time.c", []),
        ("awkward/plt_stub.c", []),
        ("run/cpu.c", ["shares"]),
        (ROOT / "bench/workloads/churn.cpp", ["20000"]),
    ],
    ids=lambda value: getattr(value, "name", None),
)
@pytest.mark.parametrize("family", ["gcc", "clang"])
def test_agrees_with_backtrace(work, checker, source, arguments, family):
    is_cxx = str(source).endswith(".cpp")
    compiler = {"gcc": ("gcc", "g++"), "clang": ("clang", "clang++")}[family][is_cxx]
    flags = ["-std=c++17", "-fsized-deallocation"] if is_cxx else []
    program = work.compile(source, "-fno-builtin", *flags, compiler=compiler)
    said = work.run(program, *arguments, env={"LD_PRELOAD": str(checker)}).stderr
    equal, different = map(int, said.split("unwind_check")[1].split())
    assert different == 0
    # This handler blocks the checker's signal while it works.
    assert equal >= (1 if "signal_handler" in str(source) else 10)
