#include "core/index/maintain/alter.h"

#include "core/index/commit/staged_change.h"
#include "core/io/store/space.h"

bool rebuild_is_for(const rebuild_t *rebuild, const alteration_t *alteration) {
    return rebuild && rebuild->alteration_count &&
           record_equal(alteration_record(), rebuild->alteration, alteration);
}

static status_t require_originals(const collection_entry_t *collection, const schema_t *target,
                                  failure_t *err) {
    for (size_t i = 0; i < target->field_count; i++) {
        const field_t *field = &target->fields[i];
        const field_t *known = schema_field(&collection->schema, field->name);
        vector_fate_t fate = vector_fate(known, field);
        if (known && known->codes_only && collection_codec(collection, field->name).digest &&
            collection_documents(collection) &&
            (fate == VECTORS_FILLED || fate == VECTORS_REREAD)) {
            return field_lacks_originals(
                field->name, "it can be dropped or embedded anew, but not changed like this", err);
        }
    }
    return STATUS_OK;
}

/* STEP_RECORD if `wanted` takes a rebuild, and otherwise the one step that it takes. */
static status_t choose_kind(step_kind_t *kind, const collection_entry_t *collection,
                            const alteration_t *wanted, arena_t *arena, failure_t *err) {
    const rebuild_t *running = collection_running_rebuild(collection);
    schema_t target;
    TRY(alteration_apply(&target, wanted, &collection->schema, arena, err));
    if (running && running->alteration_count && !alteration_keeps_fields(wanted)) {
        return failure_set(
            err, STATUS_CONFLICT,
            "another alteration of collection \"%.*s\" is under way: `rebuild` waits "
            "for it, and `alter --cancel` stops it",
            SLICE_ARGS(collection->name));
    }
    TRY(require_originals(collection, &target, err));
    *kind = record_equal(schema_record(), &target, &collection->schema) ? STEP_NONE
            : schema_needs_rebuild(&collection->schema, &target)        ? STEP_RECORD
                                                                        : STEP_AT_ONCE;
    return STATUS_OK;
}

/* The sources stay until the switch, so all that is left to write must fit beside them. */
static status_t require_space(store_t *store, const collection_entry_t *collection,
                              const rebuild_t *next, failure_t *err) {
    collection_entry_t rebuilding = *collection;
    rebuilding.rebuild = (rebuild_t *)next;
    rebuilding.rebuild_count = 1;
    rebuild_progress_t progress = rebuild_progress(&rebuilding);
    double bytes = 0;
    double rows = 0;
    for (size_t i = 0; i < collection->shards_count; i++) {
        for (size_t j = 0; j < collection->shards[i].segments_count; j++) {
            bytes += (double)collection->shards[i].segments[j].file.stamp.size;
            rows += collection->shards[i].segments[j].rows;
        }
    }
    double left = (double)(progress.total - progress.done);
    return left > 0
               ? store_require_space(store, SPACE_TO_MERGE, (uint64_t)(bytes * left / rows), err)
               : STATUS_OK;
}

static status_t take_step(rebuild_step_t *step, staged_files_t *staged,
                          const collection_entry_t *collection, bool is_running, size_t step_bytes,
                          failure_t *err) {
    rebuild_t *next = step->next;
    rebuild_run_t run = {.step_bytes = step_bytes};
    TRY(require_space(staged->store, collection, next, err));
    if (!rebuild_advance(next, &run, staged, collection, err)) {
        step->kind = run.caught_up ? STEP_SWITCH : STEP_RECORD;
        step->rows = run.rows;
        step->backlog = rebuild_backlog(next, collection);
        return STATUS_OK;
    }
    if (!run.met_misfit || !is_running || !next->alteration_count) {
        return failure_code(err);
    }
    next->groups_count = 0; /* the outputs are given up */
    step->kind = STEP_STOP;
    arena_push(staged->arena, step->failure, step->failure_count, *err);
    return STATUS_OK;
}

static status_t prepare_step(rebuild_step_t *step, staged_files_t *staged,
                             const collection_entry_t *collection, const alteration_t *wanted,
                             size_t step_bytes, failure_t *err) {
    const rebuild_t *running = collection_running_rebuild(collection);
    if (running && (!wanted || rebuild_is_for(running, wanted))) {
        *step->next = *running;
        return take_step(step, staged, collection, true, step_bytes, err);
    }
    step_kind_t kind = rebuild_is_due(collection) ? STEP_RECORD : STEP_NONE;
    TRY(wanted ? choose_kind(&kind, collection, wanted, staged->arena, err) : STATUS_OK);
    *step->next = (rebuild_t){.alteration = (alteration_t *)wanted, .alteration_count = !!wanted};
    step->kind = kind;
    return kind == STEP_RECORD ? take_step(step, staged, collection, false, step_bytes, err)
                               : STATUS_OK;
}

status_t rebuild_prepare(change_t *out, store_t *store, const snapshot_t *base,
                         const collection_entry_t *collection, const alteration_t *wanted,
                         size_t step_bytes, arena_t *arena, failure_t *err) {
    arena_t working = {0};
    schema_t assumed = collection->schema;
    rebuild_t next = {0};
    change_t change = {
        .collection = collection->name,
        .base_version = snapshot_manifest(base)->version,
        .rebuild = {STEP_NONE, rebuild_digest(collection), &assumed, 1, &next, 1, .rows = 0}};
    staged_files_t staged = staged_files_open(store, &working);
    status_t status = prepare_step(&change.rebuild, &staged, collection, wanted, step_bytes, err);
    status = staged_change_finish(out, &change, &staged, status, arena);
    arena_free(&working);
    return status;
}

/* If another alteration has followed it, it counts as done when it would change nothing. */
status_t alteration_check(const alteration_t *alteration, uint64_t alterations,
                          const collection_entry_t *collection, bool *done, failure_t *err) {
    *done = collection->alterations > alterations && collection->last_alteration_count &&
            record_equal(alteration_record(), collection->last_alteration, alteration);
    if (*done || rebuild_is_for(collection_running_rebuild(collection), alteration)) {
        return STATUS_OK;
    }
    if (collection->stopped_count &&
        record_equal(alteration_record(), &collection->stopped->alteration, alteration)) {
        *err = collection->stopped->failure;
        return err->code;
    }
    arena_t arena = {0};
    schema_t target;
    *done = !alteration_apply(&target, alteration, &collection->schema, &arena, err) &&
            record_equal(schema_record(), &target, &collection->schema);
    arena_free(&arena);
    return *done ? STATUS_OK
                 : failure_set(err, STATUS_CONFLICT,
                               "the alteration has stopped: collection \"%.*s\" was restored, "
                               "renamed over or made anew, or another rebuild has begun",
                               SLICE_ARGS(collection->name));
}
