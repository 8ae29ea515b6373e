/* The first row of each source says which member holds its ids, so a row that lacks that member is
 * an error even if it has another likely one. */
#include "core/input/ids.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>

#include "core/base/hash.h"
#include "core/base/limits.h"
#include "core/base/pack.h"
#include "core/base/spelling.h"

void ids_free(ids_t *ids) {
    buffer_free(&ids->key);
    buffer_free(&ids->id);
    arena_free(&ids->arena);
}

bool ids_is_default_name(slice_t name) {
    return slice_is_any_case(name, "id") || slice_is_any_case(name, "_id");
}

/* `name` may reach into nested objects with dots. */
static const value_t *find_nested(const value_t *object, slice_t name) {
    const value_t *found = value_member(object, name);
    for (size_t dot = 0; object && !found && dot < name.size; dot++) {
        if (name.data[dot] == '.') {
            found = find_nested(value_member(object, (slice_t){name.data, dot}),
                                slice_from(name, dot + 1));
        }
    }
    return found;
}

/* Picks the member that holds the row's id; empty if there is none. */
static slice_t choose_key(const ids_t *ids, const value_t *row) {
    if (ids->requested.size) {
        return ids->requested;
    }
    const slice_t preferred[] = {ids->field, SLICE("id"), SLICE("_id")};
    for (size_t i = 0; i < COUNT_OF(preferred); i++) {
        if (preferred[i].size && find_nested(row, preferred[i])) {
            return preferred[i];
        }
    }
    for (size_t i = 0; i < row->count; i++) {
        if (ids_is_default_name(row->members[i].key)) {
            return row->members[i].key;
        }
    }
    return (slice_t){0};
}

static status_t resolve_key(ids_t *ids, const value_t *row, row_place_t place, failure_t *err) {
    slice_t key = choose_key(ids, row);
    if (!ids->first.source) {
        ids->first = place;
        ids->generated = key.size == 0 && !ids->required;
        if (ids->field.size == 0) {
            ids->field = key.size ? arena_copy(&ids->arena, key) : SLICE("id");
        }
    }
    if (ids->generated && key.size) {
        return failure_set(err, STATUS_INVALID,
                           "this row has an id in \"%.*s\", but " PLACE_FORMAT
                           " has none; give every row an id, or none",
                           SLICE_ARGS(key), PLACE_ARGS(ids->first));
    }
    ids->source = place.source;
    ids->key.size = 0;
    buffer_append_slice(&ids->key, key.size ? key : ids->field);
    return STATUS_OK;
}

/* A copy that can be changed, with `extra` blank members in front. */
static value_t copy_members(const value_t *row, size_t extra, arena_t *arena) {
    value_t copy = value_sized(VALUE_OBJECT, extra + row->count, arena);
    for (size_t i = 0; i < row->count; i++) {
        copy.members[extra + i] = row->members[i];
    }
    return copy;
}

/* 96 bits: among a billion rows, two collide once in 10^11 collections. */
static slice_t generate(ids_t *ids, value_t *row, uint64_t number, arena_t *arena) {
    ids->id.size = 0;
    pack_append(&ids->id, row);
    XXH128_hash_t hash = XXH3_128bits_withSeed(ids->id.data, ids->id.size, number);
    ids->id.size = 0;
    buffer_printf(&ids->id, "%016" PRIx64 "%08" PRIx32, hash.high64, (uint32_t)hash.low64);
    *row = copy_members(row, 1, arena);
    row->members[0] = (member_t){ids->field, value_text(buffer_slice(&ids->id))};
    return buffer_slice(&ids->id);
}

static status_t refuse_missing(const value_t *row, slice_t key, failure_t *err) {
    spelling_t spelling = {.typed = key};
    for (size_t i = 0; i < row->count; i++) {
        if (!slice_equal(row->members[i].key, key)) {
            spelling_consider(&spelling, row->members[i].key);
        }
    }
    return failure_set(err, STATUS_INVALID, "the id is missing: this row has nothing in \"%.*s\"%s",
                       SLICE_ARGS(key), spelling_hint(&spelling));
}

/* pandas writes 1.0 for the 1 of a column that has had a gap. From 2^53 on, a float may have been
 * rounded. */
static value_t as_whole(const value_t *id) {
    bool is_whole =
        id->kind == VALUE_FLOAT && fabs(id->real) < 0x1p53 && id->real == trunc(id->real);
    return is_whole ? value_int((int64_t)id->real) : *id;
}

static status_t read_id(ids_t *ids, const value_t *row, slice_t *id, failure_t *err) {
    slice_t key = buffer_slice(&ids->key);
    const value_t *value = find_nested(row, key);
    if (!value || value->kind == VALUE_NULL || (value->kind == VALUE_TEXT && !value->text.size)) {
        return refuse_missing(row, key, err);
    }
    if (as_whole(value).kind == VALUE_INT) {
        ids->id.size = 0;
        buffer_printf(&ids->id, "%" PRId64, as_whole(value).integer);
        *id = buffer_slice(&ids->id);
        return STATUS_OK;
    }
    if (value->kind != VALUE_TEXT) {
        return failure_set(err, STATUS_INVALID,
                           "the id in \"%.*s\" must be a string or a whole number, not %s",
                           SLICE_ARGS(key), value_kind_name(value->kind));
    }
    *id = value->text;
    if (id->size > LIMIT_ID_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "the id in \"%.*s\" has %zu bytes, and the limit is %d", SLICE_ARGS(key),
                           id->size, LIMIT_ID_BYTES);
    }
    return STATUS_OK;
}

