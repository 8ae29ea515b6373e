"""An Elasticsearch mapping as the schema of an ingest."""

import pytest
from conftest import lines
from http_fixture import serve  # noqa: F401
from test_python import database, sidecar  # noqa: F401

LOST = "note: not carried over from the mapping: "
KEYWORD = {"keyword": {"type": "keyword", "ignore_above": 256}}
PROPERTIES = {"title": {"type": "text", "fields": KEYWORD}, "year": {"type": "integer"}}
MAPPINGS = {"properties": PROPERTIES}


def text(analyzer="standard", **settings):
    return {"type": "text", "analyzer": analyzer, "positions": True} | settings


def convert(db, mapping, rows=(), *arguments):
    """The schema that an ingest makes, and the notes of what was lost."""
    path = db.file("mapping.json", mapping)
    done = db.run("ingest", "-", "--schema", path, *arguments, stdin=lines(rows))
    assert done.returncode == 0 and "as an Elasticsearch mapping" in done.stderr, done.stderr
    lost = [note.removeprefix(LOST) for note in done.stderr.splitlines() if note.startswith(LOST)]
    return db.json("status")["schema"], lost


@pytest.mark.slow
@pytest.mark.parametrize(
    "mapping",
    [
        {"books": {"aliases": {}, "mappings": MAPPINGS, "settings": {}}},
        {"title": {"mappings": MAPPINGS}, "fields": {"mappings": MAPPINGS}},
        {"books": {"mappings": {"_doc": MAPPINGS}}},
        {"index_patterns": ["books-*"], "template": {"mappings": MAPPINGS}},
        {"mappings": MAPPINGS},
        MAPPINGS,
        PROPERTIES,
    ],
    ids=lambda mapping: " ".join(mapping),
)
def test_each_shape_gives_the_same_schema(db, mapping):
    schema, lost = convert(db, mapping)
    assert schema["fields"] == {"title": text(keyword=True), "year": {"type": "int"}}
    assert [note.partition(";")[0] for note in lost] == [
        "title.keyword: the multi-field's name",
        'title.keyword: "ignore_above"',
    ]


def test_a_schema_is_not_taken_for_a_mapping(db):
    fields = {name: {"type": "keyword"} for name in ("mappings", "properties", "type")}
    db.ingest([], schema={"fields": fields})
    assert db.json("status")["schema"]["fields"] == fields
    unwrapped = db.file("unwrapped.json", {"year": {"type": "int"}})
    assert '"year"' in db.refuses("ingest", "-", "--schema", unwrapped)


def test_documents_are_read_as_elasticsearch_reads_them(db):
    properties = PROPERTIES | {
        "id": {"type": "long"},
        "added": {"type": "date"},
        "printed": {"type": "date", "format": "dd/MM/yyyy||epoch_second"},
        "shop": {"type": "geo_point"},
        "sold": {"type": "boolean"},
        "v": {"type": "dense_vector", "dims": 2, "index": True, "similarity": "l2_norm"},
        "authors": {"type": "nested", "properties": {"name": {"type": "keyword"}}},
        "raw": {"type": "object", "enabled": False},
    }
    rows = [
        {"id": 1, "title": "Running Whales", "year": "1851", "added": 1_000_000_000},
        {"id": 2, "printed": "03/04/2024", "shop": "48.85,2.35", "sold": "true", "v": [9, 9]},
        {"id": 3, "printed": 86400, "shop": [48.85, 2.35], "v": [2, 1], "raw": {"a": 1}},
        {"id": 4, "authors": [{"name": "Orla"}, {"name": "Tobin"}], "raw": {"a": "x"}},
    ]
    convert(db, {"books": {"mappings": {"properties": properties}}}, rows)
    for wanted, where in [
        ("1", 'title = "Running Whales" and year < 1900 and added = 1970-01-12'),
        ("2", "printed = 2024-04-03 and sold = true"),
        ("3", "printed = 1970-01-02"),
        ("4", 'authors.name = "Tobin"'),
    ]:
        assert db.ids(filter=where) == [wanted]
    assert db.ids(text="whales", ranking="bm25") == ["1"]
    assert db.ids(vector={"field": "v", "values": [1, 1]}) == ["3", "2"]
    assert db.json("get", "4")["raw"] == {"a": "x"}


def vector(metric):
    return {"type": "vector", "dimensions": 3, "metric": metric}


def date(**settings):
    return {"type": "date"} | settings


