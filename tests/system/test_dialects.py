"""Files in the shapes that other tools export give the documents that they stand for."""

import gzip
import json
import resource
import subprocess

import numpy as np
import pandas as pd
import pytest
from conftest import RELEASE, Database, lines
from http_fixture import serve  # noqa: F401

BOOKS = [
    {"id": "a", "title": "Salt Roads", "pages": 96, "price": 7.5},
    {"id": "b", "title": "The Quill", "pages": 310, "price": 12.25},
    {"id": "c", "title": "Low Tide", "pages": 204, "price": 9.75},
]
BARE = [{name: value for name, value in book.items() if name != "id"} for book in BOOKS]
BY_ID = {book["id"]: bare for book, bare in zip(BOOKS, BARE, strict=True)}
FRAME = pd.DataFrame(BOOKS)

# tests/unit/input/test_dialects.c has the quick checks.
pytestmark = pytest.mark.slow


def renamed(rows, name):
    return [{name if key == "id" else key: value for key, value in row.items()} for row in rows]


def exported(db):
    return [json.loads(line) for line in db.text("export").splitlines()]


def load(db, content, *arguments, name="in.json"):
    """The outcome, with what the command "said" about its input."""
    done = db.run("ingest", db.file(name, content), *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout) | {"said": done.stderr}


def hits(books):
    return [
        {"_index": "books", "_id": book["id"], "_score": 1, "_source": BY_ID[book["id"]]}
        for book in books
    ]


def search_response(books, **more):
    shards = {"total": 1, "successful": 1, "skipped": 0, "failed": 0}
    found = {"total": {"value": 3, "relation": "eq"}, "max_score": 1, "hits": hits(books)}
    return {"took": 2, "timed_out": False, "_shards": shards, "hits": found} | more


def resource_of(book):
    return {"id": book["id"], "attributes": BY_ID[book["id"]], "links": {"self": "/books"}}


PAGES = [BOOKS[:2], BOOKS[2:], []]
ARRAYS = [list(book.values()) for book in BOOKS]
SAME_BOOKS = {
    "airtable": lines([{"records": BOOKS[:2], "offset": "itr/rec"}, {"records": BOOKS[2:]}]),
    "sheets": {"range": "A1:D4", "majorDimension": "ROWS", "values": [list(BOOKS[0]), *ARRAYS]},
    "sql": {"columns": [{"name": name, "type": "text"} for name in BOOKS[0]], "rows": ARRAYS},
    "data": {"data": BOOKS},
    "any name": {"status": "ok", "books": BOOKS, "total": 3},
    "indented": json.dumps({"count": 3, "next": None, "results": BOOKS}, indent=2),
    "nested": {"responseHeader": {"status": 0}, "response": {"numFound": 3, "docs": BOOKS}},
    "in an envelope's member": {"status": "ok", "message": {"items": BOOKS}},
    "pages": lines({"data": page, "has_more": bool(page)} for page in PAGES),
    "bare pages": lines({"items": page} for page in PAGES),
    "an array of pages": [{"books": page, "total": 3, "limit": 2} for page in PAGES],
    "graphql": {"data": {"books": {"edges": [{"node": b, "cursor": "x"} for b in BOOKS]}}},
    "json:api": {"data": [resource_of(book) for book in BOOKS], "links": {"next": None}},
    "under their ids": {book["id"]: book for book in BOOKS},
    "wrapped under their ids": {"books": {book["id"]: book for book in BOOKS}},
    "meilisearch documents": {"results": BOOKS, "offset": 0, "limit": 20, "total": 3},
    "meilisearch search": {
        "hits": [book | {"_formatted": book, "_rankingScore": 0.5} for book in BOOKS],
        "query": "",
        "processingTimeMs": 1,
        "facetDistribution": {},
    },
    "several searches": {
        "results": [{"indexUid": "x", "hits": page, "processingTimeMs": 1} for page in PAGES]
    },
    "hits with ids of their own": lines({"_id": b["id"], "_source": b} for b in BOOKS),
    "pandas lines": FRAME.to_json(orient="records", lines=True),
    "pandas split with no index": FRAME.to_json(orient="split", index=False),
    "pandas table with a key": FRAME.set_index("id").to_json(orient="table"),
    "pandas lists": FRAME.to_dict("list"),
    "a header and arrays": [list(BOOKS[0]), *(list(book.values()) for book in BOOKS)],
    "text sequence": "".join(f"\x1e{json.dumps(book)}\n" for book in BOOKS),
} | {
    f"pandas {orient}": FRAME.to_json(orient=orient)
    for orient in ("columns", "index", "split", "table", "records")
}


