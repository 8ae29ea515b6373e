/* Narrows each span's mask a block of rows at a time, until a step's effort is spent. */
#include "core/search/filter/scan.h"

#include "core/base/bits.h"
#include "core/search/filter/segment_filter.h"

enum { STEP_EFFORT = 2048 };

typedef struct {
    scan_t scan;
    bool prune;
    filter_node_t *nodes;
    size_t node_count;
    span_t *span;
    span_t *end;
    uint64_t *mask; /* the span's new mask; NULL until the span is begun */
    uint32_t block; /* the next block to match */
    arena_t *arena;
    arena_t resolved; /* holds what filter_node_resolve makes for the current segment */
    buffer_t scratch;
} filter_scan_t;

static size_t mask_words(const span_t *span) {
    return bitset_words(segment_rows(span->view.segment));
}

static void begin_span(filter_scan_t *scan) {
    const span_t *span = scan->span;
    arena_reset(&scan->resolved);
    for (size_t i = 0; i < scan->node_count; i++) {
        filter_node_resolve(&scan->nodes[i], span->view.segment, &scan->resolved);
    }
    size_t blocks = divide_up(mask_words(span), PLANES_BLOCK_WORDS);
    scan->mask = arena_alloc(scan->arena, blocks, sizeof(block_bits_t));
    scan->block = span->first_row / PLANES_BLOCK;
}

static block_bits_t admitted_rows(const span_t *span, uint64_t base) {
    block_bits_t rows = {0};
    if (span->first_row <= base && base + PLANES_BLOCK <= span->end_row) {
        if (span->mask) {
            memcpy(&rows, span->mask + base / 64, sizeof rows);
        } else {
            memset(&rows, 0xff, sizeof rows);
        }
        return rows;
    }
    block_bits_set(&rows, MAXIMUM(span->first_row, base) - base, span->end_row - base);
    for (size_t i = 0; span->mask && i < PLANES_BLOCK_WORDS; i++) {
        rows.words[i] &= rows.words[i] ? span->mask[base / 64 + i] : 0;
    }
    return rows;
}

static uint64_t match_slowly(filter_scan_t *scan, uint64_t base, block_bits_t *rows) {
    for (size_t bit = 0; bit < PLANES_BLOCK; bit++) {
        if (bitset_test(rows->words, bit) &&
            !filter_match_row(scan->nodes, scan->span->view.segment, (uint32_t)(base + bit),
                              &scan->scratch)) {
            bitset_clear(rows->words, bit);
        }
    }
    return STEP_EFFORT;
}

static span_t *step(scan_t *base_scan) {
    filter_scan_t *scan = (filter_scan_t *)base_scan;
    if (scan->span == scan->end) {
        return NULL;
    }
    span_t *span = scan->span;
    if (!scan->mask) {
        begin_span(scan);
    }
    for (uint64_t effort = 0; scan->block < divide_up(span->end_row, PLANES_BLOCK); scan->block++) {
        if (effort++ >= STEP_EFFORT) {
            return span;
        }
        uint64_t base = (uint64_t)scan->block * PLANES_BLOCK;
        block_bits_t rows = admitted_rows(span, base);
        if (block_bits_any(&rows)) {
            effort += scan->prune ? filter_match_block(scan->nodes, scan->block, &rows)
                                  : match_slowly(scan, base, &rows);
            memcpy(scan->mask + base / 64, &rows, sizeof rows);
        }
    }
    span->mask = scan->mask;
    scan->mask = NULL;
    scan->span++;
    return span;
}

static void destroy(scan_t *base) {
    filter_scan_t *scan = (filter_scan_t *)base;
    arena_free(&scan->resolved);
    buffer_free(&scan->scratch);
    free(scan);
}

status_t filter_scan_new(scan_t **out, const filter_t *filter, const schema_t *schema, bool prune,
                         span_t *spans, size_t span_count, arena_t *arena, failure_t *err) {
    filter_node_t *nodes = NULL;
    if (filter->conditions_count) {
        TRY(segment_filter_new(&nodes, filter, schema, arena, err));
    }
    filter_scan_t *scan = zalloc(sizeof *scan);
    *scan = (filter_scan_t){.scan = {step, destroy},
                            .prune = prune,
                            .nodes = nodes,
                            .node_count = filter->conditions_count,
                            .span = spans,
                            .end = nodes ? spans + span_count : spans,
                            .arena = arena};
    *out = &scan->scan;
    return STATUS_OK;
}
