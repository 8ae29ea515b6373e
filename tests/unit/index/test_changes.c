/* Each part of a change, and what groups, conditions, keys and generations add. */
#include "core/index/commit/commit.h"
#include "core/index/commit/idempotency.h"
#include "core/segment/vectors/vectors.h"
#include "proto/api/write.h"
#include "tests/unit/index/meddling.h"

#define PLAIN ((test_ingest_t){0})

enum { NOW_S = 1700000000 };

static change_t parse(const char *json) {
    value_t body = test_json("%s", json);
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), &body, test_arena(), &err));
    change.time_s = NOW_S;
    return change;
}

static status_t try_commit(test_database_t *database, change_t change, failure_t *err) {
    outcome_t outcome;
    return change_commit(database->store, &database->snapshot, &change, &outcome, err);
}

static outcome_t commit(test_database_t *database, change_t change) {
    outcome_t outcome;
    assert_ok(change_commit(database->store, &database->snapshot, &change, &outcome, &err));
    return outcome;
}

static size_t commit_group(test_database_t *database, const change_t *changes, size_t count,
                           change_result_t *results) {
    size_t decided;
    assert_ok(changes_commit(database->store, &database->snapshot, 0, changes, count, false,
                             &decided, results, test_arena(), &err));
    return decided;
}

static void assert_document(const test_database_t *database, const char *id, const char *json) {
    value_t document = test_database_get(database, slice_of(id));
    assert_string_equal(test_print(&document), json);
}

static const field_t *field_of(const test_database_t *database, const char *name) {
    return schema_field(&test_database_collection(database)->schema, slice_of(name));
}

static void bad_bodies_are_refused(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"{}", "nothing to do"},
        {"{'if_version':1}", "nothing to do"},
        {"{'upserts':[]}", "upserts"},
        {"{'delete':'a'}", "delete"},
        {"{'delete':[1.5]}", "id 1 of"},
        {"{'delete':[],'if_version':-1}", "if_version"},
        {"{'delete':[],'idempotency_key':''}", "empty"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        value_t body = test_json("%s", cases[i][0]);
        change_t change;
        assert_fails(change_parse(&change, SLICE("default"), &body, test_arena(), &err),
                     STATUS_INVALID, cases[i][1]);
    }
}

static void bad_upserts_store_nothing(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database,
           (change_t){.collection = SLICE("default"),
                      .schema = test_json("{'fields':{'v':{'type':'vector','dimensions':4}}}")});
    static const char *const cases[][2] = {
        {"{'upsert':[{'id':'a','v':[1,0,0,0]},{'id':'b','v':[1,0,0]}]}", "id \"b\": field \"v\""},
        {"{'upsert':[{'n':1}]}", "the id is missing"},
        {"{'upsert':[{'id':7},{'id':'7'}]}", "comes twice"},
        {"{'upsert':[{'id':'a'}],'patch':[{'n':1}]}", "the id is missing"},
        {"{'upsert':[{'id':'a'}],'patch':[3]}", "must be an object"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(try_commit(&database, parse(cases[i][0]), &err), STATUS_INVALID, cases[i][1]);
    }
    assert_int_equal(version_of(&database), 1);
    assert_no_strays(&database);
    test_database_close(&database);
}

static void large_integers_stay_exact(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t both = parse("{'upsert':[{'id':9007199254740992,'n':9007199254740992},"
                          "{'id':9007199254740993,'n':9007199254740993}]}");
    const char *deletes[] = {"{'delete':[9007199254740993]}",
                             "{'delete_where':'n = 9007199254740993'}"};
    for (size_t i = 0; i < COUNT_OF(deletes); i++) {
        commit(&database, both);
        assert_outcome(commit(&database, parse(deletes[i])), 0, 0, 1);
        assert_int_equal(number_of(&database, "9007199254740992"), 9007199254740992);
    }
    test_database_close(&database);
}

static void chunks_are_swapped_in_one_version(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, parse("{'delete_where':'source = \\u0022f\\u0022','upsert':["
                            "{'id':'f1','source':'f'},{'id':'f2','source':'f'},"
                            "{'id':'f3','source':'f'},{'id':'g1','source':'g'}]}"));
    outcome_t outcome = commit(&database, parse("{'delete':[]}"));
    assert_outcome(outcome, 0, 0, 0);
    assert_int_equal(outcome.version, 1);
    outcome = commit(&database, parse("{'delete_where':'source = \\u0022f\\u0022',"
                                      "'upsert':[{'id':'f4','source':'f'}]}"));
    assert_outcome(outcome, 1, 0, 3);
    assert_int_equal(outcome.version, 2);
    assert_int_equal(collection_documents(test_database_collection(&database)), 2);
    assert_document(&database, "f4", "{'id':'f4','source':'f'}");
    test_database_close(&database);
}

