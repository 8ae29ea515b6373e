#include "core/base/json_record.h"

#include "core/base/json_record_pack.h"
#include "tests/support/support.h"

static const char *const COLOURS[] = {"red", "green", "blue", NULL};

#define FIELDS_order(ONE, MANY)                                    \
    ONE(int64, count, "", .least = 1, .most = 100, .fallback = 10) \
    ONE(float64, weight, "", .most = 1, .fallback = 0.5)           \
    ONE(flag, exact, "", .fallback = true)                         \
    ONE(uint32, colour, "", .choices = COLOURS, .fallback = 1)     \
    ONE(texts, names, "", .most = 2)
REQUEST(order)

static status_t read_order(order_t *order, const char *json, failure_t *err) {
    value_t value = test_json("%s", json);
    return order_parse(order, &value, "the order", err);
}

static void keys_give_their_values_or_the_fallbacks(void **state) {
    (void)state;
    order_t order;
    assert_ok(read_order(&order, "{'count':null}", &err));
    assert_true(order.count == 10 && order.weight == 0.5 && order.exact && order.colour == 1);
    assert_ok(read_order(
        &order, "{'count':100,'weight':1,'exact':false,'colour':'BLUE','names':'a'}", &err));
    assert_true(order.count == 100 && order.weight == 1 && !order.exact && order.colour == 2);
    assert_int_equal(order.names.count, 1);
}

static void the_first_mistake_is_named(void **state) {
    (void)state;
    const struct {
        const char *json;
        status_t code;
        const char *words;
    } cases[] = {
        {"[]", STATUS_INVALID, "the order must be an object, not an array"},
        {"{'count':101,'exact':1}", STATUS_LIMIT, "is 101, and the limit is 100"},
        {"{'count':0}", STATUS_INVALID, "must be 1 or more"},
        {"{'count':1.5}", STATUS_INVALID, "must be a whole number"},
        {"{'weight':2}", STATUS_INVALID, "from 0 to 1"},
        {"{'colour':'pink'}", STATUS_INVALID, "red, green or blue"},
        {"{'names':['a',1]}", STATUS_INVALID, "must be strings"},
        {"{'names':['a','b','c']}", STATUS_LIMIT, "has 3 items, and the limit is 2"},
        {"{'wieght':1}", STATUS_INVALID, "unknown key \"wieght\"; did you mean \"weight\"?"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        order_t order;
        assert_fails(read_order(&order, cases[i].json, &err), cases[i].code, cases[i].words);
    }
}

#define FIELDS_paint(ONE, MANY)                                   \
    ONE(uint32, colour, "", .choices = COLOURS, .required = true) \
    ONE(flag, glossy, "", .only_for = 1 << 2)                     \
    ONE(order, order, "")
REQUEST(paint)

static status_t read_paint(paint_t *paint, const char *json, failure_t *err) {
    value_t value = test_json("%s", json);
    return paint_parse(paint, &value, "the paint", err);
}

static void keys_may_be_required_nested_or_for_one_choice(void **state) {
    (void)state;
    paint_t paint;
    assert_ok(read_paint(&paint, "{'glossy':true,'colour':'blue'}", &err));
    assert_true(paint.glossy && paint.order.count == 10);
    assert_fails(read_paint(&paint, "{'glossy':true,'colour':'red'}", &err), STATUS_INVALID,
                 "unknown key \"glossy\"");
    assert_ok(read_paint(&paint, "{'glossy':null,'colour':'red'}", &err));
    assert_fails(read_paint(&paint, "{'glossy':true}", &err), STATUS_INVALID, "needs \"colour\"");
    assert_fails(read_paint(&paint, "{'color':'red'}", &err), STATUS_INVALID, "mean \"colour\"");
    assert_fails(read_paint(&paint, "{'colour':'red','order':{'count':0}}", &err), STATUS_INVALID,
                 "\"count\" in \"order\" is 0");
}

#define FIELDS_item(ONE, MANY) ONE(text, name, "")
RESPONSE(item)

#define FIELDS_receipt(ONE, MANY)                                 \
    ONE(uint64, total, "")                                        \
    ONE(text, note, "", .optional = true)                         \
    ONE(value, change, "", .kind = VALUE_INT, .optional = true)   \
    ONE(value, items, "", .kind = VALUE_ARRAY, .of = item_record) \
    ONE(value, sizes, "", .kind = VALUE_OBJECT, .item_kind = VALUE_ARRAY, .optional = true)
RESPONSE(receipt)

static void a_response_omits_what_is_unset_and_is_checked_at_every_depth(void **state) {
    (void)state;
    receipt_t receipt = {.change = value_int(0), .items = value_array()};
    value_t value = receipt_encode(&receipt, test_arena());
    assert_string_equal(test_print(&value), "{'total':0,'change':0,'items':[]}");
    assert_ok(receipt_decode(&receipt, &value, test_arena(), &err));
    const char *const cases[][2] = {
        {"{'total':1,'items':[],'sizes':{'a':'big'}}", "sizes: expected an array"},
        {"{'items':[]}", "\"total\" is missing"},
        {"{'total':1,'items':{}}", "items: expected an array"},
        {"{'total':1,'items':[],'change':'none'}", "change: expected"},
        {"{'total':1,'items':[{'name':'a'},{}]}", "items: \"name\" is missing"}};
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        value = test_json("%s", cases[i][0]);
        assert_fails(receipt_decode(&receipt, &value, test_arena(), &err), STATUS_CORRUPT,
                     cases[i][1]);
    }
}

