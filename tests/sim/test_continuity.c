/* A store that is outdated, wiped, foreign or forked serves nothing, and costs no file. */
#include "tests/fixture/database.h"
#include "tests/sim/disks.h"
#include "tests/sim/generator.h"
#include "tests/sim/scene.h"

static void add_some(cluster_t *cluster, const char *prefix, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        add_one(cluster, 1, arena_printf(test_arena(), "%s%u", prefix, i).data);
    }
}

static void kill_all(cluster_t *cluster) {
    FOR_EACH_MEMBER (member, cluster) {
        cluster_kill(cluster, member->id);
    }
}

static void restart_first_node(cluster_t *cluster) {
    cluster_kill(cluster, 1);
    cluster_start(cluster, 1);
}

static void assert_all_answer(cluster_t *cluster, int64_t total) {
    cluster_heal(cluster);
    cluster_await_calm(cluster);
    FOR_EACH_MEMBER (member, cluster) {
        assert_answers(cluster, member->id, total);
    }
}

/* Stale answers, tokens and writes too. */
static void assert_down(cluster_t *cluster, uint32_t node, const char *words) {
    value_t answer;
    assert_fails(search(cluster, node, "", &answer, &err), STATUS_MISMATCH, words);
    assert_fails(search(cluster, node, ",'allow_stale':true", &answer, &err), STATUS_MISMATCH,
                 words);
    assert_fails(cluster_ask(cluster, node,
                             MESSAGE(get_tokens, 0, 0, .body = test_json("{'ids':['x']}")), &answer,
                             &err),
                 STATUS_MISMATCH, words);
    assert_fails(upsert(cluster, node, test_json("[{'id':'z'}]"), &err), STATUS_MISMATCH, words);
    value_t view = cluster_view(cluster, node);
    assert_false(value_get(&view, "ready")->flag);
    assert_non_null(strstr(test_print(&value_get(&view, "nodes")->items[node - 1]), words));
}

/* As a write does that was confirmed a while ago, and then held up on its way. */
static void write_behind_the_coordinator(cluster_t *cluster, bool changes) {
    value_t document = test_json("{'id':'y'}");
    message_t *write =
        MESSAGE(write, address_of(1, ACTOR_INGESTOR, 0), 0, .collection = SLICE("default"),
                .upserts = &document, .upserts_count = changes, .delete_ids = &SLICE("absent"),
                .delete_ids_count = 1);
    write->from = address_of(1, ACTOR_COORDINATOR, 0);
    sim_inject(cluster->sim, write, 0);
}

/* A stopped fleet, with three writes that the backup of its first node lacks. */
static cluster_t *open_stopped_fleet(cluster_plan_t plan, backup_t *backup) {
    cluster_t *cluster = open_fleet(plan);
    *backup = disks_back_up(cluster, 1);
    add_some(cluster, "x", 3);
    kill_all(cluster);
    return cluster;
}

typedef enum { OUTDATED, WIPED, FOREIGN, SPOILINGS } spoiling_t;

static const char *spoil(cluster_t *cluster, spoiling_t how, const backup_t *backup) {
    if (how == OUTDATED) {
        disks_restore_files(cluster, 1, backup);
        return "gone back from version";
    }
    if (how == FOREIGN) {
        disks_restore_by_copy(cluster, backup);
        return "the database";
    }
    disks_wipe(cluster, 1);
    return "the store is empty";
}

static void a_node_knows_by_itself_that_its_store_is_wrong(void **state) {
    (void)state;
    for (uint32_t scene = 0; scene < 3 * SPOILINGS; scene++) {
        uint32_t nodes = 1 + scene / SPOILINGS;
        backup_t backup;
        cluster_t *cluster =
            open_stopped_fleet((cluster_plan_t){nodes, nodes, .seed = scene}, &backup);
        backup_t newest = disks_back_up(cluster, 1);
        const char *words = spoil(cluster, scene % SPOILINGS, &backup);
        const char *files = disks_list(cluster, 1);
        cluster_start(cluster, 1);
        write_behind_the_coordinator(cluster, true);
        assert_down(cluster, 1, words);
        cluster_run_for(cluster, 5 * SECOND_NS);
        assert_down(cluster, 1, "tutti fleet recover");
        assert_string_equal(disks_list(cluster, 1), files);
        cluster_kill(cluster, 1);
        disks_restore_files(cluster, 1, &newest);
        assert_all_answer(cluster, DOCUMENTS + 3);
        cluster_destroy(&cluster);
    }
}

