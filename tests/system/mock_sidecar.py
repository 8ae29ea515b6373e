"""An embedding service on loopback, which can be made to misbehave."""

import json
import threading
import zlib
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

DIMENSIONS = 16
SYNONYMS = {"cetacean": "whale", "forest": "woods"}


def embedding(text):
    vector = [0.01] * DIMENSIONS
    for word in text.lower().split():
        vector[zlib.crc32(SYNONYMS.get(word, word).encode()) % DIMENSIONS] += 1
    return vector


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"key": self.headers["Authorization"]})
        data = [{"index": i, "embedding": embedding(it)} for i, it in enumerate(request["input"])]
        # The order of a reply is that of its indexes.
        status, headers, reply = self.server.behave(data[::-1]) or (200, {}, {"data": data[::-1]})
        text = json.dumps(reply).encode()
        self.send_response(status if self.path == "/v1/embeddings" else 404)
        for name, value in ({"Content-Length": len(text)} | headers).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(text)

    def log_message(self, *_):
        pass


@contextmanager
def running_sidecar():
    """Set `behave` to a function of the right data that returns a status, headers and a reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.behave = [], lambda _: None
        server.handle_error = lambda *_: None
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def sidecar(monkeypatch):
    with running_sidecar() as server:
        monkeypatch.setenv("TUTTI_EMBED_URL", server.url)
        for name in ("TUTTI_EMBED_MODEL", "TUTTI_EMBED_KEY"):
            monkeypatch.delenv(name, raising=False)
        yield server
