/* What a coordinator caches of one version: the manifest, term statistics, the ranges of boosted
 * fields, and the suggestions for short prefixes. Reference-counted by the jobs that have pinned
 * the version. */
#pragma once

#include "proto/message.h"

typedef struct version_cache version_cache_t;

version_cache_t *version_cache_new(const manifest_t *manifest);
version_cache_t *version_cache_retain(version_cache_t *cache);
void version_cache_release(version_cache_t **cache);

const manifest_t *version_cache_manifest(const version_cache_t *cache);

bool version_cache_get_stats(version_cache_t *cache, slice_t collection, const term_t *term,
                             term_stats_t *stats);
void version_cache_put_stats(version_cache_t *cache, slice_t collection, const term_t *term,
                             term_stats_t stats);

bool version_cache_get_range(version_cache_t *cache, slice_t collection, slice_t field,
                             value_range_t *range);
void version_cache_put_range(version_cache_t *cache, slice_t collection, slice_t field,
                             value_range_t range);

/* The answer is lent until the next version_cache_put_answer. */
bool version_cache_get_answer(version_cache_t *cache, const question_t *question, value_t *answer);
void version_cache_put_answer(version_cache_t *cache, const question_t *question,
                              const value_t *answer);
/* Lists up to `most` questions that were answered from the cache, most often served first. */
size_t version_cache_most_served(const version_cache_t *cache, question_t *questions, size_t most,
                                 arena_t *arena);