static void patches_merge_and_keep_vectors(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t changes[] = {
        parse("{'upsert':[{'id':7,'o':{'a':1,'b':2},'l':[1,2],'v':[1,2,3,4,5,6,7,8.5]}]}"),
        parse("{'patch':[{'id':'7','o':{'a':null,'c':{'d':3,'e':null}},'l':[9]}]}"),
    };
    change_result_t results[2];
    commit_group(&database, changes, 2, results);
    assert_outcome(commit(&database, parse("{'patch':[{'id':7,'l':null},{'id':7,'t':true}]}")), 0,
                   1, 0);
    assert_document(&database, "7",
                    "{'id':7,'o':{'b':2,'c':{'d':3}},'v':[1.0,2.0,3.0,4.0,5.0,6.0,7.0,8.5],"
                    "'t':true}");
    assert_fails(try_commit(&database, parse("{'delete':[7],'patch':[{'id':7}]}"), &err),
                 STATUS_NOT_FOUND, "no document \"7\"");
    test_database_close(&database);
}

static void a_group_shares_its_files(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, test_json("[{'id':'a','n':1},{'id':'b'},{'id':'c'}]"), PLAIN);
    change_t changes[] = {parse("{'upsert':[{'id':'a','n':2}]}"), parse("{'delete':['b']}"),
                          parse("{'upsert':[{'id':'d','n':2.5}]}")};
    change_result_t results[3];
    assert_int_equal(commit_group(&database, changes, 3, results), 3);
    assert_int_equal(count_files(&database, MANIFEST_FILES), 2);
    /* The third change made a float of the first one's int. */
    assert_outcome(commit(&database, parse("{'delete_where':'n = 2'}")), 0, 0, 1);
    test_database_close(&database);
}

static void a_conditional_change_has_a_version_to_itself(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t changes[] = {
        parse("{'upsert':[{'id':'a'}]}"), parse("{'upsert':[{'id':'b'}],'if_version':0}"),
        parse("{'upsert':[{'id':'c'}],'if_version':1}"), parse("{'upsert':[{'id':'d'}]}")};
    change_result_t results[4];
    assert_int_equal(commit_group(&database, changes, 4, results), 1);
    assert_int_equal(commit_group(&database, changes + 1, 3, results), 2);
    assert_int_equal(results[0].failure.code, STATUS_CONFLICT);
    assert_string_equal(results[0].failure.message,
                        "the write is for version 0, but the database is at version 1");
    assert_int_equal(results[1].outcome.version, 2);
    test_database_close(&database);
}

static void a_merge_fails_no_condition(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    commit(&database, parse("{'upsert':[{'id':'a'}]}"));
    commit(&database, parse("{'upsert':[{'id':'b'}]}"));
    assert_int_equal(test_database_compact(&database).version, 3);
    change_t stale[] = {parse("{'delete':['a'],'if_version':1}"),
                        parse("{'delete':['a'],'if_version':4}")};
    change_result_t results[2];
    assert_int_equal(commit_group(&database, stale, 2, results), 2);
    assert_int_equal(results[0].failure.code, STATUS_CONFLICT);
    assert_int_equal(results[1].failure.code, STATUS_CONFLICT);
    assert_outcome(commit(&database, parse("{'delete':['a'],'if_version':2}")), 0, 0, 1);
    test_database_close(&database);
}

static void a_key_applies_once(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t keyed = parse("{'upsert':[{'id':'a','n':1}],'if_version':0,'idempotency_key':'k'}");
    commit(&database, keyed);
    commit(&database, parse("{'upsert':[{'id':'a','n':2}]}"));
    test_database_close(&database);

    database = test_database_open(database.path);
    keyed.time_s++;
    outcome_t repeat = commit(&database, keyed);
    assert_outcome(repeat, 1, 0, 0);
    assert_int_equal(repeat.version, 1);
    assert_int_equal(version_of(&database), 2);
    assert_int_equal(number_of(&database, "a"), 2);
    assert_fails(try_commit(&database, parse("{'delete':['a'],'idempotency_key':'k'}"), &err),
                 STATUS_CONFLICT, "used for another write");

    change_t elsewhere = parse("{'upsert':[{'id':'z'}],'idempotency_key':'k'}");
    elsewhere.collection = SLICE("other");
    change_t twins[] = {elsewhere, elsewhere};
    change_result_t results[2];
    commit_group(&database, twins, 2, results);
    assert_outcome(results[1].outcome, 1, 0, 0);
    assert_int_equal(results[1].outcome.version, 3);

    elsewhere.collection = SLICE(COLLECTION_KEYS);
    assert_fails(try_commit(&database, elsewhere, &err), STATUS_INVALID, "cannot name");
    assert_fails(try_commit(&database, (change_t){.collection = SLICE("no")}, &err),
                 STATUS_NOT_FOUND, "has default, other");
    test_database_close(&database);
}

