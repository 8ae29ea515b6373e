"""Dates, numbers, lists and points are read as people and their tools write them."""

import csv
import io
import json

import numpy as np
import pytest
from conftest import lines

pytestmark = pytest.mark.slow


def rows_of(values, name="a"):
    return [{"id": str(i), name: value} for i, value in enumerate(values)]


def as_csv(values):
    text = io.StringIO()
    csv.writer(text).writerows([("id", "a"), *enumerate(values)])
    return text.getvalue()


def as_json(values):
    return lines(rows_of(values))


either_form = pytest.mark.parametrize("form", [as_csv, as_json])


def field(db, name="a"):
    return db.json("status")["schema"]["fields"][name]


def exported(db):
    return [json.loads(line) for line in db.text("export").splitlines()]


def notes(db, content):
    """Ingests it, and returns what was noted."""
    done = db.run("ingest", "-", stdin=content)
    assert done.returncode == 0, done.stderr
    return " ".join(line for line in done.stderr.splitlines() if line.startswith("note: "))


@either_form
def test_a_blank_among_dates_is_missing(db, form):
    db.text("ingest", "-", stdin=form(["2019-05-01", "", "2021-01-01", "n/a"]))
    db.ingest([{"id": "later", "a": "NaT"}])
    assert db.ids(filter="a EXISTS") == ["0", "2"]
    db.text("delete", "--where", "a < 2020-01-01")
    assert [row["id"] for row in exported(db)] == ["1", "2", "3", "later"]


def test_blanks_alone_decide_nothing_and_are_text_among_text(db):
    db.ingest([{"id": "0", "a": "", "country": "NA"}, {"id": "1", "country": "FR"}])
    assert db.ids(filter="a < 2020-01-01") == db.ids(filter="a = 5") == []
    assert db.ids(filter="country = 'NA'") == ["0"]
    db.ingest([{"id": "2", "a": 5}])
    assert field(db)["type"] == "int"
    assert db.ids(filter="a < 10") == ["2"]


@either_form
def test_dates_in_common_spellings(db, form):
    dates = ["Mar 03 1994", "2004/05/13", "18.10.1851", "13/04/2024", "01/05/2024"]
    db.text("ingest", "-", stdin=form(dates))
    assert field(db) == {"type": "date", "date_order": "dmy", "inferred": True}
    assert db.ids(sort=["a"]) == ["2", "0", "1", "3", "4"]
    assert db.ids(filter="a = '1 May 2024' OR a < 1900/01/01") == ["2", "4"]
    assert "only one way" in db.refuses("search", "--filter", "a = '01/05/2024'")
    assert exported(db) == rows_of(dates)


OPEN_DATES = ["01/02/2024", "02/01/2024"]


@either_form
def test_dates_that_do_not_tell_day_from_month_load_and_name_the_option(db, form):
    assert "--date-order" in notes(db, form(OPEN_DATES))
    for request in [
        {"filter": "a < 2024-01-15"},
        {"filter": "a != 2024-01-02"},
        {"sort": ["a"]},
        {"boost": [{"field": "a"}]},
        {"aggregations": {"h": {"op": "histogram", "field": "a", "interval": "month"}}},
    ]:
        assert "--date-order" in db.refuses("search", "--request", "-", stdin=json.dumps(request))


@pytest.mark.parametrize("way", ["option", "again", "alter", "schema", "later value"])
def test_the_order_of_day_and_month_is_settled(db, way):
    declared = {"fields": {"a": {"type": "date", "date_order": "mdy"}}}
    if way not in ("option", "schema"):
        db.ingest(rows_of(OPEN_DATES))
    if way == "alter":
        db.text("alter", "--schema", db.file("patch.json", declared))
    elif way == "schema":
        db.ingest(rows_of(OPEN_DATES), schema=declared)
    elif way == "later value":
        db.ingest([{"id": "2", "a": "12/25/2024"}])
    else:
        db.ingest(rows_of(OPEN_DATES), "--date-order", "mdy")
    assert db.ids(filter="a = 2024-01-02") == ["0"]
    message = db.refuses("ingest", "-", "--date-order", "dmy", stdin=as_json(OPEN_DATES))
    assert "has dates in the order mdy" in message


def test_another_date_order_reads_the_dates_again(db):
    db.ingest(rows_of(OPEN_DATES), "--date-order", "mdy")
    db.text("alter", "--schema", db.file("patch.json", {"fields": {"a": {"date_order": "dmy"}}}))
    assert db.ids(filter="a = 2024-01-02") == ["1"]


