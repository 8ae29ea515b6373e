#include "core/base/limits.h"
#include "tests/unit/input/ingest.h"

static void a_spreadsheet_keeps_its_ids_quotes_and_line_breaks(void **state) {
    (void)state;
    ingested_t got = ingest(CSV("\xef\xbb\xbfid,text\r\n007,\"a, \"\"b\"\"\nc\"\r\n7,d"));
    assert_string_equal(got.ids, "007 7");
    assert_string_equal(got.documents,
                        "{'id':'007','text':'a, \\'b\\'\\nc'} {'id':'7','text':'d'}");
    assert_string_equal(got.places, "2 4");
}

static void every_layout_gives_the_same_documents(void **state) {
    (void)state;
    static const char *const layouts[] = {
        "id,name,fee\n1,a b,1.5\n2,c,2\n",
        "id,name,fee\r1,a b,1.5\r2,c,2\r",
        "id,name,fee\r\r\n1,a b,1.5\r\r\n2,c,2",
        "id\tname\tfee\n1\ta b\t1.5\n2\tc\t2\n",
        "id|name|fee\n1|a b|1.5\n2|c|2\n",
        "id;name;fee\n1;a b;1,5\n2;c;2\n",
        "sep=^\r\nid^name^fee\r\n1^a b^1.5\r\n2^c^2\r\n",
        "\n\nid,name,fee\n,,\n1,a b,1.5\n  \n2,c,2\n\n",
        "Fees\nid,name,fee\n1,a b,1.5\n2,c,2\n",
        "Fees,,\nAs of,2024-01-01,\n,,\nid,name,fee\n1,a b,1.5\n2,c,2\n",
        "Fees, by name\nid;name;fee\n1;a b;1,5\n2;c;2\n",
        ",Who,What\nid,name,fee\n1,a b,1.5\n2,c,2\n",
        " id ,name , fee\n1,a b,1.5\n2,c,2\n",
        "id, name, fee\n1, \"a b\", 1.5\n2, c, 2\n",
        "id,name,fee,,\n1,a b,1.5,,\n2,c,2\n",
        "\"id\",\"name\",\"fee\"\n\"1\",\"a b\",\"1.5\"\n\"2\",\"c\",\"2\"\n",
        "id,name,fee\n1,a b,1.5\nid,name,fee\n2,c,2\n",
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        ingested_t got = ingest(.files = {file_of_bytes("a.csv", slice_of(layouts[i]))});
        assert_string_equal(got.fields, "fee:float name:text+");
        assert_string_equal(got.documents,
                            "{'id':'1','name':'a b','fee':1.5} {'id':'2','name':'c','fee':2}");
    }
}

static void other_delimiters_inside_cells_stay_there(void **state) {
    (void)state;
    assert_string_equal(ingest(CSV("name,tags\na,b|c|d|e\nf,g|h|i|j\n")).fields,
                        "name:text+ tags:text+");
    ingested_t got = ingest(CSV("text\na; b\nc; d\n"));
    assert_string_equal(got.fields, "text:text+");
    assert_int_equal(got.rows, 2);
    assert_string_equal(ingest(CSV("A title\nname;note\na;b, c\nd;e, f\n")).fields,
                        "name:text+ note:text+");
}

static void cells_are_kept_as_written(void **state) {
    (void)state;
    assert_string_equal(ingest(CSV("id,a,b,c\n 1 , x ,5\" nail,\n")).documents,
                        "{'id':'1','a':' x ','b':'5\\' nail'}");
    assert_string_equal(
        ingest(.files = {file_of("a.tsv", "id\ta\n1\t\"Hi\" I said\n2\t\"b\tc\"\n")}).documents,
        "{'id':'1','a':'\\'Hi\\' I said'} {'id':'2','a':'b\\tc'}");
    assert_string_equal(ingest(CSV(",text\n0,a\n")).fields, "column_1:int text:text+");
}

#define DOCUMENTS_OF_TSV(text) (ingest(.files = {file_of("a.tsv", text)}).documents)

