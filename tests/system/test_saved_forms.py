"""However people save a file, the same documents come out; and an export goes back in."""

import csv
import io
import json
import subprocess

import numpy as np
import pytest
from conftest import Database, lines


def table(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(rows)
    return text.getvalue()


def zstd(text):
    return subprocess.run(["zstd"], input=text.encode(), capture_output=True, check=True).stdout


def with_decimal_commas(rows):
    degrees = [rows[0].index("lat"), rows[0].index("lon")]
    return [
        [cell.replace(".", ",") if i in degrees else cell for i, cell in enumerate(row)]
        for row in rows
    ]


def with_empty_rows(rows):
    return [*rows[:3], [], [""] * len(rows[0]), *rows[3:], [""] * len(rows[0]), []]


def as_european_excel(rows):
    title = ["Cities of the world"] + [""] * (len(rows[0]) - 1)
    rows = [title, *with_empty_rows(with_decimal_commas(rows))]
    return "\ufeff" + table(rows, delimiter=";", lineterminator="\r\n")


TABLE_FORMS = {
    "plain.csv": table,
    "tabs.tsv": lambda rows: table(rows, delimiter="\t"),
    "quoted.csv": lambda rows: table(rows, quoting=csv.QUOTE_ALL),
    "bom.csv": lambda rows: "\ufeff" + table(rows),
    "crlf.csv": lambda rows: table(rows, lineterminator="\r\n"),
    "semicolons.csv": lambda rows: table(with_decimal_commas(rows), delimiter=";"),
    "empty-rows.csv": lambda rows: table(with_empty_rows(rows)),
    "title.csv": lambda rows: "Cities of the world\nAs of 2024, by country\n\n" + table(rows),
    "excel.csv": as_european_excel,
    "packed.csv.zst": lambda rows: zstd(table(rows)),
}

JSON_FORMS = {
    "plain.jsonl": lines,
    "array.json": json.dumps,
    "indented.json": lambda rows: json.dumps(rows, indent=2, ensure_ascii=False),
    "bom.jsonl": lambda rows: "\ufeff" + lines(rows),
    "crlf.jsonl": lambda rows: lines(rows).replace("\n", "\r\n"),
    "empty-lines.jsonl": lambda rows: "\n" + lines(rows).replace("\n", "\n\n"),
    "packed.jsonl.zst": lambda rows: zstd(lines(rows)),
}


@pytest.fixture(scope="module")
def cities(data):
    """The rows of a sample, with its header, and the documents that they stand for."""
    with (data / "cities" / "cities.csv").open(newline="", encoding="utf-8") as text:
        header, *rows = csv.reader(text)
    rows = rows[::200]
    types = {"lat": float, "lon": float, "population": int}
    documents = [
        {name: types.get(name, str)(cell) for name, cell in zip(header, row, strict=True) if cell}
        for row in rows
    ]
    return [header, *rows], [
        each | {"location": {"lat": each["lat"], "lon": each["lon"]}} for each in documents
    ]


@pytest.fixture(scope="module")
def factbook(data):
    text = (data / "factbook" / "factbook.jsonl").read_bytes()
    return [json.loads(line) for line in text.splitlines()[::10]]


def exported(db, *arguments):
    return [json.loads(line) for line in db.text("export", *arguments).split("\n")[:-1]]


def assert_reads(db, name, content, documents, *arguments, id_field="id"):
    """Both as a file, and on standard input, where no name tells the format."""
    content = content.encode() if isinstance(content, str) else content
    (db.folder / name).write_bytes(content)
    db.text("ingest", name, *arguments)
    piped = Database(db.folder, "piped")
    subprocess.run(piped.argv("ingest", "-", *arguments), input=content, check=True)
    assert exported(db) == exported(piped) == sorted(documents, key=lambda each: each[id_field])


@pytest.mark.parametrize("name", TABLE_FORMS)
def test_a_table(db, cities, name):
    rows, documents = cities
    assert_reads(db, name, TABLE_FORMS[name](rows), documents)


@pytest.mark.parametrize("name", JSON_FORMS)
def test_json(db, factbook, name):
    assert_reads(db, name, JSON_FORMS[name](factbook), factbook)


def test_an_id_in_capitals(db, cities):
    (header, *rows), documents = cities
    renamed = [{"ID" if k == "id" else k: v for k, v in each.items()} for each in documents]
    assert_reads(db, "id.csv", table([["ID", *header[1:]], *rows]), renamed, id_field="ID")
    assert json.loads(db.text("get", rows[0][0])) == renamed[0]


@pytest.mark.parametrize("encoding", ["utf-16", "gb18030"])
def test_another_encoding_is_read_only_by_name(db, cities, encoding):
    rows, documents = cities
    content = table(rows).encode(encoding)
    assert_reads(db, "cities.csv", content, documents, "--encoding", encoding)
    assert "--encoding" in db.refuses("ingest", "cities.csv")


def test_fvecs(db):
    vectors = np.random.default_rng(1).standard_normal((5, 8), np.float32)
    content = b"".join(np.int32(8).tobytes() + vector.tobytes() for vector in vectors)
    (db.folder / "v.fvecs").write_bytes(content)
    db.ingest([{"id": i} for i in range(5)], "--vectors", "v=v.fvecs")
    assert np.array_equal(np.float32([each["v"] for each in exported(db)]), vectors)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ('id,n\na,"50,000"\nc,7\n', ['"n"', "line 2", "50,000", "thousands"]),
        ("id,n\na,1\nb,2\nc,#N/A\nd,4\n", ['"n"', "line 4", '"#N/A"']),
        ("id,day\na,03/01/2024\nb,01/02/2024\n", ['"day"', "--date-order"]),
        ("id,day\na,31 Jan 2024\nb,30 Feb 2024\n", ['"day"', "line 3", '"30 Feb 2024"']),
        ("name,mass\n,kg\na,1\nb,2\nc,3\n", ['"mass"', "line 2", '"kg"']),
        ("name,n\na,1\nb,2\nTotal,3\n", ["line 4", '"Total"']),
        ('{"n": "012"}\n{"n": "7"}\n', ['"n"', "line 1", '"012"']),
    ],
)
def test_a_doubtful_reading_is_pointed_out(db, content, words):
    done = db.run("ingest", "-", stdin=content)
    [note] = [line for line in done.stderr.splitlines() if line.startswith("note: ")]
    assert done.returncode == 0 and all(word in note for word in words), note


