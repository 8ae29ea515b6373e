/* Makes a schema of the mapping of an Elasticsearch or OpenSearch index. */
#pragma once

#include "core/base/value.h"

/* `given` may be the answer to GET INDEX or GET INDEX/_mapping, the body that made the index or its
 * template, its "mappings", or its "properties". Any keys of a schema beside those are merged over
 * the result. What is none of these, such as a schema, is left as it is, with no notes.
 *
 * `notes` becomes an array of sentences, which list what was not carried over. Both results borrow
 * from `given`, and the schema is left for schema_parse to check. */
MUST_CHECK status_t es_mapping_to_schema(value_t *schema, value_t *notes, const value_t *given,
                                         arena_t *arena, failure_t *err);
