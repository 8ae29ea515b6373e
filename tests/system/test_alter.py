"""Changing a schema while the collection is in use."""

import json
import random
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from conftest import Database, lines
from fleet_fixture import COLLECTION, Fleet
from http_fixture import eventually, serve  # noqa: F401
from mock_sidecar import embedding, sidecar  # noqa: F401

pytestmark = pytest.mark.slow

PATH = "/v1/collections/default"
WORDS = ["running", "runs", "whale", "whales", "woods", "maison", "maisons", "voyage", "the", "of"]
EMBEDDED = {"fields": {"v": {"embed": {"source": "title"}}}}
# A step embeds about 500 documents, in requests of 32.
ROWS, REQUESTS_PAST_A_STEP = 700, 18

ANOTHER_ANALYSIS = {"TUTTI_FINGERPRINT_SALT": "another build"}


def book(number, salt=0):
    title = " ".join(random.Random(number + salt).choices(WORDS, k=4))
    return {"id": f"{number:03}", "title": title, "year": 1800 + number % 50, "note": "x"}


def books(count):
    return [book(number) for number in range(count)]


def alter(db, patch, run="json", **options):
    return getattr(db, run)("alter", "--schema", "-", stdin=json.dumps(patch), **options)


def exported(db):
    return [json.loads(line) for line in db.text("export").splitlines()]


def assert_answers_as_fresh(db, documents, requests):
    fresh = Database(db.folder, "fresh")
    fresh.ingest(documents, schema=db.json("status")["schema"])
    assert db.text("export") == fresh.text("export")
    found, expected = (
        [(it["hits"], it.get("aggregations")) for it in each.search_all(requests)]
        for each in (db, fresh)
    )
    assert found == expected and all(hits for hits, _ in found)


@contextmanager
def stalled_after_a_step(mock):
    """The sidecar leaves one request of the second step unanswered until the end."""
    reached, released = threading.Event(), threading.Event()
    last = len(mock.requests) + REQUESTS_PAST_A_STEP

    def behave(_):
        if len(mock.requests) > last and not reached.is_set():
            reached.set()
            released.wait()

    mock.behave = behave
    try:
        yield reached
    finally:
        released.set()


@pytest.fixture
def mock(request):
    return request.getfixturevalue("sidecar")


def test_types_analyzers_fields_and_suggestions_change(db):
    db.ingest(books(60), "--shards", 2)
    assert "`alter`" in db.refuses("suggest", "wha")
    keyword = db.file("keyword.json", {"fields": {"year": {"type": "keyword"}}})
    assert "`alter`" in db.refuses("ingest", "-", "--schema", keyword)
    fields = {"title": {"analyzer": "french"}, "year": {"type": "keyword"}, "note": None}
    assert alter(db, {"fields": fields, "suggest": {"field": "title"}})["version"] == 2
    assert db.json("status")["schema"]["fields"] == {
        "title": {"type": "text", "analyzer": "french", "positions": True, "keyword": True},
        "year": {"type": "keyword"},
    }
    assert db.json("suggest", "whal")["suggestions"]
    kept = [{key: it[key] for key in ("id", "title", "year")} for it in books(60)]
    assert_answers_as_fresh(db, kept, [{"text": "maisons the"}, {"filter": "year = '1801'"}])
    assert alter(db, {"fields": fields})["version"] == 2

    files = sorted((db.path / "segments").iterdir())
    assert alter(db, {"bm25": {"k1": 0.5}, "fields": {"due": {"type": "date"}}})["version"] == 3
    assert db.json("status")["schema"]["bm25"] == {"k1": 0.5, "b": 0.75}
    assert sorted((db.path / "segments").iterdir()) == files


