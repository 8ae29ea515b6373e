#include "core/search/keyword/leaf.h"

#include "core/search/keyword/phrase.h"
#include "core/search/score/costs.h"

static int compare_rarity(const void *a, const void *b) {
    return COMPARE((*(keyword_word_t *const *)a)->postings.documents,
                   (*(keyword_word_t *const *)b)->postings.documents);
}

/* To find a row's positions, and to read as many as the word has in a row that has many. */
static double effort_of_positions(const postings_t *postings) {
    return 3 + (postings->block_count > 1 ? postings->impacts.counts[0] / 16.0 : 0);
}

static void open_field(keyword_field_t *field, slice_t name, const view_t *view) {
    const file_t *file = segment_file(view->segment);
    if (field->index.lengths.file != file) {
        field->index = text_index_open(file, name);
        if (field->index.documents && field->index.postings.rows != segment_rows(view->segment)) {
            section_damaged(&field->index.lengths, "a field does not have the segment's rows");
            field->index.postings.rows = 0;
        }
        field->lengths = field->index.documents ? text_index_lengths(&field->index) : NULL;
    }
}

void keyword_leaf_open_word(keyword_leaf_t *leaf, size_t index, slice_t word) {
    const keyword_field_t *field = leaf->field;
    dictionary_cursor_t entry;
    bool found = field->lengths && dictionary_find(&field->index.words, word, &entry);
    postings_open(&leaf->words[index].postings, &field->index.postings,
                  found ? entry.payload : (slice_t){0});
}

void keyword_leaf_open_words(keyword_leaf_t *leaf, const view_t *view, size_t count) {
    const term_t *terms = leaf->plan->terms;
    open_field(leaf->field, terms[leaf->clause->totals].field, view);
    for (size_t i = 0; i < count; i++) {
        keyword_leaf_open_word(leaf, i, terms[leaf->clause->words[i]].word);
    }
    sort_array(leaf->by_rarity, count, sizeof *leaf->by_rarity, compare_rarity);
}

/* A phrase occurs no more often than any of its words, so each word's impacts bound it. */
static bool open_leaf(scorer_t *scorer, const span_t *span, double *cost) {
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    const clause_t *clause = leaf->clause;
    keyword_leaf_open_words(leaf, &span->view, clause->words_count);
    double impact = 1;
    double positions_effort = 0;
    for (size_t i = 0; i < clause->words_count; i++) {
        const postings_t *postings = &leaf->words[i].postings;
        double own = impacts_bound(&postings->impacts, keyword_norm(clause));
        impact = MINIMUM(impact, own);
        positions_effort += effort_of_positions(postings);
    }
    const postings_t *rarest = &leaf->by_rarity[0]->postings;
    scorer->most = clause->weight * impact;
    scorer->matches = rarest->documents;
    scorer->bound_effort = (double)clause->words_count;
    scorer->score_effort = scorer->is_approximate ? positions_effort : 1;
    scorer->bitmap = scorer->is_approximate ? NULL : rarest->bitmap.words;
    leaf->unit = 0;
    *cost += COST_OF_LOOKUP * (double)clause->words_count + COST_OF_OPENING * scorer->matches;
    return true;
}

static uint32_t next_row(scorer_t *scorer, uint32_t row) {
    postings_t *rarest = &((keyword_leaf_t *)scorer)->by_rarity[0]->postings;
    return rarest->bitmap.words ? row : postings_seek(rarest, row);
}

/* A phrase in one row. Most rows fail at an early word, so the later ones' positions wait. */
typedef struct {
    keyword_word_t *words;
    size_t index;  /* of the row's ordinals */
    size_t opened; /* how many words, from the first, have their positions */
} phrase_row_t;

static bool advance(void *phrase, size_t word) {
    phrase_row_t *row = phrase;
    keyword_word_t *own = &row->words[word];
    if (word == row->opened) {
        own->positions = postings_positions_of(&own->postings, own->ordinals[row->index]);
        row->opened++;
    }
    return positions_next(&own->positions);
}

static int64_t position(const void *phrase, size_t word) {
    return ((const phrase_row_t *)phrase)->words[word].positions.position;
}

static int64_t repeat_position(const void *phrase, size_t word) {
    const keyword_word_t *repeats = ((const phrase_row_t *)phrase)->words[word].repeats;
    return repeats ? (int64_t)repeats->positions.position : -1;
}

/* How often a phrase occurs in the row whose ordinals are at `index`. */
static uint32_t count_phrase(keyword_leaf_t *leaf, size_t index) {
    phrase_row_t row = {leaf->words, index, 0};
    phrase_reader_t reader = {advance, position, repeat_position};
    uint32_t occurrences = 0;
    while (phrase_next(reader, &row, leaf->clause->words_count, leaf->clause->slop)) {
        occurrences++;
    }
    return occurrences;
}

/* Sets bit i if rows[i] has all of the leaf's words. */
static uint64_t locate_words(keyword_leaf_t *leaf, const uint32_t *rows, size_t count) {
    uint64_t found = UINT64_MAX;
    for (size_t rarity = 0; rarity < leaf->clause->words_count && found; rarity++) {
        keyword_word_t *word = leaf->by_rarity[rarity];
        postings_locate(&word->postings, rows, count, word->ordinals);
        uint64_t present = 0;
        for (size_t i = count; i--;) {
            present = 2 * present + (word->ordinals[i] != ORDINAL_NONE);
        }
        found &= present;
    }
    return found;
}

