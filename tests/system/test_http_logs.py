"""The access log and the slow-query log."""

import json
import os

from http_fixture import ADMIN, BOOKS, eventually, head, searches_held_up, serve  # noqa: F401
from mock_sidecar import sidecar  # noqa: F401

# ruff: noqa: F811

SEARCH = BOOKS + "/search"


def lines_of(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def test_lines_name_the_request_and_no_token(db, serve):
    access, slow = db.folder / "access.log", db.folder / "slow.log"
    server = serve("--access-log", access, "--slow-log", slow, "--slow-ms", 0)
    server.call("POST", BOOKS + "/write", {"upsert": [{"id": "a", "title": "whale"}]}).ok()
    made = server.new_token(read_only=True)
    token = made["token"]
    reply = server.call("POST", SEARCH, '{"text":\n"whale \x7f\\u001b"}', token)
    server.call("POST", SEARCH, {"text": f"{ADMIN} {token}"}, token).ok()
    server.call("POST", SEARCH, {"text": "a" * 1005 + ADMIN + " b" * 20}).ok()
    for secret in (ADMIN, token):
        for path in ("/", "/?token=", "/v1/collections/", "/v1/tokens/", BOOKS + "/documents/"):
            for bearer in (None, token, ADMIN):
                server.call("GET", path + secret, token=bearer)
        server.call(secret, BOOKS)
        server.call("GET", f"{BOOKS}/export?filter=id='{secret}'")
    server.stop()
    for path in (access, slow):
        text = path.read_text()
        assert ADMIN[:8] not in text and token[6:14] not in text and "\x7f" not in text
        assert path.stat().st_mode & 0o777 == 0o600
    lines = lines_of(access)
    assert len(lines) == 39
    assert 0 <= lines[2].pop("ms") <= lines[2].pop("total_ms") and lines[2].pop("time")
    assert lines[2] == {
        "peer": "127.0.0.1",
        "token_id": made["id"],
        "method": "POST",
        "route": "/v1/collections/{c}/search",
        "collection": "books",
        "status": 200,
        "bytes": len(reply.body),
    }
    assert {line.get("error") for line in lines} >= {"unauthorized", "not_found"}
    requests = [line["request"] for line in lines_of(slow)]
    assert requests[:2] == ['{"text":\n"whale \x7f\\u001b"}', '{"text": "[token] [token]"}']
    assert requests[2].endswith("a[token]") and requests[-1] == "id='[token]'"


def test_only_a_slow_query_is_in_the_slow_log(db, sidecar, serve):
    assert "--slow-log" in db.refuses("serve", "--slow-ms", 5)
    for least_ms, count in ((600_000, 0), (20, 1)):
        log = db.folder / f"{least_ms}.log"
        server = serve("--slow-log", log, "--slow-ms", least_ms)
        with searches_held_up(server, sidecar) as search:
            server.call("POST", search, {"vector": {"text": "x"}, "timeout_ms": 50}).error(
                504, "incomplete"
            )
        server.stop()
        assert [line["error"] for line in lines_of(log)] == ["incomplete"] * count


def flood(server, request, count):
    with server.socket() as connected, connected.makefile("rb") as replies:
        for _ in range(count // 100):
            connected.sendall(request * 100)
            for _ in range(100):
                while not replies.readline().startswith(b"{"):
                    pass


def test_a_stalled_reader_costs_lines_and_nothing_else(db, serve):
    pipe = db.folder / "pipe"
    os.mkfifo(pipe)
    reader = os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)
    server = serve("--access-log", pipe)
    while not server.metric("tutti_log_lines_dropped_total"):
        flood(server, head("GET", "/v1/collections/" + "x" * 1000), 500)
    server.stop()
    assert all(json.loads(line) for line in os.read(reader, 1 << 20).splitlines())
    os.close(reader)


def test_strangers_lines_are_rationed_and_a_full_file_is_rotated(db, serve):
    log = db.folder / "access.log"
    with log.open("w") as full:
        full.truncate(64 << 20)
    server = serve("--access-log", log)
    sent = 0
    while not server.metric("tutti_log_lines_dropped_total"):
        flood(server, head("GET", "/healthz", token="x"), 500)
        sent += 500
    server.stop()
    lines = lines_of(log)
    dropped = sum(line.get("dropped", 0) for line in lines)
    assert sent - dropped == sum(line.get("route") == "/healthz" for line in lines) >= 100
    assert (db.folder / "access.log.1").stat().st_size == 64 << 20


def test_a_moved_file_is_begun_again(db, serve):
    log = db.folder / "access.log"
    server = serve("--access-log", log)
    log.rename(db.folder / "old.log")
    server.call("GET", "/healthz").ok()
    eventually(lambda: log.exists() and lines_of(log))
