/* Restores, renames, conditions on one collection, and what versions say of their changes. */
#include <inttypes.h>

#include "core/index/commit/commit.h"
#include "core/index/ingest/prepare.h"
#include "core/index/maintain/cleanup.h"
#include "proto/api/history.h"
#include "proto/api/write.h"
#include "tests/fixture/alter.h"
#include "tests/unit/index/meddling.h"

enum { NOW_S = 1700000000 };

static change_t write_to(const char *collection, const char *json) {
    change_t change;
    value_t body = test_json("%s", json);
    assert_ok(change_parse(&change, slice_of(collection), &body, test_arena(), &err));
    change.time_s = NOW_S;
    return change;
}

static change_t write_of(const char *json) {
    return write_to("default", json);
}

static change_t rename_of(const char *from, const char *to, bool replace) {
    return (change_t){.collection = slice_of(from),
                      .rename_to = slice_of(to),
                      .replace = replace,
                      .time_s = NOW_S};
}

static change_t restore_of(uint64_t version) {
    return (change_t){.collection = SLICE("default"), .restore = version, .time_s = NOW_S};
}

static status_t try_prepare(test_database_t *database, change_t *change, failure_t *err) {
    change_t asked = *change;
    return change_prepare(change, &(outcome_t){0}, database->store, &(uint64_t){0}, &asked,
                          test_arena(), err);
}

static change_t prepared(test_database_t *database, change_t change) {
    assert_ok(try_prepare(database, &change, &err));
    change.may_defer = true;
    return change;
}

static outcome_t commit(test_database_t *database, change_t change) {
    outcome_t outcome;
    assert_ok(change_commit(database->store, &database->snapshot, &change, &outcome, &err));
    return outcome;
}

static status_t status_of(test_database_t *database, change_t change) {
    failure_t failure;
    return change_commit(database->store, &database->snapshot, &change, &(outcome_t){0}, &failure);
}

static void clean_up(test_database_t *database) {
    assert_ok(cleanup_store(database->store, (retention_t){.versions = 1}, &(cleaned_t){0}, &err));
}

static void assert_whole(const test_database_t *database) {
    verified_t verified;
    assert_ok(verify_database(database->store, SLICE(""), &verified, test_arena(), &err));
    assert_int_equal(verified.damaged_count, 0);
}

static version_list_t list_versions(const test_database_t *database, versions_request_t request) {
    version_list_t list;
    assert_ok(history_list(&list, database->store, &request, test_arena(), &err));
    return list;
}

static change_t merge_of(const test_database_t *database) {
    change_t merge;
    assert_ok(compact_prepare(&merge, database->store, database->snapshot,
                              test_database_collection(database), (compaction_t){0}, test_arena(),
                              &err));
    return merge;
}

enum { IDS = 6, STEPS = 120 };

typedef struct {
    int64_t numbers[IDS]; /* -1 for a document that is absent */
} contents_t;

static const char *id_of(size_t number) {
    return arena_printf(test_arena(), "d%zu", number).data;
}

/* Merges and restores are prepared at one step and committed at a later one, with writes, other
 * restores and clean-ups in between. The twin is a list of each version's contents. */
static void restores_agree_with_a_list_of_versions(void **state) {
    (void)state;
    random_t random = test_random(0);
    test_database_t database = test_database_open(NULL);
    contents_t versions[STEPS + 2];
    contents_t now = {{-1, -1, -1, -1, -1, -1}};
    change_t merge = {0};
    bool is_outdated = false; /* the merge, by a restore */
    change_t restore = {0};
    uint64_t oldest = commit(&database, write_of("{'upsert':[{'id':'kept'}]}")).version;
    for (int64_t step = 0; step < STEPS; step++) {
        uint64_t newest = version_of(&database);
        versions[newest] = now;
        size_t id = random_below(&random, IDS);
        uint64_t choice = random_below(&random, 10);
        if (choice < 4) {
            commit(&database,
                   write_of(arena_printf(test_arena(),
                                         "{'upsert':[{'id':'%s','n':%" PRId64 "},{'id':'kept'}]}",
                                         id_of(id), step)
                                .data));
            now.numbers[id] = step;
        } else if (choice < 5) {
            commit(&database,
                   write_of(arena_printf(test_arena(), "{'delete':['%s']}", id_of(id)).data));
            now.numbers[id] = -1;
        } else if (choice < 7 && restore.restore) {
            commit(&database, restore);
            now = versions[restore.restore];
            restore = (change_t){0};
            is_outdated = true;
        } else if (choice < 7) {
            restore = prepared(
                &database,
                restore_of(oldest + random_below(&random, (uint32_t)(newest - oldest + 1))));
        } else if (choice < 9 && prepared_merge_is_set(&merge.merge)) {
            assert_int_equal(status_of(&database, merge),
                             is_outdated ? STATUS_CONFLICT : STATUS_OK);
            merge = (change_t){0};
        } else if (choice < 9) {
            merge = merge_of(&database);
            is_outdated = false;
        } else {
            clean_up(&database);
            oldest = newest;
        }
        for (size_t i = 0; i < IDS; i++) {
            assert_int_equal(number_of(&database, id_of(i)), now.numbers[i]);
        }
    }
    clean_up(&database);
    assert_whole(&database);
    test_database_close(&database);
}

