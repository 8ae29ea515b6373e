/* The body of Elasticsearch's bulk API: an action such as {"index": {"_id": "7"}}, and after any
 * but a delete, its document.
 *
 * The memory is an object: the "action" that waits for its document, or null, and the first
 * "_index" that was named. */
#include "core/input/dialects/shapes.h"

static bool is_action(const value_t *row, bool is_wrapped) {
    (void)is_wrapped;
    if (row->kind != VALUE_OBJECT || row->count != 1 ||
        !name_is_among(row->members[0].key, "index create update delete")) {
        return false;
    }
    const value_t *target = &row->members[0].value;
    return target->kind == VALUE_OBJECT &&
           (!target->count || value_get(target, "_id") || value_get(target, "_index") ||
            value_get(target, "_type"));
}

static const value_t *waiting_action(const conversion_t *conversion) {
    return shape_get(&conversion->memory, "action", VALUE_OBJECT);
}

static void remember(conversion_t *conversion, const value_t *action) {
    const value_t *first = shape_get(&conversion->memory, "_index", VALUE_TEXT);
    const value_t *named =
        action ? shape_get(&action->members[0].value, "_index", VALUE_TEXT) : NULL;
    if (first && named && !slice_equal(first->text, named->text)) {
        conversion->note = SLICE("its actions name several indexes, which are one collection here");
    }
    value_t none = {0};
    member_t members[] = {{SLICE("action"), action ? *action : none},
                          {SLICE("_index"), first   ? *first
                                            : named ? *named
                                                    : none}};
    arena_t fresh = {0};
    conversion->memory = value_clone(
        &(value_t){.kind = VALUE_OBJECT, .members = members, .count = COUNT_OF(members)}, &fresh);
    arena_free(&conversion->arena);
    conversion->arena = fresh;
}

static status_t set_id(json_document_t *row, const member_t *action, failure_t *err) {
    const value_t *id = value_get(&action->value, "_id");
    if (id && id->kind != VALUE_NULL) {
        row->id = (member_t){SLICE("_id"), *id};
    } else if (name_is_among(action->key, "update delete")) {
        return failure_set(err, STATUS_INVALID, "the action \"%.*s\" needs an \"_id\"",
                           SLICE_ARGS(action->key));
    }
    return STATUS_OK;
}

static status_t read_update(json_document_t *row, arena_t *arena, failure_t *err) {
    const value_t *changes = shape_get(&row->document, "doc", VALUE_OBJECT);
    const value_t *upsert = shape_get(&row->document, "upsert", VALUE_OBJECT);
    const value_t *is_upsert = shape_get(&row->document, "doc_as_upsert", VALUE_BOOL);
    if (!changes || value_get(&row->document, "script")) {
        return failure_set(err, STATUS_INVALID,
                           "an update needs its changes in \"doc\"; a \"script\" cannot be run");
    }
    upsert = is_upsert && is_upsert->flag ? changes : upsert;
    row->action = upsert ? ROW_UPDATE_IF_PRESENT : ROW_UPDATE;
    row->if_missing = upsert ? value_clone(upsert, arena) : (value_t){0};
    row->document = *changes;
    return STATUS_OK;
}

static status_t refuse_missing_document(const conversion_t *conversion, failure_t *err) {
    const value_t *action = waiting_action(conversion);
    return action ? failure_set(err, STATUS_INVALID,
                                "the action \"%.*s\" is not followed by its document",
                                SLICE_ARGS(action->members[0].key))
                  : STATUS_OK;
}

static status_t read_action(json_document_t *row, conversion_t *conversion, failure_t *err) {
    TRY(refuse_missing_document(conversion, err));
    value_t action = row->document;
    bool deletes = slice_is(action.members[0].key, "delete");
    TRY(set_id(row, action.members, err));
    remember(conversion, &action);
    if (deletes) {
        remember(conversion, NULL);
    }
    row->document = deletes ? value_object() : (value_t){0};
    row->action = ROW_DELETE;
    return STATUS_OK;
}

static status_t convert(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err) {
    const value_t *waiting = waiting_action(conversion);
    /* {"index": {}} may be a document, but it is likelier that one is missing. */
    if (is_action(&row->document, false)) {
        return read_action(row, conversion, err);
    }
    if (!waiting) {
        return failure_set(err, STATUS_INVALID,
                           "expected a bulk action: index, create, update or delete; if the file's "
                           "objects are all documents, give --rows .");
    }
    member_t action = value_clone(waiting, arena).members[0];
    remember(conversion, NULL);
    TRY(set_id(row, &action, err));
    if (slice_is(action.key, "update")) {
        return read_update(row, arena, err);
    }
    /* With several indexes, an id that comes again may be another document's. */
    row->action = slice_is(action.key, "create") ? ROW_CREATE
                  : conversion->note.size        ? ROW_ADD
                                                 : ROW_PUT;
    return STATUS_OK;
}

const json_dialect_t BULK_DIALECT = {.name = "Elasticsearch bulk actions",
                                     .owns = is_action,
                                     .convert = convert,
                                     .finish = refuse_missing_document};
