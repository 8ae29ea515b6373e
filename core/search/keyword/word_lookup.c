#include "core/search/keyword/word_lookup.h"

RECORD_DEFINE(word_lookup)
RECORD_DEFINE(word_list)
