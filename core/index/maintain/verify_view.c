/* The readers already refuse a bad offset, so verifying is mostly reading everything. Beyond that,
 * it checks the sort orders and the totals that readers take on trust. */
#include "core/base/bits.h"
#include "core/index/maintain/verify.h"
#include "core/segment/columns/column.h"
#include "core/segment/postings/text_index.h"
#include "core/segment/titles/titles.h"
#include "core/segment/vectors/graph.h"
#include "core/segment/vectors/vectors.h"
#include "core/segment/word_counts.h"
#include <unistr.h>

static void expect(bool holds, const section_t *section, const char *why) {
    if (!holds) {
        section_damaged(section, why);
    }
}

static void walk_documents(const segment_t *segment, bool with_vectors) {
    section_t ids = blobs_open(segment_file(segment), ID_KINDS).bytes;
    document_reader_t *reader = document_reader_new();
    arena_t arena = {0};
    for (uint32_t row = 0; row < segment_rows(segment); row++) {
        value_t document;
        failure_t failure;
        expect(row == 0 ||
                   slice_compare(segment_id(segment, row - 1), segment_id(segment, row)) < 0,
               &ids, "the ids are out of order");
        if (segment_document(segment, row, with_vectors, reader, &document, &arena, &failure)) {
            section_damaged(&ids, "the document of one of them cannot be read");
            break;
        }
        arena_reset(&arena);
    }
    arena_free(&arena);
    document_reader_destroy(&reader);
}

static void walk_dictionary(const dictionary_t *dictionary) {
    buffer_t words[2] = {0};
    for (dictionary_cursor_t at = dictionary_at(dictionary, 0); !dictionary_done(&at);
         dictionary_next(&at)) {
        slice_t word = dictionary_word(&at, &words[at.ordinal % 2]);
        dictionary_cursor_t found;
        expect(at.ordinal == 0 || slice_compare(buffer_slice(&words[1 - at.ordinal % 2]), word) < 0,
               &dictionary->section, "the words are out of order");
        expect(dictionary_find(dictionary, word, &found) && found.ordinal == at.ordinal,
               &dictionary->section, "a word cannot be looked up");
    }
    buffer_free(&words[0]);
    buffer_free(&words[1]);
}

static bool is_bounded(const impacts_t *impacts, uint32_t count, uint32_t length) {
    for (size_t i = 0; i < IMPACT_COUNT; i++) {
        if ((impacts->counts[i] >= count || impacts->counts[i] == IMPACT_UNBOUNDED) &&
            impacts->lengths[i] <= length) {
            return true;
        }
    }
    return false;
}

typedef struct {
    const field_t *field;
    text_index_t index;
    impact_coder_t coder;
    const uint64_t *live;
    uint32_t *counts; /* the sum of each row's */
    buffer_t word;
} text_walk_t;

static bool ranks_are_right(const postings_t *postings) {
    uint64_t rank = 0;
    for (size_t word = 0; word < bitset_words(postings->file->rows); word++) {
        if (load_u32(postings->bitmap.ranks + sizeof(uint32_t) * word) != rank) {
            return false;
        }
        rank += (uint64_t)__builtin_popcountll(
            load_u64(postings->bitmap.words + sizeof(uint64_t) * word));
    }
    return rank == postings->documents;
}

/* Returns how many dead rows have the word. */
static uint64_t walk_postings(text_walk_t *walk, const dictionary_cursor_t *word) {
    const section_t *lists = &walk->index.postings.lists;
    postings_t postings;
    uint32_t rows = 0;
    uint64_t dead = 0;
    bool has_positions =
        walk->field->positions && !term_is_marked(dictionary_word(word, &walk->word));
    text_index_postings(&walk->index, word, &postings);
    for (uint32_t row = postings.row; row != ROW_NONE; row = postings_next(&postings), rows++) {
        uint32_t count = postings_count(&postings);
        uint32_t length = text_index_length(&walk->index, row);
        walk->counts[row] += count;
        dead += walk->live && !bitset_test(walk->live, row);
        expect(is_bounded(&postings.impacts, count, length) &&
                   nibble_at(postings.codes, rows) >= impact_code(&walk->coder, count, length),
               lists, "a posting is past its bound");
        if (has_positions) {
            positions_t positions = postings_positions(&postings);
            expect(positions.end - positions.index == count, lists, "positions are missing");
        }
    }
    expect(!postings.bitmap.words || ranks_are_right(&postings), lists,
           "a bitmap's ranks are wrong");
    expect(rows && rows == text_index_documents(&walk->index, word), &walk->index.words.section,
           "a word's count of rows is wrong");
    return dead;
}

