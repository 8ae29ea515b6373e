#include "core/schema/stored_document.h"

#include "core/base/base64.h"
#include "core/base/intern.h"
#include "core/schema/leaves.h"

typedef struct {
    vector_source_fn *source;
    void *context;
    arena_t *arena;
    intern_t fields;
    LIST(size_t) restored; /* how many vectors so far, by the field's number */
} restorer_t;

slice_t document_take_cells(value_t *document) {
    if (document->kind != VALUE_OBJECT || !document->count || !is_cells_member(document->members)) {
        return (slice_t){0};
    }
    slice_t cells = document->members->value.text;
    *document = (value_t){
        .kind = VALUE_OBJECT, .members = document->members + 1, .count = document->count - 1};
    return cells;
}

void document_put_cells(value_t *document, slice_t cells, arena_t *arena) {
    if (cells.size) {
        value_t longer = value_sized(VALUE_OBJECT, document->count + 1, arena);
        longer.members[0] = (member_t){CELLS_KEY, value_bytes(cells)};
        for (size_t i = 0; i < document->count; i++) {
            longer.members[i + 1] = document->members[i];
        }
        *document = longer;
    }
}

slice_t vector_without_placeholder(slice_t bytes, const field_t *field) {
    slice_t numbers = {bytes.data, field->dimensions * sizeof(float)};
    bool has_one =
        field->embed.sources.count &&
        (bytes.size == numbers.size + 1 || bytes.size == numbers.size + PLACEHOLDER_LONG_BYTES);
    return has_one ? numbers : bytes;
}

value_t placeholder_for(const value_t *vector, const field_t *field) {
    static const char kinds[] = {PLACEHOLDER_ARRAY, PLACEHOLDER_BASE64, PLACEHOLDER_OWN};
    if (vector->kind == VALUE_BYTES) {
        slice_t brought =
            slice_from(vector->text, vector_without_placeholder(vector->text, field).size);
        if (brought.size) {
            return value_bytes(brought);
        }
    }
    bool is_base64 =
        vector->kind == VALUE_TEXT && !memchr(vector->text.data, '[', vector->text.size);
    size_t kind = is_base64 ? 1 : field->embed.sources.count ? 2 : 0;
    return value_bytes((slice_t){&kinds[kind], 1});
}

slice_t stored_placeholder(const value_t *stored, slice_t member) {
    const value_t *value = value_member(stored, member);
    while (value && value->kind == VALUE_ARRAY && value->count) {
        value = value->items;
    }
    return value && is_placeholder(value) ? value->text : (slice_t){0};
}

value_t vectors_with_placeholder(const float *numbers, size_t count, size_t dimensions,
                                 slice_t placeholder, arena_t *arena) {
    size_t size = dimensions * sizeof *numbers;
    value_t vectors = value_sized(VALUE_ARRAY, count, arena);
    for (size_t i = 0; i < count; i++) {
        char *bytes = arena_array(arena, char, size + placeholder.size);
        memcpy(mempcpy(bytes, numbers + i * dimensions, size), placeholder.data, placeholder.size);
        vectors.items[i] = value_bytes((slice_t){bytes, size + placeholder.size});
    }
    return count > 1 ? vectors : count ? vectors.items[0] : (value_t){0};
}

static value_t vector_to_value(const float *vector, size_t dimensions, bool base64,
                               arena_t *arena) {
    if (base64) {
        slice_t bytes = {(const char *)vector, dimensions * sizeof *vector};
        return value_text(base64_encode(bytes, arena));
    }
    value_t array = value_sized(VALUE_ARRAY, dimensions, arena);
    for (size_t i = 0; i < dimensions; i++) {
        array.items[i] = value_float32(vector[i]);
    }
    return array;
}

