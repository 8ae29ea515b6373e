/* Folding: removes differences of case, accents and compatibility forms from a word. */
#pragma once

#include "core/base/bits.h"

/* Appends the folded word, which may be empty. */
void fold_append(buffer_t *out, slice_t word);

/* How many bytes at the start of `text` are ASCII. */
static inline size_t ascii_prefix_size(slice_t text) {
    size_t size = 0;
    while (size + 8 <= text.size && !(load_u64(text.data + size) & 0x8080808080808080)) {
        size += 8;
    }
    while (size < text.size && (uint8_t)text.data[size] < 0x80) {
        size++;
    }
    return size;
}