@either_form
def test_numbers_in_common_spellings(db, form):
    numbers = ["96", "1,200.75", "1 200,75", "(5)", "$7.50", "#N/A"]
    assert '"#N/A" in "a" is read as a missing value' in notes(db, form(numbers))
    assert db.ids(filter="a = 1200.75") == ["1", "2"]
    assert db.ids(filter="a < 100", sort=["a"]) == ["3", "4", "0"]
    typed = [96, 1200.75, 1200.75, -5, 7.5, None]
    assert exported(db) == rows_of(numbers if form is as_json else typed)


def test_a_quoted_number_fits_a_declared_field(db):
    schema = {"fields": {"a": {"type": "int"}}}
    db.ingest(rows_of(["96", "007", "1,200", ""]), schema=schema)
    assert db.ids(filter="a IN [7, 96, 1200]") == ["0", "1", "2"]
    assert "whole numbers" in db.refuses("ingest", "-", stdin=as_json(["iv"]))


def test_a_later_code_turns_numbers_to_text(db):
    db.ingest(rows_of(["96", "10001"]))
    assert db.ids(filter="a = '96'") == db.ids(filter="a = 96") == ["0"]
    db.ingest([{"id": "2", "a": "02134"}])
    assert db.ids(filter="a IN ['96', '02134']") == ["0", "2"]
    assert '"02134"' in db.refuses("search", "--filter", "a > 100")


@pytest.mark.parametrize(("mark", "above_two"), [("point", []), ("comma", ["0"])])
def test_a_number_that_reads_in_two_ways_takes_an_option(db, mark, above_two):
    assert "--decimal" in notes(db, as_json(["1.234"]))
    assert "--decimal" in db.refuses("search", "--filter", "a > 2")
    assert "--decimal" in db.refuses("ingest", "-", "--replace", stdin="id;a\n0;1.234\n")
    for content in [as_json(["1.234"]), "id;a\n0;1.234\n"]:
        db.text("ingest", "-", "--replace", "--decimal", mark, stdin=content)
        assert db.ids(filter="a > 2") == above_two
    db.ingest(rows_of(["1.234"]), "--replace")
    patch = {"fields": {"a": {"type": "float", "decimal": mark}}}
    db.text("alter", "--schema", db.file("patch.json", patch))
    assert db.ids(filter="a > 2") == above_two


def test_each_column_of_a_table_has_its_decimal_mark(db):
    assert not notes(db, "id;a;b;c\n0;1.234;1.234;1,234\n1;0,5;0.5;7,25\n")
    assert exported(db)[0] == {"id": "0", "a": 1234, "b": 1.234, "c": 1.234}


def test_text_is_not_compared_with_a_date_or_a_number_in_silence(db):
    db.ingest(rows_of(["2019-05-01", "2021-01-01", "soon"]))
    for arguments in [("delete", "--where", "a < 2020-01-01"), ("search", "--sort", "a")]:
        assert 'the value "soon"' in db.refuses(*arguments)
    assert db.ids(filter="a = 'soon'") == db.ids(filter="a > 'r'") == ["2"]
    db.text("alter", "--schema", db.file("patch.json", {"fields": {"a": {"keyword": True}}}))
    assert db.ids(filter="a < 2020-01-01") == ["0"]


def test_names_and_versions_stay_text(db):
    db.ingest([{"id": "0", "title": "1984", "a": "1.2.10"}, {"id": "1", "a": "10.11.12"}])
    assert field(db, "title")["type"] == field(db)["type"] == "text"
    assert "dates or versions" in db.refuses("search", "--sort", "a")
    db.ingest([{"id": "2", "a": "9.0.1"}])
    assert db.ids(sort=["title", "a"]) == ["0", "1", "2"]
    assert db.ids(filter="a = '10.11.12'") == ["1"]


@pytest.mark.parametrize("way", ["option", "sure date"])
def test_short_years_are_dates_once_the_order_is_known(db, way):
    dates = as_csv(["01.02.24", "15.03.23", "31.12.22"])
    assert "--date-order" in notes(db, dates)
    assert "--date-order" in db.refuses("delete", "--where", "a < '30.06.23'")
    if way == "option":
        db.text("ingest", "-", "--date-order", "dmy", stdin=dates)
    else:
        db.ingest([{"id": "3", "a": "13.01.2025"}])
    assert db.ids(filter="a < '30.06.23'", sort=["a"]) == ["2", "1"]


def test_a_year_of_either_century_is_named(db):
    dates = as_csv(["6/17/96", "12/25/55"])
    assert "century" in notes(db, dates)
    assert "century" in db.refuses("delete", "--where", "a < '1/1/60'")
    schema = db.file("schema.json", {"fields": {"a": {"type": "date"}}})
    assert "century" in db.refuses("ingest", "-", "--replace", "--schema", schema, stdin=dates)


