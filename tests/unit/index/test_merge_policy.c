/* The merge policy, played out on entries alone. */
#include "core/base/bits.h"
#include "core/index/merge/policy.h"
#include "core/text/analysis.h"
#include "tests/fixture/segments.h"

#define MIB (UINT64_C(1) << 20)
#define GIB (UINT64_C(1) << 30)

enum { ROW_BYTES = 1024, MOST_SEGMENTS = 512, MEMORY_ROW_BYTES = 28 };

typedef struct {
    segment_entry_t segments[MOST_SEGMENTS];
    shard_entry_t shard;
    merge_budget_t budget;
    uint32_t overhead_bytes; /* of each file */
    uint64_t files;
    uint64_t merges;
    uint64_t rewritten_rows;
    uint32_t largest_output; /* in rows */
} model_t;

static uint64_t memory_of(const segment_entry_t *segment, void *context) {
    (void)context;
    return (uint64_t)segment->rows * MEMORY_ROW_BYTES;
}

static model_t *model_new(void) {
    model_t *model = arena_array(test_arena(), model_t, 1);
    model->shard.segments = model->segments;
    model->budget = (merge_budget_t){UINT64_MAX, UINT64_MAX, memory_of, NULL};
    return model;
}

static void add(model_t *model, uint32_t rows, uint32_t dead_rows) {
    require(model->shard.segments_count < MOST_SEGMENTS, "segments pile up");
    model->segments[model->shard.segments_count++] = (segment_entry_t){
        .file.stamp = {model->overhead_bytes + (uint64_t)rows * ROW_BYTES, ++model->files},
        .rows = rows,
        .dead_rows = dead_rows};
}

static model_t *model_of(size_t segments, uint32_t rows) {
    model_t *model = model_new();
    for (size_t i = 0; i < segments; i++) {
        add(model, rows, 0);
    }
    return model;
}

static uint32_t take(model_t *model, const segment_entry_t *source) {
    size_t at = 0;
    while (model->segments[at].file.stamp.checksum != source->file.stamp.checksum) {
        require(++at < model->shard.segments_count, "a source is not in the shard");
    }
    model->segments[at] = model->segments[--model->shard.segments_count];
    return source->rows - source->dead_rows;
}

/* Returns how many segments it merged. */
static size_t merge(model_t *model, merge_lane_t lane) {
    arena_t arena = {0};
    const shard_entry_t *chosen =
        merge_policy_choose(&(collection_entry_t){.shards = &model->shard, .shards_count = 1}, lane,
                            &model->budget, &arena);
    size_t count = chosen ? chosen->segments_count : 0;
    uint32_t rows = 0;
    for (size_t i = 0; i < count; i++) {
        rows += take(model, &chosen->segments[i]);
    }
    if (count) {
        add(model, rows, 0);
        model->merges++;
        model->rewritten_rows += rows;
        model->largest_output = MAXIMUM(model->largest_output, rows);
    }
    arena_free(&arena);
    return count;
}

/* Returns how many segments are left. */
static size_t settle(model_t *model) {
    while (merge(model, MERGE_LANE_SMALL) || merge(model, MERGE_LANE_LARGE)) {
    }
    return model->shard.segments_count;
}

/* One shard's share of a million documents in 12 shards, in batches of 100. */
static void a_stream_of_batches_leaves_at_most_twenty_segments(void **state) {
    (void)state;
    enum { BATCHES = 10000, BATCH = 100, SHARDS = 12 };
    for (uint32_t overhead = 0; overhead <= 16 << 10; overhead += 16 << 10) {
        random_t random = test_random(overhead);
        model_t *model = model_new();
        model->overhead_bytes = overhead;
        for (int i = 0; i < BATCHES; i++) {
            uint32_t rows = 0;
            for (int j = 0; j < BATCH; j++) {
                rows += random_below(&random, SHARDS) == 0;
            }
            add(model, MAXIMUM(rows, 1), 0);
            assert_in_range(settle(model), 1, 20);
        }
        assert_in_range(model->merges, 1, BATCHES / 6);
        assert_in_range(model->rewritten_rows, 1, 9 * BATCHES * BATCH / SHARDS);
    }
}

/* The batches grow with the shard, to keep the test short, but stay under a 2,000th of it. */
static void segments_and_rewriting_grow_as_the_logarithm_up_to_100_gib(void **state) {
    (void)state;
    random_t random = test_random(0);
    model_t *model = model_new();
    for (uint64_t rows = 0; rows * ROW_BYTES < 100 * GIB;) {
        uint32_t batch = 1 + random_below(&random, 16 + (uint32_t)(rows / 2000));
        add(model, batch, 0);
        rows += batch;
        assert_in_range(settle(model), 1, 20 + 2 * bit_width(rows * ROW_BYTES / (2 * GIB)));
        assert_in_range(model->rewritten_rows, 0, 10 * rows);
    }
    assert_in_range(model->shard.segments_count, 1, 32);
    assert_true((uint64_t)model->largest_output * ROW_BYTES > 10 * GIB);
}

static void equal_batches_to_100_gib_are_rewritten_few_times(void **state) {
    (void)state;
    enum { ROWS = 4 * MIB / ROW_BYTES, BATCHES = 100 * GIB / (4 * MIB) };
    model_t *model = model_new();
    for (int i = 0; i < BATCHES; i++) {
        add(model, ROWS, 0);
        assert_in_range(settle(model), 1, 32);
    }
    assert_in_range(model->rewritten_rows, 1, UINT64_C(7) * BATCHES * ROWS);
}

