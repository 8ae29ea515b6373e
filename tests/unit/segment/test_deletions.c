/* Live statistics against counting by hand, and the two ways to count words against each other. */
#include "core/base/bits.h"
#include "core/segment/deletions_format.h"
#include "core/segment/deletions_writer.h"
#include "core/segment/word_counts.h"
#include "tests/unit/segment/random_documents.h"

enum { VOCABULARY = 400 };
static const char *const TEXT_FIELDS[] = {"title", "body", "meta.note"};

static term_stats_t term_stats_of(const view_t *view, const char *field, const char *word) {
    term_stats_t stats = {0};
    view_add_term_stats(view, &(term_t){.field = slice_of(field), .word = slice_of(word)}, 1,
                        &stats);
    assert_ok(view_check(view, &err));
    return stats;
}

static void deleted_documents_do_not_count(void **state) {
    (void)state;
    const schema_t *schema = random_documents_schema();
    view_t all = fixture_view_json(schema, "{'a': {'body': 'red'}, 'b': {'body': 'blue'},"
                                           " 'c': {'body': 'red'}, 'd': {'body': 'Red red'}}");
    view_t view = fixture_delete_id(fixture_delete_id(all, schema, "d"), schema, "c");
    assert_null(view_live(&all));
    assert_memory_equal(view_live(&view), &(uint64_t){3}, sizeof(uint64_t));
    uint32_t row;
    assert_true(view_find(&all, SLICE("c"), &row) && !view_find(&view, SLICE("c"), &row));
    assert_false(view_find_at(&view, SLICE("c"), row, &row));
    assert_int_equal(term_stats_of(&all, "body", "red").documents, 3);
    assert_int_equal(term_stats_of(&view, "body", "red").documents, 1);
    assert_int_equal(term_stats_of(&view, "body", "green").documents, 0);
    assert_int_equal(term_stats_of(&view, "title", "").documents, 0);

    term_stats_t sum = {10, 100};
    view_add_term_stats(&view, &(term_t){.field = SLICE("body")}, 1, &sum);
    assert_true(sum.documents == 12 && sum.length == 102);
}

/* Counts a document in the statistics of each word, and last in those of the whole field. */
static void count_by_hand(const field_values_t *values, term_stats_t *term_stats) {
    bool seen[VOCABULARY] = {0};
    uint64_t length = 0;
    for (size_t i = 0; i < values->count; i++) {
        const char *text = arena_copy(test_arena(), values->texts[i]).data;
        for (; (text = strchr(text, 'w')); length++) {
            unsigned long word = strtoul(++text, NULL, 10);
            term_stats[word].documents += !seen[word];
            seen[word] = true;
        }
    }
    term_stats[VOCABULARY].documents += length > 0;
    term_stats[VOCABULARY].length += length;
}

static void assert_term_stats(const view_t *view, const document_t *documents, const bool *dead) {
    enum { FIELDS = COUNT_OF(TEXT_FIELDS), EACH = VOCABULARY + 1 };
    term_t terms[FIELDS * EACH] = {0};
    term_stats_t expected[FIELDS * EACH] = {0};
    term_stats_t found[FIELDS * EACH] = {0};
    for (size_t i = 0; i < COUNT_OF(terms); i++) {
        terms[i].field = slice_of(TEXT_FIELDS[i / EACH]);
        if (i % EACH < VOCABULARY) {
            terms[i].word = arena_printf(test_arena(), "w%zu", i % EACH);
        }
    }
    const uint64_t *live = view_live(view);
    for (uint32_t row = 0; row < segment_rows(view->segment); row++) {
        assert_int_equal(live && !bitset_test(live, row), dead[row]);
        for (size_t i = 0; !dead[row] && i < documents[row].field_count * FIELDS; i++) {
            const field_values_t *values = &documents[row].fields[i / FIELDS];
            if (slice_is(values->field->name, TEXT_FIELDS[i % FIELDS])) {
                count_by_hand(values, &expected[i % FIELDS * EACH]);
            }
        }
    }
    view_add_term_stats(view, terms, COUNT_OF(terms), found);
    assert_ok(view_check(view, &err));
    assert_memory_equal(found, expected, sizeof expected);
}

static void term_stats_follow_each_wave_of_deletes(void **state) {
    (void)state;
    /* The largest has enough postings for its few first deletes to be analysed. */
    static const size_t counts[] = {1, 63, 64, 65, 500, 8000};
    static const double chances[] = {0, 0.0002, 0.0002, 0.02, 0.3, 0.001, 0.5, 1};
    const schema_t *schema = random_documents_schema();
    for (size_t round = 0; round < COUNT_OF(counts); round++) {
        random_t random = test_random(round);
        const document_t *documents = random_documents(&random, counts[round], VOCABULARY);
        view_t view = fixture_view(schema, documents, counts[round], NULL);
        bool *dead = arena_array(test_arena(), bool, counts[round]);
        uint32_t *rows = arena_array(test_arena(), uint32_t, counts[round]);
        assert_term_stats(&view, documents, dead);
        for (size_t wave = 0; wave < COUNT_OF(chances); wave++) {
            size_t count = random_live_rows(&random, &view, chances[wave], rows);
            for (size_t i = 0; i < count; i++) {
                dead[rows[i]] = true;
            }
            view = fixture_delete(view, schema, rows, count);
            assert_term_stats(&view, documents, dead);
        }
    }
}

