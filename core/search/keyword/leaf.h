/* The leaves of a plan, as cursors over one segment at a time. */
#pragma once

#include "core/search/keyword/plan.h"
#include "core/segment/postings/text_index.h"

typedef struct keyword_word {
    postings_t postings;
    uint32_t bounded_block;             /* where keyword_leaf_bound last started */
    const struct keyword_word *repeats; /* the same word, earlier in the phrase; or NULL */
    positions_t positions;
} keyword_word_t;

typedef struct {
    const clause_t *clause;
    size_t index; /* of the clause */
    keyword_word_t *words;
    keyword_word_t *lead; /* the rarest word, whose row is the leaf's row */
    const uint8_t *lengths;
    unsigned length_width;
} keyword_leaf_t;

typedef struct {
    text_index_t index;
    const uint8_t *lengths;
} keyword_field_t;

typedef struct {
    const keyword_plan_t *plan;
    keyword_leaf_t *items; /* in the order of the clauses */
    size_t count;
    keyword_field_t *fields; /* indexed by a clause's `totals` */
    double *contributions;   /* for keyword_plan_score */
} keyword_leaves_t;

/* The plan has passed keyword_plan_check. */
keyword_leaves_t keyword_leaves_new(const keyword_plan_t *plan, arena_t *arena);
/* Puts every leaf at the start of a segment. */
void keyword_leaves_open(keyword_leaves_t *leaves, const file_t *file);
/* The bytes of postings and positions that were read since the last call. */
uint64_t keyword_leaves_take_bytes_read(keyword_leaves_t *leaves);

/* The leaf's current row: it has no more matches before this one. */
static inline uint32_t keyword_leaf_row(const keyword_leaf_t *leaf) {
    return leaf->lead->postings.row;
}

static inline uint32_t keyword_leaf_length(const keyword_leaf_t *leaf, uint32_t row) {
    return bitpack_get(leaf->lengths, row, leaf->length_width);
}

/* Seeks a phrase's other words to the lead's row, and returns the least of their counts there,
 * which bounds the phrase's count. If a word lacks the row, advances the lead and returns 0. */
uint32_t keyword_phrase_align(keyword_leaf_t *leaf);
/* How often an aligned phrase occurs in its row. */
uint32_t keyword_phrase_count(keyword_leaf_t *leaf);

/* Moves to `row`, which must follow the last row asked for, and returns the leaf's count there. */
static inline uint32_t keyword_leaf_count(keyword_leaf_t *leaf, uint32_t row) {
    postings_t *lead = &leaf->lead->postings;
    if (postings_seek(lead, row) != row) {
        return 0;
    }
    if (leaf->clause->words_count > 1) {
        return keyword_phrase_align(leaf) ? keyword_phrase_count(leaf) : 0;
    }
    return postings_count(lead);
}

/* KEYWORD_NO_MATCH for a count of 0. */
static inline double keyword_leaf_contribution(const keyword_leaf_t *leaf, uint32_t row,
                                               uint32_t count) {
    return count ? keyword_contribution(leaf->clause, count, keyword_leaf_length(leaf, row))
                 : KEYWORD_NO_MATCH;
}

/* Moves as keyword_leaf_count does, and returns the contribution. */
static inline double keyword_leaf_score(keyword_leaf_t *leaf, uint32_t row) {
    return keyword_leaf_contribution(leaf, row, keyword_leaf_count(leaf, row));
}

/* The next two functions read only skip data, and `start` must not fall between calls. */

/* The end of the lead's first block that has a row at or after `start`; ROW_NONE if none has. */
uint32_t keyword_leaf_block_end(keyword_leaf_t *leaf, uint32_t start);
/* An upper bound, up to a few roundings, on the leaf's contribution in rows [start, end). */
double keyword_leaf_bound(keyword_leaf_t *leaf, uint32_t start, uint32_t end);
