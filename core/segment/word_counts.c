/* Analysis alone cannot be trusted, since another Unicode library may have written the segment.
 * But a row's length and extras add up to the sum of its counts in the postings. So if each word
 * that we find has the same count there, and those counts make that sum, the row has no other. */
#include "core/segment/word_counts.h"

#include "core/base/bits.h"
#include "core/base/pack.h"
#include "core/segment/postings/corpus.h"

void word_counts_by_walking(const word_counts_query_t *query, word_counts_t *counts) {
    uint64_t *wanted = zalloc_array(bitset_words(query->index->postings.rows), sizeof *wanted);
    for (size_t i = 0; i < query->count && query->rows[i] < query->index->postings.rows; i++) {
        bitset_set(wanted, query->rows[i]);
    }
    dictionary_cursor_t word = dictionary_at(&query->index->words, 0);
    for (; !dictionary_done(&word); dictionary_next(&word)) {
        postings_t postings;
        text_index_postings(query->index, &word, &postings);
        uint64_t documents = 0;
        for (uint32_t row = postings.row; row != ROW_NONE; row = postings_next(&postings)) {
            documents += bitset_test(wanted, row);
        }
        if (documents) {
            list_push(counts, (word_count_t){word.ordinal, documents});
        }
    }
    free(wanted);
}

typedef struct {
    uint32_t word; /* its number in the corpus */
    uint32_t row;
} row_word_t;

typedef struct {
    const word_counts_query_t *query;
    packed_t extras;
    document_reader_t *reader;
    arena_t arena;
    corpus_t corpus;
    LIST(row_word_t) occurrences;
} analysis_t;

/* Notes each word of a row. False unless there are as many as were indexed. */
static bool analyse_row(analysis_t *analysis, uint32_t row) {
    const word_counts_query_t *query = analysis->query;
    uint32_t length = text_index_length(query->index, row);
    if (length == 0) {
        return true;
    }
    arena_reset(&analysis->arena);
    value_t stored;
    failure_t ignored;
    slice_t bytes = segment_stored(query->segment, row, analysis->reader);
    if (pack_parse(&stored, bytes, &analysis->arena, &ignored) || stored.kind != VALUE_OBJECT) {
        return false;
    }
    const slice_t *texts;
    size_t text_count = document_texts(&stored, query->field->name, &texts, &analysis->arena);
    corpus_t *corpus = &analysis->corpus;
    corpus->entries.count = 0;
    uint32_t words = 0;
    for (size_t i = 0; i < text_count; i++) {
        corpus_start(corpus, texts[i]);
        corpus_read(corpus, SIZE_MAX);
        words += corpus->words;
    }
    for (size_t i = 0; i < corpus->entries.count; i++) {
        list_push(&analysis->occurrences, (row_word_t){entry_term(corpus->entries.items[i]), row});
    }
    return words == length &&
           corpus->entries.count - words == text_extras_of(&analysis->extras, row);
}

static int compare_occurrences(const void *left, const void *right) {
    const row_word_t *a = left;
    const row_word_t *b = right;
    return a->word != b->word ? COMPARE(a->word, b->word) : COMPARE(a->row, b->row);
}

static int compare_ordinals(const void *a, const void *b) {
    return COMPARE(((const word_count_t *)a)->ordinal, ((const word_count_t *)b)->ordinal);
}

uint64_t word_counts_get(const word_counts_t *counts, uint64_t ordinal) {
    const word_count_t *found =
        counts->count ? bsearch(&(word_count_t){.ordinal = ordinal}, counts->items, counts->count,
                                sizeof *counts->items, compare_ordinals)
                      : NULL;
    return found ? found->documents : 0;
}

/* Checks the sorted occurrences of one word against its postings, and moves `next` past them. */
static bool prove_word(const analysis_t *analysis, size_t *next, word_counts_t *counts) {
    const text_index_t *index = analysis->query->index;
    const row_word_t *occurrences = analysis->occurrences.items;
    size_t end = analysis->occurrences.count;
    uint32_t number = occurrences[*next].word;
    dictionary_cursor_t word;
    if (!dictionary_find(&index->words, intern_key(&analysis->corpus.terms, number), &word)) {
        return false;
    }
    postings_t postings;
    text_index_postings(index, &word, &postings);
    word_count_t found = {.ordinal = word.ordinal};
    for (; *next < end && occurrences[*next].word == number; found.documents++) {
        const row_word_t *first = &occurrences[*next];
        uint32_t count = 0;
        for (; *next < end && compare_occurrences(&occurrences[*next], first) == 0; ++*next) {
            count++;
        }
        if (postings_seek(&postings, first->row) != first->row ||
            postings_count(&postings) != count) {
            return false;
        }
    }
    list_push(counts, found);
    return true;
}

bool word_counts_by_analysis(const word_counts_query_t *query, word_counts_t *counts) {
    analysis_t analysis = {.query = query,
                           .extras =
                               text_extras_open(segment_file(query->segment), query->field->name),
                           .reader = document_reader_new(),
                           .corpus = {.has_written_forms = analyzer_stems(query->field->analyzer),
                                      .has_names = query->has_names}};
    failure_t ignored;
    bool proven =
        analyzer_new(&analysis.corpus.analyzer, query->field->analyzer, &ignored) == STATUS_OK;
    for (size_t i = 0; proven && i < query->count; i++) {
        proven = analyse_row(&analysis, query->rows[i]);
    }
    sort_array(analysis.occurrences.items, analysis.occurrences.count, sizeof(row_word_t),
               compare_occurrences);
    for (size_t next = 0; proven && next < analysis.occurrences.count;) {
        proven = prove_word(&analysis, &next, counts);
    }
    counts->count = proven ? counts->count : 0;
    sort_array(counts->items, counts->count, sizeof *counts->items, compare_ordinals);

    free(analysis.occurrences.items);
    corpus_free(&analysis.corpus);
    arena_free(&analysis.arena);
    document_reader_destroy(&analysis.reader);
    analyzer_destroy(&analysis.corpus.analyzer);
    return proven;
}

/* Rough costs, in postings walked. They choose the method, and never change the result. */
enum { OPEN_WORD_COST = 20, FETCH_ROW_COST = 10000, PROVE_OCCURRENCE_COST = 200 };

static bool analysis_is_cheaper(const word_counts_query_t *query) {
    uint64_t cost = 0;
    for (size_t i = 0; i < query->count; i++) {
        uint64_t length = text_index_length(query->index, query->rows[i]);
        cost += length ? FETCH_ROW_COST + length * PROVE_OCCURRENCE_COST : 0;
    }
    return cost < query->index->total_length + query->index->words.count * OPEN_WORD_COST;
}

void word_counts_find(const word_counts_query_t *query, word_counts_t *counts) {
    if (!analysis_is_cheaper(query) || !word_counts_by_analysis(query, counts)) {
        word_counts_by_walking(query, counts);
    }
}
