"""Puts a set of vectors into tutti, and its queries to it."""

import argparse
import base64
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

import numpy as np

from bench import tutti
from bench.data import judged_sets, vector_sets
from bench.data.vector_sets import VectorSet
from bench.support import Floats, Rows, log
from bench.timing import Search
from bench.vectors.truth import Truth

QUERIES = 100
LOTS = 1000
RECALL = 0.99
AT_RECALL: tutti.Json = {"recall": RECALL}
"""The settings of a vector search that may miss a few hits."""
CLAIMS = "claims"


def lots(rows: int) -> Rows:
    """A random number below `LOTS` for each row, by which a filter can pass any share of them."""
    return np.random.default_rng(1).permutation(rows) % LOTS


def ingest(
    database: tutti.Database,
    data: VectorSet,
    shards: int,
    documents: Iterator[tutti.Json],
    fields: tutti.Json,
    graph: bool = False,
) -> float:
    """Loads the set's vectors, each with a document of those other fields. Returns the seconds."""
    log(f"ingesting {data.name}")
    field = {"type": "vector", "dimensions": data.vectors.shape[1], "metric": data.metric}
    field["graph"] = graph
    options = ["--vectors", f"embedding={data.vectors_file}", "--shards", str(shards)]
    return database.load(documents, {"fields": {**fields, "embedding": field}}, *options)


def request(query: Floats, **settings: object) -> tutti.Json:
    values = base64.b64encode(query.astype("<f4").tobytes()).decode()
    return {"vector": {"values": values, **settings}}


def searcher(
    send: Search[tutti.Json], settings: tutti.Json | None = None, **extra: object
) -> Search[Floats]:
    """`settings` are keys of the request's `vector`, and `extra` those of the request itself."""
    return lambda query, k: send(request(query, **settings or {}) | extra, k)


@dataclass(frozen=True)
class Loaded:
    """A set in a database, with the queries to ask and their true answers."""

    data: VectorSet
    database: tutti.Database
    queries: list[Floats]
    label: str = ""
    """What the queries are, unless they are the set's own."""

    @cached_property
    def truth(self) -> Truth:
        return Truth(self.data.vectors, np.stack(self.queries), self.data.metric)

    @property
    def name(self) -> str:
        return f"{self.data.name}, {self.label}" if self.label else self.data.name

    def __str__(self) -> str:
        count, dimensions = self.data.vectors.shape
        return f"{count:,} x {dimensions:,}, {self.data.metric}; {len(self.queries)} queries"


def with_claims(loaded: Loaded) -> tuple[list[Loaded], str]:
    """MiniLM with its own queries and with as many of SciFact's claims, and a notice of that."""
    claims = vector_sets.claims()
    if claims is None:
        return [loaded], f"The claims are skipped, since {judged_sets.ROOT} lacks SciFact."
    notice = (
        "MiniLM has two sets of queries: web queries, and then SciFact's *claims*, which lie far "
        "from the passages."
    )
    second = replace(loaded, queries=list(claims[: len(loaded.queries)]), label=CLAIMS)
    return [loaded, second], notice


@cache
def _load(program: Path, name: str, rows: int | None, queries: int, shards: int) -> Loaded:
    data = vector_sets.load(name, rows)
    database = tutti.lasting_database(program)
    documents = ({"lot": lot} for lot in lots(len(data.vectors)).tolist())
    ingest(database, data, shards, documents, {"lot": {"type": "int"}})
    return Loaded(data, database, list(data.queries[:queries]))


def load(
    name: str, options: argparse.Namespace, rows: int | None = None, shards: int = 1
) -> Loaded:
    """Loads a set once in a run, however many suites search it. Each row has a `lot`."""
    return _load(options.tutti, name, options.rows or rows, options.queries or QUERIES, shards)
