"""Times engines under equal conditions.

They share their cores, so none gains by a helper thread. They take turns query by query, so a
noisy neighbour slows all alike. For a scan, the CPU's caches are emptied before each turn,
because data that happens to fit in them flatters it.
"""

import os
import re
import time
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean
from typing import TypeVar

import numpy as np

from bench.support import Rows, run

Query = TypeVar("Query")

EVICTION_MULTIPLE = 3
"""Caches do not evict strictly by age, so it takes several times their size to empty them."""
MIN_EVICTION_BYTES = 128 << 20
PEER_WARM_UP_QUERIES = 3
STREAM_PASSES = 8
WARM_ROUNDS = 2
WARM_RUNS_A_TURN = 3
WARM_RUNS = WARM_ROUNDS * WARM_RUNS_A_TURN


@dataclass(frozen=True)
class Answer:
    """The rows that an engine found, best first, and the time it took."""

    rows: Rows
    seconds: float
    stats: Mapping[str, float] = field(default_factory=dict)
    """What tutti says of its own work."""
    total: int | None = None
    """How many documents match, if that was asked."""
    facet: Mapping[str, int] = field(default_factory=dict)
    """How many of them have each value of a field, if that was asked."""


Search = Callable[[Query, int], Answer]
"""Answers a query with its top k."""


def mean_ms(answers: Sequence[Answer]) -> float:
    return fmean(answer.seconds for answer in answers) * 1e3


def mean_stat(answers: Sequence[Answer], name: str) -> float:
    return fmean(answer.stats[name] for answer in answers)


def cpu_name() -> str:
    names = re.findall(r"Model name:\s*(.+)", run("env", "LC_ALL=C", "lscpu"))
    return " and ".join(names)


@contextmanager
def cores(count: int) -> Iterator[None]:
    """Confines this thread, and the processes that it starts meanwhile, to so many cores."""
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, sorted(allowed)[-count:])
    try:
        yield
    finally:
        os.sched_setaffinity(0, allowed)


def resident_bytes(pid: int) -> int:
    """Mapped files included."""
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE")


def children() -> set[int]:
    """The processes that this thread has started."""
    return set(map(int, Path("/proc/thread-self/children").read_text().split()))


def _eviction_bytes() -> int:
    files = Path("/sys/devices/system/cpu").glob("cpu*/cache/index*/size")
    sizes = [int(file.read_text().strip().removesuffix("K")) << 10 for file in files]
    return max(MIN_EVICTION_BYTES, EVICTION_MULTIPLE * max(sizes, default=0))


def bandwidth(threads: int) -> float:
    """The bytes a second that so many cores read from memory together, in their best pass."""
    arrays = [np.ones(2 * _eviction_bytes() // 8, np.int64) for _ in range(threads)]

    def stream(core: int, array: Rows) -> None:
        os.sched_setaffinity(0, {core})
        array.max()

    allowed = sorted(os.sched_getaffinity(0))[-threads:]
    times = []
    with ThreadPoolExecutor(threads) as pool:
        for _ in range(STREAM_PASSES):
            start = time.perf_counter()
            list(pool.map(stream, allowed, arrays))
            times.append(time.perf_counter() - start)
    return sum(array.nbytes for array in arrays) / min(times)


def _turns(names: Collection[str], queries: Sequence[Query]) -> Iterator[tuple[str, Query]]:
    """Every engine for every query. They take turns at going first."""
    order = list(names)
    for query in queries:
        yield from ((name, query) for name in order)
        order.append(order.pop(0))


def take_turns(
    engines: Mapping[str, Search[Query]],
    queries: Sequence[Query],
    k: int,
    peers: Collection[str] = (),
    cold: bool = True,
) -> dict[str, list[Answer]]:
    """Each engine's answers, in the order of the queries; with `cold`, from cold caches."""
    # An untimed pass pays for what happens once: page faults, and tutti's checksum of each
    # block on first touch. Which blocks are touched depends on the query, so all are run.
    # The peers have loaded their whole index, and need only a few.
    for name, search in engines.items():
        for query in queries[:PEER_WARM_UP_QUERIES] if name in peers else queries:
            search(query, k)

    ballast = np.ones(_eviction_bytes() // 8 if cold else 1, dtype=np.int64)
    answers: dict[str, list[Answer]] = {name: [] for name in engines}
    for name, query in _turns(engines, queries):
        ballast.max()
        answers[name].append(engines[name](query, k))
    return answers


def warm_runs(
    engines: Mapping[str, Search[Query]], queries: Sequence[Query], k: int
) -> dict[str, list[list[Answer]]]:
    """For each engine and query, the answers of several runs with nothing evicted."""
    runs: dict[str, list[list[Answer]]] = {name: [[] for _ in queries] for name in engines}
    for _ in range(WARM_ROUNDS):
        for name, (number, query) in _turns(engines, list(enumerate(queries))):
            runs[name][number] += [engines[name](query, k) for _ in range(WARM_RUNS_A_TURN)]
    return runs