def test_a_refused_patch_changes_nothing(db, serve):  # noqa: F811
    db.ingest(books(3), "--suggest", "title")
    assert 'document "000": field "note"' in alter(
        db, {"fields": {"note": {"type": "int"}}}, "refuses"
    )
    server = serve()
    for patch, words in [
        ({"fields": {"title": None}}, '"suggest" names it'),
        ({"fields": {"title": {"analyser": "french"}}}, "did you mean"),
        ({"fields": {"new": {"keyword": True}}}, 'needs a "type"'),
        ({"fields": {"year": "int"}}, 'needs a "type"'),
        ({"fields": {"note": {"inferred": True, "vacant": True}}}, "is in use"),
        ({"fields": {"titel": {"analyzer": "french"}}}, 'did you mean "title"'),
        ({"fields": {"noet": None}}, 'did you mean "note"'),
        ({"fields": {"title": {"type": "int"}}}, "suggestions must be text or a keyword"),
        ({"fields": None}, "each field to drop"),
        ({"fields": {"id": None}}, "holds the ids"),
        ({"id": "title"}, "cannot be altered"),
        ({"suggest": {"popularity": "yeer"}}, "did you mean"),
        ({"suggest": {"field": None}}, '"field"'),
        ({"suggest": 7}, '"suggest"'),
        ({"bm25": {"b": 2}}, '"b"'),
        ({"bm25": 7}, "bm25"),
    ]:
        assert words in server.call("PATCH", PATH, patch).error(400, "invalid")
    assert db.json("status")["version"] == 1


def test_an_object_is_dropped_whole_and_the_command_says_what_changed(db):
    db.ingest([{"id": "a", "n": 1, "c": {"n": 2, "m": {"x": 3}}, "cc": 4}])
    patch = {"fields": {"c": None, "n": {"type": "keyword"}, "due": {"type": "date"}}}
    assert alter(db, patch, "text").splitlines() == [
        "added due: date",
        "changed n: keyword",
        "dropped c.m.x",
        "dropped c.n",
        "version 2: altered",
    ]
    assert exported(db) == [{"id": "a", "n": 1, "c": {"m": {}}, "cc": 4}]
    assert alter(db, patch, "text").startswith("version 2: nothing changed")


def test_strings_become_numbers_as_the_cells_of_a_csv_file_do(db):
    path = db.folder / "rows.csv"
    path.write_text("id,n,x,b\na,96,1.5,TRUE\nb,007,2,0\nc,few,some,maybe\n")
    db.json("ingest", path)
    patch = {"fields": {"n": {"type": "int"}, "x": {"type": "float"}, "b": {"type": "bool"}}}
    assert 'document "c"' in alter(db, patch, "refuses")
    db.json("delete", "c")
    alter(db, patch)
    path.write_text("id,n,x,b\na,96,1.5,TRUE\nb,007,2,0\n")
    fresh = Database(db.folder, "fresh")
    fresh.json("ingest", path, "--schema", db.file("schema.json", patch))
    assert db.text("export") == fresh.text("export")
    assert db.ids(filter="n = 7 AND x > 1.5 AND b = false") == ["b"]


@pytest.mark.usefixtures("mock")
def test_vacant_fields_are_dropped_and_declared(db):
    db.ingest([book(0) | {"old": 1, "older": 2, "v": "no vector"}])
    db.ingest(books(3), "--replace")
    files = sorted((db.path / "segments").iterdir())
    assert alter(db, db.json("status")["schema"])["version"] == 2
    alter(db, {"fields": {"old": None}})
    assert sorted((db.path / "segments").iterdir()) == files
    assert 'no field "old"' in db.refuses("search", "--filter", "old = 1")
    alter(db, {"fields": {"older": None} | EMBEDDED["fields"]})
    assert sorted(db.json("status")["schema"]["fields"]) == ["note", "title", "v", "year"]
    assert_answers_as_fresh(db, books(3), [{"vector": {"text": "whale woods"}}])


def test_the_switch_does_not_hold_writes_for_a_silent_sidecar(db, mock, serve):  # noqa: F811
    db.ingest(books(3))
    server = serve()
    late = {"id": "late", "title": "written during the last step"}
    switching, released = threading.Event(), threading.Event()

    def behave(_):
        texts = mock.requests[-1]["input"]
        if len(texts) == 3:
            server.call("POST", PATH + "/documents", [late]).ok()
        elif texts == [late["title"]]:
            switching.set()
            released.wait()

    mock.behave = behave
    with ThreadPoolExecutor() as pool:
        altering = pool.submit(server.call, "PATCH", PATH, EMBEDDED)
        try:
            assert switching.wait(60)
            server.call("POST", PATH + "/documents", [book(3)]).ok()
            assert "v" not in server.call("GET", PATH).ok()["schema"]["fields"]
        finally:
            released.set()
        altering.result().ok()
    assert_answers_as_fresh(db, [*books(4), late], [{"vector": {"text": "whale woods"}}])


