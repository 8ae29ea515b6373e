"""Reads of earlier versions, which must give what the same reads gave at the time."""

import json

import pytest
from conftest import Database
from fleet_fixture import COLLECTION, Fleet
from http_fixture import BOOKS, serve  # noqa: F401
from test_python import database, sidecar  # noqa: F401
from test_remote import TOKEN, Remote

LEAST = ("--keep-versions", 1, "--keep-seconds", 0)
SUGGESTED = {"suggest": {"field": "t"}}


def books(first, count, **more):
    return [
        {"id": f"d{n}", "t": f"whale {'sea ' * (n % 5)}{n}", **more} for n in range(first, count)
    ]


def reads(db, *version):
    status = db.json("status", *version)
    return [
        db.json("search", "whale", "sea", *version)["hits"],
        [page["hits"] for page in db.search_all([{"text": "7"}, {"k": 3}], *version)],
        db.json("suggest", "wh", *version),
        db.text("get", "d1", "d7", *version),
        db.text("export", "--save-schema", "saved.json", *version),
        (db.folder / "saved.json").read_text(),
        [status[key] for key in ("version", "documents", "shards", "schema")],
    ]


def test_commands_read_a_version_as_it_was(db, serve):  # noqa: F811
    first = db.ingest(books(0, 520), schema=SUGGESTED)["version"]
    then = reads(db)
    db.ingest(books(0, 9, year=1851), "--replace", "--shards", 2)
    assert all(now != old for now, old in zip(reads(db), then, strict=True))
    assert reads(db, "--at-version", first) == then
    assert reads(Remote(db.folder, serve(token=TOKEN).url), "--at-version", first) == then


def test_versions_that_cannot_be_read(db):
    db.ingest(books(0, 3), "--collection", "other")
    assert db.json("status", "--at-version", 1)["collections"][0]["name"] == "other"
    db.ingest(books(0, 3))
    assert "version 1: there is no" in db.refuses("search", "--at-version", 1, code="not_found")
    for command in ("status", "export"):
        message = db.refuses(command, "--at-version", 3, code="not_found")
        assert message == "there is no version 3 yet; the newest is 2"
    assert "--at-version is 0" in db.refuses("export", "--at-version", 0)
    request = db.file("request.json", {"at_version": 2})
    assert "leave out" in db.refuses("search", "--request", request, "--at-version", 2)
    db.text("cleanup", *LEAST)
    message = db.refuses("get", "d1", "--at-version", 1, code="expired", status=1)
    assert "version 1 has been cleaned up" in message


def test_requests_and_their_cursors(serve):  # noqa: F811
    server = serve()

    def search(**request):
        return server.call("POST", BOOKS + "/search", request)

    server.call("POST", BOOKS + "/write", {"upsert": books(0, 3)}).ok()
    server.call("POST", BOOKS + "/write", {"delete": ["d1"]}).ok()
    page = search(k=1, at_version=1).ok()
    for version in ({}, {"at_version": 1}):
        assert search(k=1, after=page["next"], **version).ok()["hits"][0]["id"] == "d1"
    assert "of version 1" in search(k=1, after=page["next"], at_version=2).error(400, "invalid")
    assert "at_version" in search(at_version=0).error(400, "invalid")
    assert "min_version" in search(at_version=1, min_version=2).error(400, "invalid")
    assert "at hand" in search(at_version=9, allow_stale=True).error(503, "unavailable")

    document = server.call("GET", BOOKS + "/documents/d1?at_version=1")
    assert (document.ok(), document.headers["ETag"]) == (books(1, 2)[0], '"1"')
    export = server.call("GET", BOOKS + "/export?at_version=1").body
    assert [json.loads(line) for line in export.splitlines()] == books(0, 3)
    assert server.call("GET", "/v1/status?at_version=1").ok()["documents"] == 3
    server.call("POST", BOOKS + "/cleanup", {"keep_versions": 1, "keep_seconds": 0}).ok()
    assert "cleaned up" in search(at_version=1).error(410, "expired")


def test_tokens_are_judged_by_the_newest_version(serve):  # noqa: F811
    server = serve()
    secret = "/v1/collections/secret"
    for path in (secret, BOOKS):
        server.call("POST", path + "/write", {"upsert": books(0, 3)}).ok()
    token = server.new_token(collections=["books"], read_only=True)
    server.call("DELETE", secret).ok()

    def ask(*request):
        return server.call(*request, token=token["token"])

    assert len(ask("POST", BOOKS + "/search", {"at_version": 2}).ok()["hits"]) == 3
    ask("POST", secret + "/search", {"at_version": 2}).error(403, "forbidden")
    ask("POST", BOOKS + "/suggest", {"prefix": "w", "layers": ["secret"], "at_version": 2}).error(
        403, "forbidden"
    )
    ask("GET", BOOKS + "?at_version=1").error(403, "forbidden")
    server.call("POST", BOOKS + "/rename", {"to": "secret"}).ok()
    assert "secret" not in ask("GET", BOOKS + "?at_version=5").error(404, "not_found")
    for path in (BOOKS, "/v1/collections", "/v1/status"):
        assert "secret" not in json.dumps(ask("GET", path + "?at_version=2").ok())
    server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
    ask("POST", BOOKS + "/search", {"at_version": 3}).error(401, "unauthorized")


def test_python(database):  # noqa: F811
    shelf = database["books"]
    version = shelf.ingest(books(0, 5), schema=SUGGESTED).version
    shelf.drop()
    assert len(list(shelf.scan(page=2, at_version=version))) == 5
    assert len(shelf.suggest("wh", at_version=version)) == 5
    assert shelf.get(["d1"], at_version=version) == books(1, 2)
    assert shelf.status(at_version=version)["documents"] == 5


@pytest.mark.slow
def test_a_fleet_whose_mirrors_lack_the_version(tmp_path):
    store = Database(tmp_path, "store")
    store.ingest(books(0, 40), "--shards", 3)
    then = store.search(text="sea")["hits"]
    store.ingest(books(0, 5), "--replace", "--shards", 4)
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        a, b, c = fleet
        mirrored = b.segments() + c.segments()
        for node in fleet:
            assert node.search(text="sea", at_version=1)["hits"] == then
        assert b.segments() + c.segments() == mirrored
        assert c.refusal(at_version=3)["code"] == "not_found"
        b.write(delete=["d0"])
        c.ask("POST", COLLECTION + "/cleanup", {"keep_versions": 2, "keep_seconds": 0})
        assert "cleaned up" in a.refusal(at_version=1)["message"]
        a.stop()
        assert len(c.search(at_version=2)["hits"]) == 5
        assert "the store's is not live" in c.refusal(at_version=1)["message"]
