"""Compaction, resharding, clean-up, copies and verification, on the real program."""

import json
import random
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import Database, lines

SCHEMA = {
    "fields": {
        "text": {"type": "text"},
        "tag": {"type": "keyword"},
        "n": {"type": "int"},
        "v": {"type": "vector", "dimensions": 8},
    }
}
LEAST = ("--keep-versions", 1, "--keep-seconds", 0)
REQUESTS = [
    {"text": "w1 w5 w30", "k": 50},
    {"query": '"w0 w1" w2*', "count": True},
    {"vector": {"values": [1, 2, 3, 4, -1, -2, -3, -4]}, "k": 30, "filter": "n > 100"},
    {"text": "w3", "vector": {"like": "d7"}},
    {"filter": "tag = 't2'", "sort": ["-n"], "select": "*", "count": True},
]


def documents(first, count, seed=1):
    draw = random.Random(seed + first)
    return [
        {
            "id": f"d{n}",
            "text": " ".join(f"w{int(draw.expovariate(0.1))}" for _ in range(draw.randint(3, 20))),
            "tag": f"t{n % 5}",
            "n": n,
            "v": [round(draw.gauss(0, 1), 3) for _ in range(8)],
        }
        for n in range(first, first + count)
    ]


def answers(db):
    return [(answer["hits"], answer.get("total")) for answer in db.search_all(REQUESTS)]


def layout(db):
    return db.json("status")["layout"]


def files(db, folder="segments"):
    return sorted((db.path / folder).iterdir())


@pytest.fixture
def worn(db):
    """Two segments, with a codec, and deletions both in a file and in the manifest."""
    db.ingest(documents(0, 2100), schema=SCHEMA)
    db.ingest(documents(1700, 600, seed=2))
    db.text("delete", "d1", "d2", "d2200")
    return db


def test_answers_survive_compaction_resharding_and_a_copy(worn):
    expected = answers(worn)
    assert all(hits for hits, _ in expected)
    worn.text("compact")
    assert [(shard["segments"], shard["deleted"]) for shard in layout(worn)] == [(1, 0)]
    assert answers(worn) == expected
    for shards in (8, 3):
        version = worn.json("reshard", "--shards", shards)["version"]
        assert len(layout(worn)) == shards
        assert answers(worn) == expected
    assert worn.json("reshard", "--shards", 3)["version"] == version
    backup = Database(worn.folder, "backup")
    assert worn.json("copy", backup.path)["version"] == version
    assert answers(backup) == expected
    report = backup.json("verify", "--answers")
    assert (report["documents"], report["damaged"]) == (2297, [])
    assert report["answers"] == 16 * 4


def test_resharding_beside_writers_and_cleanups(worn):
    calm = Database(worn.folder, "calm")
    worn.text("copy", calm.path)

    def write(db):
        for step in range(8):
            db.ingest(documents(2250 + 20 * step, 30, seed=step))
            db.text("delete", f"d{10 + step}", f"d{2260 + step}")

    with ThreadPoolExecutor() as pool:
        writer = pool.submit(write, worn)

        def repeat(*command):
            while not writer.done():
                worn.text(*command)

        others = [pool.submit(repeat, "cleanup", *LEAST), pool.submit(repeat, "search", "w1")]
        for shards in (8, 3):
            worn.text("reshard", "--shards", shards)
        for task in (writer, *others):
            task.result()
    write(calm)
    assert len(layout(worn)) == 3
    assert answers(worn) == answers(calm)
    assert worn.text("export") == calm.text("export")
    worn.text("verify")


