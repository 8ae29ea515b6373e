/* The order of a ranked list, which of its documents stand for a group, and where a page starts. */
#pragma once

#include "core/search/collect/candidate.h"
#include "core/search/collect/scan.h"

typedef enum { SORT_BY_FIELD, SORT_BY_SCORE, SORT_BY_ID } sort_by_t;

#define FIELDS_sort_key(ONE, MANY) \
    ONE(uint32, by)                \
    ONE(text, field)               \
    ONE(flag, descending)
RECORD(sort_key);

/* All zeros is the first page by score. With `collapse`, only the best document of each of that
 * field's values is ranked. Only keys that follow `after` are. With `titled`, a shorter title
 * comes first among equal scores, and candidates have their titles. Unless `most_key_bytes` is 0,
 * no row's key may be longer, without its id, and a longer title is cut to one byte more. */
#define FIELDS_order(ONE, MANY) \
    MANY(sort_key, sort)        \
    ONE(text, collapse)         \
    ONE(bytes, after)           \
    ONE(flag, titled)           \
    ONE(uint32, most_key_bytes)
RECORD(order);

/* `sort` is null or strings such as "-year", and `collapse.data` may be NULL. */
MUST_CHECK status_t order_compile(order_t *out, const value_t *sort, slice_t collapse,
                                  const schema_t *schema, arena_t *arena, failure_t *err);

/* Whether keys start with the score. Unless `titled`, the id is all that follows. */
static inline bool order_is_by_score(const order_t *order) {
    return order->sort_count == 0;
}

static inline bool order_admits_key(const order_t *order, size_t size) {
    return !order->most_key_bytes || size <= order->most_key_bytes;
}

/* The `limit` of a key or a title that the order does not admit. */
status_t order_key_too_long(const order_t *order, failure_t *err);

/* Reads rows' keys and groups from their columns. */
typedef struct order_reader order_reader_t;

/* The reader lives in `arena`, and borrows the rest. An order that makes no sense is `corrupt`. */
MUST_CHECK status_t order_reader_new(order_reader_t **out, const order_t *order,
                                     const schema_t *schema, arena_t *arena, failure_t *err);

/* A key without its id. No such key is the start of another. One that outgrows the order's
 * `most_key_bytes` is left unfinished. */
void order_append_key(order_reader_t *reader, const segment_t *segment, uint32_t row, float score,
                      buffer_t *key);
/* Nothing if the row is a group of its own. */
void order_append_group(order_reader_t *reader, const segment_t *segment, uint32_t row,
                        buffer_t *group);
/* Nothing unless the order is `titled`. */
void order_append_title(order_reader_t *reader, const segment_t *segment, uint32_t row,
                        buffer_t *title);
