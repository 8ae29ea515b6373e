"""Commands against a server on loopback, and uploads by a plain HTTP client."""

import contextlib
import http.client
import http.server
import json
import os
import random
import re
import select
import socket
import struct
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from conftest import PROGRAM, Database, lines
from fleet_fixture import Fleet

TOKEN = "a-token-for-these-tests-0123456789abcdef"
BODY_BYTES = 16384
WORDS = ["whale", "ship", "sea", "harpoon", "captain", "storm", "island", "café"]


class Remote(Database):
    def __init__(self, folder, url):
        super().__init__(folder)
        self.path = url

    def run(self, *arguments, env=None, **options):
        return super().run(*arguments, env={"TUTTI_TOKEN": TOKEN} | (env or {}), **options)

    def call(self, method, path, body=None, collection="default", **headers):
        body = body if isinstance(body, str | None) else json.dumps(body)
        headers = {name.replace("_", "-"): value for name, value in headers.items()}
        with contextlib.closing(http.client.HTTPConnection(self.path.split("//")[1])) as connection:
            connection.request(
                method,
                f"/v1/collections/{collection}/{path}",
                body and body.encode(),
                {"Authorization": f"Bearer {TOKEN}"} | headers,
            )
            response = connection.getresponse()
            return response.status, json.load(response)

    def upload(self, parts):
        path = "uploads/" + self.call("POST", "uploads")[1]["upload"]
        for number, content in parts.items():
            assert self.call("PUT", f"{path}/{number}", content)[0] == 200
        return path

    def exported(self):
        return [json.loads(line) for line in self.text("export").splitlines()]


@contextlib.contextmanager
def serving(folder, *options):
    argv = [PROGRAM, "serve", folder / "served", "--listen", "127.0.0.1:0", "--threads", "2"]
    argv += ["--max-body", str(BODY_BYTES), *options]
    env = os.environ | {"TUTTI_TOKEN": TOKEN}
    with subprocess.Popen(argv, stdout=subprocess.PIPE, text=True, env=env) as process:
        try:
            yield Remote(folder, process.stdout.readline().strip().rstrip("/"))
        finally:
            process.terminate()
    assert process.returncode == 0


@pytest.fixture
def server(tmp_path):
    with serving(tmp_path) as remote:
        yield remote


def books(count):
    chance = random.Random(count)
    return [
        {
            "id": f"b{number}",
            "title": " ".join(chance.choices(WORDS, k=6)),
            "year": 1800 + number % 200,
            "fee": chance.random(),
        }
        for number in range(count)
    ]


def write_vectors(path, count):
    chance = random.Random(count)
    rows = ([chance.gauss(0, 3000) for _ in range(8)] for _ in range(count))
    path.write_bytes(b"".join(struct.pack("<i8f", 8, *row) for row in rows))


def timeless(done):
    """Without times, progress, and cursors, which name their store."""
    output = re.sub(r'"next":"[^"]+"|in [\d.]+ ms|"stats":.*', "", done.stdout)
    errors = re.sub(
        r"(?m)^(reading|uploading|checking|embedding|indexing|training) .*\n", "", done.stderr
    )
    return done.returncode, output, errors


