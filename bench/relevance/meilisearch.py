"""Meilisearch, from conda-forge, with its defaults and its telemetry off."""

import hashlib
import json
import os
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from bench.data.catalogues import Catalogue
from bench.server import Session, Target
from bench.support import BenchError, cached, run
from bench.tutti import Json

VERSION = "1.5.1"
POLL_SECONDS = 0.1


def _install(folder: Path) -> None:
    if not shutil.which("micromamba"):
        raise BenchError("Meilisearch is installed by `micromamba`, which is not on the PATH")
    run("micromamba", "create", "-y", "-p", folder, "-c", "conda-forge", f"meilisearch={VERSION}")


def _free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def _await_listening(process: subprocess.Popen[bytes], port: int) -> None:
    while process.poll() is None:
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        time.sleep(POLL_SECONDS)
    raise BenchError(f"Meilisearch exited with {process.returncode}")


@contextmanager
def _serve(folder: Path) -> Iterator[Session]:
    program = cached(f"meilisearch-{VERSION}", _install) / "bin/meilisearch"
    port, key = _free_port(), secrets.token_hex()
    options = ["--no-analytics", "--http-addr", f"127.0.0.1:{port}", "--log-level", "ERROR"]
    env = {"PATH": os.environ["PATH"], "MEILI_MASTER_KEY": key}
    quiet = subprocess.DEVNULL
    with subprocess.Popen(
        [program, *options], cwd=folder, env=env, stdout=quiet, stderr=quiet
    ) as process:
        try:
            _await_listening(process, port)
            with closing(Session(Target(f"http://127.0.0.1:{port}", key, process.pid))) as session:
                yield session
        finally:
            process.terminate()


def _index(catalogue: Catalogue, folder: Path) -> None:
    folder.mkdir()
    with _serve(folder) as session:
        path = "/indexes/rows/documents?primaryKey=id"
        task, _ = session.exchange("POST", path, catalogue.rows(), status=202)
        path = f"/tasks/{task['taskUid']}"
        while task["status"] in ("enqueued", "processing"):
            time.sleep(POLL_SECONDS)
            task, _ = session.exchange("GET", path)
        if task["status"] != "succeeded":
            raise BenchError(f"Meilisearch could not index the {catalogue.name}: {task['error']}")


def _cache_name(catalogue: Catalogue, *more: object) -> str:
    digest = hashlib.sha256(catalogue.file.read_bytes() + json.dumps(more).encode()).hexdigest()
    return f"indexes/meilisearch-{VERSION}-{catalogue.name}-{digest[:16]}"


@contextmanager
def serving(catalogue: Catalogue) -> Iterator[Session]:
    with _serve(
        cached(_cache_name(catalogue), lambda folder: _index(catalogue, folder))
    ) as session:
        yield session


def search(session: Session, text: str, k: int) -> tuple[list[Json], float]:
    """The documents that it finds, and the seconds that took."""
    answer, seconds = session.exchange("POST", "/indexes/rows/search", {"q": text, "limit": k})
    return answer["hits"], seconds


def names_found(catalogue: Catalogue, texts: list[str], k: int) -> dict[str, list[str]]:
    """The names of each text's hits, which are kept for the next run."""

    def write(file: Path) -> None:
        with serving(catalogue) as session:
            found = {
                it: [hit[catalogue.title] for hit in search(session, it, k)[0]] for it in texts
            }
        file.write_text(json.dumps(found))

    file = cached(f"{_cache_name(catalogue, texts, k)}.json", write)
    names: dict[str, list[str]] = json.loads(file.read_text())
    return names