void keyword_leaf_match(keyword_leaf_t *leaf, const uint32_t *rows, size_t count,
                        leaf_matches_t *out) {
    uint64_t found = locate_words(leaf, rows, count);
    size_t kept = 0;
    if (leaf->clause->words_count == 1) {
        for (; found; found &= found - 1, kept++) {
            out->indexes[kept] = (uint8_t)__builtin_ctzll(found);
            out->counts[kept] = leaf->words->ordinals[__builtin_ctzll(found)];
        }
        postings_counts_of(&leaf->words->postings, out->counts, kept, out->counts);
    }
    for (; found; found &= found - 1) {
        out->indexes[kept] = (uint8_t)__builtin_ctzll(found);
        out->counts[kept] = count_phrase(leaf, out->indexes[kept]);
        kept += out->counts[kept] != 0;
    }
    out->count = kept;
}

/* In separate loops: the first waits for many lengths at once, and the second is vectorised. */
static uint64_t score(scorer_t *scorer, const uint32_t *rows, size_t count, double *sums) {
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    const clause_t clause = *leaf->clause;
    leaf_matches_t matches;
    keyword_leaf_match(leaf, rows, count, &matches);
    double values[SCORE_BATCH];
    for (size_t i = 0; i < matches.count; i++) {
        values[i] = keyword_leaf_length(leaf, rows[matches.indexes[i]]);
    }
    for (size_t i = 0; i < matches.count; i++) {
        values[i] = keyword_contribution(&clause, matches.counts[i], values[i]);
    }
    uint64_t found = 0;
    for (size_t i = 0; i < matches.count; i++) {
        sums[matches.indexes[i]] += values[i];
        found |= (uint64_t)1 << matches.indexes[i];
    }
    return found;
}

static value_t explain(scorer_t *scorer, uint32_t row, arena_t *arena) {
    keyword_leaf_t *leaf = (keyword_leaf_t *)scorer;
    leaf_matches_t matches;
    keyword_leaf_match(leaf, &row, 1, &matches);
    return keyword_leaf_explain_count(leaf, row, matches.count ? matches.counts[0] : 0, arena);
}

uint64_t keyword_leaf_bytes_read(const scorer_t *scorer) {
    const keyword_leaf_t *leaf = (const keyword_leaf_t *)scorer;
    uint64_t bytes = 0;
    for (size_t i = 0; i < leaf->clause->words_count; i++) {
        bytes += leaf->words[i].postings.bytes_read;
    }
    return bytes;
}

static const scorer_kind_t KEYWORD_LEAF = {
    .open = open_leaf,
    .next_row = next_row,
    .list_bounds = keyword_leaf_list_bounds,
    .probe_bounds = keyword_leaf_probe_bounds,
    .add_bounds = keyword_leaf_add_bounds,
    .score = score,
    .explain = explain,
    .bytes_read = keyword_leaf_bytes_read,
};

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

static keyword_leaf_t *word_leaf_new(const clause_t *clause, arena_t *arena) {
    keyword_leaf_t *leaf = arena_array(arena, keyword_leaf_t, 1);
    leaf->scorer = (scorer_t){.kind = &KEYWORD_LEAF, .is_approximate = clause->words_count > 1};
    return leaf;
}

static keyword_leaf_t *leaf_new(const keyword_plan_t *plan, const clause_t *clause,
                                keyword_field_t *field, arena_t *arena) {
    keyword_leaf_t *leaf =
        clause->prefix ? prefix_leaf_new(clause, arena) : word_leaf_new(clause, arena);
    leaf->plan = plan;
    leaf->clause = clause;
    leaf->field = field;
    leaf->words = arena_array(arena, keyword_word_t, clause->words_count);
    leaf->by_rarity = arena_array(arena, keyword_word_t *, clause->words_count);
    for (size_t i = 0; i < clause->words_count; i++) {
        leaf->by_rarity[i] = &leaf->words[i];
    }
    return leaf;
}

score_tree_t keyword_plan_tree(const keyword_plan_t *plan, arena_t *arena) {
    score_node_t *nodes = arena_array(arena, score_node_t, plan->clauses_count);
    keyword_field_t **fields = arena_array(arena, keyword_field_t *, plan->terms_count);
    const keyword_word_t **latest = arena_array(arena, const keyword_word_t *, plan->terms_count);
    for (size_t i = 0; i < plan->clauses_count; i++) {
        const clause_t *clause = &plan->clauses[i];
        nodes[i] =
            (score_node_t){.occur = (occur_t)clause->occur, .descendants = clause->descendants};
        if (!clause->words_count) {
            nodes[i].optional = clause->optional;
            nodes[i].takes_best = clause->takes_best;
            continue;
        }
        keyword_field_t **field = &fields[clause->totals];
        *field = *field ? *field : arena_array(arena, keyword_field_t, 1);
        keyword_leaf_t *leaf = leaf_new(plan, clause, *field, arena);
        link_repeats(leaf, latest);
        nodes[i].scorer = &leaf->scorer;
    }
    return score_tree_init(nodes, plan->clauses_count, arena);
}
