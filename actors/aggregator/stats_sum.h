/* The sum of the findings to one inquiry. */
#pragma once

#include "proto/message.h"

typedef struct {
    const inquiry_t *inquiry;
    tally_t *tallies;
    expansion_t *expansion;
    summary_t *summary; /* NULL unless the inquiry summarises */
} fold_t;

/* The inquiry and the arena are lent. After a failure too, the fold is to be released. */
MUST_CHECK status_t fold_start(fold_t *fold, const inquiry_t *inquiry, arena_t *arena,
                               failure_t *err);
void fold_release(fold_t *fold);

MUST_CHECK status_t fold_add(fold_t *fold, const findings_t *findings, failure_t *err);
/* Checks the collection-wide limits, and fills in all but the failure. */
MUST_CHECK status_t fold_finish(fold_t *fold, gathered_t *out, arena_t *arena, failure_t *err);
