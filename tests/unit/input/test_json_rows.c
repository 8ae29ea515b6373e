#include <unistd.h>

#include "core/base/limits.h"
#include "core/base/system.h"
#include "core/input/lines.h"
#include "tests/unit/input/ingest.h"

static void every_layout_gives_the_same_documents(void **state) {
    (void)state;
    static const char *const layouts[][2] = {
        {"{\"id\":1,\"a\":\"}\\\"{\"}\n{\"id\":2}\n", "1 2"},
        {"\xef\xbb\xbf\r\n{\"id\":1,\"a\":\"}\\\"{\"}\r\n\r\n{\"id\":2}", "2 4"},
        {"{\"id\":1,\"a\":\"}\\\"{\"}\r{\"id\":2}\r", "1 2"},
        {"{\"id\":1,\"a\":\"}\\\"{\"}{\"id\":2}", "1 1"},
        {"[{\"id\":1,\"a\":\"}\\\"{\"},{\"id\":2}]", "1 1"},
        {"[\r\n {\r\n  \"id\": 1,\r\n  \"a\": \"}\\\"{\"\r\n },\r\n {\"id\": 2}\r\n]\r\n", "2 6"},
    };
    for (size_t i = 0; i < COUNT_OF(layouts); i++) {
        slice_t text = slice_of(layouts[i][0]);
        const char *paths[] = {file_of_bytes("a.jsonl", text), file_of_bytes("no-extension", text),
                               file_of_bytes("a.json.zst", compressed(text))};
        for (size_t j = 0; j < COUNT_OF(paths); j++) {
            ingested_t got = ingest(.files = {paths[j]});
            assert_string_equal(got.documents, "{'id':1,'a':'}\\'{'} {'id':2}");
            assert_string_equal(got.places, layouts[i][1]);
        }
    }
    assert_int_equal(ingest(JSON("")).rows, 0);
    assert_int_equal(ingest(JSON(" [ ] ")).rows, 0);
}

static void faults_name_their_line(void **state) {
    (void)state;
    assert_refused(STATUS_INVALID, "a.json line 2: broken JSON", JSON("{}\n{\"a\":1\n{}\n{}\n"));
    assert_refused(STATUS_INVALID, "line 2: broken JSON", JSON("{}\n{\"a\":\"b}\n{\"c\":1}\n"));
    assert_refused(STATUS_INVALID, "line 2: broken JSON", JSON("{}\n{\"a\":\"\\"));
    assert_refused(STATUS_INVALID, "line 2: broken JSON: expected a document, in { }, not `7`",
                   JSON("{}\n7\n"));
    assert_refused(STATUS_INVALID, "expected a comma or ]", JSON("[{} {}]"));
    assert_refused(STATUS_INVALID, "ends before its array does", JSON("[{},{}"));
    assert_refused(STATUS_INVALID, "line 2: this is not valid UTF-8", JSON("{}\n{\"a\":\"\xe9\"}"));
    assert_refused(STATUS_INVALID, "--encoding utf-16", JSON("\xff\xfe{\0}\0"));
    assert_refused(STATUS_NOT_FOUND, "open /no/such.jsonl", .files = {"/no/such.jsonl"});
    assert_refused(STATUS_INVALID, "is a folder", .files = {test_folder()});
    assert_refused(STATUS_INVALID, "xz -dc", .files = {file_of("a.xz", "\xfd\x37zXZ")});
}

static void zstd_cut_short_is_refused_at_any_byte(void **state) {
    (void)state;
    slice_t whole = compressed(SLICE("{\"id\":1}\n{\"id\":2}\n"));
    for (size_t size = 4; size < whole.size; size++) {
        assert_refused(STATUS_INVALID, "cut short",
                       .files = {file_of_bytes("a.zst", (slice_t){whole.data, size})});
    }
}

static void standard_input_is_known_by_its_content(void **state) {
    (void)state;
    const slice_t inputs[] = {SLICE("{\"id\":\"1\",\"a\":2}"), SLICE("id\ta\n1\t2\n"),
                              compressed(SLICE("id,a\n1,2\n"))};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        int pipe = pipe_to_standard_input();
        assert_ok(fd_write(pipe, inputs[i], "a pipe", &err));
        close(pipe);
        assert_string_equal(ingest(.files = {"-"}).documents, "{'id':'1','a':2}");
    }
}

typedef struct {
    progress_t progress;
    uint64_t done;
    uint64_t total;
} heard_t;

static void hear(progress_t *self, const char *stage, uint64_t done, uint64_t total) {
    heard_t *heard = (heard_t *)self;
    assert_string_equal(stage, "reading");
    assert_true(done > heard->done);
    heard->done = done;
    heard->total = total;
}

