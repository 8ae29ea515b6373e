/* Alterations among writes, ingests, merges and clean-ups, against a fresh ingest. */
#include "core/index/ingest/prepare.h"
#include "core/index/maintain/cleanup.h"
#include "tests/fixture/alter.h"
#include "tests/unit/index/meddling.h"

enum { IDS = 40, TURNS = 150, LATE_CHANGES = 3, ONE_ROW = 1, FEW_ROWS = 4000 };

static const char *const PATCHES[] = {
    "{'fields':{'t':{'analyzer':'standard'},'junk.a':null}}",
    "{'fields':{'n':{'type':'keyword'},'v':{'metric':'dot'}},'suggest':{'field':'t'}}",
    "{'bm25':{'k1':2},'fields':{'later':{'type':'date'}}}",
    "{'fields':{'n':{'type':'float'},'t':{'analyzer':'french','keyword':true},'junk.a':null}}",
    "{'fields':{'n':{'type':'int'},'v':{'type':'float'},'t':{'type':'keyword'}},'suggest':null,"
    "'title':null}",
    "{'fields':{'v':{'type':'vector','dimensions':3},'t':{'type':'text'}},'bm25':null,"
    "'title':'t'}",
};

typedef struct {
    int number; /* 0 if there is no such document */
    bool has_junk;
} model_row_t;

/* A change that was prepared, and is committed some turns later. */
typedef struct {
    change_t change;
    model_row_t rows[IDS]; /* that it writes */
    size_t drops;          /* as the model had them */
    bool waits;
} late_change_t;

typedef struct {
    random_t random;
    test_database_t database;
    model_row_t rows[IDS];
    int last_number;
    size_t drops; /* of "junk.a", so far */
    const alteration_t *alteration;
    size_t alterations;
    late_change_t late[LATE_CHANGES];
    size_t crossing_ingests;
    size_t crossing_writes;
} model_t;

static value_t documents_of(const model_row_t *rows) {
    value_t documents = value_array();
    for (int id = 0; id < IDS; id++) {
        int n = rows[id].number;
        if (n) {
            value_append(&documents,
                         test_json("{'id':'%d','n':%d,'junk':{%s'b':1},'t':'Running w%d "
                                   "w%d','v':[0.1,%d.5,%d.25]}",
                                   id, n, rows[id].has_junk ? "'a':[1,2]," : "", n % 7, n % 3, n,
                                   id),
                         test_arena());
        }
    }
    return documents;
}

static status_t try_commit(test_database_t *database, const change_t *change, failure_t *err) {
    return change_commit(database->store, &database->snapshot, change, &(outcome_t){0}, err);
}

static void choose_rows(model_t *model, model_row_t *rows, int count) {
    memset(rows, 0, IDS * sizeof *rows);
    while (count--) {
        rows[random_below(&model->random, IDS)] = (model_row_t){++model->last_number, true};
    }
}

static void take_rows(model_t *model, const model_row_t *rows, bool keeps_junk) {
    for (size_t id = 0; id < IDS; id++) {
        model->rows[id] =
            rows[id].number ? (model_row_t){rows[id].number, keeps_junk} : model->rows[id];
    }
}

static void write_some(model_t *model) {
    model_row_t rows[IDS];
    uint32_t deleted = random_below(&model->random, IDS);
    choose_rows(model, rows, 2);
    value_t upserts = documents_of(rows);
    text_t id = arena_printf(test_arena(), "%u", deleted);
    change_t change = {.collection = SLICE("default"),
                       .delete_ids = &id,
                       .delete_ids_count = 1,
                       .upserts = upserts.items,
                       .upserts_count = upserts.count};
    assert_ok(try_commit(&model->database, &change, &err));
    model->rows[deleted].number = 0;
    take_rows(model, rows, true);
    model->crossing_writes +=
        collection_running_rebuild(test_database_collection(&model->database)) != NULL;
}

