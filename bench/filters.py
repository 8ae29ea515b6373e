"""The filter suite: a vector search over the rows that pass, beside the same search over all."""

import argparse
from collections.abc import Iterator

from bench import report, timing, tutti
from bench.data import vector_sets
from bench.support import BenchError, log, positive
from bench.timing import Answer
from bench.vectors import driving
from bench.vectors.truth import Truth

PER_MILLE = (1000, 990, 900, 500, 100, 10, 1)
"""The shares of the rows that pass, in descending order."""
UNFILTERED = "none"


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument("--shards", type=positive, default=1, metavar="N", help="tutti's (1)")


def _filters(share: int) -> dict[str, str]:
    """Two ways to pass the rows whose lot, from 0 to 999, is below `share`."""
    bands = ", ".join(f"'band{each}'" for each in PER_MILLE if each <= share)
    return {"int": f"lot < {share}", "keyword": f"band IN [{bands}]"}


def _document(lot: int) -> tutti.Json:
    return {"lot": lot, "band": f"band{min(each for each in PER_MILLE if lot < each)}"}


def run(options: argparse.Namespace) -> Iterator[str]:
    ks = options.k or [10]
    data = vector_sets.load("minilm", options.rows)
    count, dimensions = data.vectors.shape
    if max(ks) > count * min(PER_MILLE) // 1000:
        raise BenchError(f"k is {max(ks):,}, but fewer rows pass the narrowest filter")
    queries = data.queries[: options.queries or driving.QUERIES]
    lots = driving.lots(count)
    truth = Truth(data.vectors, queries, data.metric)

    yield "## Filtered vector search"
    yield (
        f"One core of {timing.cpu_name()}, one query at a time, cold caches. {data.name}, "
        f"{count:,} x {dimensions}; {len(queries)} queries; `--shards {options.shards}`. "
        "The rows that pass are scattered at random."
    )
    with tutti.new_database(options.tutti) as database:
        columns = {"lot": {"type": "int"}, "band": {"type": "keyword"}}
        driving.ingest(database, data, options.shards, map(_document, lots.tolist()), columns)
        with timing.cores(1), database.searching() as send:
            engines = {UNFILTERED: driving.searcher(send)}
            truths = {UNFILTERED: truth}
            for share in PER_MILLE:
                among = truth.among([lots < share] * len(queries))
                for kind, expression in _filters(share).items():
                    name = f"{share / 10:g}% pass, {kind}"
                    engines[name] = driving.searcher(send, filter=expression)
                    truths[name] = among
            for k in ks:
                log(f"timing top {k:,}")
                answers = timing.take_turns(engines, list(queries), k)
                for name, each in answers.items():
                    truths[name].require_exact(k, each)
                yield f"### Top {k:,}"
                yield _table(answers)


def _table(answers: dict[str, list[Answer]]) -> str:
    means = {name: timing.mean_ms(each) for name, each in answers.items()}
    rows = [["Filter", "Mean ms", "Time / unfiltered", "Speed-up"]]
    for name, ms in means.items():
        ratio = ms / means[UNFILTERED]
        rows.append([name, f"{ms:.2f}", f"{ratio:.2f}x", f"{1 / ratio:.2f}x"])
    return report.markdown(rows)
