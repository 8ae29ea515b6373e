"""Versions, restores, renames, conditions on one collection, and fields that stay known."""

import json
import re
import shutil
from datetime import UTC, datetime

import pytest
from conftest import Database, lines
from fleet_fixture import COLLECTION, Fleet
from format1_fixture import FOLDER, contents
from http_fixture import ADMIN, BOOKS, serve  # noqa: F401

ROWS = [{"id": str(i), "t": f"whale {'oil ' * i}", "n": i, "v": [i + 0.5] * 8} for i in range(6)]


@pytest.fixture(params=["folder", "server"])
def either(request, db, monkeypatch):
    if request.param == "folder":
        return db
    remote = Database(db.folder)
    remote.path = request.getfixturevalue("serve")().url
    monkeypatch.setenv("TUTTI_TOKEN", ADMIN)
    return remote


def summary(versions):
    return [(each["version"], [change["kind"] for change in each["changes"]]) for each in versions]


def test_a_mistake_is_found_and_undone(either):
    started = datetime.now(UTC).replace(microsecond=0)
    either.ingest(ROWS, "--shards", 2)
    before = either.text("export"), either.search(text="oil")["hits"]
    either.ingest([{"id": "x"}], "--collection", "other")
    either.text("delete", "--where", "n > 1")
    versions = either.json("versions", "--collection", "default", "--before", 4)["versions"]
    assert summary(versions) == [(3, ["write"]), (1, ["write"])]
    assert versions[0]["changes"][0]["deleted"] == 4
    assert started <= datetime.fromisoformat(versions[0]["time"]) <= datetime.now(UTC)

    outcome = either.json("restore", "--version", 2)
    assert (outcome["added"], outcome["deleted"]) == (6, 2)
    newest = either.text("versions", "--before", outcome["version"] + 1, "--limit", 1)
    assert newest.endswith("Z  default: restore to version 2, 6 added, 2 deleted\n")
    either.text("cleanup", "--keep-versions", 1, "--keep-seconds", 0)
    assert (either.text("export"), either.search(text="oil")["hits"]) == before
    assert "cleaned up" in either.refuses("restore", "--version", 2, code="expired", status=1)
    assert "no version 99" in either.refuses("restore", "--version", 99, code="not_found")
    assert "--version N" in either.refuses("restore")


def test_a_collection_is_swapped_in_unless_it_has_changed(either):
    read = either.ingest(ROWS)["version"]
    either.ingest(ROWS[:1], "--collection", "next")
    either.ingest(ROWS[:2], "--if-version", read)
    late = {"stdin": lines(ROWS), "code": "conflict", "status": 1}
    assert "changed in version 3" in either.refuses("ingest", "-", "--if-version", read, **late)

    rename = ("rename", "default", "--collection", "next")
    assert "--replace" in either.refuses(*rename, code="conflict", status=1)
    assert either.json(*rename, "--replace")["deleted"] == 6
    assert either.ids() == ["0"]
    either.refuses(*rename, "--replace", code="not_found")
    either.refuses("rename", ".tokens")
    either.refuses("rename", "default", "--replace")


def test_a_repeat_applies_nothing_and_a_restore_leaves_tokens_and_keys(serve):  # noqa: F811
    server = serve()
    server.call("POST", BOOKS + "/write", {"upsert": ROWS}).ok()
    token = server.new_token()
    drop = ("DELETE", BOOKS)
    dropped = server.call(*drop, headers={"Idempotency-Key": "d"}).ok()
    server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
    restore = {"version": 2, "idempotency_key": "r"}
    restored = server.call("POST", BOOKS + "/restore", restore).ok()
    server.call("GET", BOOKS, token=token["token"]).error(401, "unauthorized")
    assert server.call(*drop, headers={"Idempotency-Key": "d"}).ok() == dropped

    server.call("DELETE", BOOKS + "/documents/0").ok()
    assert server.call("POST", BOOKS + "/restore", restore).ok() == restored
    server.call("POST", BOOKS + "/restore", restore | {"version": 1}).error(409, "conflict")
    rename = {"to": "novels", "idempotency_key": "n"}
    renamed = server.call("POST", BOOKS + "/rename", rename).ok()
    assert renamed["added"] == 5
    assert server.call("POST", BOOKS + "/rename", rename).ok() == renamed
    server.call("POST", BOOKS + "/rename", rename | {"to": "tales"}).error(409, "conflict")


