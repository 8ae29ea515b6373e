"""The query language from the command line, and across processes."""

import json
import re

import numpy as np
import pytest
from conftest import lines

BOOKS = [
    {"id": "a", "title": "The white whale", "year": 1851, "v": [1, 0]},
    {"id": "b", "title": "A whale, white and old", "year": 1990, "v": [1, 1]},
    {"id": "c", "title": "Whaling ships", "year": 1920, "v": [0, 1]},
    {"id": "d", "title": "Red foxes", "v": [-1, 1]},
]


@pytest.fixture
def books(db):
    db.ingest(BOOKS, "--shards", 2, schema={"fields": {"v": {"type": "vector", "dimensions": 2}}})
    return db


@pytest.mark.parametrize(
    ("arguments", "ids"),
    [
        (["whale", "--filter", "year < 1950"], "ca"),
        (["--query", '"white whale"'], "a"),
        (["--query", "+whale -white"], "c"),
        (["--query", "title:fox* OR ships"], "cd"),
        (["--sort", "-year"], "bcad"),
        (["--sort", "year"], "acbd"),
    ],
)
def test_options_on_the_terminal(books, arguments, ids):
    output = books.text("search", *arguments)
    assert re.findall(r"^ +\d+\. (\w) ", output, re.MULTILINE) == list(ids)


def test_prefixes_and_quotes_go_by_written_forms(db):
    texts = ["organ donation", "an organization", "negligence of the defendant in maintenance"]
    db.ingest([{"id": i, "text": text} for i, text in zip("abc", texts, strict=True)])

    def search(query, **options):
        request = json.dumps({"query": query} | options)
        return db.json("search", "--request", "-", stdin=request)["hits"]

    assert [hit["id"] for hit in search('"organization"')] == ["b", "a"]
    assert [hit["id"] for hit in search('"organ"')] == ["a", "b"]
    [hit] = search("maintena*", explain=True, highlight=["text"])
    assert hit["highlights"]["text"][0]["ranges"] == [[31, 42]]
    assert hit["explain"]["value"] == hit["score"]
    assert "text:maintena*" in json.dumps(hit["explain"])
    assert "no wildcard" in db.refuses("search", "--query", '"neg* defendant"~5')
    assert '"a b"~5' in db.refuses("search", "--query", "negligence NEAR/5 zebra")


def test_a_mistyped_field_is_placed_and_corrected(books):
    message = books.refuses("search", "--filter", "year > 1 AND yaer < 2")
    assert "column 14" in message and '"year"' in message


def test_explain_draws_the_tree_of_the_response(books):
    arguments = ["white whale", "--like", "a", "--filter", "year > 1000", "-k", 1, "--explain"]
    [hit] = books.json("search", *arguments)["hits"]
    assert hit["explain"]["value"] == hit["score"]

    def flatten(node, depth):
        yield depth, pytest.approx(node["value"], rel=1e-6), node["description"]
        for child in node["children"]:
            yield from flatten(child, depth + 1)

    drawn = re.findall(r"^ {5}([│├└─ ]*)(-?\d\S*) (.*)$", books.text("search", *arguments), re.M)
    nodes = [(len(branches) // 3, float(value), text) for branches, value, text in drawn]
    assert nodes == list(flatten(hit["explain"], 0))
    assert max(depth for depth, _, _ in nodes) >= 2


def test_delete_where(books):
    assert "yaer" in books.refuses("delete", "--where", "yaer < 1950")
    books.refuses("delete", "--where", "")
    assert books.json("delete", "--where", "year < 1950")["deleted"] == 2
    assert books.json("delete", "--where", "year < 1950")["deleted"] == 0
    assert books.ids() == ["b", "d"]


def test_a_hybrid_trec_run(books):
    queries = books.file("queries.jsonl", lines([{"_id": "q1", "text": "foxes"}, {"_id": "q2"}]))
    np.save(books.folder / "q.npy", np.float32([[1, 0], [0, 2]]))
    options = ["--query-vectors", "q.npy", "--fusion", "rrf", "-k", 2, "--trec"]
    run = books.text("search", "--queries", queries, *options)
    rows = [line.split() for line in run.splitlines()]
    assert [
        (query, id_, int(rank), np.float32(score)) for query, _, id_, rank, score, _ in rows
    ] == [
        ("q1", "d", 1, np.float32(1 / 61 + 1 / 64)),
        ("q1", "a", 2, np.float32(1 / 61)),
        ("q2", "c", 1, 1),
        ("q2", "b", 2, np.float32(0.5**0.5)),
    ]


@pytest.mark.parametrize(
    "request_",
    [
        {"text": "red"},
        {"sort": ["-n"]},
        {"text": "red", "collapse": "n"},
        {"vector": {"like": "0"}},
        {"text": "red", "vector": {"like": "0"}, "depth": 12},
    ],
)
def test_writes_between_pages_repeat_and_skip_nothing(db, request_):
    def document(i):
        chunks = [[1, i % 4], [i % 3, -1]]
        return {"id": i, "text": "red " * (1 + i % 3), "n": i % 11, "v": chunks}

    schema = {"fields": {"v": {"type": "vector", "dimensions": 2}}}
    db.ingest(map(document, range(20)), "--shards", 3, schema=schema)
    whole = db.search(**request_, k=100)["hits"]
    page = db.search(**request_, k=5)
    hits = page["hits"]
    while "next" in page:
        db.ingest([document(100 + len(hits))])
        db.text("delete", "0", whole[len(hits)]["id"])
        db.text("compact")
        page = db.search(**request_, k=5, after=page["next"])
        hits += page["hits"]
    assert hits == whole and len(whole) > 10


def test_a_cursor_fits_only_its_request(books):
    cursor = books.search(text="whale", k=1)["next"]
    books.refuses("search", "--request", "-", stdin=json.dumps({"text": "red", "after": cursor}))


def test_a_search_past_its_timeout_is_incomplete_and_the_next_is_answered(db):
    db.ingest({"id": i, "text": "a b " * 100} for i in range(3000))
    # Tens of millions of positions to compare, which no machine does in a millisecond.
    slow = {"query": " ".join(f'"a b a"~{slop}' for slop in range(100)), "prune": False}
    requests = [slow | {"timeout_ms": 1}, {"text": "a", "k": 1}]
    done = db.run("search", "--requests", "-", stdin=lines(requests))
    late, answered = map(json.loads, done.stdout.splitlines())
    assert late["error"]["code"] == "incomplete" and "1 ms" in late["error"]["message"]
    assert answered["hits"][0]["id"] == "0" and done.returncode == 1
