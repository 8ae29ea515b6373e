"""The hybrid suite: a blend, beside its two sides run one after the other."""

import argparse
from collections.abc import Iterator
from statistics import fmean

from bench import report, timing, tutti
from bench.data import passages, vector_sets, web_queries
from bench.report import Result
from bench.support import expect, log
from bench.timing import Search
from bench.vectors import driving

TARGET = 1.3
CHECKED_QUERIES = 10


def _engines(send: Search[tutti.Json]) -> dict[str, Search[tutti.Json]]:
    return {
        "words": lambda both, k: send({"text": both["text"]}, k),
        "vector": lambda both, k: send({"vector": both["vector"]}, k),
        "rrf": lambda both, k: send(both | {"fusion": {"method": "rrf"}}, k),
        "blend": lambda both, k: send(both | {"fusion": {"method": "blend"}}, k),
    }


def _check(blend: Search[tutti.Json], requests: list[tutti.Json], k: int) -> None:
    for request in requests[:CHECKED_QUERIES]:
        pruned, plain = (blend(request | {"prune": it}, k).rows for it in (True, False))
        expect(f'the blend of "{request["text"]}"', pruned.tolist(), plain.tolist())


def run(options: argparse.Namespace) -> Iterator[Result]:
    data = vector_sets.load("minilm", options.rows)
    asked = list(zip(web_queries.of_kind("union"), data.queries, strict=True))
    requests = [
        driving.request(vector) | {"text": text}
        for text, vector in asked[: options.queries or driving.QUERIES]
    ]
    yield "## Hybrid search"
    yield (
        f"One core of {timing.cpu_name()}, warm, in milliseconds. {len(data.vectors):,} passages "
        f"with their {data.name} vectors; {len(requests)} web queries."
    )
    rows, verdicts = [], []
    with tutti.new_database(options.tutti) as database:
        documents = ({"text": text} for text in passages.first(len(data.vectors)))
        driving.ingest(database, data, 1, documents, {"text": {"type": "text"}})
        with timing.cores(1), database.searching() as send:
            engines = _engines(send)
            for k in options.k or [10, 1000]:
                log(f"timing top {k:,}")
                _check(engines["blend"], requests, k)
                ms = {
                    name: 1e3 * fmean(min(answer.seconds for answer in runs) for runs in answers)
                    for name, answers in timing.warm_runs(engines, requests, k).items()
                }
                ratio = ms["blend"] / (ms["words"] + ms["vector"])
                rows.append([f"{k:,}", *(f"{each:.2f}" for each in ms.values())])
                verdicts.append(report.at_most(f"blend, top {k:,}", ratio, TARGET, "its two sides"))
    yield report.markdown([["Top", *engines], *rows])
    yield from verdicts