def test_an_embedded_field_is_filled_and_a_dropped_one_asks_no_model(db, mock):
    db.ingest([*books(3), {"id": "blank"}], "--embed", "old=title", "--embed-model", "first")
    message = db.refuses("ingest", "-", "--embed", "v=title", stdin=lines([book(9)]))
    assert '"000"' in message and "`alter`" in message
    asked = len(mock.requests)
    alter(db, {"fields": {"old": None, "v": {"model": "second", "embed": {"source": "title"}}}})
    db.ingest([book(9)])
    assert {it["model"] for it in mock.requests[asked:]} == {"second"}
    assert exported(db) == [
        *(it | {"v": pytest.approx(embedding(it["title"]))} for it in [*books(3), book(9)]),
        {"id": "blank"},
    ]
    alter(db, {"fields": {"v": {"embed": {"document_prefix": "passage: "}}}})
    assert db.json("get", "009")["v"] == pytest.approx(embedding("passage: " + book(9)["title"]))
    assert "embeds" in alter(db, {"fields": {"title": None}}, "refuses")
    db.ingest([*books(3), book(9)], "--embed", "w=title")


@pytest.mark.parametrize(
    "resumer", ["alter", *(pytest.param(it, marks=pytest.mark.slow) for it in ("rebuild", "serve"))]
)
def test_a_killed_alter_resumes(db, mock, serve, resumer):  # noqa: F811
    db.ingest(books(ROWS))
    with stalled_after_a_step(mock) as reached:
        process = subprocess.Popen(db.argv("alter", "--schema", db.file("patch.json", EMBEDDED)))
        try:
            assert reached.wait(60)
            db.ingest([book(ROWS)])
        finally:
            process.kill()
            process.wait()
    status = db.json("status")
    done = status["rebuild"]["done"]
    assert 0 < done < ROWS and "v" not in status["schema"]["fields"]
    assert f"{done} of {ROWS + 1} documents" in db.text("status")

    asked = len(mock.requests)
    if resumer == "serve":
        server = serve()
        eventually(lambda: "rebuild" not in server.call("GET", PATH).ok())
    elif resumer == "alter":
        alter(db, EMBEDDED)
    else:
        db.text("rebuild")
    probes = resumer == "alter"  # for the model's dimensions
    assert sum(len(it["input"]) for it in mock.requests[asked:]) == ROWS + 1 - done + probes
    assert_answers_as_fresh(db, books(ROWS + 1), [{"vector": {"text": "whale woods"}}])


def test_one_runs_at_a_time_and_can_be_cancelled(db, mock):
    db.ingest(books(ROWS))
    with ThreadPoolExecutor() as pool:
        with stalled_after_a_step(mock) as reached:
            waiting = pool.submit(alter, db, EMBEDDED, "refuses", code="conflict", status=1)
            assert reached.wait(60)
            other = {"fields": {"note": None}}
            assert "under way" in alter(db, other, "refuses", code="conflict", status=1)
            alter(db, {"bm25": {"b": 0.5}})
            db.text("alter", "--cancel")
        assert "cancelled" in waiting.result()
    status = db.json("status")
    assert "cancelled" in status["rebuild"]["stopped"] and "v" not in status["schema"]["fields"]
    alter(db, other)
    assert "rebuild" not in db.json("status")


