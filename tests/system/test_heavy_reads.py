"""The largest reads are answered or refused by a server with 1 GB, which goes on serving.

Sanitizers cannot run under a cap on memory, so this uses the release build, or TUTTI_RELEASE.
"""

import json
import resource
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import RELEASE, Database
from fleet_fixture import Fleet
from http_fixture import Server, serve  # noqa: F401

pytestmark = pytest.mark.slow

ROWS = 100_000
RESPONSE_LIMIT = str(64 << 20)
MEGABYTE = "x" * 1_000_000


def row(i):
    return {"id": f"{i:06}", "text": f"red w{i} v{i % 7}", "n": i, "v": [1, i % 1000]}


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    db = Database(tmp_path_factory.mktemp("heavy"), program=RELEASE)
    fields = {"v": {"type": "vector", "dimensions": 2}}
    db.ingest(map(row, range(ROWS)), "--shards", 3, schema={"fields": fields})
    large = [{"id": f"{i:02}", "key": MEGABYTE + str(i % 2), "n": i} for i in range(70)]
    schema = {"fields": {"key": {"type": "keyword"}}}
    db.ingest(large, "--collection", "large", "--shards", 2, schema=schema)
    return db


@pytest.fixture(scope="module")
def server(loaded):
    started = Server(loaded)
    resource.prlimit(started.process.pid, resource.RLIMIT_DATA, (10**9, 10**9))
    yield started
    started.stop()


def ask(server, verb, body, collection="default"):
    return server.call("POST", f"/v1/collections/{collection}/{verb}", body)


def search(server, collection="default", **request):
    return ask(server, "search", request | {"timeout_ms": 300_000}, collection)


def ids(reply):
    return [hit["id"] for hit in reply.ok()["hits"]]


def at_once(server, call, count=16):
    """Small searches must be answered all the while."""
    with ThreadPoolExecutor(count) as pool:
        futures = [pool.submit(call) for _ in range(count)]
        for future in futures:
            assert ids(search(server, text="w7")) == ["000007"]
            future.result()
    return [future.result() for future in futures]


def test_a_get_that_repeats_a_large_document(server):
    for reply in at_once(server, lambda: ask(server, "get", {"ids": ["00"] * 5000}, "large")):
        assert RESPONSE_LIMIT in reply.error(413, "limit")
    documents = ask(server, "get", {"ids": ["01", "none"] * 20}, "large").ok()["documents"]
    assert documents == [{"id": "01", "key": MEGABYTE + "1", "n": 1}, None] * 20


def test_the_limit_on_a_response_is_exact(server):
    assert len(ids(search(server, "large", k=67))) == 67
    assert RESPONSE_LIMIT in search(server, "large", k=68).error(413, "limit")


def test_a_command_exports_large_documents_from_a_server(server, tmp_path):
    remote = Database(tmp_path, program=RELEASE)
    remote.path = server.url
    exported = remote.text("export", "--collection", "large", env={"TUTTI_TOKEN": server.token})
    assert [json.loads(line)["n"] for line in exported.splitlines()] == list(range(70))


def test_a_process_with_no_other_clients_may_read_more(loaded):
    def local_search(collection, **request):
        path = loaded.file("request.json", request | {"timeout_ms": 300_000})
        return loaded.json("search", "--collection", collection, "--request", path)

    hits = local_search("large", sort="key", k=ROWS)["hits"]
    assert [hit["document"]["n"] for hit in hits] == [*range(0, 70, 2), *range(1, 70, 2)]
    answer = local_search("default", k=0, aggregations=distinct(45))
    assert answer["aggregations"] == {f"a{i}": {"value": ROWS} for i in range(45)}


def test_a_long_text_to_analyze(server):
    body = json.dumps({"text": "a " * 16_000_000})
    assert RESPONSE_LIMIT in ask(server, "analyze", body).error(413, "limit")
    tokens = ask(server, "analyze", {"text": "a " * 70_000}).ok()["tokens"]
    assert (len(tokens), tokens[-1]) == (70_000, {"word": "a", "start": 139_998, "end": 139_999})


def test_the_longest_pages_at_once(server):
    replies = at_once(server, lambda: search(server, text="red", k=ROWS))
    assert {reply.status for reply in replies} == {200}
    documents = [hit["document"] for hit in replies[-1].ok()["hits"]]
    assert documents == [{k: v for k, v in row(i).items() if k != "v"} for i in range(ROWS)]


