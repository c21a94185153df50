"""Blocks that cross between the agent's hooks and the allocator as other ways reach it."""
import pytest
from checking import AS_WRITTEN, check, unchecked
from harness import MIB, notes, under

JEMALLOC, TCMALLOC, LIBC = "libjemalloc.so.2", "libtcmalloc_minimal.so.4", "libc.so.6"
PROXIED = "./proxy.so ./core.so"
# (way, what is preloaded). Through these every block is watched.
WATCHED = [(LIBC, ""), ("next", ""), ("versioned", ""), ("second_names", ""), ("deepbind", ""),
           ("deepbind_as_julia", ""), ("constructor", "./early.so"), (JEMALLOC, JEMALLOC),
           (TCMALLOC, TCMALLOC), ("xy_free", "./own.so"), ("xy_free", PROXIED)]
UNWATCHED = [("namespace", ""), ("extended", JEMALLOC), ("tc_", TCMALLOC), (LIBC, "./wrapper.so"),
             ("deepbind", "./wrapper.so"), ("xy_", "./own.so"), ("xy_", PROXIED)]


@pytest.fixture(scope="module")
def built(shared_work):
    shared_work.compile("crossing/host.c", *AS_WRITTEN, "-D_GNU_SOURCE", "-ldl")
    for name in ("plugin", "early", "wrapper"):
        shared_work.compile(f"crossing/{name}.c", *AS_WRITTEN, "-D_GNU_SOURCE", "-shared", "-fPIC",
                            name=f"{name}.so")
    for name in ("own", "proxy", "core"):
        shared_work.compile("crossing/own.c", *AS_WRITTEN, f"-D{name.upper()}", "-shared", "-fPIC",
                            name=f"{name}.so")
    return shared_work


def kinds(view):
    return [error["kind"] for error in view["errors"]]


@pytest.mark.parametrize("way, preloaded", WATCHED)
def test_only_real_errors_are_found(built, way, preloaded):
    env = {"LD_PRELOAD": preloaded}
    assert built.run("./host", way, env=env).stdout == "done\n"
    for error, kind in [("twice", "double_free"), ("lose", "definite_leak")]:
        done, view = check(built, "./host", way, error, env=env, status=1)
        assert done.stdout == "done\n" and kinds(view) == [kind]
        assert unchecked(view) <= {"mismatched frees"}


@pytest.mark.parametrize("way, preloaded", UNWATCHED)
def test_blocks_that_cannot_be_watched_are_no_errors(built, way, preloaded):
    env = {"LD_PRELOAD": preloaded}
    assert built.run("./host", way, env=env).stdout == "done\n"
    for error, kind in [("overrun", "write_outside"), ("twice", "double_free")]:
        done, view = check(built, "./host", way, error, env=env, status=1)
        assert done.stdout == "done\n" and kinds(view) == [kind]
        assert "leaks" in unchecked(view)


def test_library_that_wraps_the_allocator_hides_nothing(built):
    _, view = check(built, "./host", "next", "twice", env={"LD_PRELOAD": "./wrapper.so"}, status=1)
    assert kinds(view) == ["double_free"] and not unchecked(view)


@pytest.mark.parametrize("way, preloaded", [("xy_", "./own.so"), ("extended", JEMALLOC)])
def test_second_free_by_the_allocators_own_function(built, way, preloaded):
    _, view = check(built, "./host", way, "again", env={"LD_PRELOAD": preloaded}, status=1)
    assert kinds(view) == ["double_free"]


def test_guarded_blocks_cross_too(built):
    check(built, "./host", LIBC, flags=["--guard"])


@pytest.mark.parametrize("heap", ["sampled", "exact"])
@pytest.mark.parametrize("way, preloaded", [
    (LIBC, ""), ("second_names", ""), ("deepbind_as_julia", ""), (JEMALLOC, JEMALLOC),
    ("extended", JEMALLOC), (LIBC, "./wrapper.so"), ("xy_", "./own.so"),
])
def test_profile_shows_no_false_leak(built, way, preloaded, heap):
    built.record("./host", way, flags=["--heap", heap], env={"LD_PRELOAD": preloaded})
    assert under(built.stacks("--metric", "allocated"), "cross") >= 8 * MIB
    assert under(built.stacks("--metric", "heap-live"), "cross") == 0
    assert ("deepbind" in notes(built.report("summary"))) == ("deepbind" in way)


@pytest.mark.parametrize("allocator", [[], ["-Wl,--no-as-needed", "-ljemalloc"]],
                         ids=["glibc", "jemalloc"])
def test_objects_cross_to_a_deeply_bound_plugin(work, allocator):
    work.compile("crossing/objects.cpp", "-DPLUGIN", "-shared", "-fPIC", *allocator,
                 name="objects.so")
    _, view = check(work, work.compile("crossing/objects.cpp", *allocator, "-ldl"))
    assert "mismatched frees" in unchecked(view) and ("leaks" in unchecked(view)) == bool(allocator)
