/* Searches segments whose postings were changed and given valid checksums, as a crafted file's are.
 * The sanitizers find any read outside the file. */
#include <math.h>

#include "core/segment/postings/text_format.h"
#include "core/segment/postings/wide_prefixes.h"
#include "tests/fixture/keywords.h"
#include "tests/unit/search/keyword_harness.h"

/* Enough that a word can have three blocks and still no bitmap. */
enum { ROWS = 9000 };

static const codec_set_t NO_CODECS;

typedef struct {
    const schema_t *schema;
    view_t sound;
    fixture_file_t file; /* with the same bytes */
} damage_subject_t;

#define PLAIN "{'fields': {'t': {'type': 'text'}}}"
#define TITLED "{'title': 't', 'fields': {'t': {'type': 'text'}}}"

static damage_subject_t subject_of(const char *schema, const char *(*text_of)(uint32_t row)) {
    damage_subject_t subject = {fixture_schema(schema), .file = fixture_file_new()};
    document_t *documents = arena_array(test_arena(), document_t, ROWS);
    for (uint32_t row = 0; row < ROWS; row++) {
        value_t object = value_object();
        value_add(&object, "t", value_text(slice_of(text_of(row))), test_arena());
        documents[row] =
            fixture_document(subject.schema, arena_printf(test_arena(), "%04u", row).data, object);
    }
    subject.sound = fixture_view(subject.schema, documents, ROWS, NULL);
    assert_ok(
        segment_build(subject.file.writer, documents, ROWS, subject.schema, &NO_CODECS, &err));
    fixture_file_finish(&subject.file);
    return subject;
}

static keyword_plan_t plan_of(const damage_subject_t *subject, const char *query) {
    keyword_plan_t plan;
    keyword_request_t request = {.query = slice_of(query)};
    assert_ok(keyword_compile(&plan, &request, subject->schema, &err));
    keyword_weigh(&plan, &subject->sound);
    return plan;
}

typedef struct {
    collector_t collector;
    bool offered[ROWS];
    bool has_repeats;
} row_checker_t;

static void offer(collector_t *collector, const span_t *span, uint32_t row, float score,
                  uint64_t detail) {
    (void)score, (void)detail;
    row_checker_t *checker = (row_checker_t *)collector;
    assert_in_range(row, span->first_row, span->end_row - 1);
    checker->has_repeats |= checker->offered[row];
    checker->offered[row] = true;
}

static void offer_rows(collector_t *collector, const span_t *span, uint32_t first_row,
                       const uint64_t *bits, size_t words) {
    for (uint32_t bit = 0; bit < 64 * words; bit++) {
        if (bitset_test(bits, bit)) {
            offer(collector, span, first_row + bit, 0, 0);
        }
    }
}

/* Without a cutoff, it asks for the matches in bulk. Returns whether damage was reported. */
static bool search(const damage_subject_t *subject, const keyword_plan_t *plan, float cutoff) {
    segment_t *segment;
    assert_ok(segment_open(&segment, subject->file.fd, "crafted", subject->file.stamp, &err));
    span_t span = {{segment, .codecs = &NO_CODECS}, 3, ROWS - 3, .mask = NULL};
    row_checker_t checker = {.collector = {cutoff, collector_plain_cutoff, offer,
                                           .offer_rows = cutoff > 0 ? NULL : offer_rows}};
    scan_t *scan;
    assert_ok(keyword_scan_new(&scan, plan, true, &span, 1, &checker.collector, &err));
    while (scan->step(scan)) {
    }
    scan->destroy(scan);
    arena_t arena = {0};
    keyword_explain(plan, &span.view, 35 * 40, &arena);
    view_add_term_stats(&span.view, plan->terms, plan->terms_count,
                        arena_array(&arena, term_stats_t, plan->terms_count));
    arena_free(&arena);
    failure_t damage;
    bool is_reported = view_check(&span.view, &damage) != STATUS_OK;
    assert_true(is_reported || !checker.has_repeats);
    segment_destroy(&segment);
    return is_reported;
}

static const char *lists_of_every_kind(uint32_t row) {
    return arena_printf(test_arena(), "x %s %s %s %s %s", row % 3 ? "b c b" : "",
                        row % 7 ? "" : "d b", row % 35 ? "" : "m n m", row % 200 ? "" : "s b",
                        row % 1999 ? "" : "r")
        .data;
}

static void crafted_postings_offer_no_row_twice_or_outside_the_span(void **state) {
    (void)state;
    damage_subject_t subject = subject_of(PLAIN, lists_of_every_kind);
    keyword_plan_t plans[] = {plan_of(&subject, "b c d m n r s"), plan_of(&subject, "+m +b n"),
                              plan_of(&subject, "\"d b\" \"m n\"~2 -s"), plan_of(&subject, "m n"),
                              plan_of(&subject, "b* r* d-b*")};
    text_index_t index = text_index_open(segment_file(subject.sound.segment), SLICE("t"));
    random_t random = test_random(0);
    size_t reported = 0;
    for (uint32_t round = 0; round < 1000; round++) {
        section_t section = round % 8 ? index.postings.lists : index.words.section;
        uint64_t offsets[4];
        uint8_t masks[COUNT_OF(offsets)];
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            offsets[i] = section.offset + random_below(&random, (uint32_t)section.size);
            masks[i] = (uint8_t)random_next(&random);
            fixture_file_flip(&subject.file, offsets[i], masks[i], true);
        }
        reported += search(&subject, &plans[random_below(&random, COUNT_OF(plans))],
                           (float[]){-INFINITY, 0.5F, 2, 4}[random_below(&random, 4)]);
        for (size_t i = 0; i < COUNT_OF(offsets); i++) {
            fixture_file_flip(&subject.file, offsets[i], masks[i], true);
        }
    }
    assert_true(reported > 10);
    fixture_file_close(&subject.file);
}