static void quotes_in_tsv_enclose_cells_only_where_lines_are_no_rows(void **state) {
    (void)state;
    assert_string_equal(
        DOCUMENTS_OF_TSV("id\ta\n1\t\"Hello, he said\n\n2\tx\n3\tthe pipe is 12\"\n4\t\"last"),
        "{'id':'1','a':'\\'Hello, he said'} {'id':'2','a':'x'} "
        "{'id':'3','a':'the pipe is 12\\''} {'id':'4','a':'\\'last'}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\tb\r\n1\t\"x\t12\"\r\n"),
                        "{'id':'1','a':'\\'x','b':'12\\''}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\n1\t\"x\n\ny \"\"z\"\"\"\n2\t\"w\"\n"),
                        "{'id':'1','a':'x\\n\\ny \\'z\\''} {'id':'2','a':'w'}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\tb\n1\t\"x\ny\"\tz\n"),
                        "{'id':'1','a':'x\\ny','b':'z'}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\n1\t\"f:\n\treturn\"\n"),
                        "{'id':'1','a':'f:\\n\\treturn'}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\n1\t\"x\ny\tz\nend\"\n"),
                        "{'id':'1','a':'x\\ny\\tz\\nend'}");
    assert_string_equal(DOCUMENTS_OF_TSV("id\ta\n1\t\"x\n\"\"y\"\"\tz\"\n"),
                        "{'id':'1','a':'x\\n\\'y\\'\\tz'}");
}

static void faults_name_their_line(void **state) {
    (void)state;
    assert_refused(STATUS_INVALID, "a.csv line 2: columns 2 and 3 are both named \"a\"",
                   CSV("\nid,a,a\n1,2,3\n"));
    assert_refused(STATUS_INVALID, "a.csv line 4: the row has 3 cells, but the header names 2",
                   CSV("id,a\r\n1,\"x\r\ny\"\r\n2,x,y\r\n"));
    assert_refused(STATUS_INVALID, "line 2: the row has 3 cells", CSV("a,b\nx,y,z\nx,y,z\n"));
    assert_refused(STATUS_INVALID, "line 3: the row has 1 cell,", CSV("id,a\r1,x\r2\r"));
    assert_refused(STATUS_INVALID, "line 2: the cell in column 2 opens a quote that is not closed",
                   CSV("id,a\n1,\"x\n2,y\n"));
    assert_refused(STATUS_INVALID, "line 2: the cell in column 2 opens a quote that is not closed",
                   CSV("id,a\n1,\"x\n2,\"y\"\n"));
    assert_refused(STATUS_INVALID, "line 2: the cell in column 2 goes on after its closing quote",
                   CSV("id,a\n1,\"x\" y\n"));
    assert_refused(STATUS_INVALID, "line 3: this is not valid UTF-8 text; give the file's encoding",
                   CSV("id,a\n1,\"x\ncaf\xe9\"\n"));
    assert_refused(STATUS_INVALID, "line 1: the first row must name the columns",
                   CSV("1,a\n2,b\n"));
}

static void other_encodings_are_named(void **state) {
    (void)state;
    const char *expected = "{'id':'1','a':'é€'}";
    assert_string_equal(ingest(CSV("id,a\n1,\xe9\x80"), .encoding = "windows-1252").documents,
                        expected);
    const char *wide = file_of("wide.csv", "\xff\xfei\0d\0,\0a\0\n\0"
                                           "1\0,\0\xe9\0\xac\x20");
    assert_string_equal(ingest(.files = {wide}, .encoding = "utf-16").documents, expected);
    assert_string_equal(ingest(.files = {wide}, .encoding = "utf-16le").documents, expected);
    assert_refused(STATUS_INVALID, "--encoding utf-16", .files = {wide});
    assert_refused(STATUS_INVALID, "line 3: this is not valid", CSV("id,a\n1,b\n2,\xe9\n"),
                   .encoding = "ascii");
    assert_refused(STATUS_INVALID, "unknown encoding \"nonesuch\"", CSV("a\n"),
                   .encoding = "nonesuch");
}

static void a_mark_that_may_separate_thousands_is_never_guessed(void **state) {
    (void)state;
    const char *as_float = "{'fields':{'n':{'type':'float'}}}";
    assert_refused(STATUS_INVALID, "line 3: field \"n\" has 1.234, which may be",
                   CSV("id;n;m\n1;7;0,5\n2;1.234;2.5\n"));
    assert_refused(STATUS_INVALID, "has 1.234", CSV("id;n\n1;1.234\n"));
    assert_refused(STATUS_INVALID, "has 1,234", CSV("id;n\n1;1,234\n"));
    assert_refused(STATUS_INVALID, "has 1,234", CSV("id\tn\n1\t1,234\n"));
    assert_refused(STATUS_INVALID, "has 1.000", CSV("id;n\n1;1.000\n"),
                   .schema = "{'fields':{'n':{'type':'int'}}}");

    assert_string_equal(ingest(CSV("id;n\n1;1.234\n2;0,5\n"), .schema = as_float).documents,
                        "{'id':'1','n':1234.0} {'id':'2','n':0.5}");
    assert_string_equal(ingest(CSV("id;n;m\n1;1,234;0,5\n")).documents,
                        "{'id':'1','n':1.234,'m':0.5}");
    assert_string_equal(ingest(CSV("id,n,m\n1,1.234,\"1,234\"\n")).documents,
                        "{'id':'1','n':1.234,'m':1234}");
    schema_t stored = ingest(.values = "[{'id':0,'n':0.5}]").schema;
    assert_string_equal(
        ingest(CSV("id;n\n1;1,234\n"), .stored = &stored, .schema = as_float).documents,
        "{'id':'1','n':1.234}");
}