def test_single_updates_write_few_deletion_files_and_keep_the_answers(db):
    rows = documents(0, 2000)
    updates = [row | {"text": f"w1 w5 u{row['n']}"} for row in rows[:24]]
    for row in rows[:24] + rows[100:500]:
        row["text"] += "".join(f" x{row['n']}y{word}" for word in range(20))
    db.ingest(rows, schema=SCHEMA)
    db.text("delete", "--where", "n >= 100 AND n < 500")
    (first,) = (path for path in files(db) if path.suffix == ".del")
    db.text("write", "--requests", "-", stdin=lines({"upsert": [row]} for row in updates))
    sizes = [path.stat().st_size for path in files(db) if path.suffix == ".del" and path != first]
    assert 0 < len(sizes) <= len(updates) / 5 and sum(sizes) < first.stat().st_size
    db.text("cleanup", *LEAST)
    assert first.exists() and db.json("verify")["files"] == len(files(db))
    fresh = Database(db.folder, "fresh")
    fresh.ingest(updates + rows[24:100] + rows[500:], schema=SCHEMA)
    assert answers(db) == answers(fresh)
    newer = next(path for path in files(db) if path.suffix == ".del" and path != first)
    newer.write_bytes(flip(newer.read_bytes(), 70))
    assert damaged(db) == [f"segments/{newer.name}"]


def test_small_writes_do_not_pile_up(db):
    for n in range(16):
        db.ingest([{"id": str(n), "text": "a"}])
    assert layout(db)[0]["segments"] == 2


def test_old_versions_go_without_being_asked(db):
    db.ingest([{"id": "a", "n": 0}])
    for n in range(1, 16):
        subprocess.run(["touch", "-d", "2 hours ago", *files(db, "_versions")], check=True)
        db.ingest([{"id": "a", "n": n}])
    assert len(files(db, "_versions")) == len(files(db)) == 10


def test_a_deleted_document_ends_up_in_no_file(db):
    def holders():
        paths = (path for path in db.path.rglob("*") if path.is_file())
        return [path for path in paths if b"zqsecretqz" in path.read_bytes()]

    db.ingest([{"id": "zqsecretqz", "text": "zqsecretqz"}, *documents(0, 20)])
    db.text("delete", "zqsecretqz")
    db.text("compact")
    assert db.json("cleanup")["versions"] == 0
    assert holders()
    assert db.json("cleanup", *LEAST)["versions"] == 2
    assert not holders()
    assert len(files(db)) == len(files(db, "_versions")) == 1


def test_a_cursor_gets_the_original_documents_or_expires(db):
    db.ingest([{"id": name, "n": 1} for name in "abcd"])
    cursor = db.search(k=1, after=None)["next"]
    db.ingest([{"id": name, "n": 2} for name in "abcd"])
    db.text("compact")
    db.text("cleanup")
    assert db.search(k=1, after=cursor)["hits"][0]["document"] == {"id": "b", "n": 1}
    db.text("cleanup", *LEAST)
    request = json.dumps({"k": 1, "after": cursor})
    db.refuses("search", "--request", "-", stdin=request, code="expired", status=1)


def test_an_export_outlives_its_version_or_says_that_it_expired(db):
    original = [{"id": f"{n:05}", "pad": "x" * 300} for n in range(2000)]
    db.ingest(original)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(db.argv("export"), **pipes) as export:
        rows = [export.stdout.readline()]
        db.ingest([{"id": row["id"], "pad": "new"} for row in original])
        db.text("compact")
        db.text("cleanup", *LEAST)
        rows += export.stdout.readlines()
        complaint = export.stderr.read()
    assert [json.loads(row) for row in rows] == original[: len(rows)]
    assert len(rows) == len(original) if export.returncode == 0 else "expired" in complaint


def damaged(db):
    done = db.run("verify", "--json")
    assert (done.returncode, json.loads(done.stderr)["error"]["code"]) == (1, "corrupt")
    return sorted(entry["file"] for entry in json.loads(done.stdout)["damaged"])


def flip(content, at):
    return content[:at] + bytes([content[at] ^ 1]) + content[at + 1 :]


