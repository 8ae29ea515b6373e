#include "core/search/score/scorer.h"

#include "core/kernels/kernels.h"

void window_admit(const window_t *window, const uint64_t *mask, uint64_t *bits) {
    size_t words = window_words(window);
    if (mask) {
        memcpy(bits, mask + window->first_row / 64, words * sizeof *bits);
    } else {
        memset(bits, 0xff, words * sizeof *bits);
    }
    bits[0] &= UINT64_MAX << window->first_row % 64;
    bits[words - 1] &= UINT64_MAX >> -window->end_row % 64;
}

void bounded_rows_reserve(bounded_rows_t *list, size_t more) {
    size_t total = list->count + more + BITS_PADDING;
    size_t capacity = list->capacity;
    list->rows = list_grow(list->rows, &capacity, total, sizeof *list->rows);
    list->bounds = list_grow(list->bounds, &list->capacity, total, sizeof *list->bounds);
}

void bounded_rows_free(bounded_rows_t *list) {
    free(list->rows);
    free(list->bounds);
    *list = (bounded_rows_t){0};
}