def test_plain_files_raise_no_doubt(db, cities, factbook):
    for number, content in enumerate([table(cities[0]), lines(factbook)]):
        done = db.run("ingest", "-", "--collection", number, stdin=content)
        assert done.returncode == 0 and "\nnote: " not in done.stderr


def assert_export_goes_back(db, requests):
    copy = Database(db.folder, "copy")
    export = db.text("export", "--save-schema", "saved.json")
    copy.text("ingest", "-", "--schema", "saved.json", "--shards", 3, stdin=export)
    assert copy.text("export") == export
    for ours, theirs in zip(db.search_all(requests), copy.search_all(requests), strict=True):
        assert ours["hits"] == theirs["hits"] != []


def test_an_export_of_csv(db, cities):
    db.text("ingest", "-", stdin=table(cities[0]))
    near = "distance(location, 48.85, 2.35) <= 1500km AND modified >= '2012-01-01'"
    assert_export_goes_back(db, [{"text": "san europe"}, {"filter": near, "sort": ["-population"]}])


def test_an_export_with_generated_ids(db):
    db.text("ingest", "-", stdin="zip,name,fee\n007,red,1\n007,red,1\n12,red fox,2.5\n")
    assert_export_goes_back(db, [{"text": "red"}, {"filter": "zip = '007'"}, {"sort": ["-fee"]}])


def test_an_export_with_a_nested_id_and_a_schema(db):
    documents = [{"key": {"n": n}, "id": n % 2, "text": "running " * n} for n in range(1, 6)]
    schema = {"fields": {"text": {"type": "text", "analyzer": "standard"}}, "bm25": {"k1": 0.5}}
    db.ingest(documents, "--id", "key.n", schema=schema)
    db.text("delete", 2)
    assert_export_goes_back(db, [{"text": "running"}, {"filter": "id = 1"}])


def test_an_export_with_vectors(db):
    random = np.random.default_rng(2)
    np.save(db.folder / "v.npy", random.normal(size=(40, 8)))
    documents = [
        {"id": i, "chunks": random.normal(size=(1 + i % 3, 2)).tolist()} for i in range(40)
    ]
    schema = {"fields": {"chunks": {"type": "vector", "dimensions": 2, "metric": "l2"}}}
    db.ingest(documents, "--vectors", "v=v.npy", schema=schema)
    requests = [{"vector": {"field": field, "like": "7"}, "k": 40} for field in ("v", "chunks")]
    assert_export_goes_back(db, requests)
