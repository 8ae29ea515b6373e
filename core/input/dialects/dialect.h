/* A dialect is the way in which some tool writes documents as JSON. It may say where a file's rows
 * are, and may turn each row into a plain document. It sees only values, and reads no file.
 *
 * To add one, define a json_dialect_t in a file of its own, and list it in dialects.c. */
#pragma once

#include "core/input/dialects/row_action.h"
#include "core/schema/schema.h"

/* What a file's layout is judged by. In these outlines an array has only its first items, a large
 * object its first members, and a long string is empty. */
typedef struct {
    value_t first;  /* the first object, or the first item of the array that is the file */
    value_t second; /* the next item, if that is an array */
    bool is_alone;  /* the file is that one object */
    bool is_lines;  /* its name says that it is JSON Lines */
    const schema_t *known;
    bool id_is_named; /* by the user, so that an object without it is no document */
    /* The member that would be taken for an object's id, or NULL. */
    const value_t *(*id_of)(const void *context, const value_t *object);
    const void *context;
} json_sample_t;

typedef enum {
    LAYOUT_UNKNOWN,
    LAYOUT_OBJECTS, /* at `path`; each object is a row */
    LAYOUT_COLUMNS, /* at `path`; each member is a column, as an array or by the rows' labels */
    LAYOUT_SPLIT,   /* at `path`; `rows_member` has arrays, beside any "columns" and "index" */
    LAYOUT_ARRAYS,  /* the file is an array of rows that are arrays */
} layout_kind_t;

typedef struct {
    layout_kind_t kind;
    /* Keys joined by dots, from each of the file's objects down; an array on the way stands for its
     * items. A last key of * stands for all members, whose keys label the rows. */
    slice_t path;
    const char *name; /* such as "a GeoJSON FeatureCollection"; or NULL */
    slice_t rows_member;
    bool has_columns;     /* their names are in "columns" */
    slice_t id_member;    /* where the file says which member identifies a row */
    slice_t label_member; /* or which one holds its label */
    bool has_header;      /* the first of the arrays names the columns */
    slice_t note;         /* a warning for the user */
} json_layout_t;

typedef struct {
    value_t document; /* null if the row yields none */
    row_action_t action;
    value_t if_missing; /* for ROW_UPDATE_IF_PRESENT, the document to create otherwise */
    /* An id that stood beside the document, and a name for it. One that is only a `label` gives way
     * to an id in the document. */
    member_t id;
    bool is_label;
} json_document_t;

/* What lasts from one row of a file to the next. */
typedef struct {
    bool is_wrapped; /* the rows are not the file's own objects */
    value_t memory;  /* for the dialect that owns the first row */
    slice_t note;
    arena_t arena; /* of those two */
} conversion_t;

/* Each function may be NULL. */
typedef struct {
    const char *name; /* of the rows that it converts */
    /* Leaves `layout` unknown unless the file is of this dialect. Fails if its rows could be found
     * in two ways. */
    status_t (*find_rows)(const json_sample_t *sample, json_layout_t *layout, arena_t *arena,
                          failure_t *err);
    /* A dialect that owns a file's first row converts all its rows. One that is `scattered` is
     * asked about each row, after that one. */
    bool (*owns)(const value_t *row, bool is_wrapped);
    bool is_scattered;
    /* May change the document's tree in place. */
    status_t (*convert)(json_document_t *row, conversion_t *conversion, arena_t *arena,
                        failure_t *err);
    status_t (*finish)(const conversion_t *conversion, failure_t *err);
    /* Part of the name of a field that only unconverted rows would make. A collection that has such
     * a field goes on getting them unconverted, so that its own export loads as it is. */
    const char *raw_field;
} json_dialect_t;

extern const json_dialect_t ALGOLIA_DIALECT;
extern const json_dialect_t BULK_DIALECT;
extern const json_dialect_t ELASTICSEARCH_DIALECT;
extern const json_dialect_t GEOJSON_DIALECT;
extern const json_dialect_t JSON_API_DIALECT;
extern const json_dialect_t KEYED_DIALECT;
extern const json_dialect_t MEILISEARCH_DIALECT;
extern const json_dialect_t MONGODB_DIALECT;
extern const json_dialect_t PANDAS_DIALECT;
extern const json_dialect_t TABLE_DIALECT;
extern const json_dialect_t WEB_API_DIALECT;