@pytest.mark.parametrize("shape", SAME_BOOKS)
def test_each_shape_gives_the_same_documents(db, shape):
    assert "in.json: 3 rows of " in load(db, SAME_BOOKS[shape])["said"]
    assert exported(db) == BOOKS


ALGOLIA = renamed(BOOKS, "objectID")
OTHER_IDS = {
    "elasticdump": ("_id", lines(hits(BOOKS))),
    "search": ("_id", search_response(BOOKS, aggregations={"by": {"buckets": [{"key": 1}]}})),
    "multi-search": ("_id", {"took": 1, "responses": [search_response(page) for page in PAGES]}),
    "fields": (
        "_id",
        lines(
            {"_index": "books", "_id": id, "fields": {name: [it] for name, it in bare.items()}}
            for id, bare in BY_ID.items()
        ),
    ),
    "scroll": ("_id", lines(search_response(page, _scroll_id="x") for page in PAGES)),
    "bulk": ("_id", lines(x for id, b in BY_ID.items() for x in ({"index": {"_id": id}}, b))),
    "algolia": ("objectID", ALGOLIA),
    "algolia browse": (
        "objectID",
        {"hits": [r | {"_highlightResult": {}} for r in ALGOLIA], "nbHits": 3, "cursor": "x"},
    ),
}


@pytest.mark.parametrize("shape", OTHER_IDS)
def test_ids_keep_their_name_unless_the_collection_has_one(db, shape):
    name, content = OTHER_IDS[shape]
    load(db, content)
    assert exported(db) == renamed(BOOKS, name)
    other = Database(db.folder, "other")
    other.ingest(BOOKS[:1])
    assert load(other, content)["replaced"] == 1
    assert [document["id"] for document in exported(other)] == ["a", "b", "c"]


DOCUMENTS = {
    "with ids": [{"id": 1, "data": [{"id": 5}]}, {"id": 2, "data": [{"id": 6}]}],
    "one with an id": [{"id": 1, "hits": [{"id": 5}, {"id": 6}], "total": 2}],
    "with other members": [{"name": "x", "data": [{"id": 5}]}, {"name": "y", "data": []}],
    "one with other members": [{"name": "x", "data": [{"n": 5}]}],
    "with an address as page": [{"page": "/a", "hits": [{"t": 1}]}, {"page": "/b", "hits": []}],
    "with a count": [{"name": "x", "total_items": 1, "items": [{"id": 1}]}] * 2,
    "conversations": [{"messages": [{"role": "user"}]}, {"messages": [{"role": "system"}]}],
    "with an index": [{"index": {"name": "x"}}, {"index": {"name": "y"}}],
    "with a source": [{"_id": "x", "_source": {"a": 1}, "name": "y"}],
    "with nested objects": [{"maker": {"name": "Quill"}, "size": {"width": 2}}],
}


@pytest.mark.parametrize("shape", DOCUMENTS)
def test_json_lines_load_as_they_are_and_export_back(db, shape):
    documents = DOCUMENTS[shape]
    assert load(db, lines(documents), name="in.jsonl")["added"] == len(documents)
    found = exported(db)
    for document in documents:
        assert any(each.items() >= document.items() for each in found)
    again = Database(db.folder, "again")
    again.ingest(found)
    assert exported(again) == found