static void prepare_late(model_t *model, late_change_t *late) {
    test_database_t *database = &model->database;
    uint32_t choice = random_below(&model->random, 16);
    *late = (late_change_t){.drops = model->drops, .waits = true};
    if (choice < 10) {
        assert_ok(
            test_database_step(database, model->alteration, 4 * FEW_ROWS, &late->change, &err));
    } else if (choice < 14) {
        choose_rows(model, late->rows, choice == 10 ? IDS : 6);
        assert_ok(test_database_load(database, documents_of(late->rows),
                                     (test_ingest_t){.replace = choice == 10}, &late->change,
                                     &err));
    } else {
        compaction_t how = {.shards = choice == 14 ? 0 : 1 + random_below(&model->random, 3)};
        assert_ok(compact_prepare(&late->change, database->store, database->snapshot,
                                  test_database_collection(database), how, test_arena(), &err));
    }
}

static void begin_next_alteration(model_t *model) {
    write_some(model); /* so that there is a "junk.a" to drop */
    model->alteration =
        test_alteration(&model->database, PATCHES[model->alterations % COUNT_OF(PATCHES)]);
}

static void commit_late(model_t *model, late_change_t *late) {
    test_database_t *database = &model->database;
    const change_t *change = &late->change;
    failure_t failure;
    late->waits = false;
    if (try_commit(database, change, &failure)) {
        bool is_ingest = change->addition.shards_count;
        require(failure.code == STATUS_CONFLICT &&
                    (!is_ingest || change->addition.alterations + 1 < model->alterations),
                "%s", failure.message);
        return;
    }
    if (change->replace) {
        memset(model->rows, 0, sizeof model->rows);
    }
    take_rows(model, late->rows, late->drops == model->drops);
    model->crossing_ingests +=
        change->addition.shards_count && change->addition.alterations < model->alterations;
    if (test_database_collection(database)->alterations > model->alterations) {
        model->alterations++;
        for (size_t id = 0; model->alteration->dropped_count && id < IDS; id++) {
            model->rows[id].has_junk = false;
        }
        model->drops += model->alteration->dropped_count;
        assert_same_as_fresh(database, documents_of(model->rows), "after a switch");
        begin_next_alteration(model);
    }
}

static void play(model_t *model) {
    test_database_t *database = &model->database;
    value_t schema = test_json("{'fields':{'n':{'type':'int'},'t':{'type':'text'},"
                               "'v':{'type':'vector','dimensions':3}}}");
    choose_rows(model, model->rows, 2 * IDS);
    test_database_ingest(database, documents_of(model->rows),
                         (test_ingest_t){.schema = &schema, .shards = 2});
    begin_next_alteration(model);
    for (size_t turn = 0; turn < TURNS; turn++) {
        uint32_t choice = random_below(&model->random, 12);
        late_change_t *late = &model->late[random_below(&model->random, LATE_CHANGES)];
        if (choice == 0) {
            assert_ok(cleanup_store(database->store, (retention_t){.versions = 1}, &(cleaned_t){0},
                                    &err));
        } else if (choice < 4) {
            write_some(model);
        } else {
            (late->waits ? commit_late : prepare_late)(model, late);
        }
    }
    assert_same_as_fresh(database, documents_of(model->rows), "at the end");
}

static void whatever_crosses_an_alteration_the_result_is_a_fresh_ingest(void **state) {
    (void)state;
    size_t most_alterations = 0;
    size_t ingests = 0;
    size_t writes = 0;
    for (uint64_t round = 0;
         round < 3 || most_alterations < COUNT_OF(PATCHES) || !ingests || !writes; round++) {
        require(round < 50, "the alterations never finish, or nothing crosses them");
        model_t model = {.random = test_random(round), .database = test_database_open(NULL)};
        play(&model);
        most_alterations = MAXIMUM(most_alterations, model.alterations);
        ingests += model.crossing_ingests;
        writes += model.crossing_writes;
        test_database_close(&model.database);
    }
}

static test_database_t database_of(value_t documents, const char *schema) {
    test_database_t database = test_database_open(NULL);
    value_t given = test_json("%s", schema);
    test_database_ingest(&database, documents, (test_ingest_t){.schema = &given});
    return database;
}

