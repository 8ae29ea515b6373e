/* The members that web APIs put around their rows, known by their names in any style: nextPage,
 * next_page and NEXT-PAGE are the same. */
#pragma once

#include "core/base/value.h"

typedef enum {
    ENVELOPE_NONE,     /* as far as is known, part of a document */
    ENVELOPE_GENERAL,  /* "message": as usual in a document as in a response */
    ENVELOPE_COUNT,    /* "total": usual in a page, and possible in a document */
    ENVELOPE_POSITION, /* "page": the same, but beside a count it is a sign of a page */
    ENVELOPE_CURSOR,   /* "next_cursor": only a page has it */
    ENVELOPE_KINDS,
} envelope_t;

envelope_t envelope_of(const member_t *member);

/* Whether rows are commonly found under this key, as under "data" or "results". */
bool envelope_holds_rows(slice_t key);
