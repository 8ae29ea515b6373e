"""Lucene and tantivy: one segment, stored text, positions, no query cache and no total count.

Only a faceted query counts its matches, and only Lucene answers one.
Each is timed in its own process around the search alone, without parsing or fetching ids.
"""

import hashlib
import json
import re
import subprocess
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import numpy as np
import tantivy

from bench.keywords.corpus import Query
from bench.support import BenchError, cached, run
from bench.timing import Answer, Search

TANTIVY_VERSION = version("tantivy")
TANTIVY_HEAP_BYTES = 2_000_000_000
"""Enough for one segment, with no merge."""

LUCENE_VERSION = "10.6.1"
LEAST_JAVA = 21
DRIVER = Path(__file__).with_name("LuceneDriver.java")


def _digest(file: Path) -> str:
    with file.open("rb") as content:
        return hashlib.file_digest(content, "sha256").hexdigest()[:12]


def build_tantivy(documents: Path, folder: Path) -> None:
    schema = tantivy.SchemaBuilder()
    schema.add_text_field("id", stored=True, tokenizer_name="raw", index_option="basic")
    schema.add_text_field("text", stored=True)
    folder.mkdir()
    index = tantivy.Index(schema.build(), str(folder))
    writer = index.writer(TANTIVY_HEAP_BYTES, num_threads=1)
    with documents.open() as lines:
        for line in lines:
            writer.add_json(line)
    writer.commit()
    writer.wait_merging_threads()


def _one_segment(index: tantivy.Index) -> tantivy.Searcher:
    searcher = index.searcher()
    if searcher.num_segments != 1:
        raise BenchError(f"tantivy made {searcher.num_segments} segments, not one")
    return searcher


def tantivy_documents(folder: Path) -> int:
    return _one_segment(tantivy.Index.open(str(folder))).num_docs


def _tantivy_syntax(query: Query) -> str:
    """tantivy's parser drops a word that comes again, which tutti and Lucene count each time."""
    if query.kind == "phrase":
        return query.syntax()
    clauses = Counter(query.syntax().split())
    return " ".join(word if count == 1 else f"{word}^{count}" for word, count in clauses.items())


def open_tantivy(documents: Path) -> Search[Query]:
    name = f"indexes/words-{_digest(documents)}/tantivy-{TANTIVY_VERSION}"
    index = tantivy.Index.open(str(cached(name, lambda draft: build_tantivy(documents, draft))))
    searcher = _one_segment(index)

    def search(query: Query, k: int) -> Answer:
        parsed = index.parse_query(_tantivy_syntax(query), ["text"])
        start = time.perf_counter()
        result = searcher.search(parsed, k, count=False)
        seconds = time.perf_counter() - start
        return Answer(np.array([address.doc for _, address in result.hits], np.int64), seconds)

    return search


@dataclass(frozen=True, order=True)
class Java:
    version: int
    home: Path


def find_java() -> Java | None:
    """The newest development kit that is installed, if Lucene can run on it."""
    kits = [
        Java(int(found[1]), release.parent)
        for release in Path("/usr/lib/jvm").glob("*/release")
        if (found := re.search(r'JAVA_VERSION="(\d+)', release.read_text()))
        and (release.parent / "bin/javac").exists()
    ]
    return max((kit for kit in kits if kit.version >= LEAST_JAVA), default=None)


def _driver_command(java: Java) -> list[str | Path]:
    def fetch(folder: Path) -> None:
        artifact = f"-Dartifact=org.apache.lucene:lucene-core:{LUCENE_VERSION}"
        run("mvn", "-B", "-q", "dependency:copy", artifact, f"-DoutputDirectory={folder}")

    jar = cached(f"lucene/{LUCENE_VERSION}", fetch) / f"lucene-core-{LUCENE_VERSION}.jar"
    classes = cached(
        f"lucene/driver-{LUCENE_VERSION}-{java.version}-{_digest(DRIVER)}",
        lambda folder: run(java.home / "bin/javac", "-cp", jar, "-d", folder, DRIVER),
    )
    options = ["--add-modules=jdk.incubator.vector", "--enable-native-access=ALL-UNNAMED"]
    options += ["-XX:+UseParallelGC", "-Xms2g", "-Xmx2g", "-cp", f"{jar}:{classes}"]
    return [java.home / "bin/java", *options, DRIVER.stem]


def lucene_index(java: Java, sourced_documents: Path, copies: int = 1) -> Path:
    """An index of the documents, so many times over."""

    def build(folder: Path) -> None:
        with sourced_documents.open() as lines:
            rows = "".join(f"{row['source']} {row['text']}\n" for row in map(json.loads, lines))
        run(*_driver_command(java), "index", folder, stdin=rows)

    name = f"indexes/words-{_digest(sourced_documents)}/lucene-{LUCENE_VERSION}"
    once = cached(name, build)
    if copies == 1:
        return once
    return cached(
        f"{name}-{copies}x",
        lambda folder: run(*_driver_command(java), "repeat", folder, once, str(copies)),
    )


@contextmanager
def open_lucene(java: Java, index: Path) -> Iterator[Search[Query]]:
    pipe = subprocess.PIPE
    command = [*_driver_command(java), "search", index]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True) as process:

        def search(query: Query, k: int) -> Answer:
            assert process.stdin and process.stdout
            print(k, query.kind, query.words, file=process.stdin, flush=True)
            line = process.stdout.readline()
            if not line:
                raise BenchError(f"Lucene exited with {process.wait()}")
            reply = json.loads(line)
            rows, seconds = np.array(reply["rows"], np.int64), reply["nanoseconds"] / 1e9
            return Answer(rows, seconds, total=reply.get("total"), facet=reply.get("facet", {}))

        yield search
