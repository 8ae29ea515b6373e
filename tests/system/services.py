"""The servers that tests/services.sh installs, run on loopback, and a relay to watch them by."""

import base64
import hmac
import http.client
import json
import os
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import urlencode

import pytest
from ports import free_ports

INSTALLED = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tutti/services"
BUCKET = "bucket"


def call(port, method, target, body=None, headers=None):
    """Returns the status, headers and body of the answer."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=60)
    try:
        connection.request(method, target, body, headers or {})
        response = connection.getresponse()
        return response.status, response.getheaders(), response.read()
    finally:
        connection.close()


def isolate(monkeypatch, home):
    """Hides the user's own credentials, caches and proxies, and rules out metadata servers."""
    for name in list(os.environ):
        cloud = name.startswith(("AWS_", "AZURE_", "CLOUDSDK_", "GCE_", "GOOGLE_", "STORAGE_"))
        if cloud or name.startswith(("TUTTI_", "XDG_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("BOTO_CONFIG", str(home / ".boto"))
    monkeypatch.setenv("NO_GCE_CHECK", "true")


class Service:
    """A kind of server. `settings(port)` is the environment that points tutti at it."""

    def __init__(self, folder):
        self.folder = folder
        self.port = free_ports()

    @contextmanager
    def running(self):
        if not (INSTALLED / self.package / "installed").exists():
            pytest.skip(f"needs {self.package}; run tests/services.sh install")
        argv, settings = self.command(INSTALLED / self.package / "bin")
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.folder)} | settings
        log = self.folder / "log"
        with log.open("w") as output:
            process = subprocess.Popen(
                argv, env=environment, cwd=self.folder, stdout=output, stderr=output
            )
        try:
            deadline = time.monotonic() + 120
            while not self.is_ready():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            yield self
        finally:
            process.kill()
            process.wait()

    def is_ready(self):
        with suppress(ConnectionError):
            return self.prepare()
        return False


class Minio(Service):
    package, scheme = "minio", "s3"
    user, secret = "tutti-test", "minio-test-secret"

    def command(self, programs):
        (self.folder / "data" / BUCKET).mkdir(parents=True)
        argv = [programs / "minio", "server", "data", "--address", f"127.0.0.1:{self.port}"]
        return argv, {
            "MINIO_ROOT_USER": self.user,
            "MINIO_ROOT_PASSWORD": self.secret,
            "MINIO_BROWSER": "off",
            "MINIO_CALLHOME_ENABLE": "off",
            "MINIO_UPDATE": "off",
        }

    def prepare(self):
        return call(self.port, "GET", "/minio/health/cluster")[0] == 200

    def settings(self, port, secret=secret):
        return {
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_REGION": "us-east-1",
            "AWS_ACCESS_KEY_ID": self.user,
            "AWS_SECRET_ACCESS_KEY": secret,
        }


class LlamaCpp(Service):
    """Serves the embedding model in its folder's model.gguf."""

    package = "llama.cpp"

    def command(self, programs):
        options = f"--embeddings --threads 1 --parallel 1 --host 127.0.0.1 --port {self.port}"
        return [programs / "llama-server", "--model", "model.gguf", *options.split()], {}

    def prepare(self):
        return call(self.port, "GET", "/health")[0] == 200


class FakeGcs(Service):
    package, scheme = "fake-gcs-server", "gs"

    def command(self, programs):
        options = f"-scheme http -host 127.0.0.1 -port {self.port} -backend memory -log-level error"
        return [programs / "fake-gcs-server", *options.split()], {}

    def prepare(self):
        return call(self.port, "POST", "/storage/v1/b", json.dumps({"name": BUCKET}))[0] == 200

    def settings(self, port):
        return {"STORAGE_EMULATOR_HOST": f"127.0.0.1:{port}"}


class Azurite(Service):
    package, scheme = "azurite", "az"
    account, secret = "tutti", base64.b64encode(b"azurite-test-secret").decode()

    def command(self, programs):
        options = f"--blobHost 127.0.0.1 --blobPort {self.port} --inMemoryPersistence"
        argv = [programs / "azurite-blob", *options.split(), "--disableTelemetry", "--silent"]
        return argv, {"AZURITE_ACCOUNTS": f"{self.account}:{self.secret}"}

    def prepare(self):
        target = f"/{self.account}/{BUCKET}?restype=container&{self.signature('c')}"
        return call(self.port, "PUT", target)[0] == 201

    def signature(self, permissions):
        """A shared access signature for the whole account."""
        expiry, version = "2999-01-01T00:00:00Z", "2019-12-12"
        signed = f"{self.account}\n{permissions}\nb\nco\n\n{expiry}\n\n\n{version}\n"
        digest = hmac.digest(base64.b64decode(self.secret), signed.encode(), "sha256")
        fields = {"sv": version, "ss": "b", "srt": "co", "sp": permissions, "se": expiry}
        return urlencode(fields | {"sig": base64.b64encode(digest)})

    def settings(self, port, secret=secret):
        return {
            "AZURE_STORAGE_CONNECTION_STRING": f"AccountName={self.account};AccountKey={secret};"
            f"BlobEndpoint=http://127.0.0.1:{port}/{self.account};"
        }


@dataclass
class Request:
    method: str
    target: str
    headers: Message
    body: bytes

    def forward(self, port):
        headers = {name: value for name, value in self.headers.items() if name != "Expect"}
        return call(port, self.method, self.target, self.body or None, headers)


class Relay(ThreadingHTTPServer):
    """Keeps each request, and replies with `answer(request)`; hangs up if that is None."""

    def __init__(self, answer):
        super().__init__(("127.0.0.1", 0), RelayHandler)
        self.answer = answer
        self.port = self.server_address[1]
        self.requests = []

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class RelayHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def relay(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, self.path, self.headers, body)
        self.server.requests.append(request)
        answer = self.server.answer(request)
        if answer is None:
            self.close_connection = True
            return
        status, headers, body = answer
        self.send_response_only(status)
        framing = () if self.command == "HEAD" else ("content-length", "transfer-encoding")
        for name, value in headers:
            if name.lower() not in framing:
                self.send_header(name, value)
        if framing:
            self.send_header("Content-Length", len(body))
        self.end_headers()
        self.wfile.write(body)

    do_CONNECT = do_DELETE = do_GET = do_HEAD = do_POST = do_PUT = relay  # noqa: N815
