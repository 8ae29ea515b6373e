/* What a run of versions says became of each change: how a submitter learns its outcome, and how an
 * ingestor avoids applying a change twice. All zeros is the empty ledger. */
#pragma once

#include "core/index/commit/change.h"

typedef struct {
    uint64_t after;      /* it has the verdicts of the versions after this one… */
    uint64_t through;    /* …up to this one */
    uint64_t generation; /* of `through` */
    intern_t ids;
    LIST(verdict_t) verdicts;
    arena_t arena;
} ledger_t;

/* Makes it cover the versions after `base`, through `newest`. It is `expired` if clean-up has
 * removed one of them, even if a frozen ingestor has since put another in its place. */
MUST_CHECK status_t ledger_cover(ledger_t *ledger, store_t *store, uint64_t base, uint64_t newest,
                                 failure_t *err);
/* Saves reading a version that the caller has just committed. */
void ledger_note(ledger_t *ledger, const manifest_t *manifest);

/* NULL if there is none. It is lent until the ledger next changes. */
const verdict_t *ledger_find(const ledger_t *ledger, slice_t change);

void ledger_free(ledger_t *ledger);
