/* Merge orders and ingests that are prepared early and committed late, among writes and clean-ups,
 * against a plain array of documents. */
#include <fcntl.h>
#include <unistd.h>

#include "core/base/system.h"
#include "core/index/maintain/cleanup.h"
#include "core/index/maintain/compact.h"
#include "core/index/maintain/verify.h"
#include "core/segment/deletions_writer.h"
#include "tests/unit/index/meddling.h"

enum { IDS = 80, STEPS = 120, PENDING = 4 };

typedef struct {
    change_t change;
    int numbers[IDS]; /* that it writes; 0 for none */
    bool waits;
} pending_t;

typedef struct {
    random_t random;
    test_database_t database;
    int numbers[IDS]; /* the member "n" of each document; 0 if there is none */
    int last_number;
    pending_t pending[PENDING];
    size_t late_merges;
} model_t;

static const char *id_of(uint32_t id) {
    return arena_printf(test_arena(), "%u", id).data;
}

static value_t documents_of(const int *numbers) {
    value_t documents = value_array();
    for (uint32_t id = 0; id < IDS; id++) {
        int n = numbers[id];
        if (n) {
            value_append(&documents,
                         test_json("{'id':'%u','n':%d,'t':'w%d w%d all','v':[%d,1,%u]}", id, n,
                                   n % 7, n % 3, n, id),
                         test_arena());
        }
    }
    return documents;
}

static test_ingest_t with_schema(void) {
    static value_t schema;
    schema = test_json(
        "{'fields':{'n':{'type':'int'},'t':{'type':'text'},'v':{'type':'vector','dimensions':3}}}");
    return (test_ingest_t){.schema = &schema};
}

static change_t prepare(test_database_t *database, compaction_t how) {
    change_t change;
    assert_ok(compact_prepare(&change, database->store, database->snapshot,
                              test_database_collection(database), how, test_arena(), &err));
    return change;
}

static status_t commit(test_database_t *database, const change_t *change, failure_t *err) {
    outcome_t outcome;
    return change_commit(database->store, &database->snapshot, change, &outcome, err);
}

static void prepare_ingest(model_t *model, pending_t *pending) {
    *pending = (pending_t){.waits = true};
    for (uint32_t rows = 1 + random_below(&model->random, 15); rows > 0; rows--) {
        pending->numbers[random_below(&model->random, IDS)] = ++model->last_number;
    }
    assert_ok(test_database_load(&model->database, documents_of(pending->numbers), with_schema(),
                                 &pending->change, &err));
}

static void prepare_merge(model_t *model, pending_t *pending) {
    uint32_t choice = random_below(&model->random, 6);
    compaction_t how = {.when_due = choice > 1,
                        .lane = MERGE_LANE_SMALL,
                        .shards = choice ? 0 : 1 + random_below(&model->random, 5)};
    *pending = (pending_t){.change = prepare(&model->database, how)};
    pending->waits = prepared_merge_is_set(&pending->change.merge);
}

static void land(model_t *model, pending_t *pending) {
    const prepared_merge_t *order = &pending->change.merge;
    size_t shards = test_database_collection(&model->database)->shards_count;
    pending->waits = false;
    if (prepared_merge_is_set(order) && order->old_shards != shards) {
        assert_fails(commit(&model->database, &pending->change, &err), STATUS_CONFLICT, "shards");
        return;
    }
    model->late_merges +=
        prepared_merge_is_set(order) && pending->change.base_version < version_of(&model->database);
    assert_ok(commit(&model->database, &pending->change, &err));
    assert_int_equal(test_database_collection(&model->database)->shards_count,
                     prepared_merge_is_set(order) ? order->shards : shards);
    for (size_t id = 0; id < IDS; id++) {
        model->numbers[id] = pending->numbers[id] ? pending->numbers[id] : model->numbers[id];
    }
}

static void delete_some(model_t *model) {
    value_t ids = value_array();
    for (uint32_t count = random_below(&model->random, 12); count > 0; count--) {
        uint32_t id = random_below(&model->random, IDS);
        model->numbers[id] = 0;
        value_append(&ids, value_text(slice_of(id_of(id))), test_arena());
    }
    test_database_delete(&model->database, ids);
}

static void clean(const test_database_t *database) {
    cleaned_t cleaned;
    assert_ok(cleanup_store(database->store, (retention_t){.versions = 1}, &cleaned, &err));
}

