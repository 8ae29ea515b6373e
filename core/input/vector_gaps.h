/* A NaN in a JSON file is a missing value. Inside a vector it is a fault, which must not turn the
 * field into a plain list in silence. */
#pragma once

#include "core/schema/schema.h"

/* For a document that had a NaN or an Infinity. `invalid` if an array has both numbers and nulls,
 * and its field is a vector, or is not known and the array looks like one. */
MUST_CHECK status_t vector_gaps_refuse(const value_t *document, const schema_t *known,
                                       failure_t *err);
