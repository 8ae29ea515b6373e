/* Keeps the last of a store's disk for the work that frees space.
 *
 * The headroom is an eighth of the disk, and from 256 KiB to 64 MiB. Work that adds data must leave
 * some of it, while deletes may use it all. In case something else takes it, a file holds a
 * reserve, which is released for a delete. */
#pragma once

#include "core/io/store/store.h"

space_t space_of_folder(const char *path);
space_t store_space(store_t *store);
/* Of the disk that has store_scratch. */
space_t store_scratch_space(store_t *store);

/* What is free beyond the headroom; UINT64_MAX if that is unknown. */
uint64_t space_usable_bytes(space_t space);
/* The most that SPACE_TO_MERGE allows; UINT64_MAX if that is unknown. */
uint64_t space_merge_bytes(space_t space);
/* Whether so little is free that a store keeps its reserve even while no server has it open. */
bool space_is_tight(space_t space);

typedef enum {
    SPACE_TO_START,  /* a write: the headroom is free now, and half of it will be afterwards */
    SPACE_TO_FINISH, /* a write whose files are on the disk: half of the headroom is free */
    SPACE_TO_MERGE,  /* a merge, which may free space in the end: a quarter will be free */
} space_purpose_t;

/* Fails as a full disk does, with the numbers, unless `bytes` more may be written at `place`. */
MUST_CHECK status_t space_require(space_t space, space_purpose_t purpose, uint64_t bytes,
                                  const char *place, failure_t *err);
MUST_CHECK status_t store_require_space(store_t *store, space_purpose_t purpose, uint64_t bytes,
                                        failure_t *err);
/* Writes a small draft and abandons it, since not every quota shows in store_space. */
MUST_CHECK status_t store_probe_space(store_t *store, failure_t *err);

/* The reserve is a quarter of the headroom or `most_bytes`, whichever is less, and is held only if
 * there is room for it. Any process may repeat either call. */
void store_hold_reserve(store_t *store, uint64_t most_bytes);
void store_release_reserve(store_t *store);