@pytest.mark.parametrize(
    "values",
    [
        ["Jan 2024", "Feb 2024", "Apr 2023", "Dec 2022", "soon"],
        ["9:30", "10:00", "11:00", "12:00", "13:00"],
        ["+5", "-3", "+10", "+2", "+7"],
        ["100 USD", "5", "20", "price on request, please call the shop"],
    ],
)
def test_figures_are_not_put_in_the_order_of_their_bytes(db, values):
    db.text("ingest", "-", stdin=as_csv(values))
    assert "keyword" in db.refuses("search", "--sort", "a")
    for literal in values[0], "2023-06":
        assert "keyword" in db.refuses("delete", "--where", f"a < '{literal}'")
    assert db.ids(filter=f"a = '{values[0]}'") == ["0"]


def test_text_that_is_in_order_still_sorts(db):
    long = [f"https://example.com/a/long/way/down/{i}" for i in range(4)]
    rows = [{"id": i, "a": f"0{i}:30", "b": b} for i, b in enumerate(["1984", *long])]
    db.ingest(rows[:2])
    assert '"https://example.com/a/..."' in db.refuses("search", "--sort", "b")
    db.ingest(rows[2:])
    assert db.ids(filter="a < '02:00'", sort=["b"]) == ["0", "1"]
    assert "keyword" in db.refuses("search", "--filter", "b < '1. Mai 2023'")


def test_a_declared_date_reads_months_and_years(db):
    mapping = {"mappings": {"properties": {"a": {"type": "date"}}}}
    db.ingest(rows_of(["2015", "2015-01", "Jan 2015", "01/2015", "1420070400000"]), schema=mapping)
    assert db.ids(filter="a = 2015-01-01T00:00") == ["0", "1", "2", "3", "4"]


def test_a_dash_in_accounts_is_zero_and_infinity_is_missing(db):
    assert '"inf" in "a"' in notes(db, as_csv([" $1,200.50 ", " $-   ", "inf"]))
    assert exported(db) == rows_of([1200.5, 0, None])


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_a_cell_that_its_file_leaves_open_follows_the_other_cells_of_its_field(db, order):
    files = [db.file("a.tsv", "id\ta\n0\t1.200\n"), db.file("b.tsv", "id\ta\n1\t19,99\n")]
    for number in order:
        db.text("ingest", files[number])
    db.text("ingest", db.file("c.csv", "id,a\n2,1.200\n"))
    assert exported(db) == rows_of([1200, 19.99, 1.2])
    assert db.ids(filter="a > 100") == ["0"]


def test_hashes_get_no_note_about_numbers(db):
    assert not notes(db, as_json(["6b3733041ed37358caa37698"]))


@pytest.mark.parametrize(
    "above", ["Sales,,Q1 2024\n,,\n", "Sales,,Q1\n", "By:,Orla,Venn\nOn:,1,2\n\n"]
)
def test_captions_as_wide_as_the_table_are_skipped(db, above):
    db.text("ingest", "-", stdin=above + "name,qty,price\nApple,1,2\nPear,3,4\n")
    assert db.ids(filter="qty = 3 AND name = 'Pear'") and len(exported(db)) == 2


def test_a_first_row_of_data_is_no_header(db):
    for first in "Apple,1,2024-01-01\nPear,3,2024-02-01\n", "Apple,7\nPear,3\n":
        assert "add a header" in db.refuses("ingest", "-", stdin=first)
    for header in "land,2020,2019", "land,0.25,0.5", "land,2024-01-01,2024-02-01":
        assert (
            db.json("ingest", db.file("a.csv", header + "\nPeru,5,3\n"), "--replace")["added"] == 1
        )


def test_short_rows_take_an_option(db):
    table = "id,a,b\n0,5\n1,6,7\n"
    assert "--short-rows" in db.refuses("ingest", "-", stdin=table)
    db.text("ingest", "-", "--short-rows", stdin=table)
    assert exported(db) == [{"id": "0", "a": 5}, {"id": "1", "a": 6, "b": 7}]


def test_a_whole_float_is_an_id(db):
    db.ingest([{"id": 1.0, "a": 1}])
    db.text("write", "--requests", "-", stdin=lines([{"patch": [{"id": 1, "a": 2}]}]))
    assert db.ids(filter="a = 2") == ["1"]


def test_lists_as_pandas_prints_them(db):
    lists = [["Orla Venn", "Tobin Reed"], ["O'Neil"], []]
    db.text("ingest", "-", stdin=as_csv([*lists, "[1] is a footnote"]))
    assert exported(db) == rows_of([*lists, "[1] is a footnote"])
    assert db.ids(filter="a = 'Tobin Reed'") == ["0"]


