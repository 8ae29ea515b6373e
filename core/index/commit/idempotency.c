/* Keys are the documents of an internal collection. So they are committed with their changes, found
 * by id, merged and copied like any others, and a manifest names only their segments. */
#include "core/index/commit/idempotency.h"

#include <inttypes.h>

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/index/commit/apply.h"
#include "core/index/commit/packed_list.h"
#include "core/index/commit/upsert.h"

/* The id of the document that holds the time of the last sweep. Every key's id has a slash. */
#define LAST_SWEEP "sweep"

#define FIELDS_kept_key(ONE, MANY) \
    ONE(text, id)                  \
    ONE(int64, time_s)             \
    ONE(int64, digest)             \
    ONE(outcome, outcome)
RECORD(kept_key);
RECORD_DEFINE(kept_key)

/* Appends some of a change's fields: at most 15, so that the head of their array is one byte. */
static void append_fields(buffer_t *out, const change_t *change, size_t first, size_t count) {
    record_type_t some = *change_record();
    some.fields += first;
    some.field_count = count;
    buffer_t packed = {0};
    record_pack(&some, change, &packed);
    buffer_append_slice(out, slice_from(buffer_slice(&packed), 1));
    buffer_free(&packed);
}

/* Packs the array's head anew, in its shortest form. A malformed list is left to fail later. */
static void append_list(buffer_t *out, bytes_t bytes) {
    packed_list_t list;
    failure_t broken;
    if (!packed_list_open(&list, bytes, &broken)) {
        pack_append_array(out, list.count);
        buffer_append_slice(out, list.reader.rest);
    }
}

/* The members that say nothing of a request, as release 0.1.0 packed them when they were empty.
 * They are spelled out, since their records grow. */
// clang-format off
#define NO_MERGE "\x95\0\0\x90\x90\x90"
#define NO_ADDITION                                                                        \
    "\x96\xa0\x83\xa4" "file\x82\xa6" "fields\x80\xa4" "bm25\x82\xa2k1\xcb\0\0\0\0\0\0\0\0" \
    "\xa1" "b\xcb\0\0\0\0\0\0\0\0\xa8k1_given\xc2\xa7" "b_given\xc2\x90\x90\0\x90"
#define NO_FILES_OR_RECALLS "\x90\x97\xa0\0\xb0" "0000000000000000\0\0\0\x90"
// clang-format on

/* Stored keys hold this digest, so its bytes are fixed: the fields from `id` to `recalls`, with the
 * lists in their places. Later fields count only where they are set. */
int64_t idempotency_digest(const change_t *change) {
    enum { AT_MERGE = 12, AT_SCHEMA = 13, LISTS = 3, AT_ADDITION_DIGEST = 19, FIXED_FIELDS = 22 };
    if (change->prepared.done) {
        return change->prepared.request_digest;
    }
    change_t request = *change;
    request.id = (text_t){0};
    request.base_version = 0;
    request.time_s = 0;
    request.default_shards = 0;
    if (change->version_is_derived) {
        request.conditional = false;
        request.if_version = 0;
    }
    if (change->collection_version_is_derived) {
        request.collection_conditional = false;
        request.if_collection_version = 0;
    }
    const packed_parts_t *parts = &change->packed;
    const bytes_t lists[LISTS] = {parts->delete_ids, parts->upserts, parts->patches};
    buffer_t packed = {0};
    pack_append_array(&packed, FIXED_FIELDS);
    append_fields(&packed, &request, 0, AT_MERGE);
    buffer_append_slice(&packed, SLICE(NO_MERGE));
    append_fields(&packed, &request, AT_SCHEMA, 2);
    for (size_t i = 0; i < LISTS; i++) {
        append_list(&packed, lists[i]);
    }
    buffer_append_slice(&packed, SLICE(NO_ADDITION));
    append_fields(&packed, &request, AT_ADDITION_DIGEST, 1);
    buffer_append_slice(&packed, SLICE(NO_FILES_OR_RECALLS));
    if (change->restore || change->rename_to.size || request.collection_conditional) {
        buffer_printf(&packed, "%" PRIu64 "/%d/%" PRIu64 "/", change->restore,
                      request.collection_conditional, request.if_collection_version);
        buffer_append_slice(&packed, change->rename_to);
    }
    uint64_t hash = hash_bytes(buffer_slice(&packed));
    buffer_free(&packed);
    return (int64_t)(hash >> 1);
}

