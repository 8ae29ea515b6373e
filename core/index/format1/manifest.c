#include "core/index/format1/manifest.h"

#include "core/schema/title.h"

/* Every segment of format 1 is stale, and is rebuilt under the title before its words are searched.
 * So all fields count as new. A schema that cannot be read is left for the caller to report. */
static void infer_title(value_t *carried, arena_t *arena) {
    schema_t schema;
    schema_t empty = schema_default();
    failure_t failure;
    if (carried && !record_decode(schema_record(), &schema, carried, arena, &failure) &&
        !title_infer(&schema, &empty, NULL, NULL, arena, &failure)) {
        *carried = record_encode(schema_record(), &schema, arena);
    }
}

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
            infer_title((value_t *)value_get(&collections->items[i], "schema"), arena);
        }
    }
}
