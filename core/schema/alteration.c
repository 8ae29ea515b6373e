#include "core/schema/alteration.h"

RECORD_DEFINE(alteration)
