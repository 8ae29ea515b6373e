/* The slow scan is checked against the formula, worked from the documents' words, and the fast scan
 * against the slow one, to the bit. */
#include <math.h>

#include "core/base/bits.h"
#include "tests/unit/search/keyword_harness.h"

enum { FIELDS = 2, WORDS = 24, LONGEST = 12, LONGEST_PHRASE = 3 };

typedef struct {
    uint8_t length;
    uint8_t words[LONGEST];
} words_t;

typedef struct {
    uint32_t rows;
    words_t (*texts)[FIELDS];
    view_t view;
    double documents[FIELDS];
    double lengths[FIELDS];
    double with_word[FIELDS][WORDS];
} corpus_t;

static const char *const field_names[FIELDS] = {"body", "title"};

/* Each word is two thirds as common as the one before. */
static uint8_t random_word(random_t *random) {
    uint8_t word = 0;
    while (word < WORDS - 1 && random_below(random, 3)) {
        word++;
    }
    return word;
}

static slice_t add_text(corpus_t *corpus, size_t field, const words_t *text) {
    char letters[2 * LONGEST];
    memset(letters, ' ', sizeof letters);
    for (size_t i = 0; i < text->length; i++) {
        letters[2 * i] = (char)('a' + text->words[i]);
        corpus->with_word[field][text->words[i]] += !memchr(text->words, text->words[i], i);
    }
    corpus->documents[field] += text->length > 0;
    corpus->lengths[field] += text->length;
    return arena_copy(test_arena(), (slice_t){letters, sizeof letters});
}

/* Texts are short, so that many rows tie and bounds are met exactly. They come in runs of one
 * greatest length, so that windows differ in their bounds. */
static corpus_t random_corpus(random_t *random, uint32_t rows) {
    const schema_t *schema = fixture_schema("{'fields': {'body': {'type': 'text'},"
                                            "'title': {'type': 'text', 'analyzer': 'standard'}}}");
    corpus_t corpus = {rows, .texts = arena_alloc(test_arena(), rows, sizeof *corpus.texts)};
    document_t *documents = arena_array(test_arena(), document_t, rows);
    uint32_t longest = LONGEST;
    for (uint32_t row = 0; row < rows; row++) {
        longest = random_below(random, 300) ? longest : 1 + random_below(random, LONGEST);
        value_t object = value_object();
        for (size_t field = 0; field < FIELDS; field++) {
            words_t *text = &corpus.texts[row][field];
            text->length = (uint8_t)random_below(random, (field ? 2 : longest) + 1);
            for (size_t i = 0; i < text->length; i++) {
                text->words[i] = random_word(random);
            }
            value_add(&object, field_names[field], value_text(add_text(&corpus, field, text)),
                      test_arena());
        }
        const char *id = arena_printf(test_arena(), "%06u", row).data;
        documents[row] = fixture_document(schema, id, object);
    }
    corpus.view = fixture_view(schema, documents, rows, NULL);
    return corpus;
}

static uint32_t term_of(keyword_plan_t *plan, size_t field, slice_t word) {
    term_t term = {.field = slice_of(field_names[field]), .word = word};
    for (uint32_t i = 0; i < plan->terms_count; i++) {
        if (slice_equal(plan->terms[i].field, term.field) &&
            slice_equal(plan->terms[i].word, word)) {
            return i;
        }
    }
    arena_push(test_arena(), plan->terms, plan->terms_count, term);
    arena_push(test_arena(), plan->documents, plan->documents_count, 0);
    arena_push(test_arena(), plan->lengths, plan->lengths_count, 0);
    return (uint32_t)plan->terms_count - 1;
}

static void add_leaf(keyword_plan_t *plan, clause_t leaf, random_t *random) {
    size_t field = random_below(random, 4) == 0;
    leaf.totals = term_of(plan, field, (slice_t){0});
    leaf.boost = (double[]){1, 1, 1, 1, 0.1, 2, 1e6, 0}[random_below(random, 8)];
    leaf.slop = random_below(random, 2) * random_below(random, 5);
    uint32_t count = random_below(random, 4) ? 1 : 2 + random_below(random, LONGEST_PHRASE - 1);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t word = count > 1 || random_below(random, 3) ? random_word(random)
                                                             : random_below(random, WORDS);
        arena_push(test_arena(), leaf.words, leaf.words_count,
                   term_of(plan, field, arena_printf(test_arena(), "%c", 'a' + word)));
    }
    arena_push(test_arena(), plan->clauses, plan->clauses_count, leaf);
}

