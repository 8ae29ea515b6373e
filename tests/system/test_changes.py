"""Idempotency keys and `ingest --replace`, from one process to the next."""

import json

from conftest import lines


def write(db, *bodies):
    output = db.text("write", "--requests", "-", stdin=lines(bodies))
    return [json.loads(line) for line in output.splitlines()]


def test_a_key_outlasts_its_process_merges_and_clean_up(db):
    bodies = [{"upsert": [{"id": "a", "n": n}], "idempotency_key": f"k{n}"} for n in range(100)]
    first = write(db, *bodies)
    write(db, {"delete": ["a"]})
    db.text("compact")
    db.text("cleanup")
    assert write(db, *bodies) == first
    status = db.json("status")
    assert (status["documents"], status["collections"]) == (0, ["default"])
    newest = json.loads(max((db.path / "_versions").iterdir()).read_text())
    (keys,) = (entry for entry in newest["collections"] if entry["name"] == ".keys")
    assert len(keys["shards"][0]["segments"]) < 30


def test_replace_changes_a_type_and_refuses_an_empty_input(db):
    db.ingest([{"id": "a", "code": 1}, {"id": "b", "code": 2}], "--shards", 2)
    schema = {"fields": {"code": {"type": "keyword"}}}
    assert "`alter`" in db.refuses("ingest", "-", "--schema", db.file("s.json", schema))
    outcome = db.ingest([{"id": "c", "code": "x"}], "--replace", schema=schema)
    assert (outcome["added"], outcome["deleted"]) == (1, 2)
    assert "no documents" in db.refuses("ingest", "-", "--replace")
    assert db.ids(filter='code = "x"') == ["c"]
    assert db.json("status")["shards"] == 2
