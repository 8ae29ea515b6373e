"""Puts a set of vectors into tutti, and its queries to it."""

import argparse
import base64
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import repeat
from pathlib import Path

from bench import tutti
from bench.data import vector_sets
from bench.data.vector_sets import VectorSet
from bench.support import Floats, log
from bench.timing import Search
from bench.vectors.truth import Truth

QUERIES = 100


def ingest(
    database: tutti.Database,
    data: VectorSet,
    shards: int,
    documents: Iterator[tutti.Json],
    fields: tutti.Json,
    graph: bool = False,
) -> None:
    """Loads the set's vectors, each with a document that has those other fields."""
    log(f"ingesting {data.name}")
    field = {"type": "vector", "dimensions": data.vectors.shape[1], "metric": data.metric}
    field["graph"] = graph
    options = ["--vectors", f"embedding={data.vectors_file}", "--shards", str(shards)]
    database.load(documents, {"fields": {**fields, "embedding": field}}, *options)


def request(query: Floats, **settings: object) -> tutti.Json:
    values = base64.b64encode(query.astype("<f4").tobytes()).decode()
    return {"vector": {"values": values, **settings}}


def searcher(send: Search[tutti.Json], **extra: object) -> Search[Floats]:
    return lambda query, k: send(request(query) | extra, k)


@dataclass(frozen=True)
class Loaded:
    """A set in a database, with the queries to ask and their true answers."""

    data: VectorSet
    database: tutti.Database
    queries: list[Floats]
    truth: Truth

    def __str__(self) -> str:
        count, dimensions = self.data.vectors.shape
        return f"{count:,} x {dimensions}, {self.data.metric}; {len(self.queries)} queries"


@cache
def _load(program: Path, name: str, rows: int | None, queries: int, shards: int) -> Loaded:
    data = vector_sets.load(name, rows)
    database = tutti.lasting_database(program)
    ingest(database, data, shards, repeat({}, len(data.vectors)), {})
    asked = data.queries[:queries]
    return Loaded(data, database, list(asked), Truth(data.vectors, asked, data.metric))


def load(
    name: str, options: argparse.Namespace, rows: int | None = None, shards: int = 1
) -> Loaded:
    """Loads a set once in a run, however many suites search it."""
    return _load(options.tutti, name, options.rows or rows, options.queries or QUERIES, shards)
