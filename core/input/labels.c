#include "core/input/labels.h"

#include "core/base/number.h"
#include "core/input/dialects/shapes.h"

enum { LONGEST_ROW_NUMBER = 9 };

/* -1 for any other text, such as 007. */
static int64_t row_number_of(slice_t text) {
    int64_t number;
    bool is_plain = text.size <= LONGEST_ROW_NUMBER && name_is_number(text) &&
                    (text.size == 1 || text.data[0] != '0');
    return is_plain && number_parse_int(text, &number) ? number : -1;
}

static int64_t row_number_in(const value_t *label) {
    return label->kind == VALUE_INT    ? label->integer
           : label->kind == VALUE_TEXT ? row_number_of(label->text)
                                       : -1;
}

/* An array of the file's first labels, or an object that has them as keys; or NULL. */
static const value_t *outlined_labels(const json_layout_t *layout, const value_t *outline) {
    slice_t path = layout->path;
    bool is_keyed = path.size && path.data[path.size - 1] == '*';
    path.size -= is_keyed ? MINIMUM(path.size, 2U) : 0;
    const value_t *found = shape_at(outline, path);
    if (!found || found->kind != VALUE_OBJECT || !found->count) {
        return NULL;
    }
    if (layout->kind == LAYOUT_COLUMNS) {
        return found->members[0].value.kind == VALUE_OBJECT ? &found->members[0].value : NULL;
    }
    return layout->kind == LAYOUT_SPLIT ? shape_get(found, "index", VALUE_ARRAY)
           : is_keyed                   ? found
                                        : NULL;
}

/* Whether n labels are the numbers below n, in any order. */
static bool count_rows(const value_t *labels) {
    bool all = true;
    for (size_t i = 0; all && i < labels->count; i++) {
        int64_t number = labels->kind == VALUE_ARRAY ? row_number_in(&labels->items[i])
                                                     : row_number_of(labels->members[i].key);
        all = number >= 0 && (uint64_t)number < labels->count;
    }
    return all;
}

status_t labels_judge(const label_context_t *context, const json_document_t *first, bool has_own_id,
                      label_use_t *use, failure_t *err) {
    const json_layout_t *layout = context->layout;
    const value_t *label = &first->id.value;
    bool is_frame = layout->kind != LAYOUT_OBJECTS || layout->label_member.size;
    *use = LABELS_AS_IDS;
    if (context->are_requested || (!is_frame && label->kind != VALUE_TEXT)) {
        return STATUS_OK;
    }
    const value_t *labels = outlined_labels(layout, context->outline);
    if (labels ? count_rows(labels) : row_number_in(label) == 0) {
        *use = LABELS_DROPPED;
    } else if (has_own_id) {
        return STATUS_OK;
    } else if (is_frame && (label->kind != VALUE_TEXT || name_is_number(label->text))) {
        *use = LABELS_KEPT;
    } else if (context->may_replace && row_number_in(label) >= 0) {
        return failure_set(err, STATUS_INVALID,
                           "its label \"%.*s\" may be an id, or a row number of pandas; give --id "
                           "index if the rows are to replace the documents that have those ids, "
                           "or else save the frame after reset_index(drop=True)",
                           SLICE_ARGS(label->text));
    }
    return STATUS_OK;
}
