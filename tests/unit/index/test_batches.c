/* However the same rows are cut into batches, and in whatever order those arrive, the collection
 * ends as one ingest of all the rows leaves it. */
#include <stdio.h>

#include "core/index/ingest/ingest.h"
#include "core/index/merge/merge.h"
#include "core/search/filter/scan.h"
#include "tests/unit/index/meddling.h"

enum { ROUNDS = 40, ROWS = 12, COLUMNS = 8, MOST_BATCHES = 5, SAMPLES = 4 };

#define LONG_10 "a long text"
#define LONG_50 LONG_10 LONG_10 LONG_10 LONG_10 LONG_10
#define LONG LONG_50 LONG_50 LONG_50 LONG_50 LONG_50 LONG_50

/* A kind of value, as JSON in the notation of test_json, and as CSV cells. */
typedef struct {
    const char *json[SAMPLES];
    const char *cells[SAMPLES];
} kind_t;

static const kind_t KINDS[] = {
    {{"''", "'n/a'", "null", "'NaN'"}, {"", "n/a", "NULL", " "}},
    {{"1", "-7", "96", "0"}, {"1", "-7", " 96", "0"}},
    {{"2", "3", "40", "500"}, {"2", "3", "40", "500"}},
    {{"1.5", "3.0", "-0.25", "1e-7"}, {"1.10", "3.0", "1,200.75", "1e-07"}},
    {{"'96'", "'1.10'", "'1,200.75'", "'12'"}, {"96", "1.50", "12", "1,234,567"}},
    {{"'50%'", "'2.5%'", "'7%'", "'0%'"}, {"50%", "2.5%", "7%", "0%"}},
    {{"'$5'", "'$1,200.75'", "3", "'-$2.50'"}, {"$5", "$1,200.75", "3", "-$2.50"}},
    {{"'1.234'", "'2.500'", "'1,5'", "'1.5'"}, {"1.234", "2.500", "4", "1.5"}},
    {{"'POINT (2.35 48.85)'", "'POINT (0 1)'", "''", "null"},
     {"POINT (2.35 48.85)", "POINT (0 1)", "", "n/a"}},
    {{"'007'", "'02134'", "7", "'+33'"}, {"007", "02134", "7", "+33"}},
    {{"9007199254740993", "5", "6", "7"}, {"9007199254740993", "5", "6", "7"}},
    {{"true", "false", "'true'", "'FALSE'"}, {"TRUE", "false", "True", "FALSE"}},
    {{"'2024-02-29'", "'Mar 03 1994'", "'2004/05/13'", "'2024-01-01T10:00:00Z'"},
     {"2024-02-29", "Mar 03 1994", "2004/05/13", " 2024-01-01"}},
    {{"'01/02/2024'", "'03/04/2024'", "'13/04/2024'", "'05/05/2024'"},
     {"01/02/2024", "03/04/2024", "13/04/2024", "05/05/2024"}},
    {{"'01/02/2024'", "'03/04/2024'", "'04/13/2024'", "'05/05/2024'"},
     {"01/02/2024", "03/04/2024", "04/13/2024", "05/05/2024"}},
    {{"[1,2]", "[3]", "[]", "[4,5,6]"}, {"[1, 2]", "[3]", "[]", "[4,5,6]"}},
    {{"['a','b']", "['c']", "['7','x']", "[]"}, {"['a', 'b']", "['c']", "['7', 'x']", "[]"}},
    {{"'iv'", "'x'", "'red fox'", "'Whale'"}, {"iv", "x", "red fox", "Whale"}},
    {{"'" LONG "'", "8", "9", "10"}, {LONG, "8", "9", "10"}},
};

typedef struct {
    bool is_csv;
    const char *values[COLUMNS]; /* NULL for none */
    size_t batch;
} sample_row_t;

typedef struct {
    random_t random;
    const char *folder; /* of the input files */
    size_t files;
    sample_row_t rows[ROWS];
    test_database_t database;
    size_t rebuilds; /* widenings other than `int` to `float` */
} trial_t;