static void recovery_brings_back_the_writes_that_a_backup_lacks(void **state) {
    (void)state;
    for (uint32_t scene = 0; scene < 2 * SPOILINGS; scene++) {
        uint32_t nodes = 2 + scene / SPOILINGS;
        cluster_t *cluster = open_fleet((cluster_plan_t){nodes, 2, .seed = scene});
        backup_t backup = disks_back_up(cluster, 1);
        if (nodes == 3) {
            cluster_kill(cluster, 3);
        }
        add_some(cluster, "x", 3);
        kill_all(cluster);
        const char *words = spoil(cluster, scene % SPOILINGS, &backup);
        cluster_start(cluster, 1);
        if (nodes == 3) {
            cluster_start(cluster, 3);
        }
        assert_down(cluster, 1, words);
        cluster_heal(cluster);
        cluster_kill(cluster, 1);
        recovered_t recovered;
        if (scene % SPOILINGS == FOREIGN) {
            assert_fails(disks_recover(cluster, true, &recovered, &err), STATUS_INVALID, "--side");
        }
        assert_ok(scene % SPOILINGS == FOREIGN ? disks_recover_side(cluster, 2, &recovered, &err)
                                               : disks_recover(cluster, false, &recovered, &err));
        assert_int_equal(recovered.lost_through, 0);
        assert_all_answer(cluster, DOCUMENTS + 3);
        add_one(cluster, nodes, "y");
        cluster_destroy(&cluster);
    }
}

static void without_a_journal_a_node_waits_for_the_others(void **state) {
    (void)state;
    for (uint32_t scene = 0; scene < 2 * SPOILINGS; scene++) {
        uint32_t nodes = 2 + scene / SPOILINGS;
        backup_t backup;
        cluster_t *cluster =
            open_stopped_fleet((cluster_plan_t){nodes, nodes, .seed = scene}, &backup);
        spoil(cluster, scene % SPOILINGS, &backup);
        disks_lose_journal(cluster, 1);
        cluster_start(cluster, 1);
        value_t answer;
        assert_fails(search(cluster, 1, ",'allow_stale':true", &answer, &err), STATUS_UNAVAILABLE,
                     "no journal");
        answer = cluster_view(cluster, 1);
        assert_false(value_get(&answer, "ready")->flag);
        cluster_heal(cluster);
        cluster_run_for(cluster, 200 * MILLISECOND_NS);
        assert_down(cluster, 1, "tutti fleet recover");
        cluster_destroy(&cluster);
    }
}

static void and_serves_once_they_vouch_for_its_store(void **state) {
    (void)state;
    for (int shares = 0; shares < 2; shares++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = shares});
        kill_all(cluster);
        disks_lose_journal(cluster, 1);
        cluster_start(cluster, 1);
        cluster_run_for(cluster, 2 * SECOND_NS);
        cluster_start(cluster, 2);
        cluster_run_for(cluster, 2 * SECOND_NS);
        add_one(cluster, 1, "x");
        assert_all_answer(cluster, DOCUMENTS + 1);
        cluster_destroy(&cluster);
    }
}

/* It cannot know better by itself, and has answered before it hears of the others. */
static void a_node_that_was_put_back_whole_stops_at_first_contact(void **state) {
    (void)state;
    backup_t backup;
    cluster_t *cluster = open_stopped_fleet((cluster_plan_t){3, 3, .seed = 0}, &backup);
    disks_restore_files(cluster, 1, &backup);
    disks_restore_journal(cluster, 1, &backup);
    cluster_start(cluster, 1);
    assert_answers(cluster, 1, DOCUMENTS);
    cluster_heal(cluster);
    cluster_run_for(cluster, 200 * MILLISECOND_NS);
    assert_down(cluster, 1, "tutti fleet recover");
    assert_answers(cluster, 2, DOCUMENTS + 3);
    cluster_destroy(&cluster);
}

static void clean_up(cluster_t *cluster) {
    value_t answer;
    assert_ok(cluster_ask(
        cluster, 1,
        MESSAGE(cleanup, 0, 0, .body = test_json("{'keep_versions':1,'keep_seconds':0}")), &answer,
        &err));
}

