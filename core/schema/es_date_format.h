/* The "format" of an Elasticsearch date: names and Java patterns, with || between them. */
#pragma once

#include "core/values/written_date.h"

typedef struct {
    bool is_read;       /* a date field reads at least one of them */
    date_order_t order; /* that of the first which needs one */
    epoch_unit_t epoch; /* that of the first which is a count; unknown beside yyyyMMdd */
    bool has_digits;    /* one is yyyyMMdd, which a field reads only if it has no `epoch` */
    slice_t unread;     /* the others, with || between them */
} es_date_format_t;

es_date_format_t es_date_format(slice_t format, arena_t *arena);