static void small_segments_merge_while_the_large_lane_is_busy(void **state) {
    (void)state;
    model_t *model = model_of(17, 10000);
    for (int i = 0; i < 1000; i++) {
        add(model, 1, 0);
        while (merge(model, MERGE_LANE_SMALL)) {
        }
        assert_in_range(model->shard.segments_count, 18, 17 + 15);
    }
    assert_int_equal(merge(model, MERGE_LANE_LARGE), 17);
}

static void a_bulk_ingest_is_rewritten_only_if_it_makes_many_segments(void **state) {
    (void)state;
    assert_int_equal(settle(model_of(16, 4000)), 16);
    assert_int_equal(settle(model_of(20, 60000)), 20);
    model_t *model = model_of(100, 60000);
    assert_int_equal(settle(model), 1);
    assert_int_equal(model->merges, 1);
}

static void a_large_segment_is_not_rewritten_for_small_ones(void **state) {
    (void)state;
    model_t *model = model_of(1, 1000000);
    for (int i = 0; i < 300; i++) {
        add(model, 3000, 0);
        assert_in_range(settle(model), 2, 20);
    }
    assert_in_range(model->largest_output, 3000, 900000);
}

static void merges_shrink_to_fit_the_memory(void **state) {
    (void)state;
    model_t *model = model_of(100, 60000);
    model->budget.memory_bytes = UINT64_C(10) * 60000 * MEMORY_ROW_BYTES;
    assert_in_range(settle(model), 10, 24);
    assert_int_equal(model->largest_output, 10 * 60000);

    model = model_of(100, 60000);
    model->budget.memory_bytes = 1;
    add(model, 60000, 30000);
    assert_int_equal(settle(model), 101);
    assert_int_equal(model->merges, 0);
}

static void merges_keep_within_the_limits_of_a_segment(void **state) {
    (void)state;
    model_t *model = model_of(100, 100000000);
    assert_in_range(settle(model), 1, 50);
    assert_int_equal(model->largest_output, 200000000);
    assert_int_equal(merge(model_of(300, 1), MERGE_LANE_SMALL), 128);
}

static void the_shards_share_the_room_on_the_disk(void **state) {
    (void)state;
    enum { ROWS = 4 * MIB / ROW_BYTES };
    model_t *model = model_of(20, ROWS);
    shard_entry_t shards[] = {model->shard, model->shard, model->shard, model->shard};
    collection_entry_t collection = {.shards = shards, .shards_count = COUNT_OF(shards)};
    model->budget.disk_bytes = 48 * MIB;
    const shard_entry_t *chosen =
        merge_policy_choose(&collection, MERGE_LANE_LARGE, &model->budget, test_arena());
    for (size_t i = 0; i < COUNT_OF(shards); i++) {
        assert_int_equal(chosen[i].segments_count, ((size_t[]){6, 3, 0, 0})[i]);
    }
    model->budget.disk_bytes = 320 * MIB;
    assert_true(merge_policy_allows_compaction(&collection, &model->budget));
    model->budget.disk_bytes--;
    assert_false(merge_policy_allows_compaction(&collection, &model->budget));

    /* A rewrite that frees space may take all the room. */
    model->budget.disk_bytes = 2 * MIB;
    assert_int_equal(merge(model, MERGE_LANE_LARGE), 0);
    add(model, ROWS, ROWS / 2);
    assert_int_equal(merge(model, MERGE_LANE_LARGE), 1);
}

static void a_quarter_dead_is_rebuilt(void **state) {
    (void)state;
    model_t *model = model_new();
    add(model, 100, 24);
    add(model, 60000, 14999);
    assert_int_equal(merge(model, MERGE_LANE_SMALL) + merge(model, MERGE_LANE_LARGE), 0);
    add(model, 100, 25);
    add(model, 60000, 15000);
    add(model, 60000, 15000);
    assert_int_equal(merge(model, MERGE_LANE_SMALL), 1);
    assert_int_equal(merge(model, MERGE_LANE_LARGE), 1);
    assert_int_equal(merge(model, MERGE_LANE_LARGE), 1);
    assert_int_equal(merge(model, MERGE_LANE_SMALL) + merge(model, MERGE_LANE_LARGE), 0);
}

static void stale_segments_are_left_to_the_rebuild(void **state) {
    (void)state;
    model_t *model = model_of(12, 1);
    collection_entry_t collection = {.schema = *fixture_schema("{'fields':{'t':{'type':'text'}}}"),
                                     .shards = &model->shard,
                                     .shards_count = 1};
    assert_null(merge_policy_choose(&collection, MERGE_LANE_SMALL, &model->budget, test_arena()));
    for (size_t i = 0; i < 9; i++) {
        model->segments[i].analysis = analysis_digest();
    }
    const shard_entry_t *chosen =
        merge_policy_choose(&collection, MERGE_LANE_SMALL, &model->budget, test_arena());
    assert_int_equal(chosen->segments_count, 9);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_of_batches_leaves_at_most_twenty_segments),
        cmocka_unit_test(segments_and_rewriting_grow_as_the_logarithm_up_to_100_gib),
        cmocka_unit_test(equal_batches_to_100_gib_are_rewritten_few_times),
        cmocka_unit_test(small_segments_merge_while_the_large_lane_is_busy),
        cmocka_unit_test(a_bulk_ingest_is_rewritten_only_if_it_makes_many_segments),
        cmocka_unit_test(a_large_segment_is_not_rewritten_for_small_ones),
        cmocka_unit_test(merges_shrink_to_fit_the_memory),
        cmocka_unit_test(merges_keep_within_the_limits_of_a_segment),
        cmocka_unit_test(the_shards_share_the_room_on_the_disk),
        cmocka_unit_test(a_quarter_dead_is_rebuilt),
        cmocka_unit_test(stale_segments_are_left_to_the_rebuild),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
