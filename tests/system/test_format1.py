"""A database of release 0.1.0 opens whole, and gives that release's answers."""

import json
import os
import shutil
import subprocess

import format1_fixture
import pytest
from conftest import Database, lines
from format1_fixture import (
    COLLECTIONS,
    FOLDER,
    KEYED_WRITE,
    WITHOUT_WORDS,
    ask,
    contents,
    write,
)
from http_fixture import BOOKS, eventually, serve, writes_held_up  # noqa: F401
from mock_sidecar import embedding, sidecar  # noqa: F401

pytestmark = pytest.mark.slow

KNOWN = json.loads((FOLDER / "answers.json").read_text())
# Releases since then infer a title, which only this collection has a field for.
KNOWN["contents"]["books"][0] |= {"title": "title", "title_inferred": True}
KNOWN["contents"]["books"][0]["fields"]["meaning"]["embed"]["chunk_tokens"] = 256
# `rescore` finds the same hits by another method, of which the stored recall table says nothing.
for answer in KNOWN["without_words"]:
    if answer.get("mode") == "rescore":
        answer["candidates"] += 1
        del answer["recall"], answer["measured"]
WITH_TEXT = ["books", "points", "notes"]
# The changelog gives this as the way to that release's scores.
WITH_WORDS = [
    (command, collection, request | {"ranking": "bm25"} if command == "search" else request)
    for command, collection, request in format1_fixture.WITH_WORDS
]


@pytest.fixture
def db(tmp_path):
    database = Database(tmp_path)
    shutil.copytree(FOLDER / "database", database.path)
    return database


class Reader(Database):
    """The program, without root's right to write to any file."""

    def argv(self, *arguments):
        dropped = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
        return dropped + super().argv(*arguments)


def permit(db, mode):
    subprocess.run(["chmod", "-R", mode, db.path], check=True)


def files_of(folder):
    return {it.relative_to(folder): it.read_bytes() for it in folder.rglob("*") if it.is_file()}


def test_a_reader_gets_all_but_words_and_is_told_the_command_for_those(db):
    reader = Reader(db.folder)
    permit(db, "a-w")
    try:
        assert [ask(reader, *it) for it in WITHOUT_WORDS] == KNOWN["without_words"]
        assert {name: contents(reader, name) for name in COLLECTIONS} == KNOWN["contents"]
        report = reader.json("verify")
        assert report["damaged"] == []
        assert report["stale"] == sum(KNOWN["contents"][name][1] for name in WITH_TEXT)
        for command in ("search", "suggest"):
            message = reader.refuses(
                command, "whale", "--collection", "books", code="mismatch", status=1
            )
            assert f"`tutti rebuild {db.path}`" in message and "Permission denied" in message
    finally:
        permit(db, "u+w")
    assert files_of(db.path) == files_of(FOLDER / "database")
    db.text("rebuild", "--collection", "books")
    permit(db, "a-w")
    try:
        assert ask(reader, *WITH_WORDS[0]) == KNOWN["with_words"][0]
    finally:
        permit(db, "u+w")


def test_a_search_migrates_it_and_nothing_is_lost(db):
    assert [ask(db, *it) for it in WITH_WORDS] == KNOWN["with_words"]
    assert [ask(db, *it) for it in WITHOUT_WORDS] == KNOWN["without_words"]
    for name in ("books", "points", "numbers"):
        assert contents(db, name) == KNOWN["contents"][name]
    found = ask(db, "search", "notes", {"text": "note"})["hits"]
    assert sorted(hit["id"] for hit in found) == ["first", "ingested", "written"]

    repeated = write(db, "books", KEYED_WRITE)
    assert KNOWN["keyed_outcome"].items() <= repeated.items()
    other = lines([KEYED_WRITE | {"delete": ["b5"]}])
    refused = db.run("write", "--collection", "books", "--requests", "-", stdin=other)
    assert json.loads(refused.stdout)["error"]["code"] == "conflict"

    db.json("cleanup", "--keep-versions", 1, "--keep-seconds", 0)
    report = db.json("verify")
    assert (report["damaged"], report["stale"]) == ([], 0)


def test_a_merge_extends_its_graph(db):
    write(db, "points", {"delete": list(range(0, 2060, 5))})
    db.json("compact", "--collection", "points")
    assert db.json("verify")["damaged"] == []
    near = {"field": "linked", "values": format1_fixture.NEAR}
    exact, walked = (
        db.json(
            "search",
            *("--collection", "points", "--request", "-"),
            stdin=lines([{"vector": near | mode}]),
        )
        for mode in ({}, {"mode": "graph", "candidates": 30})
    )
    assert walked["hits"] == exact["hits"]
    assert walked["stats"]["compared"] < exact["stats"]["compared"] / 2


def test_a_merge_adds_sign_codes_and_changes_no_rescored_hit(db):
    def search():
        vector = {"field": "linked", "values": format1_fixture.NEAR, "recall": 0.5}
        request = lines([{"vector": vector, "select": [], "k": 3}])
        return db.json("search", "--collection", "points", "--request", "-", stdin=request)

    before = search()
    db.text("compact", "--collection", "points")
    after = search()
    assert after["hits"] == before["hits"]
    assert after["stats"]["bytes_read"] < before["stats"]["bytes_read"] / 2


def test_a_server_migrates_it_unasked_and_answers_meanwhile(db, serve):  # noqa: F811
    search = f"{BOOKS}/search"
    with writes_held_up(db):
        server = serve()
        reply = server.call("POST", search, WITHOUT_WORDS[0][2], token=KNOWN["reader"])
        assert reply.ok()["hits"] == KNOWN["without_words"][0]["hits"]
        assert server.call("GET", "/readyz").status == 200
        reply = server.call("POST", search, {"text": "whale", "timeout_ms": 50})
        count = KNOWN["contents"]["books"][1]
        assert f"being rebuilt; 0 of {count} documents" in reply.error(504, "incomplete")
    eventually(lambda: server.call("POST", "/v1/verify", {}).ok()["stale"] == 0)

    reply = server.call("POST", search, WITH_WORDS[0][2], token=KNOWN["reader"])
    assert reply.ok()["hits"] == KNOWN["with_words"][0]["hits"]
    server.call("POST", search, {}, token=KNOWN["revoked"]).error(401, "unauthorized")
    server.call("GET", "/v1/collections/points", token=KNOWN["reader"]).error(403, "forbidden")
    server.call("DELETE", BOOKS, token=KNOWN["reader"]).error(403, "forbidden")


@pytest.mark.usefixtures("sidecar")
def test_its_embeddings_follow_their_text_and_get_chunks(db):
    books = ("--collection", "books")
    exported = map(json.loads, db.text("export", *books).splitlines())
    edited, long = [row for row in exported if "meaning" in row][:2]
    db.ingest([edited | {"title": "woods"}, long | {"title": "sea " * 300}], *books)
    assert db.json("get", edited["id"], *books)["meaning"] == pytest.approx(embedding("woods"))
    assert len(db.json("get", long["id"], *books)["meaning"]) == 2
