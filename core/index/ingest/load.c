/* Documents wait in memory by shard. Whenever they pass the budget, those of the fullest shard
 * become a segment, which keeps segments as large as the budget allows.
 *
 * Repeated ids are found by sorting: within a segment as it is built, and between a shard's
 * segments by walking their mapped ids at the end. So no table of all ids is ever held. */
#include "core/index/ingest/load.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/memory_permit.h"
#include "core/base/string_sort.h"
#include "core/index/commit/widening_apply.h"
#include "core/index/ingest/shard_buffers.h"
#include "core/index/merge/training.h"
#include "core/search/filter/filter.h"
#include "core/segment/build.h"
#include "core/segment/id_merge.h"
#include "core/text/analysis.h"

/* Building a segment needs about as much again. */
enum { DEFAULT_BUDGET_BYTES = 192 << 20 };

/* Rows are taken in steps of this share of the budget, since parsing may make them many times
 * larger. */
enum { STEPS_PER_BUDGET = 64 };

typedef struct {
    const load_options_t *options;
    input_t *input;
    staged_files_t staged;
    collection_entry_t built;
    codec_set_t codecs;
    shard_buffers_t *buffers;
} load_t;

static status_t refuse_duplicate(load_t *load, slice_t id, failure_t *err) {
    const char *places[2] = {"", ""};
    input_rewind(load->input);
    for (uint64_t row = 0, found = 0; row < input_rows(load->input) && found < 2; row++) {
        slice_t other;
        TRY(input_advance(load->input, &other, err));
        if (slice_equal(id, other)) {
            slice_t place = slice_of(input_place(load->input));
            places[found++] = arena_copy(load->staged.arena, place).data;
        }
    }
    return failure_set(err, STATUS_INVALID, "the id \"%.*s\" comes twice, at %s and at %s%s",
                       SLICE_ARGS(id), places[0], places[1],
                       load->options->is_write ? "" : "; --keep-last keeps the last");
}

static slice_t id_at(const void *documents, uint32_t number) {
    return ((const document_t *)documents)[number].id;
}

/* Sorts the documents by id, and leaves one of each. */
static status_t sort_buffer(load_t *load, shard_buffer_t *buffer, failure_t *err) {
    document_t *documents = buffer->documents.items;
    uint32_t count = (uint32_t)buffer->documents.count;
    uint32_t *order = string_sort(documents, count, id_at);
    document_t *sorted = zalloc_array(count, sizeof *sorted);
    status_t status = STATUS_OK;
    size_t kept = 0;
    for (uint32_t i = 0; !status && i < count; i++) {
        const document_t *document = &documents[order[i]];
        if (i + 1 == count || !slice_equal(document->id, documents[order[i + 1]].id)) {
            sorted[kept++] = *document;
        } else if (!load->options->keep_last) {
            status = refuse_duplicate(load, document->id, err);
        }
    }
    free(order);
    free(documents);
    buffer->documents.items = sorted;
    buffer->documents.count = buffer->documents.capacity = kept;
    return status;
}

static status_t build_segment(load_t *load, size_t shard_number, failure_t *err) {
    staged_files_t *staged = &load->staged;
    shard_buffer_t *buffer = &load->buffers->shards[shard_number];
    TRY(memory_permit_acquire(buffer->bytes, err));
    TRY(buffer->is_unsorted ? sort_buffer(load, buffer, err) : STATUS_OK);
    segment_entry_t entry = {.analysis = analysis_digest(),
                             .rows = (uint32_t)buffer->documents.count};
    TRY(staged_files_begin(staged, err));
    TRY(segment_build(staged->writer, buffer->documents.items, entry.rows,
                      input_schema(load->input), &load->codecs, err));
    shard_buffers_clear(load->buffers, shard_number);
    TRY(staged_files_finish(staged, "seg", &entry.file, err));
    shard_entry_t *shard = &load->built.shards[shard_number];
    arena_push(staged->arena, shard->segments, shard->segments_count, entry);
    memory_permit_release();
    return STATUS_OK;
}

