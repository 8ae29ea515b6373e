#include "core/schema/es_losses.h"

#define NOT_CARRIED "not carried over from the mapping: "

enum { MOST_LINES = 100, MOST_NAMES = 20 };

void es_losses_add(es_losses_t *losses, slice_t field, slice_t what, arena_t *arena) {
    size_t i = 0;
    while (i < losses->count && !slice_equal(losses->items[i].what, what)) {
        i++;
    }
    if (i == MOST_LINES) {
        losses->unlisted++;
        return;
    }
    if (i == losses->count) {
        arena_push(arena, losses->items, losses->count, (es_loss_t){what, SLICE(""), 0});
    }
    es_loss_t *loss = &losses->items[i];
    if (field.size && loss->fields++ < MOST_NAMES) {
        loss->names = arena_printf(arena, "%s%s%.*s", loss->names.data,
                                   loss->names.size ? ", " : "", SLICE_ARGS(field));
    }
}

void es_losses_to_notes(const es_losses_t *losses, value_t *notes, arena_t *arena) {
    for (size_t i = 0; i < losses->count; i++) {
        const es_loss_t *loss = &losses->items[i];
        slice_t more = loss->fields > MOST_NAMES
                           ? arena_printf(arena, " and %zu more", loss->fields - MOST_NAMES)
                           : SLICE("");
        slice_t note = arena_printf(arena, NOT_CARRIED "%s%s%s%s", loss->names.data, more.data,
                                    loss->fields ? ": " : "", loss->what.data);
        value_append(notes, value_text(note), arena);
    }
    if (losses->unlisted) {
        slice_t note = arena_printf(arena, NOT_CARRIED "%zu more settings", losses->unlisted);
        value_append(notes, value_text(note), arena);
    }
}