static void add_group(keyword_plan_t *plan, clause_t group, unsigned depth, random_t *random) {
    size_t index = plan->clauses_count;
    group.optional = random_below(random, 8) == 0;
    arena_push(test_arena(), plan->clauses, plan->clauses_count, group);
    uint32_t kinds = 1 + random_below(random, OCCUR_COUNT);
    for (uint32_t left = 1 + random_below(random, kinds == 1 ? 6 : 3); left; left--) {
        clause_t child = {.occur = random_below(random, kinds)};
        if (depth && random_below(random, 4) == 0) {
            add_group(plan, child, depth - 1, random);
        } else {
            add_leaf(plan, child, random);
        }
    }
    plan->clauses[index].descendants = (uint32_t)(plan->clauses_count - index - 1);
}

/* Tries every choice of places from `from` on, in order, for the words from `next` on. */
static bool place(const words_t *text, const words_t *phrase, uint32_t slop, const int *from,
                  int *places, int next) {
    if (next == MINIMUM(phrase->length, LONGEST_PHRASE)) {
        return true;
    }
    for (int at = from[next]; at < text->length; at++) {
        bool fits = text->words[at] == phrase->words[next];
        for (int i = 0; i < next; i++) {
            fits &= abs((at - next) - (places[i] - i)) <= (int)slop && at != places[i];
        }
        places[next] = at;
        if (fits && place(text, phrase, slop, from, places, next + 1)) {
            return true;
        }
    }
    return false;
}

static double expected_leaf(const corpus_t *corpus, const keyword_plan_t *plan,
                            const clause_t *leaf, uint32_t row) {
    size_t field = slice_is(plan->terms[leaf->totals].field, field_names[1]);
    const words_t *text = &corpus->texts[row][field];
    words_t phrase = {.length = (uint8_t)leaf->words_count};
    double idf = 0;
    for (size_t i = 0; i < phrase.length; i++) {
        phrase.words[i] = (uint8_t)(plan->terms[leaf->words[i]].word.data[0] - 'a');
        double df = corpus->with_word[field][phrase.words[i]];
        idf += log(1 + (corpus->documents[field] - df + 0.5) / (df + 0.5));
    }
    int from[LONGEST_PHRASE] = {0};
    int places[LONGEST_PHRASE] = {0};
    double tf = 0;
    while (place(text, &phrase, leaf->slop, from, places, 0)) {
        tf++;
        for (size_t i = 0; i < LONGEST_PHRASE; i++) {
            from[i] = places[i] + 1;
        }
    }
    double relative = text->length / (corpus->lengths[field] / corpus->documents[field]);
    return tf > 0 ? leaf->boost * idf * tf * (plan->k1 + 1) /
                        (tf + plan->k1 * (1 - plan->b + plan->b * relative))
                  : -1;
}

static double expected_score(const corpus_t *corpus, const keyword_plan_t *plan, size_t index,
                             uint32_t row) {
    const clause_t *clause = &plan->clauses[index];
    if (clause->words_count) {
        return expected_leaf(corpus, plan, clause, row);
    }
    size_t children[OCCUR_COUNT] = {0};
    size_t matched[OCCUR_COUNT] = {0};
    double sum = 0;
    for (size_t i = index + 1; i <= index + clause->descendants;
         i += 1 + plan->clauses[i].descendants) {
        double score = expected_score(corpus, plan, i, row);
        children[plan->clauses[i].occur]++;
        matched[plan->clauses[i].occur] += score >= 0;
        sum += fmax(score, 0);
    }
    bool matches = matched[OCCUR_MUST] == children[OCCUR_MUST] && !matched[OCCUR_MUST_NOT] &&
                   (children[OCCUR_MUST] || clause->optional || matched[OCCUR_SHOULD]);
    return matches ? sum : -1;
}

static const uint64_t *random_mask(random_t *random, uint32_t rows) {
    if (random_below(random, 2)) {
        return NULL;
    }
    uint64_t *mask = arena_array(test_arena(), uint64_t, bitset_words(rows));
    uint32_t one_in = 2U << random_below(random, 8);
    for (uint32_t row = 0; row < rows; row++) {
        if (random_below(random, one_in) == 0) {
            bitset_set(mask, row);
        }
    }
    return mask;
}