def test_a_confined_token_learns_nothing_of_other_collections(serve):  # noqa: F811
    server = serve()
    secret = "/v1/collections/secret"
    token = server.new_token(collections=["books", "drafts"])["token"]
    server.call("POST", secret + "/write", {"upsert": ROWS}).ok()
    server.call("POST", secret + "/rename", {"to": "books"}).ok()
    server.call("POST", secret + "/write", {"upsert": ROWS}).ok()
    listed = server.call("GET", "/v1/versions", token=token)
    assert summary(listed.ok()["versions"]) == [(3, ["rename"])] and b"secret" not in listed.body
    assert b'"from":"secret"' in server.call("GET", "/v1/versions?before=4&limit=1").body
    for request in [
        ("GET", "/v1/versions?collection=secret"),
        ("POST", BOOKS + "/rename", {"to": "secret", "replace": True}),
        ("POST", secret + "/rename", {"to": "drafts"}),
        ("POST", secret + "/restore", {"version": 1}),
    ]:
        server.call(*request, token=token).error(403, "forbidden")
    absent = server.call("POST", BOOKS + "/restore", {"version": 1}, token=token)
    assert absent.error(404, "not_found") == 'version 1 has no collection "books"'
    server.call("POST", BOOKS + "/rename", {"to": "drafts"}, token=token).ok()
    reader = server.new_token(read_only=True)["token"]
    server.call("POST", secret + "/restore", {"version": 1}, token=reader).error(403, "forbidden")
    server.call("GET", "/v1/versions?limit=1001").error(413, "limit")


def assert_reaches_from(server, token, first):
    """The token reads `books` at the version `first`, and cannot get at the one before."""
    cursor = server.call("POST", BOOKS + "/search", {"k": 1, "at_version": first - 1}).ok()["next"]
    earlier = {"at_version": first - 1}
    query = f"?at_version={first - 1}"
    for request in [
        ("POST", BOOKS + "/search", earlier),
        ("POST", BOOKS + "/search", earlier | {"k": 10_000}),  # in the heavy lane
        ("POST", BOOKS + "/search", {"k": 1, "after": cursor}),
        ("POST", BOOKS + "/suggest", earlier | {"prefix": "w"}),
        ("POST", BOOKS + "/get", earlier | {"ids": ["0"]}),
        ("GET", BOOKS + "/documents/0" + query),
        ("GET", BOOKS + "/export" + query),
        ("GET", BOOKS + query),
        ("GET", "/v1/collections" + query),
        ("GET", "/v1/status" + query),
    ]:
        assert f"from {first} on" in server.call(*request, token=token).error(403, "forbidden")
    server.call("POST", BOOKS + "/search", {"at_version": first}, token=token).ok()
    listed = server.call("GET", "/v1/versions", token=token).ok()
    assert listed["oldest"] == first and listed["versions"][-1]["version"] > first


def test_a_confined_token_does_not_reach_what_its_name_held_before(serve):  # noqa: F811
    server = serve()
    server.call("POST", BOOKS + "/write", {"upsert": ROWS}).ok()
    server.call("DELETE", BOOKS).ok()
    before_any = server.new_token(collections=["books"])["token"]
    server.call("POST", BOOKS + "/restore", {"version": 1}, token=before_any).error(
        403, "forbidden"
    )
    assert server.call("GET", "/v1/versions?limit=1", token=before_any).ok() == {
        "versions": [],
        "oldest": 3,
    }

    server.call("POST", BOOKS + "/write", {"upsert": ROWS}).ok()
    first = server.call("POST", BOOKS + "/write", {"delete": ["0", "1"]}).ok()["version"]
    names = ["books"] * 200_000  # so many that the token is prepared, as any large write is
    tokens = [server.new_token(collections=each)["token"] for each in (names[:1], names)]
    mistake = server.call("DELETE", BOOKS, token=tokens[0]).ok()["version"]
    listed = summary(server.call("GET", "/v1/versions", token=tokens[0]).ok()["versions"])
    assert [each for each in listed if each[1] != ["upkeep"]] == [(mistake, ["drop"])]
    for token in tokens:
        restore = BOOKS + "/restore"
        server.call("POST", restore, {"version": first - 1}, token=token).error(403, "forbidden")
        assert server.call("POST", restore, {"version": first}, token=token).ok()["added"] == 4
    assert_reaches_from(server, tokens[0], first)
    server.call(
        "GET", BOOKS + "?at_version=1", token=server.new_token(read_only=True)["token"]
    ).ok()