/* The twin of the parts is one file that has all the same rows. */
static void assert_same_as_one_file(const view_t *view, const uint32_t *rows, size_t count) {
    const schema_t *schema = random_documents_schema();
    view_t whole = fixture_delete((view_t){.segment = view->segment}, schema, rows, count);
    assert_memory_equal(view_live(view), view_live(&whole),
                        bitset_words(segment_rows(view->segment)) * sizeof(uint64_t));
    for (size_t i = 0; i < COUNT_OF(TEXT_FIELDS); i++) {
        deleted_stats_t found = deletions_stats(view->deletions, slice_of(TEXT_FIELDS[i]));
        deleted_stats_t expected = deletions_stats(whole.deletions, slice_of(TEXT_FIELDS[i]));
        assert_true(found.documents == expected.documents && found.length == expected.length);
        for (uint64_t ordinal = 0; ordinal < VOCABULARY; ordinal++) {
            assert_int_equal(deleted_stats_documents(&found, ordinal),
                             deleted_stats_documents(&expected, ordinal));
        }
    }
}

static void single_deletes_write_few_files_and_few_rows(void **state) {
    (void)state;
    enum { COUNT = 2000, DELETES = 900, STRIDE = 617 };
    const schema_t *schema = random_documents_schema();
    random_t random = test_random(0);
    const document_t *documents = random_documents(&random, COUNT, VOCABULARY);
    view_t view = fixture_view(schema, documents, COUNT, NULL);
    bool dead[COUNT] = {0};
    size_t files_written = 0;
    size_t rows_written = 0;
    size_t most_files = 0;
    for (uint32_t i = 0; i < DELETES; i++) {
        uint32_t row = i * STRIDE % COUNT;
        dead[row] = true;
        view = fixture_delete(view, schema, &row, 1);
        size_t files = view.deletions->stored.file_count;
        most_files = MAXIMUM(most_files, files);
        if (view.deletions->batch.rows.count == 0) {
            files_written++;
            rows_written += view.deletions->file_rows[files - 1];
        }
        if (i % 97 == 0) {
            uint32_t rows[DELETES];
            size_t count = 0;
            for (row = 0; row < COUNT; row++) {
                if (dead[row]) {
                    rows[count++] = row;
                }
            }
            assert_same_as_one_file(&view, rows, count);
            assert_term_stats(&view, documents, dead);
        }
    }
    assert_in_range(most_files, 2, 3);
    assert_in_range(files_written, 1, DELETES / 2);
    assert_in_range(rows_written, DELETES, 25 * DELETES);
}

static status_t try_batch(const view_t *view, slice_t batch, failure_t *err) {
    deletions_t *deletions = NULL;
    TRY(deletions_open(&deletions, &view->deletions->stored, batch, SLICE("x.seg"), err));
    term_t terms[] = {{.field = SLICE("body")}, {.field = SLICE("body"), .word = SLICE("w1")}};
    view_t opened = {.segment = view->segment, .deletions = deletions};
    view_add_term_stats(&opened, terms, COUNT_OF(terms), (term_stats_t[COUNT_OF(terms)]){0});
    status_t status = view_check(&opened, err);
    deletions_destroy(&deletions);
    return status;
}