/* The slow scan's score of each row, or -1. */
static float *slow_scores(const corpus_t *corpus, const keyword_plan_t *plan,
                          const uint64_t *mask) {
    float *scores = zalloc_array(corpus->rows, sizeof *scores);
    for (uint32_t row = 0; row < corpus->rows; row++) {
        scores[row] = -1;
    }
    /* In short spans, since the collector is slow to keep many hits in order. */
    for (uint32_t row = 0; row < corpus->rows; row += 200) {
        span_t span = {corpus->view, row, MINIMUM(row + 200, corpus->rows), .mask = mask};
        keyword_top_t all = keyword_top(200);
        keyword_run(plan, false, &span, 1, &all.collector);
        for (size_t i = 0; i < all.count; i++) {
            scores[all.hits[i].row] = all.hits[i].score;
        }
        free(all.hits);
    }
    return scores;
}

/* The later rows go first, so that ties are won as well as lost. */
static void check_fast(const corpus_t *corpus, const keyword_plan_t *plan, const uint64_t *mask,
                       const float *scores, size_t k, random_t *random) {
    span_t whole = {corpus->view, .end_row = corpus->rows};
    keyword_top_t expected = keyword_top(k);
    for (uint32_t row = 0; row < corpus->rows; row++) {
        if (scores[row] >= 0) {
            expected.collector.offer(&expected.collector, &whole, row, scores[row], 0);
        }
    }
    for (int round = 0; round < 3; round++) {
        uint32_t cut = random_below(random, 2) * random_below(random, corpus->rows);
        span_t spans[] = {{corpus->view, cut, corpus->rows, .mask = mask},
                          {corpus->view, 0, cut, .mask = mask}};
        keyword_top_t top = keyword_top(k);
        top.scores = scores;
        top.collector.score_cutoff = round == 1 ? expected.collector.score_cutoff : -INFINITY;
        top.late_score_cutoff = round == 2 ? expected.collector.score_cutoff : -INFINITY;
        keyword_run(plan, true, spans, COUNT_OF(spans), &top.collector);
        assert_int_equal(top.count, expected.count);
        assert_memory_equal(top.hits, expected.hits, top.count * sizeof *top.hits);
        free(top.hits);
    }
    free(expected.hits);
}

static void check_matches(const corpus_t *corpus, const keyword_plan_t *plan, const uint64_t *mask,
                          const float *scores, random_t *random) {
    uint32_t cut = random_below(random, corpus->rows);
    span_t spans[] = {{corpus->view, 0, cut, .mask = mask},
                      {corpus->view, cut, corpus->rows, .mask = mask}};
    keyword_matches_t all = keyword_matches(corpus->rows);
    keyword_run(plan, true, spans, COUNT_OF(spans), &all.collector);
    keyword_matches_check(&all, scores);
}

static void check_random_trees(uint32_t rows, uint32_t rounds) {
    random_t random = test_random(rows);
    corpus_t corpus = random_corpus(&random, rows);
    for (uint32_t round = 0; round < rounds; round++) {
        keyword_plan_t plan = {.k1 = (double[]){1.2, 1.2, 0, 9}[random_below(&random, 4)],
                               .b = (double[]){0.75, 0.75, 0, 1}[random_below(&random, 4)]};
        add_group(&plan, (clause_t){0}, 2, &random);
        keyword_weigh(&plan, &corpus.view);
        const uint64_t *mask = random_mask(&random, rows);
        float *scores = slow_scores(&corpus, &plan, mask);
        for (uint32_t row = 0; row < rows; row += 1 + rows / 500) {
            bool admitted = !mask || bitset_test(mask, row);
            double expected = admitted ? expected_score(&corpus, &plan, 0, row) : -1;
            require(fabs(scores[row] - expected) <= 1e-7 * fabs(expected),
                    "round %u, row %u: %g is not %g", round, row, scores[row], expected);
        }
        check_fast(&corpus, &plan, mask, scores, 1 + random_below(&random, 3), &random);
        check_fast(&corpus, &plan, mask, scores, 1 + random_below(&random, 100), &random);
        check_matches(&corpus, &plan, mask, scores, &random);
        free(scores);
    }
}

static void random_trees_score_alike_in_small_segments(void **state) {
    (void)state;
    check_random_trees(1, 50);
    check_random_trees(40, 300);
    check_random_trees(700, 300);
}

static void random_trees_score_alike_across_many_windows(void **state) {
    (void)state;
    check_random_trees(10000, 150);
}

