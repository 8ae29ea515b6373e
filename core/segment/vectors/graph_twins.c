#include "core/segment/vectors/graph_twins.h"

#include "core/base/hash.h"

static slice_t code_of(const coded_t *coded, size_t part, uint32_t vector) {
    size_t bytes = codec_stage_bytes(coded->codec, part);
    return (slice_t){(const char *)coded->parts[part].codes + vector * bytes, bytes};
}

static uint32_t offset_bits(const coded_t *coded, uint32_t vector) {
    return load_u32(&coded->parts[0].offsets[vector]);
}

static uint64_t hash_of(const coded_t *coded, uint32_t vector) {
    uint64_t hash = offset_bits(coded, vector);
    for (size_t part = 0; part < codec_part_count(coded->codec); part++) {
        hash = hash_seeded(code_of(coded, part, vector),
                           hash + coded->parts[part].shapes[vector].scale);
    }
    return hash;
}

static bool are_twins(const coded_t *coded, uint32_t one, uint32_t other) {
    bool same = offset_bits(coded, one) == offset_bits(coded, other);
    for (size_t part = 0; same && part < codec_part_count(coded->codec); part++) {
        const part_shape_t *shapes = coded->parts[part].shapes;
        same = shapes[one].scale == shapes[other].scale &&
               slice_equal(code_of(coded, part, one), code_of(coded, part, other));
    }
    return same;
}

/* The first vector that comes with some codes keeps their slot. */
static uint32_t first_twin(const coded_t *coded, uint32_t *slots, size_t count, uint32_t vector) {
    size_t at = hash_of(coded, vector) % count;
    while (slots[at] != ROW_NONE && !are_twins(coded, slots[at], vector)) {
        at = (at + 1) % count;
    }
    return slots[at] = slots[at] == ROW_NONE ? vector : slots[at];
}

uint32_t *graph_representatives(const graph_t *graph) {
    size_t bytes = graph->count * sizeof(uint32_t);
    uint32_t *representatives = memset(zalloc(bytes), 0xff, bytes);
    uint32_t *slots = memset(zalloc(2 * bytes), 0xff, 2 * bytes);
    for (unsigned level = graph->levels; level-- > 0;) {
        uint64_t stride = (uint64_t)1 << level * GRAPH_LEVEL_BITS;
        for (uint64_t vector = 0; vector < graph->count; vector += stride) {
            if (representatives[vector] == ROW_NONE) {
                representatives[vector] =
                    first_twin(&graph->coded, slots, 2 * (size_t)graph->count, (uint32_t)vector);
            }
        }
    }
    free(slots);
    return representatives;
}
