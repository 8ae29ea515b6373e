/* Each file is cumulative: it has every deletion up to its version, so a reader opens only one. */
#include "core/segment/deletions.h"

#include "core/base/bits.h"
#include "core/segment/word_counts.h"

static const char SEGMENT[] = "segment"; /* the checksum in the segment's stamp */
static const char LIVE[] = "live";
static const char TOTALS[] = "dead_totals";
static const char ORDINALS[] = "dead_ordinals";
static const char COUNTS[] = "dead_counts";

typedef struct {
    uint64_t documents;
    uint64_t length;
} totals_t;

struct deletions {
    file_t *file;
    uint32_t rows;
    section_t live;
    _Atomic(const uint64_t *) verified_live;
};

static status_t open_parts(deletions_t *deletions, const segment_t *segment, failure_t *err) {
    deletions->rows = segment_rows(segment);
    deletions->live = file_section(deletions->file, LIVE, SLICE(""));
    section_t owner = file_section(deletions->file, SEGMENT, SLICE(""));
    const uint64_t *checksum = section_read(&owner, 0, sizeof *checksum);
    if (!checksum || *checksum != segment_stamp(segment).checksum ||
        deletions->live.size != bitset_words(deletions->rows) * sizeof(uint64_t)) {
        section_damaged(&owner, "the deletions belong to another segment");
    }
    return file_check(deletions->file, err);
}

status_t deletions_open(deletions_t **out, const segment_t *segment, int fd, const char *name,
                        stamp_t stamp, failure_t *err) {
    deletions_t *deletions = zalloc(sizeof *deletions);
    if (file_open(&deletions->file, fd, name, stamp, err) || open_parts(deletions, segment, err)) {
        deletions_destroy(&deletions);
        return failure_code(err);
    }
    *out = deletions;
    return STATUS_OK;
}

void deletions_destroy(deletions_t **deletions) {
    if (*deletions) {
        file_destroy(&(*deletions)->file);
        free(*deletions);
        *deletions = NULL;
    }
}

const file_t *deletions_file(const deletions_t *deletions) {
    return deletions->file;
}

static const uint64_t *read_live(const deletions_t *deletions) {
    const uint64_t *live = section_read(&deletions->live, 0, deletions->live.size);
    size_t end = deletions->live.size * 8;
    if (live && bitset_next(live, deletions->rows, end) != end) {
        section_damaged(&deletions->live, "a row past the last is live");
        return NULL;
    }
    return live;
}

const uint64_t *deletions_live(const deletions_t *deletions) {
    const uint64_t *live = atomic_load_explicit(&deletions->verified_live, memory_order_relaxed);
    if (!live) {
        live = read_live(deletions);
        atomic_store(&((deletions_t *)deletions)->verified_live, live);
    }
    return live;
}

deleted_stats_t deletions_stats(const deletions_t *deletions, slice_t field) {
    section_t section = deletions ? file_section(deletions->file, TOTALS, field) : (section_t){0};
    const totals_t *totals = section.size ? section_read(&section, 0, sizeof *totals) : NULL;
    if (!totals) {
        return (deleted_stats_t){0};
    }
    return (deleted_stats_t){totals->documents, totals->length,
                             packed_open(deletions->file, ORDINALS, field),
                             packed_open(deletions->file, COUNTS, field)};
}