/* The last node alone remembers `lost` writes. The others are put back, and take `kept` others. */
static cluster_t *fork_fleet(random_t *random, uint32_t lost, uint32_t kept) {
    uint32_t nodes = 2 + random_below(random, 3);
    cluster_t *cluster = open_fleet((cluster_plan_t){nodes, nodes, .seed = random_next(random)});
    backup_t backups[SIM_NODES];
    for (uint32_t node = 1; node < nodes; node++) {
        backups[node] = disks_back_up(cluster, node);
    }
    add_some(cluster, "lost", lost);
    cluster_await_calm(cluster);
    kill_all(cluster);
    for (uint32_t node = 1; node < nodes; node++) {
        disks_restore_files(cluster, node, &backups[node]);
        disks_restore_journal(cluster, node, &backups[node]);
        cluster_start(cluster, node);
    }
    for (uint32_t i = 0; i < kept; i++) {
        if (random_below(random, 3) == 0) {
            restart_first_node(cluster);
        }
        add_one(cluster, 1, arena_printf(test_arena(), "kept%u", i).data);
    }
    if (random_below(random, 2)) {
        clean_up(cluster);
    }
    cluster_run_for(cluster, 25 * SECOND_NS);
    return cluster;
}

static void give_up_mirror(cluster_t *cluster, uint32_t node) {
    cluster_kill(cluster, node);
    disks_wipe(cluster, node);
    cluster_start(cluster, node);
}

static void go_on_with_the_last_mirror(cluster_t *cluster, uint32_t given_up) {
    uint32_t nodes = cluster->plan.nodes;
    recovered_t recovered;
    cluster_kill(cluster, 1);
    assert_fails(disks_recover(cluster, true, &recovered, &err),
                 nodes > 2 ? STATUS_MISMATCH : STATUS_INVALID, "--side");
    assert_ok(disks_recover_side(cluster, nodes, &recovered, &err));
    assert_int_equal(recovered.lost_through, 0);
    test_database_t kept = test_database_open(recovered.given_up.data);
    assert_int_equal(collection_documents(test_database_collection(&kept)), DOCUMENTS + given_up);
    test_database_close(&kept);
    for (uint32_t node = 2; node < nodes; node++) {
        give_up_mirror(cluster, node);
    }
}

static void a_fork_is_named_at_first_contact_and_either_side_can_be_kept(void **state) {
    (void)state;
    for (uint64_t round = 0; round < world_rounds(8); round++) {
        random_t random = test_random(round);
        uint32_t lost = 1 + random_below(&random, 6);
        uint32_t kept = 1 + random_below(&random, 6);
        cluster_t *cluster = fork_fleet(&random, lost, kept);
        uint32_t last = cluster->plan.nodes;
        const char *files[] = {disks_list(cluster, 1), disks_list(cluster, last)};
        cluster_start(cluster, last);
        assert_down(cluster, last, "the history has forked");
        cluster_run_for(cluster, 200 * MILLISECOND_NS);
        for (uint32_t node = 1; node <= last; node++) {
            assert_down(cluster, node, "the history has forked");
        }
        cluster_run_for(cluster, 30 * SECOND_NS);
        assert_string_equal(disks_list(cluster, 1), files[0]);
        assert_string_equal(disks_list(cluster, last), files[1]);
        if (round % 2) {
            give_up_mirror(cluster, last);
        } else {
            go_on_with_the_last_mirror(cluster, kept);
        }
        assert_all_answer(cluster, DOCUMENTS + (round % 2 ? kept : lost));
        cluster_destroy(&cluster);
    }
}

static void write_directly(cluster_t *cluster, const char *prefix, uint32_t count) {
    for (uint32_t i = 0; i < count; i++) {
        test_database_t process = test_database_open(cluster->hosts[1].location);
        test_database_ingest(&process, test_json("[{'id':'%s%u','t':'word','n':-1}]", prefix, i),
                             (test_ingest_t){0});
        test_database_close(&process);
    }
}

/* More processes write than a manifest lists. Without a fork, that is no reason to stop. */
static void a_restored_store_that_commands_have_written_to_is_refused(void **state) {
    (void)state;
    static const uint32_t counts[] = {1, 2, 5, LINEAGE_COMMANDS + 8};
    for (uint32_t i = 0; i < COUNT_OF(counts); i++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){2, 2, .seed = i});
        backup_t backup = disks_back_up(cluster, 1);
        add_some(cluster, "x", 1);
        kill_all(cluster);
        write_directly(cluster, "fine", counts[i]);
        backup_t sound = disks_back_up(cluster, 1);
        disks_restore_files(cluster, 1, &backup);
        write_directly(cluster, "forked", counts[i]);
        cluster_start(cluster, 1);
        assert_down(cluster, 1, "the history has forked");
        cluster_kill(cluster, 1);
        disks_restore_files(cluster, 1, &sound);
        assert_all_answer(cluster, DOCUMENTS + 1 + counts[i]);
        cluster_destroy(&cluster);
    }
}

