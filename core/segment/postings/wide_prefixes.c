/* A dictionary of the prefixes, whose payloads are their heads, and a section with a byte for each
 * row, for one prefix after another. */
#include "core/segment/postings/wide_prefixes.h"

#include "core/base/cancel.h"
#include "core/segment/postings/text_writer.h"
#include "core/text/analyzer.h"
#include "core/text/term.h"

#define SECTION_PREFIXES "prefixes"
#define SECTION_PREFIX_BYTES "prefix_bytes"

/* A prefix is wide if it starts LEAST_TERMS terms, and one for every ROWS_PER_TERM rows, and has at
 * most LONGEST_BYTES after any marker. So a term is under at most LONGEST_BYTES stored prefixes.
 * For each, the writer reads its list once more, and it adds at most ROWS_PER_TERM bytes. */
enum { LEAST_TERMS = 1024, ROWS_PER_TERM = 16, LONGEST_BYTES = 4 };

bool wide_prefix_find(wide_prefix_t *out, const text_index_t *index, slice_t field,
                      slice_t prefix) {
    if (index->words.count < LEAST_TERMS || prefix.size > 1 + LONGEST_BYTES) {
        return false;
    }
    const file_t *file = index->lengths.file;
    dictionary_t prefixes = dictionary_open(file, SECTION_PREFIXES, field);
    dictionary_cursor_t entry;
    if (!dictionary_find(&prefixes, prefix, &entry)) {
        return false;
    }
    if (entry.payload.size != sizeof out->head) {
        section_damaged(&prefixes.section, "a stored prefix is malformed");
        return false;
    }
    memcpy(&out->head, entry.payload.data, sizeof out->head);
    out->section = file_section(file, SECTION_PREFIX_BYTES, field);
    out->offset = entry.ordinal * index->postings.rows;
    return true;
}

/* Writing. */

typedef struct {
    file_writer_t *file;
    const field_t *field;
    const uint32_t *lengths;
    uint32_t rows;
    text_sources_t *sources;
    uint64_t least_terms;
    dictionary_writer_t *prefixes;
    buffer_t word;

    /* The prefix that is being gathered. */
    slice_t prefix;
    uint8_t *bytes;
    uint64_t terms;
    uint64_t documents;
} prefixes_writer_t;

static void gather_list(void *context, slice_t term, const uint32_t *rows,
                        const uint32_t *counts_less_one, uint32_t size) {
    prefixes_writer_t *self = context;
    bool is_name = self->prefix.data[0] == TERM_NAME;
    uint32_t share = prefix_share(self->prefix.size, term.size);
    for (uint32_t i = 0; i < size; i++) {
        uint32_t byte = is_name ? share : MINIMUM(counts_less_one[i], UINT8_MAX - 1U) + 1;
        self->bytes[rows[i]] = MAXIMUM(self->bytes[rows[i]], (uint8_t)byte);
    }
    self->terms++;
    self->documents += size;
}

/* Stores the prefix of the terms in `ranges`. False if it proves not to be wide, since several
 * sources have the same terms, or a merge drops some. */
static bool store_prefix(prefixes_writer_t *self, slice_t prefix, const word_range_t *ranges) {
    self->prefix = prefix;
    self->terms = self->documents = 0;
    memset(self->bytes, 0, self->rows);
    postings_batch_t *batch = postings_batch_new_visiting(gather_list, self);
    self->sources->pack(self->sources, ranges, batch);
    postings_batch_destroy(&batch);
    if (self->terms < self->least_terms) {
        return false;
    }
    impacts_builder_t impacts = {0};
    for (uint32_t row = 0; row < self->rows; row++) {
        impacts_add(&impacts, self->bytes[row], self->lengths[row]);
    }
    wide_prefix_head_t head = {self->documents, impacts_take(&impacts)};
    dictionary_writer_add(self->prefixes, prefix, (slice_t){(const char *)&head, sizeof head});
    file_writer_append(self->file, self->bytes, self->rows);
    return true;
}

static slice_t word_at(prefixes_writer_t *self, size_t source, uint64_t ordinal) {
    return self->sources->word_at(self->sources, source, ordinal, &self->word);
}