@either_form
def test_vectors_as_numpy_and_pgvector_print_them(db, form):
    vectors = np.arange(1, 81).reshape(2, 40) / 8
    assert "\n" in str(vectors[0])
    printed = [str(vectors[0]), json.dumps(vectors[1].tolist(), separators=(",", ":"))]
    db.text("ingest", "-", stdin=form(printed))
    assert field(db)["dimensions"] == 40
    assert exported(db) == rows_of(vectors.tolist())
    for arguments in [(), ("--replace",)]:
        cut = form([str(np.linspace(0, 1, 1536))])
        assert '"..."' in db.refuses("ingest", "-", *arguments, stdin=cut)


def test_a_list_of_integers_is_no_vector_until_one_has_fractions(db):
    db.ingest(rows_of([list(range(1, 9))]))
    assert db.ids(filter="a = 3") == ["0"]
    request = {"vector": {"values": list(range(1, 9))}}
    message = db.refuses("search", "--request", "-", stdin=json.dumps(request))
    assert '{"type": "vector", "dimensions": 8}' in message
    db.ingest([{"id": "1", "a": [0.5] * 8}])
    assert db.ids(**request) == ["0", "1"]


@pytest.mark.parametrize("sizes", [(1, 1), (2,)])
def test_a_list_stays_one_if_a_vector_would_round_its_integers(db, sizes):
    rows = rows_of([[123456789] * 8, [0.5] * 8])
    for start, size in enumerate(sizes):
        db.ingest(rows[start : start + size])
    assert field(db)["type"] == "float" and exported(db) == rows


def test_lists_that_were_taken_for_vectors_name_the_remedy(db):
    rows = rows_of([[10.1] * 12, [10.1] * 5])
    db.ingest(rows[:1])
    assert "float with `alter`" in db.refuses("ingest", "-", stdin=lines(rows[1:]))
    db.text("alter", "--schema", db.file("patch.json", {"fields": {"a": {"type": "float"}}}))
    db.ingest(rows[1:])
    assert exported(db) == rows


def test_a_table_keeps_its_types_when_its_documents_are_sent_back(db):
    db.text("ingest", db.file("a.csv", "id,a,b\n0,50%,$5\n1,2.5%,n/a\n"))
    assert "widened" not in db.ingest(exported(db))
    assert db.ids(filter="a > 3") == ["0"]


def test_a_printed_object_is_no_number(db):
    schema = db.file("schema.json", {"fields": {"a": {"type": "int"}}})
    message = db.refuses("ingest", "-", "--schema", schema, stdin=as_csv(["{'b': 1}"]))
    assert 'field "a" is of type int' in message


NEAR_PARIS = "distance(a, 48.85, 2.35) < 1km"


def test_points_of_other_tools(db):
    points = [
        {"lat": 48.85, "lng": 2.35},
        {"latitude": "48.85", "longitude": "2.35"},
        {"type": "Point", "coordinates": [2.35, 48.85]},
        "POINT (2.35 48.85)",
        {"lat": "", "lng": ""},
    ]
    db.ingest(rows_of(points))
    assert db.ids(filter=NEAR_PARIS) == ["0", "1", "2", "3"]
    assert exported(db) == rows_of(points)


def test_a_declared_field_takes_what_could_be_other_things(db):
    schema = {"fields": {"a": {"type": "geo"}, "at": {"type": "date"}}}
    points = rows_of(["48.85,2.35", [2.35, 48.85], "u09tvm", [[0, 0], [2.35, 48.85]]])
    times = [1709251200, 1709251200000, "20240301", "1.3.24 0:00"]
    rows = [row | {"at": at} for row, at in zip(points, times, strict=True)]
    db.ingest(rows, "--date-order", "dmy", schema=schema)
    assert db.ids(filter=f"{NEAR_PARIS} AND at = 2024-03-01") == ["0", "1", "2", "3"]


def test_serial_numbers_become_dates_by_an_alteration(db):
    db.text("ingest", "-", stdin=as_csv([45352, 45353.5]))
    assert '"epoch"' in db.refuses("search", "--filter", "a = 2024-03-01")
    patch = {"fields": {"a": {"type": "date", "epoch": "excel"}}}
    db.text("alter", "--schema", db.file("patch.json", patch))
    assert db.ids(filter="a = 2024-03-02T12:00") == ["1"]


def test_members_that_are_fields_of_their_own_stay_so(db):
    numeric = {"type": "float", "inferred": True}
    db.ingest(rows_of([{"lat": 1, "lng": 2}]), schema={"fields": {"a.lat": numeric}})
    db.ingest([{"id": "1", "a": {"lat": 3.5, "lng": 4}}])
    assert db.ids(filter="a.lng > 3") == ["1"]