@pytest.mark.parametrize(
    "content, choices",
    [
        ({"shop": "Quill", "books": BOOKS}, {"books": 3, ".": 1}),
        ({"books": BOOKS, "authors": [{"id": 1}]}, {"books": 3, "authors": 1, ".": 1}),
        ({"nodes": BOOKS, "links": [{"source": "a"}]}, {"nodes": 3, "links": 1}),
        (lines([{"data": BARE}, {"data": BARE}]), {"data": 6, ".": 2}),
        (lines([{"shop": "x", "page": 1, "total": 6, "books": BARE}] * 2), {"books": 6, ".": 2}),
        ({"shop": "x", "rows": [list(BOOKS[0]), *ARRAYS]}, {"rows": 3, ".": 1}),
        ({"n": dict.fromkeys("abcdefghjklm", 1)}, {"'*.*'": 12, ".": 1}),
        (BY_ID, {"'*'": 3, "'*.*'": 3, ".": 1}),
        ({"title": ["x", "y", "z"], "pages": [1, 2, 3]}, {"'*.*'": 3, ".": 1}),
        (search_response(BOOKS, timed_out=True), {"hits.hits": 3}),
    ],
)
def test_rows_that_could_be_found_in_two_ways_need_the_option(db, content, choices):
    message = db.refuses("ingest", db.file("in.json", content))
    for number, (path, count) in enumerate(choices.items()):
        assert f"--rows {path} " in message.replace(",", " ") + " "
        if (path, content) != ("'*.*'", BY_ID):  # whose columns would mix their types
            chosen = Database(db.folder, f"db{number}")
            assert load(chosen, content, "--rows", path.strip("'"))["added"] == count


@pytest.mark.parametrize(
    "content, words",
    [
        (
            lines([{"data": BOOKS}, {"error": "slow down"}]),
            'line 2: this object has no rows at "data"',
        ),
        (json.dumps({"data": BOOKS})[:-2], "broken JSON"),
        ({"data": [BOOKS[0], 7]}, "expected a document"),
        ({"data": [BOOKS[0], BARE[1]]}, "in.json row 2: the id is missing"),
        ({"a": {"0": 1, "1": 2}, "id": {"1": "x", "0": "y"}}, 'the column "id" has the row "1"'),
        ({"id": [1, 2], "a": [1, 2]} | {"a": list(range(99)), "id": list(range(98))}, "has 98"),
        ([["x", "y"], ["z", "w"]], "may or may not name the columns"),
        (lines([SAME_BOOKS["sql"], {"rows": ARRAYS}]), 'line 2: this object has no "columns"'),
        (FRAME["title"].to_json(), "to_frame()"),
        (lines([*hits(BOOKS), {"_id": "d"}]), 'line 4: this hit has no "_source"'),
        ({"_id": {"$numberLong": "x"}}, 'the $numberLong in "_id" is malformed'),
    ],
)
def test_faults_are_named(db, content, words):
    assert words in db.refuses("ingest", db.file("in.json", content))


def test_row_numbers_are_no_ids_unless_asked_for(db):
    frame = pd.DataFrame(BARE)
    assert "without the row numbers" in load(db, frame.to_json())["said"]
    assert load(db, frame.assign(pages=1).to_json())["replaced"] == 0
    numbered = Database(db.folder, "numbered")
    load(numbered, frame.to_json(orient="split"), "--id", "index")
    assert exported(numbered) == [{"index": n} | book for n, book in enumerate(BARE)]
    labelled = Database(db.folder, "labelled")
    load(labelled, frame.set_axis(["s1", "s2", "s3"]).to_json())
    assert [document["id"] for document in exported(labelled)] == ["s1", "s2", "s3"]
    unnamed = Database(db.folder, "unnamed")
    load(unnamed, FRAME.to_json(orient="values"), "--id", "column_1")
    assert [list(row.values()) for row in exported(unnamed)] == [list(b.values()) for b in BOOKS]
    done = db.run("ingest", db.file("frame.csv", frame.to_csv()))
    assert "frame.csv: 3 rows of CSV, whose unnamed index is kept as column_1" in done.stderr


