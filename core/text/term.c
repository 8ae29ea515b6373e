#include "core/text/term.h"

RECORD_DEFINE(term)
RECORD_DEFINE(term_stats)