static void latitude_and_longitude_make_a_location(void **state) {
    (void)state;
    ingested_t got = ingest(CSV("id;Latitude;lng\n1;48,853;2,349\n2;;3\n"));
    assert_string_equal(got.fields, "Latitude:float lng:float location:geo");
    assert_string_equal(got.documents, "{'id':'1','Latitude':48.853,'lng':2.349,"
                                       "'location':{'lat':48.853,'lon':2.349}} {'id':'2','lng':3}");
    assert_string_equal(ingest(CSV("lat,lon,location\n1,2,Paris\n")).fields,
                        "lat:int location:text+ lon:int");
    assert_refused(STATUS_INVALID, "line 2: \"lat\" is 139.7 and \"lon\" is 35.7",
                   CSV("lat,lon\n139.7,35.7\n"));
}

static void a_cell_may_hold_a_vector(void **state) {
    (void)state;
    assert_string_equal(ingest(CSV("id,v,w\n1,\"[1,0,0,0,0,0,0,0.5]\",\"[1,2]\"\n")).fields,
                        "v:vector8 w:int");
    assert_string_equal(ingest(CSV("id,v\n1,\"[1, 2]\"\n2,AACAPwAAAEA=\n"),
                               .schema = "{'fields':{'v':{'type':'vector','dimensions':2}}}")
                            .documents,
                        "{'id':'1','v':[1.0,2.0]} {'id':'2','v':'AACAPwAAAEA='}");
}

static void random_cells_come_back_across_reads(void **state) {
    (void)state;
    static const char *const written[] = {"x", ",", "\"\"", "\n", "\r\n", "é", "words and words"};
    static const char *const printed[] = {"x", ",", "\\'", "\\n", "\\r\\n", "é", "words and words"};
    random_t random = test_random(0);
    buffer_t file = {0};
    buffer_t expected = {0};
    buffer_printf(&file, "id,text\r\n");
    for (int row = 0; file.size < 3 << 20; row++) {
        buffer_printf(&file, "%d,\"x", row);
        buffer_printf(&expected, "%s{'id':'%d','text':'x", row ? " " : "", row);
        for (uint32_t left = random_below(&random, row % 500 ? 60 : 60000); left; left--) {
            uint32_t piece = random_below(&random, COUNT_OF(written));
            buffer_append_slice(&file, slice_of(written[piece]));
            buffer_append_slice(&expected, slice_of(printed[piece]));
        }
        buffer_printf(&file, "\"\r\n");
        buffer_printf(&expected, "'}");
    }
    const char *path = file_of_bytes("a.csv.zst", compressed(buffer_slice(&file)));
    assert_true(slice_is(buffer_slice(&expected), ingest(.files = {path}).documents));
    assert_true(
        slice_is(buffer_slice(&expected), ingest(.files = {path}, .encoding = "utf-8").documents));
    buffer_free(&file);
    buffer_free(&expected);
}

static void rows_past_the_limits_are_refused(void **state) {
    (void)state;
    buffer_t file = {0};
    for (int i = 0; i < LIMIT_FIELDS + 2; i++) {
        buffer_printf(&file, "c%d,", i);
    }
    assert_refused(STATUS_LIMIT, "line 1: the row has 2002 cells",
                   .files = {file_of_bytes("a.csv", buffer_slice(&file))});
    file.size = 0;
    buffer_printf(&file, "id,a\n1,\"%*s", LIMIT_DOCUMENT_BYTES, "");
    assert_refused(STATUS_LIMIT, "line 2: the row is longer than the limit",
                   .files = {file_of_bytes("a.csv", buffer_slice(&file))});
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_spreadsheet_keeps_its_ids_quotes_and_line_breaks),
        cmocka_unit_test(every_layout_gives_the_same_documents),
        cmocka_unit_test(other_delimiters_inside_cells_stay_there),
        cmocka_unit_test(cells_are_kept_as_written),
        cmocka_unit_test(quotes_in_tsv_enclose_cells_only_where_lines_are_no_rows),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(other_encodings_are_named),
        cmocka_unit_test(a_mark_that_may_separate_thousands_is_never_guessed),
        cmocka_unit_test(latitude_and_longitude_make_a_location),
        cmocka_unit_test(a_cell_may_hold_a_vector),
        cmocka_unit_test(random_cells_come_back_across_reads),
        cmocka_unit_test(rows_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
