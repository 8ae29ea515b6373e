/* Gets the files of a copy into its target, and sends only those that the target lacks. */
#pragma once

#include "core/index/manifest/staged_files.h"

/* Set the first three members, and leave the rest zero. */
typedef struct {
    store_t *source;
    store_t *target;
    arena_t *arena;

    uint64_t sent_bytes;
    LIST(file_entry_t) sent; /* by their names in the target */
    staged_files_t staged;   /* the names that were made for an update */

    bool is_update;
    intern_t arrived;               /* in a first copy: the names that have been verified */
    intern_t stamps;                /* in an update: those of the files that can be used again */
    LIST(struct alike_files) alike; /* for each of `stamps` */
} shipment_t;

/* Begins a try, in which the target's files among `held` may be used again. */
MUST_CHECK status_t shipment_begin_update(shipment_t *shipment, file_entries_t held,
                                          failure_t *err);
/* Sees that the target has the source's file, and sets the name that it has there. */
MUST_CHECK status_t shipment_deliver(shipment_t *shipment, file_entry_t *file, failure_t *err);
/* If an update certainly made no version, pass `false`, and the files that it sent are removed. */
void shipment_close(shipment_t *shipment, bool may_be_in_use);
