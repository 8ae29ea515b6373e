"""The writes and searches that go on during an upgrade, and what must hold of them.

A node is its function `request(method, target, body)`, which returns a status and an answer.
"""

import http.client
import itertools
import ssl
import time
from contextlib import contextmanager, suppress

from fleet_fixture import COLLECTION, steadily

# Every release ranks a `query` by plain BM25, and fuses a `depth` by `rrf`.
QUERY = {"query": "word3 word5", "vector": {"like": "7"}, "depth": 100, "select": []}
DOCUMENTS = [
    {"id": i, "text": f"word{i % 7} word{i % 11}", "v": [i % n - 1.5 for n in range(2, 10)]}
    for i in range(3000)
]
LOG = "/v1/collections/log"
PAUSES = {"unavailable", "incomplete"}


class Client:
    """Asks the nodes in turn until one answers. It may meet a pause, but no other failure."""

    def __init__(self, nodes):
        self.nodes = itertools.cycle(nodes)

    def ask(self, target, body):
        deadline = time.monotonic() + 180
        while True:
            time.sleep(0.02)
            with suppress(ConnectionError, http.client.HTTPException, ssl.SSLEOFError):
                status, answer = next(self.nodes)("POST", target, body)
                if status == 200:
                    return answer
                assert answer["error"]["code"] in PAUSES, answer
            assert time.monotonic() < deadline

    def hits(self):
        hits = self.ask(f"{COLLECTION}/search", QUERY)["hits"]
        return [(hit["id"], hit["score"]) for hit in hits]


@contextmanager
def under_load(nodes):
    """Fills the fleet, and writes and searches through all of the block, which upgrades it. The
    block gets the hits that every search for QUERY must have."""
    reader, writer, written = Client(nodes), Client(nodes), []
    writer.ask(f"{COLLECTION}/documents", DOCUMENTS)
    writer.ask(f"{COLLECTION}/write", {"delete": [3, 5, 8]})
    expected = reader.hits()
    assert len(expected) == 10

    def search():
        assert reader.hits() == expected

    def write_and_find():
        name = f"entry{len(written)}"
        request = {"upsert": [{"id": name, "text": "an entry"}], "idempotency_key": name}
        assert writer.ask(f"{LOG}/write", request)["added"] == 1
        written.append(name)
        found = writer.ask(f"{LOG}/search", {"text": "entries", "count": True})
        assert found["total"] == len(written)

    with steadily(search, write_and_find) as go_on:
        go_on(10)
        yield expected
        go_on(10)

    for client in (Client([node]) for node in nodes):
        assert client.hits() == expected
        found = client.ask(f"{LOG}/search", {"text": "entry", "k": 10000, "select": []})
        assert sorted(hit["id"] for hit in found["hits"]) == sorted(written)
    report = reader.ask("/v1/verify", {})
    assert (report["damaged"], report["stale"]) == ([], 0)
