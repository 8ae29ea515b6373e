#include "core/index/format1/manifest.h"

/* Format 1 has a `written` only for the whole database, and no collection was written later. */
void format1_upgrade_manifest(value_t *manifest, arena_t *arena) {
    const value_t *written = value_get(manifest, "written");
    const value_t *collections = value_get(manifest, "collections");
    written = written ? written : value_get(manifest, "version");
    for (size_t i = 0;
         written && collections && collections->kind == VALUE_ARRAY && i < collections->count;
         i++) {
        if (collections->items[i].kind == VALUE_OBJECT) {
            value_add(&collections->items[i], "written", *written, arena);
        }
    }
}
