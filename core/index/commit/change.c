/* A change as users write it. commit.c decides changes, and apply.c carries one out. */
#include "core/index/commit/change.h"

#include <inttypes.h>
#include <stdio.h>

#include "core/base/limits.h"
#include "core/base/options.h"
#include "core/index/commit/packed_list.h"

RECORD_DEFINE(packed_parts)
RECORD_DEFINE(preparation)
RECORD_DEFINE(change)

static status_t append_id(buffer_t *out, value_t id, size_t number, failure_t *err) {
    char digits[sizeof "-9223372036854775808"];
    if (id.kind == VALUE_INT) {
        snprintf(digits, sizeof digits, "%" PRId64, id.integer);
        id = value_text(slice_of(digits));
    }
    if (id.kind != VALUE_TEXT) {
        return failure_set(err, STATUS_INVALID,
                           "id %zu of \"delete\" must be a string or a whole number, not %s",
                           number, value_kind_name(id.kind));
    }
    pack_append(out, &id);
    return STATUS_OK;
}

static status_t parse_ids(change_t *change, const value_t *ids, arena_t *arena, failure_t *err) {
    item_reader_t items;
    TRY(item_reader_open(&items, ids, err));
    buffer_t bytes = {0};
    bool failed = false;
    pack_append_array(&bytes, items.count);
    for (size_t i = 0; !failed && i < items.count; i++) {
        value_t id;
        failed = item_reader_next(&items, &id, err) || append_id(&bytes, id, i + 1, err);
    }
    if (!failed && items.count) {
        change->packed.delete_ids = arena_copy(arena, buffer_slice(&bytes));
        change->packed.weight += bytes.size + items.count * CHANGE_ID_WEIGHT;
    }
    buffer_free(&bytes);
    item_reader_close(&items);
    return failed ? failure_code(err) : STATUS_OK;
}

static const value_t *read_list(options_t *options, const char *key) {
    const value_t *given = value_get(options->object, key);
    return options_value(options, key,
                         given && given->kind == VALUE_BYTES ? VALUE_BYTES : VALUE_ARRAY);
}

status_t change_parse(change_t *out, slice_t collection, const value_t *body, arena_t *arena,
                      failure_t *err) {
    enum { NOT_GIVEN = -1 };
    options_t options = options_of(body, "the write");
    const value_t *where = options_any(&options, "delete_where");
    const value_t *ids = read_list(&options, "delete");
    const value_t *upserts = read_list(&options, "upsert");
    const value_t *patches = read_list(&options, "patch");
    int64_t if_version = options_int(&options, "if_version", 0, INT64_MAX, NOT_GIVEN);
    bool is_derived = options_flag(&options, "version_is_derived", false);
    slice_t key = options_text(&options, "idempotency_key");
    TRY(options_finish(&options, err));
    TRY(collection_check_name(collection, err));
    if (!where && !ids && !upserts && !patches) {
        return failure_set(err, STATUS_INVALID,
                           "the write has nothing to do: give it \"delete_where\", \"delete\", "
                           "\"upsert\" or \"patch\"");
    }
    if (key.data && key.size == 0) {
        return failure_set(err, STATUS_INVALID, "the write's \"idempotency_key\" is empty");
    }
    *out = (change_t){.collection = collection,
                      .conditional = if_version != NOT_GIVEN,
                      .if_version = (uint64_t)MAXIMUM(if_version, 0),
                      .version_is_derived = is_derived,
                      .idempotency_key = key,
                      .delete_where = where ? *where : (value_t){0}};
    packed_parts_t *packed = &out->packed;
    TRY(ids ? parse_ids(out, ids, arena, err) : STATUS_OK);
    TRY(upserts ? change_pack_documents(out, upserts, &packed->upserts, "upsert", arena, err)
                : STATUS_OK);
    TRY(patches ? change_pack_documents(out, patches, &packed->patches, "patch", arena, err)
                : STATUS_OK);
    return change_pack(out, arena, err);
}

status_t change_declare(change_t *change, const value_t *body, arena_t *arena, failure_t *err) {
    if (body->kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "a schema must be an object, not %s",
                           value_kind_name(body->kind));
    }
    value_t layout = value_object();
    change->schema = value_object();
    for (size_t i = 0; i < body->count; i++) {
        const member_t *member = &body->members[i];
        value_add_member(slice_is(member->key, "shards") ? &layout : &change->schema, member->key,
                         member->value, arena);
    }
    options_t options = options_of(&layout, "the collection");
    change->shards = (uint32_t)options_int(&options, "shards", 1, LIMIT_SHARDS, 0);
    TRY(options_finish(&options, err));
    return change_pack(change, arena, err);
}

/* Maintenance makes versions too, but nothing that a condition could be about. */
status_t change_check_condition(const change_t *change, const manifest_t *manifest,
                                failure_t *err) {
    if (change->conditional &&
        (change->if_version < manifest->written || change->if_version > manifest->version)) {
        return failure_set(err, STATUS_CONFLICT,
                           "the write is for version %" PRIu64
                           ", but the database is at version %" PRIu64,
                           change->if_version, manifest->version);
    }
    return STATUS_OK;
}