/* Three blocks of "b", of which the first and the last have a row that scores well. */
static const char *three_blocks(uint32_t row) {
    return row == 50 || row == 258 ? "b b b b b b b b b" : row < 260 ? "b y y y y y y y y" : "x";
}

static void a_skip_table_that_goes_back_is_damage(void **state) {
    (void)state;
    damage_subject_t subject = subject_of(PLAIN, three_blocks);
    text_index_t index = text_index_open(segment_file(subject.sound.segment), SLICE("t"));
    dictionary_cursor_t word = dictionary_seek(&index.words, SLICE("b"));
    postings_t postings;
    text_index_postings(&index, &word, &postings);
    uint64_t second_last_row = (uint64_t)(postings.last_rows + 4 - index.lengths.mapping);
    keyword_plan_t plan = plan_of(&subject, "b");
    assert_false(search(&subject, &plan, 1.5F));
    fixture_file_flip(&subject.file, second_last_row, 255 ^ 10, true);
    assert_true(search(&subject, &plan, 1.5F));
    fixture_file_close(&subject.file);
}

/* Stored prefixes. */

/* Most rows have a word of their own that starts with "ab". */
static const char *words_of_one_start(uint32_t row) {
    return arena_printf(test_arena(), "%s%c%c%c %s", row % 5 ? "ab" : "", 'a' + row % 26,
                        'a' + row / 26 % 26, 'a' + row / 676, row % 3 ? "x" : "about about")
        .data;
}

static term_t *prefix_of(const keyword_plan_t *plan) {
    term_t *term = plan->terms;
    while (!term->prefix) {
        term++;
    }
    return term;
}

static keyword_plan_t plan_of_names(const damage_subject_t *subject) {
    keyword_plan_t plan = plan_of(subject, "a*");
    prefix_of(&plan)->word = arena_printf(test_arena(), "%cab", TERM_NAME);
    for (size_t i = 0; i < plan.clauses_count; i++) {
        plan.clauses[i].by_share = plan.clauses[i].prefix;
    }
    keyword_weigh(&plan, &subject->sound);
    return plan;
}

static wide_prefix_t stored_prefix_of(const damage_subject_t *subject, const keyword_plan_t *plan) {
    text_index_t index = text_index_open(segment_file(subject->sound.segment), SLICE("t"));
    wide_prefix_t wide;
    assert_true(wide_prefix_find(&wide, &index, SLICE("t"), prefix_of(plan)->word));
    return wide;
}

static void stored_prefixes_survive_crafting_and_report_rot(void **state) {
    (void)state;
    damage_subject_t subject = subject_of(TITLED, words_of_one_start);
    keyword_plan_t plans[] = {plan_of(&subject, "a*"), plan_of(&subject, "+ab* x"),
                              plan_of_names(&subject)};
    const file_t *file = segment_file(subject.sound.segment);
    section_t heads = file_section(file, "prefixes", SLICE("t"));
    section_t lengths = text_index_open(file, SLICE("t")).lengths;
    random_t random = test_random(1);
    size_t reported = 0;
    for (uint32_t round = 0; round < 300; round++) {
        const keyword_plan_t *plan = &plans[round % COUNT_OF(plans)];
        wide_prefix_t wide = stored_prefix_of(&subject, plan);
        uint64_t byte = wide.section.offset + wide.offset + 3 + random_below(&random, ROWS - 6);
        /* The head of the lengths has the number of rows, which places each prefix's bytes. */
        uint64_t head = round % 4 ? heads.offset + random_below(&random, (uint32_t)heads.size)
                                  : lengths.offset + random_below(&random, sizeof(lengths_head_t));
        uint8_t mask = (uint8_t)(1 + random_below(&random, UINT8_MAX));
        float cutoff = (float[]){-INFINITY, 0.01F, 0.2F}[random_below(&random, 3)];
        fixture_file_flip(&subject.file, byte, mask, true);
        fixture_file_flip(&subject.file, head, mask, true);
        reported += search(&subject, plan, cutoff);
        fixture_file_flip(&subject.file, head, mask, true);
        fixture_file_flip(&subject.file, byte, mask, true);
        if (round < 10) {
            assert_false(search(&subject, plan, cutoff));
            fixture_file_flip(&subject.file, byte, mask, false);
            assert_true(search(&subject, plan, cutoff));
            fixture_file_flip(&subject.file, byte, mask, false);
        }
    }
    assert_true(reported > 10);
    fixture_file_close(&subject.file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(crafted_postings_offer_no_row_twice_or_outside_the_span),
        cmocka_unit_test(a_skip_table_that_goes_back_is_damage),
        cmocka_unit_test(stored_prefixes_survive_crafting_and_report_rot),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