static void rows_that_would_lose_a_tie_are_skipped(void **state) {
    (void)state;
    enum { ROWS = 5000 };
    const schema_t *schema = fixture_schema("{'fields': {'body': {'type': 'text'}}}");
    document_t *documents = arena_array(test_arena(), document_t, ROWS);
    for (uint32_t row = 0; row < ROWS; row++) {
        documents[row] = fixture_document(schema, arena_printf(test_arena(), "%04u", row).data,
                                          test_json("{'body': 'red'}"));
    }
    span_t span = {fixture_view(schema, documents, ROWS, NULL), .end_row = ROWS};
    keyword_plan_t plan;
    keyword_request_t request = {.text = SLICE("red")};
    assert_ok(keyword_compile(&plan, &request, schema, &err));
    keyword_weigh(&plan, &span.view);
    keyword_top_t top = keyword_top(10);
    keyword_run(&plan, true, &span, 1, &top.collector);
    assert_int_equal(top.hits[9].row, 9);
    assert_in_range(span.work.scored, 10, ROWS / 10);
    assert_true(span.work.bytes_read > 0);
    free(top.hits);
}

/* A step that scored many rows of such a phrase would hold up the scanner's other searches. */
static void a_long_phrase_is_scored_a_few_rows_at_a_step(void **state) {
    (void)state;
    enum { ROWS = 300, PHRASE_WORDS = 2000 };
    const schema_t *schema = fixture_schema("{'fields': {'body': {'type': 'text'}}}");
    buffer_t phrase = {0};
    for (size_t i = 0; i < PHRASE_WORDS; i++) {
        buffer_printf(&phrase, "%sb%zu%s", i ? " " : "\"", i, i + 1 < PHRASE_WORDS ? "" : "\"");
    }
    document_t *documents = arena_array(test_arena(), document_t, ROWS);
    for (uint32_t row = 0; row < ROWS; row++) {
        value_t object = value_object();
        value_add(&object, "body", value_text(buffer_slice(&phrase)), test_arena());
        documents[row] =
            fixture_document(schema, arena_printf(test_arena(), "%04u", row).data, object);
    }
    span_t span = {fixture_view(schema, documents, ROWS, NULL), .end_row = ROWS};
    keyword_plan_t plan;
    keyword_request_t request = {.query = buffer_slice(&phrase)};
    assert_ok(keyword_compile(&plan, &request, schema, &err));
    keyword_weigh(&plan, &span.view);
    keyword_top_t top = keyword_top(ROWS);
    scan_t *scan;
    assert_ok(keyword_scan_new(&scan, &plan, true, &span, 1, &top.collector, &err));
    for (size_t before = 0; scan->step(scan); before = top.count) {
        assert_in_range(top.count - before, 0, 16);
    }
    assert_int_equal(top.count, ROWS);
    scan->destroy(scan);
    free(top.hits);
    buffer_free(&phrase);
}

/* With k1 = 0 a leaf contributes its weight. In the plan's order, four crumbs lift the last weight
 * to halfway between two float32s, and so to the upper one. Added after it, they vanish. */
static void a_score_that_depends_on_the_order_of_its_sum_is_not_lost(void **state) {
    (void)state;
    const schema_t *schema = fixture_schema("{'fields': {'body': {'type': 'text'}}}");
    span_t span = {fixture_view_json(schema, "{'x': {'body': 'a b c d e'}}"), .end_row = 1};
    keyword_plan_t plan;
    keyword_request_t request = {.text = SLICE("a b c d e")};
    assert_ok(keyword_compile(&plan, &request, schema, &err));
    for (size_t i = 1; i <= 5; i++) {
        plan.clauses[i].weight = i < 5 ? 0x1p-54 : 1 + 0x3p-24 - 0x1p-52;
    }
    keyword_top_t top = keyword_top(1);
    top.collector.score_cutoff = 1 + 0x1p-22F;
    keyword_run(&plan, true, &span, 1, &top.collector);
    assert_true(top.count == 1 && top.hits[0].score == 1 + 0x1p-22F);
    free(top.hits);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_trees_score_alike_in_small_segments),
        cmocka_unit_test(random_trees_score_alike_across_many_windows),
        cmocka_unit_test(rows_that_would_lose_a_tie_are_skipped),
        cmocka_unit_test(a_long_phrase_is_scored_a_few_rows_at_a_step),
        cmocka_unit_test(a_score_that_depends_on_the_order_of_its_sum_is_not_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
