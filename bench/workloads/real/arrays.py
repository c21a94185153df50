"""Four phases of NumPy work, each with its own CPU time on stderr."""
import sys
import time

import numpy as np

random = np.random.default_rng(1)


def solve() -> float:
    return float(np.linalg.solve(random.random((1200, 1200)), np.ones(1200)).sum())


def transform() -> float:
    field = random.random((128, 128, 128))
    return sum(float(np.abs(np.fft.fftn(field)).max()) for _ in range(4))


def sort() -> float:
    return float(np.sort(random.random(6_000_000))[1000])


def interpret() -> float:
    point = np.ones(3)
    return sum(float((point * step).sum()) for step in range(200_000))


for phase in (solve, transform, sort, interpret):
    start = time.process_time()
    print(phase.__name__, phase())
    print(f"{phase.__name__}: {time.process_time() - start:.2f} s", file=sys.stderr)
