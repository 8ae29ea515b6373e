#include "core/search/plan/source.h"

RECORD_DEFINE(pooled)
RECORD_DEFINE(source)
