/* A byte for each row of a range, 0 at first. The bytes lie in small pages, and a page exists only
 * once it is written to, so that a few rows cost little in a large range. */
#pragma once

#include "core/base/arena.h"
#include "core/base/bits.h"

enum { PAGE_ROWS = 256 };

/* All zeros has no rows. Release it with arena_free. */
typedef struct {
    arena_t arena;
    uint8_t **pages;
    uint32_t first_page;
    uint32_t page_count;
} row_bytes_t;

/* The most memory that it takes for `rows`, of which `written` are not 0. */
static inline uint64_t row_bytes_memory(uint64_t rows, uint64_t written) {
    return rows / PAGE_ROWS * sizeof(uint8_t *) + MINIMUM(rows, written * PAGE_ROWS);
}

static inline void row_bytes_reset(row_bytes_t *bytes, uint32_t first_row, uint32_t end_row) {
    arena_reset(&bytes->arena);
    bytes->first_page = first_row / PAGE_ROWS;
    bytes->page_count = (uint32_t)divide_up(end_row, PAGE_ROWS) - bytes->first_page;
    bytes->pages = arena_array(&bytes->arena, uint8_t *, bytes->page_count);
}

/* The page that holds a row of the range, or NULL if all its bytes are 0. */
static inline const uint8_t *row_bytes_page(const row_bytes_t *bytes, uint32_t row) {
    return bytes->pages[row / PAGE_ROWS - bytes->first_page];
}

static inline uint8_t row_bytes_get(const row_bytes_t *bytes, uint32_t row) {
    const uint8_t *page = row_bytes_page(bytes, row);
    return page ? page[row % PAGE_ROWS] : 0;
}

/* Where a row's byte can be written. Those of the later rows of its page follow it. */
static inline uint8_t *row_bytes_place(row_bytes_t *bytes, uint32_t row) {
    uint8_t **page = &bytes->pages[row / PAGE_ROWS - bytes->first_page];
    if (!*page) {
        *page = arena_array(&bytes->arena, uint8_t, PAGE_ROWS);
    }
    return *page + row % PAGE_ROWS;
}

/* Sets a row's byte to `value`, unless it is higher already. */
static inline void row_bytes_raise(row_bytes_t *bytes, uint32_t row, uint8_t value) {
    uint8_t *byte = row_bytes_place(bytes, row);
    *byte = MAXIMUM(*byte, value);
}
