"""Boosts, typed values and min_score, as docs/boosts.md has them."""

import json
import math
import random

import pytest
from conftest import Database

PARIS = {"lat": 48.85, "lon": 2.35}
SCHEMA = {
    "fields": {
        "body": {"type": "text"},
        "sku": {"type": "keyword"},
        "kind": {"type": "keyword"},
        "day": {"type": "date"},
        "place": {"type": "geo"},
    }
}
BOOSTS = [
    {"field": "sales"},
    {"field": "rating"},
    {"field": "rating", "origin": -1, "half_life": 0.1},
    {"field": "day"},
    {"field": "day", "origin": "2020-06-01", "half_life": "30d"},
    {"field": "place", "origin": PARIS, "half_life": "50km"},
    {"field": "place", "origin": {"lat": 0, "lon": 180}, "half_life": "900km"},
    {"filter": "kind = 'lamp'"},
    {"filter": "sales > 2000"},
]
ROWS = 3000


def product(number, rng):
    words = [f"w{int(rng.paretovariate(0.7))}" for _ in range(rng.randint(2, 9))]
    return {
        "id": f"p{number}",
        "body": " ".join(words),
        "sku": f"WH-{number}XM",
        "zip": 90000 + number,
        "kind": rng.choice(["lamp", "desk", "chair"]),
        "sales": int(rng.paretovariate(0.6)),
        "rating": round(rng.uniform(-2, 2), 2),
        "day": f"{rng.randint(2000, 2025)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}",
        "place": {"lat": rng.uniform(-60, 60), "lon": rng.uniform(-180, 180)},
    }


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    rng = random.Random(7)
    documents = [product(number, rng) for number in range(ROWS)]
    documents += [
        {"id": "named", "body": "lamp"},
        {"id": "mentions", "body": "90007 WH-7XM p7"},
        {"id": "last", "body": "w1 " + "filler " * 500, "sales": [0, 10**15], "place": PARIS},
    ]
    db = Database(tmp_path_factory.mktemp("shop"))
    db.ingest(documents, "--shards", 2, schema=SCHEMA)
    return db


def scores(response):
    return {hit["id"]: hit["score"] for hit in response["hits"]}


def test_signals(db):
    db.ingest(
        [
            {"id": "a", "n": -10, "day": "2020-01-01", "place": {"lat": 0, "lon": 0}},
            {"id": "b", "n": [-9, 0], "day": "2020-01-03", "place": {"lat": 0, "lon": 1}},
            {"id": "c", "n": 39, "day": "2020-01-05", "place": {"lat": -2, "lon": 0}},
            {"id": "d"},
            {"id": "gone", "n": 10**6, "day": "2030-01-01"},
        ],
        schema={"fields": {"day": {"type": "date"}, "place": {"type": "geo"}}},
    )
    db.text("delete", "gone")
    degree = f"{6371008.8 * math.pi / 180}m"
    cases = [
        ({"field": "n"}, [0, math.log1p(10 / 15) / math.log1p(49 / 15), 1, 0]),
        ({"field": "n", "origin": -9, "half_life": 16}, [2 ** (-1 / 16), 1, 1 / 8, 0]),
        ({"field": "day"}, [1 / 16, 1 / 4, 1, 0]),
        ({"field": "day", "half_life": "48h"}, [1 / 4, 1 / 2, 1, 0]),
        ({"field": "day", "origin": "2020-01-03", "half_life": "2d"}, [1 / 2, 1, 1 / 2, 0]),
        (
            {"field": "place", "origin": {"lat": 0, "lon": 0}, "half_life": degree},
            [1, 0.5, 0.25, 0],
        ),
        ({"filter": "n < 0", "weight": 3}, [3, 3, 0, 0]),
    ]
    found = db.search_all([{"boost": [boost]} for boost, _ in cases])
    for (boost, expected), response in zip(cases, found, strict=True):
        assert scores(response) == pytest.approx(dict(zip("abcd", expected, strict=True))), boost


