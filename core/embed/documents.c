#include "core/embed/documents.h"

#include "core/base/environment.h"
#include "core/base/spool.h"

static status_t complete_field(member_t *member, const schema_t *stored, arena_t *arena,
                               failure_t *err) {
    value_t *field = &member->value;
    const field_t *known = stored ? schema_field_in_use(stored, member->key) : NULL;
    known = known && known->type == FIELD_VECTOR && known->model.size ? known : NULL;
    if (!value_get(field, "type")) {
        value_add(field, "type", value_text(SLICE("vector")), arena);
    }
    if (!value_get(field, "model")) {
        const char *served = environment_text(SIDECAR_MODEL);
        value_add(field, "model",
                  value_text(served  ? slice_of(served)
                             : known ? known->model
                                     : SLICE(SIDECAR_DEFAULT_MODEL)),
                  arena);
    }
    if (value_get(field, "dimensions")) {
        return STATUS_OK;
    }
    slice_t model = value_get_text(field, "model");
    size_t dimensions = known && slice_equal(known->model, model) ? known->dimensions : 0;
    sidecar_t *sidecar = NULL;
    bool failed = !dimensions && (sidecar_open(&sidecar, false, err) ||
                                  sidecar_dimensions(sidecar, model, &dimensions, err));
    sidecar_destroy(&sidecar);
    value_add(field, "dimensions", value_count(dimensions), arena);
    return failed ? failure_code(err) : STATUS_OK;
}

status_t embed_complete_schema(value_t *out, const value_t *schema, const schema_t *stored,
                               arena_t *arena, failure_t *err) {
    *out = value_clone(schema, arena);
    const value_t *fields = value_get(out, "fields");
    for (size_t i = 0; fields && fields->kind == VALUE_OBJECT && i < fields->count; i++) {
        const value_t *embed = value_get(&fields->members[i].value, "embed");
        TRY(embed && embed->kind == VALUE_OBJECT
                ? complete_field(&fields->members[i], stored, arena, err)
                : STATUS_OK);
    }
    return STATUS_OK;
}

slice_t embed_text(const value_t *document, const field_t *field, arena_t *arena) {
    buffer_t text = {0};
    for (size_t i = 0; i < field->embed.sources.count; i++) {
        const slice_t *values;
        size_t count = document_texts(document, field->embed.sources.items[i].text, &values, arena);
        for (size_t j = 0; j < count; j++) {
            if (slice_trim(values[j]).size) {
                buffer_append_slice(&text, text.size ? SLICE("\n") : field->embed.document_prefix);
                buffer_append_slice(&text, values[j]);
            }
        }
    }
    slice_t whole = arena_copy(arena, buffer_slice(&text));
    buffer_free(&text);
    return whole;
}

typedef struct {
    const field_t *field;
    sidecar_t *sidecar; /* opened for the first text */
    spool_t *vectors;
    uint64_t next_row; /* the first row that has no entry in `vectors` */
    arena_t arena;     /* of the batch */
    arena_t row_arena;
    slice_t texts[SIDECAR_BATCH_TEXTS];
    uint64_t rows[SIDECAR_BATCH_TEXTS];
    size_t count;
    size_t bytes;
} text_batch_t;

static status_t flush(text_batch_t *batch, failure_t *err) {
    size_t dimensions = batch->field->dimensions;
    float *vectors = arena_array(&batch->arena, float, batch->count *dimensions);
    TRY(batch->sidecar ? STATUS_OK : sidecar_open(&batch->sidecar, false, err));
    TRY(sidecar_embed(batch->sidecar, batch->field, batch->texts, batch->count, vectors, err));
    for (size_t i = 0; i < batch->count; batch->next_row++) {
        uint8_t is_given = batch->next_row == batch->rows[i];
        spool_append(batch->vectors, &is_given, 1);
        spool_append(batch->vectors, vectors + i * dimensions, dimensions * sizeof *vectors);
        i += is_given;
    }
    batch->count = batch->bytes = 0;
    arena_reset(&batch->arena);
    return STATUS_OK;
}

/* The next row's text for a field; empty if it has none, or has its own vector. */
static status_t next_text(input_t *input, const field_t *field, slice_t *text, arena_t *arena,
                          failure_t *err) {
    slice_t id;
    document_t document;
    value_t stored;
    arena_reset(arena);
    TRY(input_advance(input, &id, err));
    TRY(input_document(input, &document, arena, err));
    TRY(pack_parse(&stored, document.stored, arena, err));
    *text = document_field(&document, field->name) ? SLICE("") : embed_text(&stored, field, arena);
    return STATUS_OK;
}

