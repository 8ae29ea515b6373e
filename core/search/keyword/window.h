/* The fast keyword search: a window of rows at a time, skipping what cannot win. */
#pragma once

#include "core/search/collect/collector.h"
#include "core/search/keyword/leaf.h"

typedef struct keyword_window keyword_window_t;

/* Both arguments are lent for its lifetime. */
keyword_window_t *keyword_window_new(keyword_leaves_t *leaves, collector_t *collector);
void keyword_window_destroy(keyword_window_t **window);

/* Call it once the leaves are open on the span's segment. */
void keyword_window_begin(keyword_window_t *window, span_t *span);

/* Searches one window from `start`, offers the rows that may win, and returns the window's end.
 * Adds to `effort` about one for each posting handled. */
uint32_t keyword_window_scan(keyword_window_t *window, uint32_t start, size_t *effort);