static void a_restore_names_what_it_lacks(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, write_to("other", "{'upsert':[{'id':'a'}]}"));
    commit(&database, write_of("{'upsert':[{'id':'a','n':1}]}"));
    change_t change = restore_of(1);
    assert_fails(try_prepare(&database, &change, &err), STATUS_NOT_FOUND,
                 "version 1 has no collection \"default\"");
    change = restore_of(3);
    assert_fails(try_prepare(&database, &change, &err), STATUS_NOT_FOUND, "its newest is 2");

    slice_t name = test_database_collection(&database)->shards->segments->file.name;
    name = arena_copy(test_arena(), name);
    commit(&database, (change_t){.collection = SLICE("default"), .drop = true});
    assert_ok(store_remove(database.store, name.data, &err));
    change = restore_of(2);
    assert_fails(try_prepare(&database, &change, &err), STATUS_CORRUPT, "is missing");
    clean_up(&database);
    change = restore_of(2);
    assert_fails(try_prepare(&database, &change, &err), STATUS_EXPIRED,
                 "version 2 has been cleaned up");
    assert_int_equal(count_files(&database, MANIFEST_FILES), 1);
    test_database_close(&database);
}

/* It would otherwise put back rows that the restore has undone, or a codec of other vectors. */
static void work_that_spans_a_restore_is_not_applied_blindly(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, write_of("{'upsert':[{'id':'a','n':1},{'id':'b','n':1}]}"));
    commit(&database, write_of("{'patch':[{'id':'a','n':2}]}"));
    change_t patch = prepared(&database, write_of("{'patch':[{'id':'a','m':3}]}"));
    change_t upsert = prepared(&database, write_of("{'upsert':[{'id':'c','n':3}]}"));
    change_t training = merge_of(&database);
    training.merge.trained = &(codec_entry_t){.field = SLICE("v")};
    training.merge.trained_count = 1;
    assert_outcome(commit(&database, prepared(&database, restore_of(1))), 2, 0, 2);
    assert_int_equal(status_of(&database, patch), STATUS_OVERLOADED);
    assert_int_equal(status_of(&database, training), STATUS_CONFLICT);
    training.merge.alterations = test_database_collection(&database)->alterations;
    assert_fails(
        change_commit(database.store, &database.snapshot, &training, &(outcome_t){0}, &err),
        STATUS_CONFLICT, "while a codec was trained");
    assert_outcome(commit(&database, upsert), 1, 0, 0);
    assert_int_equal(number_of(&database, "a"), 1);
    assert_no_strays(&database);
    test_database_close(&database);
}

