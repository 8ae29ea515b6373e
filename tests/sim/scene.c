#include "tests/sim/scene.h"

#include "tests/sim/response.h"

static const char *const BEST = "d47 d46 d45 d44 d43 d42 d41 d40 d39 d38 d37 d36";

status_t upsert(cluster_t *cluster, uint32_t node, value_t documents, failure_t *err) {
    value_t outcome;
    return cluster_ask(cluster, node,
                       MESSAGE(write, 0, 0, .collection = SLICE("default"), .shards = SHARDS,
                               .upserts = documents.items, .upserts_count = documents.count),
                       &outcome, err);
}

cluster_t *open_fleet(cluster_plan_t plan) {
    plan.seed = test_random(plan.seed).state;
    cluster_t *cluster = cluster_new(plan);
    cluster_heal(cluster);
    value_t documents = value_array();
    for (int i = 0; i < DOCUMENTS; i++) {
        value_append(&documents, test_json("{'id':'d%d','t':'word','n':%d}", i, i), test_arena());
    }
    assert_ok(upsert(cluster, plan.nodes, documents, &err));
    cluster_await_calm(cluster);
    return cluster;
}

message_t request(const char *more) {
    return *MESSAGE(search, 0, 0, .collection = SLICE("default"),
                    .body = test_json("{'text':'word','count':true,'sort':['-n'],'k':12%s}", more));
}

status_t search(cluster_t *cluster, uint32_t node, const char *more, value_t *response,
                failure_t *err) {
    message_t message = request(more);
    return cluster_ask(cluster, node, &message, response, err);
}

void assert_whole(const value_t *response, int64_t total) {
    assert_string_equal(response_ids(response), BEST);
    assert_int_equal(value_get(response, "total")->integer, total);
}

void assert_answers(cluster_t *cluster, uint32_t node, int64_t total) {
    value_t response;
    assert_ok(search(cluster, node, "", &response, &err));
    assert_whole(&response, total);
}

void add_one(cluster_t *cluster, uint32_t node, const char *id) {
    assert_ok(upsert(cluster, node, test_json("[{'id':'%s','t':'word','n':-1}]", id), &err));
}
