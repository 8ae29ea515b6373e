"""Segments whose words another analysis made are never searched, and are rebuilt."""

import subprocess

import pytest
from conftest import Database, lines

pytestmark = pytest.mark.slow

SYRIAC = "\u070fܝܗ"
SALTED = {"TUTTI_FINGERPRINT_SALT": "another build"}

# Each stands in front of a library, and changes one thing that it does.
OTHER_LIBRARIES = {
    # Unicode 15.1 made the Syriac abbreviation mark a letter.
    "breaks": """
        void u8_wordbreaks(const uint8_t *text, size_t size, char *breaks) {
            REAL(u8_wordbreaks)(text, size, breaks);
            for (size_t at = 0; at + 2 < size; at++) {
                breaks[at + 2] ^= text[at] == 0xdc && text[at + 1] == 0x8f;
            }
        }""",
    "one character": """
        int uc_wordbreak_property(uint32_t letter) {
            return REAL(uc_wordbreak_property)(letter) ^ (letter == 0x11f04);
        }""",
    "a stemmer": """
        void *sb_stemmer_new(const char *name, const char *encoding) {
            return REAL(sb_stemmer_new)(strcmp(name, "finnish") ? name : "porter", encoding);
        }""",
    "one rare stem": """
        const char *sb_stemmer_stem(void *stemmer, const char *word, int size) {
            int differs = size == 7 && memcmp(word, "quaggas", 7) == 0;
            return REAL(sb_stemmer_stem)(stemmer, differs ? "zebras" : word, size - differs);
        }""",
    "nothing": "",
}


def with_library(db, name):
    source = db.file(
        "library.c",
        "#define _GNU_SOURCE\n#include <dlfcn.h>\n#include <stdint.h>\n#include <string.h>\n"
        "#define REAL(name) ((__typeof__(&name))dlsym(RTLD_NEXT, #name))\n" + OTHER_LIBRARIES[name],
    )
    library = db.folder / "library.so"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, source], check=True)
    return {"LD_PRELOAD": str(library), "ASAN_OPTIONS": "verify_asan_link_order=0"}


def ingest(db, documents, *arguments, env=None):
    return db.json("ingest", "-", *arguments, stdin=lines(documents), env=env)


def documents(numbers):
    return [{"id": n, "n": n, "text": f"{SYRIAC} word{n % 3} " * (1 + n % 4)} for n in numbers]


def hits(db):
    return db.search(text=f"{SYRIAC} word1", k=100, explain=True)["hits"]


@pytest.mark.parametrize("name", ["breaks", "one character", "a stemmer", "nothing"])
def test_a_library_makes_segments_stale_if_it_behaves_otherwise(db, name):
    ingest(db, documents(range(5)), env=with_library(db, name))
    report = db.json("verify")
    assert (report["damaged"], report["stale"]) == ([], 0 if name == "nothing" else 5)


def test_verify_finds_a_difference_that_the_digest_misses(db):
    ingest(db, [{"id": 1, "text": "some quaggas"}], env=with_library(db, "one rare stem"))
    done = db.run("verify")
    assert done.returncode == 1 and 'other words in field "text"' in done.stdout
    db.text("rebuild", env=SALTED)
    assert db.ids(text="quagga") == ["1"]
    assert db.json("verify")["damaged"] == []


def test_verify_analyses_a_sample_unless_asked_for_all_words(db):
    texts = ["some zebras"] * 999 + ["some quaggas"]
    rows = [{"id": f"{n:03}", "text": text} for n, text in enumerate(texts)]
    ingest(db, rows, "--shards", 1, env=with_library(db, "one rare stem"))
    assert db.json("verify")["damaged"] == []
    done = db.run("verify", "--all-words")
    assert done.returncode == 1 and 'other words in field "text"' in done.stdout


def test_writes_and_merges_before_the_rebuild_leave_the_answers_of_a_fresh_ingest(db):
    ingest(db, documents(range(40)), "--shards", 2, env=with_library(db, "breaks"))
    ingest(db, documents(range(35, 50)))
    db.json("delete", 3, 4)
    assert db.json("verify")["stale"] == 33
    db.json("reshard", "--shards", 3)
    assert db.ids(filter="n = 5") == ["5"]
    assert db.json("verify")["stale"] == 48

    fresh = Database(db.folder, "fresh")
    ingest(fresh, documents(n for n in range(50) if n not in (3, 4)))
    assert hits(db) == hits(fresh) and len(hits(db)) == 48
    assert db.json("verify")["stale"] == 0


def test_a_collection_without_words_is_never_stale(db):
    version = ingest(db, [{"id": 1, "n": 1}], env=SALTED)["version"]
    assert db.json("verify")["stale"] == 0
    assert db.json("rebuild")["version"] == version


def test_an_old_version_is_searched_through_a_copy_or_a_restore(db):
    version = ingest(db, documents(range(5)), env=with_library(db, "breaks"))["version"]
    expected = hits(db)
    db.json("delete", 1)
    assert db.ids(filter="n = 1", at_version=version) == ["1"]
    message = db.refuses("search", "word1", "--at-version", version, code="mismatch", status=1)
    assert f"`tutti copy {db.path} DB2 --at-version {version}`" in message
    copy = Database(db.folder, "copy")
    db.json("copy", copy.path, "--at-version", version)
    assert hits(copy) == expected
    db.json("restore", "--version", version)
    assert hits(db) == expected


def test_a_cursor_into_stale_segments_expires(db):
    ingest(db, documents(range(5)), env=SALTED)
    request = {"text": SYRIAC, "k": 2}
    first = db.json("search", "--request", "-", stdin=lines([request]), env=SALTED)
    after = lines([request | {"after": first["next"]}])
    assert "first page" in db.refuses(
        "search", "--request", "-", stdin=after, code="expired", status=1
    )
