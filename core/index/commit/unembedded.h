/* Only `alter` embeds the documents that a collection has already. A write may not pass them over.
 */
#pragma once

#include "core/index/commit/upsert.h"

/* Call after a change, with the schema that the collection had `before` it. It is `invalid` if the
 * change made a field embedded, and left a document with text for it but no vector. */
MUST_CHECK status_t unembedded_check(const document_writer_t *writer, const schema_t *before,
                                     failure_t *err);
