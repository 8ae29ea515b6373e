/* Merging against its slow twin: building from the live documents. */
#include "core/base/hash.h"
#include "core/base/system.h"
#include "tests/unit/segment/random_documents.h"

enum { MOST_SOURCES = 6 };
static const codec_set_t NO_CODECS;

static slice_t finished_bytes(fixture_file_t *file) {
    fixture_file_finish(file);
    char *bytes = arena_array(test_arena(), char, file->stamp.size);
    assert_ok(fd_read_at(file->fd, bytes, file->stamp.size, 0, "a segment", &err));
    fixture_file_close(file);
    return (slice_t){bytes, file->stamp.size};
}

/* The same fields, and new ones before, among and after them. */
static const schema_t *grown_schema(void) {
    const schema_t *added =
        fixture_schema("{'fields': {'a': {'type': 'text'}, 'tag': {'type': 'keyword'},"
                       " 'z': {'type': 'vector', 'dimensions': 2}}}");
    schema_t *grown = arena_array(test_arena(), schema_t, 1);
    assert_ok(schema_merge(grown, random_documents_schema(), added, test_arena(), &err));
    return grown;
}

static codec_t *random_codec(random_t *random) {
    const field_t *field = schema_field(random_documents_schema(), SLICE("embedding"));
    sample_t *sample = sample_new(field->dimensions, field->metric);
    for (int i = 0; i < 20; i++) {
        float vector[] = {1, (float)random_unit(random), (float)random_unit(random), -1, (float)i};
        sample_add(sample, arena_printf(test_arena(), "%d", i), vector, 1);
    }
    codec_t *codec = codec_train(sample, CODE_FORM_DEFAULT);
    sample_destroy(&sample);
    return codec;
}

typedef struct {
    const document_t *documents;
    size_t count;
    bool *dead;
    view_t views[MOST_SOURCES];
    size_t view_count;
} layout_t;

/* Source `source` also holds deleted rows whose ids are live elsewhere, as after replacements. */
static void add_source(layout_t *layout, const uint32_t *owners, uint32_t source,
                       const codec_set_t *codecs, random_t *random) {
    const schema_t *schema = random_documents_schema();
    document_t *documents = arena_array(test_arena(), document_t, layout->count);
    uint32_t *dead = arena_array(test_arena(), uint32_t, layout->count);
    uint32_t rows = 0;
    size_t dead_count = 0;
    double death = random_below(random, 4) / 3.0;
    for (size_t i = 0; i < layout->count; i++) {
        if (owners[i] == source) {
            layout->dead[i] = random_unit(random) < death * death;
            dead[dead_count] = rows;
            dead_count += layout->dead[i];
            documents[rows++] = layout->documents[i];
        } else if (death > 0 && random_below(random, 20) == 0) {
            dead[dead_count++] = rows;
            slice_t id = arena_copy(test_arena(), layout->documents[i].id);
            documents[rows++] = fixture_document(schema, id.data, random_object(random, 500));
        }
    }
    if (rows) {
        view_t view = fixture_view(schema, documents, rows, codecs);
        layout->views[layout->view_count++] =
            dead_count ? fixture_delete(view, schema, dead, dead_count) : view;
    }
}

/* Returns the count of rows that stay. */
static uint32_t assert_merge_equals_build(const layout_t *layout, uint64_t least, uint64_t most,
                                          const schema_t *schema, const codec_set_t *codecs) {
    document_t *kept = arena_array(test_arena(), document_t, layout->count);
    uint32_t count = 0;
    for (size_t i = 0; i < layout->count; i++) {
        uint64_t hash = hash_bytes(layout->documents[i].id);
        if (!layout->dead[i] && least <= hash && hash <= most) {
            kept[count++] = layout->documents[i];
        }
    }
    fixture_file_t merged = fixture_file_new();
    uint32_t rows;
    assert_ok(segment_merge(merged.writer, layout->views, layout->view_count, least, most, schema,
                            codecs, &rows, &err));
    slice_t merged_bytes = finished_bytes(&merged);
    assert_int_equal(rows, count);
    if (count) {
        fixture_file_t built = fixture_file_new();
        assert_ok(segment_build(built.writer, kept, count, schema, codecs, &err));
        assert_true(slice_equal(finished_bytes(&built), merged_bytes));
    }
    return count;
}

