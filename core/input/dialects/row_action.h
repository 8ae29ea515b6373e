/* What a row does to the document that has its id. Only a bulk file has more than the first. */
#pragma once

#include <stdbool.h>

typedef enum {
    ROW_ADD,    /* replaces a stored document, but the id may come only once in the ingest */
    ROW_PUT,    /* replaces any document */
    ROW_CREATE, /* an error if there is a document */
    ROW_CREATE_IF_MISSING,
    /* The rest have no whole document. An update is a merge patch. */
    ROW_UPDATE, /* an error if there is no document */
    ROW_UPDATE_IF_PRESENT,
    ROW_DELETE,
} row_action_t;

/* Whether what it does depends on the document that is there. */
static inline bool row_action_is_conditional(row_action_t action) {
    return action != ROW_ADD && action != ROW_PUT && action != ROW_DELETE;
}