static slice_t key_id(const change_t *change, arena_t *arena) {
    buffer_t joined = {0};
    buffer_append_slice(&joined, change->collection);
    buffer_append_byte(&joined, '/');
    buffer_append_slice(&joined, change->idempotency_key);
    slice_t id = arena_copy(arena, buffer_slice(&joined));
    buffer_free(&joined);
    return id;
}

/* `out` is all zeros if the key is not stored. */
static status_t find(kept_key_t *out, transaction_t *transaction, pending_t *pending, slice_t id,
                     failure_t *err) {
    document_writer_t writer = {.transaction = transaction,
                                .pending = pending,
                                .collection =
                                    transaction_collection(transaction, SLICE(COLLECTION_KEYS))};
    value_t document = {0};
    *out = (kept_key_t){0};
    arena_t *arena = transaction->staged.arena;
    document_reader_t *reader = document_reader_new();
    status_t status =
        writer.collection ? upsert_fetch(&writer, id, reader, &document, arena, err) : STATUS_OK;
    document_reader_destroy(&reader);
    return status || document.kind == VALUE_NULL
               ? status
               : record_decode(kept_key_record(), out, &document, arena, err);
}

status_t idempotency_find(transaction_t *transaction, pending_t *pending, const change_t *change,
                          bool *known, outcome_t *outcome, failure_t *err) {
    if (change->idempotency_key.size > LIMIT_IDEMPOTENCY_KEY_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "the idempotency key has %zu bytes, and the limit is %d",
                           change->idempotency_key.size, LIMIT_IDEMPOTENCY_KEY_BYTES);
    }
    kept_key_t kept;
    TRY(find(&kept, transaction, pending, key_id(change, transaction->staged.arena), err));
    *known = kept.id.size > 0;
    if (*known && kept.digest != idempotency_digest(change)) {
        return failure_set(err, STATUS_CONFLICT,
                           "the idempotency key \"%.*s\" was used for another write, in version "
                           "%" PRIu64,
                           SLICE_ARGS(change->idempotency_key), kept.outcome.version);
    }
    *outcome = kept.outcome;
    return STATUS_OK;
}

/* The sweep's filter does not see pending keys, which are new. */
status_t idempotency_record(transaction_t *transaction, pending_t *pending, const change_t *change,
                            const outcome_t *outcome, failure_t *err) {
    if (change->time_s <= 0) {
        return failure_set(err, STATUS_INVALID, "a change with an idempotency key needs a time");
    }
    arena_t *arena = transaction->staged.arena;
    kept_key_t key = {key_id(change, arena), change->time_s, idempotency_digest(change), *outcome};
    value_t documents[2] = {record_encode(kept_key_record(), &key, arena)};
    change_t entry = {
        .collection = SLICE(COLLECTION_KEYS), .upserts = documents, .upserts_count = 1};
    kept_key_t sweep;
    TRY(find(&sweep, transaction, pending, SLICE(LAST_SWEEP), err));
    if (imaxabs(change->time_s - sweep.time_s) >= IDEMPOTENCY_SWEPT_EVERY_S) {
        sweep = (kept_key_t){.id = SLICE(LAST_SWEEP), .time_s = change->time_s};
        documents[entry.upserts_count++] = record_encode(kept_key_record(), &sweep, arena);
        entry.delete_where = value_text(
            arena_printf(arena, "time_s < %" PRId64, change->time_s - IDEMPOTENCY_KEPT_S));
    }
    TRY(change_open(&entry, arena, err));
    return change_apply(transaction, pending, &entry, &(outcome_t){0}, err);
}
