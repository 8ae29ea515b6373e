"""The modes quantized, rescore and graph, and `tutti profile`."""

import json
from statistics import fmean

import numpy as np
import pytest
from conftest import Database

pytestmark = pytest.mark.slow
ROWS, DIMENSIONS = 2400, 16
RANDOM = np.random.default_rng(5)
VECTORS = RANDOM.standard_normal((ROWS, DIMENSIONS)).astype(np.float32)
QUERIES = RANDOM.standard_normal((40, DIMENSIONS)).astype(np.float32)


def load(db, *arguments, rows=range(ROWS), **settings):
    documents = [
        {"id": f"{row:05}", "n": row % 50, "word": f"w{row % 7}", "v": VECTORS[row].tolist()}
        for row in rows
    ]
    field = {"type": "vector", "dimensions": DIMENSIONS, **settings}
    return db.ingest(documents, *arguments, schema={"fields": {"v": field}})


def ask(db, *arguments, request=None, **vector):
    requests = [
        {"vector": {"values": query.tolist(), **vector}, "select": [], **(request or {})}
        for query in QUERIES
    ]
    return db.search_all(requests, *arguments)


def hits(responses):
    return [response["hits"] for response in responses]


def recall(found, exact):
    pairs = zip(hits(found), hits(exact), strict=True)
    return fmean(sum(hit in wanted for hit in got) / len(wanted) for got, wanted in pairs)


def refusal(db, request=None, **vector):
    request = {"vector": {"values": QUERIES[0].tolist(), **vector}, **(request or {})}
    return db.refuses("search", "--request", "-", stdin=json.dumps(request))


@pytest.mark.parametrize("bits", [2, 3, 4])
def test_estimates_have_the_same_bits_on_any_layout(tmp_path, bits):
    one, many = Database(tmp_path, "one"), Database(tmp_path, "many")
    load(one, bits=bits)
    # The first rows are stored before there is a codec, and then replaced or coded again.
    load(many, "--shards", 3, rows=range(900), bits=bits)
    load(many, rows=range(800, ROWS), bits=bits)
    for vector in ({"mode": "quantized"}, {"recall": 0.5}, {"mode": "rescore", "candidates": 14}):
        expected = ask(one, **vector)
        assert not any(response["exact"] for response in expected)
        assert hits(ask(many, "--threads", 3, **vector)) == hits(expected)
        assert hits(ask(one, request={"prune": False}, **vector)) == hits(expected)


def pages_of(db, **request):
    pages = [db.search(**request)]
    while "next" in pages[-1]:
        pages.append(db.search(**request, after=pages[-1]["next"]))
    return hits(pages)


def test_rescore_lists_its_candidates_by_their_exact_scores(db):
    load(db, "--shards", 2, bits=2)
    vector = {"values": QUERIES[0].tolist()}
    exact = db.search(vector=vector, k=ROWS, select=["n"])["hits"]
    request = {"vector": vector | {"mode": "rescore", "candidates": 25}, "select": ["n"]}
    listed = [hit for page in pages_of(db, **request) for hit in page]
    assert listed == [hit for hit in exact[:30] if hit in listed] and len(listed) == 25
    firsts = list({hit["document"]["n"]: hit for hit in reversed(listed)}.values())
    grouped = db.search(**request, k=25, collapse="n")["hits"]
    assert grouped == [hit for hit in listed if hit in firsts]
    assert db.search(**request, depth=20, count=True)["total"] == 20
    assert db.search(**request, text="w3")["exact"] is False


@pytest.mark.parametrize("condition", ["n >= 0", "n < 20", "n = 3"])
def test_a_recall_is_reached_with_no_profile_and_under_any_filter(db, condition):
    load(db, "--shards", 2)
    request = {"filter": condition}
    exact = ask(db, request=request)
    loose, close = (recall(ask(db, request=request, recall=each), exact) for each in (0.5, 0.99))
    assert 0.5 <= loose < 0.99 <= close