/* The first column has a title's usual name. */
static const char *const NAMES[COLUMNS] = {"name", "b", "c", "d", "e", "f", "g", "h"};

static void draw_rows(trial_t *trial) {
    random_t *random = &trial->random;
    for (size_t row = 0; row < ROWS; row++) {
        trial->rows[row] = (sample_row_t){.is_csv = random_below(random, 2),
                                          .batch = random_below(random, MOST_BATCHES)};
    }
    for (size_t column = 0; column < COLUMNS; column++) {
        const kind_t *usual = &KINDS[random_below(random, COUNT_OF(KINDS))];
        for (sample_row_t *row = trial->rows; row < trial->rows + ROWS; row++) {
            const kind_t *kind = random_below(random, ROWS) == 0
                                     ? &KINDS[random_below(random, COUNT_OF(KINDS))]
                                 : random_below(random, 6) == 0 ? &KINDS[0]
                                                                : usual;
            const char *value =
                (row->is_csv ? kind->cells : kind->json)[random_below(random, SAMPLES)];
            row->values[column] = random_below(random, 6) ? value : NULL;
        }
    }
}

static value_t document_of(const trial_t *trial, size_t number) {
    value_t document = test_json("{'id':'r%zu'}", number);
    for (size_t column = 0; column < COLUMNS; column++) {
        const char *json = trial->rows[number].values[column];
        if (json) {
            value_add(&document, NAMES[column], test_json("%s", json), test_arena());
        }
    }
    return document;
}

static void print_row(FILE *file, const trial_t *trial, size_t number) {
    const sample_row_t *row = &trial->rows[number];
    if (!row->is_csv) {
        value_t document = document_of(trial, number);
        buffer_t json = {0};
        json_append(&json, &document);
        fprintf(file, "%.*s\n", (int)json.size, json.data);
        buffer_free(&json);
        return;
    }
    fprintf(file, "r%zu", number);
    for (size_t column = 0; column < COLUMNS; column++) {
        const char *cell = row->values[column] ? row->values[column] : "";
        fprintf(file, strchr(cell, ',') ? ",\"%s\"" : ",%s", cell);
    }
    fputc('\n', file);
}

enum { EVERY_BATCH = MOST_BATCHES };

static size_t count_rows(const trial_t *trial, size_t batch, bool is_csv) {
    size_t count = 0;
    for (const sample_row_t *row = trial->rows; row < trial->rows + ROWS; row++) {
        count += row->is_csv == is_csv && (batch == EVERY_BATCH || row->batch == batch);
    }
    return count;
}

static const char *write_file(trial_t *trial, size_t batch, bool is_csv) {
    const char *path = arena_printf(test_arena(), "%s/%zu.%s", trial->folder, trial->files++,
                                    is_csv ? "csv" : "jsonl")
                           .data;
    FILE *file = fopen(path, "w");
    require(file, "cannot write %s", path);
    for (size_t column = 0; is_csv && column < COLUMNS; column++) {
        fprintf(file, "%s%s%s", column ? "," : "id,", NAMES[column],
                column + 1 < COLUMNS ? "" : "\n");
    }
    for (size_t i = 0; i < ROWS; i++) {
        if (trial->rows[i].is_csv == is_csv &&
            (batch == EVERY_BATCH || trial->rows[i].batch == batch)) {
            print_row(file, trial, i);
        }
    }
    assert_int_equal(fclose(file), 0);
    return path;
}

static change_t ingest_of(trial_t *trial, store_t *store, size_t batch) {
    ingest_file_t files[2];
    ingest_job_t job = {.collection = SLICE("default"), .files = files, .default_shards = 2};
    for (int is_csv = 0; is_csv < 2; is_csv++) {
        if (count_rows(trial, batch, is_csv)) {
            files[job.file_count++] =
                (ingest_file_t){.origin = origin_of(write_file(trial, batch, is_csv))};
        }
    }
    change_t change;
    assert_ok(ingest_prepare(&change, &(ingested_t){0}, store, &job, test_arena(), &err));
    return change;
}

