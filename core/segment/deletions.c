/* Opening combines the parts' rows into one bitset, so a scan does not see how many parts there
 * are. The statistics stay where they are, and a word's count is the sum over the parts. */
#include "core/base/bits.h"
#include "core/segment/deletions_format.h"

uint64_t *live_rows_new(uint32_t rows) {
    size_t words = bitset_words(rows);
    uint64_t *live = memset(zalloc_array(words, sizeof *live), 0xff, words * sizeof *live);
    live[words - 1] >>= words * 64 - rows;
    return live;
}

static uint32_t count_dead(const uint64_t *live, uint32_t rows) {
    uint32_t dead = rows;
    for (size_t i = 0, words = bitset_words(rows); i < words; i++) {
        dead -= (uint32_t)__builtin_popcountll(live[i]);
    }
    return dead;
}

/* NULL if the file lists its rows instead, and on damage. */
static const uint64_t *read_bitset(const file_t *file, uint32_t rows) {
    section_t section = file_section(file, DELETIONS_LIVE, SLICE(""));
    const uint64_t *live = section.size ? section_read(&section, 0, section.size) : NULL;
    size_t end = bitset_words(rows) * 64;
    if (live && (section.size != end / 8 || bitset_next(live, rows, end) != end)) {
        section_damaged(&section, "the bitset does not fit the segment's rows");
        return NULL;
    }
    return live;
}

uint32_t live_rows_subtract(uint64_t *live, uint32_t rows, const file_t *file) {
    const uint64_t *bitset = read_bitset(file, rows);
    if (bitset) {
        for (size_t i = 0, words = bitset_words(rows); i < words; i++) {
            live[i] &= bitset[i];
        }
        return count_dead(bitset, rows);
    }
    packed_t list = packed_open(file, DELETIONS_ROWS, SLICE(""));
    uint32_t listed = 0;
    uint64_t dead[PACKED_BLOCK];
    for (uint64_t block = 0; block * PACKED_BLOCK < list.count; block++) {
        size_t count = packed_block(&list, block, dead);
        for (size_t i = 0; i < count; i++, listed++) {
            if (dead[i] >= rows || listed == rows) {
                section_damaged(&list.section, "a dead row is past the last");
                return listed;
            }
            bitset_clear(live, dead[i]);
        }
        if (count == 0) {
            break;
        }
    }
    return listed;
}

static void check_owner(const file_t *file, const segment_t *segment) {
    section_t owner = file_section(file, DELETIONS_SEGMENT, SLICE(""));
    const uint64_t *checksum = section_read(&owner, 0, sizeof *checksum);
    if (!checksum || *checksum != segment_stamp(segment).checksum) {
        section_damaged(&owner, "the deletions belong to another segment");
    }
}

static void combine_rows(deletions_t *self) {
    uint32_t rows = segment_rows(self->stored.segment);
    if (self->stored.file_count == 1 && self->batch.rows.count == 0) {
        self->live = read_bitset(self->stored.files[0], rows);
    }
    if (self->live) {
        self->dead_rows = self->file_rows[0] = count_dead(self->live, rows);
        return;
    }
    self->live = self->own_live = live_rows_new(rows);
    uint64_t listed = self->batch.rows.count;
    for (size_t i = 0; i < self->stored.file_count; i++) {
        self->file_rows[i] = live_rows_subtract(self->own_live, rows, self->stored.files[i]);
        listed += self->file_rows[i];
    }
    for (size_t i = 0; i < self->batch.rows.count && self->batch.rows.items[i] < rows; i++) {
        bitset_clear(self->own_live, self->batch.rows.items[i]);
    }
    self->dead_rows = count_dead(self->live, rows);
    if (listed != self->dead_rows) {
        deletions_damaged(self, "a row is deleted twice, or is past the last");
    }
}

