#include "tests/sim/layout.h"

#include "core/io/store/lease.h"

layout_t layout_open(uint32_t shards, uint32_t scanners, uint64_t seed) {
    layout_t layout = {.database = test_database_open(NULL), .shards = shards};
    layout_restart(&layout, scanners, seed);
    return layout;
}

void layout_close(layout_t *layout) {
    sim_destroy(&layout->sim);
    test_database_close(&layout->database);
}

void layout_restart(layout_t *layout, uint32_t scanners, uint64_t seed) {
    sim_destroy(&layout->sim);
    layout->scanners = scanners;
    layout->sim = sim_new(seed);
    sim_start(layout->sim, (role_setup_t){.store = layout->database.store,
                                          .scanners = scanners,
                                          .lease_ns = DEFAULT_LEASE_NS});
}

static value_t commit(layout_t *layout, message_t *request) {
    value_t outcome;
    assert_ok(sim_await(layout->sim, sim_send(layout->sim, request), &outcome, &err));
    test_database_t *database = &layout->database;
    snapshot_t *newest;
    assert_ok(snapshot_open(&newest, database->store, database->snapshot, &err));
    snapshot_release(&database->snapshot);
    database->snapshot = newest;
    return outcome;
}

void layout_ingest(layout_t *layout, const value_t *schema, value_t documents) {
    message_t request = {.type = MESSAGE_write};
    test_ingest_t how = {.schema = schema, .shards = layout->shards};
    assert_ok(test_database_load(&layout->database, documents, how, &request.write, &err));
    commit(layout, &request);
}

void layout_delete(layout_t *layout, value_t ids) {
    message_t request = {.type = MESSAGE_write, .write.collection = SLICE("default")};
    change_t *change = &request.write;
    for (size_t i = 0; i < ids.count; i++) {
        arena_push(test_arena(), change->delete_ids, change->delete_ids_count, ids.items[i].text);
    }
    commit(layout, &request);
}

int64_t layout_delete_where(layout_t *layout, value_t filter, value_t documents) {
    message_t request = {.type = MESSAGE_write, .write.collection = SLICE("default")};
    if (documents.count) {
        test_ingest_t how = {.shards = layout->shards};
        assert_ok(test_database_load(&layout->database, documents, how, &request.write, &err));
    }
    request.write.delete_where = filter;
    value_t outcome = commit(layout, &request);
    return value_get(&outcome, "deleted")->integer;
}

void layout_compact(layout_t *layout) {
    commit(layout, MESSAGE(compact, 0, 0, .collection = SLICE("default")));
}
