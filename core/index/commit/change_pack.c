/* Packs a change's large parts as msgpack, and estimates their weight in memory. */
#include "core/base/limits.h"
#include "core/index/commit/change.h"
#include "core/index/commit/packed_list.h"

/* The memory of a document that waits to be built, beyond its bytes and values. */
enum { DOCUMENT_WEIGHT = 256 };

static size_t count_values(const value_t *value) {
    size_t count = 1;
    for (size_t i = 0; value->kind >= VALUE_ARRAY && i < value->count; i++) {
        count +=
            count_values(value->kind == VALUE_ARRAY ? &value->items[i] : &value->members[i].value);
    }
    return count;
}

status_t change_weigh_values(const value_t *value, uint64_t *weight, failure_t *err) {
    size_t count = count_values(value);
    *weight += count * sizeof(value_t);
    return count <= LIMIT_DOCUMENT_VALUES
               ? STATUS_OK
               : failure_set(err, STATUS_LIMIT, "it has %zu values, and the limit is %d", count,
                             LIMIT_DOCUMENT_VALUES);
}

static void store_part(change_t *change, bytes_t *part, buffer_t *bytes, arena_t *arena) {
    *part = arena_copy(arena, buffer_slice(bytes));
    change->packed.weight += bytes->size;
    buffer_free(bytes);
}

static status_t pack_tree(change_t *change, value_t *tree, bytes_t *part, const char *name,
                          arena_t *arena, failure_t *err) {
    if (tree->kind == VALUE_NULL) {
        return STATUS_OK;
    }
    if (change_weigh_values(tree, &change->packed.weight, err)) {
        return failure_wrap(err, "%s", name);
    }
    buffer_t bytes = {0};
    pack_append(&bytes, tree);
    store_part(change, part, &bytes, arena);
    *tree = (value_t){0};
    return STATUS_OK;
}

status_t change_pack_documents(change_t *change, const value_t *documents, bytes_t *part,
                               const char *name, arena_t *arena, failure_t *err) {
    item_reader_t items;
    TRY(item_reader_open(&items, documents, err));
    status_t status = STATUS_OK;
    for (size_t i = 0; !status && i < items.count; i++) {
        value_t document;
        change->packed.weight += DOCUMENT_WEIGHT;
        if (item_reader_next(&items, &document, err) ||
            change_weigh_values(&document, &change->packed.weight, err)) {
            status = failure_wrap(err, "%s document %zu", name, i + 1);
        }
    }
    item_reader_close(&items);
    if (status || items.count == 0) {
        return status;
    }
    if (documents->kind == VALUE_BYTES) {
        *part = documents->text;
        change->packed.weight += part->size;
    } else {
        buffer_t bytes = {0};
        pack_append(&bytes, documents);
        store_part(change, part, &bytes, arena);
    }
    return STATUS_OK;
}

static void pack_ids(change_t *change, arena_t *arena) {
    if (change->delete_ids_count) {
        buffer_t bytes = {0};
        pack_append_array(&bytes, change->delete_ids_count);
        for (size_t i = 0; i < change->delete_ids_count; i++) {
            pack_append(&bytes, &(value_t){.kind = VALUE_TEXT, .text = change->delete_ids[i]});
        }
        store_part(change, &change->packed.delete_ids, &bytes, arena);
    }
    change->packed.weight += change->delete_ids_count * CHANGE_ID_WEIGHT;
    change->delete_ids_count = 0;
}

static status_t pack_lists(change_t *change, arena_t *arena, failure_t *err) {
    packed_parts_t *packed = &change->packed;
    pack_ids(change, arena);
    value_t upserts = {
        .kind = VALUE_ARRAY, .items = change->upserts, .count = change->upserts_count};
    value_t patches = {
        .kind = VALUE_ARRAY, .items = change->patches, .count = change->patches_count};
    change->upserts_count = change->patches_count = 0;
    TRY(change_pack_documents(change, &upserts, &packed->upserts, "upsert", arena, err));
    return change_pack_documents(change, &patches, &packed->patches, "patch", arena, err);
}

status_t change_pack(change_t *change, arena_t *arena, failure_t *err) {
    packed_parts_t *packed = &change->packed;
    TRY(pack_tree(change, &change->schema, &packed->schema, "the schema", arena, err));
    TRY(pack_tree(change, &change->delete_where, &packed->delete_where, "the filter", arena, err));
    return pack_lists(change, arena, err);
}

static status_t unpack_tree(value_t *tree, bytes_t *part, arena_t *arena, failure_t *err) {
    bytes_t bytes = *part;
    *part = (bytes_t){0};
    return bytes.size ? pack_parse(tree, bytes, arena, err) : STATUS_OK;
}

status_t change_open(change_t *change, arena_t *arena, failure_t *err) {
    TRY(unpack_tree(&change->schema, &change->packed.schema, arena, err));
    TRY(unpack_tree(&change->delete_where, &change->packed.delete_where, arena, err));
    return pack_lists(change, arena, err);
}
