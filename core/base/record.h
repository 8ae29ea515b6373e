/* Structs that travel or are stored, declared once: the list of fields yields the struct, and its
 * checked conversion to and from a value, and so to msgpack and JSON.
 *
 *     #define FIELDS_topic(ONE, MANY) ONE(text, name) MANY(book, books)
 *     RECORD(topic);        in a header: topic_t {text_t name; book_t *books; size_t books_count;}
 *     RECORD_DEFINE(topic)  in a source file: topic_record()
 *
 * A field's type is any `x` that has an `x_t` and an `x_record()`; a record may hold MANY of
 * itself. An absent field decodes as zeros and an unknown one is ignored, so records can grow. Add
 * fields only at the end, since msgpack has them in an array, without names. Decoding checks types,
 * not meaning: the code that uses a record must check any enum or index in it. */
#pragma once

#include <stddef.h>

#include "core/base/pack.h"

typedef struct record_type record_type_t;

typedef struct {
    slice_t name;
    const record_type_t *(*type)(void);
    size_t offset;
    size_t count_offset; /* 0 unless the field is a list */
} record_field_t;

/* A type with a custom encoding supplies its own `encode` and `decode`, and has no `fields`. */
struct record_type {
    size_t size;
    value_t (*encode)(const record_type_t *type, const void *in, arena_t *arena);
    status_t (*decode)(const record_type_t *type, void *out, const value_t *value, arena_t *arena,
                       failure_t *err);
    const record_field_t *fields;
    size_t field_count;
};

typedef bool flag_t;
typedef float float32_t;   /* finite */
typedef double float64_t;  /* finite */
typedef slice_t text_t;    /* UTF-8 */
typedef slice_t bytes_t;   /* msgpack only */
typedef uint64_t digest_t; /* shown as 16 hex digits */

/* A value that must come last in its message. If its msgpack exceeds DEFERRED_BYTES, unpacking
 * leaves it as an unchecked value_packed, so that forwarding it costs no decoding. */
typedef value_t deferred_t;
enum { DEFERRED_BYTES = 64 << 10 };

const record_type_t *flag_record(void);
const record_type_t *uint32_record(void);
const record_type_t *uint64_record(void);
const record_type_t *int64_record(void);
const record_type_t *float32_record(void);
const record_type_t *float64_record(void);
const record_type_t *text_record(void);
const record_type_t *bytes_record(void);
const record_type_t *digest_record(void);
const record_type_t *value_record(void);
const record_type_t *deferred_record(void);
const record_type_t *failure_record(void);

/* To and from a value, borrowing text from the input. A value of the wrong shape is `corrupt`. */
value_t record_encode(const record_type_t *type, const void *in, arena_t *arena);
MUST_CHECK status_t record_decode(const record_type_t *type, void *out, const value_t *value,
                                  arena_t *arena, failure_t *err);

/* To and from msgpack. The unpacked record borrows its text from `bytes`. */
void record_pack(const record_type_t *type, const void *in, buffer_t *out);
MUST_CHECK status_t record_unpack(const record_type_t *type, void *out, slice_t bytes,
                                  arena_t *arena, failure_t *err);

/* Unpacks all the bytes that `reader` has left. */
MUST_CHECK status_t record_read(const record_type_t *type, void *out, pack_reader_t *reader,
                                failure_t *err);

/* Whether two records pack to the same bytes. */
bool record_equal(const record_type_t *type, const void *a, const void *b);

/* A deep copy that borrows nothing. */
void record_clone(const record_type_t *type, void *out, const void *in, arena_t *arena);

#define RECORD(name)                              \
    typedef struct name name##_t;                 \
    const record_type_t *name##_record(void);     \
    struct name {                                 \
        FIELDS_##name(RECORD_MEMBER, RECORD_LIST) \
    }

#define RECORD_DEFINE(name)                                                                 \
    const record_type_t *name##_record(void) {                                              \
        typedef name##_t self_t;                                                            \
        static const record_field_t fields[] = {FIELDS_##name(RECORD_ONE, RECORD_MANY)};    \
        static const record_type_t type = {sizeof(self_t), record_encode_fields,            \
                                           record_decode_fields, fields, COUNT_OF(fields)}; \
        return &type;                                                                       \
    }

#define RECORD_MEMBER(type, name) type##_t name;
#define RECORD_LIST(type, name) \
    type##_t *name;             \
    size_t name##_count;
#define RECORD_ONE(type, name) \
    {{#name, sizeof #name - 1}, type##_record, offsetof(self_t, name), 0},
#define RECORD_MANY(type, name) \
    {{#name, sizeof #name - 1}, \
     type##_record,             \
     offsetof(self_t, name),    \
     offsetof(self_t, name##_count)},

value_t record_encode_fields(const record_type_t *type, const void *in, arena_t *arena);
status_t record_decode_fields(const record_type_t *type, void *out, const value_t *value,
                              arena_t *arena, failure_t *err);
