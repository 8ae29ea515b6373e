"""Long texts become several vectors, and no text is paid for twice."""

import json
import signal
import subprocess
import threading

import pytest
from conftest import Database, lines
from mock_sidecar import TOO_LONG, embedding, error, sidecar  # noqa: F401

pytestmark = pytest.mark.usefixtures("sidecar")

EMBED = ("--embed", "v=body")
LONG = "\n\n".join(f"ship {i} sails on. " * 25 for i in range(6)) + "\n\n" + "whale " * 60
ROWS = [{"id": f"r{i}", "body": f"row {i}", "n": i} for i in range(100)]


@pytest.fixture
def mock(request):
    return request.getfixturevalue("sidecar")


def asked(mock):
    """The texts since the last call, without the word that finds a model's dimensions."""
    texts = [text for request in mock.requests for text in request["input"] if text != "tutti"]
    mock.requests.clear()
    return texts


def write(db, **body):
    return json.loads(db.text("write", "--requests", "-", stdin=json.dumps(body)))


def test_the_end_of_a_long_text_is_found_in_every_way(db, mock, tmp_path):
    schema = {"fields": {"v": {"graph": True}}}
    rows = [{"id": "long", "body": LONG}, {"id": "short", "body": "whale ship"}]
    db.ingest(rows, *EMBED, "--document-prefix", "d: ", schema=schema)
    *chunks, short = asked(mock)
    assert short == "d: whale ship" and all(chunk.startswith("d: ") for chunk in chunks)
    assert [chunk[3:] for chunk in chunks] == [part.strip() for part in LONG.split("\n\n")[:6]] + [
        "whale " * 60
    ]
    assert db.json("get", "long")["v"] == [pytest.approx(embedding(it)) for it in chunks]

    vector = {"text": "cetacean"}
    for request in ({"vector": vector}, {"vector": vector | {"mode": "graph"}}):
        assert [hit.get("vector_index") for hit in db.search(**request)["hits"]] == [6, None]
    blended = db.search(text="sails", vector=vector)["hits"][0]
    assert (blended["id"], blended["vector_index"]) == ("long", 6)
    assert db.search(vector={"like": "long"})["hits"][0]["vector_index"] == 0

    mock.requests.clear()
    exported, other = db.text("export"), Database(tmp_path, "other")
    other.text("ingest", "-", *EMBED, stdin=exported)
    write(db, patch=[{"id": "long", "n": None}])
    assert other.text("export") == db.text("export") == exported and asked(mock) == []
    db.text("verify")


@pytest.mark.parametrize("service", TOO_LONG)
def test_a_chunk_that_is_refused_is_halved(db, mock, service):
    mock.refuse_over(20, service, texts=3)
    words = [f"w{i}" for i in range(150)]
    db.ingest([{"id": "a", "body": " ".join(words)}, *ROWS[:5]], *EMBED)
    taken = [it["input"] for it in mock.requests if not mock.refuse(it)]
    chunks = sorted((text for batch in taken for text in batch if text[0] == "w"), key=place)
    assert " ".join(chunks).split() == words
    assert db.json("get", "a")["v"] == [pytest.approx(embedding(it)) for it in chunks]
    mock.requests.clear()
    db.ingest([{"id": "a", "body": " ".join(words)}])
    assert asked(mock) == []


def place(chunk):
    return int(chunk.split()[0][1:])


def test_the_size_of_chunks_is_recorded_and_altered(db, mock):
    db.ingest([{"id": "a", "body": LONG}], *EMBED, "--chunk-tokens", 5000)
    db.ingest([{"id": "b", "body": "sea"}], *EMBED)
    assert asked(mock) == [LONG, "sea"]
    assert db.json("status")["schema"]["fields"]["v"]["embed"]["chunk_tokens"] == 5000
    assert "`alter`" in db.refuses("ingest", "-", *EMBED, "--chunk-tokens", 100)
    patch = {"fields": {"v": {"embed": {"chunk_tokens": 256}}}}
    db.text("alter", "--schema", db.file("patch.json", patch))
    assert len(db.json("get", "a")["v"]) == 7


def test_a_long_query_is_the_mean_of_its_chunks(db, mock):
    db.ingest([{"id": "a", "body": "whale"}], *EMBED, "--query-prefix", "q: ")
    mock.requests.clear()
    found = db.search(vector={"text": LONG})["hits"][0]["score"]
    chunks = asked(mock)
    assert len(chunks) == 7 and all(chunk.startswith("q: ") for chunk in chunks)
    mean = [sum(column) / 7 for column in zip(*map(embedding, chunks), strict=True)]
    assert found == pytest.approx(db.search(vector={"values": mean})["hits"][0]["score"])
    endless = json.dumps({"vector": {"text": "x " * 10_000}})
    message = db.refuses("search", "--request", "-", stdin=endless, code="limit")
    assert "the query: it is too long" in message and asked(mock) == []


