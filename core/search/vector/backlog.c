/* A backlog is a list of pages, each with one or more ascending vectors of one span. */
#include "core/search/vector/backlog.h"

#include "core/kernels/dispatch.h"
#include "core/search/collect/best_scores.h"

enum {
    PAGE_VECTORS = 512,
    MOST_PAGES = 256,
    MOST_SPARE_PAGES = 2 * MOST_PAGES,
    /* A round's least estimate is found in a sample, which has up to so many of its vectors. */
    SAMPLED_BEST = 64,
};

struct backlog_page {
    backlog_page_t *next;
    backlog_page_t *previous;
    uint32_t span;
    size_t count;
    SHORTLIST_ROOM(PAGE_VECTORS) room;
};

static void add_page(vector_backlog_t *self, uint32_t span) {
    scan_scratch_t *scratch = self->scratch;
    backlog_page_t *page = scratch->spare_pages;
    if (page) {
        scratch->spare_pages = page->next;
        scratch->spare_count--;
    } else {
        page = zalloc(sizeof *page);
    }
    page->next = NULL;
    page->previous = self->last;
    page->span = span;
    page->count = 0;
    *(self->last ? &self->last->next : &self->first) = page;
    self->last = page;
    self->page_count++;
}

static void remove_page(vector_backlog_t *self, backlog_page_t *page) {
    *(page == self->first ? &self->first : &page->previous->next) = page->next;
    *(page == self->last ? &self->last : &page->next->previous) = page->previous;
    self->page_count--;
    scan_scratch_t *scratch = self->scratch;
    if (scratch->spare_count == MOST_SPARE_PAGES) {
        free(page);
        return;
    }
    page->next = scratch->spare_pages;
    scratch->spare_pages = page;
    scratch->spare_count++;
}

void backlog_free(vector_backlog_t *self) {
    while (self->last) {
        remove_page(self, self->last);
    }
}

void backlog_free_spares(scan_scratch_t *scratch) {
    for (backlog_page_t *page; (page = scratch->spare_pages); free(page)) {
        scratch->spare_pages = page->next;
    }
}

bool backlog_is_full(const vector_backlog_t *self) {
    return self->page_count >= MOST_PAGES;
}

static bool has_room_for(const backlog_page_t *page, uint32_t span, uint32_t vector) {
    return page && page->span == span && page->count <= PAGE_VECTORS - 2 * SIFT_GROUP &&
           page->room.vectors[page->count - 1] < vector;
}

/* Splits the list between the backlog and `other`, a page's worth at a time. */
static void add_pieces(vector_backlog_t *self, uint32_t span, shortlist_t list, split_t how,
                       bool keeps_high, shortlist_t *other) {
    for (size_t first = 0, count; first < list.count; first += count) {
        if (!has_room_for(self->last, span, list.vectors[first])) {
            add_page(self, span);
        }
        backlog_page_t *page = self->last;
        shortlist_t own = SHORTLIST_IN(page->room, page->count);
        /* Whole groups, so that a list which is split in place loses nothing to their padding. */
        count = MINIMUM(list.count - first, (PAGE_VECTORS - own.count) / SIFT_GROUP * SIFT_GROUP);
        kernels_current()->split(shortlist_slice(&list, first, count), how,
                                 keeps_high ? &own : other, keeps_high ? other : &own);
        self->count += own.count - page->count;
        page->count = own.count;
        if (page->count == 0) {
            remove_page(self, page);
        }
    }
}

void backlog_add_low(vector_backlog_t *self, uint32_t span, shortlist_t list, split_t how,
                     shortlist_t *high) {
    high->count = 0;
    add_pieces(self, span, list, how, false, high);
}

void backlog_add(vector_backlog_t *self, uint32_t span, shortlist_t list) {
    add_pieces(self, span, list, (split_t){-INFINITY, -INFINITY, 0}, true, &(shortlist_t){0});
}

void backlog_begin_round(vector_backlog_t *self, size_t wanted) {
    self->next = self->first;
    self->least = -INFINITY;
    if (wanted >= self->count) {
        return;
    }
    size_t stride = divide_up(wanted, SAMPLED_BEST);
    best_scores_t best = {.k = divide_up(wanted, stride)};
    assert(best.k > 0);
    size_t i = 0;
    for (const backlog_page_t *page = self->first; page; i -= page->count, page = page->next) {
        for (; i < page->count; i += stride) {
            if (page->room.estimates[i] > self->least) {
                best_scores_add(&best, page->room.estimates[i]);
                self->least = best_scores_lowest(&best);
            }
        }
    }
    free(best.nodes.items);
}

uint32_t backlog_next_span(const vector_backlog_t *self) {
    return self->next->span;
}

uint32_t backlog_take(vector_backlog_t *self, float score_cutoff, size_t most, shortlist_t *list) {
    uint32_t span = self->next->span;
    split_t how = {vector_span_threshold(&self->spans[span], score_cutoff), self->least, 0};
    most = MINIMUM(most, (size_t)(BLOCK_VECTORS - PAGE_VECTORS));
    list->count = 0;
    for (backlog_page_t *page;
         (page = self->next) && page->span == span && list->count < most &&
         (list->count == 0 || list->vectors[list->count - 1] < page->room.vectors[0]);) {
        shortlist_t kept = SHORTLIST_IN(page->room, 0);
        kernels_current()->split(SHORTLIST_IN(page->room, page->count), how, list, &kept);
        self->count -= page->count - kept.count;
        page->count = kept.count;
        self->next = page->next;
        if (page->count == 0) {
            remove_page(self, page);
        }
    }
    return span;
}