static void take_step(test_database_t *database, const alteration_t *alteration,
                      size_t step_bytes) {
    change_t change;
    assert_ok(test_database_step(database, alteration, step_bytes, &change, &err));
    assert_ok(try_commit(database, &change, &err));
}

static const field_t *field_in(const test_database_t *database, const char *name) {
    return schema_field(&test_database_collection(database)->schema, slice_of(name));
}

#define TO_KEYWORD "{'fields':{'n':{'type':'keyword'}}}"

static void another_process_goes_on_where_the_first_stopped(void **state) {
    (void)state;
    enum { ROWS = 70, BEFORE = 66 };
    test_database_t first = database_of(vector_documents(0, ROWS), "{}");
    for (size_t i = 0; i < BEFORE; i++) {
        take_step(&first, test_alteration(&first, TO_KEYWORD), ONE_ROW);
    }
    const collection_entry_t *collection = test_database_collection(&first);
    assert_int_equal(rebuild_progress(collection).done, BEFORE);
    assert_int_equal(rebuild_progress(collection).total, ROWS);
    assert_in_range(collection->rebuild->groups->outputs_count, 1, 16);
    assert_int_equal(field_in(&first, "n")->type, FIELD_INT);
    assert_ok(cleanup_store(first.store, (retention_t){.versions = 1}, &(cleaned_t){0}, &err));
    test_database_close(&first);

    test_database_t second = test_database_open(first.path);
    assert_int_equal(test_database_alter(&second, NULL, ONE_ROW), ROWS - BEFORE);
    assert_int_equal(field_in(&second, "n")->type, FIELD_KEYWORD);
    assert_same_as_fresh(&second, vector_documents(0, ROWS), "resumed");
    test_database_close(&second);
}

static void a_value_that_does_not_fit_stops_it_and_changes_nothing(void **state) {
    (void)state;
    value_t documents = test_json("[{'id':'a','n':1},{'id':'b','n':2},{'id':'c','n':'many'}]");
    test_database_t database = database_of(documents, "{}");
    const alteration_t *alteration = test_alteration(&database, "{'fields':{'n':{'type':'int'}}}");
    assert_fails(test_database_step(&database, alteration, FEW_ROWS, &(change_t){0}, &err),
                 STATUS_INVALID, "document \"c\": field \"n\"");
    assert_int_equal(version_of(&database), 1);
    assert_no_strays(&database);

    bool done = false;
    failure_t failure;
    do {
        take_step(&database, alteration, ONE_ROW);
    } while (
        !alteration_check(alteration, 0, test_database_collection(&database), &done, &failure) &&
        !done);
    assert_false(done);
    assert_non_null(strstr(failure.message, "document \"c\": field \"n\""));
    assert_false(rebuild_is_due(test_database_collection(&database)));
    assert_int_equal(test_database_collection(&database)->written, 1);
    assert_int_equal(field_in(&database, "n")->type, FIELD_TEXT);
    assert_same_as_fresh(&database, documents, "stopped");
    test_database_close(&database);
}

static void a_value_that_is_written_just_before_the_switch_must_fit_too(void **state) {
    (void)state;
    test_database_t database = database_of(test_json("[{'id':'a','n':1}]"), TO_KEYWORD);
    const alteration_t *alteration = test_alteration(&database, "{'fields':{'n':{'type':'int'}}}");
    change_t last;
    assert_ok(test_database_step(&database, alteration, FEW_ROWS, &last, &err));
    test_database_ingest(&database, test_json("[{'id':'z','n':'many'}]"), (test_ingest_t){0});
    assert_ok(try_commit(&database, &last, &err));
    take_step(&database, alteration, FEW_ROWS);
    assert_fails(
        alteration_check(alteration, 0, test_database_collection(&database), &(bool){0}, &err),
        STATUS_INVALID, "document \"z\"");
    assert_int_equal(field_in(&database, "n")->type, FIELD_KEYWORD);
    test_database_close(&database);
}

