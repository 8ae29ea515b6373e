"""No client can use up the server's descriptors or memory, or keep them from the others."""

import json
import resource
import signal
from contextlib import ExitStack, closing

import pytest
from http_fixture import (  # noqa: F401
    BOOKS,
    Reply,
    eventually,
    head,
    reply_on,
    searches_held_up,
    serve,
    writes_held_up,
)
from mock_sidecar import sidecar  # noqa: F401

# ruff: noqa: F811

SEARCH = BOOKS + "/search"
HALF_SENT = [
    b"",
    b"GET /healthz HT",
    b"POST /v1/verify HTTP/1.1\r\nHost: x\r\nContent-Length: 999\r\n\r\n{",
    head("POST", SEARCH, "Content-Length: 9999999", token="tutti_0") + b"{",
]


@pytest.fixture
def many_descriptors():
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (hard, hard))
    yield
    resource.setrlimit(resource.RLIMIT_NOFILE, (soft, hard))


@pytest.mark.parametrize("descriptors", [256, 1024, 4096])
def test_half_sent_requests_shut_nobody_out(serve, many_descriptors, descriptors):
    """The engine has yet to open most of its sockets and files. The log must stay empty."""
    server = serve(limits={resource.RLIMIT_NOFILE: descriptors})
    with server.socket() as known, ExitStack() as stack:
        known.sendall(head("GET", "/v1/nodes"))
        reply_on(known).ok()
        for number in range(1500):
            stack.enter_context(server.socket()).sendall(HALF_SENT[number % len(HALF_SENT)])
        server.call("GET", "/healthz", token=None).ok()
        server.call("POST", BOOKS + "/documents", [{"id": "a", "title": "whale"}]).ok()
        token = server.new_token(read_only=True)["token"]
        assert server.call("POST", SEARCH, {"text": "whale"}, token).ok()["hits"]
        known.sendall(head("GET", BOOKS))
        reply_on(known).ok()


@pytest.mark.parametrize("path", ["/readyz", "/v1/nodes"])
def test_strangers_take_no_places_from_token_holders(serve, path):
    """The server is stopped while they are sent, so that it finds all the requests at once."""
    server = serve("--max-queries", 4)
    tokens = [server.token, server.new_token()["token"]] * 2
    with ExitStack() as stack:
        sockets = [stack.enter_context(server.socket()) for _ in range(250)]
        for connected in sockets:
            connected.sendall(head("GET", "/healthz"))
            reply_on(connected).ok()
        holders = dict(zip(sockets[99::50], tokens, strict=True))
        server.process.send_signal(signal.SIGSTOP)
        stack.callback(server.process.send_signal, signal.SIGCONT)
        for number, connected in enumerate(sockets):
            if connected in holders:
                connected.sendall(head("GET", "/v1/nodes", token=holders[connected]))
            else:
                connected.sendall(head("GET", path, token=f"tutti_{number}"))
        server.process.send_signal(signal.SIGCONT)
        for connected in holders:
            reply_on(connected).ok()


def waiting(server, pool):
    return server.metric(f'tutti_http_requests_waiting{{pool="{pool}"}}')


def claimed(server, pool):
    return server.metric(f'tutti_http_memory_bytes{{pool="{pool}"}}')


def test_a_token_that_hoards_bodies_delays_only_its_own(serve):
    size = 2_000_000
    server = serve("--max-body", size)
    server.call("PUT", BOOKS).ok()
    token = server.new_token(read_only=True)["token"]
    body = b"{}".ljust(size)
    start = head("POST", SEARCH, f"Content-Length: {size}", token=token)
    with server.socket() as first, server.socket() as second, server.socket() as third:
        for connected in (first, second):
            connected.sendall(start + body[:10])
        eventually(lambda: claimed(server, "bodies") == 2 * size)
        server.call("POST", SEARCH, body).ok()
        server.call("POST", SEARCH, body[:200_000], token).ok()
        third.sendall(start + body)
        reply_on(third).ok()
        for connected in (first, second):
            connected.sendall(body[10:])
        replies = sorted((reply_on(each) for each in (first, second)), key=lambda r: r.status)
        assert "other requests waited" in replies[1].error(408, "incomplete")
    eventually(lambda: claimed(server, "bodies") == claimed(server, "parsing") == 0)


