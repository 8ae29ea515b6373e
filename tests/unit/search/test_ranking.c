#include "core/search/collect/ranking.h"

#include <float.h>
#include <math.h>

#include "core/base/limits.h"
#include "core/search/collect/best_scores.h"
#include "core/search/collect/ranker.h"
#include "tests/support/support.h"

static candidate_t candidate_of(float score, slice_t id, arena_t *arena) {
    buffer_t key = {0};
    key_append_score(&key, score);
    buffer_append_slice(&key, id);
    candidate_t candidate = {
        .key = arena_copy(arena, buffer_slice(&key)), .id_size = (uint32_t)id.size, .score = score};
    buffer_free(&key);
    return candidate;
}

/* The order that users are promised, from the scores and ids alone. */
static int compare_hits(const void *left, const void *right) {
    const candidate_t *a = left;
    const candidate_t *b = right;
    return a->score != b->score ? COMPARE(b->score, a->score)
                                : slice_compare(candidate_id(a), candidate_id(b));
}

/* Any finite float but -0, and often an extreme or a neighbour of `other`. */
static float random_score(random_t *random, float other) {
    static const float extremes[] = {0, FLT_TRUE_MIN, -FLT_TRUE_MIN, FLT_MAX, -FLT_MAX, 1, -1};
    uint32_t bits = (uint32_t)random_next(random);
    float choices[] = {0, extremes[bits % COUNT_OF(extremes)], other, nextafterf(other, 0)};
    memcpy(choices, &bits, sizeof bits);
    float score = choices[random_below(random, COUNT_OF(choices))];
    return isfinite(score) ? score + 0.0F : 0;
}

static slice_t id_of(size_t number, arena_t *arena) {
    static const char *const prefixes[] = {"", "a long shared prefix ", "é"};
    return arena_printf(arena, "%s%zu", prefixes[number % COUNT_OF(prefixes)], number);
}

static void keys_sort_as_hits_do(void **state) {
    (void)state;
    random_t random = test_random(0);
    candidate_t a = candidate_of(0, SLICE(""), test_arena());
    for (int i = 0; i < 20000; i++) {
        slice_t id = id_of(random_below(&random, 30), test_arena());
        candidate_t b = candidate_of(random_score(&random, a.score), id, test_arena());
        assert_int_equal(COMPARE(slice_compare(a.key, b.key), 0), COMPARE(compare_hits(&a, &b), 0));
        assert_true(key_score(b.key) == b.score);
        a = b;
    }
}

static void assert_same(const candidate_t *a, const candidate_t *b) {
    assert_true(slice_equal(a->key, b->key) && a->id_size == b->id_size && a->score == b->score &&
                a->match_detail == b->match_detail && a->row == b->row &&
                slice_equal(a->group, b->group));
}

static void a_packed_candidate_is_whole_or_refused(void **state) {
    (void)state;
    candidate_t sent = candidate_of(-2.5F, SLICE("id"), test_arena());
    sent.match_detail = UINT64_MAX;
    sent.row = 300;
    sent.group = SLICE("group");
    buffer_t packed = {0};
    candidate_append(&packed, &sent);
    candidate_t got;
    for (size_t size = 0; size < packed.size; size++) {
        assert_false(candidate_take(&(slice_t){packed.data, size}, &got));
    }
    slice_t bytes = buffer_slice(&packed);
    assert_true(candidate_take(&bytes, &got) && bytes.size == 0);
    assert_same(&got, &sent);

    const candidate_t unsound[] = {{.key = sent.key, .id_size = 7, .score = 1},
                                   {.key = sent.key, .id_size = 2, .score = NAN}};
    for (size_t i = 0; i < COUNT_OF(unsound); i++) {
        packed.size = 0;
        candidate_append(&packed, &unsound[i]);
        assert_false(candidate_take(&(slice_t){packed.data, packed.size}, &got));
    }
    buffer_free(&packed);
}

/* With `rising` scores nearly every candidate displaces another, so the storage is swept. */
static void check_ranking(size_t k, size_t count, bool rising, random_t *random) {
    arena_t arena = {0};
    candidate_t *all = arena_array(&arena, candidate_t, count);
    ranking_t *ranking = ranking_new(k);
    for (size_t i = 0; i < count; i++) {
        float score =
            rising ? floorf((float)i / 2) : random_score(random, i ? all[i - 1].score : 0);
        all[i] = candidate_of(score, id_of(i, &arena), &arena);
        all[i].match_detail = (uint32_t)i;
        slice_t cutoff = ranking_cutoff(ranking);
        assert_int_equal(cutoff.size > 0, i >= k);
        bool beats = i < k || slice_compare(all[i].key, cutoff) < 0;
        assert_int_equal(ranking_add(ranking, &all[i]), beats);
    }
    sort_array(all, count, sizeof *all, compare_hits);
    assert_true(count < k || slice_equal(ranking_cutoff(ranking), all[k - 1].key));

    ranked_t best = ranking_list(ranking, &arena);
    assert_int_equal(best.count, MINIMUM(k, count));
    ranking_destroy(&ranking);
    for (size_t i = 0; i < MINIMUM(k, count); i++) {
        assert_same(&best.hits[i], &all[i]);
    }
    arena_free(&arena);
}