def test_a_recall_fills_every_page(db):
    load(db, "--shards", 2)
    vector = {"values": QUERIES[0].tolist()}
    request = {"vector": vector | {"recall": 0.5}, "select": [], "filter": "n < 10"}
    exact = db.search(**request | {"vector": vector}, k=ROWS)["hits"]
    pages = pages_of(db, **request, k=40)
    assert {len(page) for page in pages[:-1]} == {40}
    listed = [hit for page in pages for hit in page]
    assert listed == [hit for hit in exact if hit in listed] and listed[-1] == exact[-1]
    assert len(db.search(**request, collapse="n")["hits"]) == 10
    assert db.search(**request, depth=20, count=True)["total"] == 20
    assert len(db.search(**request, sort=["n"], k=15)["hits"]) == 15
    least = exact[4]["score"]
    assert [len(page) for page in pages_of(db, **request, min_score=least)] <= [5]


def test_collapsed_pages_go_on_past_missed_groups_and_repeat_none(db):
    load(db, "--shards", 2)
    for query in QUERIES[1:3]:
        vector = {"values": query.tolist(), "recall": 0.5}
        pages = pages_of(db, vector=vector, select=["n"], collapse="n", k=8)
        groups = [hit["document"]["n"] for page in pages for hit in page]
        assert len(groups) == len(set(groups)) >= 40
        assert {len(page) for page in pages[:-1]} == {8}


def test_a_wide_field_is_searched_in_stages_in_every_mode(db):
    dimensions = 1100
    random = np.random.default_rng(6)
    spreads = random.permutation(np.maximum(0.97 ** np.arange(dimensions), 0.02))
    vectors = (random.standard_normal((ROWS + 5, dimensions)) * spreads).astype(np.float32)
    np.save(db.folder / "vectors.npy", vectors[:ROWS])
    db.ingest([{"id": row} for row in range(ROWS)], "--vectors", "v=vectors.npy", "--shards", 1)

    def search(prune, **vector):
        return db.search_all(
            {"vector": {"values": query.tolist(), **vector}, "select": [], "prune": prune}
            for query in vectors[ROWS:]
        )

    exact = search(True)
    assert all(each["stats"]["bytes_read"] < ROWS * dimensions / 2 / 2 for each in exact)
    for mode in ("exact", "quantized", "rescore"):
        assert hits(search(True, mode=mode)) == hits(search(False, mode=mode))
    assert recall(search(True, mode="rescore"), exact) >= 0.95


def test_the_recall_of_a_graph_needs_a_fresh_table_and_is_then_reached(db):
    load(db, bits=2, graph=True)
    assert "is missing: run `tutti profile" in refusal(db, mode="graph", recall=0.9)
    np.save(db.folder / "queries.npy", RANDOM.standard_normal((30, DIMENSIONS)))
    table = db.json("profile", "--query-vectors", "queries.npy")
    assert table["queries"] == 30
    assert all(row["worst"] <= row["mean"] >= row["assured"] for row in table["rows"])
    exact = ask(db)
    for mode in ("rescore", "graph"):
        shallow, deep = ask(db, mode=mode, recall=0.5), ask(db, mode=mode, recall=0.97)
        assert recall(shallow, exact) < 0.97 <= recall(deep, exact)
        assert deep[0]["measured"] in table["rows"] and deep[0]["recall"] >= 0.97
    assert "recall" not in ask(db, request={"filter": "n < 9"}, mode="quantized")[0]
    assert "measured recall of 0." in db.text("search", "--like", "00007", "--mode", "quantized")
    assert "as many as 1001" in refusal(db, {"k": 1001}, mode="graph", recall=0.9)
    assert 'the mode "exact"' in refusal(db, recall=1)

    db.text("delete", "--where", "n < 10")
    db.text("compact")
    assert "recall" in ask(db, recall=0.9)[0]
    db.text("delete", "00010")
    assert "over 20% of the rows have changed" in refusal(db, mode="graph", recall=0.9)
    assert "recall" not in ask(db, recall=0.9)[0]


def test_stored_queries_are_held_out(db):
    load(db, bits=2)
    lines = [line.split() for line in db.text("profile").splitlines()]
    # Its own row would be each query's best hit, even on two bits.
    assert lines[2][:2] == ["quantized", "1"] and float(lines[2][3]) < 0.9
    load(db, "--replace", rows=range(2100), bits=2)
    assert "recall" not in ask(db, mode="quantized")[0]