/* One name in all documents keeps ids out of the index, and lets an export be ingested again. */
static status_t rename_key(const ids_t *ids, value_t *row, arena_t *arena, failure_t *err) {
    slice_t key = buffer_slice(&ids->key);
    *row = copy_members(row, 0, arena);
    for (size_t i = 0; i < row->count; i++) {
        if (slice_equal(row->members[i].key, key) && !find_nested(row, ids->field)) {
            row->members[i].key = ids->field;
            return STATUS_OK;
        }
    }
    return failure_set(
        err, STATUS_INVALID,
        "the collection keeps its ids in \"%.*s\", so it cannot take this row's from "
        "\"%.*s\"; ingest into a new collection",
        SLICE_ARGS(ids->field), SLICE_ARGS(key));
}

status_t ids_assign(ids_t *ids, value_t *row, row_place_t place, uint64_t number, slice_t *id,
                    arena_t *arena, failure_t *err) {
    if (ids->generated || place.source != ids->source) {
        TRY(resolve_key(ids, row, place, err));
    }
    if (ids->generated) {
        *id = generate(ids, row, number, arena);
        return STATUS_OK;
    }
    TRY(read_id(ids, row, id, err));
    return slice_equal(buffer_slice(&ids->key), ids->field) ? STATUS_OK
                                                            : rename_key(ids, row, arena, err);
}

const value_t *ids_find(const ids_t *ids, const value_t *row) {
    slice_t key = row->kind == VALUE_OBJECT ? choose_key(ids, row) : (slice_t){0};
    const value_t *found = key.size ? find_nested(row, key) : NULL;
    return found && found->kind != VALUE_NULL ? found : NULL;
}

/* Whether both are the same id, as 7 and "7" are. `one` may be NULL. */
static bool is_same_id(const value_t *one, const value_t *other) {
    value_t a = one ? as_whole(one) : (value_t){0};
    value_t b = as_whole(other);
    if (a.kind != VALUE_INT && a.kind != VALUE_TEXT) {
        return false;
    }
    if (a.kind == b.kind) {
        return a.kind == VALUE_INT ? a.integer == b.integer : slice_equal(a.text, b.text);
    }
    if (a.kind == VALUE_TEXT) {
        return b.kind == VALUE_INT && is_same_id(&b, &a);
    }
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRId64, a.integer);
    return b.kind == VALUE_TEXT && slice_is(b.text, digits);
}

bool ids_is_kept(const value_t *before, const value_t *after, slice_t field) {
    const value_t *id = find_nested(before, field);
    return !id || is_same_id(find_nested(after, field), id);
}

/* Replaces the row by a copy that has this member, at its front unless it had the key. */
static void set_member(value_t *row, member_t member, arena_t *arena) {
    size_t at = 0;
    while (at < row->count && !slice_equal(row->members[at].key, member.key)) {
        at++;
    }
    bool is_new = at == row->count;
    *row = copy_members(row, is_new, arena);
    row->members[is_new ? 0 : at] = member;
}

void ids_keep_label(value_t *row, value_t label, arena_t *arena) {
    slice_t name = value_get(row, "key") ? SLICE("index") : SLICE("key");
    if (label.kind != VALUE_NULL && !value_member(row, name)) {
        set_member(row, (member_t){name, label}, arena);
    }
}

/* The name for a new collection's ids. Any other name that the user gave is likely a mistake. */
static status_t name_placed_ids(ids_t *ids, const value_t *row, member_t given, failure_t *err) {
    slice_t requested = ids->requested;
    if (requested.size && !slice_equal(requested, given.key) &&
        !slice_equal(requested, ids->field) && !ids_is_default_name(requested) &&
        !slice_is(requested, "index")) {
        return refuse_missing(row, requested, err);
    }
    if (!ids->field.size) {
        bool has_it = is_same_id(value_get(row, "id"), &given.value);
        ids->field = arena_copy(&ids->arena, requested.size ? requested
                                             : has_it       ? SLICE("id")
                                                            : given.key);
    }
    return STATUS_OK;
}

status_t ids_place(ids_t *ids, value_t *row, member_t given, bool is_label, bool *is_placed,
                   slice_t *id, arena_t *arena, failure_t *err) {
    const value_t *own = ids_find(ids, row);
    *is_placed = !own || !(is_label || ids->requested.size);
    if (!*is_placed) {
        bool is_lost = !is_same_id(own, &given.value) &&
                       !is_same_id(value_member(row, given.key), &given.value);
        ids->is_overridden |= is_lost && !is_label;
        if (is_lost && is_label) {
            ids_keep_label(row, given.value, arena);
        }
        return STATUS_OK;
    }
    TRY(name_placed_ids(ids, row, given, err));
    own = find_nested(row, ids->field);
    if (!own || own->kind == VALUE_NULL) {
        set_member(row, (member_t){ids->field, given.value}, arena);
    } else if (!is_same_id(own, &given.value)) {
        return failure_set(
            err, STATUS_INVALID,
            "the collection keeps its ids in \"%.*s\", where this row has another "
            "than its \"%.*s\"; give --id %.*s, or ingest into a new collection with "
            "--id %.*s",
            SLICE_ARGS(ids->field), SLICE_ARGS(given.key), SLICE_ARGS(ids->field),
            SLICE_ARGS(given.key));
    }
    ids->source = NULL; /* so that the next row with an id of its own chooses its key anew */
    ids->key.size = 0;
    buffer_append_slice(&ids->key, ids->field);
    return read_id(ids, row, id, err);
}
