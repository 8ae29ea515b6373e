/* A set of open files, by name. Shelves share them, and the last to let go of one closes it. */
#pragma once

#include "core/index/manifest/manifest.h"
#include "core/segment/view.h"

/* One thread fills a shelf. Once that is over, any thread may use it as `earlier`. */
typedef struct shelf shelf_t;

/* `store` and `earlier` (which may be NULL) are lent for as long as the shelf is being filled. */
shelf_t *shelf_new(store_t *store, const shelf_t *earlier);
void shelf_destroy(shelf_t **shelf);

/* Each lends, for the shelf's lifetime, what it has or `earlier` has, or else opens it. A file that
 * is missing or differs from its entry is `corrupt`. The view has no codecs. */
MUST_CHECK status_t shelf_view(shelf_t *shelf, const segment_entry_t *entry, view_t *view,
                               failure_t *err);
MUST_CHECK status_t shelf_views(shelf_t *shelf, const segment_entry_t *entries, size_t count,
                                view_t **views, arena_t *arena, failure_t *err);
MUST_CHECK status_t shelf_codecs(shelf_t *shelf, const collection_entry_t *collection,
                                 codec_set_t *codecs, arena_t *arena, failure_t *err);

/* Whether a reader has met damage in any of its files. Such a file is never shared with a later
 * shelf, which opens it again in case it has been repaired. */
bool shelf_has_damage(const shelf_t *shelf);

/* Reads all of a file from the store, and checks it against its entry. */
MUST_CHECK status_t shelf_verify_file(store_t *store, const file_entry_t *entry, failure_t *err);

/* The one section of a codec's file. */
#define CODEC_SECTION "codec"