static void a_ranking_is_the_start_of_the_sorted_list(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 2, 3, 10, 100, 5000};
    static const size_t counts[] = {0, 1, 2, 10, 101, 4000};
    random_t random = test_random(1);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t j = 0; j < COUNT_OF(counts); j++) {
            check_ranking(sizes[i], counts[j], false, &random);
            check_ranking(sizes[i], counts[j], true, &random);
        }
    }
}

/* Keeps the first of each group among sorted candidates, up to `k`. Returns how many. */
static size_t keep_leaders(candidate_t *all, size_t count, size_t k) {
    size_t kept = 0;
    for (size_t i = 0; i < count && kept < k; i++) {
        bool led = false;
        for (size_t j = 0; all[i].group.size && j < kept; j++) {
            led |= slice_equal(all[j].group, all[i].group);
        }
        if (!led) {
            all[kept++] = all[i];
        }
    }
    return kept;
}

/* Scores drift upwards, so groups leave the ranking and come back, across sweeps. */
static void check_groups(size_t k, uint32_t groups, random_t *random) {
    enum { COUNT = 6000 };
    arena_t arena = {0};
    candidate_t *all = arena_array(&arena, candidate_t, COUNT);
    ranking_t *ranking = ranking_new(k);
    for (size_t i = 0; i < COUNT; i++) {
        all[i] = candidate_of((float)(i + random_below(random, 8)), id_of(i, &arena), &arena);
        if (random_below(random, 200)) {
            all[i].group = id_of(random_below(random, groups), &arena);
        }
        ranking_add(ranking, &all[i]);
    }
    sort_array(all, COUNT, sizeof *all, compare_hits);
    size_t count = keep_leaders(all, COUNT, k);
    assert_true(slice_equal(ranking_cutoff(ranking), count == k ? all[k - 1].key : (slice_t){0}));

    ranked_t best = ranking_list(ranking, &arena);
    ranking_destroy(&ranking);
    assert_int_equal(best.count, count);
    for (size_t i = 0; i < count; i++) {
        assert_same(&best.hits[i], &all[i]);
    }
    arena_free(&arena);
}

static void a_ranking_has_only_the_best_of_each_group(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 2, 10, 100};
    static const uint32_t groups[] = {1, 3, 12, 150, 5000};
    random_t random = test_random(2);
    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        for (size_t j = 0; j < COUNT_OF(groups); j++) {
            check_groups(sizes[i], groups[j], &random);
        }
    }
}

static void the_lowest_of_the_best_scores_is_the_kth(void **state) {
    (void)state;
    static const size_t sizes[] = {1, 2, 3, 7, 8, 11, 100};
    random_t random = test_random(3);
    for (size_t size = 0; size < COUNT_OF(sizes); size++) {
        best_scores_t best = {.k = sizes[size]};
        float sorted[600]; /* all so far, best first */
        for (size_t i = 0; i < COUNT_OF(sorted); i++) {
            float score = random_score(&random, i ? sorted[MINIMUM(i, best.k) - 1] : 0);
            if (score >= best_scores_lowest(&best)) {
                best_scores_add(&best, score);
            }
            size_t place = i;
            for (; place && sorted[place - 1] < score; place--) {
                sorted[place] = sorted[place - 1];
            }
            sorted[place] = score;
            assert_true(best_scores_lowest(&best) ==
                        (i + 1 < best.k ? -INFINITY : sorted[best.k - 1]));
        }
        free(best.nodes.items);
    }
}

/* The rows of one score stay held until k have beaten them. A ranker that looked for losers after
 * each of those would take minutes here. No row needs a key, so the span has no segment. */
static void the_cutoff_climbs_plateaus_of_equal_scores(void **state) {
    (void)state;
    enum { K = LIMIT_K, PLATEAUS = 10, TIES = K / 4 / PLATEAUS };
    order_t by_score = {0};
    span_t span = {0};
    ranker_t *ranker;
    assert_ok(ranker_new(&ranker, K, &by_score, &(schema_t){0}, test_arena(), &err));
    collector_t *collector = ranker_collector(ranker);
    for (int plateau = 0; plateau < PLATEAUS; plateau++) {
        for (uint32_t row = 0; row < K + TIES; row++) {
            assert_int_equal(collector->score_cutoff == (float)plateau, row >= K);
            collector->offer(collector, &span, row, (float)plateau, 0);
        }
    }
    assert_int_equal(ranker_take_admitted(ranker, 0), K * PLATEAUS);
    ranker_destroy(&ranker);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_sort_as_hits_do),
        cmocka_unit_test(a_packed_candidate_is_whole_or_refused),
        cmocka_unit_test(a_ranking_is_the_start_of_the_sorted_list),
        cmocka_unit_test(the_lowest_of_the_best_scores_is_the_kth),
        cmocka_unit_test(the_cutoff_climbs_plateaus_of_equal_scores),
        cmocka_unit_test(a_ranking_has_only_the_best_of_each_group),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
