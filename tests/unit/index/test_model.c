/* Random writes, some of them overtaken by a rival's, against a plain array of documents. */
#include "tests/unit/index/meddling.h"

enum { IDS = 60, STEPS = 30, ABSENT = -1 };

typedef struct {
    random_t random;
    uint32_t shards;
    int64_t numbers[IDS]; /* the member "n" of each document */
    int64_t next_number;
    test_database_t rival;
} model_t;

static const char *id_of(uint32_t number) {
    return arena_printf(test_arena(), "%u", number).data;
}

static const char *colour_of(int64_t number) {
    return number % 3 ? "red" : "blue sky";
}

/* The model changes after the commit, since a rival may get in before that. */
static void ingest(model_t *model, test_database_t *database) {
    random_t *random = &model->random;
    int64_t written[IDS] = {0};
    value_t documents = value_array();
    for (uint32_t rows = random_below(random, 30); rows > 0; rows--) {
        uint32_t id = random_below(random, IDS);
        int number = (int)++model->next_number;
        written[id] = number;
        value_append(&documents,
                     test_json("{'id':'%u','n':%d,'t':'%s'}", id, number, colour_of(number)),
                     test_arena());
    }
    test_ingest_t how = {.shards = model->shards,
                         .keep_last = true,
                         .budget_bytes =
                             random_below(random, 2) * (1 + random_below(random, 6000))};
    outcome_t outcome = test_database_ingest(database, documents, how);
    uint64_t added = 0;
    uint64_t replaced = 0;
    for (size_t id = 0; id < IDS; id++) {
        if (written[id]) {
            ++*(model->numbers[id] == ABSENT ? &added : &replaced);
            model->numbers[id] = written[id];
        }
    }
    assert_outcome(outcome, added, replaced, 0);
}

static void delete_some(model_t *model, test_database_t *database) {
    bool doomed[IDS] = {0};
    value_t ids = value_array();
    uint32_t most = random_below(&model->random, 4) ? 8 : 200;
    for (uint32_t count = random_below(&model->random, most); count > 0; count--) {
        uint32_t id = random_below(&model->random, IDS);
        doomed[id] = true;
        value_append(&ids, value_text(slice_of(id_of(id))), test_arena());
    }
    outcome_t outcome = test_database_delete(database, ids);
    uint64_t deleted = 0;
    for (size_t id = 0; id < IDS; id++) {
        if (doomed[id]) {
            deleted += model->numbers[id] != ABSENT;
            model->numbers[id] = ABSENT;
        }
    }
    assert_outcome(outcome, 0, 0, deleted);
}

static void write_something(model_t *model, test_database_t *database) {
    uint32_t choice = random_below(&model->random, 4);
    if (choice == 0) {
        assert_outcome(test_database_compact(database), 0, 0, 0);
    } else if (choice == 1) {
        delete_some(model, database);
    } else {
        ingest(model, database);
    }
}

static void overtake(void *context) {
    model_t *model = context;
    write_something(model, &model->rival);
    write_something(model, &model->rival);
}

static void assert_agrees(const model_t *model, const test_database_t *database) {
    uint64_t documents = 0;
    uint64_t blue = 0;
    for (uint32_t id = 0; id < IDS; id++) {
        assert_int_equal(number_of(database, id_of(id)), model->numbers[id]);
        documents += model->numbers[id] != ABSENT;
        blue += model->numbers[id] % 3 == 0;
    }
    const collection_entry_t *collection = test_database_collection(database);
    assert_int_equal(collection_documents(collection), documents);

    term_t terms[] = {{.field = SLICE("t")}, {.field = SLICE("t"), .word = SLICE("blue")}};
    term_stats_t term_stats[2] = {0};
    for (uint32_t shard = 0; shard < collection->shards_count; shard++) {
        const view_t *views;
        assert_ok(snapshot_shard(database->snapshot, collection, shard, &views, &err));
        for (size_t i = 0; i < collection->shards[shard].segments_count; i++) {
            view_add_term_stats(&views[i], terms, 2, term_stats);
        }
    }
    assert_int_equal(term_stats[0].documents, documents);
    assert_int_equal(term_stats[0].length, documents + blue);
    assert_int_equal(term_stats[1].documents, blue);
}

static void assert_compacts(const model_t *model, test_database_t *database) {
    uint64_t version = test_database_compact(database).version;
    const collection_entry_t *collection = test_database_collection(database);
    for (size_t i = 0; i < collection->shards_count; i++) {
        const shard_entry_t *shard = &collection->shards[i];
        assert_true(shard->segments_count == 0 ||
                    (shard->segments_count == 1 && shard->segments[0].dead_rows == 0));
    }
    assert_int_equal(test_database_compact(database).version, version);
    assert_agrees(model, database);
}

static void writes_agree_with_the_model(void **state) {
    (void)state;
    static const uint32_t layouts[] = {1, 2, 3, 8};
    for (size_t round = 0; round < COUNT_OF(layouts); round++) {
        test_database_t database = test_database_open(NULL);
        meddler_t *meddler = meddle(&database);
        model_t model = {.random = test_random(round),
                         .shards = layouts[round],
                         .rival = test_database_open(database.path)};
        for (size_t id = 0; id < IDS; id++) {
            model.numbers[id] = ABSENT;
        }
        meddler->context = &model;
        ingest(&model, &database);
        for (int step = 0; step < STEPS; step++) {
            meddler->rival = random_below(&model.random, 2) ? overtake : NULL;
            write_something(&model, &database);
            assert_agrees(&model, &database);
        }
        meddler->rival = NULL;
        assert_compacts(&model, &database);
        assert_no_strays(&database);

        test_database_t reopened = test_database_open(database.path);
        assert_agrees(&model, &reopened);
        test_database_close(&reopened);
        test_database_close(&model.rival);
        test_database_close(&database);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(writes_agree_with_the_model)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