def test_pruning_changes_no_hit_and_boosts_no_count(shop):
    requests = [
        {"boost": [boost | {"weight": weight}], "select": [], "count": True} | words
        for boost in BOOSTS
        for weight, words in [
            (1, {"text": "w1 w2 w5"}),
            (0.02, {"text": "w1 w3"}),
            (50, {"query": "+w1 +w2"}),
            (1, {}),
        ]
    ]
    pruned = shop.search_all(requests)
    full = shop.search_all([request | {"prune": False} for request in requests])
    plain = shop.search_all([request | {"boost": [], "k": 0} for request in requests])
    for request, fast, slow, unboosted in zip(requests, pruned, full, plain, strict=True):
        assert fast["hits"] == slow["hits"], request
        assert fast["total"] == slow["total"] == unboosted["total"], request
        assert fast["stats"]["scored"] < slow["stats"]["scored"], request
    assert sum(r["stats"]["scored"] for r in pruned) * 4 < sum(r["stats"]["scored"] for r in full)


@pytest.mark.slow
def test_pruning_changes_no_hit_in_a_segment_of_many_windows(db):
    rng = random.Random(8)
    documents = [product(number, rng) for number in range(40_000)]
    for document in rng.sample(documents, 4000):
        del document["sales"], document["place"]
    for document in rng.sample(documents, 500):
        document["rating"] = [rng.uniform(-2, 2), rng.uniform(-2, 2)]
    db.ingest(documents, "--shards", 1, schema=SCHEMA)
    requests = [
        {"boost": [it | {"weight": weight} for it in boosts], "text": text, "select": [], "k": k}
        for boosts in [*([it] for it in BOOSTS), BOOSTS[::3]]
        for weight, text, k in [(1, "w1 w2 w5", 10), (0.2, "w3 w4", 100), (30, "w7 w90", 10)]
    ]
    pruned = db.search_all(requests)
    full = db.search_all([request | {"prune": False} for request in requests])
    for request, fast, slow in zip(requests, pruned, full, strict=True):
        assert fast["hits"] == slow["hits"], request


def test_a_large_weight_lifts_the_last_match(shop):
    words = {"text": "w1", "ranking": "bm25", "select": []}
    assert shop.ids(**words, k=ROWS)[-1] == "last"
    for boost in [{"field": "sales"}, BOOSTS[5], {"filter": "id = 'last'"}]:
        best = shop.search(**words, boost=[boost | {"weight": 100}], explain=True)["hits"][0]
        assert best["id"] == "last"
        assert best["explain"]["value"] == best["score"]
        weight, scale, signal = best["explain"]["children"][-1]["children"]
        assert (weight["value"], signal["value"]) == (100, 1)
        assert best["explain"]["children"][-1]["value"] == 100 * scale["value"]


def test_pages_of_boosts_alone(shop):
    request = {"boost": BOOSTS[:2], "select": []}
    first = shop.search(**request, k=7)
    second = shop.search(**request, k=7, after=first["next"])
    assert first["hits"] + second["hits"] == shop.search(**request, k=14)["hits"]
    assert shop.ids(**request, k=14, sort=["-_score"]) == shop.ids(**request, k=14)


def test_min_score(shop):
    request = {"text": "w2 w3", "boost": BOOSTS[:1], "select": ["kind"]}
    ranked = shop.search(**request, k=300)["hits"]
    least = ranked[40]["score"]
    kept = [hit for hit in ranked if hit["score"] >= least]
    lamps = sum(hit["document"]["kind"] == "lamp" for hit in kept)
    request |= {"min_score": least, "aggregations": {"kinds": {"op": "terms", "field": "kind"}}}
    for response in shop.search_all([request | {"k": k, "count": True} for k in (300, 0)]):
        assert response["hits"] in (kept, [])
        assert response["total"] == len(kept) < 300
        assert {"key": "lamp", "count": lamps} in response["aggregations"]["kinds"]["buckets"]
    assert shop.ids(**request, k=300) == [hit["id"] for hit in kept]


