/* The options and the report of an ingest, which travel in messages. */
#pragma once

#include "core/schema/schema_file.h"

#define FIELDS_write_conditions(ONE, MANY)                                                     \
    ONE(value, if_version, "A `conflict`, if anything has been written since this version.",   \
        .kind = VALUE_INT)                                                                     \
    ONE(value, if_collection_version,                                                          \
        "A `conflict`, if this collection has changed since this version.", .kind = VALUE_INT) \
    ONE(text, idempotency_key, "A repeat with the same key applies nothing.",                  \
        .header = "Idempotency-Key")
REQUEST(write_conditions)

struct change;
/* Sets those of the conditions that are given. */
void change_add_conditions(struct change *change, write_conditions_t conditions);

/* The options that a URL's query can give. */
#define FIELDS_load_query(ONE, MANY)                                                          \
    ONE(text, id, "The field that holds the ids.")                                            \
    ONE(text, rows, "The path of the rows in a JSON file; `.` is the objects as they are.")   \
    ONE(text, encoding, "Of the text, if it is not UTF-8.")                                   \
    ONE(uint32, date_order, "How 01/02/2024 is read.", .choices = DATE_ORDER_NAMES)           \
    ONE(uint32, decimal, "The mark that makes 1.234 or 1,234 a fraction.",                    \
        .choices = DECIMAL_NAMES)                                                             \
    ONE(flag, short_rows, "A CSV row may lack its last cells.")                               \
    ONE(uint32, shards, "Of a new or replaced collection.", .least = 1, .most = LIMIT_SHARDS) \
    ONE(flag, keep_last, "Of the rows that share an id, keep the last.")                      \
    ONE(flag, replace, "Swap the collection's whole content for these documents.")            \
    FIELDS_write_conditions(ONE, MANY)
REQUEST(load_query)

#define FIELDS_ingest_options(ONE, MANY)                                                    \
    ONE(value, schema, "Merged into the collection's. It may be an Elasticsearch mapping.", \
        .of = schema_file_record)                                                           \
    FIELDS_load_query(ONE, MANY)
REQUEST(ingest_options)

#define FIELDS_inferred_field(ONE, MANY) \
    ONE(text, field, "Its name.")        \
    ONE(text, type, "In words.")         \
    ONE(flag, widened, "It was there before, with a narrower type.")
RESPONSE(inferred_field)

/* How the input was read. */
#define FIELDS_ingested(ONE, MANY)                                                                 \
    MANY(text, read, "How each file was read.")                                                    \
    MANY(inferred_field, inferred, "The fields whose types came from the documents.")              \
    ONE(text, title, "The field that names a document, if it was inferred now.", .optional = true) \
    MANY(text, notes, "Readings that may not be what was meant.")
RESPONSE(ingested)
