"""Fleets of real processes give one process's answers, whatever happens to their nodes."""

import itertools
import json
import random
import re
import shutil
import signal
from contextlib import ExitStack, suppress

import pytest
from conftest import Database, lines
from fleet_fixture import COLLECTION, Fleet, Forwarder, eventually, steadily
from manifests import newest_collections
from ports import free_ports
from services import BUCKET, Minio, isolate

SCHEMA = {
    "fields": {
        "body": {"type": "text", "positions": True},
        "kind": {"type": "keyword"},
        "year": {"type": "int"},
        "v": {"type": "vector", "dimensions": 16, "metric": "cosine"},
    }
}
DICE = random.Random(6)
WORDS = [f"w{rank}" for rank in range(1, 300)]


def vector():
    return [round(DICE.gauss(0, 1), 3) for _ in range(16)]


DOCUMENTS = [
    {
        "id": f"d{number}",
        "body": " ".join(DICE.choices(WORDS, [1 / r for r in range(1, 300)], k=5 + number % 30)),
        "kind": f"k{number % 7}",
        "year": 1900 + DICE.randrange(120),
        "v": vector(),
    }
    for number in range(3000)
]
REQUESTS = [
    {"text": "w1 w7 w150", "count": True},
    {"query": '"w1 w2" -w9 w28*', "k": 25, "explain": True},
    {"vector": {"values": vector()}, "k": 50},
    {"vector": {"like": "d17"}, "filter": "year >= 1990"},
    {"text": "w3 w40", "vector": {"values": vector()}, "highlight": ["body"]},
    {"text": "w5", "sort": ["-year"], "collapse": "kind"},
    {"k": 0, "aggregations": {"n": {"op": "terms", "field": "kind"}}},
    {"text": "w2", "aggregations": {"mean": {"op": "mean", "field": "year"}}},
]


def essence(response):
    return {key: response.get(key) for key in ("hits", "total", "aggregations", "exact")}


@pytest.fixture(scope="module")
def expected(tmp_path_factory):
    """What one process answers, from one shard."""
    db = Database(tmp_path_factory.mktemp("alone"))
    db.ingest(DOCUMENTS, schema=SCHEMA)
    answers = [essence(response) for response in db.search_all(REQUESTS)]
    assert all(answer["hits"] or answer["aggregations"] for answer in answers)
    return answers


@pytest.fixture
def fleet(tmp_path):
    with Fleet(tmp_path) as fleet:
        yield fleet


def fill(fleet):
    fleet.members[-1].ask("PUT", COLLECTION, SCHEMA)
    fleet.members[-1].load(DOCUMENTS)
    fleet.settle()


@pytest.fixture
def trio(fleet):
    fleet.launch("a", "b", "c")
    fill(fleet)
    return fleet


def checker(node, expected):
    """A step that puts the next request to the node, and checks the answer."""
    cases = itertools.cycle(zip(REQUESTS, expected, strict=True))

    def check():
        request, answer = next(cases)
        assert essence(node.search(**request)) == answer

    return check


def check_all(node, expected):
    assert [essence(node.search(**request)) for request in REQUESTS] == expected


def shards_by_node(node):
    return {name: it["shards"].get("default", []) for name, it in node.sees().items()}


def counts_by_node(node):
    return {name: len(shards) for name, shards in shards_by_node(node).items()}


def test_three_nodes_equal_one_process(trio, expected):
    for node in trio:
        check_all(node, expected)
    placed = shards_by_node(trio["b"])
    assert sorted(itertools.chain(*placed.values())) == sorted(2 * list(range(12)))
    assert counts_by_node(trio["b"]) == {"a": 8, "b": 8, "c": 8}
    for node in trio:
        node.stop()


def test_mirrors_get_the_deletions_in_files_and_in_the_manifest(trio, expected):
    trio["a"].write(upsert=DOCUMENTS[:500])
    trio["a"].write(upsert=DOCUMENTS[500:505])
    trio.settle()
    assert any(path.suffix == ".del" for path in trio["b"].segments())
    trio["a"].kill()
    eventually(lambda: trio["b"].sees()["a"]["state"] == "down")
    check_all(trio["b"], expected)


def test_status_shows_nodes_and_copies(trio):
    placed = shards_by_node(trio["a"])
    trio["c"].kill()
    eventually(lambda: "c is down: " in trio["b"].log.read_text().split("c is ready")[-1])
    table = trio.text("status", trio["b"].url)
    assert re.search(r"^node +state +version +lag +weight +shards +cause$", table, re.M)
    assert re.search(r"^a +ready +\d+ +0 +1 +8$", table, re.M)
    assert re.search(r"^c +down +\d+ +\d+ +1 +8 +node c", table, re.M)
    for shard in range(12):
        copies = ", ".join(name for name in "abc" if shard in placed[name])
        row = rf"^ +{shard} .*\d  {re.escape(copies.replace('c', 'c (down)'))}$"
        assert re.search(row, table, re.M)


