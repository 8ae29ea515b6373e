/* What the fields of a collection are, and how each is indexed. A schema lives in an arena. */
#pragma once

#include "core/base/record.h"
#include "core/schema/readings.h"
#include "core/schema/synonyms.h"
#include "core/vector/codec.h"

typedef enum {
    FIELD_TEXT,
    FIELD_KEYWORD,
    FIELD_INT,
    FIELD_FLOAT,
    FIELD_BOOL,
    FIELD_DATE,
    FIELD_GEO,
    FIELD_VECTOR,
} field_type_t;

/* How a vector field turns text into vectors, with its model. */
typedef struct {
    value_t sources; /* the names of the fields whose text is embedded; or null */
    slice_t document_prefix;
    slice_t query_prefix;
    uint32_t chunk_tokens; /* 0 if there are no sources */
} embedding_t;

static inline bool embedding_is_set(const embedding_t *embedding) {
    return embedding->sources.count || embedding->document_prefix.size ||
           embedding->query_prefix.size;
}

typedef struct {
    slice_t name; /* with dots for nested objects */
    field_type_t type;
    bool inferred;
    /* It was inferred, and the documents that had it have been replaced. Requests may still name
     * it, but it binds no document: the next one that has it decides its type afresh. */
    bool vacant;

    slice_t analyzer; /* text */
    bool positions;   /* text */
    bool keyword;     /* text that also filters, sorts and groups */

    /* What its values have been. Of a declared field's, only SEEN_WIDE is kept. */
    readings_t readings;

    /* Once these two are known, only a rebuild changes them. */
    date_order_t date_order; /* date: how 01/02/2024 is read */
    decimal_mark_t decimal;  /* int, float: how "1.234" is read */
    epoch_unit_t epoch;      /* date: how a number is read */

    bool derived; /* geo: it is made of the coordinates beside it. See core/input/location.h */

    uint32_t dimensions; /* vector */
    metric_t metric;     /* vector */
    slice_t model;       /* vector; may be empty */
    uint32_t bits;       /* vector: per coordinate, in its code */
    bool codes_only;     /* vector: originals are dropped once there is a codec, which is final */
    embedding_t embed;   /* vector */
    bool graph;          /* vector */
} field_t;

static inline bool field_has_numbers(const field_t *field) {
    return field->type == FIELD_INT || field->type == FIELD_FLOAT;
}

/* Whether it is an int that has held a value that a float would round, so never becomes a float. */
static inline bool field_is_wide(const field_t *field) {
    return field->type == FIELD_INT && field->readings.seen & SEEN_WIDE;
}

/* Whether `after` reads each value that `before` took as the same date or number. */
static inline bool field_reads_alike(const field_t *before, const field_t *after) {
    return (!before->date_order || before->date_order == after->date_order) &&
           (!before->decimal || before->decimal == after->decimal) && before->epoch == after->epoch;
}

/* Whether values have told `after` anything that `before` does not know. */
static inline bool field_has_learned(const field_t *before, const field_t *after) {
    return !readings_equal(&before->readings, &after->readings) ||
           before->date_order != after->date_order || before->decimal != after->decimal;
}

/* The part that a field plays in suggestions. */
typedef enum {
    SUGGEST_TITLE,
    SUGGEST_POPULARITY,
    SUGGEST_SYNONYMS,
    SUGGEST_ABBREVIATIONS,
    SUGGEST_CONTEXTS,
    SUGGEST_ROLES
} suggest_role_t;

typedef struct {
    field_t *fields; /* in the order of their names' bytes */
    size_t field_count;
    slice_t id_field; /* the member that holds a document's id; empty until one is written */
    double k1;
    double b;
    bool k1_given; /* set by a user, so schema_merge prefers it to the stored value */
    bool b_given;
    slice_t suggest[SUGGEST_ROLES]; /* names of fields, which need not exist yet; empty for none */
    slice_t title;       /* the text field that names a document, or empty. See title.h */
    bool title_declared; /* a user named it, or said that there is none */
    synonyms_t synonyms;
    bool synonyms_given; /* as `k1_given` */
} schema_t;

/* No fields, and the default BM25 parameters. */
schema_t schema_default(void);

/* A field with the defaults of its type. A vector's dimensions are left for the caller. */
field_t field_default(slice_t name, field_type_t type);

/* Sorts fields that the caller added directly. Fails on a duplicate, or past LIMIT_FIELDS; vacant
 * fields are first left out to make room. */
MUST_CHECK status_t schema_sort_fields(schema_t *schema, failure_t *err);

/* From and to the JSON that users write. They are inverses, and borrow their text. */
MUST_CHECK status_t schema_parse(schema_t *out, const value_t *value, arena_t *arena,
                                 failure_t *err);
value_t schema_to_value(const schema_t *schema, arena_t *arena);
const record_type_t *schema_record(void);

/* Whether `name` is the member that holds the ids, which is stored, and is indexed only if the
 * schema has a text field of that name. */
static inline bool schema_is_id(const schema_t *schema, slice_t name) {
    return schema->id_field.size && slice_equal(schema->id_field, name);
}

/* NULL if there is no such field. */
const field_t *schema_field(const schema_t *schema, slice_t name);
/* NULL for a vacant field too. */
const field_t *schema_field_in_use(const schema_t *schema, slice_t name);
/* Whether `name` is the member that holds the ids, and no text field. */
bool schema_is_bare_id(const schema_t *schema, slice_t name);
/* Looks up a name that a user typed. An unknown one is `invalid`, and suggests the nearest name. */
MUST_CHECK status_t schema_require(const schema_t *schema, slice_t name, const field_t **field,
                                   failure_t *err);

/* Combines two schemas into one that fits the documents of both. An inferred field may widen, so
 * that their segments need a rebuild. On a conflict, the error names the field and the remedy. The
 * result borrows its text from both. */
MUST_CHECK status_t schema_merge(schema_t *out, const schema_t *stored, const schema_t *incoming,
                                 arena_t *arena, failure_t *err);

/* The schema of a collection after all its documents are replaced: `given`, plus what users
 * declared in `stored` and `given` does not override. Inferred fields are dropped. */
MUST_CHECK status_t schema_after_replace(schema_t *out, const schema_t *stored,
                                         const schema_t *given, arena_t *arena, failure_t *err);

/* Adds each field of `earlier` that the schema lacks, as a vacant one, while there is room. */
void schema_keep_known(schema_t *schema, const schema_t *earlier, arena_t *arena);
/* The schema without its vacant fields. */
schema_t schema_in_use(const schema_t *schema, arena_t *arena);

/* Whether inference alone, which adds fields and a title and widens ints, could turn `before` into
 * `after`. */
bool schema_is_inferred_from(const schema_t *after, const schema_t *before);

/* Whether every vector field keeps its original vectors, and not only their codes. */
bool schema_keeps_originals(const schema_t *schema);
/* Fails with `invalid`, for an operation that needs originals that the field does not keep. */
MUST_CHECK status_t field_lacks_originals(slice_t name, const char *remedy, failure_t *err);

/* A hash of all that affects a score. */
uint64_t schema_fingerprint(const schema_t *schema);

const char *field_type_name(field_type_t type);
/* Such as "text (english)" or "vector (384, cosine)". */
slice_t field_describe(const field_t *field, arena_t *arena);
