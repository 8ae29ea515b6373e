"""Each command, as a user meets it."""

import json
import subprocess

import numpy as np
import pytest
from conftest import PROGRAM, lines

COLOURS = [{"id": "a", "text": "red"}, {"id": "b", "text": "blue"}, {"id": "c", "text": "red red"}]


def test_ingest_replace_delete_and_compact(db):
    assert db.ingest(COLOURS, "--shards", 3) == {
        "version": 1,
        "added": 3,
        "replaced": 0,
        "deleted": 0,
        "copies": 1,
    }
    outcome = db.ingest([{"id": "a", "text": "green"}, {"id": "d", "text": "red"}])
    assert (outcome["added"], outcome["replaced"]) == (1, 1)
    assert db.json("delete", "c", "nobody")["deleted"] == 1
    before = db.search(text="red green")["hits"]
    assert [hit["id"] for hit in before] == ["a", "d"]
    db.text("compact")
    assert db.search(text="red green")["hits"] == before
    status = db.json("status")
    assert (status["documents"], status["shards"], status["deleted"]) == (3, 3, 0)


def test_documents_come_back_as_given(db):
    document = {"_id": 7, "n": 9007199254740993, "x": 0.1, "tags": ["é", None], "v": [0.25] * 8}
    db.ingest([document])
    assert json.loads(db.text("get", "7")) == document
    without_vector = {key: value for key, value in document.items() if key != "v"}
    assert db.search()["hits"] == [{"id": "7", "score": 0, "document": without_vector}]
    assert db.search(select=["v"])["hits"][0]["document"] == {"v": [0.25] * 8}
    assert db.search(select=[])["hits"] == [{"id": "7", "score": 0}]


def test_get_prints_what_there_is_and_names_what_is_not(db):
    db.ingest(COLOURS)
    done = db.run("get", "b", "z")
    assert json.loads(done.stdout) == COLOURS[1]
    assert done.returncode == 2 and 'no document "z"' in done.stderr


def test_collections_are_apart(db):
    db.ingest(COLOURS, "--collection", "one")
    db.ingest(COLOURS[:1], "--collection", "two")
    assert db.json("status", "--collection", "two")["documents"] == 1
    assert "one" in db.refuses("search", "red", code="not_found")


def test_status_lists_the_collections_where_none_is_the_default(db):
    db.ingest(COLOURS, "--collection", "one", "--shards", 2)
    db.ingest(COLOURS[:1], "--collection", "two")
    status = db.json("status")
    assert (status["version"], status["documents"], status["shards"]) == (2, 4, 3)
    assert db.text("status").split()[-6:] == ["3", "2", "one", "1", "1", "two"]


def test_an_address_without_its_scheme_is_no_new_folder(db):
    argv = [PROGRAM, "ingest", "127.0.0.1:7700", "-"]
    done = subprocess.run(argv, input=lines(COLOURS), capture_output=True, text=True, cwd=db.folder)
    assert done.returncode == 2 and "http://127.0.0.1:7700" in done.stderr
    assert not list(db.folder.iterdir())


def test_inferred_fields_are_printed(db):
    done = db.run("ingest", db.file("rows.csv", "id,name,year\n007,Bond,1962\n"))
    assert "name: text" in done.stderr and "year: int" in done.stderr
    assert json.loads(db.text("get", "007")) == {"id": "007", "name": "Bond", "year": 1962}


def test_terminal_output_obeys_nothing_in_a_document(db):
    db.ingest([{"id": "a\x1b[2J", "text": "red \x1b]0;title\x07\n\u009b31m"}])
    output = db.text("search", "red")
    assert "1. a" in output and "1 hit in" in output
    assert not set(output) & set("\x1b\x07\u009b")


def test_analyze(db):
    db.ingest(COLOURS)
    assert db.text("analyze", "Running CAFÉS").split() == ["run", "cafe"]
    assert db.text("analyze", "Running", "--analyzer", "standard").split() == ["running"]


def test_like_and_npy_vectors(db):
    np.save(db.folder / "v.npy", np.array([[1, 0], [0, 1], [1, 1]], dtype=np.float16))
    db.ingest(COLOURS, "--vectors", "v=v.npy")
    hits = db.json("search", "--like", "a")["hits"]
    assert [(hit["id"], round(hit["score"], 6)) for hit in hits] == [
        ("a", 1),
        ("c", 0.707107),
        ("b", 0),
    ]
    assert '"z"' in db.refuses("search", "--like", "z", code="not_found")


def test_trec_run_from_vectors(db):
    np.save(db.folder / "v.npy", np.eye(3, dtype=np.float32))
    db.ingest(COLOURS, "--vectors", "v=v.npy")
    queries = db.file("q.jsonl", lines({"_id": f"q{i}"} for i in range(3)))
    run = db.text("search", "--queries", queries, "--query-vectors", "v.npy", "-k", 1, "--trec")
    assert run == "q0 Q0 a 1 1.0 tutti\nq1 Q0 b 1 1.0 tutti\nq2 Q0 c 1 1.0 tutti\n"


