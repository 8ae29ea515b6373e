#include "core/search/boost/typed_rows.h"

#include "core/base/number.h"
#include "core/kernels/dispatch.h"
#include "core/search/boost/filter_scorer.h"
#include "core/search/boost/signal.h"
#include "core/search/collect/explain.h"
#include "core/search/filter/segment_filter.h"

typedef enum { CASE_TYPED, CASE_LOWER, CASE_UPPER, CASE_CAPITALS, CASE_COUNT } letter_case_t;

/* Changes only the letters of ASCII. A capital follows the start, a space or a hyphen. */
static slice_t in_case(slice_t text, letter_case_t wanted, arena_t *arena) {
    char *bytes = arena_alloc(arena, text.size, 1);
    for (size_t i = 0; i < text.size; i++) {
        char lower = (char)(text.data[i] | ('a' - 'A'));
        bool starts = !i || text.data[i - 1] == ' ' || text.data[i - 1] == '-';
        bool is_upper = wanted == CASE_UPPER || (wanted == CASE_CAPITALS && starts);
        bytes[i] = text.data[i];
        if (wanted != CASE_TYPED && lower >= 'a' && lower <= 'z') {
            bytes[i] = (char)(is_upper ? lower - ('a' - 'A') : lower);
        }
    }
    return (slice_t){bytes, text.size};
}

/* The filter for the documents that have a term. It has no conditions if the term is not one of a
 * typed value. */
static filter_t filter_of(const term_t *term, const schema_t *schema, arena_t *arena) {
    bool is_id = typed_term_is_id(term);
    slice_t text = typed_term_text(term);
    const field_t *field = is_id ? NULL : schema_field(schema, term->field);
    if (!text.size || !(is_id || (field && typed_value_fits(field, text)))) {
        return (filter_t){0};
    }
    condition_t *condition = arena_array(arena, condition_t, 1);
    *condition = (condition_t){.size = 1, .field = term->field};
    int64_t integer;
    if (field && field->type == FIELD_INT && number_parse_int(text, &integer)) {
        interval_t cell = {cell_of_int(integer), cell_of_int(integer)};
        condition->kind = CONDITION_CELLS;
        condition->cells = arena_copy(arena, (slice_t){(const char *)&cell, sizeof cell});
    } else {
        condition->kind = field ? CONDITION_STRINGS : CONDITION_IDS;
        for (letter_case_t wanted = 0; wanted < CASE_COUNT; wanted++) {
            slice_t form = in_case(text, wanted, arena);
            arena_push(arena, condition->strings, condition->strings_count, form);
        }
        sort_array(condition->strings, CASE_COUNT, sizeof(slice_t), slice_compare_indirect);
    }
    return (filter_t){condition, 1};
}

static uint64_t count_live(filter_node_t *node, const view_t *view, arena_t *arena) {
    filter_node_resolve(node, view->segment, arena);
    const uint64_t *live = view_live(view);
    uint32_t rows = segment_rows(view->segment);
    uint64_t count = 0;
    bool may_pass = node->stored.count || node->needs_omitted;
    for (uint32_t block = 0; may_pass && block < divide_up(rows, PLANES_BLOCK); block++) {
        block_bits_t passed = block_rows_between(block, 0, rows);
        filter_match_block(node, block, &passed);
        for (size_t i = 0; live && i < PLANES_BLOCK_WORDS; i++) {
            passed.words[i] &= passed.words[i] ? live[(size_t)block * PLANES_BLOCK_WORDS + i] : 0;
        }
        count += kernels_current()->count_bits(passed.words, PLANES_BLOCK_WORDS);
    }
    return count;
}

void typed_value_add_stats(const view_t *view, const schema_t *schema, const term_t *terms,
                           size_t count, term_stats_t *term_stats) {
    arena_t arena = {0};
    for (size_t i = 0; i < count; i++) {
        filter_t filter = filter_of(&terms[i], schema, &arena);
        filter_node_t *node;
        failure_t err;
        if (filter.conditions_count && !segment_filter_new(&node, &filter, schema, &arena, &err)) {
            term_stats[i].documents += count_live(node, view, &arena);
        }
    }
    arena_free(&arena);
}

enum { LEAST_CODE = 10000 };

status_t typed_value_scorer(scorer_t **out, const typed_value_t *typed, size_t term,
                            const keyword_plan_t *words, const boost_context_t *context,
                            failure_t *err) {
    *out = NULL;
    double documents = (double)typed_value_documents(typed, term);
    if (documents == 0) {
        return STATUS_OK;
    }
    arena_t *arena = context->arena;
    slice_t field = typed->terms[term].field;
    bool is_id = typed_term_is_id(&typed->terms[term]);
    int64_t integer;
    /* A small number is some row's id or count by chance, so it follows the rows that have it as a
     * word. */
    bool is_number = number_parse_int(typed_term_text(&typed->terms[term]), &integer) &&
                     integer > -LEAST_CODE && integer < LEAST_CODE;
    double most = keyword_plan_most(words);
    double unit = is_number ? keyword_plan_scale(words) / 16 : most > 0 ? most : 1;
    double value = is_id ? 4 * unit : 3 * unit / documents;
    slice_t text = is_id ? SLICE("the text is the document's id: 4 * unit")
                         : arena_printf(arena, "the text is the document's %.*s: 3 * unit / df",
                                        SLICE_ARGS(field));
    value_t explanation = explain_node(value_float(value), text, arena);
    signal_explain_number(
        &explanation, "unit", unit,
        is_number ? "a 16th of the words' scale" : "the most that the words can score", arena);
    if (!is_id) {
        signal_explain_number(&explanation, "df", documents, "the live documents with this value",
                              arena);
    }
    filter_t filter = filter_of(&typed->terms[term], context->schema, arena);
    return filter_scorer_new(out, &filter, value, explanation, context, err);
}
