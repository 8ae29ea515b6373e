/* The section has the layout of block_table.h. A word's entry is the length of the prefix that it
 * shares with the first word of its block, the rest of the word, and the payload. Sharing with the
 * first word, not the one before, costs a little room, but a cursor needs no memory of its own
 * however long the words are. */
#include "core/segment/file/dictionary.h"

#include "core/segment/file/block_table.h"

enum { BLOCK_WORDS = 16 };

typedef struct {
    uint64_t key; /* of the first word, so that a search seldom reads a block */
    uint64_t offset;
} block_index_t;

/* The first eight bytes, as a number that sorts as they do. */
static uint64_t key_of(slice_t word) {
    uint64_t key = 0;
    for (size_t i = 0; i < sizeof key; i++) {
        key = key << 8 | (i < word.size ? (uint8_t)word.data[i] : 0);
    }
    return key;
}

dictionary_t dictionary_open(const file_t *file, const char *kind, slice_t field) {
    dictionary_t dictionary = {.section = file_section(file, kind, field)};
    dictionary.count = block_table_open(&dictionary.section, BLOCK_WORDS, sizeof(block_index_t), 1,
                                        &dictionary.table_offset);
    return dictionary;
}

static block_index_t index_of(const dictionary_t *dictionary, uint64_t block) {
    block_index_t index = {.offset = dictionary->table_offset};
    const void *stored =
        block * BLOCK_WORDS < dictionary->count
            ? section_read(&dictionary->section, dictionary->table_offset + block * sizeof index,
                           sizeof index)
            : NULL;
    if (stored) {
        memcpy(&index, stored, sizeof index);
    }
    return index;
}

static slice_t block_bytes(const dictionary_t *dictionary, uint64_t block) {
    uint64_t offset = index_of(dictionary, block).offset;
    uint64_t size = index_of(dictionary, block + 1).offset - offset;
    const char *bytes = section_read(&dictionary->section, offset, size);
    return (slice_t){bytes, bytes ? size : 0};
}

/* Reads the entry of the cursor's ordinal. */
static void read_entry(dictionary_cursor_t *cursor) {
    const dictionary_t *dictionary = cursor->dictionary;
    dictionary_cursor_t past = {.dictionary = dictionary, .ordinal = dictionary->count};
    if (dictionary_done(cursor)) {
        *cursor = past;
        return;
    }
    bool starts_block = cursor->ordinal % BLOCK_WORDS == 0;
    if (starts_block) {
        cursor->rest = block_bytes(dictionary, cursor->ordinal / BLOCK_WORDS);
        cursor->first = (slice_t){0};
    }
    uint64_t shared;
    if (!varint_take(&cursor->rest, &shared) || shared > cursor->first.size ||
        !sized_take(&cursor->rest, &cursor->tail) || !sized_take(&cursor->rest, &cursor->payload)) {
        section_damaged(&dictionary->section, "a word of a dictionary is malformed");
        *cursor = past;
        return;
    }
    cursor->head = (slice_t){cursor->first.data, shared};
    if (starts_block) {
        cursor->first = cursor->tail;
    }
}

void dictionary_next(dictionary_cursor_t *cursor) {
    cursor->ordinal++;
    read_entry(cursor);
}

dictionary_cursor_t dictionary_at(const dictionary_t *dictionary, uint64_t ordinal) {
    dictionary_cursor_t cursor = {.dictionary = dictionary,
                                  .ordinal = ordinal - ordinal % BLOCK_WORDS};
    read_entry(&cursor);
    /* Fast path: most entries have three one-byte varints, and can be skipped without decoding. */
    const uint8_t *at = (const uint8_t *)cursor.rest.data;
    size_t left = cursor.rest.size;
    for (; cursor.ordinal + 1 < MINIMUM(ordinal, dictionary->count) && left > 2 &&
           (at[0] | at[1]) < 0x80 && at[1] + 2U < left;
         cursor.ordinal++) {
        size_t payload = at[at[1] + 2];
        size_t size = at[1] + 3 + payload;
        if (payload >= 0x80 || size > left) {
            break;
        }
        at += size;
        left -= size;
    }
    cursor.rest = (slice_t){(const char *)at, left};
    while (cursor.ordinal < ordinal && !dictionary_done(&cursor)) {
        dictionary_next(&cursor);
    }
    return cursor;
}

static int compare_word(const dictionary_cursor_t *cursor, slice_t word) {
    return slice_starts_with(word, cursor->head)
               ? slice_compare(cursor->tail, slice_from(word, cursor->head.size))
               : slice_compare(cursor->head, word);
}

