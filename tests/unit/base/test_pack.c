/* Our decoder against msgpack-c's own. */
#include "core/base/pack.h"

#include <msgpack.h>

#include "tests/support/support.h"

static slice_t random_bytes(random_t *random, arena_t *arena) {
    static const size_t sizes[] = {0, 1, 5, 31, 32, 255, 256};
    size_t size = sizes[random_below(random, COUNT_OF(sizes))];
    char *bytes = arena_array(arena, char, size);
    for (size_t i = 0; i < size; i++) {
        bytes[i] = (char)random_next(random);
    }
    return (slice_t){bytes, size};
}

static value_t random_value(random_t *random, int levels, arena_t *arena) {
    value_t value = {.kind = random_below(random, levels ? VALUE_OBJECT + 1 : VALUE_ARRAY)};
    switch (value.kind) {
    case VALUE_NULL:
        return value;
    case VALUE_BOOL:
        return value_bool(random_below(random, 2));
    case VALUE_INT:
        value.integer = (int64_t)random_next(random);
        return value_int(value.integer >> random_below(random, 64));
    case VALUE_FLOAT:
        return value_float(random_unit(random) - 0.5);
    case VALUE_FLOAT32:
        return value_float32((float)random_unit(random));
    case VALUE_TEXT:
    case VALUE_BYTES:
        value.text = random_bytes(random, arena);
        return value;
    case VALUE_ARRAY:
    case VALUE_OBJECT:
        break;
    }
    for (size_t count = random_below(random, 20); count; count--) {
        value_t item = random_value(random, levels - 1, arena);
        if (value.kind == VALUE_ARRAY) {
            value_append(&value, item, arena);
        } else {
            value_add_member(&value, random_bytes(random, arena), item, arena);
        }
    }
    return value;
}

static bool same_text(slice_t ours, const msgpack_object *theirs) {
    return theirs->type == MSGPACK_OBJECT_STR &&
           slice_equal(ours, (slice_t){theirs->via.str.ptr, theirs->via.str.size});
}

static bool same(const value_t *ours, const msgpack_object *theirs) {
    const msgpack_object_union *via = &theirs->via;
    bool equal = false;
    switch (ours->kind) {
    case VALUE_NULL:
        return theirs->type == MSGPACK_OBJECT_NIL;
    case VALUE_BOOL:
        return theirs->type == MSGPACK_OBJECT_BOOLEAN && via->boolean == ours->flag;
    case VALUE_INT:
        return theirs->type == (ours->integer < 0 ? MSGPACK_OBJECT_NEGATIVE_INTEGER
                                                  : MSGPACK_OBJECT_POSITIVE_INTEGER) &&
               via->i64 == ours->integer;
    case VALUE_FLOAT:
        return theirs->type == MSGPACK_OBJECT_FLOAT64 && via->f64 == ours->real;
    case VALUE_FLOAT32:
        return theirs->type == MSGPACK_OBJECT_FLOAT32 && via->f64 == ours->real;
    case VALUE_TEXT:
        return same_text(ours->text, theirs);
    case VALUE_BYTES:
        return theirs->type == MSGPACK_OBJECT_BIN &&
               slice_equal(ours->text, (slice_t){via->bin.ptr, via->bin.size});
    case VALUE_ARRAY:
        equal = theirs->type == MSGPACK_OBJECT_ARRAY && via->array.size == ours->count;
        for (size_t i = 0; equal && i < ours->count; i++) {
            equal = same(&ours->items[i], &via->array.ptr[i]);
        }
        break;
    case VALUE_OBJECT:
        equal = theirs->type == MSGPACK_OBJECT_MAP && via->map.size == ours->count;
        for (size_t i = 0; equal && i < ours->count; i++) {
            equal = same_text(ours->members[i].key, &via->map.ptr[i].key) &&
                    same(&ours->members[i].value, &via->map.ptr[i].val);
        }
        break;
    }
    return equal;
}

static void assert_library_reads(slice_t bytes, const value_t *expected) {
    msgpack_unpacked theirs;
    msgpack_unpacked_init(&theirs);
    size_t used = 0;
    assert_int_equal(msgpack_unpack_next(&theirs, bytes.data, bytes.size, &used),
                     MSGPACK_UNPACK_SUCCESS);
    assert_int_equal(used, bytes.size);
    assert_true(same(expected, &theirs.data));
    msgpack_unpacked_destroy(&theirs);
}

static void assert_round_trip(const value_t *value, arena_t *arena) {
    buffer_t bytes = {0};
    value_t read;
    pack_append(&bytes, value);
    assert_ok(pack_parse(&read, buffer_slice(&bytes), arena, &err));
    assert_library_reads(buffer_slice(&bytes), value);
    assert_library_reads(buffer_slice(&bytes), &read);
    assert_fails(pack_parse(&read, (slice_t){bytes.data, bytes.size - 1}, arena, &err),
                 STATUS_CORRUPT, "broken msgpack");
    buffer_free(&bytes);
}

