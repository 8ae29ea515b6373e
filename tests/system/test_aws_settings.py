"""Under the same settings, tutti signs as botocore does, and sends its request to the same place.

Neither leaves this machine. botocore is stopped before it sends, and tutti's proxy is a stand-in on
loopback that refuses every request.
"""

import json
import re
from urllib.parse import urlsplit

import botocore.session
import pytest
from botocore.exceptions import BotoCoreError
from botocore.loaders import create_loader
from conftest import Database
from mock_s3 import secret_of, signature
from services import Relay, isolate

LOADER = create_loader()
PLAIN = {"AWS_ENDPOINT_URL": "http://s3.test"}
WEB = {"AWS_WEB_IDENTITY_TOKEN_FILE": "token", "AWS_ROLE_ARN": "arn:aws:iam::1:role/reader"}


def key(name, indent=""):
    return (
        f"{indent}aws_access_key_id = {name}\n{indent}aws_secret_access_key = {secret_of(name)}\n"
    )


class StoppedError(Exception):
    pass


def stop(request, **_):
    raise StoppedError(request)


def signer_of(headers):
    """The key's id, the region and the session token."""
    pairs = {name.lower(): value for name, value in headers.items()}
    texts = {name: it.decode() if isinstance(it, bytes) else it for name, it in pairs.items()}
    found = re.search(r"Credential=([^/]+)/\d+/([^/]+)/", texts["authorization"])
    return *found.groups(), texts.get("x-amz-security-token")


class Both:
    def __init__(self, folder, monkeypatch, proxy):
        self.db, self.monkeypatch, self.proxy = Database(folder), monkeypatch, proxy
        self.bucket = "bucket"

    def set(self, credentials=None, config="", bucket="bucket", **variables):
        self.db.file(
            ".aws/credentials", "[default]\n" + key("a") if credentials is None else credentials
        )
        self.db.file(".aws/config", config)
        self.bucket, self.db.path = bucket, f"s3://{bucket}/db"
        for name, value in variables.items():
            self.monkeypatch.setenv(name, value)

    def botocore_request(self):
        session = botocore.session.Session()
        session.register_component("data_loader", LOADER)
        session.register("before-send", stop)
        with pytest.raises(StoppedError) as stopped:
            session.create_client("s3").list_objects_v2(Bucket=self.bucket)
        return stopped.value.args[0]

    def tutti_request(self):
        self.proxy.requests.clear()
        done = self.db.run("status")
        assert self.proxy.requests, done.stderr
        return self.proxy.requests[0]

    def tutti_signer(self):
        request = self.tutti_request()
        pattern = r"Credential=([^/]+)/(\S+), SignedHeaders=(\S+), Signature=(\w+)"
        name, scope, names, given = re.search(pattern, request.headers["Authorization"]).groups()
        assert given == signature(request, scope, names, secret_of(name))
        return signer_of(request.headers)

    def same_place(self):
        """Through a proxy, an https:// request shows only its host and port."""
        theirs, ours = urlsplit(self.botocore_request().url), self.tutti_request()
        if ours.method == "CONNECT":
            assert (theirs.scheme, ours.target) == ("https", f"{theirs.hostname}:443")
        else:
            assert ours.target.split("?")[0] == theirs.geturl().split("?")[0].rstrip("/") + "/"
        return theirs.hostname

    def tutti_refusal(self):
        self.proxy.requests.clear()
        done = self.db.run("status", "--json")
        error = json.loads(done.stderr)["error"]
        assert error["code"] == "invalid" and not self.proxy.requests and "hush" not in done.stderr
        return error["message"]


@pytest.fixture
def both(tmp_path, monkeypatch):
    isolate(monkeypatch, tmp_path)
    monkeypatch.chdir(tmp_path)
    (tmp_path / ".aws").mkdir()
    (tmp_path / "token").write_text("hush-jwt")
    (tmp_path / "other").write_text("[default]\n" + key("other"))
    process = {"Version": 1, "AccessKeyId": "process", "SecretAccessKey": secret_of("process")}
    (tmp_path / "a #key").write_text(json.dumps(process))
    with Relay(lambda _: (403, [], b"")) as proxy:
        for name in ("http_proxy", "https_proxy"):
            monkeypatch.setenv(name, f"http://127.0.0.1:{proxy.port}")
        monkeypatch.setenv("TUTTI_STORE_TRIES", "1")
        yield Both(tmp_path, monkeypatch, proxy)


THREE = f"[default]\n{key('a')}[test]\n{key('test')}[work]\n{key('work')}"
PROCESS = "credential_process = cat\n   'a #key'\n"


