/* A summary that takes rows a block at a time equals one that takes them one by one. */
#include "core/base/bits.h"
#include "core/search/plan/row_scan.h"
#include "core/segment/columns/planes.h"
#include "tests/unit/search/summary_harness.h"

enum { LEAST_ROWS = 2 * PLANES_BLOCK, SPANS = 3 };

/* On each side of every width at which a column changes its way of tallying. */
static const uint32_t VALUE_COUNTS[] = {1, 2, 9, 128, 129, 256, 257, 70000};

typedef enum { ONE_EACH, MOST_ROWS, FEW_ROWS, SEVERAL_EACH } shape_t;

static void add_values(value_t *document, const char *field, shape_t shape, uint32_t values,
                       bool x_is_int, random_t *random) {
    arena_t *arena = test_arena();
    uint32_t count = shape == SEVERAL_EACH ? random_below(random, 4)
                     : shape == FEW_ROWS   ? random_below(random, 10) == 0
                                           : shape == ONE_EACH || random_below(random, 5);
    value_t array = value_array();
    while (count--) {
        int number = (int)random_below(random, values) - 5;
        value_append(&array,
                     *field == 'k'                ? value_text(arena_printf(arena, "%d", number))
                     : *field == 'x' && !x_is_int ? value_float(number / 10.0)
                                                  : value_int(number),
                     arena);
    }
    value_add(document, field, array, arena);
}

/* With `x_is_int`, the segment is from before that field widened. */
static view_t draw_view(shape_t shape, uint32_t values, bool x_is_int, random_t *random) {
    const schema_t *schema = x_is_int
                                 ? fixture_schema("{'fields': {'k': {'type': 'keyword'},"
                                                  "'n': {'type': 'int'}, 'x': {'type': 'int'}}}")
                                 : summary_schema();
    uint32_t rows = LEAST_ROWS + random_below(random, 200);
    document_t *documents = arena_array(test_arena(), document_t, rows);
    for (uint32_t row = 0; row < rows; row++) {
        value_t document = value_object();
        add_values(&document, "k", shape, values, x_is_int, random);
        add_values(&document, "n", shape, values, x_is_int, random);
        add_values(&document, "x", shape, values, x_is_int, random);
        documents[row] =
            fixture_document(schema, arena_printf(test_arena(), "%u", row).data, document);
    }
    return fixture_view(schema, documents, rows, NULL);
}

/* Cuts the view at random rows, and admits one row in `one_in`. */
static void draw_spans(span_t spans[SPANS], view_t view, uint32_t one_in, random_t *random) {
    uint32_t rows = segment_rows(view.segment);
    uint64_t *mask = one_in > 1 ? arena_array(test_arena(), uint64_t, bitset_words(rows)) : NULL;
    for (uint32_t row = 0; mask && row < rows; row++) {
        if (random_below(random, one_in) == 0) {
            bitset_set(mask, row);
        }
    }
    uint32_t cuts[SPANS + 1] = {0, 1 + random_below(random, 200),
                                rows - 1 - random_below(random, 200), rows};
    for (size_t i = 0; i < SPANS; i++) {
        spans[i] =
            (span_t){.view = view, .first_row = cuts[i], .end_row = cuts[i + 1], .mask = mask};
    }
}

static void send_part(summary_t *part, summary_t *whole) {
    buffer_t bytes = {0};
    summary_append(&bytes, part);
    summary_clear(part);
    assert_ok(summary_merge(whole, buffer_slice(&bytes), &err));
    buffer_free(&bytes);
}

/* Works as a scanner does: in slices, and sending a part after any of them. */
static const char *summarise_spans(const summary_plan_t *plan, span_t spans[SPANS], bool prune,
                                   random_t *random, size_t *resumptions) {
    summary_t *part;
    summary_t *whole;
    assert_ok(summary_new(&part, plan, &err));
    assert_ok(summary_new(&whole, plan, &err));
    scan_t *scan = row_scan_new(prune, spans, SPANS, summary_collector(part));
    for (bool deferred; (deferred = summary_begin_slice(part)) || scan->step(scan);) {
        *resumptions += deferred;
        if (prune && random_below(random, 2)) {
            send_part(part, whole);
        }
    }
    scan->destroy(scan);
    send_part(part, whole);
    value_t result;
    assert_ok(summary_result(whole, &result, test_arena(), &err));
    value_add(&result, "total", value_count(summary_total(whole)), test_arena());
    summary_destroy(&part);
    summary_destroy(&whole);
    assert_ok(view_check(&spans->view, &err));
    return test_print(&result);
}

