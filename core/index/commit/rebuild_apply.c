#include "core/index/commit/rebuild_apply.h"

#include "core/index/commit/merge_apply.h"
#include "core/index/rebuild/rebuild.h"
#include "core/schema/widening.h"

static void set_rebuild(collection_entry_t *collection, const rebuild_t *rebuild, arena_t *arena) {
    collection->rebuild = arena_array(arena, rebuild_t, collection->rebuild_count = 1);
    *collection->rebuild = *rebuild;
}

/* A recall table describes codes and graphs, and so outlasts only an alteration that keeps them. */
static void drop_outdated_recalls(collection_entry_t *collection, const schema_t *after,
                                  arena_t *arena) {
    collection_entry_t old = *collection;
    collection->recalls = NULL;
    collection->recalls_count = 0;
    for (size_t i = 0; i < old.recalls_count; i++) {
        const field_t *known = schema_field(&old.schema, old.recalls[i].field);
        const field_t *field = schema_field(after, old.recalls[i].field);
        if (vector_fate(known, field) == VECTORS_KEPT && known->graph == field->graph) {
            arena_push(arena, collection->recalls, collection->recalls_count, old.recalls[i]);
        }
    }
}

static status_t take_schema(collection_entry_t *collection, const rebuild_t *rebuild,
                            arena_t *arena, failure_t *err) {
    if (!rebuild->alteration_count) {
        return STATUS_OK;
    }
    collection_entry_t target;
    TRY(rebuild_target(&target, rebuild, collection, arena, err));
    drop_outdated_recalls(collection, &target.schema, arena);
    collection->schema = target.schema;
    collection->codecs = target.codecs;
    collection->codecs_count = target.codecs_count;
    collection->alterations++;
    collection->last_alteration = rebuild->alteration;
    collection->last_alteration_count = 1;
    return STATUS_OK;
}

/* Gives the collection new lists of segments, with the outputs in the place of the sources. */
static void swap_segments(collection_entry_t *collection, const rebuild_t *rebuild,
                          arena_t *arena) {
    intern_t sources = {0};
    rebuild_add_sources(rebuild, &sources);
    shard_entry_t *shards = arena_array(arena, shard_entry_t, collection->shards_count);
    for (size_t i = 0; i < collection->shards_count; i++) {
        shards[i] = shard_without(&collection->shards[i], &sources, arena);
    }
    intern_free(&sources);
    for (size_t i = 0; i < rebuild->groups_count; i++) {
        const rebuild_group_t *group = &rebuild->groups[i];
        shard_entry_t *shard = &shards[group->shard];
        for (size_t j = 0; j < group->outputs_count; j++) {
            arena_push(arena, shard->segments, shard->segments_count, group->outputs[j]);
        }
    }
    collection->shards = shards;
}

static status_t carry_over_deletes(transaction_t *transaction, const collection_entry_t *collection,
                                   const rebuild_group_t *group, failure_t *err) {
    shard_entry_t sources = rebuild_group_sources(group, collection, transaction->staged.arena);
    for (size_t i = 0; i < group->outputs_count; i++) {
        merged_segment_t output = {.segment = group->outputs[i]};
        merge_group_t part = {group->sources, group->sources_count, &output, 1};
        TRY(merge_carry_over_deletes(transaction, &part, &sources, 1, err));
    }
    return STATUS_OK;
}

status_t rebuild_switch(transaction_t *transaction, collection_entry_t *collection,
                        const rebuild_t *rebuild, failure_t *err) {
    for (size_t i = 0; i < rebuild->groups_count; i++) {
        TRY(carry_over_deletes(transaction, collection, &rebuild->groups[i], err));
    }
    swap_segments(collection, rebuild, transaction->staged.arena);
    return STATUS_OK;
}

/* Writes that outpace the steps wait here while the committer makes up for them. If that fails, the
 * next step meets the same failure, outside the committer, and reports it. */
static void record_step(transaction_t *transaction, collection_entry_t *collection,
                        const rebuild_step_t *step) {
    rebuild_t rebuild = *step->next;
    rebuild_run_t run = {.step_bytes = REBUILD_STEP_BYTES,
                         .holds_writes = true,
                         .most_rows = rebuild_shortfall(step, collection)};
    failure_t failure;
    bool made_up = run.most_rows &&
                   !rebuild_advance(&rebuild, &run, &transaction->staged, collection, &failure);
    set_rebuild(collection, made_up ? &rebuild : step->next, transaction->staged.arena);
    collection->rebuild->rounds += made_up;
}

/* If the remainder is large or fails, the step is only recorded, and the next one takes it on. */
static status_t try_switch(transaction_t *transaction, collection_entry_t *collection,
                           const rebuild_t *prepared, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    rebuild_t rebuild = *prepared;
    rebuild_run_t run = {.step_bytes = REBUILD_STEP_BYTES, .holds_writes = true};
    failure_t failure;
    if (!rebuild_is_nearly_done(&rebuild, collection) ||
        rebuild_advance(&rebuild, &run, &transaction->staged, collection, &failure)) {
        set_rebuild(collection, prepared, arena);
        collection->rebuild->rounds++;
        return STATUS_OK;
    }
    TRY(rebuild_switch(transaction, collection, &rebuild, err));
    collection->rebuild_count = 0;
    return take_schema(collection, &rebuild, arena, err);
}