@pytest.mark.parametrize("orient", ["columns", "split", "table"])
@pytest.mark.parametrize("labels", [[2, 1, 0], [6, 7, 9]])
def test_sorted_and_filtered_frames_do_not_replace_each_other(db, orient, labels):
    frame = pd.DataFrame(BARE, index=labels)
    for month in 1, 2:
        assert load(db, frame.assign(month=month).to_json(orient=orient))["added"] == 3
    if 9 in labels:
        assert sorted(int(row["key"]) for row in exported(db)) == [6, 6, 7, 7, 9, 9]


def test_numbers_as_keys_are_ids_but_replace_only_if_asked(db):
    users = {"0": {"name": "root"}, "33": {"name": "www"}, "65534": {"name": "nobody"}}
    load(db, users)
    assert [row["id"] for row in exported(db)] == list(users)
    assert "--id index" in db.refuses("ingest", db.file("in.json", users))
    assert load(db, users, "--id", "index")["replaced"] == 3


def test_an_index_of_dates_or_of_several_levels(db):
    days = pd.DataFrame({"n": [1, 2]}, index=pd.to_datetime(["2024-01-01", "2024-01-02"]))
    load(db, days.to_json(date_format="iso"))
    assert [(row["id"][:10], row["n"]) for row in exported(db)] == [
        ("2024-01-01", 1),
        ("2024-01-02", 2),
    ]
    levels = pd.DataFrame(BARE).set_index(["title", "pages"])
    load(db, levels.to_json(orient="split"), "--replace")
    assert db.ids(filter="key = 'Low Tide' AND price = 9.75")


def test_bulk_actions_apply_in_order_and_all_or_nothing(db):
    db.ingest(BOOKS)
    actions = [
        {"index": {"_index": "books", "_id": "d"}},
        {"title": "First", "maker": {"name": "Quill", "town": "Leeds"}},
        {"update": {"_id": "d", "retry_on_conflict": 3}},
        {"doc": {"maker": {"name": "Brindle"}}},
        {"delete": {"_id": "a"}},
        {"update": {"_id": "b"}},
        {"doc": {"pages": 1}, "upsert": {"pages": 2}},
        {"delete": {"_id": "c"}},
        {"create": {"_id": "c"}},
        {"title": "Again"},
        {"update": {"_id": "e"}},
        {"doc": {"pages": 5}, "doc_as_upsert": True},
        {"delete": {"_id": "f"}},
        {"delete": {"_id": "never"}},
    ]
    earlier = db.file("earlier.csv", "id,title\nf,Gone\n")
    for more, code, words in [
        ([{"create": {"_id": "b"}}, {}], "conflict", 'line 16: there is a document "b" already'),
        ([{"update": {"_id": "a"}}, {"doc": {}}], "not_found", 'no document "a" to update'),
        ([{"update": {"_id": "b"}}, {"script": "x"}], "invalid", '"script" cannot be run'),
        ([{"index": {"_id": "g"}}], "invalid", "not followed by its document"),
        ([{"title": "stray"}], "invalid", "line 15: expected a bulk action"),
        ([{"index": {"_index": "films", "_id": "d"}}, {}], "invalid", '"d" comes twice'),
    ]:
        done = db.run("ingest", earlier, db.file("bulk", lines(actions + more)), "--json")
        error = json.loads(done.stderr)["error"]
        assert error["code"] == code and words in error["message"]
    assert exported(db) == BOOKS
    outcome = db.json("ingest", earlier, db.file("bulk", lines(actions)))
    assert [outcome[key] for key in ("added", "replaced", "deleted")] == [2, 2, 1]
    assert exported(db) == [
        BOOKS[1] | {"pages": 1},
        {"id": "c", "title": "Again"},
        {"id": "d", "title": "First", "maker": {"name": "Brindle", "town": "Leeds"}},
        {"id": "e", "pages": 5},
    ]
    assert db.ingest([{"delete": {"_id": "e"}}])["deleted"] == 1


