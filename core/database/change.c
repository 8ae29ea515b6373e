/* A change as users write it. commit.c decides changes, and apply.c carries one out. */
#include "core/database/change.h"

#include <inttypes.h>

#include "core/base/options.h"

RECORD_DEFINE(change)

static status_t parse_ids(change_t *change, const value_t *ids, arena_t *arena, failure_t *err) {
    change->delete_ids = arena_array(arena, text_t, ids->count);
    change->delete_ids_count = ids->count;
    for (size_t i = 0; i < ids->count; i++) {
        const value_t *id = &ids->items[i];
        if (id->kind != VALUE_TEXT && id->kind != VALUE_INT) {
            return failure_set(err, STATUS_INVALID,
                               "id %zu of \"delete\" must be a string or a whole number, not %s",
                               i + 1, value_kind_name(id->kind));
        }
        change->delete_ids[i] =
            id->kind == VALUE_TEXT ? id->text : arena_printf(arena, "%" PRId64, id->integer);
    }
    return STATUS_OK;
}

status_t change_parse(change_t *out, slice_t collection, const value_t *body, arena_t *arena,
                      failure_t *err) {
    enum { NOT_GIVEN = -1 };
    options_t options = options_of(body, "the write");
    const value_t *where = options_any(&options, "delete_where");
    const value_t *ids = options_value(&options, "delete", VALUE_ARRAY);
    const value_t *upserts = options_value(&options, "upsert", VALUE_ARRAY);
    const value_t *patches = options_value(&options, "patch", VALUE_ARRAY);
    int64_t if_version = options_int(&options, "if_version", 0, INT64_MAX, NOT_GIVEN);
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
                      .idempotency_key = key,
                      .delete_where = where ? *where : (value_t){0},
                      .upserts = upserts ? upserts->items : NULL,
                      .upserts_count = upserts ? upserts->count : 0,
                      .patches = patches ? patches->items : NULL,
                      .patches_count = patches ? patches->count : 0};
    return ids ? parse_ids(out, ids, arena, err) : STATUS_OK;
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
    return options_finish(&options, err);
}