@pytest.mark.parametrize(
    ("name", "credentials", "config", "variables"),
    [
        ("test", THREE, "", {"AWS_DEFAULT_PROFILE": "test"}),
        ("test", THREE, "", {"AWS_DEFAULT_PROFILE": "test", "AWS_PROFILE": "work"}),
        (
            "b",
            "[default]\nAWS_Access_Key_ID: b\r\nAWS_SECRET_ACCESS_KEY:hush-b\r",
            "REGION: x-1",
            {},
        ),
        ("b", THREE, f'[profile "a b"]\n{key("b")}', {"AWS_PROFILE": "a b"}),
        ("b", THREE, f"[profile\t'a \"b' ] # note\n{key('b')}", {"AWS_PROFILE": 'a "b'}),
        ("b", THREE, f"[profile a\\ b]\n{key('b')}", {"AWS_PROFILE": "a b"}),
        ("b", f"[a b]\n{key('b', '  ')}  aws_session_token = x:y=#;\n", "", {"AWS_PROFILE": "a b"}),
        ("b", "", f"[default]\n{key('a')}region = x-1\n[profile default]\n{key('b')}", {}),
        ("b", "", f"[default]\ns3 =\n  # note\n\n  region = x-1\n; note\n{key('b')}", {}),
        ("b", "", f"[default]\n{key('b')}[profile x]\nnote = one\n  [default]\n{key('c')}", {}),
        ("b", f"[DEFAULT]\nregion = x-1\n{key('a')}[default]\n{key('b')}", "", {}),
        ("a", THREE, f"[default]\n{key('b')}aws_session_token = b's\n", {}),
        ("a", f"[default]\n{key('a')}aws_security_token = old\nregion = x-1", "region = x-2", {}),
        (
            "a",
            THREE,
            "region = x-2\nsso_start_url = https://sso.test",
            {"AWS_DEFAULT_REGION": "x-1"},
        ),
        ("a", THREE, PROCESS, {}),
        ("process", "", PROCESS + key("b"), {}),
        ("other", THREE, "", {"AWS_SHARED_CREDENTIALS_FILE": "${HOME}/$NAME", "NAME": "other"}),
        ("other", THREE, "", {"AWS_SHARED_CREDENTIALS_FILE": "~/other"}),
        ("b", THREE, key("b"), {"AWS_SHARED_CREDENTIALS_FILE": ""}),
        (
            "env",
            THREE,
            "",
            {"AWS_ACCESS_KEY_ID": "env", "AWS_SECRET_ACCESS_KEY": "hush-env"}
            | {"AWS_PROFILE": "work", "AWS_SECURITY_TOKEN": "old"},
        ),
    ],
    ids=lambda _: "",
)
def test_who_signs(both, name, credentials, config, variables):
    config = config if config.startswith("[") else f"[default]\n{config}"
    both.set(credentials, config, **PLAIN, **variables)
    assert both.tutti_signer() == signer_of(both.botocore_request().headers)
    assert signer_of(both.proxy.requests[0].headers)[0] == name


def test_what_only_the_other_sdks_read(both):
    text = "\ufeff[ default ]\naws_access_key_id = b ; note\naws_secret_access_key = hush-b\t# note"
    both.set(text, "[default]\nregion = x-1 # note\n[default]\nregion = x-1", **PLAIN)
    assert both.tutti_signer() == ("b", "x-1", None)
    both.set(AWS_REGION="x-2", AWS_DEFAULT_REGION="x-3")
    assert both.tutti_signer() == ("a", "x-2", None)


def test_each_partition_has_its_domain(both):
    partitions = LOADER.load_data("partitions")["partitions"]
    assert len(partitions) >= 8
    for partition in partitions:
        region = max(name for name in partition["regions"] if "global" not in name)
        for variant in ["false"] if "-iso" in region else ["false", "true"]:
            fips = "false" if region.startswith("cn-") else variant
            both.set(
                AWS_DEFAULT_REGION=region,
                AWS_USE_FIPS_ENDPOINT=fips,
                AWS_USE_DUALSTACK_ENDPOINT=variant,
            )
            assert both.same_place().endswith(partition["outputs"]["dnsSuffix"])
            with both.monkeypatch.context() as web:
                for name, value in WEB.items():
                    web.setenv(name, value)
                assert both.same_place().startswith("sts")


def style(name):
    return f"s3 =\n  addressing_style = {name}\n"


SERVICES = (
    "endpoint_url = http://profile.test\nservices = local\n[services local]\n"
    "s3 =\n  endpoint_url = http://services.test\nsts =\n  endpoint_url = http://sts.test\n"
)


