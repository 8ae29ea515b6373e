"""A database of made-up documents that release 0.1.0 wrote, and that release's answers.

Both are kept in tests/fixture/format1. Running this file makes them again.
"""

import fcntl
import json
import os
import random
import shutil
import subprocess
import tempfile
import time
import zlib
from pathlib import Path

import first_release
from conftest import ROOT, Database, lines
from mock_sidecar import running_sidecar

FOLDER = ROOT / "tests" / "fixture" / "format1"
COLLECTIONS = ["books", "points", "numbers", "notes"]
KEYED_WRITE = {"upsert": [{"id": "b3", "title": "A keyed whale"}], "idempotency_key": "once"}
WORDS = ["whale", "whales", "harbour", "running", "lantern", "Straße", "café", "\u070fܝܗ", "北京"]
WORDS += ["O\u2019Neil", "3.14", "orchard", "storm"]

BOOKS = {
    "fields": {
        "title": {"type": "text", "keyword": True},
        "body": {"type": "text", "analyzer": "standard", "positions": False},
        "résumé": {"type": "text", "analyzer": "french"},
        "shelf.tags": {"type": "keyword"},
        "year": {"type": "int"},
        "price": {"type": "float"},
        "in_print": {"type": "bool"},
        "added": {"type": "date"},
        "place": {"type": "geo"},
        "parts": {"type": "vector", "dimensions": 4, "metric": "dot"},
    },
    "bm25": {"k1": 0.9, "b": 0.4},
    "suggest": {
        "field": "title",
        "popularity": "year",
        "synonyms": "aka",
        "abbreviations": "short",
        "contexts": "shelf.tags",
    },
}
POINTS = {
    "fields": {
        "label": {"type": "text"},
        "linked": {"type": "vector", "dimensions": 8, "metric": "l2", "graph": True},
        "coded": {"type": "vector", "dimensions": 8, "bits": 3, "originals": False},
    }
}
NEAR = [3, -1, 4, 1, -5, 9, 2, -6]

# Each is a command, a collection and a request. Those of WITH_WORDS depend on the analysis.
WITH_WORDS = [
    ("search", "books", {"text": "whale harbour", "explain": True, "k": 3, "count": True}),
    ("search", "books", {"text": "܏ܝܗ strasse 京", "select": [], "count": True}),
    ("search", "books", {"query": 'title:"running lantern" orch* -storm', "select": []}),
    ("search", "books", {"query": "résumé:cheval", "select": [], "filter": "year > 1950"}),
    (
        "search",
        "books",
        {"text": "cafe", "vector": {"field": "meaning", "like": "b8"}, "k": 3, "depth": 100},
    ),
    ("search", "points", {"text": "lanterns", "select": ["label"], "count": True}),
    ("suggest", "books", {"prefix": "wahle", "k": 5}),
    ("suggest", "books", {"prefix": "tome 1", "contexts": ["red"]}),
    ("suggest", "books", {"prefix": "B12"}),
]
WITHOUT_WORDS = [
    ("search", "books", {"filter": "in_print = true AND price < 30", "sort": ["-added"], "k": 3}),
    (
        "search",
        "books",
        {
            "filter": "serial > 9007199254740999 AND title > 'l'",
            "sort": ["shelf.tags"],
            "select": [],
        },
    ),
    ("search", "books", {"filter": "distance(place, 10, 20) < 2000km", "select": ["place"]}),
    ("search", "books", {"k": 0, "aggregations": {"n": {"op": "terms", "field": "shelf.tags"}}}),
    ("search", "books", {"vector": {"field": "parts", "values": [1, 2, 0, -1]}, "select": []}),
    ("search", "points", {"vector": {"field": "coded", "values": NEAR}, "select": []}),
    *(
        ("search", "points", {"vector": {"field": "linked", "values": NEAR} | mode, "select": []})
        for mode in ({}, {"mode": "quantized"}, {"mode": "graph"}, {"recall": 0.9})
    ),
    ("search", "numbers", {"filter": "n > 2", "sort": ["-n"]}),
]


def ask(db, command, collection, request):
    """The answer, less what depends on the version or the time, and a hybrid hit's `scores`."""
    answer = db.json(command, "--collection", collection, "--request", "-", stdin=lines([request]))
    for hit in answer.get("hits", ()):
        hit.pop("scores", None)
    return {key: it for key, it in answer.items() if key not in ("version", "stats", "next")}


def contents(db, collection):
    """The collection's schema, and the number and a checksum of its documents."""
    without = ["--no-vectors"] if collection == "points" else []
    documents = db.text("export", "--collection", collection, *without)
    schema = db.json("status", "--collection", collection)["schema"]
    return [schema, documents.count("\n"), zlib.crc32(documents.encode())]


