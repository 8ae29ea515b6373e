/* The bounds of a word or a phrase. Each posting has a code of four bits (see impacts.h), and a
 * table of 16 bytes turns codes into bounds, so no count or length is read. A phrase's bound is the
 * least of those that its words' codes give. */
#include "core/kernels/dispatch.h"
#include "core/search/keyword/leaf.h"

enum { CHUNK_ROWS = 256, CHUNK_BLOCKS = 32 }; /* how many are handled at once, on the stack */

static const uint8_t *bounds_table(keyword_leaf_t *leaf, const window_t *window) {
    if (leaf->unit != window->unit) {
        leaf->unit = window->unit;
        double impacts[IMPACT_CODES];
        impact_code_bounds(leaf->field->index.norm, keyword_norm(leaf->clause), impacts);
        for (size_t code = 0; code < IMPACT_CODES; code++) {
            double score = leaf->clause->weight * impacts[code];
            leaf->bounds[code] = window_bound(window, MINIMUM(score, leaf->scorer.most));
        }
    }
    return leaf->bounds;
}

/* Gives the bounds of `count` whole blocks. */
static void translate_blocks(postings_t *postings, uint32_t first, size_t count,
                             const uint8_t *table, uint8_t *bounds) {
    postings->bytes_read += count * (NIBBLE_GROUP / 2);
    kernels_current()->translate(postings->codes + (size_t)first * (NIBBLE_GROUP / 2), count, table,
                                 bounds);
}

/* Probing. */

/* The list must have a row, so that it has a code to read in place of a missing one. */
static void probe_word(postings_t *postings, const uint8_t *table, const uint32_t *rows,
                       size_t count, uint8_t *bounds) {
    const uint8_t *codes = postings->codes;
    for (size_t first = 0; first < count; first += CHUNK_ROWS) {
        size_t size = MINIMUM(count - first, (size_t)CHUNK_ROWS);
        uint32_t ordinals[CHUNK_ROWS];
        postings_locate(postings, rows + first, size, ordinals);
        for (size_t i = 0; i < size; i++) {
            uint32_t present = -(uint32_t)(ordinals[i] != ORDINAL_NONE);
            bounds[first + i] = (uint8_t)(table[nibble_at(codes, ordinals[i] & present)] & present);
        }
    }
}

/* Lowers each row's bound to those of a phrase's words from `word` on, in order of rarity. Keeps
 * the rows that still reach `least`, and returns how many they are. */
static size_t narrow_by_words(keyword_leaf_t *leaf, size_t word, uint8_t least, uint32_t *rows,
                              uint8_t *bounds, size_t count) {
    for (; word < leaf->clause->words_count && count; word++) {
        size_t kept = 0;
        for (size_t first = 0; first < count; first += CHUNK_ROWS) {
            size_t size = MINIMUM(count - first, (size_t)CHUNK_ROWS);
            uint8_t own[CHUNK_ROWS];
            probe_word(&leaf->by_rarity[word]->postings, leaf->bounds, rows + first, size, own);
            for (size_t i = 0; i < size; i++) {
                uint8_t bound = MINIMUM(bounds[first + i], own[i]);
                rows[kept] = rows[first + i];
                bounds[kept] = bound;
                kept += bound >= least;
            }
        }
        count = kept;
    }
    return count;
}

static void probe_phrase(keyword_leaf_t *leaf, const uint32_t *rows, size_t count,
                         uint8_t *bounds) {
    for (size_t first = 0; first < count; first += CHUNK_ROWS) {
        size_t size = MINIMUM(count - first, (size_t)CHUNK_ROWS);
        uint32_t found_rows[CHUNK_ROWS + 1];
        uint8_t found_bounds[CHUNK_ROWS + 1];
        memcpy(found_rows, rows + first, size * sizeof *rows);
        memset(found_bounds, UINT8_MAX, sizeof found_bounds);
        size_t found = narrow_by_words(leaf, 0, 1, found_rows, found_bounds, size);
        found_rows[found] = ROW_NONE;
        for (size_t i = first, next = 0; i < first + size; i++) {
            bool is_found = found_rows[next] == rows[i];
            bounds[i] = is_found ? found_bounds[next] : 0;
            next += is_found;
        }
    }
}

void keyword_leaf_probe_bounds(scorer_t *scorer, const window_t *window, const uint32_t *rows,
                               size_t count, uint8_t *bounds) {
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    const uint8_t *table = bounds_table(leaf, window);
    if (!scorer->matches) {
        memset(bounds, 0, count);
    } else if (scorer->is_approximate) {
        probe_phrase(leaf, rows, count, bounds);
    } else {
        probe_word(&leaf->words->postings, table, rows, count, bounds);
    }
}

/* Listing. */

