#include "core/search/keyword/leaf.h"

#include "core/search/keyword/phrase.h"

/* A range of more blocks takes the whole list's bound, which is about as tight and costs one
 * read. */
enum { BOUNDED_BLOCKS = 6 };

/* Links each repeated word to its previous use. `latest` is by term, and all NULL between calls. */
static void link_repeats(keyword_leaf_t *leaf, const keyword_word_t **latest) {
    const clause_t *clause = leaf->clause;
    for (size_t i = 0; i < clause->words_count; i++) {
        leaf->words[i].repeats = latest[clause->words[i]];
        latest[clause->words[i]] = &leaf->words[i];
    }
    for (size_t i = 0; i < clause->words_count; i++) {
        latest[clause->words[i]] = NULL;
    }
}

keyword_leaves_t keyword_leaves_new(const keyword_plan_t *plan, arena_t *arena) {
    keyword_leaves_t leaves = {
        .plan = plan,
        .items = arena_array(arena, keyword_leaf_t, plan->clauses_count),
        .fields = arena_array(arena, keyword_field_t, plan->terms_count),
        .contributions = arena_array(arena, double, plan->clauses_count),
    };
    const keyword_word_t **latest = arena_array(arena, const keyword_word_t *, plan->terms_count);
    for (size_t i = 0; i < plan->clauses_count; i++) {
        const clause_t *clause = &plan->clauses[i];
        if (clause->words_count) {
            keyword_leaf_t *leaf = &leaves.items[leaves.count++];
            *leaf = (keyword_leaf_t){.clause = clause, .index = i};
            leaf->words = arena_array(arena, keyword_word_t, clause->words_count);
            link_repeats(leaf, latest);
        }
    }
    return leaves;
}

static void open_leaf(keyword_leaf_t *leaf, const text_index_t *index, const term_t *terms) {
    leaf->lead = leaf->words;
    for (size_t i = 0; i < leaf->clause->words_count; i++) {
        keyword_word_t *word = &leaf->words[i];
        dictionary_cursor_t entry;
        bool found = leaf->lengths &&
                     dictionary_find(&index->words, terms[leaf->clause->words[i]].word, &entry);
        postings_open(&word->postings, &index->postings, found ? entry.payload : (slice_t){0});
        word->bounded_block = 0;
        if (word->postings.documents < leaf->lead->postings.documents) {
            leaf->lead = word;
        }
    }
}

void keyword_leaves_open(keyword_leaves_t *leaves, const file_t *file) {
    const term_t *terms = leaves->plan->terms;
    for (keyword_leaf_t *leaf = leaves->items; leaf < leaves->items + leaves->count; leaf++) {
        keyword_field_t *field = &leaves->fields[leaf->clause->totals];
        if (field->index.lengths.file != file) {
            field->index = text_index_open(file, terms[leaf->clause->totals].field);
            field->lengths = text_index_lengths(&field->index);
        }
        leaf->lengths = field->lengths;
        leaf->length_width = field->index.length_width;
        open_leaf(leaf, &field->index, terms);
    }
}

uint64_t keyword_leaves_take_bytes_read(keyword_leaves_t *leaves) {
    uint64_t bytes = 0;
    for (keyword_leaf_t *leaf = leaves->items; leaf < leaves->items + leaves->count; leaf++) {
        for (size_t i = 0; i < leaf->clause->words_count; i++) {
            bytes += leaf->words[i].postings.bytes_read;
            leaf->words[i].postings.bytes_read = 0;
        }
    }
    return bytes;
}

uint32_t keyword_phrase_align(keyword_leaf_t *leaf) {
    uint32_t row = keyword_leaf_row(leaf);
    uint32_t least = UINT32_MAX;
    for (size_t i = 0; i < leaf->clause->words_count; i++) {
        postings_t *postings = &leaf->words[i].postings;
        if (postings_seek(postings, row) != row) {
            postings_seek(&leaf->lead->postings, postings->row);
            return 0;
        }
        least = MINIMUM(least, postings_count(postings));
    }
    return least;
}

static bool advance(void *words, size_t word) {
    return positions_next(&((keyword_word_t *)words)[word].positions);
}

static int64_t position(const void *words, size_t word) {
    return ((const keyword_word_t *)words)[word].positions.position;
}

static int64_t repeat_position(const void *words, size_t word) {
    const keyword_word_t *repeats = ((const keyword_word_t *)words)[word].repeats;
    return repeats ? position(repeats, 0) : -1;
}

uint32_t keyword_phrase_count(keyword_leaf_t *leaf) {
    size_t count = leaf->clause->words_count;
    for (size_t i = 0; i < count; i++) {
        leaf->words[i].positions = postings_positions(&leaf->words[i].postings);
    }
    uint32_t occurrences = 0;
    phrase_reader_t reader = {advance, position, repeat_position};
    while (phrase_next(reader, leaf->words, count, leaf->clause->slop)) {
        occurrences++;
    }
    return occurrences;
}

static uint32_t block_reaching(keyword_word_t *word, uint32_t start) {
    const postings_t *postings = &word->postings;
    uint32_t block = MAXIMUM(word->bounded_block, postings->block);
    return word->bounded_block = postings_find_block(postings, block, start);
}

uint32_t keyword_leaf_block_end(keyword_leaf_t *leaf, uint32_t start) {
    const postings_t *postings = &leaf->lead->postings;
    uint32_t block = block_reaching(leaf->lead, start);
    return block < postings->block_count ? postings->last_rows[block] + 1 : ROW_NONE;
}

static double impacts_bound(const clause_t *clause, const impacts_t *impacts) {
    if (impacts->counts[0] == IMPACT_UNBOUNDED) {
        return clause->weight;
    }
    double bound = 0;
    for (size_t i = 0; i < IMPACT_COUNT && impacts->counts[i]; i++) {
        double score = keyword_contribution(clause, impacts->counts[i], impacts->lengths[i]);
        bound = MAXIMUM(bound, score);
    }
    return bound;
}

static double word_bound(const clause_t *clause, keyword_word_t *word, uint32_t start,
                         uint32_t end) {
    const postings_t *postings = &word->postings;
    if (postings->row >= end) {
        return 0;
    }
    uint32_t block = block_reaching(word, start);
    if (!postings->block_count || (block + BOUNDED_BLOCKS < postings->block_count &&
                                   postings->last_rows[block + BOUNDED_BLOCKS - 1] < end - 1)) {
        return impacts_bound(clause, postings->impacts);
    }
    double bound = 0;
    for (; block < postings->block_count; block++) {
        double score = impacts_bound(clause, &postings->skips[block].impacts);
        bound = MAXIMUM(bound, score);
        if (postings->last_rows[block] >= end - 1) {
            break;
        }
    }
    return bound;
}

/* A phrase occurs no more often than any of its words, so each word's impacts bound it. */
double keyword_leaf_bound(keyword_leaf_t *leaf, uint32_t start, uint32_t end) {
    double bound = leaf->clause->weight;
    for (size_t i = 0; i < leaf->clause->words_count; i++) {
        double score = word_bound(leaf->clause, &leaf->words[i], start, end);
        bound = MINIMUM(bound, score);
    }
    return bound;
}
