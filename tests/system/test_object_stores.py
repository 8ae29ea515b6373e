"""Databases in MinIO, fake-gcs-server and Azurite, which tests/services.sh installs."""

import base64
import functools
import json
import random
import re
import secrets
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import manual
import pytest
from conftest import PROGRAM, Database, lines
from services import BUCKET, Azurite, FakeGcs, Minio, Relay, isolate

pytestmark = pytest.mark.slow

PART_BYTES = 5 << 20  # the least that S3 accepts
REQUESTS = [
    {"text": "w1 w7 w30", "k": 30},
    {"text": "w2", "filter": "year >= 2010", "sort": ["-year"]},
    {"vector": {"field": "embedding", "values": [0.5, -1, 0.25, 0, 1, 2, -0.5, 1]}, "k": 30},
    {"text": "w3 w4", "vector": {"field": "embedding", "values": [1] * 8}},
]


def documents(first, count):
    generator = random.Random(first)
    return [
        {
            "id": str(number),
            "text": " ".join(f"w{int(generator.paretovariate(0.5))}" for _ in range(12)),
            "year": generator.randrange(2000, 2020),
            "embedding": [generator.randrange(-99, 100) / 32 for _ in range(8)],
        }
        for number in range(first, first + count)
    ]


def bulky_documents():
    """Random text, which makes a segment of more than one part."""
    generator = random.Random(1)
    noise = [base64.b32encode(generator.randbytes(100_000)).decode() for _ in range(60)]
    return [{"id": str(number), "noise": text} for number, text in enumerate(noise)]


def answers(db):
    return [response["hits"] for response in db.search_all(REQUESTS)]


def exported(db):
    return sorted(map(json.loads, db.text("export").splitlines()), key=lambda row: int(row["id"]))


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    """Gives the server of a kind, starting it when it is first wanted."""
    with ExitStack() as stack:

        @functools.cache
        def server(kind):
            return stack.enter_context(kind(tmp_path_factory.mktemp(kind.package)).running())

        yield server


@pytest.fixture(params=[Minio, FakeGcs, Azurite], ids=lambda kind: kind.scheme)
def service(request, start):
    return start(request.param)


class Remote(Database):
    """A database under a new prefix, with an awkward name."""

    def __init__(self, folder, service, monkeypatch):
        super().__init__(folder)
        self.path = f"{service.scheme}://{BUCKET}/a b+é/{secrets.token_hex(4)}"
        self.service = service
        self.monkeypatch = monkeypatch
        self.use(service.settings(service.port))

    def use(self, settings):
        for name, value in settings.items():
            self.monkeypatch.setenv(name, str(value))

    def relay(self, answer=None):
        relay = Relay(answer or (lambda request: request.forward(self.service.port)))
        self.use(self.service.settings(relay.port))
        return relay

    def forget_cache(self):
        shutil.rmtree(self.folder / "home" / ".cache")


@pytest.fixture
def remote(tmp_path, service, monkeypatch):
    (tmp_path / "home").mkdir()
    isolate(monkeypatch, tmp_path / "home")
    return Remote(tmp_path, service, monkeypatch)


def only(*kinds):
    return pytest.mark.parametrize("service", kinds, indirect=True, ids=lambda kind: kind.scheme)


