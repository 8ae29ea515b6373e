/* Memory that requests share. A request claims what it may come to need, and waits until that is
 * granted. Claims are granted strictly in order, so a large one is never starved by smaller ones.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* All zeros is a claim to nothing. It must stay where it is until it is released. */
typedef struct claim {
    struct budget *budget;
    uint64_t bytes;
    bool is_waiting;
    struct claim *next;
} claim_t;

/* Give `capacity`, and leave the rest zero. */
typedef struct budget {
    uint64_t capacity;
    uint64_t granted;
    claim_t *waiting; /* the oldest first */
    bool has_woken;   /* a claim that waited has been granted; for the owner to clear */
} budget_t;

/* A claim to more than the capacity is one to all of it. */
void budget_claim(budget_t *budget, claim_t *claim, uint64_t bytes);

/* Whether it was granted or still waits. It is all zeros afterwards. */
void claim_release(claim_t *claim);
