"""`tutti write`, requests in parallel, and several processes that write at once."""

import fcntl
import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest
from conftest import lines
from manifests import newest_collections


def upsert(name, **fields):
    return {"upsert": [{"id": name, "text": "word", **fields}]}


def answers_of(output):
    return [json.loads(line) for line in output.splitlines()]


def stored_ids(db):
    return sorted(document["id"] for document in answers_of(db.text("export")))


def start(db, command, *arguments):
    argv = db.argv(command, "--requests", "-", *arguments)
    return subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def send(process, text):
    process.stdin.write(text)
    process.stdin.flush()


def ask(process, request):
    send(process, lines([request]))
    return json.loads(process.stdout.readline())


@contextmanager
def lease_of(db):
    folder = os.open(db.path / "_versions", os.O_RDONLY)
    fcntl.flock(folder, fcntl.LOCK_EX)
    yield
    os.close(folder)


def await_batch(db):
    deadline = time.monotonic() + 60
    while not list(db.path.glob("_inbox/*.batch")):
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.mark.parametrize("parallel", [1, 8])
def test_each_line_is_answered_in_order_and_a_failure_stands_alone(db, parallel):
    requests = lines([upsert("a", n=1), upsert("b", n=2)]) + "{oops\n"
    requests += lines(
        [{"patch": [{"id": "a", "n": 5}]}, upsert("c", n={"lat": 1, "lon": 2}), {"delete": ["b"]}]
    )
    done = db.run("write", "--requests", "-", "--parallel", parallel, stdin=requests)
    answers = answers_of(done.stdout)
    assert ["error" in answer for answer in answers] == [False, False, True, False, True, False]
    assert (answers[0]["added"], answers[5]["deleted"]) == (1, 1)
    assert done.returncode == 2
    assert "2 of the requests failed, the first on line 3" in done.stderr
    assert answers_of(db.text("export")) == [{"id": "a", "text": "word", "n": 5}]


def test_wrong_calls_are_refused(db):
    assert "--requests" in db.refuses("write")
    assert "parallel" in db.refuses("write", "--requests", "-", "--parallel", 0)
    assert "--requests" in db.refuses("search", "word", "--parallel", 2)
    assert "LEASE" in db.refuses("write", "--requests", "-", env={"TUTTI_LEASE_MS": "soon"})
    assert not db.path.exists()


def test_parallel_writes_share_commits_and_keep_their_order(db):
    requests = lines(upsert("a", n=n) for n in range(200))
    answers = answers_of(db.text("write", "--requests", "-", "--parallel", 32, stdin=requests))
    versions = [answer["version"] for answer in answers]
    assert len(versions) == 200 and versions == sorted(versions) and len(set(versions)) < 100
    assert db.json("get", "a")["n"] == 199


def test_parallel_searches_answer_as_serial_ones_do(db):
    db.ingest({"id": str(n), "text": f"w{n % 7} w{n % 11}"} for n in range(300))
    requests = [{"text": f"w{n % 11}", "k": 1 + n} for n in range(100)]
    serial, parallel = (db.search_all(requests, "--parallel", n) for n in (1, 16))
    assert [answer["hits"] for answer in parallel] == [answer["hits"] for answer in serial]


def test_an_answer_does_not_wait_for_the_rest_of_the_next_line(db):
    with start(db, "write", "--parallel", 8) as writer:
        send(writer, lines([upsert("a")]) + '\n{"delete":')
        assert json.loads(writer.stdout.readline())["added"] == 1
        send(writer, '["a"]}\n')
        assert json.loads(writer.stdout.readline())["deleted"] == 1
    assert writer.returncode == 0


def test_eight_writer_processes_lose_nothing(db):
    names = [[f"{writer}-{n}" for n in range(40)] for writer in range(8)]
    writers = [start(db, "write", "--parallel", 1 + index % 3) for index in range(8)]
    for writer, own in zip(writers, names, strict=True):
        send(writer, lines(map(upsert, own)))
    for writer in writers:
        answers = answers_of(writer.communicate(timeout=200)[0])
        assert [(a.get("added"), a.get("replaced")) for a in answers] == [(1, 0)] * 40, answers
        assert writer.returncode == 0
    assert stored_ids(db) == sorted(name for own in names for name in own)
    assert not list(db.path.glob("_inbox/*"))


def test_an_ingest_works_beside_a_long_running_writer(db):
    with start(db, "write") as writer:
        assert ask(writer, upsert("before"))["added"] == 1
        argv = db.argv("ingest", db.file("more.jsonl", lines([{"id": "bulk", "text": "word"}])))
        written = 0
        with subprocess.Popen(argv) as ingest:
            while ingest.poll() is None:
                written += ask(writer, upsert(f"during{written}"))["added"]
        assert ingest.returncode == 0
        assert ask(writer, {"delete": ["bulk"]})["deleted"] == 1
    assert writer.returncode == 0
    assert len(stored_ids(db)) == 1 + written


def test_the_batch_of_a_killed_waiter_is_applied_by_the_next_holder(db):
    db.ingest([{"id": "a", "text": "word"}])
    with lease_of(db), start(db, "write") as waiter:
        send(waiter, lines([upsert("b")]))
        await_batch(db)
        waiter.kill()
    db.ingest([{"id": "c", "text": "word"}])
    assert stored_ids(db) == ["a", "b", "c"]


def test_an_ingest_waits_in_the_inbox_until_the_lease_is_free(db):
    db.ingest([{"id": "a", "text": "word"}])
    argv = db.argv("ingest", db.file("more.jsonl", lines([{"id": "b", "text": "word"}])))
    with lease_of(db):
        ingest = subprocess.Popen(argv)
        await_batch(db)
        assert stored_ids(db) == ["a"]
    assert ingest.wait(timeout=60) == 0
    assert stored_ids(db) == ["a", "b"]


def test_commands_alone_keep_the_segments_few(db):
    for n in range(30):
        db.ingest([{"id": str(n), "text": "word"}])
    assert len(newest_collections(db.path)["default"]["shards"][0]["segments"]) < 15
