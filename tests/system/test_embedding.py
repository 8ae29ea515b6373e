"""Text to vectors, through a sidecar."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import lines
from http_fixture import eventually, serve  # noqa: F401
from mock_sidecar import embedding, sidecar  # noqa: F401

pytestmark = pytest.mark.usefixtures("sidecar")

BOOKS = [
    {"id": "moby", "title": "whale", "body": "a long voyage"},
    {"id": "blank", "title": " "},
    {"id": "walden", "title": "woods"},
]
EMBED = ("--embed", "v=title,body")


@pytest.fixture
def mock(request):
    return request.getfixturevalue("sidecar")


def write(db, **body):
    return json.loads(db.run("write", "--requests", "-", stdin=json.dumps(body)).stdout)


def vector_of(db, name):
    return db.json("get", name).get("v")


def test_an_ingest_embeds_and_a_search_is_then_hybrid(db, mock):
    prefixes = ("--document-prefix", "passage: ", "--query-prefix", "query: ")
    db.ingest(BOOKS, *EMBED, *prefixes, "--embed-model", "tiny", "--suggest", "title")
    assert mock.requests[-1]["input"] == ["passage: whale\na long voyage", "passage: woods"]
    assert vector_of(db, "walden") == pytest.approx(embedding("passage: woods"))
    assert vector_of(db, "blank") is None
    assert db.json("search", "forest")["hits"][0]["id"] == "walden"
    assert mock.requests[-1] == {"model": "tiny", "input": ["query: forest"], "key": None}
    assert (
        db.json("search", "forest", "--keywords")["hits"] == db.search(text="forest")["hits"] == []
    )
    suggested = db.text("suggest", "--requests", "-", stdin=lines([{"vector": {"text": "forest"}}]))
    assert json.loads(suggested)["suggestions"][0]["id"] == "walden"

    assert '"tiny"' in db.refuses("search", "forest", "--embed-model", "other")
    assert "cannot become" in db.refuses("ingest", "-", *EMBED, "--embed-model", "other")
    assert '"tiny"' in db.refuses("ingest", "-", stdin=lines(BOOKS), env={"TUTTI_EMBED_MODEL": "x"})
    assert "did you mean" in db.refuses("ingest", "-", "--embed", "w=titel", stdin=lines(BOOKS))


def test_later_writes_keep_vectors_and_text_in_step(db, mock):
    db.ingest(BOOKS, *EMBED)
    own = [1.0] * 16
    write(db, upsert=[{"id": "new", "title": "sea"}, {"id": "own", "title": "sea", "v": own}])
    assert vector_of(db, "new") == pytest.approx(embedding("sea")) and vector_of(db, "own") == own
    asked = len(mock.requests)
    write(db, patch=[{"id": "moby", "year": 1851}])
    db.text("ingest", "-", stdin=db.text("export"))
    assert len(mock.requests) == asked
    write(db, patch=[{"id": "moby", "body": "ahab"}, {"id": "walden", "title": None}])
    assert vector_of(db, "moby") == pytest.approx(embedding("whale ahab"))
    assert vector_of(db, "walden") is None


def test_batches_are_bounded_and_a_query_is_embedded_once(db, mock):
    rows = [{"id": i, "title": f"w{i} " * (20_000 if i % 40 < 3 else 1)} for i in range(100)]
    db.ingest(rows, "--embed", "v=title", "--chunk-tokens", 100_000)
    batches = [request["input"] for request in mock.requests[1:]]
    assert [text for batch in batches for text in batch] == [row["title"] for row in rows]
    assert max(map(len, batches)) == 32 and max(len("".join(it)) for it in batches) <= 128 << 10
    assert vector_of(db, "77") == pytest.approx(embedding("w77"))

    mock.requests.clear()
    request = {"vector": {"text": "w5"}, "k": 40, "select": []}
    pages = [db.search(**request)]
    while "next" in pages[-1]:
        pages.append(db.search(**request, after=pages[-1]["next"]))
    assert len({hit["id"] for page in pages for hit in page["hits"]}) == 100
    assert len(mock.requests) == 1


def changed(data, **members):
    return 200, {}, {"data": [item | members for item in data]}


FAULTS = {
    "too few": (lambda data: (200, {}, {"data": data[1:]}), "mismatch", "embeddings for"),
    "index": (lambda data: changed(data, index=7), "mismatch", "an index of its own"),
    "dimension": (lambda data: changed(data, embedding=[1, 2]), "mismatch", "16"),
    "not finite": (lambda data: changed(data, embedding=[float("nan")] * 16), "mismatch", "finite"),
    "zeros": (lambda data: changed(data, embedding=[0] * 16), "mismatch", "zero"),
    "limited": (
        lambda _: (429, {}, {"error": {"message": "slow down"}}),
        "unavailable",
        "slow down",
    ),
    "key": (lambda _: (401, {}, {"error": "s3cret is wrong"}), "unavailable", "TUTTI_EMBED_KEY"),
    "slow": (lambda _: time.sleep(4), "unavailable", "try 1"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_faulty_sidecar_is_named_and_nothing_is_half_done(db, mock, fault):
    behave, code, cause = FAULTS[fault]
    env = {"TUTTI_EMBED_KEY": "s3cret", "TUTTI_EMBED_TRIES": "1", "TUTTI_EMBED_TIMEOUT_S": "1"}
    db.json("ingest", "-", *EMBED, stdin=lines(BOOKS), env=env)
    assert mock.requests[-1]["key"] == "Bearer s3cret"
    mock.requests.clear()
    mock.behave = lambda data: behave(data) if len(mock.requests) > 1 else None
    more = lines({"id": i, "title": f"sea {i}"} for i in range(40))
    for command in (("ingest", "-"), ("search", "forest")):
        message = db.refuses(*command, stdin=more, env=env, code=code, status=1)
        assert "sidecar" in message and cause in message and "s3cret" not in message
    assert (db.json("status")["version"], db.json("status")["documents"]) == (1, 3)
    assert not any(b"s3cret" in it.read_bytes() for it in db.path.rglob("*") if it.is_file())


def test_retry_after_is_honoured(db, mock):
    times = []
    mock.behave = lambda _: (
        times.append(time.monotonic()) or (len(times) == 1 and (429, {"Retry-After": 1}, {}))
    )
    assert db.ingest(BOOKS, *EMBED)["added"] == 3
    assert times[1] - times[0] >= 1


def test_without_a_sidecar_there_is_no_keyword_only_answer(db, mock):
    db.ingest(BOOKS, *EMBED)
    assert "--embed-url" in db.refuses("search", "whale", env={"TUTTI_EMBED_URL": ""})
    exposed = {"TUTTI_EMBED_URL": "http://sidecar.invalid", "TUTTI_EMBED_KEY": "k"}
    assert "only over https" in db.refuses("search", "whale", env=exposed)
    mock.shutdown()
    mock.server_close()
    assert "sidecar" in db.refuses("search", "whale", code="unavailable", status=1)
    assert write(db, upsert=[{"id": "x", "title": "sea"}])["error"]["code"] == "unavailable"


def test_a_server_embeds_for_its_clients(db, mock, serve, tmp_path):  # noqa: F811
    server = serve()
    client = type(db)(tmp_path)
    client.path = server.url
    env = {"TUTTI_TOKEN": server.token, "TUTTI_EMBED_URL": ""}
    client.json("ingest", "-", *EMBED, stdin=lines(BOOKS), env=env)
    assert client.json("search", "cetacean", env=env)["hits"][0]["id"] == "moby"
    assert "its own sidecar" in client.refuses("search", "x", "--embed-url", mock.url, env=env)


def hold(mock, word):
    """Makes the sidecar wait over this text. One event says that it has come, and one frees it."""
    reached, released = threading.Event(), threading.Event()

    def behave(data):
        if any(item["embedding"] == embedding(word) for item in data):
            reached.set()
            released.wait(60)

    mock.behave = behave
    return reached, released


@pytest.mark.parametrize("part", ["upsert", "patch"])
def test_a_slow_sidecar_holds_up_only_the_write_that_needs_it(db, mock, serve, part):  # noqa: F811
    db.ingest(BOOKS, *EMBED)
    server = serve()
    token = server.call("POST", "/v1/tokens", {}).ok()

    def post(route, **body):
        return server.call("POST", f"/v1/collections/default/{route}", body).ok()

    reached, released = hold(mock, "slow")
    body = {part: [{"id": "walden", "title": "slow"}], "idempotency_key": "k"}
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(post, "write", **body)
        assert reached.wait(60)
        post("write", upsert=[{"id": "quick", "title": "sea"}], delete=["blank"])
        post("write", patch=[{"id": "walden", "body": "pond"}])
        server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
        assert post("search", vector={"text": "cetacean"})["hits"][0]["id"] == "moby"
        assert not slow.done()
        released.set()
    text = {"upsert": "slow", "patch": "slow pond"}[part]
    assert vector_of(db, "walden") == pytest.approx(embedding(text))
    asked = len(mock.requests)
    assert post("write", **body) == slow.result()
    assert len(mock.requests) == asked


def test_a_revocation_ends_a_write_that_waits_for_the_sidecar(db, mock, serve):  # noqa: F811
    db.ingest(BOOKS, *EMBED)
    server = serve()
    token = server.call("POST", "/v1/tokens", {"collections": ["default"]}).ok()
    reached, released = hold(mock, "slow")
    request = ("POST", "/v1/collections/default/write", {"upsert": [{"id": "x", "title": "slow"}]})
    with ThreadPoolExecutor(1) as pool:
        slow = pool.submit(server.call, *request, token=token["token"])
        assert reached.wait(60)
        server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
        eventually(slow.done)
        released.set()
    assert "revoked" in slow.result().error(401, "unauthorized")
    assert db.json("status")["documents"] == len(BOOKS)


def test_the_writes_of_a_command_keep_their_order_while_some_are_embedded(db):
    db.ingest(BOOKS, *EMBED)
    writes = [
        body
        for i in range(5)
        for body in (
            {"upsert": [{"id": "x", "title": f"w{i}"}]},
            {"patch": [{"id": "x", "body": "sea"}]},
            {"patch": [{"id": "x", "n": i}]},
            {"delete_where": f"n = {i}" if i < 4 else "n < 0"},
        )
    ]
    output = db.text("write", "--requests", "-", "--parallel", 20, stdin=lines(writes))
    assert [json.loads(line)["deleted"] for line in output.splitlines()[3::4]] == [1, 1, 1, 1, 0]
    assert vector_of(db, "x") == pytest.approx(embedding("w4 sea"))
