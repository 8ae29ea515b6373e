"""The order of text, of keywords and of ids."""

IDS = ["-10", "-3", "0", "1", "2", "10", "9" * 30, "-", "-0", "007", "1a", "a"]
PLANTS = ["", "aster", "aster alpinus", "Édelweiss", "edelweiss x", "Fern", "fern", "oak", "Œillet"]


def paged(db, **request):
    found = []
    while True:
        page = db.search(k=5, **request)
        found += [hit["id"] for hit in page["hits"]]
        if not page.get("next"):
            return found
        request["after"] = page["next"]


def test_integer_ids_come_first_and_by_their_value(db):
    db.ingest([{"id": int(it) if it in ("2", "10") else it} for it in IDS], "--shards", "3")
    assert paged(db, sort=["id"]) == IDS
    assert db.ids(sort=["-id"], k=20) == IDS[::-1]


def test_text_is_alphabetical_and_keywords_go_by_bytes(db):
    documents = [{"id": f"#{it}", "plant": it, "code": it} for it in PLANTS]
    db.ingest(documents, "--shards", "3", schema={"fields": {"code": {"type": "keyword"}}})
    ids = [it["id"] for it in documents]
    assert paged(db, sort=["plant"]) == ids
    assert db.ids(sort=["-plant"], collapse="plant") == ids[::-1]
    assert db.ids(sort=["code"]) == sorted(ids, key=str.encode)


def test_an_array_sorts_by_its_first_value_in_either_direction(db):
    several = ["Zinnia", "aster", "Édelweiss", "Fern"]
    db.ingest([{"id": "0"}, {"id": "b", "plant": several}, {"id": "a", "plant": "elm"}])
    assert db.ids(sort=["plant"]) == db.ids(sort=["-plant"]) == ["b", "a", "0"]