uint64_t deleted_stats_documents(const deleted_stats_t *deleted, uint64_t ordinal) {
    uint64_t first = 0;
    uint64_t end = deleted->ordinals.count;
    while (first < end) {
        uint64_t middle = first + (end - first) / 2;
        uint64_t found = packed_get(&deleted->ordinals, middle);
        if (found == ordinal) {
            return packed_get(&deleted->counts, middle);
        }
        if (found < ordinal) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return 0;
}

/* `before` is NULL if every row was live. */
static void write_live(file_writer_t *writer, uint32_t segment_rows, const uint64_t *before,
                       const uint32_t *rows, size_t count) {
    size_t words = bitset_words(segment_rows);
    uint64_t *live = zalloc_array(words, sizeof *live);
    for (size_t i = 0; i < words; i++) {
        live[i] = before ? before[i] : UINT64_MAX;
    }
    live[words - 1] &= UINT64_MAX >> (words * 64 - segment_rows);
    for (size_t i = 0; i < count; i++) {
        assert(rows[i] < segment_rows && bitset_test(live, rows[i]));
        assert(i == 0 || rows[i - 1] < rows[i]);
        bitset_clear(live, rows[i]);
    }
    file_writer_begin(writer, LIVE, SLICE(""));
    file_writer_append(writer, live, words * sizeof *live);
    free(live);
}

/* Merges two lists of word counts by ordinal: `fresh`, and the earlier file's, one at a time. */
typedef struct {
    const word_counts_t *fresh;
    size_t next;
    packed_writer_t *ordinals;
    packed_writer_t *counts;
} count_merger_t;

static void put_count(count_merger_t *merger, word_count_t word) {
    packed_writer_add(merger->ordinals, word.ordinal);
    packed_writer_add(merger->counts, word.documents);
}

static void add_earlier_count(count_merger_t *merger, word_count_t earlier) {
    for (; merger->next < merger->fresh->count; merger->next++) {
        word_count_t fresh = merger->fresh->items[merger->next];
        if (fresh.ordinal > earlier.ordinal) {
            break;
        }
        if (fresh.ordinal == earlier.ordinal) {
            earlier.documents += fresh.documents;
        } else {
            put_count(merger, fresh);
        }
    }
    put_count(merger, earlier);
}

static void write_counts(file_writer_t *writer, slice_t field, const deleted_stats_t *earlier,
                         const word_counts_t *fresh) {
    count_merger_t merger = {fresh, 0, packed_writer_new(writer), packed_writer_new(writer)};
    for (uint64_t block = 0; block * PACKED_BLOCK < earlier->ordinals.count; block++) {
        uint64_t ordinals[PACKED_BLOCK];
        uint64_t counts[PACKED_BLOCK];
        size_t size = packed_block(&earlier->ordinals, block, ordinals);
        if (packed_block(&earlier->counts, block, counts) != size) {
            section_damaged(&earlier->counts.section, "the counts do not match the words");
            break;
        }
        for (size_t i = 0; i < size; i++) {
            add_earlier_count(&merger, (word_count_t){ordinals[i], counts[i]});
        }
    }
    for (; merger.next < fresh->count; merger.next++) {
        put_count(&merger, fresh->items[merger.next]);
    }
    packed_writer_finish(&merger.ordinals, writer, ORDINALS, field);
    packed_writer_finish(&merger.counts, writer, COUNTS, field);
}

static void write_text(file_writer_t *writer, const word_counts_query_t *query,
                       const deletions_t *deletions) {
    slice_t field = query->field->name;
    deleted_stats_t earlier = deletions_stats(deletions, field);
    totals_t totals = {earlier.documents, earlier.length};
    for (size_t i = 0; i < query->count; i++) {
        uint32_t length = text_index_length(query->index, query->rows[i]);
        totals.documents += length > 0;
        totals.length += length;
    }
    if (totals.documents == 0) {
        return;
    }
    file_writer_begin(writer, TOTALS, field);
    file_writer_append(writer, &totals, sizeof totals);
    word_counts_t fresh = {0};
    word_counts_find(query, &fresh);
    write_counts(writer, field, &earlier, &fresh);
    free(fresh.items);
}

status_t deletions_write(file_writer_t *writer, const segment_t *segment,
                         const deletions_t *earlier, const uint32_t *rows, size_t count,
                         const schema_t *schema, failure_t *err) {
    stamp_t stamp = segment_stamp(segment);
    file_writer_begin(writer, SEGMENT, SLICE(""));
    file_writer_append(writer, &stamp.checksum, sizeof stamp.checksum);
    write_live(writer, segment_rows(segment), earlier ? deletions_live(earlier) : NULL, rows,
               count);
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        text_index_t index = text_index_open(segment_file(segment), field->name);
        if (index.documents) {
            write_text(writer, &(word_counts_query_t){segment, field, &index, rows, count},
                       earlier);
        }
    }
    TRY(file_check(segment_file(segment), err));
    return earlier ? file_recheck(earlier->file, err) : STATUS_OK;
}
