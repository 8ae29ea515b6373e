/* Which parts of a suggestion's text were typed. */
#pragma once

#include "core/search/suggest/fit.h"
#include "core/text/analyzer.h"

typedef struct {
    analyzer_t *analyzer; /* `standard`; lent */
    suggest_reading_t *readings;
    size_t reading_count;
    typed_word_t *typed; /* the words of the first reading; NULL until a typo needs them */
} marker_t;

marker_t marker_of(const suggest_plan_t *plan, analyzer_t *analyzer, arena_t *arena);

/* Ascending [start, end) ranges of code points. A match by an alias or a vector marks nothing. */
value_t marker_mark(marker_t *marker, slice_t text, suggestion_kind_t kind, arena_t *arena);