def test_the_store_keeps_the_contract_of_all_stores(remote, service):
    program = Path(PROGRAM).parents[1] / "tests/test_conformance"
    if not program.exists():
        pytest.skip(f"needs {program}")
    remote.use({"TUTTI_TEST_STORE": f"{service.scheme}://{BUCKET}/conformance"})
    done = subprocess.run([program], capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stdout + done.stderr


def test_a_database_lives_as_it_would_in_a_directory(remote, db):
    for each in (remote, db):
        each.ingest(documents(0, 200), "--shards", 2)
        assert each.ingest(documents(150, 100))["replaced"] == 50
        assert each.json("delete", 3, 4, "nobody")["deleted"] == 2
    expected = answers(db)
    assert all(expected)
    assert answers(remote) == expected

    remote.text("compact")
    cleaned = remote.json("cleanup", "--keep-versions", 1, "--keep-seconds", 0)
    assert cleaned["versions"] >= 3 and cleaned["files"] >= 4
    remote.forget_cache()
    assert answers(remote) == expected
    assert exported(remote) == exported(db)
    remote.text("verify")


def test_a_copy_there_and_back_answers_alike(remote, db, tmp_path):
    db.ingest(documents(0, 300), "--shards", 3)
    db.text("delete", "--where", "year = 2011")
    db.text("copy", remote.path)
    remote.forget_cache()
    restored = Database(tmp_path, "restored")
    remote.text("copy", restored.path)
    assert answers(db) == answers(remote) == answers(restored)
    assert exported(db) == exported(restored)


def is_part(request):
    marks = ("partNumber=", "upload_id=", "comp=block&")
    return request.method == "PUT" and any(mark in request.target for mark in marks)


def test_a_large_file_goes_in_parts(remote):
    rows = bulky_documents()
    remote.use({"TUTTI_STORE_PART_MIB": PART_BYTES >> 20})
    with remote.relay() as relay:
        remote.ingest(rows)
        assert sum(map(is_part, relay.requests)) >= 2
        assert max(len(request.body) for request in relay.requests) == PART_BYTES
        remote.forget_cache()
        assert exported(remote) == rows


def test_listings_go_past_one_page(remote):
    remote.use({"TUTTI_STORE_PAGE_KEYS": 2})
    marks = ("continuation-token=", "pageToken=", "marker=")
    with remote.relay() as relay:
        for number in range(5):
            version = remote.ingest(documents(number, 1))["version"]
        relay.requests.clear()
        status = remote.json("status")
        assert (status["version"], status["documents"]) == (version, 5)
        assert any(mark in request.target for request in relay.requests for mark in marks)


def test_a_write_whose_every_reply_is_first_lost_is_applied_once(remote):
    seen = set()

    def lose_first_reply(request):
        answer = request.forward(remote.service.port)
        deed = (request.target, request.body)
        if request.method in ("PUT", "POST") and deed not in seen:
            seen.add(deed)
            return None
        return answer

    with remote.relay(lose_first_reply):
        outcome = remote.ingest(documents(0, 10))
        assert seen and (outcome["added"], outcome["replaced"]) == (10, 0)
        assert exported(remote) == documents(0, 10)


def test_concurrent_writers_lose_nothing(remote):
    remote.ingest(documents(0, 1))
    batches = [documents(1 + 3 * writer, 3) for writer in range(8)]

    def write(rows):
        bodies = lines({"upsert": [row]} for row in rows)
        output = remote.text("write", "--requests", "-", stdin=bodies)
        return [json.loads(line)["added"] for line in output.splitlines()]

    with ThreadPoolExecutor(len(batches)) as pool:
        assert list(pool.map(write, batches)) == [[1, 1, 1]] * len(batches)
    assert exported(remote) == documents(0, 1) + [row for rows in batches for row in rows]


def test_a_missing_database_or_bucket_is_named(remote):
    assert remote.path in remote.refuses("status", code="not_found")
    remote.path = f"{remote.service.scheme}://no-such-bucket/db"
    for command in (["status"], ["ingest", remote.file("rows.json", documents(0, 1))]):
        assert "no-such-bucket" in remote.refuses(*command, code="not_found")


# fake-gcs-server takes any credentials; test_cloud_credentials.py stands in for Google's checks.
@only(Minio, Azurite)
def test_a_wrong_secret_is_refused_and_not_shown(remote, service):
    wrong = base64.b64encode(b"a wrong secret!").decode()
    remote.use(service.settings(service.port, secret=wrong))
    message = remote.refuses("status", code="forbidden", status=1)
    assert "403" in message and wrong not in message


@only(Azurite)
def test_azure_takes_a_key_or_a_signature_from_either_kind_of_setting(remote, service, monkeypatch):
    endpoint = f"http://127.0.0.1:{service.port}/{service.account}/"
    connection = f"BlobEndpoint={endpoint};SharedAccessSignature={service.signature('rwdlc')}"
    remote.use({"AZURE_STORAGE_CONNECTION_STRING": connection})
    remote.ingest(documents(0, 3))

    monkeypatch.delenv("AZURE_STORAGE_CONNECTION_STRING")
    remote.use({"AZURE_STORAGE_ACCOUNT": service.account})
    remote.use({"AZURE_STORAGE_SERVICE_ENDPOINT": endpoint})
    assert remote.json("status", env={"AZURE_STORAGE_KEY": service.secret})["documents"] == 3

    read_only = service.signature("rl")
    remote.use({"AZURE_STORAGE_SAS_TOKEN": "?" + read_only})
    remote.forget_cache()
    assert exported(remote) == documents(0, 3)
    message = remote.refuses("delete", 1, code="forbidden", status=1)
    assert "Permission" in message and read_only.split("sig=")[1] not in message


@only(Azurite)
def test_azure_lists_only_the_versions_from_the_known_one(remote, service):
    """This Azurite checks the signature of `startFrom` but ignores it, so the relay applies it."""
    listed = []

    def start_from(request):
        status, headers, body = request.forward(service.port)
        query = parse_qs(urlsplit(request.target).query)
        if query.get("prefix", [""])[0].endswith("/_versions/"):
            start = query.get("startFrom", [""])[0].encode()
            blob = re.compile(rb"<Blob><Name>(.*?)</Name>.*?</Blob>")
            body = blob.sub(lambda found: found[0] if found[1] >= start else b"", body)
            listed.append(len(blob.findall(body)))
        return status, headers, body

    remote.text("write", "--requests", "-", stdin=lines({"upsert": [r]} for r in documents(0, 20)))
    totals = []
    with remote.relay(start_from):
        for searches in (1, 11):
            listed.clear()
            answers = remote.search_all([{"count": True}] * searches)
            assert [answer["total"] for answer in answers] == [20] * searches
            totals.append(sum(listed))
    assert 0 < totals[1] - totals[0] <= 2 * 10


@only(FakeGcs)
def test_google_may_keep_less_of_a_chunk_than_it_was_sent(remote, service):
    def keep_part(request):
        if is_part(request) and request.headers["Content-Range"].startswith("bytes 0-"):
            kept, total = 256 << 10, request.headers["Content-Range"].split("/")[1]
            request.body = request.body[:kept]
            request.headers.replace_header("Content-Length", str(kept))
            request.headers.replace_header("Content-Range", f"bytes 0-{kept - 1}/{total}")
        return request.forward(service.port)

    rows = bulky_documents()
    remote.use({"TUTTI_STORE_PART_MIB": PART_BYTES >> 20})
    with remote.relay(keep_part) as relay:
        remote.ingest(rows)
        assert len(next(filter(is_part, relay.requests)).body) < PART_BYTES
        remote.forget_cache()
        assert exported(remote) == rows


def test_the_commands_of_the_manual(tmp_path, service, monkeypatch):
    isolate(monkeypatch, tmp_path)
    for name, value in service.settings(service.port).items():
        monkeypatch.setenv(name, value)
    examples = manual.blocks("docs/object-stores.md") + manual.blocks("docs/cloud-credentials.md")
    (block,) = (it for it in examples if f"{service.scheme}://" in it)
    _, commands = block.split("\n", 1)  # the first line has a user's own credentials
    url = re.search(r"\w+://\S+", commands)[0]
    swaps = {url: f"{service.scheme}://{BUCKET}/manual"}
    assert "Walden" in manual.run(tmp_path, f"{commands}tutti get {url} 43", swaps)
