#include "core/search/collect/work.h"

RECORD_DEFINE(work)
