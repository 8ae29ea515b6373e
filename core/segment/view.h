/* A segment as one version of a collection sees it. */
#pragma once

#include "core/segment/deletions.h"
#include "core/segment/segment.h"
#include "core/text/term.h"
#include "core/vector/codec.h"

typedef struct {
    const segment_t *segment;
    const deletions_t *deletions; /* NULL while every row is live */
    const codec_set_t *codecs;
} view_t;

/* A bit for each row, set if it is live; NULL if all are. */
const uint64_t *view_live(const view_t *view);

/* The live row that has this id. */
bool view_find(const view_t *view, slice_t id, uint32_t *row);
/* The same, but quicker if the row is `guess`, which may be any number. */
bool view_find_at(const view_t *view, slice_t id, uint32_t guess, uint32_t *row);

/* Adds this view's counts for each term to `term_stats`. It reads no postings. */
void view_add_term_stats(const view_t *view, const term_t *terms, size_t count,
                         term_stats_t *term_stats);

/* How far a count has got. Start with zeros. */
typedef struct {
    size_t term;
    uint64_t ordinal; /* in a prefix: of its next word, or 0 before the first */
} term_progress_t;

/* A slice of the same, since a prefix may have many words. Call it until it returns true. */
bool view_add_some_term_stats(const view_t *view, const term_t *terms, size_t count,
                              term_stats_t *term_stats, term_progress_t *progress);

/* `corrupt` if a reader has met damage in the segment or its deletions. */
MUST_CHECK status_t view_check(const view_t *view, failure_t *err);
/* file_recheck for both. */
MUST_CHECK status_t view_recheck(const view_t *view, failure_t *err);