def test_the_rebuild_of_stale_segments_does_not_hide_why_it_stopped(db, mock):
    documents = [*(it | {"note": "1"} for it in books(ROWS)), book(ROWS)]
    db.json("ingest", "-", "--shards", 1, stdin=lines(documents), env=ANOTHER_ANALYSIS)
    patch = {"fields": EMBEDDED["fields"] | {"note": {"type": "int"}}}
    misfit = f'document "{ROWS}": field "note"'
    with ThreadPoolExecutor() as pool:
        with stalled_after_a_step(mock) as reached:
            waiting = pool.submit(alter, db, patch, "refuses")
            assert reached.wait(60)
            assert db.ids(text="whale")
        assert misfit in waiting.result()
    assert misfit in db.json("status")["rebuild"]["stopped"]
    db.text("alter", "--cancel")
    assert "rebuild" not in db.json("status")


@pytest.mark.parametrize("is_cancelled", [False, True])
def test_stale_words_wait_for_it_unless_it_is_cancelled(db, mock, is_cancelled):
    db.json("ingest", "-", stdin=lines(books(ROWS)), env=ANOTHER_ANALYSIS)
    with stalled_after_a_step(mock) as reached:
        process = subprocess.Popen(db.argv("alter", "--schema", db.file("patch.json", EMBEDDED)))
        try:
            assert reached.wait(60)
        finally:
            process.kill()
            process.wait()
    if is_cancelled:
        db.text("alter", "--cancel")
    assert db.ids(text="whale")
    assert ("v" in db.json("status")["schema"]["fields"]) != is_cancelled


@pytest.mark.usefixtures("mock")
def test_no_write_is_lost_or_refused_while_a_server_alters(db, serve):  # noqa: F811
    db.ingest(books(ROWS), "--shards", 2)
    server, stop = serve(), threading.Event()
    expected = {it["id"]: it for it in books(ROWS)}

    def keep_writing(parity):
        rng, count = random.Random(parity), 0
        while not stop.is_set():
            count += 1
            written, deleted = (book(2 * rng.randrange(ROWS) + parity, count) for _ in range(2))
            if parity:
                body = {"delete": [deleted["id"]], "upsert": [written]}
                server.call("POST", PATH + "/write", body).ok()
                expected.pop(deleted["id"], None)
            else:
                server.call("POST", PATH + "/documents", [written]).ok()
            expected[written["id"]] = written
            assert server.call("POST", PATH + "/search", {"text": "whale"}).ok()["hits"]
        return count

    fields = {"title": {"analyzer": "standard"}, "year": {"type": "keyword"}}
    with ThreadPoolExecutor() as pool:
        writers = [pool.submit(keep_writing, parity) for parity in (0, 1)]
        try:
            server.call("PATCH", PATH, {"fields": fields | EMBEDDED["fields"]}).ok()
        finally:
            stop.set()
        assert all(each.result() for each in writers)
    requests = [{"text": "whales runs", "k": 50}, {"vector": {"text": "woods"}}]
    assert_answers_as_fresh(db, list(expected.values()), requests)


def test_any_node_of_a_fleet_alters_and_all_agree(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        a, b, _ = fleet
        a.load(books(ROWS))
        patch = {"fields": {"title": {"analyzer": "standard"}, "note": None}}
        assert b.ask("PATCH", COLLECTION, patch)["copies"] > 1
        fresh = Database(tmp_path, "fresh")
        kept = [{key: it[key] for key in ("id", "title", "year")} for it in books(ROWS)]
        fresh.ingest(kept, schema=b.ask("GET", COLLECTION)["schema"])
        for node in fleet:
            assert (
                node.search(text="whales runs")["hits"] == fresh.search(text="whales runs")["hits"]
            )


def test_a_token_needs_to_write_the_collection(db, serve):  # noqa: F811
    db.ingest(books(1))
    server = serve()
    for limits in ({"read_only": True}, {"collections": ["other"]}):
        token = server.new_token(**limits)["token"]
        for method, path in (("PATCH", ""), ("POST", "/rebuild"), ("DELETE", "/rebuild")):
            server.call(method, PATH + path, {}, token=token).error(403, "forbidden")
    env = {"TUTTI_TOKEN": server.new_token(collections=["default"])["token"]}
    remote = Database(db.folder)
    remote.path = server.url
    alter(remote, {"fields": {"note": None}}, env=env)
    assert "note" not in remote.json("get", "000", env=env)
    server.call("PATCH", "/v1/collections/none", {}).error(404, "not_found")
