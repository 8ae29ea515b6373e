/* The files are the levels of a small log-structured merge tree. A new file takes in the newest
 * files until the one before it has FILE_RATIO times its rows. So the number of files grows as the
 * logarithm of the dead rows, and so does the number of times that a row is written. */
#include "core/segment/deletions_writer.h"

#include "core/base/bits.h"
#include "core/segment/deletions_format.h"

enum {
    FILE_RATIO = 16,
    BITSET_SHARE = 32, /* a file that deletes one row in this many has a bitset, not a list */
};

static size_t count_kept_files(const deletions_t *earlier, uint64_t new_rows) {
    size_t kept = earlier->stored.file_count;
    while (kept &&
           (kept == DELETIONS_MOST_FILES || earlier->file_rows[kept - 1] < new_rows * FILE_RATIO)) {
        new_rows += earlier->file_rows[--kept];
    }
    return kept;
}

status_t deletions_update(deletions_update_t *out, const segment_t *segment,
                          const deletions_t *earlier, const uint32_t *rows, size_t count,
                          const schema_t *schema, failure_t *err) {
    static const deletions_t none;
    for (size_t i = 0; i < count; i++) {
        assert(rows[i] < segment_rows(segment) && (i == 0 || rows[i - 1] < rows[i]));
        assert(!earlier || bitset_test(earlier->live, rows[i]));
    }
    earlier = earlier ? earlier : &none;
    *out = (deletions_update_t){
        .kept_files = earlier->stored.file_count,
        .segment = segment,
        .earlier = earlier,
        .schema = schema,
        .batch = deletion_batch_extend(&earlier->batch, segment, rows, count, schema)};
    if (!deletion_batch_encode(&out->batch, DELETIONS_INLINE_BYTES, &out->inline_batch)) {
        buffer_free(&out->inline_batch);
        out->kept_files = count_kept_files(earlier, out->batch.rows.count);
    }
    return file_check(segment_file(segment), err);
}

void deletions_update_free(deletions_update_t *update) {
    buffer_free(&update->inline_batch);
    deletion_batch_free(&update->batch);
}

static void write_rows(file_writer_t *writer, uint32_t rows, const file_t *const *files,
                       size_t count, const deletion_batch_t *batch) {
    uint64_t *live = live_rows_new(rows);
    uint64_t dead = batch->rows.count;
    for (size_t i = 0; i < count; i++) {
        dead += live_rows_subtract(live, rows, files[i]);
    }
    for (size_t i = 0; i < batch->rows.count; i++) {
        bitset_clear(live, batch->rows.items[i]);
    }
    if (dead * BITSET_SHARE >= rows) {
        file_writer_begin(writer, DELETIONS_LIVE, SLICE(""));
        file_writer_append(writer, live, bitset_words(rows) * sizeof *live);
    } else {
        packed_writer_t *list = packed_writer_new(writer);
        for (size_t i = 0; i < bitset_words(rows); i++) {
            live[i] = ~live[i];
        }
        for (size_t row = 0; (row = bitset_next(live, row, rows)) < rows; row++) {
            packed_writer_add(list, row);
        }
        packed_writer_finish(&list, writer, DELETIONS_ROWS, SLICE(""));
    }
    free(live);
}

/* A position in each of the lists of words that are being merged. */
typedef struct {
    uint64_t files[DELETIONS_MOST_FILES];
    size_t batch;
} positions_in_parts_t;

/* Takes the least ordinal that is left, with the sum of its counts. The count is 0 at the end. */
static word_count_t next_word(const deleted_stats_t *stats, positions_in_parts_t *at) {
    bool in_batch = at->batch < stats->batch.count;
    word_count_t word = {.ordinal = in_batch ? stats->batch.items[at->batch].ordinal : UINT64_MAX};
    uint64_t ordinals[DELETIONS_MOST_FILES];
    for (size_t i = 0; i < stats->file_count; i++) {
        const packed_t *list = &stats->files[i].ordinals;
        ordinals[i] = at->files[i] < list->count ? packed_get(list, at->files[i]) : UINT64_MAX;
        word.ordinal = MINIMUM(word.ordinal, ordinals[i]);
    }
    if (in_batch && stats->batch.items[at->batch].ordinal == word.ordinal) {
        word.documents = stats->batch.items[at->batch++].documents;
    }
    for (size_t i = 0; word.ordinal != UINT64_MAX && i < stats->file_count; i++) {
        if (ordinals[i] == word.ordinal) {
            word.documents += packed_get(&stats->files[i].counts, at->files[i]++);
        }
    }
    return word;
}

static void write_stats(file_writer_t *writer, slice_t field, const deleted_stats_t *stats) {
    deleted_totals_t totals = {stats->documents, stats->length};
    file_writer_begin(writer, DELETIONS_TOTALS, field);
    file_writer_append(writer, &totals, sizeof totals);
    packed_writer_t *ordinals = packed_writer_new(writer);
    packed_writer_t *counts = packed_writer_new(writer);
    positions_in_parts_t at = {0};
    for (word_count_t word; (word = next_word(stats, &at)).documents;) {
        packed_writer_add(ordinals, word.ordinal);
        packed_writer_add(counts, word.documents);
    }
    packed_writer_finish(&ordinals, writer, DELETIONS_ORDINALS, field);
    packed_writer_finish(&counts, writer, DELETIONS_COUNTS, field);
}

status_t deletions_write(file_writer_t *writer, const deletions_update_t *update, failure_t *err) {
    const file_t *const *files = update->earlier->stored.files + update->kept_files;
    size_t count = update->earlier->stored.file_count - update->kept_files;
    stamp_t stamp = segment_stamp(update->segment);
    file_writer_begin(writer, DELETIONS_SEGMENT, SLICE(""));
    file_writer_append(writer, &stamp.checksum, sizeof stamp.checksum);
    write_rows(writer, segment_rows(update->segment), files, count, &update->batch);
    for (size_t i = 0; i < update->schema->field_count; i++) {
        slice_t field = update->schema->fields[i].name;
        deleted_stats_t stats = deleted_stats_of(files, count, &update->batch, field);
        if (stats.documents) {
            write_stats(writer, field, &stats);
        }
    }
    for (size_t i = 0; i < count; i++) {
        TRY(file_recheck(files[i], err));
    }
    return STATUS_OK;
}
