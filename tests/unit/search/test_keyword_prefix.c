/* The prefix scorer against counts from the documents' words, with and without pruning. */
#include "core/search/keyword/leaf.h"
#include "core/segment/postings/wide_prefixes.h"
#include "tests/unit/search/keyword_harness.h"

enum { LONGEST = 8, WORD_BYTES = 6 };

typedef struct {
    uint32_t count;
    char words[LONGEST][WORD_BYTES];
} row_words_t;

typedef struct {
    uint32_t rows;
    row_words_t *texts;
    view_t view;
} corpus_t;

static const schema_t *schema(void) {
    return fixture_schema("{'fields': {'body': {'type': 'text', 'analyzer': 'standard'}}}");
}

static view_t view_of(const slice_t *texts, uint32_t rows) {
    const schema_t *fields = schema();
    document_t *documents = arena_array(test_arena(), document_t, rows);
    for (uint32_t row = 0; row < rows; row++) {
        value_t object = value_object();
        value_add(&object, "body", value_text(texts[row]), test_arena());
        documents[row] =
            fixture_document(fields, arena_printf(test_arena(), "%06u", row).data, object);
    }
    return fixture_view(fields, documents, rows, NULL);
}

/* Short words are in most rows, and long ones in few. */
static void random_word(random_t *random, char word[WORD_BYTES]) {
    memset(word, 0, WORD_BYTES);
    for (uint32_t i = 1 + random_below(random, WORD_BYTES - 1); i--;) {
        word[i] = "aaabbcd"[random_below(random, 7)];
    }
}

static corpus_t random_corpus(random_t *random, uint32_t rows) {
    corpus_t corpus = {rows, .texts = arena_array(test_arena(), row_words_t, rows)};
    slice_t *texts = arena_array(test_arena(), slice_t, rows);
    for (uint32_t row = 0; row < rows; row++) {
        row_words_t *text = &corpus.texts[row];
        text->count = random_below(random, LONGEST + 1);
        texts[row] = SLICE("");
        for (size_t i = 0; i < text->count; i++) {
            random_word(random, text->words[i]);
            texts[row] = arena_printf(test_arena(), "%s %s", texts[row].data, text->words[i]);
        }
    }
    corpus.view = view_of(texts, rows);
    return corpus;
}

static keyword_plan_t plan_of(const char *query, const view_t *view) {
    keyword_plan_t plan;
    assert_ok(
        keyword_compile(&plan, &(keyword_request_t){.query = slice_of(query)}, schema(), &err));
    keyword_weigh(&plan, view);
    return plan;
}

/* How often the text has `word`; just after `before`, unless that is empty. */
static uint32_t occurrences(const row_words_t *text, uint32_t end, slice_t before,
                            const char *word) {
    uint32_t count = 0;
    for (size_t i = before.size > 0; i < end; i++) {
        count +=
            !strcmp(text->words[i], word) && (!before.size || slice_is(before, text->words[i - 1]));
    }
    return count;
}

static void check_df(const corpus_t *corpus, const keyword_plan_t *plan, uint32_t term) {
    uint64_t sum = 0;
    uint64_t documents = 0;
    for (const row_words_t *text = corpus->texts; text < corpus->texts + corpus->rows; text++) {
        documents += text->count > 0;
        for (uint32_t i = 0; i < text->count; i++) {
            sum += slice_starts_with(slice_of(text->words[i]), plan->terms[term].word) &&
                   !occurrences(text, i, SLICE(""), text->words[i]);
        }
    }
    assert_int_equal(plan->documents[term], MINIMUM(sum, documents));
}

/* Negative if the leaf does not match. */
static double expected_value(const keyword_plan_t *plan, const clause_t *leaf,
                             const row_words_t *text) {
    slice_t prefix = plan->terms[leaf->words[leaf->words_count - 1]].word;
    slice_t before = leaf->words_count > 1 ? plan->terms[leaf->words[0]].word : SLICE("");
    size_t best = 0;
    for (size_t i = 0; i < text->count; i++) {
        const char *word = text->words[i];
        if (slice_starts_with(slice_of(word), prefix)) {
            size_t own = leaf->by_share ? 255 * prefix.size / strlen(word)
                                        : occurrences(text, text->count, before, word);
            best = MAXIMUM(best, own);
        }
    }
    return !best            ? -1
           : leaf->by_share ? leaf->weight * ((double)best / 255)
                            : keyword_contribution(leaf, (double)best, text->count);
}

