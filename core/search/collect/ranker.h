/* The collector behind a ranked list. It admits the rows that beat both its own k-th best and the
 * cutoff that it has been told, and holds them until they are sent. */
#pragma once

#include "core/search/collect/candidate.h"
#include "core/search/collect/collector.h"
#include "core/search/collect/order.h"

typedef struct ranker ranker_t;

/* All but `k` are lent for its lifetime. An order that makes no sense is `corrupt`. */
MUST_CHECK status_t ranker_new(ranker_t **out, size_t k, const order_t *order,
                               const schema_t *schema, arena_t *arena, failure_t *err);
void ranker_destroy(ranker_t **ranker);

collector_t *ranker_collector(ranker_t *ranker);

/* For one who works in slices. From the first call on, a ranker does a few milliseconds of work
 * after each, and defers the rows that are left. Returns whether there were any such rows, in which
 * case the slice has been spent on them. */
bool ranker_begin_slice(ranker_t *ranker);
/* Whether rows are deferred, so that a drain was not yet of all that it has been offered. */
bool ranker_has_deferred(const ranker_t *ranker);

/* `limit` if a row's key was longer than the order admits. */
MUST_CHECK status_t ranker_check(const ranker_t *ranker, failure_t *err);

/* Takes a cutoff from outside. One that is no better than the present one changes nothing. */
void ranker_raise_cutoff(ranker_t *ranker, slice_t key);

/* After a drain: the best cutoff ever applied, or empty. Every row that was skipped or dropped
 * ranks after it. */
slice_t ranker_cutoff(const ranker_t *ranker);

/* Whether that is its own k-th best. */
bool ranker_is_filled(const ranker_t *ranker);

/* How many of a shard's rows have been admitted since this was last asked. */
uint64_t ranker_take_admitted(ranker_t *ranker, uint32_t shard);

/* The size of the candidates that have keys and have not been drained. */
size_t ranker_waiting_bytes(const ranker_t *ranker);

/* Appends the waiting candidates, packed, less those that the cutoff has since overtaken. */
void ranker_drain(ranker_t *ranker, buffer_t *batch);

/* A copy of its best, for one who needs no batches. */
ranked_t ranker_list(ranker_t *ranker, arena_t *arena);
