"""The fleet suite: a vector query through three nodes, beside the same shards in one process."""

import argparse
import json
import os
import socket
import subprocess
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median

from bench import report, support, timing, tutti
from bench.report import Result
from bench.server import Session, Target
from bench.support import BenchError, Floats, log
from bench.timing import Answer, Search
from bench.tutti import Database
from bench.vectors import driving

ROWS = 1_000_000
NODES = 3
SHARDS = 4 * NODES
"""As many as a fleet gives a new collection."""
K = 10
TARGET = 1.1
PORTS_OF_A_NODE = 5
PORTS = range(20_000, 32_000)
"""Below those that the kernel hands out, so none is taken between choosing and listening."""
START_SECONDS = 300
ONE, SEVERAL = "`tutti serve`", f"{NODES} of `tutti node`"


def _free_ports() -> Iterator[int]:
    """The first port of each free run that is long enough for a node."""
    for first in PORTS[::PORTS_OF_A_NODE]:
        try:
            for port in range(first, first + PORTS_OF_A_NODE):
                socket.create_server(("127.0.0.1", port)).close()
        except OSError:
            continue
        yield first


@contextmanager
def _running(command: Sequence[str | Path], token: str) -> Iterator[subprocess.Popen[bytes]]:
    environment = os.environ | {"TUTTI_TOKEN": token}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        try:
            yield process
        finally:
            process.terminate()


def _is_settled(target: Target, count: int) -> bool:
    with suppress(ConnectionError), closing(Session(target)) as session:
        session.connection.request("GET", "/v1/status", headers=session.headers)
        nodes = json.load(session.connection.getresponse()).get("nodes", [])
        return [(node["state"], node["lag"]) for node in nodes] == [("ready", 0)] * count
    return False


@contextmanager
def _serving(
    commands: Sequence[Sequence[str | Path]], port: int, token: str
) -> Iterator[Search[Floats]]:
    """Starts the processes, and yields the function that searches them through `port`."""
    target = Target(f"http://127.0.0.1:{port}", token, None)
    with ExitStack() as stack:
        processes = [stack.enter_context(_running(command, token)) for command in commands]
        deadline = time.monotonic() + START_SECONDS
        while not _is_settled(target, len(commands)):
            if time.monotonic() > deadline or any(each.poll() is not None for each in processes):
                raise BenchError(f"{target.url} did not become ready")
            time.sleep(0.2)
        session = stack.enter_context(closing(Session(target)))

        def send(request: tutti.Json, k: int) -> Answer:
            start = time.perf_counter()
            response = session.call("POST", "default/search", tutti.ids_alone(request, k))
            return tutti.answer_of(response, time.perf_counter() - start)

        yield driving.searcher(send)


@contextmanager
def _both(database: Database, threads: int) -> Iterator[dict[str, Search[Floats]]]:
    """`threads` are those of each node."""
    free = _free_ports()
    ports = {f"node-{number}": next(free) for number in range(NODES)}
    lone_port = next(free)
    with database.copied() as copy:
        folder = copy.folder / "fleet"
        members = [
            part for n, port in ports.items() for part in ("--node", f"{n}=127.0.0.1:{port}")
        ]
        support.run(copy.program, "fleet", "init", folder, "--store", copy.store, *members)
        token = (folder / "token").read_text().strip()
        nodes: list[list[str | Path]] = [
            [copy.program, "node", folder / name, "--threads", str(threads)] for name in ports
        ]
        serve = database.command(
            "serve", "--listen", f"127.0.0.1:{lone_port}", "--threads", str(NODES * threads)
        )
        with (
            _serving(nodes, ports["node-0"], token) as several,
            _serving([serve], lone_port, token) as one,
        ):
            os.sync()
            yield {ONE: one, SEVERAL: several}


def run(options: argparse.Namespace) -> Iterator[Result]:
    loaded = driving.load("minilm", options, ROWS, SHARDS)
    cores = len(os.sched_getaffinity(0))
    threads = max(1, cores // NODES)
    log("starting the fleet")
    with _both(loaded.database, threads) as engines:
        answers = timing.take_turns(engines, loaded.queries, K)
    medians = {}
    rows = [["Through", "Median ms", "Mean ms"]]
    for name, each in answers.items():
        loaded.truth.require_exact(K, each)
        medians[name] = median(answer.seconds for answer in each) * 1e3
        rows.append([name, f"{medians[name]:.2f}", f"{timing.mean_ms(each):.2f}"])
    yield "## A fleet against one process"
    yield (
        f"{cores} cores of {timing.cpu_name()}, cold caches. minilm repeated to {loaded}; top {K}, "
        f"{SHARDS} shards, and {NODES * threads} scanners in all on either side. Queries come by "
        "HTTP, and the nodes talk by CurveZMQ on loopback."
    )
    yield report.markdown(rows)
    work = f"{len(loaded.data.vectors):,} vectors on {NODES} nodes, top {K}"
    yield report.at_most(work, medians[SEVERAL] / medians[ONE], TARGET, "one process's median time")
