"""A database behind a server. Writes have idempotency keys, so any request can be repeated."""

import http.client
import ipaddress
import json
import os
import queue
import random
import ssl
import time
import uuid
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

from tutti.errors import (
    IncompleteError,
    InvalidError,
    NotFoundError,
    RefusedError,
    TuttiError,
    UnavailableError,
    error_of,
)
from tutti.results import Json
from tutti.sources import Progress, to_json

PART_BYTES = 8 << 20
FIRST_PAUSE_S, LONGEST_PAUSE_S = 0.1, 30
PATIENCE_S = 60

_WRITES = {"write": ("POST", "/write"), "create": ("PUT", ""), "drop": ("DELETE", "")}
_QUERIES = {"search", "suggest", "get", "analyze"}


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


class Remote:
    def __init__(self, url: str, token: str | None, ca: str | None, tries: int) -> None:
        self._url = urlsplit(url)
        printed = parse_qs(self._url.fragment).get("token", [""])[0]
        self._token = (token or printed or os.environ.get("TUTTI_TOKEN", "")).strip()
        if not self._token or not self._token.isprintable() or not self._token.isascii():
            raise RefusedError("unauthorized", "give a token, or set TUTTI_TOKEN")
        if self._url.scheme == "http" and not _is_loopback(self._url.hostname or ""):
            raise InvalidError(
                "invalid", "a token is sent in plain text only to a loopback address; use https://"
            )
        self._trust = (
            ssl.create_default_context(cafile=ca or os.environ.get("TUTTI_CA") or None)
            if self._url.scheme == "https"
            else None
        )
        self._tries = max(tries, 1)
        self._idle: queue.LifoQueue[http.client.HTTPConnection] = queue.LifoQueue()

    def _borrow(self) -> http.client.HTTPConnection:
        with suppress(queue.Empty):
            return self._idle.get_nowait()
        host, port = self._url.hostname or "", self._url.port
        if self._trust:
            return http.client.HTTPSConnection(host, port, context=self._trust)
        return http.client.HTTPConnection(host, port)

    def _try(
        self, method: str, path: str, body: bytes | None, key: str | None, patience_s: float | None
    ) -> tuple[Json | TuttiError, float]:
        """The answer or the failure, and the pause that the server asks for."""
        headers = {"Authorization": f"Bearer {self._token}"} | (
            {"Idempotency-Key": key} if key else {}
        )
        connection, was_sent = self._borrow(), False
        try:
            if not connection.sock:
                connection.timeout = PATIENCE_S
                connection.connect()
            connection.sock.settimeout(patience_s)
            was_sent = True
            connection.request(method, self._url.path.rstrip("/") + path, body, headers)
            response = connection.getresponse()
            text = response.read()
        except (OSError, http.client.HTTPException) as error:
            self._close_idle(connection)
            cause = f"{self._url.hostname}: {error or type(error).__name__}"
            is_open = was_sent and key
            return IncompleteError("incomplete", cause) if is_open else UnavailableError(
                "unavailable", cause
            ), 0
        self._idle.put(connection)
        asked = response.getheader("Retry-After", "")
        pause_s = int(asked) if asked.isdecimal() else 0
        try:
            answer: Json = json.loads(text)
            return answer if response.status == 200 else error_of(answer), pause_s
        except (ValueError, KeyError, TypeError):
            cause = f"{self._url.hostname} answered HTTP {response.status}, and not as tutti does"
            if response.status == 413:
                return InvalidError("limit", "the request is larger than the server takes"), 0
            return IncompleteError("incomplete", cause) if key else UnavailableError(
                "unavailable", cause
            ), pause_s

    def _send(
        self,
        method: str,
        path: str,
        body: Json | bytes | None = None,
        key: str | None = None,
        patience_s: float | None = PATIENCE_S,
    ) -> Json:
        payload = to_json(body).encode() if isinstance(body, dict) else body
        doubt = None
        for tries in range(1, self._tries + 1):
            outcome, asked_s = self._try(method, path, payload, key, patience_s)
            if not isinstance(outcome, TuttiError):
                return outcome
            # A query that ran out of its time would do so again.
            if isinstance(outcome, IncompleteError) and key:
                doubt = outcome
            elif not isinstance(outcome, UnavailableError):
                raise outcome
            if tries < self._tries:
                drawn_s = FIRST_PAUSE_S * 2**tries * random.SystemRandom().uniform(0.5, 1)
                time.sleep(min(max(drawn_s, asked_s), LONGEST_PAUSE_S))
        assert isinstance(outcome, TuttiError)
        raise doubt or outcome

    def request(self, verb: str, collection: str, body: Json) -> Json:
        path = f"/v1/collections/{collection}"
        if verb in ("collections", "status"):
            return self._send("GET", path if verb == "status" else "/v1/collections")
        if verb in _WRITES:
            method, action = _WRITES[verb]
            body = dict(body)
            key = body.pop("idempotency_key", None) or uuid.uuid4().hex
            return self._send(method, path + action, body or None, key, None)
        patience_s = PATIENCE_S + (body.get("timeout_ms") or 0) / 1000 if verb in _QUERIES else None
        return self._send("POST", f"{path}/{verb}", body, patience_s=patience_s)

    def ingest(
        self,
        collection: str,
        documents: Path,
        vectors: Mapping[str, Path],
        options: Json,
        progress: Progress,
    ) -> Json:
        files = [(None, documents), *vectors.items()]
        try:
            total = sum(path.stat().st_size for _, path in files)
        except FileNotFoundError as error:
            raise NotFoundError("not_found", str(error)) from None
        upload = self._send("POST", f"/v1/collections/{collection}/uploads")
        base = f"/v1/collections/{collection}/uploads/{upload['upload']}"
        listed, parts, sent = [], 0, 0
        try:
            for field, path in files:
                before = parts
                with path.open("rb") as file:
                    while part := file.read(min(PART_BYTES, upload["part_bytes"])):
                        parts, sent = parts + 1, sent + len(part)
                        self._send("PUT", f"{base}/{parts}", part)
                        progress("uploading", sent, total or sent)
                listed.append({"name": path.name, "parts": parts - before, "vectors": field})
            progress("indexing", 0, 1)
            return self._send(
                "POST", f"{base}/commit", options | {"files": listed}, upload["upload"], None
            )
        except BaseException:
            self._try("DELETE", base, None, None, PATIENCE_S)
            raise

    def _close_idle(self, *others: http.client.HTTPConnection) -> None:
        """Connections that have stood idle tend to break together."""
        for connection in others:
            connection.close()
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()

    def close(self) -> None:
        self._close_idle()