static status_t take_row(text_batch_t *batch, input_t *input, uint64_t row, failure_t *err) {
    slice_t text;
    TRY(next_text(input, batch->field, &text, &batch->row_arena, err));
    if (!text.size) {
        return STATUS_OK;
    }
    bool is_full =
        batch->count == SIDECAR_BATCH_TEXTS || batch->bytes + text.size > SIDECAR_BATCH_BYTES;
    TRY(batch->count && is_full ? flush(batch, err) : STATUS_OK);
    batch->texts[batch->count] = arena_copy(&batch->arena, text);
    batch->rows[batch->count++] = row;
    batch->bytes += text.size;
    return STATUS_OK;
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

static status_t embed_rows(text_batch_t *batch, input_t *input, progress_t *progress,
                           failure_t *err) {
    TRY(embed_check_sources(batch->field, input_schema(input), err));
    input_rewind(input);
    for (uint64_t row = 0; row < input_rows(input); row++) {
        TRY(take_row(batch, input, row, err));
        progress_report(progress, "embedding", row + 1, input_rows(input));
    }
    return batch->count ? flush(batch, err) : STATUS_OK;
}

status_t embed_input(input_t *input, const char *scratch, progress_t *progress, failure_t *err) {
    const schema_t *schema = input_schema(input);
    for (size_t i = 0; input_rows(input) && i < schema->field_count; i++) {
        if (schema->fields[i].embed.sources.count == 0) {
            continue;
        }
        text_batch_t batch = {.field = &schema->fields[i], .vectors = spool_new(scratch)};
        status_t status = embed_rows(&batch, input, progress, err);
        input_supply_vectors(input, batch.field, &batch.vectors);
        sidecar_destroy(&batch.sidecar);
        arena_free(&batch.arena);
        arena_free(&batch.row_arena);
        TRY(status);
    }
    return STATUS_OK;
}

/* A null or an empty array is no vector. */
static bool has_vector(const value_t *value) {
    return value && value->kind != VALUE_NULL && (value->kind != VALUE_ARRAY || value->count);
}

static void set_vector(value_t *document, const field_t *field, const float *vector,
                       arena_t *arena) {
    value_t bytes =
        value_bytes((slice_t){(const char *)vector, field->dimensions * sizeof *vector});
    value_t *blank = (value_t *)value_member(document, field->name);
    if (blank) {
        *blank = bytes;
    } else {
        value_add_member(document, field->name, bytes, arena);
    }
}

status_t embed_documents(value_t *documents, size_t count, const field_t *field,
                         sidecar_t **sidecar, arena_t *arena, failure_t *err) {
    slice_t *texts = arena_array(arena, slice_t, count);
    value_t **owners = arena_array(arena, value_t *, count);
    size_t found = 0;
    for (size_t i = 0; i < count; i++) {
        if (!has_vector(value_member(&documents[i], field->name))) {
            owners[found] = &documents[i];
            texts[found] = embed_text(&documents[i], field, arena);
            found += texts[found].size > 0;
        }
    }
    float *vectors = arena_alloc(arena, found * field->dimensions, sizeof *vectors);
    for (size_t first = 0, end = 0; first < found; first = end) {
        size_t bytes = texts[end++].size;
        while (end < found && end - first < SIDECAR_BATCH_TEXTS &&
               (bytes += texts[end].size) <= SIDECAR_BATCH_BYTES) {
            end++;
        }
        TRY(*sidecar ? STATUS_OK : sidecar_open(sidecar, false, err));
        TRY(sidecar_embed(*sidecar, field, texts + first, end - first,
                          vectors + first * field->dimensions, err));
    }
    for (size_t i = 0; i < found; i++) {
        set_vector(owners[i], field, vectors + i * field->dimensions, arena);
    }
    return STATUS_OK;
}

status_t embed_is_needed(input_t *input, bool *needed, failure_t *err) {
    const schema_t *schema = input_schema(input);
    arena_t arena = {0};
    slice_t text = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        uint64_t rows = field->embed.sources.count ? input_rows(input) : 0;
        input_rewind(input);
        for (uint64_t row = 0; !status && !text.size && row < rows; row++) {
            status = next_text(input, field, &text, &arena, err);
        }
    }
    *needed = text.size > 0;
    arena_free(&arena);
    return status;
}

void embed_drop_outdated(value_t *patched, const value_t *before, const value_t *patch,
                         const schema_t *schema, arena_t *arena) {
    value_t kept = value_object();
    for (size_t i = 0; i < patched->count; i++) {
        member_t member = patched->members[i];
        const field_t *field = schema_field(schema, member.key);
        if (!field || !field->embed.sources.count || value_member(patch, member.key) ||
            slice_equal(embed_text(before, field, arena), embed_text(patched, field, arena))) {
            value_add_member(&kept, member.key, member.value, arena);
        }
    }
    *patched = kept;
}
