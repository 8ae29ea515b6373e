"""What tutti derives from a value follows that value through patches and upserts."""

import json

import pytest
from conftest import lines
from mock_sidecar import embedding, sidecar  # noqa: F401

pytestmark = pytest.mark.usefixtures("sidecar")

OWN = [1.0] * 16
PLACES = "id,name,Latitude,lng\nparis,Paris,48.85,2.35\nnowhere,Nowhere,,\n"


def write(db, *bodies):
    output = db.run("write", "--requests", "-", stdin=lines(bodies)).stdout
    return [json.loads(line).get("error") for line in output.splitlines()]


def get(db, name):
    return db.json("get", name)


def update(name, changes, **more):
    return [{"update": {"_id": name}}, {"doc": changes} | more]


def types(db):
    return {name: it["type"] for name, it in db.json("status")["schema"]["fields"].items()}


SEND = {
    "upsert": lambda db, row: write(db, {"upsert": [row]}),
    "patch": lambda db, row: write(db, {"patch": [row]}),
    "ingest": lambda db, row: db.ingest([row]),
    "update": lambda db, row: db.ingest(update(row["id"], row)),
    "replace": lambda db, row: db.ingest([row], "--replace"),
}


@pytest.mark.parametrize("way", SEND)
def test_an_edited_document_is_embedded_again_however_often_it_is_sent(db, way):
    db.ingest([{"id": "a", "title": "whale"}], "--embed", "v=title")
    fetched = get(db, "a")
    for title in ("woods", "woods", "pond"):
        SEND[way](db, fetched | {"title": title})
        assert get(db, "a")["v"] == pytest.approx(embedding(title))
    SEND[way](db, get(db, "a") | {"title": " "})
    assert "v" not in get(db, "a")


def test_a_cell_that_is_embedded_is_text(db):
    db.text("ingest", db.file("a.csv", "id,title\na,1984\n"), "--embed", "v=title")
    assert get(db, "a") == {"id": "a", "title": "1984", "v": pytest.approx(embedding("1984"))}


def test_a_vector_of_ones_own_stays(db):
    db.ingest([{"id": "a", "title": "whale"}], "--embed", "v=title")
    for title in ("sea", "woods"):
        write(db, {"upsert": [{"id": "a", "title": title, "v": OWN}]})
        assert get(db, "a")["v"] == OWN
    write(db, {"upsert": [{"id": "a", "title": "woods"}]})
    assert get(db, "a")["v"] == pytest.approx(embedding("woods"))


def test_who_made_a_vector_outlasts_other_changes(db):
    rows = [{"id": "made", "title": "whale"}, {"id": "own", "title": "whale", "v": OWN}]
    db.ingest(rows, "--embed", "v=title")
    write(db, *({"patch": [{"id": row["id"], "n": n}]} for row in rows for n in (1, 2)))
    db.text("alter", "--schema", db.file("patch.json", {"fields": {"v": {"metric": "dot"}}}))
    db.text("compact")
    db.text("ingest", "-", stdin=db.text("export").replace("whale", "woods"))
    assert get(db, "made")["v"] == pytest.approx(embedding("woods")) and get(db, "own")["v"] == OWN


@pytest.mark.parametrize("way", SEND)
def test_a_location_follows_its_coordinates(db, way):
    db.text("ingest", db.file("places.csv", PLACES))
    fetched = get(db, "paris")
    for lng in 4.83, 4.83, 5:
        SEND[way](db, fetched | {"Latitude": 45.76, "lng": lng})
        moved = {"Latitude": 45.76, "lng": lng, "location": {"lat": 45.76, "lon": lng}}
        assert get(db, "paris") == fetched | moved
    SEND[way](db, get(db, "paris") | {"lng": None})
    assert "location" not in get(db, "paris")


@pytest.mark.parametrize("count", [1, 5000])
@pytest.mark.parametrize("ingests", [[[0, 1]], [[0], [1]], [[1], [0]]])
def test_a_location_is_made_whichever_file_comes_first(db, ingests, count):
    rows = [{"id": n, "Latitude": 48.85, "lng": 2.35} for n in range(count)]
    files = [db.file("rows.jsonl", lines(rows)), db.file("places.csv", PLACES)]
    for numbers in ingests:
        db.text("ingest", *(files[number] for number in numbers))
    assert db.ids(filter="NOT distance(location, 48.85, 2.35) < 1km") == ["nowhere"]
    assert get(db, "0") == rows[0] | {"location": {"lat": 48.85, "lon": 2.35}}


