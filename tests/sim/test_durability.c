/* A write is acknowledged once it is on two disks, and what is lost all the same costs no more than
 * it must. */
#include "tests/sim/disks.h"
#include "tests/sim/scene.h"

/* Rewrites a document of every shard, and adds one. Returns the outcome's `copies`. */
static int64_t touch_all_shards(cluster_t *cluster, const char *id) {
    value_t documents = test_json("[{'id':'%s','t':'word','n':-1}]", id);
    for (int i = 0; i < DOCUMENTS; i += 2) {
        value_append(&documents, test_json("{'id':'d%d','t':'word','n':%d}", i, i), test_arena());
    }
    value_t outcome;
    assert_ok(cluster_ask(cluster, 1,
                          MESSAGE(write, 0, 0, .collection = SLICE("default"),
                                  .upserts = documents.items, .upserts_count = documents.count),
                          &outcome, &err));
    return value_get(&outcome, "copies")->integer;
}

static void lose_store(cluster_t *cluster) {
    cluster_kill(cluster, 1);
    disks_wipe(cluster, 1);
}

static void revive(cluster_t *cluster, uint32_t node) {
    cluster->hosts[node].is_full = false;
    sim_freeze(cluster->sim, node, false);
    if (!sim_is_running(cluster->sim, node)) {
        cluster_start(cluster, node);
    }
    cluster_run_for(cluster, SECOND_NS);
}

static void assert_comes_back(cluster_t *cluster, int64_t total) {
    cluster_heal(cluster);
    cluster_await_calm(cluster);
    FOR_EACH_MEMBER (member, cluster) {
        assert_answers(cluster, member->id, total);
    }
}

static void the_outcome_counts_the_disks(void **state) {
    (void)state;
    static const struct {
        cluster_plan_t plan;
        int64_t copies;
    } cases[] = {{{1, 1, .seed = 0}, 1}, {{2, 2, .seed = 0}, 2}, {{3, 1, .seed = 0}, 1},
                 {{3, 2, .seed = 0}, 2}, {{3, 3, .seed = 0}, 3}, {{3, 2, .shares_store = true}, 1}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        cluster_t *cluster = open_fleet(cases[i].plan);
        assert_int_equal(touch_all_shards(cluster, "x"), cases[i].copies);
        cluster_destroy(&cluster);
    }
}

/* Meanwhile the second node is restarted, or has the time to tidy its mirror. */
static void a_write_without_a_shards_other_node_outlives_the_store(void **state) {
    (void)state;
    for (uint32_t scene = 0; scene < 9; scene++) {
        cluster_t *cluster =
            open_fleet((cluster_plan_t){3, 2, .backfills = scene % 2, .seed = scene});
        if (scene % 3 == 0) {
            cluster_kill(cluster, 3);
        }
        sim_freeze(cluster->sim, 3, scene % 3 == 1);
        cluster->hosts[3].is_full = scene % 3 == 2;
        for (int i = 0; i < 3; i++) {
            assert_int_equal(touch_all_shards(cluster, arena_printf(test_arena(), "x%d", i).data),
                             2);
            if (scene / 3 == 1) {
                cluster_kill(cluster, 1 + (uint32_t)i % 2);
                revive(cluster, 1 + (uint32_t)i % 2);
            }
            cluster_run_for(cluster, scene / 3 ? 25 * SECOND_NS : 0);
        }
        lose_store(cluster);
        revive(cluster, 3);
        recovered_t recovered;
        assert_ok(disks_recover(cluster, false, &recovered, &err));
        assert_comes_back(cluster, DOCUMENTS + 3);
        cluster_destroy(&cluster);
    }
}

static size_t count_files(cluster_t *cluster, uint32_t node) {
    listing_t files;
    assert_ok(store_list(cluster->hosts[node].store, MANIFEST_FILES, &files, test_arena(), &err));
    return files.count;
}

