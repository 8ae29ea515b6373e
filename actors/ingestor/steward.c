/* A steward does the slow upkeep of a store, one request at a time. It commits nothing itself: a
 * merge goes to the ingestor as a write, and the request goes on when that is answered.
 *
 * There is a steward for each lane of tiers.h, so that small merges go on beside a large one. */
#include "actors/roles.h"
#include "core/base/limits.h"
#include "core/base/options.h"
#include "core/database/cleanup.h"
#include "core/database/compact.h"
#include "core/database/profile.h"
#include "core/database/verify.h"
#include "proto/plan.h"

/* Routine clean-up waits for both. The versions are counted from 0, not from the last clean-up, so
 * that short commands take their turns too. */
enum { CLEANUP_VERSIONS = 8 };
#define CLEANUP_INTERVAL_NS (60 * SECOND_NS)

/* A collection whose background merge failed, say on a damaged file, is left alone for this long.
 */
#define REST_NS (60 * SECOND_NS)

enum { MOST_CONFLICTS = 3 };

typedef struct chore {
    struct chore *next;
    arena_t arena;
    message_t request;
    unsigned conflicts;
    size_t collection; /* the next that a `tend` looks at */
    bool merged;       /* in this round over the collections */
    failure_t failure; /* the last of a `tend` */
} chore_t;

typedef struct {
    role_t role;
    store_t *store;
    lane_t lane;
    snapshot_t *newest;
    chore_t *first; /* is in hand */

    arena_t arena;   /* of the step in hand */
    change_t change; /* while its write is not answered */
    bool writing;
    uint64_t write_id;

    intern_t rested; /* the names of collections */
    LIST(int64_t) rest_ends_ns;
    uint64_t tended_version;
    int64_t next_cleanup_ns;
} steward_t;

static void enqueue(steward_t *steward, chore_t *chore) {
    chore_t **end = &steward->first;
    while (*end) {
        end = &(*end)->next;
    }
    chore->next = NULL;
    *end = chore;
}

static void drop_first(steward_t *steward) {
    chore_t *chore = steward->first;
    steward->first = chore->next;
    arena_free(&chore->arena);
    free(chore);
}

/* `failure` may be NULL. */
static void finish(steward_t *steward, value_t body, const failure_t *failure, outbox_t *outbox) {
    const message_t *request = &steward->first->request;
    outbox_send(outbox, MESSAGE(answer, request->from, request->id,
                                .failure = failure ? *failure : (failure_t){0}, .body = body));
    drop_first(steward);
}

static void start_write(steward_t *steward, outbox_t *outbox) {
    steward->writing = true;
    outbox_send(outbox, &(message_t){.type = MESSAGE_write,
                                     .to = address_sibling(steward->role.address, ACTOR_INGESTOR),
                                     .id = ++steward->write_id,
                                     .write = steward->change});
}

/* Sets `writing`, unless there is nothing to merge. */
static status_t start_merge(steward_t *steward, const collection_entry_t *collection,
                            compaction_t how, outbox_t *outbox, failure_t *err) {
    TRY(compact_prepare(&steward->change, steward->store, steward->newest, collection, how,
                        &steward->arena, err));
    if (merge_order_is_set(&steward->change.merge)) {
        start_write(steward, outbox);
    }
    return STATUS_OK;
}

static status_t compact(steward_t *steward, const message_t *request, value_t *body,
                        outbox_t *outbox, failure_t *err) {
    compaction_t how = {0};
    options_t options = options_of(&request->question.body, "the request");
    if (request->type == MESSAGE_reshard) {
        how.shards = (uint32_t)options_int(&options, "shards", 1, LIMIT_SHARDS, 0);
    }
    TRY(options_finish(&options, err));
    if (request->type == MESSAGE_reshard && !how.shards) {
        return failure_set(err, STATUS_INVALID, "a reshard needs the number of shards");
    }
    TRY(snapshot_refresh(&steward->newest, steward->store, err));
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    const collection_entry_t *collection;
    TRY(manifest_require(manifest, request->question.collection, &collection, err));
    *body = record_encode(outcome_record(), &(outcome_t){.version = manifest->version},
                          &steward->arena);
    return how.shards == collection->shards_count
               ? STATUS_OK
               : start_merge(steward, collection, how, outbox, err);
}

