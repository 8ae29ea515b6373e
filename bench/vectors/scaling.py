"""The scaling suite: what threads, shards and the shared cutoff do to a vector query."""

import argparse
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack

from bench import report, timing
from bench.report import Plot, Result, Verdict
from bench.support import Floats, log
from bench.timing import Answer, Search, mean_ms, mean_stat
from bench.tutti import Database
from bench.vectors import driving
from bench.vectors.driving import Loaded

SET = "minilm"
SHARDS = (1, 2, 4, 8)
THREADS = (1, 2, 4, 8)
COST_K = 10
SHARE_TARGETS = {1: 0.85, 2: 0.80}
"""By the number of threads, the share of the streaming rate that the scan is meant to reach."""
CUTOFF_KS = (10, 100, 1000, 10_000)
TARGET_K = 100
ONE_SHARD, SHARED, UNSHARED = "one shard", "eight shards", "eight, `share_cutoff: false`"


def run(options: argparse.Namespace) -> Iterator[Result]:
    loaded = driving.load(SET, options)
    yield "## Threads, shards and the shared cutoff"
    yield f"{timing.cpu_name()}, a core for each thread, cold caches. {SET}, {loaded}."
    with ExitStack() as stack:
        databases = {1: loaded.database}
        for shards in SHARDS[1:]:
            log(f"resharding to {shards}")
            databases[shards] = copy = stack.enter_context(loaded.database.copied())
            copy.ask("reshard", "--shards", str(shards))
            copy.ask("compact")
        # Writing the copies back to disk would otherwise compete with the queries.
        os.sync()
        yield from _cost(loaded, databases)
        ks = [k for k in options.k or CUTOFF_KS if k <= len(loaded.data.vectors)]
        yield from _cutoff(loaded, databases[1], databases[8], ks)


def _measure(
    loaded: Loaded, engines: Mapping[str, Search[Floats]], k: int
) -> dict[str, list[Answer]]:
    answers = timing.take_turns(engines, loaded.queries, k)
    for each in answers.values():
        loaded.truth.require_exact(k, each)
    return answers


def _threads(count: int) -> str:
    return f"{count} thread{'s' * (count > 1)}"


def _cost(loaded: Loaded, databases: Mapping[int, Database]) -> Iterator[Result]:
    log("timing shards by threads")
    counts = [count for count in THREADS if count <= len(os.sched_getaffinity(0))]
    names = {
        (shards, threads): f"{shards} x {threads}" for threads in counts for shards in databases
    }
    with ExitStack() as stack:
        engines = {}
        for (shards, threads), name in names.items():
            with timing.cores(threads):
                send = stack.enter_context(databases[shards].searching(threads))
            engines[name] = driving.searcher(send)
        with timing.cores(1):
            answers = _measure(loaded, engines, COST_K)
    ms = {key: mean_ms(answers[name]) for key, name in names.items()}
    rows = [["Shards", *(f"{_threads(count)}, ms" for count in counts)]]
    rows += [[str(shards), *(f"{ms[shards, each]:.2f}" for each in counts)] for shards in databases]
    yield f"### The cost of one query, top {COST_K}"
    yield report.markdown(rows)
    yield from _bandwidth({count: answers[names[1, count]] for count in counts})


def _bandwidth(answers: Mapping[int, Sequence[Answer]]) -> Iterator[Result]:
    """`answers` are those of one shard, by the number of threads."""
    rows = [["Cores", "Streaming, GB/s", "MB a query", "The scan, GB/s", "Share"]]
    shares = {}
    for threads, each in answers.items():
        most, read = timing.bandwidth(threads), mean_stat(each, "bytes_read")
        rate = read / mean_ms(each) * 1e3
        shares[threads] = rate / most
        figures = [f"{figure:.1f}" for figure in (most / 1e9, read / 1e6, rate / 1e9)]
        rows.append([str(threads), *figures, f"{shares[threads]:.0%}"])
    yield "### Memory bandwidth"
    yield (
        "Streaming is NumPy finding the largest number in an array several times the size of the "
        "caches. The scan's rate is `stats.bytes_read` over the whole query's time, on one shard."
    )
    yield report.markdown(rows)
    for threads, target in SHARE_TARGETS.items():
        if threads in shares:
            work, share = f"{SET}, {_threads(threads)}", shares[threads]
            yield Verdict(
                work, f"{target:.0%} of the streaming rate", f"{share:.1%}", share >= target
            )


def _cutoff(loaded: Loaded, one: Database, eight: Database, ks: Sequence[int]) -> Iterator[Result]:
    rows = [["Layout", "k", "Candidates", "Rows scored", "MB read", "Mean ms", "Time / eight's"]]
    bars = {}
    with timing.cores(1), one.searching() as to_one, eight.searching() as to_eight:
        engines = {
            ONE_SHARD: driving.searcher(to_one),
            SHARED: driving.searcher(to_eight),
            UNSHARED: driving.searcher(to_eight, share_cutoff=False),
        }
        for k in ks:
            log(f"timing the shared cutoff, top {k:,}")
            answers = _measure(loaded, engines, k)
            ms = {name: mean_ms(each) for name, each in answers.items()}
            for name, each in answers.items():
                counts = [f"{mean_stat(each, stat):,.0f}" for stat in ("candidates", "scored")]
                read = f"{mean_stat(each, 'bytes_read') / 1e6:.1f}"
                times = [f"{ms[name]:.2f}", f"{ms[name] / ms[SHARED]:.2f}x"]
                rows.append([name, f"{k:,}", *counts, read, *times])
            bars[f"top {k:,}"] = {"tutti": ms[SHARED], "without the shared cutoff": ms[UNSHARED]}
            if k == TARGET_K:
                work = f"{SET} in eight shards, top {k}"
                yield report.at_most(work, ms[SHARED] / ms[ONE_SHARD], 1.15, "one shard's time")
                yield report.at_least(
                    work, ms[UNSHARED] / ms[SHARED], 1.25, "`share_cutoff: false`"
                )
    yield "### What the shared cutoff saves, on one thread"
    yield report.markdown(rows)
    yield Plot("cutoff", "Milliseconds a query on eight shards", bars)