static void a_rename_takes_along_the_writes_of_its_group(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, write_of("{'upsert':[{'id':'old','n':0}]}"));
    commit(&database, write_to("next", "{'upsert':[{'id':'a','n':1},{'id':'b','n':1}]}"));
    change_t changes[] = {write_to("next", "{'delete':['b'],'upsert':[{'id':'c','n':2}]}"),
                          write_of("{'upsert':[{'id':'lost','n':2}]}"),
                          rename_of("next", "default", false),
                          rename_of("next", "default", true),
                          write_of("{'patch':[{'id':'c','n':3}]}"),
                          write_of("{'upsert':[{'id':'d','n':3}]}"),
                          write_to("next", "{'delete':['a']}")};
    change_result_t results[COUNT_OF(changes)];
    size_t decided;
    assert_ok(changes_commit(database.store, &database.snapshot, 0, changes, COUNT_OF(changes),
                             false, &decided, results, test_arena(), &err));
    assert_int_equal(decided, COUNT_OF(changes));
    assert_int_equal(results[2].failure.code, STATUS_CONFLICT);
    assert_outcome(results[3].outcome, 2, 0, 2);
    assert_int_equal(results[6].failure.code, STATUS_NOT_FOUND);
    const struct {
        const char *id;
        int64_t number;
    } expected[] = {{"a", 1}, {"b", -1}, {"c", 3}, {"d", 3}, {"old", -1}, {"lost", -1}};
    for (size_t i = 0; i < COUNT_OF(expected); i++) {
        assert_int_equal(number_of(&database, expected[i].id), expected[i].number);
    }
    version_list_t list =
        list_versions(&database, (versions_request_t){.limit = 1, .collection = SLICE("default")});
    value_t found = kept_version_encode(list.versions, test_arena());
    value_t wanted = test_json(
        "{'version':3,'time':'2023-11-14T22:13:20Z','changes':["
        "{'collection':'default','kind':'write','added':1,'replaced':0,'deleted':0},"
        "{'collection':'default','kind':'rename','added':2,'replaced':0,'deleted':2,'from':'next'},"
        "{'collection':'default','kind':'write','added':1,'replaced':1,'deleted':0}]}");
    assert_string_equal(test_print(&found), test_print(&wanted));
    assert_no_strays(&database);
    test_database_close(&database);
}

/* An ingest that spans an alteration is altered too, but this one was another collection's. */
static void a_rename_brings_no_alteration_to_an_ingest_under_way(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t ingest;
    assert_ok(test_database_load(&database, test_json("[{'id':'b','n':2}]"), (test_ingest_t){0},
                                 &ingest, &err));
    ingest.collection = SLICE("next");
    commit(&database, write_of("{'upsert':[{'id':'a','n':1,'m':1}]}"));
    test_database_alter(&database, test_alteration(&database, "{'fields':{'n':null}}"),
                        REBUILD_STEP_BYTES);
    commit(&database, rename_of("default", "next", false));
    assert_int_equal(status_of(&database, ingest), STATUS_CONFLICT);
    test_database_close(&database);
}

static bool is_unchanged_since(test_database_t *database, const char *collection,
                               uint64_t version) {
    change_t change = {.collection = slice_of(collection),
                       .collection_conditional = true,
                       .if_collection_version = version};
    failure_t failure;
    status_t status = change_check_condition(&change, snapshot_manifest(database->snapshot),
                                             database->store, &failure);
    assert_true(status == STATUS_OK || status == STATUS_CONFLICT);
    return status == STATUS_OK;
}

static void a_condition_sees_only_its_own_collection(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, write_of("{'upsert':[{'id':'a'}]}"));
    commit(&database, write_of("{'upsert':[{'id':'b'}]}"));
    commit(&database, write_to("other", "{'upsert':[{'id':'a'}]}"));
    commit(&database, write_of("{'delete':['absent'],'idempotency_key':'k'}"));
    assert_int_equal(test_database_compact(&database).version, 5);
    assert_false(is_unchanged_since(&database, "default", 1));
    assert_true(is_unchanged_since(&database, "default", 2));
    assert_false(is_unchanged_since(&database, "default", 6));
    assert_true(is_unchanged_since(&database, "never", 0));

    commit(&database,
           (change_t){.collection = SLICE("default"), .schema = test_json("{'bm25':{'b':0}}")});
    assert_false(is_unchanged_since(&database, "default", 5));
    commit(&database, prepared(&database, restore_of(6)));
    assert_false(is_unchanged_since(&database, "default", 6));
    commit(&database, rename_of("other", "new", false));
    assert_false(is_unchanged_since(&database, "other", 7));
    assert_false(is_unchanged_since(&database, "new", 7));
    assert_true(is_unchanged_since(&database, "other", 8));
    commit(&database, (change_t){.collection = SLICE("default"), .drop = true});
    assert_false(is_unchanged_since(&database, "default", 8));
    assert_true(is_unchanged_since(&database, "other", 8));
    clean_up(&database);
    assert_false(is_unchanged_since(&database, "default", 8));
    assert_true(is_unchanged_since(&database, "default", 9));
    test_database_close(&database);
}

