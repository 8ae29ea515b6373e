/* Flips bytes of a segment and of its deletions, and then does all that can be done with them. */
#include "core/base/bits.h"
#include "core/segment/word_counts.h"
#include "tests/unit/segment/random_documents.h"

static const codec_set_t NO_CODECS;

typedef struct {
    fixture_file_t segment;
    fixture_file_t deletions;
    fixture_file_t sink; /* takes what merging and deleting write */
    const char *scratch;
    document_reader_t *reader;
} subject_t;

static subject_t make_subject(uint32_t count) {
    const schema_t *schema = random_documents_schema();
    random_t random = test_random(count);
    subject_t subject = {fixture_file_new(), fixture_file_new(), fixture_file_new(), test_folder(),
                         document_reader_new()};
    assert_ok(segment_build(subject.segment.writer, random_documents(&random, count, 30), count,
                            schema, &NO_CODECS, &err));
    fixture_file_finish(&subject.segment);
    segment_t *segment;
    assert_ok(segment_open(&segment, subject.segment.fd, "segment", subject.segment.stamp, &err));
    assert_ok(fixture_write_deletions(subject.deletions.writer, &(view_t){.segment = segment},
                                      (uint32_t[]){1, 3}, 2, schema, &err));
    fixture_file_finish(&subject.deletions);
    segment_destroy(&segment);
    return subject;
}

static void close_subject(subject_t *subject) {
    fixture_file_close(&subject->segment);
    fixture_file_close(&subject->deletions);
    fixture_file_close(&subject->sink);
    document_reader_destroy(&subject->reader);
}

/* Each use appends its answer. */
typedef status_t use_fn(subject_t *subject, const view_t *view, buffer_t *answer, failure_t *err);

static status_t fetch(subject_t *subject, const view_t *view, buffer_t *answer, failure_t *err) {
    arena_t arena = {0};
    status_t status = STATUS_OK;
    uint32_t rows = segment_rows(view->segment);
    for (uint32_t row = 0; !status && row < rows; row += 1 + rows / 10) {
        slice_t id = segment_id(view->segment, row);
        uint32_t found;
        buffer_printf(answer, "%.*s %d", SLICE_ARGS(id), view_find(view, id, &found));
        value_t document;
        status =
            segment_document(view->segment, row, true, subject->reader, &document, &arena, err);
        if (!status) {
            json_append(answer, &document);
        }
    }
    arena_free(&arena);
    return status ? status : view_check(view, err);
}

static status_t stats(subject_t *subject, const view_t *view, buffer_t *answer, failure_t *err) {
    (void)subject;
    const term_t terms[] = {{.field = SLICE("body"), .word = SLICE("")},
                            {.field = SLICE("body"), .word = SLICE("w0")},
                            {.field = SLICE("body"), .word = SLICE("w7")},
                            {.field = SLICE("title"), .word = SLICE("")},
                            {.field = SLICE("title"), .word = SLICE("w1")},
                            {.field = SLICE("title"), .word = SLICE("w20")}};
    term_stats_t term_stats[COUNT_OF(terms)] = {0};
    view_add_term_stats(view, terms, COUNT_OF(terms), term_stats);
    buffer_append(answer, term_stats, sizeof term_stats);
    return view_check(view, err);
}

static status_t analyse(subject_t *subject, const view_t *view, buffer_t *answer, failure_t *err) {
    (void)subject;
    const field_t *field = schema_field(random_documents_schema(), SLICE("body"));
    text_index_t index = text_index_open(segment_file(view->segment), field->name);
    word_counts_t shares = {0};
    word_counts_by_analysis(
        &(word_counts_query_t){view->segment, field, &index, (uint32_t[]){0, 2}, 2, false},
        &shares);
    buffer_append(answer, shares.items, shares.count * sizeof *shares.items);
    free(shares.items);
    return view_check(view, err);
}

static status_t append_stamp(file_writer_t **writer, status_t status, buffer_t *answer,
                             failure_t *err) {
    stamp_t stamp = {0};
    status = status ? status : file_writer_finish(*writer, &stamp, err);
    buffer_append(answer, &stamp, sizeof stamp);
    file_writer_destroy(writer);
    return status;
}