static value_t numbered_documents(size_t first, size_t count) {
    value_t documents = value_array();
    for (size_t i = first; i < first + count; i++) {
        value_append(&documents, test_json("{'id':%zu,'n':%zu}", i, i), test_arena());
    }
    return documents;
}

static void heavy_writes_put_the_switch_off_only_for_a_while(void **state) {
    (void)state;
    enum { BATCH = 5000 }; /* more than the committer rebuilds at first */
    test_database_t database = database_of(numbered_documents(0, 1), "{}");
    const alteration_t *alteration = test_alteration(&database, TO_KEYWORD);
    for (size_t round = 0; round < 2; round++) {
        change_t step;
        assert_int_equal(field_in(&database, "n")->type, FIELD_INT);
        assert_ok(test_database_step(&database, alteration, REBUILD_STEP_BYTES, &step, &err));
        assert_int_equal(step.rebuild.kind, STEP_SWITCH);
        test_database_ingest(&database, numbered_documents(round, BATCH), (test_ingest_t){0});
        assert_ok(try_commit(&database, &step, &err));
    }
    assert_int_equal(field_in(&database, "n")->type, FIELD_KEYWORD);
    assert_same_as_fresh(&database, numbered_documents(0, BATCH + 1), "under heavy writes");
    test_database_close(&database);
}

static void writes_that_outpace_the_steps_wait_for_them(void **state) {
    (void)state;
    enum { FIRST = 20, PER_STEP = 8 };
    test_database_t database = database_of(numbered_documents(0, FIRST), "{}");
    const alteration_t *alteration = test_alteration(&database, TO_KEYWORD);
    size_t count = FIRST;
    for (size_t steps = 0; field_in(&database, "n")->type == FIELD_INT; steps++) {
        require(steps < 100, "the rebuild does not gain on the writes");
        change_t step;
        assert_ok(test_database_step(&database, alteration, ONE_ROW, &step, &err));
        test_database_ingest(&database, numbered_documents(count, PER_STEP), (test_ingest_t){0});
        count += PER_STEP;
        assert_ok(try_commit(&database, &step, &err));
    }
    assert_same_as_fresh(&database, numbered_documents(0, count), "outpaced");
    test_database_close(&database);
}

static void a_restore_ends_it_and_outdates_its_steps(void **state) {
    (void)state;
    test_database_t database = database_of(vector_documents(0, 6), "{}");
    const alteration_t *alteration = test_alteration(&database, TO_KEYWORD);
    take_step(&database, alteration, ONE_ROW);
    uint64_t version = version_of(&database);
    test_database_delete(&database, test_json("['d4']"));
    change_t last;
    change_t restore;
    assert_ok(test_database_step(&database, alteration, REBUILD_STEP_BYTES, &last, &err));
    assert_ok(change_prepare(&restore, &(outcome_t){0}, database.store, &(uint64_t){0},
                             &(change_t){.collection = SLICE("default"), .restore = version},
                             test_arena(), &err));
    assert_ok(try_commit(&database, &restore, &err));
    assert_fails(try_commit(&database, &last, &err), STATUS_CONFLICT, "changed during a rebuild");
    assert_false(rebuild_is_due(test_database_collection(&database)));
    assert_fails(
        alteration_check(alteration, 0, test_database_collection(&database), &(bool){0}, &err),
        STATUS_CONFLICT, "restored");
    assert_same_as_fresh(&database, vector_documents(0, 6), "restored");
    test_database_close(&database);
}

