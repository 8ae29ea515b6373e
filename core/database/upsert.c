/* A patch (RFC 7396) is merged into the whole document, which is then written as an upsert. */
#include "core/database/upsert.h"

#include "core/base/pack.h"
#include "core/embed/documents.h"
#include "core/input/ids.h"
#include "core/input/input.h"

static arena_t *arena_of(const writer_t *writer) {
    return writer->revision->workshop.arena;
}

static size_t lend_vectors(void *context, slice_t field, const float **vectors,
                           uint32_t *dimensions) {
    const document_t *document = context;
    for (size_t i = 0; i < document->field_count; i++) {
        const field_values_t *values = &document->fields[i];
        if (slice_equal(values->field->name, field)) {
            *vectors = values->vectors;
            *dimensions = values->field->dimensions;
            return values->count;
        }
    }
    return 0;
}

status_t upsert_get(const writer_t *writer, slice_t id, value_t *out, failure_t *err) {
    const document_t *document = pending_get(writer->pending, writer->collection->name, id);
    if (document) {
        TRY(pack_parse(out, document->stored, arena_of(writer), err));
        return document_restore(out, lend_vectors, (void *)document, arena_of(writer), err);
    }
    location_t location;
    TRY(revision_find(writer->revision, writer->collection, id, &location, err));
    *out = (value_t){0};
    if (!location.entry) {
        return STATUS_OK;
    }
    document_reader_t *reader = document_reader_new();
    status_t status = segment_document(location.view.segment, location.row, true, reader, out,
                                       arena_of(writer), err);
    document_reader_destroy(&reader);
    return status;
}

status_t upsert_delete(const writer_t *writer, slice_t id, uint64_t *deleted, failure_t *err) {
    if (pending_set(writer->pending, writer->collection->name, id, NULL)) {
        ++*deleted;
        return STATUS_OK;
    }
    location_t location;
    TRY(revision_find(writer->revision, writer->collection, id, &location, err));
    if (location.entry) {
        *deleted += revision_kill(writer->revision, location.entry, &location.view, location.row);
    }
    return STATUS_OK;
}

/* Whether inference has added to a schema: it names the ids, adds fields and widens ints. */
static bool has_grown(const schema_t *before, const schema_t *after) {
    bool grown =
        after->field_count != before->field_count || after->id_field.size != before->id_field.size;
    for (size_t i = 0; !grown && i < before->field_count; i++) {
        grown = after->fields[i].type != before->fields[i].type ||
                after->fields[i].wide != before->fields[i].wide;
    }
    return grown;
}

/* What it gives borrows from the collection's schema, and so outlives the input. */
static status_t read_documents(const writer_t *writer, input_t *input, document_t *documents,
                               failure_t *err) {
    schema_t *schema = &writer->collection->schema;
    if (has_grown(schema, input_schema(input))) {
        record_clone(schema_record(), schema, input_schema(input), arena_of(writer));
    }
    input_rewind(input);
    for (document_t *document = documents; document < documents + input_rows(input); document++) {
        slice_t id;
        TRY(input_advance(input, &id, err));
        TRY(input_document(input, document, arena_of(writer), err));
        for (size_t i = 0; i < document->field_count; i++) {
            field_values_t *values = (field_values_t *)&document->fields[i];
            values->field = schema_field(schema, values->field->name);
        }
    }
    return STATUS_OK;
}

static status_t read_objects(const writer_t *writer, const value_t *objects, const char *name,
                             document_t **out, failure_t *err) {
    *out = arena_array(arena_of(writer), document_t, objects->count);
    if (objects->count == 0) {
        return STATUS_OK;
    }
    input_options_t options = {.stored = &writer->collection->schema,
                               .scratch = store_scratch(writer->revision->workshop.store),
                               .needs_ids = true};
    input_t *input = NULL;
    bool failed = input_new(&input, &options, err) || input_add_values(input, objects, name, err) ||
                  input_finish(input, err) || embed_input(input, options.scratch, NULL, err) ||
                  read_documents(writer, input, *out, err);
    input_destroy(&input);
    return failed ? failure_code(err) : STATUS_OK;
}

static status_t refuse_repeats(const document_t *documents, size_t count, failure_t *err) {
    intern_t ids = {0};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && count > 1 && i < count; i++) {
        size_t first = intern_add(&ids, documents[i].id);
        if (first != i) {
            status = failure_set(err, STATUS_INVALID,
                                 "the id \"%.*s\" comes twice, at upsert documents %zu and %zu",
                                 SLICE_ARGS(documents[i].id), first + 1, i + 1);
        }
    }
    intern_free(&ids);
    return status;
}

status_t upsert_read(const writer_t *writer, value_t *objects, size_t count, document_t **out,
                     failure_t *err) {
    value_t array = {.kind = VALUE_ARRAY, .items = objects, .count = count};
    TRY(read_objects(writer, &array, "upsert", out, err));
    return refuse_repeats(*out, count, err);
}

