/* A steward does the slow upkeep of a store, one request at a time. It commits nothing itself: a
 * merge goes to the ingestor as a write, and the request goes on when that is answered.
 *
 * There is a steward for each lane of tiers.h, so that small merges go on beside a large one.
 * Background work that fails raises an alert, and is tried again until it succeeds. */
#include "actors/ingestor/disk_watch.h"
#include "actors/ingestor/maintenance_queue.h"
#include "actors/runtime/roles.h"
#include "core/base/limits.h"
#include "core/base/memory_cap.h"
#include "core/base/options.h"
#include "core/index/commit/tokens.h"
#include "core/index/maintain/cleanup.h"
#include "core/index/maintain/compact.h"
#include "core/index/maintain/profile.h"
#include "core/index/maintain/verify.h"
#include "proto/plan/plan.h"

/* Routine clean-up waits for both. The versions are counted from 0, not from the last clean-up, so
 * that short commands take their turns too. */
enum { CLEANUP_VERSIONS = 8 };
#define CLEANUP_INTERVAL_NS (60 * SECOND_NS)

enum { MOST_CONFLICTS = 3 };

/* A server's merge may take a third of the memory, so that it cannot end all else. */
enum { MERGE_SHARE = 3 };

typedef struct {
    role_t role;
    store_t *store;
    lane_t lane;
    uint64_t most_merge_bytes; /* 0 for no bound */
    clearance_t clearance;
    snapshot_t *newest;
    snapshot_t *tokens;
    upkeep_queue_t queue;

    arena_t arena;        /* of the step in hand */
    verifier_t *verifier; /* while a `verify` runs */
    change_t change;      /* while its write is not answered */
    bool writing;
    uint64_t write_id;

    alerts_t alerts;
    int64_t next_retry_ns; /* none comes sooner */
    disk_watch_t disk;     /* which the small lane alone uses */
    uint64_t tended_version;
    int64_t next_cleanup_ns;
} steward_t;

/* `failure` may be NULL. */
static void finish(steward_t *steward, value_t body, const failure_t *failure, outbox_t *outbox) {
    upkeep_queue_finish(&steward->queue,
                        &(answer_t){.failure = failure ? *failure : (failure_t){0}, .body = body},
                        outbox);
    verifier_destroy(&steward->verifier);
    arena_reset(&steward->arena);
}

static void start_write(steward_t *steward, outbox_t *outbox) {
    steward->writing = true;
    steward->change.concurrent = true;
    steward->change.token = steward->queue.first->token;
    outbox_send(outbox, &(message_t){.type = MESSAGE_write,
                                     .to = address_sibling(steward->role.address, ACTOR_INGESTOR),
                                     .id = ++steward->write_id,
                                     .write = steward->change});
}

/* Sets `writing`, unless there is nothing to merge. */
static status_t start_merge(steward_t *steward, const collection_entry_t *collection,
                            compaction_t how, outbox_t *outbox, failure_t *err) {
    how.most_bytes = steward->most_merge_bytes;
    TRY(compact_prepare(&steward->change, steward->store, steward->newest, collection, how,
                        &steward->arena, err));
    if (merge_order_is_set(&steward->change.merge)) {
        start_write(steward, outbox);
    }
    return STATUS_OK;
}