/* Appends those of a block's postings that lie in the window, and whose bit in `wanted` is set. */
static void list_block(postings_t *postings, uint32_t block, const window_t *window,
                       const uint8_t *bounds, const uint64_t wanted[2], bounded_rows_t *out) {
    if (postings->block != block) {
        postings_load_block(postings, block);
    }
    const uint32_t *rows = postings->rows;
    uint32_t first = rows[0] < window->first_row ? postings_rank(postings, window->first_row) : 0;
    uint32_t end = rows[POSTINGS_BLOCK - 1] < window->end_row
                       ? POSTINGS_BLOCK
                       : postings_rank(postings, window->end_row);
    if (out->count && rows[first] <= out->rows[out->count - 1]) {
        section_damaged(&postings->file->lists, "a word's blocks are out of order");
        return;
    }
    bounded_rows_reserve(out, POSTINGS_BLOCK);
    if ((wanted[0] & wanted[1]) == UINT64_MAX) {
        memcpy(out->rows + out->count, rows + first, (end - first) * sizeof *rows);
        memcpy(out->bounds + out->count, bounds + first, end - first);
        out->count += end - first;
        return;
    }
    bounded_rows_t list = *out;
    for (uint32_t half = 0; half < 2; half++) {
        for (uint64_t left = wanted[half]; left; left &= left - 1) {
            uint32_t at = 64 * half + (uint32_t)__builtin_ctzll(left);
            list.rows[list.count] = rows[at];
            list.bounds[list.count] = bounds[at];
            list.count += at - first < end - first;
        }
    }
    out->count = list.count;
}

/* A block's rows are unpacked only if one of its codes is high enough. */
static void list_word(postings_t *postings, const uint8_t *table, const window_t *window,
                      uint8_t least, bounded_rows_t *out) {
    uint32_t block = postings_find_block(postings, window->first_row);
    uint32_t end = postings_find_block(postings, window->end_row - 1) + 1;
    for (; block < MINIMUM(end, postings->block_count); block += CHUNK_BLOCKS) {
        uint32_t count = MINIMUM(end - block, (uint32_t)CHUNK_BLOCKS);
        uint8_t bounds[CHUNK_BLOCKS][POSTINGS_BLOCK];
        uint64_t wanted[CHUNK_BLOCKS][2];
        translate_blocks(postings, block, count, table, bounds[0]);
        memset(wanted, 0xff, count * sizeof *wanted);
        if (least > table[0]) {
            kernels_current()->reaching(bounds[0], 2 * (size_t)count, least, wanted[0], wanted[0]);
        }
        for (uint32_t i = 0; i < count; i++) {
            if (wanted[i][0] | wanted[i][1]) {
                list_block(postings, block + i, window, bounds[i], wanted[i], out);
            }
        }
    }
}

/* Lists the rows that are in the bitmaps of all of a phrase's words, with no bounds yet. */
static void list_common_rows(keyword_leaf_t *leaf, const window_t *window, bounded_rows_t *out) {
    const kernels_t *kernels = kernels_current();
    uint32_t base = window_base(window);
    size_t words = window_words(window);
    uint64_t bits[WINDOW_WORDS];
    window_admit(window, NULL, bits);
    for (size_t word = 0; word < leaf->clause->words_count; word++) {
        const uint8_t *bitmap = leaf->words[word].postings.bitmap.words + base / 8;
        for (size_t i = 0; i < words; i++) {
            bits[i] &= load_u64(bitmap + i * sizeof *bits);
        }
    }
    bounded_rows_reserve(out, kernels->count_bits(bits, words));
    out->count = kernels->list_bits(bits, words, base, out->rows);
    memset(out->bounds, UINT8_MAX, out->count);
}

void keyword_leaf_list_bounds(scorer_t *scorer, const window_t *window, uint8_t least,
                              bounded_rows_t *out) {
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    const uint8_t *table = bounds_table(leaf, window);
    postings_t *rarest = &leaf->by_rarity[0]->postings;
    bool all_are_common = scorer->is_approximate && rarest->bitmap.words;
    out->count = 0;
    if (all_are_common) {
        list_common_rows(leaf, window, out);
    } else {
        list_word(rarest, table, window, least, out);
    }
    out->count =
        narrow_by_words(leaf, all_are_common ? 0 : 1, least, out->rows, out->bounds, out->count);
}

/* Adding. */

void keyword_leaf_add_bounds(scorer_t *scorer, const window_t *window, uint8_t *sums) {
    enum { CHUNK_WORDS = CHUNK_BLOCKS * POSTINGS_BLOCK / 64 };
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    const uint8_t *table = bounds_table(leaf, window);
    postings_t *postings = &leaf->words->postings;
    const ranked_bits_t *bitmap = &postings->bitmap;
    size_t all_words = bitset_words(postings->file->rows);
    size_t word = window_base(window) / 64;
    uint8_t bounds[(CHUNK_BLOCKS + 1) * POSTINGS_BLOCK + BITS_PADDING];
    for (size_t end = word + window_words(window); word < end;) {
        size_t next = MINIMUM(word + CHUNK_WORDS, end);
        /* The ordinals of the chunk's postings. Crafted ranks must not lead outside the codes. */
        uint32_t first = MINIMUM(load_u32(bitmap->ranks + 4 * word), bitmap->count);
        uint32_t after = next < all_words ? load_u32(bitmap->ranks + 4 * next) : bitmap->count;
        size_t count = MINIMUM(after - first, MINIMUM(bitmap->count - first, 64U * CHUNK_WORDS));
        size_t skipped = first % POSTINGS_BLOCK;
        translate_blocks(postings, first / POSTINGS_BLOCK,
                         divide_up(skipped + count, POSTINGS_BLOCK), table, bounds);
        kernels_current()->spread(bitmap->words + 8 * word, next - word, bounds + skipped, sums);
        postings->bytes_read += 8 * (next - word);
        sums += 64 * (next - word);
        word = next;
    }
}
