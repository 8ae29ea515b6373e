"""What RFC 9110 and RFC 9112 ask of a server."""

import gzip
import json
import re
import socket
import subprocess
import zlib

import pytest
from conftest import Database
from http_fixture import BOOKS, Server, head, reply_on

SEARCH = BOOKS + "/search"
CHUNKED = "Transfer-Encoding: chunked"
MOST = 300_000


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    server = Server(Database(tmp_path_factory.mktemp("protocol")), "--max-body", MOST)
    server.call("POST", BOOKS + "/write", {"upsert": [{"id": "a", "title": "whale"}]}).ok()
    yield server
    server.stop()


def test_head_is_get_without_the_body(server):
    paths = server.call("GET", "/openapi.json").ok()["paths"]
    for pattern in [path for path, methods in paths.items() if "get" in methods] + ["/missing"]:
        path = pattern.format(c="books", id="a", u="1", file="app.js")
        got = server.call("GET", path)
        with server.socket() as connected:
            connected.sendall(head("HEAD", path) + head("GET", "/healthz", "Connection: close"))
            first, second, body = connected.makefile("rb").read().split(b"\r\n\r\n")
        assert second.startswith(b"HTTP/1.1 200 ") and json.loads(body) == {"ok": True}
        status, *lines = first.decode().split("\r\n")
        headers, expected = dict(line.split(": ", 1) for line in lines), dict(got.headers)
        for varying in ("Date", "Content-Length") if path == "/metrics" else ("Date",):
            assert headers.pop(varying) and expected.pop(varying)
        assert (int(status.split()[1]), headers) == (got.status, expected), path


def zstd(data):
    return subprocess.run(["zstd", "-c"], input=data, capture_output=True, check=True).stdout


def in_two(compress):
    return lambda data: compress(data[:5]) + compress(data[5:])


@pytest.mark.parametrize(
    ("name", "compress"),
    [
        ("gzip", gzip.compress),
        ("X-GZIP", in_two(gzip.compress)),
        ("gzip", lambda data: gzip.compress(data, 0 if len(data) < MOST else 9)),
        ("identity, deflate", zlib.compress),
        ("zstd", in_two(zstd)),
    ],
)
def test_a_compressed_body(server, name, compress):
    def send(path, body):
        return server.call("POST", path, body, headers={"Content-Encoding": name})

    request = b'{"text": "whale"}'
    for size in (0, 100_000, MOST):
        assert send(SEARCH, compress(request.ljust(size))).ok()["hits"][0]["id"] == "a"
    for size in (MOST + 1, 50 * MOST):
        assert str(MOST) in send(SEARCH, compress(request.ljust(size))).error(413, "limit")
    for broken in (request, compress(request)[:-1], compress(request) + b"x"):
        assert "Content-Encoding" in send(SEARCH, broken).error(400, "invalid")
    assert send("/v1/collections/rows/documents?replace=true", compress(b"id\n1\n2\n")).ok()[
        "added"
    ]


def test_other_codings_are_refused(server):
    for name in ("br", "gzip, gzip", "compress"):
        reply = server.call("POST", SEARCH, "{}", headers={"Content-Encoding": name})
        reply.error(415, "invalid")
        assert "gzip" in reply.headers["Accept-Encoding"]


ACCEPTED = {
    "extensions": head("POST", SEARCH, CHUNKED)
    + b'1;a=b\r\n{\r\n01 ;c="d;e";f\r\n}\r\n0;g\r\n\r\n',
    "trailers": head("POST", SEARCH, CHUNKED) + b"2\r\n{}\r\n0\r\nIf-Match: x\r\nB:\r\n\r\n",
    "large chunks": head("POST", SEARCH, "Transfer-Encoding: CHUNKED")
    + (b"aBcD\r\n" + b" " * 0xABCD + b"\r\n") * 6
    + b"2\r\n{}\r\n0\r\n\r\n",
    "equal lengths": head("POST", SEARCH, "Content-Length: 2, 2", "content-length:2") + b"{}",
    "empty lines first": b"\r\n\r\n" + head("POST", SEARCH),
    "bare line feeds": head("POST", SEARCH).replace(b"\r", b""),
    "no host": head("POST", SEARCH).replace(b"Host: x\r\n", b""),
    "a whole URL": head("POST", "HTTP://x:1" + SEARCH),
    "a later minor version": head("POST", SEARCH).replace(b"1.1", b"1.2"),
    "1.0": head("POST", SEARCH, "Connection: Keep-Alive", "Expect: x").replace(b"1.1", b"1.0"),
    "dates": head("POST", SEARCH, "If-Unmodified-Since: Thu, 01 Jan 1970 00:00:00 GMT"),
}