static status_t build_segments(load_t *load, failure_t *err) {
    const load_options_t *options = load->options;
    shard_buffers_t *buffers = load->buffers;
    size_t budget_bytes = options->budget_bytes ? options->budget_bytes : DEFAULT_BUDGET_BYTES;
    uint64_t rows = input_rows(load->input);
    input_rewind(load->input);
    for (uint64_t built = 0; built < rows;) {
        if (buffers->taken < rows && buffers->bytes <= budget_bytes) {
            TRY(shard_buffers_fill(buffers, budget_bytes / STEPS_PER_BUDGET, err));
        } else {
            size_t shard = shard_buffers_fullest(buffers);
            built += buffers->shards[shard].documents.count;
            TRY(build_segment(load, shard, err));
        }
        /* Taking a row and building it count for half each. */
        progress_report(options->progress, "indexing", (buffers->taken + built) / 2, rows);
    }
    return STATUS_OK;
}

/* Marks each row whose id comes again in a later segment, and returns one such id, if any. */
static slice_t mark_duplicates(const view_t *views, size_t count, uint64_t *const *deleted) {
    id_merge_t merged = {0};
    for (size_t i = 0; i < count; i++) {
        id_merge_add_segment(&merged, views[i].segment, i, 0);
    }
    slice_t repeated = {0};
    while (merged.count > 1 && !cancel_requested()) {
        id_cursor_t earlier = *id_merge_least(&merged);
        id_merge_step(&merged);
        if (slice_equal(earlier.id, id_merge_least(&merged)->id)) {
            bitset_set(deleted[earlier.run], earlier.row);
            repeated = earlier.id;
        }
    }
    free(merged.items);
    return repeated;
}

static status_t resolve_duplicates(load_t *load, shard_entry_t *shard, failure_t *err) {
    staged_files_t *staged = &load->staged;
    size_t count = shard->segments_count;
    view_t *views;
    uint64_t **deleted = arena_array(staged->arena, uint64_t *, count);
    TRY(reader_pool_views(staged->readers, shard->segments, count, &views, staged->arena, err));
    for (size_t i = 0; i < count; i++) {
        deleted[i] = arena_array(staged->arena, uint64_t, bitset_words(shard->segments[i].rows));
    }
    slice_t repeated = mark_duplicates(views, count, deleted);
    TRY(cancel_check(err));
    TRY(views_check(views, count, err));
    if (repeated.data && !load->options->keep_last) {
        return refuse_duplicate(load, repeated, err);
    }
    for (size_t i = 0; i < count; i++) {
        TRY(staged_files_write_deletions(staged, &shard->segments[i], deleted[i],
                                         &load->built.schema, err));
    }
    shard_drop_dead(shard);
    return STATUS_OK;
}

static status_t build(load_t *load, const snapshot_t *base, failure_t *err) {
    staged_files_t *staged = &load->staged;
    TRY(training_choose_codecs(&load->built, staged, base, load->input, load->options->progress,
                               err));
    TRY(cancel_check(err));
    TRY(reader_pool_codecs(staged->readers, &load->built, &load->codecs, staged->arena, err));
    TRY(build_segments(load, err));
    for (size_t i = 0; i < load->built.shards_count; i++) {
        TRY(resolve_duplicates(load, &load->built.shards[i], err));
    }
    return cancel_check(err);
}

/* Whether a new codec may be due. It assumes one vector a document, to avoid opening segments. */
static bool may_train(const collection_entry_t *stored, const input_t *input) {
    const schema_t *schema = input_schema(input);
    uint64_t vectors = collection_documents(stored) + input_rows(input);
    for (size_t i = 0; vectors >= CODEC_LEAST_VECTORS && i < schema->field_count; i++) {
        uint64_t trained_on = collection_codec(stored, schema->fields[i].name).trained_on;
        if (schema->fields[i].type == FIELD_VECTOR && !schema->fields[i].vacant &&
            vectors / TRAINING_GROWTH >= trained_on) {
            return true;
        }
    }
    return false;
}