/* Whether a block starts at or before the word, whose key is `key`. */
static bool starts_by(const dictionary_t *dictionary, uint64_t block, uint64_t key, slice_t word) {
    uint64_t found = index_of(dictionary, block).key;
    return found == key
               ? slice_compare(dictionary_at(dictionary, block * BLOCK_WORDS).first, word) <= 0
               : found < key;
}

/* A cursor on the last of `count` blocks from `block` that starts at or before the word, if any
 * does. */
static dictionary_cursor_t find_block(const dictionary_t *dictionary, uint64_t block,
                                      uint64_t count, slice_t word) {
    uint64_t key = key_of(word);
    for (; count > 1; count -= count / 2) {
        uint64_t middle = block + count / 2;
        block = starts_by(dictionary, middle, key, word) ? middle : block;
    }
    return dictionary_at(dictionary, block * BLOCK_WORDS);
}

static void step_to(dictionary_cursor_t *cursor, slice_t word) {
    while (!dictionary_done(cursor) && compare_word(cursor, word) < 0) {
        dictionary_next(cursor);
    }
}

dictionary_cursor_t dictionary_seek(const dictionary_t *dictionary, slice_t word) {
    dictionary_cursor_t cursor =
        find_block(dictionary, 0, divide_up(dictionary->count, BLOCK_WORDS), word);
    step_to(&cursor, word);
    return cursor;
}

/* Gallops over the blocks. */
void dictionary_advance(dictionary_cursor_t *cursor, slice_t word) {
    if (dictionary_done(cursor) || compare_word(cursor, word) >= 0) {
        return;
    }
    const dictionary_t *dictionary = cursor->dictionary;
    uint64_t key = key_of(word);
    uint64_t blocks = divide_up(dictionary->count, BLOCK_WORDS);
    uint64_t block = cursor->ordinal / BLOCK_WORDS;
    uint64_t stride = 1;
    for (; block + stride < blocks && starts_by(dictionary, block + stride, key, word);
         stride *= 2) {
        block += stride;
    }
    if (stride > 1) {
        *cursor = find_block(dictionary, block, MINIMUM(stride, blocks - block), word);
    }
    step_to(cursor, word);
}

bool dictionary_find(const dictionary_t *dictionary, slice_t word, dictionary_cursor_t *cursor) {
    *cursor = dictionary_seek(dictionary, word);
    return !dictionary_done(cursor) && compare_word(cursor, word) == 0;
}

uint64_t dictionary_prefix_end(const dictionary_cursor_t *cursor, slice_t prefix) {
    while (prefix.size && (uint8_t)prefix.data[prefix.size - 1] == UINT8_MAX) {
        prefix.size--;
    }
    if (!prefix.size) {
        return cursor->dictionary->count;
    }
    buffer_t after = {0};
    buffer_append(&after, prefix.data, prefix.size - 1);
    buffer_append_byte(&after, (uint8_t)(prefix.data[prefix.size - 1] + 1));
    dictionary_cursor_t end = *cursor;
    dictionary_advance(&end, buffer_slice(&after));
    buffer_free(&after);
    return end.ordinal;
}

slice_t dictionary_word(const dictionary_cursor_t *cursor, buffer_t *buffer) {
    buffer->size = 0;
    buffer_append_slice(buffer, cursor->head);
    buffer_append_slice(buffer, cursor->tail);
    return buffer_slice(buffer);
}

struct dictionary_writer {
    block_spools_t spools;
    buffer_t first;
    buffer_t entry;
};

dictionary_writer_t *dictionary_writer_new(const file_writer_t *file) {
    dictionary_writer_t *writer = zalloc(sizeof *writer);
    writer->spools = block_spools_new(file);
    return writer;
}

void dictionary_writer_add(dictionary_writer_t *writer, slice_t word, slice_t payload) {
    size_t shared = 0;
    if (writer->spools.count++ % BLOCK_WORDS == 0) {
        block_index_t index = {key_of(word), spool_size(writer->spools.blocks)};
        spool_append(writer->spools.table, &index, sizeof index);
        writer->first.size = 0;
        buffer_append_slice(&writer->first, word);
    } else {
        size_t most = MINIMUM(word.size, writer->first.size);
        while (shared < most && word.data[shared] == writer->first.data[shared]) {
            shared++;
        }
    }
    writer->entry.size = 0;
    varint_append(&writer->entry, shared);
    sized_append(&writer->entry, slice_from(word, shared));
    sized_append(&writer->entry, payload);
    spool_append(writer->spools.blocks, writer->entry.data, writer->entry.size);
}

void dictionary_writer_finish(dictionary_writer_t **writer, file_writer_t *file, const char *kind,
                              slice_t field) {
    dictionary_writer_t *self = *writer;
    block_spools_finish(&self->spools, file, kind, field);
    buffer_free(&self->first);
    buffer_free(&self->entry);
    free(self);
    *writer = NULL;
}