static void both_decoders_read_what_was_written(void **state) {
    (void)state;
    arena_t arena = {0};
    random_t random = test_random(0);
    for (int round = 0; round < 3000; round++) {
        value_t value = random_value(&random, 3, &arena);
        assert_round_trip(&value, &arena);
        arena_reset(&arena);
    }
    for (size_t size = 65535; size <= 65536; size++) {
        slice_t text = {arena_array(&arena, char, size), size};
        value_t wide[] = {value_text(text), value_bytes(text),
                          value_sized(VALUE_ARRAY, size, &arena),
                          value_sized(VALUE_OBJECT, size, &arena)};
        for (size_t i = 0; i < COUNT_OF(wide); i++) {
            assert_round_trip(&wide[i], &arena);
        }
    }
    arena_free(&arena);
}

static void damaged_bytes_are_refused_or_read_as_the_library_reads_them(void **state) {
    (void)state;
    arena_t arena = {0};
    buffer_t bytes = {0};
    random_t random = test_random(1);
    size_t accepted = 0;
    for (int round = 0; round < 20000; round++) {
        value_t value = random_value(&random, 1, &arena);
        bytes.size = 0;
        pack_append(&bytes, &value);
        size_t place = random_below(&random, (uint32_t)bytes.size);
        bytes.data[place] = (char)random_next(&random);
        failure_t err;
        if (pack_parse(&value, buffer_slice(&bytes), &arena, &err) == STATUS_OK) {
            assert_library_reads(buffer_slice(&bytes), &value);
            accepted++;
        }
        arena_reset(&arena);
    }
    assert_in_range(accepted, 1000, 19000);
    buffer_free(&bytes);
    arena_free(&arena);
}

static void hostile_bytes_are_refused_in_little_memory(void **state) {
    (void)state;
    char deep[2000];
    memset(deep, 0x91, sizeof deep - 1);
    deep[sizeof deep - 1] = 0;
    const slice_t hostile[] = {
        SLICE(""),
        SLICE("\xdd\xff\xff\xff\xff"),                 /* an array that claims four billion */
        SLICE("\xdb\xff\xff\xff\xff"),                 /* and a string */
        SLICE("\x81\x01\x01"),                         /* a number as a key */
        SLICE("\xca\x7f\xc0\x00\x00"),                 /* NaN */
        SLICE("\xcf\x80\x00\x00\x00\x00\x00\x00\x00"), /* 2^63 */
        SLICE("\xd4\x01\x01"),                         /* an extension */
        SLICE("\x01\x01"),                             /* two values */
        {deep, sizeof deep},
    };
    for (size_t i = 0; i < COUNT_OF(hostile); i++) {
        arena_t arena = {0};
        value_t value;
        assert_fails(pack_parse(&value, hostile[i], &arena, &err), STATUS_CORRUPT, "msgpack");
        pack_shape_t shape;
        assert_fails(pack_check(&shape, hostile[i], &err), STATUS_CORRUPT, "msgpack");
        assert_true(arena.used_bytes <= 64 * (hostile[i].size + 1));
        arena_free(&arena);
    }
}

static void packed_values_are_spliced_measured_and_searched(void **state) {
    (void)state;
    value_t inner = test_json("{'a':[{'k':1},2.5],'k':-7,'t':'x'}");
    buffer_t packed = {0};
    pack_append(&packed, &inner);
    pack_shape_t shape;
    assert_ok(pack_check(&shape, buffer_slice(&packed), &err));
    assert_true(shape.kind == VALUE_OBJECT && shape.elements == 6 && !shape.has_bytes);
    int64_t number;
    assert_true(pack_find_int(buffer_slice(&packed), SLICE("k"), &number) && number == -7);
    assert_false(pack_find_int(buffer_slice(&packed), SLICE("t"), &number));

    value_t outer = value_with("in", value_packed(buffer_slice(&packed)), test_arena());
    buffer_t bytes = {0};
    size_t start = pack_begin_array(&bytes);
    pack_append(&bytes, &outer);
    assert_int_equal(bytes.size - start, pack_size(&outer));
    pack_append(&bytes, &(value_t){.kind = VALUE_BYTES, .text = SLICE("a")});
    pack_end_array(&bytes, start, 2);
    value_t read;
    assert_ok(pack_parse(&read, buffer_slice(&bytes), test_arena(), &err));
    assert_string_equal(test_print(value_get(&read.items[0], "in")), test_print(&inner));
    assert_ok(pack_check(&shape, buffer_slice(&bytes), &err));
    assert_true(shape.has_bytes);
    buffer_free(&packed);
    buffer_free(&bytes);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(both_decoders_read_what_was_written),
        cmocka_unit_test(damaged_bytes_are_refused_or_read_as_the_library_reads_them),
        cmocka_unit_test(packed_values_are_spliced_measured_and_searched),
        cmocka_unit_test(hostile_bytes_are_refused_in_little_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
