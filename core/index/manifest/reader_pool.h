/* The open files that one job or collection holds, by name. All pools share one mapping of each
 * file (open_files.h), and the last to release it closes it. */
#pragma once

#include "core/index/manifest/versions.h"
#include "core/segment/view.h"

/* One thread fills a pool. */
typedef struct reader_pool reader_pool_t;

/* `store` is lent for as long as the pool is being filled. */
reader_pool_t *reader_pool_new(store_t *store);
void reader_pool_destroy(reader_pool_t **readers);

/* Each takes its files from this pool or another, or else opens them, and lends them for the
 * pool's life. A file that is missing or unlike its entry is `corrupt`. Views have no codecs. */
MUST_CHECK status_t reader_pool_view(reader_pool_t *readers, const segment_entry_t *entry,
                                     view_t *view, failure_t *err);
MUST_CHECK status_t reader_pool_views(reader_pool_t *readers, const segment_entry_t *entries,
                                      size_t count, view_t **views, arena_t *arena, failure_t *err);
MUST_CHECK status_t reader_pool_codecs(reader_pool_t *readers, const collection_entry_t *collection,
                                       codec_set_t *codecs, arena_t *arena, failure_t *err);

/* view_check for each view. */
MUST_CHECK status_t views_check(const view_t *views, size_t count, failure_t *err);
/* Whether a reader has met damage in any of the pool's files. A later pool never shares such a
 * file, but opens it again in case it has been repaired. */
bool reader_pool_has_damage(const reader_pool_t *readers);

/* Reads all of a file from the store, and checks it against its entry. */
MUST_CHECK status_t reader_pool_verify_file(store_t *store, const file_entry_t *entry,
                                            failure_t *err);

/* Copies a section of a file that need not stay open. */
MUST_CHECK status_t reader_pool_read_section(store_t *store, const file_entry_t *entry,
                                             const char *kind, slice_t *out, arena_t *arena,
                                             failure_t *err);
/* Fails as `corrupt`, for a file that is sound but unlike its entry. */
status_t reader_pool_disagrees(const file_entry_t *file, failure_t *err);

/* The one section of a codec's file. */
#define CODEC_SECTION "codec"
