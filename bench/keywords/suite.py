"""The keyword suites: BM25 over the passages, and over ten times as many, beside the peers."""

import argparse
import json
from collections.abc import Generator, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from bench import report, timing, tutti
from bench.keywords import corpus, peers
from bench.keywords.corpus import Query
from bench.keywords.workload import INSIDE, Target, Workload, measure, warm_up
from bench.report import Plot, Result, Verdict
from bench.support import expect, log
from bench.timing import Search

SCHEMA = {
    "fields": {"text": {"type": "text", "analyzer": "standard"}, "source": {"type": "keyword"}}
}

QUESTION_TARGETS = {10: Target(2.5), 1000: Target(1.5)}
UNION_TARGETS = {10: Target(1)}
SHORT_TARGETS = {10: Target(1, peers=("Lucene", "tantivy"), allowed_us=25)}

TENFOLD_COPIES = 10
TENFOLD_TARGETS = {10: Target(2), 100: Target(2)}
TENFOLD_CHECKED_ONE_IN = 10

Times = dict[str, dict[str, float]]
"""Microseconds, by work and by engine."""


def run(options: argparse.Namespace) -> Iterator[Result]:
    plain = [
        *_questions(options, QUESTION_TARGETS),
        Workload("web unions", corpus.web("union"), UNION_TARGETS),
        Workload("web intersections", corpus.web("intersection"), SHORT_TARGETS),
        Workload("web phrases", corpus.web("phrase"), SHORT_TARGETS),
    ]
    faceted = [
        Workload("web unions with `count` and a facet", corpus.web("faceted"), UNION_TARGETS)
    ]
    tantivy = {"tantivy": peers.open_tantivy(corpus.documents(options.rows))}
    with _loaded(options, copies=1) as database:
        yield "## Keyword search"
        yield (
            f"{_conditions(database)} tantivy is {peers.TANTIVY_VERSION}. The facet is the package "
            "that a passage comes from, which Lucene counts from sorted doc values."
        )
        times = yield from _compare(options, database, 1, plain, tantivy)
        times |= yield from _compare(options, database, 1, faceted, {})
    yield _table(times)
    bars = {
        work: {name: us for name, us in each.items() if name != INSIDE}
        for work, each in times.items()
    }
    yield Plot("keywords", "Microseconds a query; only tutti's include a round trip", bars)


def run_tenfold(options: argparse.Namespace) -> Iterator[Result]:
    workloads = [
        replace(each, checked_one_in=TENFOLD_CHECKED_ONE_IN)
        for each in _questions(options, TENFOLD_TARGETS)
    ]
    with _loaded(options, TENFOLD_COPIES) as database:
        yield "## Keyword search on ten times the passages"
        yield (
            f"{_conditions(database)} The passages are repeated under new ids, so the top 10 are "
            "mostly the copies of one, which flatters both engines; the top 100 are about ten "
            "different ones. Every answer is checked against Lucene's, and one in "
            f"{TENFOLD_CHECKED_ONE_IN} against `prune: false`."
        )
        times = yield from _compare(options, database, TENFOLD_COPIES, workloads, {})
    yield _table(times)


def _questions(options: argparse.Namespace, targets: Mapping[int, Target]) -> list[Workload]:
    return [
        Workload("questions", corpus.questions(corpus.documents(options.rows)), targets),
        Workload("Cranfield's questions", corpus.cranfield(), targets),
    ]


@contextmanager
def _loaded(options: argparse.Namespace, copies: int) -> Iterator[tutti.Database]:
    documents = corpus.sourced_documents(options.rows, copies)
    with tutti.new_database(options.tutti) as database:
        log("ingesting the passages with their sources")
        schema = database.folder / "schema.json"
        schema.write_text(json.dumps(SCHEMA))
        database.ask("ingest", documents, "--schema", schema)
        database.ask("compact")
        segments = sum(shard["segments"] for shard in database.ask("status")["layout"])
        expect("the number of tutti's segments", segments, 1)
        yield database


def _conditions(database: tutti.Database) -> str:
    text = (
        f"One core of {timing.cpu_name()}, warm caches; {database.ask('status')['documents']:,} "
        "passages in one segment. Each figure is the mean, in microseconds, of each query's best "
        f"of {timing.WARM_RUNS} runs. "
    )
    if not corpus.CRANFIELD.is_file():
        text += "**Cranfield's questions are skipped**, for want of ../shared/data/cranfield. "
    if java := peers.find_java():
        return f"{text}Lucene is {peers.LUCENE_VERSION}, on Java {java.version}."
    jdk = f"a JDK {peers.LEAST_JAVA} or later in /usr/lib/jvm"
    return f"{text}**Lucene is skipped**, for want of {jdk}."


def _compare(
    options: argparse.Namespace,
    database: tutti.Database,
    copies: int,
    workloads: Sequence[Workload],
    other_peers: Mapping[str, Search[Query]],
) -> Generator[Verdict, None, Times]:
    """Each call starts a Lucene of its own, which Java then compiles for these workloads alone."""
    for absent in (each for each in workloads if not each.queries):
        for k in absent.targets:
            yield Verdict(absent.work(k), "needs the queries", "skipped", met=False)
    present = [
        replace(each, queries=each.queries[: options.queries]) for each in workloads if each.queries
    ]
    times = {}
    with ExitStack() as stack:
        engines = dict(other_peers)
        java = peers.find_java()
        index = java and peers.lucene_index(java, corpus.sourced_documents(options.rows), copies)
        stack.enter_context(timing.cores(1))
        if java and index:
            engines["Lucene"] = stack.enter_context(peers.open_lucene(java, index))
            warm_up(engines["Lucene"], present, options.k)
        send = stack.enter_context(database.searching())
        for workload in present:
            for k, us in measure(workload, options.k or list(workload.targets), send, engines):
                times[workload.work(k)] = us
                if k in workload.targets:
                    yield workload.targets[k].verdict(workload.work(k), us)
    return times


def _table(times: Times) -> str:
    columns = list(next(iter(times.values())))
    rows = [
        [work, *(f"{us[name]:,.0f}" if name in us else "" for name in columns)]
        for work, us in times.items()
    ]
    return report.markdown([["Queries", *columns], *rows])
