/* What a fleet does about each kind of fault, one scene at a time. */
#include <fcntl.h>
#include <unistd.h>

#include "tests/sim/response.h"
#include "tests/sim/scene.h"

static listing_t files_of(cluster_t *cluster, uint32_t node) {
    listing_t files;
    assert_ok(store_list(cluster->hosts[node].store, MANIFEST_FILES, &files, test_arena(), &err));
    return files;
}

static slice_t bytes_of(cluster_t *cluster, uint32_t node, const char *name) {
    slice_t bytes;
    assert_ok(store_get(cluster->hosts[node].store, name, &bytes, test_arena(), &err));
    return bytes;
}

static void assert_mirrors_the_store(cluster_t *cluster, uint32_t node) {
    listing_t files = files_of(cluster, node);
    assert_true(files.count > 0);
    for (size_t i = 0; i < files.count; i++) {
        const char *name = files.files[i].name.data;
        require(slice_equal(bytes_of(cluster, node, name), bytes_of(cluster, 1, name)),
                "%s differs on n%u", name, node);
    }
}

static void a_write_through_any_node_is_seen_through_all(void **state) {
    (void)state;
    for (int shares = 0; shares < 2; shares++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = shares});
        for (uint32_t writer = 1; writer <= 3; writer++) {
            add_one(cluster, writer, arena_printf(test_arena(), "x%u", writer).data);
            for (uint32_t reader = 1; reader <= 3; reader++) {
                assert_answers(cluster, reader, DOCUMENTS + writer);
            }
        }
        cluster_destroy(&cluster);
    }
}

static void a_query_outlives_a_node_in_every_phase(void **state) {
    (void)state;
    static const message_type_t phases[] = {MESSAGE_heartbeat, MESSAGE_shard_stats_request,
                                            MESSAGE_rank, MESSAGE_fetch};
    for (uint32_t scene = 0; scene < COUNT_OF(phases) * 2 * 3; scene++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = scene});
        message_t message = request("");
        message.to = address_of(1 + scene % 3, ACTOR_COORDINATOR, 0);
        uint64_t id = sim_send(cluster->sim, &message);
        uint32_t victim;
        do {
            victim = sim_run_until_sent(cluster->sim, phases[scene / 6], SECOND_NS);
        } while (victim == address_node(message.to));
        assert_int_not_equal(victim, 0);
        if (scene % 2) {
            cluster_kill(cluster, victim);
        } else {
            sim_freeze(cluster->sim, victim, true);
        }
        cluster_run_for(cluster, SECOND_NS);
        assert_true(sim_is_answered(cluster->sim, id));
        value_t response;
        assert_ok(sim_await(cluster->sim, id, &response, &err));
        assert_whole(&response, DOCUMENTS);
        cluster_destroy(&cluster);
    }
}

static void with_no_copy_left_the_error_names_shard_node_and_cause(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 1, .seed = 0});
    placement_t placement =
        placement_of(&cluster->membership, SLICE("default"), SHARDS, test_arena());
    uint32_t shard = 0;
    while (placement.nodes[shard] != 3) {
        shard++;
    }
    const char *lost = arena_printf(test_arena(), "shard %u has no live copy: node n3", shard).data;
    value_t response;
    sim_freeze(cluster->sim, 3, true);
    assert_fails(search(cluster, 2, "", &response, &err), STATUS_UNAVAILABLE,
                 arena_printf(test_arena(), "%s did not answer in 500 ms", lost).data);
    cluster_kill(cluster, 3);
    cluster_run_for(cluster, SECOND_NS);
    assert_fails(search(cluster, 1, "", &response, &err), STATUS_UNAVAILABLE,
                 arena_printf(test_arena(), "%s: the connection was lost", lost).data);
    cluster_destroy(&cluster);
}

static void a_node_that_is_cut_off_refuses_unless_stale_is_allowed(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .seed = 0});
    cluster_wire(cluster, 3, (wire_t){.loss = 1});
    add_one(cluster, 2, "x");
    value_t response;
    assert_fails(search(cluster, 3, "", &response, &err), STATUS_UNAVAILABLE,
                 "cannot prove that it has the newest version");
    assert_fails(upsert(cluster, 3, test_json("[{'id':'y'}]"), &err), STATUS_UNAVAILABLE,
                 "cannot prove");
    assert_ok(search(cluster, 3, ",'allow_stale':true", &response, &err));
    assert_whole(&response, DOCUMENTS);
    cluster_heal(cluster);
    assert_answers(cluster, 3, DOCUMENTS + 1);
    cluster_destroy(&cluster);
}

static void a_write_that_half_cannot_copy_is_not_acknowledged(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    cluster->mishap = 1;
    assert_fails(upsert(cluster, 1, test_json("[{'id':'x','t':'word','n':-1}]"), &err),
                 STATUS_INCOMPLETE, "only 1 of 3 nodes can be told of it");
    cluster_heal(cluster);
    cluster_await_calm(cluster);
    assert_answers(cluster, 3, DOCUMENTS + 1);
    cluster_destroy(&cluster);
}