static void no_number_of_commands_hides_a_fork(void **state) {
    (void)state;
    random_t random = test_random(0);
    cluster_t *cluster = fork_fleet(&random, 3, 1);
    for (uint32_t i = 0; i < 2 * LINEAGE_COMMANDS; i++) {
        write_directly(cluster, "command", 1);
        add_one(cluster, 1, "node");
    }
    clean_up(cluster);
    cluster_start(cluster, cluster->plan.nodes);
    assert_down(cluster, cluster->plan.nodes, "the history has forked");
    assert_down(cluster, 1, "the history has forked");
    cluster_destroy(&cluster);
}

static void a_mirror_of_another_database_is_down_alone(void **state) {
    (void)state;
    cluster_t *other = open_fleet((cluster_plan_t){2, 2, .seed = 0});
    backup_t stranger = disks_back_up(other, 2);
    for (uint32_t nodes = 2; nodes <= 3; nodes++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){nodes, 2, .seed = nodes});
        kill_all(cluster);
        disks_restore_files(cluster, nodes, &stranger);
        cluster_heal(cluster);
        cluster_run_for(cluster, SECOND_NS);
        assert_down(cluster, nodes, "move its folder `mirror` aside");
        add_one(cluster, nodes - 1, "x");
        assert_answers(cluster, 1, DOCUMENTS + 1);
        cluster_destroy(&cluster);
    }
    cluster_destroy(&other);
}

/* The store's node is slow to poll its store, and seems well meanwhile. */
static void an_empty_mirror_copies_nothing_from_an_unchecked_store(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .seed = 0});
    backup_t backup = disks_back_up(cluster, 1);
    cluster_kill(cluster, 1);
    disks_restore_by_copy(cluster, &backup);
    cluster_start(cluster, 1);
    sim_stall(cluster->sim, address_of(1, ACTOR_COPIER, COPIER_POLLING), SECOND_NS);
    give_up_mirror(cluster, 3);
    cluster_run_for(cluster, 3 * SECOND_NS);
    cluster_kill(cluster, 1);
    disks_wipe(cluster, 1);
    recovered_t recovered;
    assert_ok(disks_recover(cluster, false, &recovered, &err));
    assert_all_answer(cluster, DOCUMENTS);
    cluster_destroy(&cluster);
}

/* The third node missed a version. It has been told of that version, but the store is swapped
 * before its copier fetches the manifest. */
static void a_mirror_that_fetches_from_a_swapped_store_says_how_to_recover(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .seed = 0});
    sim_freeze(cluster->sim, 3, true);
    add_one(cluster, 1, "x");
    backup_t backup = disks_back_up(cluster, 1);
    sim_stall(cluster->sim, address_of(3, ACTOR_COPIER, COPIER_FOLLOWING), SECOND_NS);
    sim_freeze(cluster->sim, 3, false);
    cluster_run_for(cluster, 300 * MILLISECOND_NS);
    message_t message = request("");
    message.to = address_of(3, ACTOR_COORDINATOR, 0);
    uint64_t id = sim_send(cluster->sim, &message);
    cluster_run_for(cluster, 100 * MILLISECOND_NS);
    cluster_kill(cluster, 1);
    disks_restore_by_copy(cluster, &backup);
    write_directly(cluster, "foreign", (uint32_t)backup.version);
    cluster_start(cluster, 1);
    value_t answer;
    failure_t failure;
    assert_int_equal(sim_await(cluster->sim, id, &answer, &failure), STATUS_MISMATCH);
    assert_non_null(strstr(failure.message, "the store held the database"));
    assert_non_null(strstr(failure.message, "tutti fleet recover"));
    cluster_destroy(&cluster);
}

/* The committer and the maintenance workers may meet the loss before the replica's next poll. */
static void so_does_a_worker_that_finds_its_store_gone_back(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){2, 2, .seed = 0});
    add_one(cluster, 1, "x");
    store_t *store = cluster->hosts[1].store;
    snapshot_t *snapshot;
    assert_ok(snapshot_open(&snapshot, store, NULL, &err));
    assert_ok(store_remove(store, manifest_name(snapshot_manifest(snapshot)->version).text, &err));
    assert_fails(snapshot_refresh(&snapshot, store, &err), STATUS_MISMATCH, "tutti fleet recover");
    snapshot_release(&snapshot);
    cluster_destroy(&cluster);
}