@pytest.mark.parametrize("more", [{}, {"vector": {"values": [1, 0]}, "depth": ROWS}])
def test_explanations_of_the_longest_page(server, more):
    reply = search(server, text="red", k=ROWS, explain=True, **more)
    assert RESPONSE_LIMIT in reply.error(413, "limit")
    more = more and more | {"depth": 3000}
    few, many = (search(server, text="red", k=k, explain=True, **more).ok() for k in (5, 3000))
    assert few["hits"] == many["hits"][:5]


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"collapse": "n"},
        {"text": "red", "highlight": "text", "share_cutoff": False},
        {"text": "red", "vector": {"values": [1, 0]}, "depth": ROWS},
        {"filter": {"field": "n", "op": "in", "value": list(range(250_000))}},
    ],
    ids=["plain", "collapsed", "highlighted", "fused", "filtered"],
)
def test_the_longest_sorted_page(server, more):
    reply = search(server, k=ROWS, sort="-n", select=[], **more)
    assert ids(reply) == [f"{i:06}" for i in reversed(range(ROWS))]


def distinct(count):
    return {f"a{i}": {"op": "distinct", "field": "n"} for i in range(count)}


def test_many_distinct_aggregations(server):
    for reply in at_once(server, lambda: search(server, k=0, aggregations=distinct(1000)), 2):
        assert "128 MiB" in reply.error(413, "limit")
    assert "128 MiB" in search(server, k=0, aggregations=distinct(45)).error(413, "limit")
    answer = search(server, k=0, aggregations=distinct(8)).ok()
    assert answer["aggregations"] == {f"a{i}": {"value": ROWS} for i in range(8)}


def test_aggregations_with_long_names_or_keys(server):
    counts = {f"{i:0256}": {"op": "count"} for i in range(3)}
    terms = {"op": "terms", "field": "n", "size": ROWS, "aggregations": counts}
    assert RESPONSE_LIMIT in search(server, k=0, aggregations={"a": terms}).error(413, "limit")
    keys = {"a": {"op": "terms", "field": "key"}}
    answer = search(server, "large", k=0, aggregations=keys).ok()["aggregations"]
    assert answer["a"]["buckets"] == [{"key": MEGABYTE + last, "count": 35} for last in "01"]


def test_long_values_to_sort_or_collapse_by(server):
    assert ids(search(server, "large", sort="-key", k=3, select=[])) == ["01", "03", "05"]
    assert ids(search(server, "large", collapse="key", k=ROWS, select=[])) == ["00", "01"]
    reply = search(server, "large", sort=["key"] * 32, k=1)
    assert "1048576 bytes" in reply.error(413, "limit")
    assert "335 bytes" in search(server, "large", sort="key", k=ROWS).error(413, "limit")


def test_prefixes_that_start_many_words(server):
    assert search(server, query="w*", count=True).ok()["total"] == ROWS
    assert search(server, query="w1*", count=True).ok()["total"] == 11111
    query = " ".join(f"w{i}*" for i in range(100, 160))
    assert search(server, query=query, k=0, count=True).ok()["total"] == 60 * 111


def test_the_memory_of_prefixes_is_limited(db, serve):  # noqa: F811
    db.ingest([{"id": i, "text": "red" if i else "blue"} for i in range(140_000)])
    small = serve()
    assert str(1 << 30) in search(small, query="r* " * 8000).error(413, "limit")
    assert search(small, query="r* " * 100, count=True).ok()["total"] == 139_999
    assert search(small, query="b* " * 8000, count=True).ok()["total"] == 1


def test_long_lists_in_a_request(server):
    assert "10000" in search(server, select=["n"] * 10_001).error(413, "limit")
    assert "1000000" in ask(server, "get", {"ids": [""] * 1_000_001}).error(413, "limit")


def test_long_titles_and_many_suggestions(db, serve):  # noqa: F811
    rows = [{"id": i, "title": f"red {i}"} for i in range(20_000)]
    db.ingest([*rows, {"id": "long", "title": "rose " * 20_000}], "--suggest", "title")
    many = db.json("suggest", "red", "-k", ROWS)["suggestions"]
    assert len(many) == 20_000
    assert many[:10] == db.json("suggest", "red")["suggestions"]
    for k in (10, ROWS):
        assert len(db.json("suggest", "rose", "-k", k)["suggestions"][0]["text"]) == 100_000
    assert "335 bytes" in ask(serve(), "suggest", {"prefix": "rose", "k": ROWS}).error(413, "limit")


def test_heavy_reads_on_a_fleet(tmp_path):
    """Large batches, summaries in parts and the heavy lane's messages all cross between nodes."""
    rows = [{"id": f"{i:0400}", "n": i} for i in range(12_000)]
    with Fleet(tmp_path) as fleet:
        fleet.launch("a", "b", "c")
        fleet["c"].load(rows)
        fleet.settle()
        answer = fleet["c"].search(k=len(rows), sort="-n", aggregations=distinct(150))
    assert [hit["document"] for hit in answer["hits"]] == rows[::-1]
    assert answer["aggregations"] == {f"a{i}": {"value": len(rows)} for i in range(150)}
