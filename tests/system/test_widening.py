"""A later value widens an inferred field, by every way that a write can come."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import Database, lines
from fleet_fixture import COLLECTION, Fleet, steadily
from http_fixture import eventually, serve, writes_held_up  # noqa: F401

pytestmark = pytest.mark.slow
PATH = "/v1/collections/default"
ROMAN = {"id": "roman", "page": "iv"}
LARGE = 20_000  # more than a commit rebuilds by itself


def pages(count):
    return [{"id": f"{number:05}", "page": number} for number in range(count)]


def exported(db):
    return sorted(map(json.loads, db.text("export").splitlines()), key=lambda it: it["id"])


def widened(outcome):
    return [(it["field"], it["from"], it["to"]) for it in outcome.get("widened", [])]


def test_an_ingest_says_what_widened_and_cells_get_their_spellings_back(db):
    first = 'id,price,sold,size\na,1.10,TRUE,96\nb,"1,200.75",false,n/a\nc,2.50,true,7\n'
    once = ("ingest", db.file("first.csv", first), "--json")
    db.text(*once)
    assert db.json("get", "a") == {"id": "a", "price": 1.1, "sold": True, "size": 96}
    db.text("write", "--requests", "-", stdin=lines([{"patch": [{"id": "c", "price": 2.5}]}]))
    done = db.run("ingest", db.file("later.csv", "id,price,sold\nd,on request,partly\n"))
    assert 'widened  price: text, from float, for "on request"' in done.stderr
    assert done.stderr.count("widened") == 2
    db.json("alter", "--schema", "-", stdin='{"fields": {"size": {"type": "keyword"}}}')
    assert exported(db)[:3] == [
        {"id": "a", "price": "1.10", "sold": "TRUE", "size": "96"},
        {"id": "b", "price": "1,200.75", "sold": "false", "size": "n/a"},
        {"id": "c", "price": 2.5, "sold": "true", "size": "7"},
    ]
    assert db.ids(filter="price = '1.10'") == ["a"]


def test_a_load_is_still_a_repeat_once_its_field_has_widened(db, serve):  # noqa: F811
    server = serve()
    headers = {"Content-Type": "text/csv", "Idempotency-Key": "k"}
    load = ("POST", PATH + "/documents", b"id,page\na,1.10\n")
    version = server.call(*load, headers=headers).ok()["version"]
    outcome = server.call("POST", PATH + "/write", {"upsert": [ROMAN]}).ok()
    assert widened(outcome) == [("page", "float", "text")]
    assert server.call(*load, headers=headers).ok()["version"] == version


def test_a_write_widens_through_the_inbox(db):
    db.ingest(pages(3))
    with ThreadPoolExecutor() as pool:
        with writes_held_up(db):
            answer = pool.submit(
                db.text, "write", "--requests", "-", stdin=lines([{"upsert": [ROMAN]}])
            )
            eventually(lambda: list(db.path.glob("*/*.batch")))
        assert widened(json.loads(answer.result())) == [("page", "int", "text")]
    assert exported(db) == [*pages(3), ROMAN]


@pytest.mark.parametrize("route", ["write", "patch", "load"])
def test_a_large_collection_widens_among_reads_and_writes(db, serve, route):  # noqa: F811
    db.ingest(pages(LARGE), "--shards", 2)
    server = serve()
    added = []

    def write():
        added.append({"id": f"new{len(added):05}", "page": 9})
        server.call("POST", PATH + "/write", {"upsert": added[-1:]}).ok()

    def read():
        request = {"filter": "page EXISTS AND id IN ('00007', 'roman')"}
        hits = server.call("POST", PATH + "/search", request).ok()["hits"]
        assert [hit["id"] for hit in hits] in (["00007"], ["00007", "roman"])

    with steadily(write, read) as go_on:
        go_on(2)
        if route == "patch":
            server.call("POST", PATH + "/write", {"upsert": [{"id": "roman", "page": 1}]}).ok()
            reply = server.call("PATCH", PATH + "/documents/roman", {"page": "iv"})
        elif route == "load":
            headers = {"Content-Type": "application/x-ndjson"}
            reply = server.call(
                "POST", PATH + "/documents", lines([ROMAN]).encode(), headers=headers
            )
        else:
            reply = server.call("POST", PATH + "/write", {"upsert": [ROMAN]})
        assert widened(reply.ok()) == [("page", "int", "text")]
        go_on(2)
    assert exported(db) == [*pages(LARGE), *added, ROMAN]
    assert db.ids(text="19999", typos=False) == ["19999"]
    db.text("verify")


def test_processes_race_to_widen_a_large_collection_under_a_condition(db):
    db.ingest([{**it, "seen": True} for it in pages(LARGE)])
    rows = [ROMAN, {"id": "s", "seen": "twice"}, {"id": "t", "page": 0.5}, {"id": "u", "page": "x"}]

    def send(row):
        if row["id"] in "su":
            return db.ingest([row])
        return db.text("write", "--requests", "-", stdin=lines([{"upsert": [row]}]))

    db.refuses("ingest", "-", "--if-version", 0, stdin=lines([ROMAN]), code="conflict", status=1)
    assert db.json("status")["schema"]["fields"]["page"]["type"] == "int"
    with ThreadPoolExecutor(len(rows)) as pool:
        list(pool.map(send, rows))
    whole = Database(db.folder, "whole")
    whole.ingest([*({**it, "seen": True} for it in pages(LARGE)), *rows])
    assert db.json("status")["schema"] == whole.json("status")["schema"]
    assert exported(db) == exported(whole)
    request = {"text": "twice iv 77", "filter": "page = 'iv' OR id < '00100' OR seen = 'twice'"}
    assert db.search(**request)["hits"] == whole.search(**request)["hits"] != []


def test_the_nodes_of_a_fleet_race_to_widen(tmp_path):
    rows = [ROMAN, {"id": "s", "page": "xi"}, {"id": "t", "page": 0.5}]
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        fleet["a"].load(pages(LARGE))
        with ThreadPoolExecutor(len(rows)) as pool:
            outcomes = list(pool.map(lambda node, row: node.write(upsert=[row]), fleet, rows))
        assert [to for it in outcomes for _, _, to in widened(it)].count("text") == 1
        for node in fleet:
            assert node.ask("GET", COLLECTION)["schema"]["fields"]["page"]["type"] == "text"
            hits = node.search(text="iv xi 77", typos=False)["hits"]
            assert {hit["id"] for hit in hits} == {"roman", "s", "00077"}