static void random_strings_come_back_across_reads(void **state) {
    (void)state;
    static const char *const pieces[] = {"\\\\", "\\\"", "\\n", "}", "]", "{", "é"};
    random_t random = test_random(0);
    buffer_t file = {0};
    for (int row = 0; file.size < 3 << 20; row++) {
        buffer_printf(&file, "%s{\"id\":%d,\"a\":[{\"b\":\"", row ? " " : "", row);
        for (uint32_t left = random_below(&random, row % 500 ? 300 : 200000); left; left--) {
            buffer_append_slice(&file, slice_of(pieces[random_below(&random, COUNT_OF(pieces))]));
        }
        buffer_printf(&file, "\"}]}");
    }
    heard_t heard = {.progress = {hear}};
    ingested_t got = ingest(.files = {file_of_bytes("a.json", buffer_slice(&file))},
                            .progress = &heard.progress);
    for (char *quote = file.data;
         (quote = memchr(quote, '"', (size_t)(file.data + file.size - quote)));) {
        *quote = '\'';
    }
    assert_true(strcmp(got.documents, file.data) == 0);
    assert_int_equal(heard.done, file.size);
    assert_int_equal(heard.total, file.size);
    buffer_free(&file);
}

static const char *nested(int levels) {
    buffer_t text = {0};
    buffer_printf(&text, "[{\"a\":");
    for (int i = 0; i < 2 * (levels - 1); i++) {
        buffer_append_byte(&text, i < levels - 1 ? '[' : ']');
    }
    buffer_printf(&text, "}]");
    const char *path = file_of_bytes("a.json", buffer_slice(&text));
    buffer_free(&text);
    return path;
}

static void documents_past_the_limits_are_refused(void **state) {
    (void)state;
    assert_int_equal(ingest(.files = {nested(LIMIT_NESTING)}).rows, 1);
    assert_refused(STATUS_LIMIT, "line 1: the document is nested deeper than the limit of 128",
                   .files = {nested(LIMIT_NESTING + 1)});
    buffer_t file = {0};
    buffer_printf(&file, "{}\n{\"a\":\"%*s\"}", LIMIT_DOCUMENT_BYTES, "");
    assert_refused(STATUS_LIMIT, "line 2: the document is larger than the limit",
                   .files = {file_of_bytes("a.json", buffer_slice(&file))});
    file.size = 0;
    for (int i = 0; i <= LIMIT_FIELDS; i++) {
        buffer_printf(&file, "{\"k%d\":1}\n", i);
    }
    assert_refused(STATUS_LIMIT, "line 2001: field \"k2000\" is one more than the limit",
                   .files = {file_of_bytes("a.json", buffer_slice(&file))});
    buffer_free(&file);
}

static void expect_line(lines_t *lines, const char *text, uint64_t number) {
    slice_t line;
    bool found;
    assert_ok(lines_next(lines, &line, &found, &err));
    assert_int_equal(found, text != NULL);
    if (text) {
        assert_slice(line, text);
    }
    assert_int_equal(lines_number(lines), number);
}

/* A reader that waited for more would hang here. */
static void a_line_is_given_while_the_pipe_stays_open(void **state) {
    (void)state;
    int pipe = pipe_to_standard_input();
    lines_t *lines;
    assert_ok(fd_write(pipe, SLICE("(\n"), "a pipe", &err)); /* zstd also begins with ( */
    assert_ok(lines_open(&lines, "-", &err));
    expect_line(lines, "(", 1);
    assert_ok(fd_write(pipe, SLICE("\r\nb\r\nc"), "a pipe", &err));
    expect_line(lines, "b", 3);
    close(pipe);
    expect_line(lines, "c", 4);
    expect_line(lines, NULL, 4);
    lines_destroy(&lines);
}

static void reading_goes_on_after_a_line_that_is_too_long(void **state) {
    (void)state;
    buffer_t file = {0};
    buffer_printf(&file, "%*s\nb\n", LIMIT_DOCUMENT_BYTES + (1 << 20), "a");
    lines_t *lines;
    assert_ok(lines_open(&lines, file_of_bytes("lines", buffer_slice(&file)), &err));
    assert_fails(lines_next(lines, &(slice_t){0}, &(bool){0}, &err), STATUS_LIMIT, "33554432");
    expect_line(lines, "b", 2);
    lines_destroy(&lines);
    buffer_free(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_layout_gives_the_same_documents),
        cmocka_unit_test(faults_name_their_line),
        cmocka_unit_test(zstd_cut_short_is_refused_at_any_byte),
        cmocka_unit_test(standard_input_is_known_by_its_content),
        cmocka_unit_test(random_strings_come_back_across_reads),
        cmocka_unit_test(documents_past_the_limits_are_refused),
        cmocka_unit_test(a_line_is_given_while_the_pipe_stays_open),
        cmocka_unit_test(reading_goes_on_after_a_line_that_is_too_long),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