def test_typed_values(shop):
    texts = ["p7", " P7 ", "WH-7XM", "wh-7xm", "90007"]
    requests = [{"text": text, "match": match} for text in texts for match in ("any", "all")]
    for request, response in zip(requests, shop.search_all(requests), strict=True):
        assert [hit["id"] for hit in response["hits"]][:2] == ["p7", "mentions"], request
    assert shop.ids(text="90007", fields=["body"]) == ["mentions"]
    category = shop.search(text="lamp", count=True, explain=True)
    assert category["hits"][0]["id"] == "named"
    assert category["total"] == 1 + shop.search(filter="kind = 'lamp'", count=True)["total"]
    assert "the text is the document's kind" in json.dumps(category["hits"][1]["explain"])


@pytest.mark.parametrize("value", [5, "five"])
def test_a_field_with_an_empty_name_is_not_the_id(db, value):
    db.ingest([{"id": "a", "": value}, {"id": "five", "t": "b"}, {"id": "c", "t": "b"}])
    texts = ["a", "b", "5", "five"]
    counted = db.search_all([{"text": text, "count": True} for text in texts])
    expected = [{"a"}, {"five", "c"}, {"a"}, {"five"}]
    if value == "five":
        expected[2:] = set(), {"a", "five"}
    assert [set(scores(response)) for response in counted] == expected
    assert [response["total"] for response in counted] == list(map(len, expected))


def test_typed_values_need_no_text_field(db):
    db.ingest([{"id": "a", "zip": 94110}, {"id": "b", "zip": 10001}])
    found = db.search_all([{"text": text} for text in ("94110", "b", "zip")])
    assert [list(scores(response)) for response in found] == [["a"], ["b"], []]


def test_the_command_line(shop):
    boosts = ["--boost", "sales", "--boost", json.dumps(BOOSTS[-2])]
    expected = shop.search(text="w4", boost=[BOOSTS[0], BOOSTS[-2]])["hits"]
    least = expected[0]["score"]
    found = shop.json("search", "w4", *boosts, "--min-score", least)["hits"]
    assert found == [hit for hit in expected if hit["score"] == least] != expected
    assert "--min-score" in shop.refuses("search", "w4", "--min-score", "high")


def test_mistakes_are_named(shop):
    cases = [
        ({}, '"field" and "filter"'),
        ({"field": "sales", "filter": "sales > 1"}, '"field" and "filter"'),
        ({"field": "sale"}, '"sales"'),
        ({"field": "kind"}, "of type keyword"),
        ({"field": "sales", "weight": -1}, "weight"),
        ({"field": "sales", "origin": 3}, "half_life"),
        ({"field": "sales", "half_life": 0}, "half_life"),
        ({"field": "day", "half_life": "5km"}, '"30d"'),
        ({"field": "day", "origin": "now", "half_life": "1d"}, "ISO 8601"),
        ({"field": "place"}, "origin"),
        ({"field": "place", "origin": PARIS, "half_life": "30d"}, '"5km"'),
        ({"filter": " "}, "blank"),
        ({"filter": "sales > 1", "half_life": 1}, "half_life"),
        ("sales", "object"),
    ]
    requests = [{"boost": [BOOSTS[0], boost]} for boost, _ in cases] + [{"boost": BOOSTS * 2}]
    done = shop.run("search", "--requests", "-", stdin="\n".join(map(json.dumps, requests)))
    *errors, too_many = [json.loads(line)["error"] for line in done.stdout.splitlines()]
    for (boost, cause), error in zip(cases, errors, strict=True):
        assert error["code"] == "invalid" and cause in error["message"], (boost, error)
    assert too_many["code"] == "limit"