# A property, the field that it becomes, and the start of what the notes say of it.
CASES = [
    ({"type": "text", "analyzer": "french"}, text("french"), None),
    ({"type": "text", "analyzer": "brazilian"}, text("portuguese"), None),
    ({"type": "text", "analyzer": "named"}, text("german"), None),
    ({"type": "text", "analyzer": "chained"}, text("spanish"), 'the analyzer "chained"; spanish'),
    ({"type": "text", "analyzer": "porters"}, text("english"), 'the analyzer "porters"'),
    ({"type": "text", "analyzer": "unstemmed"}, text(), 'the analyzer "unstemmed"; standard'),
    ({"type": "text", "analyzer": "whitespace"}, text(), 'the analyzer "whitespace"'),
    ({"type": "text", "index_options": "freqs"}, text(positions=False), None),
    ({"type": "text", "copy_to": ["all"]}, text(), '"copy_to"'),
    ({"type": "keyword", "fields": {"t": {"type": "text"}}}, text(keyword=True), "the multi-field"),
    ({"type": "text", "fields": {"s": {"type": "completion"}}}, text(), "a multi-field of the"),
    ({"type": "search_as_you_type"}, text(), "search_as_you_type"),
    ({"type": "keyword", "index": False}, {"type": "keyword"}, '"index": false'),
    ({"type": "ip"}, {"type": "keyword"}, "the order"),
    ({"type": "short"}, {"type": "int"}, None),
    ({"type": "scaled_float", "scaling_factor": 100}, {"type": "float"}, '"scaling_factor"'),
    (date(), date(epoch="milliseconds"), None),
    (date(format="strict_date_time_no_millis"), date(), None),
    (date(format="yyyy-MM-dd HH:mm:ss||epoch_second"), date(epoch="seconds"), None),
    (date(format="yyyy-MM-dd'T'HH:mm:ss[.SSS]XXX"), date(), None),
    (date(format="M/d/yyyy h:mm a"), date(date_order="mdy"), None),
    (date(format="dd/MMM/yyyy:HH:mm:ss Z||EEE MMM dd HH:mm:ss Z yyyy"), date(), None),
    (date(format="basic_date||epoch_millis"), date(), None),
    (date(format="dd.MM.yyyy||MM/dd/yyyy"), date(date_order="dmy"), 'the format "MM/dd/yyyy"'),
    (date(format="yy/MM/dd"), None, 'the format "yy/MM/dd"; the type is inferred'),
    (date(format="week_date||yyyy"), None, 'the format "week_date||yyyy"'),
    ({"type": "dense_vector", "dims": 3}, vector("cosine"), None),
    ({"type": "dense_vector", "dims": 3, "similarity": "max_inner_product"}, vector("dot"), None),
    ({"type": "dense_vector", "dims": 8, "element_type": "bit"}, None, "a vector of bits"),
    ({"type": "dense_vector"}, None, "a vector with no dimensions"),
    ({"type": "knn_vector", "dimension": 3}, vector("l2"), None),
    (
        {"type": "knn_vector", "dimension": 3, "method": {"space_type": "innerproduct"}},
        vector("dot"),
        '"method"',
    ),
    ({"type": "alias", "path": "year"}, None, 'an alias; name "year"'),
    ({"enabled": False}, None, '"enabled": false'),
    ({"type": "geo_shape"}, None, 'the type "geo_shape"'),
]
ANALYSIS = {
    "analyzer": {
        "named": {"type": "snowball", "language": "German"},
        "chained": {"tokenizer": "standard", "filter": ["lowercase", "mine"]},
        "porters": {"type": "custom", "filter": ["porter_stem"]},
        "unstemmed": {"type": "custom", "filter": ["german_normalization", "stemmer_override"]},
    },
    "filter": {"mine": {"type": "stemmer", "language": "light_spanish"}},
}


def test_each_property_is_carried_over_or_listed(db):
    properties = {f"p{i}": case[0] for i, case in enumerate(CASES)}
    index = {
        "aliases": {"current": {}},
        "mappings": {"dynamic": "strict", "properties": {"in": {"properties": properties}}},
        "settings": {
            "index": {"analysis": ANALYSIS, "similarity": {"default": {"type": "BM25", "b": "0.4"}}}
        },
    }
    schema, lost = convert(db, {"books": index})
    for i, (given, field, loss) in enumerate(CASES):
        assert schema["fields"].get(f"in.p{i}") == field, given
        said = [it.partition(": ")[2] for it in lost if it.startswith((f"in.p{i}:", f"in.p{i}."))]
        assert [it[: len(loss or "")] for it in said] == ([loss] if loss else []), given
    assert schema["bm25"] == {"k1": 1.2, "b": 0.4}
    assert lost[0] == '"dynamic"' and "current: an alias of the index" in lost


@pytest.mark.slow
def test_the_list_of_losses_is_bounded(db):
    long_name = "x" + "é" * 200
    properties = {
        f"{long_name}{i}": {"type": "long", "store": True, f"k{i}": 1} for i in range(150)
    }
    _, lost = convert(db, properties)
    assert lost[0].endswith('and 130 more: "store"')
    assert lost[100:] == ["51 more settings"]


@pytest.mark.usefixtures("sidecar")
def test_the_keys_of_a_schema_are_merged_over_it(db):
    mapping = {"books": {"mappings": MAPPINGS}, "title": None, "fields": {"year": None}}
    rows = [{"id": 1, "title": "whale", "year": 1.5}]
    schema, _ = convert(db, mapping, rows, "--embed", "v=title", "--suggest", "title")
    assert (schema["title"], schema["suggest"]) == ("", {"field": "title"})
    assert [it["type"] for it in schema["fields"].values()] == ["text", "vector", "float"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "mapping, cause",
    [
        ({"a": {"mappings": MAPPINGS}, "b": {"mappings": {}}}, 'indices "a" and "b" differ'),
        ({"mappings": {"a": MAPPINGS, "b": MAPPINGS}}, 'several types, such as "a" and "b"'),
        ({"properties": {"a": {"properties": {"b": "text"}}}}, '"a.b" must be an object'),
        ({"properties": {"a": {"type": "text", "fields": []}}}, '"fields" of "a" must be an'),
        ({"properties": {"v": {"type": "dense_vector", "dims": "x"}}}, 'field "v"'),
    ],
)
def test_a_mapping_that_is_wrong_is_refused(db, mapping, cause):
    assert cause in db.refuses("ingest", "-", "--schema", db.file("mapping.json", mapping))


@pytest.mark.slow
def test_the_python_client_takes_a_mapping(database):  # noqa: F811
    outcome = database["default"].ingest([{"id": 1, "year": "1851"}], schema=MAPPINGS)
    assert "title.keyword" in " ".join(outcome.notes)
