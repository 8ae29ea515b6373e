"""The growth suite: what small writes cost as a database gains versions, collections and rows.

Everything runs at the default retention, so every version that a part makes is still on the disk
when it is measured.
"""

import argparse
import json
import random
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, median

from bench import report, support, timing
from bench.data import wordnet
from bench.report import Result, Verdict
from bench.server import Session, Target, memory_bytes, serve
from bench.support import expect, log
from bench.tutti import Database, Json, new_database

UPDATES, MOST_UPDATES_MB = 10_000, 150
FEW_NEIGHBOURS, MANY_NEIGHBOURS, TIMED_WRITES, MOST_WRITE_RATIO = 10, 5_000, 1_000, 2
COLLECTIONS, MOST_MEMORY_MB = 20_000, 1_000
STREAMED, SHARDS, BATCH, MOST_SEGMENTS = 1_000_000, 12, 100, 20
CLIENTS = 16
QUERIES = 100


def add_options(group: argparse._ArgumentGroup) -> None:
    group.add_argument(
        "--divide",
        type=support.positive,
        default=1,
        metavar="N",
        help="makes every count N times smaller, and judges no target",
    )
    group.add_argument("--part", choices=PARTS, action="append", help="(all); repeatable")


@dataclass(frozen=True)
class Usage:
    """What a database takes on the disk."""

    files: int
    size: int
    allocated: int
    """In whole blocks and with the folders, as `du` counts."""


def _usage(database: Database) -> Usage:
    found = [(path.is_file(), path.stat()) for path in database.store.rglob("*")]
    sizes = [status.st_size for is_file, status in found if is_file]
    return Usage(len(sizes), sum(sizes), sum(status.st_blocks * 512 for _, status in found))


def _lines(rows: Iterable[Json]) -> str:
    return "".join(json.dumps(row) + "\n" for row in rows)


def _ingest(database: Database, documents: Iterable[Json], *options: str) -> None:
    file = database.folder / "documents.jsonl"
    file.write_text(_lines(documents))
    database.ask("ingest", file, *options)


def _each(database: Database, command: str, requests: Iterable[Json]) -> list[Json]:
    """Sends the requests one at a time. `write` returns once the merges that are due are done."""
    arguments = database.command(command, "--requests", "-", "--parallel", "1")
    output = support.run(*arguments, stdin=_lines(requests))
    return [json.loads(line) for line in output.splitlines()]


def _check_against_fresh_ingest(database: Database, documents: list[Json]) -> None:
    """The scores depend on the statistics of all live documents, and must agree to the bit."""
    chance = random.Random(2)
    requests = [
        {"text": chance.choice(documents)["definition"], "select": "*", "count": True}
        for _ in range(QUERIES)
    ]
    schema = database.folder / "schema.json"
    schema.write_text(json.dumps(database.ask("status")["schema"]))
    with new_database(database.program) as fresh:
        _ingest(fresh, documents, "--schema", str(schema))
        answers = [_each(each, "search", requests) for each in (database, fresh)]
    for request, found, wanted in zip(requests, *answers, strict=True):
        for key in ("total", "hits"):
            expect(f"`{key}` for {request['text']!r}", found[key], wanted[key])
    expect("the number of documents", database.ask("verify")["documents"], len(documents))