static void keys_last_a_day_and_failures_use_none(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t patch = parse("{'patch':[{'id':'a','n':5}],'idempotency_key':'k'}");
    commit(&database, parse("{'upsert':[{'id':'b'}]}"));
    assert_fails(try_commit(&database, patch, &err), STATUS_NOT_FOUND, "no document");
    commit(&database, parse("{'upsert':[{'id':'a'}]}"));
    uint64_t first = commit(&database, patch).version;

    change_t later = parse("{'delete':[],'idempotency_key':'later'}");
    later.time_s += IDEMPOTENCY_KEPT_S;
    commit(&database, later);
    assert_int_equal(commit(&database, patch).version, first);
    later.idempotency_key = SLICE("latest");
    later.time_s += IDEMPOTENCY_SWEPT_EVERY_S;
    commit(&database, later);
    assert_int_equal(commit(&database, patch).version, first + 3);
    test_database_close(&database);
}

static void a_keyed_ingest_is_known_by_its_documents(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t tries[3];
    for (size_t i = 0; i < 3; i++) {
        value_t documents = test_json("[{'id':'a','v':[1,2,3,4,5,6,7,%zu.5]}]", i / 2);
        assert_ok(test_database_load(&database, documents, PLAIN, &tries[i], &err));
        tries[i].idempotency_key = SLICE("k");
        tries[i].time_s = NOW_S;
    }
    commit(&database, tries[0]);
    assert_outcome(commit(&database, tries[1]), 1, 0, 0);
    assert_fails(try_commit(&database, tries[2], &err), STATUS_CONFLICT, "another write");
    test_database_close(&database);
}

static void replacing_infers_afresh_what_was_not_declared(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    value_t schema = test_json("{'id':'sku','bm25':{'k1':2},'fields':{'code':{'type':'int'},"
                               "'title':{'type':'text','analyzer':'french'}}}");
    test_database_ingest(&database, test_json("[{'sku':'a','n':1,'old':1},{'sku':'b'}]"),
                         (test_ingest_t){.schema = &schema, .shards = 3});
    schema = test_json("{'fields':{'code':{'type':'keyword'}}}");
    test_ingest_t how = {.schema = &schema, .replace = true};
    assert_outcome(
        test_database_ingest(&database, test_json("[{'sku':'a','n':true,'code':'x'}]"), how), 1, 0,
        2);
    const collection_entry_t *collection = test_database_collection(&database);
    assert_int_equal(collection->shards_count, 3);
    assert_true(collection->schema.k1 == 2);
    assert_slice(field_of(&database, "title")->analyzer, "french");
    assert_int_equal(field_of(&database, "code")->type, FIELD_KEYWORD);
    assert_int_equal(field_of(&database, "n")->type, FIELD_BOOL);
    assert_true(field_of(&database, "old")->vacant);
    assert_document(&database, "b", "null");

    change_t change;
    assert_fails(test_database_load(&database, test_json("[]"), how, &change, &err), STATUS_INVALID,
                 "no documents");
    schema = test_json("{'id':'key'}");
    how.shards = 2;
    test_database_ingest(&database, test_json("[{'key':'k','sku':'a'}]"), how);
    assert_int_equal(test_database_collection(&database)->shards_count, 2);
    assert_document(&database, "k", "{'key':'k','sku':'a'}");
    test_database_close(&database);
}