static status_t profile(steward_t *steward, const question_t *request, outbox_t *outbox,
                        failure_t *err) {
    options_t options = options_of(&request->body, "the request");
    vector_request_t vector = {.field = options_text(&options, "field")};
    const value_t *queries = options_value(&options, "queries", VALUE_ARRAY);
    TRY(options_finish(&options, err));
    TRY(snapshot_refresh(&steward->newest, steward->store, err));
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    const collection_entry_t *collection;
    const field_t *field;
    TRY(manifest_require(manifest, request->collection, &collection, err));
    TRY(search_plan_vector_field(&vector, &collection->schema, &field, err));
    steward->change = (change_t){.collection = collection->name, .base_version = manifest->version};
    TRY(profile_measure(&steward->change.recalls, steward->newest, collection, field,
                        queries ? queries : &(value_t){0}, &steward->arena, err));
    start_write(steward, outbox);
    return STATUS_OK;
}

static value_t describe_profile(steward_t *steward, const value_t *outcome) {
    arena_t *arena = &steward->arena;
    const recall_table_t *table = &steward->change.recalls;
    value_t whole = record_encode(recall_table_record(), table, arena);
    value_t body = value_with("version", *value_get(outcome, "version"), arena);
    value_add(&body, "field", value_text(table->field), arena);
    value_add(&body, "queries", value_count(table->queries), arena);
    value_add(&body, "rows", *value_get(&whole, "rows"), arena);
    return body;
}

static status_t cleanup(steward_t *steward, const value_t *request, value_t *body, failure_t *err) {
    retention_t keep = DEFAULT_RETENTION;
    options_t options = options_of(request, "the request");
    keep.versions = (uint32_t)options_int(&options, "keep_versions", 1, UINT32_MAX, keep.versions);
    keep.seconds = (uint32_t)options_int(&options, "keep_seconds", 0, UINT32_MAX, keep.seconds);
    TRY(options_finish(&options, err));
    cleaned_t cleaned;
    TRY(cleanup_store(steward->store, keep, &cleaned, err));
    *body = record_encode(cleaned_record(), &cleaned, &steward->arena);
    return STATUS_OK;
}

/* With damage, it fails and has a body all the same. */
static status_t verify(steward_t *steward, const question_t *request, value_t *body,
                       failure_t *err) {
    options_t options = options_of(&request->body, "the request");
    TRY(options_finish(&options, err));
    verified_t report;
    TRY(verify_database(steward->store, request->collection, &report, &steward->arena, err));
    *body = record_encode(verified_record(), &report, &steward->arena);
    if (report.damaged_count == 0) {
        return STATUS_OK;
    }
    return failure_set(err, STATUS_CORRUPT, "%zu %s damaged: %s%s", report.damaged_count,
                       report.damaged_count == 1 ? "file is" : "files are",
                       report.damaged->message.data, report.damaged_count > 1 ? ", and more" : "");
}

static int64_t *rest_end(steward_t *steward, slice_t collection) {
    uint32_t number = intern_add(&steward->rested, collection);
    if (number == steward->rest_ends_ns.count) {
        list_push(&steward->rest_ends_ns, INT64_MIN);
    }
    return &steward->rest_ends_ns.items[number];
}

static void clean_if_due(steward_t *steward, int64_t now_ns, failure_t *failure) {
    uint64_t version = snapshot_manifest(steward->newest)->version;
    uint64_t before = steward->tended_version ? steward->tended_version : version - 1;
    if (steward->lane != LANE_SMALL || now_ns < steward->next_cleanup_ns) {
        return;
    }
    steward->tended_version = version;
    if (version > DEFAULT_RETENTION.versions &&
        version / CLEANUP_VERSIONS > before / CLEANUP_VERSIONS) {
        cleaned_t cleaned;
        failure_t err;

        if (cleanup_store(steward->store, DEFAULT_RETENTION, &cleaned, &err)) {
            *failure = err;
        }
        /* Until a version can go, listing every file that is kept would be for nothing. */
        steward->next_cleanup_ns =
            now_ns + MAXIMUM((int64_t)cleaned.kept_seconds * SECOND_NS, CLEANUP_INTERVAL_NS);
    }
}