def book(number, rng):
    def text(count):
        return " ".join(rng.choices(WORDS, k=count))

    return {
        "id": f"b{number}",
        "title": text(3),
        "body": [text(8), text(2)],
        "résumé": rng.choice(["les chevaux", "un cheval", "l'été"]),
        "aka": f"tome {number}",
        "short": f"B{number}",
        "shelf": {"tags": rng.sample(["red", "green", "blue"], 2)},
        "year": rng.randrange(1900, 2000),
        "serial": 2**53 + 1 + number,
        "price": rng.randrange(4000) / 100,
        "in_print": number % 3 == 0,
        "added": f"2020-{number % 12 + 1:02}-{number % 28 + 1:02}",
        "place": {"lat": rng.randrange(40), "lon": rng.randrange(40)},
        "parts": [[rng.randrange(-9, 10) for _ in range(4)] for _ in range(1 + number % 2)],
    }


def point(number, rng):
    vector = [rng.randrange(1, 10) * rng.choice([-1, 1]) for _ in range(8)]
    return {"id": number, "label": rng.choice(WORDS), "linked": vector, "coded": vector}


def write(db, collection, request):
    return db.json("write", "--collection", collection, "--requests", "-", stdin=lines([request]))


def fill(db):
    rng = random.Random(1)
    books = [book(number, rng) for number in range(64)]
    embedded = ["--embed", "meaning=title"]
    db.ingest(books[:60], "--collection", "books", "--shards", 3, *embedded, schema=BOOKS)
    write(db, "books", {"upsert": books[60:], "delete": ["b1", "b2"]})
    write(db, "books", {"patch": [{"id": "b4", "title": "Patched harbour", "price": None}]})
    points = [point(number, rng) for number in range(2060)]
    db.ingest(points[:2050], "--collection", "points", "--shards", 1, schema=POINTS)
    write(db, "points", {"upsert": points[2050:], "delete": [5, 50, 500]})
    db.json("profile", "--collection", "points", "--field", "linked")
    db.ingest([{"id": n, "n": n} for n in range(5)], "--collection", "numbers")
    db.ingest([{"id": "first", "text": "a stored note"}], "--collection", "notes")


def leave_in_inbox(db, *commands):
    """Kills each command while its write waits for the lease."""
    lease = os.open(db.path / "_versions", os.O_RDONLY)
    fcntl.flock(lease, fcntl.LOCK_EX)
    for count, command in enumerate(commands, 1):
        with subprocess.Popen(db.argv(*command, "--collection", "notes")) as process:
            while len(list(db.path.glob("_inbox/*.batch"))) < count:
                assert process.poll() is None
                time.sleep(0.01)
            process.kill()
    os.close(lease)


def make(db):
    fill(db)

    def token(verb, *arguments):
        return json.loads(subprocess.check_output([db.program, "token", verb, db.path, *arguments]))

    reader = token("create", "--read-only", "--collection", "books", "--json")
    revoked = token("create", "--json")
    token("revoke", revoked["id"], "--json")
    known = {"reader": reader["token"], "revoked": revoked["token"]}
    known["keyed_outcome"] = write(db, "books", KEYED_WRITE)
    db.json("cleanup", "--keep-versions", 2, "--keep-seconds", 0)
    known["with_words"] = [ask(db, *question) for question in WITH_WORDS]
    known["without_words"] = [ask(db, *question) for question in WITHOUT_WORDS]
    known["contents"] = {name: contents(db, name) for name in COLLECTIONS}
    written = db.file("write.jsonl", lines([{"upsert": [{"id": "written", "text": "a note"}]}]))
    ingested = db.file("ingest.jsonl", lines([{"id": "ingested", "text": "more notes"}]))
    leave_in_inbox(db, ["write", "--requests", written], ["ingest", ingested])
    return known


def main():
    with tempfile.TemporaryDirectory() as folder, running_sidecar() as sidecar:
        os.environ["TUTTI_EMBED_URL"] = sidecar.url
        db = Database(Path(folder), program=first_release.program())
        known = make(db)
        shutil.rmtree(FOLDER, ignore_errors=True)
        shutil.copytree(db.path, FOLDER / "database", ignore=shutil.ignore_patterns("_drafts"))
    members = (f'"{key}": {json.dumps(it, ensure_ascii=False)}' for key, it in known.items())
    (FOLDER / "answers.json").write_text("{" + ",\n".join(members) + "}\n")


if __name__ == "__main__":
    main()