static keyword_plan_t random_plan(const corpus_t *corpus, random_t *random) {
    slice_t query = SLICE("");
    for (uint32_t left = 1 + random_below(random, 3); left; left--) {
        char before[WORD_BYTES];
        char prefix[WORD_BYTES];
        random_word(random, before);
        random_word(random, prefix);
        bool is_phrase = random_below(random, 3) == 0;
        query = arena_printf(test_arena(), "%s %s%.*s%s%.*s*", query.data,
                             random_below(random, 5) ? "" : "+", 2 * is_phrase, before,
                             is_phrase ? "-" : "", is_phrase ? 2 : WORD_BYTES, prefix);
    }
    keyword_plan_t plan = plan_of(query.data, &corpus->view);
    for (clause_t *leaf = plan.clauses + 1; leaf < plan.clauses + plan.clauses_count; leaf++) {
        leaf->by_share = leaf->words_count == 1 && random_below(random, 3) == 0;
        check_df(corpus, &plan, leaf->words[leaf->words_count - 1]);
    }
    return plan;
}

static float expected_score(const keyword_plan_t *plan, const row_words_t *text) {
    double sum = 0;
    bool matches = false;
    for (const clause_t *leaf = plan->clauses + 1; leaf < plan->clauses + plan->clauses_count;
         leaf++) {
        double value = expected_value(plan, leaf, text);
        if (value < 0 && leaf->occur == OCCUR_MUST) {
            return -1;
        }
        matches |= value >= 0;
        sum += MAXIMUM(value, 0);
    }
    return matches ? (float)sum : -1;
}

/* `scores` has one for each row, which is negative if it does not match. */
static void check_scores(const view_t *view, const keyword_plan_t *plan, float *scores,
                         random_t *random) {
    uint32_t rows = segment_rows(view->segment);
    uint32_t cut = random_below(random, rows);
    span_t spans[] = {{*view, .first_row = cut, .end_row = rows}, {*view, .end_row = cut}};
    keyword_top_t expected = keyword_top(1 + random_below(random, 20));
    for (uint32_t row = 0; row < rows; row++) {
        if (scores[row] >= 0) {
            expected.collector.offer(&expected.collector, &spans[row < cut], row, scores[row], 0);
        }
    }
    for (int prune = 0; prune < 2; prune++) {
        keyword_top_t top = keyword_top(expected.k);
        top.scores = scores;
        keyword_run(plan, prune, spans, COUNT_OF(spans), &top.collector);
        assert_int_equal(top.count, expected.count);
        assert_memory_equal(top.hits, expected.hits, top.count * sizeof *top.hits);
        free(top.hits);
    }
    keyword_matches_t all = keyword_matches(rows);
    keyword_run(plan, true, spans, COUNT_OF(spans), &all.collector);
    keyword_matches_check(&all, scores);
    free(expected.hits);
}

static void check_plan(const corpus_t *corpus, const keyword_plan_t *plan, random_t *random) {
    float *scores = zalloc_array(corpus->rows, sizeof *scores);
    for (uint32_t row = 0; row < corpus->rows; row++) {
        scores[row] = expected_score(plan, &corpus->texts[row]);
    }
    check_scores(&corpus->view, plan, scores, random);
    free(scores);
}

static void random_prefixes_score_as_they_are_defined(void **state) {
    (void)state;
    random_t random = test_random(1);
    for (uint32_t rows = 1; rows < 5000; rows *= 60) {
        corpus_t corpus = random_corpus(&random, rows);
        for (int round = 0; round < 40; round++) {
            keyword_plan_t plan = random_plan(&corpus, &random);
            check_plan(&corpus, &plan, &random);
        }
    }
}

static void many_words_are_read_in_slices_and_few_rows_are_scored(void **state) {
    (void)state;
    enum { ROWS = 5000 };
    slice_t *texts = arena_array(test_arena(), slice_t, ROWS);
    for (uint32_t row = 0; row < ROWS; row++) {
        texts[row] = arena_printf(test_arena(), "s%c%c%c%s", 'a' + row % 26, 'a' + row / 26 % 26,
                                  'a' + row / 676, row % 100 ? " and more" : "");
    }
    span_t span = {view_of(texts, ROWS), .end_row = ROWS};
    keyword_plan_t plan = plan_of("s*", &span.view);
    assert_int_equal(plan.documents[plan.clauses[1].words[0]], ROWS);
    assert_false(view_add_some_term_stats(&span.view, plan.terms, plan.terms_count,
                                          (term_stats_t[2]){0}, &(term_progress_t){0}));
    score_tree_t tree = keyword_plan_tree(&plan, test_arena());
    scorer_t *scorer = tree.nodes[1].scorer;
    assert_false(scorer->kind->open(scorer, &span, &(double){0}));

    keyword_top_t top = keyword_top(10);
    keyword_run(&plan, true, &span, 1, &top.collector);
    assert_int_equal(top.hits[9].row, 900);
    assert_in_range(span.work.scored, 10, ROWS / 4);
    free(top.hits);
}