def test_weights_and_roles(fleet, expected):
    fleet.launch("a,role=ingest", "b,weight=3,role=serve", "c", copies=1)
    fill(fleet)
    assert counts_by_node(fleet["a"]) == {"a": 0, "b": 6, "c": 2}
    check_all(fleet["a"], expected)


@pytest.mark.parametrize("harm", ["kill", "freeze"])
def test_losing_any_one_node_fails_no_query(trio, expected, harm):
    for victim in trio:
        others = [node for node in trio if node is not victim]
        with steadily(*(checker(node, expected) for node in 2 * others)) as go_on:
            go_on(10)
            getattr(victim, harm)()
            eventually(lambda: others[0].sees()[victim.name]["state"] == "down")  # noqa: B023
            go_on(10)
            victim.start() if harm == "kill" else victim.thaw()
            trio.settle()
            go_on(10)
        check_all(victim, expected)


@pytest.mark.parametrize(("harm", "cause"), [("kill", ": .+"), ("freeze", " did not answer in")])
def test_with_no_copy_left_the_error_names_shard_node_and_cause(fleet, harm, cause):
    fleet.launch("a", "b", "pi-2", copies=1)
    fill(fleet)
    lost = shards_by_node(fleet["a"])["pi-2"]
    getattr(fleet["pi-2"], harm)()
    error = fleet["b"].refusal(text="w1")
    assert error["code"] == "unavailable"
    named = re.search(rf"shard (\d+) .*node pi-2{cause}", error["message"])
    assert named and int(named[1]) in lost, error


def test_hits_are_the_same_without_broadcasts(fleet, expected):
    fleet.init("a", "b", "c")
    with ExitStack() as stack:
        blocked = []
        for node in fleet:
            node.listen_port = free_ports()
            node.configure("listen_port", node.listen_port)
            blocked.append(stack.enter_context(Forwarder(node.port + 2, None)))
            for lane in (1, 3, 4):
                stack.enter_context(Forwarder(node.port + lane, node.listen_port + lane))
        fleet.start()
        fill(fleet)
        for node in fleet:
            check_all(node, expected)
        assert all(forwarder.connections for forwarder in blocked)


def test_a_write_is_seen_by_the_next_search_on_any_node(trio):
    for number, (writer, reader) in enumerate(3 * list(itertools.product(trio, trio))):
        version = writer.write(upsert=[{"id": "note", "body": f"n{number}"}])["version"]
        response = reader.search(text=f"n{number}")
        assert [hit["id"] for hit in response["hits"]] == ["note"]
        assert response["version"] >= version


def test_a_node_that_is_cut_off_refuses_unless_stale_answers_will_do(fleet, expected):
    fleet.launch("a", "b", "c", copies=3)
    fill(fleet)
    fleet["a"].freeze()
    fleet["b"].freeze()
    error = fleet["c"].refusal(**REQUESTS[0])
    assert error["code"] == "unavailable" and "allow_stale" in error["message"]
    assert essence(fleet["c"].search(**REQUESTS[0], allow_stale=True)) == expected[0]
    status = fleet.run("status", fleet["c"].url)
    assert status.returncode == 1 and re.search(r"^a +down .* did not answer", status.stdout, re.M)


def test_reads_outlive_the_node_with_the_store(trio, expected):
    trio["a"].kill()
    check_all(trio["b"], expected)
    error = trio["c"].refusal("write", delete=["d1"])
    assert error["code"] == "unavailable" and "node a" in error["message"]
    trio["c"].kill()
    trio["c"].start()
    eventually(lambda: trio["c"].is_listening() and trio["c"].sees().get("b", {}).get("version"))
    check_all(trio["c"], expected)


@pytest.mark.slow
def test_on_an_object_store_another_node_takes_over_writes(tmp_path, monkeypatch, expected):
    isolate(monkeypatch, tmp_path)
    with Minio(tmp_path).running() as minio:
        env = minio.settings(minio.port) | {"TUTTI_LEASE_MS": "1000"}
        with Fleet(tmp_path, f"s3://{BUCKET}/db", env) as fleet:
            fleet.launch("a", "b", "c,role=serve")
            fill(fleet)
            assert all(any((node.folder / "cache").rglob("*")) for node in fleet)
            for victim, survivor in ("ab", "ba"):
                fleet[victim].kill()
                eventually(lambda: fleet["c"].sees()[victim]["state"] == "down")  # noqa: B023
                check_all(fleet["c"], expected)
                assert fleet["c"].write(upsert=[{"id": "x", "body": "fresh"}])["added"] == 1
                assert fleet[survivor].search(text="fresh")["hits"]
                assert fleet["c"].write(delete=["x"])["deleted"] == 1
                fleet[victim].start()
                fleet.settle()


