#include "core/base/bits.h"
#include "core/segment/titles/format.h"

static title_list_t list_open(const file_t *file, list_kinds_t kinds) {
    title_list_t list = {packed_open(file, kinds.rows, SLICE("")),
                         file_section(file, kinds.tree, SLICE(""))};
    if (list.rows.count > list.tree.size / sizeof(title_signals_t) * RUN_ROWS) {
        section_damaged(&list.tree, "a list of titles is longer than its tree");
        list.rows.count = 0;
    }
    return list;
}

static keyed_rows_t keyed_open(const file_t *file, list_kinds_t kinds) {
    return (keyed_rows_t){dictionary_open(file, kinds.keys, SLICE("")),
                          packed_open(file, kinds.starts, SLICE("")), list_open(file, kinds)};
}

titles_t titles_open(const file_t *file, uint32_t rows) {
    return (titles_t){.rows = rows,
                      .sorted = list_open(file, TITLES_SORTED),
                      .sorted_starts = packed_open(file, TITLES_SORTED.starts, SLICE("")),
                      .words = keyed_open(file, TITLES_WORDS),
                      .aliases = keyed_open(file, TITLES_ALIASES),
                      .variants = variants_open(file),
                      .word_ends = packed_open(file, TITLES_WORD_ENDS, SLICE("")),
                      .ordinals = packed_open(file, TITLES_ORDINALS, SLICE("")),
                      .lengths = packed_open(file, TITLES_LENGTHS, SLICE("")),
                      .log_popularities = packed_open(file, TITLES_LOG_POPULARITIES, SLICE("")),
                      .spellings = blobs_open(file, TITLES_SPELLINGS)};
}

static index_range_t checked(index_range_t range, const packed_t *within) {
    if (range.first > range.end || range.end > within->count) {
        section_damaged(&within->section, "a range of titles lies outside its list");
        return (index_range_t){0};
    }
    return range;
}

index_range_t titles_words(const titles_t *titles, uint32_t row) {
    index_range_t words = {row ? packed_get(&titles->word_ends, row - 1) : 0,
                           packed_get(&titles->word_ends, row)};
    return checked(words, &titles->ordinals);
}

static title_signals_t checked_signals(title_signals_t signals, const section_t *section) {
    if (!(signals.log_popularity >= 0 && signals.log_popularity < 1000)) {
        section_damaged(section, "a popularity is out of range");
        signals.log_popularity = 0;
    }
    return signals;
}

title_signals_t titles_signals(const titles_t *titles, uint32_t row) {
    title_signals_t signals = {0};
    if (titles->sorted.rows.count) {
        uint32_t bits = (uint32_t)packed_get(&titles->log_popularities, row);
        memcpy(&signals.log_popularity, &bits, sizeof bits);
        signals.length = (uint32_t)packed_get(&titles->lengths, row);
    }
    return checked_signals(signals, &titles->log_popularities.section);
}

static void append_word(const titles_t *titles, uint64_t position, unsigned mode, buffer_t *out) {
    dictionary_cursor_t word =
        dictionary_at(&titles->words.keys, packed_get(&titles->ordinals, position));
    size_t start = out->size;
    buffer_append_slice(out, word.head);
    buffer_append_slice(out, word.tail);
    for (size_t at = start; at < out->size; at++) {
        out->data[at] = spell_letter(out->data[at], at - start, mode);
    }
}

void titles_append_text(const titles_t *titles, uint32_t row, buffer_t *out) {
    uint64_t word = titles_words(titles, row).first;
    slice_t rest = blobs_get(&titles->spellings, row);
    for (uint64_t code; varint_take(&rest, &code);) {
        unsigned mode = code & SPELL_MODE_MASK;
        size_t size = MINIMUM(code >> SPELL_SIZE_SHIFT, rest.size);
        if (mode == SPELL_LITERAL) {
            buffer_append(out, rest.data, size);
            rest = slice_from(rest, size);
            word += (code & SPELL_FLAG) != 0;
        } else {
            buffer_append(out, " ", (code & SPELL_FLAG) != 0);
            append_word(titles, word++, mode, out);
        }
    }
}

static index_range_t rows_of(const packed_t *starts, const title_list_t *list,
                             index_range_t ordinals) {
    if (ordinals.first == ordinals.end) {
        return (index_range_t){0};
    }
    return checked(
        (index_range_t){packed_get(starts, ordinals.first), packed_get(starts, ordinals.end)},
        &list->rows);
}

index_range_t titles_starting(const titles_t *titles, index_range_t ordinals) {
    return rows_of(&titles->sorted_starts, &titles->sorted, ordinals);
}

uint32_t titles_row(const titles_t *titles, const title_list_t *list, uint64_t position) {
    uint64_t row = packed_get(&list->rows, position);
    if (row >= titles->rows) {
        section_damaged(&list->rows.section, "a list of titles names a row past the last");
        return ROW_NONE;
    }
    return (uint32_t)row;
}

unsigned title_list_root_level(uint64_t count) {
    unsigned level = 0;
    while (tree_nodes(count, level) > 1) {
        level++;
    }
    return level;
}

title_signals_t title_list_node(const title_list_t *list, unsigned level, uint64_t node) {
    for (unsigned below = 0; below < level; below++) {
        node += tree_nodes(list->rows.count, below);
    }
    const title_signals_t *signals =
        section_read(&list->tree, node * sizeof *signals, sizeof *signals);
    return checked_signals(signals ? *signals : (title_signals_t){0}, &list->tree);
}

/* UTF-8 never has the byte 0xff, so `start` + 0xff sorts after every key with that prefix. */
index_range_t keyed_rows_find(const keyed_rows_t *keyed, slice_t start, bool *whole) {
    dictionary_cursor_t first;
    *whole = dictionary_find(&keyed->keys, start, &first);
    buffer_t past = {0};
    uint64_t end = first.ordinal;
    if (!dictionary_done(&first) && slice_starts_with(dictionary_word(&first, &past), start)) {
        past.size = start.size;
        buffer_append_byte(&past, UINT8_MAX);
        end = dictionary_seek(&keyed->keys, buffer_slice(&past)).ordinal;
    }
    buffer_free(&past);
    return (index_range_t){first.ordinal, MAXIMUM(first.ordinal, end)};
}

index_range_t keyed_rows_of(const keyed_rows_t *keyed, index_range_t ordinals) {
    return rows_of(&keyed->starts, &keyed->list, ordinals);
}
