"""A small disk that really fills: a tmpfs in a mount namespace of the test's own."""

import contextlib
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from conftest import Database
from http_fixture import BOOKS, Server, eventually

MEBIBYTE = 1 << 20


@pytest.fixture
def disk(tmp_path):
    if not shutil.which("unshare"):
        pytest.skip("needs unshare, to mount a small tmpfs")
    point = tmp_path / "disk"
    point.mkdir()
    script = 'mount -t tmpfs -o size=12m tmpfs "$1" && echo mounted && exec cat'
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(["unshare", "-Urm", "sh", "-c", script, "sh", point], **pipes) as holder:
        if not holder.stdout.readline():
            pytest.skip(f"a tmpfs may not be mounted here: {holder.stderr.read().decode()}")
        yield Path(f"/proc/{holder.pid}/root{point}")


@pytest.fixture
def db(tmp_path, disk):
    database = Database(tmp_path)
    database.path = disk / "db"
    return database


@pytest.fixture
def server(db):
    """It must end cleanly, but its log tells of the disk if that stays full for a while."""
    server = Server(db)
    yield server
    server.process.terminate()
    server.process.communicate(timeout=60)
    log = server.log.read_text()
    assert server.process.returncode == 0 and "runtime error" not in log, log


def free_bytes(disk):
    return shutil.disk_usage(disk).free


def fill(disk):
    with (disk / "filler").open("ab", buffering=0) as filler, contextlib.suppress(OSError):
        while True:
            filler.write(bytes(4096))
    assert free_bytes(disk) == 0


def write(server, collection=BOOKS, **body):
    return server.call("POST", f"{collection}/write", body)


def noise(number):
    return {"id": number, "noise": os.urandom(100_000).hex()}


def is_ready(server):
    return server.call("GET", "/readyz").status == 200


def test_writes_stop_short_of_the_end_and_go_on_after_a_drop(server, disk):
    token = server.call("POST", "/v1/tokens", {}).ok()
    write(server, "/v1/collections/other", upsert=[{"id": 1}, {"id": 2}]).ok()
    number = 0
    while is_ready(server):
        number += 1
        write(server, f"/v1/collections/c{number // 3}", upsert=[noise(number)])
        assert free_bytes(disk) > MEBIBYTE / 2 and number < 10_000
    assert "too full to add data" in write(server, upsert=[noise(0)]).error(500, "io")
    assert "No space" in server.call("POST", f"{BOOKS}/documents", "id\n1\n").error(500, "io")

    server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
    assert write(server, "/v1/collections/other", delete=[1]).ok()["deleted"] == 1
    assert write(server, "/v1/collections/other", delete=list(range(10**5))).ok()["deleted"] == 1
    for number in range(4):
        server.call("DELETE", f"/v1/collections/c{number}").ok()
    eventually(lambda: is_ready(server))
    write(server, upsert=[noise(0)]).ok()


def test_a_server_cleans_up_by_itself(server):
    """Each write replaces the last, and together they are twice the disk."""
    for _ in range(24):
        documents = [noise(number) for number in range(10)]
        eventually(lambda: write(server, upsert=documents).status == 200)  # noqa: B023
    eventually(lambda: is_ready(server))


def test_a_server_deletes_on_a_disk_that_something_else_has_filled(server, disk):
    token = server.call("POST", "/v1/tokens", {}).ok()
    write(server, upsert=[{"id": number} for number in range(10)]).ok()
    eventually((disk / "db/_drafts/reserve").exists)
    fill(disk)
    eventually(lambda: not is_ready(server))
    fill(disk)
    write(server, upsert=[{"id": "more"}]).error(500, "io")
    assert write(server, delete=[1]).ok()["deleted"] == 1
    server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
    server.call("POST", f"{BOOKS}/cleanup", {}).ok()
    (disk / "filler").unlink()
    eventually(lambda: is_ready(server))
    write(server, upsert=[{"id": "more"}]).ok()


def test_a_command_does_so_too(db, disk, tmp_path):
    db.ingest([{"id": number} for number in range(10)])
    fill(disk)
    assert "No space" in db.refuses("ingest", "-", stdin='{"id": "more"}', code="io", status=1)
    assert db.json("delete", "1")["deleted"] == 1
    (disk / "filler").unlink()
    db.ingest([{"id": "more"}])
    db.text("copy", tmp_path / "copy")
    assert not list((tmp_path / "copy").rglob("reserve"))


def test_the_reserves_of_many_small_databases_do_not_fill_it(db, disk):
    for number in range(32):
        db.path = disk / f"db{number}"
        db.ingest([{"id": 1}])
    assert free_bytes(disk) > 8 * MEBIBYTE


@pytest.mark.parametrize("by_command", [False, True])
def test_a_token_cannot_fill_it_and_revoking_frees_its_uploads(db, server, disk, by_command):
    token = server.call("POST", "/v1/tokens", {"collections": ["books"]}).ok()
    greedy = {"token": token["token"]}
    upload = f"{BOOKS}/uploads/" + server.call("POST", f"{BOOKS}/uploads", **greedy).ok()["upload"]
    for number in range(100):
        reply = server.call("PUT", f"{upload}/{number}", bytes(MEBIBYTE), **greedy)
        if reply.status != 200:
            break
    assert "a third" in reply.error(413, "limit")
    assert is_ready(server)
    server.call("POST", f"{BOOKS}/documents", "id\n1\n").ok()

    before = free_bytes(disk)
    if by_command:
        subprocess.run([db.program, "token", "revoke", db.path, token["id"]], check=True)
    else:
        server.call("DELETE", f"/v1/tokens/{token['id']}").ok()
    eventually(lambda: free_bytes(disk) > before + (number - 1) * MEBIBYTE)
    server.call("DELETE", upload).error(404, "not_found")