def test_a_store_may_hold_a_database_already(fleet, expected):
    schema = fleet.folder / "schema.json"
    schema.write_text(json.dumps(SCHEMA))
    fleet.text(
        "ingest", fleet.store, "-", "--schema", schema, "--shards", 5, stdin=lines(DOCUMENTS)
    )
    fleet.launch("a", "b")
    check_all(fleet["b"], expected)


def uuid_of(store):
    return json.loads(max((store / "_versions").iterdir()).read_text())["uuid"]


def wipe(fleet):
    fleet["a"].kill()
    shutil.rmtree(fleet.store)


def recover(fleet, name="a"):
    return fleet.run("fleet", "recover", fleet[name].folder, "--json")


def test_recovery_loses_no_acknowledged_write(trio):
    uuid, numbers, acknowledged = uuid_of(trio.store), itertools.count(), {}

    def write():
        name = f"new{next(numbers)}"
        body = {"upsert": [{"id": name, "kind": "new"}]}
        status, outcome = trio["b"].request("POST", f"{COLLECTION}/write", body)
        if status == 200:
            acknowledged[name] = outcome["version"]

    for _ in range(3):
        with steadily(write, write, write) as go_on:
            go_on(10)
            trio["a"].kill()
        highest = int(max((trio.store / "_versions").iterdir()).stem)
        wipe(trio)
        done = recover(trio)
        assert done.returncode == 0, done.stderr
        report = json.loads(done.stdout)
        assert report["from_version"] >= max(acknowledged.values()) and report["version"] > highest
        assert report["uuid"] == uuid_of(trio.store) == uuid
        trio.text("verify", trio.store)
        trio["a"].start()
        trio.settle()
        for node in trio:
            hits = node.search(filter="kind = 'new'", k=10000, select=[])["hits"]
            assert {hit["id"] for hit in hits} >= set(acknowledged)
            assert node.search(filter="EXISTS year", count=True)["total"] == len(DOCUMENTS)
    assert len(acknowledged) >= 90


def test_a_wiped_node_takes_no_write_until_it_is_recovered(trio, expected):
    wipe(trio)
    trio["a"].start()
    eventually(trio["a"].is_listening)
    assert trio["a"].request("PUT", COLLECTION, SCHEMA)[0] != 200
    eventually(lambda: "fleet recover" in trio["b"].sees()["a"].get("cause", ""))
    check_all(trio["b"], expected)
    assert "in use by process" in recover(trio).stderr
    trio["a"].stop()
    done = recover(trio)
    assert done.returncode == 0, done.stderr
    trio["a"].start()
    trio.settle()
    check_all(trio["a"], expected)


def test_recovery_names_what_is_missing_and_spares_an_intact_store(trio):
    trio["a"].stop()
    before = {path: path.read_bytes() for path in trio.store.rglob("*") if path.is_file()}
    assert "is left as it is" in recover(trio).stderr
    assert before == {path: path.read_bytes() for path in trio.store.rglob("*") if path.is_file()}
    assert "the store is on node a" in recover(trio, "b").stderr

    wipe(trio)
    trio["c"].stop()
    assert "c cannot be asked" in recover(trio).stderr
    trio["c"].start()
    eventually(lambda: trio["c"].is_listening() and trio["c"].sees().get("b", {}).get("version"))

    theirs = {path.name for path in trio["c"].segments()}
    only_copy = next(path for path in trio["b"].segments() if path.name not in theirs)
    whole = only_copy.read_bytes()
    only_copy.write_bytes(damaged(whole))
    done = recover(trio)
    assert done.returncode == 1 and only_copy.name in done.stderr and "shard" in done.stderr
    assert not any(trio.store.glob("_versions/*"))
    only_copy.write_bytes(whole)
    assert recover(trio).returncode == 0


def damaged(whole):
    """The file with every byte of its middle half wrong."""
    start, end = len(whole) // 4, 3 * len(whole) // 4
    return whole[:start] + bytes(byte ^ 0x55 for byte in whole[start:end]) + whole[end:]