@pytest.mark.parametrize("noise", [pytest.param(0, marks=pytest.mark.slow), 1e-3])
def test_the_copies_of_a_stored_query_are_held_out_with_it(db, noise):
    rows = np.repeat(VECTORS[: ROWS // 2], 2, axis=0) + noise * VECTORS[::-1]
    schema = {"fields": {"v": {"type": "vector", "dimensions": DIMENSIONS, "bits": 2}}}
    db.ingest([{"id": f"{i:05}", "v": row.tolist()} for i, row in enumerate(rows)], schema=schema)
    first = db.json("profile")["rows"][0]
    assert (first["mode"], first["k"]) == ("quantized", 1) and first["mean"] < 0.9


def test_boilerplate_makes_no_query(db):
    schema = {"fields": {"v": {"type": "vector", "dimensions": 2}}}
    db.ingest([{"id": f"{i:05}", "v": [1, 2]} for i in range(1100)], schema=schema)
    assert "needs query vectors" in db.refuses("profile")


def test_a_graph_shows_no_deleted_document_and_fills_its_page(db):
    load(db, "--shards", 2, graph=True)
    best = {hit["id"] for found in hits(ask(db)) for hit in found[:3]}
    db.text("delete", *best)
    walked = ask(db, mode="graph", candidates=30)
    assert recall(walked, ask(db)) > 0.95
    assert not best & {hit["id"] for found in hits(walked) for hit in found}
    assert not any("next" in response or response["exact"] for response in walked)
    assert walked[0]["stats"]["compared"] < ROWS * 2 / 3
    narrow = {"filter": "n = 3"}
    assert hits(ask(db, request=narrow, mode="graph")) == hits(ask(db, request=narrow))
    groups = ask(db, request={"collapse": "n", "k": 50}, mode="graph", candidates=50)
    assert {len(found) for found in hits(groups)} == {50}
    for request in ({"k": 150}, {"k": 150, "share_cutoff": False}):
        walked = ask(db, "--threads", 2, request=request, mode="graph", candidates=250)
        assert recall(walked, ask(db, request=request)) > 0.99
    assert "cannot be paged" in refusal(db, {"after": "00"}, mode="graph")
    db.text("verify")


def test_a_field_without_originals_says_what_it_cannot_do(tmp_path):
    whole, small = Database(tmp_path, "whole"), Database(tmp_path, "small")
    load(whole)
    load(small, rows=range(100), originals=False)
    assert small.json("get", "00001")["v"] == pytest.approx(VECTORS[1].tolist())
    load(small, rows=range(100, ROWS), originals=False)
    assert hits(ask(small)) == hits(ask(whole, mode="quantized"))
    assert small.json("status")["bytes"] < whole.json("status")["bytes"] * 0.6

    patch = json.dumps({"patch": [{"id": "00001", "n": 1}]})
    for message in (
        refusal(small, mode="exact"),
        refusal(small, mode="rescore"),
        refusal(small, {"select": ["v"]}),
        small.refuses("search", "--like", "00001"),
        small.refuses("get", "00001"),
        small.refuses("export"),
        small.refuses("profile"),
        small.run("write", "--requests", "-", stdin=patch).stdout.replace("\\", ""),
    ):
        assert '"originals": false' in message
    assert small.json("get", "00001", "--no-vectors") == {"id": "00001", "n": 1, "word": "w1"}
    assert len(small.text("export", "--no-vectors").splitlines()) == ROWS
    before = hits(ask(small))
    small.text("reshard", "--shards", 3)
    small.text("verify", "--answers")
    assert hits(ask(small)) == before


def test_settings_that_do_not_go_together_are_refused(db):
    load(db, rows=range(3))
    assert '"graph": true' in refusal(db, mode="graph")
    assert "not both" in refusal(db, candidates=20, recall=0.9)
    assert 'not "quantized"' in refusal(db, mode="quantized", candidates=20)
    assert 'for the mode "graph"' in refusal(db, greediness=0.1)
    for settings, cause in (
        ({"bits": 3}, "`alter`"),
        ({"graph": True, "originals": False}, "without its originals"),
    ):
        schema = {"fields": {"v": {"type": "vector", "dimensions": DIMENSIONS, **settings}}}
        assert cause in db.refuses("ingest", "-", "--schema", db.file("s.json", schema))
