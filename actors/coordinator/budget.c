#include "actors/coordinator/budget.h"

#include <assert.h>

#include "core/base/memory.h"

/* Returns whether it granted any. */
static bool grant(budget_t *budget) {
    claim_t *oldest = budget->waiting;
    while (budget->waiting && budget->waiting->bytes <= budget->capacity - budget->granted) {
        claim_t *claim = budget->waiting;
        budget->waiting = claim->next;
        budget->granted += claim->bytes;
        claim->is_waiting = false;
    }
    return budget->waiting != oldest;
}

/* The pointer to a claim in the queue; for NULL, the end of the queue. */
static claim_t **link_to(budget_t *budget, const claim_t *claim) {
    claim_t **link = &budget->waiting;
    while (*link != claim) {
        link = &(*link)->next;
    }
    return link;
}

void budget_claim(budget_t *budget, claim_t *claim, uint64_t bytes) {
    assert(!claim->budget);
    *claim = (claim_t){budget, MINIMUM(bytes, budget->capacity), .is_waiting = true};
    *link_to(budget, NULL) = claim;
    grant(budget);
}

void claim_release(claim_t *claim) {
    budget_t *budget = claim->budget;
    if (!budget) {
        return;
    }
    if (claim->is_waiting) {
        *link_to(budget, claim) = claim->next;
    } else {
        budget->granted -= claim->bytes;
    }
    *claim = (claim_t){0};
    budget->has_woken |= grant(budget);
}
