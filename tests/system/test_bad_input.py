"""Bad input and damaged files give errors that name the cause, and cost nothing that was stored."""

import json

import numpy as np
import pytest
from conftest import lines

SCHEMA = {"fields": {"v": {"type": "vector", "dimensions": 4}}}
GOOD = {"id": "a", "v": [1, 0, 0, 0]}


@pytest.fixture
def untouched(db):
    """A database whose files the test must leave exactly as they are."""
    db.ingest([{"id": "kept", "v": [0, 1, 0, 0]}], schema=SCHEMA)

    def files():
        return {path: path.read_bytes() for path in db.path.rglob("*") if path.is_file()}

    before = files()
    yield db
    assert files() == before


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ('{"id": "b", "v": [1, 0, 0]}', ['"b"', '"v"', "4", "3"]),
        ('{"id": "b", "v": [0, 0, 0, 0]}', ['"v"', "zero"]),
        ('{"id": "b", "v": [1e39, 0, 0, 0]}', ['"v"', "finite"]),
        ('{"id": "b", "v": [NaN, 0, 0, 0]}', ['"v"', "finite"]),
        ('{"id": "b", "v": [1, 0, 0, 0]', ["JSON"]),
        ('{"id": "a", "v": [1, 0, 0, 0]}', ['"a"', "--keep-last"]),
        ('{"v": [1, 0, 0, 0]}', ["id"]),
    ],
)
def test_a_bad_row_fails_the_whole_ingest(untouched, line, words):
    message = untouched.refuses("ingest", untouched.file("rows.jsonl", lines([GOOD]) + line))
    for word in ["rows.jsonl", "line 2", *words]:
        assert word in message


@pytest.mark.parametrize(
    ("vectors", "words"),
    [
        (np.ones((3, 4)), ["3", "2"]),
        (np.ones((2, 5)), ["5", "4"]),
        (np.array([[1, 0, 0, 0], [np.nan, 0, 0, 0]]), ["finite"]),
    ],
)
def test_a_bad_npy_fails_the_whole_ingest(untouched, vectors, words):
    np.save(untouched.folder / "v.npy", vectors)
    rows = lines([{"id": "a"}, {"id": "b"}])
    message = untouched.refuses("ingest", "-", "--vectors", "v=v.npy", stdin=rows)
    for word in words:
        assert word in message


@pytest.mark.parametrize(("values", "word"), [([1, 0], "4"), ([0, 0, 0, 0], "zero")])
def test_a_bad_query_vector(untouched, values, word):
    request = json.dumps({"vector": {"values": values}})
    assert word in untouched.refuses("search", "--request", "-", stdin=request)


def test_a_failed_first_ingest_leaves_nothing(db):
    db.refuses("ingest", "-", stdin='{"id": 1}\n{')
    assert not db.path.exists()


def test_a_flipped_byte_is_named_or_harmless(db):
    random = np.random.default_rng(3)
    np.save(db.folder / "v.npy", random.normal(size=(2500, 16)))
    documents = [{"id": i, "text": f"w{i % 7} w{i % 50} n{i}"} for i in range(2500)]
    db.ingest(documents, "--vectors", "v=v.npy")
    requests = [
        {"text": "w1 w2 w3 w4 n17", "k": 2500},
        {"vector": {"like": "3"}},
        {"k": 2500, "select": ["*"]},
    ]
    truth = [answer["hits"] for answer in db.search_all(requests)]
    [segment] = db.path.rglob("*.seg")
    whole = segment.read_bytes()
    segment.chmod(0o644)
    refused = 0
    for place in range(0, len(whole), len(whole) // 12):
        segment.write_bytes(whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :])
        done = db.run("search", "--requests", "-", stdin=lines(requests))
        for line, hits in zip(done.stdout.splitlines(), truth, strict=True):
            answer = json.loads(line)
            if "error" in answer:
                assert answer["error"]["code"] == "corrupt" and done.returncode == 1
                assert segment.name in answer["error"]["message"]
            else:
                assert answer["hits"] == hits
        refused += done.returncode
    assert refused >= 8
