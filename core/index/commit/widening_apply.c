/* The rebuild comes after all of the write's edits, so a write that is invalid never pays for it.
 */
#include "core/index/commit/widening_apply.h"

#include "core/index/commit/rebuild_apply.h"
#include "core/index/rebuild/widening.h"
#include "core/input/location.h"
#include "core/input/stored_cells.h"
#include "core/schema/widening.h"

status_t widening_fit_pending(const document_writer_t *writer, failure_t *err) {
    const collection_entry_t *collection = writer->collection;
    arena_t *arena = writer->transaction->staged.arena;
    const document_t *old;
    for (size_t at = 0; (old = pending_next(writer->pending, collection->name, &at));) {
        value_t value;
        document_t *document = arena_array(arena, document_t, 1);
        TRY(upsert_fetch(writer, old->id, NULL, &value, arena, err));
        cells_retype(&value, &collection->schema, arena);
        location_complete(&value, &collection->schema, arena);
        if (document_parse(document, old->id, &value, &collection->schema, arena, err)) {
            return failure_wrap(err, "document \"%.*s\"", SLICE_ARGS(old->id));
        }
        pending_set(writer->pending, collection->name, document->id, document);
    }
    return STATUS_OK;
}

status_t widening_fit_segments(transaction_t *transaction, collection_entry_t *collection,
                               const collection_entry_t *before, const change_t *change,
                               failure_t *err) {
    if (!widening_needs_rebuild(&before->schema, &collection->schema)) {
        return STATUS_OK;
    }
    rebuild_t rebuild;
    TRY(widening_resume(&rebuild, change->rebuilt_count ? change->rebuilt : NULL, before,
                        &collection->schema, transaction->staged.arena, err));
    rebuild.rounds += change->prepared.done; /* room for what was written since its last step */
    if (change->may_defer && !widening_is_nearly_done(&rebuild, before)) {
        return upsert_defer("it widens a field of a large collection", err);
    }
    rebuild_run_t run = {.step_bytes = REBUILD_STEP_BYTES, .holds_writes = true};
    if (rebuild_advance(&rebuild, &run, &transaction->staged, before, err)) {
        return failure_wrap(err, "widen a field");
    }
    return rebuild_switch(transaction, collection, &rebuild, err);
}

static widened_field_t describe(const field_t *known, const field_t *field, slice_t cause,
                                arena_t *arena) {
    if (known == field) {
        return (widened_field_t){arena_copy(arena, field->name), SLICE("absent"),
                                 slice_of(field_type_name(field->type)),
                                 SLICE("the coordinates of the stored documents")};
    }
    return (widened_field_t){arena_copy(arena, field->name), slice_of(field_type_name(known->type)),
                             slice_of(field_type_name(field->type)), cause};
}

void widening_note(widened_fields_t *noted, const schema_t *stored, const input_t *input,
                   arena_t *arena) {
    const schema_t *schema = input_schema(input);
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        const field_t *known = widening_origin(stored, field);
        if (known) {
            slice_t cause = input_widening_cause(input, field->name, arena);
            arena_push(arena, noted->items, noted->count, describe(known, field, cause, arena));
        }
    }
}

/* There is no note if the field got its narrower type only after the write had been read. */
static slice_t cause_of(const widened_fields_t *noted, slice_t name) {
    for (size_t i = noted->count; i-- > 0;) {
        if (slice_equal(noted->items[i].field, name) && noted->items[i].cause.size) {
            return noted->items[i].cause;
        }
    }
    return SLICE("the values of this write");
}

void widening_report(outcome_t *outcome, const schema_t *before, const schema_t *after,
                     const widened_fields_t *noted, arena_t *arena) {
    for (size_t i = 0; before->fields != after->fields && i < after->field_count; i++) {
        const field_t *field = &after->fields[i];
        const field_t *known = widening_origin(before, field);
        if (known) {
            arena_push(arena, outcome->widened, outcome->widened_count,
                       describe(known, field, cause_of(noted, field->name), arena));
        }
    }
}