@pytest.mark.parametrize("name", ACCEPTED)
def test_an_unusual_request_is_answered_and_so_is_the_next(server, name):
    with server.socket() as connected:
        for request in (ACCEPTED[name], head("POST", SEARCH)):
            connected.sendall(request)
            assert reply_on(connected).ok()["hits"][0]["id"] == "a"


def chunks(body):
    return head("POST", SEARCH, CHUNKED) + body


REFUSED = {
    "no request": (b"nonsense\r\n\r\n", 400),
    "a space in the path": (head("GET", "/a b"), 400),
    "HTTP/2": (b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n", 505),
    "two hosts": (head("GET", "/healthz", "Host: y"), 400),
    "a space before a colon": (head("POST", SEARCH, "Content-Length : 2") + b"{}", 400),
    "a folded line": (head("GET", "/healthz", "A: b", " c: d"), 400),
    "a bare carriage return": (head("GET", "/healthz", "A: b\rc"), 400),
    "a NUL": (head("GET", "/healthz", "A: b\0"), 400),
    "a long header": (head("GET", BOOKS, "Long: " + "x" * 65536), 431),
    "many headers": (head("GET", BOOKS, *["A: b"] * 300), 431),
    "a long path": (head("GET", "/" + "x" * 65536), 414),
    "an expectation": (head("PUT", BOOKS, "Content-Length: 1", "Expect: more"), 417),
    "two lengths": (head("POST", SEARCH, "Content-Length: 2", "Content-Length: 3") + b"{} ", 400),
    **{
        f"the length {length!r}": (head("POST", SEARCH, f"Content-Length: {length}") + b"{}", 400)
        for length in ("x", "+2", "-2", "", "0x2", "2 2")
    },
    "a great length": (head("POST", SEARCH, f"Content-Length: {MOST + 1}"), 413),
    "a vast length": (head("POST", SEARCH, f"Content-Length: {2**64 + 2}") + b"{}", 413),
    "a length and chunks": (head("POST", SEARCH, "Content-Length: 5", CHUNKED) + b"0\r\n\r\n", 400),
    "chunks in 1.0": (chunks(b"0\r\n\r\n").replace(b"1.1", b"1.0"), 400),
    "chunks not last": (head("POST", SEARCH, CHUNKED + ", gzip") + b"0\r\n\r\n", 400),
    "a transfer coding": (head("POST", SEARCH, "Transfer-Encoding: gzip", CHUNKED), 501),
    "a chunk with no size": (chunks(b";a\r\n"), 400),
    "a size with a prefix": (chunks(b"0x2\r\n{}\r\n0\r\n\r\n"), 400),
    "a chunk that overruns": (chunks(b"1\r\n{}\r\n0\r\n\r\n"), 400),
    "a line feed in an extension": (chunks(b"2;a\nb\r\n{}\r\n0\r\n\r\n"), 400),
    "an endless extension": (chunks(b"2;" + b"a" * 10000), 400),
    "endless trailers": (chunks(b"0\r\n" + b"Name: value\r\n" * 10000), 400),
    "a broken trailer": (chunks(b"0\r\nGET / HTTP/1.1\r\n\r\n"), 400),
    "a vast chunk": (chunks(b"10000000000000002\r\n{}\r\n0\r\n\r\n"), 413),
    "too many chunks": (chunks((b"1000\r\n" + b" " * 4096 + b"\r\n") * 100), 413),
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_malformed_request_is_refused_in_json_and_ends_the_connection(server, name):
    request, status = REFUSED[name]
    with server.socket() as connected:
        connected.sendall(request + head("GET", "/healthz"))
        reply_on(connected).error(status, "limit" if status == 413 else "invalid")
        assert connected.recv(1) == b""


def test_a_client_that_is_still_sending_gets_its_refusal(server):
    assert f"{MOST} bytes" in server.call("PUT", BOOKS, " " * 20_000_000).error(413, "limit")
    server.call("PUT", BOOKS, " " * MOST, token="x").error(401, "unauthorized")


def test_a_refusal_comes_instead_of_100_continue(server):
    for path, length, token, status in [
        (SEARCH, 2, "x", 401),
        ("/missing", 2, server.token, 404),
        (SEARCH + "?x=1", 2, server.token, 400),
        (SEARCH, MOST + 1, server.token, 413),
    ]:
        with server.socket() as connected:
            headers = (f"Content-Length: {length}", "Expect: 100-Continue")
            connected.sendall(head("POST", path, *headers, token=token))
            assert connected.makefile("rb").read().startswith(b"HTTP/1.1 %d " % status)


def test_a_ready_response_outlasts_a_half_close(server):
    with server.socket() as connected:
        connected.sendall(b"GET /healthz HTTP/1.0\r\n\r\n")
        connected.shutdown(socket.SHUT_WR)
        reply = reply_on(connected)
    assert reply.ok() and re.fullmatch(
        r"\w{3}, \d\d \w{3} \d{4} [\d:]{8} GMT", reply.headers["Date"]
    )


@pytest.mark.parametrize("path", ["/documents/a", "/export"])
def test_a_conditional_read(server, path):
    tag = server.call("GET", BOOKS + path).headers["ETag"]
    for name, value, status in [
        ("If-None-Match", tag, 304),
        ("If-None-Match", f'"x", W/{tag}', 304),
        ("If-None-Match", "*", 304),
        ("If-None-Match", '"x"', 200),
        ("If-Match", f'"x", {tag}', 200),
        ("If-Match", "*", 200),
        ("If-Match", f"W/{tag}", 412),
        ("If-Match", '"x"', 412),
    ]:
        reply = server.call("GET", BOOKS + path, headers={name: value})
        assert (reply.status, reply.headers["ETag"]) == (status, tag), (name, value)
        assert (reply.body == b"") == (status == 304)
    server.call("GET", BOOKS + "/documents/b", headers={"If-Match": "*"}).error(404, "not_found")


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("DELETE", "/documents/a", None),
        ("PATCH", "/documents/a", {"n": 1}),
        ("POST", "/write", {"delete": ["a"]}),
        ("POST", "/documents", [{"id": "b"}]),
        ("PUT", "", {"fields": {"m": {"type": "int"}}}),
        ("DELETE", "", None),
    ],
)
def test_a_conditional_write(server, method, path, body):
    notes = "/v1/collections/notes"

    def renew():
        server.call("POST", notes + "/documents?replace=true", [{"id": "a"}]).ok()
        return server.call("GET", notes + "/documents/a").headers["ETag"]

    def write(headers):
        return server.call(method, notes + path, body, headers=headers)

    old, tag = renew(), renew()
    for value in ('"nonsense"', old, f"W/{tag}", tag.strip('"'), '"99999"', f'"0{tag[1:]}', ""):
        write({"If-Match": value}).error(412, "conflict")
    for value in ("*", tag):
        write({"If-None-Match": value}).error(412, "conflict")
    assert server.call("GET", notes + "/documents/a").headers["ETag"] == tag
    headers = {"If-Match": f'"x", {old}, {tag}', "Idempotency-Key": tag}
    assert write(headers).ok() == write(headers).ok()
    write({"If-Match": tag}).error(412, "conflict")
    for headers in ({"If-Match": "*"}, {"If-None-Match": old}):
        renew()
        write(headers).ok()
        headers |= {"Idempotency-Key": renew()}
        assert write(headers).ok() == write(headers).ok()
    tag = renew()
    for headers in ({"If-None-Match": "*"}, {"If-Match": '"nonsense"'}):
        assert "is not met" in write(headers | {"Idempotency-Key": tag}).error(412, "conflict")
    write({"If-Match": tag}).ok()  # nothing was written since, though the keys may have been merged


def test_conditions_on_whether_the_target_exists(server):
    fresh = "/v1/collections/fresh"
    server.call("PUT", fresh, headers={"If-Match": "*"}).error(412, "conflict")
    once = {"If-None-Match": "*", "Idempotency-Key": "once"}
    assert (
        server.call("PUT", fresh, headers=once).ok() == server.call("PUT", fresh, headers=once).ok()
    )
    server.call("PUT", fresh, headers={"If-None-Match": "*"}).error(412, "conflict")
    server.call("DELETE", fresh + "/documents/a", headers={"If-Match": "*"}).error(412, "conflict")


def test_a_route_with_no_etag_matches_none(server):
    made = server.new_token()
    for request in (("DELETE", f"/v1/tokens/{made['id']}"), ("POST", SEARCH), ("GET", BOOKS)):
        server.call(*request, headers={"If-Match": '"1"'}).error(412, "conflict")
        server.call(*request, headers={"If-Match": "*", "If-None-Match": '"1"'}).ok()
