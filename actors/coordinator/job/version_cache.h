/* What a coordinator knows of one version: its manifest, and the tallies and the suggestions for
 * short prefixes that it has learned, so that those cost no message. Reference-counted by the jobs
 * that have pinned it. */
#pragma once

#include "proto/message.h"

typedef struct catalog catalog_t;

catalog_t *catalog_new(const manifest_t *manifest);
catalog_t *catalog_retain(catalog_t *catalog);
void catalog_release(catalog_t **catalog);

const manifest_t *catalog_manifest(const catalog_t *catalog);

bool catalog_recall(catalog_t *catalog, slice_t collection, const term_t *term, tally_t *tally);
void catalog_remember(catalog_t *catalog, slice_t collection, const term_t *term, tally_t tally);

/* The answer is lent until another is remembered. */
bool catalog_recall_answer(catalog_t *catalog, const question_t *question, value_t *answer);
void catalog_remember_answer(catalog_t *catalog, const question_t *question, const value_t *answer);
/* Lists up to `most` of the questions whose answers were recalled, the most often first. */
size_t catalog_most_served(const catalog_t *catalog, question_t *questions, size_t most,
                           arena_t *arena);
