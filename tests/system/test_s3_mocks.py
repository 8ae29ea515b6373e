"""S3's failures and AWS's sources of credentials, played by stand-ins on loopback."""

import base64
import json
import random
import shutil
import ssl
import subprocess
import threading
from datetime import UTC, datetime, timedelta
from urllib.parse import parse_qsl

import pytest
from conftest import Database, lines
from mock_s3 import Bucket, element, error, secret_of
from services import Relay, RelayHandler, isolate

DOCUMENTS = [{"id": "a", "text": "one word"}, {"id": "b", "text": "two words"}]
COMMIT = r"PUT .*/_versions/"
COMPLETION = r"POST .*uploadId="
ANY_DOWNLOAD = r"GET .*\.seg"


def lose_reply(request, serve):
    serve(request)


@pytest.fixture
def bucket():
    return Bucket()


@pytest.fixture
def server(bucket):
    with Relay(bucket) as relay:
        yield relay


@pytest.fixture
def db(server, tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.port}")
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "env")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", secret_of("env"))
    monkeypatch.setenv("TUTTI_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("TUTTI_STORE_PART_MIB", "5")
    database = Database(tmp_path)
    database.path = "s3://bucket/my db"
    return database


def ids(db):
    return sorted(db.ids(text="word", k=100))


def keys(bucket, part):
    return [key for key in bucket.objects if part in key]


def count(server, method, part):
    return sum(each.method == method and part in each.target for each in server.requests)


def failure(db, code, *arguments, **options):
    done = db.run(*(arguments or ["status"]), "--json", **options)
    assert done.returncode != 0 and "hush" not in done.stderr, done.stderr
    assert json.loads(done.stderr)["error"]["code"] == code, done.stderr
    return json.loads(done.stderr)["error"]["message"]


def test_an_update_of_a_copy_downloads_nothing_that_is_there(db, bucket, server, tmp_path):
    source = Database(tmp_path, "source")
    source.ingest(DOCUMENTS)
    source.text("copy", db.path)
    [first] = keys(bucket, ".seg")
    shutil.rmtree(tmp_path / "cache")
    source.ingest([{"id": "c", "text": "word"}])
    server.requests.clear()
    source.text("copy", db.path)
    assert count(server, "PUT", ".seg") == 1
    assert not [each for each in server.requests if first.rsplit("/")[-1] in each.target]
    assert ids(db) == ["a", "b", "c"]
    assert sorted(db.ids(at_version=1)) == ["a", "b"]


def test_a_fenced_writers_manifest_is_not_read_as_a_version(db, bucket):
    """Version 2 is put again after clean-up, by a writer whose lease had lapsed."""
    db.ingest(DOCUMENTS)
    before = dict(bucket.objects)
    db.ingest([{"id": "fenced", "text": "word"}])
    stale = {
        key: bucket.objects[key] for key in bucket.objects.keys() - before if "lease" not in key
    }
    for key in stale:
        del bucket.objects[key]
    for name in "cd":
        db.ingest([{"id": name, "text": "word"}])
    db.text("cleanup", "--keep-versions", 1, "--keep-seconds", 0)
    bucket.objects |= before | stale
    for command in ("search", "export", "status"):
        failure(db, "expired", command, "--at-version", 2)
    failure(db, "expired", "restore", "--version", 2)
    assert [each["version"] for each in db.json("versions")["versions"]] == [3]


def test_listings_are_followed_to_their_last_page(db, bucket, server):
    bucket.page_keys = 1
    for name in "abcd":
        db.ingest([{"id": name, "text": "word"}])
    assert ids(db) == list("abcd")
    assert count(server, "GET", "continuation-token")


def test_passing_failures_are_waited_out(db, bucket):
    bucket.fail(COMMIT, error(503, "SlowDown"), error(409, "ConditionalRequestConflict"), None)
    bucket.fail(r"PUT .*\.seg", error(400, "RequestTimeout"), error(500, "InternalError"))
    db.ingest(DOCUMENTS)
    assert not bucket.faults and ids(db) == ["a", "b"]


def test_retry_after_is_honoured_and_the_retry_is_signed_anew(db, bucket, server):
    bucket.fail("", error(429, "TooManyRequests", [("Retry-After", "2")]))
    db.ingest(DOCUMENTS)
    first, second = (datetime.fromisoformat(r.headers["x-amz-date"]) for r in server.requests[:2])
    assert second - first >= timedelta(seconds=2)


def test_a_stalled_request_is_sent_again(db, bucket, monkeypatch):
    monkeypatch.setenv("TUTTI_STORE_TIMEOUT_S", "1")
    finished = threading.Event()
    bucket.fail("", lambda *_: finished.wait() and None)
    try:
        db.ingest(DOCUMENTS)
    finally:
        finished.set()
    assert ids(db) == ["a", "b"]


def test_lasting_failures_name_their_cause(db, bucket, server):
    bucket.fail("", *[error(503, "SlowDown")] * 2)
    assert "SlowDown" in failure(db, "unavailable", env={"TUTTI_STORE_TRIES": "2"})
    assert len(server.requests) == 2
    wrong = {"AWS_SECRET_ACCESS_KEY": "hush-wrong"}
    assert "SignatureDoesNotMatch" in failure(db, "forbidden", env=wrong)
    assert len(server.requests) == 3
    bucket.fail("", (200, [], b"<html>Welcome</html>"))
    assert "is that server S3" in failure(db, "io")
    assert "no database" in failure(db, "not_found")
    assert "http://" in failure(db, "invalid", env={"AWS_ENDPOINT_URL_S3": "127.0.0.1"})
    db.path = "s3://another/db"
    assert "NoSuchBucket" in failure(db, "not_found")


def test_tls_needs_a_trusted_certificate(db, bucket, monkeypatch):
    options = "-x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=s3"
    argv = ["openssl", "req", *options.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(argv, cwd=db.folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(db.folder / "cert.pem", db.folder / "key.pem")
    secure = Relay(bucket)
    secure.socket = context.wrap_socket(secure.socket, server_side=True)
    with secure:
        monkeypatch.setenv("AWS_ENDPOINT_URL", f"https://127.0.0.1:{secure.port}")
        assert "certificate" in failure(db, "io") and not secure.requests
        assert "AWS_CA_BUNDLE" in failure(db, "invalid", env={"AWS_CA_BUNDLE": "missing.pem"})
        db.text("ingest", "-", stdin=lines(DOCUMENTS), env={"AWS_CA_BUNDLE": "cert.pem"})
        config = {"AWS_CONFIG_FILE": str(db.file("config", "[default]\nca_bundle = ~/cert.pem"))}
        assert db.json("status", env=config)["documents"] == 2

        # The token service is trusted in the same way.
        key = element("Credentials", **temporary_key("web", "SessionToken"))
        body = element("AssumeRoleWithWebIdentityResponse", AssumeRoleWithWebIdentityResult=key)
        bucket.fail("POST /$", (200, [], body.encode()))
        web = {"AWS_WEB_IDENTITY_TOKEN_FILE": str(db.file("token", "jwt")), "AWS_ROLE_ARN": "r"}
        web |= {"AWS_ACCESS_KEY_ID": "", "AWS_SECRET_ACCESS_KEY": ""}
        assert signers(db, bucket, **config, **web) == {("web", "hush-token")}

        monkeypatch.setenv("SSL_CERT_FILE", str(db.folder / "cert.pem"))
        assert ids(db) == ["a", "b"]
        other = [word.replace(".pem", "2.pem") for word in argv]
        subprocess.run(other, cwd=db.folder, check=True, capture_output=True)
        assert "certificate" in failure(db, "io", env=config | {"AWS_CA_BUNDLE": "cert2.pem"})


def test_a_bucket_in_another_region_is_followed(db, bucket):
    bucket.region = "eu-north-1"
    db.ingest(DOCUMENTS)
    assert ids(db) == ["a", "b"]
    bucket.fail("", error(301, "PermanentRedirect"))
    assert "AWS_REGION" in failure(db, "io")


@pytest.mark.parametrize("write", [COMMIT, r"PUT .*\.seg", r"PUT .*/mark"])
def test_a_write_whose_reply_is_lost_is_made_once(db, bucket, write):
    bucket.fail(write, lose_reply, lose_reply)
    db.ingest(DOCUMENTS)
    assert not bucket.faults and ids(db) == ["a", "b"]
    assert len(keys(bucket, "_versions/")) == len(keys(bucket, ".seg")) == 1


def test_a_store_that_ignores_create_only_writes_is_refused(db, bucket):
    bucket.honours_conditions = False
    for _ in range(2):
        assert "If-None-Match" in failure(db, "invalid", "ingest", "-", stdin=lines(DOCUMENTS))
        assert not bucket.objects


def test_a_database_on_such_a_store_can_only_be_read(db, bucket):
    db.ingest(DOCUMENTS)
    bucket.honours_conditions = False
    assert "If-None-Match" in failure(db, "invalid", "delete", "a")
    assert ids(db) == ["a", "b"]


def test_a_store_that_rejects_create_only_writes_is_refused(db, bucket):
    bucket.fail("PUT", error(501, "NotImplemented"))
    assert "If-None-Match" in failure(db, "invalid", "ingest", "-", stdin=lines(DOCUMENTS))


@pytest.fixture(scope="module")
def bulky():
    """A document that makes a segment of two parts."""
    noise = base64.b32encode(random.Random(1).randbytes(6 << 20)).decode()
    return {"id": "a", "text": "word", "noise": noise}


@pytest.mark.parametrize(
    ("fault", "uploads"),
    [
        (lose_reply, 1),
        ((200, [], b"\n " + error(200, "InternalError")[2]), 1),
        (error(409, "ConditionalRequestConflict"), 2),
    ],
)
def test_an_upload_in_parts_survives_a_bad_completion(db, bucket, server, bulky, fault, uploads):
    bucket.fail(COMPLETION, fault)
    db.ingest([bulky])
    assert (bucket.started_uploads, bucket.uploads) == (uploads, {})
    completions = [r for r in server.requests if r.method == "POST" and "uploadId" in r.target]
    assert [each.headers["If-None-Match"] for each in completions] == ["*", "*"]
    shutil.rmtree(db.folder / "cache")
    assert json.loads(db.text("export")) == bulky


@pytest.mark.parametrize(
    ("step", "status", "code"), [("partNumber=2", 403, "forbidden"), (COMPLETION, 200, "io")]
)
def test_a_failed_upload_in_parts_is_aborted(db, bucket, bulky, step, status, code):
    bucket.fail(step, error(status, "AccessDenied"))
    assert "AccessDenied" in failure(db, code, "ingest", "-", stdin=lines([bulky]))
    assert (bucket.started_uploads, bucket.uploads, keys(bucket, ".seg")) == (1, {}, [])


def test_segments_are_downloaded_once(db, server):
    db.ingest(DOCUMENTS)
    assert ids(db) == ["a", "b"] and count(server, "GET", ".seg") == 0
    shutil.rmtree(db.folder / "cache")
    assert ids(db) == ids(db) == ["a", "b"] and count(server, "GET", ".seg") == 1


def test_a_database_made_again_does_not_use_the_old_cache(db, bucket, server):
    db.ingest(DOCUMENTS)
    bucket.objects["my db/_store/mark"].stamp = "another"
    assert ids(db) == ["a", "b"] and count(server, "GET", ".seg") == 1


def test_a_damaged_copy_is_fetched_afresh(db):
    db.ingest(DOCUMENTS)
    (copy,) = (db.folder / "cache/objects").iterdir()
    copy.write_bytes(bytes(copy.stat().st_size))
    assert ids(db) == ["a", "b"]


class CuttingHandler(RelayHandler):
    """Promises more of a 206's body than it sends."""

    def send_response_only(self, status, message=None):
        self.close_connection = status == 206
        super().send_response_only(200 if self.close_connection else status, message)

    def send_header(self, name, value):
        cut = name == "Content-Length" and self.close_connection
        super().send_header(name, value + 1 if cut else value)


def test_a_download_that_breaks_off_starts_again(db, bucket, server):
    db.ingest(DOCUMENTS)
    shutil.rmtree(db.folder / "cache")
    server.RequestHandlerClass = CuttingHandler
    bucket.fail(ANY_DOWNLOAD, (206, [], bytes(100_000)))
    assert ids(db) == ["a", "b"] and not bucket.faults
    (copy,) = (db.folder / "cache/objects").iterdir()
    assert copy.read_bytes() == bucket.objects[keys(bucket, ".seg")[0]].body


@pytest.fixture
def keyless(db, bucket, monkeypatch):
    """A database that exists, and an environment with no key for it."""
    db.ingest(DOCUMENTS)
    bucket.signers.clear()
    monkeypatch.delenv("AWS_ACCESS_KEY_ID")
    monkeypatch.delenv("AWS_SECRET_ACCESS_KEY")
    (db.folder / ".aws").mkdir()
    return db


def signers(db, bucket, **settings):
    bucket.signers.clear()
    db.json("status", env=settings)
    return set(bucket.signers)


def temporary_key(name, token_field, life=timedelta(hours=1)):
    expiry = (datetime.now(UTC) + life).strftime("%Y-%m-%dT%H:%M:%SZ")
    fields = {"AccessKeyId": name, "SecretAccessKey": secret_of(name), "Expiration": expiry}
    return fields | {token_field: "hush-token"}


def as_json(value):
    return 200, [], json.dumps(value).encode()


def test_missing_credentials_are_explained(keyless):
    assert "AWS_ACCESS_KEY_ID" in failure(keyless, "invalid")
    assert "secret is missing" in failure(keyless, "invalid", env={"AWS_ACCESS_KEY_ID": "env"})
    assert "AWS_PROFILE is work" in failure(keyless, "invalid", env={"AWS_PROFILE": "work"})


def test_profiles(keyless, bucket):
    def key(name):
        return f"aws_access_key_id = {name}\r\naws_secret_access_key={secret_of(name)}\n"

    keyless.file(".aws/credentials", f"# note\n[default]\n{key('plain')}[both]\n{key('first')}")
    keyless.file(
        ".aws/config",
        f"[profile both]\n{key('second')}[work]\n{key('misplaced')}"
        f"[profile work] ; note\ns3 =\n  aws_session_token = nested\n{key('work')}"
        "aws_session_token = a=b\n",
    )
    assert signers(keyless, bucket) == {("plain", None)}
    assert signers(keyless, bucket, AWS_PROFILE="both") == {("first", None)}
    assert signers(keyless, bucket, AWS_PROFILE="work") == {("work", "a=b")}
    other = keyless.file("other", f"[default]\n{key('other')}")
    assert signers(keyless, bucket, AWS_SHARED_CREDENTIALS_FILE=str(other)) == {("other", None)}
    given = {"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": secret_of("env")}
    assert signers(keyless, bucket, AWS_SESSION_TOKEN="t", **given) == {("env", "t")}


@pytest.mark.parametrize(
    "setting", ["role_arn", "sso_session", "sso_start_url", "sso_account_id", "login_session"]
)
def test_profiles_that_take_the_aws_cli_give_the_remedy(keyless, setting):
    keyless.file(".aws/config", f"[profile work]\n{setting} = x\n")
    message = failure(keyless, "invalid", env={"AWS_PROFILE": "work"})
    assert setting in message and "export-credentials --profile work" in message


def test_credential_process(keyless, bucket):
    key = keyless.file("my key", {"Version": 1} | temporary_key("process", "SessionToken"))
    keyless.file(".aws/config", f'[default]\ncredential_process = cat - "{key}"\n')
    assert signers(keyless, bucket) == {("process", "hush-token")}
    keyless.ingest([{"id": "c", "text": "word"}])
    assert ids(keyless) == ["a", "b", "c"]
    key.write_text('{"Version": 1, "SecretAccessKey": hush}')
    assert "credential_process" in failure(keyless, "invalid")
    keyless.file(".aws/config", "[default]\ncredential_process = exit 3\n")
    assert "status 3" in failure(keyless, "io")


def test_web_identity(keyless, bucket):
    key = element("Credentials", **temporary_key("web", "SessionToken"))
    body = element("AssumeRoleWithWebIdentityResponse", AssumeRoleWithWebIdentityResult=key)
    with Relay(lambda _: (200, [], body.encode())) as service:
        settings = {
            "AWS_ENDPOINT_URL_STS": f"http://127.0.0.1:{service.port}",
            "AWS_WEB_IDENTITY_TOKEN_FILE": str(keyless.file("token", "hush+jwt\n")),
            "AWS_ROLE_ARN": "arn:aws:iam::1:role/r",
        }
        assert signers(keyless, bucket, **settings) == {("web", "hush-token")}
        (request,) = service.requests
        assert dict(parse_qsl(request.body.decode())) == {
            "Action": "AssumeRoleWithWebIdentity",
            "Version": "2011-06-15",
            "RoleArn": "arn:aws:iam::1:role/r",
            "RoleSessionName": "tutti",
            "WebIdentityToken": "hush+jwt",
        }
        refusal = f"<ErrorResponse>{element('Error', Code='AccessDenied')}</ErrorResponse>"
        service.answer = lambda _: (403, [], refusal.encode())
        assert "AccessDenied" in failure(keyless, "forbidden", env=settings)


def container(agent):
    return {"AWS_CONTAINER_CREDENTIALS_FULL_URI": f"http://127.0.0.1:{agent.port}/key"}


def test_container(keyless, bucket):
    with Relay(lambda _: as_json(temporary_key("task", "Token"))) as agent:
        path = str(keyless.file("token", "hush-pod\n"))
        settings = container(agent) | {"AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE": path}
        assert signers(keyless, bucket, **settings) == {("task", "hush-token")}
        assert [each.headers["Authorization"] for each in agent.requests] == ["hush-pod"]
        keyless.file("token", "hush\nX-Other: 1")
        assert "line break" in failure(keyless, "invalid", env=settings)
        agent.answer = lambda _: (404, [], b"")
        assert "container" in failure(keyless, "io", env=container(agent))


def test_a_key_is_renewed_before_it_expires(keyless, bucket):
    lives = iter([("brief", timedelta(seconds=4)), ("lasting", timedelta(hours=1))])

    def next_key(_):
        name, life = next(lives)
        return as_json(temporary_key(name, "Token", life))

    bucket.fail("", error(503, "SlowDown", [("Retry-After", "2")]))
    with Relay(next_key) as agent:
        assert signers(keyless, bucket, **container(agent)) == {("lasting", "hush-token")}
        assert len(agent.requests) == 2


def test_instance_metadata(keyless, bucket):
    def answer(request):
        if (request.method, request.target) == ("PUT", "/latest/api/token"):
            ttl = request.headers["X-aws-ec2-metadata-token-ttl-seconds"]
            return (200, [], b"session") if ttl else (400, [], b"")
        if request.headers["X-aws-ec2-metadata-token"] != "session":
            return 401, [], b""
        role = request.target.removeprefix("/latest/meta-data/iam/security-credentials/")
        return {"": (200, [], b"reader"), "reader": as_json(temporary_key("ec2", "Token"))}[role]

    with Relay(answer) as service:
        endpoint = {"AWS_EC2_METADATA_SERVICE_ENDPOINT": f"http://127.0.0.1:{service.port}/"}
        assert "no AWS credentials" in failure(keyless, "invalid", env=endpoint)
        assert not service.requests
        mode = {"AWS_EC2_METADATA_DISABLED": "", "AWS_EC2_METADATA_SERVICE_ENDPOINT_MODE": "ipv5"}
        assert "IPv4 or IPv6" in failure(keyless, "invalid", env=endpoint | mode)
        found = signers(keyless, bucket, AWS_EC2_METADATA_DISABLED="", **endpoint)
        assert found == {("ec2", "hush-token")}
