"""The schema's title, which names a document, and its synonyms."""

import json
import shutil
import subprocess

import pytest
from conftest import Database, lines
from format1_fixture import FOLDER

TOOLS = ["git", "git lfs", "tig", "gimp", "gimp data", "inkscape"]


def tools(key="name", **more):
    return [
        {"id": f"{key}{number}", key: name, "about": "git and gimp, or git", **more}
        for number, name in enumerate(TOOLS)
    ]


def schema_of(db, *arguments):
    return db.json("status", *arguments)["schema"]


def printed_title(db, documents, *arguments):
    done = db.run("ingest", "-", *arguments, stdin=lines(documents))
    assert done.returncode == 0, done.stderr
    return done.stderr.partition("inferred the title, which names a document: ")[2].strip()


def title_of(db, *arguments):
    schema = schema_of(db, *arguments)
    return schema.get("title", "open"), schema.get("title_inferred", False)


def alter(db, patch, run="json", **options):
    return getattr(db, run)("alter", "--schema", "-", stdin=json.dumps(patch), **options)


def segments(db):
    return sorted(db.path.rglob("*.seg"))


def assert_built_with_its_title(db):
    fresh = Database(db.folder, "fresh")
    fresh.ingest(map(json.loads, db.text("export").splitlines()), schema=schema_of(db))
    assert title_of(fresh) == title_of(db)
    requests = [{"text": name} for name in TOOLS]
    found, expected = ([it["hits"] for it in each.search_all(requests)] for each in (db, fresh))
    assert found == expected and all(found)
    shutil.rmtree(fresh.path)


def test_an_inferred_title_is_printed_once_and_stays(db):
    assert printed_title(db, tools()) == "name"
    assert printed_title(db, tools("title")) == ""
    assert title_of(db) == ("name", True)
    assert "text (english, keyword), the title\n" in db.text("status")
    message = db.refuses("ingest", "-", "--schema", db.file("s", {"title": "title"}), stdin="{}")
    assert 'built with the title "name"' in message and "`alter`" in message
    assert printed_title(db, tools("title"), "--replace") == "title"


@pytest.mark.slow
def test_only_a_new_field_becomes_the_title_of_a_collection_with_documents(db):
    db.ingest([{"id": "a", "about": "git"}])
    assert title_of(db) == ("open", False)
    assert printed_title(db, tools("Headline")) == "Headline"
    assert_built_with_its_title(db)


@pytest.mark.slow
def test_a_declared_title_or_none_outlasts_a_replace(db):
    db.ingest(tools(), schema={"title": None})
    db.ingest(tools("title"), "--replace")
    assert title_of(db) == ("", False)
    db.ingest([{"id": "a", "film": 1984}], "--replace", schema={"title": "film"})
    db.ingest(tools("film", title="x"), "--replace")
    assert title_of(db) == ("film", False)
    schema = db.file("s", {"title": "flim"})
    assert '"film"' in db.refuses(
        "ingest", "-", "--replace", "--schema", schema, stdin=lines(tools("film"))
    )


@pytest.mark.slow
def test_a_name_that_is_also_the_id_is_searchable(db):
    assert printed_title(db, [{"Package": it} for it in TOOLS], "--id", "Package") == "Package"
    assert db.ids(text="lfs") == ["git lfs"]
    assert_built_with_its_title(db)


@pytest.mark.slow
@pytest.mark.parametrize("patch", [{"title": "sku"}, {"fields": {"sku": {"type": "text"}}}])
def test_only_alter_indexes_the_ids_of_stored_documents(db, patch):
    db.ingest([{"sku": "red chair"}], "--id", "sku")
    schema = db.file("s", patch)
    assert "`alter`" in db.refuses("ingest", "-", "--schema", schema, stdin='{"sku": "sofa"}')
    alter(db, patch)
    assert db.ids(text="chair") == ["red chair"]


@pytest.mark.slow
def test_alter_moves_the_title(db):
    db.ingest(tools(label="tig"))
    alter(db, schema_of(db))
    assert title_of(db) == ("name", True)
    before = segments(db)
    assert "the title is now label" in alter(db, {"title": "label"}, "text")
    assert title_of(db) == ("label", False) and segments(db) != before
    assert_built_with_its_title(db)
    assert "cannot be dropped" in alter(db, {"fields": {"label": None}}, "refuses")
    assert "must be text" in alter(db, {"fields": {"label": {"type": "keyword"}}}, "refuses")
    assert '"label"' in alter(db, {"title": "lable"}, "refuses")
    alter(db, {"title": None})
    assert title_of(db) == ("", False)
    assert_built_with_its_title(db)
    db.text("restore", "--version", "1")
    assert title_of(db) == ("name", True)
    alter(db, {"fields": {"name": {"type": "keyword"}}})
    assert title_of(db) == ("open", False)


@pytest.mark.slow
@pytest.mark.parametrize("meanwhile", ["ingest", "alter"])
def test_an_ingest_takes_the_title_that_was_chosen_meanwhile(db, meanwhile):
    db.ingest([{"id": "first", "about": "git"}])
    # More than a pipe holds, so the ingest has read the schema once this is written.
    late = [*tools("title", name="git"), {"id": "long", "about": "long " * 100_000}]
    with subprocess.Popen(db.argv("ingest", "-"), stdin=subprocess.PIPE, text=True) as slow:
        slow.stdin.write(lines(late))
        slow.stdin.flush()
        db.ingest(tools())
        if meanwhile == "alter":
            alter(db, {"title": "about"})
    assert slow.returncode == 0
    assert title_of(db) == (("name", True) if meanwhile == "ingest" else ("about", False))
    assert db.json("verify")["damaged"] == []
    assert_built_with_its_title(db)


@pytest.mark.slow
def test_a_collection_of_the_first_release_gains_a_title(db):
    shutil.copytree(FOLDER / "database", db.path)
    assert title_of(db, "--collection", "books") == ("title", True)
    db.ingest(tools(), "--collection", "another")
    db.text("rebuild")
    assert title_of(db, "--collection", "books") == ("title", True)


def test_synonyms_change_with_no_rebuilding(db):
    first, second = [["tv", "Television"]], [["sofa", "couch"], ["NYC", "New York"]]
    db.ingest(tools(), schema={"synonyms": first})
    db.ingest(tools(), "--replace")
    assert schema_of(db)["synonyms"] == first
    before = segments(db)
    alter(db, {"synonyms": second})
    assert schema_of(db)["synonyms"] == second
    alter(db, {"synonyms": None})
    assert "synonyms" not in schema_of(db)
    assert before and segments(db) == before
