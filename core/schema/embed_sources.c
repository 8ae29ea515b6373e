#include "core/schema/embed_sources.h"

#include "core/schema/document.h"

slice_t embed_text(const value_t *document, const field_t *field, arena_t *arena) {
    buffer_t text = {0};
    for (size_t i = 0; i < field->embed.sources.count; i++) {
        const slice_t *values;
        size_t count = document_texts(document, field->embed.sources.items[i].text, &values, arena);
        for (size_t j = 0; j < count; j++) {
            if (slice_trim(values[j]).size) {
                buffer_append_slice(&text, text.size ? SLICE("\n") : SLICE(""));
                buffer_append_slice(&text, values[j]);
            }
        }
    }
    slice_t whole = arena_copy(arena, buffer_slice(&text));
    buffer_free(&text);
    return whole;
}

static status_t check_each_source(const field_t *field, const schema_t *schema, failure_t *err) {
    for (size_t i = 0; i < field->embed.sources.count; i++) {
        const field_t *source;
        TRY(schema_require(schema, field->embed.sources.items[i].text, &source, err));
        if (source->type != FIELD_TEXT && source->type != FIELD_KEYWORD) {
            return failure_set(err, STATUS_INVALID, "field \"%.*s\" is of type %s, not text",
                               SLICE_ARGS(source->name), field_type_name(source->type));
        }
    }
    return STATUS_OK;
}

status_t embed_check_sources(const field_t *field, const schema_t *schema, failure_t *err) {
    return check_each_source(field, schema, err)
               ? failure_wrap(err, "the source of \"%.*s\"", SLICE_ARGS(field->name))
               : STATUS_OK;
}