static void walk_text(const view_t *view, const field_t *field) {
    uint32_t rows = segment_rows(view->segment);
    text_index_t index = text_index_open(segment_file(view->segment), field->name);
    text_walk_t walk = {.field = field,
                        .index = index,
                        .coder = impact_coder(index.norm),
                        .live = view_live(view),
                        .counts = zalloc_array(rows, sizeof(uint32_t))};
    deleted_stats_t dead = deletions_stats(view->deletions, field->name);
    bool dead_counts_match = true;
    walk_dictionary(&walk.index.words);
    for (dictionary_cursor_t word = dictionary_at(&walk.index.words, 0); !dictionary_done(&word);
         dictionary_next(&word)) {
        dead_counts_match &=
            walk_postings(&walk, &word) == deleted_stats_documents(&dead, word.ordinal);
    }
    packed_t extras = text_extras_open(segment_file(view->segment), field->name);
    term_stats_t all = {0};
    term_stats_t gone = {0};
    for (uint32_t row = 0; walk.index.words.count && row < rows; row++) {
        uint32_t length = text_index_length(&walk.index, row);
        expect(walk.counts[row] == length + text_extras_of(&extras, row), &walk.index.words.section,
               "a row's length is not that of its postings");
        all = (term_stats_t){all.documents + (length > 0), all.length + length};
        if (walk.live && !bitset_test(walk.live, row)) {
            gone = (term_stats_t){gone.documents + (length > 0), gone.length + length};
        }
    }
    expect(all.documents == walk.index.documents && all.length == walk.index.total_length,
           &walk.index.words.section, "the totals are not those of the postings");
    if (view->deletions &&
        !(dead_counts_match && gone.documents == dead.documents && gone.length == dead.length)) {
        deletions_damaged(view->deletions, "the statistics are not those of the dead rows");
    }
    free(walk.counts);
    buffer_free(&walk.word);
}

static void walk_column(const segment_t *segment, const field_t *field) {
    column_t column = column_open(segment_file(segment), field);
    uint32_t rows_with_value = 0;
    walk_dictionary(&column.strings);
    for (uint32_t row = 0; row < segment_rows(segment); row++) {
        cells_t cells = column_row(&column, row);
        rows_with_value += cells.first < cells.end;
        uint64_t previous = 0;
        for (uint64_t i = cells.first; i < cells.end; i++) {
            if (field->type == FIELD_GEO) {
                column_point(&column, i);
                continue;
            }
            uint64_t cell = column_cell(&column, i);
            expect(cell >= previous, &column.head, "a row's values are out of order");
            previous = cell;
        }
    }
    expect(rows_with_value == column.rows_with_value, &column.head,
           "the count of rows with a value is wrong");
}

static void walk_links(const graph_t *graph) {
    for (unsigned level = 0; level < graph->levels; level++) {
        uint64_t stride = (uint64_t)1 << level * GRAPH_LEVEL_BITS;
        for (uint64_t vector = 0; vector < graph->count; vector += stride) {
            const uint32_t *links;
            size_t count = graph_links(graph, level, (uint32_t)vector, &links);
            for (size_t i = 0; i < count; i++) {
                expect(links[i] % stride == 0, &graph->section, "a link leaves its level");
            }
        }
    }
}

static void walk_leads(const graph_t *graph) {
    if (!graph->leads.size) {
        return;
    }
    size_t bytes = graph->leads.size / graph->count;
    uint8_t *expected = zalloc(bytes);
    for (uint32_t vector = 0; vector < graph->count; vector++) {
        const void *stored = section_read(&graph->leads, vector * bytes, bytes);
        if (stored && vector_codes_check(graph->codes, 1, &vector, 1)) {
            coded_lead(&graph->coded, vector, expected);
            expect(memcmp(stored, expected, bytes) == 0, &graph->leads,
                   "a lead differs from its code");
        }
    }
    free(expected);
}

static void walk_codes(const vectors_t *vectors, const codec_set_t *codecs) {
    const codec_t *codec = codec_set_find(codecs, vectors->codec_digest);
    expect(codec, &vectors->numbers, "the codec of their codes is not in the manifest");
    if (!codec) {
        return;
    }
    vector_codes_t codes = vector_codes_open(vectors, codec);
    for (size_t stage = 0; stage < codec_stage_count(codec); stage++) {
        part_codes_t lent;
        expect(
            vector_codes_read(&codes, stage, (vector_range_t){0, (uint32_t)vectors->count}, &lent),
            &vectors->numbers, "their codes cannot be read");
    }
    expect(!codes.signs.size ||
               vector_codes_read_signs(&codes, (vector_range_t){0, (uint32_t)vectors->count}),
           &vectors->numbers, "their sign codes cannot be read");
    graph_t graph = graph_open(vectors, &codes);
    walk_links(&graph);
    walk_leads(&graph);
}