static void spares_are_only_the_new_files_and_go_when_the_node_is_back(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    placement_t placement =
        placement_of(&cluster->membership, SLICE("default"), SHARDS, test_arena());
    char id[] = "a";
    while (placement_has(&placement, shard_of(slice_of(id), SHARDS), 2)) {
        id[0]++;
    }
    size_t before = count_files(cluster, 2);
    cluster_kill(cluster, 3);
    add_one(cluster, 1, id);
    cluster_run_for(cluster, 30 * SECOND_NS);
    assert_int_equal(count_files(cluster, 2), before + 1);
    assert_comes_back(cluster, DOCUMENTS + 1);
    cluster_run_for(cluster, 30 * SECOND_NS);
    assert_int_equal(count_files(cluster, 2), before);
    cluster_destroy(&cluster);
}

static bool has_alert(cluster_t *cluster, uint32_t asked, uint32_t node, const char *words) {
    value_t view = cluster_view(cluster, asked);
    return strstr(test_print(value_get(&value_get(&view, "nodes")->items[node - 1], "alerts")),
                  words);
}

static void of_two_live_nodes_both_must_have_a_write(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){2, 2, .seed = 0});
    cluster->hosts[2].is_full = true;
    assert_fails(upsert(cluster, 1, test_json("[{'id':'x','t':'word','n':-1}]"), &err),
                 STATUS_INCOMPLETE, "the other node cannot copy it");
    assert_true(has_alert(cluster, 1, 2, "No space left"));
    revive(cluster, 2);
    assert_false(has_alert(cluster, 1, 2, "No space left"));
    assert_int_equal(touch_all_shards(cluster, "y"), 2);
    cluster_destroy(&cluster);
}

static void writes_that_one_of_two_took_alone_are_given_up_only_on_request(void **state) {
    (void)state;
    for (int keeps_journal = 0; keeps_journal < 2; keeps_journal++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){2, 2, .seed = 0});
        uint64_t shared = disks_recorded(cluster, 1);
        cluster_kill(cluster, 2);
        assert_int_equal(touch_all_shards(cluster, "x"), 1);
        lose_store(cluster);
        if (!keeps_journal) {
            disks_lose_journal(cluster, 1);
        }
        revive(cluster, 2);
        recovered_t recovered;
        assert_fails(disks_recover(cluster, false, &recovered, &err), STATUS_UNAVAILABLE,
                     keeps_journal ? "may have been acknowledged, and no mirror has it; "
                                     "--newest-whole recovers version"
                                   : "the journal is lost too");
        assert_ok(disks_recover(cluster, true, &recovered, &err));
        assert_int_equal(recovered.from_version, shared);
        assert_true(recovered.lost_through >= shared + (uint64_t)keeps_journal);
        assert_comes_back(cluster, DOCUMENTS);
        cluster_destroy(&cluster);
    }
}

static void a_drop_counts_only_the_disks_that_have_it(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){4, 2, .seed = 0});
    cluster_kill(cluster, 3);
    cluster_kill(cluster, 4);
    cluster_run_for(cluster, SECOND_NS);
    value_t outcome;
    assert_ok(cluster_ask(cluster, 1,
                          MESSAGE(write, 0, 0, .collection = SLICE("default"), .drop = true),
                          &outcome, &err));
    assert_int_equal(value_get(&outcome, "copies")->integer, 2);
    cluster_destroy(&cluster);
}

static status_t count_others(cluster_t *cluster, uint32_t node, int64_t total, failure_t *err) {
    value_t response;
    TRY(cluster_ask(
        cluster, node,
        MESSAGE(search, 0, 0, .collection = SLICE("others"), .body = test_json("{'count':true}")),
        &response, err));
    assert_int_equal(value_get(&response, "total")->integer, total);
    return STATUS_OK;
}

/* The store and then the new files of the only other disk that had them. That disk keeps the
 * manifest, and unless it `loses_checkpoints`, can still read it. */