def test_a_location_comes_with_its_coordinates_unless_one_is_given(db):
    db.text("ingest", db.file("places.csv", PLACES))
    own = {"lat": 1, "lon": 2}
    errors = write(
        db,
        {"patch": [{"id": "nowhere", "Latitude": 10, "lng": 20}, {"id": "paris", "location": own}]},
        {"patch": [{"id": "paris", "Latitude": 5}], "upsert": [{"id": "x", "lat": 3, "lon": 4}]},
        {"patch": [{"id": "nowhere", "Latitude": 91}]},
    )
    assert errors[:2] == [None, None] and "latitudes end at 90" in errors[2]["message"]
    found = [get(db, name)["location"] for name in ("nowhere", "paris", "x")]
    assert found == [{"lat": 10, "lon": 20}, own, {"lat": 3, "lon": 4}]


def test_a_bulk_update_embeds_only_the_text_that_it_changes(db, request):
    mock = request.getfixturevalue("sidecar")
    db.ingest([{"id": "a", "title": "whale"}, {"id": "b", "title": "sea"}], "--embed", "v=title")
    mock.requests.clear()
    db.ingest(update("a", {"title": "pond"}) + update("a", {"title": "woods"}) + update("b", {}))
    assert [it["input"] for it in mock.requests] == [["woods"]]
    assert get(db, "a")["v"] == pytest.approx(embedding("woods"))
    assert get(db, "b")["v"] == pytest.approx(embedding("sea"))


@pytest.mark.parametrize("is_one_ingest", [False, True])
def test_bulk_updates_do_to_a_row_of_a_table_what_patches_do(db, is_one_ingest):
    table = db.file("a.csv", "id,lat,lon,price,share\na,1,2,1.10,50%\n")
    actions = update("a", {"lat": 10, "pages": "96"}) + update("a", {"lon": 20, "id": None})
    files = [table, db.file("bulk.json", lines(actions))]
    for together in [files] if is_one_ingest else [files[:1], files[1:]]:
        db.text("ingest", *together)
    db.ingest([{"id": "b", "price": "free"}])
    point = {"lat": 10, "lon": 20}
    rest = {"id": "a", "price": "1.10", "share": 50, "pages": "96"}
    assert get(db, "a") == point | {"location": point} | rest


def test_types_follow_what_bulk_updates_leave(db):
    db.ingest([{"maker": {"code": "a"}, "n": 1, "at": {"lat": 1, "lon": 2}}], "--id", "maker.code")
    db.ingest(update("a", {"at.lat": 3}, upsert={"n": "none yet"}))
    assert types(db) == {"at": "geo", "n": "int"}
    orphan = lines(update("a", {"maker": None}))
    assert "cannot change the id" in db.refuses("ingest", "-", stdin=orphan)


def test_json_coordinates_alone_make_no_location(db):
    db.ingest([{"id": "a", "lat": 1, "lon": 2, "location": {"lat": 5, "lon": 6}}])
    write(db, {"upsert": [{"id": "b", "lat": 1, "lon": 2}], "patch": [{"id": "a", "lat": 3}]})
    assert "location" not in get(db, "b") and get(db, "a")["location"] == {"lat": 5, "lon": 6}


def test_a_patch_replaces_a_value_however_it_is_nested(db):
    rows = [{"id": "a", "maker": {"name": "Brindle"}}, {"id": "b", "maker.name": "Brindle"}]
    db.ingest(rows, "--embed", "v=maker.name")
    patches = [{"id": "a", "maker.name": "Quill"}, {"id": "b", "maker": {"name": "Quill"}}]
    assert write(db, {"patch": patches}) == [None]
    assert db.ids(filter='maker.name = "Brindle"') == []
    assert db.ids(filter='maker.name = "Quill"') == ["a", "b"]
    assert get(db, "a") == {"id": "a", "maker": {"name": "Quill"}, "v": get(db, "b")["v"]}
    assert get(db, "b")["v"] == pytest.approx(embedding("Quill"))