status_t upsert_put(const writer_t *writer, document_t *documents, size_t count, outcome_t *outcome,
                    failure_t *err) {
    uint64_t replaced = 0;
    for (size_t i = 0; i < count; i++) {
        TRY(upsert_delete(writer, documents[i].id, &replaced, err));
        pending_set(writer->pending, writer->collection->name, documents[i].id, &documents[i]);
    }
    outcome->added += count - replaced;
    outcome->replaced += replaced;
    return STATUS_OK;
}

/* Members keep their places, and new ones follow them. Neither argument is written to. */
static value_t merge_patch(const value_t *target, const value_t *patch, arena_t *arena) {
    if (patch->kind != VALUE_OBJECT) {
        return *patch;
    }
    value_t merged = value_object();
    intern_t keys = {0};
    LIST(const value_t *) unused = {0}; /* the patch's values, by the number of the key */
    for (size_t i = 0; i < patch->count; i++) {
        if (intern_add(&keys, patch->members[i].key) == unused.count) {
            list_push(&unused, &patch->members[i].value);
        }
    }
    for (size_t i = 0; target->kind == VALUE_OBJECT && i < target->count; i++) {
        const member_t *member = &target->members[i];
        uint32_t number = intern_find(&keys, member->key);
        const value_t *update = number < unused.count ? unused.items[number] : NULL;
        if (!update) {
            value_add_member(&merged, member->key, member->value, arena);
        } else if (update->kind != VALUE_NULL) {
            value_add_member(&merged, member->key, merge_patch(&member->value, update, arena),
                             arena);
            unused.items[number] = NULL;
        }
    }
    for (uint32_t i = 0; i < unused.count; i++) {
        if (unused.items[i] && unused.items[i]->kind != VALUE_NULL) {
            value_add_member(&merged, arena_copy(arena, intern_key(&keys, i)),
                             merge_patch(&(value_t){0}, unused.items[i], arena), arena);
        }
    }
    free(unused.items);
    intern_free(&keys);
    return merged;
}

typedef struct {
    ids_t ids;
    intern_t patched;  /* ids */
    value_t documents; /* by the number of the id, as patched so far */
} patching_t;

static status_t patch_one(const writer_t *writer, patching_t *patching, value_t patch,
                          place_t place, failure_t *err) {
    arena_t *arena = arena_of(writer);
    if (patch.kind != VALUE_OBJECT) {
        return failure_set(err, STATUS_INVALID, "a patch must be an object, not %s",
                           value_kind_name(patch.kind));
    }
    slice_t id;
    TRY(ids_assign(&patching->ids, &patch, place, 0, &id, arena, err));
    uint32_t number = intern_add(&patching->patched, id);
    if (number == patching->documents.count) {
        value_t stored;
        TRY(upsert_get(writer, id, &stored, err));
        if (stored.kind == VALUE_NULL) {
            return failure_set(err, STATUS_NOT_FOUND, "there is no document \"%.*s\"",
                               SLICE_ARGS(id));
        }
        value_append(&patching->documents, stored, arena);
    }
    value_t *document = &patching->documents.items[number];
    /* The id only says which document is meant. The stored one stays as it was written, be that as
     * 7 for "7", or inside an object. */
    value_t changes = value_object();
    for (size_t i = 0; i < patch.count; i++) {
        if (!slice_equal(patch.members[i].key, patching->ids.field)) {
            value_add_member(&changes, patch.members[i].key, patch.members[i].value, arena);
        }
    }
    value_t before = *document;
    *document = merge_patch(&before, &changes, arena);
    embed_drop_outdated(document, &before, &changes, &writer->collection->schema, arena);
    id = arena_copy(arena, id);
    slice_t kept;
    if (ids_assign(&patching->ids, document, place, 0, &kept, arena, err) ||
        !slice_equal(kept, id)) {
        return failure_set(err, STATUS_INVALID, "a patch cannot change the id in \"%.*s\"",
                           SLICE_ARGS(patching->ids.field));
    }
    return STATUS_OK;
}

status_t upsert_patch(const writer_t *writer, const value_t *patches, size_t count,
                      outcome_t *outcome, failure_t *err) {
    static const source_t source = {.name = "patch", .unit = "document"};
    patching_t patching = {.ids = {.field = writer->collection->schema.id_field, .required = true},
                           .documents = value_array()};
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < count; i++) {
        place_t place = {&source, i + 1};
        if (patch_one(writer, &patching, patches[i], place, err)) {
            status = failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(place));
        }
    }
    ids_free(&patching.ids);
    intern_free(&patching.patched);
    TRY(status);
    document_t *documents;
    TRY(read_objects(writer, &patching.documents, "patched", &documents, err));
    return upsert_put(writer, documents, patching.documents.count, outcome, err);
}