/* An ingest, or for a batch with no CSV row perhaps an upsert. */
static change_t change_of(trial_t *trial, size_t batch) {
    if (count_rows(trial, batch, true) || random_below(&trial->random, 4) == 0) {
        return ingest_of(trial, trial->database.store, batch);
    }
    change_t change = {.collection = SLICE("default")};
    for (size_t i = 0; i < ROWS; i++) {
        if (trial->rows[i].batch == batch) {
            arena_push(test_arena(), change.upserts, change.upserts_count, document_of(trial, i));
        }
    }
    return change;
}

static void commit(trial_t *trial, test_database_t *database, const change_t *change) {
    outcome_t outcome;
    assert_ok(change_commit(database->store, &database->snapshot, change, &outcome, &err));
    for (size_t i = 0; i < outcome.widened_count; i++) {
        trial->rebuilds += !slice_is(outcome.widened[i].to, "float");
    }
}

/* A patch that changes nothing, and so must keep how the cells were spelled. */
static void patch_one(trial_t *trial, size_t batch) {
    for (size_t i = 0; i < ROWS; i++) {
        if (trial->rows[i].batch == batch) {
            value_t patch = test_json("{'id':'r%zu','absent':null}", i);
            commit(
                trial, &trial->database,
                &(change_t){.collection = SLICE("default"), .patches = &patch, .patches_count = 1});
            return;
        }
    }
}

/* Now and then a batch is read before the one ahead of it is committed, as in a race. */
static void write_batches(trial_t *trial) {
    change_t waiting = {0};
    for (size_t batch = 0; batch < MOST_BATCHES; batch++) {
        if (!count_rows(trial, batch, true) && !count_rows(trial, batch, false)) {
            continue;
        }
        change_t change = change_of(trial, batch);
        if (!waiting.collection.size && random_below(&trial->random, 3) == 0) {
            waiting = change;
            continue;
        }
        commit(trial, &trial->database, &change);
        if (random_below(&trial->random, 3) == 0) {
            patch_one(trial, batch);
        }
    }
    if (waiting.collection.size) {
        commit(trial, &trial->database, &waiting);
    }
}

static view_t merge_all(const test_database_t *database, staged_files_t *staged) {
    merge_group_t group;
    view_t view;
    assert_ok(merge_into_shards(&group, staged, test_database_collection(database), 1, &err));
    assert_ok(reader_pool_view(staged->readers, &group.outputs->segment, &view, &err));
    return view;
}

/* The rows that pass the filter, or its error. */
static slice_t answer_of(view_t view, const schema_t *schema, slice_t text, arena_t *arena) {
    value_t where = value_text(text);
    filter_t filter;
    failure_t refusal;
    if (filter_compile(&filter, &where, schema, arena, &refusal)) {
        return arena_copy(arena, slice_of(refusal.message));
    }
    span_t span = {.view = view, .end_row = ROWS};
    scan_t *scan;
    assert_ok(filter_scan_new(&scan, &filter, schema, true, &span, 1, arena, &err));
    while (scan->step(scan)) {
    }
    scan->destroy(scan);
    return arena_printf(arena, "rows %03x",
                        (unsigned)(span.mask ? *span.mask : UINT64_MAX) & ((1U << ROWS) - 1));
}

static void assert_same_filters(const view_t views[2], const schema_t *schemas[2], slice_t field,
                                const char *title) {
    static const char *const TESTS[] = {
        "EXISTS",       "= 96",     "< 3",     "> 1.1",   "= 1200.75", "= true", "< 2024-02-15",
        "> 2024-03-20", "= '1.10'", "= '007'", "= 'n/a'", "= 'TRUE'",  "< 'j'",  "= '" LONG "'"};
    arena_t arena = {0};
    for (size_t i = 0; i < COUNT_OF(TESTS); i++) {
        slice_t text = arena_printf(&arena, "%.*s %s", SLICE_ARGS(field), TESTS[i]);
        slice_t found = answer_of(views[0], schemas[0], text, &arena);
        slice_t expected = answer_of(views[1], schemas[1], text, &arena);
        require(slice_equal(found, expected), "%s: %s gives %s, not %s", title, text.data,
                found.data, expected.data);
    }
    arena_free(&arena);
}

