/* Tracks each upload through its stages. A `load` is an upload that opens, gets its one part and
 * commits at once. A committed upload waits for a builder, and then for the ingestor, where small
 * ones share commits.
 *
 * A commit that surely changed nothing leaves its upload open, to be corrected. Any other finishes
 * it: the parts are freed, and the answer is kept for retries.
 *
 * An upload belongs to the token that opened it, counts against that token's budget, and ends once
 * the token is gone from the store, whoever revoked it. */
#include "actors/ingestor/upload_manager.h"

#include <inttypes.h>
#include <stdio.h>

#include "actors/ingestor/disk_watch.h"
#include "actors/ingestor/requesters.h"
#include "actors/ingestor/upload.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/pack.h"
#include "core/index/commit/tokens.h"
#include "core/io/store/space.h"
#include "proto/api/write.h"

#define IDLE_NS (LIMIT_UPLOAD_IDLE_S * SECOND_NS)
#define TOKEN_CHECK_NS SECOND_NS

enum { MOST_FINISHED = 1024, TINY_BYTES = 1 << 20, SMALL_BYTES = LIMIT_DOCUMENT_BYTES };

/* Of the space for uploads, one limited token may take a third, and all of them together half. */
enum { TOKEN_SHARE = 3, TOKENS_SHARE = 2 };

typedef enum {
    STAGE_OPEN,
    STAGE_QUEUED,
    STAGE_BUILDING,
    STAGE_WRITING,
    STAGE_FINISHED,
    STAGE_GONE
} stage_t;

typedef struct {
    char token[32]; /* its id; empty if it is not a stored one */
    bool limited;
} owner_t;

typedef struct {
    stage_t stage;
    bool withdrawn; /* it has ended, but its builder has not yet answered */
    owner_t owner;
    char id[33]; /* empty for a `load` */
    char collection[LIMIT_COLLECTION_BYTES + 1];
    upload_parts_t *parts;
    int64_t touched_ns;

    arena_t arena;      /* of the commit */
    uint64_t commit_id; /* orders the commits, and is the id of their messages */
    uint64_t digest;    /* of the commit's options */
    requesters_t requesters;
    build_t build;
    struct {
        char stage[16];
        uint64_t done;
        uint64_t total;
    } progress; /* as its builder last reported */
    built_t built;
    answer_t answer;
} upload_t;

typedef struct {
    role_t role;
    store_t *store;
    LIST(upload_t *) uploads;
    uint64_t last_commit_id;
    uint64_t building[UPLOAD_ACTORS]; /* each builder's commit_id, or 0 */
    snapshot_t *tokens;
    int64_t next_token_check_ns;
    arena_t arena; /* of the current reply */
} upload_manager_t;

static size_t count_uploads(const upload_manager_t *manager, stage_t first, stage_t last) {
    size_t count = 0;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        count +=
            manager->uploads.items[i]->stage >= first && manager->uploads.items[i]->stage <= last;
    }
    return count;
}

static owner_t owner_of(const question_t *question) {
    const value_t *limited = value_get(&question->body, "limited");
    owner_t owner = {.limited = limited && limited->kind == VALUE_BOOL && limited->flag};
    snprintf(owner.token, sizeof owner.token, "%.*s",
             SLICE_ARGS(value_get_text(&question->body, "token")));
    return owner;
}

static bool belongs_to(const upload_t *upload, const owner_t *owner) {
    return strcmp(upload->owner.token, owner->token) == 0;
}

static bool is_under_way(const upload_t *upload) {
    return upload->stage <= STAGE_WRITING && !upload->withdrawn;
}

static status_t check_count(const upload_manager_t *manager, const owner_t *owner, failure_t *err) {
    size_t own = 0;
    size_t limited = 0;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        const upload_t *upload = manager->uploads.items[i];
        own += is_under_way(upload) && belongs_to(upload, owner);
        limited += is_under_way(upload) && upload->owner.limited;
    }
    if (owner->limited && own >= LIMIT_TOKEN_UPLOADS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "this token has %d uploads and loads under way, which is the limit",
                           LIMIT_TOKEN_UPLOADS);
    }
    if (owner->limited && limited >= LIMIT_UPLOADS - LIMIT_ADMIN_UPLOADS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%d uploads and loads are under way for tokens that are not an "
                           "admin's, which is the limit",
                           LIMIT_UPLOADS - LIMIT_ADMIN_UPLOADS);
    }
    if (count_uploads(manager, STAGE_OPEN, STAGE_WRITING) >= LIMIT_UPLOADS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%d uploads and loads are under way, which is the limit", LIMIT_UPLOADS);
    }
    return STATUS_OK;
}