/* Goes on with a round of one merge for each collection, until a write has to be waited for. */
static void tend(steward_t *steward, chore_t *chore, outbox_t *outbox) {
    failure_t failure;
    if (snapshot_refresh(&steward->newest, steward->store, &failure)) {
        finish(steward, (value_t){0}, &failure, outbox);
        return;
    }
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    clean_if_due(steward, outbox->now_ns, &chore->failure);
    while (!steward->writing && chore->collection < manifest->collections_count) {
        const collection_entry_t *collection = &manifest->collections[chore->collection++];
        compaction_t how = {.when_due = true, .lane = steward->lane};
        int64_t *rest_end_ns = rest_end(steward, collection->name);
        if (outbox->now_ns >= *rest_end_ns &&
            start_merge(steward, collection, how, outbox, &chore->failure)) {
            *rest_end_ns = outbox->now_ns + REST_NS;
        }
    }
    if (steward->writing) {
        return;
    }
    if (!chore->merged) {
        finish(steward, (value_t){0}, &chore->failure, outbox);
        return;
    }
    /* Under steady writes there is always another round, so other requests go first. */
    chore->collection = 0;
    chore->merged = false;
    steward->first = chore->next;
    enqueue(steward, chore);
}

static void work(steward_t *steward, chore_t *chore, outbox_t *outbox) {
    const message_t *request = &chore->request;
    value_t body = {0};
    failure_t failure;
    status_t status;
    if (request->type == MESSAGE_tend) {
        tend(steward, chore, outbox);
        return;
    }
    if (request->type == MESSAGE_cleanup) {
        status = cleanup(steward, &request->question.body, &body, &failure);
    } else if (request->type == MESSAGE_verify) {
        status = verify(steward, &request->question, &body, &failure);
    } else if (request->type == MESSAGE_profile) {
        status = profile(steward, &request->question, outbox, &failure);
    } else {
        status = compact(steward, request, &body, outbox, &failure);
        body = status ? (value_t){0} : body;
    }
    if (!steward->writing) {
        finish(steward, body, status ? &failure : NULL, outbox);
    }
}

/* After a conflict the chore stays first, and prepares its merge again. */
static void conclude_write(steward_t *steward, const answer_t *answer, outbox_t *outbox) {
    chore_t *chore = steward->first;
    status_t status = answer->failure.code;
    bool again = status == STATUS_CONFLICT && chore->conflicts++ < MOST_CONFLICTS;
    steward->writing = false;
    if (chore->request.type == MESSAGE_profile && !status) {
        finish(steward, describe_profile(steward, &answer->body), NULL, outbox);
    } else if (chore->request.type != MESSAGE_tend) {
        if (!again) {
            finish(steward, answer->body, &answer->failure, outbox);
        }
    } else if (!status || again) {
        chore->merged = true;
    } else {
        chore->failure = answer->failure;
        *rest_end(steward, steward->change.collection) = outbox->now_ns + REST_NS;
    }
}

static bool is_request(message_type_t type) {
    return type == MESSAGE_tend || type == MESSAGE_compact || type == MESSAGE_reshard ||
           type == MESSAGE_cleanup || type == MESSAGE_verify || type == MESSAGE_profile;
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    steward_t *steward = (steward_t *)role;
    bool awaited = steward->writing && message->id == steward->write_id;
    if (is_request(message->type)) {
        chore_t *chore = zalloc(sizeof *chore);
        message_clone(&chore->request, message, &chore->arena);
        enqueue(steward, chore);
    } else if (awaited && message->type == MESSAGE_answer) {
        conclude_write(steward, &message->answer, outbox);
    }
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    steward_t *steward = (steward_t *)role;
    if (steward->first && !steward->writing) {
        arena_reset(&steward->arena);
        work(steward, steward->first, outbox);
    }
    return steward->first && !steward->writing ? outbox->now_ns : NEVER_NS;
}

static void destroy(role_t *role) {
    steward_t *steward = (steward_t *)role;
    while (steward->first) {
        drop_first(steward);
    }
    snapshot_release(&steward->newest);
    intern_free(&steward->rested);
    free(steward->rest_ends_ns.items);
    arena_free(&steward->arena);
    free(steward);
}

role_t *steward_new(const role_setup_t *setup, uint32_t index) {
    steward_t *steward = zalloc(sizeof *steward);
    *steward = (steward_t){
        .role = {address_of(setup->node, ACTOR_STEWARD, index), receive, advance, destroy},
        .store = setup->store,
        .lane = index ? LANE_SMALL : LANE_LARGE,
        .next_cleanup_ns = INT64_MIN};
    return &steward->role;
}
