"""Each route's largest requests, 16 at once, at a server with 1 GB and 1,024 descriptors.

Meanwhile one client repeats a small search. Its answers must keep their bits, and each large
request must get the right answer, or the refusal that the manual gives for it.
"""

import argparse
import gzip
import http.client
import json
import os
import random
import resource
import secrets
import socket
import subprocess
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import urlsplit

from bench.report import Result, Verdict, markdown
from bench.support import BenchError, log

AT_ONCE = 16
CAP_BYTES = 10**9
CAPS = {"data": resource.RLIMIT_DATA, "addresses": resource.RLIMIT_AS}
DESCRIPTORS = 1024
BODY_BYTES = 32 << 20
TARGET_MS = 100
ROWS = 100_000
LARGE_DOCUMENTS = 60
LARGE_PAD = "." * 10**6
SMALL_SEARCH = b'{"text": "w1 w2"}'


def add_options(parser: argparse._ArgumentGroup) -> None:
    parser.add_argument("--cap", choices=CAPS, default="data", help="which rlimit is 1 GB (data)")
    parser.add_argument("--load", action="append", choices=LOADS, help="only this; repeatable")


@dataclass(frozen=True)
class Load:
    method: str
    path: str
    """Under /v1/collections. {n} is the client's number, and {upload} an open upload."""
    body: Callable[[], bytes]
    is_right: Callable[[Any], bool] | None
    """Of the answer, or of an export's lines. None if the request is past a limit."""
    headers: dict[str, str] = field(default_factory=dict)


def filled(start: str, items: Iterable[str], end: str, separator: str = ",") -> bytes:
    """As many of the items as a body can hold."""
    taken, room = [], BODY_BYTES - len(start) - len(end)
    for item in items:
        room -= len(item) + len(separator)
        if room < 0:
            break
        taken.append(item)
    return (start + separator.join(taken) + end).encode()