static void walk_vectors(const view_t *view, const field_t *field) {
    vectors_t vectors = vectors_open(segment_file(view->segment), field->name);
    if (vectors.count == 0 || !vectors_fit(&vectors, field)) {
        return;
    }
    uint32_t next = 0;
    for (uint32_t row = 0; row < vectors.rows; row++) {
        vector_range_t own = vectors_of_rows(&vectors, row, row + 1);
        for (size_t left = own.end - own.first; left > 0; left--) {
            expect(vectors_owner(&vectors, next++) == row, &vectors.numbers,
                   "a vector and its row disagree");
        }
    }
    expect(next == vectors.count, &vectors.numbers, "a vector has no row");
    expect(field->codes_only || !vectors_lack_originals(&vectors), &vectors.numbers,
           "the originals are missing");
    if (vectors.codec_digest && view->codecs) {
        walk_codes(&vectors, view->codecs);
    }
}

/* Every row has a title, whose signals are no better than the bound of any tree node above it. */
static void walk_title_list(const titles_t *titles, const title_list_t *list) {
    unsigned top = title_list_root_level(list->rows.count);
    for (uint64_t at = 0; at < list->rows.count; at++) {
        uint32_t row = titles_row(titles, list, at);
        title_signals_t signals =
            row == ROW_NONE ? (title_signals_t){0} : titles_signals(titles, row);
        for (unsigned level = 0; level <= top; level++) {
            title_signals_t best = title_list_node(list, level, at >> RUN_BITS * (level + 1));
            expect(signals.length && best.length <= signals.length &&
                       best.log_popularity >= signals.log_popularity,
                   &list->tree, "a title beats its bound");
        }
    }
}

static void walk_keyed_rows(const titles_t *titles, const keyed_rows_t *keyed) {
    for (dictionary_cursor_t key = dictionary_at(&keyed->keys, 0); !dictionary_done(&key);
         dictionary_next(&key)) {
        index_range_t rows = keyed_rows_of(keyed, (index_range_t){key.ordinal, key.ordinal + 1});
        expect(rows.first < rows.end, &keyed->keys.section, "a word or an alias has no title");
    }
    walk_title_list(titles, &keyed->list);
}

static void walk_titles(const segment_t *segment) {
    titles_t titles = titles_open(segment_file(segment), segment_rows(segment));
    buffer_t text = {0};
    for (uint32_t row = 0; titles.sorted.rows.count && row < titles.rows; row++) {
        text.size = 0;
        titles_append_text(&titles, row, &text);
        expect(u8_mbsnlen((const uint8_t *)text.data, text.size) ==
                   titles_signals(&titles, row).length,
               &titles.lengths.section, "a title does not have its length");
    }
    buffer_free(&text);
    walk_title_list(&titles, &titles.sorted);
    walk_keyed_rows(&titles, &titles.words);
    walk_keyed_rows(&titles, &titles.aliases);
}

void verify_view(const view_t *view, const schema_t *schema) {
    walk_documents(view->segment, schema_keeps_originals(schema));
    walk_titles(view->segment);
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        if (field->type == FIELD_TEXT && text_index_is_readable(segment_file(view->segment))) {
            walk_text(view, field);
        }
        if (field_has_column(field)) {
            walk_column(view->segment, field);
        }
        if (field->type == FIELD_VECTOR) {
            walk_vectors(view, field);
        }
    }
}

/* A few rows at a time, which bounds the memory. A sample is one such run in every few: neighbours
 * are stored in the same compressed block. */
static bool has_same_words(const segment_t *segment, const schema_t *schema, const field_t *field,
                           bool all) {
    enum { ROWS_AT_ONCE = 512, WORDS_AT_ONCE = 1 << 18, RUNS_PER_SAMPLE = 32 };
    text_index_t index = text_index_open(segment_file(segment), field->name);
    uint32_t rows[ROWS_AT_ONCE];
    bool same = true;
    for (uint32_t row = 0, run = 0; same && index.documents && row < segment_rows(segment); run++) {
        word_counts_query_t query = {segment, field, &index,
                                     rows,    0,     text_index_has_names(schema, field)};
        for (uint64_t words = 0;
             words < WORDS_AT_ONCE && query.count < ROWS_AT_ONCE && row < segment_rows(segment);
             row++) {
            words += text_index_length(&index, row);
            rows[query.count++] = row;
        }
        if (all || run % RUNS_PER_SAMPLE == 0) {
            word_counts_t counts = {0};
            same = word_counts_by_analysis(&query, &counts);
            free(counts.items);
        }
    }
    return same;
}

const field_t *verify_words(const segment_t *segment, const schema_t *schema, bool all) {
    for (size_t i = 0; i < schema->field_count; i++) {
        const field_t *field = &schema->fields[i];
        if (field->type == FIELD_TEXT && !has_same_words(segment, schema, field, all)) {
            return field;
        }
    }
    return NULL;
}
