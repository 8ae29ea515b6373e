"""The disk suite: what a query reads from a cold disk, and a collection larger than memory."""

import argparse
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import accumulate, repeat
from math import inf
from statistics import fmean, median
from time import monotonic

import numpy as np

from bench import page_cache, report, timing, tutti
from bench.data import passages, vector_sets, web_queries
from bench.report import Result
from bench.support import Floats, expect, log
from bench.timing import Answer, Search, mean_ms, mean_stat
from bench.tutti import Database, Json
from bench.vectors import driving
from bench.vectors.driving import AT_RECALL, RECALL
from bench.vectors.truth import Truth

COLD_K, COLD_QUERIES, COLD_PASSAGES = 10, 10, 300_000
COLD_TARGETS = {"minilm": 2, "fashion-mnist": 3}
"""The most bytes that an exact query is meant to read from disk, for each that it needs."""
NO_ROW: Json = {"filter": "id = 'none'"}
"""With this a search opens the database and applies the codec, and has nothing to scan."""

FROM_DISK = "from_disk"
"""The statistic that this suite adds to tutti's own."""

LARGE_ROWS = 3_000_000
HEADROOM = 64 << 20
"""What a limit allows for the process itself."""
SHARES_OF_CODES = {"the codes": 1, "half of the codes": 0.5}
SETTLING_QUERIES, STEADY_QUERIES = 10, 40
FILLING_SECONDS, STEADY_SECONDS = 45, 15
"""Where queries are slow, a run of them ends after this long."""


@dataclass(frozen=True)
class Work:
    name: str
    k: int
    settings: Json


FILLING = Work("exact, top 1,000", 1000, {})
LARGE_WORKS = (
    Work("exact, top 10", 10, {}),
    Work("exact, top 100", 100, {}),
    Work(f"recall {RECALL}, top 10", 10, AT_RECALL),
)


def run(options: argparse.Namespace) -> Iterator[Result]:
    yield "## Reading from disk"
    yield (
        f"One core of {timing.cpu_name()}. Bytes from disk are the kernel's count for the process, "
        "read-ahead included. A virtual disk may have a cache of its own, which flatters the times."
    )
    yield from _cold(options)
    yield from _larger_than_memory(options)


@contextmanager
def _metered(database: Database) -> Iterator[Search[Json]]:
    """Starts a search process on one core. Each answer has what was read since the one before."""
    before = timing.children()
    with timing.cores(1), database.searching() as send:
        (pid,) = timing.children() - before
        counted = 0

        def search(request: Json, k: int) -> Answer:
            nonlocal counted
            answer = send(request, k)
            earlier, counted = counted, page_cache.bytes_from_disk(pid)
            return replace(answer, stats={**answer.stats, FROM_DISK: counted - earlier})

        yield search


@dataclass(frozen=True)
class ColdStarts:
    """Each request's answer as a new process's first, and again at once."""

    cold: list[Answer]
    warm: list[Answer]

    @classmethod
    def of(cls, database: Database, requests: Sequence[Json]) -> "ColdStarts":
        starts = cls([], [])
        for request in requests:
            page_cache.drop(database.store)
            with _metered(database) as send:
                starts.cold.append(send(request, COLD_K))
                starts.warm.append(send(request, COLD_K))
            expect("a cold answer", starts.cold[-1].rows.tolist(), starts.warm[-1].rows.tolist())
        return starts

    @property
    def read(self) -> float:
        return mean_stat(self.cold, FROM_DISK)

    @property
    def needed(self) -> float:
        return mean_stat(self.warm, "bytes_read")

    def excess(self, opening: "ColdStarts") -> float:
        """The bytes read beyond those for opening, over the bytes needed."""
        return (self.read - opening.read) / self.needed if self.needed else inf

    def cells(self, opening: "ColdStarts") -> list[str]:
        sizes = [f"{size / 1e6:.3f}" for size in (self.needed, self.read, opening.read)]
        times = [f"{mean_ms(each):.1f}" for each in (self.cold, opening.cold, self.warm)]
        return [*sizes, f"{self.excess(opening):,.1f}x", *times]


