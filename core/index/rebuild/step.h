/* A step of a rebuild whose files have been written, and that waits to be committed. */
#pragma once

#include "core/index/manifest/manifest.h"

typedef enum {
    STEP_NONE,
    STEP_RECORD,  /* stores `next` as the collection's rebuild */
    STEP_SWITCH,  /* also ends it, unless too much has been written since it was prepared */
    STEP_AT_ONCE, /* applies the alteration of `next`, which needs no rebuilding */
    STEP_CANCEL,  /* stops the alteration that is running, or forgets one that has stopped */
    STEP_STOP,    /* ends the running alteration for good, with the `failure` of a document */
} step_kind_t;

/* `kind` is a step_kind_t. The step was prepared from a collection with the `assumed` schema, whose
 * rebuild had the digest `follows`. `assumed` and `next` have one item, or for a cancel none.
 * It rebuilt `rows`, and left `backlog` as rebuild_backlog counts it. Only a stop has a `failure`.
 */
#define FIELDS_rebuild_step(ONE, MANY) \
    ONE(uint32, kind)                  \
    ONE(digest, follows)               \
    MANY(schema, assumed)              \
    MANY(rebuild, next)                \
    ONE(uint64, rows)                  \
    ONE(uint64, backlog)               \
    MANY(failure, failure)
RECORD(rebuild_step);

/* Whether the step is meant to change the schema. */
static inline bool rebuild_step_alters(const rebuild_step_t *step) {
    return (step->kind == STEP_SWITCH || step->kind == STEP_AT_ONCE) && step->next_count &&
           step->next->alteration_count;
}
