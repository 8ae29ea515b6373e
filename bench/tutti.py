"""Drives tutti as a user would, through its command line."""

import atexit
import json
import subprocess
import tempfile
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from bench.support import BenchError, cache_root, run
from bench.timing import Answer, Search

Json = dict[str, Any]


def id_of(row: int) -> str:
    """A row's document id. Of equal width, so that ties, which go by id, go by row."""
    return f"{row:09}"


@dataclass(frozen=True)
class Database:
    """A database with one collection, whose documents have the ids that `id_of` gives."""

    program: Path
    folder: Path
    launcher: tuple[str, ...] = ()
    """The words of a command that starts the program, if any."""

    @property
    def store(self) -> Path:
        return self.folder / "db"

    def command(self, name: str, *arguments: str | Path) -> list[str | Path]:
        return [*self.launcher, self.program, name, self.store, *arguments]

    def load(self, documents: Iterator[Json], schema: Json, *options: str) -> float:
        """Ingests the documents, numbered from 0, and compacts them. Returns tutti's seconds."""
        schema_file = self.folder / "schema.json"
        schema_file.write_text(json.dumps(schema))
        documents_file = self.folder / "documents.jsonl"
        with documents_file.open("w") as out:
            for row, document in enumerate(documents):
                print(json.dumps({**document, "id": id_of(row)}), file=out)
        start = time.perf_counter()
        run(*self.command("ingest", documents_file, "--schema", schema_file, *options))
        run(*self.command("compact"))
        return time.perf_counter() - start

    def ask(self, name: str, *arguments: str | Path) -> Json:
        """Runs a command, and returns its answer."""
        answer: Json = json.loads(run(*self.command(name, *arguments, "--json")))
        return answer

    @contextmanager
    def copied(self) -> Iterator["Database"]:
        with new_database(self.program) as copy:
            self.ask("copy", copy.store)
            yield copy

    @contextmanager
    def _process(self, name: str, threads: int, parallel: int) -> Iterator[subprocess.Popen[bytes]]:
        options = ["--requests", "-", "--threads", str(threads), "--parallel", str(parallel)]
        command = self.command(name, *options)
        with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
            yield process
        if process.returncode != 0:
            raise BenchError(f"`tutti {name}` exited with {process.returncode}")

    @contextmanager
    def searching(self, threads: int = 1) -> Iterator[Search[Json]]:
        """Starts `tutti search`, and yields the function that sends it a request.

        The time runs from writing the request's line until the answer's line is read.
        """
        with self._process("search", threads, parallel=1) as process:

            def search(request: Json, k: int) -> Answer:
                return _exchange(process, _line(request, k))

            yield search

    @contextmanager
    def suggesting(self) -> Iterator[Search[str]]:
        """The same for `tutti suggest`, and a prefix."""
        with self._process("suggest", 1, parallel=1) as process:
            yield lambda prefix, k: _exchange(process, _encode({"prefix": prefix, "k": k}))

    @contextmanager
    def streaming(self, in_flight: int) -> Iterator[Search[Sequence[Json]]]:
        """As `searching`, but for many requests, whose hits are the lines of one answer's rows."""
        with self._process("search", 1, in_flight) as process, ThreadPoolExecutor(1) as writer:

            def search(requests: Sequence[Json], k: int) -> Answer:
                lines = b"".join(_line(request, k) for request in requests)
                start = time.perf_counter()
                sent = writer.submit(_send, process, lines)
                replies = [_receive(process) for _ in requests]
                seconds = time.perf_counter() - start
                sent.result()
                rows = [answer_of(json.loads(reply), seconds).rows for reply in replies]
                return Answer(np.stack(rows), seconds)

            yield search


def ids_alone(request: Json, k: int) -> Json:
    return {**request, "k": k, "select": []}


def _line(request: Json, k: int) -> bytes:
    return _encode(ids_alone(request, k))


def _encode(request: Json) -> bytes:
    return json.dumps(request).encode() + b"\n"


def _exchange(process: subprocess.Popen[bytes], line: bytes) -> Answer:
    start = time.perf_counter()
    _send(process, line)
    reply = _receive(process)
    seconds = time.perf_counter() - start
    return answer_of(json.loads(reply), seconds)


def _send(process: subprocess.Popen[bytes], lines: bytes) -> None:
    assert process.stdin
    process.stdin.write(lines)
    process.stdin.flush()


def _receive(process: subprocess.Popen[bytes]) -> bytes:
    assert process.stdout
    reply: bytes = process.stdout.readline()
    if not reply:
        raise BenchError(f"tutti exited with {process.wait()} before it answered")
    return reply


def answer_of(response: Json, seconds: float) -> Answer:
    if "error" in response:
        raise BenchError(f"tutti answered with an error: {json.dumps(response['error'])}")
    hits = response["hits"] if "hits" in response else response["suggestions"]
    rows = np.array([int(hit["id"]) for hit in hits], np.int64)
    facet = {
        bucket["key"]: bucket["count"]
        for aggregation in response.get("aggregations", {}).values()
        for bucket in aggregation.get("buckets", ())
    }
    return Answer(rows, seconds, response.get("stats", {}), response.get("total"), facet)


@contextmanager
def new_database(program: Path) -> Iterator[Database]:
    """An empty database, deleted afterwards. None is cached: each build is judged on its own."""
    with tempfile.TemporaryDirectory(prefix=".db.", dir=cache_root()) as folder:
        yield Database(program, Path(folder))


def lasting_database(program: Path) -> Database:
    """An empty database that several suites can share, deleted when the run ends."""
    stack = ExitStack()
    atexit.register(stack.close)
    return stack.enter_context(new_database(program))
