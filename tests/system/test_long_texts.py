"""An inferred text field filters, sorts and groups, however long its values are."""

import random
from collections import Counter

import pytest
from conftest import Database

DECLARED = {"fields": {name: {"type": "text", "keyword": True} for name in ("body", "notes")}}


def rows():
    rng = random.Random(3)

    def text():
        return " ".join(rng.choices(["ash", "Birch", "élan"], k=rng.choice([1, 2, 9, 12, 70])))

    texts = [text() for _ in range(150)]
    documents = [
        {"id": n, "body": rng.choice(texts), "notes": rng.choices(texts, k=n % 4)}
        for n in range(1500)
    ]
    return texts, documents


def requests(texts):
    filters = ["body < 'ash Birch'", "notes >= 'élan ash' AND body > 'ash'", "notes EXISTS"]
    for text in texts[:12]:
        filters += [f"body = '{text}'", f"notes != '{text}' AND body >= '{text}'"]
    for it in filters:
        yield {"filter": it, "k": 20, "count": True}
        yield {"text": "ash", "boost": [{"filter": it, "weight": 5}], "typos": False}
    for order in ("body", "-body", "notes", "-notes"):
        yield {"sort": [order], "k": 40}
    yield {"text": "birch", "collapse": "body", "k": 30}
    inner = {"of": {"op": "terms", "field": "notes"}, "n": {"op": "distinct", "field": "notes"}}
    yield {"k": 0, "aggregations": {"all": {"op": "terms", "field": "body", "size": 200}}}
    yield {"k": 0, "aggregations": {"top": {"op": "terms", "field": "body", "aggregations": inner}}}


def answers(db, asked):
    return [
        {key: it for key, it in answer.items() if key not in ("version", "stats", "next")}
        for answer in db.search_all(asked)
    ]


def size_of(db):
    return sum(it.stat().st_size for it in db.path.rglob("*") if it.is_file())


@pytest.mark.slow
def test_prose_gives_the_answers_of_a_declared_keyword_in_less_room(tmp_path_factory):
    texts, documents = rows()
    declared, inferred, merged = (Database(tmp_path_factory.mktemp("db")) for _ in range(3))
    declared.ingest(documents, "--shards", 1, schema=DECLARED)
    inferred.ingest(documents, "--shards", 1)
    assert size_of(inferred) < size_of(declared)
    short = [it for it in documents if len(it["body"]) < 200 and not it["notes"]]
    merged.ingest(short, "--shards", 2)
    merged.ingest([it for it in documents if it not in short])
    merged.json("compact")

    asked = [it | {"select": []} for it in requests(texts)]
    expected = answers(declared, asked)
    buckets = expected[-2]["aggregations"]["all"]["buckets"]
    assert {it["key"]: it["count"] for it in buckets} == Counter(it["body"] for it in documents)
    assert answers(inferred, asked) == expected
    assert answers(inferred, [it | {"prune": False} for it in asked]) == expected
    assert answers(merged, asked) == expected
    assert merged.json("verify")["damaged"] == []


def test_one_long_title_in_the_first_load(db):
    long = "Zebra " * 50
    db.ingest([{"id": 1, "title": long}, {"id": 2, "title": "Aardvark " * 5}])
    db.ingest([{"id": 3, "title": "Mole"}])
    assert db.ids(sort=["title"]) == ["2", "3", "1"]
    assert db.ids(filter=f"title = '{long}'") == ["1"]
    assert db.ids(filter="title > 'B'") == ["1", "3"]
