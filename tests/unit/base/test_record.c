#include "core/base/record.h"

#include "tests/support/support.h"

#define FIELDS_node(ONE, MANY) \
    ONE(text, name)            \
    ONE(uint32, size)          \
    ONE(digest, checksum)      \
    MANY(node, children)
RECORD(node);
RECORD_DEFINE(node)

#define FIELDS_reply(ONE, MANY) \
    ONE(uint64, total)          \
    ONE(float32, score)         \
    ONE(bytes, payload)         \
    ONE(failure, failure)
RECORD(reply);
RECORD_DEFINE(reply)

static status_t decode(const record_type_t *type, void *out, const char *json, failure_t *err) {
    value_t value = test_json("%s", json);
    return record_decode(type, out, &value, test_arena(), err);
}

static void a_tree_survives_cloning(void **state) {
    (void)state;
    char name[] = "leaf";
    node_t leaf = {.name = slice_of(name), .size = UINT32_MAX, .checksum = 0xff};
    node_t copy;
    record_clone(node_record(), &copy, &(node_t){.children = &leaf, .children_count = 1},
                 test_arena());
    name[0] = '?';
    value_t value = record_encode(node_record(), &copy, test_arena());
    assert_string_equal(test_print(&value),
                        "{'name':'','size':0,'checksum':'0000000000000000','children':[{'name':"
                        "'leaf','size':4294967295,'checksum':'00000000000000ff','children':[]}]}");
}

static void extremes_survive_msgpack(void **state) {
    (void)state;
    reply_t sent = {UINT64_MAX, 0.1F, SLICE("\x00\xff"), {STATUS_LIMIT, "too much"}};
    reply_t got;
    buffer_t bytes = {0};
    record_pack(reply_record(), &sent, &bytes);
    assert_ok(record_unpack(reply_record(), &got, buffer_slice(&bytes), test_arena(), &err));
    assert_true(got.total == UINT64_MAX && got.score == 0.1F);
    assert_true(slice_equal(got.payload, sent.payload));
    assert_int_equal(got.failure.code, STATUS_LIMIT);
    assert_string_equal(got.failure.message, "too much");
    buffer_free(&bytes);
}

static void members_may_be_absent_unknown_or_out_of_order(void **state) {
    (void)state;
    node_t node = {.checksum = 9};
    assert_ok(decode(node_record(), &node, "{'colour':1,'size':7,'name':'a'}", &err));
    assert_slice(node.name, "a");
    assert_true(node.size == 7 && node.checksum == 0 && node.children_count == 0);
}

static status_t unpack(node_t *node, const char *json, failure_t *err) {
    value_t value = test_json("%s", json);
    buffer_t bytes = {0};
    pack_append(&bytes, &value);
    slice_t kept = arena_copy(test_arena(), buffer_slice(&bytes));
    buffer_free(&bytes);
    return record_unpack(node_record(), node, kept, test_arena(), err);
}

static void packed_fields_may_be_fewer_or_more(void **state) {
    (void)state;
    node_t node = {.checksum = 9};
    assert_ok(unpack(&node, "['a',7]", &err));
    assert_true(node.size == 7 && node.checksum == 0 && node.children_count == 0);
    assert_ok(unpack(&node, "['a',7,'00000000000000ff',[['b']],{'later':[1]}]", &err));
    assert_slice(node.children->name, "b");
    assert_fails(unpack(&node, "['a',7,'00000000000000ff',[['b',-1]]]", &err), STATUS_CORRUPT,
                 "children: size: expected uint32");
    assert_fails(unpack(&node, "{'name':'a'}", &err), STATUS_CORRUPT, "broken msgpack");
}

static void a_wrong_shape_names_its_path(void **state) {
    (void)state;
    node_t node;
    assert_fails(decode(node_record(), &node, "{'children':[{'size':-1}]}", &err), STATUS_CORRUPT,
                 "children: size: expected uint32");
    assert_fails(decode(node_record(), &node, "{'size':4294967296}", &err), STATUS_CORRUPT, "size");
    assert_fails(decode(node_record(), &node, "{'checksum':'ff'}", &err), STATUS_CORRUPT, "digest");
    assert_fails(decode(node_record(), &node, "{'children':1}", &err), STATUS_CORRUPT, "an array");
    assert_fails(decode(node_record(), &node, "[]", &err), STATUS_CORRUPT, "an object");
    reply_t reply;
    assert_fails(decode(reply_record(), &reply, "{'failure':[99,'']}", &err), STATUS_CORRUPT,
                 "failure");
    assert_fails(decode(reply_record(), &reply, "{'score':1e39}", &err), STATUS_CORRUPT, "float32");
}

#define FIELDS_common(ONE, MANY) \
    ONE(uint32, narrow)          \
    ONE(uint64, wide)            \
    ONE(int64, offset)           \
    ONE(text, name)              \
    ONE(flag, is_set)            \
    ONE(failure, failure)
RECORD(common);
RECORD_DEFINE(common)

/* The twin packs each field's value. */
static void common_fields_pack_as_their_values_do(void **state) {
    (void)state;
    static const char letters[] = "abcdefghijklmnopqrstuvwxyz0123456789";
    random_t random = test_random(0);
    for (int round = 0; round < 2000; round++) {
        uint64_t number = random_next(&random) >> random_below(&random, 64);
        common_t sent = {(uint32_t)number,
                         number,
                         (int64_t)(round % 2 ? number : ~number),
                         {letters, random_below(&random, sizeof letters)},
                         round % 3,
                         {round % 5 ? STATUS_OK : STATUS_IO, ""}};
        value_t value = record_encode(common_record(), &sent, test_arena());
        buffer_t fast = {0};
        buffer_t slow = {0};
        record_pack(common_record(), &sent, &fast);
        pack_append_array(&slow, value.count);
        for (size_t i = 0; i < value.count; i++) {
            pack_append(&slow, &value.members[i].value);
        }
        assert_true(slice_equal(buffer_slice(&fast), buffer_slice(&slow)));

        common_t got;
        slice_t cut = {fast.data, random_below(&random, (uint32_t)fast.size)};
        assert_fails(record_unpack(common_record(), &got, cut, test_arena(), &err), STATUS_CORRUPT,
                     "broken msgpack");
        assert_ok(record_unpack(common_record(), &got, buffer_slice(&fast), test_arena(), &err));
        assert_true(record_equal(common_record(), &got, &sent));
        buffer_free(&fast);
        buffer_free(&slow);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_tree_survives_cloning),
        cmocka_unit_test(common_fields_pack_as_their_values_do),
        cmocka_unit_test(extremes_survive_msgpack),
        cmocka_unit_test(members_may_be_absent_unknown_or_out_of_order),
        cmocka_unit_test(packed_fields_may_be_fewer_or_more),
        cmocka_unit_test(a_wrong_shape_names_its_path),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
