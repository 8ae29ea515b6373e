"""The ingest suite: the passages into one segment, on one core beside tantivy, and on two."""

import argparse
import hashlib
import json
import os
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from bench import report, support, timing, tutti
from bench.keywords import corpus, peers
from bench.report import Result
from bench.support import BenchError, cache_root, log

SCHEMA = {"fields": {"text": {"type": "text", "analyzer": "standard"}}}
ROUNDS = 3
ONE_CORE_TARGET, TWO_CORES_TARGET = 1.2, 1.7


@dataclass(frozen=True)
class Build:
    seconds: float
    index_bytes: int
    answers: str = ""
    """A digest of the hits, with their scores and documents."""


def _answers(database: tutti.Database, documents: Path) -> str:
    """Asks each question as a union, for the postings, and as a phrase, for the positions."""
    questions = [question.words for question in corpus.questions(documents)]
    requests = [{"query": text, "k": 10} for words in questions for text in (words, f'"{words}"')]
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    replies = support.run(*database.command("search", "--requests", "-"), stdin=lines)
    hits = [json.loads(reply).get("hits") for reply in replies.splitlines()]
    if len(hits) != len(requests) or not all(hits):
        raise BenchError("the opening words of a passage found nothing")
    return hashlib.sha256(json.dumps(hits).encode()).hexdigest()


def _tutti(program: Path, documents: Path, count: int, cores: int) -> Build:
    log(f"ingesting the passages with --threads {cores}")
    with tutti.new_database(program) as database:
        schema = database.folder / "schema.json"
        schema.write_text(json.dumps(SCHEMA))
        os.sync()
        with timing.cores(cores):
            start = time.perf_counter()
            database.ask("ingest", documents, "--schema", schema, "--threads", str(cores))
            database.ask("compact", "--threads", str(cores))
            seconds = time.perf_counter() - start
        status = database.ask("status")
        if status["documents"] != count:
            raise BenchError(f"tutti holds {status['documents']:,} passages, not {count:,}")
        index_bytes = sum(shard["bytes"] for shard in status["layout"])
        return Build(seconds, index_bytes, _answers(database, documents))


def _tantivy(documents: Path, count: int) -> Build:
    log("ingesting the passages into tantivy")
    with tempfile.TemporaryDirectory(prefix=".db.", dir=cache_root()) as scratch, timing.cores(1):
        folder = Path(scratch) / "index"
        os.sync()
        start = time.perf_counter()
        peers.build_tantivy(documents, folder)
        seconds = time.perf_counter() - start
        held = peers.tantivy_documents(folder)
        if held != count:
            raise BenchError(f"tantivy holds {held:,} passages, not {count:,}")
        return Build(seconds, sum(file.stat().st_size for file in folder.iterdir()))


def _fastest(builds: list[Build]) -> Build:
    return min(builds, key=lambda build: build.seconds)


def run(options: argparse.Namespace) -> Iterator[Result]:
    documents = corpus.documents(options.rows)
    count = documents.read_bytes().count(b"\n")
    ours: dict[int, list[Build]] = {n: [] for n in (1, 2) if n <= len(os.sched_getaffinity(0))}
    theirs = []
    for _ in range(ROUNDS):
        for cores, builds in ours.items():
            builds.append(_tutti(options.tutti, documents, count, cores))
        theirs.append(_tantivy(documents, count))
    if len({(build.index_bytes, build.answers) for each in ours.values() for build in each}) != 1:
        raise BenchError("tutti's databases of the same passages differ in size or in answers")
    best = {cores: _fastest(builds) for cores, builds in ours.items()}
    peer = _fastest(theirs)

    yield "## Ingest"
    yield (
        f"{timing.cpu_name()}, the best of {ROUNDS} rounds. {count:,} passages, from JSON Lines to "
        f"one durable segment with ids, stored text and positions. tantivy {peers.TANTIVY_VERSION} "
        "is handed each line by Python. tutti's time is that of `ingest` and `compact`, and its "
        "databases must all give the same hits and scores."
    )
    rows = [*(("tutti", cores, build) for cores, build in best.items()), ("tantivy", 1, peer)]
    yield report.markdown(
        [["Engine", "Cores", "Seconds", "Index MB"]]
        + [
            [engine, str(cores), f"{build.seconds:.1f}", f"{build.index_bytes / 1e6:.1f}"]
            for engine, cores, build in rows
        ]
    )
    one = best[1]
    yield report.at_least("one core", peer.seconds / one.seconds, ONE_CORE_TARGET, "tantivy")
    if 2 in best:
        speedup = one.seconds / best[2].seconds
        yield report.at_least("two cores", speedup, TWO_CORES_TARGET, "one core")
    yield report.at_most("the index", one.index_bytes / peer.index_bytes, 1, "tantivy's size")