def test_a_server_takes_the_same_files_and_upserts_stay_as_given(db, serve):  # noqa: F811
    server = serve()
    base = "/v1/collections/default"
    body = json.dumps({"shop": "Quill", "books": BOOKS}).encode()
    assert server.call("POST", f"{base}/documents", body).status == 400
    outcome = server.call("POST", f"{base}/documents?rows=books", gzip.compress(body)).ok()
    assert outcome["read"][0].endswith('3 rows of JSON objects in "books"')
    update = lines([{"update": {"_id": "a"}}, {"doc": {"pages": 1}}, {"delete": {"_id": "b"}}])
    first, again = (
        server.call("POST", f"{base}/documents", update.encode(), headers={"Idempotency-Key": "k"})
        for _ in range(2)
    )
    assert first.ok()["deleted"] == 1 and again.ok() == first.ok()
    odd = {"id": "d", "data": [{"id": 1}], "at": {"$date": "2020-01-01"}}
    server.call("POST", f"{base}/write", {"upsert": [odd]}).ok()
    assert exported(db) == [BOOKS[0] | {"pages": 1}, BOOKS[2], odd]


def test_extended_json_becomes_plain_values(db):
    oid = "64aa00000000000000000001"
    relaxed = {"_id": {"$oid": oid}, "at": {"$date": "2024-02-29T12:00:00.5Z"}, "n": 1}
    canonical = {
        "_id": {"$numberInt": "7"},
        "at": {"$date": {"$numberLong": "-86400000"}},
        "n": {"$numberLong": "9007199254740993"},
        "parts": [{"price": {"$numberDecimal": "9.50"}, "of": {"$oid": oid}}],
        "ratio": {"$numberDouble": "NaN"},
        "seen": {"$timestamp": {"t": 86400, "i": 1}},
        "raw": {"$binary": {"base64": "AQI=", "subType": "00"}},
        "form": {"$ref": "#/x"},
    }
    rows = [{"_id": "plain", "n": 2}, relaxed, canonical]
    assert "MongoDB" in load(db, rows)["said"]
    assert exported(db) == [
        {"_id": oid, "at": "2024-02-29T12:00:00.5Z", "n": 1},
        {
            "_id": 7,
            "at": "1969-12-31T00:00:00Z",
            "n": 9007199254740993,
            "parts": [{"price": 9.5, "of": oid}],
            "ratio": None,
            "seen": "1970-01-02T00:00:00Z",
            "raw": "AQI=",
            "form": {"$ref": "#/x"},
        },
        rows[0],
    ]
    assert db.ids(filter="at < 2000-01-01") == ["7"]
    raw = Database(db.folder, "raw")
    raw.ingest([relaxed], "--id", "_id.$oid")
    assert raw.ingest([relaxed])["replaced"] == 1
    assert exported(raw) == [relaxed]


def test_nan_and_infinity_are_missing_values(db):
    rows = [{"id": n, "x": x} for n, x in enumerate([1.5, np.nan, np.inf, -np.inf])]
    assert "3 NaN or Infinity as null" in load(db, rows)["said"]
    assert db.ids(filter="x EXISTS") == ["0"]
    vectors = [{"id": 1, "v": [0.5] * 8}, {"id": 2, "v": [np.nan] + [0.5] * 7}]
    assert '"v"' in db.refuses("ingest", "-", stdin=lines(vectors))


def test_meilisearch_vectors_are_searched(db):
    east, north = [1.5] + [0.0] * 7, [0.0] * 7 + [1.5]
    given = [{"embeddings": [east], "regenerate": False}, {"embeddings": [], "regenerate": True}]
    rows = [{"id": n, "_vectors": {"default": it}} for n, it in enumerate([*given, north])]
    load(db, {"results": rows, "offset": 0, "limit": 20, "total": 3})
    assert db.ids(vector={"field": "_vectors.default", "values": north}) == ["2", "0"]