def test_answers_wait_for_room_and_a_stalled_reader_loses_it(db, serve):
    documents = [{"id": str(n), "pad": "é\n" + " " * 10**6} for n in range(25)]
    schema = {"fields": {"pad": {"type": "text"}}}
    db.ingest(documents, "--collection", "books", schema=schema)
    server = serve()
    request = ("POST", BOOKS + "/get", {"ids": [each["id"] for each in documents]})
    connections = [server.connect() for _ in range(3)]
    responses = []
    for connection in connections:
        server.send(connection, *request)
        responses.append(connection.getresponse())
    assert claimed(server, "answers") < 64 << 20 and waiting(server, "answers") == 0
    assert Reply.of(responses[2]).ok()["documents"] == documents
    assert server.metric(
        'tutti_http_requests_total{route="POST /v1/collections/{c}/get",status="499"}'
    )
    for connection in connections:
        connection.close()
    eventually(lambda: claimed(server, "answers") == 0)


def test_one_tokens_large_reads_do_not_all_stand_before_anothers(sidecar, serve):
    """Each of the first token's searches keeps the heavy lane until the sidecar is let go."""
    server = serve()
    greedy, other = (server.new_token(read_only=True)["token"] for _ in range(2))
    request = {"vector": {"text": "x"}, "k": 100_000, "timeout_ms": 600_000}
    with searches_held_up(server, sidecar) as search, ExitStack() as stack:
        *queued, late = (stack.enter_context(closing(server.connect())) for _ in range(6))
        for number, connection in enumerate(queued, 1):
            server.send(connection, "POST", search, request, greedy)
            eventually(lambda number=number: server.in_flight() == number)
            server.call("POST", search, {}, greedy).ok()  # it follows that one to the coordinator
        server.send(late, "POST", search, {"k": 3000}, other)
        eventually(lambda: server.in_flight() == 6)
        assert len(server.call("GET", "/v1/tokens").ok()["tokens"]) == 2
        server.call("POST", search, {}, other).ok()
        queued[0].close()
        queued[1].close()
        assert Reply.of(late.getresponse()).ok()["hits"]


def test_a_verify_that_waits_keeps_no_body(db, serve):
    """The compaction ahead of it cannot commit."""
    for name in "ab":
        db.ingest([{"id": name}], "--collection", "books")
    server = serve()
    with server.socket() as compacting, server.socket() as verifying:
        with writes_held_up(db):
            compacting.sendall(head("POST", BOOKS + "/compact"))
            eventually(lambda: server.in_flight() == 1)
            body = b"{}".ljust(2_000_000)
            verifying.sendall(
                head("POST", BOOKS + "/verify", f"Content-Length: {len(body)}") + body
            )
            eventually(lambda: 0 < claimed(server, "bodies") < 1000)
            assert (claimed(server, "parsing"), server.in_flight()) == (0, 2)
        assert reply_on(verifying).ok()["documents"] == 2


def test_a_body_has_a_limit_on_its_values(serve):
    server = serve()
    server.call("PUT", BOOKS).ok()
    body = '{"filter": [' + "{}," * 2_500_000 + "{}]}"
    assert "2500000 values" in server.call("POST", SEARCH, body).error(413, "limit")


def test_an_export_of_large_documents(db, serve):
    """Together they are more than one answer may hold."""
    rows = db.file("rows.jsonl", "")
    with rows.open("w") as out:
        for n in range(70):
            print(json.dumps({"id": f"{n:02}", "pad": "." * 10**6}), file=out)
    schema = db.file("schema.json", {"fields": {"pad": {"type": "text"}}})
    db.json("ingest", rows, "--collection", "books", "--schema", schema)
    exported = serve().call("GET", BOOKS + "/export").body
    assert exported == rows.read_bytes().replace(b" ", b"")