def test_each_command_prints_what_it_does_locally(db, server):
    db.file("books.jsonl", lines(books(600)))
    db.file("more.csv", "id;title;year;sold\nc1;sea;1999;1\nc2;ship;2001;2\nc3;x;2002;#N/A\n")
    db.file("bad.csv", "id,year\nd1,1999\nd2,2000,soon\n")
    db.file("twice.jsonl", lines([{"key": 1, "n": 1}, {"key": 1, "n": 2}]))
    db.file("empty.jsonl", "")
    db.file("deep.jsonl", '{"id": "deep", "a": ' + "[" * 127 + "1" + "]" * 127 + "}")
    db.file("schema.json", {"fields": {"v": {"type": "vector", "dimensions": 8, "metric": "dot"}}})
    db.file("queries.jsonl", lines([{"_id": "q1", "text": "whale"}, {"_id": "q2"}]))
    db.file("searches", lines([{"text": w, "k": 3} for w in WORDS * 3] + [{"txet": 1}, 5]) + "{\n")
    writes = [{"upsert": [{"id": "w", "year": 1}]}, {"patch": [{"id": "none"}]}, {"nothing": 1}]
    db.file("writes", lines(writes))
    (db.folder / "latin.csv").write_bytes("id,title\nl1,café\n".encode("latin-1"))
    write_vectors(db.folder / "books.fvecs", 600)
    write_vectors(db.folder / "queries.fvecs", 2)
    steps = [
        (0, "ingest books.jsonl --vectors v=books.fvecs --schema schema.json --shards 2"),
        (0, "ingest more.csv empty.jsonl"),
        (2, "ingest more.csv bad.csv"),
        (2, "ingest absent.csv"),
        (2, "ingest more.csv --vectors v=queries.fvecs"),
        (2, "ingest latin.csv"),
        (0, "ingest latin.csv --encoding latin1 --json"),
        (2, "ingest twice.jsonl --id key --collection other"),
        (0, "ingest twice.jsonl --id key --collection other --keep-last"),
        (0, "ingest deep.jsonl --id id --collection other --replace"),
        (0, "export --collection other"),
        (0, "search whale ship --explain"),
        (0, "search --like b7 --explain"),
        (0, "search sea --like b7 --filter year<1900 --json"),
        (2, "search --filter yaer<1900"),
        (2, "search whale --collection absent"),
        (2, "search whale --collection a/b"),
        (2, "search --requests searches --parallel 8"),
        (0, "search --queries queries.jsonl --query-vectors queries.fvecs --trec"),
        (0, "get b1 c2"),
        (2, "get b1 absent"),
        (0, "analyze Whaling --field title"),
        (0, "delete b1 absent"),
        (0, "delete absent"),
        (2, "write --requests writes"),
        (0, "export --filter year>1900"),
        (0, "status"),
        (0, "rebuild"),
        (0, "alter --cancel"),
        (0, "compact"),
        (0, "reshard --shards 3"),
        (0, "verify --answers"),
        (0, "verify --collection other --json"),
        (0, "cleanup"),
        (0, "delete --where year=1805"),
    ]
    for status, step in steps:
        local = timeless(db.run(*step.split()))
        assert local[0] == status, (step, local)
        assert timeless(server.run(*step.split())) == local, step


def test_parallel_writes_keep_their_order(server):
    writes = [{"upsert": [{"id": "a", "n": number}]} for number in range(20)]
    server.text("write", "--requests", "-", "--parallel", 20, stdin=lines(writes))
    assert server.exported() == [{"id": "a", "n": 19}]


def test_an_ingest_far_past_the_body_limit_is_all_or_nothing(server):
    text = lines(books(20000))
    assert len(text) > 100 * BODY_BYTES
    server.ingest([{"id": "first", "year": 1}])
    message = server.refuses("ingest", "-", stdin=text + '{"id": "last", "year": soon}\n')
    assert message.startswith("standard input line 20001"), message
    assert server.exported() == [{"id": "first", "year": 1}]
    assert server.json("ingest", "-", stdin=text)["added"] == 20000
    assert server.exported()[:-1] == sorted(books(20000), key=lambda book: book["id"])