static void it_follows_a_rename_and_keeps_what_is_inferred_meanwhile(void **state) {
    (void)state;
    test_database_t database =
        database_of(test_json("[{'id':'a','n':1,'m':1},{'id':'b','n':2,'m':2}]"), "{}");
    take_step(&database, test_alteration(&database, TO_KEYWORD), ONE_ROW);
    change_t away = {.collection = SLICE("default"), .rename_to = SLICE("aside")};
    change_t back = {.collection = SLICE("aside"), .rename_to = SLICE("default")};
    assert_ok(try_commit(&database, &away, &err));
    assert_ok(try_commit(&database, &back, &err));
    test_database_ingest(&database, test_json("[{'id':'c','m':0.5,'new':true}]"),
                         (test_ingest_t){0});
    assert_int_equal(test_database_alter(&database, NULL, ONE_ROW), 2);
    assert_true(field_in(&database, "new")->inferred &&
                field_in(&database, "m")->type == FIELD_FLOAT);
    assert_same_as_fresh(
        &database,
        test_json("[{'id':'a','n':1,'m':1},{'id':'b','n':2,'m':2},{'id':'c','m':0.5,'new':true}]"),
        "renamed");
    test_database_close(&database);
}

static void merges_leave_its_sources_alone(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    test_database_ingest(&database, numbered_documents(0, 40), (test_ingest_t){.budget_bytes = 1});
    compaction_t due = {.when_due = true, .lane = MERGE_LANE_SMALL};
    for (int rebuilding = 0; rebuilding < 2; rebuilding++) {
        change_t merge;
        assert_ok(compact_prepare(&merge, database.store, database.snapshot,
                                  test_database_collection(&database), due, test_arena(), &err));
        assert_int_equal(prepared_merge_is_set(&merge.merge), !rebuilding);
        take_step(&database, test_alteration(&database, TO_KEYWORD), ONE_ROW);
    }
    test_database_close(&database);
}

static void codes_without_originals_are_kept(void **state) {
    (void)state;
    test_database_t database =
        database_of(vector_documents(0, CODEC_LEAST_VECTORS),
                    "{'fields':{'v':{'type':'vector','dimensions':8,'originals':false}}}");
    stamp_t before = test_database_collection(&database)->shards->segments->file.stamp;
    assert_in_range(test_database_alter(&database, test_alteration(&database, TO_KEYWORD), 200000),
                    2, 50);
    test_database_alter(&database, test_alteration(&database, "{'fields':{'n':{'type':'int'}}}"),
                        200000);
    test_database_compact(&database);
    assert_true(record_equal(stamp_record(), &before,
                             &test_database_collection(&database)->shards->segments->file.stamp));

    const alteration_t *alteration = test_alteration(&database, "{'fields':{'v':{'metric':'l2'}}}");
    assert_fails(test_database_step(&database, alteration, FEW_ROWS, &(change_t){0}, &err),
                 STATUS_INVALID, "keeps only the codes");
    test_database_alter(&database, test_alteration(&database, "{'fields':{'v':null}}"),
                        REBUILD_STEP_BYTES);
    assert_int_equal(test_database_collection(&database)->codecs_count, 0);
    value_t document = test_database_get(&database, SLICE("d7"));
    assert_string_equal(test_print(&document), "{'id':'d7','n':7}");
    test_database_close(&database);
}

static void a_field_that_is_coded_otherwise_loses_its_codec(void **state) {
    (void)state;
    test_database_t database = database_of(vector_documents(0, CODEC_LEAST_VECTORS), "{}");
    test_database_alter(&database, test_alteration(&database, "{'fields':{'v':{'graph':true}}}"),
                        REBUILD_STEP_BYTES);
    assert_same_as_fresh(&database, vector_documents(0, CODEC_LEAST_VECTORS), "with a graph");
    test_database_alter(&database,
                        test_alteration(&database, "{'fields':{'v':{'metric':'l2','graph':null}}}"),
                        REBUILD_STEP_BYTES);
    assert_int_equal(test_database_collection(&database)->codecs_count, 0);
    test_database_compact(&database);
    assert_same_as_fresh(&database, vector_documents(0, CODEC_LEAST_VECTORS),
                         "with another metric");
    test_database_close(&database);
}