static status_t compact(steward_t *steward, const question_t *request, bool reshards, value_t *body,
                        outbox_t *outbox, failure_t *err) {
    compaction_t how = {0};
    options_t options = options_of(&request->body, "the request");
    if (reshards) {
        how.shards = (uint32_t)options_int(&options, "shards", 1, LIMIT_SHARDS, 0);
    }
    TRY(options_finish(&options, err));
    if (reshards && !how.shards) {
        return failure_set(err, STATUS_INVALID, "a reshard needs the number of shards");
    }
    TRY(snapshot_refresh(&steward->newest, steward->store, err));
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    const collection_entry_t *collection;
    TRY(manifest_require(manifest, request->collection, &collection, err));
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

static status_t start_verify(steward_t *steward, const question_t *request, failure_t *err) {
    options_t options = options_of(&request->body, "the request");
    TRY(options_finish(&options, err));
    steward->verifier = verifier_new(steward->store, request->collection, &steward->arena);
    return STATUS_OK;
}

/* With damage, it fails and has a body all the same. */
static void go_on_verifying(steward_t *steward, outbox_t *outbox) {
    const verified_t *report;
    failure_t failure = {0};
    if (verifier_step(steward->verifier, &report, &failure)) {
        finish(steward, (value_t){0}, &failure, outbox);
        return;
    }
    if (!report) {
        return;
    }
    size_t damaged = report->damaged_count;
    if (damaged) {
        failure_format(&failure, STATUS_CORRUPT, "%zu %s damaged: %s%s", damaged,
                       damaged == 1 ? "file is" : "files are", report->damaged->message.data,
                       damaged > 1 ? ", and more" : "");
    }
    finish(steward, record_encode(verified_record(), report, &steward->arena),
           damaged ? &failure : NULL, outbox);
}

static void clean_if_due(steward_t *steward, outbox_t *outbox) {
    int64_t now_ns = outbox->now_ns;
    uint64_t version = snapshot_manifest(steward->newest)->version;
    uint64_t before = steward->tended_version ? steward->tended_version : version - 1;
    const standing_alert_t *failed = alerts_find(&steward->alerts, TASK_CLEANUP, SLICE(""));
    if (steward->lane != LANE_SMALL ||
        now_ns < (failed ? failed->retry_ns : steward->next_cleanup_ns)) {
        return;
    }
    steward->tended_version = version;
    bool is_due = version > DEFAULT_RETENTION.versions &&
                  version / CLEANUP_VERSIONS > before / CLEANUP_VERSIONS;
    if (!is_due && !failed) {
        return;
    }
    cleaned_t cleaned;
    failure_t failure;
    if (cleanup_store(steward->store, DEFAULT_RETENTION, &cleaned, &failure)) {
        alerts_raise(&steward->alerts, TASK_CLEANUP, SLICE(""), &failure, outbox);
        return;
    }
    alerts_withdraw(&steward->alerts, TASK_CLEANUP, SLICE(""), outbox);
    /* Until a version can go, listing every file that is kept would be for nothing. */
    steward->next_cleanup_ns =
        now_ns + MAXIMUM((int64_t)cleaned.kept_seconds * SECOND_NS, CLEANUP_INTERVAL_NS);
}

/* That covers the alert with no collection, which says that no version could be opened. */
static void withdraw_alerts_of_missing_collections(steward_t *steward, outbox_t *outbox) {
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    for (size_t i = steward->alerts.standing.count; i-- > 0;) {
        const standing_alert_t *alert = &steward->alerts.standing.items[i];
        if (!manifest_collection(manifest, alert->collection) &&
            strcmp(alert->task, TASK_MERGE) == 0) {
            alerts_withdraw(&steward->alerts, TASK_MERGE, alert->collection, outbox);
        }
    }
}

static void merge_if_due(steward_t *steward, const collection_entry_t *collection,
                         outbox_t *outbox) {
    compaction_t how = {.when_due = true, .lane = steward->lane};
    failure_t failure;
    const standing_alert_t *failed = alerts_find(&steward->alerts, TASK_MERGE, collection->name);
    if (failed && outbox->now_ns < failed->retry_ns) {
        return;
    }
    if (start_merge(steward, collection, how, outbox, &failure)) {
        /* A clean-up may have removed files from under it, which says nothing of the next try. */
        uint64_t version = snapshot_manifest(steward->newest)->version;
        if (snapshot_explain(steward->store, version, &failure) == STATUS_EXPIRED) {
            steward->queue.first->merged = true;
        } else {
            alerts_raise(&steward->alerts, TASK_MERGE, collection->name, &failure, outbox);
        }
    } else if (!steward->writing) {
        alerts_withdraw(&steward->alerts, TASK_MERGE, collection->name, outbox);
    }
}

/* Goes on with a round of one merge for each collection, until a write has to be waited for. The
 * answer is a failure that stands, for a command to print. */
static void tend(steward_t *steward, chore_t *chore, outbox_t *outbox) {
    failure_t failure;
    if (snapshot_refresh(&steward->newest, steward->store, &failure)) {
        alerts_raise(&steward->alerts, TASK_MERGE, SLICE(""), &failure, outbox);
        finish(steward, (value_t){0}, &failure, outbox);
        return;
    }
    const manifest_t *manifest = snapshot_manifest(steward->newest);
    withdraw_alerts_of_missing_collections(steward, outbox);
    clean_if_due(steward, outbox);
    while (!steward->writing && chore->next_collection < manifest->collections_count) {
        merge_if_due(steward, &manifest->collections[chore->next_collection++], outbox);
    }
    if (steward->writing) {
        return;
    }
    if (!chore->merged) {
        const alerts_t *alerts = &steward->alerts;
        finish(steward, (value_t){0},
               alerts->standing.count ? &alerts->standing.items->failure : NULL, outbox);
        return;
    }
    /* Under steady writes there is always another round, so other requests go first. */
    chore->next_collection = 0;
    chore->merged = false;
    upkeep_queue_rotate(&steward->queue);
}

static status_t start_request(steward_t *steward, const chore_t *chore, value_t *body,
                              outbox_t *outbox, failure_t *err) {
    question_t request = {.collection = chore->collection};
    TRY(tokens_require_newest(&steward->tokens, steward->store, chore->token, err));
    TRY(pack_parse(&request.body, chore->body, &steward->arena, err));
    switch (chore->type) {
    case MESSAGE_cleanup:
        return cleanup(steward, &request.body, body, err);
    case MESSAGE_verify:
        return start_verify(steward, &request, err);
    case MESSAGE_profile:
        return profile(steward, &request, outbox, err);
    default:
        return compact(steward, &request, chore->type == MESSAGE_reshard, body, outbox, err);
    }
}

static void work(steward_t *steward, chore_t *chore, outbox_t *outbox) {
    value_t body = {0};
    failure_t failure;
    chore->started = true;
    if (!steward->verifier) {
        arena_reset(&steward->arena);
    }
    if (chore->type == MESSAGE_tend) {
        tend(steward, chore, outbox);
        return;
    }
    bool is_wanted = chore->requesters.count > 0;
    if (is_wanted && steward->verifier) {
        go_on_verifying(steward, outbox);
    } else if (is_wanted && start_request(steward, chore, &body, outbox, &failure)) {
        finish(steward, (value_t){0}, &failure, outbox);
    } else if (!is_wanted || (!steward->writing && !steward->verifier)) {
        finish(steward, body, NULL, outbox);
    }
}

/* After a conflict the chore stays first, and prepares its merge again. */
static void conclude_write(steward_t *steward, const answer_t *answer, outbox_t *outbox) {
    chore_t *chore = steward->queue.first;
    status_t status = answer->failure.code;
    bool again = status == STATUS_CONFLICT && chore->conflicts++ < MOST_CONFLICTS;
    steward->writing = false;
    if (chore->type == MESSAGE_profile && !status) {
        finish(steward, describe_profile(steward, &answer->body), NULL, outbox);
    } else if (chore->type != MESSAGE_tend) {
        if (!again) {
            finish(steward, answer->body, &answer->failure, outbox);
        }
    } else if (!status) {
        chore->merged = true;
        alerts_withdraw(&steward->alerts, TASK_MERGE, steward->change.collection, outbox);
    } else if (again) {
        chore->merged = true;
    } else {
        alerts_raise(&steward->alerts, TASK_MERGE, steward->change.collection, &answer->failure,
                     outbox);
    }
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    steward_t *steward = (steward_t *)role;
    bool awaited = steward->writing && message->id == steward->write_id;
    failure_t failure;
    if (message->type == MESSAGE_tend && steward->lane == LANE_SMALL) {
        disk_watch_note_commit(&steward->disk);
    }
    if (message->type == MESSAGE_tend || message_worker(message->type) == ACTOR_STEWARD) {
        if (upkeep_queue_add(&steward->queue, message, &failure)) {
            outbox_send(outbox, MESSAGE(answer, message->from, message->id, .failure = failure));
        }
    } else if (message->type == MESSAGE_cancel) {
        upkeep_queue_cancel(&steward->queue, message);
    } else if (message->type == MESSAGE_clearance) {
        steward->clearance = message->clearance;
    } else if (message->type == MESSAGE_reclaim) {
        disk_watch_note_refusal(&steward->disk);
    } else if (awaited && message->type == MESSAGE_answer) {
        conclude_write(steward, &message->answer, outbox);
    }
}

static int64_t retry_due_ns(const steward_t *steward) {
    int64_t retry_ns = alerts_next_retry_ns(&steward->alerts);
    return MAXIMUM(retry_ns, steward->next_retry_ns);
}

static int64_t advance(role_t *role, outbox_t *outbox) {
    steward_t *steward = (steward_t *)role;
    const failure_t *refusal = &steward->clearance.failure;
    while (refusal->code && steward->queue.first && !steward->writing) {
        finish(steward, (value_t){0}, refusal, outbox);
    }
    if (!steward->clearance.decided || refusal->code) {
        return NEVER_NS;
    }
    int64_t look_ns = steward->lane == LANE_SMALL
                          ? disk_watch_advance(&steward->disk, &steward->alerts, outbox)
                          : NEVER_NS;
    if (outbox->now_ns >= retry_due_ns(steward)) {
        steward->next_retry_ns = outbox->now_ns + SECOND_NS;
        upkeep_queue_add_tend(&steward->queue);
    }
    if (steward->queue.first && !steward->writing) {
        work(steward, steward->queue.first, outbox);
    }
    int64_t retry_ns = retry_due_ns(steward);
    return steward->queue.first && !steward->writing ? outbox->now_ns : MINIMUM(look_ns, retry_ns);
}

static void destroy(role_t *role) {
    steward_t *steward = (steward_t *)role;
    verifier_destroy(&steward->verifier);
    upkeep_queue_free(&steward->queue);
    snapshot_release(&steward->newest);
    snapshot_release(&steward->tokens);
    alerts_free(&steward->alerts);
    disk_watch_free(&steward->disk);
    arena_free(&steward->arena);
    free(steward);
}

role_t *steward_new(const role_setup_t *setup, uint32_t index) {
    steward_t *steward = zalloc(sizeof *steward);
    address_t address = address_of(setup->node, ACTOR_STEWARD, index);
    *steward =
        (steward_t){.role = {address, receive, advance, destroy},
                    .store = setup->store,
                    .lane = index == STEWARD_SMALL ? LANE_SMALL : LANE_LARGE,
                    .most_merge_bytes = setup->is_server ? memory_cap_bytes() / MERGE_SHARE : 0,
                    .clearance.decided = setup->node == 0,
                    .alerts.replica = address_sibling(address, ACTOR_REPLICA),
                    .next_retry_ns = INT64_MIN,
                    .disk = disk_watch_of(setup, address),
                    .next_cleanup_ns = INT64_MIN};
    return &steward->role;
}
