/* Actions on different ids do not bear on each other. So the ids are shared out by their hashes
 * among as many passes as it takes for those of one pass to fit in memory. */
#include "core/input/actions.h"

#include "core/base/bits.h"
#include "core/base/cancel.h"
#include "core/base/hash.h"
#include "core/base/intern.h"
#include "core/base/limits.h"
#include "core/base/memory_permit.h"
#include "core/base/pack.h"
#include "core/input/location.h"
#include "core/input/patching.h"
#include "core/input/stored_cells.h"

enum { DEFAULT_MEMORY_BYTES = 16 << 20 };

typedef enum { ID_UNTOUCHED, ID_WRITTEN, ID_DELETED } id_status_t;

typedef struct {
    id_status_t status;
    row_t row; /* if it is written */
} id_state_t;

typedef struct {
    rows_t *rows;
    const actions_options_t *options;
    actions_outcome_t *outcome;
    arena_t *arena; /* of the outcome */
    size_t deleted_bytes;
    rows_t left; /* has only heads */

    intern_t ids; /* of this pass */
    LIST(id_state_t) states;
    arena_t row_arena;
    buffer_t packed;
} player_t;

static status_t read_body(player_t *self, const row_t *row, value_t *out, failure_t *err) {
    slice_t body;
    TRY(memory_permit_acquire(row->body_size, err));
    TRY(spool_read(self->rows->bodies, row->body_offset, row->body_size, &body, err));
    TRY(pack_parse(out, arena_copy(&self->row_arena, body), &self->row_arena, err));
    if (row->place.source->notation != NOTATION_JSON) {
        cells_keep(out, row->place.source, &self->row_arena);
    }
    return STATUS_OK;
}

static status_t observe(player_t *self, const value_t *document, failure_t *err) {
    value_t unseen = cells_omit(document, &self->row_arena);
    return inference_observe(self->options->inference, &unseen, self->rows->current.place,
                             &self->row_arena, err);
}

/* The document as the earlier actions have left it, or null. */
static status_t read_document(player_t *self, const id_state_t *state, value_t *out,
                              failure_t *err) {
    earlier_t *earlier = self->options->earlier;
    *out = (value_t){0};
    if (state->status == ID_WRITTEN) {
        return read_body(self, &state->row, out, err);
    }
    self->outcome->has_read_stored |= state->status == ID_UNTOUCHED;
    if (state->status == ID_UNTOUCHED && earlier) {
        earlier_document_t found;
        TRY(earlier->find(earlier, self->rows->current_id, NULL, &found, &self->row_arena, err));
        *out = found.stored;
    }
    return STATUS_OK;
}

static status_t create(player_t *self, id_state_t *state, failure_t *err) {
    value_t document;
    *state = (id_state_t){ID_WRITTEN, self->rows->current};
    TRY(read_body(self, &state->row, &document, err));
    return observe(self, &document, err);
}

static status_t update(player_t *self, id_state_t *state, const value_t *before, failure_t *err) {
    const schema_t *schema = self->options->schema;
    value_t patch;
    value_t document = *before;
    TRY(read_body(self, &self->rows->current, &patch, err));
    TRY(patch_merge(&document, &patch, schema, &self->row_arena, err));
    TRY(location_follow_from(&document, before, schema, &self->row_arena, err));
    TRY(observe(self, &document, err));
    self->packed.size = 0;
    pack_append(&self->packed, &document);
    TRY(rows_check_size(self->packed.size, err));
    row_t row = self->rows->current;
    row.body_offset = spool_size(self->rows->bodies);
    row.body_size = (uint32_t)self->packed.size;
    spool_append(self->rows->bodies, self->packed.data, self->packed.size);
    *state = (id_state_t){ID_WRITTEN, row};
    return STATUS_OK;
}

static status_t play_conditional(player_t *self, id_state_t *state, failure_t *err) {
    const row_t *row = &self->rows->current;
    slice_t id = self->rows->current_id;
    value_t document;
    arena_reset(&self->row_arena);
    TRY(read_document(self, state, &document, err));
    bool creates = row->action == ROW_CREATE || row->action == ROW_CREATE_IF_MISSING;
    if (document.kind != VALUE_NULL) {
        return !creates ? update(self, state, &document, err)
               : row->action == ROW_CREATE
                   ? failure_set(
                         err, STATUS_CONFLICT,
                         "there is a document \"%.*s\" already, which \"create\" may not replace",
                         SLICE_ARGS(id))
                   : STATUS_OK;
    }
    if (creates) {
        return create(self, state, err);
    }
    return row->action == ROW_UPDATE
               ? failure_set(err, STATUS_NOT_FOUND, "there is no document \"%.*s\" to update",
                             SLICE_ARGS(id))
               : STATUS_OK;
}

