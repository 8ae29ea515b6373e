#include "core/search/vector/shared_scan.h"

/* A block of wide codes has fewer vectors. */
enum { BLOCK_BYTES = 1 << 20, SUMS_EACH = BLOCK_VECTORS + 5 * SIFT_GROUP };

void convoy_join(convoy_t *convoy, rider_t *rider) {
    convoy->workbench = convoy->workbench ? convoy->workbench : zalloc(sizeof *convoy->workbench);
    rider->next = convoy->riders;
    convoy->riders = rider;
}

void convoy_leave(convoy_t *convoy, rider_t *rider) {
    rider_t **link = &convoy->riders;
    while (*link != rider) {
        link = &(*link)->next;
    }
    *link = rider->next;
}

void convoy_free(convoy_t *convoy) {
    free(convoy->sums.items);
    free(convoy->workbench);
}

const vector_span_t *convoy_place(const convoy_t *convoy, const vector_span_t *rows) {
    for (const rider_t *rider = convoy->riders; rider; rider = rider->next) {
        if (rider->rows && vector_span_is_like(rider->rows, rows)) {
            return rider->rows;
        }
    }
    return NULL;
}

static size_t find_sharers(const convoy_t *convoy, rider_t *leader,
                           rider_t *sharers[MOST_SHARERS]) {
    size_t count = 0;
    sharers[count++] = leader;
    for (rider_t *rider = convoy->riders; rider && count < MOST_SHARERS; rider = rider->next) {
        if (rider != leader && rider->rows &&
            rider->rows->unlisted.first == leader->rows->unlisted.first &&
            vector_span_is_like(rider->rows, leader->rows)) {
            sharers[count++] = rider;
        }
    }
    return count;
}

void convoy_advance(convoy_t *convoy, rider_t *rider) {
    rider_t *sharers[MOST_SHARERS];
    const part_query_t *queries[MOST_SHARERS];
    int32_t *sums[MOST_SHARERS];
    size_t sharer_count = find_sharers(convoy, rider, sharers);
    list_reserve(&convoy->sums, sharer_count * SUMS_EACH);
    uint32_t end = UINT32_MAX;
    for (size_t i = 0; i < sharer_count; i++) {
        queries[i] = sharers[i]->rows->probe->parts;
        sums[i] = convoy->sums.items + i * SUMS_EACH;
        end = MINIMUM(end, sharers[i]->rows->unlisted.end);
    }

    uint32_t *vectors = convoy->workbench->streamed;
    size_t most = MINIMUM(BLOCK_BYTES / (rider->rows->probe->parts->units * UNIT_BYTES),
                          (size_t)BLOCK_VECTORS);
    size_t count = vector_span_list(rider->rows, end, vectors, most);
    part_codes_t part = {0};
    if (count && vector_codes_read_listed(&rider->rows->codes, 0, vectors, count, &part)) {
        codec_correlate(rider->rows->codes.codec, queries, sharer_count, &part, vectors, count,
                        sums);
    } else {
        count = 0;
    }
    uint32_t next = rider->rows->unlisted.first;
    for (size_t i = 0; i < sharer_count; i++) {
        sharers[i]->rows->unlisted.first = next;
        sharers[i]->take(sharers[i], &part, (summed_t){count, vectors, sums[i]});
    }
}