def _cold(options: argparse.Namespace) -> Iterator[Result]:
    count = options.queries or COLD_QUERIES
    sizes, times = ["Needed MB", "Read MB", "Opening MB"], ["Cold ms", "Opening ms", "Warm ms"]
    rows = [["Query", *sizes, "Ratio", *times]]
    yield "### The first query, from a cold disk"
    for name, target in COLD_TARGETS.items():
        loaded = driving.load(name, options)
        log(f"reading {name} from a cold disk")
        queries, database = loaded.queries[:count], loaded.database
        opening = ColdStarts.of(database, [driving.request(query) | NO_ROW for query in queries])
        if not opening.read:
            yield f"Skipped, since no block device is read for {database.folder.parent}."
            return
        exact = ColdStarts.of(database, [driving.request(query) for query in queries])
        nearly = ColdStarts.of(database, [driving.request(q, **AT_RECALL) for q in queries])
        loaded.truth.require_exact(COLD_K, exact.cold)
        rows.append([f"{name}, exact", *exact.cells(opening)])
        found = report.share(loaded.truth.mean_recall(COLD_K, nearly.cold))
        rows.append([f"{name}, recall {RECALL} (found {found})", *nearly.cells(opening)])
        work = f"{name}, top {COLD_K}, from a cold disk"
        yield report.at_most(work, exact.excess(opening), target, "the bytes needed")
    rows.append(_cold_keywords(options, count))
    yield (
        f"Top {COLD_K}; means over {count} queries, each in a new process with the database "
        "dropped from the page cache. *Needed* is `stats.bytes_read`. *Opening* is the same for a "
        "search that no row passes, which reads the database's outline and its codec. The *ratio* "
        "is the bytes read, less those for opening, over the bytes needed. Cold times include "
        "starting the process."
    )
    yield report.markdown(rows)


def _cold_keywords(options: argparse.Namespace, count: int) -> list[str]:
    texts = passages.first(options.rows or COLD_PASSAGES)
    requests = [{"text": text} for text in web_queries.of_kind("union")[:count]]
    log("reading passages from a cold disk")
    with tutti.new_database(options.tutti) as database:
        database.load(({"text": text} for text in texts), {}, "--shards", "1")
        opening = ColdStarts.of(database, [NO_ROW] * len(requests))
        words = ColdStarts.of(database, requests)
        with database.searching() as send:
            for request, answer in zip(requests, words.cold, strict=True):
                plain = send(request | {"prune": False}, COLD_K)
                expect(f"the top of {request}", answer.rows.tolist(), plain.rows.tolist())
    return [f"{len(texts):,} passages, words", *words.cells(opening)]


def _patiently(
    send: Search[Json], queries: Floats, work: Work, seconds: float = STEADY_SECONDS
) -> Iterator[Answer]:
    deadline = monotonic() + seconds
    for query in queries:
        yield send(driving.request(query, **work.settings), work.k)
        if monotonic() > deadline:
            return