static void a_crafted_batch_is_corrupt_or_harmless(void **state) {
    (void)state;
    enum { COUNT = 400, IN_FILE = 300 };
    const schema_t *schema = random_documents_schema();
    random_t random = test_random(0);
    view_t view = fixture_view(schema, random_documents(&random, COUNT, VOCABULARY), COUNT, NULL);
    uint32_t rows[IN_FILE];
    for (uint32_t i = 0; i < IN_FILE; i++) {
        rows[i] = i;
    }
    view = fixture_delete(view, schema, rows, IN_FILE);
    assert_fails(try_batch(&view, SLICE("\x01\x05"), &err), STATUS_CORRUPT, "deleted twice");
    assert_fails(try_batch(&view, SLICE("\x01\xff\x7f"), &err), STATUS_CORRUPT, "past the last");
    assert_fails(try_batch(&view, SLICE("\x02\xac\x02"), &err), STATUS_CORRUPT, "malformed");
    assert_fails(try_batch(&view,
                           SLICE("\x01\xac\x02\x04"
                                 "body\xff\x7f\x01\x00"),
                           &err),
                 STATUS_CORRUPT, "x.seg are damaged: more is deleted");

    buffer_t bytes = {0};
    deletion_batch_t batch = deletion_batch_extend(&(deletion_batch_t){0}, view.segment,
                                                   (uint32_t[]){310, 350, 399}, 3, schema);
    assert_true(deletion_batch_encode(&batch, SIZE_MAX, &bytes));
    assert_ok(try_batch(&view, buffer_slice(&bytes), &err));
    for (size_t bit = 0; bit < bytes.size * 8; bit++) {
        failure_t err;
        ((uint8_t *)bytes.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
        status_t status = try_batch(&view, buffer_slice(&bytes), &err);
        assert_true(status == STATUS_OK || status == STATUS_CORRUPT);
        ((uint8_t *)bytes.data)[bit / 8] ^= (uint8_t)(1 << bit % 8);
    }
    deletion_batch_free(&batch);
    buffer_free(&bytes);
}

static void analysis_and_walking_find_the_same_shares(void **state) {
    (void)state;
    enum { COUNT = 1000 };
    const schema_t *schema = random_documents_schema();
    random_t random = test_random(0);
    view_t view = fixture_view(schema, random_documents(&random, COUNT, VOCABULARY), COUNT, NULL);
    for (uint32_t round = 0; round < 30; round++) {
        const field_t *field = schema_field(schema, slice_of(TEXT_FIELDS[round % 3]));
        text_index_t index = text_index_open(segment_file(view.segment), field->name);
        uint32_t rows[COUNT];
        size_t count = random_live_rows(&random, &view, 1.0 / (1 << round / 3), rows);
        word_counts_query_t query = {view.segment, field, &index, rows, count, false};
        word_counts_t walked = {0};
        word_counts_t analysed = {0};
        word_counts_by_walking(&query, &walked);
        assert_true(word_counts_by_analysis(&query, &analysed));
        assert_int_equal(analysed.count, walked.count);
        assert_memory_equal(analysed.items, walked.items, walked.count * sizeof *walked.items);
        free(walked.items);
        free(analysed.items);
    }
    assert_ok(view_check(&view, &err));
}

/* Storing one text and indexing another stands in for another Unicode library. */
static void words_that_were_analysed_otherwise_fail_the_proof(void **state) {
    (void)state;
    enum { FILLER_WORDS = 20000 };
    const schema_t *schema = random_documents_schema();
    buffer_t filler = {0};
    for (int i = 0; i < FILLER_WORDS; i++) {
        buffer_printf(&filler, "green ");
    }
    document_t documents[] = {
        fixture_document(schema, "a", test_json("{'body': 'red-red blue'}")),
        fixture_document(schema, "b", test_json("{'body': '%s'}", filler.data))};
    buffer_free(&filler);
    /* The last has all the words, and lacks only their joined form. */
    const char *stored[] = {"red-red",      "red-red red",       "red-blue blue", "red-red green",
                            "red-red pink", "red-red blue blue", "red red blue"};
    for (size_t i = 0; i < COUNT_OF(stored); i++) {
        documents[0].stored =
            fixture_document(schema, "a", test_json("{'body': '%s'}", stored[i])).stored;
        view_t view = fixture_view(schema, documents, COUNT_OF(documents), NULL);
        text_index_t index = text_index_open(segment_file(view.segment), SLICE("body"));
        word_counts_query_t query = {
            view.segment, schema_field(schema, SLICE("body")), &index, &(uint32_t){0}, 1, false};
        word_counts_t shares = {0};
        assert_false(word_counts_by_analysis(&query, &shares));
        assert_int_equal(shares.count, 0);
        free(shares.items);

        view = fixture_delete_id(view, schema, "a");
        assert_int_equal(term_stats_of(&view, "body", "red").documents, 0);
        assert_int_equal(term_stats_of(&view, "body", "blue").documents, 0);
        assert_int_equal(term_stats_of(&view, "body", "green").documents, 1);
        assert_int_equal(term_stats_of(&view, "body", "").length, FILLER_WORDS);
    }
}

static void deletions_open_only_beside_their_own_segment(void **state) {
    (void)state;
    const schema_t *schema = random_documents_schema();
    view_t own = fixture_view_json(schema, "{'a': {}}");
    view_t other = fixture_view_json(schema, "{'b': {}}");
    fixture_file_t file = fixture_file_new();
    assert_ok(fixture_write_deletions(file.writer, &(view_t){.segment = own.segment},
                                      &(uint32_t){0}, 1, schema, &err));
    fixture_file_finish(&file);
    deletions_t *deletions = NULL;
    file_t *opened = NULL;
    assert_fails(fixture_open_deletions(&deletions, &opened, other.segment, &file, &err),
                 STATUS_CORRUPT, "another segment");
    file_destroy(&opened);
    fixture_file_close(&file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(deleted_documents_do_not_count),
        cmocka_unit_test(term_stats_follow_each_wave_of_deletes),
        cmocka_unit_test(single_deletes_write_few_files_and_few_rows),
        cmocka_unit_test(a_crafted_batch_is_corrupt_or_harmless),
        cmocka_unit_test(analysis_and_walking_find_the_same_shares),
        cmocka_unit_test(words_that_were_analysed_otherwise_fail_the_proof),
        cmocka_unit_test(deletions_open_only_beside_their_own_segment),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