static status_t delete_first(subject_t *subject, const view_t *view, buffer_t *answer,
                             failure_t *err) {
    const uint64_t *live = view_live(view);
    uint32_t rows = segment_rows(view->segment);
    uint32_t row = live ? (uint32_t)bitset_next(live, 0, rows) : 0;
    file_writer_t *writer = file_writer_new(subject->sink.fd, subject->scratch);
    status_t status =
        fixture_write_deletions(writer, view, &row, row < rows, random_documents_schema(), err);
    return append_stamp(&writer, status, answer, err);
}

static status_t merge(subject_t *subject, const view_t *view, buffer_t *answer, failure_t *err) {
    file_writer_t *writer = file_writer_new(subject->sink.fd, subject->scratch);
    uint32_t rows;
    status_t status = segment_merge(writer, view, 1, 0, UINT64_MAX, random_documents_schema(),
                                    &NO_CODECS, &rows, err);
    return append_stamp(&writer, status, answer, err);
}

/* Opens the files afresh, so that no use relies on the damage that another has met. */
static status_t try_use(subject_t *subject, use_fn *use, buffer_t *answer) {
    segment_t *segment = NULL;
    deletions_t *deletions = NULL;
    file_t *opened = NULL;
    failure_t err = {0};
    status_t status =
        segment_open(&segment, subject->segment.fd, "segment", subject->segment.stamp, &err);
    if (!status) {
        status = fixture_open_deletions(&deletions, &opened, segment, &subject->deletions, &err);
    }
    if (!status) {
        status = use(subject, &(view_t){segment, deletions, &NO_CODECS}, answer, &err);
    }
    deletions_destroy(&deletions);
    file_destroy(&opened);
    segment_destroy(&segment);
    return status;
}

/* A crafted file may well give another answer, or claim another format. */
static void flip_bytes(subject_t *subject, const fixture_file_t *file, use_fn *use, uint32_t stride,
                       bool crafted) {
    random_t random = test_random(stride);
    buffer_t right = {0};
    buffer_t answer = {0};
    assert_int_equal(try_use(subject, use, &right), STATUS_OK);
    for (uint64_t at = 0; at < file->stamp.size; at += 1 + random_below(&random, stride)) {
        uint8_t mask = (uint8_t)(1 << random_below(&random, 8));
        fixture_file_flip(file, at, mask, crafted);
        answer.size = 0;
        status_t status = try_use(subject, use, &answer);
        bool same = status == STATUS_OK && slice_equal(buffer_slice(&answer), buffer_slice(&right));
        bool excused = crafted && (status == STATUS_OK || status == STATUS_MISMATCH);
        require(status == STATUS_CORRUPT || same || excused, "byte %zu gives %s", (size_t)at,
                status_name(status));
        fixture_file_flip(file, at, mask, crafted);
    }
    buffer_free(&right);
    buffer_free(&answer);
}

static void flip_for_each_use(uint32_t rows, uint32_t stride, bool crafted) {
    use_fn *const uses[] = {fetch, stats, analyse, delete_first, merge};
    subject_t subject = make_subject(rows);
    for (size_t i = 0; i < COUNT_OF(uses); i++) {
        flip_bytes(&subject, &subject.segment, uses[i], stride, crafted);
        flip_bytes(&subject, &subject.deletions, uses[i], stride, crafted);
    }
    close_subject(&subject);
}

static void any_flipped_byte_is_corrupt_or_harmless(void **state) {
    (void)state;
    flip_for_each_use(6, 1, false);
}

/* Here damage lies in chunks that opening does not read. */
static void so_it_is_in_a_segment_of_many_chunks(void **state) {
    (void)state;
    flip_for_each_use(600, 2000, false);
}

static void crafted_files_crash_nothing(void **state) {
    (void)state;
    flip_for_each_use(6, 1, true);
    flip_for_each_use(600, 1000, true);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_flipped_byte_is_corrupt_or_harmless),
        cmocka_unit_test(so_it_is_in_a_segment_of_many_chunks),
        cmocka_unit_test(crafted_files_crash_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