/* The space for uploads is what the disk could spare if the limited tokens used none. */
static status_t check_bytes(const upload_manager_t *manager, const upload_t *upload, space_t space,
                            uint64_t more, failure_t *err) {
    uint64_t own = 0;
    uint64_t limited = 0;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        const upload_t *other = manager->uploads.items[i];
        uint64_t bytes = other->owner.limited ? upload_parts_bytes(other->parts) : 0;
        own += belongs_to(other, &upload->owner) ? bytes : 0;
        limited += bytes;
    }
    uint64_t available = space_usable_bytes(space) + limited;
    if (own + more > available / TOKEN_SHARE) {
        bool is_alone = upload_parts_bytes(upload->parts) + more > available / TOKEN_SHARE;
        return failure_set(err, is_alone ? STATUS_LIMIT : STATUS_OVERLOADED,
                           "this token's uploads would take %" PRIu64
                           " bytes, and the limit is %" PRIu64 ", a third of the room on the disk",
                           own + more, available / TOKEN_SHARE);
    }
    if (limited + more > available / TOKENS_SHARE) {
        return failure_set(err, STATUS_OVERLOADED,
                           "the uploads of tokens that are not an admin's would take %" PRIu64
                           " bytes, and the limit is %" PRIu64 ", half of the room on the disk",
                           limited + more, available / TOKENS_SHARE);
    }
    return STATUS_OK;
}

/* A load is one body, and is not kept, so it has no budget of bytes. */
static status_t store_part(const upload_manager_t *manager, upload_t *upload, uint32_t number,
                           slice_t data, failure_t *err) {
    space_t space = store_scratch_space(manager->store);
    const char *folder = store_scratch(manager->store);
    if (upload->owner.limited && *upload->id && space.total_bytes) {
        TRY(space_require(space, SPACE_TO_START, 0, folder, err));
        TRY(check_bytes(manager, upload, space, data.size, err));
    }
    TRY(space_require(space, SPACE_TO_START, data.size, folder, err));
    return upload_parts_put(upload->parts, number, data, err);
}

static status_t add_upload(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                           upload_t **out, failure_t *err) {
    slice_t collection = question->collection;
    owner_t owner = owner_of(question);
    TRY(collection_check_name(collection, err));
    TRY(check_count(manager, &owner, err));
    upload_parts_t *parts;
    TRY(upload_parts_open(&parts, store_scratch(manager->store), err));
    *out = zalloc(sizeof **out);
    (*out)->parts = parts;
    (*out)->owner = owner;
    (*out)->touched_ns = now_ns;
    memcpy((*out)->collection, collection.data, collection.size);
    list_push(&manager->uploads, *out);
    return STATUS_OK;
}

static void free_upload(upload_t *upload) {
    upload_parts_destroy(&upload->parts);
    arena_free(&upload->arena);
    free(upload->requesters.items);
    free(upload);
}

