#include "core/base/spelling.h"

#include <stdio.h>

#include "core/base/memory.h"

enum { LONGEST = 64 };

static bool same_letter(char a, char b) {
    return (a | 0x20) == (b | 0x20);
}

/* The edit distance in bytes, ignoring case. Swapping two adjacent bytes is one edit. */
static size_t distance(slice_t a, slice_t b) {
    size_t edits[LONGEST + 1][LONGEST + 1];
    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            if (i == 0 || j == 0) {
                edits[i][j] = i + j;
                continue;
            }
            size_t best = MINIMUM(edits[i - 1][j], edits[i][j - 1]) + 1;
            best = MINIMUM(best, edits[i - 1][j - 1] + !same_letter(a.data[i - 1], b.data[j - 1]));
            if (i > 1 && j > 1 && same_letter(a.data[i - 1], b.data[j - 2]) &&
                same_letter(a.data[i - 2], b.data[j - 1])) {
                best = MINIMUM(best, edits[i - 2][j - 2] + 1);
            }
            edits[i][j] = best;
        }
    }
    return edits[a.size][b.size];
}

void spelling_consider(spelling_t *spelling, slice_t name) {
    if (spelling->typed.size > LONGEST || name.size > LONGEST) {
        return;
    }
    size_t edits = distance(spelling->typed, name);
    bool near = 2 * edits <= MAXIMUM(spelling->typed.size, name.size) ||
                (spelling->typed.size >= 3 && slice_starts_with(name, spelling->typed));
    if (near && (!spelling->nearest.data || edits < spelling->distance)) {
        spelling->nearest = name;
        spelling->distance = edits;
    }
}

const char *spelling_hint(spelling_t *spelling) {
    if (!spelling->nearest.data) {
        return "";
    }
    snprintf(spelling->hint, sizeof spelling->hint, "; did you mean \"%.*s\"?",
             (int)spelling->nearest.size, spelling->nearest.data);
    return spelling->hint;
}
