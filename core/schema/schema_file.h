/* The keys of a schema as users write it. docs/schema.md says more. */
#pragma once

#include "core/base/json_record.h"
#include "core/base/limits.h"
#include "core/schema/schema.h"

extern const char *const FIELD_TYPE_NAMES[],
    *const METRIC_NAMES[], *const DATE_ORDER_NAMES[], *const DECIMAL_NAMES[], *const EPOCH_NAMES[];

/* The smallest common models take no more. */
enum { DEFAULT_CHUNK_TOKENS = 256 };

#define FIELDS_embed_settings(ONE, MANY)                                                     \
    ONE(texts, source, "The fields whose text is embedded.", .most = LIMIT_EMBEDDED_SOURCES) \
    ONE(text, document_prefix, "What the model wants before a document.")                    \
    ONE(text, query_prefix, "What it wants before a query.")                                 \
    ONE(uint32, chunk_tokens, "A longer text is cut into chunks, with a vector each.",       \
        .least = 16, .most = LIMIT_CHUNK_TOKENS, .fallback = DEFAULT_CHUNK_TOKENS)
REQUEST(embed_settings)

#define FOR_TEXT .only_for = 1 << FIELD_TEXT
#define FOR_DATE .only_for = 1 << FIELD_DATE
#define FOR_VECTOR .only_for = 1 << FIELD_VECTOR

#define FIELDS_field_settings(ONE, MANY)                                                           \
    ONE(uint32, type, "What it holds.", .choices = FIELD_TYPE_NAMES, .required = true)             \
    ONE(flag, inferred, "The type came from the documents, and may widen.")                        \
    ONE(flag, vacant, "It was inferred, and no document has had it since a replace.")              \
    ONE(text, analyzer, "`standard`, or a language.", FOR_TEXT)                                    \
    ONE(flag, positions, "Keep what phrases need.", .fallback = true, FOR_TEXT)                    \
    ONE(flag, keyword, "It also filters, sorts and groups.", FOR_TEXT)                             \
    ONE(flag, wide, "It has held a value that no float can.", .only_for = 1 << FIELD_INT)          \
    ONE(uint32, decimal, "The mark that makes a string such as 1.234 a fraction.",                 \
        .choices = DECIMAL_NAMES, .only_for = 1 << FIELD_INT | 1 << FIELD_FLOAT)                   \
    ONE(uint32, date_order, "How 01/02/2024 is read.", .choices = DATE_ORDER_NAMES, FOR_DATE)      \
    ONE(uint32, epoch, "What a number counts.", .choices = EPOCH_NAMES, FOR_DATE)                  \
    ONE(flag, derived, "`location` is made of the latitude and longitude beside it.",              \
        .only_for = 1 << FIELD_GEO)                                                                \
    ONE(uint32, dimensions, "Of each vector.", .least = 1, .most = LIMIT_DIMENSIONS, FOR_VECTOR)   \
    ONE(uint32, metric, "How vectors are scored.", .choices = METRIC_NAMES, FOR_VECTOR)            \
    ONE(text, model, "The model that makes them.", FOR_VECTOR)                                     \
    ONE(uint32, bits, "Of a coordinate's code.", .least = CODE_LEAST_BITS, .most = CODE_MOST_BITS, \
        .fallback = CODE_MOST_BITS, FOR_VECTOR)                                                    \
    ONE(flag, originals, "Keep the vectors beside their codes.", .fallback = true, FOR_VECTOR)     \
    ONE(flag, graph, "Build graphs, for the mode `graph`.", FOR_VECTOR)                            \
    ONE(value, embed, "Make the vectors from text.", .of = embed_settings_record, FOR_VECTOR)
REQUEST(field_settings)

#define FIELDS_bm25_settings(ONE, MANY)                                              \
    ONE(value, k1, "How fast repeats of a word stop counting.", .kind = VALUE_FLOAT, \
        .most = LIMIT_K1)                                                            \
    ONE(value, b, "How much a field's length counts.", .kind = VALUE_FLOAT, .most = 1)
REQUEST(bm25_settings)

/* In the order of suggest_role_t. */
#define FIELDS_suggest_settings(ONE, MANY)                                   \
    ONE(text, field, "The field whose text is suggested.", .required = true) \
    ONE(text, popularity, "A number that lifts a suggestion.")               \
    ONE(text, synonyms, "Other names that lead to it.")                      \
    ONE(text, abbreviations, "Short forms that lead to it.")                 \
    ONE(text, contexts, "Tags by which a request can narrow the suggestions.")
REQUEST(suggest_settings)

#define FIELDS_schema_file(ONE, MANY)                                                           \
    ONE(text, id, "The member that holds a document's id.")                                     \
    ONE(value, fields, "By their names, with dots for nested objects.", .kind = VALUE_OBJECT,   \
        .of = field_settings_record)                                                            \
    ONE(text, title, "The text field that names a document; null or empty for none.")           \
    ONE(flag, title_inferred, "Nobody declared the title.")                                     \
    ONE(value, synonyms, "Groups of words or phrases that mean the same.", .kind = VALUE_ARRAY, \
        .schema =                                                                               \
            "{'type':'array','items':{'type':'array','items':{'type':'string'},'minItems':2}}") \
    ONE(bm25_settings, bm25, "The parameters of keyword scores.")                               \
    ONE(value, suggest, "The fields that make up suggestions.", .of = suggest_settings_record)
REQUEST(schema_file)
