/* The vectors that writes to one field have paid for, and that no write has stored yet: a file on
 * local disk, in which they are found by their text. It outlasts a write that fails or is killed.
 *
 * Any number of processes may share a file. A vector that cannot be kept, or is damaged, costs only
 * another request, so nothing here fails. A NULL cache keeps nothing. */
#pragma once

#include "core/io/store/store.h"
#include "core/schema/schema.h"

#define VECTOR_CACHE_FOLDER "_embeddings"
#define VECTOR_CACHE_MOST_BYTES (UINT64_C(4) << 30)

typedef struct vector_cache vector_cache_t;

/* Each collection has files of its own. One takes at most a quarter of the disk's free room. */
vector_cache_t *vector_cache_open(store_t *store, slice_t collection, const field_t *field);
/* `is_stored` says that the write has put its vectors in segments. The file is then removed, unless
 * it is in use, or mostly holds what other writes have left. */
void vector_cache_close(vector_cache_t **cache, bool is_stored);

/* `vector` has the field's dimensions. */
bool vector_cache_get(vector_cache_t *cache, slice_t text, float *vector);
void vector_cache_put(vector_cache_t *cache, slice_t text, const float *vector);

/* True at the first call, if the file had other writes' vectors when it was opened. The service may
 * have run another model under the same name then, so the caller should check one that it finds. */
bool vector_cache_take_doubt(vector_cache_t *cache);
void vector_cache_clear(vector_cache_t *cache);

/* Removes the store's files that were made at least this long ago, and adds to the counts. */
void vector_cache_sweep(store_t *store, int64_t seconds, uint64_t *files, uint64_t *bytes);
