/* The list of what a mapping has and its schema lacks. Fields that lose the same share a line. */
#pragma once

#include "core/base/value.h"

typedef struct {
    slice_t what;
    slice_t names; /* of the first fields, with commas */
    size_t fields;
} es_loss_t;

/* All zeros is the empty list. */
typedef struct {
    es_loss_t *items;
    size_t count;
    size_t unlisted; /* for lack of room */
} es_losses_t;

/* `field` is empty for a setting of the whole index. */
void es_losses_add(es_losses_t *losses, slice_t field, slice_t what, arena_t *arena);
/* Appends a sentence for each line to the array `notes`. */
void es_losses_to_notes(const es_losses_t *losses, value_t *notes, arena_t *arena);