static void a_dropped_field_leaves_the_documents_however_it_was_written(void **state) {
    (void)state;
    const struct {
        const char *before;
        const char *patch;
        const char *after;
    } cases[] = {
        {"'x':[1,null,2],'y':1", "'x':null", "'y':1"},
        {"'x':{'a':1,'b':2},'x.a':3", "'x.a':null", "'x':{'b':2}"},
        {"'x':[{'a':1},{'a':null,'b':2}]", "'x.a':null", "'x':[{},{'b':2}]"},
        {"'x':[1,{'b':2}]", "'x':null", "'x':[null,{'b':2}]"},
        {"'x':{'lat':1,'lon':2},'y':1", "'x':null", "'y':1"},
        {"'x':[[1,2,3,4,5,6,7,8],[1,2,3,4,5,6,7,9]],'y':1", "'x':null", "'y':1"},
        {"'x':{'lat':1,'lon':2}", "'x':null,'x.lat':{'type':'int'},'x.lon':{'type':'int'}",
         "'x':{'lat':1,'lon':2}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        test_database_t database = database_of(test_json("[{'id':'a',%s}]", cases[i].before), "{}");
        const char *patch = arena_printf(test_arena(), "{'fields':{%s}}", cases[i].patch).data;
        assert_int_equal(
            test_database_alter(&database, test_alteration(&database, patch), FEW_ROWS), 1);
        assert_same_as_fresh(&database, test_json("[{'id':'a',%s}]", cases[i].after),
                             cases[i].before);
        test_database_close(&database);
    }
}

static void an_int_that_no_float_holds_is_noted(void **state) {
    (void)state;
    test_database_t database =
        database_of(test_json("[{'id':'a','n':9007199254740993},{'id':'b','n':1}]"), TO_KEYWORD);
    test_database_alter(&database, test_alteration(&database, "{'fields':{'n':{'type':'int'}}}"),
                        ONE_ROW);
    assert_true(field_is_wide(field_in(&database, "n")));
    const alteration_t *alteration =
        test_alteration(&database, "{'fields':{'n':{'type':'float'}}}");
    assert_fails(test_database_step(&database, alteration, FEW_ROWS, &(change_t){0}, &err),
                 STATUS_INVALID, "document \"a\"");
    test_database_close(&database);
}

static void an_ingest_does_not_slip_past_a_new_embedded_field(void **state) {
    (void)state;
    test_database_t database = test_database_open(NULL);
    change_t early;
    assert_ok(test_database_load(&database, test_json("[{'id':'a','t':'whale'}]"),
                                 (test_ingest_t){0}, &early, &err));
    change_t declaration = {.collection = SLICE("default"),
                            .schema = test_json("{'fields':{'v':{'type':'vector','dimensions':8,'"
                                                "model':'m','embed':{'source':'t'}}}}")};
    assert_ok(try_commit(&database, &declaration, &err));
    assert_fails(try_commit(&database, &early, &err), STATUS_CONFLICT, "became embedded");
    test_database_close(&database);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whatever_crosses_an_alteration_the_result_is_a_fresh_ingest),
        cmocka_unit_test(another_process_goes_on_where_the_first_stopped),
        cmocka_unit_test(a_value_that_does_not_fit_stops_it_and_changes_nothing),
        cmocka_unit_test(a_value_that_is_written_just_before_the_switch_must_fit_too),
        cmocka_unit_test(heavy_writes_put_the_switch_off_only_for_a_while),
        cmocka_unit_test(writes_that_outpace_the_steps_wait_for_them),
        cmocka_unit_test(a_restore_ends_it_and_outdates_its_steps),
        cmocka_unit_test(it_follows_a_rename_and_keeps_what_is_inferred_meanwhile),
        cmocka_unit_test(merges_leave_its_sources_alone),
        cmocka_unit_test(codes_without_originals_are_kept),
        cmocka_unit_test(a_field_that_is_coded_otherwise_loses_its_codec),
        cmocka_unit_test(a_dropped_field_leaves_the_documents_however_it_was_written),
        cmocka_unit_test(an_int_that_no_float_holds_is_noted),
        cmocka_unit_test(an_ingest_does_not_slip_past_a_new_embedded_field),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
