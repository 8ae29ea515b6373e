"""How often a name, whole or changed, finds its row in a catalogue, beside Meilisearch."""

import argparse
import json
from collections.abc import Iterator, Sequence
from statistics import fmean

from bench import report, tutti
from bench.data import catalogues
from bench.data.catalogues import Catalogue
from bench.relevance import meilisearch, name_queries
from bench.relevance.name_queries import KINDS, Kind, Queries
from bench.report import Result, Verdict
from bench.support import BenchError, log
from bench.support import run as run_command

QUERIES = 500
HITS = 10
SHOWN_HITS = 3


def _ask(database: tutti.Database, title: str, kind: Kind, queries: Queries) -> list[list[str]]:
    """The names of each query's hits."""
    keys = {"k": HITS, "select": [title]} | ({"as_you_type": True} if kind.as_you_type else {})
    lines = "".join(json.dumps({"text": text, **keys}) + "\n" for text, _ in queries)
    output = run_command(*database.command("search", "--requests", "-"), stdin=lines)
    answers = [json.loads(line) for line in output.splitlines()]
    if errors := [answer["error"] for answer in answers if "error" in answer]:
        raise BenchError(f"tutti answered with an error: {json.dumps(errors[0])}")
    return [[hit["document"][title] for hit in answer["hits"]] for answer in answers]


def _is_right(kind: Kind, meant: str, found: Sequence[str]) -> bool:
    return meant.casefold() in (name.casefold() for name in found[: kind.within])


def _verdict(work: str, kind: Kind, ours: float, theirs: float) -> Verdict:
    target = f"{kind.target:.0%}, and " if kind.target else ""
    met = ours >= max(kind.target or 0, theirs)
    return Verdict(work, f"{target}Meilisearch's {theirs:.1%}", f"{ours:.1%}", met)


def _compare(
    catalogue: Catalogue, options: argparse.Namespace
) -> Iterator[tuple[list[str], Verdict]]:
    """A row of the table and a verdict, for each kind of query."""
    count = options.queries or QUERIES
    drawn = name_queries.draw(catalogue.rows(), catalogue.title, count, options.seed)
    texts = sorted({text for queries in drawn.values() for text, _ in queries})
    peer = meilisearch.names_found(catalogue, texts, HITS)
    with tutti.new_database(options.tutti) as database:
        database.ask("ingest", catalogue.file)
        for kind in KINDS:
            queries = drawn[kind.name]
            work = f"{catalogue.name}, {kind.name}"
            answers = _ask(database, catalogue.title, kind, queries)
            ours, theirs = [], []
            for (text, meant), found in zip(queries, answers, strict=True):
                ours.append(_is_right(kind, meant, found))
                theirs.append(_is_right(kind, meant, peer[text]))
                if options.misses and not ours[-1]:
                    by = "only tutti" if theirs[-1] else "both"
                    log(f"{by} missed: {work}: {text!r} for {meant!r} gave {found[:SHOWN_HITS]}")
            shares = fmean(ours), fmean(theirs)
            cells = [work, str(kind.within), str(len(queries)), *(f"{it:.1%}" for it in shares)]
            yield cells, _verdict(work, kind, *shares)


def run(options: argparse.Namespace) -> Iterator[Result]:
    results = [it for catalogue in catalogues.every() for it in _compare(catalogue, options)]
    yield "## Finding names"
    yield (
        "Debian's package index, the cities and the factbook, with no schema, beside Meilisearch "
        f"{meilisearch.VERSION} with its defaults. The queries are drawn by the seed "
        f"{options.seed}, and any row of the name that is meant is right. Many rows are "
        f"{name_queries.MANY_MENTIONS} or more with other names. Names that are edited or cut have "
        f"{name_queries.SHORTEST_CHANGED} characters or more."
    )
    header = ["Query", "In the top", "Queries", "tutti", "Meilisearch"]
    yield report.markdown([header, *(cells for cells, _ in results)])
    yield from (verdict for _, verdict in results)
