/* Each upload is a case, and a `load` is a case that opens, gets its one part and commits at once.
 * A committed case waits for a builder, and then for the ingestor, where small ones share commits.
 *
 * A commit that surely changed nothing leaves its upload open, to be mended. Any other settles it:
 * the parts go, and the answer stays for whoever asks again.
 *
 * A case belongs to the token that opened it, counts against that token's budget, and ends once the
 * token is gone from the store, whoever revoked it. */
#include "actors/ingestor/upload_manager.h"

#include <inttypes.h>
#include <stdio.h>

#include "actors/ingestor/disk_watch.h"
#include "actors/ingestor/upload.h"
#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/pack.h"
#include "core/index/commit/tokens.h"
#include "core/io/store/space.h"
#include "proto/api/write.h"

#define IDLE_NS (LIMIT_UPLOAD_IDLE_S * SECOND_NS)

#define TOKEN_CHECK_NS SECOND_NS

enum { MOST_SETTLED = 1024, TINY_BYTES = 1 << 20, SMALL_BYTES = LIMIT_DOCUMENT_BYTES };

/* Of the room for uploads, one limited token may take a third, and all of them together half. */
enum { TOKEN_SHARE = 3, TOKENS_SHARE = 2 };

typedef enum {
    CASE_OPEN,
    CASE_QUEUED,
    CASE_BUILDING,
    CASE_WRITING,
    CASE_SETTLED,
    CASE_GONE
} stage_t;

typedef struct {
    address_t address;
    uint64_t id;
} asker_t;

typedef struct {
    char token[32]; /* its id; empty if it is not a stored one */
    bool limited;
} owner_t;

typedef struct {
    stage_t stage;
    bool withdrawn; /* it has ended, but its builder has not yet answered */
    owner_t owner;
    char upload[33]; /* its id; empty for a `load` */
    char collection[LIMIT_COLLECTION_BYTES + 1];
    upload_parts_t *parts;
    int64_t touched_ns;

    arena_t arena;   /* of the commit */
    uint64_t ticket; /* orders the commits, and is the id of their messages */
    uint64_t digest; /* of the commit's options */
    LIST(asker_t) askers;
    build_t order;
    built_t built;
    answer_t answer;
} upload_t;

typedef struct {
    role_t role;
    store_t *store;
    LIST(upload_t *) cases;
    uint64_t last_ticket;
    uint64_t building[UPLOAD_ACTORS]; /* each builder's ticket, or 0 */
    snapshot_t *tokens;
    int64_t next_token_check_ns;
    arena_t arena; /* of the reply at hand */
} upload_manager_t;

