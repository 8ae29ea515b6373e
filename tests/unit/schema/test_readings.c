#include "core/schema/document.h"
#include "core/schema/inferred.h"
#include "tests/support/support.h"

enum { MOST_VALUES = 7, ROUNDS = 3000 };

/* Neighbours are of a kind, so that a run of them often has a type other than text. */
static const char *const VALUES[] = {
    "true",
    "'FALSE'",
    "''",
    "'2024-02-29'",
    "'01/02/2024'",
    "'13/04/2024'",
    "'15.03.23'",
    "'Mar 3 1994'",
    "'04/13/2024'",
    "'n/a'",
    "7",
    "'96'",
    "'1.234'",
    "'1,5'",
    "'1,200'",
    "'1,200.75'",
    "2.5",
    "'$5'",
    "'5 €'",
    "'5%'",
    "9007199254740993",
    "[1,2]",
    "[1,2,3,4,5,6,7,123456789]",
    "[1,2,3,4,5,6,7,8]",
    "'NaN'",
    "[0.5,2,3,4,5,6,7,8]",
    "'007'",
    "'100 USD'",
    "'09:30'",
    "'12/25/55'",
    "'iv'",
    "'x'",
    "'10.11.12'",
    "'y'",
    "'a string that is too long to be kept whole'",
    "'POINT (1 2)'",
    "{'lat':1,'lng':2}",
};

typedef struct {
    value_t items[MOST_VALUES];
    size_t count;
} drawn_t;

static drawn_t draw(random_t *random) {
    drawn_t sample = {.count = 1 + random_below(random, MOST_VALUES)};
    uint32_t first = random_below(random, COUNT_OF(VALUES));
    uint32_t span = 1 + random_below(random, 6);
    for (size_t i = 0; i < sample.count; i++) {
        sample.items[i] =
            test_json("%s", VALUES[(first + random_below(random, span)) % COUNT_OF(VALUES)]);
    }
    return sample;
}

static readings_t summary_of(const value_t *values, size_t count) {
    readings_t readings = {0};
    for (size_t i = 0; i < count; i++) {
        readings_add(&readings, &values[i], false);
    }
    return readings;
}

static readings_t draw_summary(random_t *random) {
    drawn_t sample = draw(random);
    return summary_of(sample.items, sample.count);
}

static bool same(readings_t a, readings_t b) {
    return readings_equal(&a, &b);
}

static void the_join_is_commutative_associative_and_idempotent(void **state) {
    (void)state;
    random_t random = test_random(0);
    for (int round = 0; round < ROUNDS; round++) {
        readings_t a = draw_summary(&random);
        readings_t b = draw_summary(&random);
        readings_t c = draw_summary(&random);
        assert_true(same(readings_join(a, b), readings_join(b, a)));
        assert_true(
            same(readings_join(readings_join(a, b), c), readings_join(a, readings_join(b, c))));
        assert_true(same(readings_join(a, a), a));
        assert_true(same(readings_join(a, (readings_t){0}), a));
    }
}

static field_t stored_and_read_back(field_t field) {
    schema_t copy;
    record_clone(schema_record(), &copy, &(schema_t){.fields = &field, .field_count = 1},
                 test_arena());
    return copy.fields[0];
}

/* Writes the values in random batches, in a random order. False if a write is refused. */
static bool infer_in_batches(drawn_t sample, random_t *random, field_t *field) {
    for (size_t i = sample.count; i > 1; i--) {
        size_t other = random_below(random, (uint32_t)i);
        value_t moved = sample.items[other];
        sample.items[other] = sample.items[i - 1];
        sample.items[i - 1] = moved;
    }
    *field = field_inferred(SLICE("a"), (readings_t){0});
    for (size_t done = 0, size; done < sample.count; done += size) {
        size = 1 + random_below(random, (uint32_t)(sample.count - done));
        field_t batch = field_inferred(field->name, summary_of(sample.items + done, size));
        failure_t err;
        if (field_widen(field, &batch, test_arena(), &err)) {
            return false;
        }
        *field = stored_and_read_back(*field);
    }
    return true;
}

static bool takes_all(field_t field, const drawn_t *sample) {
    schema_t schema = {.fields = &field, .field_count = 1};
    bool takes = true;
    for (size_t i = 0; takes && i < sample->count; i++) {
        value_t object = value_with("a", sample->items[i], test_arena());
        failure_t err;
        takes = !document_parse(&(document_t){0}, SLICE("1"), &object, &schema, test_arena(), &err);
    }
    return takes;
}

static void a_field_is_a_function_of_the_set_of_its_values(void **state) {
    (void)state;
    random_t random = test_random(1);
    unsigned types = 0;
    for (int round = 0; round < ROUNDS; round++) {
        drawn_t sample = draw(&random);
        field_t whole = field_inferred(SLICE("a"), summary_of(sample.items, sample.count));
        bool has_object = whole.readings.seen & SEEN_OBJECT;
        bool has_vector = false;
        for (size_t i = 0; i < sample.count; i++) {
            has_vector |= field_inferred(whole.name, summary_of(&sample.items[i], 1)).dimensions;
        }
        assert_true(takes_all(whole, &sample) || has_object);
        field_t batched;
        if (infer_in_batches(sample, &random, &batched)) {
            assert_true(same(batched.readings, whole.readings));
            assert_string_equal(field_describe(&batched, test_arena()).data,
                                field_describe(&whole, test_arena()).data);
            types |= 1U << whole.type;
        } else {
            assert_true(has_object ? !takes_all(whole, &sample) : has_vector && !whole.dimensions);
        }
    }
    assert_int_equal(types, (2U << FIELD_VECTOR) - 1 - (1U << FIELD_KEYWORD));
}

static void values_give_their_types(void **state) {
    (void)state;
    static const char *const cases[][2] = {
        {"['96','',7,'NaN']", "int"},
        {"['$1,200.75','5','-']", "float"},
        {"['1.234','0,5']", "float (decimal comma)"},
        {"['1,200','1,200,000']", "int (decimal point)"},
        {"['True',false]", "bool"},
        {"['01/02/2024','13/04/2024','2024-02-29']", "date (dmy)"},
        {"['05/05/2024','NaT']", "date"},
        {"['POINT (1 2)',{'lat':1,'lng':2}]", "geo"},
        {"[[1,2,3,4,5,6,7,8]]", "int"},
        {"[[1,2,3,4,5,6,7,8],[0.5,2,3,4,5,6,7,8]]", "vector (8, cosine)"},
        {"['NA','']", "nothing but blanks"},
        {"['96','02134']", "the value \"02134\""},
        {"['1.234','7']", "--decimal"},
        {"['01/02/2024','2024-02-29']", "--date-order"},
        {"['13/04/2024','04/13/2024']", "others with the month first"},
        {"['$5','5 €']", "different currency"},
        {"['50%',0.5]", "percent signs"},
        {"[1,'2024-02-29']", "several types"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        value_t values = test_json("%s", cases[i][0]);
        field_t field = field_inferred(SLICE("a"), summary_of(values.items, values.count));
        if (field.type == FIELD_TEXT) {
            assert_fails(field_refuse_text(&field, "use", &err), STATUS_INVALID, cases[i][1]);
        } else {
            assert_slice(field_describe(&field, test_arena()), cases[i][1]);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_join_is_commutative_associative_and_idempotent),
        cmocka_unit_test(a_field_is_a_function_of_the_set_of_its_values),
        cmocka_unit_test(values_give_their_types),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
