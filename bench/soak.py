"""Many HTTP clients that search and write for a long time. Every answer is checked.

Each client owns a few documents, which it rewrites together, so it knows
what it must read back. Every rewrite also keeps the sum of `balance` at 0, so any client can check
any version of the whole collection. A second collection never changes, and must always give the
same bits.
"""

import argparse
import os
import random
import secrets
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import closing, contextmanager
from dataclasses import dataclass
from statistics import median

from bench.report import markdown
from bench.server import Session, Target, memory_bytes, serve
from bench.support import expect, log
from bench.tutti import Json, new_database

CLIENTS = 64
OWNED = 8
FIXED = 5000
SAMPLES = 10
WORDS = [f"w{number}" for number in range(300)]


def add_options(parser: argparse._ArgumentGroup) -> None:
    parser.add_argument("--seconds", type=float, default=600, metavar="N", help="how long (600)")
    parser.add_argument(
        "--address",
        metavar="URL",
        help="a running server, with TUTTI_TOKEN and TUTTI_CA, instead of a new `tutti serve`",
    )
    parser.add_argument("--pid", type=int, help="that server's process, to sample its memory")


@dataclass(frozen=True)
class Workload:
    changing: str
    fixed: str
    known: list[tuple[Json, object]]
    """Requests to the fixed collection, and the hits that they get with no pruning."""


def words(chance: random.Random, count: int) -> str:
    return " ".join(chance.choices(WORDS, k=count))


def vector(chance: random.Random) -> list[float]:
    return [round(chance.gauss(), 3) for _ in range(32)]


class Client:
    def __init__(self, number: int, target: Target, workload: Workload) -> None:
        self.number = number
        self.session = Session(target)
        self.workload = workload
        self.chance = random.Random(number)
        self.documents: list[Json] = []
        self.version = 0
        self.seconds: dict[str, list[float]] = defaultdict(list)

    def ask(self, action: str, body: Json) -> Json:
        answer = self.session.call("POST", f"{self.workload.changing}/{action}", body)
        expect("the version", answer["version"], max(answer["version"], self.version))
        self.version = answer["version"]
        return answer

    def write(self) -> None:
        balances = [self.chance.randrange(1000) for _ in range(OWNED - 1)]
        documents = [
            {
                "id": f"{self.number}-{place}",
                "owner": self.number,
                "balance": balance,
                "text": words(self.chance, 20),
            }
            for place, balance in enumerate([*balances, -sum(balances)])
        ]
        outcome = self.ask("write", {"upsert": documents})
        expect("the number replaced", outcome["replaced"], len(self.documents))
        self.documents = documents

    def read_own(self) -> None:
        hits = self.ask("search", {"filter": f"owner = {self.number}", "k": 2 * OWNED})["hits"]
        expect("a client's own writes", [hit["document"] for hit in hits], self.documents)

    def sum_all(self) -> None:
        request = {"k": 0, "count": True, "aggregations": {"s": {"op": "sum", "field": "balance"}}}
        answer = self.ask("search", request)
        got = (answer["total"], answer["aggregations"]["s"]["value"])
        expect("the count and the sum", got, (CLIENTS * OWNED, 0))

    def search(self) -> None:
        request, hits = self.chance.choice(self.workload.known)
        answer = self.session.call("POST", f"{self.workload.fixed}/search", request)
        expect(f"the answer to {request}", answer["hits"], hits)

    def run(self, stop: threading.Event) -> None:
        actions = [self.write, self.read_own, self.sum_all, self.search]
        with closing(self.session):
            while not stop.is_set():
                [action] = self.chance.choices(actions, weights=[1, 2, 1, 6])
                start = time.perf_counter()
                action()
                self.seconds[action.__name__].append(time.perf_counter() - start)


@contextmanager
def serving(options: argparse.Namespace) -> Iterator[Target]:
    if options.address:
        yield Target(options.address, os.environ.get("TUTTI_TOKEN", ""), options.pid)
        return
    with new_database(options.tutti) as database, serve(database) as target:
        yield target


@contextmanager
def prepared(target: Target) -> Iterator[Workload]:
    """Two new collections, which are removed after a soak that passes."""
    chance = random.Random(0)
    changing, fixed = (f"soak-{secrets.token_hex(4)}" for _ in range(2))
    documents = [{"id": n, "text": words(chance, 30), "v": vector(chance)} for n in range(FIXED)]
    requests: list[Json] = []
    for _ in range(20):
        text, near = {"text": words(chance, 3)}, {"vector": {"values": vector(chance)}}
        requests += [text, near, text | near]
    with closing(Session(target)) as session:
        session.call("POST", f"{fixed}/write", {"upsert": documents})
        known = [
            (request, session.call("POST", f"{fixed}/search", request | {"prune": False})["hits"])
            for request in requests
        ]
    yield Workload(changing, fixed, known)
    with closing(Session(target)) as session:
        session.call("DELETE", changing)
        session.call("DELETE", fixed)


def memory_mb(pid: int | None) -> list[str]:
    """The heap and stacks; and all that is resident, which counts mapped segments too."""
    if not pid:
        return ["", ""]
    return [f"{memory_bytes(pid, key) / 1e6:.1f}" for key in ("RssAnon", "VmRSS")]


def soak(clients: list[Client], seconds: float, pid: int | None) -> str:
    rows = [["Seconds", "Requests", "Anonymous MB", "Resident MB"]]
    stop = threading.Event()
    with ThreadPoolExecutor(len(clients)) as pool:
        running = [pool.submit(client.run, stop) for client in clients]
        try:
            for sample in range(1, SAMPLES + 1):
                if wait(running, seconds / SAMPLES, FIRST_EXCEPTION).done:
                    break
                count = sum(len(each) for c in clients for each in list(c.seconds.values()))
                rows.append([f"{sample * seconds / SAMPLES:.0f}", f"{count:,}", *memory_mb(pid)])
                log(" ".join(rows[-1]))
        finally:
            stop.set()
    for each in running:
        each.result()
    return markdown(rows)


def latencies(clients: list[Client]) -> str:
    rows = [["Request", "Count", "Median ms", "99th percentile ms"]]
    for name in sorted({name for client in clients for name in client.seconds}):
        ms = sorted(each * 1e3 for client in clients for each in client.seconds[name])
        rows.append([name, f"{len(ms):,}", f"{median(ms):.1f}", f"{ms[len(ms) * 99 // 100]:.1f}"])
    return markdown(rows)


def run(options: argparse.Namespace) -> Iterator[str]:
    with serving(options) as target, prepared(target) as workload:
        clients = [Client(number, target, workload) for number in range(CLIENTS)]
        for client in clients:
            client.write()
        progress = soak(clients, options.seconds, target.pid)
    yield f"## Soak: {CLIENTS} clients for {options.seconds:g} s, with no wrong answer or failure"
    yield progress
    yield "The times include waiting for Python, which runs one client at a time."
    yield latencies(clients)