static slice_t bytes_of(view_t view, const char *kind, slice_t field) {
    section_t section = file_section(segment_file(view.segment), kind, field);
    return section.size ? (slice_t){section_read(&section, 0, section.size), section.size}
                        : SLICE("");
}

/* Every answer about words comes from these sections, so equal ones give equal answers. */
static void assert_same_words(const view_t views[2], const field_t *field, const char *title) {
    static const char *const SECTIONS[] = {"lengths", "extras", "words", "postings", "positions"};
    for (size_t i = 0; i < COUNT_OF(SECTIONS); i++) {
        require(slice_equal(bytes_of(views[0], SECTIONS[i], field->name),
                            bytes_of(views[1], SECTIONS[i], field->name)),
                "%s: the %s of \"%.*s\" differ", title, SECTIONS[i], SLICE_ARGS(field->name));
    }
}

static void assert_same_answers(const test_database_t *found, const test_database_t *expected,
                                const char *title) {
    staged_files_t staged[] = {staged_files_open(found->store, test_arena()),
                               staged_files_open(expected->store, test_arena())};
    const view_t views[] = {merge_all(found, &staged[0]), merge_all(expected, &staged[1])};
    const schema_t *schemas[] = {&test_database_collection(found)->schema,
                                 &test_database_collection(expected)->schema};
    for (size_t i = 0; i < schemas[1]->field_count; i++) {
        assert_same_filters(views, schemas, schemas[1]->fields[i].name, title);
        assert_same_words(views, &schemas[1]->fields[i], title);
    }
    staged_files_close(&staged[0]);
    staged_files_close(&staged[1]);
}

static void assert_same_value(value_t found, value_t expected, const char *title) {
    require(record_equal(value_record(), &found, &expected), "%s: found %s, expected %s", title,
            test_print(&found), test_print(&expected));
}

static void assert_same_collection(const trial_t *trial, const test_database_t *whole,
                                   const char *title) {
    const test_database_t *cut = &trial->database;
    assert_same_value(schema_to_value(&test_database_collection(cut)->schema, test_arena()),
                      schema_to_value(&test_database_collection(whole)->schema, test_arena()),
                      title);
    for (size_t i = 0; i < ROWS; i++) {
        slice_t id = arena_printf(test_arena(), "r%zu", i);
        value_t document = test_database_get(cut, id);
        assert_same_value(document, test_database_get(whole, id), title);
        if (!trial->rows[i].is_csv) {
            assert_same_value(document, document_of(trial, i), title);
        }
    }
    assert_same_answers(cut, whole, title);
}

static test_database_t database_in_memory(const char *name, uint64_t round) {
    return test_database_open(
        arena_printf(test_arena(), "memory://%s-%u", name, (unsigned)round).data);
}

static void batches_and_their_order_decide_nothing(void **state) {
    (void)state;
    const char *folder = test_folder();
    setenv("TUTTI_CACHE", test_folder(), true);
    const char *times = getenv("TUTTI_ROUNDS");
    uint64_t rounds = ROUNDS * (times ? strtoull(times, NULL, 10) : 1);
    size_t rebuilds = 0;
    for (uint64_t round = 0; round < rounds; round++) {
        trial_t trial = {.random = test_random(round),
                         .folder = folder,
                         .database = database_in_memory("cut", round)};
        draw_rows(&trial);
        write_batches(&trial);
        rebuilds += trial.rebuilds;
        test_database_t whole = database_in_memory("whole", round);
        change_t change = ingest_of(&trial, whole.store, EVERY_BATCH);
        commit(&trial, &whole, &change);
        assert_same_collection(&trial, &whole,
                               arena_printf(test_arena(), "round %u", (unsigned)round).data);
        test_database_close(&whole);
        test_database_close(&trial.database);
    }
    require(rebuilds >= rounds, "only %zu fields widened", rebuilds);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(batches_and_their_order_decide_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
