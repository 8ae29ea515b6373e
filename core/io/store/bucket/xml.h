/* The XML in which object stores answer, as a tree of elements. Attributes are dropped. */
#pragma once

#include "core/base/arena.h"

typedef struct xml {
    const char *name;
    slice_t text; /* of an element without children; also a C string */
    struct xml *first_child;
    struct xml *next; /* sibling */
} xml_t;

/* Text that is not well formed, or that has a DOCTYPE, is `io`. */
MUST_CHECK status_t xml_parse(const xml_t **root, slice_t text, arena_t *arena, failure_t *err);

/* The first child, or next sibling, of that name; NULL if there is none or `parent` is NULL. */
const xml_t *xml_child(const xml_t *parent, const char *name);
const xml_t *xml_next(const xml_t *element, const char *name);
/* The text of xml_child, or "". */
slice_t xml_text(const xml_t *parent, const char *name);

/* "Code: Message" of an <Error> document, as all three clouds write it; "" for any other text. */
slice_t xml_error(slice_t text, arena_t *arena);
