"""The median of noisy figures, its confidence interval, and what that says about a limit."""
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

FIRST_LOOK = 10
RISK = 0.05
UNDECIDED = "undecided"


class Estimate(NamedTuple):
    median: float
    low: float
    high: float

    def verdict(self, limit: float) -> str:
        """
        >>> [Estimate(2, 1, 3).verdict(limit) for limit in (3, 2, 1, 0.5)]
        ['met', 'undecided', 'undecided', 'missed']
        """
        if self.high <= limit:
            return "met"
        return "missed" if self.low > limit else UNDECIDED


def estimate(values: Sequence[float], risk: float) -> Estimate:
    """The interval misses the true median with a chance of at most `risk`, for any distribution.

    The number of values below the true median is binomial, so the ends are order statistics.

    >>> estimate(range(1, 101), 0.05)
    Estimate(median=50.5, low=40, high=61)
    >>> estimate(range(10, 0, -1), 0.05)
    Estimate(median=5.5, low=2, high=9)
    >>> estimate([1, 2, 3, 4, 5], 0.05)
    Estimate(median=3, low=-inf, high=inf)
    """
    count = len(values)
    rank = outcomes = 0
    while 2 * (outcomes := outcomes + math.comb(count, rank)) / (1 << count) <= risk:
        rank += 1
    bounds = [-math.inf, *sorted(values), math.inf]
    return Estimate(statistics.median(values), bounds[rank], bounds[-1 - rank])


def looks(cap: int) -> list[int]:
    """The numbers of trials after which to try for a verdict.

    Every look is a further chance to be wrong, so they are few and they share RISK equally.

    >>> looks(80), looks(25), looks(4)
    ([10, 20, 40, 80], [10, 20, 25], [4])
    """
    doubling = (FIRST_LOOK << power for power in range(cap.bit_length()))
    return [count for count in doubling if count < cap] + [cap]