static status_t find_upload(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                            upload_t **out, failure_t *err) {
    slice_t id = value_get_text(&question->body, "upload");
    owner_t sender = owner_of(question);
    for (size_t i = 0; id.size && i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        if (upload->stage != STAGE_GONE && !upload->withdrawn && slice_is(id, upload->id) &&
            slice_is(question->collection, upload->collection) &&
            (!sender.limited || belongs_to(upload, &sender))) {
            upload->touched_ns = now_ns;
            *out = upload;
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_NOT_FOUND,
                       "collection \"%.*s\" has no upload \"%.*s\"; an upload is for its own "
                       "token, and ends after %d idle seconds, or when the node that takes the "
                       "writes stops",
                       SLICE_ARGS(question->collection), SLICE_ARGS(id), LIMIT_UPLOAD_IDLE_S);
}

static status_t require_open(const upload_t *upload, failure_t *err) {
    return upload->stage == STAGE_OPEN
               ? STATUS_OK
               : failure_set(err, STATUS_CONFLICT, "upload \"%s\" has had its commit", upload->id);
}

static slice_t data_of(const value_t *body) {
    const value_t *data = value_get(body, "data");
    return data && (data->kind == VALUE_BYTES || data->kind == VALUE_TEXT) ? data->text : SLICE("");
}

static status_t open_upload(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                            value_t *answer, failure_t *err) {
    upload_t *upload;
    TRY(add_upload(manager, question, now_ns, &upload, err));
    snprintf(upload->id, sizeof upload->id, "%016" PRIx64 "%016" PRIx64, entropy_u64(),
             entropy_u64());
    opened_upload_t opened = {slice_of(upload->id), LIMIT_UPLOAD_IDLE_S,
                              .most_parts = LIMIT_UPLOAD_PARTS};
    *answer = opened_upload_encode(&opened, &manager->arena);
    return STATUS_OK;
}

static status_t put_part(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                         value_t *answer, failure_t *err) {
    const value_t *part = value_get(&question->body, "part");
    if (!part || part->kind != VALUE_INT || part->integer < 0) {
        return failure_set(err, STATUS_INVALID, "a part's number must be a whole number, from 0");
    }
    if (part->integer > LIMIT_UPLOAD_PARTS) {
        return failure_set(err, STATUS_LIMIT, "part %" PRId64 " is past the limit of %d parts",
                           part->integer, LIMIT_UPLOAD_PARTS);
    }
    upload_t *upload;
    slice_t data = data_of(&question->body);
    TRY(find_upload(manager, question, now_ns, &upload, err));
    TRY(require_open(upload, err));
    TRY(store_part(manager, upload, (uint32_t)part->integer, data, err));
    *answer =
        stored_part_encode(&(stored_part_t){(uint32_t)part->integer, data.size}, &manager->arena);
    return STATUS_OK;
}

static status_t tell_progress(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                              value_t *answer, failure_t *err) {
    upload_t *upload;
    TRY(find_upload(manager, question, now_ns, &upload, err));
    upload_progress_t progress = {slice_of(upload->progress.stage), upload->progress.done,
                                  upload->progress.total};
    bool is_building = upload->stage == STAGE_BUILDING && progress.stage.size;
    *answer = upload_progress_encode(
        is_building ? &progress : &(upload_progress_t){.stage = SLICE("")}, &manager->arena);
    return STATUS_OK;
}

static void take_progress(upload_manager_t *manager, const message_t *report) {
    for (size_t i = 0; i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        if (upload->stage == STAGE_BUILDING && upload->commit_id == report->id) {
            snprintf(upload->progress.stage, sizeof upload->progress.stage, "%.*s",
                     SLICE_ARGS(report->building.stage));
            upload->progress.done = report->building.done;
            upload->progress.total = report->building.total;
        }
    }
}

/* Ends an upload that has not gone to the ingestor, and frees its space. */
static void withdraw(upload_t *upload, const failure_t *reason, outbox_t *outbox) {
    upload->answer = (answer_t){.failure = *reason};
    requesters_answer(&upload->requesters, &upload->answer, outbox);
    upload_parts_empty(upload->parts);
    upload->withdrawn = true;
    upload->stage = upload->stage == STAGE_BUILDING ? STAGE_BUILDING : STAGE_GONE;
}

static status_t abort_upload(upload_manager_t *manager, const question_t *question,
                             outbox_t *outbox, failure_t *err) {
    upload_t *upload;
    TRY(find_upload(manager, question, outbox->now_ns, &upload, err));
    TRY(upload->stage < STAGE_WRITING ? STATUS_OK : require_open(upload, err));
    failure_t reason;
    withdraw(upload,
             failure_format(&reason, STATUS_CONFLICT,
                            "upload \"%s\" was given up, and nothing was stored", upload->id),
             outbox);
    return STATUS_OK;
}

static uint64_t digest_of(const value_t *options) {
    buffer_t packed = {0};
    pack_append(&packed, options && options->kind != VALUE_NULL ? options
                                                                : &(value_t){.kind = VALUE_OBJECT});
    uint64_t digest = hash_bytes(buffer_slice(&packed));
    buffer_free(&packed);
    return digest;
}

static void enqueue(upload_manager_t *manager, upload_t *upload, build_t build,
                    const message_t *request) {
    build.collection = request->question.collection;
    build.version_is_derived = value_get(&request->question.body, "version_is_derived");
    build.token = slice_of(upload->owner.token);
    build.reports_progress = *upload->id;
    *upload->progress.stage = '\0';
    record_clone(build_record(), &upload->build, &build, &upload->arena);
    upload->stage = STAGE_QUEUED;
    upload->commit_id = ++manager->last_commit_id;
    requesters_add(&upload->requesters, request);
}

static status_t commit(upload_manager_t *manager, const message_t *request, outbox_t *outbox,
                       failure_t *err) {
    const value_t *options = value_get(&request->question.body, "options");
    upload_t *upload;
    TRY(find_upload(manager, &request->question, outbox->now_ns, &upload, err));
    if (upload->stage == STAGE_OPEN) {
        build_t build;
        TRY(upload_parts_to_build(upload->parts, options, &build, &manager->arena, err));
        upload->digest = digest_of(options);
        enqueue(manager, upload, build, request);
        return STATUS_OK;
    }
    if (upload->digest != digest_of(options)) {
        return failure_set(err, STATUS_CONFLICT,
                           "upload \"%s\" has had a commit with other options", upload->id);
    }
    if (upload->requesters.count == LIMIT_SHARING_REQUESTS) {
        return failure_set(err, STATUS_OVERLOADED, "%d requests wait for this commit",
                           LIMIT_SHARING_REQUESTS);
    }
    requesters_add(&upload->requesters, request);
    if (upload->stage == STAGE_FINISHED) {
        requesters_answer(&upload->requesters, &upload->answer, outbox);
    }
    return STATUS_OK;
}

static status_t load(upload_manager_t *manager, const message_t *request, outbox_t *outbox,
                     failure_t *err) {
    const value_t *body = &request->question.body;
    slice_t format = value_get_text(body, "format");
    slice_t name =
        arena_printf(&manager->arena, "body%s%.*s", format.size ? "." : "", SLICE_ARGS(format));
    upload_t *upload;
    build_t build;
    TRY(add_upload(manager, &request->question, outbox->now_ns, &upload, err));
    upload->stage = STAGE_GONE; /* unless it gets as far as the queue */
    TRY(store_part(manager, upload, 0, data_of(body), err));
    TRY(upload_body_to_build(upload->parts, name, value_get(body, "options"), &build,
                             &manager->arena, err));
    enqueue(manager, upload, build, request);
    return STATUS_OK;
}

static bool may_have_applied(const upload_t *upload) {
    status_t code = upload->answer.failure.code;
    bool in_doubt = code == STATUS_INCOMPLETE || code == STATUS_UNAVAILABLE ||
                    (code == STATUS_IO && !failure_is_disk_full(&upload->answer.failure));
    return !code || (in_doubt && upload->stage == STAGE_WRITING &&
                     !upload->build.options.idempotency_key.size);
}

static void conclude(upload_manager_t *manager, upload_t *upload, const answer_t *answer,
                     outbox_t *outbox) {
    if (upload->stage == STAGE_BUILDING) {
        disk_watch_report(manager->role.address, &answer->failure, outbox);
    }
    answer_t result = {.failure = answer->failure};
    if (!result.failure.code) {
        result.body = ingest_outcome_of(&answer->body, &upload->built.report, &manager->arena);
    }
    arena_t kept = {0};
    record_clone(answer_record(), &upload->answer, &result, &kept);
    requesters_answer(&upload->requesters, &upload->answer, outbox);
    upload->stage = !*upload->id               ? STAGE_GONE
                    : may_have_applied(upload) ? STAGE_FINISHED
                                               : STAGE_OPEN;
    upload->touched_ns = outbox->now_ns;
    arena_free(&upload->arena);
    upload->arena = kept;
    if (upload->stage != STAGE_OPEN) {
        upload_parts_destroy(&upload->parts);
    }
}

static void take_reply(upload_manager_t *manager, const message_t *reply, outbox_t *outbox) {
    for (size_t i = 0; i < UPLOAD_ACTORS; i++) {
        manager->building[i] = manager->building[i] == reply->id ? 0 : manager->building[i];
    }
    upload_t *upload = NULL;
    for (size_t i = 0; !upload && i < manager->uploads.count; i++) {
        upload_t *other = manager->uploads.items[i];
        bool waits = other->stage == STAGE_BUILDING || other->stage == STAGE_WRITING;
        upload = waits && other->commit_id == reply->id ? other : NULL;
    }
    if (!upload) {
        return;
    }
    if (upload->withdrawn && reply->type == MESSAGE_built) {
        files_discard(manager->store, reply->built.change.files, reply->built.change.files_count,
                      NULL);
        upload->stage = STAGE_GONE;
    } else if (reply->type == MESSAGE_answer) {
        conclude(manager, upload, &reply->answer, outbox);
    } else if (reply->built.failure.code) {
        conclude(manager, upload, &(answer_t){.failure = reply->built.failure}, outbox);
    } else {
        record_clone(built_record(), &upload->built, &reply->built, &upload->arena);
        upload->stage = STAGE_WRITING;
        upload->built.change.token = upload->build.token;
        upload->built.change.concurrent = true;
        outbox_send(outbox,
                    &(message_t){.type = MESSAGE_write,
                                 .to = address_sibling(manager->role.address, ACTOR_INGESTOR),
                                 .id = upload->commit_id,
                                 .write = upload->built.change});
    }
}

/* A commit or a load that is accepted here is answered later, by `conclude`. */
static void take_question(upload_manager_t *manager, const message_t *request, outbox_t *outbox) {
    const question_t *question = &request->question;
    value_t body = value_object();
    failure_t failure = {0};
    if (request->type == MESSAGE_upload_open) {
        failure.code = open_upload(manager, question, outbox->now_ns, &body, &failure);
    } else if (request->type == MESSAGE_upload_part) {
        failure.code = put_part(manager, question, outbox->now_ns, &body, &failure);
    } else if (request->type == MESSAGE_upload_progress) {
        failure.code = tell_progress(manager, question, outbox->now_ns, &body, &failure);
    } else if (request->type == MESSAGE_upload_abort) {
        failure.code = abort_upload(manager, question, outbox, &failure);
    } else if (!(request->type == MESSAGE_load ? load : commit)(manager, request, outbox,
                                                                &failure)) {
        return;
    }
    disk_watch_report(manager->role.address, &failure, outbox);
    outbox_send(outbox, MESSAGE(answer, request->from, request->id, failure,
                                failure.code ? (value_t){0} : body));
}

/* An upload that is being built continues, since the client may retry its commit. */
static void take_cancel(upload_manager_t *manager, const message_t *cancel, outbox_t *outbox) {
    for (size_t i = 0; i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        if (!requesters_remove(&upload->requesters, cancel) || upload->requesters.count) {
            continue;
        }
        if (!*upload->id && upload->stage < STAGE_WRITING) {
            withdraw(upload, &(failure_t){0}, outbox);
        } else if (upload->stage == STAGE_QUEUED) {
            upload->stage = STAGE_OPEN;
            upload->touched_ns = outbox->now_ns;
            arena_free(&upload->arena);
        }
    }
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    upload_manager_t *manager = (upload_manager_t *)role;
    if (message_worker(message->type) == ACTOR_UPLOAD) {
        take_question(manager, message, outbox);
    } else if (message->type == MESSAGE_built || message->type == MESSAGE_answer) {
        take_reply(manager, message, outbox);
    } else if (message->type == MESSAGE_building) {
        take_progress(manager, message);
    } else if (message->type == MESSAGE_cancel) {
        take_cancel(manager, message, outbox);
    } else if (message->type == MESSAGE_merge_due) {
        manager->next_token_check_ns = outbox->now_ns;
    }
    arena_reset(&manager->arena);
}

/* Either builder takes a tiny job. */
static bool is_for_builder(const upload_t *upload, uint32_t builder) {
    uint64_t bytes = build_bytes(&upload->build);
    bool is_small = !*upload->id || bytes <= SMALL_BYTES;
    return bytes <= TINY_BYTES || is_small == (builder == UPLOAD_SMALL_BUILDER);
}

static void start_build(upload_manager_t *manager, uint32_t builder, outbox_t *outbox) {
    upload_t *next = NULL;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        if (upload->stage == STAGE_QUEUED && (!next || upload->commit_id < next->commit_id) &&
            is_for_builder(upload, builder)) {
            next = upload;
        }
    }
    if (next) {
        next->stage = STAGE_BUILDING;
        manager->building[builder] = next->commit_id;
        address_t to = address_of(address_node(manager->role.address), ACTOR_UPLOAD, builder);
        outbox_send(outbox, &(message_t){.type = MESSAGE_build,
                                         .to = to,
                                         .id = next->commit_id,
                                         .build = next->build});
    }
}