static size_t count_cases(const upload_manager_t *manager, stage_t first, stage_t last) {
    size_t count = 0;
    for (size_t i = 0; i < manager->cases.count; i++) {
        count += manager->cases.items[i]->stage >= first && manager->cases.items[i]->stage <= last;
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

static bool belongs_to(const upload_t *item, const owner_t *owner) {
    return strcmp(item->owner.token, owner->token) == 0;
}

static bool is_under_way(const upload_t *item) {
    return item->stage <= CASE_WRITING && !item->withdrawn;
}

static status_t check_count(const upload_manager_t *manager, const owner_t *owner, failure_t *err) {
    size_t own = 0;
    size_t limited = 0;
    for (size_t i = 0; i < manager->cases.count; i++) {
        const upload_t *item = manager->cases.items[i];
        own += is_under_way(item) && belongs_to(item, owner);
        limited += is_under_way(item) && item->owner.limited;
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
    if (count_cases(manager, CASE_OPEN, CASE_WRITING) >= LIMIT_UPLOADS) {
        return failure_set(err, STATUS_OVERLOADED,
                           "%d uploads and loads are under way, which is the limit", LIMIT_UPLOADS);
    }
    return STATUS_OK;
}

/* The room for uploads is what the disk could spare if the limited tokens had none. */
static status_t check_bytes(const upload_manager_t *manager, const upload_t *item, space_t space,
                            uint64_t more, failure_t *err) {
    uint64_t own = 0;
    uint64_t limited = 0;
    for (size_t i = 0; i < manager->cases.count; i++) {
        const upload_t *other = manager->cases.items[i];
        uint64_t bytes = other->owner.limited ? upload_parts_bytes(other->parts) : 0;
        own += belongs_to(other, &item->owner) ? bytes : 0;
        limited += bytes;
    }
    uint64_t room = space_usable_bytes(space) + limited;
    if (own + more > room / TOKEN_SHARE) {
        bool is_alone = upload_parts_bytes(item->parts) + more > room / TOKEN_SHARE;
        return failure_set(err, is_alone ? STATUS_LIMIT : STATUS_OVERLOADED,
                           "this token's uploads would take %" PRIu64
                           " bytes, and the limit is %" PRIu64 ", a third of the room on the disk",
                           own + more, room / TOKEN_SHARE);
    }
    if (limited + more > room / TOKENS_SHARE) {
        return failure_set(err, STATUS_OVERLOADED,
                           "the uploads of tokens that are not an admin's would take %" PRIu64
                           " bytes, and the limit is %" PRIu64 ", half of the room on the disk",
                           limited + more, room / TOKENS_SHARE);
    }
    return STATUS_OK;
}

/* A load is one body, and is not kept, so it has no budget of bytes. */
static status_t store_part(const upload_manager_t *manager, upload_t *item, uint32_t number,
                           slice_t data, failure_t *err) {
    space_t space = store_scratch_space(manager->store);
    const char *folder = store_scratch(manager->store);
    if (item->owner.limited && *item->upload && space.total_bytes) {
        TRY(space_require(space, SPACE_TO_START, 0, folder, err));
        TRY(check_bytes(manager, item, space, data.size, err));
    }
    TRY(space_require(space, SPACE_TO_START, data.size, folder, err));
    return upload_parts_put(item->parts, number, data, err);
}

static status_t open_case(upload_manager_t *manager, const question_t *question, int64_t now_ns,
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
    list_push(&manager->cases, *out);
    return STATUS_OK;
}

static void free_case(upload_t *item) {
    upload_parts_destroy(&item->parts);
    arena_free(&item->arena);
    free(item->askers.items);
    free(item);
}

static status_t find_upload(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                            upload_t **out, failure_t *err) {
    slice_t upload = value_get_text(&question->body, "upload");
    owner_t asker = owner_of(question);
    for (size_t i = 0; upload.size && i < manager->cases.count; i++) {
        upload_t *item = manager->cases.items[i];
        if (item->stage != CASE_GONE && !item->withdrawn && slice_is(upload, item->upload) &&
            slice_is(question->collection, item->collection) &&
            (!asker.limited || belongs_to(item, &asker))) {
            item->touched_ns = now_ns;
            *out = item;
            return STATUS_OK;
        }
    }
    return failure_set(err, STATUS_NOT_FOUND,
                       "collection \"%.*s\" has no upload \"%.*s\"; an upload is for its own "
                       "token, and ends after %d idle seconds, or when the node that takes the "
                       "writes stops",
                       SLICE_ARGS(question->collection), SLICE_ARGS(upload), LIMIT_UPLOAD_IDLE_S);
}

static status_t require_open(const upload_t *item, failure_t *err) {
    return item->stage == CASE_OPEN ? STATUS_OK
                                    : failure_set(err, STATUS_CONFLICT,
                                                  "upload \"%s\" has had its commit", item->upload);
}

static slice_t data_of(const value_t *body) {
    const value_t *data = value_get(body, "data");
    return data && (data->kind == VALUE_BYTES || data->kind == VALUE_TEXT) ? data->text : SLICE("");
}

static status_t open_upload(upload_manager_t *manager, const question_t *question, int64_t now_ns,
                            value_t *answer, failure_t *err) {
    upload_t *item;
    TRY(open_case(manager, question, now_ns, &item, err));
    snprintf(item->upload, sizeof item->upload, "%016" PRIx64 "%016" PRIx64, entropy_u64(),
             entropy_u64());
    opened_upload_t opened = {slice_of(item->upload), LIMIT_UPLOAD_IDLE_S,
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
    upload_t *item;
    slice_t data = data_of(&question->body);
    TRY(find_upload(manager, question, now_ns, &item, err));
    TRY(require_open(item, err));
    TRY(store_part(manager, item, (uint32_t)part->integer, data, err));
    *answer =
        stored_part_encode(&(stored_part_t){(uint32_t)part->integer, data.size}, &manager->arena);
    return STATUS_OK;
}

static void tell(upload_t *item, outbox_t *outbox) {
    for (size_t i = 0; i < item->askers.count; i++) {
        asker_t asker = item->askers.items[i];
        outbox_send(outbox, MESSAGE(answer, asker.address, asker.id, item->answer.failure,
                                    item->answer.body));
    }
    item->askers.count = 0;
}

/* Ends a case that has not gone to the ingestor, and frees its space. */
static void withdraw(upload_t *item, const failure_t *reason, outbox_t *outbox) {
    item->answer = (answer_t){.failure = *reason};
    tell(item, outbox);
    upload_parts_empty(item->parts);
    item->withdrawn = true;
    item->stage = item->stage == CASE_BUILDING ? CASE_BUILDING : CASE_GONE;
}

static status_t abort_upload(upload_manager_t *manager, const question_t *question,
                             outbox_t *outbox, failure_t *err) {
    upload_t *item;
    TRY(find_upload(manager, question, outbox->now_ns, &item, err));
    TRY(item->stage < CASE_WRITING ? STATUS_OK : require_open(item, err));
    failure_t reason;
    withdraw(item,
             failure_format(&reason, STATUS_CONFLICT,
                            "upload \"%s\" was given up, and nothing was stored", item->upload),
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

static void enqueue(upload_manager_t *manager, upload_t *item, build_t order,
                    const message_t *request) {
    order.collection = request->question.collection;
    order.version_is_derived = value_get(&request->question.body, "version_is_derived");
    order.token = slice_of(item->owner.token);
    record_clone(build_record(), &item->order, &order, &item->arena);
    item->stage = CASE_QUEUED;
    item->ticket = ++manager->last_ticket;
    list_push(&item->askers, (asker_t){request->from, request->id});
}

static status_t commit(upload_manager_t *manager, const message_t *request, outbox_t *outbox,
                       failure_t *err) {
    const value_t *options = value_get(&request->question.body, "options");
    upload_t *item;
    TRY(find_upload(manager, &request->question, outbox->now_ns, &item, err));
    if (item->stage == CASE_OPEN) {
        build_t order;
        TRY(upload_parts_order(item->parts, options, &order, &manager->arena, err));
        item->digest = digest_of(options);
        enqueue(manager, item, order, request);
        return STATUS_OK;
    }
    if (item->digest != digest_of(options)) {
        return failure_set(err, STATUS_CONFLICT,
                           "upload \"%s\" has had a commit with other options", item->upload);
    }
    if (item->askers.count == LIMIT_SHARING_REQUESTS) {
        return failure_set(err, STATUS_OVERLOADED, "%d requests wait for this commit",
                           LIMIT_SHARING_REQUESTS);
    }
    list_push(&item->askers, (asker_t){request->from, request->id});
    if (item->stage == CASE_SETTLED) {
        tell(item, outbox);
    }
    return STATUS_OK;
}

static status_t load(upload_manager_t *manager, const message_t *request, outbox_t *outbox,
                     failure_t *err) {
    const value_t *body = &request->question.body;
    slice_t format = value_get_text(body, "format");
    slice_t name =
        arena_printf(&manager->arena, "body%s%.*s", format.size ? "." : "", SLICE_ARGS(format));
    upload_t *item;
    build_t order;
    TRY(open_case(manager, &request->question, outbox->now_ns, &item, err));
    item->stage = CASE_GONE; /* unless it gets as far as the queue */
    TRY(store_part(manager, item, 0, data_of(body), err));
    TRY(upload_parts_order_body(item->parts, name, value_get(body, "options"), &order,
                                &manager->arena, err));
    enqueue(manager, item, order, request);
    return STATUS_OK;
}

static bool may_have_applied(const upload_t *item) {
    status_t code = item->answer.failure.code;
    bool in_doubt = code == STATUS_INCOMPLETE || code == STATUS_UNAVAILABLE ||
                    (code == STATUS_IO && !failure_is_disk_full(&item->answer.failure));
    return !code ||
           (in_doubt && item->stage == CASE_WRITING && !item->order.options.idempotency_key.size);
}

static void conclude(upload_manager_t *manager, upload_t *item, const answer_t *answer,
                     outbox_t *outbox) {
    if (item->stage == CASE_BUILDING) {
        disk_watch_report(manager->role.address, &answer->failure, outbox);
    }
    answer_t result = {.failure = answer->failure};
    if (!result.failure.code) {
        result.body = ingest_outcome_of(&answer->body, &item->built.report, &manager->arena);
    }
    arena_t kept = {0};
    record_clone(answer_record(), &item->answer, &result, &kept);
    tell(item, outbox);
    item->stage = !*item->upload ? CASE_GONE : may_have_applied(item) ? CASE_SETTLED : CASE_OPEN;
    item->touched_ns = outbox->now_ns;
    arena_free(&item->arena);
    item->arena = kept;
    if (item->stage != CASE_OPEN) {
        upload_parts_destroy(&item->parts);
    }
}

static void take_reply(upload_manager_t *manager, const message_t *reply, outbox_t *outbox) {
    for (size_t i = 0; i < UPLOAD_ACTORS; i++) {
        manager->building[i] = manager->building[i] == reply->id ? 0 : manager->building[i];
    }
    upload_t *item = NULL;
    for (size_t i = 0; !item && i < manager->cases.count; i++) {
        upload_t *other = manager->cases.items[i];
        bool waits = other->stage == CASE_BUILDING || other->stage == CASE_WRITING;
        item = waits && other->ticket == reply->id ? other : NULL;
    }
    if (!item) {
        return;
    }
    if (item->withdrawn && reply->type == MESSAGE_built) {
        files_discard(manager->store, reply->built.change.files, reply->built.change.files_count,
                      NULL);
        item->stage = CASE_GONE;
    } else if (reply->type == MESSAGE_answer) {
        conclude(manager, item, &reply->answer, outbox);
    } else if (reply->built.failure.code) {
        conclude(manager, item, &(answer_t){.failure = reply->built.failure}, outbox);
    } else {
        record_clone(built_record(), &item->built, &reply->built, &item->arena);
        item->stage = CASE_WRITING;
        item->built.change.token = item->order.token;
        item->built.change.concurrent = true;
        outbox_send(outbox,
                    &(message_t){.type = MESSAGE_write,
                                 .to = address_sibling(manager->role.address, ACTOR_INGESTOR),
                                 .id = item->ticket,
                                 .write = item->built.change});
    }
}

/* A commit or a load that succeeds here is answered when its case concludes. */
static void take_question(upload_manager_t *manager, const message_t *request, outbox_t *outbox) {
    const question_t *question = &request->question;
    value_t body = value_object();
    failure_t failure = {0};
    if (request->type == MESSAGE_upload_open) {
        failure.code = open_upload(manager, question, outbox->now_ns, &body, &failure);
    } else if (request->type == MESSAGE_upload_part) {
        failure.code = put_part(manager, question, outbox->now_ns, &body, &failure);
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

static bool remove_asker(upload_t *item, const message_t *cancel) {
    for (size_t i = 0; i < item->askers.count; i++) {
        if (item->askers.items[i].address == cancel->from &&
            item->askers.items[i].id == cancel->id) {
            item->askers.items[i] = item->askers.items[--item->askers.count];
            return true;
        }
    }
    return false;
}

/* An upload that is being built goes on, since the same commit may come again for its answer. */
static void take_cancel(upload_manager_t *manager, const message_t *cancel, outbox_t *outbox) {
    for (size_t i = 0; i < manager->cases.count; i++) {
        upload_t *item = manager->cases.items[i];
        if (!remove_asker(item, cancel) || item->askers.count) {
            continue;
        }
        if (!*item->upload && item->stage < CASE_WRITING) {
            withdraw(item, &(failure_t){0}, outbox);
        } else if (item->stage == CASE_QUEUED) {
            item->stage = CASE_OPEN;
            item->touched_ns = outbox->now_ns;
            arena_free(&item->arena);
        }
    }
}

static void receive(role_t *role, const message_t *message, outbox_t *outbox) {
    upload_manager_t *manager = (upload_manager_t *)role;
    if (message_worker(message->type) == ACTOR_UPLOAD) {
        take_question(manager, message, outbox);
    } else if (message->type == MESSAGE_built || message->type == MESSAGE_answer) {
        take_reply(manager, message, outbox);
    } else if (message->type == MESSAGE_cancel) {
        take_cancel(manager, message, outbox);
    } else if (message->type == MESSAGE_merge_due) {
        manager->next_token_check_ns = outbox->now_ns;
    }
    arena_reset(&manager->arena);
}

/* Either builder takes a tiny job. */
static bool is_for_builder(const upload_t *item, uint32_t builder) {
    uint64_t bytes = build_bytes(&item->order);
    bool is_small = !*item->upload || bytes <= SMALL_BYTES;
    return bytes <= TINY_BYTES || is_small == (builder == UPLOAD_SMALL_BUILDER);
}

static void employ(upload_manager_t *manager, uint32_t builder, outbox_t *outbox) {
    upload_t *next = NULL;
    for (size_t i = 0; i < manager->cases.count; i++) {
        upload_t *item = manager->cases.items[i];
        if (item->stage == CASE_QUEUED && (!next || item->ticket < next->ticket) &&
            is_for_builder(item, builder)) {
            next = item;
        }
    }
    if (next) {
        next->stage = CASE_BUILDING;
        manager->building[builder] = next->ticket;
        address_t to = address_of(address_node(manager->role.address), ACTOR_UPLOAD, builder);
        outbox_send(outbox,
                    &(message_t){
                        .type = MESSAGE_build, .to = to, .id = next->ticket, .build = next->order});
    }
}

static bool has_token_to_check(const upload_t *item) {
    return *item->owner.token && item->stage < CASE_WRITING && !item->withdrawn;
}

/* Returns when to look again. A token that cannot be read now is left for then. */
static int64_t end_revoked(upload_manager_t *manager, outbox_t *outbox) {
    bool is_due = outbox->now_ns >= manager->next_token_check_ns;
    bool has_tokens = false;
    intern_t passed = {0};
    for (size_t i = 0; i < manager->cases.count; i++) {
        upload_t *item = manager->cases.items[i];
        slice_t token = slice_of(item->owner.token);
        failure_t failure;
        if (is_due && has_token_to_check(item) && intern_find(&passed, token) == INTERN_ABSENT) {
            if (tokens_require_newest(&manager->tokens, manager->store, token, &failure) ==
                STATUS_UNAUTHORIZED) {
                withdraw(item, &failure, outbox);
            } else {
                intern_add(&passed, token);
            }
        }
        has_tokens |= has_token_to_check(item);
    }
    intern_free(&passed);
    if (is_due) {
        manager->next_token_check_ns = outbox->now_ns + TOKEN_CHECK_NS;
    }
    return has_tokens ? manager->next_token_check_ns : NEVER_NS;
}

/* Returns when the next case expires. */
static int64_t sweep(upload_manager_t *manager, int64_t now_ns) {
    int64_t wake_ns = NEVER_NS;
    size_t settled = count_cases(manager, CASE_SETTLED, CASE_SETTLED);
    size_t kept = 0;
    for (size_t i = 0; i < manager->cases.count; i++) {
        upload_t *item = manager->cases.items[i];
        bool idle = item->stage == CASE_OPEN || item->stage == CASE_SETTLED;
        bool crowded = item->stage == CASE_SETTLED && settled-- > MOST_SETTLED;
        if (item->stage == CASE_GONE || crowded || (idle && now_ns - item->touched_ns >= IDLE_NS)) {
            free_case(item);
        } else {
            manager->cases.items[kept++] = item;
            wake_ns = idle ? MINIMUM(wake_ns, item->touched_ns + IDLE_NS) : wake_ns;
        }
    }
    manager->cases.count = kept;
    return wake_ns;
}

/* The small builder is asked last, so that it stays free while the other has nothing to do. */
static int64_t advance(role_t *role, outbox_t *outbox) {
    upload_manager_t *manager = (upload_manager_t *)role;
    int64_t check_ns = end_revoked(manager, outbox);
    for (uint32_t builder = UPLOAD_ACTORS - 1; builder > UPLOAD_MANAGER; builder--) {
        if (!manager->building[builder]) {
            employ(manager, builder, outbox);
        }
    }
    int64_t expiry_ns = sweep(manager, outbox->now_ns);
    return MINIMUM(check_ns, expiry_ns);
}

static void destroy(role_t *role) {
    upload_manager_t *manager = (upload_manager_t *)role;
    for (size_t i = 0; i < manager->cases.count; i++) {
        free_case(manager->cases.items[i]);
    }
    free(manager->cases.items);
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
