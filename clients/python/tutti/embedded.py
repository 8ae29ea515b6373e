"""A database in this process, through libtutti."""

import ctypes
import json
import os
import threading
import weakref
from collections.abc import Mapping
from ctypes import POINTER, byref, c_char_p, c_void_p
from functools import cache
from pathlib import Path

from tutti.errors import InvalidError, UnavailableError, error_of
from tutti.results import Json
from tutti.sources import Progress, to_json


@cache
def _library() -> ctypes.CDLL:
    try:
        library = ctypes.CDLL(os.environ.get("TUTTI_LIBRARY") or "libtutti.so.0")
    except OSError as error:
        remedy = "install tutti, or set TUTTI_LIBRARY to the library's path"
        raise UnavailableError("unavailable", f"{error}: {remedy}") from None
    library.tutti_open.argtypes = [c_char_p, c_char_p, POINTER(c_void_p)]
    library.tutti_open.restype = c_void_p
    library.tutti_request.argtypes = [c_void_p, c_char_p, c_char_p, c_char_p, POINTER(c_void_p)]
    library.tutti_free.argtypes = library.tutti_close.argtypes = [c_void_p]
    return library


def _take(text: c_void_p) -> Json:
    try:
        answer: Json = json.loads(ctypes.string_at(text))
        return answer
    finally:
        _library().tutti_free(text)


class _Handle:
    """Lets requests run at once, and closes only when none does."""

    def __init__(self, pointer: int) -> None:
        self._pointer: int | None = pointer
        self._process = os.getpid()
        self._users = 0
        self._changed = threading.Condition()

    def __enter__(self) -> int:
        if os.getpid() != self._process:
            raise InvalidError("invalid", "a database cannot be used in a forked process")
        with self._changed:
            if self._pointer is None:
                raise InvalidError("invalid", "the database is closed")
            self._users += 1
            return self._pointer

    def __exit__(self, *_: object) -> None:
        with self._changed:
            self._users -= 1
            self._changed.notify_all()

    def close(self) -> None:
        if os.getpid() == self._process:
            with self._changed:
                pointer, self._pointer = self._pointer, None
                self._changed.wait_for(lambda: self._users == 0)
            _library().tutti_close(pointer)


class Embedded:
    def __init__(self, location: str, create: bool, threads: int | None) -> None:
        options = to_json({"create": create, "threads": threads}).encode()
        error = c_void_p()
        if "\0" in location:
            raise InvalidError("invalid", "the database's path has a NUL in it")
        pointer = _library().tutti_open(os.fsencode(location), options, byref(error))
        if not pointer:
            raise error_of(_take(error))
        self._handle = _Handle(pointer)
        # Also at exit, which the library's threads must not outlive.
        self._finalizer = weakref.finalize(self, self._handle.close)

    def request(self, verb: str, collection: str, body: Json) -> Json:
        texts = [text.encode() for text in (verb, collection, to_json(body))]
        response = c_void_p()
        with self._handle as pointer:
            failed = _library().tutti_request(pointer, *texts, byref(response))
        answer = _take(response)
        if failed:
            raise error_of(answer)
        return answer

    def ingest(
        self,
        collection: str,
        documents: Path,
        vectors: Mapping[str, Path],
        options: Json,
        progress: Progress,
    ) -> Json:
        files = {"files": str(documents), "vectors": {at: str(it) for at, it in vectors.items()}}
        progress("indexing", 0, 1)
        return self.request("ingest", collection, options | files)

    def close(self) -> None:
        self._finalizer()
