/* An array in msgpack, read one item at a time so that it is never one tree. */
#pragma once

#include "core/base/pack.h"

typedef struct {
    pack_reader_t reader;
    size_t count;
} packed_list_t;

/* Empty `bytes` are the empty list. */
static inline MUST_CHECK status_t packed_list_open(packed_list_t *out, slice_t bytes,
                                                   failure_t *err) {
    *out = (packed_list_t){.reader = pack_reader_of(bytes, NULL)};
    return bytes.size ? pack_read_array(&out->reader, 0, &out->count, err) : STATUS_OK;
}

/* `list` is a packed_list_t. The item borrows from the list's bytes. */
static inline MUST_CHECK status_t packed_list_next(void *list, value_t *item, arena_t *arena,
                                                   failure_t *err) {
    pack_reader_t *reader = &((packed_list_t *)list)->reader;
    reader->arena = arena;
    return pack_read(reader, item, err);
}

/* Reads the next item of a list of ids. */
static inline MUST_CHECK status_t packed_list_next_id(packed_list_t *list, slice_t *id,
                                                      arena_t *arena, failure_t *err) {
    value_t item;
    TRY(packed_list_next(list, &item, arena, err));
    *id = item.text;
    return item.kind == VALUE_TEXT
               ? STATUS_OK
               : failure_set(err, STATUS_CORRUPT, "an id is %s", value_kind_name(item.kind));
}

/* Reads the items of an array, or of a VALUE_BYTES that holds one. Each lasts until the next. */
typedef struct {
    const value_t *array;
    packed_list_t list;
    size_t count;
    size_t next;
    arena_t arena;
} item_reader_t;

static inline MUST_CHECK status_t item_reader_open(item_reader_t *out, const value_t *array,
                                                   failure_t *err) {
    *out = (item_reader_t){.array = array};
    TRY(array->kind == VALUE_BYTES ? packed_list_open(&out->list, array->text, err) : STATUS_OK);
    out->count = array->kind == VALUE_BYTES ? out->list.count : array->count;
    return STATUS_OK;
}

static inline MUST_CHECK status_t item_reader_next(item_reader_t *reader, value_t *item,
                                                   failure_t *err) {
    if (reader->array->kind != VALUE_BYTES) {
        *item = reader->array->items[reader->next++];
        return STATUS_OK;
    }
    arena_reset(&reader->arena);
    return packed_list_next(&reader->list, item, &reader->arena, err);
}

static inline void item_reader_close(item_reader_t *reader) {
    arena_free(&reader->arena);
}
