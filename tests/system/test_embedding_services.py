"""The ways in which embedding services differ: their addresses, refusals and rate limits."""

import signal
import subprocess
import time
from email.utils import formatdate

import pytest
from conftest import lines
from http_fixture import eventually
from mock_sidecar import TOO_LONG, embedding, error, sidecar  # noqa: F401

ROWS = [{"id": "moby", "title": "whale"}, {"id": "walden", "title": "woods"}]


@pytest.fixture
def mock(request):
    return request.getfixturevalue("sidecar")


def ingest(db, dimensions=16, **embed):
    """The arguments of an ingest that makes one request."""
    field = {"dimensions": dimensions, "embed": {"source": "title"} | embed}
    schema = db.file("schema.json", {"fields": {"v": field}})
    return "ingest", db.file("rows.jsonl", lines(ROWS)), "--schema", schema


@pytest.mark.slow
def test_each_way_to_say_too_long_is_a_limit_and_is_not_retried(db, mock):
    db.json(*ingest(db))
    for refusal in [it for pair in TOO_LONG.values() for it in pair] + [(413, {}, "<html>")]:
        mock.requests.clear()
        mock.behave = lambda _, refusal=refusal: refusal
        assert f"HTTP {refusal[0]}" in db.refuses("search", "x", code="limit")
        assert len(mock.requests) == 1

    mock.requests.clear()
    mock.behave = lambda _: error(500, "out of memory")
    assert "out of memory" in db.refuses("search", "x", code="unavailable", status=1)
    assert len(mock.requests) == 2


def limit(mock, times, headers=None, status=429):
    """Turns so many requests away, and returns the list of when each request came."""
    came = []

    def behave(_):
        came.append(time.time())
        return len(came) <= times and (status, headers or {}, {})

    mock.behave = behave
    return came


@pytest.mark.parametrize(
    "headers",
    [
        {"retry-after-ms": "300", "Retry-After": "3600"},
        {"Retry-After": "0.3"},
        {"x-ratelimit-reset-requests": "300ms", "x-ratelimit-reset-tokens": "1ms"},
        {
            "x-ratelimit-remaining-requests": "59",
            "x-ratelimit-reset-requests": "1h",
            "x-ratelimit-reset-tokens": "0m0.3s",
        },
    ],
    ids=" ".join,
)
def test_a_rate_limit_is_waited_out_for_as_long_as_it_asks(db, mock, headers):
    came = limit(mock, 1, headers)
    assert db.json(*ingest(db))["added"] == 2
    assert came[1] - came[0] >= 0.3


@pytest.mark.slow
@pytest.mark.parametrize("status, headers", [(429, {}), (503, {"Retry-After": "0.01"})])
def test_a_rate_limit_uses_up_no_tries(db, mock, status, headers):
    came = limit(mock, 7, headers, status)
    assert db.json(*ingest(db))["added"] == 2
    assert len(came) == 8


@pytest.mark.slow
def test_a_wait_has_a_bound(db, mock):
    failing = {"code": "unavailable", "status": 1}
    for asked in ("3600", formatdate(time.time() + 3600, usegmt=True), "1e300"):
        came = limit(mock, 99, {"Retry-After": asked})
        assert "600 s of TUTTI_EMBED_WAIT_S" in db.refuses(*ingest(db), **failing)
        assert len(came) == 1
    came = limit(mock, 99)
    assert "waited 1 s" in db.refuses(*ingest(db), env={"TUTTI_EMBED_WAIT_S": "1"}, **failing)
    assert came[-1] - came[0] >= 1


@pytest.mark.slow
def test_a_wait_can_be_interrupted(db, mock):
    came = limit(mock, 99, {"Retry-After": "500"})
    with subprocess.Popen(db.argv(*ingest(db)), stderr=subprocess.DEVNULL) as process:
        eventually(lambda: came)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) != 0
    assert len(came) == 1