static void a_slow_copier_holds_up_no_query(void **state) {
    (void)state;
    for (int shares = 0; shares < 2; shares++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = shares});
        sim_stall(cluster->sim, address_of(3, ACTOR_COPIER, COPIER_FOLLOWING), 20 * SECOND_NS);
        value_t document = test_json("{'id':'x'}");
        uint64_t id = sim_send(cluster->sim, MESSAGE(write, address_of(1, ACTOR_COORDINATOR, 0), 0,
                                                     .collection = SLICE("default"),
                                                     .upserts = &document, .upserts_count = 1));
        cluster_run_for(cluster, 3 * SECOND_NS);
        FOR_EACH_MEMBER (member, cluster) {
            assert_answers(cluster, member->id, DOCUMENTS);
        }
        assert_false(sim_is_answered(cluster->sim, id));
        cluster_run_for(cluster, 20 * SECOND_NS);
        assert_ok(sim_await(cluster->sim, id, &document, &err));
        cluster_destroy(&cluster);
    }
}

static void another_node_takes_over_the_writes_to_a_bucket(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .shares_store = true});
    add_one(cluster, 2, "x");
    sim_freeze(cluster->sim, 1, true);
    cluster_run_for(cluster, SECOND_NS);
    add_one(cluster, 3, "y");
    assert_answers(cluster, 2, DOCUMENTS + 2);
    cluster_heal(cluster);
    assert_answers(cluster, 1, DOCUMENTS + 2);
    cluster_destroy(&cluster);
}

/* The store's node comes back and is asked at once, before it has heard from anyone. */
static void assert_store_is_refused(cluster_t *cluster, int64_t total) {
    size_t files[] = {files_of(cluster, 2).count, files_of(cluster, 3).count};
    cluster_start(cluster, 1);
    value_t response;
    assert_fails(upsert(cluster, 1, test_json("[{'id':'z'}]"), &err), STATUS_MISMATCH,
                 "tutti fleet recover");
    for (int turn = 0; turn < 2; turn++) {
        assert_fails(search(cluster, 1, "", &response, &err), STATUS_MISMATCH,
                     "tutti fleet recover");
        assert_fails(upsert(cluster, 2, test_json("[{'id':'z'}]"), &err), STATUS_UNAVAILABLE,
                     "tutti fleet recover");
        assert_answers(cluster, 2, total);
        assert_answers(cluster, 3, total);
        cluster_run_for(cluster, 30 * SECOND_NS);
    }
    assert_int_equal(files_of(cluster, 2).count, files[0]);
    assert_int_equal(files_of(cluster, 3).count, files[1]);
}

static void a_wiped_store_is_refused(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    cluster_kill(cluster, 1);
    test_remove_folder(cluster->hosts[1].location);
    assert_store_is_refused(cluster, DOCUMENTS);
    cluster_destroy(&cluster);
}

static void a_wiped_store_starts_no_database_while_its_only_peer_is_away(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){2, 2, .seed = 0});
    cluster_kill(cluster, 1);
    cluster_kill(cluster, 2);
    test_remove_folder(cluster->hosts[1].location);
    assert_ok(journal_write(&(journal_entry_t){0}, cluster->hosts[1].journal, &err));
    cluster_start(cluster, 1);
    assert_fails(upsert(cluster, 1, test_json("[{'id':'z'}]"), &err), STATUS_UNAVAILABLE,
                 "the first write");
    assert_int_equal(files_of(cluster, 1).count, 0);
    cluster_destroy(&cluster);
}

static void a_store_that_was_put_back_is_refused(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .seed = 0});
    add_one(cluster, 2, "x");
    cluster_await_calm(cluster);
    uint64_t version;
    assert_ok(manifest_find_newest(cluster->hosts[1].store, 0, &version, &err));
    for (; version > 1; version--) {
        assert_ok(store_remove(cluster->hosts[1].store, manifest_name(version).text, &err));
    }
    cluster_kill(cluster, 1);
    assert_store_is_refused(cluster, DOCUMENTS + 1);
    cluster_destroy(&cluster);
}

static void spoil_files(cluster_t *cluster, uint32_t node, listing_t files) {
    for (size_t i = 0; i < files.count; i++) {
        const char *path = arena_printf(test_arena(), "%s/%s", cluster->hosts[node].location,
                                        files.files[i].name.data)
                               .data;
        char *noise =
            memset(arena_array(test_arena(), char, files.files[i].size), 0x55, files.files[i].size);
        int fd = open(path, O_WRONLY | O_CLOEXEC);
        assert_ok(fd_write(fd, (slice_t){noise, files.files[i].size / 2}, path, &err));
        close(fd);
    }
}

static void a_damaged_file_is_fetched_afresh(void **state) {
    (void)state;
    for (uint32_t copies = 1; copies <= 2; copies++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, copies, .seed = 0});
        listing_t files = files_of(cluster, 2);
        cluster_kill(cluster, 2);
        spoil_files(cluster, 2, files);
        cluster_start(cluster, 2);
        cluster_await_calm(cluster);
        for (int i = 0; i < 5; i++) {
            assert_answers(cluster, 2, DOCUMENTS);
            cluster_run_for(cluster, 300 * MILLISECOND_NS);
        }
        assert_mirrors_the_store(cluster, 2);
        cluster_destroy(&cluster);
    }
}

