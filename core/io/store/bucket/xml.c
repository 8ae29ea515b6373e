#include "core/io/store/bucket/xml.h"

#include <expat.h>
#include <limits.h>

#include "core/base/buffer.h"

typedef struct {
    xml_t *element;
    xml_t **next_child; /* where to link it */
} open_element_t;

typedef struct {
    XML_Parser parser;
    arena_t *arena;
    LIST(open_element_t) open;
    buffer_t text; /* since the last start tag */
} xml_reader_t;

static void start_element(void *context, const char *name, const char **attributes) {
    (void)attributes;
    xml_reader_t *reader = context;
    xml_t *element = arena_array(reader->arena, xml_t, 1);
    element->name = arena_copy(reader->arena, slice_of(name)).data;
    open_element_t *parent = &reader->open.items[reader->open.count - 1];
    *parent->next_child = element;
    parent->next_child = &element->next;
    list_push(&reader->open, (open_element_t){element, &element->first_child});
    reader->text.size = 0;
}

static void end_element(void *context, const char *name) {
    (void)name;
    xml_reader_t *reader = context;
    xml_t *element = reader->open.items[--reader->open.count].element;
    element->text =
        element->first_child ? SLICE("") : arena_copy(reader->arena, buffer_slice(&reader->text));
}

static void add_text(void *context, const char *text, int size) {
    buffer_append(&((xml_reader_t *)context)->text, text, (size_t)size);
}

/* Without a DOCTYPE there are no entities to expand. */
static void refuse_doctype(void *context, const char *name, const char *system_id,
                           const char *public_id, int has_subset) {
    (void)name, (void)system_id, (void)public_id, (void)has_subset;
    XML_StopParser(((xml_reader_t *)context)->parser, XML_FALSE);
}

status_t xml_parse(const xml_t **root, slice_t text, arena_t *arena, failure_t *err) {
    text = slice_trim(text); /* S3 sends white space while it works, to keep the connection open */
    xml_t document = {0};
    xml_reader_t reader = {.parser = XML_ParserCreate(NULL), .arena = arena};
    assert(reader.parser && text.size <= INT_MAX);
    list_push(&reader.open, (open_element_t){&document, &document.first_child});
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, start_element, end_element);
    XML_SetCharacterDataHandler(reader.parser, add_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, refuse_doctype);
    status_t status = XML_Parse(reader.parser, text.data, (int)text.size, XML_TRUE) == XML_STATUS_OK
                          ? STATUS_OK
                          : failure_set(err, STATUS_IO, "the answer is not the XML expected: %s",
                                        XML_ErrorString(XML_GetErrorCode(reader.parser)));
    *root = document.first_child;
    XML_ParserFree(reader.parser);
    free(reader.open.items);
    buffer_free(&reader.text);
    return status;
}

static const xml_t *first_named(const xml_t *element, const char *name) {
    while (element && strcmp(element->name, name) != 0) {
        element = element->next;
    }
    return element;
}

const xml_t *xml_child(const xml_t *parent, const char *name) {
    return parent ? first_named(parent->first_child, name) : NULL;
}

const xml_t *xml_next(const xml_t *element, const char *name) {
    return first_named(element->next, name);
}

slice_t xml_text(const xml_t *parent, const char *name) {
    const xml_t *child = xml_child(parent, name);
    return child ? child->text : SLICE("");
}

slice_t xml_error(slice_t text, arena_t *arena) {
    const xml_t *root;
    failure_t ignored;
    if (xml_parse(&root, text, arena, &ignored)) {
        return SLICE("");
    }
    const xml_t *error = strcmp(root->name, "Error") == 0 ? root : xml_child(root, "Error");
    return error ? arena_printf(arena, "%s: %s", xml_text(error, "Code").data,
                                xml_text(error, "Message").data)
                 : SLICE("");
}