/* Opens no more of the stored collection (which may be NULL) than the load will read: its codecs,
 * and its segments only if a new codec may be trained on them. */
static snapshot_t *open_base(store_t *store, const collection_entry_t *stored,
                             const input_t *input) {
    collection_entry_t needed = stored ? *stored : (collection_entry_t){0};
    shard_entry_t empty = {0};
    if (stored && !may_train(stored, input)) {
        needed.shards = &empty;
        needed.shards_count = 1;
    }
    manifest_t manifest = {.edits = (collection_entry_t *[]){&needed}, .edits_count = 1};
    return snapshot_new(store, &manifest, NULL);
}

static status_t count_shards(const collection_entry_t *stored, const load_options_t *options,
                             size_t *count, failure_t *err) {
    TRY(collection_check_shards(options->shards, err));
    size_t fallback = stored ? stored->shards_count : MAXIMUM(options->default_shards, 1);
    *count = options->shards ? options->shards : fallback;
    if (stored && !options->replace && *count != stored->shards_count) {
        return failure_set(err, STATUS_INVALID,
                           "collection \"%.*s\" has %zu shard%s, not %" PRIu32
                           ": --shards is for a new collection or --replace; or use `reshard`",
                           SLICE_ARGS(options->collection), stored->shards_count,
                           stored->shards_count == 1 ? "" : "s", options->shards);
    }
    return STATUS_OK;
}

void load_discard(store_t *store, const text_t *files, size_t count) {
    cancellation_t *watched = cancel_watch(NULL);
    files_discard(store, files, count, NULL);
    cancel_watch(watched);
}

status_t load_input(change_t *out, store_t *store, const manifest_t *manifest, input_t *input,
                    const load_options_t *options, arena_t *arena, failure_t *err) {
    const collection_entry_t *stored = manifest_collection(manifest, options->collection);
    size_t shard_count;
    TRY(collection_check_name(options->collection, err));
    TRY(count_shards(stored, options, &shard_count, err));
    if (options->replace && input_rows(input) == 0) {
        return failure_set(err, STATUS_INVALID,
                           "the input has no documents, so --replace would only empty collection "
                           "\"%.*s\"; to do that, delete where \"%.*s EXISTS\"",
                           SLICE_ARGS(options->collection),
                           SLICE_ARGS(filter_id_name(input_schema(input))));
    }
    snapshot_t *base = open_base(store, options->replace ? NULL : stored, input);
    arena_t working = {0};
    load_t load = {.options = options,
                   .input = input,
                   .staged = staged_files_open(store, &working),
                   .built = {.name = options->collection,
                             .schema = *input_schema(input),
                             .shards = arena_array(&working, shard_entry_t, shard_count),
                             .shards_count = shard_count,
                             .alterations = stored ? stored->alterations : 0},
                   .buffers = shard_buffers_new(input, shard_count)};
    status_t status = build(&load, base, err);
    staged_files_close(&load.staged);
    if (status) {
        load_discard(store, load.staged.files, load.staged.file_count);
    } else {
        widened_fields_t widens = {0};
        if (stored && !options->replace) {
            widening_note(&widens, &stored->schema, input, &working);
        }
        change_t change = {.base_version = manifest->version,
                           .collection = options->collection,
                           .replace = options->replace,
                           .shards = options->shards,
                           .addition = load.built,
                           .addition_digest = load.buffers->digest,
                           .files = load.staged.files,
                           .files_count = load.staged.file_count,
                           .widens = widens.items,
                           .widens_count = widens.count};
        record_clone(change_record(), out, &change, arena);
    }
    shard_buffers_destroy(&load.buffers);
    arena_free(&working);
    snapshot_release(&base);
    return status;
}
