/* The counts that decide on training are estimates, so that asking costs little on every write.
 * They are exact in the usual case of one vector a document, and no answer depends on them. */
#include "core/index/merge/training.h"

#include "core/base/bits.h"
#include "core/base/hash.h"
#include "core/segment/vectors/vectors.h"

/* Of a larger input, about this many rows are read to count its vectors. */
enum { COUNTED_ROWS = 4 * CODEC_LEAST_VECTORS };

/* Committing a new codec recodes the stored vectors, and blocks other writes meanwhile. Past this
 * many stored vectors, an ingest leaves the training to compaction, which blocks none. */
enum { MOST_RECODED = TRAINING_GROWTH * CODEC_LEAST_VECTORS };

typedef struct {
    staged_files_t *staged;
    const collection_entry_t *stored; /* or NULL */
    LIST(view_t) views;               /* of all its shards */
    LIST(double) live_shares;         /* of each view's rows */
    input_t *input;
    progress_t *progress;
    arena_t row_arena;
} training_t;

static status_t gather_views(training_t *training, const snapshot_t *base, failure_t *err) {
    const collection_entry_t *stored = training->stored;
    for (uint32_t i = 0; stored && i < stored->shards_count; i++) {
        const view_t *views;
        TRY(snapshot_shard(base, stored, i, &views, err));
        for (size_t j = 0; j < stored->shards[i].segments_count; j++) {
            const segment_entry_t *entry = &stored->shards[i].segments[j];
            list_push(&training->views, views[j]);
            list_push(&training->live_shares, 1 - (double)entry->dead_rows / entry->rows);
        }
    }
    return STATUS_OK;
}

static uint64_t count_stored(const training_t *training, const field_t *field) {
    double count = 0.5;
    for (size_t i = 0; i < training->views.count; i++) {
        vectors_t vectors =
            vectors_open(segment_file(training->views.items[i].segment), field->name);
        count += (double)vectors.count * training->live_shares.items[i];
    }
    return (uint64_t)count;
}

/* The vectors that the input's current row has in a field, until the next call. */
static status_t read_vectors(training_t *training, const field_t *field, field_values_t *out,
                             failure_t *err) {
    document_t document;
    arena_reset(&training->row_arena);
    TRY(input_document(training->input, &document, &training->row_arena, err));
    *out = (field_values_t){0};
    for (size_t i = 0; i < document.field_count; i++) {
        if (slice_equal(document.fields[i].field->name, field->name)) {
            *out = document.fields[i];
        }
    }
    return STATUS_OK;
}

static status_t count_incoming(training_t *training, const field_t *field, uint64_t *count,
                               failure_t *err) {
    uint64_t rows = input_rows(training->input);
    uint64_t one_in = divide_up(rows, COUNTED_ROWS);
    uint64_t rows_read = 0;
    uint64_t vectors = 0;
    input_rewind(training->input);
    for (uint64_t row = 0; row < rows; row++) {
        slice_t id;
        TRY(input_advance(training->input, &id, err));
        if (hash_bytes(id) % one_in == 0) {
            field_values_t values;
            TRY(read_vectors(training, field, &values, err));
            vectors += values.count;
            rows_read++;
        }
    }
    *count = rows_read ? vectors * rows / rows_read : 0;
    return STATUS_OK;
}

static status_t sample_view(const view_t *view, const field_t *field, sample_t *sample,
                            bool *sampled, failure_t *err) {
    vectors_t vectors = vectors_open(segment_file(view->segment), field->name);
    uint32_t rows = vectors.dimensions == field->dimensions ? segment_rows(view->segment) : 0;
    const uint64_t *live = view_live(view);
    for (uint32_t row = 0; row < rows; row++) {
        slice_t id = segment_id(view->segment, row);
        if ((live && !bitset_test(live, row)) || !sample_wants(sample, id)) {
            continue;
        }
        const float *numbers;
        size_t count = vectors_of_row(&vectors, row, &numbers);
        if (count) {
            sample_add(sample, id, numbers, count);
            *sampled = true;
        }
    }
    return view_check(view, err);
}

static status_t sample_input(training_t *training, const field_t *field, sample_t *sample,
                             bool *sampled, failure_t *err) {
    uint64_t rows = input_rows(training->input);
    input_rewind(training->input);
    for (uint64_t row = 0; row < rows; row++) {
        slice_t id;
        field_values_t values = {0};
        TRY(input_advance(training->input, &id, err));
        if (sample_wants(sample, id)) {
            TRY(read_vectors(training, field, &values, err));
        }
        if (values.count) {
            sample_add(sample, id, values.vectors, values.count);
            *sampled = true;
        }
        progress_report(training->progress, "sampling", row + 1, rows);
    }
    return STATUS_OK;
}

