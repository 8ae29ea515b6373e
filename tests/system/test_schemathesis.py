"""Requests made up from /openapi.json get no 500, and no answer that it does not describe."""

import subprocess
import sys
from pathlib import Path

from http_fixture import BOOKS, serve  # noqa: F401

CHECKS = (
    "not_a_server_error,status_code_conformance,"
    "content_type_conformance,response_schema_conformance"
)


def test_generated_requests_are_answered_as_openapi_says(db, serve, monkeypatch):  # noqa: F811
    monkeypatch.delenv("TUTTI_EMBED_URL", raising=False)
    server = serve()
    schema = {"fields": {"v": {"type": "vector", "dimensions": 2}}, "suggest": {"field": "title"}}
    server.call("PUT", BOOKS, schema).ok()
    server.call("POST", BOOKS + "/write", {"upsert": [{"id": "a", "title": "x", "v": [1, 2]}]}).ok()
    db.file("schemathesis.toml", '[parameters]\nc = "books"\n')
    # Dropping the collection would leave the others nothing to find. 503 is the documented answer
    # to a "min_version" that is still to come, and 504 to a "timeout_ms" that is too short.
    with (db.folder / "schemathesis.toml").open("a") as settings:
        settings.write(
            '[checks.not_a_server_error]\nexpected-statuses = ["2xx", "304", "4xx", "503", "504"]\n'
        )
    done = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--checks", CHECKS, "--seed", "1"),
            *("--phases", "fuzzing", "--max-examples", "12", "--suppress-health-check", "all"),
            *("--exclude-operation-id", "delete_collection"),
            *("--header", f"Authorization: Bearer {server.token}"),
        ],
        cwd=db.folder,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-8000:] + done.stderr
