/* The kernel sifts by one threshold, so it gets the lowest. After each stage of the codes, the
 * vectors that are left are held to the threshold of their own row. */
#include "core/search/vector/sieve.h"

#include <math.h>

enum { SIEVE_VECTORS = 1024 };

/* The vectors of some rows. */
typedef struct {
    const vector_span_t *span;
    shortlist_t list;
    uint32_t ends[SIEVE_ROWS]; /* of each row's vectors on the list; these never fall */
    float thresholds[SIEVE_ROWS];
    float lowest;
    bool stays[SIEVE_ROWS];
} sieve_t;

/* Lists the vectors of the rows from `first` on, and returns the first row that has no room. A row
 * that cannot be listed even alone just stays. */
static size_t list_vectors(sieve_t *self, const uint32_t *rows, size_t first, size_t count) {
    shortlist_t *list = &self->list;
    list->count = 0;
    self->lowest = INFINITY;
    uint32_t end = 0;
    for (size_t i = first; i < count; i++) {
        vector_range_t range = vectors_of_rows(&self->span->vectors, rows[i], rows[i] + 1);
        bool fits = range.end - range.first <= SIEVE_VECTORS - list->count;
        if (!fits && list->count) {
            return i;
        }
        self->stays[i] = !fits || range.first == range.end || range.first < end;
        if (!self->stays[i]) {
            for (end = range.first; end < range.end; end++) {
                list->vectors[list->count++] = end;
            }
            self->lowest = MINIMUM(self->lowest, self->thresholds[i]);
        }
        self->ends[i] = end;
    }
    return count;
}

/* The position of a listed vector's row, which is `from` or later. */
static size_t owner_of(const sieve_t *self, uint32_t vector, size_t from) {
    while (self->ends[from] <= vector) {
        from++;
    }
    return from;
}

static void apply_own_thresholds(sieve_t *self, size_t owner) {
    shortlist_t *list = &self->list;
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++) {
        owner = owner_of(self, list->vectors[i], owner);
        list->vectors[kept] = list->vectors[i];
        list->estimates[kept] = list->estimates[i];
        list->slacks[kept] = list->slacks[i];
        kept += list->bounds[i] >= self->thresholds[owner];
    }
    list->count = kept;
}

/* Sifts the list, whose rows start at `owner`. */
static void sift_stages(sieve_t *self, size_t owner) {
    int32_t sums[SIEVE_VECTORS + SIFT_GROUP];
    size_t stages = codec_stage_count(self->span->codes.codec);
    self->span->span->work.compared += self->list.count;
    for (size_t stage = 0; stage < stages && self->list.count; stage++) {
        vector_span_sift(self->span, stage, self->lowest, &self->list, sums);
        apply_own_thresholds(self, owner);
    }
    for (size_t i = 0; i < self->list.count; i++) {
        owner = owner_of(self, self->list.vectors[i], owner);
        self->stays[owner] = true;
    }
}

size_t vector_span_sieve(const vector_span_t *self, uint32_t *rows, const float *cutoffs,
                         size_t count) {
    if (!self->probe) {
        return count;
    }
    uint32_t vectors[SIEVE_VECTORS + SIFT_GROUP] = {0};
    float numbers[3][SIEVE_VECTORS + SIFT_GROUP];
    sieve_t sieve = {self, .list = {0, vectors, numbers[0], numbers[1], numbers[2]}};
    for (size_t i = 0; i < count; i++) {
        sieve.thresholds[i] = i && cutoffs[i] == cutoffs[i - 1]
                                  ? sieve.thresholds[i - 1]
                                  : probe_threshold(self->probe, cutoffs[i]);
    }
    for (size_t first = 0, end; first < count; first = end) {
        end = list_vectors(&sieve, rows, first, count);
        sift_stages(&sieve, first);
    }
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        rows[kept] = rows[i];
        kept += sieve.stays[i];
    }
    return kept;
}
