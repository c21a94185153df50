"""The checker's own handling of blocks: large, growing, protected and empty ones."""
import pytest
from checking import AS_WRITTEN, Marks, check, leaks_of

MARKS = Marks("check/resizes.c")
MIB = 2**20


@pytest.fixture(scope="module")
def built(shared_work):
    shared_work.compile("check/resizes.c", *AS_WRITTEN, "-fopenmp", name="resizes")
    return shared_work


def errors_of(view):
    return sorted((error["kind"], error["block_size"], error["count"]) for error in view["errors"])


def test_a_block_that_grows_by_small_steps_seldom_moves_and_is_still_watched(built):
    done, view = check(built, "./resizes", "grows", status=1)
    assert int(done.stdout.split()[0]) < 3000
    assert errors_of(view) == [("definite_leak", None, 1), ("write_outside", 800000, 1)]
    assert leaks_of(view, MARKS) == {"grown": {"definite_leak": (800000, 1)}}


def test_a_moved_block_counts_once_in_the_peak(built):
    check(built, "./resizes", "doubles")
    assert sum(built.stacks("--metric", "heap-peak").values()) == pytest.approx(40 * MIB, rel=0.01)


def test_a_block_may_be_freed_with_a_protected_page(built):
    assert check(built, "./resizes", "protects")[1]["error_count"] == 0


def test_the_last_block_of_each_waiting_worker_is_lost(built):
    _, view = check(built, "./resizes", "workers", status=1)
    assert leaks_of(view, MARKS) == {"worker": {"definite_leak": (2400, 3)}}


def test_parent_and_child_each_answer_for_their_own_write(built):
    _, view = check(built, "./resizes", "forks", status=1)
    assert errors_of(view) == [("write_after_free", 10, 1), ("write_after_free", 20, 1)]


def test_guarded_blocks_that_are_empty_or_written_far_before_their_start(built):
    done, view = check(built, "./resizes", "empty", "far_before", flags=["--guard"], status=1)
    assert errors_of(view) == [("double_free", 0, 1), ("write_outside", 64, 1)]
    assert "--guard can" not in done.stderr