static status_t write_codec(staged_files_t *staged, const field_t *field, const sample_t *sample,
                            codec_entry_t *entry, failure_t *err) {
    TRY(staged_files_begin(staged, err));
    codec_t *codec = codec_train(sample, (code_form_t){field->bits, !field->codes_only});
    buffer_t bytes = {0};
    codec_append(&bytes, codec);
    entry->digest = codec_digest(codec);
    file_writer_begin(staged->writer, CODEC_SECTION, (slice_t){0});
    file_writer_append(staged->writer, bytes.data, bytes.size);
    buffer_free(&bytes);
    codec_destroy(&codec);
    return staged_files_finish(staged, "codec", &entry->file, err);
}

/* The input comes last, so that its rows take the place of those that they replace. */
static status_t train(training_t *training, const field_t *field, uint64_t count,
                      codec_entry_t *entry, failure_t *err) {
    sample_t *sample = sample_new(field->dimensions, field->metric);
    bool sampled = false;
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < training->views.count; i++) {
        status = sample_view(&training->views.items[i], field, sample, &sampled, err);
    }
    if (!status && training->input) {
        status = sample_input(training, field, sample, &sampled, err);
    }
    if (!status && sampled) {
        *entry = (codec_entry_t){.field = field->name, .trained_on = count};
        status = write_codec(training->staged, field, sample, entry, err);
    }
    sample_destroy(&sample);
    return status;
}

static bool has_outgrown(const field_t *field, codec_entry_t codec, uint64_t vectors) {
    return vectors >= CODEC_LEAST_VECTORS && vectors / TRAINING_GROWTH >= codec.trained_on &&
           !(field->codes_only && codec.digest);
}

/* `entry` is all zeros if the field is to have no codec. */
static status_t choose(training_t *training, const field_t *field, codec_entry_t *entry,
                       failure_t *err) {
    *entry = collection_codec(training->stored, field->name);
    uint64_t count = 0;
    uint64_t stored = count_stored(training, field);
    if (training->input) {
        TRY(count_incoming(training, field, &count, err));
        if (count == 0 || stored > MOST_RECODED) {
            return STATUS_OK;
        }
    }
    count += stored;
    return has_outgrown(field, *entry, count) ? train(training, field, count, entry, err)
                                              : STATUS_OK;
}

status_t training_choose_codecs(collection_entry_t *target, staged_files_t *staged,
                                const snapshot_t *base, input_t *input, progress_t *progress,
                                failure_t *err) {
    training_t training = {.staged = staged,
                           .stored = manifest_collection(snapshot_manifest(base), target->name),
                           .input = input,
                           .progress = progress};
    status_t status = gather_views(&training, base, err);
    for (size_t i = 0; !status && i < target->schema.field_count; i++) {
        const field_t *field = &target->schema.fields[i];
        codec_entry_t entry = {0};
        if (field->type == FIELD_VECTOR) {
            status = choose(&training, field, &entry, err);
        }
        if (entry.digest) {
            arena_push(staged->arena, target->codecs, target->codecs_count, entry);
        }
    }
    free(training.views.items);
    free(training.live_shares.items);
    arena_free(&training.row_arena);
    return status;
}

void training_keep_codecs(collection_entry_t *target, const collection_entry_t *stored,
                          arena_t *arena) {
    for (size_t i = 0; i < target->schema.field_count; i++) {
        codec_entry_t entry = collection_codec(stored, target->schema.fields[i].name);
        if (entry.digest) {
            arena_push(arena, target->codecs, target->codecs_count, entry);
        }
    }
}

bool training_is_due(const snapshot_t *base, const collection_entry_t *collection) {
    training_t training = {.stored = collection};
    failure_t damage;
    bool readable = !gather_views(&training, base, &damage);
    bool due = false;
    for (size_t i = 0; readable && !due && i < collection->schema.field_count; i++) {
        const field_t *field = &collection->schema.fields[i];
        due = field->type == FIELD_VECTOR &&
              has_outgrown(field, collection_codec(collection, field->name),
                           count_stored(&training, field));
    }
    free(training.views.items);
    free(training.live_shares.items);
    return due;
}

status_t training_check_final(const collection_entry_t *collection, const codec_entry_t *codec,
                              bool is_kept, failure_t *err) {
    const field_t *field = schema_field(&collection->schema, codec->field);
    uint64_t final = collection_codec(collection, codec->field).digest;
    if (field && field->codes_only && (!is_kept || (final && final != codec->digest))) {
        return failure_set(
            err, STATUS_CONFLICT,
            "field \"%.*s\" got its final codec while these vectors were being coded "
            "with another: write them again",
            SLICE_ARGS(codec->field));
    }
    return STATUS_OK;
}