@pytest.mark.parametrize(
    ("config", "bucket", "variables"),
    [
        (style("path"), "bucket", {}),
        (style("virtual"), "with.dots", {}),
        (style("auto"), "bucket", PLAIN),
        (style("virtual"), "bucket", {"AWS_ENDPOINT_URL": "http://s3.test:9000/base/"}),
        (style("virtual"), "with.dots", PLAIN),
        (style("virtual"), "with.dots", {"AWS_ENDPOINT_URL": "https://s3.test"}),
        (style("virtual"), "Not_A_Host", PLAIN),
        (style("virtual"), "bucket", {"AWS_ENDPOINT_URL": "http://127.0.0.1:{port}"}),
        ("use_fips_endpoint = TRUE", "bucket", {}),
        ("use_fips_endpoint = true", "bucket", {"AWS_USE_FIPS_ENDPOINT": "false"}),
        ("use_fips_endpoint = true", "bucket", PLAIN),
        ("use_fips_endpoint = true", "bucket", WEB | {"AWS_DEFAULT_REGION": "us-gov-west-1"}),
        ("", "bucket", {"AWS_DEFAULT_REGION": "fips-us-east-2"}),
        ("", "bucket", WEB | {"AWS_DEFAULT_REGION": "us-east-2-fips"}),
        ("s3 =\n  use_dualstack_endpoint = true", "bucket", {}),
        (
            "s3 =\n  use_accelerate_endpoint = true",
            "bucket",
            {"AWS_USE_DUALSTACK_ENDPOINT": "true"},
        ),
        ("endpoint_url: http://profile.test:1", "bucket", {}),
        (SERVICES, "bucket", {}),
        (SERVICES, "bucket", WEB),
        (SERVICES, "bucket", PLAIN),
        (SERVICES, "bucket", PLAIN | {"AWS_ENDPOINT_URL_S3": "http://own.test"}),
        ("ignore_configured_endpoint_urls = true\n" + SERVICES, "bucket", PLAIN),
    ],
    ids=lambda _: "",
)
def test_where_requests_go(both, config, bucket, variables):
    variables = {name: it.format(port=both.proxy.port) for name, it in variables.items()}
    both.set(None, f"[default]\nregion = eu-west-1\n{config}", bucket, **variables)
    both.same_place()


@pytest.mark.parametrize(
    ("words", "credentials", "config", "variables"),
    [
        ("AWS_DEFAULT_PROFILE is gone", None, "", {"AWS_DEFAULT_PROFILE": "gone"}),
        ("credentials: line 1", key("a"), "", {}),
        ("credentials: line 4", f"[default]\n{key('a')}hush\n", "", {}),
        ("credentials: line 4", f"[default]\n{key('a')}{key('b')}", "", {}),
        ("credentials: line 2", f"[default]\n[work\n{key('b')}", "", {}),
        ("config: line 3", None, "s3 =\n  path", {}),
        ("secret is missing", "[default]\naws_access_key_id = a", key("b"), {}),
        ("role_arn", None, "role_arn = arn:aws:iam::1:role/r\nsource_profile = gone", WEB),
        ("[services gone]", None, "services = gone", {}),
        ("addressing_style", None, style("vhost"), {}),
        ("use_accelerate_endpoint", None, "s3 =\n  use_accelerate_endpoint = true", PLAIN),
        ("FIPS", None, "region = cn-north-1\nuse_fips_endpoint = true", {}),
        ("region", None, "region = a/b", {}),
    ],
    ids=lambda _: "",
)
def test_what_both_refuse(both, words, credentials, config, variables):
    both.set(credentials, f"[default]\n{config}", **variables)
    assert words in both.tutti_refusal()
    with pytest.raises(BotoCoreError):
        both.botocore_request()


def test_what_cannot_be_honoured_is_named(both):
    both.set(None, "[default]\nsso_role_name = reader")
    assert "sso_role_name" in both.tutti_refusal()
    both.set(None, "[default]\nuse_fips_endpoint = yes")
    assert "use_fips_endpoint must be true or false" in both.tutti_refusal()
    both.set(bucket="fast--use1-az4--x-s3")
    assert "directory buckets" in both.tutti_refusal()
    both.db.file(".boto", "[Credentials]\n" + key("old"))
    both.set("")
    assert ".boto is not read" in both.tutti_refusal()
    both.set("", AWS_CREDENTIAL_FILE="old")
    assert "AWS_CREDENTIAL_FILE" in both.tutti_refusal()