def test_damage_is_reported_as_it_is_locally(server):
    server.ingest(books(50))
    (segment,) = (server.folder / "served").rglob("*.seg")
    content = bytearray(segment.read_bytes())
    content[len(content) // 2] ^= 1
    segment.chmod(0o600)
    segment.write_bytes(content)
    remote = timeless(server.run("verify"))
    assert remote[0] == 1 and "1 damaged" in remote[1]
    assert remote == timeless(Database(server.folder, "served").run("verify"))


def test_loads_take_each_format_and_come_together(server):
    def load(number):
        body, kind = [
            (json.dumps([{"id": number, "n": 1}]), "application/json"),
            (lines([{"id": number, "n": 1}]), "application/x-ndjson"),
            (f"id,n\n{number},1\n", "text/csv"),
        ][number % 3]
        return server.call("POST", "documents", body, Content_Type=kind)

    assert load(0)[1]["inferred"] == [{"field": "n", "type": "int", "widened": False}]
    with ThreadPoolExecutor(8) as pool:
        assert [answer["added"] for _, answer in pool.map(load, range(1, 25))] == [1] * 24
    assert server.call("POST", "documents", "no JSON", Content_Type="application/json")[0] == 400
    assert server.json("status")["documents"] == 25


def test_whole_parts_are_read_in_order_and_committed_once(server):
    upload = server.upload({3: "id,n\na,3\nc,3\n", 1: '[{"id": "a", "n": 1}]'})

    def refusal(options):
        status, answer = server.call("POST", f"{upload}/commit", options)
        return status, answer["error"]["message"]

    assert refusal(None) == (400, "part 2 of the upload is missing")
    server.call("PUT", f"{upload}/2", '{"id": "b"}\n{"id": ')
    assert refusal(None)[1].startswith("part 2 line 2")
    server.call("PUT", f"{upload}/2", '{"id": "b", "n": 2}')
    assert refusal({"parts": 4}) == (400, "part 4 of the upload is missing")
    assert "does not count" in refusal({"parts": 2})[1]
    assert refusal({"keep_last": True, "if_version": 9})[0] == 409
    assert server.call("POST", f"{upload}/commit", collection="other")[0] == 404

    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(
            lambda _: server.call("POST", f"{upload}/commit", {"keep_last": True}), range(3)
        )
    assert first[1]["added"] == 3 and others == [first, first]
    assert [document["n"] for document in server.exported()] == [3, 2, 3]
    server.text("delete", "a")
    assert server.call("POST", f"{upload}/commit", {"keep_last": True}) == first
    assert len(server.exported()) == 2
    assert refusal({"replace": True})[0] == 409
    assert server.call("PUT", f"{upload}/4", "{}")[0] == 409


def test_pieces_make_named_files_and_a_key_covers_two_uploads(server):
    options = {"files": [{"name": "../escaped.csv", "parts": 2}]}
    answers = [
        server.call("POST", f"{upload}/commit", options, Idempotency_Key="k")
        for upload in [server.upload({0: "id,n\na,1", 1: "2\nb,3\n"}) for _ in range(2)]
    ]
    assert [(answer["version"], answer["added"]) for _, answer in answers] == [(1, 2), (1, 2)]
    assert server.exported() == [{"id": "a", "n": 12}, {"id": "b", "n": 3}]
    assert not list(server.folder.parent.rglob("escaped.csv"))


def test_uploads_are_limited_and_leave_no_files(server):
    before = set(server.folder.rglob("*"))
    uploads = [server.upload({1: "{}"}) for _ in range(256)]
    assert set(server.folder.rglob("*")) == before
    assert server.call("POST", "uploads")[0] == 429
    assert server.call("PUT", f"{uploads[0]}/100001", "{}")[0] == 413
    assert server.call("DELETE", uploads[0])[0] == 200
    assert server.call("POST", f"{uploads[0]}/commit")[0] == 404
    assert server.call("POST", "uploads")[0] == 200


def test_a_fleet_ingests_through_any_node_into_four_shards_for_each(tmp_path):
    with Fleet(tmp_path, program=PROGRAM) as fleet:
        fleet.launch("a", "b")
        done = fleet.run("ingest", fleet["b"].url, "-", stdin=lines(books(300)))
        assert done.returncode == 0, done.stderr
        fleet["b"].ask("POST", "/v1/collections/other/write", {"upsert": books(1)})
        for name, documents in [("default", 300), ("other", 1)]:
            status = json.loads(
                fleet.run("status", fleet["a"].url, "--collection", name, "--json").stdout
            )
            assert (status["documents"], status["shards"]) == (documents, 8)


def test_tokens(server):
    server.ingest(books(3))
    for wrong in ["wrong", ""]:
        server.refuses("status", code="unauthorized", status=1, env={"TUTTI_TOKEN": wrong})

    def token(action, *arguments):
        argv = [PROGRAM, "token", action, server.path, *arguments, "--json"]
        return json.loads(subprocess.check_output(argv, env=os.environ | {"TUTTI_TOKEN": TOKEN}))

    made = token("create", "--read-only")
    reader = {"TUTTI_TOKEN": made["token"]}
    assert [grant["id"] for grant in token("list")["tokens"]] == [made["id"]]
    assert len(server.text("export", env=reader).splitlines()) == 3
    server.refuses("ingest", "-", stdin="{}", code="forbidden", status=1, env=reader)
    token("revoke", made["id"])
    server.refuses("status", code="unauthorized", status=1, env=reader)


def test_tls_trusts_only_the_named_authority(tmp_path):
    for name in ["own", "other"]:
        command = (
            "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test "
            f"-addext subjectAltName=IP:127.0.0.1 -keyout {name}.key -out {name}.pem"
        )
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)
    tls = ["--tls-cert", tmp_path / "own.pem", "--tls-key", tmp_path / "own.key"]
    with serving(tmp_path, *tls) as server:
        added = server.json("ingest", "-", stdin=lines(books(500)), env={"TUTTI_CA": "own.pem"})
        assert added["added"] == 500
        for authority in ["other.pem", ""]:
            message = server.refuses("status", code="io", status=1, env={"TUTTI_CA": authority})
            assert "certificate" in message


