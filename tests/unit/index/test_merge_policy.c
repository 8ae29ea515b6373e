/* The merge policy, played out on sizes alone. */
#include "core/index/merge/policy.h"
#include "tests/support/support.h"

enum { ROW_BYTES = 1024, MOST_SEGMENTS = 256 };

typedef struct {
    segment_entry_t segments[MOST_SEGMENTS];
    shard_entry_t shard;
    uint64_t files;
    uint64_t rewritten_rows;
} model_t;

static void add(model_t *model, uint32_t rows, uint32_t dead_rows) {
    model->shard.segments = model->segments;
    require(model->shard.segments_count < MOST_SEGMENTS, "segments pile up");
    model->segments[model->shard.segments_count++] =
        (segment_entry_t){.file.stamp = {(uint64_t)rows * ROW_BYTES, ++model->files},
                          .rows = rows,
                          .dead_rows = dead_rows};
}

/* Returns how many segments it merged. */
static size_t merge(model_t *model, merge_lane_t lane) {
    arena_t arena = {0};
    const shard_entry_t *chosen = merge_policy_choose(
        &(collection_entry_t){.shards = &model->shard, .shards_count = 1}, lane, &arena);
    size_t taken = 0;
    size_t kept = 0;
    uint32_t rows = 0;
    for (size_t i = 0; i < model->shard.segments_count; i++) {
        segment_entry_t segment = model->segments[i];
        if (chosen && taken < chosen->segments_count &&
            chosen->segments[taken].file.stamp.checksum == segment.file.stamp.checksum) {
            rows += segment.rows - segment.dead_rows;
            taken++;
        } else {
            model->segments[kept++] = segment;
        }
    }
    model->shard.segments_count = kept;
    if (taken) {
        add(model, rows, 0);
        model->rewritten_rows += rows;
    }
    arena_free(&arena);
    return taken;
}

static void growth_keeps_segments_few_and_rewrites_little(void **state) {
    (void)state;
    enum { WRITES = 2000, ROWS = 32 };
    model_t model = {0};
    for (int i = 0; i < WRITES; i++) {
        add(&model, ROWS, 0);
        while (merge(&model, MERGE_LANE_SMALL) || merge(&model, MERGE_LANE_LARGE)) {
        }
        assert_in_range(model.shard.segments_count, 1, 16);
    }
    assert_in_range(model.rewritten_rows, 1, 5 * WRITES * ROWS);
}

static void small_segments_merge_while_the_large_lane_is_busy(void **state) {
    (void)state;
    model_t model = {0};
    for (int i = 0; i < 4; i++) {
        add(&model, 10000, 0);
    }
    for (int i = 0; i < 5000; i++) {
        add(&model, 1, 0);
        while (merge(&model, MERGE_LANE_SMALL)) {
        }
        assert_in_range(model.shard.segments_count, 5, 16);
    }
    assert_int_equal(merge(&model, MERGE_LANE_LARGE), 4);
}

static void a_bulk_ingest_is_left_alone(void **state) {
    (void)state;
    model_t model = {0};
    for (int i = 0; i < 100; i++) {
        add(&model, 60000, 0);
    }
    assert_int_equal(merge(&model, MERGE_LANE_SMALL) + merge(&model, MERGE_LANE_LARGE), 0);
}

static void a_quarter_dead_is_rebuilt(void **state) {
    (void)state;
    model_t model = {0};
    add(&model, 100, 24);
    add(&model, 60000, 14999);
    assert_int_equal(merge(&model, MERGE_LANE_SMALL) + merge(&model, MERGE_LANE_LARGE), 0);
    add(&model, 100, 25);
    add(&model, 60000, 15000);
    add(&model, 60000, 15000);
    assert_int_equal(merge(&model, MERGE_LANE_SMALL), 1);
    assert_int_equal(merge(&model, MERGE_LANE_LARGE), 1);
    assert_int_equal(merge(&model, MERGE_LANE_LARGE), 1);
    assert_int_equal(merge(&model, MERGE_LANE_SMALL) + merge(&model, MERGE_LANE_LARGE), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(growth_keeps_segments_few_and_rewrites_little),
        cmocka_unit_test(small_segments_merge_while_the_large_lane_is_busy),
        cmocka_unit_test(a_bulk_ingest_is_left_alone),
        cmocka_unit_test(a_quarter_dead_is_rebuilt),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