static bool has_token_to_check(const upload_t *upload) {
    return *upload->owner.token && upload->stage < STAGE_WRITING && !upload->withdrawn;
}

/* Ends the uploads of revoked tokens. Returns when to check again, also for unreadable ones. */
static int64_t end_revoked(upload_manager_t *manager, outbox_t *outbox) {
    bool is_due = outbox->now_ns >= manager->next_token_check_ns;
    bool has_tokens = false;
    intern_t checked = {0};
    for (size_t i = 0; i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        slice_t token = slice_of(upload->owner.token);
        failure_t failure;
        if (is_due && has_token_to_check(upload) && intern_find(&checked, token) == INTERN_ABSENT) {
            if (tokens_require_newest(&manager->tokens, manager->store, token, &failure) ==
                STATUS_UNAUTHORIZED) {
                withdraw(upload, &failure, outbox);
            } else {
                intern_add(&checked, token);
            }
        }
        has_tokens |= has_token_to_check(upload);
    }
    intern_free(&checked);
    if (is_due) {
        manager->next_token_check_ns = outbox->now_ns + TOKEN_CHECK_NS;
    }
    return has_tokens ? manager->next_token_check_ns : NEVER_NS;
}

/* Frees the uploads that have ended or expired, and returns when the next one expires. */
static int64_t sweep(upload_manager_t *manager, int64_t now_ns) {
    int64_t wake_ns = NEVER_NS;
    size_t finished = count_uploads(manager, STAGE_FINISHED, STAGE_FINISHED);
    size_t kept = 0;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        upload_t *upload = manager->uploads.items[i];
        bool idle = upload->stage == STAGE_OPEN || upload->stage == STAGE_FINISHED;
        bool is_excess = upload->stage == STAGE_FINISHED && finished-- > MOST_FINISHED;
        if (upload->stage == STAGE_GONE || is_excess ||
            (idle && now_ns - upload->touched_ns >= IDLE_NS)) {
            free_upload(upload);
        } else {
            manager->uploads.items[kept++] = upload;
            wake_ns = idle ? MINIMUM(wake_ns, upload->touched_ns + IDLE_NS) : wake_ns;
        }
    }
    manager->uploads.count = kept;
    return wake_ns;
}