static void compare(value_t aggregations, view_t view, uint32_t one_in, random_t *random,
                    size_t *resumptions) {
    summary_plan_t plan = summary_plan_of(aggregations);
    span_t spans[SPANS];
    draw_spans(spans, view, one_in, random);
    assert_string_equal(summarise_spans(&plan, spans, true, random, resumptions),
                        summarise_spans(&plan, spans, false, random, &(size_t){0}));
}

static void every_op_agrees_on_every_column(void **state) {
    (void)state;
    value_t aggregations =
        test_json("{'rows': {'op': 'count'}, 'values': {'op': 'count', 'field': 'k'},"
                  "'strings': {'op': 'terms', 'field': 'k', 'size': 300},"
                  "'ints': {'op': 'terms', 'field': 'n', 'size': 300},"
                  "'nested': {'op': 'terms', 'field': 'k', 'aggregations': {'n': {'op': 'max', "
                  "'field': 'n'}}},"
                  "'sum': {'op': 'sum', 'field': 'n'}, 'mean': {'op': 'mean', 'field': 'x'},"
                  "'min': {'op': 'min', 'field': 'x'}, 'max': {'op': 'max', 'field': 'n'},"
                  "'distinct': {'op': 'distinct', 'field': 'x'},"
                  "'percentiles': {'op': 'percentiles', 'field': 'n'},"
                  "'histogram': {'op': 'histogram', 'field': 'n', 'interval': 7},"
                  "'absent': {'op': 'histogram', 'field': 'd', 'interval': 'day'}}");
    static const uint32_t one_ins[] = {1, 2, 12, 400};
    /* The first rounds give each count of values to a padded column. */
    for (size_t round = 0; round < COUNT_OF(VALUE_COUNTS) + 2; round++) {
        random_t random = test_random(round);
        bool is_padded = round < COUNT_OF(VALUE_COUNTS);
        shape_t shape = is_padded   ? random_below(&random, 2) ? ONE_EACH : MOST_ROWS
                        : round % 2 ? FEW_ROWS
                                    : SEVERAL_EACH;
        size_t values = is_padded ? round : random_below(&random, COUNT_OF(VALUE_COUNTS));
        view_t view = draw_view(shape, VALUE_COUNTS[values], round % 3 == 0, &random);
        for (size_t i = 0; i < COUNT_OF(one_ins); i++) {
            compare(aggregations, view, one_ins[i], &random, &(size_t){0});
            compare(value_object(), view, one_ins[i], &random, &(size_t){0});
        }
    }
}

static void blocks_resume_where_a_slice_ended(void **state) {
    (void)state;
    value_t nested =
        test_json("{'op': 'terms', 'field': 'k', 'aggregations': {'n': {'op': 'terms',"
                  "'field': 'n', 'aggregations': {'x': {'op': 'sum', 'field': 'x'}}}}}");
    value_t flat = test_json("{'op': 'sum', 'field': 'x'}");
    for (uint64_t round = 0; round < 2; round++) {
        random_t random = test_random(round);
        value_t aggregations = value_object();
        for (int i = 0; i < 40; i++) {
            value_add(&aggregations, arena_printf(test_arena(), "a%d", i).data,
                      random_below(&random, 2) ? nested : flat, test_arena());
        }
        view_t view = draw_view(round ? SEVERAL_EACH : ONE_EACH, 4, false, &random);
        size_t resumptions = 0;
        compare(aggregations, view, 1, &random, &resumptions);
        assert_true(resumptions >= 2);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(every_op_agrees_on_every_column),
                                       cmocka_unit_test(blocks_resume_where_a_slice_ended)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