static void pages_cover_each_kept_version_once(void **state) {
    (void)state;
    enum { NEWEST = 9, KEPT = 7 };
    test_database_t database = test_database_open(NULL);
    assert_int_equal(list_versions(&database, (versions_request_t){.limit = 1}).versions_count, 0);
    while (commit(&database, write_of("{'upsert':[{'id':'a'}]}")).version < NEWEST) {
    }
    assert_ok(
        cleanup_store(database.store, (retention_t){.versions = KEPT}, &(cleaned_t){0}, &err));
    for (uint32_t limit = 1; limit <= KEPT + 1; limit++) {
        uint64_t expected = NEWEST;
        for (versions_request_t request = {.limit = limit};
             !request.before.kind || request.before.integer;) {
            version_list_t list = list_versions(&database, request);
            assert_int_equal(list.oldest, NEWEST - KEPT + 1);
            assert_in_range(list.versions_count, 1, limit);
            for (size_t i = 0; i < list.versions_count; i++) {
                assert_int_equal(list.versions[i].version, expected--);
            }
            request.before = value_count(list.next);
        }
        assert_int_equal(expected, NEWEST - KEPT);
    }
    assert_int_equal(
        list_versions(&database, (versions_request_t){value_int(2), .limit = 5}).versions_count, 0);
    test_database_close(&database);
}

static void a_page_ends_once_it_has_many_changes(void **state) {
    (void)state;
    enum { NEWEST = 5, CHANGES = 4000 };
    test_database_t database = test_database_open(NULL);
    manifest_t manifest = {.uuid = SLICE("u"), .time_s = NOW_S};
    while (manifest.changes_count < CHANGES) {
        arena_push(test_arena(), manifest.changes, manifest.changes_count,
                   (collection_change_t){.collection = SLICE("c"), .kind = SLICE("drop")});
    }
    while (++manifest.version <= NEWEST) {
        assert_ok(manifest_write(&manifest, database.store, test_arena(), &err));
    }
    version_list_t list = list_versions(&database, (versions_request_t){.limit = NEWEST});
    assert_int_equal(list.versions_count, 3);
    list = list_versions(&database, (versions_request_t){value_count(list.next), .limit = NEWEST});
    assert_int_equal(list.versions_count, 2);
    assert_int_equal(list.versions->version, 2);
    assert_int_equal(list.next, 0);
    test_database_close(&database);
}

/* A writer that froze has put version 1, after clean-up had removed the real one. */
static void a_fenced_writers_manifest_is_no_version(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, write_of("{'upsert':[{'id':'a'}]}"));
    commit(&database, write_of("{'upsert':[{'id':'b'}]}"));
    clean_up(&database);
    manifest_t stale = {
        .format = MANIFEST_FORMAT, .uuid = SLICE("u"), .version = 1, .generation = 7};
    assert_ok(manifest_write(&stale, database.store, test_arena(), &err));
    database.store->leases_lapse = true;
    assert_fails(history_read(&stale, database.store, 1, test_arena(), &err), STATUS_EXPIRED,
                 "cleaned up");
    version_list_t list = list_versions(&database, (versions_request_t){.limit = 5});
    assert_int_equal(list.versions_count, 1);
    assert_int_equal(list.oldest, 2);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(restores_agree_with_a_list_of_versions),
        cmocka_unit_test(a_restore_names_what_it_lacks),
        cmocka_unit_test(work_that_spans_a_restore_is_not_applied_blindly),
        cmocka_unit_test(a_rename_takes_along_the_writes_of_its_group),
        cmocka_unit_test(a_rename_brings_no_alteration_to_an_ingest_under_way),
        cmocka_unit_test(a_condition_sees_only_its_own_collection),
        cmocka_unit_test(pages_cover_each_kept_version_once),
        cmocka_unit_test(a_page_ends_once_it_has_many_changes),
        cmocka_unit_test(a_fenced_writers_manifest_is_no_version),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
