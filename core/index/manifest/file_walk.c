/* The walk follows the records' own lists of fields, so it cannot miss a kind of file. */
#include "core/index/manifest/file_walk.h"

static void add_record(file_places_t *places, const record_type_t *type, void *record,
                       arena_t *arena) {
    if (type == file_entry_record() && ((file_entry_t *)record)->name.size) {
        arena_push(arena, places->items, places->count, record);
    }
    for (size_t i = 0; i < type->field_count; i++) {
        const record_field_t *field = &type->fields[i];
        char *items = (char *)record + field->offset;
        size_t count = 1;
        if (field->count_offset) {
            memcpy(&count, (char *)record + field->count_offset, sizeof count);
            memcpy(&items, (char *)record + field->offset, sizeof(void *));
        }
        for (size_t j = 0; j < count; j++) {
            add_record(places, field->type(), items + j * field->type()->size, arena);
        }
    }
}

void file_places_add(file_places_t *places, collection_entry_t *collection, arena_t *arena) {
    add_record(places, collection_entry_record(), collection, arena);
}
