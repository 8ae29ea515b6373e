#include "core/search/boost/typed_value.h"

#include "core/base/limits.h"
#include "core/base/number.h"
#include "core/segment/columns/column.h"

RECORD_DEFINE(typed_value)

bool typed_value_fits(const field_t *field, slice_t text) {
    int64_t integer;
    bool is_in_column = !field->inferred || text.size <= NEVER_OMITTED_BYTES;
    return (field_has_strings(field) && is_in_column) ||
           (field->type == FIELD_INT && number_parse_int(text, &integer));
}

static slice_t marked(uint8_t marker, slice_t text, arena_t *arena) {
    char *bytes = arena_alloc(arena, 1 + text.size, 1);
    bytes[0] = (char)marker;
    memcpy(bytes + 1, text.data, text.size);
    return (slice_t){bytes, 1 + text.size};
}

typed_value_t typed_value_of(slice_t text, const schema_t *schema, arena_t *arena) {
    typed_value_t typed = {0};
    text = slice_trim(text);
    if (!text.size || text.size > LIMIT_ID_BYTES) {
        return typed;
    }
    slice_t value = marked(TYPED_VALUE_MARKER, text, arena);
    arena_push(arena, typed.terms, typed.terms_count,
               (term_t){.word = marked(TYPED_ID_MARKER, text, arena)});
    for (const field_t *field = schema->fields; field < schema->fields + schema->field_count;
         field++) {
        bool is_title = schema->title.size && slice_equal(field->name, schema->title);
        if (!field->vacant && !schema_is_id(schema, field->name) && !is_title &&
            typed_value_fits(field, text)) {
            arena_push(arena, typed.terms, typed.terms_count,
                       (term_t){.field = field->name, .word = value});
        }
    }
    return typed;
}

void typed_value_weigh(typed_value_t *typed, const term_stats_t *term_stats, arena_t *arena) {
    typed->documents = arena_array(arena, uint64_t, typed->terms_count);
    typed->documents_count = typed->terms_count;
    for (size_t i = 0; i < typed->terms_count; i++) {
        typed->documents[i] = term_stats[i].documents;
    }
}

status_t typed_value_check(const typed_value_t *typed, failure_t *err) {
    if (typed->terms_count > LIMIT_FIELDS + 1 ||
        (typed->documents_count && typed->documents_count != typed->terms_count)) {
        return failure_set(err, STATUS_CORRUPT, "the plan of a typed value is malformed");
    }
    return STATUS_OK;
}

bool typed_value_may_match(const typed_value_t *typed) {
    for (size_t i = 0; i < typed->terms_count; i++) {
        if (typed_value_documents(typed, i)) {
            return true;
        }
    }
    return false;
}
