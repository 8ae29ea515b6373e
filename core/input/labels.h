/* A row's label is the key that it stood under, its index in pandas, or a feature's id. One that
 * is a number may only be the row's number in its frame. As ids, those would make the rows of a
 * second file replace the rows of the first. */
#pragma once

#include "core/input/dialects/dialect.h"

typedef enum {
    LABELS_AS_IDS,
    LABELS_DROPPED, /* they only count the rows */
    LABELS_KEPT,    /* as a member, since they may or may not mean something */
} label_use_t;

typedef struct {
    const json_layout_t *layout;
    const value_t *outline; /* of the file's first object */
    bool are_requested;     /* the user has said that the labels are the ids */
    bool may_replace;       /* the collection has documents that the rows could replace */
} label_context_t;

/* Decides for a file by its first row, which has a label. It is `invalid` if the user must say. */
MUST_CHECK status_t labels_judge(const label_context_t *context, const json_document_t *first,
                                 bool has_own_id, label_use_t *use, failure_t *err);