static cluster_t *lose_last_version(bool loses_checkpoints) {
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    value_t answer;
    value_t documents = test_json("[{'id':1},{'id':2},{'id':3},{'id':4},{'id':5},{'id':6}]");
    assert_ok(cluster_ask(cluster, 1,
                          MESSAGE(write, 0, 0, .collection = SLICE("others"), .shards = SHARDS,
                                  .upserts = documents.items, .upserts_count = documents.count),
                          &answer, &err));
    cluster_await_calm(cluster);
    const char *older = disks_list(cluster, 2);
    cluster_kill(cluster, 3);
    touch_all_shards(cluster, "x");
    lose_store(cluster);
    listing_t files;
    store_t *mirror = cluster->hosts[2].store;
    assert_ok(store_list(mirror, MANIFEST_FILES, &files, test_arena(), &err));
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.files[i].name.data;
        if (!strstr(older, name) && (loses_checkpoints || !strstr(name, ".checkpoint"))) {
            assert_ok(store_remove(mirror, name, &err));
        }
    }
    revive(cluster, 3);
    return cluster;
}

static void a_version_whose_checkpoint_is_lost_is_given_up_only_with_consent(void **state) {
    (void)state;
    cluster_t *cluster = lose_last_version(true);
    assert_fails(count_others(cluster, 3, 6, &err), STATUS_UNAVAILABLE, ".checkpoint");
    cluster_run_for(cluster, 60 * SECOND_NS);
    recovered_t recovered;
    assert_fails(disks_recover(cluster, false, &recovered, &err), STATUS_UNAVAILABLE,
                 "--newest-whole recovers version");
    assert_ok(disks_recover(cluster, true, &recovered, &err));
    assert_comes_back(cluster, DOCUMENTS);
    assert_ok(count_others(cluster, 1, 6, &err));
    cluster_destroy(&cluster);
}

static void a_lost_version_costs_only_its_own_writes(void **state) {
    (void)state;
    cluster_t *cluster = lose_last_version(false);
    value_t response;
    for (uint32_t node = 2; node <= 3; node++) {
        assert_ok(count_others(cluster, node, 6, &err));
        assert_fails(search(cluster, node, "", &response, &err), STATUS_UNAVAILABLE, "shard");
    }
    cluster_run_for(cluster, 60 * SECOND_NS);
    recovered_t recovered;
    assert_fails(disks_recover(cluster, false, &recovered, &err), STATUS_UNAVAILABLE,
                 "--newest-whole recovers version");
    assert_ok(disks_recover(cluster, true, &recovered, &err));
    assert_false(recovered.partial);
    assert_true(recovered.missing_count > 0);
    assert_slice(recovered.missing->collection, "default");
    assert_comes_back(cluster, DOCUMENTS);
    assert_ok(count_others(cluster, 1, 6, &err));
    cluster_destroy(&cluster);
}

static void a_node_that_cannot_be_asked_is_no_reason_to_lose_a_version(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    touch_all_shards(cluster, "x");
    lose_store(cluster);
    cluster->mishap = 1;
    recovered_t recovered;
    assert_fails(disks_recover(cluster, true, &recovered, &err), STATUS_UNAVAILABLE, "interrupted");
    cluster->mishap = 0;
    assert_ok(disks_recover(cluster, true, &recovered, &err));
    assert_comes_back(cluster, DOCUMENTS + 1);
    cluster_destroy(&cluster);
}

static void with_no_whole_version_the_other_shards_are_saved(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 1, .seed = 0});
    placement_t placement =
        placement_of(&cluster->membership, SLICE("default"), SHARDS, test_arena());
    int64_t saved = 0;
    for (int i = 0; i < DOCUMENTS; i++) {
        saved +=
            !placement_has(&placement, shard_of(arena_printf(test_arena(), "d%d", i), SHARDS), 1);
    }
    lose_store(cluster);
    recovered_t recovered;
    assert_fails(disks_recover(cluster, false, &recovered, &err), STATUS_UNAVAILABLE,
                 "no version is whole");
    assert_ok(disks_recover(cluster, true, &recovered, &err));
    assert_true(recovered.partial);
    assert_int_equal(recovered.missing_count, SHARDS / 3);
    cluster_heal(cluster);
    cluster_await_calm(cluster);
    value_t response;
    assert_ok(search(cluster, 2, "", &response, &err));
    assert_int_equal(value_get(&response, "total")->integer, saved);
    cluster_destroy(&cluster);
}

