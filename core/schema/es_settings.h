/* What a schema can take from the "settings" of an Elasticsearch index. They may be NULL. */
#pragma once

#include "core/base/value.h"

typedef struct {
    slice_t name;  /* of one of tutti's */
    bool is_close; /* it stands for one that is built in, and does the same job */
} es_analyzer_t;

/* The nearest to the analyzer of this name, or if that is empty, to the index's default. */
es_analyzer_t es_analyzer(const value_t *settings, slice_t name, arena_t *arena);

/* A schema's "bm25", from the index's default similarity. Null if that is not a tuned BM25. */
value_t es_bm25(const value_t *settings, arena_t *arena);
