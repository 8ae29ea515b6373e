/* A live statistic is the segment's count, minus the count that its deletions record. */
#include "core/segment/view.h"

#include "core/base/bits.h"
#include "core/segment/postings/text_index.h"

const uint64_t *view_live(const view_t *view) {
    return view->deletions ? deletions_live(view->deletions) : NULL;
}

bool view_find(const view_t *view, slice_t id, uint32_t *row) {
    *row = segment_seek(view->segment, id);
    if (*row == segment_rows(view->segment) || !slice_equal(segment_id(view->segment, *row), id)) {
        return false;
    }
    const uint64_t *live = view_live(view);
    return !live || bitset_test(live, *row);
}

static uint64_t live_count(uint64_t all, uint64_t gone, const view_t *view) {
    if (gone > all) {
        deletions_damaged(view->deletions, "more is deleted than the segment holds");
        return 0;
    }
    return all - gone;
}

static void count_term(const view_t *view, const text_index_t *index,
                       const deleted_stats_t *deleted, slice_t word, term_stats_t *stats) {
    dictionary_cursor_t cursor;
    if (word.size == 0) {
        stats->documents += live_count(index->documents, deleted->documents, view);
        stats->length += live_count(index->total_length, deleted->length, view);
    } else if (dictionary_find(&index->words, word, &cursor)) {
        stats->documents += live_count(text_index_documents(index, &cursor),
                                       deleted_stats_documents(deleted, cursor.ordinal), view);
    }
}

void view_add_term_stats(const view_t *view, const term_t *terms, size_t count,
                         term_stats_t *term_stats) {
    for (size_t i = 0; i < count;) {
        slice_t field = terms[i].field;
        text_index_t index = text_index_open(segment_file(view->segment), field);
        deleted_stats_t deleted = deletions_stats(view->deletions, field);
        for (; i < count && slice_equal(terms[i].field, field); i++) {
            count_term(view, &index, &deleted, terms[i].word, &term_stats[i]);
        }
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
