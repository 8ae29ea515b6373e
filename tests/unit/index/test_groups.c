/* Groups of random changes, against a plain map to which they are applied one at a time. */
#include "core/index/commit/commit.h"
#include "tests/unit/index/meddling.h"

enum { IDS = 24, GROUPS = 12, MOST_CHANGES = 10, ROUNDS = 6, ABSENT = -1 };

/* Document d<i> is {id, n, m}; an upsert leaves m out, and a patch sets only that. */
typedef struct {
    int64_t n[IDS];
    int64_t m[IDS];
} model_t;

typedef struct {
    random_t random;
    test_database_t database;
    model_t model;
    change_t *change;
    change_result_t *expected;
} trial_t;

static bool one_in(trial_t *trial, uint32_t chances) {
    return random_below(&trial->random, chances) == 0;
}

static void expect_failure(trial_t *trial, status_t code) {
    if (!trial->expected->failure.code) {
        trial->expected->failure.code = code;
    }
}

static void model_delete(trial_t *trial, uint32_t id) {
    trial->expected->outcome.deleted += trial->model.n[id] != ABSENT;
    trial->model.n[id] = trial->model.m[id] = ABSENT;
}

static value_t draw_documents(trial_t *trial) {
    value_t documents = value_array();
    uint32_t first = random_below(&trial->random, IDS);
    for (uint32_t i = 0, count = 1 + random_below(&trial->random, 5); i < count; i++) {
        uint32_t id = (first + i) % IDS;
        uint32_t n = random_below(&trial->random, 10);
        outcome_t *outcome = &trial->expected->outcome;
        ++*(trial->model.n[id] == ABSENT ? &outcome->added : &outcome->replaced);
        trial->model.n[id] = n;
        trial->model.m[id] = ABSENT;
        value_append(&documents, test_json("{'id':'d%u','n':%u}", id, n), test_arena());
    }
    return documents;
}

static void draw_deletes(trial_t *trial) {
    change_t *change = trial->change;
    change->replace = one_in(trial, 25);
    for (uint32_t id = 0; change->replace && id < IDS; id++) {
        model_delete(trial, id);
    }
    if (one_in(trial, 5)) {
        uint32_t n = random_below(&trial->random, 10);
        change->delete_where = test_json("'n = %u'", n);
        for (uint32_t id = 0; id < IDS; id++) {
            if (trial->model.n[id] == n) {
                model_delete(trial, id);
            }
        }
    }
    while (one_in(trial, 3)) {
        uint32_t id = random_below(&trial->random, IDS);
        arena_push(test_arena(), change->delete_ids, change->delete_ids_count,
                   arena_printf(test_arena(), "d%u", id));
        model_delete(trial, id);
    }
}

static void draw_patches(trial_t *trial) {
    bool patched[IDS] = {0};
    while (one_in(trial, 3)) {
        uint32_t id = random_below(&trial->random, IDS);
        uint32_t m = random_below(&trial->random, 100);
        arena_push(test_arena(), trial->change->patches, trial->change->patches_count,
                   test_json("{'id':'d%u','m':%u}", id, m));
        if (trial->model.n[id] == ABSENT) {
            expect_failure(trial, STATUS_NOT_FOUND);
        }
        trial->expected->outcome.replaced += !patched[id];
        patched[id] = true;
        trial->model.m[id] = m;
    }
}

/* Built against no collection at all, and so often for the wrong number of shards. */
static void draw_addition(trial_t *trial) {
    change_t built;
    test_ingest_t how = {.collection = "elsewhere", .shards = 1 + random_below(&trial->random, 3)};
    assert_ok(test_database_load(&trial->database, draw_documents(trial), how, &built, &err));
    trial->change->addition = built.addition;
    trial->change->files = built.files;
    trial->change->files_count = built.files_count;
}

static void draw_change(trial_t *trial) {
    model_t before = trial->model;
    change_t *change = trial->change;
    *change = (change_t){.collection = SLICE("default")};
    *trial->expected = (change_result_t){0};
    draw_deletes(trial);
    if (!one_in(trial, 3)) {
        value_t upserts = draw_documents(trial);
        if (one_in(trial, 10)) {
            value_append(&upserts, test_json("{'id':'x','n':'text','stray':1}"), test_arena());
            expect_failure(trial, STATUS_INVALID);
        }
        change->upserts = upserts.items;
        change->upserts_count = upserts.count;
    }
    draw_patches(trial);
    if (!change->replace && one_in(trial, 6)) {
        draw_addition(trial);
    }
    if (trial->expected->failure.code) {
        trial->model = before;
    }
}

static int64_t member_of(const value_t *document, const char *key) {
    const value_t *member = value_get(document, key);
    return member ? member->integer : ABSENT;
}

static void check_documents(const trial_t *trial) {
    uint64_t live = 0;
    for (uint32_t id = 0; id < IDS; id++) {
        value_t document =
            test_database_get(&trial->database, arena_printf(test_arena(), "d%u", id));
        assert_int_equal(member_of(&document, "n"), trial->model.n[id]);
        assert_int_equal(member_of(&document, "m"), trial->model.m[id]);
        live += document.kind != VALUE_NULL;
    }
    const collection_entry_t *collection = test_database_collection(&trial->database);
    assert_int_equal(collection_documents(collection), live);
    assert_null(schema_field(&collection->schema, SLICE("stray")));
}

static void commit_group(trial_t *trial) {
    static change_t changes[MOST_CHANGES];
    static change_result_t expected[MOST_CHANGES];
    static change_result_t results[MOST_CHANGES];
    size_t count = 1 + random_below(&trial->random, MOST_CHANGES);
    for (size_t i = 0; i < count; i++) {
        trial->change = &changes[i];
        trial->expected = &expected[i];
        draw_change(trial);
    }
    test_database_t *database = &trial->database;
    uint64_t before = version_of(database);
    size_t decided;
    assert_ok(changes_commit(database->store, &database->snapshot, 0, changes, count, false,
                             &decided, results, test_arena(), &err));
    assert_int_equal(decided, count);
    assert_in_range(version_of(database), before, before + 1);
    for (size_t i = 0; i < count; i++) {
        require(results[i].failure.code == expected[i].failure.code, "change %zu: %s: %s", i,
                status_name(results[i].failure.code), results[i].failure.message);
        if (!expected[i].failure.code) {
            outcome_t outcome = expected[i].outcome;
            assert_outcome(results[i].outcome, outcome.added, outcome.replaced, outcome.deleted);
            assert_int_equal(results[i].outcome.version, version_of(database));
        }
    }
}

static void a_group_does_what_its_changes_do_one_at_a_time(void **state) {
    (void)state;
    for (uint32_t round = 0; round < ROUNDS; round++) {
        trial_t trial = {.random = test_random(round), .database = test_database_open(NULL)};
        for (uint32_t id = 0; id < IDS; id++) {
            trial.model.n[id] = trial.model.m[id] = ABSENT;
        }
        change_t creation = {.collection = SLICE("default"),
                             .schema = test_json("{'id':'id','fields':{'n':{'type':'int'}}}"),
                             .shards = 1 + round % 3};
        outcome_t outcome;
        assert_ok(change_commit(trial.database.store, &trial.database.snapshot, &creation, &outcome,
                                &err));
        for (uint32_t group = 0; group < GROUPS; group++) {
            commit_group(&trial);
            if (one_in(&trial, 5)) {
                test_database_compact(&trial.database);
            }
            check_documents(&trial);
        }
        assert_no_strays(&trial.database);
        test_database_close(&trial.database);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_group_does_what_its_changes_do_one_at_a_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