static void merging_gives_the_bytes_of_building(void **state) {
    (void)state;
    const schema_t *schemas[] = {random_documents_schema(), grown_schema()};
    for (uint32_t round = 0; round < 30; round++) {
        random_t random = test_random(round);
        codec_t *codecs[] = {random_codec(&random), random_codec(&random)};
        struct field_codec items[] = {{SLICE("embedding"), codecs[0]},
                                      {SLICE("embedding"), codecs[1]}};
        const codec_set_t sets[] = {{items, 0}, {items, 1}, {items, 2}};

        layout_t layout = {.count = 1 + random_below(&random, round % 3 ? 40 : 1500)};
        layout.documents = random_documents(&random, layout.count, 200);
        layout.dead = arena_array(test_arena(), bool, layout.count);
        uint32_t sources = 1 + random_below(&random, MOST_SOURCES);
        uint32_t *owners = arena_array(test_arena(), uint32_t, layout.count);
        for (size_t i = 0; i < layout.count; i++) {
            owners[i] = random_below(&random, sources);
        }
        uint32_t newest = random_below(&random, COUNT_OF(sets));
        for (uint32_t source = 0; source < sources; source++) {
            add_source(&layout, owners, source, &sets[random_below(&random, newest + 1)], &random);
        }

        /* Cutting at an id's very hash tests that both ends of a range are inside it. */
        const schema_t *schema = schemas[round % 2];
        const codec_set_t *set = &sets[newest];
        uint64_t cut =
            hash_bytes(layout.documents[random_below(&random, (uint32_t)layout.count)].id);
        assert_int_equal(assert_merge_equals_build(&layout, 0, UINT64_MAX, schema, set),
                         assert_merge_equals_build(&layout, 0, cut - 1, schema, set) +
                             assert_merge_equals_build(&layout, cut, cut, schema, set) +
                             assert_merge_equals_build(&layout, cut + 1, UINT64_MAX, schema, set));
        codec_destroy(&codecs[0]);
        codec_destroy(&codecs[1]);
    }
}

static void an_id_that_is_live_twice_stops_a_merge(void **state) {
    (void)state;
    const schema_t *schema = random_documents_schema();
    view_t views[] = {fixture_view_json(schema, "{'a': {}, 'b': {}}"),
                      fixture_view_json(schema, "{'b': {}}")};
    fixture_file_t file = fixture_file_new();
    uint32_t rows;
    assert_fails(
        segment_merge(file.writer, views, 2, 0, UINT64_MAX, schema, &NO_CODECS, &rows, &err),
        STATUS_CORRUPT, "\"b\" is out of order, or live in two segments");
    fixture_file_close(&file);

    views[0] = fixture_delete_id(views[0], schema, "b");
    assert_int_equal(segment_rows(fixture_merge(views, 2, schema, NULL).segment), 2);
}

static void what_could_not_be_read_back_is_refused(void **state) {
    (void)state;
    char *zeros = zalloc(STORED_MOST_BYTES + 1);
    const document_t oversized[] = {{.id = {zeros, LIMIT_ID_BYTES + 1}},
                                    {.id = SLICE("a"), .stored = {zeros, STORED_MOST_BYTES + 1}}};
    for (size_t i = 0; i < COUNT_OF(oversized); i++) {
        fixture_file_t file = fixture_file_new();
        assert_fails(segment_build(file.writer, &oversized[i], 1, random_documents_schema(),
                                   &NO_CODECS, &err),
                     STATUS_LIMIT, "the limit is");
        fixture_file_close(&file);
    }
    free(zeros);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(merging_gives_the_bytes_of_building),
        cmocka_unit_test(an_id_that_is_live_twice_stops_a_merge),
        cmocka_unit_test(what_could_not_be_read_back_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
