/* Each step starts from the newest version. So it takes in what was written meanwhile, reads no
 * segment that clean-up may have removed, and stops if another write has widened the field. */
#include "core/index/ingest/widen.h"

#include "core/index/commit/rebuild_apply.h"
#include "core/index/commit/upsert.h"
#include "core/index/manifest/rebuild_state.h"
#include "core/index/manifest/versions.h"
#include "core/index/rebuild/widening.h"
#include "core/schema/widening.h"

typedef struct {
    change_t change; /* lives in the arena of the last step */
    store_t *store;
    widen_options_t options;
    uint64_t prepared_from;
    uint64_t version;    /* the newest that it has seen */
    uint64_t round_rows; /* left of those that there were to rebuild when this round began */
    bool done;
} widener_t;

/* The collection's schema after the change. False if the commit has to refuse or refit it. */
static bool find_widened_schema(schema_t *out, const change_t *change,
                                const collection_entry_t *collection, arena_t *arena) {
    const collection_entry_t *parts[] = {&change->addition, change->prepared.patched};
    *out = collection->schema;
    for (size_t i = 0; i < (change->prepared.patched_count ? 2 : 1); i++) {
        schema_t stored = *out;
        failure_t refusal;
        if (parts[i]->shards_count &&
            schema_merge(out, &stored, &parts[i]->schema, arena, &refusal)) {
            return false;
        }
    }
    return true;
}

/* Whether another write has widened a field beyond what this one's own segments assume. Other
 * changes of the schema are left for the commit to judge. */
static bool addition_is_too_narrow(const collection_entry_t *addition,
                                   const collection_entry_t *collection, const schema_t *widened) {
    return widening_needs_rebuild(&addition->schema, widened) &&
           addition->alterations == collection->alterations &&
           !schema_newly_embedded(&addition->schema, widened, NULL);
}

/* Each round takes on what was written during the one before, and doubles what the committer may
 * do. So the rebuild ends under any writes. */
static void count_rounds(widener_t *self, rebuild_t *rebuild, uint64_t rows,
                         const collection_entry_t *collection) {
    self->round_rows -= MINIMUM(rows, self->round_rows);
    if (!self->round_rows) {
        self->round_rows = rebuild_backlog(rebuild, collection);
        rebuild->rounds++;
    }
}

static status_t rebuild_some(widener_t *self, staged_files_t *staged, rebuild_t *rebuild,
                             const collection_entry_t *collection, failure_t *err) {
    change_t *change = &self->change;
    size_t step_bytes = self->options.step_bytes;
    rebuild_run_t run = {.step_bytes = step_bytes ? step_bytes : REBUILD_STEP_BYTES};
    if (!rebuild->groups_count) {
        self->round_rows = collection_documents(collection);
    }
    change->rebuilt = arena_array(staged->arena, collection_entry_t, change->rebuilt_count = 1);
    if (widening_step(change->rebuilt, rebuild, &run, staged, collection, err)) {
        return failure_wrap(err, "widen a field");
    }
    count_rounds(self, rebuild, run.rows, collection);
    collection_entry_t rebuilding = *collection;
    rebuilding.rebuild = rebuild;
    rebuilding.rebuild_count = 1;
    rebuild_progress_t progress = rebuild_progress(&rebuilding);
    progress_report(self->options.progress, "widening", progress.done, progress.total);
    return STATUS_OK;
}

static status_t take_step(widener_t *self, staged_files_t *staged, failure_t *err) {
    change_t *change = &self->change;
    arena_t *arena = staged->arena;
    manifest_t newest;
    schema_t widened;
    TRY(manifest_find_newest(self->store, self->version, &self->version, err));
    self->done = self->version == self->prepared_from && !change->widens_count;
    if (self->done) {
        return STATUS_OK;
    }
    TRY(manifest_read(&newest, self->store, self->version, arena, err));
    const collection_entry_t *collection = manifest_collection(&newest, change->collection);
    self->done = !collection || !find_widened_schema(&widened, change, collection, arena);
    if (self->done) {
        return STATUS_OK;
    }
    if (addition_is_too_narrow(&change->addition, collection, &widened)) {
        TRY(rebuild_addition_under(staged, &change->addition, &widened, err));
    }
    if (!widening_needs_rebuild(&collection->schema, &widened)) {
        self->done = true;
        return STATUS_OK;
    }
    rebuild_t *rebuild = arena_array(arena, rebuild_t, 1);
    TRY(widening_resume(rebuild, change->rebuilt_count ? change->rebuilt : NULL, collection,
                        &widened, arena, err));
    self->done = widening_is_nearly_done(rebuild, collection);
    if (self->done) {
        return STATUS_OK;
    }
    TRY(change_check_condition(change, &newest, self->store, err));
    return change->may_defer ? upsert_defer("it widens a field of a large collection", err)
                             : rebuild_some(self, staged, rebuild, collection, err);
}

/* Gives the change the step's new files, and removes those that it no longer needs. */
static void settle_files(change_t *change, const staged_files_t *staged, bool failed) {
    intern_t needed = {0};
    collection_files(&change->addition, &needed);
    if (change->prepared.patched_count) {
        collection_files(change->prepared.patched, &needed);
    }
    if (change->rebuilt_count) {
        collection_files(change->rebuilt, &needed);
    }
    text_t *files = arena_array(staged->arena, text_t, change->files_count + staged->file_count);
    size_t count = 0;
    for (size_t i = 0; i < change->files_count + staged->file_count; i++) {
        text_t name =
            i < change->files_count ? change->files[i] : staged->files[i - change->files_count];
        if (failed || intern_find(&needed, name) != INTERN_ABSENT) {
            files[count++] = name;
        } else {
            files_discard(staged->store, &name, 1, NULL);
        }
    }
    change->files = files;
    change->files_count = count;
    intern_free(&needed);
}

/* Copies all that a step may have changed, and so lets go of that step's memory. */
static void keep_changes(change_t *to, const change_t *from, arena_t *arena) {
    change_t parts = {.addition = from->addition,
                      .rebuilt = from->rebuilt,
                      .rebuilt_count = from->rebuilt_count,
                      .files = from->files,
                      .files_count = from->files_count};
    change_t copy;
    record_clone(change_record(), &copy, &parts, arena);
    to->addition = copy.addition;
    to->rebuilt = copy.rebuilt;
    to->rebuilt_count = copy.rebuilt_count;
    to->files = copy.files;
    to->files_count = copy.files_count;
}

status_t change_widen(change_t *change, store_t *store, uint64_t version, widen_options_t options,
                      arena_t *arena, failure_t *err) {
    widener_t self = {.change = *change,
                      .store = store,
                      .options = options,
                      .prepared_from = version,
                      .version = version};
    arena_t kept = {0};
    status_t status = STATUS_OK;
    for (self.done = change->replace; !status && !self.done;) {
        arena_t working = {0};
        arena_t next = {0};
        staged_files_t staged = staged_files_open(store, &working);
        status = take_step(&self, &staged, err);
        staged_files_close(&staged);
        if (staged.file_count) {
            settle_files(&self.change, &staged, status != STATUS_OK);
        }
        keep_changes(&self.change, &self.change, &next);
        arena_free(&working);
        arena_free(&kept);
        kept = next;
    }
    keep_changes(change, &self.change, arena);
    arena_free(&kept);
    return status;
}