@dataclass(frozen=True)
class Large:
    """A large collection. Each work has timed queries of its own, and the rest are spare."""

    database: Database
    truth: Truth
    timed: Sequence[Floats]
    spare: Floats

    def in_memory(self) -> Iterator[list[str]]:
        with _metered(self.database) as send:
            for number, work in enumerate(LARGE_WORKS):
                list(_patiently(send, self.timed[number], work))
                answers = list(_patiently(send, self.timed[number], work))
                yield ["no limit", *self._cells(number, answers)]

    def within(self, name: str, limit: int) -> Iterator[list[str]]:
        """No query is asked twice, or the originals that it needs would be in memory."""
        settling = len(LARGE_WORKS) * SETTLING_QUERIES
        page_cache.drop(self.database.store)
        with (
            page_cache.limited(limit) as launcher,
            _metered(replace(self.database, launcher=launcher)) as send,
        ):
            filling = _patiently(send, self.spare[settling:], FILLING, FILLING_SECONDS)
            full = any(read > limit for read in accumulate(it.stats[FROM_DISK] for it in filling))
            memory = f"{name}, {limit / 1e6:,.0f} MB{'' if full else ', not filled'}"
            for number, work in enumerate(LARGE_WORKS):
                list(_patiently(send, self.spare[number : settling : len(LARGE_WORKS)], work))
                answers = list(_patiently(send, self.timed[number], work))
                yield [memory, *self._cells(number, answers)]

    def _cells(self, number: int, answers: Sequence[Answer]) -> list[str]:
        work = LARGE_WORKS[number]
        truth = self.truth.from_query(sum(map(len, self.timed[:number])))
        if not work.settings:
            truth.require_exact(work.k, answers)
        times = [answer.seconds * 1e3 for answer in answers]
        sizes = [mean_stat(answers, name) / 1e6 for name in ("bytes_read", FROM_DISK)]
        figures = [f"{figure:,.1f}" for figure in (fmean(times), median(times), *sizes)]
        recall = report.share(truth.mean_recall(work.k, answers))
        return [work.name, str(len(answers)), *figures, recall]


def _larger_than_memory(options: argparse.Namespace) -> Iterator[Result]:
    yield "### A collection larger than memory"
    try:
        with page_cache.limited(HEADROOM):
            pass
    except page_cache.NoGroupError as error:
        yield f"Skipped, since no memory cgroup can be made: {error}."
        return
    real = vector_sets.load("minilm")
    data = vector_sets.blended(real, options.rows or LARGE_ROWS)
    count, dimensions = data.vectors.shape
    timed = len(LARGE_WORKS) * min(options.queries or STEADY_QUERIES, STEADY_QUERIES)
    log("finding the true answers")
    depth = max(work.k for work in LARGE_WORKS)
    truth = Truth(data.vectors, data.queries[:timed], data.metric, depth)

    header = ["Memory", "Query", "Queries", "Mean ms", "Median ms", "Needed MB", "From disk, MB"]
    rows = [[*header, "Recall"]]
    with tutti.new_database(options.tutti) as database:
        seconds = driving.ingest(database, data, 1, repeat({}, count), {})
        size = database.ask("status")["bytes"]
        codes = size - data.vectors.nbytes
        parts = np.split(data.queries[:timed], len(LARGE_WORKS))
        large = Large(database, truth, parts, data.queries[timed:])
        log("searching with no limit")
        rows += large.in_memory()
        for name, share in SHARES_OF_CODES.items():
            limit = int(codes * share) + HEADROOM
            log(f"searching in {limit / 1e6:,.0f} MB")
            rows += large.within(name, limit)
    yield (
        f"{count:,} x {dimensions}, {data.metric}. Each row is the normalised sum of two of the "
        f"{len(real.vectors):,} MiniLM vectors: each in turn, and a random other. `ingest` and "
        f"`compact` took {seconds:,.0f} s on all cores ({len(os.sched_getaffinity(0))}). "
        f"The database has {size / 1e6:,.0f} MB: {data.vectors.nbytes / 1e6:,.0f} of originals, "
        f"and {codes / 1e6:,.0f} of *codes*, which here means all the rest."
    )
    yield (
        f"A memory cgroup holds the process and its page cache, with {HEADROOM >> 20} MiB allowed "
        f"for the former. From a cold disk, queries for the top {FILLING.k:,} first fill it. Each "
        f"row then has {SETTLING_QUERIES} untimed queries, and timed ones for at most "
        f"{STEADY_SECONDS} s. Under a limit no query is asked twice."
    )
    yield report.markdown(rows, text_columns=2)