def test_a_quota_that_is_used_up_fails_at_once(db, mock):
    def gemini(quota):
        details = [{"violations": [{"quotaId": f"EmbedContentRequests{quota}PerProject"}]}]
        return 429, {}, [error(429, "You exceeded your current quota", details=details)[2]]

    openai = error(429, "You exceeded your current quota", code="insufficient_quota")
    for refusal in (openai, gemini("PerDay")):
        mock.requests.clear()
        mock.behave = lambda _, refusal=refusal: refusal
        message = db.refuses(*ingest(db), code="unavailable", status=1)
        assert "quota is used up" in message and "You exceeded" in message
        assert len(mock.requests) == 1
    mock.behave = lambda _: len(mock.requests) == 2 and gemini("PerMinute")
    assert db.json(*ingest(db))["added"] == 2


def test_dimensions_are_sent_only_to_shorten(db, mock):
    more = db.file("more.jsonl", lines({"id": i, "title": f"w{i}"} for i in range(40)))
    db.json(*ingest(db, dimensions=8), more)
    assert [it.get("dimensions") for it in mock.requests] == [None, 8, 8]
    assert db.json("get", "moby")["v"] == pytest.approx(embedding("whale")[:8])
    assert db.json("search", "whale")["hits"][0]["id"] == "moby"

    mock.refuse = lambda it: "dimensions" in it and error(400, "does not support matryoshka")
    message = db.refuses("search", "whale", code="mismatch", status=1)
    assert "will not shorten its 16" in message and "matryoshka" in message
    db.json(*ingest(db, dimensions=16), "--collection", "whole")


AZURE = "/openai/deployments/small"


@pytest.mark.slow
@pytest.mark.parametrize(
    "base, route, asked",
    [
        ("/", "/v1/embeddings", 1),
        ("/v1/", "/v1/embeddings", 1),
        ("/v1beta/openai/", "/v1beta/openai/embeddings", 1),
        ("/api/v3", "/api/v3/embeddings", 1),
        ("/any/embeddings", "/any/embeddings", 1),
        ("/proxy", "/proxy/v1/embeddings", 1),
        ("/inference", "/inference/embeddings", 2),
        ("/v2", "/v2/v1/embeddings", 2),
        (f"{AZURE}/?api-version=1", f"{AZURE}/embeddings?api-version=1", 1),
        (f"{AZURE}/embeddings?api-version=1", f"{AZURE}/embeddings?api-version=1", 1),
    ],
)
def test_a_base_url_leads_to_its_route(db, mock, base, route, asked):
    mock.route = route
    db.json(*ingest(db), "--embed-url", mock.url + base, env={"TUTTI_EMBED_KEY": "k"})
    assert len(mock.requests) == asked
    headers = mock.heads[-1][1]
    assert headers["Authorization"] == "Bearer k"
    assert headers["api-key"] == ("k" if "api-version" in base else None)


def test_an_error_shows_the_url_and_no_secret(db, mock):
    url = f"{mock.url}/v1beta/openai/?api-version=7&code=s3cret&hush"
    shown = f"POST {mock.url}/v1beta/openai/embeddings?api-version=7&code=...&...: HTTP"
    assert f"{shown} 404, no such route" in db.refuses(*ingest(db), "--embed-url", url)
    mock.route = "/v1beta/openai/embeddings?api-version=7&code=s3cret&hush"
    mock.behave = lambda _: error(400, "s3cret has expired")
    assert db.refuses(*ingest(db), "--embed-url", url).endswith(f"{shown} 400")
    for bad in (mock.url.replace("//", "//me:s3cret@"), mock.url + "/#s3cret", "s3cret"):
        message = db.refuses(*ingest(db), "--embed-url", bad)
        assert "must be http" in message and "s3cret" not in message


@pytest.mark.slow
def test_a_request_says_what_its_texts_are(db, mock):
    def said():
        return tuple(mock.heads[-1][1][name] for name in ("Tutti-Input", "Tutti-Prefix-Bytes"))

    db.json(*ingest(db))
    assert said() == ("document", None)
    db.text("delete", "--where", "id EXISTS")
    db.json(*ingest(db, query_prefix="é: "), "--replace")
    assert said() == ("document", None)
    db.json("search", "whale")
    assert said() == ("query", "4")