def test_verify_names_each_damaged_file(worn):
    worn.text("cleanup", *LEAST)
    paths = files(worn)
    assert {path.suffix for path in paths} == {".seg", ".del", ".codec"}
    for path in paths:
        whole = path.read_bytes()
        for broken in (
            *(flip(whole, at) for at in (0, len(whole) // 2, len(whole) - 1)),
            whole[:-9],
        ):
            path.write_bytes(broken)
            assert damaged(worn) == [f"segments/{path.name}"]
        path.write_bytes(whole)
    assert worn.json("verify")["files"] == len(paths)
    paths[0].unlink()
    for path in paths[1:]:
        path.write_bytes(flip(path.read_bytes(), 70))
    assert damaged(worn) == [f"segments/{path.name}" for path in paths]


def test_a_copy_that_stops_is_no_database_and_can_be_run_again(worn):
    backup = Database(worn.folder, "backup")
    worn.text("cleanup", *LEAST)
    path = next(path for path in files(worn) if path.suffix == ".del")
    whole = path.read_bytes()
    path.write_bytes(flip(whole, 70))
    assert path.name in worn.refuses("copy", backup.path, code="corrupt", status=1)
    assert files(backup)
    backup.refuses("status", code="not_found")
    path.write_bytes(whole)
    worn.text("copy", backup.path)
    assert answers(backup) == answers(worn)
    assert worn.json("copy", backup.path)["sent_files"] == 0


def test_a_copy_has_a_history_of_its_own(db):
    db.ingest([{"id": "a"}, {"id": "b"}])
    db.ingest([{"id": "c"}], "--collection", "other")
    whole, part = Database(db.folder, "whole"), Database(db.folder, "part")
    assert db.json("copy", whole.path)["collections"] == 2
    assert db.json("copy", part.path, "--collection", "other")["collections"] == 1
    part.refuses("status", "--collection", "default", code="not_found")
    assert part.json("verify")["documents"] == 1
    request = json.dumps({"k": 1, "after": db.search(k=1, after=None)["next"]})
    assert "another database" in whole.run("search", "--request", "-", stdin=request).stderr
    assert whole.ingest([{"id": "d"}])["version"] == 3


def test_verify_accepts_every_kind_of_field(db):
    def document(n):
        fields = {
            "words": [f"a{n % 9} " * (n % 300), "", "é common"],
            "tags": [f"t{n % 7}", "x", "x"][: n % 4],
            "size": [n, -n],
            "flag": n % 3 == 0,
            "day": f"2020-01-{n % 28 + 1:02}",
            "place": {"lat": n % 90, "lon": -n % 180},
            "inner": {"name": f"n{n}"},
            "chunks": [[n, 1], [1, n]][: n % 2 + 1],
        }
        return {"id": str(n)} | {key: fields[key] for at, key in enumerate(fields) if (n + at) % 11}

    fields = {
        "words": {"type": "text", "positions": False, "keyword": True},
        "tags": {"type": "keyword"},
        "day": {"type": "date"},
        "place": {"type": "geo"},
        "chunks": {"type": "vector", "dimensions": 2},
    }
    db.ingest(map(document, range(1600)), schema={"fields": fields})
    db.ingest([{"id": "5", "size": 0.5}, {"id": "299"}])
    report = db.json("verify", "--answers")
    assert report["damaged"] == [] and report["answers"] > 60


def test_an_emptied_collection(db):
    db.ingest([{"id": "a", "text": "b"}])
    db.text("delete", "a")
    db.text("reshard", "--shards", 2)
    db.text("compact")
    assert len(layout(db)) == 2
    assert db.json("verify", "--answers")["answers"] == 0
    assert db.json("copy", db.folder / "backup")["files"] == 0


def test_bad_arguments(db):
    db.ingest([{"id": "a"}])
    assert "--shards" in db.refuses("reshard")
    db.refuses("reshard", "--shards", 0)
    db.refuses("cleanup", "--keep-versions", 0)
    db.refuses("cleanup", "--collection", "default")
    db.refuses("copy")
    db.refuses("verify", "--collection", "none", code="not_found")
