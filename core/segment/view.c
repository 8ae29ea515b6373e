/* A live statistic is the segment's count, minus the count that its deletions record. */
#include "core/segment/view.h"

#include "core/base/bits.h"
#include "core/segment/postings/wide_prefixes.h"

enum { SLICE_WORDS = 4096 }; /* of prefixes */

const uint64_t *view_live(const view_t *view) {
    return view->deletions ? deletions_live(view->deletions) : NULL;
}

static bool row_has_id(const view_t *view, uint32_t row, slice_t id) {
    return row < segment_rows(view->segment) && slice_equal(segment_id(view->segment, row), id);
}

static bool row_is_live(const view_t *view, uint32_t row) {
    const uint64_t *live = view_live(view);
    return !live || bitset_test(live, row);
}

bool view_find(const view_t *view, slice_t id, uint32_t *row) {
    *row = segment_seek(view->segment, id);
    return row_has_id(view, *row, id) && row_is_live(view, *row);
}

bool view_find_at(const view_t *view, slice_t id, uint32_t guess, uint32_t *row) {
    *row = guess;
    return row_has_id(view, guess, id) ? row_is_live(view, guess) : view_find(view, id, row);
}

static uint64_t live_count(uint64_t all, uint64_t gone, const view_t *view) {
    if (gone > all) {
        deletions_damaged(view->deletions, "more is deleted than the segment holds");
        return 0;
    }
    return all - gone;
}

typedef struct {
    const view_t *view;
    slice_t name;
    text_index_t index;
    deleted_stats_t deleted;
} counted_field_t;

static uint64_t live_documents(const counted_field_t *field, const dictionary_cursor_t *word) {
    uint64_t gone =
        field->view->deletions ? deleted_stats_documents(&field->deleted, word->ordinal) : 0;
    return live_count(text_index_documents(&field->index, word), gone, field->view);
}

static void count_term(const counted_field_t *field, slice_t word, term_stats_t *stats) {
    dictionary_cursor_t cursor;
    if (word.size == 0) {
        stats->documents +=
            live_count(field->index.documents, field->deleted.documents, field->view);
        stats->length += live_count(field->index.total_length, field->deleted.length, field->view);
    } else if (dictionary_find(&field->index.words, word, &cursor)) {
        stats->documents += live_documents(field, &cursor);
    }
}

/* Goes on from `ordinal`, for at most `budget` words. Returns where to go on, or 0 at the end. */
static uint64_t count_prefix(const counted_field_t *field, slice_t prefix, uint64_t ordinal,
                             int *budget, term_stats_t *stats) {
    wide_prefix_t wide;
    if (!field->view->deletions && wide_prefix_find(&wide, &field->index, field->name, prefix)) {
        stats->documents += wide.head.documents;
        return 0;
    }
    const dictionary_t *words = &field->index.words;
    dictionary_cursor_t cursor =
        ordinal ? dictionary_at(words, ordinal) : dictionary_seek(words, prefix);
    for (uint64_t end = dictionary_prefix_end(&cursor, prefix); cursor.ordinal < end;
         dictionary_next(&cursor)) {
        stats->documents += live_documents(field, &cursor);
        if (--*budget <= 0) {
            return cursor.ordinal + 1;
        }
    }
    return 0;
}

bool view_add_some_term_stats(const view_t *view, const term_t *terms, size_t count,
                              term_stats_t *term_stats, term_progress_t *progress) {
    int budget = SLICE_WORDS;
    for (size_t i = progress->term; i < count;) {
        slice_t name = terms[i].field;
        counted_field_t field = {view, name, text_index_open(segment_file(view->segment), name),
                                 deletions_stats(view->deletions, name)};
        for (; i < count && slice_equal(terms[i].field, name); i++) {
            if (!terms[i].prefix) {
                count_term(&field, terms[i].word, &term_stats[i]);
                continue;
            }
            progress->term = i;
            progress->ordinal =
                count_prefix(&field, terms[i].word, progress->ordinal, &budget, &term_stats[i]);
            if (progress->ordinal) {
                return false;
            }
        }
    }
    *progress = (term_progress_t){0};
    return true;
}

void view_add_term_stats(const view_t *view, const term_t *terms, size_t count,
                         term_stats_t *term_stats) {
    term_progress_t progress = {0};
    while (!view_add_some_term_stats(view, terms, count, term_stats, &progress)) {
    }
}

status_t view_check(const view_t *view, failure_t *err) {
    TRY(file_check(segment_file(view->segment), err));
    return view->deletions ? deletions_check(view->deletions, err) : STATUS_OK;
}

status_t view_recheck(const view_t *view, failure_t *err) {
    TRY(file_recheck(segment_file(view->segment), err));
    return view->deletions ? deletions_recheck(view->deletions, err) : STATUS_OK;
}