static void collections_are_made_and_dropped(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t create = {.collection = SLICE("default"), .schema = value_object(), .shards = 4};
    commit(&database, create);
    assert_int_equal(commit(&database, create).version, 1);
    create.shards = 2;
    assert_fails(try_commit(&database, create, &err), STATUS_CONFLICT, "with 4 shards, not 2");
    change_t drop = {.collection = SLICE("default"), .drop = true};
    change_t changes[] = {parse("{'upsert':[{'id':'a','n':1}]}"), drop, drop, create};
    change_result_t results[4];
    commit_group(&database, changes, 4, results);
    assert_outcome(results[1].outcome, 0, 0, 1);
    assert_int_equal(results[2].failure.code, STATUS_NOT_FOUND);
    assert_int_equal(test_database_collection(&database)->shards_count, 2);
    assert_null(field_of(&database, "n"));
    assert_int_equal(count_files(&database, MANIFEST_FILES), 0);
    test_database_close(&database);
}

static void an_addition_needs_its_own_files_alone(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, vector_documents(0, CODEC_LEAST_VECTORS), PLAIN);
    const collection_entry_t *stored = test_database_collection(&database);
    slice_t codec = arena_copy(test_arena(), stored->codecs[0].file.name);
    assert_ok(store_remove(database.store, stored->shards[0].segments[0].file.name.data, &err));
    change_t lost;
    change_t late;
    assert_ok(test_database_load(&database, vector_documents(0, 1), PLAIN, &lost, &err));
    assert_ok(test_database_load(&database, vector_documents(0, 2), PLAIN, &late, &err));
    assert_ok(store_remove(database.store, lost.files[0].data, &err));
    assert_fails(try_commit(&database, lost, &err), STATUS_EXPIRED, "has been removed");

    commit(&database, parse("{'delete_where':'id EXISTS'}"));
    assert_ok(store_remove(database.store, codec.data, &err));
    assert_int_equal(late.addition.codecs_count, 1);
    assert_outcome(commit(&database, late), 2, 0, 0);
    assert_int_equal(test_database_collection(&database)->codecs_count, 0);
    assert_int_equal(test_database_get(&database, SLICE("d1")).kind, VALUE_OBJECT);
    const view_t *views;
    assert_ok(
        snapshot_shard(database.snapshot, test_database_collection(&database), 0, &views, &err));
    assert_int_equal(vectors_open(segment_file(views[0].segment), SLICE("v")).codec_digest, 0);
    test_database_close(&database);
}

static void results_are_recorded_and_old_generations_fenced(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t changes[] = {parse("{'delete':['a']}"), parse("{'upsert':[{'id':'a'}]}")};
    changes[0].id = SLICE("fails");
    changes[1].id = SLICE("works");
    change_result_t results[2];
    size_t decided;
    for (size_t i = 0; i < 2; i++) {
        assert_ok(changes_commit(database.store, &database.snapshot, 5, &changes[i], 1, true,
                                 &decided, results, test_arena(), &err));
        manifest_t manifest;
        assert_ok(manifest_read(&manifest, database.store, i + 1, test_arena(), &err));
        assert_int_equal(manifest.generation, 5);
        assert_int_equal(manifest.parent_generation, 5 * i);
        assert_int_equal(manifest.verdicts_count, 1);
        assert_slice(manifest.verdicts[0].change, changes[i].id.data);
        assert_int_equal(manifest.verdicts[0].failure.code, i ? STATUS_OK : STATUS_NOT_FOUND);
        assert_int_equal(manifest.verdicts[0].outcome.version, 2 * i);
    }
    assert_fails(changes_commit(database.store, &database.snapshot, 4, changes, 1, true, &decided,
                                results, test_arena(), &err),
                 STATUS_CONFLICT, "taken over");
    assert_int_equal(version_of(&database), 2);
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_bodies_are_refused),
        cmocka_unit_test(bad_upserts_store_nothing),
        cmocka_unit_test(large_integers_stay_exact),
        cmocka_unit_test(chunks_are_swapped_in_one_version),
        cmocka_unit_test(patches_merge_and_keep_vectors),
        cmocka_unit_test(a_group_shares_its_files),
        cmocka_unit_test(a_conditional_change_has_a_version_to_itself),
        cmocka_unit_test(a_merge_fails_no_condition),
        cmocka_unit_test(a_key_applies_once),
        cmocka_unit_test(keys_last_a_day_and_failures_use_none),
        cmocka_unit_test(a_keyed_ingest_is_known_by_its_documents),
        cmocka_unit_test(replacing_infers_afresh_what_was_not_declared),
        cmocka_unit_test(collections_are_made_and_dropped),
        cmocka_unit_test(an_addition_needs_its_own_files_alone),
        cmocka_unit_test(results_are_recorded_and_old_generations_fenced),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
