"""Some queries with their targets, and how the engines are timed and checked on them."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from bench import report, timing
from bench.keywords.corpus import Query
from bench.report import Verdict
from bench.support import BenchError, expect, log
from bench.timing import Answer, Search
from bench.tutti import Json

JIT_SECONDS = 15
MIN_PEER_OVERLAP = 0.85
"""The peers round lengths, which reorders close scores. Less than this is a wrong set-up."""

INSIDE = "tutti, `took_ms`"

Runs = Mapping[str, Sequence[Sequence[Answer]]]
"""For each engine and query, the answers of several runs."""


@dataclass(frozen=True)
class Target:
    ratio: float
    peers: Sequence[str] = ("Lucene",)
    """The ratio is to the fastest of these."""
    allowed_us: int = 0
    """What tutti is allowed for its messages, which the peers do not send."""

    def verdict(self, work: str, us: Mapping[str, float]) -> Verdict:
        if missing := [peer for peer in self.peers if peer not in us]:
            return Verdict(work, f"needs {missing[0]}", "skipped", met=False)
        of = self.peers[0] if len(self.peers) == 1 else "the faster peer"
        of += f", with {self.allowed_us} µs allowed" if self.allowed_us else ""
        theirs = min(us[peer] for peer in self.peers) + self.allowed_us
        return report.at_least(work, theirs / us["tutti"], self.ratio, of)


@dataclass(frozen=True)
class Workload:
    name: str
    queries: Sequence[Query]
    targets: Mapping[int, Target]
    """By the number of hits."""
    checked_one_in: int = 1
    """For how many of the queries tutti's answer is compared with that of `prune: false`."""

    def work(self, k: int) -> str:
        return f"{self.name}, top {k:,}"


def warm_up(search: Search[Query], workloads: Sequence[Workload], ks: Sequence[int] | None) -> None:
    """Gives Java the time to compile every kind of query."""
    log("warming Lucene up")
    cases = [(each.queries, k) for each in workloads for k in ks or each.targets]
    deadline = time.monotonic() + JIT_SECONDS
    number = 0
    while time.monotonic() < deadline:
        for queries, k in cases:
            search(queries[number % len(queries)], k)
        number += 1


def measure(
    workload: Workload,
    ks: Sequence[int],
    send: Search[Json],
    peers: Mapping[str, Search[Query]],
) -> Iterator[tuple[int, dict[str, float]]]:
    """For each k, the microseconds that each engine takes. `send` asks tutti."""
    log(f"timing {workload.name}")
    engines: dict[str, Search[Query]] = {
        "tutti": lambda query, k: send(query.request(), k),
        **peers,
    }
    truths = {
        query: send(query.request() | {"prune": False}, max(ks))
        for query in workload.queries[:: workload.checked_one_in]
    }
    for k in ks:
        runs = timing.warm_runs(engines, workload.queries, k)
        check(runs, workload.queries, truths, k)
        yield k, _microseconds(runs)


def check(runs: Runs, queries: Sequence[Query], truths: Mapping[Query, Answer], k: int) -> None:
    """`truths` are tutti's answers when it skips nothing. The peers vouch for those.

    Where a query has none, tutti's first answer stands for it.
    """
    for name, each in runs.items():
        found = wanted = 0
        for query, ours, answers in zip(queries, runs["tutti"], each, strict=True):
            truth, words = truths.get(query, ours[0]), query.syntax()
            rows = truth.rows[:k]
            for answer in answers:
                if name == "tutti" and not np.array_equal(answer.rows, rows):
                    raise BenchError(f"tutti's hits for {words} change with `prune: false`")
                expect(f"{name}'s number of hits for {words}", len(answer.rows), len(rows))
                expect(f"{name}'s total for {words}", answer.total, truth.total)
                expect(f"{name}'s facet for {words}", answer.facet, truth.facet)
            found += int(np.isin(rows, answers[0].rows).sum())
            wanted += len(rows)
        if found < MIN_PEER_OVERLAP * wanted:
            raise BenchError(f"{name} finds only {found:,} of tutti's {wanted:,} hits")


def _microseconds(runs: Runs) -> dict[str, float]:
    outside = {
        name: fmean(min(answer.seconds for answer in answers) for answers in each) * 1e6
        for name, each in runs.items()
    }
    inside = fmean(min(answer.stats["took_ms"] for answer in each) for each in runs["tutti"]) * 1e3
    return {"tutti": outside["tutti"], INSIDE: inside} | outside