static void step(model_t *model) {
    pending_t *pending = &model->pending[random_below(&model->random, PENDING)];
    uint32_t choice = random_below(&model->random, 6);
    if (choice == 0) {
        delete_some(model);
    } else if (pending->waits) {
        land(model, pending);
    } else if (choice < 4) {
        prepare_ingest(model, pending);
    } else {
        prepare_merge(model, pending);
    }
}

/* On a fresh handle, which has no removed file open. */
static void assert_agrees(const model_t *model) {
    test_database_t fresh = test_database_open(model->database.path);
    verified_t report;
    assert_ok(verify_database(fresh.store, (slice_t){0}, &report, test_arena(), &err));
    require(!report.damaged_count, "%s", report.damaged->message.data);
    for (uint32_t id = 0; id < IDS; id++) {
        assert_int_equal(number_of(&fresh, id_of(id)),
                         model->numbers[id] ? model->numbers[id] : -1);
    }
    clean(&fresh);
    test_database_close(&fresh);
}

static slice_t only_segment(const test_database_t *database, size_t shard) {
    const shard_entry_t *entry = &test_database_collection(database)->shards[shard];
    slice_t bytes = {0};
    assert_in_range(entry->segments_count, 0, 1);
    if (entry->segments_count) {
        assert_ok(store_get(database->store,
                            arena_copy(test_arena(), entry->segments->file.name).data, &bytes,
                            test_arena(), &err));
    }
    return bytes;
}

static void assert_merges_as_built(model_t *model, uint32_t shards) {
    change_t change = prepare(&model->database, (compaction_t){.shards = shards});
    assert_ok(commit(&model->database, &change, &err));
    test_database_t built = test_database_open(NULL);
    test_ingest_t how = with_schema();
    how.shards = shards;
    test_database_ingest(&built, documents_of(model->numbers), how);
    for (size_t shard = 0; shard < shards; shard++) {
        assert_true(
            slice_equal(only_segment(&model->database, shard), only_segment(&built, shard)));
    }
    test_database_close(&built);
}

static void late_orders_agree_with_the_model(void **state) {
    (void)state;
    for (uint32_t round = 0; round < 3; round++) {
        model_t model = {.random = test_random(round), .database = test_database_open(NULL)};
        model.numbers[0] = ++model.last_number;
        test_database_ingest(&model.database, documents_of(model.numbers), with_schema());
        for (int i = 0; i < STEPS; i++) {
            step(&model);
            assert_agrees(&model);
        }
        for (size_t i = 0; i < PENDING; i++) {
            if (model.pending[i].waits) {
                land(&model, &model.pending[i]);
            }
        }
        assert_true(model.late_merges > 0);
        assert_merges_as_built(&model,
                               (uint32_t)test_database_collection(&model.database)->shards_count);
        assert_merges_as_built(&model, 8);
        assert_merges_as_built(&model, 3);
        assert_merges_as_built(&model, 1);
        clean(&model.database);
        assert_int_equal(count_files(&model.database, MANIFEST_FILES),
                         1 + snapshot_manifest(model.database.snapshot)->checkpoints_count);
        test_database_close(&model.database);
    }
}

static void an_overtaken_order_leaves_no_trace(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, 5), (test_ingest_t){.budget_bytes = 1});
    change_t late = prepare(&database, (compaction_t){0});
    uint64_t version = test_database_compact(&database).version;
    assert_ok(commit(&database, &late, &err));
    assert_int_equal(version_of(&database), version);
    assert_no_strays(&database);
    test_database_close(&database);
}

static void an_order_whose_codec_has_gone_is_a_conflict(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, CODEC_LEAST_VECTORS), (test_ingest_t){0});
    change_t late = prepare(&database, (compaction_t){.shards = 2});
    change_t wipe = {.collection = SLICE("default"),
                     .delete_where = value_text(SLICE("id EXISTS"))};
    assert_ok(commit(&database, &wipe, &err));
    assert_fails(commit(&database, &late, &err), STATUS_CONFLICT, "codec");
    test_database_close(&database);
}

