"""The manual has every route and every key that /openapi.json has."""

import re
from pathlib import Path

import pytest
from http_fixture import serve  # noqa: F401

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def spec(serve):  # noqa: F811
    return serve().call("GET", "/openapi.json").ok()


def test_the_table_of_routes_is_the_servers(spec):
    table = (DOCS / "http.md").read_text().split("## Routes")[1].split("\n## ")[0]
    cells = " ".join(row.split("|")[1] for row in table.splitlines() if row.startswith("|"))
    listed = set(re.findall(r"`([A-Z]+ [^`?]+)", cells.replace("…", "/v1/collections/{c}")))
    paths = spec["paths"].items()
    assert listed == {f"{method.upper()} {path}" for path, methods in paths for method in methods}


def test_every_key_of_a_request_or_a_response_is_in_the_manual(spec):
    pages = [page.read_text() for page in DOCS.glob("*.md")]
    spans = [span[0] for page in pages for span in re.finditer(r"(?s)(`+).*?\1", page)]
    code = set(re.findall(r"\w+", " ".join(spans)))
    schemas = spec["components"]["schemas"].items()
    keys = {(name, key) for name, schema in schemas for key in schema.get("properties", ())}
    assert len(keys) > 200
    assert [f"{name}.{key}" for name, key in sorted(keys) if key not in code] == []


def test_each_key_in_the_table_of_a_search_is_the_servers(spec):
    table = (DOCS / "search.md").read_text().split("\n## ")[0]
    cells = " ".join(row.split("|")[1] for row in table.splitlines() if row.startswith("|"))
    declared = spec["components"]["schemas"]["SearchRequest"]["properties"]
    assert set(re.findall(r"`(\w+)`", cells)) == set(declared)