def test_a_confined_token_of_release_0_1_0_reaches_that_releases_last_version(db, serve):  # noqa: F811
    shutil.copytree(FOLDER / "database", db.path, ignore=shutil.ignore_patterns("_inbox"))
    token = json.loads((FOLDER / "answers.json").read_text())["reader"]
    last = db.json("versions", "--limit", 1)["versions"][0]["version"]
    server = serve()
    cursor = server.call("POST", BOOKS + "/search", {"k": 1, "at_version": last}, token=token)
    for name in ("b1", "b2"):
        server.call("DELETE", BOOKS + "/documents/" + name).ok()
    server.call("POST", BOOKS + "/search", {"k": 1, "after": cursor.ok()["next"]}, token=token).ok()
    earlier = server.call("GET", BOOKS + f"?at_version={last - 1}", token=token)
    assert f"from {last} on" in earlier.error(403, "forbidden")


def test_a_version_of_release_0_1_0_is_listed_and_restored(db):
    shutil.copytree(FOLDER / "database", db.path, ignore=shutil.ignore_patterns("_inbox"))
    before = contents(db, "points")
    (old,) = db.json("versions", "--limit", 1)["versions"]
    assert old["unrecorded"] and datetime.fromisoformat(old["time"]).year > 2000
    points = ("--collection", "points")
    db.text("delete", "--where", "id EXISTS", *points)
    db.json("restore", "--version", old["version"], *points)
    db.text("cleanup", "--keep-versions", 1, "--keep-seconds", 0)
    assert contents(db, "points") == before
    db.text("verify")


def test_a_field_stays_known_and_is_inferred_afresh(db):
    point = {"lat": 1, "lon": 2}
    db.ingest([{"id": "a", "on_sale": True, "size": 3, "old": [0.5] * 8, "at": point, "t": "x"}])
    rows = [{"id": "b", "size": "large", "new": [0.5] * 9, "at": {"city": "Oslo"}}]
    report = db.run("ingest", "-", "--replace", stdin=lines(rows)).stderr
    assert re.findall(r"inferred (\S+):", report) == ["at.city", "new", "size"]
    db.text("write", "--requests", "-", stdin=json.dumps({"upsert": [{"id": "c", "more": 1}]}))
    db.text("compact")
    requests = [
        {"filter": "on_sale != true AND size = large"},
        {"filter": "on_sale = true"},
        {"vector": {"values": [1] * 9}},
        {"vector": {"values": [1] * 8, "field": "old"}},
        {"query": "t:x"},
    ]
    found = [[hit["id"] for hit in answer["hits"]] for answer in db.search_all(requests)]
    assert found == [["b"], [], ["b"], [], []]

    upsert = {"upsert": [{"id": "d", "on_sale": "soon", "t": 5}]}
    db.text("write", "--requests", "-", stdin=json.dumps(upsert))
    db.ingest([{"id": "e", "old": 7}])
    db.text("compact")
    assert db.ids(filter="on_sale = soon AND t = 5 OR old = 7") == ["d", "e"]
    fields = db.json("status")["schema"]["fields"]
    assert [name for name, field in fields.items() if field.get("vacant")] == ["at"]
    db.text("verify")


def test_vacant_fields_make_room_for_new_ones(db):
    def row(prefix):
        return {"id": "a"} | {f"{prefix}{i}": i for i in range(1200)}

    db.ingest([row("old")])
    db.ingest([row("new")], "--replace")
    db.ingest([{"id": "b", "more": 1}])
    fields = db.json("status")["schema"]["fields"]
    assert len(fields) == 2000 and sum(not field.get("vacant") for field in fields.values()) == 1201


@pytest.mark.slow
def test_any_node_of_a_fleet_lists_restores_and_renames(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        a, b, c = fleet
        a.load(ROWS)
        before = a.search(text="oil")["hits"]
        mistake = b.ask("POST", COLLECTION + "/write", {"delete_where": "n > 0"})["version"]
        assert (mistake, ["write"]) in summary(c.ask("GET", "/v1/versions")["versions"])
        assert b.ask("POST", COLLECTION + "/restore", {"version": mistake - 1})["copies"] > 1
        c.ask("POST", COLLECTION + "/rename", {"to": "books"})
        for node in fleet:
            assert node.ask("POST", BOOKS + "/search", {"text": "oil"})["hits"] == before


def test_slips_are_pointed_to_the_right_option(db):
    db.ingest([{"id": "a"}])
    assert 'did you mean "--version"' in db.refuses("restore", "--at-version", "1")
    assert "--version N" in db.refuses("restore", "1")
    assert "--collection OLD" in db.refuses("rename", "default", "next")
    assert '"nope"' in db.run("versions", "--collection", "nope").stderr
