/* Each kind of fault, at each call of an alteration, with a write before each of its commits. The
 * collection must be whole under the old schema or the new, and the alteration must resume. */
#include "proto/api/write.h"
#include "tests/faults/commands.h"
#include "tests/faults/disk.h"
#include "tests/faults/strikes.h"
#include "tests/fixture/alter.h"

enum { IDS = 8 };

#define PATCH                                                                                 \
    "{'fields':{'t':{'analyzer':'standard'},'n':{'type':'keyword'},'junk':null},'suggest':{'" \
    "field':'t'}}"

typedef struct {
    const char *location;
    int numbers[IDS]; /* the member "n" of each document; 0 if there is none */
    int writes;
} written_t;

static value_t document_of(int id, int n, bool has_junk) {
    return test_json("{'id':%d,'n':%d,'t':'Running w%d',%s'v':[%d,2,3,4,5,6,7,8.5]}", id, n, n % 3,
                     has_junk ? "'junk':true," : "", n);
}

static value_t documents_of(const written_t *written, bool has_junk) {
    value_t documents = value_array();
    for (int id = 0; id < IDS; id++) {
        if (written->numbers[id]) {
            value_append(&documents, document_of(id, written->numbers[id], has_junk), test_arena());
        }
    }
    return documents;
}

static void write_next(void *context) {
    written_t *written = context;
    int n = IDS + ++written->writes;
    int deleted = n * 3 % IDS;
    int upserted = (n * 5 + 1) % IDS;
    value_t document = document_of(upserted, n, true);
    value_t body = test_json("{'delete':[%d],'upsert':[%s]}", deleted, test_print(&document));
    test_database_t database = test_database_open(written->location);
    change_t change;
    assert_ok(change_parse(&change, SLICE("default"), &body, test_arena(), &err));
    assert_ok(change_commit(database.store, &database.snapshot, &change, &(outcome_t){0}, &err));
    test_database_close(&database);
    written->numbers[deleted] = 0;
    written->numbers[upserted] = n;
}

typedef struct {
    bool is_altered;
    uint64_t done;
} standing_t;

static standing_t check(const written_t *written, const char *title) {
    test_database_t database = test_database_open(written->location);
    const collection_entry_t *collection = test_database_collection(&database);
    const schema_t *schema = &collection->schema;
    standing_t standing = {!schema_field(schema, SLICE("junk")), rebuild_progress(collection).done};
    require(standing.is_altered == (schema_field(schema, SLICE("n"))->type == FIELD_KEYWORD) &&
                standing.is_altered == slice_is(schema->suggest[SUGGEST_TITLE], "t"),
            "%s: the schema is half altered", title);
    assert_same_as_fresh(&database, documents_of(written, !standing.is_altered), title);
    test_database_close(&database);
    return standing;
}

/* Returns whether there were steps to go on from. */
static bool resume(written_t written, bool must_be_altered, const char *title) {
    standing_t standing = check(&written, title);
    require(standing.is_altered || !must_be_altered, "%s: the alteration was lost", title);
    value_t patch = test_json(PATCH);
    failure_t failure;
    require(!command_cleanup(written.location, NULL, &failure) &&
                !command_alter(written.location, &patch, write_next, &written, &failure),
            "%s: %s", title, failure.message);
    require(check(&written, title).is_altered, "%s: it did not resume", title);
    return standing.done > 0;
}

typedef struct {
    bool in_bucket;
    fault_t fault;
    size_t resumed;
} plan_t;

/* False if the alteration makes fewer calls. */
static bool run_trial(plan_t *plan, size_t call) {
    const char *folders[] = {test_folder(), test_folder(), test_folder()};
    disk_watch(folders[0]);
    setenv("TUTTI_CACHE", folders[1], true);
    written_t written = {plan->in_bucket ? bucket_named_after(folders[0]) : folders[0],
                         .numbers = {1, 2, 3, 4, 5, 6, 7, 8}};
    value_t documents = documents_of(&written, true);
    assert_ok(command_ingest(written.location, &documents, &err));

    value_t patch = test_json(PATCH);
    failure_t failure;
    injector_arm(plan->fault, call);
    status_t status = command_alter(written.location, &patch, write_next, &written, &failure);
    strike_t strike = strike_conclude("an alteration", call, status, &failure);
    const char *title = strike.title;

    written_t remains = written;
    remains.location = folders[2];
    if (!plan->in_bucket) {
        disk_cut_power((writeback_t){.versions = true}, remains.location);
    }
    plan->resumed += resume(written, !status, title);
    if (!plan->in_bucket) {
        resume(remains, !status, arena_printf(test_arena(), "%s, and a power cut", title).data);
    }
    disk_forget();
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        test_remove_folder(folders[i]);
    }
    return strike.struck;
}

static void strike_every_call(void **state) {
    plan_t *plan = *state;
    size_t call = 1;
    while (run_trial(plan, call)) {
        call++;
    }
    require(plan->resumed > 0, "no fault struck between two steps");
    print_message("%zu calls struck, and %zu resumed part-way\n", call - 1, plan->resumed);
}

/* An argument such as "kill*" runs only the tests that match it. */
int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        STRIKE_TESTS("", .resumed = 0),
    };
    cmocka_set_test_filter(argc > 1 ? argv[1] : NULL);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
