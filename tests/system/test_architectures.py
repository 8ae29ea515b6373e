"""The other architecture's build, under qemu, writes and scores the same bits as this one's."""

import os
import platform
import shlex
from pathlib import Path

import pytest
from conftest import RELEASE, ROOT, Database
from fleet_fixture import Fleet
from test_fleet_running import DOCUMENTS, REQUESTS, SCHEMA, essence

pytestmark = pytest.mark.slow

IS_ARM = platform.machine() == "aarch64"
CPUS = ["max"] if IS_ARM else ["cortex-a72", "cortex-a76"]
PLACED = [
    row | {"at": {"lat": i % 170 - 84.5, "lon": i * 7 % 359 - 179.25}, "fee": i / 7, "g": row["v"]}
    for i, row in enumerate(DOCUMENTS[:2100])
]
FIELDS = {
    "at": {"type": "geo"},
    "g": {"type": "vector", "dimensions": 16, "metric": "l2", "bits": 3, "graph": True},
}
QUESTIONS = [
    *(it | {"vector": it["vector"] | {"field": "v"}} if "vector" in it else it for it in REQUESTS),
    {"vector": {"like": "d5", "field": "g", "mode": "quantized"}},
    {"text": "w1", "filter": "distance(at, 48.85, 2.35) <= 3000km", "count": True},
    {"k": 0, "aggregations": {op: {"op": op, "field": "fee"} for op in ("sum", "percentiles")}},
]


def foreign(folder, cpu):
    """A script that runs the other build."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "tutti"
    qemu, sysroot = (
        ("qemu-x86_64", "sysroot-amd64") if IS_ARM else ("qemu-aarch64", "sysroot-arm64")
    )
    command = [qemu, "-L", cache / sysroot, "-cpu", cpu, ROOT / "build/foreign/bin/tutti"]
    script = folder / cpu
    script.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    script.chmod(0o755)
    return str(script)


def built_by(program, folder):
    db = Database(folder, f"db-{Path(program).name}", program)
    schema = {"fields": SCHEMA["fields"] | FIELDS, "suggest": {"field": "kind"}}
    db.ingest(PLACED, "--shards", 3, schema=schema)
    return db


@pytest.fixture(scope="module")
def native(tmp_path_factory):
    return built_by(RELEASE, tmp_path_factory.mktemp("native"))


def files_of(db):
    return sorted(path.read_bytes() for path in (db.path / "segments").iterdir())


@pytest.mark.parametrize("cpu", CPUS)
def test_the_same_input_builds_the_same_bytes(native, tmp_path, cpu):
    assert len(files_of(native)) == 3 + 2  # a segment for each shard, and two codecs
    assert files_of(built_by(foreign(tmp_path, cpu), tmp_path)) == files_of(native)


def test_a_mixed_fleet_gives_the_bits_of_one_process(native, tmp_path):
    expected = list(map(essence, native.search_all(QUESTIONS)))
    native.text("copy", tmp_path / "store")
    with Fleet(tmp_path) as fleet:
        fleet.init("a,role=ingest", "b", "c", copies=1)
        fleet["b"].program, fleet["c"].program = (foreign(tmp_path, CPUS[i]) for i in (0, -1))
        fleet.start()
        for node in fleet:
            assert [essence(node.search(**request)) for request in QUESTIONS] == expected