static void the_large_lane_trains_a_codec_that_is_due(void **state) {
    (void)state;
    enum { HALF = CODEC_LEAST_VECTORS / 2 };
    test_database_t database = test_database_open(NULL);
    change_t halves[2];
    for (size_t i = 0; i < 2; i++) {
        assert_ok(test_database_load(&database, vector_documents(i * HALF, HALF),
                                     (test_ingest_t){0}, &halves[i], &err));
    }
    assert_ok(commit(&database, &halves[0], &err));
    assert_ok(commit(&database, &halves[1], &err));
    change_t change =
        prepare(&database, (compaction_t){.when_due = true, .lane = MERGE_LANE_SMALL});
    assert_false(prepared_merge_is_set(&change.merge));
    /* What does not fit in the memory is put off, and only a compaction on demand fails. */
    failure_t put_off = {0};
    compaction_t cramped = {
        .when_due = true, .lane = MERGE_LANE_LARGE, .most_bytes = 1000, .put_off = &put_off};
    change = prepare(&database, cramped);
    assert_false(prepared_merge_is_set(&change.merge));
    assert_int_equal(put_off.code, STATUS_LIMIT);
    assert_non_null(strstr(put_off.message, "1000 bytes of memory"));
    cramped.when_due = false;
    assert_fails(compact_prepare(&change, database.store, database.snapshot,
                                 test_database_collection(&database), cramped, test_arena(), &err),
                 STATUS_LIMIT, "memory");
    change = prepare(&database, (compaction_t){.when_due = true, .lane = MERGE_LANE_LARGE});
    assert_ok(commit(&database, &change, &err));
    assert_int_equal(test_database_collection(&database)->codecs_count, 1);
    change = prepare(&database, (compaction_t){.when_due = true, .lane = MERGE_LANE_LARGE});
    assert_false(prepared_merge_is_set(&change.merge));
    test_database_close(&database);
}

/* Overwrites the first of these bytes in place, which an open mapping of the file then shows. */
static void overwrite(const test_database_t *database, file_entry_t file, slice_t bytes,
                      char replacement) {
    const char *path =
        arena_printf(test_arena(), "%s/%.*s", database->path, SLICE_ARGS(file.name)).data;
    slice_t all;
    assert_ok(path_read_all(path, &all, test_arena(), &err));
    const char *found = memmem(all.data, all.size, bytes.data, bytes.size);
    assert_non_null(found);
    int fd = open(path, O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, &replacement, 1, found - all.data), 1);
    close(fd);
}

static const segment_entry_t *first_segment(const test_database_t *database) {
    return test_database_collection(database)->shards->segments;
}

/* Text with more words than the deletions in a manifest have room for. */
static const char *long_text(void) {
    slice_t text = SLICE("");
    for (int i = 0; i < DELETIONS_INLINE_BYTES; i++) {
        text = arena_printf(test_arena(), "%s w%d", text.data, i);
    }
    return text.data;
}

/* With one dead row in a file, and all of its files open and read. */
static test_database_t open_warm(void) {
    test_database_t database = test_database_open(NULL);
    test_database_ingest(
        &database,
        test_json("[{'id':'a','t':'Quillmark'},{'id':'b','u':'%s'},{'id':'c','u':'%s'},{'id':'d'}]",
                  long_text(), long_text()),
        (test_ingest_t){0});
    test_database_delete(&database, test_json("['b']"));
    assert_int_equal(test_database_get(&database, SLICE("a")).kind, VALUE_OBJECT);
    return database;
}

static void damage_to_bytes_that_were_checked_is_not_copied(void **state) {
    (void)state;
    const slice_t live_rows = {"\x0d\0\0\0\0\0\0\0", 8};
    for (uint32_t shards = 0; shards <= 2; shards += 2) {
        for (int in_deletions = 0; in_deletions <= 1; in_deletions++) {
            test_database_t database = open_warm();
            const segment_entry_t *segment = first_segment(&database);
            overwrite(&database, in_deletions ? segment->deletions : segment->file,
                      in_deletions ? live_rows : SLICE("Quillmark"), '\x0f');
            change_t change;
            assert_fails(compact_prepare(&change, database.store, database.snapshot,
                                         test_database_collection(&database),
                                         (compaction_t){.shards = shards}, test_arena(), &err),
                         STATUS_CORRUPT, "checksum");
            test_database_close(&database);
        }
    }
    test_database_t database = open_warm();
    overwrite(&database, first_segment(&database)->deletions, live_rows, '\x0f');
    change_t change = {
        .collection = SLICE("default"), .delete_ids = &SLICE("c"), .delete_ids_count = 1};
    assert_fails(commit(&database, &change, &err), STATUS_CORRUPT, "checksum");
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(late_orders_agree_with_the_model),
        cmocka_unit_test(an_overtaken_order_leaves_no_trace),
        cmocka_unit_test(an_order_whose_codec_has_gone_is_a_conflict),
        cmocka_unit_test(damage_to_bytes_that_were_checked_is_not_copied),
        cmocka_unit_test(the_large_lane_trains_a_codec_that_is_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