def test_errors_name_the_document(db, mock):
    path = db.file("rows.jsonl", lines(ROWS))
    poison = embedding("row 40")
    mock.behave = lambda data: (
        any(it["embedding"] == poison for it in data) and error(400, "not allowed")
    )
    first = next(i for i, row in enumerate(ROWS) if embedding(row["body"]) == poison)
    message = db.refuses("ingest", path, *EMBED)
    assert f'rows.jsonl line {first + 1}, id "r{first}"' in message and "not allowed" in message

    mock.behave, mock.refuse = lambda _: None, lambda _: TOO_LONG["openai"][0]
    schema = db.file("schema.json", {"fields": {"v": {"dimensions": 16}}})
    long = lines([{"id": "long", "body": LONG}])
    message = db.refuses("ingest", "-", *EMBED, "--schema", schema, stdin=long, code="limit")
    assert 'line 1, id "long", even in chunks of' in message


def test_bad_rows_are_found_before_any_is_paid_for(db, mock):
    schema = db.file("schema.json", {"fields": {"n": {"type": "int"}, "v": {"dimensions": 4096}}})
    for bad, code in (({"n": "soon"}, "invalid"), ({"body": "x " * 100_000}, "limit")):
        rows = lines([*ROWS, {"id": "bad"} | bad])
        message = db.refuses("ingest", "-", *EMBED, "--schema", schema, stdin=rows, code=code)
        assert "line 101" in message and mock.requests == []


def test_unchanged_text_is_not_embedded_again(db, mock):
    rows = [{"id": i, "body": f"row {i % 300}"} for i in range(700)]
    db.ingest([*rows, {"id": "long", "body": LONG}], *EMBED)
    assert len(asked(mock)) == 300 + 7
    exported = db.text("export")
    db.ingest(rows)
    db.ingest([*rows, {"id": "long", "body": LONG}], *EMBED, "--replace")
    write(db, upsert=rows[:3], patch=[rows[5]])
    assert asked(mock) == [] and db.text("export") == exported

    write(db, patch=[{"id": "long", "body": LONG + "ahab"}])
    assert asked(mock) == ["whale " * 60 + "ahab"]
    db.ingest(
        [row | {"id": row["id"] + 1} for row in rows] + [{"id": 0, "body": "new"}], "--replace"
    )
    assert asked(mock) == ["new"]
    assert db.json("get", "8")["v"] == pytest.approx(embedding("row 7"))
    assert not (db.path / "_embeddings").exists()

    db.ingest(rows[:2], *EMBED, "--replace", "--embed-model", "other")
    assert asked(mock) == ["row 0", "row 1"]


def fail_by_outage(db, mock):
    mock.behave = lambda _: len(mock.requests) > 3 and error(503, "down")
    options = {"env": {"TUTTI_EMBED_TRIES": "1"}, "code": "unavailable", "status": 1}
    assert 'id "r64"' in db.refuses("ingest", "-", *EMBED, stdin=lines(ROWS), **options)
    return 64


def fail_by_interrupt(db, mock):
    reached, released = threading.Event(), threading.Event()
    mock.behave = lambda _: len(mock.requests) > 3 and (reached.set() or not released.wait(60))
    with subprocess.Popen(db.argv("ingest", db.file("a.jsonl", lines(ROWS)), *EMBED)) as process:
        assert reached.wait(60)
        process.send_signal(signal.SIGINT)
    released.set()
    assert process.returncode
    return 64


def fail_by_repeated_id(db, _):
    assert "comes twice" in db.refuses("ingest", "-", *EMBED, stdin=lines(ROWS + ROWS[:1]))
    return 100


def fail_by_condition(db, _):
    db.ingest([{"id": "first"}])
    db.refuses(
        "ingest", "-", *EMBED, "--if-version", 0, stdin=lines(ROWS), code="conflict", status=1
    )
    return 100


@pytest.mark.parametrize(
    "fail", [fail_by_outage, fail_by_interrupt, fail_by_repeated_id, fail_by_condition]
)
def test_a_failed_ingest_keeps_what_it_paid_for(db, mock, fail):
    paid = fail(db, mock)
    mock.behave = lambda _: None
    mock.requests.clear()
    db.ingest(ROWS[:1], *EMBED, "--collection", "other")
    assert asked(mock) == ["row 0"]
    db.ingest(ROWS, *EMBED)
    assert asked(mock) == [row["body"] for row in ROWS[:1] + ROWS[paid:]]
    assert db.json("get", "r7")["v"] == pytest.approx(embedding("row 7"))
    assert not (db.path / "_embeddings").exists()


def test_what_another_model_made_under_the_same_name_is_not_kept(db, mock):
    def of_another_model(data):
        return 200, {}, {"data": [it | {"embedding": [-1.0] * 16} for it in data]}

    mock.behave = of_another_model
    fail_by_repeated_id(db, mock)
    mock.behave = lambda _: None
    db.ingest(ROWS, *EMBED)
    for row in map(json.loads, db.text("export").splitlines()):
        assert row["v"] == pytest.approx(embedding(row["body"]))


def test_cleanup_erases_what_a_failed_ingest_left(db, mock):
    db.ingest([{"id": "first"}])
    fail_by_repeated_id(db, mock)
    db.text("cleanup")
    assert (db.path / "_embeddings").exists()
    db.text("cleanup", "--keep-seconds", 0)
    assert not (db.path / "_embeddings").exists()
