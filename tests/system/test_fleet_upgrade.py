"""A fleet of release 0.1.0 is upgraded under load, by the steps of ansible/upgrade.yml."""

import http.client
import itertools
import time
from contextlib import suppress

import first_release
import pytest
from conftest import RELEASE
from fleet_fixture import COLLECTION, Fleet, eventually, steadily
from services import BUCKET, Minio, isolate

pytestmark = pytest.mark.slow

QUERY = {"text": "word3 word5", "vector": {"like": "7"}, "select": []}
DOCUMENTS = [
    {"id": i, "text": f"word{i % 7} word{i % 11}", "v": [i % n - 1.5 for n in range(2, 10)]}
    for i in range(3000)
]
LOG = "/v1/collections/log"
PAUSES = {"unavailable", "incomplete"}


@pytest.fixture(scope="module")
def old_program():
    return first_release.program() or pytest.skip(f"needs commit {first_release.COMMIT} in git")


@pytest.fixture
def store(request, tmp_path, monkeypatch):
    """The first arguments of a Fleet."""
    if request.param == "directory":
        yield [tmp_path]
        return
    isolate(monkeypatch, tmp_path)
    with Minio(tmp_path).running() as minio:
        yield [tmp_path, f"s3://{BUCKET}/db", minio.settings(minio.port)]


class Client:
    """Asks the nodes in turn until one answers. It may meet a pause, but no other failure."""

    def __init__(self, fleet):
        self.nodes = itertools.cycle(list(fleet))

    def ask(self, target, body):
        deadline = time.monotonic() + 60
        while True:
            with suppress(ConnectionError, http.client.HTTPException):
                status, answer = next(self.nodes).request("POST", target, body)
                if status == 200:
                    return answer
                assert answer["error"]["code"] in PAUSES, answer
            assert time.monotonic() < deadline
            time.sleep(0.02)


def is_ready(node):
    return node.is_listening() and node.request("GET", "/readyz")[0] == 200


def upgrade(fleet, order):
    for node in order:
        node.stop()
    fleet.program = RELEASE
    for node in order:
        node.program = RELEASE
        node.start()
        eventually(node.is_listening)
    eventually(lambda: all(map(is_ready, fleet)))
    fleet.text("rebuild", fleet["a"].url)


@pytest.mark.parametrize(
    ("store", "order"),
    [("directory", "abc"), ("directory", "cba"), ("bucket", "abc")],
    indirect=["store"],
)
def test_an_upgrade_loses_no_write_and_gives_no_wrong_answer(store, old_program, order):
    """Ansible takes each step on all hosts together, so a step may reach the store's node first
    or last."""
    with Fleet(*store, program=old_program) as fleet:
        fleet.launch("a", "b", "c")
        fleet["b"].load(DOCUMENTS)
        fleet["c"].write(delete=[3, 5, 8])
        expected = fleet["a"].search(**QUERY)["hits"]
        reader, writer, written = Client(fleet), Client(fleet), []

        def search():
            assert reader.ask(f"{COLLECTION}/search", QUERY)["hits"] == expected

        def write_and_find():
            name = f"entry{len(written)}"
            request = {"upsert": [{"id": name, "text": "an entry"}], "idempotency_key": name}
            assert writer.ask(f"{LOG}/write", request)["added"] == 1
            written.append(name)
            found = writer.ask(f"{LOG}/search", {"text": "entries", "count": True})
            assert found["total"] == len(written)

        with steadily(search, write_and_find) as go_on:
            go_on(10)
            upgrade(fleet, [fleet[name] for name in order])
            go_on(10)

        fleet.settle()
        for node in fleet:
            assert node.search(**QUERY)["hits"] == expected
            found = node.ask("POST", f"{LOG}/search", {"text": "entry", "k": 10000, "select": []})
            assert sorted(hit["id"] for hit in found["hits"]) == sorted(written)
        report = fleet["a"].ask("POST", "/v1/verify", {})
        assert (report["damaged"], report["stale"]) == ([], 0)
        fleet["a"].stop()
        assert Client(fleet).ask(f"{COLLECTION}/search", QUERY)["hits"] == expected
