"""Texts are found by what people type: parts, joined forms, signs and emoji."""

import pytest

TEXTS = {
    "code": "logging.getLogger(__name__)",
    "address": "orla.venn@quillmark.com",
    "status": "status:overheated",
    "wifi": "Wi-Fi",
    "shirt": "T-shirt",
    "phone": "iPhone 15",
    "storage": "256GB",
    "headphones": "WH-1000XM5",
    "c": "C developer",
    "cpp": "Senior C++ developer",
    "csharp": "Senior C# developer",
    "roof": "Le toit de l'atelier",
    "country": "Côte d\u2019Ivoire",
    "launch": "Launch 🚀",
    "arm": "机械手",
    "case": "手机壳",
    "guide": "上海旅游指南大全",
}
FIRST = {
    "getLogger": "code",
    "logging.getLogger": "code",
    "quillmark": "address",
    "overheated": "status",
    "wifi": "wifi",
    "tshirt": "shirt",
    "iphone15": "phone",
    "256 gb": "storage",
    "wh1000xm5": "headphones",
    "C": "c",
    "C++": "cpp",
    "C#": "csharp",
    "atelier": "roof",
    "ivoire": "country",
    "🚀": "launch",
    "手机": "case",
    "上海指南": "guide",
}


@pytest.mark.parametrize("analyzer", ["standard", "english"])
def test_a_text_is_found_by_its_other_terms(db, analyzer):
    schema = {"fields": {"text": {"type": "text", "analyzer": analyzer}}}
    db.ingest([{"id": key, "text": text} for key, text in TEXTS.items()], schema=schema)
    assert {typed: db.ids(text=typed)[0] for typed in FIRST} == FIRST


def test_suggestions_read_signs_and_emoji_as_punctuation(db):
    titles = ["C primer", "C++ primer", "🚀 Launch", "Notepad++ plugins"]
    db.ingest([{"id": title, "name": title} for title in titles], "--suggest", "name")
    for typed, title, kind in [
        ("c pr", "C primer", "prefix"),
        ("c++ pr", "C++ primer", "prefix"),
        ("launch", "🚀 Launch", "exact"),
        ("🚀 lau", "🚀 Launch", "prefix"),
        ("notepad plug", "Notepad++ plugins", "prefix"),
    ]:
        first = db.json("suggest", typed)["suggestions"][0]
        assert (first["text"], first["kind"]) == (title, kind)


def test_a_text_field_that_holds_the_ids_is_indexed(db):
    rows = [{"name": "python3-yaml", "about": "a parser"}, {"name": "git", "about": "versions"}]
    db.ingest(rows, "--id", "name", schema={"fields": {"name": {"type": "text"}}})
    assert db.ids(text="yaml") == ["python3-yaml"]
    assert db.ids(query="name:git") == ["git"]
    assert db.ids(filter="name = 'git'") == ["git"]
    db.json("verify")


def test_analyze_shows_the_other_terms(db):
    db.ingest([{"id": "a", "text": "red"}])
    assert "terms" not in db.json("analyze", "red")
    answer = db.json("analyze", "e-getLoggers")
    assert [token["word"] for token in answer["tokens"]] == ["e", "getlogg"]
    assert answer["terms"] == [
        {"word": "get", "kind": "part", "start": 2, "end": 5},
        {"word": "logger", "kind": "part", "start": 5, "end": 12},
        {"word": "egetlogg", "kind": "joined", "start": 0, "end": 12},
    ]
