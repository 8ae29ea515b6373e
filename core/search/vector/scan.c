/* Codes only ever rule a row out. Each span's vectors reach the refiner in the way that suits its
 * codes and its mask, and the refiner does the rest. */
#include "core/search/vector/scan.h"

#include "core/search/vector/sign_scan.h"

/* Under a mask that admits less than this share, picking vectors out beats any stream. */
static const double STREAMED_DENSITY = 0.125;

typedef enum { READ_SIGNS, READ_STREAM, READ_PICKED, READ_ORIGINALS, READ_WAYS } read_way_t;

typedef struct {
    scan_t scan;
    arena_t arena;
    shared_scan_t *shared_scan;
    refiner_t refiner;
    sign_scan_t signs;
    scan_member_t member;
    struct span_positions {
        uint32_t *items;
        size_t count;
    } unread[READ_WAYS]; /* the spans of each way */
} vector_scan_t;

static span_t *pick_block(vector_scan_t *self) {
    for (struct span_positions *spans = &self->unread[READ_PICKED]; spans->count;
         spans->items++, spans->count--) {
        const vector_span_t *rows = &self->refiner.spans[*spans->items];
        if (refiner_take_unlisted(&self->refiner, *spans->items, rows->unlisted.end)) {
            return rows->span;
        }
    }
    return NULL;
}

static span_t *score_originals(vector_scan_t *self) {
    refiner_t *refiner = &self->refiner;
    uint32_t *vectors = refiner->scratch->streamed->vectors;
    for (struct span_positions *spans = &self->unread[READ_ORIGINALS]; spans->count;
         spans->items++, spans->count--) {
        vector_span_t *rows = &refiner->spans[*spans->items];
        size_t count =
            vector_span_list(rows, rows->unlisted.end, vectors, refiner_step_vectors(refiner));
        for (size_t i = 0; i < count; i++) {
            vector_span_prefetch(rows, vectors, count, i);
            vector_span_offer(rows, vectors[i], &refiner->similarity, refiner->collector);
        }
        rows->span->work.compared += count;
        if (count) {
            return rows->span;
        }
    }
    return NULL;
}

static span_t *step(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    span_t *span = self->refiner.next_round ? refiner_raise_cutoff(&self->refiner) : NULL;
    span = span ? span : shared_scan_advance(self->shared_scan, &self->member);
    span = span ? span : pick_block(self);
    span = span ? span : sign_scan_step(&self->signs);
    span = span ? span : score_originals(self);
    return span ? span : refiner_finish(&self->refiner);
}

static void destroy(scan_t *scan) {
    vector_scan_t *self = (vector_scan_t *)scan;
    shared_scan_leave(self->shared_scan, &self->member);
    sign_scan_free(&self->signs);
    refiner_free(&self->refiner);
    arena_free(&self->arena);
    free(self);
}

static read_way_t way_to_read(const vector_span_t *rows) {
    if (!rows->probe) {
        return READ_ORIGINALS;
    }
    if (vector_span_density(rows) < STREAMED_DENSITY) {
        return READ_PICKED;
    }
    /* Where a few directions have most of the variance, the first part is the shorter code. */
    const codec_t *codec = rows->codes.codec;
    bool may_use_signs = rows->caps && rows->prunes && rows->codes.signs.size;
    return may_use_signs && codec_sign_bytes(codec) < codec_stage_bytes(codec, 0) ? READ_SIGNS
                                                                                  : READ_STREAM;
}

/* A scan that begins while another is streaming the same rows starts at the other's position, and
 * wraps round to the earlier vectors at the end. Those become the span at position `spare`. */
static void join_running_scan(vector_scan_t *self, uint32_t spare) {
    struct span_positions *streamed = &self->unread[READ_STREAM];
    for (size_t joined = 0; joined < streamed->count; joined++) {
        vector_span_t *rows = &self->refiner.spans[streamed->items[joined]];
        const vector_span_t *peer = shared_scan_find_peer(self->shared_scan, rows);
        if (!peer || peer->unlisted.first >= rows->unlisted.end) {
            continue;
        }
        uint32_t *order = arena_array(&self->arena, uint32_t, streamed->count + 1);
        for (size_t i = 0; i < streamed->count; i++) {
            order[i] = streamed->items[(joined + i) % streamed->count];
        }
        streamed->items = order;
        if (peer->unlisted.first > rows->unlisted.first) {
            self->refiner.spans[spare] = *rows;
            self->refiner.spans[spare].unlisted.end = rows->unlisted.first = peer->unlisted.first;
            order[streamed->count++] = spare;
        }
        return;
    }
}

scan_t *flat_scan_new(const vector_search_t *search, const vector_span_t *spans, size_t count,
                      arena_t arena) {
    vector_scan_t *self = zalloc(sizeof *self);
    *self = (vector_scan_t){{step, destroy}, arena, .shared_scan = search->shared_scan};
    shared_scan_join(self->shared_scan, &self->member);
    vector_span_t *own = arena_array(&self->arena, vector_span_t, count + 1);
    self->refiner = refiner_of(search, own, self->shared_scan->scratch);
    for (uint32_t i = 0; i < count; i++) {
        own[i] = spans[i];
        if (own[i].unlisted.first < own[i].unlisted.end) {
            struct span_positions *unread = &self->unread[way_to_read(&own[i])];
            arena_push(&self->arena, unread->items, unread->count, i);
        }
    }
    join_running_scan(self, (uint32_t)count);
    self->member.refiner = &self->refiner;
    self->member.spans = self->unread[READ_STREAM].items;
    self->member.span_count = self->unread[READ_STREAM].count;
    self->signs = sign_scan_of(&self->refiner, self->unread[READ_SIGNS].items,
                               self->unread[READ_SIGNS].count);
    return &self->scan;
}