#define FIELDS_sample(ONE, MANY)               \
    ONE(text, name, "")                        \
    ONE(float32, score, "")                    \
    ONE(uint64, total, "")                     \
    ONE(text, note, "", .optional = true)      \
    ONE(uint64, extra, "", .optional = true)   \
    ONE(value, anything, "", .optional = true) \
    ONE(order, order, "", .optional = true)    \
    MANY(sample, parts, "", .optional = true)
RESPONSE(sample)

static sample_t random_sample(random_t *random, uint32_t most_parts) {
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    sample_t sample = {.parts_count = random_below(random, most_parts + 1)};
    sample.name = (slice_t){letters, random_below(random, sizeof letters)};
    sample.score = (float)random_unit(random);
    sample.total = random_next(random) >> random_below(random, 64);
    sample.note = (slice_t){letters, random_below(random, 2)};
    sample.extra = random_below(random, 2);
    sample.anything = random_below(random, 2) ? value_int(0) : (value_t){0};
    sample.order.count = random_below(random, 2);
    sample.parts = arena_array(test_arena(), sample_t, sample.parts_count);
    for (size_t i = 0; i < sample.parts_count; i++) {
        sample.parts[i] = random_sample(random, most_parts - 1);
    }
    return sample;
}

static void a_response_packs_as_its_value_does(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (int round = 0; round < 500; round++) {
        sample_t sample = random_sample(&random, 2);
        value_t value = sample_encode(&sample, test_arena());
        buffer_t fast = {0};
        buffer_t slow = {0};
        json_record_pack(sample_record(), &sample, &fast, test_arena());
        pack_append(&slow, &value);
        assert_true(slice_equal(buffer_slice(&fast), buffer_slice(&slow)));
        assert_int_equal(pack_size(&value), fast.size);
        buffer_free(&fast);
        buffer_free(&slow);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_give_their_values_or_the_fallbacks),
        cmocka_unit_test(the_first_mistake_is_named),
        cmocka_unit_test(keys_may_be_required_nested_or_for_one_choice),
        cmocka_unit_test(a_response_omits_what_is_unset_and_is_checked_at_every_depth),
        cmocka_unit_test(a_response_packs_as_its_value_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
