"""The largest legal writes, in the write path's share of memory.

Sanitizers cannot run under a cap on memory, so this uses the release build, or TUTTI_RELEASE.
"""

import json
import resource
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import pytest
from conftest import RELEASE, Database
from http_fixture import BOOKS, serve  # noqa: F401

pytestmark = pytest.mark.slow


@pytest.fixture
def db(tmp_path):
    return Database(tmp_path, program=RELEASE)


def cap(server, mebibytes):
    """Leaves the server so much more memory than it has now."""
    status = Path(f"/proc/{server.process.pid}/status").read_text()
    limit = (int(status.split("VmData:")[1].split()[0]) << 10) + (mebibytes << 20)
    resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (limit, limit))
    return server


def write(server, **body):
    text = json.dumps(body, separators=(",", ":"))
    return server.call("POST", f"{BOOKS}/write", text).ok()


def test_a_full_body_of_tiny_documents_and_then_their_ids(serve):  # noqa: F811
    server = cap(serve(), 400)
    count = 2_100_000
    with ThreadPoolExecutor(1) as pool:
        large = pool.submit(write, server, upsert=[{"id": i} for i in range(count)])
        small = 0
        while not wait([large], timeout=0.2).done:
            small += write(server, upsert=[{"id": f"small {small}"}])["added"]
    assert large.result()["added"] == count
    assert write(server, delete=list(range(count)))["deleted"] == count
    assert server.call("GET", BOOKS).ok()["documents"] == small


def test_small_patches_of_large_documents(db, serve):  # noqa: F811
    """Held at once, with a copy to store and one to index, they would be twice the cap."""
    count, text = 80, "x" + " " * 1_000_000
    db.ingest(({"id": i, "text": text} for i in range(count)), "--collection", "books")
    server = cap(serve(), 120)
    assert write(server, patch=[{"id": i, "n": i} for i in range(count)])["replaced"] == count
    document = server.call("GET", f"{BOOKS}/documents/77").ok()
    assert (document["n"], document["text"]) == (77, text)


def test_a_write_a_load_and_an_upload_of_huge_documents_at_once(serve):  # noqa: F811
    """Each of them takes more than a third of the cap to index."""
    server = cap(serve(), 400)
    text = " ".join(f"{number:x}" for number in range(1 << 20, (1 << 20) + 2_300_000))
    upload = f"{BOOKS}/uploads/" + server.call("POST", f"{BOOKS}/uploads").ok()["upload"]
    server.call("PUT", f"{upload}/1", {"id": "upload", "text": text}).ok()
    # So much goes to the builder of large uploads.
    server.call("PUT", f"{upload}/2", "\n" * 20_000_000).ok()
    requests = [
        (f"{upload}/commit", {}),
        (f"{BOOKS}/documents", {"id": "load", "text": text}),
        (f"{BOOKS}/write", {"upsert": [{"id": "write", "text": text}]}),
    ]
    with ThreadPoolExecutor(len(requests)) as pool:
        replies = list(pool.map(lambda request: server.call("POST", *request), requests))
    assert [reply.ok()["added"] for reply in replies] == [1, 1, 1]


def test_a_merge_that_would_pass_the_cap_is_refused_and_more_shards_are_not(db, serve):  # noqa: F811
    count = 40_000
    titles = (" ".join(f"w{row}x{word}" for word in range(30)) for row in range(count))
    documents = ({"id": row, "title": title} for row, title in enumerate(titles))
    schema = {"suggest": {"field": "title"}, "fields": {"title": {"type": "keyword"}}}
    db.ingest(documents, "--collection", "books", schema=schema)
    server = serve(limits={resource.RLIMIT_DATA: 150 << 20})
    write(server, delete=[0])
    assert "more shards" in server.call("POST", f"{BOOKS}/compact", {}).error(413, "limit")
    server.call("POST", f"{BOOKS}/reshard", {"shards": 8}).ok()
    write(server, delete=[1])
    server.call("POST", f"{BOOKS}/compact", {}).ok()
    assert server.call("GET", BOOKS).ok()["documents"] == count - 2