@pytest.fixture
def untouched_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield listener.getsockname()[1]
        assert not select.select([listener], [], [], 0)[0], "a connection was made"


# Each of these would reach the test's own listener, were it not refused.
@pytest.mark.parametrize("host", ["0.0.0.0", "[::ffff:0.0.0.0]", "127.0.0.1@0.0.0.0"])
def test_plain_http_off_loopback_is_refused_before_connecting(tmp_path, untouched_port, host):
    assert "https://" in Remote(tmp_path, f"http://{host}:{untouched_port}").refuses("status")


def test_copy_is_refused_with_the_remedy(db, untouched_port):
    url = f"http://127.0.0.1:{untouched_port}"
    assert "tutti export" in db.refuses("copy", url)
    assert "tutti export" in Remote(db.folder, url).refuses("copy", "backup")


@contextlib.contextmanager
def scripted(folder, *replies):
    """A server that gives these raw replies in turn, and then the last one again."""

    class Handler(http.server.BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            asked.append(self.rfile.read(int(self.headers.get("Content-Length", 0))))
            turn = min(len(asked), len(replies)) - 1
            self.wfile.write(replies[turn])
            self.close_connection = not replies[turn].endswith(b"}")

        def do_GET(self):
            self.do_POST()

    asked = []
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        threading.Thread(target=mock.serve_forever, args=[0.01]).start()
        try:
            yield Remote(folder, f"http://127.0.0.1:{mock.server_port}"), asked
        finally:
            mock.shutdown()


def reply(body, status=200, header="Server: mock"):
    body = body if isinstance(body, str) else json.dumps(body)
    return f"HTTP/1.1 {status} X\r\n{header}\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()


OUTCOME = reply({"version": 1, "added": 0, "replaced": 0, "deleted": 1})
BUSY = reply({"error": {"code": "overloaded", "message": "busy"}}, 429)
FOUND = reply({"documents": [{"id": "a"}], "version": 1})
PAGE = {"hits": [{"id": "a", "score": 1.0}], "version": 1, "stats": {"took_ms": 1.0}}


@pytest.mark.parametrize(
    ("command", "answer", "code"),
    [
        ("search a", reply("<html>"), "mismatch"),
        ("search a", reply(PAGE | {"hits": [{"id": 1, "score": 1.0}]}), "mismatch"),
        ("search a", reply(PAGE | {"stats": None}), "mismatch"),
        ("export", reply(PAGE), "mismatch"),
        ("get a b", FOUND, "mismatch"),
        ("get a", FOUND[:-5], "unavailable"),
        ("get a", reply("Bad Gateway", 502), "unavailable"),
        ("get a", reply({"documents": [5], "version": 1}), "mismatch"),
        ("suggest a", reply({"version": 1}), "mismatch"),
        ("delete a", reply({}), "incomplete"),
        *[
            (command, reply({}), "mismatch")
            for command in ["status", "analyze a", "compact", "cleanup", "verify", "ingest -"]
        ],
    ],
)
def test_a_strange_answer_is_an_error(tmp_path, command, answer, code):
    with scripted(tmp_path, answer) as (remote, _):
        remote.refuses(*command.split(), code=code, status=1)


def test_the_token_follows_no_proxy_or_redirect(tmp_path, untouched_port):
    elsewhere = f"http://127.0.0.1:{untouched_port}"
    proxies = {"http_proxy": elsewhere, "all_proxy": elsewhere, "no_proxy": "", "NO_PROXY": ""}
    with scripted(tmp_path, reply("", 307, f"Location: {elsewhere}")) as (remote, _):
        assert "redirect" in remote.refuses("status", code="mismatch", status=1, env=proxies)


def test_a_read_is_retried_while_the_server_is_overloaded(tmp_path):
    with scripted(tmp_path, BUSY, BUSY, BUSY, FOUND) as (remote, asked):
        assert remote.json("get", "a") == {"id": "a"}
        assert len(asked) == 4


@pytest.mark.parametrize(("trouble", "code"), [(b"", "incomplete"), (BUSY, "overloaded")])
def test_a_write_is_retried_only_under_a_key(tmp_path, trouble, code):
    def write_twice(**key):
        with scripted(tmp_path, OUTCOME, trouble, OUTCOME) as (remote, asked):
            done = remote.run("write", "--requests", "-", stdin=lines([{"delete": [1]} | key] * 2))
        return len(asked), json.loads(done.stdout.splitlines()[1]).get("error", {}).get("code")

    assert write_twice() == (2, code)
    assert write_twice(idempotency_key="k") == (3, None)