/* The small builder is offered work last, so that it stays free while the large one is idle. */
static int64_t advance(role_t *role, outbox_t *outbox) {
    upload_manager_t *manager = (upload_manager_t *)role;
    int64_t check_ns = end_revoked(manager, outbox);
    for (uint32_t builder = UPLOAD_ACTORS - 1; builder > UPLOAD_MANAGER; builder--) {
        if (!manager->building[builder]) {
            start_build(manager, builder, outbox);
        }
    }
    int64_t expiry_ns = sweep(manager, outbox->now_ns);
    return MINIMUM(check_ns, expiry_ns);
}

static void destroy(role_t *role) {
    upload_manager_t *manager = (upload_manager_t *)role;
    for (size_t i = 0; i < manager->uploads.count; i++) {
        free_upload(manager->uploads.items[i]);
    }
    free(manager->uploads.items);
    snapshot_release(&manager->tokens);
    arena_free(&manager->arena);
    free(manager);
}

role_t *upload_manager_new(const role_setup_t *setup) {
    upload_manager_t *manager = zalloc(sizeof *manager);
    *manager = (upload_manager_t){
        .role = {address_of(setup->node, ACTOR_UPLOAD, UPLOAD_MANAGER), receive, advance, destroy},
        .store = setup->store};
    return &manager->role;
}
