#include "core/search/vector/shared_scan.h"

/* A block of wide codes has fewer vectors. */
enum { BLOCK_BYTES = 1 << 20, SUMS_EACH = BLOCK_VECTORS + 5 * SIFT_GROUP };

void shared_scan_join(shared_scan_t *self, scan_member_t *member) {
    self->scratch = self->scratch ? self->scratch : zalloc(sizeof *self->scratch);
    member->next = self->members;
    self->members = member;
}

void shared_scan_leave(shared_scan_t *self, scan_member_t *member) {
    scan_member_t **link = &self->members;
    while (*link != member) {
        link = &(*link)->next;
    }
    *link = member->next;
}

void shared_scan_free(shared_scan_t *self) {
    free(self->sums.items);
    free(self->scratch);
}

const vector_span_t *shared_scan_find_peer(const shared_scan_t *self, const vector_span_t *rows) {
    for (const scan_member_t *member = self->members; member; member = member->next) {
        if (member->rows && vector_span_same_rows(member->rows, rows)) {
            return member->rows;
        }
    }
    return NULL;
}

static size_t find_sharers(const shared_scan_t *self, scan_member_t *leader,
                           scan_member_t *sharers[MOST_SHARED_QUERIES]) {
    size_t count = 0;
    sharers[count++] = leader;
    for (scan_member_t *member = self->members; member && count < MOST_SHARED_QUERIES;
         member = member->next) {
        if (member != leader && member->rows &&
            member->rows->unlisted.first == leader->rows->unlisted.first &&
            vector_span_same_rows(member->rows, leader->rows)) {
            sharers[count++] = member;
        }
    }
    return count;
}

void shared_scan_advance(shared_scan_t *self, scan_member_t *member) {
    scan_member_t *sharers[MOST_SHARED_QUERIES];
    const part_query_t *queries[MOST_SHARED_QUERIES];
    int32_t *sums[MOST_SHARED_QUERIES];
    size_t sharer_count = find_sharers(self, member, sharers);
    list_reserve(&self->sums, sharer_count * SUMS_EACH);
    uint32_t end = UINT32_MAX;
    for (size_t i = 0; i < sharer_count; i++) {
        queries[i] = sharers[i]->rows->probe->parts;
        sums[i] = self->sums.items + i * SUMS_EACH;
        end = MINIMUM(end, sharers[i]->rows->unlisted.end);
    }

    uint32_t *vectors = self->scratch->streamed;
    size_t most = MINIMUM(BLOCK_BYTES / (member->rows->probe->parts->units * UNIT_BYTES),
                          (size_t)BLOCK_VECTORS);
    size_t count = vector_span_list(member->rows, end, vectors, most);
    part_codes_t part = {0};
    if (count && vector_codes_read_listed(&member->rows->codes, 0, vectors, count, &part)) {
        codec_correlate(member->rows->codes.codec, queries, sharer_count, &part, vectors, count,
                        sums);
    } else {
        count = 0;
    }
    uint32_t next = member->rows->unlisted.first;
    for (size_t i = 0; i < sharer_count; i++) {
        sharers[i]->rows->unlisted.first = next;
        sharers[i]->take(sharers[i], &part, (summed_t){count, vectors, sums[i]});
    }
}