static void a_count_stops_at_255(void **state) {
    (void)state;
    buffer_t text = {0};
    for (int i = 0; i < 300; i++) {
        buffer_printf(&text, "ab ");
    }
    view_t view = view_of((slice_t[]){buffer_slice(&text)}, 1);
    buffer_free(&text);
    keyword_plan_t plan = plan_of("a*", &view);
    keyword_top_t top = keyword_top(1);
    keyword_run(&plan, true, &(span_t){view, .end_row = 1}, 1, &top.collector);
    assert_true(top.hits[0].score == (float)keyword_contribution(&plan.clauses[1], 255, 300));
    free(top.hits);
}

/* Wide prefixes. */

static const schema_t *titled_schema(void) {
    return fixture_schema("{'title': 'body', 'fields': {'body': {'type': 'text'}}}");
}

/* Titles of two words, of which most start with "a", and some are the same. */
static view_t random_titles(random_t *random, uint32_t first_id, uint32_t rows) {
    const schema_t *fields = titled_schema();
    document_t *documents = arena_array(test_arena(), document_t, rows);
    for (uint32_t row = 0; row < rows; row++) {
        slice_t words[2];
        for (size_t i = 0; i < 2; i++) {
            char word[8] = {"aaab"[random_below(random, 4)], "aab"[random_below(random, 3)]};
            for (uint32_t at = 3 + random_below(random, 4); at > 1; at--) {
                word[at] = (char)('a' + random_below(random, 26));
            }
            words[i] = arena_copy(test_arena(), slice_of(word));
        }
        value_t object = value_object();
        slice_t text = arena_printf(test_arena(), "%s %s", words[0].data,
                                    words[random_below(random, 20) > 0].data);
        value_add(&object, "body", value_text(text), test_arena());
        documents[row] = fixture_document(
            fields, arena_printf(test_arena(), "%06u", first_id + 2 * row).data, object);
    }
    return fixture_view(fields, documents, rows, NULL);
}

/* Compares a leaf with the postings of its terms. Returns whether the segment stores its prefix. */
static bool check_title_prefix(const view_t *view, slice_t prefix, random_t *random) {
    keyword_plan_t plan = plan_of("a*", view);
    clause_t *leaf = &plan.clauses[1];
    plan.terms[leaf->words[0]].word = prefix;
    leaf->by_share = prefix.data[0] == TERM_NAME;
    keyword_weigh(&plan, view);

    uint32_t rows = segment_rows(view->segment);
    text_index_t index = text_index_open(segment_file(view->segment), SLICE("body"));
    uint32_t *bytes = arena_array(test_arena(), uint32_t, rows);
    uint64_t documents = 0;
    dictionary_cursor_t term = dictionary_seek(&index.words, prefix);
    for (uint64_t end = dictionary_prefix_end(&term, prefix); term.ordinal < end;
         dictionary_next(&term)) {
        postings_t postings;
        text_index_postings(&index, &term, &postings);
        uint32_t share = (uint32_t)(255 * prefix.size / (term.head.size + term.tail.size));
        for (uint32_t row = postings.row; row != ROW_NONE; row = postings_next(&postings)) {
            bytes[row] = MAXIMUM(bytes[row], leaf->by_share ? share : postings_count(&postings));
            documents++;
        }
    }
    term_stats_t stats = {0};
    view_add_term_stats(view, &plan.terms[leaf->words[0]], 1, &stats);
    assert_int_equal(stats.documents, documents);

    float *scores = arena_array(test_arena(), float, rows);
    for (uint32_t row = 0; row < rows; row++) {
        double value = leaf->by_share
                           ? keyword_share_contribution(leaf, bytes[row])
                           : keyword_contribution(leaf, bytes[row], text_index_length(&index, row));
        scores[row] = bytes[row] ? (float)value : -1;
    }
    check_scores(view, &plan, scores, random);
    return wide_prefix_find(&(wide_prefix_t){0}, &index, SLICE("body"), prefix);
}

static void wide_prefixes_are_stored_as_their_postings_give_them(void **state) {
    (void)state;
    random_t random = test_random(2);
    view_t views[] = {random_titles(&random, 0, 2500), random_titles(&random, 1, 500), {0}};
    view_t thinned[] = {fixture_delete(views[0], titled_schema(), (uint32_t[]){0, 7, 2499}, 3),
                        views[1]};
    views[2] = fixture_merge(thinned, COUNT_OF(thinned), titled_schema(), NULL);
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        for (int marker = TERM_WRITTEN; marker <= TERM_NAME; marker++) {
            static const char *const starts[] = {"a", "aa", "aab", "bb"};
            for (size_t at = 0; at < COUNT_OF(starts); at++) {
                slice_t prefix = arena_printf(test_arena(), "%c%s", marker, starts[at]);
                assert_int_equal(check_title_prefix(&views[i], prefix, &random), i != 1 && at < 2);
            }
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_prefixes_score_as_they_are_defined),
        cmocka_unit_test(many_words_are_read_in_slices_and_few_rows_are_scored),
        cmocka_unit_test(a_count_stops_at_255),
        cmocka_unit_test(wide_prefixes_are_stored_as_their_postings_give_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