static void count_pieces(void *context, message_t *message, fate_t *fate) {
    size_t *pieces = context;
    pieces[address_node(fate->recipient)] +=
        message->type == MESSAGE_rank ? message->rank.pieces_count : 0;
}

static void the_faster_copy_is_preferred(void **state) {
    (void)state;
    for (uint32_t slow = 2; slow <= 3; slow++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 3, .seed = 0});
        size_t pieces[SIM_NODES] = {0};
        cluster_wire(cluster, slow, (wire_t){.delay_ns = 20 * MILLISECOND_NS});
        sim_set_hook(cluster->sim, count_pieces, pieces);
        for (int i = 0; i < 40; i++) {
            assert_answers(cluster, 1, DOCUMENTS);
        }
        assert_in_range(pieces[slow], 1, pieces[5 - slow] / 5);
        cluster_destroy(&cluster);
    }
}

static size_t shards_held(const value_t *view, size_t member) {
    const value_t *shards =
        value_get(value_get(&value_get(view, "nodes")->items[member], "shards"), "default");
    return shards ? shards->count : 0;
}

static void a_joining_node_is_ready_only_when_whole(void **state) {
    (void)state;
    cluster_t *cluster = open_fleet((cluster_plan_t){3, 2, .backfills = true});
    cluster_add(cluster, 4);
    cluster_set_membership(cluster);
    cluster_start(cluster, 4);
    sim_stall(cluster->sim, address_of(4, ACTOR_COPIER, COPIER_BACKFILLING), 3 * SECOND_NS);
    cluster->mishap = 0.3;
    int64_t total = DOCUMENTS;
    for (;; cluster_run_for(cluster, 200 * MILLISECOND_NS)) {
        value_t view = cluster_view(cluster, 4);
        if (value_get(&view, "ready")->flag) {
            assert_int_equal(shards_held(&view, 3), SHARDS * 2 / 4);
            break;
        }
        assert_true(sim_now_ns(cluster->sim) < 20 * SECOND_NS);
        cluster->mishap = total < DOCUMENTS + 20 ? cluster->mishap : 0;
        add_one(cluster, 2, arena_printf(test_arena(), "x%d", (int)total++).data);
        assert_answers(cluster, 1, total);
    }
    assert_true(total > DOCUMENTS + 3);
    assert_mirrors_the_store(cluster, 4);
    cluster_destroy(&cluster);
}

static void query_for(cluster_t *cluster, int64_t duration_ns) {
    for (int64_t end_ns = sim_now_ns(cluster->sim) + duration_ns;
         sim_now_ns(cluster->sim) < end_ns;) {
        FOR_EACH_MEMBER (member, cluster) {
            assert_answers(cluster, member->id, DOCUMENTS);
        }
        cluster_run_for(cluster, 10 * MILLISECOND_NS);
    }
}

static void shards_move_with_no_failed_query_and_their_files_go(void **state) {
    (void)state;
    for (int backfills = 0; backfills < 2; backfills++) {
        cluster_t *cluster = open_fleet((cluster_plan_t){3, 1, .backfills = backfills});
        cluster_add(cluster, 4);
        cluster_start(cluster, 4);
        cluster_set_membership(cluster);
        query_for(cluster, SECOND_NS);
        cluster_await_calm(cluster);
        assert_true(files_of(cluster, 2).count > 0);
        cluster->members[1].weight = 0;
        cluster_set_membership(cluster);
        query_for(cluster, SECOND_NS);
        cluster_await_calm(cluster);
        cluster_run_for(cluster, 25 * SECOND_NS);
        assert_int_equal(files_of(cluster, 2).count, 0);

        cluster_remove(cluster, 3);
        cluster_set_membership(cluster);
        query_for(cluster, SECOND_NS);
        cluster_kill(cluster, 3);
        cluster_await_calm(cluster);
        cluster_destroy(&cluster);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_write_through_any_node_is_seen_through_all),
        cmocka_unit_test(a_query_outlives_a_node_in_every_phase),
        cmocka_unit_test(with_no_copy_left_the_error_names_shard_node_and_cause),
        cmocka_unit_test(a_node_that_is_cut_off_refuses_unless_stale_is_allowed),
        cmocka_unit_test(a_write_that_half_cannot_copy_is_not_acknowledged),
        cmocka_unit_test(a_slow_copier_holds_up_no_query),
        cmocka_unit_test(another_node_takes_over_the_writes_to_a_bucket),
        cmocka_unit_test(a_wiped_store_is_refused),
        cmocka_unit_test(a_wiped_store_starts_no_database_while_its_only_peer_is_away),
        cmocka_unit_test(a_store_that_was_put_back_is_refused),
        cmocka_unit_test(a_damaged_file_is_fetched_afresh),
        cmocka_unit_test(the_faster_copy_is_preferred),
        cmocka_unit_test(a_joining_node_is_ready_only_when_whole),
        cmocka_unit_test(shards_move_with_no_failed_query_and_their_files_go),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
