/* A scorer that matches the rows that pass a filter, and gives them all the same value. */
#pragma once

#include "core/search/boost/scorers.h"

/* It borrows the filter, and the value's explanation. A malformed filter is `corrupt`. */
MUST_CHECK status_t filter_scorer_new(scorer_t **out, const filter_t *filter, double value,
                                      value_t explanation, const boost_context_t *context,
                                      failure_t *err);
