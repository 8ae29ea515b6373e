/* A JSON-like tree in an arena: documents, requests, responses, messages and manifests.
 *
 * json.h and pack.h give its two encodings. A value borrows its text, and all zeros is null. */
#pragma once

#include "core/base/arena.h"

typedef enum {
    VALUE_NULL,
    VALUE_BOOL,
    VALUE_INT,
    VALUE_FLOAT,
    VALUE_FLOAT32, /* held in `real`; prints with float32's digits. JSON input never has one. */
    VALUE_TEXT,
    VALUE_BYTES, /* held in `text`. JSON input never has one. */
    VALUE_ARRAY,
    VALUE_OBJECT,
} value_kind_t;

typedef struct member member_t;

typedef struct value {
    value_kind_t kind;
    union {
        uint32_t capacity; /* of `items` or `members`, where that is more than `count` */
        bool is_packed;    /* of bytes: see value_packed */
    };
    union {
        bool flag;
        int64_t integer;
        double real;
        slice_t text;
        struct {
            union {
                struct value *items;
                member_t *members; /* in the order given */
            };
            size_t count;
        };
    };
} value_t;

struct member {
    slice_t key;
    value_t value;
};

static inline value_t value_bool(bool flag) {
    return (value_t){.kind = VALUE_BOOL, .flag = flag};
}

static inline value_t value_int(int64_t integer) {
    return (value_t){.kind = VALUE_INT, .integer = integer};
}

static inline value_t value_count(uint64_t count) {
    return value_int((int64_t)count);
}

static inline value_t value_float(double real) {
    return (value_t){.kind = VALUE_FLOAT, .real = real};
}

static inline value_t value_float32(float real) {
    return (value_t){.kind = VALUE_FLOAT32, .real = real};
}

static inline value_t value_text(slice_t text) {
    return (value_t){.kind = VALUE_TEXT, .text = text};
}

static inline value_t value_bytes(slice_t bytes) {
    return (value_t){.kind = VALUE_BYTES, .text = bytes};
}

/* Wraps a value that is already encoded. pack_append copies the bytes verbatim, so the decoder sees
 * the original value, not a byte string. */
static inline value_t value_packed(slice_t msgpack) {
    return (value_t){.kind = VALUE_BYTES, .is_packed = true, .text = msgpack};
}

static inline bool value_is_packed(const value_t *value) {
    return value->kind == VALUE_BYTES && value->is_packed;
}

static inline value_t value_array(void) {
    return (value_t){.kind = VALUE_ARRAY};
}

static inline value_t value_object(void) {
    return (value_t){.kind = VALUE_OBJECT};
}

/* An array of `count` nulls, or an object of `count` blank members, for the caller to fill. */
value_t value_sized(value_kind_t kind, size_t count, arena_t *arena);

void value_append(value_t *array, value_t item, arena_t *arena);
/* Appends a member, without checking whether the key is already there. */
void value_add_member(value_t *object, slice_t key, value_t value, arena_t *arena);

static inline void value_add(value_t *object, const char *key, value_t value, arena_t *arena) {
    value_add_member(object, slice_of(key), value, arena);
}

/* A new object with this one member. */
static inline value_t value_with(const char *key, value_t value, arena_t *arena) {
    value_t object = value_object();
    value_add(&object, key, value, arena);
    return object;
}

/* The member's value; NULL if there is none, or if `object` is NULL or not an object. */
const value_t *value_member(const value_t *object, slice_t key);

static inline const value_t *value_get(const value_t *object, const char *key) {
    return value_member(object, slice_of(key));
}

/* The member's text; "" if there is no such member, or it is not a string. */
static inline slice_t value_get_text(const value_t *object, const char *key) {
    const value_t *value = value_get(object, key);
    return value && value->kind == VALUE_TEXT ? value->text : SLICE("");
}

static inline bool value_is_number(const value_t *value) {
    return value->kind == VALUE_INT || value->kind == VALUE_FLOAT || value->kind == VALUE_FLOAT32;
}

static inline double value_number(const value_t *value) {
    return value->kind == VALUE_INT ? (double)value->integer : value->real;
}

/* A deep copy that borrows nothing. */
value_t value_clone(const value_t *value, arena_t *arena);

/* "a string", "an array" and so on, for messages. */
const char *value_kind_name(value_kind_t kind);
