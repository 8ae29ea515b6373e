/* The encoding is a run of varints, and ascending numbers are stored as the gaps between them. Most
 * words are in only one of the rows, so a word's count is stored only if it is higher. */
#include "core/segment/deletion_batch.h"

#include "core/base/bits.h"

void deletion_batch_free(deletion_batch_t *batch) {
    for (size_t i = 0; i < batch->texts.count; i++) {
        free(batch->texts.items[i].words.items);
    }
    free(batch->texts.items);
    free(batch->rows.items);
    *batch = (deletion_batch_t){0};
}

const batch_text_t *deletion_batch_text(const deletion_batch_t *batch, slice_t field) {
    for (size_t i = 0; i < batch->texts.count; i++) {
        if (slice_equal(batch->texts.items[i].field, field)) {
            return &batch->texts.items[i];
        }
    }
    return NULL;
}

static word_counts_t sum_counts(const word_counts_t *a, const word_counts_t *b) {
    word_counts_t sum = {0};
    for (size_t i = 0, j = 0; i < a->count || j < b->count;) {
        word_count_t word = {.ordinal = MINIMUM(i < a->count ? a->items[i].ordinal : UINT64_MAX,
                                                j < b->count ? b->items[j].ordinal : UINT64_MAX)};
        if (i < a->count && a->items[i].ordinal == word.ordinal) {
            word.documents += a->items[i++].documents;
        }
        if (j < b->count && b->items[j].ordinal == word.ordinal) {
            word.documents += b->items[j++].documents;
        }
        list_push(&sum, word);
    }
    return sum;
}

static void add_text(deletion_batch_t *batch, const word_counts_query_t *query,
                     const deletion_batch_t *earlier) {
    const batch_text_t *before = deletion_batch_text(earlier, query->field->name);
    batch_text_t text = before ? *before : (batch_text_t){0};
    text.field = query->field->name;
    for (size_t i = 0; i < query->count; i++) {
        uint32_t length = text_index_length(query->index, query->rows[i]);
        text.documents += length > 0;
        text.length += length;
    }
    if (text.documents) {
        word_counts_t fresh = {0};
        word_counts_find(query, &fresh);
        text.words = sum_counts(&text.words, &fresh);
        free(fresh.items);
        list_push(&batch->texts, text);
    }
}

deletion_batch_t deletion_batch_extend(const deletion_batch_t *earlier, const segment_t *segment,
                                       const uint32_t *rows, size_t count, const schema_t *schema) {
    deletion_batch_t batch = {0};
    for (size_t i = 0, j = 0; i < count || j < earlier->rows.count;) {
        bool is_new = j == earlier->rows.count || (i < count && rows[i] < earlier->rows.items[j]);
        uint32_t row = is_new ? rows[i++] : earlier->rows.items[j++];
        list_push(&batch.rows, row);
    }
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        text_index_t index = text_index_open(segment_file(segment), field->name);
        if (index.documents) {
            word_counts_query_t query = {segment, field, &index,
                                         rows,    count, text_index_has_names(schema, field)};
            add_text(&batch, &query, earlier);
        }
    }
    return batch;
}

static void encode_text(const batch_text_t *text, size_t most_bytes, buffer_t *out) {
    sized_append(out, text->field);
    varint_append(out, text->documents);
    varint_append(out, text->length);
    varint_append(out, text->words.count);
    uint64_t next = 0;
    for (size_t i = 0; i < text->words.count && out->size <= most_bytes; i++) {
        word_count_t word = text->words.items[i];
        varint_append(out, (word.ordinal - next) << 1 | (word.documents > 1));
        if (word.documents > 1) {
            varint_append(out, word.documents);
        }
        next = word.ordinal + 1;
    }
}

bool deletion_batch_encode(const deletion_batch_t *batch, size_t most_bytes, buffer_t *out) {
    varint_append(out, batch->rows.count);
    uint32_t next = 0;
    for (size_t i = 0; i < batch->rows.count && out->size <= most_bytes; i++) {
        varint_append(out, batch->rows.items[i] - next);
        next = batch->rows.items[i] + 1;
    }
    for (size_t i = 0; i < batch->texts.count && out->size <= most_bytes; i++) {
        encode_text(&batch->texts.items[i], most_bytes, out);
    }
    return out->size <= most_bytes;
}

static bool decode_text(batch_text_t *text, slice_t *bytes) {
    uint64_t count;
    if (!sized_take(bytes, &text->field) || !varint_take(bytes, &text->documents) ||
        !varint_take(bytes, &text->length) || !varint_take(bytes, &count)) {
        return false;
    }
    for (uint64_t next = 0; text->words.count < count;) {
        uint64_t gap;
        uint64_t documents = 1;
        if (!varint_take(bytes, &gap) || (gap & 1 && !varint_take(bytes, &documents)) ||
            gap >> 1 >= UINT64_MAX - next) {
            return false;
        }
        next += gap >> 1;
        list_push(&text->words, (word_count_t){next, documents});
        next++;
    }
    return true;
}

bool deletion_batch_decode(deletion_batch_t *out, slice_t bytes) {
    *out = (deletion_batch_t){0};
    uint64_t count = 0;
    if (bytes.size && !varint_take(&bytes, &count)) {
        return false;
    }
    for (uint64_t next = 0; out->rows.count < count; next++) {
        uint64_t gap;
        if (!varint_take(&bytes, &gap) || gap >= ROW_NONE - next) {
            return false;
        }
        next += gap;
        list_push(&out->rows, (uint32_t)next);
    }
    while (bytes.size) {
        list_push(&out->texts, (batch_text_t){0});
        if (!decode_text(&out->texts.items[out->texts.count - 1], &bytes)) {
            return false;
        }
    }
    return true;
}
