/* Documents wait in memory by shard. Whenever they pass the budget, those of the fullest shard
 * become a segment, which keeps segments as large as the budget allows.
 *
 * Repeated ids are found by sorting: within a segment as it is built, and between a shard's
 * segments by walking their mapped ids at the end. So no table of all ids is ever held. */
#include "core/index/ingest/load.h"

#include <inttypes.h>

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/hash.h"
#include "core/base/memory_permit.h"
#include "core/index/merge/training.h"
#include "core/search/filter/filter.h"
#include "core/segment/build.h"
#include "core/segment/id_merge.h"
#include "core/text/analysis.h"

/* Building a segment needs about as much again. */
enum { DEFAULT_BUDGET_BYTES = 192 << 20 };

typedef struct {
    arena_t arena;
    LIST(document_t) documents; /* in the input's order */
} shard_buffer_t;

typedef struct {
    const load_options_t *options;
    input_t *input;
    staged_files_t staged;
    collection_entry_t built;
    codec_set_t codecs;
    shard_buffer_t *buffers; /* one a shard */
    digest_t digest;         /* of the documents so far */
} load_t;

static size_t buffered_bytes(const shard_buffer_t *buffer) {
    return buffer->arena.used_bytes + buffer->documents.capacity * sizeof(document_t);
}

static void clear_buffer(shard_buffer_t *buffer) {
    arena_free(&buffer->arena);
    free(buffer->documents.items);
    *buffer = (shard_buffer_t){0};
}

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

/* By id, and then in the input's order. */
static int compare_documents(const void *left, const void *right) {
    const document_t *a = *(const document_t *const *)left;
    const document_t *b = *(const document_t *const *)right;
    int order = slice_compare(a->id, b->id);
    return order ? order : COMPARE(a, b);
}

static status_t sort_buffer(load_t *load, shard_buffer_t *buffer, document_t **sorted,
                            uint32_t *rows, failure_t *err) {
    size_t count = buffer->documents.count;
    const document_t **order = arena_array(&buffer->arena, const document_t *, count);
    for (size_t i = 0; i < count; i++) {
        order[i] = &buffer->documents.items[i];
    }
    sort_array(order, count, sizeof *order, compare_documents);
    *sorted = arena_array(&buffer->arena, document_t, count);
    *rows = 0;
    for (size_t i = 0; i < count; i++) {
        if (i + 1 == count || !slice_equal(order[i]->id, order[i + 1]->id)) {
            (*sorted)[(*rows)++] = *order[i];
        } else if (!load->options->keep_last) {
            return refuse_duplicate(load, order[i]->id, err);
        }
    }
    return STATUS_OK;
}

static status_t build_segment(load_t *load, size_t shard_number, failure_t *err) {
    staged_files_t *staged = &load->staged;
    shard_buffer_t *buffer = &load->buffers[shard_number];
    document_t *sorted;
    segment_entry_t entry = {.analysis = analysis_digest()};
    TRY(memory_permit_acquire(buffered_bytes(buffer), err));
    TRY(sort_buffer(load, buffer, &sorted, &entry.rows, err));
    TRY(staged_files_begin(staged, err));
    TRY(segment_build(staged->writer, sorted, entry.rows, input_schema(load->input), &load->codecs,
                      err));
    TRY(staged_files_finish(staged, "seg", &entry.file, err));
    shard_entry_t *shard = &load->built.shards[shard_number];
    arena_push(staged->arena, shard->segments, shard->segments_count, entry);
    clear_buffer(buffer);
    memory_permit_release();
    return STATUS_OK;
}

static size_t fullest_shard(const load_t *load) {
    size_t fullest = 0;
    for (size_t i = 1; i < load->built.shards_count; i++) {
        if (buffered_bytes(&load->buffers[i]) > buffered_bytes(&load->buffers[fullest])) {
            fullest = i;
        }
    }
    return fullest;
}

static digest_t digest_document(const document_t *document, digest_t digest) {
    for (size_t i = 0; i < document->field_count; i++) {
        const field_values_t *values = &document->fields[i];
        if (values->field->type == FIELD_VECTOR) {
            size_t size = values->count * values->field->dimensions * sizeof(float);
            digest = hash_seeded((slice_t){(const char *)values->vectors, size}, digest);
        }
    }
    return hash_seeded(document->stored, digest);
}

/* A long row takes the memory turn, which is then kept until the next segment is built. */
static status_t take_row(load_t *load, size_t *waiting_bytes, failure_t *err) {
    slice_t id;
    TRY(input_advance(load->input, &id, err));
    TRY(memory_permit_acquire(input_row_bytes(load->input), err));
    shard_buffer_t *buffer = &load->buffers[shard_of(id, load->built.shards_count)];
    size_t before = buffered_bytes(buffer);
    document_t document;
    TRY(input_document(load->input, &document, &buffer->arena, err));
    list_push(&buffer->documents, document);
    load->digest = digest_document(&document, load->digest);
    *waiting_bytes += buffered_bytes(buffer) - before;
    return STATUS_OK;
}

static status_t build_segments(load_t *load, failure_t *err) {
    const load_options_t *options = load->options;
    size_t budget_bytes = options->budget_bytes ? options->budget_bytes : DEFAULT_BUDGET_BYTES;
    size_t waiting_bytes = 0;
    uint64_t rows = input_rows(load->input);
    input_rewind(load->input);
    for (uint64_t taken = 0, built = 0; built < rows;) {
        if (taken < rows && waiting_bytes <= budget_bytes) {
            TRY(take_row(load, &waiting_bytes, err));
            taken++;
        } else {
            size_t shard = fullest_shard(load);
            waiting_bytes -= buffered_bytes(&load->buffers[shard]);
            built += load->buffers[shard].documents.count;
            TRY(build_segment(load, shard, err));
        }
        /* Taking a row and building it count for half each. */
        progress_report(options->progress, "indexing", (taken + built) / 2, rows);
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
                   .buffers = arena_array(&working, shard_buffer_t, shard_count)};
    status_t status = build(&load, base, err);
    staged_files_close(&load.staged);
    if (status) {
        load_discard(store, load.staged.files, load.staged.file_count);
    } else {
        change_t change = {.base_version = manifest->version,
                           .collection = options->collection,
                           .replace = options->replace,
                           .shards = options->shards,
                           .addition = load.built,
                           .addition_digest = load.digest,
                           .files = load.staged.files,
                           .files_count = load.staged.file_count};
        record_clone(change_record(), out, &change, arena);
    }
    for (size_t i = 0; i < shard_count; i++) {
        clear_buffer(&load.buffers[i]);
    }
    arena_free(&working);
    snapshot_release(&base);
    return status;
}
