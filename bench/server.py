"""Runs `tutti serve`, and talks to it over HTTP."""

import http.client
import json
import os
import secrets
import ssl
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from bench.support import BenchError
from bench.tutti import Database, Json


@dataclass(frozen=True)
class Target:
    url: str
    token: str
    pid: int | None


class Session:
    """One connection. Any failure ends the suite."""

    def __init__(self, target: Target) -> None:
        address = urlsplit(target.url)
        self.headers = {
            "Authorization": f"Bearer {target.token}",
            "Content-Type": "application/json",
        }
        self.connection = http.client.HTTPConnection(address.netloc, timeout=120)
        if address.scheme == "https":
            context = ssl.create_default_context(cafile=os.environ.get("TUTTI_CA"))
            self.connection = http.client.HTTPSConnection(
                address.netloc, timeout=120, context=context
            )

    def exchange(
        self, method: str, path: str, body: object = None, status: int = 200
    ) -> tuple[Json, float]:
        """The answer, and the seconds from sending the request to having read all of it."""
        data = None if method == "GET" else json.dumps(body).encode()
        start = time.perf_counter()
        self.connection.request(method, path, data, self.headers)
        response = self.connection.getresponse()
        reply = response.read()
        seconds = time.perf_counter() - start
        answer: Json = json.loads(reply)
        if response.status != status:
            raise BenchError(f"{method} {path} answered {response.status}: {answer}")
        return answer, seconds

    def call(self, method: str, path: str, body: Json | None = None) -> Json:
        return self.exchange(method, f"/v1/collections/{path}", body)[0]

    def close(self) -> None:
        self.connection.close()


@contextmanager
def serve(database: Database) -> Iterator[Target]:
    token = secrets.token_hex()
    with subprocess.Popen(
        database.command("serve", "--listen", "127.0.0.1:0"),
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TUTTI_TOKEN": token},
    ) as process:
        assert process.stdout
        try:
            if url := process.stdout.readline().strip():
                yield Target(url, token, process.pid)
        finally:
            process.terminate()
    if not url or process.returncode != 0:
        raise BenchError(f"`tutti serve` exited with {process.returncode}")


def memory_bytes(pid: int, key: str) -> int:
    """One of the sizes in a process's status, such as `VmRSS`."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    status = dict(line.split(":", 1) for line in lines)
    return int(status[key].split()[0]) * 1024