/* Sets `start` to the first `size` bytes of the least term in the ranges, or to all of a shorter
 * one. Returns its source, or SIZE_MAX if the ranges are empty. */
static size_t find_least_start(prefixes_writer_t *self, const word_range_t *ranges, size_t size,
                               buffer_t *start) {
    size_t least = SIZE_MAX;
    for (size_t i = 0; i < self->sources->count; i++) {
        if (ranges[i].first < ranges[i].end) {
            slice_t word = word_at(self, i, ranges[i].first);
            if (least == SIZE_MAX || slice_compare(word, buffer_slice(start)) < 0) {
                least = i;
                start->size = 0;
                buffer_append(start, word.data, MINIMUM(word.size, size));
            }
        }
    }
    return least;
}

/* Where the terms with this start end, in a range that has no lesser term. */
static uint64_t end_of_start(prefixes_writer_t *self, size_t source, word_range_t range,
                             slice_t start) {
    while (range.first < range.end) {
        uint64_t middle = range.first + (range.end - range.first) / 2;
        if (slice_starts_with(word_at(self, source, middle), start)) {
            range.first = middle + 1;
        } else {
            range.end = middle;
        }
    }
    return range.end;
}

static void store_prefixes(prefixes_writer_t *self, word_range_t *ranges, size_t size);

/* A marker alone is no prefix, and no search completes a stem. */
static void store_from(prefixes_writer_t *self, slice_t prefix, word_range_t *ranges) {
    size_t bytes = prefix.size - term_is_marked(prefix);
    bool is_stem = !term_is_marked(prefix) && analyzer_stems(self->field->analyzer);
    if (!is_stem && (!bytes || store_prefix(self, prefix, ranges)) && bytes < LONGEST_BYTES) {
        store_prefixes(self, ranges, prefix.size + 1);
    }
}

/* Stores the wide prefixes of `size` bytes or more, and uses the ranges up. Each turn takes at
 * least one term, so it ends even on damaged sources. */
static void store_prefixes(prefixes_writer_t *self, word_range_t *ranges, size_t size) {
    word_range_t *parts = zalloc_array(self->sources->count, sizeof *parts);
    buffer_t start = {0};
    for (size_t least; !cancel_requested() &&
                       (least = find_least_start(self, ranges, size, &start)) != SIZE_MAX;) {
        if (start.size < size) {
            ranges[least].first++;
            continue;
        }
        uint64_t terms = 0;
        for (size_t i = 0; i < self->sources->count; i++) {
            word_range_t unread = {ranges[i].first + (i == least), ranges[i].end};
            parts[i] = (word_range_t){ranges[i].first,
                                      end_of_start(self, i, unread, buffer_slice(&start))};
            ranges[i].first = parts[i].end;
            terms += parts[i].end - parts[i].first;
        }
        if (terms >= self->least_terms) {
            store_from(self, buffer_slice(&start), parts);
        }
    }
    buffer_free(&start);
    free(parts);
}

void wide_prefixes_write(file_writer_t *file, const field_t *field, const uint32_t *lengths,
                         uint32_t rows, text_sources_t *sources) {
    prefixes_writer_t self = {.file = file,
                              .field = field,
                              .lengths = lengths,
                              .rows = rows,
                              .sources = sources,
                              .least_terms = MAXIMUM(rows / ROWS_PER_TERM, (uint32_t)LEAST_TERMS),
                              .prefixes = dictionary_writer_new(file),
                              .bytes = zalloc(rows)};
    word_range_t *ranges = zalloc_array(sources->count, sizeof *ranges);
    for (size_t i = 0; i < sources->count; i++) {
        ranges[i].end = sources->word_count(sources, i);
    }
    file_writer_begin(file, SECTION_PREFIX_BYTES, field->name);
    store_prefixes(&self, ranges, 1);
    dictionary_writer_finish(&self.prefixes, file, SECTION_PREFIXES, field->name);
    free(ranges);
    free(self.bytes);
    buffer_free(&self.word);
}
