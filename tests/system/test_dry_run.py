"""A dry run says what the delete then does, and changes nothing."""

import json

import pytest
import tutti
from conftest import lines
from fleet_fixture import Fleet
from http_fixture import BOOKS, serve  # noqa: F401
from test_python import database, sidecar  # noqa: F401
from test_remote import TOKEN, Remote

ROWS = [{"id": str(n), "n": n} for n in range(300)]


def files(db):
    return {path: path.stat().st_mtime_ns for path in db.path.rglob("*") if path.is_file()}


def test_a_dry_run_agrees_with_the_delete(db):
    db.ingest(ROWS, "--shards", 3)
    db.ingest(ROWS[::7])
    left = {row["id"] for row in ROWS}
    writes = [
        {"delete_where": "n >= 250"},
        {"delete": [1, "1", "260", "none", 14]},
        {"delete_where": "n < 20", "delete": ["5", "100"]},
        {"delete_where": "n < 0"},
        {"delete": list(range(100, 70_000))},
    ]
    requests = [step for write in writes for step in (write | {"dry_run": True}, write)]
    output = db.text("write", "--requests", "-", "--parallel", 4, stdin=lines(requests))
    answers = [json.loads(line) for line in output.splitlines()]
    for dry, real in zip(answers[::2], answers[1::2], strict=True):
        hits = db.search(k=300, select=[], at_version=real["version"])["hits"]
        gone = left - {hit["id"] for hit in hits}
        assert (dry["deleted"], dry["ids"]) == (real["deleted"], sorted(gone)[:10])
        assert dry["dry_run"] and "dry_run" not in real
        left -= gone
    assert len(left) == 80


def test_the_command_changes_nothing_and_has_the_same_errors(db, serve):  # noqa: F811
    db.ingest(ROWS)
    before = files(db)
    printed = db.text("delete", "--where", "n < 12", "--dry-run").splitlines()
    assert printed[:3] == ["dry run at version 1: 12 would be deleted", "  0", "  1"]
    assert printed[11:] == ["  and 2 more"]
    assert db.json("delete", "7", "none", "--dry-run")["ids"] == ["7"]
    assert files(db) == before
    for wrong in (["n <"], ["m = 1"], [" "], ["n = 'a'"], ["n = 1", "--collection", "none"]):
        real, dry = (db.run("delete", "--where", *wrong, *flag) for flag in ([], ["--dry-run"]))
        assert (dry.returncode, dry.stderr) == (2, real.stderr)
    remote = Remote(db.folder, serve(token=TOKEN).url)
    assert remote.text("delete", "--where", "n < 12", "--dry-run").splitlines() == printed
    assert remote.json("delete", "1", "--if-version", 1)["version"] == 2
    remote.refuses("delete", "2", "--if-version", 1, code="conflict", status=1)


def test_conditions_keys_and_tokens(serve):  # noqa: F811
    server = serve()

    def write(token=..., **body):
        return server.call("POST", BOOKS + "/write", body, token=token)

    for _ in range(2):
        write(upsert=ROWS).ok()
    write(delete=[1], dry_run=True, if_version=1).error(409, "conflict")
    assert "upsert" in write(upsert=ROWS, dry_run=True).error(400, "invalid")
    write(delete=[1], dry_run="yes").error(400, "invalid")
    server.call("DELETE", BOOKS + "/documents/1?dry_run=true").error(400, "invalid")
    assert write(delete=[1], dry_run=True, idempotency_key="k").ok()["version"] == 2
    assert write(delete=[1], dry_run=False, idempotency_key="k").ok()["version"] == 3
    token = server.new_token(collections=["other"])["token"]
    write(token, delete=[2], dry_run=True).error(403, "forbidden")
    missing = server.call(
        "POST", "/v1/collections/other/write", {"delete": [2], "dry_run": True}, token=token
    )
    assert "books" not in missing.error(404, "not_found")


def test_python(database):  # noqa: F811
    books = database["books"]
    version = books.ingest(ROWS).version
    dry = books.write(delete_where="n > 297", dry_run=True)
    assert (dry.dry_run, dry.version, dry.deleted, dry.ids) == (True, version, 2, ["298", "299"])
    with pytest.raises(tutti.InvalidError):
        books.write(patch=[{"id": "1"}], dry_run=True)
    assert books.write(delete_where="n > 297").deleted == 2


@pytest.mark.slow
def test_through_any_node_of_a_fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b")
        fleet["a"].load(ROWS)
        for node in fleet:
            assert node.write(delete_where="n < 2", dry_run=True)["ids"] == ["0", "1"]
        assert fleet["b"].search(k=0, count=True)["total"] == len(ROWS)