def test_requests_go_on_after_a_failed_line(db):
    db.ingest(COLOURS)
    done = db.run("search", "--requests", "-", stdin='{"k": 1}\n{"txet": 1}\n{\n{"k": 2}\n')
    first, unknown, broken, last = map(json.loads, done.stdout.splitlines())
    assert (len(first["hits"]), len(last["hits"]), done.returncode) == (1, 2, 2)
    assert 'did you mean "text"' in unknown["error"]["message"]
    assert "broken JSON" in broken["error"]["message"]


def test_a_running_search_sees_another_process_write(db):
    db.ingest(COLOURS)
    argv = db.argv("search", "--requests", "-")
    with subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as search:

        def green():
            print('{"text": "green"}', file=search.stdin, flush=True)
            return [hit["id"] for hit in json.loads(search.stdout.readline())["hits"]]

        assert green() == []
        db.ingest([{"id": "g", "text": "green"}])
        assert green() == ["g"]
    assert search.returncode == 0


def test_kernels_can_be_forced(db):
    rows = np.random.default_rng(1).normal(size=(3000, 24)).astype(np.float32)
    np.save(db.folder / "v.npy", rows)
    db.ingest([{"id": i} for i in range(len(rows))], "--vectors", "v=v.npy")
    best = db.json("search", "--like", 5)
    assert best["stats"]["scored"] < len(rows) / 4
    assert db.json("search", "--like", 5, env={"TUTTI_KERNEL": "scalar"})["hits"] == best["hits"]
    assert "mmx" in db.refuses("search", "--like", 5, env={"TUTTI_KERNEL": "mmx"})


@pytest.mark.parametrize(
    ("arguments", "code", "words"),
    [
        (["search", "--jsno"], "invalid", 'did you mean "--json"'),
        (["search", "-k", "many"], "invalid", "whole number"),
        (["search", "-k", "100001"], "limit", "100000"),
        (["search", "--trec"], "invalid", "--queries"),
        (["delete"], "invalid", "ids"),
        (["ingest"], "invalid", "files"),
        (["ingest", "absent.csv"], "not_found", "absent.csv"),
        (["serch"], "invalid", 'did you mean "search"'),
    ],
)
def test_wrong_calls(db, arguments, code, words):
    db.ingest(COLOURS)
    done = db.run(*arguments)
    assert done.returncode == 2 and f"tutti: {code}: " in done.stderr and words in done.stderr


def test_a_result_that_cannot_be_written_is_an_error(db):
    db.ingest(COLOURS)
    with open("/dev/full", "w") as full:  # noqa: PTH123
        done = subprocess.run(db.argv("get", "a"), stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1 and "No space left" in done.stderr


def test_only_a_token_takes_several_collections(db):
    both = ["--collection", "books", "--collection", "films"]
    subprocess.run([PROGRAM, "token", "create", db.path, *both], check=True, capture_output=True)
    listed = json.loads(subprocess.check_output([PROGRAM, "token", "list", db.path, "--json"]))
    assert [grant["collections"] for grant in listed["tokens"]] == [["books", "films"]]
    assert "--collection is given twice" in db.run("search", *both).stderr


@pytest.mark.parametrize(
    "arguments",
    [
        ["search", "caf\udce9"],
        ["search", "--query", "caf\udce9"],
        ["analyze", "caf\udce9"],
        ["get", "caf\udce9"],
        ["delete", "--where", "text != 'caf\udce9'"],
        ["ingest", "-", "--vectors", "caf\udce9=v.npy"],
    ],
)
def test_an_argument_in_another_encoding_is_refused(db, arguments):
    db.ingest([{"id": "a", "text": "café"}])
    assert "not valid UTF-8" in db.refuses(*arguments)
    assert db.ids(text="café") == ["a"]


@pytest.mark.parametrize(
    ("closing", "name"), [("<&-", "standard input"), (">&-", "standard output")]
)
def test_a_closed_stream_is_not_replaced_by_a_file_of_the_database(db, closing, name):
    db.ingest(COLOURS)
    argv = ["sh", "-c", f'"$@" {closing}', "sh", *db.argv("search", "--requests", "-")]
    done = subprocess.run(argv, input="{}\n", capture_output=True, text=True, timeout=60)
    assert done.returncode == 1 and f"{name}: Bad file descriptor" in done.stderr


def test_the_first_wrong_option_is_reported_in_json_too(db):
    assert "no option --bogus" in db.refuses("search", "--bogus", "--worse")
    assert "-k is given twice" in db.refuses("search", "-k1", "-k2")


def test_a_float_where_a_whole_number_belongs_is_called_a_float(db):
    db.ingest(COLOURS)
    cause = "a whole number, not a floating-point number"
    assert cause in db.refuses("ingest", "-", stdin='{"id": 1.5}')
    assert cause in db.refuses("search", "--request", "-", stdin='{"k": 2.0}')


def test_every_command_has_help():
    overview = subprocess.check_output([PROGRAM, "--help"], text=True)
    commands = [line.split()[0] for line in overview.splitlines() if line.startswith("  ")]
    assert {"ingest", "search", "get", "delete", "status", "analyze", "compact"} <= set(commands)
    for command in commands:
        for words in [[command, "--help"], ["help", command]]:
            assert f"usage: tutti {command}" in subprocess.check_output(
                [PROGRAM, *words], text=True
            )