status_t deletions_open(deletions_t **out, const deletion_files_t *files, slice_t batch,
                        slice_t name, failure_t *err) {
    deletions_t *self = zalloc(sizeof *self + name.size + batch.size);
    self->stored = *files;
    self->name = (slice_t){memcpy(self->bytes, name.data, name.size), name.size};
    if (batch.size) {
        batch.data = memcpy(self->bytes + name.size, batch.data, batch.size);
    }
    if (!deletion_batch_decode(&self->batch, batch)) {
        deletions_damaged(self, "those in the manifest are malformed");
    }
    for (size_t i = 0; i < files->file_count; i++) {
        check_owner(files->files[i], files->segment);
    }
    combine_rows(self);
    if (deletions_check(self, err)) {
        deletions_destroy(&self);
        return failure_code(err);
    }
    *out = self;
    return STATUS_OK;
}

void deletions_destroy(deletions_t **deletions) {
    if (*deletions) {
        deletion_batch_free(&(*deletions)->batch);
        free((*deletions)->own_live);
        free(*deletions);
        *deletions = NULL;
    }
}

const uint64_t *deletions_live(const deletions_t *deletions) {
    return deletions->live;
}

uint32_t deletions_dead_rows(const deletions_t *deletions) {
    return deletions->dead_rows;
}

void deletions_damaged(const deletions_t *deletions, const char *why) {
    const char *none = NULL;
    atomic_compare_exchange_strong(&((deletions_t *)deletions)->damage, &none, why);
}

/* Damage in a file comes first, since it explains any other. */
status_t deletions_check(const deletions_t *deletions, failure_t *err) {
    for (size_t i = 0; i < deletions->stored.file_count; i++) {
        TRY(file_check(deletions->stored.files[i], err));
    }
    const char *why = atomic_load(&deletions->damage);
    return why ? failure_set(err, STATUS_CORRUPT, "the deletions of %.*s are damaged: %s",
                             SLICE_ARGS(deletions->name), why)
               : STATUS_OK;
}

status_t deletions_recheck(const deletions_t *deletions, failure_t *err) {
    for (size_t i = 0; i < deletions->stored.file_count; i++) {
        TRY(file_recheck(deletions->stored.files[i], err));
    }
    return deletions_check(deletions, err);
}

deleted_stats_t deleted_stats_of(const file_t *const *files, size_t count,
                                 const deletion_batch_t *batch, slice_t field) {
    const batch_text_t *text = deletion_batch_text(batch, field);
    deleted_stats_t stats = {0};
    if (text) {
        stats.documents = text->documents;
        stats.length = text->length;
        stats.batch = text->words;
    }
    for (size_t i = 0; i < count; i++) {
        section_t section = file_section(files[i], DELETIONS_TOTALS, field);
        const deleted_totals_t *totals =
            section.size ? section_read(&section, 0, sizeof *totals) : NULL;
        if (!totals) {
            continue;
        }
        struct deleted_words words = {packed_open(files[i], DELETIONS_ORDINALS, field),
                                      packed_open(files[i], DELETIONS_COUNTS, field)};
        stats.documents += totals->documents;
        stats.length += totals->length;
        stats.files[stats.file_count++] = words;
    }
    return stats;
}

deleted_stats_t deletions_stats(const deletions_t *deletions, slice_t field) {
    if (!deletions) {
        return (deleted_stats_t){0};
    }
    return deleted_stats_of(deletions->stored.files, deletions->stored.file_count,
                            &deletions->batch, field);
}

static uint64_t documents_in_file(const struct deleted_words *words, uint64_t ordinal) {
    uint64_t first = 0;
    uint64_t end = words->ordinals.count;
    while (first < end) {
        uint64_t middle = first + (end - first) / 2;
        uint64_t found = packed_get(&words->ordinals, middle);
        if (found == ordinal) {
            return packed_get(&words->counts, middle);
        }
        if (found < ordinal) {
            first = middle + 1;
        } else {
            end = middle;
        }
    }
    return 0;
}

uint64_t deleted_stats_documents(const deleted_stats_t *deleted, uint64_t ordinal) {
    uint64_t documents = word_counts_get(&deleted->batch, ordinal);
    for (size_t i = 0; i < deleted->file_count; i++) {
        documents += documents_in_file(&deleted->files[i], ordinal);
    }
    return documents;
}