/* The third node was away during the last write, so only the others can tell it. */
static void a_bucket_that_has_gone_back_is_refused_by_every_node(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = true});
    cluster_kill(cluster, 3);
    add_one(cluster, 2, "x");
    cluster_run_for(cluster, SECOND_NS);
    kill_all(cluster);
    test_database_t bucket = test_database_open(cluster->hosts[1].location);
    manifest_name_t newest = manifest_name(disks_recorded(cluster, 1));
    slice_t bytes;
    assert_ok(store_get(bucket.store, newest.text, &bytes, test_arena(), &err));
    assert_ok(store_remove(bucket.store, newest.text, &err));
    cluster_heal(cluster);
    for (uint32_t node = 3; node > 0; node--) {
        assert_down(cluster, node, "`journal` aside");
    }
    assert_ok(store_put(bucket.store, newest.text, bytes, &err));
    assert_all_answer(cluster, DOCUMENTS + 1);
    test_database_close(&bucket);
    cluster_destroy(&cluster);
}

static void a_write_straight_to_the_store_is_seen_by_the_next_search(void **state) {
    (void)state;
    for (uint32_t scene = 0; scene < 6; scene++) {
        cluster_t *cluster =
            open_fleet((cluster_plan_t){3, 2, .shares_store = scene % 2, .seed = scene});
        write_directly(cluster, "x", 1);
        assert_answers(cluster, 1 + scene / 2, DOCUMENTS + 1);
        cluster_destroy(&cluster);
    }
}

/* The fleet's own write is slow to replicate, or changes nothing, and would hide the one before. */
static void so_is_one_that_the_fleet_has_already_built_on(void **state) {
    (void)state;
    for (int scene = 0; scene < 4; scene++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = scene % 2});
        sim_stall(cluster->sim, address_of(3, ACTOR_COPIER, COPIER_FOLLOWING), 2 * SECOND_NS);
        write_directly(cluster, "x", 1);
        write_behind_the_coordinator(cluster, scene / 2);
        cluster_run_for(cluster, 20 * MILLISECOND_NS);
        assert_answers(cluster, 2, DOCUMENTS + 1);
        cluster_destroy(&cluster);
    }
}

static void another_node_ingests_while_one_cannot_reach_the_bucket(void **state) {
    (void)state;
    for (int restarts = 0; restarts < 2; restarts++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = true});
        cluster->hosts[1].is_cut_off = true;
        if (restarts) {
            restart_first_node(cluster);
        }
        cluster_run_for(cluster, 5 * SECOND_NS);
        add_one(cluster, 3, "x");
        assert_answers(cluster, 2, DOCUMENTS + 1);
        cluster_destroy(&cluster);
    }
}

static void a_node_that_cannot_reach_the_bucket_asks_the_others(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .shares_store = true});
    cluster->hosts[3].is_cut_off = true;
    write_directly(cluster, "x", 1);
    assert_answers(cluster, 3, DOCUMENTS + 1);
    value_t view = cluster_view(cluster, 1);
    assert_non_null(strstr(test_print(&view), "the bucket does not answer"));
    cluster->hosts[1].is_cut_off = cluster->hosts[2].is_cut_off = true;
    assert_answers(cluster, 3, DOCUMENTS + 1);
    cluster_wire(cluster, 3, (wire_t){.loss = 1});
    assert_fails(search(cluster, 3, "", &view, &err), STATUS_UNAVAILABLE, "cannot prove");
    cluster_destroy(&cluster);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_node_knows_by_itself_that_its_store_is_wrong),
        cmocka_unit_test(recovery_brings_back_the_writes_that_a_backup_lacks),
        cmocka_unit_test(without_a_journal_a_node_waits_for_the_others),
        cmocka_unit_test(and_serves_once_they_vouch_for_its_store),
        cmocka_unit_test(a_node_that_was_put_back_whole_stops_at_first_contact),
        cmocka_unit_test(no_number_of_commands_hides_a_fork),
        cmocka_unit_test(another_node_ingests_while_one_cannot_reach_the_bucket),
        cmocka_unit_test(a_fork_is_named_at_first_contact_and_either_side_can_be_kept),
        cmocka_unit_test(a_restored_store_that_commands_have_written_to_is_refused),
        cmocka_unit_test(a_mirror_of_another_database_is_down_alone),
        cmocka_unit_test(an_empty_mirror_copies_nothing_from_an_unchecked_store),
        cmocka_unit_test(a_mirror_that_fetches_from_a_swapped_store_says_how_to_recover),
        cmocka_unit_test(so_does_a_worker_that_finds_its_store_gone_back),
        cmocka_unit_test(a_bucket_that_has_gone_back_is_refused_by_every_node),
        cmocka_unit_test(a_write_straight_to_the_store_is_seen_by_the_next_search),
        cmocka_unit_test(so_is_one_that_the_fleet_has_already_built_on),
        cmocka_unit_test(a_node_that_cannot_reach_the_bucket_asks_the_others),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
