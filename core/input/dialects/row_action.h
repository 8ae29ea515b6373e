/* What a row does to the document that has its id. Only a bulk file has more than the first. */
#pragma once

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
