"""Input far past a limit is refused in little memory.

Sanitizers cannot run under a cap on memory, so this uses the release build, or TUTTI_RELEASE.
"""

import json
import resource
import subprocess

import pytest
from conftest import RELEASE, Database

DEEP = 1_000_000


def refusal(db, command, *arguments, stdin=subprocess.DEVNULL, mebibytes=512):
    done = subprocess.run(
        [RELEASE, command, db.path, *arguments, "--json", "--threads", "2"],
        stdin=stdin,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (mebibytes << 20,) * 2),
        timeout=120,
    )
    assert done.returncode == 2, done.stderr
    error = json.loads(done.stdout or done.stderr)["error"]
    assert error["code"] == "limit", error
    return error["message"].replace(",", "")


@pytest.fixture(scope="module")
def loaded(tmp_path_factory):
    db = Database(tmp_path_factory.mktemp("limits"))
    rows = [
        {"id": i, "text": "red", "n": i, "many": list(range(i * 1000, i * 1000 + 1000))}
        for i in range(8)
    ]
    db.ingest(rows, schema={"fields": {"many": {"type": "int"}}})
    return db


def nested_terms(depth, size):
    terms = {"op": "terms", "field": "many", "size": size}
    return {"a": terms | ({"aggregations": nested_terms(depth - 1, size)} if depth > 1 else {})}


REQUESTS = {
    "json nesting": (lambda: '{"filter":' + '{"not":' * DEEP, "128"),
    "filter brackets": (lambda: {"filter": "(" * DEEP + "n = 1" + ")" * DEEP}, "128"),
    "filter negations": (lambda: {"filter": "NOT " * DEEP + "n = 1"}, "128"),
    "filter clauses": (lambda: {"filter": " OR ".join(f"n>{i}" for i in range(DEEP))}, "10000"),
    "query brackets": (lambda: {"query": "(" * DEEP + "red" + ")" * DEEP}, "128"),
    "query clauses": (lambda: {"query": " ".join(f"w{i}" for i in range(DEEP))}, "8192"),
    "phrase words": (lambda: {"query": '"' + "a " * 10 * DEEP + '"'}, "8192"),
    "text words": (lambda: {"text": " ".join(f"w{i}" for i in range(DEEP))}, "8192"),
    "buckets": (lambda: {"filter": "n < 2", "aggregations": nested_terms(2, 2000)}, "1000000"),
    "aggregation nesting": (lambda: {"aggregations": nested_terms(50, 1)}, "8"),
    "k": (lambda: {"k": 10**12}, "100000"),
}


@pytest.mark.parametrize("name", REQUESTS)
def test_a_request(loaded, name):
    make, limit = REQUESTS[name]
    assert limit in refusal(loaded, "search", "--request", loaded.file("request.json", make()))


@pytest.mark.slow
def test_aggregations_stop_at_their_own_limit_on_memory(loaded):
    """Eight billion buckets, though only three would be shown."""
    request = loaded.file(
        "request.json", {"aggregations": nested_terms(3, 1), "timeout_ms": 100_000}
    )
    assert "384 MiB" in refusal(loaded, "search", "--request", request, mebibytes=1024)


@pytest.mark.parametrize("opening", ["[", '{"a":'])
def test_the_nesting_of_a_document(db, opening):
    assert "128" in refusal(db, "ingest", db.file("deep.jsonl", '{"a":' + opening * DEEP))


@pytest.mark.parametrize(
    ("arguments", "start", "filler"),
    [
        (["ingest", "-"], '{"text": "', "x"),
        (["ingest", "-"], '[{"list": [', "1,"),
        (["ingest", "-"], "id,text\n1,", "x"),
        (["ingest", "-"], 'id,text\n1,"', "x\n"),
        (["ingest", "-"], "id,text\n1,", ","),
        (["search", "--request", "-"], '{"text": "', "x"),
    ],
)
def test_input_that_never_ends(loaded, arguments, start, filler):
    script = 'printf %s "$1"; while printf %s "$2"; do :; done'
    endless = ["sh", "-c", script, "sh", start, filler * 30_000]
    with subprocess.Popen(endless, stdout=subprocess.PIPE) as writer:
        assert str(32 << 20) in refusal(loaded, *arguments, stdin=writer.stdout)
