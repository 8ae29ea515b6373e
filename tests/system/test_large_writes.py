"""The largest legal writes, in the write path's share of memory.

Sanitizers cannot run under a cap on memory, so this uses the release build, or TUTTI_RELEASE.
"""

import json
import os
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import ROOT, Database
from http_fixture import BOOKS, serve  # noqa: F401

RELEASE = os.environ.get("TUTTI_RELEASE", str(ROOT / "build/release/bin/tutti"))
CAP_BYTES = 600 << 20


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path, program=RELEASE)


@pytest.fixture
def server(serve):  # noqa: F811
    server = serve()
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (CAP_BYTES, CAP_BYTES))
    return server


def write(server, **body):
    text = json.dumps(body, separators=(",", ":"))
    return server.call("POST", f"{BOOKS}/write", text).ok()


def test_a_full_body_of_tiny_documents_and_then_their_ids(server):
    count = 2_100_000
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(write, server, upsert=[{"id": i} for i in range(count)])
        small = 0
        while not large.done():
            small += write(server, upsert=[{"id": f"small {small}"}])["added"]
    assert large.result()["added"] == count
    assert write(server, delete=list(range(2 * count)))["deleted"] == count
    assert server.call("GET", BOOKS).ok()["documents"] == small


def test_small_patches_of_large_documents(server):
    """Together they are larger than the cap."""
    count, text = 800, "x" + " " * 1_000_000
    for first in range(0, count, 25):
        write(server, upsert=[{"id": i, "text": text} for i in range(first, first + 25)])
    assert write(server, patch=[{"id": i, "n": i} for i in range(count)])["replaced"] == count
    document = server.call("GET", f"{BOOKS}/documents/77").ok()
    assert document["n"] == 77 and document["text"] == text