static status_t fail_outdated(const collection_entry_t *collection, failure_t *err) {
    return failure_set(err, STATUS_CONFLICT, "collection \"%.*s\" changed during a rebuild",
                       SLICE_ARGS(collection->name));
}

static status_t alter_at_once(collection_entry_t *collection, const rebuild_t *rebuild,
                              arena_t *arena, failure_t *err) {
    schema_t before = collection->schema;
    TRY(take_schema(collection, rebuild, arena, err));
    return schema_needs_rebuild(&before, &collection->schema) ? fail_outdated(collection, err)
                                                              : STATUS_OK;
}

static bool is_altering(const collection_entry_t *collection) {
    return collection->rebuild_count && collection->rebuild->alteration_count;
}

static void stop_alteration(collection_entry_t *collection, const failure_t *failure,
                            arena_t *arena) {
    collection->stopped = arena_array(arena, stopped_alteration_t, collection->stopped_count = 1);
    *collection->stopped = (stopped_alteration_t){*collection->rebuild->alteration, *failure};
    collection->rebuild_count = 0;
}

static void cancel(collection_entry_t *collection, arena_t *arena) {
    collection->stopped_count = 0;
    if (is_altering(collection)) {
        failure_t failure;
        failure_format(&failure, STATUS_CONFLICT, "the alteration was cancelled");
        stop_alteration(collection, &failure, arena);
    }
}

status_t rebuild_apply(transaction_t *transaction, collection_entry_t *collection,
                       const rebuild_step_t *step, failure_t *err) {
    arena_t *arena = transaction->staged.arena;
    if (step->kind == STEP_CANCEL) {
        cancel(collection, arena);
        return STATUS_OK;
    }
    /* A step arrives in a message or through the inbox, so it is not trusted. */
    if (step->kind > STEP_STOP || step->assumed_count != 1 || step->next_count != 1 ||
        (step->kind == STEP_STOP && (step->failure_count != 1 || !step->failure->code))) {
        return failure_set(err, STATUS_INVALID, "a step of a rebuild makes no sense");
    }
    if (step->follows != rebuild_digest(collection) ||
        !schema_is_inferred_from(&collection->schema, step->assumed) ||
        (step->kind == STEP_STOP && !is_altering(collection))) {
        return fail_outdated(collection, err);
    }
    if (step->kind == STEP_STOP) {
        stop_alteration(collection, step->failure, arena);
        return STATUS_OK;
    }
    if (step->next->alteration_count) {
        collection->stopped_count = 0;
    }
    if (step->kind == STEP_RECORD) {
        record_step(transaction, collection, step);
        return STATUS_OK;
    }
    return step->kind == STEP_SWITCH ? try_switch(transaction, collection, step->next, err)
                                     : alter_at_once(collection, step->next, arena, err);
}

static status_t fail_altered(const collection_entry_t *collection, failure_t *err) {
    return failure_set(err, STATUS_CONFLICT,
                       "collection \"%.*s\" was altered while these documents were being indexed: "
                       "write them again",
                       SLICE_ARGS(collection->name));
}

status_t rebuild_addition(staged_files_t *staged, collection_entry_t *addition,
                          const collection_entry_t *collection, failure_t *err) {
    enum { ROUNDS = 2 }; /* an ingest is worth a longer wait than a switch, which can try again */
    if (addition->alterations + 1 != collection->alterations ||
        !collection->last_alteration_count) {
        return fail_altered(collection, err);
    }
    rebuild_t rebuild = {
        .alteration = collection->last_alteration, .alteration_count = 1, .rounds = ROUNDS};
    collection_entry_t target;
    TRY(rebuild_target(&target, &rebuild, addition, staged->arena, err));
    if (schema_needs_rebuild(&addition->schema, &target.schema)) {
        rebuild_run_t run = {.step_bytes = REBUILD_STEP_BYTES, .holds_writes = true};
        TRY(rebuild_is_nearly_done(&rebuild, addition) ? STATUS_OK : fail_altered(collection, err));
        TRY(rebuild_advance(&rebuild, &run, staged, addition, err));
        swap_segments(addition, &rebuild, staged->arena);
    }
    return take_schema(addition, &rebuild, staged->arena, err);
}

status_t rebuild_addition_under(staged_files_t *staged, collection_entry_t *addition,
                                const schema_t *schema, failure_t *err) {
    addition->schema = widening_undo(&addition->schema, schema, staged->arena);
    rebuild_t rebuild = {.alteration =
                             widening_alteration(&addition->schema, schema, staged->arena),
                         .alteration_count = 1};
    rebuild_run_t run = {.step_bytes = REBUILD_STEP_BYTES, .holds_writes = true};
    TRY(rebuild_advance(&rebuild, &run, staged, addition, err));
    addition->schema = *schema;
    swap_segments(addition, &rebuild, staged->arena);
    return STATUS_OK;
}
