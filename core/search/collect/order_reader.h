/* Reads each row's order key, group and title from its segment's columns. */
#pragma once

#include "core/search/collect/order.h"
#include "core/segment/segment.h"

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
