"""A copy onto an earlier copy."""

import shutil

import pytest
import tutti
from conftest import Database
from http_fixture import Server, serve  # noqa: F401
from test_python import database, sidecar  # noqa: F401

pytestmark = pytest.mark.slow

LEAST = ("--keep-versions", 1, "--keep-seconds", 0)
SEARCH = "/v1/collections/default/search"


def rows(first, end):
    return [{"id": f"d{n}", "t": f"whale {'sea ' * (n % 5)}{n}"} for n in range(first, end)]


def files(db):
    return {path.name: path.stat().st_mtime_ns for path in db.path.glob("[s_][ev]*/*")}


def segments(db):
    return {path.name: path.stat().st_size for path in db.path.glob("segments/*")}


def contents(db, *arguments):
    return db.text("export", *arguments), db.json("search", "sea", *arguments)["hits"]


def names(db):
    return sorted(db.json("status")["collections"])


@pytest.fixture
def backup(db):
    db.ingest(rows(0, 200), "--shards", 2)
    backup = Database(db.folder, "backup")
    db.text("copy", backup.path)
    return backup


def test_only_what_is_new_is_read_and_sent(db, backup):
    old = segments(db)
    db.text("delete", "d1")
    db.ingest(rows(200, 203))
    new = {name: size for name, size in segments(db).items() if name not in old}
    held = {path: path.read_bytes() for each in (db, backup) for path in each.path.glob("seg*/*")}
    held = {path: content for path, content in held.items() if path.name in old}
    for path, content in held.items():
        path.write_bytes(bytes(len(content)))
    before = files(backup)
    copied = db.json("copy", backup.path)
    assert before.items() < files(backup).items()
    for path, content in held.items():
        path.write_bytes(content)
    assert (copied["version"], copied["copy_version"]) == (3, 2)
    assert (copied["sent_files"], copied["sent_bytes"]) == (len(new), sum(new.values()))
    assert contents(backup) == contents(db)

    before = files(backup)
    assert "0 files" in db.text("copy", backup.path)
    assert files(backup) == before
    max(backup.path.glob("segments/*.seg")).unlink()
    assert db.json("copy", backup.path)["sent_files"] == 1
    assert backup.json("verify")["documents"] == 202
    backup.ingest(rows(0, 1), "--if-version", 3)


def test_a_server_on_the_copy_follows_and_keeps_its_tokens(db, backup):
    server = Server(backup)
    try:
        token = server.new_token(read_only=True)["token"]
        page = server.call("POST", SEARCH, {"k": 1}, token=token).ok()
        db.text("delete", "d1")
        db.text("compact")
        db.text("copy", backup.path)
        assert server.call("POST", SEARCH, {"count": True}, token=token).ok()["total"] == 199
        next_page = server.call("POST", SEARCH, {"k": 1, "after": page["next"]}).ok()
        assert next_page["hits"][0]["id"] == "d1"
    finally:
        server.stop()


def test_files_that_come_back_outlive_a_clean_up(db, backup):
    then = contents(db)
    db.ingest(rows(0, 3), "--replace")
    db.text("copy", backup.path)
    assert db.json("copy", backup.path, "--at-version", 1)["copy_version"] == 3
    backup.text("cleanup", "--keep-versions", 2, "--keep-seconds", 0)
    assert contents(backup) == then
    backup.text("reshard", "--shards", 3)
    assert db.json("copy", backup.path, "--at-version", 1)["sent_files"] == 2
    backup.text("cleanup", *LEAST)
    assert contents(backup) == then and len(segments(backup)) == 2
    assert "no version 9" in db.refuses("copy", backup.path, "--at-version", 9, code="not_found")
    db.text("cleanup", *LEAST)
    db.refuses("copy", backup.path, "--at-version", 1, code="expired", status=1)


def test_collections(db, backup):
    for name in ("twin", "other"):
        db.ingest(rows(0, 200), "--shards", 2, "--collection", name)
    db.text("delete", "d1")
    assert db.json("copy", backup.path, "--collection", "twin")["sent_files"] == 2
    assert names(backup) == ["default", "twin"] and backup.json("status")["documents"] == 200
    db.text("rename", "renamed", "--collection", "twin")
    db.refuses("copy", backup.path, "--collection", "twin", code="not_found")
    assert db.json("copy", backup.path)["sent_files"] == 2
    assert names(backup) == ["default", "other", "renamed"]
    backup.text("cleanup", *LEAST)
    assert len(segments(backup)) == 6
    assert backup.json("verify")["documents"] == 599


def test_nothing_else_is_overwritten(db, backup):
    def refusal(source, target, **expected):
        before = files(target)
        message = source.refuses("copy", target.path, **expected)
        assert files(target) == before
        return message

    other, earlier = Database(db.folder, "other"), Database(db.folder, "earlier")
    other.ingest(rows(0, 1))
    shutil.copytree(db.path, earlier.path)
    assert "is no copy" in refusal(db, other)
    assert "is no copy" in refusal(backup, db)
    assert "copy of another" in refusal(other, backup)
    assert "is the source" in refusal(db, db)

    conflict = {"code": "conflict", "status": 1}
    db.text("delete", "d1")
    db.text("copy", backup.path)
    for _ in range(3):
        assert "does not descend" in refusal(earlier, backup, **conflict)
        earlier.ingest(rows(0, 1))
    backup.text("delete", "d2")
    assert "written to since" in refusal(db, backup, **conflict)


def test_python(database, db, request):  # noqa: F811
    target = db.folder / "backup"
    if request.node.callspec.params["database"] == "server":
        with pytest.raises(tutti.InvalidError, match="its store"):
            database.copy(target)
        return
    with pytest.raises(tutti.NotFoundError, match="no version"):
        database.copy(target)
    for first in (0, 5):
        database["books"].ingest(rows(first, first + 5))
    assert database.copy(target, collection="books", at_version=1)["sent_files"] == 1
    assert database.copy(target)["sent_files"] == 1
    with tutti.connect(target) as copy:
        assert copy["books"].status()["documents"] == 10
