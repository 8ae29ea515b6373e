/* What a server's answer must hold before a command may index into it. */
#pragma once

#include "core/base/value.h"

/* One member that an object must have. A shape is a list of them, and allows others. */
typedef struct shape {
    const char *key;           /* NULL ends the list */
    unsigned kinds;            /* a bit for each value_kind_t that will do */
    unsigned item_kinds;       /* of an array's items, or if not 0, of all an object's members */
    const struct shape *inner; /* of the object, or of the objects in the array; or NULL */
} shape_t;

extern const shape_t SHAPE_ANY[];
extern const shape_t SHAPE_SEARCH[];
extern const shape_t SHAPE_SUGGEST[];
extern const shape_t SHAPE_GET[];
extern const shape_t SHAPE_STATUS[];
extern const shape_t SHAPE_NODES[];
extern const shape_t SHAPE_OVERVIEW[];
extern const shape_t SHAPE_ANALYZE[];
extern const shape_t SHAPE_OUTCOME[];
extern const shape_t SHAPE_CLEANED[];
extern const shape_t SHAPE_VERIFIED[];
extern const shape_t SHAPE_UPLOAD[];
extern const shape_t SHAPE_TOKEN[];
extern const shape_t SHAPE_TOKENS[];
extern const shape_t SHAPE_REVOKED[];

/* `mismatch`, with the member at fault. */
MUST_CHECK status_t shape_check(const shape_t *shape, const value_t *value, failure_t *err);