static void remove_files(cluster_t *cluster) {
    listing_t files;
    store_t *store;
    assert_ok(store_open(&store, cluster->hosts[1].location, false, &err));
    assert_ok(store_list(store, MANIFEST_FILES, &files, test_arena(), &err));
    for (size_t i = 0; i < files.count; i++) {
        assert_ok(store_remove(store, files.files[i].name.data, &err));
    }
    store_destroy(&store);
}

static void a_store_that_lacks_files_gets_them_from_the_mirrors(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    const char *whole = disks_list(cluster, 1);
    FOR_EACH_MEMBER (member, cluster) {
        cluster_kill(cluster, member->id);
    }
    remove_files(cluster);
    revive(cluster, 1);
    assert_true(has_alert(cluster, 1, 1, "mend shard"));
    cluster_heal(cluster);
    cluster_run_for(cluster, 5 * SECOND_NS);
    assert_false(has_alert(cluster, 1, 1, "mend shard"));
    assert_string_equal(disks_list(cluster, 1), whole);

    cluster_kill(cluster, 1);
    recovered_t recovered;
    assert_fails(disks_recover(cluster, false, &recovered, &err), STATUS_INVALID,
                 "up to date and whole");
    remove_files(cluster);
    assert_ok(disks_recover(cluster, false, &recovered, &err));
    assert_comes_back(cluster, DOCUMENTS);
    cluster_destroy(&cluster);
}

static void a_node_that_cannot_confirm_a_version_is_not_ready(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .seed = 0});
    for (uint32_t node = 1; node <= 2; node++) {
        cluster_kill(cluster, node);
        cluster_run_for(cluster, SECOND_NS);
        value_t view = cluster_view(cluster, 3);
        assert_int_equal(value_get(&view, "ready")->flag, node == 1);
    }
    assert_comes_back(cluster, DOCUMENTS);
    cluster_destroy(&cluster);
}

static void writes_and_queries_outlast_sends_that_bounce(void **state) {
    (void)state;
    for (int shares = 0; shares < 2; shares++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = shares});
        FOR_EACH_MEMBER (member, cluster) {
            sim_set_bounces(cluster->sim, member->id, 0.5);
        }
        for (uint32_t i = 1; i <= 9; i++) {
            add_one(cluster, 1 + i % 3, arena_printf(test_arena(), "x%u", i).data);
            assert_answers(cluster, 1 + i / 4, DOCUMENTS + i);
        }
        assert_true(sim_bounces(cluster->sim) > 100);
        cluster_destroy(&cluster);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_outcome_counts_the_disks),
        cmocka_unit_test(a_write_without_a_shards_other_node_outlives_the_store),
        cmocka_unit_test(spares_are_only_the_new_files_and_go_when_the_node_is_back),
        cmocka_unit_test(of_two_live_nodes_both_must_have_a_write),
        cmocka_unit_test(writes_that_one_of_two_took_alone_are_given_up_only_on_request),
        cmocka_unit_test(a_drop_counts_only_the_disks_that_have_it),
        cmocka_unit_test(a_version_whose_checkpoint_is_lost_is_given_up_only_with_consent),
        cmocka_unit_test(a_lost_version_costs_only_its_own_writes),
        cmocka_unit_test(a_node_that_cannot_be_asked_is_no_reason_to_lose_a_version),
        cmocka_unit_test(with_no_whole_version_the_other_shards_are_saved),
        cmocka_unit_test(a_store_that_lacks_files_gets_them_from_the_mirrors),
        cmocka_unit_test(a_node_that_cannot_confirm_a_version_is_not_ready),
        cmocka_unit_test(writes_and_queries_outlast_sends_that_bounce),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