def test_geojson_points_become_locations(db):
    point = {"type": "Point", "coordinates": [2.35, 48.85]}
    line = {"type": "LineString", "coordinates": [[0.5, 0.5], [1.5, 1.5]]}
    group = {"type": "GeometryCollection", "geometries": [point, line]}
    geometries = [point, None, line, {"type": "MultiPoint", "coordinates": [[1, 2, 30]]}, group]
    features = [
        {"type": "Feature", "id": n, "properties": {"name": f"n{n}"}, "geometry": geometry}
        for n, geometry in enumerate(geometries)
    ]
    features[1]["properties"]["location"] = "nowhere"
    expected = [
        {"id": 0, "name": "n0", "location": {"lat": 48.85, "lon": 2.35}},
        {"id": 1, "name": "n1", "properties": {"location": "nowhere"}},
        {"id": 2, "name": "n2", "geometry": line},
        {"id": 3, "name": "n3", "location": [{"lat": 2, "lon": 1}], "location_height": [30]},
        {"id": 4, "name": "n4", "geometry": group},
    ]
    forms = [{"features": features, "name": "x", "type": "FeatureCollection"}, lines(features)]
    for number, content in enumerate(forms):
        each = Database(db.folder, f"db{number}")
        outcome = load(each, content, name="in.geojson")
        assert "inferred location: geo" in outcome["said"]
        assert exported(each) == expected
    point["coordinates"] = [261600, 6250000]
    assert "EPSG:4326" in db.refuses("ingest", db.file("in.geojson", features))


def test_gzip_and_long_zstd_windows(db):
    text = lines(BOOKS).encode()
    long = subprocess.run(["zstd", "--long=31"], input=text, capture_output=True, check=True).stdout
    joined = gzip.compress(text[:50]) + gzip.compress(text[50:]) + bytes(9)
    table = gzip.compress(FRAME.to_csv(index=False, sep="\t").encode())
    for name, content in [("a.jsonl.zst", long), ("a.jsonl.gz", joined), ("a.tsv.gz", table)]:
        (db.folder / name).write_bytes(content)
        db.json("ingest", name, "--replace")
        assert exported(db) == BOOKS
    for content, words in [(joined[:-12], "cut short"), (joined + b"junk", "cannot decompress")]:
        (db.folder / "bad.gz").write_bytes(content)
        assert words in db.refuses("ingest", "bad.gz")


def test_numpy_saves_in_its_other_ways(db):
    matrix = np.arange(1, 13, dtype=np.float32).reshape(3, 4)
    np.save(db.folder / "frame.npy", np.asfortranarray(matrix))
    np.save(db.folder / "stacked.npy", matrix[:, None, :])
    np.savez(db.folder / "one.npz", matrix)
    np.savez_compressed(db.folder / "named.npz", ids=["a"], norms=matrix[0], embeddings=matrix)
    np.savez(db.folder / "two.npz", matrix, matrix)
    books = db.file("books.jsonl", lines(BOOKS))
    for name in ("frame.npy", "stacked.npy", "one.npz", "named.npz"):
        db.json("ingest", books, "--vectors", f"v={name}", "--replace")
        assert [document["v"] for document in exported(db)] == matrix.tolist()
    assert "several matrices" in db.refuses("ingest", books, "--vectors", "v=two.npz")


@pytest.mark.parametrize("shape", ["wrapper", "columns", "zstd"])
def test_files_larger_than_memory(db, shape):
    count, cap_bytes, blank = 40_000, 300 << 20, " " * 10_000
    with (db.folder / "large").open("w") as file:
        if shape == "columns":
            file.write('{"id": [' + ",".join(map(str, range(count))) + '], "n": [[]')
            file.writelines(f",[{blank}1]" for _ in range(1, count))
        else:
            file.write('{"data": [{"id": 0}')
            file.writelines(f',{{{blank}"id": {n}}}' for n in range(1, count))
        file.write("]}")
    source = "zstd -1 --long=31 < large" if shape == "zstd" else "cat large"
    with subprocess.Popen(source, shell=True, cwd=db.folder, stdout=subprocess.PIPE) as pipe:
        done = subprocess.run(
            [RELEASE, "ingest", db.path, "-", "--json"],
            stdin=pipe.stdout,
            capture_output=True,
            text=True,
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap_bytes, cap_bytes)),
        )
    if shape == "zstd":
        assert "zstd -dc --long=31" in done.stderr
    else:
        assert json.loads(done.stdout)["added"] == count, done.stderr
