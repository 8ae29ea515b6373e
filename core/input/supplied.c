#include "core/input/supplied.h"

#include "core/base/pack.h"

typedef struct {
    uint64_t offset;
    uint64_t size;
} value_place_t;

supplied_t supplied_in(const char *scratch, slice_t field) {
    return (supplied_t){field, spool_new(scratch), spool_new(scratch)};
}

void supplied_free(supplied_t *supplied) {
    spool_destroy(&supplied->places);
    spool_destroy(&supplied->values);
}

void supplied_add(supplied_t *supplied, uint64_t row, const value_t *value) {
    value_place_t place = {0};
    for (uint64_t next = spool_size(supplied->places) / sizeof place; next < row; next++) {
        spool_append(supplied->places, &place, sizeof place);
    }
    buffer_t packed = {0};
    pack_append(&packed, value);
    place = (value_place_t){spool_size(supplied->values), packed.size};
    spool_append(supplied->places, &place, sizeof place);
    spool_append(supplied->values, packed.data, packed.size);
    buffer_free(&packed);
}

status_t supplied_read(const supplied_t *supplied, uint64_t row, value_t *out, size_t *bytes,
                       arena_t *arena, failure_t *err) {
    value_place_t place = {0};
    slice_t read;
    if (row < spool_size(supplied->places) / sizeof place) {
        TRY(spool_read(supplied->places, row * sizeof place, sizeof place, &read, err));
        memcpy(&place, read.data, sizeof place);
    }
    *bytes = place.size;
    if (!place.size) {
        return STATUS_OK;
    }
    TRY(spool_read(supplied->values, place.offset, place.size, &read, err));
    return pack_parse(out, arena_copy(arena, read), arena, err);
}