def test_a_damaged_mirror_file_is_fetched_afresh(trio, expected):
    trio["b"].stop()
    wholes = {path: path.read_bytes() for path in trio["b"].segments()}
    cut, *rest = wholes
    cut.write_bytes(wholes[cut][:100])
    for path in rest:
        path.write_bytes(damaged(wholes[path]))
    trio["b"].start()
    trio.settle()

    def is_mended():
        check_all(trio["b"], expected)
        with suppress(FileNotFoundError):
            return all(path.read_bytes() == whole for path, whole in wholes.items())

    eventually(is_mended)
    trio["a"].kill()
    check_all(trio["c"], expected)


def test_nodes_join_and_leave_under_queries_and_writes(trio, expected):
    numbers, others = itertools.count(), "/v1/collections/others"
    trio["a"].ask("PUT", others, {"fields": {}})

    def write():
        trio["a"].ask("POST", f"{others}/write", {"upsert": [{"id": str(next(numbers))}]})

    with steadily(write, checker(trio["a"], expected), checker(trio["c"], expected)) as go_on:
        go_on(10)
        trio.init("a", "b", "c", "d")
        trio["d"].start()
        trio.reload("a", "b", "c")
        eventually(lambda: counts_by_node(trio["c"]) == dict.fromkeys("abcd", 6))
        go_on(10)
        trio.init("a", "c", "d")
        trio.reload("a", "c", "d")
        trio["b"].stop()
        eventually(lambda: counts_by_node(trio["c"]) == dict.fromkeys("acd", 8))
        go_on(10)
    trio.settle()
    check_all(trio["d"], expected)
    assert trio["d"].ask("POST", f"{others}/search", {"count": True})["total"] == next(numbers)

    held = trio["d"].sees()["d"]["shards"]
    names = [
        segment["file"]["name"]
        for collection in newest_collections(trio["d"].folder / "mirror").values()
        for shard in held[collection["name"]]
        for segment in collection["shards"][shard].get("segments", [])
    ]
    assert len(names) > 8
    for name in names:
        assert (trio["d"].folder / "mirror" / name).read_bytes() == (trio.store / name).read_bytes()


def test_with_one_copy_a_node_is_drained_and_then_removed(fleet, expected):
    fleet.launch("a", "b", "c", copies=1)
    fill(fleet)
    with steadily(checker(fleet["a"], expected), checker(fleet["b"], expected)) as go_on:
        fleet.init("a", "b", "c,weight=0", copies=1)
        fleet.reload("c", "b", "a")
        eventually(lambda: counts_by_node(fleet["a"]) == {"a": 6, "b": 6, "c": 0})
        fleet.init("a", "b", copies=1)
        fleet.reload("a", "b")
        fleet["c"].stop()
        go_on(10)


def test_a_new_collection_has_shards_for_the_members_since_the_reload(fleet):
    fleet.launch("a", "b", copies=1)
    fleet.init("a", "b,weight=0", copies=1)
    fleet.reload("a", "b")
    fleet["a"].ask("POST", "/v1/collections/written/write", {"upsert": [{"id": "x"}]})
    fleet["a"].ask("POST", "/v1/collections/loaded/documents", [{"id": "x"}])
    collections = fleet["a"].ask("GET", "/v1/collections")["collections"]
    assert {it["name"]: it["shards"] for it in collections} == {"loaded": 4, "written": 4}


def test_another_fingerprint_is_turned_away_by_name(trio, expected):
    trio["c"].stop()
    trio["c"].start(TUTTI_FINGERPRINT_SALT="another build")
    eventually(lambda: re.search("node c.* fingerprint", trio["a"].sees()["c"].get("cause", "")))
    check_all(trio["a"], expected)
    asked = {shard["node"] for shard in trio["b"].search(text="w1")["stats"]["shards"]}
    assert asked == {"a", "b"}
    eventually(trio["c"].is_listening)
    assert "fingerprint" in trio["c"].refusal(text="w1")["message"]


def test_a_bad_configuration_does_a_running_node_no_harm(trio, expected):
    node = trio["b"]
    path = node.folder / "node.yaml"
    sound = path.read_text()
    path.write_text(sound + "colour: red\n")
    line = len(sound.splitlines()) + 1
    assert f"line {line}: " in trio.run("fleet", "reload", node.folder).stderr
    node.process.send_signal(signal.SIGHUP)
    eventually(lambda: f"line {line}: " in node.log.read_text())

    path.write_text(sound)
    node.configure("listen_port", free_ports())
    done = trio.run("fleet", "reload", node.folder)
    assert done.returncode == 2 and "port takes a restart" in done.stderr

    path.write_text(sound)
    done = trio.run("node", node.folder)
    assert done.returncode == 1 and f"in use by process {node.process.pid}" in done.stderr
    trio.reload("b")
    check_all(node, expected)