static status_t play_row(player_t *self, failure_t *err) {
    const row_t *row = &self->rows->current;
    slice_t id = self->rows->current_id;
    uint32_t number = intern_add(&self->ids, id);
    if (number == self->states.count) {
        list_push(&self->states, (id_state_t){0});
    }
    id_state_t *state = &self->states.items[number];
    self->outcome->has_moved_rows |= state->status != ID_UNTOUCHED || row->action > ROW_CREATE;
    if (row->action == ROW_ADD && state->status == ID_WRITTEN && !self->options->keep_last) {
        return failure_set(err, STATUS_INVALID,
                           "the id \"%.*s\" comes twice, at " PLACE_FORMAT " and at " PLACE_FORMAT
                           "; --keep-last keeps the last",
                           SLICE_ARGS(id), PLACE_ARGS(state->row.place), PLACE_ARGS(row->place));
    }
    if (!row_action_is_conditional(row->action)) {
        *state = (id_state_t){row->action == ROW_DELETE ? ID_DELETED : ID_WRITTEN, *row};
        return STATUS_OK;
    }
    status_t status = play_conditional(self, state, err);
    memory_permit_release();
    return status ? failure_wrap(err, PLACE_FORMAT, PLACE_ARGS(row->place)) : STATUS_OK;
}

static status_t add_deleted(player_t *self, slice_t id, failure_t *err) {
    actions_outcome_t *outcome = self->outcome;
    self->deleted_bytes += id.size;
    if (outcome->deleted_count == LIMIT_IDS || self->deleted_bytes > LIMIT_DOCUMENT_BYTES) {
        return failure_set(err, STATUS_LIMIT,
                           "one ingest may delete %d ids, of %d bytes in all; split the file",
                           LIMIT_IDS, LIMIT_DOCUMENT_BYTES);
    }
    arena_push(self->arena, outcome->deleted, outcome->deleted_count, arena_copy(self->arena, id));
    return STATUS_OK;
}

static status_t play_pass(player_t *self, uint64_t pass, uint64_t passes, failure_t *err) {
    rows_t *rows = self->rows;
    intern_free(&self->ids);
    self->states.count = 0;
    for (rows_rewind(rows); rows->visited < rows->count;) {
        TRY(cancel_check(err));
        TRY(rows_advance(rows, err));
        TRY(hash_bytes(rows->current_id) % passes == pass ? play_row(self, err) : STATUS_OK);
    }
    for (uint32_t i = 0; i < self->states.count; i++) {
        const id_state_t *state = &self->states.items[i];
        if (state->status == ID_WRITTEN) {
            rows_append_head(&self->left, state->row, intern_key(&self->ids, i));
        } else if (state->status == ID_DELETED) {
            TRY(add_deleted(self, intern_key(&self->ids, i), err));
        }
    }
    return STATUS_OK;
}

status_t actions_play(rows_t *rows, const actions_options_t *options, actions_outcome_t *outcome,
                      arena_t *arena, failure_t *err) {
    *outcome = (actions_outcome_t){0};
    player_t player = {.rows = rows,
                       .options = options,
                       .outcome = outcome,
                       .arena = arena,
                       .left = {.heads = spool_new(options->scratch)}};
    uint64_t passes =
        divide_up(spool_size(rows->heads),
                  options->memory_bytes ? options->memory_bytes : DEFAULT_MEMORY_BYTES);
    status_t status = STATUS_OK;
    for (uint64_t pass = 0; !status && pass < passes; pass++) {
        status = play_pass(&player, pass, passes, err);
    }
    if (!status && outcome->has_moved_rows) {
        spool_t *played = rows->heads;
        rows->heads = player.left.heads;
        rows->count = player.left.count;
        player.left.heads = played;
    }
    rows_rewind(rows);
    rows_free(&player.left);
    intern_free(&player.ids);
    free(player.states.items);
    arena_free(&player.row_arena);
    buffer_free(&player.packed);
    return status;
}
