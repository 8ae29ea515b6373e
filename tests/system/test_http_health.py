"""Metrics, readiness and revocations on nodes of a fleet, and on one that cannot use its store."""

import http.client
import random
import shutil
from contextlib import contextmanager

import pytest
from fleet_fixture import COLLECTION, Fleet
from http_fixture import BOOKS, Server, eventually, head, reply_on

MARKS = "".join(random.Random(0).choices("!#$%&()*+,-/:;<=>?@[]^{|}~", k=60000))


@contextmanager
def serving(db):
    """Its log will not be empty."""
    server = Server(db)
    try:
        yield server
    finally:
        server.process.terminate()
        server.process.communicate(timeout=60)
    assert server.process.returncode == 0, server.log.read_text()


@pytest.fixture
def server(db):
    """Its one segment is damaged in a stored document, which only a merge will read."""
    db.ingest([{"id": "a", "marks": MARKS}], "--collection", "books")
    (segment,) = (db.path / "segments").iterdir()
    damaged = bytearray(segment.read_bytes())
    damaged[len(damaged) // 2] ^= 1
    segment.unlink()
    segment.write_bytes(damaged)
    with serving(db) as server:
        yield server


def alerts(server, task):
    return server.metric(f'tutti_node_alerts{{node="local",task="{task}"}}')


@pytest.mark.parametrize("while_it_runs", [False, True])
def test_a_server_is_ready_only_while_it_can_open_the_newest_version(db, while_it_runs):
    db.ingest([{"id": "a"}], "--collection", "books")
    junk = db.path / "_versions" / f"{2:020}.json"
    if not while_it_runs:
        junk.write_text("damaged")
    with serving(db) as server:
        if while_it_runs:
            server.call("GET", BOOKS).ok()
            junk.write_text("damaged")
            server.call("GET", BOOKS).error(500, "corrupt")
        eventually(lambda: server.call("GET", "/readyz").status == 503)
        eventually(lambda: junk.name in server.log.read_text())
        junk.unlink()
        eventually(lambda: server.call("GET", "/readyz").status == 200)
        assert server.call("GET", BOOKS).ok()["documents"] == 1


def test_metrics_outlive_the_store(db):
    db.ingest([{"id": "a"}], "--collection", "books")
    (manifest,) = (db.path / "_versions").iterdir()
    manifest.unlink()
    manifest.write_text("damaged")
    with serving(db) as server:
        server.call("GET", BOOKS).error(500, "corrupt")
        assert b"\ntutti_database_up 0\n" in server.call("GET", "/metrics").body
        assert server.metric("tutti_http_connections") >= 1


def test_only_the_admin_learns_why_a_node_is_not_ready(db, server):
    server.call("GET", BOOKS).ok()
    assert server.metric("tutti_database_up") == 1
    shutil.rmtree(db.path / "_versions")
    cause = server.call("GET", BOOKS).json()["error"]["message"]
    eventually(lambda: server.call("GET", "/readyz").status != 200)
    assert cause in server.call("GET", "/readyz").error(503, "unavailable")
    hint = server.call("GET", "/readyz", token=None).error(503, "unavailable")
    assert "tutti status" in hint and cause not in hint


def test_an_alert_is_in_the_metrics_and_the_log_but_hidden_from_a_limited_token(db, server):
    limited = server.new_token(collections=["books"])["token"]
    assert alerts(server, "merge") == 0
    for number in range(8):
        server.call("POST", BOOKS + "/write", {"upsert": [{"id": number, "marks": MARKS}]}).ok()
    eventually(lambda: alerts(server, "merge") == 1 and "merge" in server.log.read_text())
    for path in ("/v1/nodes", "/v1/status", BOOKS):
        (alert,) = server.call("GET", path).ok()["nodes"][0]["alerts"]
        assert (alert["task"], alert["collection"]) == ("merge", "books")
        assert server.call("GET", path, token=limited).ok()["nodes"][0]["alerts"] == []
    assert b"alerts" not in server.call("GET", "/metrics", token=limited).body


def test_a_revocation_through_another_node_ends_a_request(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b")
        made = fleet["a"].ask("POST", "/v1/tokens", {})
        connection = http.client.HTTPConnection("127.0.0.1", fleet["b"].listen_port, timeout=60)
        connection.connect()
        headers = ("Content-Length: 2", "Expect: 100-continue")
        connection.sock.sendall(head("PUT", COLLECTION, *headers, token=made["token"]))
        assert connection.sock.recv(100).startswith(b"HTTP/1.1 100 ")
        fleet["a"].ask("DELETE", f"/v1/tokens/{made['id']}")
        reply_on(connection.sock).error(401, "unauthorized")
        connection.close()


def test_a_large_write_is_relayed_by_a_node_without_the_store(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b")
        document = {"id": "a", "pad": "." * 2_000_000}
        assert fleet["b"].write(upsert=[document])["copies"] == 2
        assert fleet["a"].ask("POST", COLLECTION + "/get", {"ids": ["a"]})["documents"] == [
            document
        ]
