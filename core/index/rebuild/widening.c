/* Every segment is rebuilt, even one whose column for the field is empty: a blank has no value in a
 * field of numbers, but has one in a field of text. That also outdates any merge or step that was
 * prepared from the old segments, since none of its sources is left. */
#include "core/index/rebuild/widening.h"

#include "core/schema/widening.h"

static bool outputs_fit(const collection_entry_t *prepared, const collection_entry_t *target) {
    bool fit = prepared->rebuild_count && !schema_needs_rebuild(&prepared->schema, &target->schema);
    for (size_t i = 0; fit && i < prepared->codecs_count; i++) {
        fit = collection_find_codec(target, &prepared->codecs[i]);
    }
    return fit;
}

status_t widening_resume(rebuild_t *out, const collection_entry_t *prepared,
                         const collection_entry_t *collection, const schema_t *widened,
                         arena_t *arena, failure_t *err) {
    *out = (rebuild_t){.alteration = widening_alteration(&collection->schema, widened, arena),
                       .alteration_count = 1};
    collection_entry_t target;
    TRY(rebuild_target(&target, out, collection, arena, err));
    if (prepared && outputs_fit(prepared, &target)) {
        out->groups = prepared->rebuild->groups;
        out->groups_count = prepared->rebuild->groups_count;
        out->rounds = prepared->rebuild->rounds;
    }
    return STATUS_OK;
}

status_t widening_step(collection_entry_t *out, rebuild_t *rebuild, rebuild_run_t *run,
                       staged_files_t *staged, const collection_entry_t *collection,
                       failure_t *err) {
    TRY(rebuild_advance(rebuild, run, staged, collection, err));
    TRY(rebuild_target(out, rebuild, collection, staged->arena, err));
    out->rebuild = rebuild;
    out->rebuild_count = 1;
    return STATUS_OK;
}

bool widening_is_nearly_done(const rebuild_t *rebuild, const collection_entry_t *collection) {
    return (!rebuild->groups_count || rebuild->groups[rebuild->groups_count - 1].finished) &&
           rebuild_is_nearly_done(rebuild, collection);
}