def repeated(start: str, item: str, end: str) -> bytes:
    return (start + item * ((BODY_BYTES - len(start) - len(end)) // len(item)) + end).encode()


def dumped(request: object) -> Callable[[], bytes]:
    return lambda: json.dumps(request).encode()


def tiny_documents() -> Iterator[str]:
    return (f'{{"id":{n}}}' for n in count())


def vector_documents() -> Iterator[str]:
    chance = random.Random(0)
    values = [f"{chance.gauss():.6f}" for _ in range(5000)]
    return (f'{{"id":{n},"v":[{",".join(values[n % 4000 :][:768])}]}}' for n in count())


def changed(least: int) -> Callable[[Any], bool]:
    return lambda outcome: bool(outcome["added"] + outcome["replaced"] >= least)


def has_hits(number: int) -> Callable[[Any], bool]:
    return lambda answer: len({hit["id"] for hit in answer["hits"]}) == number


def has_large_documents(documents: Any) -> bool:
    return bool(documents == [{"id": f"{n:02}", "pad": LARGE_PAD} for n in range(LARGE_DOCUMENTS)])


DISTINCT = {f"a{n}": {"op": "distinct", "field": "tag"} for n in range(1000)}
NUMBERS = {"field": "n", "op": "in", "value": list(range(250_000))}

LOADS = {
    "search of empty objects": Load(
        "POST", "rows/search", lambda: repeated('{"filter":[', "{},", "{}]}"), None
    ),
    "search of many keys": Load(
        "POST", "rows/search", lambda: filled("{", (f'"{n:x}":""' for n in count()), "}"), None
    ),
    "compressed search": Load(
        "POST",
        "rows/search",
        lambda: gzip.compress(repeated('{"k":1', " ", "}")),
        has_hits(1),
        {"Content-Encoding": "gzip"},
    ),
    "longest filter": Load("POST", "rows/search", dumped({"filter": NUMBERS}), has_hits(10)),
    "most hits": Load("POST", "rows/search", dumped({"text": "all", "k": ROWS}), has_hits(ROWS)),
    "most hits, explained": Load(
        "POST", "rows/search", dumped({"text": "all", "k": ROWS, "explain": True}), None
    ),
    "most aggregations": Load(
        "POST",
        "rows/search",
        dumped({"filter": "n < 1000", "aggregations": DISTINCT}),
        lambda answer: [each["value"] for each in answer["aggregations"].values()] == [100] * 1000,
    ),
    "suggest": Load("POST", "rows/suggest", lambda: repeated('{"prefix":"', "a ", '"}'), None),
    "analyze": Load("POST", "rows/analyze", lambda: repeated('{"text":"', "a ", '"}'), None),
    "get of large documents": Load(
        "POST",
        "large/get",
        dumped({"ids": [f"{n:02}" for n in range(LARGE_DOCUMENTS)]}),
        lambda answer: has_large_documents(answer["documents"]),
    ),
    "get of one id, repeated": Load("POST", "large/get", dumped({"ids": ["00"] * 5000}), None),
    "export": Load("GET", "large/export", bytes, has_large_documents),
    "schema": Load(
        "PUT",
        "schema",
        lambda: filled('{"fields":{', (f'"{n:099}":{{"type":"int"}}' for n in count()), "}}"),
        None,
    ),
    "write of tiny documents": Load(
        "POST", "tiny/write", lambda: filled('{"upsert":[', tiny_documents(), "]}"), changed(2**21)
    ),
    "write of vectors": Load(
        "POST",
        "dense/write",
        lambda: filled('{"upsert":[', vector_documents(), "]}"),
        changed(4000),
    ),
    "write of deletes": Load(
        "POST",
        "large/write",
        lambda: filled('{"delete":[', map(str, count(1000)), "]}"),
        lambda outcome: outcome["deleted"] == 0,
    ),
    "patch": Load(
        "PATCH",
        "patched/documents/a",
        lambda: repeated('{"pad":"', "." * 1000, '"}'),
        changed(1),
    ),
    "load of tiny documents": Load(
        "POST", "lines/documents", lambda: filled("", tiny_documents(), "", "\n"), changed(2**21)
    ),
    "part of an upload": Load(
        "PUT",
        "rows/uploads/{upload}/{n}",
        lambda: b" " * BODY_BYTES,
        lambda answer: answer["bytes"] == BODY_BYTES,
    ),
    "verify": Load("POST", "rows/verify", bytes, lambda answer: answer["documents"] == ROWS),
}


@dataclass(frozen=True)
class Server:
    address: str
    token: str
    pid: int

    def connect(self) -> http.client.HTTPConnection:
        return http.client.HTTPConnection(self.address, timeout=600)

    def send(
        self, connection: http.client.HTTPConnection, load: Load, path: str, body: bytes
    ) -> tuple[int, bytes]:
        headers = {"Authorization": f"Bearer {self.token}"} | load.headers
        connection.request(load.method, f"/v1/collections/{path}", body, headers)
        response = connection.getresponse()
        return response.status, response.read()

    def post(self, path: str, body: bytes = b"") -> Any:
        with closing(self.connect()) as connection:
            status, answer = self.send(connection, Load("POST", path, bytes, None), path, body)
        if status != 200:
            raise BenchError(f"{path} answered {status}: {answer!r}")
        return json.loads(answer)

    def memory_mb(self) -> float:
        """The heap and stacks that are resident. Mapped segments are the kernel's to drop."""
        lines = Path(f"/proc/{self.pid}/status").read_text().splitlines()
        return (
            sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) * 1024 / 1e6
        )


def add_collections(server: Server) -> None:
    chance = random.Random(0)
    words = [f"w{n}" for n in range(300)]
    rows = "".join(
        f"{n},{n},{n % 100},all {' '.join(chance.choices(words, k=4))}\n" for n in range(ROWS)
    )
    server.post("rows/documents", f"id,n,tag,text\n{rows}".encode())
    for first in range(0, LARGE_DOCUMENTS, 20):
        large = [{"id": f"{n:02}", "pad": LARGE_PAD} for n in range(first, first + 20)]
        server.post("large/documents", json.dumps(large).encode())
    server.post("patched/documents", b'{"id": "a"}')


@contextmanager
def capped_server(program: Path, cap: str) -> Iterator[Server]:
    def apply_caps() -> None:
        resource.setrlimit(CAPS[cap], (CAP_BYTES, CAP_BYTES))
        resource.setrlimit(resource.RLIMIT_NOFILE, (DESCRIPTORS, DESCRIPTORS))

    token = secrets.token_hex()
    with (
        TemporaryDirectory(dir="/var/tmp") as folder,
        subprocess.Popen(
            [program, "serve", f"{folder}/db", "--listen", "127.0.0.1:0"],
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | {"TUTTI_TOKEN": token},
            preexec_fn=apply_caps,
        ) as process,
    ):
        assert process.stdout
        try:
            server = Server(urlsplit(process.stdout.readline().strip()).netloc, token, process.pid)
            add_collections(server)
            yield server
        finally:
            process.terminate()
    if process.returncode != 0:
        raise BenchError(f"`tutti serve` exited with {process.returncode}")


@dataclass(frozen=True)
class Outcome:
    statuses: Counter[int]
    small_ms: list[float]
    peak_mb: float
    seconds: float

    def percentile_ms(self, percent: int) -> float:
        return sorted(self.small_ms)[len(self.small_ms) * percent // 100]


def check(load: Load, replies: list[tuple[int, bytes]]) -> None:
    """Some may be told to come back later, but not all."""
    served = [reply for reply in replies if reply[0] != 429]
    for status, body in set(served or replies):
        if status == 200 and load.is_right:
            lines = [json.loads(line) for line in body.splitlines()]
            is_right = load.is_right(lines if load.path.endswith("export") else lines[0])
        else:
            is_right = status == 413 and not load.is_right
        if not is_right:
            raise BenchError(f"{load.path} answered {status}: {body[:400]!r}")


def hang_up(connected: socket.socket) -> None:
    with suppress(OSError):
        connected.shutdown(socket.SHUT_RDWR)


def measure(server: Server, load: Load, awaited: int = AT_ONCE) -> Outcome:
    """Once `awaited` requests have had an answer other than 429, the others' clients hang up."""
    body = load.body()
    upload = server.post("rows/uploads")["upload"] if "{upload}" in load.path else ""
    expected = server.post("rows/search", SMALL_SEARCH)["hits"]

    def send_large(number: int) -> tuple[int, bytes]:
        path = load.path.format(n=number, upload=upload)
        return server.send(connections[number], load, path, body)

    replies: list[tuple[int, bytes]] = []
    small_ms: list[float] = []
    peak_mb = 0.0
    start = time.perf_counter()
    with ExitStack() as stack:
        connections = [stack.enter_context(closing(server.connect())) for _ in range(AT_ONCE)]
        pool = stack.enter_context(ThreadPoolExecutor(AT_ONCE))
        for connection in connections:
            connection.connect()
            stack.callback(hang_up, connection.sock)
        running = [pool.submit(send_large, number) for number in range(AT_ONCE)]
        while len(replies) < AT_ONCE and sum(status != 429 for status, _ in replies) < awaited:
            before = time.perf_counter()
            hits = server.post("rows/search", SMALL_SEARCH)["hits"]
            small_ms.append((time.perf_counter() - before) * 1e3)
            if hits != expected:
                raise BenchError(f"the small search found {hits}, and should find {expected}")
            peak_mb = max(peak_mb, server.memory_mb())
            time.sleep(0.005)
            replies = [each.result() for each in running if each.done()]
    seconds = time.perf_counter() - start
    check(load, replies)
    return Outcome(Counter(status for status, _ in replies), small_ms, peak_mb, seconds)


def run(options: argparse.Namespace) -> Iterator[Result]:
    rows = [["Large request", "Statuses", "Seconds", "Median ms", "99th percentile ms", "Peak MB"]]
    worst_ms = 0.0
    with capped_server(options.tutti, options.cap) as server:
        for name in options.load or LOADS:
            outcome = measure(server, LOADS[name])
            statuses = ", ".join(
                f"{n} of {status}" for status, n in sorted(outcome.statuses.items())
            )
            figures = outcome.seconds, outcome.percentile_ms(50), outcome.percentile_ms(99)
            rows.append([name, statuses, *(f"{n:.1f}" for n in figures), f"{outcome.peak_mb:.0f}"])
            worst_ms = max(worst_ms, outcome.percentile_ms(99))
            log(" | ".join(rows[-1]))
    yield f"## Overload: {AT_ONCE} large requests at once, under a cap of 1 GB on {options.cap}"
    yield "The milliseconds are those of a small search meanwhile, each on a new connection."
    yield markdown(rows, text_columns=2)
    yield Verdict(
        "a small search's 99th percentile, at worst",
        f"under {TARGET_MS} ms",
        f"{worst_ms:.0f} ms",
        worst_ms < TARGET_MS,
    )