def _updates(program: Path, divide: int) -> Iterator[Result]:
    documents = wordnet.load()
    count = max(UPDATES // divide, 1)
    chance = random.Random(1)
    with new_database(program) as database:
        _ingest(database, documents)
        before = _usage(database)
        writes = []
        for number in range(count):
            row = chance.randrange(len(documents))
            revised = f"{documents[row]['definition']} (revision {number})"
            documents[row] = documents[row] | {"definition": revised}
            writes.append({"upsert": [documents[row]]})
        outcomes = _each(database, "write", writes)
        after = _usage(database)
        expect("the number replaced", sum(outcome["replaced"] for outcome in outcomes), count)
        expect("the number of commits", len({outcome["version"] for outcome in outcomes}), count)
        _check_against_fresh_ingest(database, documents)
    work = f"{count:,} one-document updates of WordNet"
    yield f"### {work}"
    rows = [["Database", "Files", "MB", "MB by `du`"]]
    for name, usage in (("before", before), ("after", after)):
        sizes = [f"{size / 1e6:.1f}" for size in (usage.size, usage.allocated)]
        rows.append([name, f"{usage.files:,}", *sizes])
    yield report.markdown(rows)
    for measure, size in (("", after.size), (" by `du`", after.allocated)):
        target = f"at most {MOST_UPDATES_MB} MB{measure}"
        yield Verdict(work, target, f"{size / 1e6:.0f} MB", size <= MOST_UPDATES_MB * 1e6)


def _for_each_collection(target: Target, count: int, work: Callable[[Session, int], None]) -> None:
    def client(first: int) -> None:
        with closing(Session(target)) as session:
            for number in range(first, count, CLIENTS):
                work(session, number)

    with ThreadPoolExecutor(CLIENTS) as pool:
        list(pool.map(client, range(CLIENTS)))


def _tenant_documents(number: int) -> list[Json]:
    return [{"id": f"{number}-{n}", "text": f"note {n} of tenant{number}"} for n in range(3)]


def _write_tenant(session: Session, number: int) -> None:
    session.call("POST", f"tenant{number}/write", {"upsert": _tenant_documents(number)})


def _search_tenant(session: Session, number: int) -> None:
    request = {"query": f"tenant{number} note", "fields": ["text"], "select": "*"}
    hits = session.call("POST", f"tenant{number}/search", request)["hits"]
    expect(f"tenant {number}'s hits", [hit["document"] for hit in hits], _tenant_documents(number))


def _timed_write(session: Session, number: int) -> float:
    start = time.perf_counter()
    session.call("POST", "busy/write", {"upsert": [{"id": number, "text": f"note {number}"}]})
    return time.perf_counter() - start


def _neighbours(program: Path, divide: int) -> Iterator[Result]:
    counts = FEW_NEIGHBOURS, max(MANY_NEIGHBOURS // divide, FEW_NEIGHBOURS)
    writes = max(TIMED_WRITES // divide, 1)
    with ExitStack() as folders:
        databases = [folders.enter_context(new_database(program)) for _ in counts]
        for database, count in zip(databases, counts, strict=True):
            with serve(database) as target:
                _for_each_collection(target, count, _write_tenant)
        before = [_usage(database).size for database in databases]
        with ExitStack() as servers:
            targets = [servers.enter_context(serve(database)) for database in databases]
            sessions = [servers.enter_context(closing(Session(target))) for target in targets]
            for session, count in zip(sessions, counts, strict=True):
                _search_tenant(session, count - 1)
            turns = [[_timed_write(each, number) for each in sessions] for number in range(writes)]
            for session in sessions:
                answer = session.call("POST", "busy/search", {"count": True})
                expect("the number written", answer["total"], writes)
        sizes = [_usage(each).size - size for each, size in zip(databases, before, strict=True)]
    seconds = list(zip(*turns, strict=True))
    yield "### One write to a server, beside other collections"
    yield f"{writes:,} writes to each of two servers, in turn. The bytes include the merges."
    rows = [["Other collections", "Mean ms", "Median ms", "Bytes a write"]]
    for count, times, size in zip(counts, seconds, sizes, strict=True):
        ms = [f"{average(times) * 1e3:.2f}" for average in (fmean, median)]
        rows.append([f"{count:,}", *ms, f"{size / writes:,.0f}"])
    yield report.markdown(rows)
    work = f"a write beside {counts[1]:,} collections"
    ratios = {"time": fmean(seconds[1]) / fmean(seconds[0]), "bytes": sizes[1] / sizes[0]}
    for name, ratio in ratios.items():
        yield report.at_most(work, ratio, MOST_WRITE_RATIO, f"the {name} beside ten")


def _collections(program: Path, divide: int) -> Iterator[Result]:
    count = max(COLLECTIONS // divide, 1)
    lives = {
        "writes each, then searches each": [_write_tenant, _search_tenant],
        "starts again, and searches each": [_search_tenant],
    }
    rows = [["The server", "Seconds", "Peak resident MB"]]
    peaks = []
    with new_database(program) as database:
        for name, steps in lives.items():
            start = time.perf_counter()
            with serve(database) as target:
                for step in steps:
                    _for_each_collection(target, count, step)
                assert target.pid
                peaks.append(memory_bytes(target.pid, "VmHWM") / 1e6)
                rows.append([name, f"{time.perf_counter() - start:.1f}", f"{peaks[-1]:,.0f}"])
    work = f"{count:,} collections"
    yield f"### {work} of three documents, from {CLIENTS} clients"
    yield report.markdown(rows)
    peak = max(peaks)
    yield Verdict(work, f"under {MOST_MEMORY_MB:,} MB", f"{peak:,.0f} MB", peak < MOST_MEMORY_MB)


def _stream(program: Path, divide: int) -> Iterator[Result]:
    senses = wordnet.load()
    batches = max(STREAMED // divide // BATCH, 2)
    documents = [senses[n % len(senses)] | {"id": f"d{n}"} for n in range(batches * BATCH)]
    rows = [["Documents", "Most segments in a shard", "Mean", "Live MB", "Segments written, MB"]]
    with new_database(program) as database:
        _ingest(database, documents[:BATCH], "--shards", str(SHARDS))
        done = BATCH
        for end in sorted({max(batches // part, 2) * BATCH for part in (100, 30, 10, 3, 1)}):
            starts = range(done, end, BATCH)
            _each(database, "write", ({"upsert": documents[at : at + BATCH]} for at in starts))
            done = end
            status = database.ask("status")
            counts = [shard["segments"] for shard in status["layout"]]
            written = sum(file.stat().st_size for file in database.store.rglob("*.seg"))
            sizes = [f"{size / 1e6:,.1f}" for size in (status["bytes"], written)]
            rows.append([f"{done:,}", str(max(counts)), f"{fmean(counts):.1f}", *sizes])
            log(" ".join(rows[-1]))
        _check_against_fresh_ingest(database, documents)
    work = f"{done:,} documents streamed into {SHARDS} shards"
    yield f"### {work}, in batches of {BATCH}"
    yield report.markdown(rows)
    most = max(counts)
    yield Verdict(
        work, f"at most {MOST_SEGMENTS} segments a shard", str(most), most <= MOST_SEGMENTS
    )


PARTS = {
    "updates": _updates,
    "neighbours": _neighbours,
    "collections": _collections,
    "stream": _stream,
}


def run(options: argparse.Namespace) -> Iterator[Result]:
    yield "## Growth"
    yield (
        f"{timing.cpu_name()}, at the default retention, so every version is kept. After the "
        "updates and the stream, the hits and scores must equal those of a fresh ingest."
    )
    for name in options.part or PARTS:
        log(f"measuring {name}")
        for result in PARTS[name](options.tutti, options.divide):
            if options.divide == 1 or not isinstance(result, Verdict):
                yield result