static status_t restore_placeholder(void *context, const leaf_t *leaf, failure_t *err) {
    restorer_t *restorer = context;
    if (leaf->value->kind != VALUE_BYTES) {
        return STATUS_OK;
    }
    uint32_t field = intern_add(&restorer->fields, leaf->name);
    if (field == restorer->restored.count) {
        list_push(&restorer->restored, 0);
    }
    size_t number = restorer->restored.items[field]++;
    const float *vectors = NULL;
    uint32_t dimensions = 0;
    size_t count = restorer->source(restorer->context, leaf->name, &vectors, &dimensions);
    if (count == KEEP_PLACEHOLDERS) {
        return STATUS_OK;
    }
    if (number >= count) {
        return failure_set(
            err, STATUS_CORRUPT,
            "a stored document has more vectors in field \"%.*s\" than the %zu indexed",
            SLICE_ARGS(leaf->name), count);
    }
    /* The leaf is part of the document that the caller gave us to change. */
    *(value_t *)leaf->value = vector_to_value(
        vectors + number * dimensions, dimensions,
        slice_is(leaf->value->text, (const char[]){PLACEHOLDER_BASE64, 0}), restorer->arena);
    return STATUS_OK;
}

/* Returns whether anything of `value` is left. An array of only placeholders is dropped too. */
static bool drop_placeholders(value_t *value) {
    size_t kept = 0;
    if (value->kind == VALUE_OBJECT) {
        for (size_t i = 0; i < value->count; i++) {
            if (drop_placeholders(&value->members[i].value)) {
                value->members[kept++] = value->members[i];
            }
        }
        value->count = kept;
    } else if (value->kind == VALUE_ARRAY && value->count) {
        for (size_t i = 0; i < value->count; i++) {
            if (drop_placeholders(&value->items[i])) {
                value->items[kept++] = value->items[i];
            }
        }
        value->count = kept;
        return kept > 0;
    }
    return value->kind != VALUE_BYTES;
}

status_t document_restore(value_t *stored, vector_source_fn *source, void *context, arena_t *arena,
                          failure_t *err) {
    document_take_cells(stored);
    if (!source) {
        drop_placeholders(stored);
        return STATUS_OK;
    }
    restorer_t restorer = {.source = source, .context = context, .arena = arena};
    status_t status = leaves_visit(stored, NULL, restore_placeholder, &restorer, err);
    intern_free(&restorer.fields);
    free(restorer.restored.items);
    return status;
}

/* Whether the dotted name `inner` lies below `outer`. */
static bool is_below(slice_t inner, slice_t outer) {
    return inner.size > outer.size && inner.data[outer.size] == '.' &&
           slice_starts_with(inner, outer);
}

static value_t select_within(const value_t *value, const slice_t *names, size_t count,
                             arena_t *arena);

/* `names` are relative to the member's object. Returns whether any of the member is selected. */
static bool select_member(const member_t *member, const slice_t *names, size_t count, value_t *out,
                          arena_t *arena) {
    slice_t *deeper = NULL;
    size_t deeper_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (slice_equal(member->key, names[i]) || is_below(member->key, names[i])) {
            *out = member->value;
            return true;
        }
        if (is_below(names[i], member->key)) {
            arena_push(arena, deeper, deeper_count, slice_from(names[i], member->key.size + 1));
        }
    }
    *out = deeper_count ? select_within(&member->value, deeper, deeper_count, arena) : (value_t){0};
    return out->kind != VALUE_NULL;
}

/* Null if nothing is selected. */
static value_t select_within(const value_t *value, const slice_t *names, size_t count,
                             arena_t *arena) {
    value_t selected = {.kind = value->kind};
    for (size_t i = 0; value->kind == VALUE_OBJECT && i < value->count; i++) {
        value_t part;
        if (select_member(&value->members[i], names, count, &part, arena)) {
            value_add_member(&selected, value->members[i].key, part, arena);
        }
    }
    for (size_t i = 0; value->kind == VALUE_ARRAY && i < value->count; i++) {
        value_t part = select_within(&value->items[i], names, count, arena);
        if (part.kind != VALUE_NULL) {
            value_append(&selected, part, arena);
        }
    }
    return selected.count ? selected : (value_t){0};
}

value_t document_select(const value_t *document, const slice_t *names, size_t count,
                        arena_t *arena) {
    value_t selected = select_within(document, names, count, arena);
    return selected.kind == VALUE_NULL ? value_object() : selected;
}
