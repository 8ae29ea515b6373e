#include "core/search/collect/candidate.h"

#include <math.h>

void candidate_append(buffer_t *out, const candidate_t *candidate) {
    sized_append(out, candidate->key);
    sized_append(out, candidate->group);
    sized_append(out, candidate->title);
    varint_append(out, candidate->id_size);
    varint_append(out, candidate->match_detail);
    buffer_append(out, &candidate->score, sizeof candidate->score);
}

bool candidate_take(slice_t *bytes, candidate_t *out) {
    uint64_t id_size;
    uint64_t match_detail;
    if (!sized_take(bytes, &out->key) || !sized_take(bytes, &out->group) ||
        !sized_take(bytes, &out->title) || !varint_take(bytes, &id_size) ||
        !varint_take(bytes, &match_detail) || id_size > out->key.size ||
        bytes->size < sizeof out->score) {
        return false;
    }
    out->id_size = (uint32_t)id_size;
    out->match_detail = (uint32_t)match_detail;
    memcpy(&out->score, bytes->data, sizeof out->score);
    *bytes = slice_from(*bytes, sizeof out->score);
    return isfinite(out->score);
}

/* Negative floats already grow as they get worse; the others need their magnitude flipped. */
static uint32_t flip_unless_negative(uint32_t bits) {
    return bits >> 31 ? bits : bits ^ INT32_MAX;
}

void key_append_score(buffer_t *key, float score) {
    uint32_t bits = __builtin_bswap32(flip_unless_negative(load_u32(&score)));
    buffer_append(key, &bits, sizeof bits);
}

float key_score(slice_t key) {
    uint32_t bits = flip_unless_negative(__builtin_bswap32(load_u32(key.data)));
    float score;
    memcpy(&score, &bits, sizeof score);
    return score;
}

void key_append_length(buffer_t *key, uint32_t length) {
    uint32_t big_endian = __builtin_bswap32(length);
    buffer_append(key, &big_endian, sizeof big_endian);
}

static int compare_keys(const void *a, const void *b) {
    return slice_compare(((const candidate_t *)a)->key, ((const candidate_t *)b)->key);
}

ranked_t ranked_by_score(const ranked_t *list, arena_t *arena) {
    ranked_t sorted = {arena_array(arena, candidate_t, list->count), list->count};
    buffer_t key = {0};
    for (size_t i = 0; i < list->count; i++) {
        key.size = 0;
        key_append_score(&key, list->hits[i].score);
        buffer_append_slice(&key, candidate_id(&list->hits[i]));
        sorted.hits[i] = list->hits[i];
        sorted.hits[i].key = arena_copy(arena, buffer_slice(&key));
    }
    buffer_free(&key);
    sort_array(sorted.hits, sorted.count, sizeof *sorted.hits, compare_keys);
    return sorted;
}
